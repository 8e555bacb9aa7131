//! Searches `PATH` for a program.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;

/// The executable called `name` in the first absolute entry of `PATH` that has one.
pub fn find_program(name: &str) -> Option<PathBuf> {
    find_program_also_in(name, &[])
}

/// As [`find_program`], and searches `more_dirs` after `PATH`.
pub fn find_program_also_in(name: &str, more_dirs: &[&str]) -> Option<PathBuf> {
    search(name, &env::var_os("PATH").unwrap_or_default(), more_dirs)
}

fn search(name: &str, path: &OsStr, more_dirs: &[&str]) -> Option<PathBuf> {
    // A relative entry would find a program in the project, which a turn may have written.
    let dirs = env::split_paths(path).filter(|dir| dir.is_absolute()).chain(more_dirs.iter().map(PathBuf::from));
    // `which` reads an empty list as the working directory.
    let dirs = env::join_paths(dirs).ok().filter(|dirs| !dirs.is_empty())?;
    which::which_in_global(name, Some(dirs)).ok()?.next()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn relative_entries_are_skipped_and_further_directories_come_last() {
        let up_to_root = "../".repeat(env::current_dir().unwrap().components().count());
        let relative = format!("{up_to_root}bin");
        assert!(Path::new(&relative).join("sh").is_file());
        assert_eq!(search("sh", relative.as_ref(), &[]), None);
        assert_eq!(search("sh", relative.as_ref(), &["/bin"]), Some("/bin/sh".into()));
        assert_eq!(search("sh", "/bin".as_ref(), &["/bin/../bin"]), Some("/bin/sh".into()));
        assert_eq!(search("", "/bin".as_ref(), &[]), None);
    }
}
