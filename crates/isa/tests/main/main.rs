mod assembler;
mod llvm_mc;
mod mutation;
