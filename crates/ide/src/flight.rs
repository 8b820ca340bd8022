//! Each counter's queue at one line of assembly, and the arrows that start or end there.

use std::cell::LazyCell;

use serde::{Deserialize, Serialize};
use wavefence_core::Assembly;
use wavefence_machine::InstId;
use wavefence_waitcnt::{Checker, PendingOp};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flight {
    pub queues: Vec<Queue>,
    /// Pairs of lines: an operation, and a wait that completes it.
    pub waits: Vec<(u32, u32)>,
    /// Pairs of lines: such a wait, and the first use of what it completes; or an operation, and a use before any wait.
    pub uses: Vec<(u32, u32)>,
    /// Present for a line that is expanded more than once.
    pub expansion: Option<Expansion>,
}

/// Which of a line's expansions is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expansion {
    /// From 1.
    pub number: u32,
    pub count: u32,
    /// The line of its outermost call.
    pub call: u32,
}

/// Work of one kind. A counter may count several.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue {
    pub counter: String,
    pub is_ordered: bool,
    /// The oldest first. Where paths have joined, those of every path.
    pub operations: Vec<QueueEntry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueEntry {
    pub line: u32,
    /// The registers of its result, or its mnemonic if it has none.
    pub name: String,
    pub fate: Fate,
    /// Whether a fault here is about another expansion of its line, and none about this one.
    pub is_bystander: bool,
}

/// What the line does to an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Retired,
    Stays,
    Issued,
}

pub(crate) fn flight(assembly: &Assembly, line: u32) -> Option<Flight> {
    let (program, cfg) = (&assembly.program, assembly.cfg.as_ref()?);
    let lines = |id| assembly.lines(id);
    let is_here = |id: &InstId| lines(*id).any(|other| other == line);
    let is_later = |id: &InstId| lines(*id).last() > Some(line);
    let begins = |id: &InstId| {
        let before = InstId(id.0.saturating_sub(1));
        let is_own = lines(*id).next() == Some(line);
        is_here(id)
            && (before == *id
                || !is_here(&before)
                || is_own && program.origin(before).span == program.origin(*id).span)
    };
    let starts: Vec<_> = program.ids().filter(begins).collect();
    // Judging the text costs as much as all the rest, and matters only among expansions.
    let faults = LazyCell::new(|| faults(Checker::new(program, cfg, &assembly.accepted)));
    let at_fault = || {
        let consumers = faults.iter().map(|fault| fault.consumer);
        consumers.chain(faults.iter().filter_map(|fault| fault.producer)).find(is_here)
    };
    let index = (starts.len() > 1)
        .then(at_fault)
        .flatten()
        .map_or(0, |id| starts.partition_point(|&it| it <= id) - 1);
    let start = starts.get(index).copied().or_else(|| program.ids().find(is_later))?;
    let is_past = |id: &InstId| !is_here(id) || starts.get(index + 1) == Some(id);
    let end = program.ids_from(start).find(is_past).unwrap_or(program.end());
    let flight = Checker::new(program, cfg, &[]).flight(start..end).ok()?;

    let line_of = |id| lines(id).next().unwrap_or(1);
    let is_expanded = |id| program.call_chain(program.origin(id)).next().is_some();
    let needed = LazyCell::new(|| {
        let here = faults.iter().filter(|fault| (start..end).contains(&fault.consumer));
        here.filter_map(|fault| fault.producer).collect::<Vec<_>>()
    });
    let operation = |member: &PendingOp| {
        let registers: Vec<_> = member.registers.iter().map(ToString::to_string).collect();
        let name = match program.form(member.producer).filter(|_| registers.is_empty()) {
            Some(form) => form.opcode().to_string(),
            None => registers.join(", "),
        };
        let fate = match member.transition {
            wavefence_waitcnt::Transition::Retired => Fate::Retired,
            wavefence_waitcnt::Transition::Stays => Fate::Stays,
            wavefence_waitcnt::Transition::Issued => Fate::Issued,
        };
        let line = line_of(member.producer);
        let is_bystander = is_expanded(member.producer)
            && !needed.contains(&member.producer)
            && needed.iter().any(|&other| line_of(other) == line);
        QueueEntry { line, name, fate, is_bystander }
    };
    let queues = flight.members.chunk_by(|a, b| a.queue == b.queue).map(|members| Queue {
        counter: members[0].counter.name().to_owned(),
        is_ordered: members[0].queue.is_ordered(),
        operations: members.iter().map(operation).collect(),
    });
    let in_lines =
        |pairs: &[(InstId, InstId)]| pairs.iter().map(|&(a, b)| (line_of(a), line_of(b))).collect();
    Some(Flight {
        queues: queues.collect(),
        waits: in_lines(&flight.waits),
        uses: in_lines(&flight.uses),
        expansion: (starts.len() > 1).then(|| Expansion {
            number: index as u32 + 1,
            count: starts.len() as u32,
            call: lines(start).last().unwrap_or(line),
        }),
    })
}

struct Fault {
    consumer: InstId,
    producer: Option<InstId>,
}

/// Of the faults on one line, the one that its finding speaks of comes first.
fn faults(mut checker: Checker) -> Vec<Fault> {
    let verdict = checker.verdict().unwrap_or_default();
    let mut hazards: Vec<_> = verdict.certain.hazards.iter().chain(&verdict.possible).collect();
    hazards.sort_by_key(|it| (checker.is_accepted(it.consumer), it.doubt.is_some(), it.count));
    let waits = hazards.iter().map(|it| Fault { consumer: it.consumer, producer: it.producer });
    let workarounds =
        verdict.certain.workarounds.iter().map(|&(consumer, ..)| Fault { consumer, producer: None });
    waits
        .chain(workarounds)
        .chain(verdict.violations.iter().map(|it| Fault { consumer: it.consumer, producer: it.producer }))
        .collect()
}
