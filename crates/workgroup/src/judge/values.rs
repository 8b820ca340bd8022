//! Whether two writes store the same bytes, as waves do that hold copies of one tile.
//!
//! Values are computed only when this is asked, by evaluating the two waves again with a larger slice.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavefence_machine::Program;

use super::conflicts::Event;
use crate::eval::{Job, Tables, evaluate};
use crate::kernel::slice::{Criterion, Slice};
use crate::lower::code::Code;
use crate::lower::lower;
use crate::search::Subject;
use crate::trace::{Run, Stored, Trace};

#[derive(Default)]
pub struct Values {
    code: Option<Code>,
    /// The waves of the launch that was last asked about, each with the number of accesses that it was to make.
    waves: FxHashMap<usize, (Trace, usize)>,
    run: usize,
}

pub struct Evaluation<'a> {
    pub program: &'a Program,
    pub subject: Subject<'a>,
    pub slice: &'a Slice,
    pub tables: &'a mut Tables,
}

impl Values {
    /// Whether two writes of a launch, which has this number, put the same in the bytes that they share.
    pub fn agree(
        &mut self,
        evaluation: &mut Evaluation,
        (number, run): (usize, &Run),
        [a, b]: [Event; 2],
    ) -> bool {
        if std::mem::replace(&mut self.run, number) != number {
            self.waves.clear();
        }
        let shared: Vec<_> =
            evaluation.tables.footprints.overlap(run[a].footprint, run[b].footprint).collect();
        let [a, b] = [a, b].map(|event| self.bytes(evaluation, run, event, &shared));
        a.is_some() && a == b
    }

    /// What an access stores in each of the `wanted` bytes.
    fn bytes(
        &mut self,
        evaluation: &mut Evaluation,
        run: &Run,
        event: Event,
        wanted: &[Range<u32>],
    ) -> Option<Vec<Option<u64>>> {
        let Evaluation { program, subject, slice, ref mut tables } = *evaluation;
        let code = self.code.get_or_insert_with(|| lower(program, subject.kernel, slice, Criterion::Values));
        let (trace, limit) = self.waves.entry(event.wave).or_default();
        if *limit <= event.index {
            let (Subject { kernel, environment, .. }, launch) = (subject, &run.launch);
            // Its slice may have loops that the other lacks.
            let (trips, accesses) = (run.trips.max(256), 2 * (event.index + 1));
            *limit = accesses;
            *trace = evaluate(
                Job { kernel, code, environment, launch, trips, accesses },
                tables,
                event.wave as u32,
            )
            .trace;
        }
        // An access whose address is not known may be listed in only one of the two traces.
        let access = &run[event];
        let is_same = |it: &crate::trace::Access| it.inst == access.inst && it.footprint == access.footprint;
        let earlier = run.waves[event.wave].accesses[..event.index].iter().filter(|it| is_same(it)).count();
        let (_, stored) =
            trace.accesses.iter().zip(&trace.stored).filter(|row| is_same(row.0)).nth(earlier)?;
        let Tables { vectors, footprints, .. } = &mut **tables;
        vectors.effort += event.index as u64 / 8 + 100;
        // Each range of the wanted bytes, with the number of those before it.
        let starts =
            wanted.iter().scan(0, |count, range| Some(std::mem::replace(count, *count + range.len())));
        let wanted: Vec<_> = wanted.iter().zip(starts).collect();
        let lanes = footprints.by_lane(vectors, access.footprint);
        let parts = lanes.iter().map(|row| row.1 + 1).max().unwrap_or(1);
        let mut bytes = vec![None; wanted.iter().map(|row| row.0.len()).sum()];
        for (lane, part, range) in lanes {
            let near = wanted[wanted.partition_point(|row| row.0.end <= range.start)..].iter();
            let shared = near.take_while(|row| row.0.start < range.end).flat_map(|&(own, start)| {
                let both = own.start.max(range.start)..own.end.min(range.end);
                both.map(move |at| (at, start + (at - own.start) as usize))
            });
            for (at, index) in shared {
                let offset = at - range.start;
                let [real, other] = match stored {
                    Stored::Words { words, skipped } => {
                        let word = words.get(part * words.len() / parts + offset as usize / 4)?;
                        [vectors.lane(*word, lane) >> (8 * ((offset + skipped) % 4)) & 255; 2]
                    }
                    Stored::Copied(source) => {
                        source.map(|word| vectors.lane(word, lane).wrapping_add(offset))
                    }
                    Stored::Nothing | Stored::Tile(_) => return None,
                };
                bytes[index] = Some(u64::from(real) << 32 | u64::from(other));
            }
        }
        match *stored {
            Stored::Tile(descriptor) => bytes.push(Some(descriptor)),
            Stored::Nothing => return None,
            Stored::Words { .. } | Stored::Copied(_) => {}
        }
        Some(bytes)
    }
}
