//! Pictures of LDS: the bytes that each lane touches at a line, and the two waves of a race.

mod timeline;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use wavefence_core::{Assembly, Ir, Language, Locator, Reading, Report, Request, Workgroups};
use wavefence_machine::{InstId, Program};
pub use wavefence_workgroup::GroupSize;
use wavefence_workgroup::{KernelReport, LaneBytes, Outcome, Witness};

pub use self::timeline::{Action, Column, Step, Track};
use crate::Document;

/// Of the races that one line has a part in.
const MOST_RACES: usize = 6;

/// The workgroup analysis of a text, once it has ended.
pub struct Followed {
    outcome: Outcome,
    program: Program,
}

/// What to draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Focus {
    /// Of the source. With none, it is the line of the first race.
    pub line: Option<u32>,
    /// The line of the compiled code that the cursor is on, if it is there.
    pub output_line: Option<u32>,
    /// Which of the line's accesses, where the user has chosen.
    pub access: Option<u32>,
    /// From 0.
    pub trip: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "LdsPicture"))]
pub struct Picture {
    pub access: Option<Access>,
    pub races: Vec<Race>,
}

/// One instruction, in one of the times that the waves run it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "LdsAccess"))]
#[serde(rename_all = "camelCase")]
pub struct Access {
    pub mnemonic: String,
    pub action: Action,
    /// A macro's call, or a line of IR, can stand for several accesses. Both this and `trip` count from 0.
    pub index: u32,
    pub count: u32,
    pub trip: u32,
    pub trips: u32,
    /// The workgroup's size, and where that came from.
    pub shape: String,
    pub depends_on_data: bool,
    pub map: Map,
}

/// Some bytes of LDS, by the waves and the lanes that touch them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "LdsMap"))]
#[serde(rename_all = "camelCase")]
pub struct Map {
    /// How much of LDS is in use.
    pub bytes: u32,
    pub wave_size: u32,
    pub waves: Vec<WaveBytes>,
    /// The start and the end of each range that is at fault.
    pub marked: Vec<[u32; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct WaveBytes {
    pub wave: u32,
    /// The start and the end of each range.
    pub ranges: Vec<[u32; 2]>,
    /// The same with a lane before them. A tensor copy has no lanes.
    pub lanes: Vec<[u32; 3]>,
}

/// A race, or an access that is still in flight when another is made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "LdsRace"))]
#[serde(rename_all = "camelCase")]
pub struct Race {
    pub is_certain: bool,
    /// The wait that is missing, where it is not a barrier.
    pub missing_wait: Option<String>,
    /// The two waves, the bytes and the launch, in words.
    pub witness: String,
    /// The line before which a barrier cures it.
    pub cure: Option<u32>,
    pub tracks: [Track; 2],
    pub columns: Vec<Column>,
    pub map: Map,
}

impl Document {
    /// Whether the workgroup analysis may have something to follow.
    pub fn touches_lds(&self) -> bool {
        match self.request().language() {
            Language::Ir => memchr::memmem::find(self.request().source.as_bytes(), b"addrspace(3)").is_some(),
            Language::Assembly => {
                let touches = |reading: &Reading| {
                    Some(
                        matches!(reading, Reading::Assembly(it) if wavefence_workgroup::touches_lds(&it.program)),
                    )
                };
                self.with_reading(touches) == Some(true)
            }
        }
    }
}

impl Followed {
    /// Ends the analysis of a request. The report is that of [`wavefence_core::analyze`], with what was found.
    pub fn new(workgroups: Workgroups, request: &Request) -> (Followed, Report) {
        let (report, outcome, program) = workgroups.finish(request);
        (Followed { outcome, program }, report)
    }

    /// `source` is the text that was followed, and `output` the code that it was compiled to.
    pub fn picture(&self, source: &Document, output: Option<&Document>, focus: Focus) -> Option<Picture> {
        let pointed = output.zip(focus.output_line).and_then(|(output, line)| self.compiled_at(output, line));
        source.with_reading(|reading| {
            let (Reading::Ir(Ir { locator, .. }) | Reading::Assembly(Assembly { locator, .. })) = reading;
            let painter = Painter { outcome: &self.outcome, program: &self.program, locator };
            // A paste leaves the cursor on the last line, which nobody chose to look at.
            let is_at_end = focus.line == Some(locator.lines().line_of(source.request().source.len() as u32));
            let first_race = || painter.picture(Focus { line: None, ..focus }, None);
            painter.picture(focus, pointed).or_else(|| is_at_end.then(first_race)?)
        })
    }

    fn compiled_at(&self, output: &Document, line: u32) -> Option<InstId> {
        output.with_reading(|reading| {
            let Reading::Assembly(printed) = reading else { return None };
            let id = printed.program.ids().find(|&id| printed.lines(id).any(|own| own == line))?;
            let is_same = printed.program.len() == self.program.len();
            (is_same && printed.program.form(id) == self.program.form(id)).then_some(id)
        })
    }
}

struct Painter<'a> {
    outcome: &'a Outcome,
    program: &'a Program,
    locator: &'a Locator<'a>,
}

/// A finding that has a witness.
struct Fault<'a> {
    kernel: &'a KernelReport,
    witness: &'a Witness,
    /// The instruction at which it is reported.
    at: InstId,
    is_certain: bool,
    missing_wait: Option<String>,
    cure: Option<InstId>,
}

