//! What a turn did with git, none of which is published, and the review reasons that git gives.

mod replica;

use std::collections::BTreeMap;
use std::path::Path;

use neuron_fusefs::View;
use neuron_model::api::{ApiError, Bundle, ErrorCode};
use neuron_model::{
    Bytes, Content, Entry, Found, GitWork, Head, KeptRepository, Leaf, Reason, ReasonCode, RefChange, RelPath, Result,
    TreeId, Turn,
};
use neuron_planner::{Delta, edit_tree};
use neuron_worktree::git::{Repository, branch_in, committed_hashes, committed_sizes, submodules};

use self::replica::{REFS, Replica};
use crate::Answer;
use crate::dispatch::Call;
use crate::project::Locked;
use crate::service::Service;

fn head_changed(repository: &RelPath) -> Reason {
    Reason { code: ReasonCode::HeadChanged, path: Some(repository.clone()).filter(|dir| !dir.is_root()) }
}

fn head_path() -> RelPath {
    RelPath::root().join(b"HEAD")
}

/// The innermost repository that `path` is in.
fn owner<'a>(heads: &'a [Head], path: &RelPath) -> Option<&'a Head> {
    heads.iter().filter(|head| path.is_within(&head.repository)).max_by_key(|head| head.repository.as_bytes().len())
}

impl Locked<'_> {
    /// Part of capture: keeps the metadata of each repository whose refs the turn wrote, and adds the reasons that
    /// only the view can show.
    pub fn keep_git_work(&self, view: &View, turn: &mut Turn, made: &[RelPath], deltas: &[Delta]) -> Result<()> {
        let fresh = made.iter().map(|dir| Head { repository: dir.clone(), branch: None, commit: None, metadata: None });
        (turn.git, turn.reasons) = (Vec::new(), Vec::new());
        for (head, is_new) in turn.heads.iter().map(|head| (head.clone(), false)).chain(fresh.map(|head| (head, true)))
        {
            let workdir = self.root.join(&head.repository);
            let own = Repository { git_dir: workdir.join(".git"), common_dir: workdir.join(".git") };
            let Some(repository) = (if is_new { Some(own) } else { Repository::at(&workdir) }) else { continue };
            let Some(metadata) = self.keep_metadata(view, &repository)? else { continue };
            if let Some(Entry::File { blob, .. }) = self.store.entry(metadata, &head_path())?
                && branch_in(&self.store.read(blob, 0, 4096)?) != head.branch
                && !is_new
            {
                turn.reasons.push(head_changed(&head.repository));
            }
            let objects = (!is_new).then(|| Bytes::from(repository.common_dir.join("objects").as_path()));
            turn.git.extend(self.describe_work(&head, metadata, objects)?);
        }
        turn.reasons.extend(self.discarded_work(&turn.heads, deltas));
        if deltas.is_empty() {
            turn.reasons.clear();
        }
        Ok(())
    }

    /// `None` if the turn wrote no ref.
    fn keep_metadata(&self, view: &View, Repository { git_dir, common_dir }: &Repository) -> Result<Option<TreeId>> {
        let kept = [&REFS[..], &["objects"]].concat();
        if git_dir == common_dir {
            return view.keep(git_dir, &kept, Some(&REFS));
        }
        // A linked worktree has a HEAD of its own.
        let own_written = view.keep(git_dir, &["HEAD"], Some(&["HEAD"]))?.is_some();
        let Some(shared) = view.keep(common_dir, &kept, (!own_written).then_some(&REFS))? else { return Ok(None) };
        let own = view.keep(git_dir, &["HEAD"], None)?.map(|own| self.store.entry(own, &head_path())).transpose()?;
        edit_tree(self.store, Some(shared), &[(head_path(), own.flatten().and_then(|entry| entry.leaf()).into())])
            .map(Some)
    }

    /// `None` if no ref ended up elsewhere than it began.
    fn describe_work(&self, head: &Head, metadata: TreeId, objects: Option<Bytes>) -> Result<Option<KeptRepository>> {
        let refs = |tree| Replica::new(self.store, tree, objects.as_ref()).map(|replica| (replica.refs(), replica));
        let mut before = head.metadata.map(refs).transpose()?.map(|(refs, _)| refs).unwrap_or_default();
        before.remove("HEAD");
        before.extend(head.commit.clone().map(|commit| ("HEAD".into(), commit)));
        let (after, replica) = refs(metadata)?;
        let moved = after.into_iter().filter(|(name, target)| before.get(name) != Some(target));
        let refs: Vec<_> =
            moved.map(|(name, after)| RefChange { before: before.get(&name).cloned(), name, after }).collect();
        if refs.is_empty() {
            return Ok(None);
        }
        let mut known: Vec<_> = before.into_values().collect();
        known.sort();
        known.dedup();
        let work = GitWork { repository: head.repository.clone(), commits: replica.new_commits(&refs, &known), refs };
        Ok(Some(KeptRepository { metadata, objects, known, work }))
    }

    /// Files that the turn made as they were in HEAD when it began. Since they changed, they had uncommitted work.
    fn discarded_work(&self, heads: &[Head], deltas: &[Delta]) -> Vec<Reason> {
        let mut candidates: BTreeMap<(&RelPath, &str), Vec<&Delta>> = BTreeMap::new();
        for delta in deltas {
            let hash = |side: &Found| side.clone().leaf().filter(|leaf| !leaf.is_dir()).as_ref().and_then(Leaf::hash);
            if let Some(Head { repository, commit: Some(commit), .. }) = owner(heads, &delta.path)
                && hash(&delta.to).is_some_and(|new| Some(new) != hash(&delta.from))
            {
                candidates.entry((repository, commit)).or_default().push(delta);
            }
        }
        let mut reasons = Vec::new();
        for ((dir, commit), deltas) in candidates {
            let Some(Repository { git_dir, .. }) = Repository::at(&self.root.join(dir)) else { continue };
            let paths: Vec<_> = deltas.iter().filter_map(|delta| delta.path.below(dir)).collect();
            // Without git on the machine, no turn can have stashed or reset anything.
            let sizes = committed_sizes(&git_dir, commit, &paths).unwrap_or_default();
            let may_match = |delta: &Delta, committed| match delta.to {
                Found::Leaf(Leaf::File { size, .. }) => Some(size) == committed,
                _ => true,
            };
            let same_size =
                deltas.into_iter().zip(paths).zip(sizes).filter(|((delta, _), size)| may_match(delta, *size));
            let (deltas, paths): (Vec<_>, Vec<_>) = same_size.map(|(candidate, _)| candidate).unzip();
            let committed = (!paths.is_empty()).then(|| committed_hashes(&git_dir, commit, &paths).ok()).flatten();
            let went_back = |(delta, hash): &(&Delta, Option<_>)| {
                hash.is_some() && *hash == delta.to.clone().leaf().and_then(|leaf| leaf.hash())
            };
            let discarded = deltas.into_iter().zip(committed.unwrap_or_default()).filter(went_back);
            reasons.extend(discarded.map(|(delta, _)| Reason::at(ReasonCode::DiscardsWork, &delta.path)));
        }
        reasons
    }

    /// A reason for each repository that the turn changed files in, and whose branch the person has switched since.
    pub fn branches_switched(&self, turn: &Turn) -> Vec<Reason> {
        let concerned = |head: &&Head| turn.changes.iter().any(|change| change.path.is_within(&head.repository));
        let switched = |head: &&Head| {
            Repository::at(&self.root.join(&head.repository)).is_some_and(|now| now.branch() != head.branch)
        };
        turn.heads.iter().filter(concerned).filter(switched).map(|head| head_changed(&head.repository)).collect()
    }

    pub fn submodules(&self, turn: &Turn) -> Vec<RelPath> {
        let below = |dir: &RelPath| {
            let paths = submodules(&self.root.join(dir)).into_iter();
            paths.filter_map(|path| RelPath::new(dir.as_path().join(path.as_path()).as_path()).ok()).collect::<Vec<_>>()
        };
        turn.heads.iter().flat_map(|head| below(&head.repository)).filter(|path| !path.is_root()).collect()
    }
}

