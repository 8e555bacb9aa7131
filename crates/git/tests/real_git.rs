use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use neuron_git::{Replica, Repository};
use neuron_model::{Bytes, Cancellation, RelPath};
use tempfile::TempDir;

/// Runs `script` in `dir`, with none of the machine's git configuration.
fn sh(dir: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    let script =
        format!(r#"commit() {{ git -c user.name=t -c user.email=t@t commit -q --allow-empty -m "$1"; }}; {script}"#);
    let output = command.args(["-ec", &script]).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn checkout(script: &str) -> (TempDir, PathBuf, Repository) {
    let dir = TempDir::new().unwrap();
    let top = dir.path().canonicalize().unwrap();
    sh(&top, &format!("git init -q; {script}"));
    let repository = Repository::at(&top).unwrap();
    (dir, top, repository)
}

/// A replica with the repository's refs as they are now. It borrows all of its objects.
fn replica_of(repository: &Repository) -> Replica {
    let dir = TempDir::new().unwrap();
    for entry in fs::read_dir(&repository.git_dir).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if Replica::wants(name.as_bytes()) && name != "objects" {
            sh(&repository.git_dir, &format!("cp -r {name} '{}'", dir.path().display()));
        }
    }
    let config = fs::read(repository.git_dir.join("config")).unwrap();
    let objects = Bytes::from(repository.git_dir.join("objects").as_path());
    Replica::new(dir, &config, Some(&objects), &Cancellation::default()).unwrap()
}

#[test]
fn a_replica_lists_and_bundles_the_commits_made_since_the_start() {
    let (_dir, top, repository) = checkout("git checkout -qb old; commit first");
    let (start, at_start) = (repository.head(&RelPath::root(), None), replica_of(&repository));
    let second = sh(&top, "git checkout -qb new; commit second; git rev-parse HEAD");
    let replica = replica_of(&repository);

    let (known, work) = replica.work_since(&start, Some(&at_start)).unwrap();
    assert_eq!(known, [start.commit.unwrap()]);
    assert_eq!(work.refs.iter().map(|moved| &moved.name).collect::<Vec<_>>(), ["HEAD", "refs/heads/new"]);
    assert_eq!(work.commits, [(second.clone(), "second".into())]);

    let mut bundle = replica.bundle(&work.refs, &known, Path::new("turn.bundle")).unwrap();
    std::io::copy(&mut bundle, &mut fs::File::create(top.join("copy.bundle")).unwrap()).unwrap();
    assert_eq!(sh(&top, "git bundle list-heads copy.bundle refs/heads/new"), format!("{second} refs/heads/new"));
}

#[test]
fn hooks_are_not_looked_for_in_a_directory_that_is_taken_as_written() {
    let (_dir, top, repository) =
        checkout("mkdir mount; ln -s ../script mount/pre-commit; ln -s mount hooks; git config core.hooksPath hooks");
    assert!(repository.runnable_paths(&top).unwrap().contains(&top.join("script")));

    let paths = repository.runnable_paths_avoiding(&top, &[top.join("mount")]).unwrap();
    let outside_git: Vec<_> =
        paths.iter().filter(|path| path.starts_with(&top) && !path.starts_with(&repository.git_dir)).collect();
    assert_eq!(outside_git, [&top.join("mount")]);
}
