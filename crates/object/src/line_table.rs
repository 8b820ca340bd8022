//! The source line of each address, from DWARF's `.debug_line`.

use std::borrow::Cow;

use gimli::{AttributeValue, DebugLine, DebugLineOffset, DebugLineStr, DebugStr, EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};
use rustc_hash::FxHashMap;
use wavefence_machine::DebugLocation;

use crate::bundle::MOST_INFLATED_BYTES;
use crate::elf::{Elf, printable};
use crate::{Context, Error, Result};

const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;

#[derive(Default)]
pub struct LineTable {
    /// By address. The file is an index into `files`, and line 0 is code with no source.
    rows: Vec<(u64, DebugLocation)>,
    pub files: Vec<String>,
}

impl LineTable {
    pub fn read(elf: &Elf) -> Result<LineTable> {
        let lines = section(elf, ".debug_line")?;
        let mut table = LineTable::default();
        if !lines.is_empty() {
            let strings = [section(elf, ".debug_str")?, section(elf, ".debug_line_str")?];
            table.add_programs(&lines, &strings).at("section .debug_line")?;
        }
        // The end of one sequence may be the start of the next.
        table.rows.sort_by_key(|(address, location)| (*address, location.line != 0));
        Ok(table)
    }

    /// The rows from the last that is not above `start`, up to `end`.
    pub fn rows_in(&self, start: u64, end: u64) -> &[(u64, DebugLocation)] {
        let after = |limit: u64| self.rows.partition_point(|&(address, _)| address <= limit);
        &self.rows[after(start).saturating_sub(1)..after(end.max(start))]
    }

    fn add_programs(&mut self, lines: &[u8], [strings, line_strings]: &[Cow<[u8]>; 2]) -> gimli::Result<()> {
        let text = |value: AttributeValue<EndianSlice<'_, LittleEndian>>| {
            Ok::<_, gimli::Error>(match value {
                AttributeValue::String(text) => text.to_string_lossy().into_owned(),
                AttributeValue::DebugStrRef(at) => {
                    DebugStr::new(strings, LittleEndian).get_str(at)?.to_string_lossy().into_owned()
                }
                AttributeValue::DebugLineStrRef(at) => {
                    DebugLineStr::new(line_strings, LittleEndian).get_str(at)?.to_string_lossy().into_owned()
                }
                _ => String::new(),
            })
        };
        let mut offset = 0;
        while offset < lines.len() {
            let program =
                DebugLine::new(lines, LittleEndian).program(DebugLineOffset(offset), 8, None, None)?;
            offset +=
                program.header().unit_length() + usize::from(program.header().format().initial_length_size());
            let (mut rows, mut numbers) = (program.rows(), FxHashMap::default());
            while let Some((header, row)) = rows.next_row()? {
                let mut location = DebugLocation::default();
                if let (Some(line), Some(file), false) = (row.line(), row.file(header), row.end_sequence()) {
                    let next = self.files.len() as u32;
                    location.file = *numbers.entry(row.file_index()).or_insert(next);
                    if location.file == next {
                        let (name, folder) =
                            (text(file.path_name())?, file.directory(header).map(text).transpose()?);
                        let folder =
                            folder.filter(|folder| !matches!(&**folder, "" | ".") && !name.starts_with('/'));
                        let path = folder.map_or(name.clone(), |folder| format!("{folder}/{name}"));
                        self.files.push(printable(path.replace('\\', "/").into()).into_owned());
                    }
                    location.line = line.get() as u32;
                    if let gimli::ColumnType::Column(column) = row.column() {
                        location.column = column.get() as u32;
                    }
                }
                self.rows.push((row.address(), location));
            }
        }
        Ok(())
    }
}

/// Inflated, and with its relocations applied. Empty where the file has no such section.
fn section<'a>(elf: &Elf<'a>, name: &str) -> Result<Cow<'a, [u8]>> {
    let Some(section) = elf.file.section_by_name(name) else { return Ok(Cow::default()) };
    let place = format!("section {name}");
    let data = section.compressed_data().at(&place)?;
    if data.uncompressed_size > MOST_INFLATED_BYTES {
        return Err(Error(format!(
            "{place} would inflate past the limit of {} GiB",
            MOST_INFLATED_BYTES >> 30
        )));
    }
    let mut bytes = data.decompress().at(&place)?;
    for (offset, relocation) in section.relocations().filter(|_| !elf.is_linked()) {
        let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(index)) =
            (relocation.flags(), relocation.target())
        else {
            continue;
        };
        let symbol = elf.file.symbol_by_index(index).at(&place)?;
        let (value, size) = match r_type.0 {
            R_AMDGPU_ABS64 => (elf.address_of(&symbol).unwrap_or(0), 8),
            // An offset into a section of strings.
            R_AMDGPU_ABS32 => (symbol.address(), 4),
            _ => continue,
        };
        let implicit = crate::number(&bytes, offset, size).at(&place)?;
        let addend = if relocation.has_implicit_addend() { implicit } else { relocation.addend() as u64 };
        let value = value.wrapping_add(addend).to_le_bytes();
        bytes.to_mut()[offset as usize..][..size as usize].copy_from_slice(&value[..size as usize]);
    }
    Ok(bytes)
}
