//! Asks LLVM 24's assembler about many lines at once.

use std::fmt::Display;

/// An instruction as the assembler prints it again, and its encoding.
#[derive(Clone, Debug)]
pub struct Assembled {
    pub text: String,
    /// A byte that a relocation fills is 0.
    pub bytes: Vec<u8>,
}

impl Assembled {
    pub fn size(&self) -> u32 {
        self.bytes.len() as u32
    }
}

/// For each line, its encoding or its error.
pub fn assemble_lines(mcpu: &str, mattr: &str, lines: &[impl Display]) -> Vec<Result<Assembled, String>> {
    let input: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let (mcpu, mattr) = (format!("--mcpu={mcpu}"), format!("--mattr={mattr}"));
    let output =
        crate::run("llvm-mc-24", &["--triple=amdgcn-amd-amdhsa", "--show-encoding", &mcpu, &mattr], input);
    let mut answers: Vec<_> = lines.iter().map(|_| None).collect();
    for message in String::from_utf8_lossy(&output.stderr).lines() {
        if let Some((place, error)) =
            message.strip_prefix("<stdin>:").and_then(|rest| rest.split_once(" error: "))
        {
            let line: usize = place.split(':').next().unwrap().parse().unwrap();
            answers[line - 1].get_or_insert(Err(error.to_owned()));
        }
    }
    for listed in String::from_utf8(output.stdout).unwrap().lines() {
        let (text, rest) = listed.split_once(" ; line ").unwrap();
        let (line, bytes) = rest.split_once(" ; encoding: ").unwrap();
        let byte = |text: &str| u8::from_str_radix(text.trim_start_matches("0x"), 16).unwrap_or(0);
        let bytes = bytes.trim_matches(['[', ']']).split(',').map(byte).collect();
        answers[line.parse::<usize>().unwrap() - 1]
            .get_or_insert(Ok(Assembled { text: text.trim().into(), bytes }));
    }
    let expect = |(answer, line): (Option<_>, _)| answer.unwrap_or_else(|| panic!("no answer to `{line}`"));
    answers.into_iter().zip(lines).map(expect).collect()
}
