//! A module as text.
//!
//! A [`Module`] holds only what bears on code generation, and printing must lose nothing. So an instruction is
//! spelled from the module where the module holds all of it, and the rest is copied from the source token by
//! token: calls, whatever names a structure, metadata, and all that stands outside a function's body. Comments
//! are left out, and the order and the names stay.

mod instruction;
mod names;

use wavefence_text::Span;

use crate::lexer::{Kind, Lexer};
use crate::{Function, InstId, Module};
pub(crate) use instruction::Speller;

/// Text that LLVM takes for the same module.
pub fn print(module: &Module) -> String {
    print_with_origins(module).0
}

/// Also gives, for each line, the offset in the source that it comes from; none for an empty line.
pub fn print_with_origins(module: &Module) -> (String, Vec<Option<u32>>) {
    let mut printer =
        Printer { source: module.source, out: String::new(), origins: Vec::new(), at: module.span.start };
    for function in module.functions.iter().filter(|function| !function.blocks.is_empty()) {
        printer.function(module, function);
    }
    printer.copy_until(module.span.end);
    if !printer.out.is_empty() {
        printer.out.push('\n');
    }
    (printer.out, printer.origins)
}

struct Printer<'a> {
    source: &'a str,
    out: String,
    origins: Vec<Option<u32>>,
    /// The end of what has been printed, in the source.
    at: u32,
}

impl Printer<'_> {
    fn function(&mut self, module: &Module, function: &Function) {
        let speller = Speller::new(module, function);
        for (index, inst) in function.insts.iter().enumerate() {
            let Some(text) = speller.instruction(InstId::new(index)) else { continue };
            self.copy_until(inst.span.start);
            self.write(&text, Span { end: metadata_start(self.source, inst.span), ..inst.span });
        }
    }

    fn copy_until(&mut self, end: u32) {
        for token in Lexer::new(self.source, Span { start: self.at, end }).tokens() {
            self.write(&self.source[token.span.range()], token.span);
        }
    }

    /// Writes text in place of a span, after the line break or blank that the source has before it.
    fn write(&mut self, text: &str, span: Span) {
        let gap = &self.source[self.at as usize..span.start as usize];
        if self.out.is_empty() || gap.contains(['\n', '\r']) {
            if !self.out.is_empty() {
                self.out.push('\n');
                if text == "define" || has_empty_line(gap) {
                    self.out.push('\n');
                    self.origins.push(None);
                }
            }
            if gap.ends_with(|c| c != '\n' && c != '\r' && c != '\u{feff}') {
                self.out.push_str("  ");
            }
            self.origins.push(Some(span.start));
        } else if !gap.is_empty() {
            self.out.push(' ');
        }
        self.out.push_str(text);
        self.origins.extend(text.matches('\n').map(|_| Some(span.start)));
        self.at = span.end;
    }
}

/// A part of the source on one line, without its comments.
fn copy(source: &str, span: Span) -> String {
    let (mut text, mut end) = (String::new(), span.start);
    for token in Lexer::new(source, span).tokens() {
        text.extend([if token.span.start > end { " " } else { "" }, &source[token.span.range()]]);
        end = token.span.end;
    }
    text
}

fn has_empty_line(gap: &str) -> bool {
    gap.split_inclusive('\n').skip(1).any(|line| line.ends_with('\n') && line.trim().is_empty())
}

/// Where an instruction ends, before the comma of its first attachment.
fn metadata_start(source: &str, span: Span) -> u32 {
    let mut ends = [span.start; 2];
    for token in Lexer::new(source, span).tokens() {
        if token.kind == Kind::MetadataName {
            return ends[0];
        }
        ends = [ends[1], token.span.end];
    }
    span.end
}
