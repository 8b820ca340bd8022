//! Follows each row of a trace into the listing: what allocation, layout and the wait analysis made of it.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_isa::{Flow, Form, Wait};
use wavefence_machine::InstId;
use wavefence_text::ReasonKind;
use wavefence_waitcnt::{Cause, Dropped, Plan};

use super::{Amended, Amendment, Role, Row};
use crate::alloc::Allocator;
use crate::build::op;
use crate::code::{Code, Inst, Op};
use crate::emit::{Allocated, MachineFunction, Mark, MarkKind};
use crate::print::BodyLines;

const UNREACHED: &str = "no branch leads here any more";

/// Its ids are those that the instructions had before the waits were inserted.
struct Follower<'a> {
    code: &'a Code,
    allocator: &'a Allocator,
    function: &'a MachineFunction,
    /// The index of each instruction in the allocated code, by its extra.
    indices: FxHashMap<u32, usize>,
    /// The indices of the machine instructions that have each extra.
    runs: FxHashMap<u32, Range<usize>>,
    /// The lines of each machine instruction, and of each comment or request by its index.
    lines: Vec<Range<u32>>,
    notes: FxHashMap<usize, Range<u32>>,
    /// What was dropped of each request, by its index, and the requests that some wait stands for.
    dropped: FxHashMap<u32, Dropped>,
    granted: FxHashSet<u32>,
    /// Whether a row stands for each machine instruction.
    is_claimed: Vec<bool>,
    /// The first machine instruction after the last row's.
    next: InstId,
    amendments: Vec<Amendment>,
}

pub fn find(
    rows: &[Row],
    Allocated { code, allocator, .. }: Allocated,
    function: &MachineFunction,
    plan: &Plan,
    printed: &BodyLines,
) -> Vec<Amendment> {
    let (ids, renumbering) = ((0..function.extras.len() as u32).map(InstId), &function.renumbering);
    let note = |(mark, lines): (&Mark, &Range<u32>)| match mark.kind {
        MarkKind::Pseudo { index, .. } => Some((index as usize, lines.clone())),
        MarkKind::Block { .. } | MarkKind::Inline(_) => None,
    };
    let mut follower = Follower {
        code,
        allocator,
        function,
        indices: code.insts.iter().enumerate().map(|(index, inst)| (inst.extra, index)).collect(),
        runs: FxHashMap::default(),
        lines: ids.clone().map(|id| printed.insts[renumbering.new_id(id).index()].clone()).collect(),
        notes: function.marks.iter().zip(&printed.marks).filter_map(note).collect(),
        dropped: plan.dropped.iter().map(|dropped| (dropped.tag, *dropped)).collect(),
        granted: FxHashSet::default(),
        is_claimed: vec![false; ids.len()],
        next: InstId(0),
        amendments: Vec::new(),
    };
    for (index, insertion) in plan.insertions.iter().enumerate() {
        let mut kind = Amended::Added;
        for cause in plan.causes(insertion) {
            if let Cause::Request { tag, .. } = cause {
                follower.granted.insert(*tag);
                kind = Amended::Changed;
            }
        }
        follower.amend(printed.insts[renumbering.inserted(index).index()].start, kind, None);
    }
    for (at, &extra) in function.extras.iter().enumerate() {
        follower.runs.entry(extra).or_insert(at..at).end = at + 1;
    }
    for run in rows.iter().filter_map(|row| follower.runs.get(&row.inst?.extra)) {
        follower.is_claimed[run.clone()].fill(true);
    }
    let mut end = printed.first;
    for block in rows.chunk_by(|a, b| a.block == b.block) {
        end = follower.block(block, end);
    }
    for id in ids.filter(|id| !follower.is_claimed[id.index()]).collect::<Vec<_>>() {
        let reason = match follower.flow(id) {
            Flow::Branch | Flow::ConditionalBranch => Some("the order of the blocks needs this branch"),
            _ if follower.form(id).is_some_and(|form| form.opcode() == op!(s_endpgm)) => {
                Some("this ends the wave, in place of a branch to a block that does only that")
            }
            _ if !code.extras[function.extras[id.index()] as usize].reasons.is_empty() => None,
            _ => Some("added with the registers: for the frame, a spill or a copy"),
        };
        follower.amend(follower.lines[id.index()].start, Amended::Added, reason);
    }
    follower.amendments.sort_by_key(|it| (it.line, !matches!(it.kind, Amended::Removed(..))));
    follower.amendments
}

