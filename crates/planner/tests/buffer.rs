//! Edits for an editor's buffer give exactly the bytes that were wanted.

use neuron_model::api::TextFormat;
use neuron_planner::{buffer_bytes, line_edits};

#[test]
fn edited_lines_are_written_as_the_wanted_bytes() {
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..5000 {
        let mut buffer = || {
            let lines: Vec<_> =
                (0..random.usize(..6)).map(|_| ["", "a", "é", "b\rc"][random.usize(..4)].to_owned()).collect();
            (lines, TextFormat { bom: random.bool(), crlf: random.bool(), final_newline: random.bool() })
        };
        let joined = |lines: &[String]| lines.iter().flat_map(|line| [line, "\n"]).collect::<String>().into_bytes();
        let ((mut lines, format), (other, other_format)) = (buffer(), buffer());
        let wanted = buffer_bytes(&joined(&other), other_format);
        let (edits, format) = line_edits(&joined(&lines), format, &wanted).unwrap();
        for edit in edits.into_iter().rev() {
            lines.splice(edit.start as usize..edit.end as usize, edit.lines.0);
        }
        assert_eq!(buffer_bytes(&joined(&lines), format), wanted);
    }
}

#[test]
fn what_is_not_plain_text_has_no_edits() {
    let format = TextFormat { bom: false, crlf: false, final_newline: true };
    for wanted in [&b"a\r\nb\n"[..], b"\xe9\n", b"a\0\n"] {
        assert!(line_edits(b"a\n", format, wanted).is_none());
    }
}
