//! The reader of IR: on written cases, and beside LLVM's own.

mod llvm;
mod reading;
