//! Where an instruction was written.

use std::num::NonZeroU32;
use std::ops::Range;

use wavefence_text::Span;

use crate::InstId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// From the mnemonic to the last operand or modifier. In a macro it lies in the macro's body.
    /// Both halves of a dual instruction have the span of the pair.
    pub span: Span,
    /// The innermost macro call, repeat or include that it stands in.
    pub expansion: Option<ExpansionId>,
}

impl From<Span> for Origin {
    fn from(span: Span) -> Origin {
        Origin { span, expansion: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExpansionId(NonZeroU32);

impl ExpansionId {
    pub fn new(index: usize) -> ExpansionId {
        ExpansionId(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// One call of a macro, one trip of a repeat, or one inclusion of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expansion {
    pub kind: ExpansionKind,
    /// The statement that asked for it.
    pub call: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpansionKind {
    /// `name` is where the definition spells the macro's name.
    Macro {
        name: Span,
    },
    /// `.rept`, `.irp` or `.irpc`. Trips count from 0.
    Repeat {
        trip: u32,
    },
    Include,
}

/// A jump whose distance the text gives as a number, which must change when code is added between
/// `from` and `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumericJump {
    /// The branch, or the addition that follows `s_getpc_b64`.
    pub inst: InstId,
    /// The number in the text. It may be an expression, or a macro's parameter.
    pub span: Span,
    /// The number, sign-extended: `s_branch 65530` has -6.
    pub value: i64,
    /// The bytes that the number grows by one for: 4 in a branch and 1 in an addition. It is -1 in
    /// a subtraction.
    pub unit: i8,
    /// The distance is counted from the end of this instruction: the branch, or `s_getpc_b64`.
    pub from: InstId,
    pub to: InstId,
    pub kind: JumpKind,
}

/// How a [`NumericJump`] finds its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JumpKind {
    /// The number leads to `to`.
    Exact,
    /// It leads out of the text, past the end that `to` is.
    Outside,
    /// The text has an address such as `label+8`, for which only a label can stand in.
    Address,
}

/// A literal that counts from `s_getpc_b64` is no [`FixedDistance`] if it follows within so many instructions.
pub const PC_SEQUENCE: u32 = 6;

/// A distance in the code that no edit of a number or a label can change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FixedDistance {
    /// What relies on it.
    pub span: Span,
    pub kind: DistanceKind,
    /// Code that is added just before one of these instructions changes it.
    pub over: Range<InstId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DistanceKind {
    /// An instruction that shares a value of data, or a statement of a macro, with another.
    Data,
    /// A number that leads to no known instruction.
    Unplaced,
    /// A numeric branch that a condition switches off.
    OtherBuild,
    /// A numeric jump across a line that was not understood.
    Unread,
    /// A numeric jump across code whose length depends on an address.
    Measured,
    /// A label plus a number.
    Offset,
    /// A number that is added to the program counter.
    Address,
    /// A register that is added to it.
    Register,
}
