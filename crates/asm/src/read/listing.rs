//! What disassemblers print around the instructions: headers, addresses and prose.
//!
//! In every dialect a bare instruction or label is code, since people and `fix` add such lines.

use wavefence_isa::{Opcode, Suffix};
use wavefence_text::is_blank;

use super::cursor::Cursor;
use super::data_in_code::Item;
use super::directives::lower_case;
use super::encodings::Trust;
use super::problem::Parse;
use super::symbols::{Declared, SymbolId};
use super::{Dialect, Reader, addresses};
use wavefence_machine::{InstId, Opaque};

/// How many instructions are looked at for the marks of a listing.
const SAMPLE: usize = 64;

#[derive(Default)]
pub(super) struct Listing {
    /// Whether an RGA shader has begun and not ended.
    in_shader: bool,
    /// Whether each CLRX kernel has a `.text` of its own, with no label.
    has_code_per_kernel: bool,
    kernel: Option<SymbolId>,
    /// Whether CLRX's configuration asks for wave32.
    pub in_wave32: bool,
    /// The labels whose names the next function may use again.
    local_labels: Vec<SymbolId>,
}

pub(super) fn dialect_of(text: &str) -> Dialect {
    let (mut cursor, mut instructions, mut has_directives) = (Cursor::over(text), 0, false);
    while !cursor.is_done() && instructions < SAMPLE {
        let has_address = addresses::in_front(cursor.rest()).is_some();
        let is_comment = cursor.at_statement_end();
        let mut ahead = cursor;
        let word = ahead.word();
        let line = { cursor }.rest_of_line();
        match word {
            _ if is_comment => {}
            _ if after_debugger_address(line).is_some() => return Dialect::Debugger,
            _ if is_objdump_header(line) || symbol_header(line).is_some() => return Dialect::Objdump,
            ".rocm" | ".amdcl2" | ".amd" | ".gallium" | ".rawcode" | ".gpu" => return Dialect::Clrx,
            "shader" if ahead.name().is_ok() && ahead.at_statement_end() => return Dialect::Rga,
            "asic" if ahead.peek() == b'(' => return Dialect::Rga,
            ".macro" | ".set" | ".include" | ".amdgcn_target" | ".globl" | ".type"
                if instructions == 0 && !has_address =>
            {
                has_directives = true;
                instructions = SAMPLE;
            }
            _ if word.starts_with('.') => has_directives |= ahead.peek() != b':',
            _ if is_mnemonic(word) => {
                instructions += 1;
                ahead.rest_of_statement();
                match addresses::behind(ahead.rest_of_line()) {
                    _ if has_directives => {}
                    _ if has_address => return Dialect::Clrx,
                    Some(listed) if listed.address.is_some() => return Dialect::Objdump,
                    Some(_) => return Dialect::Aco,
                    None => {}
                }
            }
            _ => {}
        }
        cursor.skip_statement();
    }
    Dialect::Source
}

/// Whether a word is meant as an instruction, be it a known one or not.
pub(super) fn is_mnemonic(word: &str) -> bool {
    const UNITS: [&str; 9] = ["s", "v", "ds", "buffer", "tbuffer", "flat", "global", "scratch", "image"];
    let word = lower_case(word);
    let has_unit = word.split_once('_').is_some_and(|(unit, _)| UNITS.contains(&unit));
    (has_unit && !word.contains('.')) || Opcode::named(Suffix::split(&word).0).is_some()
}

fn is_objdump_header(line: &str) -> bool {
    let is_format =
        |(_, format): (&str, &str)| format.trim_start_matches(is_blank).starts_with("file format ");
    line.starts_with("Disassembly of section") || line.rsplit_once(':').is_some_and(is_format)
}

/// The name in `0000000000001000 <k>:`, in `0000000000001000 k:` or in `<k>:`.
fn symbol_header(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_hexdigit());
    let has_address = line.len() - rest.len() >= 8 && rest.starts_with(is_blank);
    let name = if has_address { rest } else { line }.trim_matches(is_blank).strip_suffix(':')?;
    name.strip_prefix('<').and_then(|name| name.strip_suffix('>')).or(has_address.then_some(name))
}

