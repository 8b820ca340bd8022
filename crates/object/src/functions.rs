//! Cuts the code of an object into functions, and leaves out the padding between them.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use wavefence_isa::decode::{Decoder, is_padding};
use wavefence_isa::{Class, Target};

use crate::descriptor::{DESCRIPTOR_BYTES, HEADER_BYTES, Words};
use crate::elf::{Elf, Section, SymbolKind};
use crate::{Context, Error, Result};

/// An index into [`CodeObject::functions`](crate::CodeObject::functions).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub usize);

pub struct Function<'a> {
    /// One with no symbol is named after its address.
    pub name: Cow<'a, str>,
    pub(crate) address: u64,
    /// They may end in padding.
    pub(crate) bytes: &'a [u8],
    pub(crate) descriptor: Option<Words>,
    /// Whether a symbol says that it is a function.
    pub(crate) is_typed: bool,
}

impl Function<'_> {
    pub fn is_kernel(&self) -> bool {
        self.descriptor.is_some()
    }

    /// In bytes, without padding.
    pub fn size(&self) -> usize {
        without_padding(self.bytes).len()
    }

    /// Whether it starts as the calling convention demands, with a wait. It can then be checked by itself.
    pub(crate) fn is_callable(&self, decoder: &Decoder) -> bool {
        !self.is_kernel()
            && decoder.decode(self.bytes, true).is_ok_and(|entry| entry.first.form.is(Class::Wait))
    }
}

/// A symbol at which a function starts.
struct Entry<'a> {
    name: Cow<'a, str>,
    /// Of the function, or of the header before it.
    start: u64,
    address: u64,
    end: Option<u64>,
    descriptor: Option<Words>,
}

/// By address.
pub fn find<'a>(elf: &Elf<'a>, target: &Target) -> Result<Vec<Function<'a>>> {
    let decoder = Decoder::of(target);
    let mut entries = entries(elf)?.into_iter().peekable();
    let mut functions = Vec::new();
    for section in elf.sections.iter().filter(|section| section.is_code) {
        let (mut done, section_end) = (section.address, section.address + section.size);
        let bytes = |start: u64, end: u64| {
            &section.bytes[(start - section.address) as usize..(end - section.address) as usize]
        };
        while let Some(entry) = entries.next_if(|entry| entry.address < section_end) {
            add_unnamed(&mut functions, elf, section, done..entry.start.max(done), decoder);
            let mut end = entry.end.unwrap_or(section_end).min(section_end);
            // Hand-written code gives the type of a function to labels that the code before them runs into.
            let is_inner = |next: &Entry| {
                next.descriptor.is_none()
                    && next.address < end
                    && runs_on(bytes(entry.address, next.address), decoder)
            };
            while entries.next_if(is_inner).is_some() {}
            end = entries.peek().map_or(end, |next| next.start.clamp(entry.address, end));
            let Entry { name, address, descriptor, .. } = entry;
            functions.push(Function {
                name,
                address,
                bytes: bytes(address, end),
                descriptor,
                is_typed: true,
            });
            done = end;
        }
        add_unnamed(&mut functions, elf, section, done..section_end, decoder);
    }
    functions.retain(|function| function.size() != 0);
    Ok(functions)
}

