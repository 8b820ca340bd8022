//! Distances between labels that have been placed, where a constant is needed: `.rept (64 - (. - entry) % 64) / 4`.

use super::Reader;
use super::symbols::{SymbolId, Value};
use wavefence_machine::{Definition, InstId};

/// Where each instruction ends. It is worked out only as far as some expression has asked.
#[derive(Default)]
pub(super) struct Offsets(Vec<u64>);

impl Reader<'_> {
    /// The value of an expression over labels, if it is the same wherever their sections are loaded.
    #[cold]
    pub(super) fn distance_so_far(&mut self, value: Value) -> Option<i64> {
        // A compiler may yet add to the code around a snippet.
        if self.is_inline {
            return None;
        }
        self.measure_new_code()?;
        let with_bases = |stride: i64| {
            let address = |symbol| {
                let (section, offset) = self.section_and_offset(symbol)?;
                Some((section + 1) * stride + offset as i64)
            };
            self.symbols.evaluate_with(value, &address).ok()
        };
        let value = with_bases(0)?;
        [0x1_2345_6789, 0x7_fedc_ba96]
            .into_iter()
            .all(|stride| with_bases(stride) == Some(value))
            .then_some(value)
    }

    /// Fails after a line whose size is not known.
    fn measure_new_code(&mut self) -> Option<()> {
        let (program, Offsets(ends)) = (&self.program, &mut self.offsets);
        for id in program.ids_from(InstId(ends.len() as u32)) {
            let alignment = program.alignments.binary_search_by_key(&id, |&(aligned, _)| aligned);
            let alignment = alignment.map_or(1, |index| program.alignments[index].1);
            let start = ends.last().copied().unwrap_or(0).next_multiple_of(alignment.into());
            ends.push(start + u64::from(program.size(id)?));
        }
        Some(())
    }

    /// Sections of code have even numbers, and those of data odd ones.
    fn section_and_offset(&self, symbol: SymbolId) -> Option<(i64, u64)> {
        let symbol = &self.symbols[symbol];
        match self.program.definition(symbol.label?) {
            Definition::Code(id) => {
                let end = id.index().checked_sub(1).map_or(0, |before| self.offsets.0[before]);
                Some((2 * self.sections.stretch_of(id) as i64, end.next_multiple_of(symbol.alignment.into())))
            }
            Definition::Data { section, offset } => Some((2 * i64::from(section) + 1, offset.into())),
            Definition::Undefined | Definition::Lds { .. } => None,
        }
    }
}
