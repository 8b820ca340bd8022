//! The AMDGPU machine program: the one form that every reader gives and every analysis takes.
//!
//! The readers of text and of machine code make a [`Program`], and code generation builds one with [`Program::push`].

mod cfg;
mod debug;
mod descriptor;
mod label;
mod layout;
pub mod modes;
mod origin;
mod print;
mod program;
pub mod registers;
mod renumbering;
mod source;

pub use cfg::{Block, BlockId, Cfg, Exit, RETURN_ADDRESS};
pub use debug::DebugLocation;
pub use descriptor::{Descriptor, DescriptorField, KernelArgument, write_descriptor};
pub use label::{DataSection, Definition, LabelId, Part, Reference, Relocation};
pub use layout::Layout;
pub use origin::{DistanceKind, Expansion, ExpansionId, ExpansionKind, FixedDistance, JumpKind};
pub use origin::{NumericJump, Origin, PC_SEQUENCE};
pub use print::write_name;
pub use program::{
    AccessFacts, Function, FunctionKind, InstId, Instruction, MOST_INSTRUCTIONS, Opaque, OperandId, Program,
    Space,
};
pub use renumbering::Renumbering;
pub use source::{SourceFile, SourceMap};
