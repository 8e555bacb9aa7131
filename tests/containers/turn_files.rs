//! `export --turn` and `import`.

use crate::support::*;

/// A second machine, with a copy of the project as it is now.
fn elsewhere(world: &World) -> World {
    World::new(&format!("cp -a {}/. .", world.project.display()))
}

/// Runs `script` as a turn of `job`, and returns the path of its turn file.
fn exported(job: &World, flags: &str, script: &str) -> String {
    let turn = job.turn_with(0, flags, script);
    let file = job.base.join(id(&turn)).display().to_string();
    job.json(&format!("export {} --turn {file}", id(&turn)));
    file
}

#[test]
fn every_shape_of_change_travels_is_held_merges_and_is_undone() {
    let home = World::new("cp ../lines a; mkdir d e; echo 0 | tee d/gone e/file tool; ln -s a link");
    let job = elsewhere(&home).contained();
    let script = "rm -r d e link; echo file > e; chmod +x tool; ln -s e link; mkdir -p new/empty
        printf '\\0\\1' > \"new/$(printf 'b\\377')\"\n";
    let file = exported(&job, "--yes -m Travels", &(edit("a", 3, "agent") + script));
    for world in [&home, &job] {
        world.sh(&edit("a", 20, "person"));
    }
    let before = home.picture();
    let turn = home.json(&format!("import {file}"));
    assert_eq!([&turn["state"], &turn["message"]], ["held", "Travels"]);
    assert_eq!((home.picture(), changes(&turn)), (before.clone(), changes(&job.json("show t1"))));
    assert_eq!(home.error(3, &format!("import {file}")), "thread_busy");
    home.json("accept");
    assert_eq!(home.picture(), job.picture());
    home.json("undo");
    assert_eq!(home.picture(), before);
}

#[test]
fn what_the_person_has_in_the_way_is_never_taken_for_the_turns_deletion() {
    let home = World::new("mkdir d e; echo 0 | tee d/a e/a");
    let job = elsewhere(&home);
    let file = exported(&job, "--yes", "rm -r d; echo 1 | tee e/b new");
    home.sh("echo mine > d/mine; rm -r e; echo mine > e; mkdir new; echo mine > new/mine");
    let before = home.picture();
    let turn = home.exits(3, &format!("import {file}"));
    assert_eq!(changes(&turn), "delete d/a, create e/b, create new");
    home.exits(3, "accept");
    assert_eq!(home.picture(), before);
}

#[test]
fn commits_from_a_shallow_clone_are_replayed_and_its_configuration_stays_behind() {
    let home = World::with_git("cp ../lines a");
    home.sh("git commit -q --allow-empty -m second");
    let clone =
        format!("git clone -q --depth 1 file://{} .; git config http.extraheader TOKEN", home.project.display());
    let job = World::new(&clone).contained();
    let file = exported(&job, "--policy everyday", &(edit("a", 3, "agent") + "git commit -qam agent"));
    home.sh(&(edit("a", 20, "person") + "git commit -qam person"));

    let turn = home.json(&format!("import {file}"));
    assert_eq!(
        (&turn["git"][0]["commits"][0][1], home.sh("git log -1 --format=%s")),
        (&"agent".into(), "person\n".into())
    );
    home.json("accept");
    assert_eq!(
        home.sh("git log --format=%s; git status --short; git fsck 2>&1 | grep -v dangling || true"),
        "agent\nperson\nsecond\nstart\n"
    );
    assert_eq!(home.read("a"), lines(&[(3, "agent"), (20, "person")]));
    let body = zstd::decode_all(&std::fs::read(&file).unwrap()[SIGNATURE.len()..]).unwrap();
    assert!(!body.windows(5).any(|piece| piece == b"TOKEN"));
}

#[test]
fn without_the_commit_that_the_turn_built_on_its_files_still_come() {
    let home = World::with_git("echo 0 > a");
    let job = elsewhere(&home);
    job.sh("git commit -q --allow-empty -m unknown");
    let file = exported(&job, "--policy everyday", "echo 1 > a; git commit -qam agent");
    let turn = home.json(&format!("import {file}"));
    assert!(listed(&turn["warnings"], "code").contains("git_failed"), "{turn}");
    home.json("accept");
    assert_eq!((home.read("a"), home.sh("git log --format=%s")), ("1\n".into(), "start\n".into()));
}

const SIGNATURE: &[u8] = b"neuron-store turn 1\n";

#[test]
fn a_file_that_is_damaged_or_forged_is_refused_with_its_cause() {
    let home = World::with_git("echo 0 > a");
    let sound = std::fs::read(exported(&elsewhere(&home), "", "echo content > name")).unwrap();
    let body = String::from_utf8(zstd::decode_all(&sound[SIGNATURE.len()..]).unwrap()).unwrap();
    let forged = |from: &str, to: &str| {
        assert!(body.contains(from), "{body}");
        [SIGNATURE, &zstd::encode_all(body.replace(from, to).as_bytes(), 1).unwrap()].concat()
    };
    let through_link = r#"{"path":"link","before":null,"after":{"Symlink":{"target":".."}}},{"path":"link/name""#;
    for (content, cause) in [
        (Vec::new(), "not a file that"),
        (b"PK\x03\x04".to_vec(), "zip"),
        (b"neuron-store turn 2\n".to_vec(), "newer"),
        (b"neuron-store turn 1\r\n".to_vec(), "line ends"),
        (sound[..sound.len() - 2].to_vec(), "cut short"),
        (forged("content\n", "altered\n"), "hash"),
        (forged("content\n", "content\nmore"), "follows"),
        (forged(r#""name""#, r#""../name""#), "../name"),
        (forged(r#""name""#, r#""/name""#), "/name"),
        (forged(r#""name""#, r#"".git/hooks/pre-commit""#), "metadata"),
        (forged(r#""name""#, r#""d/.GIT./config""#), "metadata"),
        (forged(r#"{"path":"name""#, through_link), "not a directory"),
        (forged(r#""size":8"#, r#""size":99999999999999"#), "more than"),
    ] {
        home.write("../file", content);
        let output = home.command(binary()).args(["import", "../file"]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains("../file") && said.contains(cause), "{cause}: {said}");
    }
    assert_eq!(
        (home.sh("git status --short"), listed(&home.json("log")["turns"], "id")),
        (String::new(), String::new())
    );
    home.write("../file", sound);
    home.sh("cat ../file | $NS import -; $NS accept; test -f name");
}

#[test]
fn a_link_of_the_persons_leads_no_imported_file_out_of_the_project() {
    let home = World::new("mkdir d ../outside");
    let job = elsewhere(&home);
    let file = exported(&job, "", "echo 1 > d/a");
    home.sh("rmdir d; ln -s ../outside d");
    home.exits(3, &format!("import {file}"));
    home.exits(3, "accept");
    assert!(!home.exists("../outside/a"));
}
