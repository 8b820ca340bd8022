//! Prints the listing: instructions as llvm-objdump spells them, within the directives that an assembler needs.

use std::fmt::Write;

use wavefence_machine::{
    DebugLocation, Definition, FunctionKind, InstId, Opaque, write_descriptor, write_name,
};
use wavefence_text::Span;

use super::data::write_directive;
use super::{DecodedFunction, Extent, Job};
use crate::{Error, Result};

/// An instruction is padded to this width before its address.
const PADDING: &str = "                                                          ";
/// Offsets in a text have 32 bits.
const MOST_TEXT_BYTES: usize = 1 << 30;

impl Job<'_, '_> {
    pub(super) fn print(&mut self) -> Result<()> {
        let (object, text) = (self.object, &mut self.out.text);
        if text.is_empty() {
            _ = writeln!(text, "\t.amdgcn_target \"{}--{}\"", object.target.triple(), object.target.id());
            // Assemblers have dropped the earlier versions, whose facts the later directives can hold.
            if let Some(version) = object.version {
                _ = writeln!(text, "\t.amdhsa_code_object_version {}", version.max(4));
            }
        }
        text.reserve(self.addresses.len() * (PADDING.len() + 24));
        let decoded = std::mem::take(&mut self.decoded);
        for function in &decoded {
            self.print_function(function)?;
            if self.out.text.len() > MOST_TEXT_BYTES {
                return Err(Error::new(
                    "the listing exceeds the limit of 1 GiB; choose a kernel with --kernel",
                ));
            }
        }
        self.decoded = decoded;
        if self.extent == Extent::Whole {
            self.print_descriptors();
            self.print_data()?;
            self.print_undefined();
            let program = &self.out.program;
            let kernels = self.decoded.iter().filter_map(|function| {
                let listed = program.label_name(program.functions[function.index].name?);
                Some((&*object.functions[function.id.0].name, listed))
            });
            object.metadata.write(&mut self.out.text, kernels);
        }
        Ok(())
    }

    fn print_function(&mut self, decoded: &DecodedFunction) -> Result<()> {
        let (object, start) = (self.object, self.object.functions[decoded.id.0].address);
        let function = &self.out.program.functions[decoded.index];
        let (ids, mut name) = (function.ids(), String::new());
        function.name.into_iter().for_each(|label| self.out.program.write_label(&mut name, label));
        let (is_kernel, is_typed) = (function.descriptor.is_some(), function.kind != FunctionKind::Fragment);
        self.out.text.push_str("\n\t.text\n");
        if !self.print_linkage(start, &name) && is_kernel {
            _ = writeln!(self.out.text, "\t.globl {name}");
        }
        _ = writeln!(self.out.text, "\t.p2align {}", if is_kernel { 8 } else { 2 });
        if is_typed {
            _ = writeln!(self.out.text, "\t.type {name},@function");
        }
        let labels: Vec<_> =
            self.labels.range(start..decoded.end).map(|(&address, &label)| (address, label)).collect();
        let (mut labels, mut rows) =
            (labels.into_iter().peekable(), object.lines.rows_in(start, decoded.end));
        let (mut location, mut row_file) = (DebugLocation::default(), None);
        for id in ids {
            if self.out.program.is_second_half(id) {
                continue;
            }
            let address = self.address(id);
            while let Some((at, label)) = labels.next_if(|&(at, _)| at <= address) {
                if at == address {
                    self.out.program.write_label(&mut self.out.text, label);
                    self.out.text.push_str(":\n");
                }
            }
            let passed = rows.iter().take_while(|&&(at, _)| at <= address).count();
            if let Some(&(_, next)) = rows[..passed].last() {
                let is_new_file = next.line != 0 && row_file.replace(next.file) != Some(next.file);
                let file = if is_new_file { self.print_file(next.file) } else { location.file };
                let next = DebugLocation { file, ..next };
                if std::mem::replace(&mut location, next) != next {
                    self.print_location(id, next);
                }
            }
            rows = &rows[passed..];
            self.print_instruction(id, address)?;
        }
        _ = writeln!(self.out.text, "\t.size {name}, .-{name}");
        Ok(())
    }

