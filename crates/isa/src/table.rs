//! The layout of the generated instruction table.
//!
//! A mnemonic owns a run of forms and a run of renamings. A form is four indices: its mnemonic, its
//! operand slots, its traits and where it exists. Forms share the last three, so the table is small,
//! and all of it is static data that needs no work at start-up.

use enumset::{EnumSet, enum_set as set};

use crate::form::{Class, Encoding, Flow, Implicit};
use crate::image::AddressPart;
use crate::modifier::Modifier;
use crate::slot::takes::*;
use crate::slot::{Access, BankSlot, NumberType, Role, Slot, Syntax};
use crate::{Event, Processor, ProcessorSet, Suffix, Target};

/// A name, its first form and its first renaming. The next row ends both runs.
pub(crate) type OpcodeRow = (&'static str, u16, u16);

/// Indices into `OPCODES`, `SIGNATURES`, `TRAITS` and `AVAILABILITY`.
pub(crate) type FormRow = [u16; 4];

/// The mnemonic that a name stands for, and an index into `AVAILABILITY`.
pub(crate) type Renaming = [u16; 2];

/// A symbolic name, its value, and the bits of a [`ProcessorSet`] each for those that take it and that print it.
pub(crate) type ConstantRow = (&'static str, u8, u64, u64);

/// All that is known of a form apart from its operands.
pub(crate) struct Traits {
    pub encoding: Encoding,
    /// The suffix that llc prints.
    pub suffix: Suffix,
    pub size: u8,
    pub classes: EnumSet<Class>,
    pub flow: Flow,
    pub event: Option<Event>,
    pub reads: EnumSet<Implicit>,
    pub writes: EnumSet<Implicit>,
    pub bytes: u8,
    pub passes: u8,
    pub address: EnumSet<AddressPart>,
    pub allowed: u128,
    pub required: u128,
}

/// The default of each field, which generated rows leave out.
const PLAIN: Traits = Traits {
    encoding: Encoding::Sopp,
    suffix: Suffix::None,
    size: 4,
    classes: EnumSet::empty(),
    flow: Flow::Next,
    event: None,
    reads: EnumSet::empty(),
    writes: EnumSet::empty(),
    bytes: 0,
    passes: 0,
    address: EnumSet::empty(),
    allowed: 0,
    required: 0,
};

const fn slot(
    role: Role,
    access: Access,
    width: u8,
    bank: Option<BankSlot>,
    number: NumberType,
    syntax: Syntax,
    takes: u32,
) -> Slot {
    Slot { role, access, width, bank, number, syntax, takes }
}

macro_rules! modifiers {
    ($($name:ident)*) => { 0 $(| 1 << Modifier::$name as u32)* };
}

include!("generated/opcodes.rs");
include!("generated/forms.rs");
include!("generated/constants.rs");

/// A target, as `AVAILABILITY` tells them apart.
#[derive(Clone, Copy)]
pub(crate) struct Column {
    is_wave64: bool,
    processor: Processor,
}

impl Column {
    pub fn of(target: &Target) -> Column {
        Column { is_wave64: target.wave_size() == 64, processor: target.processor }
    }

    pub fn has(self, availability: u16) -> bool {
        ProcessorSet(AVAILABILITY[usize::from(availability)][usize::from(self.is_wave64)])
            .contains(self.processor)
    }
}

/// The processors on which something exists in either wave size.
pub(crate) fn processors_with(availability: impl Iterator<Item = u16>) -> ProcessorSet {
    let masks = availability.flat_map(|row| AVAILABILITY[usize::from(row)]);
    ProcessorSet(masks.fold(0, |all, mask| all | mask))
}
