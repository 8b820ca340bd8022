//! What each mnemonic computes or does.
//!
//! A pass matches on an [`Operation`], and never reads a name. The table says what the mnemonic says: modifiers,
//! such as `clamp` or `op_sel`, and the choice of operands are the instruction's. [`crate::integer`] evaluates the
//! integer formulas.

mod arithmetic;
mod memory;
mod value_type;

pub use arithmetic::{Arithmetic, FloatFormula, Formula, IntegerFormula, Orderings, Shape};
pub use memory::{Addresses, AtomicFormula, CacheControl, Crossbar, Element, Memory, MemoryKind, Segment};
pub use value_type::{ValueType, low_bits, sign_extend};

use crate::{Form, Implicit, Opcode, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Arithmetic(Arithmetic),
    Lanes(LaneMove),
    Control(Control),
    Memory(Memory),
    /// The table does not describe it. It may do anything that its [`Form`] allows.
    Other,
}

/// Moves between lanes that need no LDS hardware. The others are a [`Crossbar`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneMove {
    /// From the first active lane, or from lane 0 if none is.
    ReadFirst,
    Read,
    Write,
    /// Each lane chooses a lane of its own row of 16.
    WithinRow,
    /// Each lane chooses a lane of the other row of its 32.
    AcrossRows,
    /// Swaps the halves of a wave of 64.
    SwapHalves,
    /// Swaps the destination's odd groups of this many lanes with the source's even groups.
    SwapGroups(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// Changes only timing, priorities, traces or what is cached ahead of use.
    Hint,
    /// Sends a message that has no reply.
    SendMessage,
    /// [`Form::wait`] gives the counts, if it waits on counters.
    Wait,
    Branch(BranchCondition),
    /// Gives the address of the next instruction.
    GetPc,
    SetPc,
    /// Calls an address in registers.
    SwapPc,
    /// Jumps by a distance from the next instruction.
    AddPc,
    /// Calls a label.
    Call,
    /// Signals the workgroup's barrier and waits for it.
    Barrier,
    BarrierSignal,
    /// Also sets SCC in the wave that signals first.
    BarrierSignalIsFirst,
    BarrierWait,
    /// Gives a named barrier its member count.
    BarrierInit,
    /// Chooses the named barrier that the wave waits for.
    BarrierJoin,
    BarrierLeave,
    GetRegister,
    SetRegister,
    SetRegisterImmediate,
    SetRoundMode,
    SetDenormMode,
    /// `s_set_vgpr_msb`.
    SetVgprBanks,
    /// `s_set_gpr_idx_on`, which sets both the index and the mode.
    IndexingOn,
    SetIndex,
    SetIndexMode,
    IndexingOff,
    /// Traps, halts or is illegal.
    Trap,
    End,
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchCondition {
    Always,
    SccClear,
    SccSet,
    VccZero,
    VccNotZero,
    ExecZero,
    ExecNotZero,
}

impl Opcode {
    /// Prefer [`Form::operation`] where the form is known.
    pub fn operation(self) -> Operation {
        table::OPERATIONS[self.index()]
    }

    pub fn memory(self) -> Option<Memory> {
        if let Operation::Memory(memory) = self.operation() { Some(memory) } else { None }
    }

    pub fn is_control(self, control: Control) -> bool {
        matches!(self.operation(), Operation::Control(own) if own == control)
    }
}

impl Form {
    pub fn operation(self) -> Operation {
        match self.opcode().operation() {
            // gfx6 and gfx7 call their unsigned sums with a carry `i32`, as gfx9 calls its signed ones.
            Operation::Arithmetic(sum) if sum.result == ValueType::I32 && self.has_carry_out() => {
                Operation::Arithmetic(match sum.formula {
                    Formula::Integer(
                        IntegerFormula::Add | IntegerFormula::Sub | IntegerFormula::SubReversed,
                    ) => Arithmetic { result: ValueType::U32, sources: [ValueType::U32; 3], ..sum },
                    _ => sum,
                })
            }
            operation => operation,
        }
    }

    pub fn arithmetic(self) -> Option<Arithmetic> {
        if let Operation::Arithmetic(arithmetic) = self.operation() { Some(arithmetic) } else { None }
    }

    fn has_carry_out(self) -> bool {
        self.implicit_writes().contains(Implicit::Vcc)
            || self.slots().iter().any(|slot| slot.role == Role::LaneMask)
    }
}

/// The generated rows, and the words that they are written in.
mod table {
    use super::ValueType::*;
    use super::{
        Addresses, Arithmetic, AtomicFormula, BranchCondition, CacheControl, Control, Crossbar, Element,
        FloatFormula as Float, Formula, IntegerFormula as Integer, LaneMove, Memory, MemoryKind as Kind,
        Operation, Orderings, Segment, Shape, ValueType,
    };
    use crate::Half;

    const fn arithmetic(
        formula: Formula,
        types: [ValueType; 4],
        shape: Shape,
        accumulates: bool,
    ) -> Operation {
        let [result, sources @ ..] = types;
        Operation::Arithmetic(Arithmetic { formula, result, sources, shape, accumulates })
    }

    const fn memory(segment: Segment, kind: Kind, element: Element, addresses: Addresses) -> Operation {
        Operation::Memory(Memory { segment, kind, element, addresses })
    }

    const fn bytes(bytes: u8) -> Element {
        Element { bytes, is_signed: false, half: None }
    }

    include!("../generated/operations.rs");
}
