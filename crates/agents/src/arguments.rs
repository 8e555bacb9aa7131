//! Rearranges an agent's command line.

use std::ffi::OsString;

/// `words` without the options of which the name or a value starts with one of `beginnings`. An option's values are the
/// words after it that do not start with a dash.
pub fn without(words: &[String], beginnings: &[String]) -> Vec<String> {
    let is_unwanted = |word: &String| beginnings.iter().any(|beginning| word.starts_with(beginning));
    let options = words.chunk_by(|first, next| first.starts_with('-') && !next.starts_with('-'));
    options.filter(|option| !option.iter().any(is_unwanted)).flatten().cloned().collect()
}

/// `words` with each use of one of `options` moved to the front, in the same order. Only uses with a `KEY=VALUE` count,
/// and nothing after `--`, so that the `-c` of a command for the agent to run stays where it is.
pub fn gathered(words: &[OsString], options: &[String]) -> Vec<OsString> {
    let (mut front, mut others, mut rest) = (Vec::new(), Vec::new(), words);
    while rest.first().is_some_and(|word| word != "--") {
        let (list, length) = match options.iter().find_map(|option| length_of_use(option, rest)) {
            Some(length) => (&mut front, length),
            None => (&mut others, 1),
        };
        list.extend_from_slice(&rest[..length]);
        rest = &rest[length..];
    }
    [&front[..], &others[..], rest].concat()
}

/// How many words at the start of `words` are `option` with a `KEY=VALUE`.
fn length_of_use(option: &str, words: &[OsString]) -> Option<usize> {
    let attached = words.first()?.to_str()?.strip_prefix(option)?;
    let (value, length) = match attached.strip_prefix('=') {
        Some(value) => (value, 1),
        None if attached.is_empty() => (words.get(1)?.to_str()?, 2),
        // Only a short option takes its value without a separator.
        None if option.starts_with("--") => return None,
        None => (attached, 1),
    };
    let (key, _) = value.split_once('=')?;
    // A key has spaces only in quotes, unlike a script that happens to contain `=`.
    let is_key = key.contains('"') || !key.trim().contains(char::is_whitespace);
    is_key.then_some(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split<T: for<'a> From<&'a str>>(text: &str) -> Vec<T> {
        text.split('|').map(T::from).collect()
    }

    #[test]
    fn an_option_is_removed_with_its_values() {
        let words = split("-c|a=1|-c|b=2|--flag|--long=x");
        assert_eq!(without(&words, &split("b=|--long")), split::<String>("-c|a=1|--flag"));
        assert_eq!(without(&words, &split("-c")), split::<String>("--flag|--long=x"));
    }

    #[test]
    fn settings_move_to_the_front_in_each_spelling() {
        let gather = |words| gathered(&split(words), &split("-c|--config"));
        assert_eq!(
            gather("-c|a=1|exec|-cb=2|resume|--config|c=3|--last|--config=d=4|-c=e=5|prompt"),
            split::<OsString>("-c|a=1|-cb=2|--config|c=3|--config=d=4|-c=e=5|exec|resume|--last|prompt")
        );
        for unchanged in ["exec|--|-c|a=1", "sandbox|sh|-c|ls --color=no", "exec|--config-file=a=b", "exec|-c"] {
            assert_eq!(gather(unchanged), split::<OsString>(unchanged));
        }
    }
}
