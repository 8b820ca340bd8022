//! What LLVM's count of wait states leaves out, and hand-written kernels rely on.

use wavefence_isa::{Encoding, Modifier, Role};
use wavefence_machine::InstId;
use wavefence_machine::registers::RegUnits;

use crate::classify::{self, Kind, Kinds};
use crate::search::Pair;
use crate::{NOP, Rule};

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
    /// Other work takes up the time until an MFMA has written these registers, which are not its last.
    EarlyResult,
    /// SDWA leaves the result in the low bits, and the consumer only keeps them.
    LowPart,
    /// A dual instruction reads a result that took no longer than usual.
    PlainProducer,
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
    /// Why the two operands may be closer than `needed`.
    pub fn excuse(&self, rule: Rule, needed: u8) -> Option<Excuse> {
        let shared = RegUnits::of(self.producer.operand.units.shared_with(self.consumer.operand.units));
        match rule {
            _ if !shared.is_vector() => self.is_rewritten(shared).then_some(Excuse::Rewritten),
            Rule::MfmaResult => self.is_written_early(shared, needed).then_some(Excuse::EarlyResult),
            Rule::DualSourceParity => {
                (!self.producer.kinds.contains(Kind::Dpp)).then_some(Excuse::PlainProducer)
            }
            Rule::DstSelForwarding => self.keeps_low_part().then_some(Excuse::LowPart),
            _ => None,
        }
    }

    fn keeps_low_part(&self) -> bool {
        const BYTE_0: i64 = 0;
        const WORD_0: i64 = 4;
        matches!(self.producer.inst.modifiers.get(Modifier::DstSel), Some(BYTE_0 | WORD_0))
            && self.consumer.operand.role == Some(Role::Destination)
            && self.consumer.inst.modifiers.get(Modifier::DstSel).is_some()
    }

    /// AITER's kernels for gfx942 and gfx950 take an MFMA to write its registers in order during its last passes, and
    /// the manual's distance to be that of the last one. No manual says so, so only what they do is excused:
    /// arithmetic that follows other work. An `s_nop` counts for nothing here.
    fn is_written_early(&self, shared: RegUnits, needed: u8) -> bool {
        const MOST_WRITING_PASSES: u16 = 8;
        let (producer, consumer) = (self.producer, self.consumer);
        if !self.target.has_decode_coexecution_hazard()
            || !unit(producer.kinds).is_empty()
            || !consumer.kinds.contains(Kind::ValuButMfma)
        {
            return false;
        }
        let (result, passes) = (producer.operand.units, u16::from(classify::passes(&producer.inst)));
        let lead =
            (result.end() - shared.end()) * passes.min(result.len).min(MOST_WRITING_PASSES) / result.len;
        let is_work = |&id: &InstId| {
            !self.infos[id].kinds.contains(Kind::Absent)
                && self.program.form(id).is_some_and(|it| it.opcode() != NOP)
        };
        // The wait states before each instruction issues. Arithmetic cannot follow an MFMA at once (llvm#184084), and
        // packed arithmetic on pairs of registers cannot run alongside it at all (llvm#157968).
        let issues = self.between.iter().rev().copied().filter(is_work).chain([consumer.id]);
        let after = issues.fold(0, |time: u16, id| {
            let is_packed = self.program.form(id).is_some_and(|form| form.encoding() == Encoding::Vop3p);
            1 + time.max(match self.infos[id] {
                info if !info.kinds.contains(Kind::ValuButMfma) => 0,
                info if is_packed && info.results.len == 2 => passes - 1,
                _ => 1,
            })
        });
        lead > 0 && after - 1 + lead >= needed.into()
    }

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
