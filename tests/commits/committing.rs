//! `commit` takes exactly the named turns' changes.

use super::*;

#[test]
fn the_persons_edits_stay_uncommitted_and_what_they_staged_stays_staged() {
    let world = World::with_git("cp ../lines a; cp a b; echo .env > .gitignore");
    world.sh(&format!("{}git add a; {}echo x >> b", edit("a", 20, "staged"), edit("a", 25, "unstaged")));
    world.turn_with(
        0,
        "-m first --policy everyday",
        &format!("{}echo secret > .env; ln -s a link; touch run; chmod +x run", edit("a", 3, "agent")),
    );
    world.turn("echo other > c");
    world.turn_with(0, "-m third", &edit("a", 9, "again"));
    let made = world.json("commit t3 t1");
    assert_eq!(
        (&*world.sh("git rev-parse HEAD"), listed(&made["paths"], "")),
        (&*format!("{}\n", made["commit"].as_str().unwrap()), "a link run".into())
    );
    assert_eq!(
        world.sh("git log -1 --format=%B; git ls-tree --format='%(objectmode)' HEAD link run"),
        "first\n\nthird\n\n120000\n100755\n"
    );
    assert_eq!(world.sh("git show HEAD:a"), lines(&[(3, "agent"), (9, "again")]));
    assert_eq!(world.sh("git show :a"), lines(&[(3, "agent"), (9, "again"), (20, "staged")]));
    assert_eq!(history(&world), "first start / MM_a _M_b ??_c");
    assert_eq!(world.json("commit t1")["commit"], Value::Null);
}

#[test]
fn a_change_that_depends_on_an_uncommitted_one_is_refused() {
    let world = repository();
    world.sh(&edit("a", 3, "person"));
    world.turn(&edit("a", 3, "agent"));
    let before = world.sh(STATE);
    assert_eq!((world.error(3, "commit"), world.sh(STATE)), ("cannot_commit".into(), before));
    world.json("undo");
    assert_eq!(world.error(2, "commit t1"), "invalid_state");
}

#[test]
fn the_persons_hooks_run_in_their_environment_and_can_refuse() {
    let mut world = World::new("git init -qb main");
    world.sh(
        "printf '#!/bin/sh\\ngit diff --cached --name-only; $NS status >/dev/null; test \"$VERDICT\" = yes\\n' > ~/hook
        install ~/hook .git/hooks/pre-commit; echo mine > staged; git add staged",
    );
    world.turn("echo 1 > a");
    assert!(world.exits(3, "commit")["error"]["message"].as_str().unwrap().ends_with("\na"));
    world.env.insert("VERDICT", "yes".into());
    world.json("commit -m first");
    assert_eq!(history(&world), "first / A__staged");
}
