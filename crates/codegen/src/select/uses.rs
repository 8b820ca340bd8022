//! Which instructions are needed, and who reads their results.

use wavefence_ir::{Function, InstId, InstKind, Module, ValueKind};

#[derive(Clone, Copy, Default)]
struct Use {
    is_needed: bool,
    count: u32,
    last: u32,
}

pub struct Uses {
    insts: Vec<Use>,
    arguments: Vec<bool>,
}

impl Uses {
    /// An access or a call is always needed. Anything else is needed if something needed reads it.
    pub fn new(module: &Module, function: &Function) -> Uses {
        use InstKind::*;
        let mut uses = Uses {
            insts: vec![Use::default(); function.insts.len()],
            arguments: vec![false; function.parameters.len()],
        };
        // Most operands stand before their users, so one walk backwards meets them in time.
        let mut passed_over = Vec::new();
        for (inst, reached) in function.insts.iter().zip(0..function.insts.len() as u32).rev() {
            let acts = matches!(
                inst.kind,
                Load { .. }
                    | Store { .. }
                    | AtomicRmw { .. }
                    | CmpXchg { .. }
                    | Fence { .. }
                    | Call(_)
                    | Unsupported { .. }
            );
            let is_needed = &mut uses.insts[reached as usize].is_needed;
            *is_needed |= acts || inst.kind.is_terminator();
            let mut next = is_needed.then_some(InstId(reached));
            while let Some(user) = next {
                module.operands(&function[user].kind).for_each(|value| match value.kind() {
                    ValueKind::Argument(index) => uses.arguments[index as usize] = true,
                    ValueKind::Inst(id) => {
                        let entry = &mut uses.insts[id.index()];
                        (entry.count, entry.last) = (entry.count + 1, user.0);
                        if !std::mem::replace(&mut entry.is_needed, true) && id.0 > reached {
                            passed_over.push(id);
                        }
                    }
                    ValueKind::Constant(_) | ValueKind::Global(_) => {}
                });
                next = passed_over.pop();
            }
        }
        uses
    }

    pub fn is_needed(&self, id: InstId) -> bool {
        self.insts[id.index()].is_needed
    }

    pub fn is_read(&self, id: InstId) -> bool {
        self.insts[id.index()].count > 0
    }

    pub fn is_argument_read(&self, index: usize) -> bool {
        self.arguments[index]
    }

    /// The instruction that holds the one use of a result.
    pub fn only_user(&self, id: InstId) -> Option<InstId> {
        let entry = self.insts[id.index()];
        (entry.count == 1).then_some(InstId(entry.last))
    }
}
