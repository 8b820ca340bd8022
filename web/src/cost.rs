//! The Cost view's content, in words. web/editor/cost.ts draws it.

use serde::Serialize;
use wavefence_core::cost::{Basis, KernelCost, LineCost, LoopCost};
use wavefence_core::counted;

/// One kernel.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct CostView {
    /// The names of all, and the index of this one.
    pub kernels: Vec<String>,
    pub chosen: u32,
    /// The waves of a SIMD, and the most that it can hold.
    pub occupancy: Option<(u32, u32)>,
    pub notes: Vec<String>,
    /// Each resource's use, and whether it limits the occupancy.
    pub resources: Vec<(String, bool)>,
    pub registers: String,
    pub workgroup: Option<String>,
    /// Each kind of instruction with its measured cycles and their share, the most first.
    pub time: Vec<(String, f64, String)>,
    pub loops: Vec<CostLoop>,
    pub rows: Vec<CostRow>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CostLoop {
    pub first: u32,
    pub last: u32,
    pub depth: u32,
    pub words: String,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct CostRow {
    /// For IR these differ: the line of the compiled code, and that of the source pane, or 0.
    pub line: u32,
    pub source_line: u32,
    pub text: String,
    pub unit: String,
    /// The VGPRs and AGPRs that are live.
    pub live: u32,
    pub is_spill: bool,
    /// The measured cycles, and their share.
    pub time: Option<(f64, String)>,
    /// For a wait, in issue cycles.
    pub cover: Option<u32>,
    /// The degree of a bank conflict, or the cache lines for each that is needed.
    pub excess: u32,
    /// A few words for the table, and whether they point at something to improve.
    pub brief: String,
    pub is_notable: bool,
    pub details: Vec<String>,
    /// The lines that a wait completes, each with whether the next instructions need it.
    pub completes: Vec<(u32, bool)>,
    /// For each bank, the words that it serves in the worst phase, as an address and a lane.
    pub banks: Option<Vec<Vec<(u32, u8)>>>,
}

impl CostView {
    /// Absent where there is no kernel. An index past the last gives the last.
    pub fn of(kernels: &[KernelCost], chosen: usize, is_compiled: bool) -> Option<CostView> {
        let chosen = chosen.min(kernels.len().checked_sub(1)?);
        let cost = &kernels[chosen];
        let time = cost
            .measured_by_unit
            .iter()
            .map(|&(unit, it)| (unit.name().to_owned(), it as f64, cost.share(it)));
        Some(CostView {
            kernels: kernels.iter().map(|it| crate::wording::kernel_name(&it.name)).collect(),
            chosen: chosen as u32,
            occupancy: cost.occupancy.map(|waves| (waves, cost.most_waves)),
            notes: cost.notes.clone(),
            resources: cost.resources.iter().map(|it| (it.usage(), it.is_limiter)).collect(),
            registers: cost.describe_registers(),
            workgroup: cost.workgroup.clone(),
            time: time.collect(),
            loops: cost
                .loops
                .iter()
                .filter(|it| it.measured_cycles != Some(0))
                .map(|it| of_loop(it, cost))
                .collect(),
            rows: cost.lines.iter().map(|line| row(line, cost, is_compiled)).collect(),
        })
    }
}

fn of_loop(it: &LoopCost, cost: &KernelCost) -> CostLoop {
    let share = it.measured_cycles.map(|it| format!("{} of the time, ", cost.share(it))).unwrap_or_default();
    let words = format!("{share}{}: {}", it.work, it.describe_mix());
    CostLoop { first: it.first_line, last: it.last_line, depth: it.depth, words }
}

fn row(line: &LineCost, cost: &KernelCost, is_compiled: bool) -> CostRow {
    let looser = line
        .counters
        .iter()
        .find_map(|it| Some((&it.counter, it.loosest.filter(|&loosest| loosest > it.count)?)));
    let brief = match (line.cover, &line.banks, line.cache_lines) {
        (Some(cover), ..) => match looser {
            Some((counter, count)) => format!("cover {}; {counter}({count}) is enough", cover.cycles),
            None => format!("cover {}", counted(cover.cycles as usize, "cycle", "cycles")),
        },
        (_, Some(banks), _) => {
            let degree = if banks.degree > 1 {
                format!("{}-way conflict", banks.degree)
            } else {
                "no conflict".into()
            };
            degree + if banks.basis == Basis::Analogy { "?" } else { "" }
        }
        (.., Some(it)) => counted(it.lines as usize, "cache line", "cache lines"),
        _ => line.spill.map(|it| it.explain().to_owned()).unwrap_or_default(),
    };
    let mut details = Vec::new();
    if let Some((each, hits)) = line.cycles_each().zip(line.hits) {
        details.push(format!(
            "measured: {each} cycles each time, and it ran {}",
            counted(hits as usize, "time", "times")
        ));
    }
    for it in &line.counters {
        details.extend(it.describe().map(|words| format!("{}({}) {words}", it.counter, it.count)));
        details.push(it.reason.clone());
        if it.loosest == Some(it.count) && it.youngest.is_some() {
            details
                .push(format!("{}({}) is the loosest count that is known to be safe", it.counter, it.count));
        }
    }
    details.extend(line.note.clone());
    details.extend(line.source.iter().map(|it| format!("from {}:{}", it.file, it.line)));
    let completes = line.counters.iter().flat_map(|it| &it.completes);
    CostRow {
        line: line.line,
        source_line: if is_compiled { line.ir_line.unwrap_or(0) } else { line.line },
        text: line.text.clone(),
        unit: line.unit.name().to_owned(),
        live: u32::from(line.live.vgprs + line.live.agprs),
        is_spill: line.spill.is_some(),
        time: line.measured_cycles.map(|cycles| (cycles as f64, cost.share(cycles))),
        cover: line.cover.map(|cover| cover.cycles),
        excess: line.excess(),
        brief,
        is_notable: looser.is_some() || line.excess() > 1 || line.spill.is_some(),
        details,
        completes: completes.map(|it| (it.line, it.needed_by.is_some())).collect(),
        banks: line.banks.as_ref().map(|it| it.by_bank()),
    }
}