/// What follows `=> 0x7f0000001008 <+8>:`.
fn after_debugger_address(line: &str) -> Option<&str> {
    let line = line.strip_prefix("=>").unwrap_or(line).trim_start_matches(is_blank);
    let rest = line.strip_prefix("0x")?.trim_start_matches(|c: char| c.is_ascii_hexdigit() || is_blank(c));
    if rest.starts_with('<') {
        return rest.split_once(">:").map(|(_, code)| code);
    }
    // A row of a memory dump starts in the same way.
    rest.strip_prefix(':').filter(|rest| is_mnemonic(Cursor::over(rest.trim_start_matches(is_blank)).word()))
}

/// Whether a tool made this name up for a place in a function: `BB3`, `L0`, `label_01A4`.
fn is_local_name(name: &str) -> bool {
    let number = ["BB", ".LBB", "L", "_L", "label_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    number.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()))
}

impl Reader<'_> {
    /// Passes over what stands before a statement, and tells whether the line has none.
    pub(super) fn listing_line(&mut self, cursor: &mut Cursor) -> Parse<bool> {
        if cursor.at_statement_end() || cursor.rest().starts_with("/*") {
            return Ok(false);
        }
        let (start, mut ahead) = (cursor.at, *cursor);
        let word = ahead.word();
        let is_label = ahead.eat(b':');
        if !is_label && is_mnemonic(word) && ahead.skip_blanks() != b'=' {
            return Ok(false);
        }
        let line = cursor.rest_of_line().trim_end_matches(is_blank);
        let span = cursor.view.span(start..start + line.len());
        if let Some(code) = after_debugger_address(line) {
            cursor.at = start + line.len() - code.len();
            return Ok(false);
        } else if let Some(name) = symbol_header(line) {
            self.listed_label(name, cursor, start)?;
        } else if is_label && !word.is_empty() && ahead.at_statement_end() {
            self.listed_label(word, cursor, start)?;
        } else if let Some(section) = line.strip_prefix("Disassembly of section ") {
            self.enter_section(section.trim_end_matches(':'));
        } else if line.starts_with("Disassembly for function") || line.starts_with("Dump of assembler code") {
            self.end_function();
        } else if ["...", "…", "<unknown>", "(invalid instruction)"].iter().any(|mark| line.starts_with(mark))
        {
            // What is unknown to another disassembler may be known here.
            let bytes =
                addresses::behind(line.trim_start_matches(|c| !matches!(c, '/' | ';'))).map(|it| it.encoding);
            if let Some(bytes) = bytes.filter(|_| self.encodings.trust == Trust::Always) {
                self.decode_data(&bytes, &[Item::unnamed(bytes.len())], span)?;
            } else if self.program.falls_into(self.program.end()) {
                let bytes = if line.starts_with(['<', '(']) { 4 } else { 0 };
                self.program.push_opaque(Opaque::Data { bytes }, self.origin(span));
            }
        } else if let Some(count) = line.strip_prefix("(then repeated ") {
            self.repeat_last(Cursor::over(count).small_decimal().unwrap_or(0), span)?;
        } else if self.dialect == Dialect::Rga && word == "shader" {
            self.end_function();
            self.forget_local_labels();
            let name = ahead.name()?;
            self.define_label(name, span)?;
            self.declare(name, Declared::Function);
            self.listing.in_shader = true;
        } else if self.dialect == Dialect::Rga && word == "end" {
            self.end_function();
            self.listing.in_shader = false;
        } else if self.dialect == Dialect::Rga && ahead.eat(b'(') {
            if word == "wave_size" {
                self.state_wave_size(ahead.small_decimal() == Some(32));
            }
        } else {
            let is_prose = match self.dialect {
                _ if is_label && {
                    ahead.skip_blanks();
                    is_mnemonic(ahead.word())
                } =>
                {
                    false
                }
                Dialect::Debugger | Dialect::Aco => !word.starts_with('.') && !hides_instruction(line),
                Dialect::Rga => !self.listing.in_shader && !hides_instruction(line),
                Dialect::Objdump => is_objdump_header(line) || line.contains("R_AMDGPU_"),
                Dialect::Source | Dialect::Clrx => false,
            };
            cursor.at = if is_prose { cursor.at } else { start };
            return Ok(is_prose);
        }
        Ok(true)
    }

    fn listed_label(&mut self, name: &str, cursor: &Cursor, start: usize) -> Parse<()> {
        // ACO numbers the blocks of each shader from 0, and llvm-objdump the labels of each function.
        if self.dialect == Dialect::Aco && name == "BB0" {
            self.end_function();
        }
        if name == "BB0" || (self.dialect == Dialect::Objdump && !is_local_name(name)) {
            self.forget_local_labels();
        }
        let is_reused = is_local_name(name) && (self.dialect != Dialect::Objdump || name.starts_with('L'));
        self.define_label(name, cursor.span_since(start))?;
        self.listing.local_labels.extend(self.symbols.find(name).filter(|_| is_reused));
        Ok(())
    }

    fn forget_local_labels(&mut self) {
        self.listing.local_labels.drain(..).for_each(|id| self.symbols.forget(id));
    }

    /// ACO prints a run of equal instructions once.
    fn repeat_last(&mut self, count: u32, span: wavefence_text::Span) -> Parse<()> {
        let last = InstId(self.program.end().0.saturating_sub(1));
        let Some(inst) = self.program.ids().next_back().and_then(|id| self.program.instruction(id)) else {
            return Ok(());
        };
        let (form, operands, modifiers) = (inst.form, inst.operands.to_vec(), *inst.modifiers);
        for _ in 0..count {
            self.check_size(span)?;
            self.program.push(form, &operands, &modifiers, self.program.origin(last));
        }
        Ok(())
    }

    /// Reads a directive that means something else to CLRX, and tells whether it was one.
    pub(super) fn clrx_directive(&mut self, cursor: &mut Cursor, name: &str) -> Parse<bool> {
        match name {
            ".rocm" | ".amdcl2" | ".amd" | ".gallium" | ".rawcode" | ".gpu" | ".config" | ".main" => {
                self.listing.has_code_per_kernel |= name.starts_with(".amd");
                self.enter_section(".note");
            }
            ".kernel" => {
                let kernel = cursor.name()?;
                self.declare(kernel, Declared::Kernel);
                self.listing.kernel = self.symbols.find(kernel);
                self.enter_section(".note");
            }
            ".wavefront_size" | ".wave32" => {
                self.forget_statements();
                self.listing.in_wave32 = name == ".wave32" || self.constant(cursor)? == 32
            }
            ".globaldata" | ".rwdata" | ".bssdata" => self.enter_section(".data"),
            ".text" => {
                self.enter_section(name);
                if let Some(kernel) = self.listing.kernel.take().filter(|_| self.listing.has_code_per_kernel)
                {
                    self.place_label(kernel);
                }
            }
            // The room for a kernel's header.
            ".skip" => return Ok(self.program.follows_padding(self.program.end())),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// LLVM's name for a mnemonic that CLRX or AMD's own tools spell otherwise.
pub(super) fn respelled(name: &str) -> Option<Opcode> {
    match name {
        "s_waitcnt_decptr" => Opcode::named("s_waitcnt_depctr"),
        _ if name.starts_with("v_cmp") => {
            Opcode::named(&name.replace("_lg_", "_ne_").replace("_tru_", "_t_"))
        }
        _ => None,
    }
}

/// Whether a line that is no statement has an instruction behind a diff's sign or a line number.
fn hides_instruction(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit() || is_blank(c) || "+->|=".contains(c));
    let mut cursor = Cursor::over(rest);
    Opcode::named(Suffix::split(cursor.word()).0).is_some()
        && !matches!(cursor.skip_blanks(), b'(' | b':' | b'=')
}
