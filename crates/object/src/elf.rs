//! The sections, symbols, relocations and notes of an AMDGPU ELF file, in one space of addresses.

use std::borrow::Cow;

use object::read::elf::{ElfFile64, ElfSymbol64, SectionHeader};
use object::{LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable};
use object::{RelocationFlags, RelocationTarget, SectionKind};
use wavefence_machine::{Part, Relocation as Suffix};

use crate::{Context, Error, Result, slice};

pub type File<'a> = ElfFile64<'a, LittleEndian>;

/// Every section of a relocatable file starts at 0. Here each starts at its index, shifted by this much.
const SECTION_SHIFT: u32 = 40;

const STT_NOTYPE: u8 = 0;
const STT_FUNC: u8 = 2;
const STT_SECTION: u8 = 3;
const STT_AMDGPU_HSA_KERNEL: u8 = 10;

pub struct Elf<'a> {
    pub file: File<'a>,
    /// Those that are loaded, by address.
    pub sections: Vec<Section<'a>>,
    /// Those that lie in one of the sections, by address.
    pub symbols: Vec<Symbol<'a>>,
    /// By address.
    pub relocations: Vec<Relocation<'a>>,
}

pub struct Section<'a> {
    pub name: Cow<'a, str>,
    pub address: u64,
    pub size: u64,
    /// Empty where all are zero.
    pub bytes: &'a [u8],
    pub is_code: bool,
}

pub struct Symbol<'a> {
    pub name: Cow<'a, str>,
    pub address: u64,
    pub size: u64,
    pub kind: SymbolKind,
    /// The directives that give its binding and its visibility.
    pub linkage: [Option<&'static str>; 2],
}

/// Of several names for one address, the first kind names a function best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SymbolKind {
    /// Code object v2: the symbol is at an `amd_kernel_code_t`, which the code follows.
    KernelHeader,
    Function,
    Label,
    Data,
}

pub struct Relocation<'a> {
    /// Of the bytes that it fills.
    pub address: u64,
    pub suffix: Suffix,
    pub referent: Referent<'a>,
    pub addend: i64,
}

pub enum Referent<'a> {
    Defined(u64),
    /// The start of a section, or of the file. Only with the addend is it a place of interest.
    Base(u64),
    Undefined(Cow<'a, str>),
}

pub struct Note<'a> {
    pub owner: &'a [u8],
    pub kind: u32,
    pub bytes: &'a [u8],
}

pub fn parse(bytes: &[u8]) -> Result<File<'_>> {
    // The library's messages give no offset, and a truncated file is the commonest fault.
    slice(bytes, 0, 64).at("the code object's ELF header")?;
    let table = (crate::number(bytes, 40, 8)?, 64 * crate::number(bytes, 60, 2)?);
    slice(bytes, table.0, table.1).at("the table of sections")?;
    File::parse(bytes).at("the ELF file is corrupt")
}

pub fn notes<'a>(file: &File<'a>) -> Result<Vec<Note<'a>>> {
    let mut notes = Vec::new();
    for section in file.elf_section_table().iter() {
        for note in section.notes(LittleEndian, file.data()).at("a section of notes")?.into_iter().flatten() {
            let note = note.at("a section of notes")?;
            notes.push(Note { owner: note.name(), kind: note.n_type(LittleEndian).0, bytes: note.desc() });
        }
    }
    Ok(notes)
}

impl<'a> Elf<'a> {
    pub fn read(file: File<'a>) -> Result<Elf<'a>> {
        let mut elf = Elf { file, sections: Vec::new(), symbols: Vec::new(), relocations: Vec::new() };
        elf.sections = elf.read_sections()?;
        elf.symbols = elf.read_symbols()?;
        elf.relocations = elf.read_relocations()?;
        Ok(elf)
    }

    pub fn is_linked(&self) -> bool {
        self.file.kind() != ObjectKind::Relocatable
    }

    /// The address as other tools print it: in a relocatable file, the offset in the section.
    pub fn listed(&self, address: u64) -> u64 {
        if self.is_linked() { address } else { address % (1 << SECTION_SHIFT) }
    }

    pub fn section_at(&self, address: u64) -> Option<&Section<'a>> {
        let index = self.sections.partition_point(|section| section.address <= address).checked_sub(1)?;
        Some(&self.sections[index]).filter(|section| address - section.address < section.size)
    }

