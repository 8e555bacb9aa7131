//! Masks the diffs of files that look as if they hold secrets, so that a shared screen does not show them unasked.

use std::sync::LazyLock;

use neuron_model::RelPath;
use neuron_worktree::HiddenPaths;

const PATTERNS: &str = ".env .env.* *.env .envrc !*.example !*.sample !*.template \
    *.pem *.key *.p12 *.pfx *.jks *.keystore *.tfvars *.tfstate id_rsa id_dsa id_ecdsa id_ed25519 \
    .netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials \
    credentials.json credentials.toml credentials.y*ml secrets.json secrets.toml secrets.y*ml";

const MASK: &str = "••••••••";

pub fn looks_secret(path: &RelPath) -> bool {
    static NAMES: LazyLock<HiddenPaths> =
        LazyLock::new(|| HiddenPaths::new(&PATTERNS.split(' ').map(Into::into).collect::<Vec<_>>()));
    // Only the file's own name counts: `.env` is also a usual name for a virtual environment.
    NAMES.hides(&RelPath::root().join(&path.name().to_ascii_lowercase()), false)
}

/// The patch with the same hunks and the same number of lines, and none of the file's text.
pub fn masked(patch: &[u8]) -> Vec<u8> {
    let (mut text, mut is_in_hunk) = (Vec::new(), false);
    for line in patch.split_inclusive(|&b| b == b'\n') {
        match line {
            [b'@', b'@', ranges @ ..] => {
                is_in_hunk = true;
                // A line of the file may follow the ranges.
                text.extend([b"@@", ranges.split(|&b| b == b'@').next().unwrap_or_default(), b"@@\n"].concat());
            }
            [sign @ (b' ' | b'+' | b'-'), ..] if is_in_hunk => text.extend([&[*sign], MASK.as_bytes(), b"\n"].concat()),
            // A short secret could be guessed from its hash.
            _ if line.starts_with(b"index ") => {}
            _ => {
                is_in_hunk &= line.starts_with(b"\\");
                text.extend(line);
            }
        }
    }
    text
}

#[test]
fn only_a_files_own_name_makes_it_look_secret() {
    let secret = ["a/.env", ".env.production", "Site.PEM", "config/secrets.yml"];
    for path in secret.into_iter().chain([".env.example", ".env/lib/a.py", "id_rsa.pub", "src/secrets.rs"]) {
        assert_eq!(looks_secret(&RelPath::new(path).unwrap()), secret.contains(&path), "{path}");
    }
}