impl Follower<'_> {
    fn amend(&mut self, line: u32, kind: Amended, reason: Option<&str>) {
        self.amendments.push(Amendment {
            line,
            kind,
            reason: reason.map(|text| (ReasonKind::Note, text.into())),
        });
    }

    fn form(&self, id: InstId) -> Option<Form> {
        self.function.program.form(self.function.renumbering.new_id(id))
    }

    fn flow(&self, id: InstId) -> Flow {
        self.form(id).map_or(Flow::Next, |form| form.flow())
    }

    /// Follows the rows of one block. `end` is the line after the block before, and that after this one is returned.
    fn block(&mut self, rows: &[Row], mut end: u32) -> u32 {
        // What is removed stands after the last row that stays, or else before the first.
        let (mut unplaced, mut has_lines, mut follows_move) = (Vec::<usize>::new(), false, false);
        for row in rows {
            let Some(inst) = row.inst else { continue };
            let lines = self.follow(row, &inst, follows_move, end);
            follows_move = inst.op == Op::Copy && lines.is_ok();
            match lines {
                Ok(lines) => {
                    unplaced.drain(..).for_each(|index| self.amendments[index].line = lines.start);
                    (end, has_lines) = (lines.end, true);
                }
                Err(reason) => {
                    unplaced.extend((!has_lines).then_some(self.amendments.len()));
                    self.amend(end, Amended::Removed(row.text.trim().into(), row.span), Some(reason));
                }
            }
        }
        end
    }

    /// The row's lines in the listing, or why it has none. `end` is the line after the last row's.
    fn follow(
        &mut self,
        row: &Row,
        inst: &Inst,
        follows_move: bool,
        end: u32,
    ) -> Result<Range<u32>, &'static str> {
        let index = self.indices.get(&inst.extra).copied();
        if let Some(run) = self.runs.get(&inst.extra).cloned() {
            if matches!(inst.op, Op::Copy | Op::Address { .. }) {
                let was = format!("was `{}`", row.text.trim());
                run.clone().for_each(|at| self.amend(self.lines[at].start, Amended::Changed, Some(&was)));
            }
            self.next = InstId(run.end as u32);
            return Ok(self.lines[run.start].start..self.lines[run.end - 1].end);
        }
        match inst.op {
            Op::ImplicitDef => Err("it only names what is there"),
            Op::Copy if index.is_none() => Err("both were spilled to the same slot"),
            Op::Copy
                if index.is_some_and(|it| self.allocator.emits_nothing(self.code, &self.code.insts[it])) =>
            {
                Err("both got the same register")
            }
            Op::Copy if follows_move => Err("the move before it does both"),
            Op::Request(_) | Op::Comment(_) => {
                let (index, lines) =
                    index.and_then(|it| Some((it, self.notes.get(&it)?.clone()))).ok_or(UNREACHED)?;
                self.strike_dropped(inst, index, lines.start);
                Ok(lines)
            }
            // It may hold only comments.
            Op::Inline(_) => Ok(end..end),
            Op::Machine(_) if row.role == Role::Branch => self.claim_branch(inst),
            Op::Machine(_) | Op::Copy | Op::Address { .. } => Err(UNREACHED),
        }
    }

    fn strike_dropped(&mut self, inst: &Inst, index: usize, line: u32) {
        let Some(request) = self.code.request(inst) else { return };
        let target = &self.function.program.target;
        let (counters, mut dropped) =
            (self.dropped.get(&(index as u32)).map(|it| it.counters), Wait::default());
        for (counter, count) in
            request.wait.iter().filter(|&(counter, _)| counters.unwrap_or_default().contains(counter))
        {
            dropped.tighten(counter, count);
        }
        let cause = request.reason.cause.map(|cause| format!("{cause}: ")).unwrap_or_default();
        let mut strike = |text, why: &str| {
            let reason = Some((ReasonKind::Dropped, format!("{cause}{why}")));
            self.amendments.push(Amendment { line, kind: Amended::Removed(text, inst.span), reason });
        };
        for wait in dropped.lines(target) {
            let counters: Vec<_> = wait.covers.iter().map(|(counter, _)| counter.name()).collect();
            strike(wait.text(target), &format!("nothing can be in flight on {}", counters.join(" or ")));
        }
        // One that is only for loads into LDS names no counter.
        if request.wait.is_empty() && request.marking.is_none() && !self.granted.contains(&(index as u32)) {
            strike(format!("request {}", request.text()), "it needs no wait of its own");
        }
    }

    fn claim_branch(&mut self, inst: &Inst) -> Result<Range<u32>, &'static str> {
        let is_jump = inst.op == Op::Machine(op!(s_branch));
        let flow = if is_jump { Flow::Branch } else { Flow::ConditionalBranch };
        let span_of = |id| self.function.program.origin(self.function.renumbering.new_id(id)).span;
        let mut later =
            (self.next.0..self.lines.len() as u32).map(InstId).take_while(|id| !self.is_claimed[id.index()]);
        let found = later.find(|&id| matches!(self.flow(id), Flow::Branch | Flow::ConditionalBranch));
        let id = found.filter(|&id| self.flow(id) == flow && span_of(id) == inst.span).ok_or(if is_jump {
            "the wave gets there without it"
        } else {
            "both ways lead to the same place"
        })?;
        if self.form(id).is_some_and(|form| Op::Machine(form.opcode()) != inst.op) {
            let reason = "turned round, so that the other way needs no branch";
            self.amend(self.lines[id.index()].start, Amended::Changed, Some(reason));
        }
        (self.is_claimed[id.index()], self.next) = (true, id.next());
        Ok(self.lines[id.index()].clone())
    }
}
