//! AMDGPU processors and instructions, as data.
//!
//! Only this crate knows processor names. Passes ask a [`Target`] for a capability.
//!
//! An instruction is an [`Opcode`], some [`Operand`]s and its [`Modifiers`]. [`select`] checks them
//! against the table and gives the [`Form`], which says what the instruction does.

pub mod caches;
mod capabilities;
mod corrections;
mod counter;
pub mod decode;
mod dual;
mod event;
mod example;
mod form;
mod hazard_class;
mod image;
pub mod integer;
mod lanes;
mod latency;
mod mismatch;
mod modifier;
mod number;
mod opcode;
mod operand;
pub mod operation;
mod packed;
mod print;
mod processor;
mod register;
mod resources;
mod scalars;
mod select;
mod slot;
mod table;
mod target;
mod tier;
mod triple;
mod wait;

pub use counter::{Counter, Wait};
pub use dual::{DualHalf, select_pair};
pub use event::Event;
pub use form::{Class, Encoding, Flow, Form, Implicit};
pub use hazard_class::{HazardClass, Wmma, WmmaInput};
pub use lanes::LanePattern;
pub use mismatch::{Culprit, Mismatch};
pub use modifier::{Modifier, ModifierSyntax, Modifiers};
pub use opcode::{Opcode, Suffix};
pub use operand::{ExportTarget, Half, Operand, RegList, SourceModifier, SpecialSource};
pub use operation::Operation;
pub use packed::{Packer, ValuDelay};
pub use processor::{Feature, Generation, Processor, ProcessorSet};
pub use register::{RegFile, RegRange};
pub use select::{Forms, select};
pub use slot::{Access, BankSlot, NumberType, Role, Slot, Syntax};
pub use target::{Target, TargetError};
pub use tier::Tier;
pub use triple::{Os, Triple};
pub use wait::WaitLine;
