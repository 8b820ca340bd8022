//! The cost of a kernel, as JSON has it and as the page and the command line show it.

use serde::{Deserialize, Serialize};

use super::{CacheLines, Conflict, Cover, Limit, Live, Spill, Unit};
use crate::{SourceLine, counted};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelCost {
    /// Its symbol. Empty for a fragment.
    pub name: String,
    pub processor: String,
    /// Waves for each SIMD. Absent for a function that is called.
    pub occupancy: Option<u32>,
    pub occupancy_by_llvm_24: Option<u32>,
    pub most_waves: u32,
    pub resources: Vec<Limit>,
    /// The occupancy in sentences, with its caveats.
    pub notes: Vec<String>,
    /// A sentence on the workgroup that addresses were computed for.
    pub workgroup: Option<String>,
    /// The cycles of a thread trace, the most first.
    pub measured_by_unit: Vec<(Unit, u64)>,
    pub loops: Vec<LoopCost>,
    /// One for each instruction.
    pub lines: Vec<LineCost>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopCost {
    pub first_line: u32,
    pub last_line: u32,
    pub depth: u32,
    /// Of all its blocks, each taken once.
    pub work: Cover,
    pub mix: Vec<(Unit, u32)>,
    /// Indices into the kernel's `lines`, the least covered first. Those of inner loops are left out.
    pub waits: Vec<usize>,
    /// Of all from its first line to its last.
    pub measured_cycles: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineCost {
    /// In the main text.
    pub line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<u64>,
    pub text: String,
    pub unit: Unit,
    pub live: Live,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spill: Option<Spill>,
    /// 1 is no conflict. Absent unless both the addresses and the phases are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bank_conflict: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub banks: Option<Conflict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_lines: Option<CacheLines>,
    /// The banks, the cache lines or the spill in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// For a wait, the addresses, or else the lines, of the operations that it can complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<Vec<u64>>,
    /// The least of its counters'.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cover: Option<Cover>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counters: Vec<CounterCost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured_cycles: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hits: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stall_cycles: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_cycles: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
    /// For compiled IR, the line that it comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ir_line: Option<u32>,
}

/// One counter of a wait.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CounterCost {
    pub counter: String,
    pub count: u8,
    /// The loosest count that is known to be safe. Absent where the wait is not judged.
    pub loosest: Option<u8>,
    pub completes: Vec<Operation>,
    pub youngest: Option<Youngest>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Operation {
    pub line: u32,
    /// The first line that needs its result, where that comes before a later wait would complete it.
    pub needed_by: Option<u32>,
}

/// The operation that has had the least time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Youngest {
    pub line: u32,
    pub text: String,
    pub cover: Cover,
}

fn mnemonic(text: &str) -> &str {
    text.split(' ').next().unwrap_or_default()
}

impl KernelCost {
    /// 0 where there is no trace.
    pub fn measured_cycles(&self) -> u64 {
        self.measured_by_unit.iter().fold(0, |sum, &(_, cycles)| sum.saturating_add(cycles))
    }

    /// "12.5%", of the measured cycles.
    pub fn share(&self, cycles: u64) -> String {
        let permille = u128::from(cycles) * 2000 / u128::from(self.measured_cycles().max(1));
        let permille = permille.div_ceil(2);
        format!("{}.{}%", permille / 10, permille % 10)
    }

    /// "wait 44.0%, matrix 30.2%"
    pub fn describe_time(&self) -> String {
        let shares = self
            .measured_by_unit
            .iter()
            .map(|&(unit, cycles)| format!("{} {}", unit.name(), self.share(cycles)));
        shares.collect::<Vec<_>>().join(", ")
    }

    /// The first line at which a count of live registers is highest, unless it is always 0.
    pub fn peak(&self, count: fn(Live) -> u16) -> Option<&LineCost> {
        self.lines.iter().rev().max_by_key(|it| count(it.live)).filter(|it| count(it.live) > 0)
    }

    /// The peaks and the spills, as a sentence or two.
    pub fn describe_registers(&self) -> String {
        let peak = |name, count: fn(Live) -> u16| {
            self.peak(count).map(|it| format!("{} {name} (line {})", count(it.live), it.line))
        };
        let peaks =
            [peak("VGPRs", |it| it.vgprs), peak("AGPRs", |it| it.agprs), peak("SGPRs", |it| it.sgprs)];
        let peaks: Vec<_> = peaks.into_iter().flatten().collect();
        let mut spills = self.lines.iter().filter(|it| it.spill.is_some());
        let spills = match (spills.next(), spills.count()) {
            (None, _) => "No spills.".to_owned(),
            (Some(first), more) => format!(
                "{}, from line {}.",
                counted(more + 1, "spill or reload", "spills and reloads"),
                first.line
            ),
        };
        if peaks.is_empty() { spills } else { format!("At most {} are live. {spills}", peaks.join(", ")) }
    }

    /// The accesses to LDS or to global memory that have the same mnemonic and the same note, the worst first.
    pub fn accesses(&self, unit: Unit) -> Vec<Vec<&LineCost>> {
        let mut lines: Vec<_> = self
            .lines
            .iter()
            .filter(|it| it.unit == unit && it.note.is_some() && it.spill.is_none())
            .collect();
        lines.sort_by_key(|it| (std::cmp::Reverse(it.excess()), it.mnemonic(), it.note.as_deref()));
        lines.chunk_by(|a, b| a.mnemonic() == b.mnemonic() && a.note == b.note).map(<[_]>::to_vec).collect()
    }
}

impl LoopCost {
    /// "16 matrix, 12 VALU"
    pub fn describe_mix(&self) -> String {
        self.mix.iter().map(|(unit, count)| format!("{count} {}", unit.name())).collect::<Vec<_>>().join(", ")
    }
}

impl LineCost {
    pub fn mnemonic(&self) -> &str {
        mnemonic(&self.text)
    }

    /// How many times the banks' turns or the cache lines that an access takes are those that it needs, rounded down.
    pub fn excess(&self) -> u32 {
        let lines = self.cache_lines.map(|it| it.lines / it.least.max(1));
        self.banks.as_ref().map(|it| it.degree).or(lines).unwrap_or(0)
    }

    /// The measured cycles for each time that it ran.
    pub fn cycles_each(&self) -> Option<u64> {
        self.measured_cycles?.checked_div(self.hits?)
    }
}

impl CounterCost {
    /// What it completes, and the cover of the youngest.
    pub fn describe(&self) -> Option<String> {
        let Youngest { line, text, cover } = self.youngest.as_ref()?;
        let (youngest, needed) = (format!("{} on line {line}", mnemonic(text)), self.needed());
        Some(match self.completes.len() {
            1 => format!("completes {youngest}, after {cover}"),
            all if needed == 0 => {
                format!("completes {all} operations; the youngest, {youngest}, after {cover}")
            }
            all => format!(
                "completes {all} operations, {needed} of them needed next; the youngest, {youngest}, after {cover}"
            ),
        })
    }

    fn needed(&self) -> usize {
        self.completes.iter().filter(|it| it.needed_by.is_some()).count()
    }
}