impl Painter<'_> {
    fn picture(&self, focus: Focus, pointed: Option<InstId>) -> Option<Picture> {
        let mut faults: Vec<_> = self.outcome.judged().flat_map(faults).collect();
        faults.sort_by_key(|fault| (!fault.is_certain, fault.at));
        let line = focus.line.or_else(|| Some(self.line(faults.first()?.at)))?;
        let is_here = |id| self.locator.sources.main_lines(self.program, id).any(|own| own == line);
        faults.retain(|it| is_here(it.at) || it.witness.accesses.iter().any(|access| is_here(access.inst)));
        faults.sort_by_key(|fault| !is_here(fault.at));
        let races: Vec<_> = faults.into_iter().take(MOST_RACES).filter_map(|it| self.race(it)).collect();

        let coverages = self.outcome.kernels.iter().map(|kernel| &kernel.coverage);
        let reached =
            coverages.flat_map(|it| it.accesses.iter().filter(|id| it.unreached.binary_search(id).is_err()));
        let mut accesses: Vec<_> = reached.copied().filter(|&id| is_here(id)).collect();
        accesses.sort_unstable();
        accesses.dedup();
        let index = focus.access.map(|index| index as usize).filter(|&index| index < accesses.len());
        let index = index.or_else(|| accesses.iter().position(|&id| Some(id) == pointed)).unwrap_or(0);
        let access = self.access(&accesses, index, focus.trip);
        (access.is_some() || !races.is_empty()).then_some(Picture { access, races })
    }

    fn access(&self, accesses: &[InstId], index: usize, trip: u32) -> Option<Access> {
        let id = *accesses.get(index)?;
        let map = self.outcome.access_map(id, trip)?;
        let waves = map.waves.iter().map(|it| WaveBytes::new(it.wave, &it.bytes, &it.lanes)).collect();
        let wave_size = self.program.target_at(id).wave_size();
        Some(Access {
            mnemonic: self.mnemonic(id),
            action: map.kind.into(),
            index: index as u32,
            count: accesses.len() as u32,
            trip: map.trip,
            trips: map.trips,
            shape: format!("{} ({})", map.shape.size, map.shape.source.describe()),
            depends_on_data: map.waves.iter().any(|wave| wave.depends_on_data),
            map: Map { bytes: map.lds_bytes, wave_size, waves, marked: Vec::new() },
        })
    }

    fn race(&self, Fault { kernel, witness, at, is_certain, missing_wait, cure }: Fault) -> Option<Race> {
        let timeline = kernel.timeline(witness)?;
        let (tracks, columns) = timeline::lay_out(&timeline, &|id| (self.mnemonic(id), self.line(id)));
        let waves = timeline.waves.iter().map(|it| WaveBytes::new(it.wave, &it.bytes, &it.lanes)).collect();
        let wave_size = self.program.target_at(at).wave_size();
        Some(Race {
            is_certain,
            missing_wait,
            witness: witness.describe(&|id| format!("line {}", self.line(id))),
            cure: cure.map(|id| self.line(id)),
            tracks,
            columns,
            map: Map { bytes: timeline.lds_bytes, wave_size, waves, marked: ends(&timeline.overlap) },
        })
    }

    fn line(&self, id: InstId) -> u32 {
        self.locator.sources.main_lines(self.program, id).next().unwrap_or(1)
    }

    fn mnemonic(&self, id: InstId) -> String {
        self.program.form(id).map(|form| form.opcode().to_string()).unwrap_or_default()
    }
}

fn faults(kernel: &KernelReport) -> impl Iterator<Item = Fault<'_>> {
    let races = kernel.races.iter().map(move |race| Fault {
        kernel,
        witness: &race.witness,
        at: race.second().inst,
        is_certain: race.doubt.is_none(),
        missing_wait: None,
        cure: race.barrier.map(|barrier| barrier.before),
    });
    races.chain(kernel.missing_waits.iter().map(move |wait| Fault {
        kernel,
        witness: &wait.witness,
        at: wait.consumer,
        is_certain: true,
        missing_wait: Some(format!("{}({})", wait.counter.name(), wait.count)),
        cure: Some(wait.consumer),
    }))
}

impl WaveBytes {
    pub fn new(wave: u32, bytes: &[Range<u32>], lanes: &[LaneBytes]) -> WaveBytes {
        let lanes = lanes.iter().map(|it| [it.lane, it.bytes.start, it.bytes.end]).collect();
        WaveBytes { wave, ranges: ends(bytes), lanes }
    }
}

fn ends(ranges: &[Range<u32>]) -> Vec<[u32; 2]> {
    ranges.iter().map(|range| [range.start, range.end]).collect()
}
