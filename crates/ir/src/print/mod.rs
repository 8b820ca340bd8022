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
            let Some(mut text) = speller.instruction(InstId::new(index)) else { continue };
            self.copy_until(inst.span.start);
            for attachment in attachments(self.source, inst.span) {
                text.extend([", ", &without_comments(self.source, attachment)]);
            }
            self.write(&text, inst.span);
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
pub fn without_comments(source: &str, span: Span) -> String {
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

/// The attachments that are written on an instruction, in the order in which LLVM prints them.
fn attachments(source: &str, span: Span) -> Vec<Span> {
    let (mut found, mut depth, mut after_comma) = (Vec::<Span>::new(), 0, false);
    for token in Lexer::new(source, span).tokens() {
        match token.kind {
            Kind::Mark(b'(' | b'{') => depth += 1,
            Kind::Mark(b')' | b'}') => depth -= 1,
            Kind::MetadataName if depth == 0 && after_comma => found.push(token.span),
            _ => {}
        }
        after_comma = token.kind == Kind::Mark(b',');
        if let Some(last) = found.last_mut().filter(|_| !after_comma) {
            last.end = token.span.end;
        }
    }
    found.sort_by_cached_key(|&attachment| {
        let name = &source[Lexer::new(source, attachment).next_token().span.range()][1..];
        BUILT_IN_METADATA.split(' ').position(|known| known == name).unwrap_or(usize::MAX)
    });
    found
}

/// These come first, in this order.
const BUILT_IN_METADATA: &str = "dbg tbaa prof fpmath range tbaa.struct invariant.load alias.scope noalias \
    nontemporal llvm.mem.parallel_loop_access nonnull dereferenceable \
    dereferenceable_or_null make.implicit unpredictable invariant.group align \
    llvm.loop callees irr_loop llvm.access.group callback \
    llvm.preserve.access.index noundef annotation nosanitize memprof callsite \
    pcsections DIAssignID coro.outside.frame mmra noalias.addrspace callee_type \
    nofree captures alloc_token";
