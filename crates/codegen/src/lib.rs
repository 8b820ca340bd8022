//! LLVM IR to a machine program.
