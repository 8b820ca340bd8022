//! Recognises LLVM's machine IR, which people paste in the place of assembly.

use memchr::memmem;
use wavefence_text::{Diagnostic, Span, is_blank};

/// The error for a text that is machine IR, with the command that makes assembly of it.
pub fn mir_refusal(text: &str) -> Option<Diagnostic> {
    let at = memmem::find_iter(text.as_bytes(), "bb.0").find(|&at| opens_block(text, at));
    let at = at.or_else(|| first_statement(text))?;
    let line = text[at..].lines().next().unwrap_or_default();
    let after = |flag: &str| {
        let rest = &text[text.find(flag)? + flag.len()..];
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
            .next()
            .filter(|value| (1..64).contains(&value.len()))
    };
    let has_virtual_registers =
        text[at..].lines().any(|line| line.trim_start().starts_with('%') && line.contains(" = "));
    let start = match after("-run-pass=").or_else(|| after("-run-pass ")).filter(|&pass| pass != "none") {
        Some(pass) => format!("-start-before={pass}"),
        None if has_virtual_registers => "-start-after=finalize-isel".into(),
        None => "-start-before=si-insert-waitcnts".into(),
    };
    let mcpu = after("-mcpu=").or_else(|| after("\"target-cpu\"=\"")).unwrap_or("PROCESSOR");
    let help = match text.contains("body:") {
        true => format!(
            "turn it into assembly first: `llc -mtriple=amdgcn-amd-amdhsa -mcpu={mcpu} {start} input.mir -o input.s`"
        ),
        false => format!(
            "llc cannot read this excerpt back; paste what `llc -mtriple=amdgcn-amd-amdhsa -mcpu={mcpu} input.ll -o -` prints"
        ),
    };
    let message = "this is machine IR (MIR), not assembly or LLVM IR";
    Some(Diagnostic::error(Span::new(at, at + line.trim_end().len()), message).with_help(help))
}

/// Whether the `bb.0` at `at` heads a block of MIR. Assembly and IR may have such a label too.
fn opens_block(text: &str, at: usize) -> bool {
    // A dump after register allocation has a slot such as `0B` in front.
    let before = text[..at].trim_end_matches([' ', '\t', '\u{a0}']);
    let before = before.strip_suffix("0B").unwrap_or(before);
    if !before.is_empty() && !before.ends_with('\n') {
        return false;
    }
    let block = &text[at..text.floor_char_boundary(at + 1000)];
    let is_header = |line: &str| {
        ["successors:", "liveins:"].iter().any(|key| line.trim_start_matches(is_blank).starts_with(key))
    };
    before.trim_end().trim_end_matches(['|', ' ', '\t']).ends_with("body:")
        || block.lines().skip(1).take(4).any(|line| is_header(line) || is_statement(line))
}

/// Where a text starts that has only statements of MIR, or only a body with no block.
fn first_statement(text: &str) -> Option<usize> {
    let mut lines =
        text.split_inclusive('\n').scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)));
    let is_content = |(_, line): &(usize, &str)| {
        !matches!(line.trim_start_matches(is_blank).bytes().next(), None | Some(b'#' | b';' | b'`'))
    };
    let (at, line) = lines.find(is_content)?;
    let opens_document = matches!(line.trim_end(), "---" | "--- |") || line.starts_with("name:");
    (is_statement(line) || (opens_document && text.contains("\nbody:"))).then_some(at)
}

/// `$vgpr0 = V_MOV_B32_e32 0, implicit $exec`
fn is_statement(line: &str) -> bool {
    let code = line.split([';', '#', '/', '"']).next().unwrap_or_default();
    let names_register = ["$vgpr", "$sgpr", "$exec", ":vgpr_", ":sreg_", ":vreg_", ":sgpr_"]
        .iter()
        .any(|mark| code.contains(mark));
    let has_opcode = code.split(is_blank).any(|word| {
        word == "COPY" || (word.contains('_') && word.starts_with(|c: char| c.is_ascii_uppercase()))
    });
    names_register && has_opcode
}
