//! What a person sees on a terminal of 80 columns, with and without colour. With UPDATE=1, the two files beside this one
//! are written anew.

use super::update;
use crate::support::pty::Terminal;
use crate::support::*;

const COLUMNS: u16 = 80;

const PROJECT: &str = r#"mkdir src; printf 'build\n' > .gitignore; cp ../lines notes
printf '%s\n' 'def total(items):' '    price = sum(items)' '    return price * TAX' '' '' 'def label(name):' \
    '    return "Item " + name' '' '' '' '' '' 'TAX = 1.2' > src/shop.py"#;

/// Each line is typed in turn. A line that starts with `>` answers a question, and one that starts with `#` is not recorded.
const STORY: &str = r#"
neuron-store --help
neuron-store
neuron-store run -m 'Rename price to amount' -- sed -i s/price/amount/ src/shop.py
neuron-store diff
neuron-store undo
neuron-store redo
# neuron-store run --review -m 'Raise the tax, and reword the label' -- sed -i 's/1.2/1.25/; s/Item /Article /' src/shop.py notes </dev/null
# neuron-store run --thread tax -m 'Lower the tax' -- sed -i s/1.2/1.1/ src/shop.py; sed -i 's/+ name/+ name.title()/' src/shop.py
neuron-store accept
neuron-store show
neuron-store diff --stat
neuron-store diff --conflicts -- src
neuron-store resolve
> t
> m
neuron-store accept
neuron-store log src/shop.py
neuron-store revert t3
neuron-store revert t1
neuron-store revert t1 --merge
neuron-store undo
neuron-store log
neuron-store log -p -n 1
# neuron-store run --thread docs --review -m 'Shorten the notes' -- sed -i '2d; 25s/line/row/' notes </dev/null
neuron-store status
neuron-store check t4 -- false
neuron-store accept --patch
> n
> y
neuron-store run -m 'Remove the notes' -- rm notes
> r
neuron-store run -m Build -- sh -c 'mkdir build; touch build/app; git tag v9'
neuron-store run -m Configure -- sh -c 'touch ~/.shoprc'
# echo sk-0123456789 > key; neuron-store run -m 'Use sk-0123456789' -- cp key copy; rm key
neuron-store purge --text
> sk-0123456789
> y
"#;

/// Replaces what differs from run to run.
fn steady(world: &World, screen: &str) -> String {
    let screen = screen.replace("\r\n", "\n").replace(world.home.to_str().unwrap(), "/home/you").replace('\x1b', "␛");
    world.write("../screen", screen);
    world.sh("sed -E 's/[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}/2026-12-27 13:15/g' ../screen")
}

fn play(setting: &str) -> String {
    let world = World::with_git(PROJECT);
    let (mut terminal, mut screens) = (Terminal::open(&world), String::new());
    terminal.resize(50, COLUMNS);
    terminal.enter(&format!("export GIT_PAGER= {setting}; neuron-store() {{ $NS \"$@\"; }}")).expect("outer> ");
    let mut lines = STORY.trim().lines().peekable();
    while let Some(line) = lines.next() {
        let mut screen = format!("$ {line}\n");
        terminal.enter(line.trim_start_matches("# "));
        while let Some(answer) = lines.next_if(|next| next.starts_with("> ")) {
            let is_secret = answer.len() > 3;
            screen += &terminal.expect(if is_secret {
                "shown): "
            } else if line.contains("purge") {
                "N] "
            } else {
                "? "
            });
            screen += &if is_secret { String::new() } else { format!("{}\n", &answer[2..]) };
            terminal.enter(&answer[2..]);
        }
        screen += terminal.expect("outer> ").trim_end_matches("outer> ");
        if !line.starts_with('#') {
            screens += &(screen + "\n");
        }
    }
    steady(&world, &screens)
}

#[test]
fn each_screen_is_as_recorded_and_fits_eighty_columns() {
    let screens = play("NO_COLOR=1");
    let is_too_wide = |line: &&str| !line.starts_with("$ ") && line.chars().count() > COLUMNS.into();
    assert!(update("tests/interface/screens/plain.txt", &screens) || screens == include_str!("plain.txt"), "{screens}");
    assert_eq!(screens.lines().filter(is_too_wide).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_screen_is_as_recorded_in_colour() {
    let screens = play("");
    assert!(
        update("tests/interface/screens/colour.txt", &screens) || screens == include_str!("colour.txt"),
        "{screens}"
    );
}
