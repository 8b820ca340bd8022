//! Follows what a wave has read through its vector registers, up to the first use.
//!
//! A pipelined loop reads once more than it needs, and drops what it got. That read may meet any write.

use std::collections::BTreeMap;
use std::rc::Rc;

use smallvec::SmallVec;
use wavefence_isa::{Class, Operation, RegRange, Role};
use wavefence_machine::registers::{RegUnits, Use, gather};

use super::Event;
use super::polling::is_compare_swap;
use crate::{Code, Wave};

/// A register that is computed from more reads than this uses them all.
const MOST_SOURCES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It goes into a lane mask or a scalar register.
    Decision,
    /// A compare-and-swap checks it.
    Guess,
    Other,
}

/// The lanes that hold something computed from a read.
type Source = (u64, Rc<Event>);

/// By register.
#[derive(Clone, Debug, Default)]
pub struct Results {
    held: BTreeMap<u16, SmallVec<[Source; 1]>>,
    uses: Vec<Use>,
}

impl Results {
    /// A scalar result is only ever a flag, and is not followed.
    pub fn hold(&mut self, registers: RegRange, lanes: u64, event: &Rc<Event>) {
        let units = RegUnits::of(registers);
        for unit in (units.first..units.end()).filter(|_| units.is_vector()) {
            self.held.entry(unit).or_default().push((lanes, event.clone()));
        }
    }

    /// Gives the reads whose results the wave's next instruction uses.
    pub fn step(&mut self, wave: &Wave, code: &Code) -> Vec<(Rc<Event>, Purpose)> {
        if self.held.is_empty() || wave.pc.index() >= code.ops.len() {
            return Vec::new();
        }
        let Some(inst) = code.program().instruction(wave.pc) else { return Vec::new() };
        self.uses.clear();
        gather(&inst, wave.banks(), &code.target, &mut self.uses);
        let (exec, is_indexed) = (wave.active_lanes(), wave.is_indexing() || inst.form.is(Class::Relative));
        let units = |it: &Use| it.units.first..it.units.end();
        let mut sources = Vec::<Source>::new();
        let mut addresses = Vec::<Rc<Event>>::new();
        for operand in self.uses.iter().filter(|it| it.access.reads()) {
            let range = if is_indexed { 0..u16::MAX } else { units(operand) };
            for (_, event) in self.held.range(range).flat_map(|row| row.1) {
                addresses.extend((operand.role == Some(Role::Address)).then(|| event.clone()));
                if sources.iter().all(|known| !Rc::ptr_eq(&known.1, event)) {
                    sources.push((exec, event.clone()));
                }
            }
        }
        let written = || self.uses.iter().filter(|it| it.access.writes());
        let purpose = match inst.form.operation() {
            _ if is_compare_swap(inst.form) => Some(Purpose::Guess),
            Operation::Memory(_) => Some(Purpose::Other),
            _ if is_indexed => Some(Purpose::Other),
            _ if sources.len() > MOST_SOURCES && !code.traits.retries_at(wave.pc) => Some(Purpose::Other),
            // A carry comes with a sum, which goes on.
            _ if written().any(|it| it.units.is_vector()) => None,
            _ => Some(Purpose::Decision),
        };
        for operand in written().filter(|it| it.units.is_vector() && !is_indexed) {
            let is_whole = operand.half.is_none() && !inst.form.is(Class::LaneAccess);
            for unit in units(operand) {
                let mut held = self.held.remove(&unit).unwrap_or_default();
                held.retain(|(lanes, event)| {
                    *lanes &= if is_whole { !exec } else { u64::MAX };
                    *lanes != 0 && event.is_awaited() && sources.iter().all(|it| !Rc::ptr_eq(&it.1, event))
                });
                held.extend(sources.iter().filter(|it| purpose.is_none() && it.1.is_awaited()).cloned());
                held.drain(..held.len().saturating_sub(4 * MOST_SOURCES));
                if !held.is_empty() {
                    self.held.insert(unit, held);
                }
            }
        }
        let Some(purpose) = purpose else { return Vec::new() };
        let with_purpose = |(_, event): Source| match addresses.iter().any(|it| Rc::ptr_eq(it, &event)) {
            true => (event, Purpose::Other),
            false => (event, purpose),
        };
        sources.into_iter().map(with_purpose).collect()
    }
}
