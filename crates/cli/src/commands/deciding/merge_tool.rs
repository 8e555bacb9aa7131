//! `resolve --tool`: the person's merge tool, on copies outside the project.

use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};

use neuron_model::api::{ApiError, Choice, ConflictDoc, ErrorCode, Place, ReadConflict, Resolve, TurnDoc};
use neuron_model::{At, Bytes, TurnId};

use crate::Answer;
use crate::commands::input::read_input;
use crate::context::Context;
use crate::render::to_stderr;

/// The versions of one conflicted file, as files in a temporary directory.
struct Copies {
    dir: PathBuf,
    /// The file's extension with its dot, so that the tool knows the language. The rest of the file's name is not used,
    /// since tools put names in shell commands.
    extension: String,
}

pub fn resolve(context: &Context, place: &Place, turn: TurnId, path: Bytes) -> Answer<TurnDoc> {
    let conflict = context.client()?.call(ReadConflict { place: place.clone(), turn, path: path.clone() })?;
    let dir = tempfile::Builder::new()
        .prefix("neuron-merge-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
        .at("make a directory in", std::env::temp_dir())?;
    let extension = conflict
        .path
        .as_path()
        .extension()
        .and_then(|text| text.to_str())
        .filter(|text| text.chars().all(|c| c.is_ascii_alphanumeric()));
    let copies =
        Copies { dir: dir.path().to_owned(), extension: extension.map(|text| format!(".{text}")).unwrap_or_default() };
    let ConflictDoc { base, mine, theirs, marked, seen, .. } = &conflict;
    let first = marked.as_ref().or(mine.as_ref()).cloned().unwrap_or_default();
    for (side, content) in [("base", base), ("mine", mine), ("theirs", theirs), ("merged", &Some(first.clone()))] {
        fs::write(copies.path(side), content.as_deref().unwrap_or_default()).at("write", copies.path(side))?;
    }

    if marked.is_none() {
        let path = &conflict.path;
        to_stderr(&format!(
            "{path} cannot be merged: the tool starts from your whole file, without the turn's changes\n"
        ));
    }

    let merged = copies.path("merged");
    let mut tool = copies.tool(context)?;
    if context.out.json {
        tool.stdout(io::stderr());
    }
    let status = tool.status().at("run", tool.get_program())?;
    let content = read_input(File::open(&merged), &merged);
    let is_edited = content.as_ref().map_or(merged.exists(), |content| content[..] != first[..]);
    let outcome = content.and_then(|content| {
        if let Some(why) = why_unresolved(&conflict, status, &content) {
            return Err(ApiError::new(ErrorCode::Stale, format!("{} is not resolved: {why}", conflict.path)));
        }
        let choice = Choice::Content(content.into());
        context.client()?.call(Resolve {
            place: place.clone(),
            turn,
            path,
            choice,
            seen: Some(*seen),
            by_driver: false,
        })
    });
    match outcome {
        Err(error) if is_edited => {
            let _ = dir.keep();
            Err(error.hint(format!("your edit is kept in {}; `resolve --from` takes it", merged.display())))
        }
        outcome => outcome,
    }
}

/// Why `content`, which the tool left, cannot be the resolution. `None` if it can.
fn why_unresolved(conflict: &ConflictDoc, status: ExitStatus, content: &[u8]) -> Option<String> {
    if !status.success() {
        return Some(format!("the merge tool ended with {status}"));
    }
    // The two sides may have lines of their own that look like markers.
    let in_sides: usize =
        [&conflict.mine, &conflict.theirs].into_iter().flatten().map(|side| count_markers(side)).sum();
    (count_markers(content) > in_sides).then(|| "conflict markers are left".into())
}

fn count_markers(text: &[u8]) -> usize {
    text.split(|&b| b == b'\n').filter(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ")).count()
}

impl Copies {
    fn path(&self, side: &str) -> PathBuf {
        self.dir.join(format!("{side}{}", self.extension))
    }

    /// The command to run: the merge tool in the settings, else git's merge tool, else the person's editor.
    fn tool(&self, context: &Context) -> Answer<Command> {
        if let Some([program, arguments @ ..]) = context.settings()?.merge.tool.as_ref().map(|template| &template.0[..])
        {
            let fill = |word: &String| {
                let sides = ["base", "mine", "theirs", "merged"].into_iter();
                sides.fold(word.clone(), |word, side| {
                    word.replace(&format!("{{{side}}}"), &self.path(side).to_string_lossy())
                })
            };
            let mut tool = Command::new(program);
            tool.args(arguments.iter().map(fill));
            return Ok(tool);
        }
        if self.git_succeeds(&["config", "merge.tool"]) && self.stage_conflict().is_ok() {
            return Ok(self.git(&["mergetool", "--no-prompt"]));
        }
        let editor = ["VISUAL", "EDITOR"]
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()));
        let editor = editor.or_else(|| io::stdin().is_terminal().then(|| "vi".into()));
        let editor = editor.ok_or_else(|| {
            ApiError::new(ErrorCode::Usage, "there is no merge tool")
                .hint("set merge.tool in the settings or in git, or EDITOR")
        })?;
        let mut tool = Command::new("sh");
        tool.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(self.path("merged"));
        Ok(tool)
    }

    /// A git command in the temporary directory. It has the person's own settings, and none of the project's.
    fn git(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.args(arguments)
            .current_dir(&self.dir)
            .env("GIT_DIR", self.dir.join(".git"))
            .env("GIT_WORK_TREE", &self.dir);
        for name in ["GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"] {
            git.env_remove(name);
        }
        git
    }

    fn git_succeeds(&self, arguments: &[&str]) -> bool {
        self.git(arguments).output().is_ok_and(|output| output.status.success())
    }

    /// Makes the directory a repository whose index has this conflict, which is what `git mergetool` works on.
    fn stage_conflict(&self) -> io::Result<()> {
        if !self.git_succeeds(&["init", "-q"]) {
            return Err(io::Error::other("git init failed"));
        }
        let mut index = self.git(&["update-index", "--index-info"]).stdin(Stdio::piped()).spawn()?;
        let mut entries = index.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        for (side, stage) in [("base", 1), ("mine", 2), ("theirs", 3)] {
            let hash = self.git(&["hash-object", "-w", "--no-filters"]).arg(self.path(side)).output()?.stdout;
            writeln!(
                entries,
                "100644 {} {stage}\tmerged{}",
                String::from_utf8_lossy(hash.trim_ascii()),
                self.extension
            )?;
        }
        drop(entries);
        if index.wait()?.success() { Ok(()) } else { Err(io::Error::other("git update-index failed")) }
    }
}
