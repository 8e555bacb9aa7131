//! Changes the paths in a turn's variables to those of their stand-ins.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The person's directories, each with the path at which the turn finds it. The first that matches counts.
pub struct Moves(pub Vec<(PathBuf, PathBuf)>);

impl Moves {
    /// `None` for a path that has not moved.
    pub fn of_path(&self, path: &Path) -> Option<PathBuf> {
        let moved = |path: &Path| {
            let (to, rest) = self.0.iter().find_map(|(from, to)| Some((to, path.strip_prefix(from).ok()?)))?;
            Some(to.join(rest).components().collect())
        };
        moved(path).or_else(|| moved(&path.canonicalize().ok().filter(|_| path.is_absolute())?))
    }

    /// The same for a path, or a list of paths with colons between them.
    pub fn of_value(&self, value: &OsStr) -> Option<OsString> {
        let parts = env::split_paths(value).map(|part| self.of_path(&part).unwrap_or(part));
        env::join_paths(parts).ok().filter(|moved| moved != value)
    }
}

#[test]
fn only_whole_paths_that_have_moved_are_changed() {
    let moves = Moves(vec![("/none/home/project".into(), "/w".into()), ("/none/home".into(), "/h".into())]);
    let moved = |value: &str| moves.of_value(value.as_ref()).map(|moved| moved.into_string().unwrap());
    assert_eq!(moved("/none/home/project/bin:/none/other:/none/home").as_deref(), Some("/w/bin:/none/other:/h"));
    assert_eq!([moved("/none/homely"), moved("https://example.com:443/"), moved("")], [None, None, None]);
}
