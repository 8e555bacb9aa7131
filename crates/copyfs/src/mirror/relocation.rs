//! Keeps installed scripts working where a turn runs at its mirror's own path.
//!
//! A virtual environment's scripts name the project's directory. In the mirror they name the mirror instead, and when they are
//! stored for the project, they name the project again.

use std::path::Path;

use neuron_model::RelPath;

const LARGEST_SCRIPT: u64 = 256 << 10;

/// Whether an ignored file is of a kind in which installers write the project's directory.
pub fn may_name_project(path: &RelPath, size: u64) -> bool {
    let (name, dir) = (path.name(), path.parent());
    let is_script = !dir.parent().is_root() && matches!(dir.name(), b"bin" | b".bin");
    let is_setting = name == b"pyvenv.cfg" || name.ends_with(b".pth") || name.starts_with(b"__editable__");
    size <= LARGEST_SCRIPT && (is_script || is_setting)
}

/// `content` with the directory `to` wherever it names `from`. `None` if it is not text, or does not name that.
pub fn relocated(content: &[u8], from: &Path, to: &Path) -> Option<Vec<u8>> {
    let is_in_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let (text, from, to) =
        (str::from_utf8(content).ok().filter(|text| !text.contains('\0'))?, from.to_str()?, to.to_str()?);
    let (mut result, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(from) {
        if !text[..at].ends_with(is_in_name) && !text[at + from.len()..].starts_with(is_in_name) {
            result.extend([&text[copied..at], to]);
            copied = at + from.len();
        }
    }
    (copied > 0).then(|| (result + &text[copied..]).into_bytes())
}

#[test]
fn only_the_whole_directory_is_replaced() {
    let moved = |text: &str| {
        relocated(text.as_bytes(), "/p".as_ref(), "/copy".as_ref()).map(|new| String::from_utf8(new).unwrap())
    };
    assert_eq!(
        moved("#!/p/.venv/bin/python\n'/p' /pq /a/p").as_deref(),
        Some("#!/copy/.venv/bin/python\n'/copy' /pq /a/p")
    );
    assert_eq!([moved("/pq"), moved("/p\0")], [None, None]);
}
