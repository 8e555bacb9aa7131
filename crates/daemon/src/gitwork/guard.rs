//! Keeps plans out of version-control metadata, and finds the changes that a repository's set-up makes risky.

use neuron_model::api::{ApiError, ErrorCode};
use neuron_model::{Found, History, Present, Reason, ReasonCode, RelPath, Result, Turn};
use neuron_planner::{Delta, Outline};
use neuron_worktree::MetadataPaths;
use neuron_worktree::git::{Repository, submodules};

use super::Findings;
use crate::Answer;
use crate::project::Locked;

impl Locked<'_> {
    /// The metadata that the last scan found, and that of the checkouts above `paths`.
    fn metadata_around<'a>(
        &self,
        paths: impl Iterator<Item = &'a RelPath>,
    ) -> (MetadataPaths, Vec<(RelPath, Repository)>) {
        let mut metadata = self.working.scanner.metadata().clone();
        let repositories = self.root.repositories_above(paths);
        for (dir, repository) in &repositories {
            metadata.add(&self.root, dir, repository);
        }
        (metadata, repositories.into_iter().collect())
    }

    /// Refuses paths that the person named, if one is metadata.
    pub fn refuse_metadata(&self, paths: &[RelPath]) -> Answer<()> {
        let (metadata, _) = self.metadata_around(paths.iter());
        match paths.iter().find(|path| metadata.contains(path)) {
            Some(path) => Err(ApiError::new(
                ErrorCode::Usage,
                format!("'{path}' is version-control metadata, which is never written"),
            )
            .hint("use git, or the tool that it belongs to")),
            None => Ok(()),
        }
    }

    /// The last step of every plan that is not a recovery. It drops what would write metadata, which the records of
    /// earlier versions can hold as project files. It notes the git branches that the plan is for, and warns of what
    /// the plan stops ignoring.
    pub fn fit_to_version_control(&self, outline: &mut Outline, history: &mut History) -> Result<()> {
        let (metadata, repositories) = self.metadata_around(outline.actions.iter().map(|action| &action.path));
        outline.actions.retain(|action| !metadata.contains(&action.path));
        outline.reasons.retain(|reason| !reason.path.as_ref().is_some_and(|path| metadata.contains(path)));
        history.git_branches = repositories
            .into_iter()
            .filter_map(|(dir, repository)| Some((dir, repository.position().ok()?.branch)))
            .collect();
        history.warnings.extend(self.no_longer_ignored(&outline.actions, &metadata)?);
        Ok(())
    }

    /// Finds changes to the hooks, configuration files and programs that the turn's repositories are set up to use.
    pub fn find_runnable_changes(
        &self,
        turn: &Turn,
        deltas: &[Delta],
        present: &impl Present,
        findings: &mut Findings,
    ) -> Result<()> {
        let mut runnable = Vec::new();
        for dir in turn.heads.iter().map(|head| &head.repository) {
            let workdir = self.root.join(dir);
            let Some(repository) = Repository::of_checkout(&workdir) else { continue };
            match repository.runnable_paths(&workdir) {
                Ok(paths) => {
                    let inside = paths.iter().filter_map(|path| path.strip_prefix(self.root.path()).ok());
                    runnable.extend(inside.map(|path| RelPath::new(path).unwrap_or_else(|_| RelPath::root())));
                }
                Err(fault) => findings.git_failed(dir, "which files it runs", fault),
            }
        }
        for Delta { path, from, to } in deltas {
            let is_file = [from, to].iter().any(|side| matches!(side, Found::Leaf(leaf) if !leaf.is_dir()));
            if is_file && runnable.iter().any(|named| path.is_within(named)) && present.look(path)? != *to {
                findings.reasons.push(Reason::at(ReasonCode::Sensitive, path));
            }
        }
        Ok(())
    }

    pub fn submodules(&self, turn: &Turn) -> Vec<RelPath> {
        let below = |dir: &RelPath| {
            let paths = submodules(&self.root.join(dir)).into_iter();
            paths.filter_map(|path| RelPath::new(dir.as_path().join(path.as_path()).as_path()).ok()).collect::<Vec<_>>()
        };
        turn.heads.iter().flat_map(|head| below(&head.repository)).filter(|path| !path.is_root()).collect()
    }
}
