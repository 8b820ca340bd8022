//! Which lines changed between two texts. The editor keeps its place and its drawn lines around them.

use imara_diff::{Algorithm, Diff, InternedInput};
use memchr::{memchr, memchr_iter, memrchr};
use wavefence_text::Difference;

use crate::protocol::LineChange;

/// Past these, one replacement costs less than finding and applying the parts.
const MOST_BYTES_COMPARED: usize = 2 << 20;
const MOST_CHANGES: usize = 2000;

/// The changes that turn `old` into `new`.
pub fn between(old: &str, new: &str) -> Vec<LineChange> {
    let (first, old, new) = without_common_ends(old, new);
    if old.len() + new.len() <= MOST_BYTES_COMPARED {
        let input = InternedInput::new(old, new);
        let diff = Diff::compute(Algorithm::Myers, &input);
        if diff.hunks().count() <= MOST_CHANGES {
            let text_of = |line: u32| input.interner[input.after[line as usize]];
            let change = |hunk: imara_diff::Hunk| LineChange {
                first: first + hunk.before.start,
                end: first + hunk.before.end,
                text: hunk.after.map(text_of).collect(),
            };
            return diff.hunks().map(change).collect();
        }
    }
    vec![LineChange { first, end: first + old.split_inclusive('\n').count() as u32, text: new.into() }]
}

/// One change that turns `old` into `new`, for a text that has little in common with the last.
pub fn replacement(new: &str) -> Vec<LineChange> {
    vec![LineChange { first: 0, end: u32::MAX, text: new.into() }]
}

pub fn apply(text: &mut String, change: &LineChange) {
    let from = start_of_line(text, change.first);
    let to = from + start_of_line(&text[from..], change.end.saturating_sub(change.first));
    text.replace_range(from..to, &change.text);
}

fn start_of_line(text: &str, index: u32) -> usize {
    let Some(before) = index.checked_sub(1) else { return 0 };
    memchr_iter(b'\n', text.as_bytes()).nth(before as usize).map_or(text.len(), |at| at + 1)
}

/// The number of lines that both start with, and the whole lines between those and the common end.
fn without_common_ends<'a>(old: &'a str, new: &'a str) -> (u32, &'a str, &'a str) {
    let Some(edit) = Difference::between(old, new) else { return (0, "", "") };
    let bytes = old.as_bytes();
    let start = memrchr(b'\n', &bytes[..edit.start as usize]).map_or(0, |at| at + 1);
    let after = &bytes[edit.end as usize..];
    let end = memchr(b'\n', after).map_or(0, |at| after.len() - at - 1);
    let lines = memchr_iter(b'\n', &bytes[..start]).count() as u32;
    (lines, &old[start..old.len() - end], &new[start..new.len() - end])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn applied(old: &str, changes: &[LineChange]) -> String {
        let mut text = old.to_owned();
        changes.iter().rev().for_each(|change| apply(&mut text, change));
        text
    }

    #[test]
    fn a_change_at_each_end_leaves_the_middle_alone() {
        let middle = "s_nop 0\n".repeat(100);
        let changes = between(&format!("a\n{middle}b"), &format!("c\nd\n{middle}e\n"));
        let change = |first, end, text: &str| LineChange { first, end, text: text.into() };
        assert_eq!(changes, [change(0, 1, "c\nd\n"), change(101, 102, "e\n")]);
    }

    #[test]
    fn very_many_changes_become_one() {
        let text = |tail: &str| (0..3000).map(|n| format!("same {n}\n{n}{tail}\n")).collect::<String>();
        let changes = between(&text("a"), &text("b"));
        assert_eq!(changes.len(), 1);
        assert_eq!(applied(&text("a"), &changes), text("b"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_changes_give_the_new_text(parts in prop::array::uniform4("[ab🌊🌋\r\n]{0,90}")) {
            let [head, old, new, tail] = parts;
            let (old, new) = (format!("{head}{old}{tail}"), format!("{head}{new}{tail}"));
            prop_assert_eq!(&applied(&old, &between(&old, &new)), &new);
            prop_assert_eq!(&applied(&old, &replacement(&new)), &new);
            prop_assert_eq!(between(&old, &old), []);
        }
    }
}
