//! The bytes of LDS that each wave touches in each phase, which is what lies between two barriers.
//!
//! Two compilers compute one address in different ways, merge accesses and split them. So accesses to LDS cannot be
//! paired one by one, but their bytes can be compared, in every launch that was chosen for either text.

use rustc_hash::FxHashMap;
use wavefence_isa::Event;
use wavefence_machine::InstId;
use wavefence_workgroup::{KernelReport, Launch, Phase, PhaseBytes, ShapeSource};

use crate::outline::{Function, PointKeys};
use crate::subsequence::key;

/// Marks the accesses of two versions of a kernel that need not be compared one by one.
pub fn settle(mut functions: [&mut Function; 2]) {
    let [Some(mut old), Some(mut new)] = [0, 1].map(|side| functions[side].workgroup.take()) else { return };
    if old.shape.size != new.shape.size {
        return;
    }
    let phases = first_phases([&mut old, &mut new]);
    // A kernel with no race and no flag relies on nothing but its barriers to order LDS, and `check` judges those.
    let relies_on_barriers = old.shape.source != ShapeSource::Assumed
        && old.races.is_empty()
        && [&old, &new].iter().all(|it| it.coverage.is_complete());
    let is_broken = old.missing_waits.is_empty()
        && (new.races.iter().any(|race| race.doubt.is_none()) || !new.missing_waits.is_empty());
    let is_private = relies_on_barriers && (phases.is_some() || is_broken);
    for (side, function) in functions.iter_mut().enumerate() {
        let followed = &[&old, &new][side].coverage.accesses;
        for point in function.points.iter_mut().filter(|it| it.event.is_some() && !it.is_atomic) {
            let is_plain = point.event == Some(Event::Lds);
            if let Some(phase) = phases.as_ref().and_then(|it| it[side].get(&point.id)).filter(|_| is_plain) {
                let PointKeys { address, mnemonic, class } = point.keys;
                let [address, mnemonic, class] = [address, mnemonic, class].map(|own| key((own, phase)));
                (point.keys, point.has_same_bytes) = (PointKeys { address, mnemonic, class }, true);
            }
            if is_private && followed.binary_search(&point.id).is_ok() {
                point.is_private |= is_plain;
                // What is left of a copy into LDS is a load.
                point.writes &= !matches!(point.event, Some(Event::LdsDma | Event::AsyncLoad));
            }
        }
    }
}

/// For each text and each access, the first launch and phase that has it. `None` unless all phases are equal.
fn first_phases(kernels: [&mut KernelReport; 2]) -> Option<[FxHashMap<InstId, (usize, usize)>; 2]> {
    let mut launches = Vec::<Launch>::new();
    // A launch that sets the result of an instruction means nothing to the other text.
    for launch in kernels.iter().flat_map(|it| it.recorded_launches()) {
        if launch.set_results().next().is_none() && !launches.contains(launch) {
            launches.push(launch.clone());
        }
    }
    let mut first = [FxHashMap::default(), FxHashMap::default()];
    for (number, launch) in launches.iter().enumerate() {
        let [(old, old_ends), (new, new_ends)] = [kernels[0].phases(launch)?, kernels[1].phases(launch)?];
        // Where a loop goes on, the last phase is not whole.
        let common = old.len().min(new.len()) - usize::from(!(old_ends && new_ends));
        if (old_ends && new_ends && old.len() != new.len())
            || !old.iter().zip(&new).take(common).all(|(old, new)| are_equal(old, new))
        {
            return None;
        }
        for (first, phases) in first.iter_mut().zip([old, new]) {
            for (index, phase) in phases.iter().enumerate().take(common) {
                for &inst in phase.waves.iter().flat_map(|wave| &wave.accesses) {
                    first.entry(inst).or_insert((number, index));
                }
            }
        }
    }
    let is_covered = |side: usize| first[side].len() == kernels[side].coverage.accesses.len();
    (is_covered(0) && is_covered(1)).then_some(first)
}

fn are_equal(old: &Phase, new: &Phase) -> bool {
    let is_same = |(old, new): (&PhaseBytes, &PhaseBytes)| {
        !old.is_incomplete
            && !new.is_incomplete
            && (&old.read, &old.written, &old.atomic) == (&new.read, &new.written, &new.atomic)
    };
    old.waves.iter().zip(&new.waves).all(is_same)
}
