//! Puts what the analysis finds into words. `place` names an instruction, as in "line 3".

use std::fmt::Write;
use std::ops::Range;

use wavefence_isa::Counter;
use wavefence_machine::{InstId, Program};
use wavefence_text::counted;
use wavefence_waitcnt::Hazard;

use crate::{
    Access, AccessKind, Doubt, Input, KernelReport, MissingWait, Obstacle, Outcome, Race, RedundantBarrier,
    ShapeSource, Witness,
};

/// The most inputs of a witness, and the most places of a list, that are spelled out.
const MOST_LISTED: usize = 4;

pub type Place<'a> = &'a dyn Fn(InstId) -> String;

/// A finding in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub subject: NoteSubject,
    /// The stable name of its rule.
    pub rule: &'static str,
    pub inst: InstId,
    pub message: String,
    pub help: Option<String>,
    /// The other access of a race comes first.
    pub related: Vec<(InstId, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoteSubject {
    Race(Race),
    /// The wait analysis reports these in assembly. In IR they are a fence, or a wait for a copy, that is missing.
    MissingWait {
        counter: &'static str,
        count: u8,
    },
    RedundantBarrier,
}

impl Access {
    fn describe(&self, object: &str) -> String {
        let verb = match self.kind {
            AccessKind::Read => "reads",
            AccessKind::Write => "writes",
            AccessKind::Atomic => "updates",
        };
        let trip = if self.trip == 0 { String::new() } else { format!(" in trip {}", self.trip) };
        format!("wave {} {verb} {object}{trip}", self.wave)
    }
}

fn describe_bytes(bytes: &[Range<u32>]) -> String {
    let Some(first) = bytes.first() else { return "LDS".to_owned() };
    let more: u32 = bytes[1..].iter().map(|range| range.end - range.start).sum();
    let more = if more == 0 { String::new() } else { format!(" and {more} more") };
    match first.len() {
        1 => format!("LDS byte {}{more}", first.start),
        _ => format!("LDS bytes {} to {}{more}", first.start, first.end - 1),
    }
}

fn listed(mut items: Vec<String>) -> String {
    if items.len() > MOST_LISTED {
        let more = items.split_off(MOST_LISTED - 1).len();
        items.push(format!("{more} more"));
    }
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

impl Witness {
    fn describe_input(&self, input: Input, place: Place) -> String {
        let reader = self.readers.iter().find(|row| row.0 == input).map(|row| place(row.1));
        match input {
            Input::Argument(offset) => format!("the argument at offset {offset}"),
            Input::GroupId(axis) => format!("the workgroup's {} id", ["x", "y", "z"][usize::from(axis)]),
            Input::Register(number) => format!("s{number}"),
            Input::Memory(_) => {
                reader.map_or("a word of memory".to_owned(), |place| format!("a word loaded by {place}"))
            }
            Input::Lds(address) => format!("the word at {address} in LDS"),
            Input::Result(inst) => format!("the result of {}", place(inst)),
        }
    }

    /// "when the argument at offset 16 is 2", or nothing where the launch does not matter.
    pub fn describe_launch(&self, place: Place) -> Option<String> {
        let is_plain = |row: &&(Input, u32)| self.launch.get(row.0).is_none();
        let plain = self.inputs.iter().filter(is_plain).filter(|row| row.1 == self.launch.default);
        let is_short = plain.clone().count() <= 2;
        let named = self.inputs.iter().filter(|row| !is_plain(row)).chain(plain.filter(|_| is_short));
        let mut parts: Vec<_> = named
            .map(|(input, value)| format!("{} is {value}", self.describe_input(*input, place)))
            .collect();
        if !is_short {
            let other = if parts.is_empty() { "" } else { " other" };
            parts.push(format!("every{other} scalar input is {}", self.launch.default));
        }
        let last = parts.pop()?;
        Some(if parts.is_empty() {
            format!("when {last}")
        } else {
            format!("when {} and {last}", parts.join(", "))
        })
    }

    /// The two waves, the bytes and the launch, for a missing wait.
    pub fn describe(&self, place: Place) -> String {
        let [first, second] = &self.accesses;
        let launch = self.describe_launch(place).map(|launch| format!(", {launch}")).unwrap_or_default();
        format!("{} and {}{launch}", first.describe(&describe_bytes(&self.bytes)), second.describe("them"))
    }
}

impl Race {
    pub fn rule(&self) -> &'static str {
        match (self.first().kind, self.second().kind) {
            (_, AccessKind::Read) => "lds-read-after-write",
            (AccessKind::Read, _) => "lds-write-after-read",
            _ => "lds-write-after-write",
        }
    }

    fn note(&self, kernel: &KernelReport, place: Place) -> Note {
        let (first, second) = (self.first(), self.second());
        let earlier = |object| format!("{} at {}", first.describe(object), place(first.inst));
        let mut message = match self.doubt {
            Some(Doubt::Address) => format!("{}, and {}", second.describe("LDS"), earlier("LDS")),
            _ => {
                format!("{}, and {}", second.describe(&describe_bytes(&self.witness.bytes)), earlier("them"))
            }
        };
        message += ", with no barrier between";
        if let Some(launch) = self.witness.describe_launch(place) {
            let _ = write!(message, ", {launch}");
        }
        if let Some(doubt) = self.doubt {
            let _ = match doubt {
                Doubt::Address => {
                    write!(message, " (an address depends on data; harmless if they never meet)")
                }
                Doubt::Argument => write!(
                    message,
                    " (an address depends on an input; harmless if the launch keeps them apart)"
                ),
                Doubt::Bound => {
                    write!(message, " (an argument bounds each wave's lanes; harmless if it is small enough)")
                }
                Doubt::Data => write!(message, " (harmless if the data lets only one wave get here)"),
                Doubt::Shape => write!(
                    message,
                    " (in a workgroup of {}; harmless in a single wave, and `--group-size` settles it)",
                    kernel.shape.size
                ),
            };
        }
        let help = match (self.doubt, first.inst == second.inst && first.trip == second.trip) {
            (None, true) => Some(
                "the waves store different values here; let one of them store, or give each its own bytes",
            ),
            (None, false) => Some(
                "`fix` adds no barrier, since it knows of no place between the two that every wave reaches",
            ),
            (Some(_), _) => None,
        };
        Note {
            subject: NoteSubject::Race(self.clone()),
            rule: self.rule(),
            inst: second.inst,
            message,
            help: help.filter(|_| self.barrier.is_none()).map(str::to_owned),
            related: vec![(first.inst, first.describe("here"))],
        }
    }
}

impl MissingWait {
    fn note(&self, place: Place) -> Note {
        let [pending, later] = self.witness.accesses;
        let (counter, count, is_at_barrier) = (self.counter.name(), self.count, later.inst != self.consumer);
        let mut related = vec![(pending.inst, pending.describe("here"))];
        related.extend(is_at_barrier.then(|| (later.inst, later.describe("here"))));
        let help = match self.counter {
            Counter::Lgkm | Counter::Ds => {
                "a barrier completes nothing: put `fence syncscope(\"workgroup\") release` before it"
            }
            _ => "wait for the copy before this",
        };
        let witness = self.witness.describe(place);
        Note {
            subject: NoteSubject::MissingWait { counter, count },
            rule: if is_at_barrier { "lds-in-flight-at-barrier" } else { "lds-copy-in-flight" },
            inst: self.consumer,
            message: format!(
                "needs {counter}({count}): the LDS access of {} is still in flight. Witness: {witness}",
                place(pending.inst)
            ),
            help: Some(help.to_owned()),
            related,
        }
    }
}

impl RedundantBarrier {
    fn note(&self, place: Place) -> Note {
        let mut message = "no LDS access needs this barrier".to_owned();
        let mut related = Vec::new();
        if let Some([before, after]) = self.may_order {
            let _ = write!(
                message,
                ", but it may order global memory between {} and {}",
                place(before),
                place(after)
            );
            related =
                vec![(before, "this comes before it".to_owned()), (after, "and this after it".to_owned())];
        }
        Note {
            subject: NoteSubject::RedundantBarrier,
            rule: "redundant-barrier",
            inst: self.barrier,
            message,
            help: None,
            related,
        }
    }
}

impl Obstacle {
    fn describe(self, place: &str) -> String {
        match self {
            Obstacle::Call => format!("what follows the call on {place}"),
            Obstacle::Jump => format!("what follows the jump on {place}"),
            Obstacle::Data => format!("what follows {place}, which is no known instruction"),
            Obstacle::Barrier => format!("what follows the barrier on {place}, whose number depends on data"),
            Obstacle::Deadlock => format!("what follows the barrier on {place}, which never completes"),
            Obstacle::Trips => format!("what follows the loop on {place}, which no launch ended"),
            Obstacle::Races => {
                format!("races past the first {} of the kernel on {place}", crate::limits::RACES)
            }
            Obstacle::Work => format!("all launches of the code on {place}, which is past the limit of work"),
        }
    }
}

impl ShapeSource {
    pub fn describe(self) -> &'static str {
        match self {
            ShapeSource::Required => "from reqd_workgroup_size",
            ShapeSource::Option => "from --group-size",
            ShapeSource::Maximum => "from max_flat_workgroup_size",
            ShapeSource::Guessed => "guessed; --group-size sets it",
            ShapeSource::Assumed => "assumed; --group-size sets it",
        }
    }
}

