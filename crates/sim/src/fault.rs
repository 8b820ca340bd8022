//! Why a run stopped.

use std::fmt;

use wavefence_machine::{InstId, Program};
use wavefence_text::Diagnostic;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    /// The instruction that could not run. A launch that is refused has none.
    pub at: Option<InstId>,
    /// The other party to a race, and what to say of it.
    pub other: Option<(InstId, String)>,
    pub wave: Option<WaveId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaveId {
    /// Within its workgroup.
    pub index: usize,
    pub workgroup: [u32; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The arguments or the sizes do not fit the kernel.
    Launch,
    /// The emulator cannot run the instruction.
    Unsupported,
    /// A wait or a barrier is missing.
    Race,
    /// An address, a register or a jump lies outside what the launch has.
    Wild,
    /// A loop or a barrier that does not end.
    Runaway,
    Trap,
}

impl FaultKind {
    pub(crate) fn because(self, message: impl Into<String>) -> Fault {
        Fault { kind: self, message: message.into(), at: None, other: None, wave: None }
    }
}

impl Fault {
    /// Names the instruction, unless one is named already.
    pub(crate) fn at(self, inst: InstId) -> Fault {
        Fault { at: self.at.or(Some(inst)), ..self }
    }

    pub(crate) fn against(self, other: InstId, what: impl Into<String>) -> Fault {
        Fault { other: Some((other, what.into())), ..self }
    }

    /// The message at its instruction's place in the text, or `None` if it has no instruction.
    pub fn diagnostic(&self, program: &Program) -> Option<Diagnostic> {
        let origin = program.origin(self.at?);
        let mut diagnostic = Diagnostic::error(origin.span, self.to_string());
        if let Some((other, what)) = &self.other {
            diagnostic = diagnostic.with_related(program.origin(*other).span, what.clone());
        }
        if let Some(outermost) = program.call_chain(origin).last() {
            diagnostic = diagnostic.with_related(outermost.call.span, "expanded from here");
        }
        Some(diagnostic)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        let Some(WaveId { index, workgroup }) = self.wave else { return Ok(()) };
        match workgroup {
            [x, 0, 0] => write!(f, " (wave {index} of workgroup {x})"),
            [x, y, z] => write!(f, " (wave {index} of workgroup {x},{y},{z})"),
        }
    }
}

impl std::error::Error for Fault {}
