//! The cache bits of an instruction, and what a change of them gives up.

use enumset::EnumSet;
use wavefence_isa::{Class, Modifier};
use wavefence_machine::Instruction;

/// The bit that makes an atomic return a value is no part of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bits {
    present: EnumSet<Modifier>,
    scope: u8,
    hint: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitChange {
    /// It reaches fewer caches.
    Narrower,
    /// `slc`, `nv` or `th`, some values of which bear on coherence.
    Policy,
    Wider,
    /// `nt` alone.
    Hint,
}

impl Bits {
    pub fn of(inst: &Instruction) -> Bits {
        let mut present = inst.modifiers.present() & Modifier::CACHE_BITS;
        let [mut hint, mut scope] =
            [Modifier::Th, Modifier::Scope].map(|it| inst.modifiers.get(it).unwrap_or(0));
        if inst.form.is(Class::Atomic) {
            present -= Modifier::Glc | Modifier::Sc0;
            hint &= !Modifier::TH_ATOMIC_RETURN;
        }
        scope += i64::from(present.contains(Modifier::Sc0)) + 2 * i64::from(present.contains(Modifier::Sc1));
        for (modifier, value) in [(Modifier::Th, hint), (Modifier::Scope, scope)] {
            if value == 0 {
                present -= modifier;
            }
        }
        Bits { present, scope: scope as u8, hint: hint as u8 }
    }

    /// Whether the access is meant to see, or be seen by, waves behind other caches.
    pub fn is_coherent(self) -> bool {
        !self.present.is_disjoint(Modifier::COHERENCE_BITS)
    }

    pub fn change_to(self, new: Bits) -> Option<BitChange> {
        let changed = self.present ^ new.present;
        Some(if self == new {
            return None;
        } else if new.scope < self.scope || !(self.present & Modifier::BYPASS_BITS).is_subset(new.present) {
            BitChange::Narrower
        } else if self.hint != new.hint || !changed.is_disjoint(Modifier::POLICY_BITS - Modifier::Nt) {
            BitChange::Policy
        } else if changed == Modifier::Nt && new.scope == self.scope {
            BitChange::Hint
        } else {
            BitChange::Wider
        })
    }
}
