//! The projects that are measured on. Each is made once, and again after a run that may have left it changed.

use std::fs;
use std::path::Path;

use crate::bench::{Bench, workplace};

const SOURCE: &str = "/usr/src/linux-source-6.1.tar.xz";

impl Bench {
    /// `make` fills the empty tree.
    pub fn of(name: &str, edited: &str, runs: usize, make: impl FnOnce(&Self)) -> Self {
        let home = workplace().join(name);
        let bench = Self { tree: home.join("tree"), home, edited: edited.into(), runs };
        if fs::remove_file(bench.home.join("pristine")).is_err() {
            bench.stop_daemon();
            let _ = fs::remove_dir_all(&bench.home);
            // The empty `.git` marks the project's top.
            fs::create_dir_all(bench.tree.join(".git")).unwrap();
            make(&bench);
            bench.sh("sync");
        }
        bench
    }

    pub fn linux() -> Self {
        assert!(Path::new(SOURCE).exists(), "{SOURCE} is missing: use `make bench`");
        // Debian's packaging ignores everything but its own directory.
        let unpack = format!("tar --strip-components 1 -xf {SOURCE} && sed -i '/^\\/\\*$/d' .gitignore");
        Self::of("linux", "kernel/sched/core.c", 3, |bench| drop(bench.sh(&unpack)))
    }

    /// Files of about 400 bytes, all different, `each` to a directory and a hundred directories to a parent.
    pub fn generated(files: usize, each: usize) -> Self {
        Self::of(&format!("{files}-by-{each}"), "0/0/0.c", 1, |bench| {
            for n in 0..files {
                let dir = bench.tree.join(format!("{}/{}", n / each / 100, n / each % 100));
                if n % each == 0 {
                    fs::create_dir_all(&dir).unwrap();
                }
                let text: String =
                    (0..12).map(|line| format!("int value_{n}_{line} = {};\n", n * 7919 + line)).collect();
                fs::write(dir.join(format!("{n}.c")), text).unwrap();
            }
        })
    }

    /// Runs `work` while the tree is a git repository with everything committed.
    pub fn as_repository(&self, work: impl FnOnce()) {
        if !self.home.join("repository").exists() {
            self.git_snapshot();
            self.sh("git init -q && cp -al ../shadow/objects .git/ && cp ../shadow/index .git/ && git config gc.auto 0
                git -c user.name=bench -c user.email=bench@example.com commit -qm start
                mv .git ../repository && mkdir .git");
        }
        self.sh("rmdir .git && mv ../repository .git && git status -s");
        work();
        self.sh("mv .git ../repository && mkdir .git");
    }
}
