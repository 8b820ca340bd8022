//! Finishes a program that was decoded from machine code, as one that was read from text is finished.

use wavefence_machine::{FunctionKind, Program, SourceMap};
use wavefence_text::Span;

use super::functions::kind_by_code;
use super::symbols::Declared;
use super::{Parsed, Reader};

/// Follows the jumps through registers, and tells what kind each function is. `listing` is the program as it was
/// printed: the instructions' origins lie in it, and it is not read.
pub fn from_disassembly<'t>(program: Program, listing: &'t str) -> Parsed<'t> {
    let sources = SourceMap::new(listing, &[]);
    let mut reader = Reader::new(&sources, program);
    for id in reader.program.ids() {
        let Some(form) = reader.program.form(id).filter(|&form| reader.jumps.is_of_note(form, id)) else {
            continue;
        };
        reader.jumps.note(id, form);
        let operands = reader.program.instruction(id).map_or(&[][..], |inst| inst.operands);
        let mut start = reader.program.origin(id).span.start as usize;
        for (index, printed) in sources.text(reader.program.origin(id).span).split(", ").enumerate() {
            let end = start + printed.len();
            if operands.get(index).is_some_and(|operand| operand.as_integer().is_some()) {
                let number = printed.rsplit(' ').next().unwrap_or_default();
                reader.jumps.note_number(id, index, Span::new(end - number.len(), end));
            }
            start = end + ", ".len();
        }
    }
    reader.resolve_jumps();
    reader.find_tables();
    for index in 0..reader.program.functions.len() {
        let function = &reader.program.functions[index];
        reader.program.functions[index].kind = match function.kind {
            FunctionKind::Kernel => continue,
            FunctionKind::Fragment => kind_by_code(&reader.program, function, Declared::Global),
            FunctionKind::Shader | FunctionKind::Callable => {
                kind_by_code(&reader.program, function, Declared::Function)
            }
        };
    }
    reader.finish(&[], SourceMap::new(listing, &[]))
}
