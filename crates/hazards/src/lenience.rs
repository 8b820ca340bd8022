//! What LLVM's count of wait states leaves out, and hand-written kernels rely on.

use wavefence_machine::InstId;
use wavefence_machine::registers::RegUnits;

use crate::classify::{Kind, Kinds};
use crate::search::Pair;

/// Why a violation is only pedantic, where its rule is graver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    /// The code has a mitigation that LLVM does not know, such as ACO's.
    OtherMitigation,
    /// The target has neither `xnack+` nor `xnack-`.
    XnackNotOn,
    /// Only the half that a 16-bit load keeps makes the run of accesses read what it writes.
    KeptHalf,
    /// The consumer gets a later scalar instruction's value, and not the producer's.
    Rewritten,
    /// The MFMAs on the way take more than one wait state each.
    MatrixPasses,
}

/// The time that MFMAs spend waiting for their unit, on a walk backwards from a consumer. An MFMA issues no sooner
/// than the passes of the one before it on the same unit.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MatrixClock {
    /// The unit of the last MFMA that the walk met, and its distance from the consumer.
    later: Option<(Kinds, u8)>,
    /// The unit of a consumer that is an MFMA, until the walk meets another.
    consumer: Option<Kinds>,
    /// How long that consumer waits. Padding before it only takes the place of this time.
    pub stall: u8,
}

fn unit(mfma: Kinds) -> Kinds {
    mfma & (Kind::DoubleMfma | Kind::SingleMfma)
}

impl MatrixClock {
    pub fn new(consumer: Kinds) -> MatrixClock {
        MatrixClock { consumer: consumer.contains(Kind::Mfma).then(|| unit(consumer)), ..Default::default() }
    }

    /// The least time between an MFMA and the consumer, given the wait states that were counted.
    pub fn meet(&mut self, mfma: Kinds, passes: u8, counted: u8) -> u8 {
        if self.consumer.take() == Some(unit(mfma)) {
            self.stall = passes.saturating_sub(1 + counted);
        }
        let later = self.later.filter(|later| later.0 == unit(mfma));
        let distance = later.map_or(counted, |later| counted.max(later.1.saturating_add(passes)));
        self.later = Some((unit(mfma), distance));
        distance
    }
}

impl Pair<'_> {
    /// Whether scalar instructions between the two have written all of these registers. The scalar unit waits for
    /// vector arithmetic, and nothing has to wait for the scalar unit.
    pub fn is_rewritten(&self, units: RegUnits) -> bool {
        let (mut uses, mut left) = (Vec::new(), (units.first..units.end()).collect::<Vec<_>>());
        let is_scalar_write = |&&id: &&InstId| {
            let kinds = self.infos[id].kinds;
            kinds.is_superset(Kind::Salu | Kind::WritesScalar)
        };
        for &id in self.between.iter().filter(is_scalar_write) {
            self.infos.gather(self.program, self.target, id, &mut uses);
            for written in uses.iter().filter(|it| it.access.writes()) {
                left.retain(|&first| !written.units.overlaps(RegUnits { first, len: 1 }));
            }
        }
        self.producer.kinds.contains(Kind::Valu) && left.is_empty()
    }
}
