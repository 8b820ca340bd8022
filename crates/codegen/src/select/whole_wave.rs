//! Whole-wave mode: `set.inactive`, and `strict.wwm`, whose operand is computed in all lanes.
//!
//! The computation is selected a second time where `strict.wwm` stands, with all of EXEC on. What only it needed
//! from the first time is dead code. Under a divergent branch the other lanes of a VGPR may hold values, so there each
//! register of the computation is its own for the whole function.

use wavefence_ir::{InstId, InstKind, Value, ValueKind};

use super::Selector;
use crate::build::{Bool, Words};
use crate::code::{Arg, Bank, Life};
use crate::reason::Reason;
use crate::refusal::{Refusal, Result};

impl Selector<'_, '_> {
    pub(super) fn in_whole_wave(&mut self, id: InstId, value: Value) -> Result<Words> {
        if !self.frame.is_entry() || self.pixels.has_dormant_lanes() {
            return Err(Refusal::unsupported(
                "whole-wave mode in a callable function, or in a shader with helper lanes or kills,",
            ));
        }
        let steps = self.whole_wave_steps(id, value)?;
        let saved = self.b.new_mask();
        self.b.save_exec(saved);
        self.b.set_exec(Arg::integer(-1));
        self.b.explain(Reason::note("`strict.wwm` wants its operand computed in every lane of the wave"));
        self.b.forget_copies();
        let (older, blocks) = (self.b.code.regs.len(), self.b.code.blocks.len());
        let mut before = Vec::new();
        for step in steps {
            let inst = &self.function[step];
            before.push((step, self.words(self.function.result(step))));
            let words = match self.set_inactive(step) {
                Some([active, inactive]) => {
                    let [active, inactive] = [active, inactive].map(|value| self.words(value));
                    self.choose_words(inst.ty, Bool::Mask(saved.first).into(), &active, &inactive)
                }
                None => self.instruction(step, inst)?,
            };
            self.redefine(step, &words);
        }
        let words = self.words(value);
        before.iter().for_each(|(step, words)| self.redefine(*step, words));
        if self.b.code.blocks.len() > blocks {
            return Err(Refusal::unsupported("an operation with a loop of its own in whole-wave mode"));
        }
        if self.uniformity.schedule.waiting_during(self.node).iter().next().is_some() {
            let vectors = self.b.code.regs[older..].iter_mut().filter(|reg| reg.bank != Bank::Scalar);
            vectors.for_each(|reg| reg.life = Life::Whole);
        }
        self.b.set_exec(Arg::read(saved));
        self.b.forget_copies();
        Ok(words)
    }

    fn set_inactive(&self, id: InstId) -> Option<[Value; 2]> {
        let InstKind::Call(call) = &self.function[id].kind else { return None };
        let is_it = self.linking.intrinsic(self.module, call)?.name() == "set.inactive";
        self.module[call.arguments].try_into().ok().filter(|_| is_it)
    }

    /// The instructions that must run in all lanes, in their order. A scalar is the same in all as it is.
    fn whole_wave_steps(&mut self, user: InstId, value: Value) -> Result<Vec<InstId>> {
        let (mut steps, mut work) = (std::collections::BTreeSet::new(), vec![value]);
        while let Some(value) = work.pop() {
            let (words, has_masks) = (self.words(value), self.masks_in(value.ty).contains(&true));
            let id = match value.kind() {
                // The lanes that were off at the start hold nothing, in whatever register.
                ValueKind::Argument(_) if !self.b.is_scalar(&words) && self.is_in_first_block(user) => {
                    continue;
                }
                ValueKind::Constant(_) => continue,
                ValueKind::Inst(id) if self.may_repeat(id, user) => id,
                _ if self.b.is_scalar(&words) && !has_masks => continue,
                _ => {
                    return Err(Refusal::unsupported(
                        "whole-wave mode on a value from memory, from a call or from another block, without `set.inactive`,",
                    ));
                }
            };
            if steps.insert(id.0) {
                match self.set_inactive(id) {
                    Some([_, inactive]) => work.push(inactive),
                    None => work.extend(self.module.operands(&self.function[id].kind)),
                }
            }
        }
        Ok(steps.into_iter().map(InstId).collect())
    }

    fn is_in_first_block(&self, id: InstId) -> bool {
        self.function[id].block == wavefence_ir::BlockId::ENTRY
    }

    /// Whether an instruction gives the same when it runs again at `user`, and does nothing else.
    fn may_repeat(&self, id: InstId, user: InstId) -> bool {
        let inst = &self.function[id];
        inst.block == self.function[user].block
            && match &inst.kind {
                InstKind::Call(call) => match self.linking.intrinsic(self.module, call) {
                    Some(intrinsic) => intrinsic.only_computes(),
                    None => super::intrinsic::name(self.module, call).is_some(),
                },
                InstKind::Phi { .. } | InstKind::Alloca { .. } | InstKind::Load { .. } => false,
                InstKind::AtomicRmw { .. } | InstKind::CmpXchg { .. } => false,
                _ => true,
            }
    }
}
