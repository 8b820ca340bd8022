//! Each counter's queue at one line of assembly, and the arrows that start or end there.

use serde::{Deserialize, Serialize};
use wavefence_asm::{Cfg, InstId};
use wavefence_waits::{Checker, Member};

use crate::{Language, Report, Request, assembly};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flight {
    pub queues: Vec<Queue>,
    /// Pairs of lines: an operation, and a wait that completes it.
    pub waits: Vec<(u32, u32)>,
    /// Pairs of lines: such a wait, and the first use of what it completes.
    pub uses: Vec<(u32, u32)>,
}

/// Work of one kind. A counter may count several.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue {
    pub counter: String,
    pub is_ordered: bool,
    /// The oldest first. Where paths have joined, those of every path.
    pub operations: Vec<Operation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Operation {
    pub line: u32,
    /// The registers of its result, or its mnemonic if it has none.
    pub name: String,
    pub fate: Fate,
}

/// What the line does to an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Retired,
    Stays,
    Issued,
}

/// What may be in flight at a line of assembly. For a line in a macro, that is in its first expansion.
/// Absent where the text cannot be read or analysed, or has no instruction from there on.
pub fn flight(request: &Request, line: u32) -> Option<Flight> {
    assembly::read(request, &mut Report::new(Language::Assembly), |parsed, locator, _| {
        let program = &parsed.program;
        let lines = |id| assembly::main_lines(program, locator, id);
        let is_here = |id: &InstId| lines(*id).any(|other| other == line);
        let is_later = |id: &InstId| lines(*id).last() > Some(line);
        let start = program.ids().find(is_here).or_else(|| program.ids().find(is_later))?;
        let end = program.ids_from(start).find(|id| !is_here(id)).unwrap_or(program.end());
        let cfg = parsed.is_whole.then(|| Cfg::new(program))?;
        let flight = Checker::new(program, &cfg, &[]).flight(start..end).ok()?;

        let line_of = |id| lines(id).next().unwrap_or(1);
        let operation = |member: &Member| {
            let registers: Vec<_> = member.registers.iter().map(ToString::to_string).collect();
            let name = match program.form(member.producer).filter(|_| registers.is_empty()) {
                Some(form) => form.opcode().to_string(),
                None => registers.join(", "),
            };
            let fate = match member.fate {
                wavefence_waits::Fate::Retired => Fate::Retired,
                wavefence_waits::Fate::Stays => Fate::Stays,
                wavefence_waits::Fate::Issued => Fate::Issued,
            };
            Operation { line: line_of(member.producer), name, fate }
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
        })
    })?
}