fn entries<'a>(elf: &Elf<'a>) -> Result<Vec<Entry<'a>>> {
    let code =
        elf.symbols.iter().filter(|symbol| matches!(symbol.kind, SymbolKind::Function | SymbolKind::Label));
    let code: FxHashMap<&str, _> = code.map(|symbol| (&*symbol.name, symbol)).collect();
    let mut entries = Vec::new();
    for symbol in &elf.symbols {
        let (name, start) = (symbol.name.clone(), symbol.address);
        let end = (symbol.size != 0).then(|| start + symbol.size);
        let place = || format!("the descriptor {}", symbol.name);
        let entry = match (symbol.kind, symbol.name.strip_suffix(".kd")) {
            (SymbolKind::KernelHeader, _) => {
                let words = elf.bytes_at(start, HEADER_BYTES).and_then(Words::of_header).at(place())?;
                let address = start.wrapping_add_signed(words.entry_offset.max(HEADER_BYTES as i64));
                Entry { name, start, address, end: end.filter(|&end| end > address), descriptor: Some(words) }
            }
            (SymbolKind::Function, _) => Entry { name, start, address: start, end, descriptor: None },
            (_, Some(kernel)) => {
                let words =
                    elf.bytes_at(start, DESCRIPTOR_BYTES).and_then(Words::of_descriptor).at(place())?;
                let own = code.get(kernel);
                let address = match own {
                    _ if elf.is_linked() => start.wrapping_add_signed(words.entry_offset),
                    Some(own) => own.address,
                    // Its code is in another file.
                    None => continue,
                };
                let end =
                    own.filter(|own| own.address == address && own.size != 0).map(|own| address + own.size);
                Entry {
                    name: kernel.to_owned().into(),
                    start: address,
                    address,
                    end,
                    descriptor: Some(words),
                }
            }
            _ => continue,
        };
        if !elf
            .section_at(entry.address)
            .is_some_and(|section| section.is_code && section.address <= entry.start)
        {
            return Err(Error(format!(
                "{}: its entry {:#x} is not in the code",
                place(),
                elf.listed(entry.address)
            )));
        }
        entries.push(entry);
    }
    entries.sort_by_key(|entry| (entry.address, entry.descriptor.is_none()));
    entries.dedup_by_key(|entry| entry.address);
    Ok(entries)
}

/// Code that no function's symbol covers: that of a stripped file's local functions, or of a bare label.
fn add_unnamed<'a>(
    functions: &mut Vec<Function<'a>>,
    elf: &Elf<'a>,
    section: &Section<'a>,
    range: std::ops::Range<u64>,
    decoder: &Decoder,
) {
    let mut address = range.start;
    while address < range.end {
        let rest =
            &section.bytes[(address - section.address) as usize..(range.end - section.address) as usize];
        let symbol = elf.symbols_in(address, address + 1).first();
        let size = match symbol {
            Some(data) if data.kind == SymbolKind::Data && data.size != 0 => data.size as usize,
            None if rest.len() < 4 || is_padding(&rest[..4]) => 4,
            _ => {
                let bytes = &rest[..length_of_function(rest, decoder)];
                let name = symbol.map_or_else(
                    || format!("function_{:x}", elf.listed(address)).into(),
                    |symbol| symbol.name.clone(),
                );
                functions.push(Function { name, address, bytes, descriptor: None, is_typed: false });
                bytes.len()
            }
        };
        address += size as u64;
    }
}

/// The next function starts with a wait that neither the code before it nor a branch leads to.
fn length_of_function(bytes: &[u8], decoder: &Decoder) -> usize {
    let (mut at, mut farthest, mut is_reached) = (0, 0, true);
    while at < bytes.len() {
        let Ok(decoded) = decoder.decode(&bytes[at..], true) else {
            at += 4;
            continue;
        };
        if !is_reached && at as i64 > farthest && decoded.first.form.is(Class::Wait) {
            return at;
        }
        if is_reached || !is_padding(&bytes[at..at + 4]) {
            is_reached = decoded.first.form.falls_through();
        }
        at += decoded.size;
        farthest = farthest.max(decoded.first.branch_distance().map_or(0, |distance| at as i64 + distance));
    }
    bytes.len()
}

pub fn without_padding(bytes: &[u8]) -> &[u8] {
    let padding = bytes.rchunks_exact(4).take_while(|word| is_padding(word)).count();
    &bytes[..bytes.len() - 4 * padding]
}

/// Whether control runs off the end. Each instruction that stops it is one word long.
fn runs_on(bytes: &[u8], decoder: &Decoder) -> bool {
    let last = without_padding(bytes).last_chunk::<4>();
    !last.is_some_and(|word| decoder.decode(word, true).is_ok_and(|last| !last.first.form.falls_through()))
}
