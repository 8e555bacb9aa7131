//! `blame` and `bisect`.

use super::*;

/// Each line that a turn wrote, as `LINE:TURN`.
fn blamed(world: &World, path: &str) -> String {
    let lines = world.json(&format!("blame {path}"))["lines"].take();
    let written = lines
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|line| Some(format!("{}:{}", line["line"], line["turn"].as_str()?)));
    written.collect::<Vec<_>>().join(" ")
}

#[test]
fn blame_follows_lines_through_edits_renames_and_undo() {
    let world = World::new("cp ../lines a");
    world.turn_with(0, "-m prompt", &edit("a", 3, "one"));
    world.turn(&format!("{}{}", edit("a", 3, "two"), edit("a", 9, "two")));
    world.sh("sed -i '1i new' a");
    assert_eq!(blamed(&world, "a"), "4:t2 10:t2");
    world.json("undo --merge");
    assert_eq!(blamed(&world, "a"), "4:t1");
    world.turn_with(0, "--yes", &format!("mv a b; {}", edit("b", 20, "three")));
    world.sh("mv b c");
    assert_eq!(blamed(&world, "c"), "4:t1 20:t3");
    let text = world.text("blame c");
    assert!(text.contains("\nt1   4 one\n") && text.contains(": prompt\n"), "{text}");
    assert_eq!(world.error(2, "blame a"), "not_found");
}

#[test]
fn bisect_finds_the_turn_or_says_that_it_was_the_person_and_writes_nothing() {
    let world = World::new("echo 0 > n");
    for number in 1..=6 {
        world.turn(&format!("echo {number} > n"));
        if number == 2 {
            world.write("persons", "");
        }
    }
    let before = world.picture();
    let bisect = |status, test: &str| {
        let output = World::finish(world.command(binary()).args(["--json", "bisect", "--", "sh", "-c", test]), status);
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    assert_eq!(bisect(0, "echo junk > junk; test $(cat n) -lt 4")["turn"], "t4");
    let found = bisect(3, "test ! -e persons");
    assert_eq!((&found["passes_at"], &found["fails_at"], &found["turn"]), (&"t2".into(), &"t3".into(), &Value::Null));
    assert_eq!(listed(&bisect(3, "test $(cat n) != 3 || exit 125; test $(cat n) -lt 3")["suspects"], ""), "t3 t4");
    assert!(world.picture() == before);
    assert_eq!(world.json("log")["turns"].as_array().unwrap().len(), 6);
}