    /// For the symbol at an address, which the listing calls `name`. Tells whether there is one.
    pub(super) fn print_linkage(&mut self, address: u64, name: &str) -> bool {
        let symbol = self.object.elf.symbols_in(address, address + 1).first();
        for directive in symbol.into_iter().flat_map(|symbol| symbol.linkage).flatten() {
            _ = writeln!(self.out.text, "\t{directive} {name}");
        }
        symbol.is_some()
    }

    /// Returns the number that the listing gives a file of the line table.
    fn print_file(&mut self, index: u32) -> u32 {
        let out = &mut *self.out;
        let (path, next) = (&self.object.lines.files[index as usize], out.files.len() as u32 + 1);
        let number = out.files.get(path).copied().unwrap_or(next);
        if number == next {
            out.files.insert(path.clone(), next);
            _ = writeln!(out.text, "\t.file {next} \"{path}\"");
        }
        out.program.debug_files.entry(number).or_insert_with(|| path.clone());
        number
    }

    fn print_location(&mut self, id: InstId, location: DebugLocation) {
        self.out.text.push_str("\t.loc");
        for number in [location.file, location.line, location.column] {
            self.out.text.extend([" ", itoa::Buffer::new().format(number)]);
        }
        self.out.text.push('\n');
        self.out.program.set_debug_location(id, location);
    }

    fn print_instruction(&mut self, id: InstId, address: u64) -> Result<()> {
        let (elf, program, text) = (&self.object.elf, &mut self.out.program, &mut self.out.text);
        text.push('\t');
        let start = text.len();
        let known = &self.texts[id.index() - self.first.index()];
        match program.form(id).is_none().then(|| program.opaque(id)).flatten() {
            Some(Opaque::Data { bytes } | Opaque::Table { bytes }) => {
                write_directive(text, elf.bytes_at(address, bytes.into())?)
            }
            _ if known.is_empty() => program.write_instruction(text, id),
            _ => text.push_str(&self.cache.text[known.start as usize..known.end as usize]),
        }
        program.set_origin(id, Span::new(start, text.len()).into());
        text.push_str(&PADDING[(text.len() - start).min(PADDING.len())..]);
        text.push_str(" // ");
        write_hex(text, elf.listed(address), 12);
        // The reader takes the encoding of a line that the assembler would refuse.
        if self.unspellable.binary_search(&id).is_ok() {
            text.push(':');
            let bytes = elf.bytes_at(address, program.size(id).unwrap_or(4).into()).unwrap_or_default();
            for &word in bytes.as_chunks().0 {
                text.push(' ');
                write_hex(text, u32::from_le_bytes(word).into(), 8);
            }
        }
        text.push('\n');
        Ok(())
    }

    fn print_descriptors(&mut self) {
        let program = &self.out.program;
        for function in self.decoded.iter().map(|decoded| &program.functions[decoded.index]) {
            if let (Some(descriptor), Some(label)) = (&function.descriptor, function.name) {
                let mut name = String::new();
                program.write_label(&mut name, label);
                self.out.text.push('\n');
                write_descriptor(&mut self.out.text, &name, descriptor.fields());
                self.out.text.push('\n');
            }
        }
    }

    fn print_undefined(&mut self) {
        let program = &self.out.program;
        for &label in self.undefined.values().chain(self.labels.values()) {
            if program.definition(label) == Definition::Undefined {
                self.out.text.push_str("\t.globl ");
                write_name(&mut self.out.text, program.label_name(label));
                self.out.text.push('\n');
            }
        }
    }
}

/// With at least so many digits. `fmt` would take longer than decoding the instruction.
fn write_hex(out: &mut String, value: u64, digits: u32) {
    let digits = digits.max((value | 1).ilog2() / 4 + 1) as usize;
    let all: [u8; 16] =
        std::array::from_fn(|at| b"0123456789ABCDEF"[(value >> (60 - 4 * at) & 0xf) as usize]);
    out.push_str(&str::from_utf8(&all).unwrap_or_default()[16 - digits..]);
}
