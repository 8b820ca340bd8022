mod assembler;
mod decoder;
mod llc;
mod llvm_mc;
mod mutation;
mod triples;
