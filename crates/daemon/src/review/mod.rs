//! Reviews: a scope's changes, filtered and fixed once, then given out page by page.

mod scopes;

use std::collections::VecDeque;
use std::sync::Arc;

use neuron_model::api::{
    ApiError, DiffPage, ErrorCode, FilePage, OpenReview, ReviewContent, ReviewDiff, ReviewFile, ReviewFiles, Scope,
    Tally,
};
use neuron_model::{Action, At, BlobId, Change, ChangeKind, Entry, Leaf, RelPath, Result};
use neuron_planner::{Delta, count_lines, summarise, write_patch};
use parking_lot::Mutex;

use self::scopes::Item;
use crate::Answer;
use crate::dispatch::Call;
use crate::project::Project;
use crate::service::Service;

const FILES: usize = 100;
const LINES: usize = 200;
const BYTES: usize = 256 << 10;
/// Opening another makes the one that was used longest ago stale.
const MOST_OPEN: usize = 32;

/// Most recently used first.
pub type Reviews = Mutex<VecDeque<Arc<Review>>>;

pub struct Review {
    id: String,
    project: Arc<Project>,
    scope: Scope,
    fingerprint: BlobId,
    items: Vec<Item>,
    /// Those that pass the filter.
    changes: Vec<Change>,
    total: Tally,
    /// The patch that is being paged through.
    patch: Mutex<Option<(RelPath, Arc<Vec<u8>>)>>,
    _held: Arc<[Entry]>,
}

fn stale(why: &str) -> ApiError {
    ApiError::new(ErrorCode::StaleSnapshot, format!("the review is stale: {why}")).hint("open it again")
}

impl Service {
    pub fn open_review(&self, OpenReview { place, scope, filter }: OpenReview, call: &Call) -> Answer<FilePage> {
        let project = self.locate(&place, is_workspace(&scope))?;
        let mut locked = self.lock_for(&project, call)?;
        let (fingerprint, items) = (locked.fingerprint(&scope)?, locked.items(&scope)?);
        // No record names the files of git's HEAD.
        let sides = items.iter().flat_map(|item| item.action.expected.iter().chain(&item.action.target));
        let _held = self.hold(sides.filter(|_| is_workspace(&scope)).filter_map(Leaf::entry).collect());
        drop(locked);

        let query = filter.query.to_lowercase();
        let matches = |path: &RelPath| String::from_utf8_lossy(path.as_bytes()).to_lowercase().contains(&query);
        let mut changes = summarise(&items.iter().map(|item| Delta::from(item.action.clone())).collect::<Vec<_>>());
        changes.retain(|change| {
            (filter.kinds.is_empty() || filter.kinds.contains(&change.kind))
                && change.from.iter().chain([&change.path]).any(matches)
        });
        let count = |kind| changes.iter().filter(|change| change.kind == kind).count();
        let total = Tally {
            files: changes.len(),
            created: count(ChangeKind::Create),
            modified: count(ChangeKind::Modify),
            deleted: count(ChangeKind::Delete),
            renamed: count(ChangeKind::Rename),
        };
        let actions: Vec<_> = items.iter().map(|item| &item.action).collect();
        let identity = serde_json::to_vec(&(project.id, &scope, &filter, fingerprint, actions)).unwrap_or_default();
        let id = format!("{:.32}", BlobId::of(&identity));
        let review =
            Arc::new(Review { id, project, scope, fingerprint, items, changes, total, patch: Mutex::default(), _held });
        self.put_first(review.clone());
        Ok(self.page(&review, 0))
    }

    fn put_first(&self, review: Arc<Review>) {
        let mut reviews = self.reviews.lock();
        reviews.retain(|other| other.id != review.id);
        reviews.push_front(review);
        reviews.truncate(MOST_OPEN);
    }

    /// The review, if its scope is still as it was.
    fn current(&self, id: &str, call: &Call) -> Answer<Arc<Review>> {
        let review = self.reviews.lock().iter().find(|review| review.id == id).cloned();
        let review = review.ok_or_else(|| stale("the daemon no longer has it"))?;
        match self.lock_for(&review.project, call)?.fingerprint(&review.scope) {
            Ok(now) if now == review.fingerprint => self.put_first(review.clone()),
            Err(error) if error.code != ErrorCode::Expired => return Err(error),
            _ => return Err(stale("what it shows has changed")),
        }
        Ok(review)
    }

    fn page(&self, review: &Review, start: usize) -> FilePage {
        let file = |change: &Change| {
            let (old, new) = (review.item(change.from.as_ref().unwrap_or(&change.path)), review.item(&change.path));
            let net = Action { expected: old.action.expected.clone(), ..new.action.clone() };
            ReviewFile {
                path: change.path.clone(),
                kind: change.kind,
                from: change.from.clone(),
                before: net.expected.as_ref().map(Into::into),
                after: net.target.as_ref().map(Into::into),
                // Damage shows when the file's diff is asked for.
                lines: count_lines(&*self.store, &net).unwrap_or(None),
                turns: new.turns.clone(),
                mixed: new.mixed,
            }
        };
        let files = review.changes.iter().skip(start).take(FILES).map(file).collect();
        let next = Some(start.saturating_add(FILES)).filter(|&next| next < review.changes.len());
        FilePage {
            snapshot: review.id.clone(),
            total: review.total.clone(),
            files,
            next: next.map(|next| review.cursor(b"", next)),
        }
    }

