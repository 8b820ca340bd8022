//! Proves that an allocation is right, in builds with debug assertions. It uses nothing that the allocator
//! worked out but the result.
//!
//! Each read makes a claim: this place holds the value of this unit. A claim is carried back through the
//! code, along every path, until a write settles it. A copy restates it in terms of its source. Any other
//! write of the place or of the unit must be a write of both.

use wavefence_isa::{RegFile, RegRange, Target};

use crate::build::alignment;
use crate::code::{Arg, Bank, Code, Inst, InstFlag, Life, Op, Path, Unit, Units};

/// A physical register or a spill slot, by its number within a bank.
pub type PhysicalUnit = (Bank, u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    place: PhysicalUnit,
    unit: Unit,
}

pub struct Checker<'a> {
    pub code: &'a Code,
    pub number_of: &'a dyn Fn(Unit) -> u32,
    pub survives_calls: &'a dyn Fn(PhysicalUnit) -> bool,
}

impl Checker<'_> {
    /// Whether every read finds the value that it names.
    pub fn values(&self) -> Result<(), String> {
        let (code, indices) = (self.code, self.code.block_indices());
        let births = self.births(&indices);
        let mut edges_into = vec![Vec::new(); code.blocks.len()];
        code.edges.iter().for_each(|edge| edges_into[indices[edge.to.0 as usize] as usize].push(edge));
        let mut at_ends = vec![Vec::new(); code.blocks.len()];
        let mut open: std::collections::BTreeSet<_> = (0..code.blocks.len()).collect();
        while let Some(block) = open.pop_last() {
            let mut claims = at_ends[block].clone();
            for index in code.blocks[block].insts.clone().rev() {
                let inst = &code.insts[index as usize];
                self.carry_back(inst, &mut claims).map_err(|why| {
                    format!("{why}, at instruction {index}: {:?} {:?}", inst.op, code.args(inst))
                })?;
            }
            for edge in &edges_into[block] {
                let from = indices[edge.from.0 as usize] as usize;
                let crosses = |claim: &&Claim| {
                    let path = if claim.place.0 == Bank::Scalar { Path::Linear } else { Path::Logical };
                    let birth = births[claim.unit.index()];
                    edge.paths.contains(path) && birth < block && birth <= from
                };
                let (known, before) = (at_ends[from].len(), &mut at_ends[from]);
                before.extend(claims.iter().filter(crosses));
                before.sort_unstable();
                before.dedup();
                open.extend((before.len() > known).then_some(from));
            }
        }
        self.whole_lives()
    }

    fn place(&self, unit: Unit) -> PhysicalUnit {
        (self.code.bank(unit), (self.number_of)(unit))
    }

    /// For each unit, the block before which it has no value to keep.
    fn births(&self, indices: &[u32]) -> Vec<usize> {
        let mut births = vec![usize::MAX; self.code.owners.len()];
        for (index, block) in self.code.blocks.iter().enumerate().rev() {
            for unit in self.code.insts_of(block).iter().flat_map(|inst| self.units(inst, Arg::writes)) {
                births[unit.index()] = self.code[unit]
                    .live_since
                    .map_or(index, |label| index.min(indices[label.0 as usize] as usize));
            }
        }
        births
    }

    fn units(&self, inst: &Inst, kind: fn(&Arg) -> Option<Units>) -> impl Iterator<Item = Unit> + Clone {
        self.code.args(inst).iter().filter_map(kind).flat_map(Units::iter)
    }

    fn carry_back(&self, inst: &Inst, claims: &mut Vec<Claim>) -> Result<(), String> {
        let own = |unit| Claim { place: self.place(unit), unit };
        let (mut reads, writes) =
            (self.units(inst, Arg::reads).map(own), self.units(inst, Arg::writes).map(own));
        if let (Op::Copy, Some(from), Some(to)) = (inst.op, reads.clone().next(), writes.clone().next())
            && from.place.0 == to.place.0
        {
            for claim in claims {
                claim.place = if claim.place == to.place { from.place } else { claim.place };
                claim.unit = if claim.unit == to.unit { from.unit } else { claim.unit };
            }
            return Ok(());
        }
        for (index, written) in writes.clone().enumerate() {
            let shares = |other: Claim| other.place == written.place && other.unit != written.unit;
            if writes.clone().take(index).any(shares) {
                return Err(format!("two results share {:?}", written.place));
            }
            if inst.flags.contains(InstFlag::EarlyClobber) && reads.clone().any(shares) {
                return Err(format!("an early result shares {:?} with a source", written.place));
            }
            let mut touched =
                claims.extract_if(.., |it| it.place == written.place || it.unit == written.unit);
            if let Some(Claim { place, unit }) = touched.find(|claim| *claim != written) {
                return Err(format!(
                    "{unit:?} is wanted from {place:?}, and {:?} goes to {:?}",
                    written.unit, written.place
                ));
            }
        }
        if inst.flags.contains(InstFlag::Call)
            && let Some(Claim { place, unit }) = claims.iter().find(|it| !(self.survives_calls)(it.place))
        {
            return Err(format!("{unit:?} is wanted from {place:?}, which a call destroys"));
        }
        for claim in &mut reads {
            claims.extend((!claims.contains(&claim)).then_some(claim));
        }
        Ok(())
    }

    /// A register whose inactive lanes matter is shared with no other.
    fn whole_lives(&self) -> Result<(), String> {
        let whole =
            self.code.regs.iter().filter(|reg| reg.life == Life::Whole).flat_map(|reg| reg.units.iter());
        for unit in whole {
            let mut written = self.code.insts.iter().flat_map(|inst| self.units(inst, Arg::writes));
            if let Some(other) = written.find(|&other| other != unit && self.place(other) == self.place(unit))
            {
                return Err(format!(
                    "{other:?} shares {:?} with {unit:?}, which needs all its lanes",
                    self.place(unit)
                ));
            }
        }
        Ok(())
    }

    /// Whether each operand is an aligned run of registers that it may have.
    pub fn operands(
        &self,
        target: &Target,
        range_of: impl Fn(Units) -> RegRange,
        is_allowed: impl Fn(PhysicalUnit) -> bool,
    ) -> Result<(), String> {
        for units in self.code.insts.iter().flat_map(|inst| self.code.args(inst)).filter_map(Arg::units) {
            let (reg, range) = (&self.code[units.first], range_of(units));
            let is_run = units
                .iter()
                .zip((self.number_of)(units.first)..)
                .all(|(unit, number)| (self.number_of)(unit) == number);
            let is_aligned =
                usize::from(range.first).is_multiple_of(alignment(target, reg.bank, units.len.into()));
            let is_placed = match reg.fixed {
                Some(fixed) => range_of(reg.units) == fixed,
                None => range.file == RegFile::Vcc || units.iter().all(|unit| is_allowed(self.place(unit))),
            };
            if !(is_run && is_aligned && is_placed) {
                return Err(format!("{units:?} of {reg:?} cannot be in {range}"));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use enumset::EnumSet;

    use super::*;
    use crate::build::{Builder, Shapes, Word, op};
    use crate::code::Label;

    /// Builds code on four registers of a bank, and gives a judge of their places. Calls spare 9 alone.
    fn judge(
        bank: Bank,
        build: impl FnOnce(&mut Builder, [Units; 4]),
    ) -> impl Fn([u32; 4]) -> Result<(), String> {
        let mut shapes = Shapes::default();
        let mut b = Builder::new(Target::parse("gfx900", "", "").unwrap(), &mut shapes, 0);
        let registers = [(); 4].map(|()| b.new_reg(bank, 1));
        b.code.label_count = 4;
        b.start_block(Label(0), 0);
        build(&mut b, registers);
        b.block().insts.end = b.code.insts.len() as u32;
        let code = b.code;
        move |numbers| {
            Checker {
                code: &code,
                number_of: &|unit| numbers[unit.index()],
                survives_calls: &|place| place.1 == 9,
            }
            .values()
        }
    }

    fn compute(b: &mut Builder, writes: &[Units], reads: &[Units], flags: impl Into<EnumSet<InstFlag>>) {
        let args: Vec<_> =
            writes.iter().map(|&it| Arg::write(it)).chain(reads.iter().map(|&it| Arg::read(it))).collect();
        b.push(Op::Machine(op!(s_nop)), &args, flags);
    }

    #[test]
    fn a_value_that_a_later_trip_reads_keeps_its_register() {
        let verdict = judge(Bank::Vector, |b, [kept, brief, ..]| {
            compute(b, &[kept], &[], InstFlag::SideEffects);
            b.run_into(Label(1), 1);
            compute(b, &[brief], &[kept], InstFlag::SideEffects);
            b.edge(Label(1), EnumSet::all());
        });
        assert_eq!(verdict([0, 1, 0, 0]), Ok(()));
        assert!(verdict([0, 0, 1, 1]).unwrap_err().contains("is wanted from"));
    }

    #[test]
    fn copies_share_a_register_until_one_changes() {
        let verdict = judge(Bank::Vector, |b, [first, same, changed, _]| {
            compute(b, &[first], &[], InstFlag::SideEffects);
            b.copy(same.first, Word::Reg(first.first));
            b.copy(changed.first, Word::Reg(first.first));
            compute(b, &[changed], &[changed], InstFlag::SideEffects);
            compute(b, &[], &[first, same, changed], InstFlag::SideEffects);
        });
        assert_eq!(verdict([0, 0, 1, 0]), Ok(()));
        assert!(verdict([0, 1, 1, 0]).is_err() && verdict([0, 1, 0, 0]).is_err());
    }

    #[test]
    fn the_arms_of_a_divergent_branch_share_vgprs_and_no_sgprs() {
        let arms = |bank| {
            judge(bank, |b, [for_else, in_then, ..]| {
                compute(b, &[for_else], &[], InstFlag::SideEffects);
                b.edge(Label(2), Path::Logical);
                b.run_into(Label(1), 0);
                compute(b, &[in_then], &[], InstFlag::SideEffects);
                b.edge(Label(2), Path::Linear);
                b.start_block(Label(2), 0);
                compute(b, &[], &[for_else], InstFlag::SideEffects);
            })
        };
        assert_eq!(arms(Bank::Vector)([0; 4]), Ok(()));
        assert!(arms(Bank::Scalar)([0; 4]).is_err());
    }

    #[test]
    fn calls_and_early_results_destroy_what_they_may() {
        let verdict = judge(Bank::Scalar, |b, [kept, early, second, _]| {
            compute(b, &[kept], &[], InstFlag::SideEffects);
            compute(b, &[], &[], InstFlag::Call);
            compute(b, &[early, second], &[kept], InstFlag::EarlyClobber);
        });
        assert_eq!(verdict([9, 0, 1, 0]), Ok(()));
        assert!(verdict([8, 0, 1, 0]).unwrap_err().contains("a call destroys"));
        assert!(verdict([9, 9, 1, 0]).unwrap_err().contains("an early result"));
        assert!(verdict([9, 1, 1, 0]).unwrap_err().contains("two results"));
    }
}