    pub fn bytes_at(&self, address: u64, size: u64) -> Result<&'a [u8]> {
        let section =
            self.section_at(address).ok_or_else(|| Error(format!("no section holds {address:#x}")))?;
        slice(section.bytes, address - section.address, size).at(format_args!("section {}", section.name))
    }

    pub fn symbols_in(&self, start: u64, end: u64) -> &[Symbol<'a>] {
        let first = |address| self.symbols.partition_point(|symbol| symbol.address < address);
        &self.symbols[first(start)..first(end.max(start))]
    }

    pub fn relocations_in(&self, start: u64, end: u64) -> &[Relocation<'a>] {
        let first = |address| self.relocations.partition_point(|relocation| relocation.address < address);
        &self.relocations[first(start)..first(end.max(start))]
    }

    fn base(&self, section: object::SectionIndex) -> u64 {
        if self.is_linked() { 0 } else { (section.0 as u64) << SECTION_SHIFT }
    }

    /// `None` for one that the file does not define.
    pub fn address_of(&self, symbol: &ElfSymbol64<'a, '_, LittleEndian>) -> Option<u64> {
        Some(self.base(symbol.section_index()?).wrapping_add(symbol.address()))
    }

    fn read_sections(&self) -> Result<Vec<Section<'a>>> {
        let mut sections = Vec::new();
        for section in self.file.sections().filter(|section| section.size() != 0) {
            use SectionKind::*;
            if matches!(section.kind(), Text | Data | ReadOnlyData | ReadOnlyString | UninitializedData) {
                let name = section.name_bytes().at(format_args!("section {}", section.index()))?;
                let name = String::from_utf8_lossy(name);
                let bytes = match section.file_range() {
                    Some((offset, size)) => {
                        slice(self.file.data(), offset, size).at(format_args!("section {name}"))?
                    }
                    None => &[],
                };
                let address = if self.is_linked() { section.address() } else { self.base(section.index()) };
                if section.size() >> SECTION_SHIFT != 0 || address >> 62 != 0 {
                    return Err("its address or its size is out of range").at(format_args!("section {name}"));
                }
                let is_code = section.kind() == Text && !bytes.is_empty();
                sections.push(Section { name, address, size: section.size(), bytes, is_code });
            }
        }
        sections.sort_by_key(|section| section.address);
        if let Some([first, second]) = sections.array_windows().find(|[a, b]| a.address + a.size > b.address)
        {
            return Err(Error(format!("the sections {} and {} overlap", first.name, second.name)));
        }
        // Sections that share their bytes would let a small file pass for a huge one.
        if sections.iter().map(|section| section.bytes.len() as u64).sum::<u64>()
            > self.file.data().len() as u64
        {
            return Err(Error::new("the sections overlap in the file"));
        }
        Ok(sections)
    }

    fn read_symbols(&self) -> Result<Vec<Symbol<'a>>> {
        let mut symbols = Vec::new();
        for symbol in self.file.symbols().chain(self.file.dynamic_symbols()) {
            let Some(address) = self.address_of(&symbol) else { continue };
            let Some(section) = self.section_at(address) else { continue };
            let name = name_of(&symbol)?;
            let kind = match symbol.elf_symbol().st_type().0 {
                // A name that starts with `.L` is an assembler's own, and is there only by an option.
                _ if name.is_empty() || name.starts_with(".L") => continue,
                STT_SECTION => continue,
                STT_AMDGPU_HSA_KERNEL if section.is_code => SymbolKind::KernelHeader,
                STT_FUNC if section.is_code => SymbolKind::Function,
                STT_NOTYPE if section.is_code => SymbolKind::Label,
                _ => SymbolKind::Data,
            };
            let size = symbol.size().min(section.address + section.size - address);
            let binding =
                if symbol.is_weak() { Some(".weak") } else { symbol.is_global().then_some(".globl") };
            let visibility = [None, Some(".internal"), Some(".hidden"), Some(".protected")]
                [usize::from(symbol.elf_symbol().st_other.0 & 3)];
            symbols.push(Symbol { name, address, size, kind, linkage: [binding, visibility] });
        }
        symbols
            .sort_by(|a, b| (a.address, a.kind, b.size, &a.name).cmp(&(b.address, b.kind, a.size, &b.name)));
        symbols.dedup_by(|a, b| a.address == b.address && a.name == b.name);
        Ok(symbols)
    }

    fn read_relocations(&self) -> Result<Vec<Relocation<'a>>> {
        let (table, entries): (_, Vec<_>) = if self.is_linked() {
            (
                self.file.dynamic_symbol_table(),
                self.file.dynamic_relocations().into_iter().flatten().collect(),
            )
        } else {
            let loaded =
                self.file.sections().filter(|section| self.section_at(self.base(section.index())).is_some());
            let entries = loaded.flat_map(|section| {
                let base = self.base(section.index());
                section.relocations().map(move |(offset, entry)| (base.wrapping_add(offset), entry))
            });
            (self.file.symbol_table(), entries.collect())
        };
        let mut relocations = Vec::new();
        for (address, entry) in entries {
            let RelocationFlags::Elf { r_type } = entry.flags() else { continue };
            let Some(suffix) = suffix_of(r_type.0) else { continue };
            let place = || format!("the relocation at {:#x}", self.listed(address));
            let referent = match (entry.target(), &table) {
                (RelocationTarget::Symbol(index), Some(table)) => {
                    let symbol = table.symbol_by_index(index).at(place())?;
                    match self.address_of(&symbol) {
                        Some(start) if symbol.elf_symbol().st_type().0 == STT_SECTION => {
                            Referent::Base(start)
                        }
                        Some(address) => Referent::Defined(address),
                        None => Referent::Undefined(name_of(&symbol)?),
                    }
                }
                _ => Referent::Base(0),
            };
            // Mesa's and PAL's files keep the addend in the place that is to be filled.
            let addend = match entry.has_implicit_addend() {
                true => crate::number(self.bytes_at(address, 4).at(place())?, 0, 4)? as i32 as i64,
                false => entry.addend(),
            };
            relocations.push(Relocation { address, suffix, referent, addend });
        }
        relocations.sort_by_key(|relocation| relocation.address);
        Ok(relocations)
    }
}

