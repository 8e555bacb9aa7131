//! What has been released keeps working, and the reference says what the program does.
//!
//! With UPDATE=1, what is new is written to the two files. Nothing is ever taken out of the list of what is released.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{top_level_commands, update};
use crate::support::*;

const RELEASED: &str = include_str!("../../fixtures/interface.txt");
const REFERENCE: &str = include_str!("../../docs/reference.md");

/// Each command's words and help, with those below it. The verbs under `plan` are given once, at the top.
fn helps(world: &World, words: &str) -> Vec<(String, String)> {
    let help = world.text(format!("{words} -h").trim());
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| Some(line.strip_prefix("  ")?.split(' ').next()?.to_owned()));
    // The program's own help groups the commands by task.
    let names = if words.is_empty() { top_level_commands(world) } else { names.collect() };
    let names = names.into_iter().filter(|name| !["", "help"].contains(&&**name) && words != " plan");
    let below: Vec<_> = names.flat_map(|name| helps(world, &format!("{words} {name}"))).collect();
    [(format!("neuron-store{words}"), help)].into_iter().chain(below).collect()
}

/// A line for every field, type and value that a schema allows.
fn shapes(at: &str, schema: &Value, found: &mut BTreeSet<String>) {
    for (key, value) in schema.as_object().into_iter().flatten() {
        let each = value.as_array().map_or(std::slice::from_ref(value), |list| list);
        match &**key {
            "type" | "enum" | "const" | "$ref" => {
                found.extend(each.iter().map(|one| format!("{at}: {}", one.to_string().replace("#/$defs/", ""))));
            }
            "properties" | "$defs" | "methods" => {
                for (name, inner) in value.as_object().unwrap() {
                    shapes(format!("{at} {name}").trim(), inner, found);
                }
            }
            "params" | "result" | "items" => shapes(&format!("{at} {key}"), value, found),
            "anyOf" | "oneOf" | "allOf" => each.iter().for_each(|inner| shapes(at, inner, found)),
            _ => {}
        }
    }
}

#[test]
fn no_released_command_flag_method_field_or_value_is_gone() {
    let (world, mut found) = (World::new(""), BTreeSet::new());
    for (command, help) in helps(&world, "") {
        let options = help.lines().map(str::trim).filter(|line| line.starts_with('-'));
        let flags = options.flat_map(|line| line.split([' ', ',']).filter(|word| !word.is_empty()).take(2));
        found.extend(flags.filter(|word| word.starts_with('-')).map(|flag| format!("{command} {flag}")));
    }
    shapes("", &serde_json::from_str(&world.text("rpc --schema")).unwrap(), &mut found);

    let gone: Vec<_> = RELEASED.lines().filter(|line| !found.contains(*line)).collect();
    assert!(gone.is_empty(), "these were released: {gone:#?}");
    let all: String = found.iter().map(|line| format!("{line}\n")).collect();
    assert!(update("fixtures/interface.txt", &all) || all == RELEASED, "there is something new: run with UPDATE=1");
}

#[test]
fn the_reference_is_the_programs_own_help() {
    let mut text = String::from(
        "# Command reference\n\nGenerated from `neuron-store -h`. [Commands](commands.md) explains more.\n",
    );
    for (at, (command, help)) in helps(&World::new(""), "").into_iter().enumerate() {
        let parts = help.trim_end().split("\n\n").filter(|part| at == 0 || !part.starts_with("Everywhere:"));
        let parts = parts.filter(|part| *part != "Options:\n  -h, --help  Print help").collect::<Vec<_>>().join("\n\n");
        let lines: Vec<_> = parts.lines().filter(|line| !line.starts_with("  -h, --help")).map(str::trim_end).collect();
        text += &format!("\n## {command}\n\n```text\n{}\n```\n", lines.join("\n"));
    }
    assert!(update("docs/reference.md", &text) || text == REFERENCE, "the help has changed: run with UPDATE=1");
}
