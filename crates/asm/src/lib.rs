//! The AMDGPU machine program: reading it, printing it, and its control flow.
//!
//! [`read`] makes a [`Program`] from text, and code generation builds one with [`Program::push`].
//! The wait analysis and the emulator take either.

mod descriptor;
mod flow;
mod label;
mod layout;
mod origin;
mod print;
mod program;
mod read;
mod source;

pub use descriptor::{Descriptor, DescriptorField, KernelArgument};
pub use flow::{Block, BlockId, Cfg, Exit};
pub use label::{DataSection, LabelId, Part, Place, Reference, Relocation};
pub use layout::Layout;
pub use origin::{Aim, DistanceKind, Expansion, ExpansionId, ExpansionKind, FixedDistance};
pub use origin::{NumericJump, Origin, PC_SEQUENCE};
pub use print::write_name;
pub use program::{AccessFacts, Function, FunctionKind, InstId, Instruction, Opaque, Program, Space};
pub use read::{DeclaredTarget, Dialect, Input, Need, Parsed, declared_target, fitting_processors};
pub use read::{Inline, integer, mir_refusal, read, read_inline};
pub use source::{SourceFile, SourceMap};
