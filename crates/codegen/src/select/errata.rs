//! Finds the accesses that llc 22 gets wrong before it has any instructions. See docs/errata.md.

use wavefence_ir::{Access, Inst, InstId, InstKind, Ordering, Value};

use super::{Selector, constant_offset, space};
use crate::code::InstFlag;
use crate::reason::{Reason, ReasonKind};

/// How many instructions back the earlier load is looked for.
const FURTHEST: usize = 64;

impl Selector<'_, '_> {
    /// Call this when an instruction is built. `start` is the index of its first machine instruction.
    pub(super) fn note_errata(&mut self, id: InstId, start: usize) {
        let inst = &self.function[id];
        self.note_lost_scope(inst, start);
        if let InstKind::Load {
            access: Access { ordering: Some(Ordering::Acquire | Ordering::SeqCst), .. },
            ..
        } = inst.kind
        {
            self.last_acquire = Some(id);
        } else if let Some(acquire) =
            self.last_acquire.filter(|&acquire| self.function[acquire].block == inst.block)
            && self.merges_across(acquire, id)
            && let Some(load) =
                self.b.code.insts[start..].iter().rposition(|it| it.flags.contains(InstFlag::SideEffects))
        {
            let text = "llc 22 can merge this load with one before the acquire, and then misses what the acquire made visible";
            self.b.extra_of(start + load).reasons.push(Reason::new(ReasonKind::Erratum, text));
        }
    }

    /// llc turns an atomic on a buffer pointer into a call that has no scope.
    fn note_lost_scope(&mut self, inst: &Inst, start: usize) {
        use InstKind::{AtomicRmw, CmpXchg, Load, Store};
        let (Load { pointer, access }
        | Store { pointer, access, .. }
        | AtomicRmw { pointer, access, .. }
        | CmpXchg { pointer, access, .. }) = inst.kind
        else {
            return;
        };
        if access.ordering.is_some() && self.address_space(pointer) == space::BUFFER {
            let code = &mut self.b.code;
            for built in &code.insts[start..] {
                let reasons = &mut code.extras[built.extra as usize].reasons;
                if reasons.iter().any(|reason| reason.kind == ReasonKind::Policy) {
                    let text =
                        "llc 22 loses the scope of an atomic on a buffer pointer, and leaves these bits out";
                    reasons.push(Reason::new(ReasonKind::Erratum, text));
                }
            }
        }
    }

    /// Whether a plain load before the acquire reads the same bytes, or the ones next to them.
    fn merges_across(&self, acquire: InstId, id: InstId) -> bool {
        let Some((base, bytes)) = self.bytes_read(&self.function[id]) else { return false };
        let is_quiet = |inst: &Inst| {
            use InstKind::{AtomicRmw, Call, CmpXchg, Fence, Store};
            !matches!(inst.kind, Store { .. } | AtomicRmw { .. } | CmpXchg { .. } | Fence { .. } | Call(_))
        };
        let before = (self.function[self.function[id].block].first.0..id.0).rev().take(FURTHEST).map(InstId);
        let earlier =
            before.take_while(|&other| is_quiet(&self.function[other])).filter(|other| other.0 < acquire.0);
        earlier
            .filter_map(|other| self.bytes_read(&self.function[other]))
            .any(|(other, near)| other == base && near.start <= bytes.end && bytes.start <= near.end)
    }

    /// For a plain load, a pointer and the constant offsets from it that are read.
    fn bytes_read(&self, inst: &Inst) -> Option<(Value, std::ops::Range<i64>)> {
        let InstKind::Load { pointer, access: Access { ordering: None, volatile: false, .. } } = inst.kind
        else {
            return None;
        };
        let moved = self.producer(pointer).and_then(|producer| {
            let InstKind::GetElementPtr { source, base, indices } = producer.kind else { return None };
            Some((base, constant_offset(self.module, source, &self.module[indices])?))
        });
        let (base, offset) = moved.unwrap_or((pointer, 0));
        Some((base, offset..offset.saturating_add(self.module.types.store_size(inst.ty) as i64)))
    }
}
