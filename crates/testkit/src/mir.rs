//! Short machine IR, for holding one of our passes to its counterpart in LLVM 24.
//!
//! A body has statements with `;` between them. Registers are written as in assembly, and the implicit uses of EXEC
//! and MODE are left out.

use crate::pipe;

/// The functions `f0`, `f1` and so on, each of which ends in `s_endpgm`.
pub fn functions(bodies: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let function = |(number, body): (usize, _)| {
        let statements = AsRef::<str>::as_ref(&body).split(';').map(str::trim).filter(|it| !it.is_empty());
        let body: String = statements.map(statement).collect();
        format!("---\nname: f{number}\nbody: |\n  bb.0:\n{body}    S_ENDPGM 0\n...\n")
    };
    bodies.into_iter().enumerate().map(function).collect()
}

/// The processor and the features of a target such as `gfx1100+wavefrontsize64`.
pub fn split_target(target: &str) -> (&str, &str) {
    target.split_at(target.find('+').unwrap_or(target.len()))
}

/// What llc prints, where flags such as `-run-pass=si-insert-waitcnts`, with spaces between them, choose the passes.
#[track_caller]
pub fn llc(target: &str, passes: &str, mir: &str) -> String {
    let (mcpu, mattr) = split_target(target);
    let (mcpu, mattr) = (format!("-mcpu={mcpu}"), format!("-mattr={mattr}"));
    let flags = [&mcpu, &mattr, "-x=mir", "-amdgpu-enable-delay-alu=0"].into_iter().chain(passes.split(' '));
    match pipe("llc-24", &flags.collect::<Vec<_>>(), mir) {
        Ok(output) => output,
        Err(complaint) => panic!("on {target}: {complaint}"),
    }
}

/// The assembly, with no wait and no wait state added.
#[track_caller]
pub fn print(target: &str, mir: &str) -> String {
    llc(target, "-start-after=amdgpu-wait-sgpr-hazards", mir)
}

/// `v[0:1]` as `$vgpr0_vgpr1`. Any other word stays as it is.
fn register(word: &str) -> String {
    let expanded = || {
        let (file, numbers) = word.split_at_checked(1).filter(|(file, _)| "vsa".contains(file))?;
        let numbers = numbers.trim_matches(['[', ']']);
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        let numbers = first.parse::<u32>().ok()?..=last.parse().ok()?;
        Some(format!("${}", numbers.map(|number| format!("{file}gpr{number}")).collect::<Vec<_>>().join("_")))
    };
    expanded().unwrap_or_else(|| word.into())
}

fn statement(statement: &str) -> String {
    let word = |word: &str| word.strip_suffix(',').map_or(register(word), |word| register(word) + ",");
    let text = statement.split(' ').map(word).collect::<Vec<_>>().join(" ");
    let operation = text.rsplit(" = ").next().unwrap();
    let comma = if operation.contains(' ') { "," } else { "" };
    match operation.split('_').next().unwrap() {
        label if label.ends_with(':') => format!("  {text}\n"),
        "S" => format!("    {text}\n"),
        // An image instruction needs a memory operand, which comes last.
        "IMAGE" => format!("    {text}, implicit $exec :: (load (s128))\n"),
        "V" => format!("    {text}{comma} implicit $mode, implicit $exec\n"),
        _ => format!("    {text}{comma} implicit $exec\n"),
    }
}