fn name_of<'a>(symbol: &ElfSymbol64<'a, '_, LittleEndian>) -> Result<Cow<'a, str>> {
    let name = String::from_utf8_lossy(symbol.name_bytes().at(format_args!("symbol {}", symbol.index()))?);
    Ok(printable(name))
}

/// A name that can stand in quotes on one line of a listing, and on a terminal.
pub fn printable(name: Cow<'_, str>) -> Cow<'_, str> {
    let is_awkward = |c: char| c.is_control() || matches!(c, '"' | '\\');
    if name.contains(is_awkward) { name.replace(is_awkward, "_").into() } else { name }
}

/// How assembly spells an `R_AMDGPU_` relocation.
fn suffix_of(kind: u32) -> Option<Suffix> {
    Some(match kind {
        1 | 6 => Suffix::Absolute(Part::Low),
        2 => Suffix::Absolute(Part::High),
        3 | 13 => Suffix::Absolute(Part::Whole),
        4 | 10 => Suffix::Relative(Part::Low),
        5 => Suffix::Relative(Part::Whole),
        7 => Suffix::GotRelative(Part::Whole),
        8 => Suffix::GotRelative(Part::Low),
        9 => Suffix::GotRelative(Part::High),
        11 => Suffix::Relative(Part::High),
        // `REL16`, of a branch.
        14 => Suffix::Plain,
        _ => return None,
    })
}
