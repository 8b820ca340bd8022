//! Inline assembly in the listing. The wait analysis gets its instructions, and the listing its own text,
//! cut at each instruction so that waits can stand between them.

use std::fmt::Write;

use wavefence_asm::read_inline;
use wavefence_isa::{Half, Operand};
use wavefence_machine::InstId;
use wavefence_text::{Severity, Span};
use wavefence_waitcnt::Plan;

use super::{InlineText, MachineFunction, Mark, MarkKind};
use crate::code::Piece;
use crate::limit;
use crate::refusal::{Refusal, Result};

/// `unique` stands for [`Piece::Unique`].
pub fn filled_in(pieces: &[Piece], operands: &[Operand], unique: u64) -> String {
    let mut text = String::new();
    for piece in pieces {
        // Writing to a `String` cannot fail.
        let _ = match *piece {
            Piece::Text(ref own) => text.write_str(own),
            Piece::Unique => write!(text, "{unique}"),
            Piece::Arg(index) => match operands[index] {
                Operand::Register { range, half: Some(Half::Low), .. } => write!(text, "{range}.l"),
                operand => operand.registers().try_for_each(|range| write!(text, "{range}")),
            },
        };
    }
    text
}

impl MachineFunction {
    pub(super) fn add_inline(&mut self, text: &str, span: Span, extra: u32) -> Result<()> {
        let first = self.program.end();
        let within_limit = |bytes| limit::INLINE_EXPANSION.check(bytes).map_err(|refusal| refusal.at(span));
        within_limit(self.expanded_bytes)?;
        let read = read_inline(&mut self.program, text, span);
        self.expanded_bytes += read.expanded_bytes;
        within_limit(self.expanded_bytes)?;
        if let Some(error) = read.diagnostics.iter().find(|it| it.severity == Severity::Error) {
            return Err(Refusal::invalid(format!("in this inline assembly: {}", error.message)).at(span));
        }
        self.extras.resize(self.program.len(), extra);
        self.add_lines(first, ";;#ASMSTART", span);
        let mut done = 0;
        for (number, id) in self.program.ids_from(first).enumerate() {
            // With a macro or a repeat, the whole text stands for the first instruction.
            let start = read.starts.as_ref().map_or(0, |starts| starts[number]).max(done);
            let end = match &read.starts {
                Some(starts) if starts[number] < done => done,
                Some(_) => text[start..].find('\n').map_or(text.len(), |length| start + length),
                None => text.len(),
            };
            self.add_lines(id, &text[done..start], span);
            self.inline_texts.push(InlineText { inst: id, text: indented(&text[start..end]) });
            done = end;
        }
        self.add_lines(self.program.end(), &format!("{}\n;;#ASMEND", &text[done..]), span);
        Ok(())
    }

    fn add_lines(&mut self, before: InstId, text: &str, span: Span) {
        if !text.trim().is_empty() {
            self.marks.push(Mark { before, span, kind: MarkKind::Inline(indented(text)) });
        }
    }

    pub(super) fn check_inline(&self, plan: &Plan) -> Result<()> {
        let texts = &self.inline_texts;
        let is_covered =
            |id| texts.binary_search_by_key(&id, |it| it.inst).is_ok_and(|at| texts[at].text.is_empty());
        match plan.insertions.iter().find(|insertion| is_covered(insertion.before)) {
            Some(insertion) => Err(Refusal::unsupported(
                "inline assembly that has a macro or a repeat, and lacks a wait within,",
            )
            .at(self.program.origin(insertion.before).span)),
            None => Ok(()),
        }
    }
}

fn indented(text: &str) -> String {
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .map(|line| format!("\t{line}"))
        .collect::<Vec<_>>()
        .join("\n")
}
