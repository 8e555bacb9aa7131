//! Which paths are ignored. The scanner and the view's capture share these rules, so they cannot disagree.

use std::io::Read;
use std::os::fd::BorrowedFd;
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use neuron_model::{Bytes, RelPath};

use crate::files::root::open_to_read;

/// The names of ignore files, in the order in which [`Rules::enter`] takes their contents.
pub const IGNORE_FILES: [&[u8]; 2] = [b".gitignore", b".neuronignore"];
/// No more than this many bytes of an ignore file are read.
pub const LARGEST_IGNORE_FILE: u64 = 16 << 20;
/// Starts the name of every file that an operation stages in the project.
pub const TEMPORARY_PREFIX: &str = ".neuron-tmp-";

/// FUSE, ntfs-3g, NFS and SMB keep a file that is removed while open under such a name, until it is closed.
const REMOVED_WHILE_OPEN: [&[u8]; 4] = [b".fuse_hidden", b".ghost-ntfs-3g-", b".nfs0", b".__smb"];

/// Whether a file of this name is left out of every snapshot. Such files are editors' swap and lock files, which hold
/// unsaved text; removed files that are still open; and our own temporaries.
pub fn is_transient(name: &[u8]) -> bool {
    // Vim counts down from `.swp`; stopping at `.swg` spares Flash's `.swf` and `.swc`.
    matches!(name, [b'.', .., b'.', b's', b'w', b'g'..=b'p'] | b".swp" | [b'.', b'#', ..] | [b'#', _, .., b'#'])
        || name.ends_with(b".kate-swp")
        || REMOVED_WHILE_OPEN.iter().any(|prefix| name.starts_with(prefix))
        || (name.starts_with(b".") && name.ends_with(b".un~"))
        || name.starts_with(TEMPORARY_PREFIX.as_bytes())
}

/// The content of the ignore file `name` in `dir`. As in git, a link or an unreadable file has no rules.
pub(crate) fn read_ignore_file(dir: BorrowedFd<'_>, name: &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    open_to_read(dir, name).ok()?.take(LARGEST_IGNORE_FILE).read_to_end(&mut text).ok()?;
    Some(text)
}

/// The rules in force in one directory.
#[derive(Clone, Default)]
pub struct Rules {
    git: Option<Arc<Layer>>,
    own: Option<Arc<Layer>>,
    /// Whether the directory is itself ignored, so that no rule below can take anything back.
    all: bool,
    fingerprint: [u8; 32],
}

/// One ignore file, over those of the directories above.
struct Layer {
    dir: RelPath,
    text: Vec<u8>,
    /// The compiled patterns. Compiling is slow, and needless while the stat cache has the answers.
    matcher: OnceLock<Gitignore>,
    outer: Option<Arc<Layer>>,
}

impl Rules {
    /// The rules inside `dir`, given the rules of its parent. `is_ignored` says whether those ignore `dir` itself.
    /// `excludes` is given when `dir` is the top of a git repository, where the outer repository's rules end.
    pub fn enter(
        &self,
        dir: &RelPath,
        is_ignored: bool,
        excludes: Option<Vec<u8>>,
        files: [Option<Vec<u8>>; 2],
    ) -> Self {
        let mut rules = self.clone();
        let mut push = |which: u8, outer: Option<Arc<Layer>>, text: Vec<u8>| {
            let mut hasher = blake3::Hasher::new_keyed(&rules.fingerprint);
            rules.fingerprint = hasher.update(dir.as_bytes()).update(&[0, which]).update(&text).finalize().into();
            Some(Arc::new(Layer { dir: dir.clone(), text, matcher: OnceLock::new(), outer }))
        };
        let [gitignore, neuronignore] = files;
        rules.all = is_ignored && excludes.is_none();
        if let Some(text) = excludes {
            rules.git = push(0, None, text);
        }
        if let Some(text) = gitignore {
            rules.git = push(1, rules.git.take(), text);
        }
        if let Some(text) = neuronignore {
            rules.own = push(2, rules.own.take(), text);
        }
        rules
    }

    /// Whether `path` is ignored. `.neuronignore` overrides git's rules, so `!.env` there tracks what git ignores.
    pub fn ignores(&self, path: &RelPath, is_dir: bool) -> bool {
        let layers = [&self.own, &self.git].map(|top| std::iter::successors(top.as_deref(), |l| l.outer.as_deref()));
        self.all || layers.into_iter().flatten().find_map(|layer| layer.verdict(path, is_dir)).unwrap_or(false)
    }

    /// A hash of the rules. Rules with equal fingerprints give equal answers.
    pub(crate) fn fingerprint(&self) -> u64 {
        self.fingerprint.first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes)) ^ u64::from(self.all)
    }
}

impl Layer {
    /// Whether this file's patterns ignore `path`. `None` if none of them matches it.
    fn verdict(&self, path: &RelPath, is_dir: bool) -> Option<bool> {
        let matcher = self.matcher.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(".");
            for line in String::from_utf8_lossy(&self.text).trim_start_matches('\u{feff}').lines() {
                // Git, too, passes over a pattern that it cannot parse.
                let _ = builder.add_line(None, &literal_braces(line));
            }
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        });
        // Patterns were read lossily, so names must be as well for a Latin-1 pattern to find its file.
        let name = Bytes::from(&*String::from_utf8_lossy(path.below(&self.dir)?));
        let found = matcher.matched(name.as_path(), is_dir);
        (!found.is_none()).then(|| found.is_ignore())
    }
}

/// Escapes the braces in a pattern. The matcher reads `{a,b}` as a choice, and git reads it as text.
fn literal_braces(pattern: &str) -> String {
    let mut literal = String::with_capacity(pattern.len());
    for c in pattern.chars() {
        if matches!(c, '{' | '}') && !literal.ends_with('\\') {
            literal.push('\\');
        }
        literal.push(c);
    }
    literal
}
