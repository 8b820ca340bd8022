//! The reader, held to `llvm-mc-22` and to what people paste.

mod control;
mod instructions;
mod limits;
mod listings;
mod machine_code;
mod macros;
mod outsiders;
mod targets;

use wavefence_asm::{Input, Parsed, read};
use wavefence_isa::Target;
use wavefence_machine::Program;

fn target(mcpu: &str) -> Target {
    Target::parse(mcpu, "", "").unwrap()
}

/// Reads a text that must have no diagnostic.
#[track_caller]
fn clean<'t>(mcpu: &str, input: impl Into<Input<'t>>) -> Parsed<'t> {
    let input = input.into();
    let parsed = read(input, &target(mcpu));
    assert!(parsed.diagnostics.is_empty() && parsed.is_whole, "{:?} in\n{}", parsed.diagnostics, input.text);
    parsed
}

fn lines(program: &Program) -> Vec<String> {
    program.ids().filter(|&id| !program.is_second_half(id)).map(|id| program.instruction_text(id)).collect()
}

/// The first diagnostic's message with its help, and the text that it points to.
#[track_caller]
fn complaint<'t>(mcpu: &str, text: &'t str) -> (String, &'t str) {
    let parsed = read(text, &target(mcpu));
    let first = parsed.diagnostics.first().unwrap_or_else(|| panic!("no diagnostic for {text}"));
    let help = first.help.as_deref().unwrap_or_default();
    (format!("{} ({help})", first.message), parsed.sources.text(first.span))
}

/// For each jump, the number of the instruction that it goes to.
fn jumps(program: &Program) -> Vec<(u32, Option<u32>)> {
    use wavefence_isa::Flow;
    let is_jump =
        |&id: &_| program.form(id).is_some_and(|form| !matches!(form.flow(), Flow::Next | Flow::End));
    let to = |id| Some(program.position(program.destination(id)?)?.0);
    program.ids().filter(is_jump).map(|id| (id.0, to(id))).collect()
}

/// Runs one of LLVM's tools, which must succeed.
fn llvm(tool: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let output = wavefence_testkit::run(&format!("{tool}-22"), arguments, input);
    let [errors, input] = [&output.stderr[..], input].map(String::from_utf8_lossy);
    assert!(output.status.success(), "{tool}: {errors} in\n{input}");
    output.stdout
}

/// The text as the assembler prints it, with its macros expanded and its expressions worked out.
fn assembled(mcpu: &str, text: &str) -> String {
    let arguments = ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={mcpu}")];
    String::from_utf8(llvm("llvm-mc", &arguments, text.as_bytes())).unwrap()
}

#[track_caller]
fn agrees_with_llvm(mcpu: &str, text: &str) {
    let (ours, theirs) = (lines(&clean(mcpu, text).program), assembled(mcpu, text));
    assert!(!ours.is_empty());
    assert_eq!(ours, lines(&clean(mcpu, &*theirs).program));
}
