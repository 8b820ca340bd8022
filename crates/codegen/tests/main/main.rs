//! The code generator: its code beside llc's, through llvm-mc, and in the emulator.

mod arithmetic;
mod compile;
mod execution;
mod intrinsics;
mod lowering;
