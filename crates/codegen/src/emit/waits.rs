//! Carries out the wait analysis' plan: its waits and wait states become instructions, and its causes explanations.

use wavefence_asm::read_inline;
use wavefence_isa::Modifiers;
use wavefence_machine::{InstId, Reference};
use wavefence_text::Span;
use wavefence_waitcnt::{Addition, Cause, Plan};

use super::{MachineFunction, MarkKind};
use crate::code::Code;
use crate::explain::{Explanation, Why};
use crate::memory_model;

impl MachineFunction {
    /// `end` is the source of what is added after the last instruction.
    pub(super) fn insert_waits(&mut self, code: &Code, plan: &Plan, end: Span, explains: bool) {
        let MachineFunction { program, renumbering, .. } = self;
        for distance in &self.pc_distances {
            if let Reference::Symbol { addend, .. } = program.reference_mut(distance.reference) {
                *addend += plan.bytes_between(distance.get_pc, distance.add) as i64;
            }
        }
        let old_end = program.end();
        for insertion in &plan.insertions {
            let requested = plan.causes(insertion).iter().find_map(|cause| match *cause {
                Cause::Request { tag, .. } => Some(code.insts[tag as usize].span),
                _ => None,
            });
            let consumer = || (insertion.before < old_end).then(|| program.origin(insertion.before).span);
            let span = requested.or_else(consumer).unwrap_or(end);
            match &insertion.addition {
                Addition::Wait(wait) => {
                    wait.with_operands(|operands| {
                        program.push(wait.form, operands, &Modifiers::NONE, span.into())
                    });
                }
                Addition::Padding(pad) => {
                    _ = program.push(pad.form, pad.operands(), &Modifiers::NONE, span.into())
                }
                Addition::Workaround(workaround) => _ = read_inline(program, workaround.instruction(), span),
            }
        }
        renumbering.reset(plan.insertions.iter().map(|insertion| insertion.before));
        program.move_into_place(renumbering);
        self.marks.iter_mut().for_each(|mark| mark.before = renumbering.first_before(mark.before));
        self.inline_texts.iter_mut().for_each(|inline| inline.inst = renumbering.new_id(inline.inst));

        self.explanations.clear();
        self.annotate_marks(code, plan, explains);
        if explains {
            self.explain_instructions(code, plan);
            self.explanations.sort_by_key(|it| (it.inst, it.comment.unwrap_or(u32::MAX)));
        }
    }

    /// A wait of a release or an acquire that is dropped whole leaves a comment.
    fn annotate_marks(&mut self, code: &Code, plan: &Plan, explains: bool) {
        use memory_model::Cause::{Acquire, Release};
        let mut dropped = plan.dropped.iter().filter(|dropped| dropped.is_whole).peekable();
        for (number, mark) in (0..).zip(&mut self.marks) {
            let MarkKind::Pseudo { index, comment } = &mut mark.kind else { continue };
            let (inst, source) = (&code.insts[*index as usize], mark.span);
            let mut explain = |why| {
                self.explanations.extend(explains.then_some(Explanation {
                    inst: mark.before,
                    comment: Some(number),
                    why,
                }));
            };
            let Some(request) = code.request(inst) else {
                let reasons = code.extras[inst.extra as usize].reasons.iter();
                reasons.for_each(|reason| explain(Why::Lowering { reason: reason.clone(), source }));
                continue;
            };
            if dropped.next_if(|it| it.tag == *index).is_some()
                && comment.is_none()
                && !request.wait.is_empty()
                && let Some(cause @ (Release(_) | Acquire(_))) = request.reason.cause
            {
                *comment = Some("nothing to wait for".into());
                explain(Why::Dropped { wait: request.wait, lds_dma: request.lds_dma, cause, source });
            }
        }
    }

    fn explain_instructions(&mut self, code: &Code, plan: &Plan) {
        let renumbering = &self.renumbering;
        let mut explain = |inst, mut why: Why| {
            why.renumber(|id| renumbering.new_id(id));
            self.explanations.push(Explanation { inst, comment: None, why });
        };
        for (index, insertion) in plan.insertions.iter().enumerate() {
            let mut explain = |why| explain(renumbering.inserted(index), why);
            if let Addition::Workaround(workaround) = insertion.addition {
                explain(Why::Workaround(workaround));
            }
            for cause in plan.causes(insertion) {
                match cause {
                    Cause::Hazard(hazard) => explain(Why::Hazard(hazard.clone())),
                    Cause::Violation(violation) => explain(Why::Violation(violation.clone())),
                    &Cause::Erratum(erratum) => explain(Why::Erratum(erratum)),
                    &Cause::Request { tag, .. } => {
                        let inst = &code.insts[tag as usize];
                        let request = code.request(inst).expect("a tag is the index of a request");
                        explain(Why::Lowering { reason: request.reason.clone(), source: inst.span });
                        request.erratum.into_iter().for_each(|text| explain(Why::MissingInLlc(text)));
                    }
                }
            }
        }
        for (old, &extra) in (0..).zip(&self.extras) {
            for reason in &code.extras[extra as usize].reasons {
                let id = renumbering.new_id(InstId(old));
                explain(id, Why::Lowering { reason: reason.clone(), source: self.program.origin(id).span });
            }
        }
    }
}
