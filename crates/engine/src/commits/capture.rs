//! Version control's part of a capture: keeps the metadata that a turn wrote, works out what is to land of it, and finds the
//! review reasons that only its workspace can show.

use std::io;

use neuron_git::{Git, OWN_REFS, REFS, Repository, short_name};
use neuron_journal::Journal;
use neuron_model::{
    Bytes, Cancellation, Content, GitChange, GitWork, Head, KeptRepository, Reason, ReasonCode, RelPath, Remedy,
    Result, TreeId, Turn, Warning, WarningCode,
};
use neuron_planner::Delta;
use neuron_workspace::Workspace;
use neuron_worktree::{HiddenPaths, Root};

use super::change::Replicas;
use super::{metadata, review};
use crate::base::parallel::both;
use crate::projects::locked::Locked;
use crate::vcs::branches::find_switched_branches;
use crate::vcs::deletions::{DeletedFiles, deleted_files};
use crate::vcs::discards::{ChangedFiles, changed_files};
use crate::vcs::findings::{Findings, about_repository, in_project, in_repository, is_inherited};
use crate::vcs::replica::{Parts, describe};

/// The further entries of a git directory whose change matters where commits land.
const LANDING_ENTRIES: [&str; 7] = ["index", "logs", "worktrees", "config", "config.worktree", "info", "hooks"];

/// All that git is to be asked about one turn. Asking needs neither the workspace nor the project's lock.
pub struct GitQuestions<'a> {
    written: Vec<WrittenRepository>,
    changed: Vec<ChangedFiles<'a>>,
    deleted: Vec<DeletedFiles<'a>>,
    deltas: &'a [Delta],
}

/// A repository whose metadata the turn wrote.
struct WrittenRepository {
    /// The record, of which git has yet to say what the turn did.
    kept: KeptRepository,
    repository: Repository,
    /// Whether the turn's work in the repository is to land with it.
    lands: bool,
    /// Whether the turn began with another turn's metadata, in which HEAD need not be where the person has it.
    was_shown: bool,
    wrote_hooks: bool,
    wrote_worktrees: bool,
}

/// A repository's metadata that has come in a turn file.
pub struct ImportedRepository {
    /// The working directory.
    pub dir: RelPath,
    /// The person's repository, or where a new one would be.
    pub repository: Repository,
    /// `None` if the turn made the repository.
    pub since: Option<TreeId>,
    pub at_end: TreeId,
}

#[derive(Default)]
pub struct GitAnswers {
    /// The repositories in which the turn changed something, or in which git could not tell whether it did.
    kept: Vec<KeptRepository>,
    findings: Findings,
}

/// What asking git needs.
#[derive(Clone, Copy)]
pub struct Asker<'a> {
    pub journal: Journal<'a>,
    pub root: &'a Root,
    pub cancellation: &'a Cancellation,
}

impl<'a> GitQuestions<'a> {
    /// Stores the metadata that git will need. `made` lists the directories in which the turn made a repository.
    pub fn gather(
        locked: &Locked<'_>,
        workspace: &dyn Workspace,
        turn: &Turn,
        made: &[RelPath],
        deltas: &'a [Delta],
    ) -> Result<Self> {
        let mut written = existing_repositories(locked, workspace, turn)?;
        written.extend(new_repositories(locked, workspace, turn, made)?);
        Ok(Self {
            written,
            changed: changed_files(locked, workspace, &turn.heads, deltas)?,
            deleted: deleted_files(locked, turn, deltas)?,
            deltas,
        })
    }

