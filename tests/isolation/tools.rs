//! Real tools in a view, offline.

use std::path::PathBuf;
use std::process::Command;

use crate::support::*;

#[test]
fn cargo_builds_twice_and_only_what_changed() {
    let mut world = World::new("");
    // The toolchain itself, because rustup's proxies look for it under the real home directory.
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    let bin = PathBuf::from(String::from_utf8(sysroot).unwrap().trim()).join("bin");
    world.env.insert("PATH", format!("{}:{}", bin.display(), world.env["PATH"].display()).into());
    world.sh("cargo init -q --name hello; cargo generate-lockfile -q");
    let run =
        |before: &str| world.output(&format!("{before}\ncargo run --offline 2>&1 | grep -o -e Compiling -e 'Hello.*'"));
    assert_eq!([run(""), run("")], ["Compiling\nHello, world!\n", "Hello, world!\n"]);
    assert_eq!([run("sed -i s/world/turn/ src/main.rs"), run("")], ["Compiling\nHello, turn!\n", "Hello, turn!\n"]);
    world.json("undo");
    assert_eq!(run(""), "Compiling\nHello, world!\n");
    assert!(!world.exists("target"));
}

#[test]
fn make_compiles_links_and_runs_in_parallel() {
    let world = World::new(
        r"printf '*.o\napp\n' > .gitignore; printf 'app: main.o two.o\n\t$(CC) -o $@ $^\n' > Makefile
        echo 'int two(void) { return 2; }' > two.c; echo 'int two(void); int main(void) { return two() + 40; }' > main.c",
    );
    assert_eq!(listed(&world.turn_with(42, "", "make -j2; ./app")["scratch"], ""), "app main.o two.o");
    assert_eq!(world.output("make -q; sed -i s/2/3/ two.c; touch -d '+1 second' two.c; make 2>/dev/null | grep -c -e -c; ./app || echo $?"), "1\n43\n");
}

#[test]
fn npm_and_pnpm_install_local_packages() {
    for (install, lock) in [
        ("npm install --offline --no-audit --no-fund", "package-lock.json"),
        ("pnpm install --offline", "pnpm-lock.yaml"),
    ] {
        let world = World::new(
            r#"mkdir ../package; cd ../package; echo '{"name": "greet", "version": "1.0.0", "bin": {"greet": "index.js"}}' > package.json
            printf '#!/usr/bin/env node\nconsole.log("hello")\n' > index.js; cd ..; tar czf greet.tgz package; cd project
            echo '{"dependencies": {"greet": "file:../greet.tgz"}}' > package.json; echo node_modules > .gitignore"#,
        );
        let mut home = picture(&world.home);
        let turn = world.turn(install);
        assert_eq!((changes(&turn), listed(&turn["scratch"], "")), (format!("create {lock}"), "node_modules".into()));
        assert_eq!(world.output("node_modules/.bin/greet"), "hello\n");
        world.json("undo");
        home.retain(|path, _| !path.starts_with("project"));
        assert!(picture(&world.home).keys().all(|path| home.contains_key(path) || path.starts_with("project")));
    }
}

#[test]
fn a_virtual_environment_takes_a_wheel_and_lasts() {
    let world = World::new(
        r"echo .venv > .gitignore; mkdir -p ../w/greet-1.dist-info; cd ../w; echo 'print(42)' > greet.py; : > greet-1.dist-info/RECORD
        printf 'Metadata-Version: 2.1\nName: greet\nVersion: 1\n' > greet-1.dist-info/METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > greet-1.dist-info/WHEEL
        python3 -m zipfile -c ../greet-1-py3-none-any.whl *",
    );
    assert_eq!(
        world.turn("python3 -m venv .venv; .venv/bin/pip install -q --no-index ~/greet-1-py3-none-any.whl")["state"],
        "no_change"
    );
    world.json("daemon stop");
    assert_eq!(world.output(".venv/bin/python -m greet"), "42\n");
}

#[test]
fn two_sqlite_writers_share_a_database_in_wal_mode() {
    let world = World::new("");
    world.python(
        "--yes",
        r#"import os, sqlite3
db = sqlite3.connect("data.db"); assert db.execute("pragma journal_mode=wal").fetchone() == ("wal",)
db.execute("create table t(writer, n)"); db.close()
for writer in range(2):
    if os.fork() == 0:
        db = sqlite3.connect("data.db", timeout=100)
        for n in range(200):
            with db: db.execute("insert into t values (?, ?)", (writer, n))
        db.close(); os._exit(0)
assert os.wait()[1] == os.wait()[1] == 0"#,
    );
    let query = "import sqlite3; db = sqlite3.connect('data.db'); print(*db.execute('pragma integrity_check'), *db.execute('select count(*) from t'))";
    assert_eq!(world.sh(&format!("python3 -c \"{query}\"")), "('ok',) (400,)\n");
}
