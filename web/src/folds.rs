//! Compiled output has more lines of descriptors and metadata than of instructions. These are folded away.

use wavefence_core::Listing;

/// A fold of fewer lines would save no room.
const SHORTEST_FOLD: u32 = 2;

/// The first and last line of each run that has no instruction, no label of code and no reason.
pub fn directive_runs(listing: &Listing) -> Vec<u32> {
    let mut runs = Vec::new();
    let mut end_run = |first: u32, last: u32| {
        if last + 1 - first >= SHORTEST_FOLD {
            runs.extend([first, last]);
        }
    };
    let mut reasons = listing.reasons.iter().peekable();
    let (mut first, mut number, mut in_metadata) = (1, 0, false);
    for line in listing.text.split_terminator('\n') {
        number += 1;
        let line = line.trim_ascii_start();
        if line.starts_with('.') {
            in_metadata = if in_metadata { !line.starts_with(".end_amdgpu") } else { opens_metadata(line) };
        }
        while reasons.next_if(|reason| reason.line < number).is_some() {}
        let has_reason = reasons.peek().is_some_and(|reason| reason.line == number);
        let is_code = line.starts_with(".LBB") || !(line.is_empty() || line.starts_with(['.', ';']));
        if has_reason || is_code && !in_metadata {
            end_run(first, number - 1);
            first = number + 1;
        }
    }
    end_run(first, number);
    runs
}

fn opens_metadata(line: &str) -> bool {
    line.starts_with(".amdgpu_metadata") || line.starts_with(".amdgpu_pal_metadata")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_and_labels_stay_in_view() {
        let text = "\t.text\n\t.globl k\nk:\n; %bb.0:\n\ts_nop 0\n.LBB0_1:\n\ts_endpgm\n.Lfunc_end0:\n\n\
                    \t.amdgpu_metadata\n---\namdhsa.kernels:\n  - .name: k\n\t.end_amdgpu_metadata\nafter:\n";
        let listing = Listing { text: text.into(), ..Listing::default() };
        assert_eq!(directive_runs(&listing), [1, 2, 8, 14]);
    }
}
