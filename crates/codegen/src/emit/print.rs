//! Prints a function's instructions with the lines that the wait analysis adds, and words their reasons.

use std::fmt;

use wavefence_ir::Function;
use wavefence_machine::InstId;
use wavefence_text::{ReasonKind, Span};
use wavefence_waitcnt::{Addition, Cause, Insertion, Plan, Subject};

use super::lower::{Lowered, Mark};
use super::writer::Writer;
use crate::code::{Code, Inst, Op, Request};
use crate::memory_model;

struct Printer<'a, 'w> {
    out: &'a mut Writer<'w>,
    function: &'a Function<'a>,
    code: &'a Code,
    lowered: &'a Lowered,
    plan: &'a Plan,
    /// The reasons that name a producer, which may stand later.
    producers: Vec<(usize, InstId)>,
}

struct Line(u32);

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.0)
    }
}

/// What some lines of the listing are.
#[derive(Clone, Copy)]
pub enum Printed {
    Head,
    Mark(Mark),
    /// An index into the plan's insertions.
    Insertion(usize),
    Instruction,
}

/// With `traces`, returns all that was printed, each with the number of its last line.
pub fn body(
    out: &mut Writer,
    function: &Function,
    code: &Code,
    lowered: &Lowered,
    plan: &Plan,
    traces: bool,
) -> Vec<(Printed, u32)> {
    let mut printed = Vec::new();
    let mut trace = |what, out: &Writer| {
        if traces {
            printed.push((what, out.last_line()));
        }
    };
    trace(Printed::Head, out);
    let mut printer = Printer { out, function, code, lowered, plan, producers: Vec::new() };
    let (program, mut lines) = (&lowered.program, Vec::new());
    let mut marks = lowered.marks.iter().peekable();
    let mut insertions = plan.insertions.iter().enumerate().peekable();
    let mut dropped = plan.dropped.iter().filter(|dropped| dropped.is_whole).peekable();
    for id in program.ids().chain([program.end()]) {
        while let Some(&(_, mark)) = marks.next_if(|mark| mark.0 == id) {
            let is_dropped =
                matches!(mark, Mark::Note(index) if dropped.next_if(|it| it.tag as usize == index).is_some());
            printer.mark(mark, is_dropped);
            trace(Printed::Mark(mark), printer.out);
        }
        while let Some((index, insertion)) = insertions.next_if(|(_, insertion)| insertion.before == id) {
            printer.insertion(insertion);
            trace(Printed::Insertion(index), printer.out);
        }
        if id != program.end() {
            printer.instruction(id);
            trace(Printed::Instruction, printer.out);
            lines.extend(printer.out.explains().then(|| printer.out.last_line()));
        }
    }
    let producers = printer.producers;
    if out.explains() {
        producers.into_iter().for_each(|(reason, id)| out.set_producer(reason, lines[id.index()]));
    }
    printed
}

