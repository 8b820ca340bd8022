//! The data that code refers to.

use std::fmt::Write;

use wavefence_machine::{DataSection, Definition, Part, Reference, Relocation};

use super::Job;
use crate::{Error, Result};

const MOST_DATA_BYTES: u64 = 64 << 20;
/// A piece keeps its address modulo this, and so its alignment.
const ALIGNMENT: u64 = 16;
const WORDS_IN_A_LINE: usize = 8;

impl Job<'_, '_> {
    /// Brings in the symbol that holds an address, or else all between the symbols around it, and what that points to.
    pub(super) fn reach_data(&mut self, address: u64) {
        let (elf, mut pending) = (&self.object.elf, vec![address]);
        while let Some(address) = pending.pop() {
            let is_new = self.data.range(..=address).next_back().is_none_or(|(_, &end)| end <= address);
            let Some(section) = elf.section_at(address).filter(|_| is_new) else { continue };
            let section_end = section.address + section.size;
            let next_symbol =
                elf.symbols_in(address + 1, section_end).first().map_or(section_end, |next| next.address);
            let (start, end) = match elf.symbols_in(section.address, address + 1).last() {
                Some(symbol) if address < symbol.address + symbol.size => {
                    (symbol.address, symbol.address + symbol.size)
                }
                Some(symbol) if !section.is_code => (symbol.address + symbol.size, next_symbol),
                None if !section.is_code => (section.address, next_symbol),
                _ => (address, next_symbol),
            };
            let start =
                self.data.range(..=address).next_back().map_or(start, |(_, &before)| start.max(before));
            let end = self.data.range(address..).next().map_or(end, |(&after, _)| end.min(after));
            // Data among code lies between two functions, whatever its symbol says.
            let functions = &self.object.functions;
            let (before, after) = functions.split_at(functions.partition_point(|it| it.address <= address));
            let start = before.last().map_or(start, |it| start.max(it.address + it.bytes.len() as u64));
            let end = after.first().map_or(end, |it| end.min(it.address));
            self.data.insert(start, end);
            for pointer in elf.relocations_in(start, end) {
                let to = match pointer.referent {
                    crate::elf::Referent::Defined(to) => to,
                    crate::elf::Referent::Base(base) => base.wrapping_add_signed(pointer.addend),
                    crate::elf::Referent::Undefined(_) => continue,
                };
                self.label(to);
                if self.object.function_at(to).is_some() { self.reach(to, true) } else { pending.push(to) }
            }
        }
    }

    /// Adds each piece to the program and to the listing.
    pub(super) fn print_data(&mut self) -> Result<()> {
        let (elf, pieces) = (&self.object.elf, self.data.clone());
        if pieces.iter().map(|(start, end)| end - start).sum::<u64>() > u32::MAX as u64 / 2 {
            return Err(Error::new("the data exceeds the limit of 2 GiB"));
        }
        let mut stored = 0;
        for (start, end) in pieces {
            let Some(section) = elf.section_at(start) else { continue };
            let bytes = elf.bytes_at(start, end - start).unwrap_or_default();
            stored += bytes.len() as u64;
            if stored > MOST_DATA_BYTES {
                return Err(Error(format!("the data exceeds the limit of {} MiB", MOST_DATA_BYTES >> 20)));
            }
            let is_constant = section.is_code || section.name.starts_with(".rodata");
            let name = if bytes.is_empty() {
                ".bss"
            } else if is_constant {
                ".rodata"
            } else {
                ".data"
            };
            let data = &mut self.out.program.data;
            let index = data.iter().position(|known| known.name == name).unwrap_or_else(|| {
                data.push(DataSection { name: name.to_owned(), ..DataSection::default() });
                data.len() - 1
            });
            let skipped = (start % ALIGNMENT) as u32;
            let base = data[index].size.next_multiple_of(ALIGNMENT as u32) + skipped;
            data[index].size =
                base.checked_add((end - start) as u32).ok_or_else(|| Error::new("the data exceeds 4 GiB"))?;
            if !bytes.is_empty() {
                data[index].bytes.resize(base as usize, 0);
                data[index].bytes.extend(bytes);
            }
            _ = writeln!(self.out.text, "\n\t.section {name}\n\t.balign {ALIGNMENT}");
            write_bytes(&mut self.out.text, &[], skipped.into());
            let labels = self.labels.range(start..end).map(|(&address, &label)| (address, Err(label)));
            let pointers =
                elf.relocations_in(start, end).iter().map(|pointer| (pointer.address, Ok(pointer)));
            let mut marks: Vec<_> = labels.chain(pointers).collect();
            marks.sort_by_key(|&(address, _)| address);
            let mut done = start;
            let write_up_to = |text: &mut String, done: u64, to: u64| {
                write_bytes(
                    text,
                    bytes.get((done - start) as usize..(to - start) as usize).unwrap_or_default(),
                    to - done,
                )
            };
            for (address, mark) in marks {
                if address < done {
                    continue;
                }
                write_up_to(&mut self.out.text, done, address);
                let offset = base + (address - start) as u32;
                done = address;
                match mark {
                    Err(label) => {
                        self.out.program.define(label, Definition::Data { section: index as u32, offset });
                        let mut name = String::new();
                        self.out.program.write_label(&mut name, label);
                        self.print_linkage(address, &name);
                        _ = writeln!(self.out.text, "{name}:");
                    }
                    Ok(pointer)
                        if pointer.suffix == Relocation::Absolute(Part::Whole) && address + 8 <= end =>
                    {
                        let Reference::Symbol { label, addend, .. } = self.reference(pointer, 0) else {
                            continue;
                        };
                        self.out.text.push_str("\t.quad ");
                        self.out.program.write_label(&mut self.out.text, label);
                        _ = writeln!(self.out.text, "{addend:+}");
                        let reference = Reference::Symbol { label, relocation: Relocation::Plain, addend };
                        self.out.program.data[index].references.push((offset, 8, reference));
                        done += 8;
                    }
                    Ok(_) => {}
                }
            }
            write_up_to(&mut self.out.text, done, end);
        }
        Ok(())
    }
}

/// Directives for `size` bytes, which are zero if `bytes` is empty.
pub(super) fn write_bytes(out: &mut String, bytes: &[u8], size: u64) {
    if bytes.iter().all(|&byte| byte == 0) {
        if size != 0 {
            _ = writeln!(out, "\t.zero {size}");
        }
        return;
    }
    for line in bytes.chunks(4 * WORDS_IN_A_LINE) {
        let (words, rest) = line.split_at(line.len() / 4 * 4);
        for part in [words, rest].into_iter().filter(|part| !part.is_empty()) {
            out.push('\t');
            write_directive(out, part);
            out.push('\n');
        }
    }
}

/// One `.long` for whole words, or else one `.byte`.
pub(super) fn write_directive(out: &mut String, bytes: &[u8]) {
    let items: Vec<_> = match bytes.as_chunks() {
        (words, []) => words.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect(),
        _ => bytes.iter().map(|byte| format!("{byte:#04x}")).collect(),
    };
    out.extend([if bytes.len().is_multiple_of(4) { ".long " } else { ".byte " }, &items.join(", ")]);
}
