//! A turn's commits, refs and staging land and are undone; turns become commits; and merges follow git's rules.

mod attribution;
mod committing;
mod crashes;
mod landing;
mod layouts;
mod meanwhile;
mod merging;
mod model;
mod sessions;

use serde_json::Value;

use crate::support::*;

const EVERYDAY: &str = "--policy everyday";

/// Prints HEAD, every ref, the stashes and the index.
const STATE: &str =
    "git symbolic-ref -q HEAD || git rev-parse HEAD; git for-each-ref --format='%(refname) %(objectname) %(symref)'
    git stash list --format='%H %gs'; git ls-files --stage -v; git status --porcelain";

/// A repository whose files `a` and `b` have 30 lines each.
fn repository() -> World {
    World::with_git("cp ../lines a; sed s/line/other/ a > b")
}

/// A script that changes one line of a file, and commits all changes under the line's new text.
fn commit(path: &str, line: usize, text: &str) -> String {
    format!("{}git commit -qam {text}\n", edit(path, line, text))
}

fn everyday(world: &World, script: &str) -> Value {
    world.turn_with(0, EVERYDAY, script)
}

/// The subjects of the commits at HEAD, newest first, and then what `git status` lists.
fn history(world: &World) -> String {
    world
        .sh("git fsck --no-dangling >&2; echo $(git log --format=%s) / $(git status --porcelain | tr ' ' _)")
        .trim()
        .into()
}

fn warning_codes(document: &Value) -> String {
    document.get("warnings").map(|warnings| listed(warnings, "code")).unwrap_or_default()
}
