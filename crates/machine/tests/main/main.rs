//! The machine program: its graph, its addresses, its registers and its editing.

mod cfg;
mod layout;
mod program;
mod registers;

use wavefence_isa::Target;
use wavefence_machine::Program;

#[track_caller]
fn read(processor: &str, text: &str) -> Program {
    let parsed = wavefence_asm::read(text, &Target::parse(processor, "amdgcn-amd-amdhsa", "").unwrap());
    assert!(!parsed.diagnostics.iter().any(|it| it.is_error()), "{:#?}", parsed.diagnostics);
    parsed.program
}
