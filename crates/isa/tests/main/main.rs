mod assembler;
mod llc;
mod llvm_mc;
mod mutation;
mod triples;