impl Service {
    pub fn bundle(&self, Bundle { place, turn, repository }: Bundle, call: &Call) -> Answer<()> {
        let (project, book) = self.read(&place)?;
        let wanted = repository.map(|typed| project.relative(&place, &typed)).transpose()?;
        let mut kept = book.restorable::<Turn>(&turn)?.git;
        kept.retain(|kept| {
            !kept.work.commits.is_empty() && wanted.as_ref().is_none_or(|dir| *dir == kept.work.repository)
        });
        let chosen = match &kept[..] {
            [] => return Err(ApiError::new(ErrorCode::NotFound, format!("{turn} made no git commits there"))),
            [only] => only,
            several => several.iter().find(|kept| kept.work.repository.is_root()).ok_or_else(|| {
                let error = ApiError::new(ErrorCode::Usage, format!("{turn} made commits in several repositories"));
                error
                    .hint("choose one with --repository")
                    .paths(several.iter().map(|kept| kept.work.repository.clone()).collect())
            })?,
        };
        let replica = Replica::new(book.store, chosen.metadata, chosen.objects.as_ref())?;
        let mut bundle = replica.bundle(&chosen.work.refs, &chosen.known, Path::new("turn.bundle"))?;
        call.stream(|out| std::io::copy(&mut bundle, out).map(drop))
    }
}
