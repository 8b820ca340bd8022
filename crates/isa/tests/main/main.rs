mod assembler;
mod decoder;
mod forms;
mod llc;
mod llvm_mc;
mod mutation;
mod triples;
