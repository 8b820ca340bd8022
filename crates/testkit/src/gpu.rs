//! A processor in some modes: compiles IR with us or with llc, and runs the code in the emulator.

use std::fmt;

use wavefence_core::{Argument, Launch, Message, Options, Outcome, Request, Severity, TargetOptions};
use wavefence_isa::Target;

use crate::{keep, pipe, pipe_in_time};

/// One processor for each memory model and set of counters.
pub const FAMILIES: [&str; 12] = [
    "gfx600", "gfx700", "gfx803", "gfx900", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100",
    "gfx1200", "gfx1250",
];

/// One of each kind that only LLVM 24 has.
pub const NEWER: [&str; 3] = ["gfx1170", "gfx1250-strict", "gfx1310"];

#[derive(Clone, Debug)]
pub struct Gpu {
    pub mcpu: String,
    pub mattr: String,
}

/// How a run failed, and its message.
#[derive(Debug, PartialEq)]
pub struct Stop(pub Outcome, pub String);

impl Gpu {
    pub fn new(mcpu: &str, mattr: &str) -> Gpu {
        Gpu { mcpu: mcpu.into(), mattr: mattr.into() }
    }

    /// Every family, and two of them again with waves of 64.
    pub fn all() -> impl Iterator<Item = Gpu> {
        let wide = ["gfx1030", "gfx1200"].map(|mcpu| Gpu::new(mcpu, "+wavefrontsize64"));
        FAMILIES.iter().map(|mcpu| Gpu::new(mcpu, "")).chain(wide)
    }

    pub fn target(&self) -> Target {
        Target::parse(&self.mcpu, "", &self.mattr).unwrap()
    }

    pub fn request(&self, source: &str) -> Request {
        let target = TargetOptions {
            mcpu: Some(self.mcpu.clone()),
            mattr: self.mattr.clone(),
            ..TargetOptions::default()
        };
        Request { source: source.into(), options: Options { target, ..Options::default() } }
    }

    /// Our assembly, or the first error.
    pub fn compile(&self, ir: &str) -> Result<String, String> {
        let report = wavefence_core::analyze(&self.request(ir));
        first_error(&report.diagnostics)
            .map_or_else(|| Ok(report.listing.expect("IR has a listing").text), Err)
    }

    pub fn llc(&self, ir: &str, optimization: &str) -> Result<String, String> {
        self.llc_with(ir, &[optimization])
    }

    /// LLVM 24 always optimizes, and has `tgsplit` only as an attribute.
    pub fn llc_24(&self, ir: &str, flags: &[&str]) -> Result<String, String> {
        let (mcpu, mattr) = (format!("-mcpu={}", self.mcpu), format!("-mattr={}", self.mattr));
        let code = pipe("llc-24", &[&[&*mcpu, &mattr], flags].concat(), ir)?;
        // It prints this wait for gfx1310 too, where its own assembler refuses it.
        Ok(if self.mcpu == "gfx1310" { code.replace("s_wait_bvhcnt 0x0", "") } else { code })
    }

    pub fn llc_with(&self, ir: &str, flags: &[&str]) -> Result<String, String> {
        let (mcpu, mattr) = (format!("-mcpu={}", self.mcpu), format!("-mattr={}", self.mattr));
        let output =
            pipe_in_time("llc-22", &[&["-mtriple=amdgcn-amd-amdhsa", &mcpu, &mattr], flags].concat(), ir)?;
        Ok(String::from_utf8(output).unwrap())
    }

    /// Whether LLVM's assembler takes the text.
    pub fn assemble(&self, assembly: &str) -> Result<(), String> {
        // The retired processors have the instructions of gfx942.
        let known = if self.target().processor.is_retired() { "gfx942" } else { &self.mcpu };
        let halves = if self.target().has(wavefence_isa::Feature::RealTrue16) { '+' } else { '-' };
        let mattr = format!("-mattr={halves}real-true16,{}", self.mattr);
        let (mcpu, mattr) = (format!("-mcpu={known}"), mattr.trim_end_matches(',').to_owned());
        let flags = ["-triple=amdgcn-amd-amdhsa", "-filetype=obj", &mcpu, &mattr];
        pipe("llvm-mc-24", &flags, assembly.replace(&self.mcpu, known)).map(drop)
    }

    /// Runs assembly or IR, and gives the buffer that is the kernel's first argument.
    pub fn run(&self, source: &str, launch: &Launch) -> Result<Vec<u8>, Stop> {
        let mut launch = launch.clone();
        let (report, outcome) = wavefence_core::run(&self.request(source), &mut launch);
        match (first_error(&report.diagnostics), launch.arguments.into_iter().next()) {
            (Some(message), _) => Err(Stop(outcome, message)),
            (None, Some(Argument::Buffer(output))) => Ok(output),
            (None, _) => Ok(Vec::new()),
        }
    }

    /// Compiles, assembles and runs. Any failure is a panic that says where the code is kept.
    #[track_caller]
    pub fn output(&self, ir: &str, launch: &Launch) -> Vec<u8> {
        let assembly = self.compile(ir).unwrap_or_else(|why| panic!("{self}: {why}\n{ir}"));
        let ran = self.assemble(&assembly).and_then(|()| self.run(&assembly, launch).map_err(|stop| stop.1));
        ran.unwrap_or_else(|why| panic!("{self}: {why} ({})", keep("failed.s", &assembly).display()))
    }

    /// Asserts that our code and llc's leave the same bytes in the first buffer, and gives them.
    #[track_caller]
    pub fn output_like_llc(&self, ir: &str, launch: &Launch) -> Vec<u8> {
        let (ours, theirs) =
            (self.output(ir, launch), self.run(&self.llc(ir, "-O2").unwrap(), launch).unwrap());
        if let Some((at, (a, b))) = words(&ours).zip(words(&theirs)).enumerate().find(|(_, (a, b))| a != b) {
            panic!("{self}: word {at} is {a:#x}, and {b:#x} from llc's code\n{ir}");
        }
        ours
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.mcpu, self.mattr).trim_end())
    }
}

fn first_error(messages: &[Message]) -> Option<String> {
    let error = messages.iter().find(|message| message.severity == Severity::Error)?;
    let help = error.help.as_ref().map_or(String::new(), |help| format!("; {help}"));
    Some(format!("line {}: {}{help}", error.at.as_ref().map_or(0, |at| at.line), error.message))
}

pub fn buffer(words: impl IntoIterator<Item = u32>) -> Argument {
    Argument::Buffer(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}
