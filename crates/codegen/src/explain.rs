//! Why an instruction is in the program, as data, and the one place that puts it into words.

use std::fmt;

use wavefence_hazards::{Erratum, Violation};
use wavefence_isa::Wait;
use wavefence_machine::{InstId, Program};
use wavefence_text::{ReasonKind, Span, Suggestion};
use wavefence_waitcnt::{Hazard, Subject, Workaround};

use crate::code::request_text;
use crate::memory_model::Cause;
use crate::reason::Reason;

#[derive(Clone, Debug)]
pub struct Explanation {
    pub inst: InstId,
    /// Where it explains why there is no code before `inst`: the index of the comment among its function's marks.
    pub comment: Option<u32>,
    pub why: Why,
}

#[derive(Clone, Debug)]
pub enum Why {
    /// Instruction selection or the memory model asks for it, on behalf of the IR at `source`.
    Lowering {
        reason: Reason,
        source: Span,
    },
    /// A wait for something in flight.
    Hazard(Hazard),
    /// A wait state.
    Violation(Violation),
    Workaround(Workaround),
    /// llc 22 gets this wait or wait state wrong.
    Erratum(Erratum),
    /// llc 22 lacks this wait of the memory model.
    MissingInLlc(&'static str),
    /// The memory model asks for a wait, and nothing that it counts can be in flight.
    Dropped {
        wait: Wait,
        lds_dma: bool,
        cause: Cause,
        source: Span,
    },
}

struct Line(u32);

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.0)
    }
}

impl Why {
    pub fn kind(&self) -> ReasonKind {
        match self {
            Why::Lowering { reason, .. } => reason.kind,
            Why::Hazard(Hazard { subject: Subject::Rule(_), .. }) => ReasonKind::Ordering,
            Why::Hazard(_) => ReasonKind::Wait,
            Why::Violation(_) | Why::Workaround(_) => ReasonKind::WaitState,
            Why::Erratum(_) | Why::MissingInLlc(_) => ReasonKind::Erratum,
            Why::Dropped { .. } => ReasonKind::Dropped,
        }
    }

    /// `line_of` gives the source line of each instruction that the words name.
    pub fn text(&self, line_of: impl Fn(InstId) -> u32) -> String {
        match self {
            Why::Lowering { reason, .. } => reason.text(),
            Why::Hazard(hazard) => hazard.explain(|id| Line(line_of(id))),
            Why::Violation(violation) => violation.explain(|id| Line(line_of(id))),
            Why::Workaround(workaround) => workaround.explain().into(),
            Why::Erratum(erratum) => erratum.explain().into(),
            &Why::MissingInLlc(text) => text.into(),
            &Why::Dropped { wait, lds_dma, cause, .. } => {
                format!("`{}`, for {cause}: none of it can be in flight", request_text(wait, lds_dma, None))
            }
        }
    }

    /// The instruction that is waited for.
    pub fn producer(&self) -> Option<InstId> {
        match self {
            Why::Hazard(hazard) => hazard.producer,
            Why::Violation(violation) => violation.producer,
            _ => None,
        }
    }

    /// The IR that it points at.
    pub fn source(&self, program: &Program) -> Option<Span> {
        match *self {
            Why::Lowering { source, .. } | Why::Dropped { source, .. } => Some(source),
            _ => self.producer().map(|id| program.origin(id).span),
        }
    }

    pub fn suggestions(&self) -> &[Suggestion] {
        if let Why::Lowering { reason, .. } = self { &reason.suggestions } else { &[] }
    }

    /// Follows the instructions that it names to their new ids.
    pub(crate) fn renumber(&mut self, new_id: impl Fn(InstId) -> InstId) {
        let update = |id: &mut InstId| *id = new_id(*id);
        match self {
            Why::Hazard(Hazard { consumer, producer, subject, path, .. }) => {
                let later = if let Subject::Barrier { later, .. } = subject { Some(later) } else { None };
                [Some(consumer), producer.as_mut(), later, path.loops_at.as_mut()]
                    .into_iter()
                    .flatten()
                    .for_each(update);
                path.branches.iter_mut().for_each(|outcome| update(&mut outcome.branch));
            }
            Why::Violation(Violation { consumer, producer, .. }) => {
                producer.iter_mut().chain([consumer]).for_each(update);
            }
            _ => {}
        }
    }
}
