//! Branches, and the masks of the lanes that wait. [`Schedule`](crate::flow::Schedule) says who waits where.
//!
//! A node that all lanes of its parent come to gets back the EXEC that the parent had, and needs no mask of
//! its own. Any other node that lanes wait for has one, which the edges into it add to.

use rustc_hash::FxHashMap;
use wavefence_ir::{InstKind, IntPredicate};

use super::Selector;
use super::phi::Copies;
use crate::build::{Bool, Word, op};
use crate::code::{Arg, Bank, Label, Path, Unit, Units};
use crate::flow::{Exits, NodeId, NodeKind, Waiting};
use crate::refusal::Result;

#[derive(Default)]
pub struct Masks {
    /// For each node, the lanes that wait for it.
    waiting: FxHashMap<NodeId, Units>,
    /// For each node, the lanes that passed it, where a later node wants them back.
    passed: FxHashMap<NodeId, Units>,
    /// For each cycle with several entries, the entry that each lane is bound for.
    entries: FxHashMap<u32, Unit>,
}

fn label(node: NodeId) -> Label {
    Label(node.0)
}

impl Selector<'_, '_> {
    /// Each node has the label of its own number.
    pub(super) fn plan_flow(&mut self) {
        self.b.code.label_count = self.graph.len() as u32;
        for node in self.graph.ids() {
            if self.must_gather(node) && !self.accumulates(node) {
                let mask = self.new_exec_mask();
                self.masks.passed.insert(self.graph[node].parent, mask);
            }
        }
    }

    /// Lanes need not come back only to end.
    fn must_gather(&self, node: NodeId) -> bool {
        self.uniformity.schedule.gathers(node)
            && !(self.graph[node].kind == NodeKind::Return && self.ends_program())
    }

    fn accumulates(&self, node: NodeId) -> bool {
        !self.graph[node].reconverges
    }

    pub(super) fn new_exec_mask(&mut self) -> Units {
        self.b.new_reg(Bank::Scalar, self.b.mask_len().into())
    }

    fn waiting_mask(&mut self, node: NodeId) -> Units {
        let len = self.b.mask_len().into();
        *self.masks.waiting.entry(node).or_insert_with(|| self.b.new_reg(Bank::Scalar, len))
    }

    pub(super) fn enter(&mut self, node: NodeId) {
        let (graph, schedule) = (self.graph, &self.uniformity.schedule);
        self.node = node;
        self.b.span = match graph[node].kind {
            NodeKind::Block(block) => self.function[block].span,
            _ => self.b.span,
        };
        self.b.start_block(label(node), graph.loops_left(node, NodeId(0)).take(8).count() as u32);
        if self.must_gather(node) {
            let lanes = Arg::read(if self.accumulates(node) {
                self.waiting_mask(node)
            } else {
                self.masks.passed[&graph[node].parent]
            });
            if schedule.is_entered_directly(node) {
                let exec = self.b.exec();
                self.b.emit(self.b.for_wave(op!(s_or_b32), op!(s_or_b64)), &[exec, exec, lanes]);
            } else {
                self.b.set_exec(lanes);
            }
            self.keep_killed_lanes_off();
        }
        if let Some(next) = schedule.skip(graph, node) {
            self.clear_masks(&schedule.waiting_during(node), next);
            self.b.branch(op!(s_cbranch_execz), label(next), Path::Linear);
        }
    }

    #[inline(never)] // A pass stays one function: see "How the page is built" in docs/development.md.
    pub(super) fn leave(&mut self, node: NodeId) -> Result<()> {
        let copies = match self.graph[node].kind {
            NodeKind::Block(block) => self.feed_phis(block)?,
            NodeKind::Choose { cycle, entry } => {
                Copies::from_slice(&[(self.entry_record(cycle), Word::Const(entry))])
            }
            _ => Copies::new(),
        };
        let (waiting, passed) =
            (self.uniformity.schedule.waiting_during(node), self.masks.passed.get(&node).copied());
        match self.graph[node].exits {
            Exits::None => self.finish(),
            Exits::One(target) => {
                self.hand_over(&copies, passed);
                self.go(waiting, target);
            }
            Exits::Two { if_true, if_false } => {
                let (near, far) = (if_true.min(if_false), if_true.max(if_false));
                let condition = self.condition(node);
                if self.uniformity.branch_diverges(node) {
                    let stays = if near == if_true { condition } else { self.b.not(condition) };
                    self.hand_over(&copies, None);
                    self.split_lanes(waiting, stays, passed, [near, far]);
                } else {
                    let is_far_on_set = self.b.set_scc(condition) == (far == if_true);
                    self.hand_over(&copies, passed);
                    let (other, depth) = (self.b.new_label(), self.b.block().depth);
                    self.b.branch(
                        if is_far_on_set { op!(s_cbranch_scc1) } else { op!(s_cbranch_scc0) },
                        other,
                        enumset::EnumSet::all(),
                    );
                    self.go(waiting.clone(), near);
                    self.b.start_block(other, depth);
                    self.go(waiting, far);
                }
            }
        }
        self.b.check()
    }

