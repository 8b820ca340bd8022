//! The loaded program: where its code, its data and its global offset table lie.

use wavefence_machine::{Definition, InstId, LabelId, Layout, Program, Reference, Relocation};

use crate::system::{CODE_BASE, Region};
use crate::{Fault, FaultKind};

pub struct Image<'p> {
    pub program: &'p Program,
    layout: Layout,
    /// The global offset table has an entry for each label. This is its distance from the code.
    table: u64,
    /// The LDS that the linker places, after the kernel's own.
    lds_symbols: Vec<(LabelId, u64)>,
    pub lds_size: u64,
}

impl<'p> Image<'p> {
    pub fn new(program: &'p Program, mut lds_size: u64) -> Image<'p> {
        let layout = Layout::new(program);
        let ends = program
            .data
            .iter()
            .enumerate()
            .map(|(index, data)| layout.section_address(index) + u64::from(data.size));
        let table = ends.fold(layout.address(program.end()), u64::max).next_multiple_of(4096) + 4096;
        let mut lds_symbols = Vec::new();
        for label in program.labels() {
            if let Definition::Lds { size, alignment } = program.definition(label) {
                lds_size = lds_size.next_multiple_of(alignment.max(1).into());
                lds_symbols.push((label, lds_size));
                lds_size += u64::from(size);
            }
        }
        Image { program, layout, table, lds_symbols, lds_size }
    }

    pub fn address(&self, id: InstId) -> u64 {
        CODE_BASE + self.layout.address(id)
    }

    /// The address that follows an instruction, before any padding.
    pub fn address_after(&self, id: InstId) -> u64 {
        self.address(id) + u64::from(self.program.size(id).unwrap_or(4))
    }

    pub fn instruction_at(&self, address: u64) -> Option<InstId> {
        self.layout.instruction_at(address.checked_sub(CODE_BASE)?).filter(|&id| id < self.program.end())
    }

    fn symbol(&self, label: LabelId) -> Option<u64> {
        let in_lds = || {
            let (_, address) = self.lds_symbols
                [self.lds_symbols.binary_search_by_key(&label, |&(symbol, _)| symbol).ok()?];
            Some(address)
        };
        self.layout.label_address(self.program, label).map(|offset| CODE_BASE + offset).or_else(in_lds)
    }

    /// The literal of a reference in an instruction, or why it has none.
    pub fn literal(&self, id: InstId, reference: &Reference) -> Result<i64, String> {
        let known = self.layout.value(self.program, id, reference, CODE_BASE);
        let value = known.or_else(|| match *reference {
            Reference::Symbol { label, relocation: Relocation::Absolute(part), addend } => {
                Some(part.of((self.symbol(label)? as i64).wrapping_add(addend)))
            }
            Reference::Symbol { label, relocation: Relocation::GotRelative(part), addend } => {
                self.symbol(label)?;
                let literal = self.layout.address(id)
                    + u64::from(self.program.form(id)?.size(&[], &self.program.target));
                Some(part.of(((self.table + 8 * u64::from(label.0) - literal) as i64).wrapping_add(addend)))
            }
            _ => None,
        });
        value.ok_or_else(|| self.undefined(reference))
    }

    fn undefined(&self, reference: &Reference) -> String {
        let name = match reference {
            Reference::Symbol { label, .. } | Reference::Distance { to: label, .. } => {
                self.program.label_name(*label)
            }
            Reference::Other(text) => text,
        };
        format!("`{name}` is not defined in this text")
    }

    /// The data sections and the global offset table.
    pub fn regions(&self) -> Result<Vec<Region>, Fault> {
        let mut regions = Vec::new();
        for (index, section) in self.program.data.iter().enumerate() {
            let mut bytes = section.bytes.clone();
            bytes.resize(section.size as usize, 0);
            for (offset, len, reference) in &section.references {
                let value = match *reference {
                    Reference::Symbol { label, relocation: Relocation::Plain, addend } => {
                        self.symbol(label).map(|address| (address as i64).wrapping_add(addend))
                    }
                    Reference::Symbol {
                        relocation: Relocation::Relative(_) | Relocation::GotRelative(_),
                        ..
                    } => None,
                    _ => self.literal(InstId(0), reference).ok(),
                };
                let value = value.ok_or_else(|| FaultKind::Launch.because(self.undefined(reference)))?;
                let place = bytes.iter_mut().skip(*offset as usize).take((*len).into());
                place.zip(value.to_le_bytes()).for_each(|(byte, value)| *byte = value);
            }
            let region = Region::new(
                format!("`{}`", section.name),
                CODE_BASE + self.layout.section_address(index),
                bytes,
            );
            regions.push(if section.name.starts_with(".rodata") { region.read_only() } else { region });
        }
        let entries = self.program.labels().flat_map(|label| self.symbol(label).unwrap_or(0).to_le_bytes());
        regions.push(
            Region::new("the global offset table", CODE_BASE + self.table, entries.collect()).read_only(),
        );
        Ok(regions)
    }
}
