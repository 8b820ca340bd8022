//! Prints a function's instructions, with its labels, comments and reasons.

use std::ops::Range;

use wavefence_ir::Function;

use super::writer::Writer;
use crate::emit::{MachineFunction, Mark, MarkKind};

/// Where a function's body is in the listing. It is empty where the listing is text alone.
#[derive(Default)]
pub struct BodyLines {
    pub first: u32,
    pub insts: Vec<Range<u32>>,
    pub marks: Vec<Range<u32>>,
}

pub fn write_body(out: &mut Writer, source: &Function, function: &MachineFunction, lines: &mut BodyLines) {
    let program = &function.program;
    lines.first = out.next_line();
    lines.insts.clear();
    lines.marks.clear();
    let mut marks = function.marks.iter().peekable();
    let mut inline_texts = function.inline_texts.iter().peekable();
    for id in program.ids().chain([program.end()]) {
        while let Some(mark) = marks.next_if(|mark| mark.before == id) {
            let start = out.next_line();
            write_mark(out, source, function, mark);
            lines.marks.extend(out.explains().then(|| start..out.next_line()));
        }
        if id == program.end() {
            break;
        }
        let start = out.next_line();
        out.set_source(Some(program.origin(id).span));
        match inline_texts.next_if(|inline| inline.inst == id) {
            Some(inline) if inline.text.is_empty() => {}
            Some(inline) => out.put(&inline.text),
            None => out.put_line(|text| {
                text.push('\t');
                program.write_instruction(text, id);
            }),
        }
        lines.insts.extend(out.explains().then(|| start..out.next_line()));
    }
    for explanation in &function.explanations {
        if !out.explains() {
            return;
        }
        let own = explanation
            .comment
            .map_or_else(|| &lines.insts[explanation.inst.index()], |mark| &lines.marks[mark as usize]);
        let producer_line = explanation.why.producer().map(|id| lines.insts[id.index()].end - 1);
        out.explain(own.end - 1, &explanation.why, program, producer_line);
    }
}

fn write_mark(out: &mut Writer, source: &Function, function: &MachineFunction, mark: &Mark) {
    match &mark.kind {
        &MarkKind::Block { label, source: block } => {
            let block = block.map(|block| &source[block]).filter(|block| !block.name.is_empty());
            if label.is_none() && block.is_none() {
                return;
            }
            out.set_source(block.map(|block| block.span));
            out.put_line(|text| {
                if let Some(label) = label {
                    function.program.write_label(text, label);
                    text.push_str(if block.is_some() { ": " } else { ":" });
                }
                if let Some(block) = block {
                    text.push_str("; %");
                    text.extend(block.name.chars().filter(|letter| !letter.is_control()));
                }
            });
        }
        MarkKind::Inline(text) => {
            out.set_source(Some(mark.span));
            out.put(text);
        }
        MarkKind::Pseudo { comment: Some(text), .. } => {
            out.set_source(Some(mark.span));
            out.put_all(&["\t; ", text]);
        }
        MarkKind::Pseudo { comment: None, .. } => {}
    }
}
