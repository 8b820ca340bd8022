//! What the memory model made of a function's atomics and fences. It is small, so every explained listing has it.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavefence_isa::Target;
use wavefence_text::Span;

use super::spell::Speller;
use super::{Decided, Decision};
use crate::build::Builder;

#[derive(Clone)]
pub struct Atomics {
    /// The function's text. An edit above it changes only this.
    pub function: Span,
    pub target: Target,
    /// In the order of selection.
    pub steps: Arc<[AtomicStep]>,
}

/// A fence, an atomic access, or a cache operation for one of those.
pub struct AtomicStep {
    /// Counted from the start of the function.
    span: Span,
    pub decided: Decided,
    /// On virtual registers. A fence has none.
    pub instruction: Option<String>,
}

impl Atomics {
    /// Absent where the function has none.
    pub(crate) fn new(function: Span, b: &Builder, decisions: &[Decision]) -> Option<Atomics> {
        let is_plain = |decision: &Decision| matches!(decision.kind, Decided::Access { sync: None, .. });
        let mut decisions = decisions.iter().filter(|decision| !is_plain(decision)).peekable();
        decisions.peek()?;
        let (code, mut speller) = (&b.code, Speller::new(&b.code, &b.target));
        let identified = code.blocks.iter().flat_map(|block| code.insts_of(block)).filter(|it| it.extra != 0);
        let insts: FxHashMap<_, _> = identified.map(|inst| (inst.extra, inst)).collect();
        let step = |&Decision { span, extra, kind }: &Decision| AtomicStep {
            span: shifted(span, function.start.wrapping_neg()),
            decided: kind,
            instruction: insts
                .get(&extra)
                .map(|inst| speller.line(inst, &code.extras[extra as usize].modifiers)),
        };
        Some(Atomics { function, target: b.target, steps: decisions.map(step).collect() })
    }

    /// The IR instruction that a step comes from.
    pub fn source(&self, step: &AtomicStep) -> Span {
        shifted(step.span, self.function.start)
    }
}

fn shifted(span: Span, by: u32) -> Span {
    Span { start: span.start.wrapping_add(by), end: span.end.wrapping_add(by) }
}
