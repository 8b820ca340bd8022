//! Prints instructions with their labels and symbols, as llc does.

use std::fmt::{self, Write};

use wavefence_isa::Operand;

use crate::{InstId, LabelId, Opaque, Part, Program, Reference};

/// Appends the name of a symbol, in quotes where it needs them.
pub fn write_name(out: &mut String, name: &str) {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
    if name.starts_with(|first: char| !first.is_ascii_digit() && first != '$') && name.bytes().all(is_plain) {
        return out.push_str(name);
    }
    let escaped = name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    out.extend(["\"", &escaped, "\""]);
}

impl Program {
    /// Appends an instruction, with no indentation and no line end. Either half of a dual
    /// instruction gives the pair.
    pub fn write_instruction(&self, out: &mut String, id: InstId) {
        let first = InstId(id.0 - u32::from(self.is_second_half(id)));
        self.write_half(out, first);
        if self.is_second_half(first.next()) {
            out.push_str(" :: ");
            self.write_half(out, first.next());
        }
    }

    pub fn instruction_text(&self, id: InstId) -> String {
        let mut text = String::new();
        self.write_instruction(&mut text, id);
        text
    }

    /// Appends a label's name, in quotes where it needs them. One with no name gets one.
    pub fn write_label(&self, out: &mut String, label: LabelId) {
        match self.label_name(label) {
            "" => out.extend([".Ltarget", &label.0.to_string()]),
            name => write_name(out, name),
        }
    }

    fn write_half(&self, out: &mut String, id: InstId) {
        let Some(inst) = self.instruction(id) else {
            return match self.opaque(id) {
                Some(Opaque::Data { bytes } | Opaque::Table { bytes }) => {
                    out.extend(["; ", &bytes.to_string(), " bytes of data"])
                }
                Some(Opaque::Unreadable) | None => out.push_str("; unreadable"),
            };
        };
        inst.form.write(out, inst.operands, inst.modifiers, &self.target, |out, operand| match operand {
            Operand::Label(label) => self.write_label(out, LabelId(label)),
            Operand::Text(index) => self.write_reference(out, self.reference(index)),
            _ => {}
        });
    }

    fn write_reference(&self, out: &mut String, reference: &Reference) {
        let write_addend = |out: &mut String, addend: i64| {
            if addend != 0 {
                // Writing to a `String` cannot fail.
                let _ = write!(out, "{addend:+}");
            }
        };
        match *reference {
            Reference::Symbol { label, relocation, addend } => {
                self.write_label(out, label);
                out.push_str(relocation.suffix());
                write_addend(out, addend);
            }
            Reference::Distance { to, from, addend, part } => {
                let (open, close) = match part {
                    Part::Whole => ("", ""),
                    Part::Low => ("(", ")&4294967295"),
                    Part::High => ("(", ")>>32"),
                };
                out.push_str(open);
                self.write_label(out, to);
                out.push('-');
                self.write_label(out, from);
                write_addend(out, addend);
                out.push_str(close);
            }
            Reference::Other(ref text) => out.push_str(text),
        }
    }
}

/// The code alone: each label and each instruction on a line.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut labels: Vec<_> =
            self.labels().filter_map(|label| Some((self.position(label)?, label))).collect();
        labels.sort_unstable();
        let mut labels = labels.into_iter().peekable();
        let mut out = String::new();
        for id in self.ids().chain([self.end()]) {
            while let Some((_, label)) = labels.next_if(|&(position, _)| position == id) {
                self.write_label(&mut out, label);
                out.push_str(":\n");
            }
            if id != self.end() && !self.is_second_half(id) {
                out.push('\t');
                self.write_instruction(&mut out, id);
                out.push('\n');
            }
        }
        f.write_str(&out)
    }
}
