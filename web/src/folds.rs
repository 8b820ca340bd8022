//! Compiled output has more lines of descriptors and metadata than of instructions. These are folded away.

use memchr::{memchr, memchr_iter, memmem};
use wavefence_core::Listing;

use crate::utf16::Utf16Cursor;

/// A fold of fewer lines would save no room.
const SHORTEST_FOLD: u32 = 2;

/// Each run that has no instruction, no label of code and no reason: its start, its end and its number of lines.
// Its loop is hot, and a browser is quick to optimize a small function.
#[inline(never)]
pub fn directive_runs(listing: &Listing) -> Vec<u32> {
    let (mut runs, mut cursor) = (Vec::new(), Utf16Cursor::new(&listing.text));
    let mut end_run = |(first, start): (u32, u32), (next, after): (u32, u32)| {
        if next - first >= SHORTEST_FOLD {
            runs.extend([cursor.offset(start), cursor.offset(after - 1), next - first]);
        }
    };
    let mut reasons = listing.reasons.iter().peekable();
    // A line's number, and its first byte.
    let (mut first, mut next) = ((1, 0), (1, 0));
    let text = listing.text.as_bytes();
    while let Some(length) = memchr(b'\n', &text[next.1 as usize..]) {
        let this @ (number, start) = next;
        let end = start as usize + length;
        next = (number + 1, end as u32 + 1);
        let line = text[start as usize..end].trim_ascii_start();
        if opens_metadata(line) {
            // It can be most of the listing, and has no code.
            let length = memmem::find(&text[end..], b".end_amdgpu").unwrap_or(text.len() - end);
            next =
                (number + memchr_iter(b'\n', &text[end..end + length]).count() as u32, (end + length) as u32);
        }
        while reasons.next_if(|reason| reason.line < number).is_some() {}
        let has_reason = reasons.peek().is_some_and(|reason| reason.line == number);
        if has_reason || line.starts_with(b".LBB") || !matches!(line, [] | [b'.' | b';', ..]) {
            end_run(first, this);
            first = next;
        }
    }
    end_run(first, next);
    runs
}

fn opens_metadata(line: &[u8]) -> bool {
    line.starts_with(b".amdgpu_metadata") || line.starts_with(b".amdgpu_pal_metadata")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_and_labels_stay_in_view() {
        let text = "\t.text\n\t.globl k\nk:\n; %bb.0:\n\ts_nop 0\n.LBB0_1:\n\ts_endpgm\n.Lfunc_end0:\n\n\
                    \t.amdgpu_metadata\n---\namdhsa.kernels:\n  - .name: k\n\t.end_amdgpu_metadata\nafter:\n";
        let listing = Listing { text: text.into(), ..Listing::default() };
        let [start, end] = [".Lfunc_end0", "\nafter"].map(|word| text.find(word).unwrap() as u32);
        assert_eq!(directive_runs(&listing), [0, 16, 2, start, end, 7]);
    }
}