    pub fn of_import(repositories: Vec<ImportedRepository>, deltas: &'a [Delta]) -> Self {
        let written = |ImportedRepository { dir, repository, since, at_end }| {
            let head = Head { repository: dir, branch: None, commit: None, metadata: since, failure: None };
            let objects = since.map(|_| Bytes::from(repository.common_dir.join("objects").as_path()));
            let kept = undescribed(head, at_end, objects, since);
            WrittenRepository {
                kept,
                repository,
                lands: true,
                was_shown: true,
                wrote_hooks: false,
                wrote_worktrees: false,
            }
        };
        Self {
            written: repositories.into_iter().map(written).collect(),
            changed: Vec::new(),
            deleted: Vec::new(),
            deltas,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty() && self.changed.is_empty() && self.deleted.is_empty()
    }

    /// The trees that [`Self::gather`] has stored.
    pub fn trees(&self) -> impl Iterator<Item = TreeId> {
        let metadata =
            self.written.iter().flat_map(|written| written.kept.since.into_iter().chain([written.kept.metadata]));
        metadata.chain(self.changed.iter().filter_map(ChangedFiles::index_tree))
    }

    pub fn ask(&self, asker: Asker<'_>, turn: &Turn) -> Result<GitAnswers> {
        let (store, mut answers) = (asker.journal.store(), GitAnswers::default());
        let replicas_of = |written: &WrittenRepository| {
            Replicas::of(store, &written.kept, if written.lands { Parts::All } else { Parts::Refs }, asker.cancellation)
        };
        let (replicas, searched) = both(
            || self.written.iter().map(replicas_of).collect::<Result<Vec<_>>>(),
            || self.find_lost_work(asker, &mut answers.findings),
        );
        searched?;
        for (written, replicas) in self.written.iter().zip(&replicas?) {
            self.describe_written(asker, turn, written, replicas, &mut answers)?;
        }
        Ok(answers)
    }

    fn find_lost_work(&self, asker: Asker<'_>, findings: &mut Findings) -> Result<()> {
        for files in &self.changed {
            files.find_discarded_work(asker.journal.store(), asker.cancellation, findings)?;
        }
        for files in &self.deleted {
            files.find_what_git_lacks(asker.journal.store(), asker.cancellation, findings)?;
        }
        Ok(())
    }

    fn describe_written(
        &self,
        asker: Asker<'_>,
        turn: &Turn,
        written: &WrittenRepository,
        replicas: &Replicas,
        answers: &mut GitAnswers,
    ) -> Result<()> {
        let (findings, mut kept) = (&mut answers.findings, written.kept.clone());
        let dir = &written.kept.work.repository;
        if let Some((head, start)) = kept.undescribed_since.as_mut().zip(replicas.start.as_ref())
            && written.was_shown
            && let Ok(position) = start.position()
        {
            (head.branch, head.commit) = (position.branch, position.commit);
        }
        let has_switched =
            |head: &Head| head.failure.is_none() && replicas.end.position().is_ok_and(|now| now.branch != head.branch);
        if !written.lands && kept.objects.is_some() && kept.undescribed_since.as_ref().is_some_and(has_switched) {
            findings.reasons.push(about_repository(ReasonCode::HeadChanged, dir));
        }
        let mut described = describe(&replicas.end, replicas.start.as_ref(), &mut kept);
        let mut question = "which commits the turn made";
        if written.lands && described.is_ok() {
            question = "whether the turn's commits can be applied";
            described = self.prepare_to_land(asker, turn, written, replicas, &mut kept, findings);
        }
        let has_failed = described.is_err();
        if let Err(error) = described {
            // The store's own failures are not git's.
            findings.git_failed(dir, question, error.downcast().map_or_else(Ok, Err::<_, neuron_model::Fault>)?);
            let warning = Warning::new(WarningCode::GitFailed, "The turn's commits are kept.", Vec::new());
            findings.warnings.push(warning.with_remedy(Remedy::AcceptCommits));
            kept.change = None;
        }
        if has_failed || kept.change.is_some() || !kept.work.refs.is_empty() {
            answers.kept.push(kept);
        }
        Ok(())
    }

    /// Sets the change of `kept` if there is one, imports its objects, and finds what the person should know of it.
    fn prepare_to_land(
        &self,
        asker: Asker<'_>,
        turn: &Turn,
        written: &WrittenRepository,
        replicas: &Replicas,
        kept: &mut KeptRepository,
        findings: &mut Findings,
    ) -> io::Result<()> {
        let (Asker { journal, root, cancellation }, dir) = (asker, &written.kept.work.repository);
        let wrote_config = kept.since.map(|since| metadata::differ_in_config(journal.store(), [since, kept.metadata]));
        findings.warnings.extend(config_warning(dir, wrote_config.transpose()?.unwrap_or(false), written.wrote_hooks));

        let (mut change, own_commits) = replicas.change(journal.store(), turn, kept)?;
        let siblings: Vec<_> =
            self.written.iter().filter(|other| other.repository.common_dir == written.repository.common_dir).collect();
        if siblings.len() > 1 {
            let branches: Vec<Bytes> =
                siblings.iter().filter_map(|other| other.kept.undescribed_since.as_ref()?.branch.clone()).collect();
            review::share_refs(&mut change.actions, &branches, std::ptr::eq(siblings[0], written));
        }
        let has_change = !change.actions.is_empty() || change.is_unfinished;
        // A turn that continues this one needs the objects, and so does a worktree of the agent's.
        if (has_change || written.wrote_worktrees)
            && kept.objects.is_some()
            && let Some(git) = Git::at(&root.join(dir), cancellation)
        {
            git.import(&replicas.end)?;
        }
        if !has_change {
            kept.work.refs.clear();
            return Ok(());
        }
        if change.is_unfinished {
            findings.reasons.push(about_repository(ReasonCode::GitUnfinished, dir));
        } else if review::rewrites_history(journal, turn, replicas.end.git(), &change.actions)? {
            findings.reasons.push(about_repository(ReasonCode::RewritesHistory, dir));
        }
        let hidden = HiddenPaths::of(&turn.origin.policy);
        let staged = change.actions.index.iter().filter_map(|(path, _)| in_project(dir, path));
        findings
            .reasons
            .extend(staged.filter(|path| hidden.hides(path, false)).map(|path| Reason::at(ReasonCode::Hidden, &path)));
        summarise(&change, &mut kept.work);
        (kept.change, kept.own_commits) = (Some(change), own_commits);
        review::excuse_kept_work(
            journal.store(),
            replicas.end.git(),
            kept,
            self.deltas,
            &mut findings.reasons,
            cancellation,
        )?;
        let taken_in = review::persons_work_in_commits((journal, root), turn, kept, replicas, cancellation)?;
        if !taken_in.is_empty() {
            let message = "The turn's commits take in your own uncommitted changes to these files:";
            findings.warnings.push(Warning::new(WarningCode::CommitsYourWork, message, taken_in));
        }
        Ok(())
    }
}

fn config_warning(dir: &RelPath, wrote_config: bool, wrote_hooks: bool) -> Option<Warning> {
    let what = match (wrote_config, wrote_hooks) {
        (true, true) => "configuration and hooks",
        (true, false) => "configuration",
        (false, true) => "hooks",
        (false, false) => return None,
    };
    let message = format!("The turn changed git's {what}{}. Such a change is never applied.", in_repository(dir));
    Some(Warning::new(WarningCode::GitConfig, message, Vec::new()))
}

fn summarise(GitChange { actions, .. }: &GitChange, work: &mut GitWork) {
    let switch = actions.head.as_ref().filter(|head| head.expected.branch != head.target.branch);
    work.switched_to =
        switch.map(|head| head.target.branch.as_ref().map_or("a detached HEAD".into(), |name| short_name(name)));
    let deleted = actions.refs.iter().filter(|(_, moved)| moved.target.is_none());
    work.deleted = deleted.map(|(name, _)| String::from_utf8_lossy(name).into_owned()).collect();
    work.staged = actions.index.len();
}

/// Sets the turn's git work and its reasons.
pub fn record_answers(locked: &Locked<'_>, turn: &mut Turn, deltas: &[Delta], answers: GitAnswers) -> Result<()> {
    let GitAnswers { kept, mut findings } = answers;
    turn.git = kept;
    if deltas.is_empty() && turn.git_to_land().next().is_none() {
        findings.reasons.clear();
    } else if let Some(earlier) = locked.journal.continued_by(turn)? {
        inherit_findings(locked, &earlier, turn, &mut findings)?;
    }
    turn.reasons = findings.reasons;
    turn.warnings.extend(findings.warnings);
    Ok(())
}

/// A turn that continues another begins with fresh metadata, unless commits land. The other's use of git has then left no
/// trace.
fn inherit_findings(locked: &Locked<'_>, earlier: &Turn, turn: &Turn, findings: &mut Findings) -> Result<()> {
    find_switched_branches(locked, earlier, findings);
    for reason in earlier.reasons.iter().filter(|reason| is_inherited(reason.code)) {
        let still_applies = match &reason.path {
            Some(path) if reason.code == ReasonCode::DiscardsWork => {
                locked.store().entry(turn.result, path)? == locked.store().entry(earlier.result, path)?
            }
            _ => true,
        };
        if still_applies {
            findings.reasons.push(reason.clone());
        }
    }
    let lasting = earlier
        .warnings
        .iter()
        .filter(|warning| matches!(warning.code, WarningCode::GitFailed | WarningCode::GitConfig));
    findings.warnings.extend(lasting.cloned());
    Ok(())
}

fn undescribed(head: Head, metadata: TreeId, objects: Option<Bytes>, since: Option<TreeId>) -> KeptRepository {
    KeptRepository {
        metadata,
        objects,
        known: Vec::new(),
        work: GitWork { repository: head.repository.clone(), ..GitWork::default() },
        undescribed_since: Some(head),
        since,
        earlier: Vec::new(),
        change: None,
        own_commits: Vec::new(),
    }
}

/// Whether the turn wrote a ref of one of the person's repositories.
pub fn wrote_refs(workspace: &dyn Workspace, repository: &Repository) -> Result<bool> {
    Ok(workspace.wrote_any(&repository.common_dir, &REFS)? || workspace.wrote_any(&repository.git_dir, &OWN_REFS)?)
}

fn existing_repositories(
    locked: &Locked<'_>,
    workspace: &dyn Workspace,
    turn: &Turn,
) -> Result<Vec<WrittenRepository>> {
    let (store, mut written) = (locked.store(), Vec::new());
    for head in &turn.heads {
        let workdir = locked.root.join(&head.repository);
        let Some(repository) = Repository::of_checkout(&workdir) else { continue };
        let Repository { git_dir, common_dir } = &repository;
        let shown = turn.origin.shown_git.iter().find(|shown| shown.kept.work.repository == head.repository);
        // What jj does to git's refs makes sense only together with jj's own metadata, which never lands.
        let may_land = turn.origin.policy.commits
            && Repository::at(&workdir).is_some()
            && !workspace.wrote_any(&workdir, &[".jj"])?;
        let is_written = wrote_refs(workspace, &repository)?
            || shown.is_some_and(|shown| shown.is_inherited)
            || (may_land
                && (workspace.wrote_any(common_dir, &LANDING_ENTRIES)?
                    || workspace.wrote_any(git_dir, &LANDING_ENTRIES)?));
        if !is_written {
            continue;
        }
        let Some(at_end) = metadata::at_end(store, workspace, &repository)? else { continue };
        let (since, earlier) = match shown {
            Some(shown) if shown.is_inherited => {
                (shown.kept.since, [&shown.kept.earlier[..], &[shown.kept.metadata]].concat())
            }
            Some(shown) => (Some(shown.kept.metadata), Vec::new()),
            None => (metadata::at_start(store, head, &repository)?, Vec::new()),
        };
        let objects = Some(Bytes::from(common_dir.join("objects").as_path()));
        let head = Head { metadata: since.or(head.metadata), ..head.clone() };
        written.push(WrittenRepository {
            kept: KeptRepository { earlier, ..undescribed(head, at_end, objects, since) },
            lands: may_land && since.is_some(),
            was_shown: shown.is_some(),
            wrote_hooks: workspace.wrote_any(common_dir, &["hooks"])?,
            wrote_worktrees: workspace.wrote_any(common_dir, &["worktrees"])?,
            repository,
        });
    }
    Ok(written)
}

fn new_repositories(
    locked: &Locked<'_>,
    workspace: &dyn Workspace,
    turn: &Turn,
    made: &[RelPath],
) -> Result<Vec<WrittenRepository>> {
    let inherited = turn.origin.shown_git.iter().filter(|shown| shown.is_inherited && shown.kept.objects.is_none());
    let mut dirs: Vec<_> = made.iter().chain(inherited.map(|shown| &shown.kept.work.repository)).collect();
    dirs.retain(|dir| turn.heads.iter().all(|head| head.repository != **dir));
    dirs.sort();
    dirs.dedup();
    let (store, mut written) = (locked.store(), Vec::new());
    for dir in dirs {
        let workdir = locked.root.join(dir);
        // A new submodule has a file that names its git directory.
        let pointer = workspace.store_entries(&workdir, &|name| name == b".git")?;
        let pointer = pointer.map(|tree| metadata::read(store, tree, ".git")).transpose()?.unwrap_or_default();
        let git_dir = pointer
            .strip_prefix(b"gitdir:")
            .map_or_else(|| workdir.join(".git"), |line| metadata::named_path(&workdir, line));
        let repository = Repository { git_dir: git_dir.clone(), common_dir: git_dir };
        let Some(at_end) = metadata::at_end(store, workspace, &repository)? else { continue };
        // A linked worktree has no objects of its own.
        if store.tree(at_end)?.get(b"commondir").is_some() {
            continue;
        }
        let head = Head { repository: dir.clone(), branch: None, commit: None, metadata: None, failure: None };
        written.push(WrittenRepository {
            kept: undescribed(head, at_end, None, None),
            lands: turn.origin.policy.commits && !workspace.wrote_any(&workdir, &[".jj"])?,
            was_shown: false,
            wrote_hooks: false,
            wrote_worktrees: false,
            repository,
        });
    }
    Ok(written)
}