impl Outcome {
    /// The races and the redundant barriers.
    pub fn notes(&self, place: Place) -> Vec<Note> {
        let of_kernel = |kernel: &KernelReport| {
            let races = kernel.races.iter().map(|race| race.note(kernel, place));
            races
                .chain(kernel.redundant_barriers.iter().map(|barrier| barrier.note(place)))
                .collect::<Vec<_>>()
        };
        self.judged().flat_map(of_kernel).collect()
    }

    /// The missing waits, for a text that the wait analysis does not check.
    pub fn wait_notes(&self, place: Place) -> impl Iterator<Item = Note> {
        self.missing_waits().map(move |wait| wait.note(place))
    }

    /// What is added to the message of a hazard that was shown here.
    pub fn describe_witness(&self, hazard: &Hazard, place: Place) -> Option<String> {
        let is_it = |it: &&MissingWait| {
            (it.consumer, it.counter, Some(it.witness.accesses[0].inst))
                == (hazard.consumer, hazard.counter, hazard.producer)
        };
        let wait = self
            .missing_waits()
            .find(is_it)
            .filter(|_| hazard.doubt.is_none() && hazard.subject.register().is_none())?;
        Some(format!(". Witness: {}", wait.witness.describe(place)))
    }

    /// What was covered and what was not, in one or two sentences.
    pub fn describe_coverage(&self, program: &Program, place: Place) -> String {
        let (followed, mut unchecked) = (self.describe_followed(program), self.describe_unchecked(place));
        unchecked.push("data races in global memory; flags that look like plain accesses".to_owned());
        format!("{}Not checked: {}.", followed.map(|it| it + " ").unwrap_or_default(), unchecked.join("; "))
    }

