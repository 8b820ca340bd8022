//! The address of each instruction and of each label, as an assembler and a linker would give them.

use std::ops::RangeInclusive;

use crate::{Definition, InstId, LabelId, Opaque, Program, Reference, Relocation};

/// Code starts at 0, and the data sections follow it. Add a base of your own: every value but an
/// absolute reference's stays the same.
#[derive(Clone, Debug)]
pub struct Layout {
    /// One for each instruction, and one for the end.
    code: Vec<u64>,
    sections: Vec<u64>,
}

const SECTION_ALIGNMENT: u64 = 4096;

impl Program {
    /// The bytes of an instruction. The first half of a dual instruction has all of them, and a line
    /// that could not be read has no known size.
    pub fn size(&self, id: InstId) -> Option<u32> {
        let own = |id| self.instruction(id).map(|inst| inst.form.size(inst.operands, &self.target));
        match self.form(id) {
            Some(_) if self.is_second_half(id) => Some(0),
            Some(_) if self.is_second_half(id.next()) => own(id).max(own(id.next())),
            Some(_) => own(id),
            None => match self.opaque(id)? {
                Opaque::Data { bytes } | Opaque::Table { bytes } => Some(bytes),
                Opaque::Unreadable => None,
            },
        }
    }

    /// Whether the assembler may put padding before one of these instructions.
    pub fn aligns_any(&self, ids: RangeInclusive<InstId>) -> bool {
        let later = &self.alignments[self.alignments.partition_point(|(id, _)| id < ids.start())..];
        later.iter().take_while(|(id, _)| id <= ids.end()).any(|&(_, bytes)| bytes > 4)
    }
}

impl Layout {
    pub fn new(program: &Program) -> Layout {
        Layout::with_sizes(program, |id| program.size(id).unwrap_or(4))
    }

    pub fn with_sizes(program: &Program, size_of: impl Fn(InstId) -> u32) -> Layout {
        let mut code = Vec::with_capacity(program.len() + 1);
        let mut alignments = program.alignments.iter().peekable();
        let mut address = 0u64;
        for id in program.ids() {
            if let Some(&(_, bytes)) = alignments.next_if(|&&(aligned, _)| aligned == id) {
                address = address.next_multiple_of(bytes.into());
            }
            code.push(address);
            address += u64::from(size_of(id));
        }
        code.push(address);
        let sections = program.data.iter().map(|section| {
            let start = address.next_multiple_of(SECTION_ALIGNMENT);
            address = start + u64::from(section.size);
            start
        });
        Layout { code, sections: sections.collect() }
    }

    /// Takes [`Program::end`] too. The second half of a dual instruction has the address of what
    /// follows the pair.
    pub fn address(&self, id: InstId) -> u64 {
        self.code[id.index()]
    }

    /// The instruction that starts at an address, or [`Program::end`] for the end of the code.
    pub fn instruction_at(&self, address: u64) -> Option<InstId> {
        // The last of those with this address, since one of no size is a second half.
        let index = self.code.partition_point(|&start| start <= address).checked_sub(1)?;
        (self.code[index] == address).then_some(InstId(index as u32))
    }

    /// The first instruction that starts at an address or above it.
    pub fn first_from(&self, address: u64) -> InstId {
        InstId(self.code.partition_point(|&start| start < address).min(self.code.len() - 1) as u32)
    }

    pub fn section_address(&self, section: usize) -> u64 {
        self.sections[section]
    }

    pub fn label_address(&self, program: &Program, label: LabelId) -> Option<u64> {
        match program.definition(label) {
            Definition::Code(id) => Some(self.address(id)),
            Definition::Data { section, offset } => Some(self.sections[section as usize] + u64::from(offset)),
            Definition::Undefined | Definition::Lds { .. } => None,
        }
    }

    /// The literal of a reference in instruction `id`, with the program loaded at `base`. It is `None`
    /// for a symbol that lies elsewhere or in LDS, and for an entry of the global offset table.
    pub fn value(&self, program: &Program, id: InstId, reference: &Reference, base: u64) -> Option<i64> {
        let address = |label| self.label_address(program, label).map(|address| address as i64);
        match *reference {
            Reference::Symbol { label, relocation, addend } => {
                let symbol = address(label)?.wrapping_add(addend);
                let encoding = program.form(id)?.size(&[], &program.target);
                let distance = symbol.wrapping_sub(self.address(id) as i64 + i64::from(encoding));
                match relocation {
                    Relocation::Plain => Some(distance),
                    Relocation::Relative(part) => Some(part.of(distance)),
                    Relocation::Absolute(part) => Some(part.of(symbol.wrapping_add(base as i64))),
                    Relocation::GotRelative(_) => None,
                }
            }
            Reference::Distance { to, from, addend, part } => {
                Some(part.of((address(to)? - address(from)?).wrapping_add(addend)))
            }
            Reference::Other(_) => None,
        }
    }
}