    fn hand_over(&mut self, copies: &Copies, passed: Option<Units>) {
        copies.iter().for_each(|&(unit, word)| self.b.copy(unit, word));
        passed.into_iter().for_each(|mask| self.b.save_exec(mask));
    }

    fn entry_record(&mut self, cycle: u32) -> Unit {
        *self.masks.entries.entry(cycle).or_insert_with(|| self.b.new_reg(Bank::Vector, 1).first)
    }

    fn condition(&mut self, node: NodeId) -> Bool {
        let (block, case) = match self.graph[node].kind {
            NodeKind::Block(block) => (block, 0),
            NodeKind::Case { block, case } => (block, case),
            NodeKind::Dispatch { cycle, entry } => {
                let record = Word::Reg(self.entry_record(cycle));
                let record = self.b.copied(&[record], Bank::Vector).words();
                return self.b.compare(IntPredicate::Eq, &record, &[Word::Const(entry)]);
            }
            _ => unreachable!("only blocks, cases and dispatches branch"),
        };
        let terminator = self.function.terminator(block);
        self.b.span = terminator.span;
        match terminator.kind {
            InstKind::Switch { value, cases, .. } => {
                let case = self.module[cases][case as usize];
                self.integer_compare(IntPredicate::Eq, value, case, wavefence_ir::TypeId::I1)[0].as_bool()
            }
            InstKind::CondBr { condition, .. } => self.boolean(condition),
            _ => unreachable!("only `br` and `switch` have two ways on"),
        }
    }

    /// The lanes in which `stays` is false wait for `far`.
    fn split_lanes(
        &mut self,
        mut waiting: Waiting,
        stays: Bool,
        passed: Option<Units>,
        [near, far]: [NodeId; 2],
    ) {
        if self.accumulates(far) {
            let (before, mask) = (passed.unwrap_or_else(|| self.new_exec_mask()), self.waiting_mask(far));
            let left = if waiting.contains(far) { self.new_exec_mask() } else { mask };
            self.b.narrow_exec(stays, Some(before));
            self.b.emit(
                self.b.for_wave(op!(s_xor_b32), op!(s_xor_b64)),
                &[Arg::write(left), self.b.exec(), Arg::read(before)],
            );
            if left != mask {
                self.add_lanes(mask, Arg::read(left));
            }
        } else {
            self.b.narrow_exec(stays, passed);
        }
        waiting.insert(far);
        self.b.edge(label(far), Path::Logical);
        self.go(waiting, near);
    }

    fn add_lanes(&mut self, mask: Units, lanes: Arg) {
        self.b
            .emit(self.b.for_wave(op!(s_or_b32), op!(s_or_b64)), &[Arg::write(mask), Arg::read(mask), lanes]);
    }

    /// The lanes in EXEC are bound for `target`. They wait if others are bound for an earlier node.
    fn go(&mut self, mut waiting: Waiting, target: NodeId) {
        let next = waiting.next(target);
        if next != target {
            if self.accumulates(target) {
                let mask = self.waiting_mask(target);
                if waiting.contains(target) {
                    self.add_lanes(mask, self.b.exec())
                } else {
                    self.b.save_exec(mask)
                }
            }
            waiting.insert(target);
            if self.uniformity.schedule.is_entered_directly(next) && self.accumulates(next) {
                self.b.set_exec(Arg::integer(0));
            }
        }
        self.clear_masks(&waiting, next);
        self.b.emit(op!(s_branch), &[Arg::label(label(next))]);
        self.b.edge(label(next), Path::Linear);
        self.b.edge(label(target), Path::Logical);
    }

    /// Empties the masks that hold a value at `next`, and none here.
    fn clear_masks(&mut self, waiting: &Waiting, next: NodeId) {
        for node in self.uniformity.schedule.waiting_before(next).iter() {
            if !waiting.contains(node) && self.accumulates(node) {
                let mask = self.waiting_mask(node);
                self.b.copy_mask(mask.first, Bool::Const(false));
            }
        }
    }
}
