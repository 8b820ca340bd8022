//! Textual LLVM IR: read, verify, print.
//!
//! A [`Module`] borrows names from the text. Its entities are indices into flat arenas:
//! `module[id]` gives a type, constant, global, function or metadata node, `module[list]` the slice
//! behind a [`List`], and `function[id]` an instruction or a block.

mod arena;
mod attribute;
mod bundle;
mod canonical;
mod constant;
mod denormal;
mod flags;
mod flow;
mod function;
mod inst;
mod lexer;
pub mod limits;
mod metadata;
mod module;
mod number;
mod print;
mod read;
mod types;
mod verify;

pub use arena::List;
pub use attribute::{Attribute, ParameterAttributes};
pub use bundle::{BundlePart, device_parts};
pub use canonical::{Rewrite, Rule, canonicalize};
pub use constant::{Constant, ConstantId};
pub use denormal::{DenormalEnvironment, DenormalMode, Denormals};
pub use flags::Flags;
pub use flow::{ControlFlow, Dominators};
pub use function::{Block, BlockId, CallingConvention, Function, FunctionId, Parameter};
pub use inst::*;
pub use metadata::{Attachment, Metadata, MetadataId};
pub use module::{Global, GlobalId, GlobalKind, Linkage, Module, Variable, Visibility};
pub use print::{print, print_with_origins, without_comments};
pub use read::{newer_llvm_help, read, read_for};
pub use types::{FloatKind, Type, TypeId, Types, pointer_bits};
pub use verify::intrinsic_name;