    pub fn review_files(&self, ReviewFiles { snapshot, cursor }: ReviewFiles, call: &Call) -> Answer<FilePage> {
        let review = self.current(&snapshot, call)?;
        Ok(self.page(&review, review.offset(b"", cursor)?))
    }

    pub fn review_content(&self, ReviewContent { snapshot, path, after }: ReviewContent, call: &Call) -> Answer<()> {
        let review = self.current(&snapshot, call)?;
        let from = review.change(&path)?.from.as_ref().unwrap_or(&path);
        match if after { &review.item(&path).action.target } else { &review.item(from).action.expected } {
            &Some(Leaf::File { blob, size, mode }) => {
                let _held = self.hold(vec![Entry::File { blob, size, mode }]);
                call.stream_file(&self.store, &path, blob)
            }
            _ => Err(ApiError::new(ErrorCode::NotFound, format!("{path} is no file on that side"))),
        }
    }

    pub fn review_diff(&self, ReviewDiff { snapshot, path, cursor }: ReviewDiff, call: &Call) -> Answer<DiffPage> {
        let review = self.current(&snapshot, call)?;
        let change = review.change(&path)?;
        let start = review.offset(path.as_bytes(), cursor)?;

        let kept = review.patch.lock().clone().filter(|(own, _)| *own == path).map(|(_, patch)| patch);
        let Some(patch) = kept.map_or_else(|| self.patch(&review, change), |patch| Ok(Some(patch)))? else {
            return Ok(DiffPage { text: Default::default(), binary: true, next: None });
        };
        let text = cut(patch.get(start..).unwrap_or_default());
        let next = Some(start + text.len())
            .filter(|&next| next < patch.len())
            .map(|next| review.cursor(path.as_bytes(), next));
        Ok(DiffPage { text: text.into(), binary: false, next })
    }

    /// `None` for what is not text.
    fn patch(&self, review: &Review, change: &Change) -> Result<Option<Arc<Vec<u8>>>> {
        let mut actions: Vec<_> =
            change.from.iter().chain([&change.path]).map(|path| review.item(path).action.clone()).collect();
        actions.sort_by(|a, b| a.path.cmp(&b.path));
        if let [only] = &actions[..]
            && only.expected.iter().chain(&only.target).any(|leaf| matches!(leaf, Leaf::File { .. }))
            && count_lines(&*self.store, only)?.is_none()
        {
            return Ok(None);
        }
        let mut patch = Vec::new();
        write_patch(&*self.store, &actions, &mut patch).at("compare", change.path.as_path())?;
        let patch = Arc::new(patch);
        *review.patch.lock() = Some((change.path.clone(), patch.clone()));
        Ok(Some(patch))
    }
}

/// Only the workspace is read from the project itself.
fn is_workspace(scope: &Scope) -> bool {
    matches!(scope, Scope::Workspace {})
}

/// One page: whole lines, unless the first alone is too long.
fn cut(rest: &[u8]) -> &[u8] {
    let ends = rest.split_inclusive(|&b| b == b'\n').take(LINES).scan(0, |end, line| {
        *end += line.len();
        Some(*end)
    });
    let between_characters = || (BYTES - 3..=BYTES).rfind(|&at| rest.get(at).is_some_and(|byte| byte & 0xc0 != 0x80));
    &rest[..ends.take_while(|&end| end <= BYTES).last().or_else(between_characters).unwrap_or(BYTES.min(rest.len()))]
}

impl Review {
    fn change(&self, path: &RelPath) -> Answer<&Change> {
        let found = self.changes.binary_search_by(|change| change.path.cmp(path)).map(|at| &self.changes[at]);
        found.map_err(|_| ApiError::new(ErrorCode::NotFound, format!("the review does not list {path}")))
    }

    /// `path` is that of one of the changes.
    fn item(&self, path: &RelPath) -> &Item {
        &self.items[self.items.partition_point(|item| item.action.path < *path)]
    }

    /// Good for this snapshot and this list alone: that of the files, or of one file's lines.
    fn cursor(&self, list: &[u8], offset: usize) -> String {
        format!("{:.16}{offset:x}", BlobId::of(&[self.id.as_bytes(), &offset.to_be_bytes(), list].concat()))
    }

    fn offset(&self, list: &[u8], cursor: Option<String>) -> Answer<usize> {
        let Some(cursor) = cursor else { return Ok(0) };
        let offset = cursor.get(16..).and_then(|digits| usize::from_str_radix(digits, 16).ok());
        offset
            .filter(|&offset| self.cursor(list, offset) == cursor)
            .ok_or_else(|| stale("the cursor is not one of its own"))
    }
}
