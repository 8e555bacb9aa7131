//! Which environment variables look like keys.

/// A name looks like a key's if one of its words is among these.
const WORDS: [&str; 11] =
    ["key", "pass", "pat", "auth", "credentials", "creds", "cookie", "dsn", "jwt", "webhook", "authident"];
/// Or if one of its words ends in one of these.
const ENDINGS: [&str; 8] = ["token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "privatekey"];

pub fn looks_like_key(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_key = |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending));
    // Git names its settings in the variables of the first kind.
    !name.starts_with("git_config_key_")
        && (name == "mysql_pwd" || name.split(|c: char| !c.is_ascii_alphabetic()).any(is_key))
}

/// `text` without the login of any URL that has a password, or is an HTTP URL. `None` if it has no such login.
pub fn without_passwords(text: &str) -> Option<String> {
    let mut pieces = text.split("://");
    let mut cleaned = pieces.next()?.to_owned();
    for piece in pieces {
        let authority = piece.split(|c: char| c.is_whitespace() || "/\"'".contains(c)).next().unwrap_or_default();
        // Forges take a token in the place of the user's name.
        let is_http = cleaned.ends_with("http") || cleaned.ends_with("https");
        let login = authority.rfind('@').filter(|&at| is_http || authority[..at].contains(':'));
        cleaned += "://";
        cleaned += &piece[login.map_or(0, |at| at + 1)..];
    }
    (cleaned != text).then_some(cleaned)
}

#[test]
fn keys_are_told_from_settings() {
    let keys =
        "AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID GH_TOKEN PGPASSWORD npm_config_//a/:_authToken SSH_AUTH_SOCK KEY2";
    let others = "PWD PATH XAUTHORITY GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM MAX_TOKENS KEYMAP GIT_CONFIG_KEY_0";
    for name in keys.split(' ').chain(others.split(' ')) {
        assert_eq!(looks_like_key(name), keys.split(' ').any(|key| key == name), "{name}");
    }
    assert_eq!(without_passwords("pg://a:b@h/d https://t@h/a@b").as_deref(), Some("pg://h/d https://h/a@b"));
}
