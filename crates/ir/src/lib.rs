//! Textual LLVM IR: read, verify, print.