impl<'a> Printer<'a, '_> {
    fn span_of(&self, id: InstId) -> Span {
        let program = &self.lowered.program;
        if id == program.end() { self.function.name_span } else { program.origin(id).span }
    }

    fn request(&self, index: usize) -> Option<(&'a Inst, &'a Request)> {
        let inst = &self.code.insts[index];
        if let Op::Request(request) = inst.op {
            Some((inst, &self.code.requests[request as usize]))
        } else {
            None
        }
    }

    fn instruction(&mut self, id: InstId) {
        let span = self.span_of(id);
        self.out.from(Some(span));
        match self.lowered.own_text(id) {
            Some("") => {}
            Some(text) => self.out.put(text),
            None => self.out.put_line(|text| {
                text.push('\t');
                self.lowered.program.write_instruction(text, id);
            }),
        }
        self.own_reasons(self.lowered.extras[id.index()], span);
    }

    fn own_reasons(&mut self, extra: u32, span: Span) {
        if self.out.explains() {
            for reason in &self.code.extras[extra as usize].reasons {
                let index = self.out.explain(reason.kind, reason.text(), Some(span));
                self.out.suggest(index, &reason.suggestions);
            }
        }
    }

    fn mark(&mut self, mark: Mark, is_dropped: bool) {
        match mark {
            Mark::Block { label, source } => {
                let source = source.map(|block| &self.function[block]).filter(|block| !block.name.is_empty());
                if label.is_none() && source.is_none() {
                    return;
                }
                self.out.from(source.map(|block| block.span));
                self.out.put_line(|text| {
                    if let Some(label) = label {
                        self.lowered.program.write_label(text, label);
                        text.push_str(if source.is_some() { ": " } else { ":" });
                    }
                    if let Some(block) = source {
                        text.push_str("; %");
                        text.extend(block.name.chars().filter(|letter| !letter.is_control()));
                    }
                });
            }
            Mark::Inline(index, span) => {
                self.out.from(Some(span));
                self.out.put(&self.lowered.inline_lines[index]);
            }
            Mark::Note(index) => {
                let inst = &self.code.insts[index];
                self.out.from(Some(inst.span));
                if let Op::Comment(text) = inst.op {
                    self.out.put_all(&["\t; ", &self.code.texts[text as usize]]);
                    self.own_reasons(inst.extra, inst.span);
                } else if let Some((_, request)) = self.request(index).filter(|(_, it)| it.marking.is_some())
                {
                    self.out.put_all(&["\t; ", &request.text()]);
                } else if let Some((_, request)) =
                    self.request(index).filter(|(_, request)| is_dropped && !request.wait.is_empty())
                    && let Some(cause @ (memory_model::Cause::Release(_) | memory_model::Cause::Acquire(_))) =
                        request.reason.cause
                {
                    self.out.put("\t; nothing to wait for");
                    if self.out.explains() {
                        let wait = request.text();
                        let text = format!("`{wait}`, for {cause}: none of it can be in flight");
                        self.out.explain(ReasonKind::Dropped, text, Some(inst.span));
                    }
                }
            }
        }
    }

    fn insertion(&mut self, insertion: &Insertion) {
        let causes = self.plan.causes(insertion);
        let requested = causes.iter().find_map(|cause| match *cause {
            Cause::Request { tag, .. } => self.request(tag as usize),
            _ => None,
        });
        self.out.from(Some(requested.map_or(self.span_of(insertion.before), |(inst, _)| inst.span)));
        self.out.put_line(|text| {
            text.push('\t');
            insertion.addition.write(text, &self.lowered.program.target);
        });
        if !self.out.explains() {
            return;
        }
        if let Addition::Workaround(workaround) = insertion.addition {
            self.out.explain(ReasonKind::WaitState, workaround.explain().to_owned(), None);
        }
        causes.iter().for_each(|cause| self.cause(cause));
    }

    fn cause(&mut self, cause: &Cause) {
        let place = |id| Line(self.out.line_of(self.span_of(id)));
        let (kind, text, producer) = match cause {
            Cause::Hazard(hazard) => {
                let kind = if matches!(hazard.subject, Subject::Rule(_)) {
                    ReasonKind::Ordering
                } else {
                    ReasonKind::Wait
                };
                (kind, hazard.explain(place), hazard.producer)
            }
            Cause::Violation(violation) => {
                (ReasonKind::WaitState, violation.explain(place), violation.producer)
            }
            Cause::Erratum(erratum) => (ReasonKind::Erratum, erratum.explain().to_owned(), None),
            &Cause::Request { tag, .. } => {
                if let Some((inst, request)) = self.request(tag as usize) {
                    self.out.explain(request.reason.kind, request.reason.text(), Some(inst.span));
                    if let Some(erratum) = request.erratum {
                        self.out.explain(ReasonKind::Erratum, erratum.to_owned(), None);
                    }
                }
                return;
            }
        };
        let reason = self.out.explain(kind, text, producer.map(|id| self.span_of(id)));
        self.producers.extend(producer.map(|id| (reason, id)));
    }
}
