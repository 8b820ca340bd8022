//! Runs LLVM's assembler on lines of text.

use std::process::Output;

use wavefence_isa::{Feature, Opcode, Os, Processor, Target};
use wavefence_testkit::{Assembled, assemble_lines};

/// One target for each distinct set of forms, in each wave size.
pub fn distinct_targets() -> Vec<Target> {
    let mut seen = std::collections::HashSet::new();
    let modes = Processor::all().filter(|processor| !processor.is_retired()).flat_map(|processor| {
        let usual = Target::new(processor, Os::Hsa);
        let mut wide = usual;
        [Some(usual), wide.apply("+wavefrontsize64").ok().map(|()| wide)]
    });
    let forms = |target: &Target| Opcode::all().flat_map(|opcode| opcode.forms(target)).collect::<Vec<_>>();
    modes.flatten().filter(|target| seen.insert(forms(target))).collect()
}

/// For each line, its encoding or its error. A line with `v1.l` in it is read in the mode for that.
pub fn assemble(target: &Target, lines: &[String]) -> Vec<Result<Assembled, String>> {
    let mut answers = run(target, "-real-true16", lines.iter());
    if target.has(Feature::True16) {
        let has_half = |line: &&String| line.contains(".l") || line.contains(".h");
        let mut others = run(target, "+real-true16", lines.iter().filter(has_half)).into_iter();
        for (_, answer) in lines.iter().zip(&mut answers).filter(|(line, _)| has_half(line)) {
            *answer = others.next().unwrap();
        }
    }
    answers
}

fn run<'a>(
    target: &Target,
    mode: &str,
    lines: impl Iterator<Item = &'a String>,
) -> Vec<Result<Assembled, String>> {
    let modes = format!("+wavefrontsize{},{mode}", target.wave_size());
    assemble_lines(target.processor.name(), &modes, &lines.collect::<Vec<_>>())
}

/// Fails with one example of each kind of difference.
#[derive(Default)]
pub struct Differences(std::collections::BTreeMap<String, (usize, Vec<String>)>);

impl Differences {
    pub fn add(&mut self, kind: &str, target: &Target, detail: String) {
        let (count, examples) = self.0.entry(kind.into()).or_default();
        *count += 1;
        if count.is_power_of_two() {
            examples.push(format!("{} wave{}: {detail}", target.processor, target.wave_size()));
        }
    }

    pub fn assert_none(&self) {
        let kinds = self
            .0
            .iter()
            .map(|(kind, (count, lines))| format!("{count} x {kind}\n    {}\n", lines.join("\n    ")));
        assert!(self.0.is_empty(), "\n{}", kinds.collect::<String>());
    }
}

/// What an LLVM tool prints for an input that it must take.
pub fn output_of(tool: &str, flags: &[&str], target: &Target, input: &str) -> String {
    let output = start(tool, flags, target, input);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{tool} on {}: {errors:.2500}", target.processor);
    String::from_utf8(output.stdout).unwrap()
}

pub fn start(tool: &str, flags: &[&str], target: &Target, input: &str) -> Output {
    let triple = if tool.starts_with("llc") { "--mtriple" } else { "--triple" };
    let named = [format!("{triple}=amdgcn-amd-amdhsa"), format!("--mcpu={}", target.processor)];
    wavefence_testkit::run(tool, &[&named.each_ref().map(String::as_str), flags].concat(), input)
}
