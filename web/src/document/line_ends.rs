//! The editor ends every line with LF. This puts a text's own line ends back.

use std::rc::Rc;

use imara_diff::{Algorithm, Diff, InternedInput};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum LineEnds {
    #[default]
    Lf,
    CrLf,
    Cr,
    /// The text as it was opened, in which each line finds its own end.
    Mixed(Rc<str>),
}

pub fn normalized(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn ends(text: &str) -> impl Iterator<Item = &'static str> {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b'\r', b'\n', bytes).filter_map(|at| match (bytes[at], &bytes[..at]) {
        (b'\n', [.., b'\r']) => Some("\r\n"),
        (b'\n', _) => Some("\n"),
        _ => (bytes.get(at + 1) != Some(&b'\n')).then_some("\r"),
    })
}

impl LineEnds {
    pub fn of(text: &str) -> LineEnds {
        let mut ends = ends(text);
        match ends.next() {
            Some(first) if ends.any(|end| end != first) => LineEnds::Mixed(text.into()),
            Some("\r\n") => LineEnds::CrLf,
            Some("\r") => LineEnds::Cr,
            _ => LineEnds::Lf,
        }
    }

    /// The end that all lines have.
    pub fn uniform(&self) -> Option<&'static str> {
        match self {
            LineEnds::Lf => Some("\n"),
            LineEnds::CrLf => Some("\r\n"),
            LineEnds::Cr => Some("\r"),
            LineEnds::Mixed(_) => None,
        }
    }

    /// `text` is the editor's.
    pub fn restore(&self, text: String) -> String {
        match self {
            LineEnds::Lf => text,
            LineEnds::CrLf => text.replace('\n', "\r\n"),
            LineEnds::Cr => text.replace('\n', "\r"),
            LineEnds::Mixed(opened) => restore_mixed(opened, &text),
        }
    }
}

/// A line that is as it was keeps its end. Any other takes that of the line in whose place it stands.
fn restore_mixed(opened: &str, text: &str) -> String {
    let (old, old_ends) = (normalized(opened), ends(opened).collect::<Vec<_>>());
    let diff = Diff::compute(Algorithm::Histogram, &InternedInput::new(old.as_str(), text));
    let (mut hunks, mut old_line) = (diff.hunks().peekable(), 0);
    let mut restored = String::with_capacity(opened.len());
    for (index, line) in (0..).zip(text.split_inclusive('\n')) {
        while let Some(hunk) = hunks.next_if(|hunk| hunk.after.end <= index) {
            old_line = hunk.before.end;
        }
        let end = old_ends[(old_line as usize).min(old_ends.len() - 1)];
        if hunks.peek().is_none_or(|hunk| index < hunk.after.start || old_line + 1 < hunk.before.end) {
            old_line += 1;
        }
        let Some(content) = line.strip_suffix('\n') else { return restored + line };
        // After a lone CR, an empty line's LF would make one end of the two.
        let would_join = content.is_empty() && end == "\n" && restored.ends_with('\r');
        restored.extend([content, if would_join { "\r" } else { end }]);
    }
    restored
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn edits_leave_the_other_lines_their_ends() {
        let ends = LineEnds::of("a\r\nb\nc\rd\r\ne\nf");
        assert_eq!(ends.restore("a\nnew\nb\nC\ne\nf\n".into()), "a\r\nnew\nb\nC\re\nf\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_text_comes_back_whole_and_an_edited_one_reads_the_same(opened in "[ab\r\n]{0,30}", edited in "[ab\n]{0,30}") {
            let ends = LineEnds::of(&opened);
            prop_assert_eq!(&ends.restore(normalized(&opened)), &opened);
            prop_assert_eq!(normalized(&ends.restore(edited.clone())), edited);
        }
    }
}
