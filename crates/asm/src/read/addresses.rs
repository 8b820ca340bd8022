//! The addresses and encodings that a listing gives in its comments.
//!
//! Addresses matter only to jumps by a distance and to findings, so they are read afterwards, on demand.

use smallvec::SmallVec;
use wavefence_isa::decode::LONGEST_INSTRUCTION;
use wavefence_text::is_blank;

use super::{Dialect, Reader};
use wavefence_machine::{InstId, Layout, Program, SourceMap};

/// No comment with an address lies further from its instruction.
const REACH: usize = 512;

#[derive(Clone, Default)]
pub(super) struct Listed {
    pub address: Option<u64>,
    pub encoding: SmallVec<[u8; LONGEST_INSTRUCTION]>,
    /// The address that a branch goes to, as a debugger gives it.
    destination: Option<u64>,
}

/// The instructions as the listing places them.
pub(super) struct Addresses {
    pub layout: Layout,
    /// Each address that is listed, in order, unless it is listed twice.
    listed: Vec<(u64, InstId)>,
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.split(|c: char| !c.is_ascii_hexdigit()).next()?, 16).ok()
}

/// The address at the start of a line: `/*000000000104*/` or `=> 0x7f0000001008`.
pub(super) fn in_front(line: &str) -> Option<u64> {
    let line = line.trim_start_matches(|c| c != '\n' && (is_blank(c) || c == '=' || c == '>'));
    let commented = line.strip_prefix("/*").filter(|rest| rest.get(12..14) == Some("*/"));
    hex(commented.or(line.strip_prefix("0x"))?)
}

/// What follows an instruction: `// 000000001010: BF820003`, `; bf820003` or `# 0x7f0000001014`.
pub(super) fn behind(comment: &str) -> Option<Listed> {
    // A VGPR of a higher bank is followed by its full name: `v2 /*v514*/`.
    let block =
        comment.trim_start_matches(is_blank).strip_prefix("/*").and_then(|rest| rest.split_once("*/"));
    let comment = block.map_or(comment, |(_, after)| after);
    let comment =
        comment.trim_ascii_start().trim_start_matches(|c| is_blank(c) || matches!(c, '/' | ';' | '#'));
    if let Some(digits) = comment.strip_prefix("0x") {
        return Some(Listed { destination: Some(hex(digits)?), ..Listed::default() });
    }
    let (address, encoding) = match comment.split_once(':') {
        Some((address, encoding)) if address.len() >= 8 => {
            (Some(u64::from_str_radix(address, 16).ok()?), encoding)
        }
        _ => (None, comment),
    };
    let word = |text: &str| u32::from_str_radix(text, 16).ok().filter(|_| text.len() == 8);
    let encoding: SmallVec<_> =
        encoding.split_whitespace().map_while(word).flat_map(u32::to_le_bytes).collect();
    (!encoding.is_empty()).then_some(Listed { address, encoding, destination: None })
}

/// The address alone, as `wavefence disasm` prints it: `// 000000001010`. A trace's measurements may follow.
fn bare_address(comment: &str) -> Option<u64> {
    let digits = comment.trim_matches(is_blank).strip_prefix("//")?.trim_start_matches(is_blank);
    let digits = digits.split_once(" hits=").map_or(digits, |(digits, _)| digits);
    u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() >= 12)
}

pub(super) fn rest_of_line(text: &str, from: usize) -> &str {
    text[from..text.floor_char_boundary(from + REACH)].lines().next().unwrap_or_default()
}

pub(super) fn listed(program: &Program, sources: &SourceMap, id: InstId) -> Listed {
    let origin = program.origin(id);
    if origin.expansion.is_some() || program.is_second_half(id) {
        return Listed::default();
    }
    let (text, span) = (sources.files()[0].text, origin.span.range());
    let before = &text[text.floor_char_boundary(span.start.saturating_sub(REACH))..span.start];
    let after = rest_of_line(text, span.end);
    let listed = behind(after).unwrap_or_default();
    let address =
        listed.address.or_else(|| bare_address(after)).or_else(|| in_front(before.rsplit('\n').next()?));
    Listed { address, ..listed }
}

impl Reader<'_> {
    fn listed(&self, id: InstId) -> Listed {
        listed(&self.program, self.sources, id)
    }

    /// In a source the assembler's sizes hold. In a listing, an instruction reaches up to the next
    /// listed address, so that lines which were left out still count, and lines with no address are added.
    pub(super) fn addresses(&self) -> Addresses {
        let program = &self.program;
        let first = if self.is_inline { program.len() } else { 0 };
        let mut sizes: Vec<u32> = program.ids().map(|id| program.size(id).unwrap_or(4)).collect();
        self.data_in_code.encoded.iter().for_each(|encoded| sizes[encoded.inst.index()] = encoded.size);
        let mut listed: Vec<(u64, InstId)> = Vec::new();
        let has_comments = |&id: &InstId| {
            let line = self.listed(id);
            line.address.is_some() && !line.encoding.is_empty()
        };
        if self.dialect != Dialect::Source || (first == 0 && self.jumps.all.iter().any(has_comments)) {
            for id in program.ids() {
                let line = self.listed(id);
                if self.dialect != Dialect::Source {
                    if !line.encoding.is_empty() {
                        sizes[id.index()] = line.encoding.len() as u32;
                    }
                    let step = listed
                        .last()
                        .and_then(|&(last, before)| Some((line.address?.checked_sub(last)?, before)));
                    if let Some((bytes @ 1..=0xff_ffff, before)) = step {
                        sizes[before.index()] = bytes as u32;
                    }
                }
                listed.extend(line.address.map(|address| (address, id)));
            }
        }
        listed.sort_unstable();
        let listed =
            listed.chunk_by(|(a, _), (b, _)| a == b).filter(|run| run.len() == 1).map(|run| run[0]).collect();
        Addresses { layout: Layout::with_sizes(program, |id| sizes[id.index()]), listed }
    }

    /// Where a branch went when it was listed, if its number has not been changed since.
    pub(super) fn listed_destination(&self, addresses: &Addresses, id: InstId, words: i64) -> Option<InstId> {
        let line = (!addresses.listed.is_empty()).then(|| self.listed(id))?;
        let to = line.address?.checked_add_signed(4 + 4 * words)?;
        addresses.instruction_at(line.destination().filter(|&listed| listed == to)?)
    }

    /// Where a branch went when it was listed, whatever its operand says.
    pub(super) fn encoded_destination(&self, addresses: &Addresses, id: InstId) -> Option<InstId> {
        addresses.instruction_at((!addresses.listed.is_empty()).then(|| self.listed(id))?.destination()?)
    }
}

impl Listed {
    fn destination(&self) -> Option<u64> {
        self.destination.or_else(|| {
            self.address?
                .checked_add_signed(4 + 4 * i64::from(i16::from_le_bytes(*self.encoding.first_chunk()?)))
        })
    }
}

impl Addresses {
    fn instruction_at(&self, address: u64) -> Option<InstId> {
        self.listed
            .binary_search_by_key(&address, |&(address, _)| address)
            .ok()
            .map(|index| self.listed[index].1)
    }
}
