//! Builds `oracle.cpp` against LLVM 24, and asks it questions.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::form::matches;
/// The feature that marks each generation, from gfx6 on.
const GENERATIONS: [&str; 8] =
    ["southern-islands", "sea-islands", "volcanic-islands", "gfx9", "gfx10", "gfx11", "gfx12", "gfx13"];

/// Features of earlier releases that inputs and options still name.
const RETIRED_FEATURES: [&str; 6] = [
    "allocate1_5xvgprs",
    "force-store-sc0-sc1",
    "gfx10_a-encoding",
    "promote-alloca",
    "relaxed-buffer-oob-mode",
    "tgsplit",
];

/// Processors that LLVM had up to release 20, each with the one whose instructions it has, and its own feature.
const RETIRED_PROCESSORS: [(&str, &str, &str); 2] =
    [("gfx940", "gfx942", "force-store-sc0-sc1"), ("gfx941", "gfx942", "force-store-sc0-sc1")];

pub struct Oracle(PathBuf);

/// A processor in one mode, as `--mcpu` and `--mattr` spell it.
#[derive(Clone)]
pub struct Machine<'a> {
    pub oracle: &'a Oracle,
    pub processor: &'a Processor,
    pub mattr: String,
}

pub struct Processor {
    pub name: String,
    pub features: Vec<String>,
}

/// What the assembler made of one line.
pub enum Answer {
    /// LLVM's own name for the opcode, and how the instruction prints.
    Taken {
        opcode: String,
        text: String,
    },
    Refused(String),
}

impl Processor {
    pub fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|known| known == feature)
    }

    /// Processors that agree in these take the same lines. The others tell of sizes, speeds and bugs.
    pub fn assembler_features(&self) -> Vec<&String> {
        let unread = "*-hazard *-hazards *-bug *-vgprs *localmemory* ldsbankcount* *cachelinesize* *-rate-* \
                      fast-* requires-cov6 required-export-priority point-sample-accel force-store-sc0-sc1";
        let is_read = |feature: &&String| !matches(feature, unread) || *feature == "mfma-inline-literal-bug";
        self.features.iter().filter(is_read).collect()
    }

    /// The name under which LLVM 24 knows its instructions.
    fn mcpu(&self) -> &str {
        RETIRED_PROCESSORS.iter().find(|row| row.0 == self.name).map_or(&self.name, |row| row.1)
    }

    pub fn generation(&self) -> u8 {
        let index = GENERATIONS.iter().rposition(|feature| self.has(feature));
        index.unwrap_or_else(|| panic!("{} is of a new generation: add it to `Generation`", self.name)) as u8
            + 6
    }
}

impl Oracle {
    pub fn build() -> Result<Oracle> {
        crate::llvm24::build("xtask/src/isa/oracle.cpp").map(Oracle)
    }

    /// Every feature's name, and the processors: oldest first, with the generic ones last.
    pub fn processors(&self) -> Result<(Vec<String>, Vec<Processor>)> {
        let text = output(Command::new(&self.0).arg("processors"), "")?;
        let mut rows = text.lines().map(|line| line.split_whitespace().map(String::from).collect::<Vec<_>>());
        let mut features = rows.next().context("the oracle listed no features")?;
        features.extend(RETIRED_FEATURES.map(String::from));
        features.sort();
        let mut processors: Vec<_> = rows
            .filter(|row| row[0].starts_with("gfx"))
            .map(|mut row| Processor { name: row.remove(0), features: row })
            .collect();
        for (name, successor, feature) in RETIRED_PROCESSORS {
            let successor = processors.iter().find(|known| known.name == successor).context(successor)?;
            let features = [&successor.features[..], &[feature.into()]].concat();
            processors.push(Processor { name: name.into(), features });
        }
        processors.sort_by_key(|it| (it.name.ends_with("-generic"), it.generation(), it.name.clone()));
        Ok((features, processors))
    }
}

impl Machine<'_> {
    pub fn ask(&self, question: &str, input: &str) -> Result<String> {
        output(Command::new(&self.oracle.0).args([question, self.processor.mcpu(), &self.mattr]), input)
    }

    pub fn assemble(&self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Answer>> {
        self.answers("assemble", lines)
    }

    /// The mnemonic that the parser puts in the place of each name.
    pub fn rename(&self, names: &[&str]) -> Result<Vec<Option<String>>> {
        let quoted = |answer| match answer {
            Answer::Refused(note) => note.split('\'').nth(1).map(String::from),
            Answer::Taken { .. } => None,
        };
        Ok(self.answers("parse", names)?.into_iter().map(quoted).collect())
    }

    fn answers(
        &self,
        question: &str,
        lines: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<Answer>> {
        let mut input = String::new();
        lines.into_iter().for_each(|line| input.extend([line.as_ref(), "\n"]));
        if input.is_empty() {
            return Ok(Vec::new());
        }
        let answer = |line: &str| match line.split_once('\t').unwrap_or(("", "")) {
            ("", error) => Answer::Refused(error.into()),
            (opcode, text) => Answer::Taken { opcode: opcode.into(), text: text.into() },
        };
        Ok(self.ask(question, &input)?.lines().map(answer).collect())
    }
}

impl Answer {
    pub fn text(&self) -> Option<&str> {
        if let Answer::Taken { text, .. } = self { Some(text) } else { None }
    }

    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Answer::Taken { opcode, .. } if opcode == wanted)
    }

    pub fn complains_of(&self, words: &str) -> bool {
        matches!(self, Answer::Refused(error) if error.contains(words))
    }
}

/// The table of intrinsics that the IR verifier reads, less the families that no AMD GPU has code for.
pub fn intrinsics() -> Result<String> {
    let text = output(&mut Command::new(crate::llvm24::build("xtask/src/isa/intrinsics.cpp")?), "")?;
    let is_kept = |line: &&str| {
        !["coro.", "experimental.gc.", "experimental.vp.", "objc.", "vp."]
            .iter()
            .any(|family| line.starts_with(family))
    };
    let mut lines: Vec<_> = text.split_inclusive('\n').filter(is_kept).collect();
    lines.sort_unstable();
    Ok(lines.concat())
}

/// The oracle reads all its input before it writes, so one thread can do both.
fn output(command: &mut Command, input: &str) -> Result<String> {
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started.with_context(|| format!("cannot run {command:?}"))?;
    child.stdin.take().context("no pipe")?.write_all(input.as_bytes())?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
