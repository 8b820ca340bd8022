//! Phis. Each has registers of its own, which every edge into its block writes before it branches.

use smallvec::SmallVec;
use wavefence_ir::{BlockId, InstId, InstKind, Type, Value};
use wavefence_isa::Feature;

use super::Selector;
use crate::build::{Word, Words};
use crate::code::{Bank, Label, Unit, Units};
use crate::flow::NodeId;
use crate::refusal::Result;

/// Copies that leave SCC alone, and so can stand between a comparison and its branch.
pub type Copies = SmallVec<[(Unit, Word); 8]>;

impl Selector<'_, '_> {
    pub(super) fn phi(&mut self, id: InstId) -> Words {
        if let Some(value) = self.only_incoming(id) {
            return self.words(value);
        }
        let Some(registers) = self.phis.get(&id).cloned() else {
            return self.undefined(self.function[id].ty);
        };
        let masks = self.masks_in(self.function[id].ty);
        let read = |(units, is_mask): (Units, bool)| {
            let result =
                if is_mask { self.b.new_mask() } else { self.b.new_reg(self.b.code.bank(units.first), 1) };
            self.b.copy_all(result, &units.words());
            Word::Reg(result.first)
        };
        registers.into_iter().zip(masks).map(read).collect()
    }

    /// The value of a phi that has the same one on every edge.
    fn only_incoming(&self, id: InstId) -> Option<Value> {
        let InstKind::Phi { values, blocks } = self.function[id].kind else { return None };
        let edges = self.module[values].iter().zip(&self.module[blocks]);
        let mut values = edges.filter(|&(&value, &from)| {
            value != self.function.result(id) && self.graph.node_of(from).is_some()
        });
        let (&first, _) = values.next()?;
        values.all(|(&other, _)| other == first).then_some(first)
    }

    /// Computes what the phis of a block's successors get from it. Returns the copies that are left to make.
    pub(super) fn feed_phis(&mut self, from: BlockId) -> Result<Copies> {
        let (module, function, mut copies) = (self.module, self.function, Copies::new());
        let mut successors: SmallVec<[BlockId; 2]> =
            module.successors(&function.terminator(from).kind).collect();
        successors.sort_unstable_by_key(|block| block.0);
        successors.dedup();
        for (block, node) in
            successors.into_iter().filter_map(|block| Some((block, self.graph.node_of(block)?)))
        {
            for id in function[block].insts() {
                let InstKind::Phi { values, blocks } = function[id].kind else { break };
                let edge = module[blocks].iter().position(|&source| source == from);
                if let Some(edge) =
                    edge.filter(|_| self.uses.is_needed(id) && self.only_incoming(id).is_none())
                {
                    self.check_type(function[id].ty)?;
                    self.feed(id, node, module[values][edge], &mut copies);
                }
            }
        }
        Ok(copies)
    }

    fn feed(&mut self, id: InstId, node: NodeId, value: Value, copies: &mut Copies) {
        let (words, masks) = (self.words(value), self.masks_in(value.ty));
        if !self.phis.contains_key(&id) {
            let registers = words
                .iter()
                .zip(&masks)
                .map(|(&word, &is_mask)| self.phi_register(id, node, word, is_mask))
                .collect();
            self.phis.insert(id, registers);
        }
        let is_uniform = self.uniformity.is_uniform(self.function.result(id), node);
        let gathers = self.uniformity.gathers_at_phi(node, self.node);
        for ((units, word), is_mask) in self.phis[&id].iter().zip(words).zip(masks) {
            match word {
                _ if is_mask && gathers => self.b.merge_mask(units.first, word.as_bool()),
                Word::Reg(first) if is_mask => copies.extend(units.iter().zip(first.run(units.len).words())),
                // Whatever a VGPR held before would differ from lane to lane.
                Word::Undef if is_uniform && self.b.code.bank(units.first) != Bank::Scalar => {
                    copies.push((units.first, Word::ZERO))
                }
                _ => copies.extend(units.iter().map(|unit| (unit, word))),
            }
        }
    }

    /// `first` is the word on the first edge.
    fn phi_register(&mut self, id: InstId, node: NodeId, first: Word, is_mask: bool) -> Units {
        let result = self.function.result(id);
        let is_float = matches!(self.module[self.module.types.scalar(result.ty)], Type::Float(_));
        let is_scalar =
            self.uniformity.is_uniform(result, node) && (!is_float || self.b.has(Feature::SaluFloat));
        let least = match () {
            _ if is_scalar => Bank::Scalar,
            _ if self.carries_accumulator(id) => Bank::Accumulator,
            _ => Bank::Vector,
        };
        let units = if is_mask {
            self.b.new_mask()
        } else {
            self.b.new_reg(self.b.bank(first).map_or(least, |bank| bank.max(least)), 1)
        };
        // An SGPR keeps its value while the wave passes the other edges.
        let way = if self.graph[node].latch.is_some() { self.graph[node].parent } else { node };
        let since = if self.graph[node].dispatched { NodeId(0) } else { self.graph[way].parent };
        // A `switch` feeds its phis before it tests its cases, of which the later ones may lie outside its loop.
        let left = self.graph.loops_left(self.node, since).last();
        let since = since.min(left.map_or(self.node, |header| self.graph[header].parent));
        let register = self.b.code.reg_mut(units.first);
        register.live_since = (register.bank == Bank::Scalar).then_some(Label(since.0));
        units
    }
}
