//! An ordinary day in an agent's own interface, on a real project, while the person edits.

use crate::rig::Rig;
use crate::support::{World, listed};

/// A project, with the shell's words for each thing that is done to it.
pub struct Project {
    setup: &'static str,
    test: &'static str,
    /// Also installs the formatter, and adds a test that needs the dependency.
    add_dependency: &'static str,
    dependency_dir: &'static str,
    rename_and_delete: &'static str,
    /// Writes a test that fails until `finish` has been run.
    begin: &'static str,
    finish: &'static str,
    format: &'static str,
    break_tests: &'static str,
}

pub const NPM: Project = Project {
    setup: "cp -r $SAMPLES/npm/. .; echo node_modules > .gitignore",
    test: "node_modules/.bin/tape 'test/*.js' > /dev/null",
    add_dependency: r#"npm install --offline --no-audit --no-fund $SAMPLES/packages/ms-*.tgz $SAMPLES/packages/prettier-*.tgz
        echo "require('tape')('ms', t => { t.equal(require('ms')('1s'), 1000); t.end(); });" > test/ms.js"#,
    dependency_dir: "node_modules",
    rename_and_delete: "mv test/dash.js test/dashes.js; rm -r example",
    begin: r#"echo "require('tape')('two', t => { t.equal(require('../two'), 2); t.end(); });" > test/two.js"#,
    finish: "test -e test/two.js; echo 'module.exports = 2;' > two.js",
    format: "node_modules/.bin/prettier --write '**/*.js'",
    break_tests: "echo 'module.exports = 3;' > two.js",
};

pub const PYTHON: Project = Project {
    setup:
        "cp -r $SAMPLES/python/. .; printf '.venv\n__pycache__\n.*_cache\n' > .gitignore; echo pytest > requirements.txt
        python3 -m venv .venv; .venv/bin/pip install -q --no-index --find-links $SAMPLES/packages -r requirements.txt",
    // These tests need parts of Python that Debian packages apart.
    test: ".venv/bin/pytest -q -k 'not test_move_items' > /dev/null",
    add_dependency: "printf 'idna\nruff\n' >> requirements.txt
        .venv/bin/pip install -q --no-index --find-links $SAMPLES/packages -r requirements.txt
        printf 'import idna\ndef test_idna(): assert idna.encode(\"a.b\")\n' > test_idna.py",
    dependency_dir: ".venv",
    rename_and_delete: "mv test_six.py test_all.py; rm -r documentation",
    begin: "printf 'import two\ndef test_two(): assert two.TWO == 2\n' > test_two.py",
    finish: "test -e test_two.py; echo 'TWO = 2' > two.py",
    format: ".venv/bin/ruff format",
    break_tests: "echo 'TWO = 30' > two.py",
};

/// The person adds a line to their notes, in which the agent's conflicting edit changes the first.
fn take_a_note(world: &World) {
    world.sh("echo more >> NOTES");
}

pub fn play(agent: &'static str, project: &Project) {
    let rig = Rig::with_project(agent, &format!("{}\nseq 10 > NOTES", project.setup));
    let world = &rig.world;
    world.configure(&format!("sandbox.allow = ['~/signals']\n[projects.'~/project']\ncheck = {:?}", project.test));
    let screen = rig.open_by_name();
    // Each prompt's script waits at the gate, so that the person's edit falls within its turn.
    let prompt = |number: u32, script: &str, meanwhile: &dyn Fn()| {
        world.write(&format!("../signals/script-{number}"), format!("{script}\n{}", rig.pause()));
        let gate = world.gate();
        screen.say(&format!("[[{number} shell sh -e ~/signals/script-{number}]]"));
        rig.await_pause();
        meanwhile();
        drop(gate);
    };
    let lands = |number: u32, script: &str| {
        prompt(number, script, &|| take_a_note(world));
        screen.expect(&format!("t{number} applied"));
        world.sh(project.test);
    };
    let has_its_screen_back = |number: u32| {
        screen
            .expect(&format!("finished-{number}"))
            .expect(&format!("[[{number} shell"))
            .expect(rig.sign_of_readiness());
        world.sh(project.test);
    };

    lands(1, project.add_dependency);
    assert_eq!(listed(&world.json("show t1")["dependencies"], ""), project.dependency_dir);
    lands(2, project.rename_and_delete);
    prompt(3, project.begin, &|| screen.interrupt());
    world.sh(project.test);
    lands(4, project.finish);
    lands(5, project.format);
    assert!(world.json("show t5")["changes"].as_array().unwrap().len() > 2);

    prompt(6, project.break_tests, &|| take_a_note(world));
    screen.decide("its check failed", "r").expect("t6 rejected");
    has_its_screen_back(6);
    prompt(7, "sed -i 1s/.*/agent/ NOTES", &|| drop(world.sh("sed -i 1s/.*/person/ NOTES; echo last >> NOTES")));
    assert!(rig.last_request().contains("was rejected by the person"));
    screen.decide("conflicts with", "t").expect("t7 applied");
    has_its_screen_back(7);
    assert!(world.read("NOTES").starts_with("agent\n") && world.read("NOTES").ends_with("more\nlast\n"));

    world.sh(&format!("$NS undo; $NS undo; {}", project.test));
    lands(8, "echo done > DONE");
    assert!(rig.last_request().contains("was undone by the person"));
    screen.quit();
    let states = "applied reverted rejected reverted applied superseded applied applied";
    assert_eq!(listed(&world.json("log")["turns"], "state"), states);
    assert_eq!(world.sh("head -n 1 NOTES; grep -c more NOTES"), "person\n6\n");
    rig.assert_settings_untouched();
}
