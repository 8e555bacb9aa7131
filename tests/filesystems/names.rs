//! Filesystems that ignore case or refuse names. exFAT keeps a name's case, and `lowntfs-3g` lists it in lower case.

use crate::support::*;

const IGNORING_CASE: [&str; 2] = ["exfat", "ntfs-ignoring-case"];

fn names(world: &World) -> String {
    world.sh("find . -mindepth 1 | cut -c3- | sort | xargs")
}

#[test]
fn a_rename_of_case_alone_lands_and_is_undone() {
    let world = World::on("exfat", "echo words > readme.md; mkdir Src; echo code > Src/a");
    let before = world.picture();
    world.turn_with(0, "--yes", "mv readme.md README.md; mv Src src; echo more >> src/a");
    assert_eq!(names(&world), "README.md src src/a\n");
    assert_eq!(world.sh("cat README.md src/a"), "words\ncode\nmore\n");
    assert_eq!(world.json("show o1")["verified"], true);
    world.json("undo");
    assert_eq!(world.picture(), before);
}

#[test]
fn where_names_are_lowercased_a_rename_keeps_the_files_and_a_new_file_can_be_undone() {
    let world = World::on("ntfs-ignoring-case", "echo words > readme.md; mkdir src; echo code > src/a");
    let before = world.picture();
    world.turn_with(
        0,
        "--yes",
        "mv readme.md README.md; mv src Src; echo more >> Src/a; mkdir Docs; echo new > Docs/New",
    );
    assert_eq!(names(&world), "docs docs/new readme.md src src/a\n");
    assert_eq!(world.sh("cat readme.md src/a docs/new"), "words\ncode\nmore\nnew\n");
    assert_eq!(world.json("show o1")["verified"], true);
    world.json("undo");
    assert_eq!(world.picture(), before);
}

#[test]
fn a_name_that_would_reach_another_entry_blocks_the_turn_before_anything_is_written() {
    for filesystem in IGNORING_CASE {
        let setup =
            "echo .env > .gitignore; echo secret > .env; mkdir -p .git/hooks src lib; echo 1 > src/a; echo 1 > été";
        let world = World::on(filesystem, &format!("{setup}; echo 1 > lib/a; echo 1 > lib/.env"));
        let before = names(&world);
        for (script, path) in [
            ("mkdir -p .GIT/hooks; echo x > .GIT/hooks/post-commit", ".GIT"),
            ("mkdir src/.Git; echo x > src/.Git/config", "src/.Git"),
            ("echo 1 > Makefile; echo 2 > makefile", "makefile"),
            ("echo agent > .ENV", ".ENV"),
            ("mkdir SRC; echo 2 > SRC/b", "SRC"),
            ("echo 2 > ÉTÉ", "ÉTÉ"),
            // The ignored file keeps the old directory there.
            ("mkdir LIB; mv lib/a LIB; rm -r lib", "LIB"),
        ] {
            let turn = world.turn_with(3, "--yes", &format!("echo fine > fine; {script}"));
            let reasons = turn["reasons"].as_array().unwrap();
            let unfit: Vec<_> = reasons.iter().filter(|reason| reason["code"] == "filesystem").collect();
            assert!(unfit.len() == 1 && unfit[0]["path"] == path, "{filesystem}, {script}: {turn}");
            assert_eq!(world.exits(3, "accept")["state"], "blocked");
            assert_eq!(names(&world), before, "{filesystem}, {script}");
            world.json(&format!("reject {}", id(&turn)));
        }
    }
}

#[test]
fn what_exfat_cannot_hold_is_named_and_can_be_left_out() {
    let world = World::on("exfat", "");
    let turn = world.turn_with(3, "--yes", "echo 1 > fine; echo 2 > 'a:b'; ln -s fine link");
    assert_eq!(
        (reasons(&turn), listed(&turn["reasons"], "path")),
        ("symlink filesystem filesystem".into(), "link a:b link".into())
    );
    world.json("accept --exclude a:b --exclude link");
    assert_eq!(names(&world), "fine\n");
}

#[test]
fn doctor_says_what_the_filesystem_gets() {
    let note = |filesystem| {
        let world = World::on(filesystem, "");
        let report = world.json("doctor");
        assert_eq!(names(&world), "\n");
        let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "project_filesystem");
        check.unwrap()["hint"].as_str().unwrap_or_default().to_owned()
    };
    let (exfat, bindfs) = (note("exfat"), note("bindfs"));
    for words in ["ignores case", "permission bits", "symbolic links", "copied"] {
        assert!(exfat.contains(words) && !bindfs.contains(words), "{words}: {exfat} / {bindfs}");
    }
    assert!(bindfs.contains("half a second"), "{bindfs}");
    assert_eq!(note("xfs"), "");
}
