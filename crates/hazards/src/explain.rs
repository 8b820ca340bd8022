//! Puts violations into plain words.

use std::fmt::Display;

use wavefence_machine::InstId;

use crate::mitigation::MOST_TENSORS;
use crate::{Excuse, Grade, Mitigation, Violation};

/// A wait or a wait state that llc 22 leaves out or makes too loose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Erratum {
    /// It counts `global_load_lds_*` on lgkmcnt.
    DmaCountedAsLds,
    /// It does not count `buffer_wbl2`.
    WriteBackNotCounted,
    /// It drops a fence's wait before it has seen what the loop carries back.
    LoopCarriedFence,
    /// It takes a wide store with an offset in an SGPR to need no wait state.
    StoreWithOffset,
    /// It lets a transcendental share a register with a running WMMA.
    TranscendentalAfterWmma,
    /// It gives the WMMAs of gfx1251 the distances of gfx1250.
    SlowWmma,
}

impl Violation {
    /// "2 wait states must come between line 3 and this use of v2: a store of more than 8 bytes reads
    /// its data late". `name` names an instruction.
    pub fn explain<P: Display>(&self, name: impl Fn(InstId) -> P) -> String {
        let other = self.producer.map_or_else(|| "an earlier write".to_owned(), |id| name(id).to_string());
        let between = match (self.mitigation, self.needed) {
            (Mitigation::Nops(_), 1) => "one wait state".to_owned(),
            (Mitigation::Nops(_), count) => format!("{count} wait states"),
            (Mitigation::VectorNops(_) | Mitigation::VectorMove(_), 1) => "a vector instruction".to_owned(),
            (Mitigation::VectorNops(_) | Mitigation::VectorMove(_), count) => {
                format!("{count} vector instructions")
            }
            (Mitigation::Break, _) => "another kind of instruction".to_owned(),
            (Mitigation::AluWait(_), _) => "an ALU wait".to_owned(),
            (Mitigation::ScalarMove, _) => "a scalar instruction".to_owned(),
            (Mitigation::StoreWait, _) => "a wait for vscnt(0)".to_owned(),
            (Mitigation::TensorWait, _) => format!("a wait for tensorcnt({MOST_TENSORS}) or less"),
            (Mitigation::Yield, _) => "`s_setprio 0`".to_owned(),
        };
        let must = if self.grade == Grade::Error { "must" } else { "may have to" };
        let excuse = self.excuse.map(|excuse| format!(" ({})", excuse.explain())).unwrap_or_default();
        let why = format_args!("{}{excuse}", self.rule.explain());
        match self.register {
            Some(register) => {
                format!("{between} {must} come between {other} and this use of {register}: {why}")
            }
            None => format!("{between} {must} come between {other} and here: {why}"),
        }
    }
}

impl Excuse {
    pub fn explain(self) -> &'static str {
        match self {
            Excuse::OtherMitigation => "what stands between the two is enough, though not for LLVM",
            Excuse::XnackNotOn => "harmless unless the code runs with XNACK on, which its target leaves open",
            Excuse::KeptHalf => {
                "LLVM takes the half that a load keeps to be read, though a replay leaves it alone"
            }
            Excuse::Rewritten => "LLVM pads here, though a scalar instruction has written the register since",
            Excuse::EarlyResult => {
                "AMD's manual asks for this, though AITER's kernels use the first registers of a result as early"
            }
            Excuse::LowPart => "LLVM pads here, though this result stays in the low bits and is only kept",
            Excuse::PlainProducer => {
                "LLVM 24 forms such pairs in numbers, and the one failure that we know of follows DPP"
            }
            Excuse::MatrixPasses => {
                "LLVM pads here, though the time has passed while one MFMA waited for another"
            }
        }
    }
}

impl Erratum {
    pub fn explain(self) -> &'static str {
        match self {
            Erratum::DmaCountedAsLds => {
                "llc 22 counts a load into LDS on lgkmcnt, and so waits for too high a count here (llvm#179305)"
            }
            Erratum::WriteBackNotCounted => {
                "llc 22 does not count buffer_wbl2, and leaves this wait out (llvm#178316)"
            }
            Erratum::LoopCarriedFence => {
                "llc 22 drops this wait before it sees what the previous trip leaves in flight (llvm#220357)"
            }
            Erratum::StoreWithOffset => {
                "llc 22 leaves this out where the store's offset is in an SGPR (llvm#197267)"
            }
            Erratum::TranscendentalAfterWmma => {
                "llc 22 leaves this out before a transcendental (llvm#186269)"
            }
            Erratum::SlowWmma => "llc 22 takes this processor's WMMAs to be as quick as those of gfx1250",
        }
    }
}
