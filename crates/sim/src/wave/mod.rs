//! One wave. Each kind of instruction has a file that both decodes and runs it.

mod address;
mod control;
mod decode;
mod lanes;
mod memory;
mod operand;
mod scalar;
#[cfg(test)]
mod tests;
mod vector;

pub(crate) use decode::{Decoder, Op};
use wavefence_isa::operation::low_bits;
use wavefence_isa::{Feature, RegFile, RegRange, Target, Wait};
use wavefence_machine::InstId;
use wavefence_machine::modes::Banks;

use crate::number::Mode;
use crate::{Access, Code, Fault, FaultKind, Registers};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wave {
    /// The next instruction.
    pub pc: InstId,
    pub registers: Registers,
    pub(crate) mode: Mode,
    /// The immediate of the last `s_set_vgpr_msb`.
    banks: u8,
    /// Whether `s_set_gpr_idx_on` is in force.
    is_indexing: bool,
    lanes: u32,
}

/// What an instruction leaves to the rest of the machine. The wave has moved past it.
#[derive(Clone, Debug)]
pub enum Step {
    Done,
    Issue(Box<Access>),
    /// The wave may go on once the counters are this low.
    Wait(Wait),
    Barrier(Barrier),
    NamedBarrier(NamedBarrier),
    End,
}

/// What a wave does at the workgroup's barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    SignalAndWait,
    Signal,
    /// Signals, and sets SCC if no other wave has yet.
    SignalIsFirst,
    Wait,
}

/// The named barriers have the numbers from 1 to this.
pub const NAMED_BARRIERS: u8 = 16;
/// A wave can join it, and all else does nothing.
pub const NULL_BARRIER: u8 = 0;

/// What a wave does at a named barrier. `members` is the number of signals that complete it, or 0 to leave that as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedBarrier {
    Init {
        number: u8,
        members: u8,
    },
    Join {
        number: u8,
    },
    Signal {
        number: u8,
        members: u8,
        asks_if_first: bool,
    },
    /// These two act on the barrier that the wave has joined.
    Wait,
    Leave,
}

impl Barrier {
    pub fn signals(self) -> bool {
        self != Barrier::Wait
    }

    pub fn waits(self) -> bool {
        matches!(self, Barrier::SignalAndWait | Barrier::Wait)
    }
}

impl Wave {
    /// A wave with junk in its registers, EXEC included, that rounds to nearest and keeps denormals.
    pub fn new(target: &Target, pc: InstId) -> Wave {
        let ieee = if target.has(Feature::Dx10ClampAndIeeeMode) { Mode::IEEE } else { 0 };
        let mode = Mode(Mode::DENORMALS | Mode::DX10_CLAMP | ieee);
        Wave {
            pc,
            registers: Registers::default(),
            mode,
            banks: 0,
            is_indexing: false,
            lanes: target.wave_size(),
        }
    }

    /// Runs one instruction.
    pub fn step(&mut self, code: &Code) -> Result<Step, Fault> {
        let id = self.pc;
        let Some(op) = code.ops.get(id.index()) else {
            let fault = FaultKind::Wild.because("the wave ran past the end of the code");
            return Err(Fault { at: id.0.checked_sub(1).map(InstId), ..fault });
        };
        self.pc = id.next();
        let step = match op {
            Ok(Op::Scalar(op)) => op.run(self).map(|()| Step::Done),
            Ok(Op::Vector(op)) => op.run(self).map(|()| Step::Done),
            Ok(Op::Lanes(op)) => op.run(self).map(|()| Step::Done),
            Ok(Op::Memory(op)) => op.run(self, id, &code.target).map(|access| Step::Issue(Box::new(access))),
            Ok(Op::Control(op)) => op.run(self, code),
            Err(why) => Err(FaultKind::Unsupported.because(why)),
        };
        step.map_err(|mut fault| {
            if let (FaultKind::Unsupported, Some(form)) = (fault.kind, code.program().form(id)) {
                fault.message = format!("cannot run `{form}`: {}", fault.message);
            }
            fault.at(id)
        })
    }

    /// VCC or EXEC, as wide as the wave.
    pub fn mask_register(&self, file: RegFile) -> RegRange {
        RegRange::new(file, 0, (self.lanes / 32) as u8)
    }

    /// EXEC, whatever is still to write it.
    pub(crate) fn active_lanes(&self) -> u64 {
        let half = |index| u64::from(self.registers.get(RegRange::new(RegFile::Exec, index, 1), 0));
        (half(0) | half(1) << 32) & low_bits(self.lanes)
    }

    pub(crate) fn banks(&self) -> Banks {
        Banks { bits: self.banks, unknown: 0 }
    }

    pub(crate) fn is_indexing(&self) -> bool {
        self.is_indexing
    }

    fn exec(&self) -> Result<u64, Fault> {
        self.registers.scalar(self.mask_register(RegFile::Exec))
    }

    fn m0(&self) -> Result<u32, Fault> {
        Ok(self.registers.scalar(RegRange::M0)? as u32)
    }
}