    /// A sentence on the workgroups that were followed, if any touches LDS.
    fn describe_followed(&self, program: &Program) -> Option<String> {
        let kernels: Vec<_> = self.judged().filter(|kernel| !kernel.coverage.accesses.is_empty()).collect();
        let accesses: usize =
            kernels.iter().map(|it| it.coverage.accesses.len() - it.coverage.unreached.len()).sum();
        let mut shapes = Vec::new();
        for shape in kernels.iter().map(|kernel| kernel.shape) {
            shapes.extend((!shapes.contains(&shape)).then_some(shape));
        }
        let shapes = shapes.iter().map(|shape| format!("{} ({})", shape.size, shape.source.describe()));
        let whose = match kernels.len() {
            0 => return None,
            1 if program.functions.len() == 1 => String::new(),
            count => format!(" of {}", counted(count, "kernel", "kernels")),
        };
        let (accesses, shapes) = (counted(accesses, "LDS access", "LDS accesses"), listed(shapes.collect()));
        Some(match kernels.iter().map(|kernel| kernel.launches).sum() {
            0 => format!("The {accesses}{whose} cannot race, since a workgroup of {shapes} is one wave."),
            launches => format!(
                "Followed {accesses}{whose} through {}, with a workgroup of {shapes}.",
                counted(launches, "launch", "launches")
            ),
        })
    }

    /// What was not checked, as the items of a list.
    fn describe_unchecked(&self, place: Place) -> Vec<String> {
        let coverages = || self.judged().map(|kernel| &kernel.coverage);
        let mut items =
            Vec::from_iter(self.lacks_shape.then(|| "races in LDS, which takes --group-size".to_owned()));
        let mut accesses = |insts: Vec<InstId>, what: &str| {
            let mut places: Vec<_> = insts.iter().take(64).map(|&inst| place(inst)).collect();
            places.dedup();
            let more = if places.len() > 2 { ", ..." } else { "" };
            places.truncate(2);
            let count = counted(insts.len(), "LDS access", "LDS accesses");
            items
                .extend((!insts.is_empty()).then(|| format!("{count} {what} ({}{more})", places.join(", "))));
        };
        let all = |list: fn(&crate::Coverage) -> &Vec<InstId>| coverages().flat_map(list).copied().collect();
        if !self.lacks_shape {
            accesses(self.unfollowed.clone(), "outside the kernels that were followed");
        }
        accesses(all(|it| &it.unreached), "that no launch reached");
        accesses(all(|it| &it.depend_on_data), "at an address that depends on data");
        accesses(all(|it| &it.depend_on_arguments), "at the addresses that other inputs give");
        let stops =
            coverages().filter_map(|it| it.stop).map(|(inst, obstacle)| obstacle.describe(&place(inst)));
        items.extend(Some(listed(stops.collect())).filter(|stops| !stops.is_empty()));
        items.extend(
            coverages().any(|it| it.has_flags).then(|| "the order that flags in LDS give".to_owned()),
        );
        items
    }
}
