//! Refuses shell scripts in which a check could never fail.

/// Returns `script`, unless it negates a command with `!` and then goes on. `sh -e` never stops at such a command,
/// so the test would pass whatever the command did.
pub fn checked(script: &str) -> &str {
    assert!(
        !has_ignored_negation(script),
        "`sh -e` ignores a `! command` that is not last. Write `if command; then exit 1; fi` in:\n{script}"
    );
    script
}

fn has_ignored_negation(script: &str) -> bool {
    let mut statements: Vec<_> = script.split([';', '\n']).filter(|statement| !statement.trim().is_empty()).collect();
    // The status of the last statement is the script's own.
    statements.pop();
    statements.into_iter().any(|statement| statement.match_indices("! ").any(|(at, _)| is_negation(&statement[..at])))
}

/// Whether a `!` that follows `before` in its statement negates a command, outside any condition.
fn is_negation(before: &str) -> bool {
    let mut words = before.split([' ', '\'', '"', '(']).filter(|word| !word.is_empty());
    if words.clone().any(|word| ["if", "elif", "while", "until"].contains(&word)) {
        return false;
    }
    let opens_quotes = before.ends_with(" '") || before.ends_with(" \"");
    let follows_operator = before.trim_end().ends_with(['&', '|', '(', '{']);
    opens_quotes || follows_operator || words.next_back().is_none_or(|word| ["then", "else", "do"].contains(&word))
}

#[test]
fn a_negation_is_refused_exactly_where_the_shell_ignores_it() {
    let scripts = [
        "! true; :",
        "cd /\n  ! true\n:",
        ": && ! true; :",
        "for n in 1; do ! true; done; :",
        "sh -ec '! true; :'",
        "sh -ec ':; ! true; :'",
        ":; ! true\n",
        "test ! -d /; :",
        "[ -d / -a ! -d / ]; :",
        "if ! false; then exit 1; fi; :",
        "while : && ! false; do exit 1; done",
        "echo 'Done! ' >/dev/null; false",
    ];
    for script in scripts {
        let passes = std::process::Command::new("sh").args(["-ec", script]).status().unwrap().success();
        assert_eq!(has_ignored_negation(script), passes, "{script}");
    }
}
