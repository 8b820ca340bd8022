//! Divergent regions: where EXEC is narrowed, and later set back to what it was.
//!
//! Compilers lower `if`, `else` and loops to a few idioms on a saved mask. Where those are recognized, EXEC after a
//! region does not depend on the conditions inside it, and the slice knows where the lanes that skip it go on.

use rustc_hash::FxHashSet;
use wavefence_isa::operation::{Formula, IntegerFormula, Shape};
use wavefence_isa::{Class, Role, Target};
use wavefence_machine::{InstId, Instruction, Program};

use super::graph::Graph;
use super::loops::Loops;
use super::modes::{ScalarSet, bits_of, exec_bits, written};

pub const MOST_DEPTH: usize = 12;

/// What the register of a region holds, from the least that is known to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Saved {
    Nothing,
    /// Lanes that entered the region, and among them all that it has switched off.
    Inactive,
    /// The lanes that entered the region.
    Entered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Region {
    opener: InstId,
    /// The first bit of its register in a [`ScalarSet`].
    register: u8,
    saved: Saved,
    /// Whether it may have switched lanes off, apart from the regions within it.
    is_narrowed: bool,
    entered_full: bool,
}

/// The regions that are open at one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Regions {
    /// The outermost first. Those past `depth` are [`Region::NONE`].
    open: [Region; MOST_DEPTH],
    depth: u8,
    /// The registers that hold only active lanes.
    active: ScalarSet,
}

/// What an instruction does to the active lanes. A region goes by the instruction that opens it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Change {
    #[default]
    None,
    /// It may switch lanes off.
    Narrows,
    /// It opens the innermost region, and may switch lanes off.
    Opens,
    /// It switches on the lanes of an `else`, and may switch others off.
    Switches(InstId),
    /// It leaves EXEC as it was when the region was opened.
    Closes {
        region: InstId,
        is_full: bool,
    },
    Unknown,
}

/// A scalar instruction on whole masks. An operand that is no register is empty.
struct MaskOp {
    formula: IntegerFormula,
    saves_exec: bool,
    destination: ScalarSet,
    sources: [ScalarSet; 2],
}

impl MaskOp {
    fn of(inst: &Instruction, target: &Target) -> Option<MaskOp> {
        let arithmetic = inst.form.arithmetic().filter(|it| it.result.bits() == target.wave_size())?;
        let (Formula::Integer(formula), Shape::Plain | Shape::SaveExec, true) =
            (arithmetic.formula, arithmetic.shape, inst.form.is(Class::Salu))
        else {
            return None;
        };
        let bits =
            |index| inst.operands.get(index).and_then(wavefence_isa::Operand::as_register).map_or(0, bits_of);
        let has_destination = inst.form.slots().first().is_some_and(|slot| slot.role == Role::Destination);
        let destination = Some(bits(0)).filter(|&bits| has_destination && bits != 0)?;
        let saves_exec = arithmetic.shape == Shape::SaveExec;
        Some(MaskOp { formula, saves_exec, destination, sources: [bits(1), bits(2)] })
    }

    /// The source beside this one.
    fn beside(&self, source: ScalarSet) -> Option<ScalarSet> {
        let [a, b] = self.sources;
        (a == source).then_some(b).or((b == source).then_some(a))
    }
}

impl Region {
    const NONE: Region = Region {
        opener: InstId(0),
        register: 0,
        saved: Saved::Nothing,
        is_narrowed: false,
        entered_full: false,
    };

    fn is_in(&self, register: ScalarSet) -> bool {
        self.saved != Saved::Nothing && u32::from(self.register) == register.trailing_zeros()
    }

    fn narrow(&mut self) {
        self.is_narrowed = true;
        if self.saved == Saved::Inactive {
            self.saved = Saved::Nothing;
        }
    }
}

impl Regions {
    pub const NONE: Regions = Regions { open: [Region::NONE; _], depth: 0, active: 0 };

    pub fn depth(&self) -> usize {
        self.depth.into()
    }

    pub fn openers(&self) -> impl Iterator<Item = InstId> {
        self.all().iter().map(|region| region.opener)
    }

    fn all(&self) -> &[Region] {
        &self.open[..self.depth()]
    }

    fn innermost(&mut self) -> Option<&mut Region> {
        self.open[..self.depth.into()].last_mut()
    }

    fn truncate(&mut self, depth: usize) {
        self.open[depth..].fill(Region::NONE);
        self.depth = depth as u8;
    }

    pub fn join(mut self, other: &Regions) -> Regions {
        let shared = self.all().iter().zip(other.all()).take_while(|(a, b)| a.opener == b.opener).count();
        let drops_narrowed =
            self.all()[shared..].iter().chain(&other.all()[shared..]).any(|it| it.is_narrowed);
        self.truncate(shared);
        for (own, other) in self.open[..shared].iter_mut().zip(other.all()) {
            own.saved =
                if own.register == other.register { own.saved.min(other.saved) } else { Saved::Nothing };
            own.is_narrowed |= other.is_narrowed;
            own.entered_full &= other.entered_full;
        }
        self.innermost().filter(|_| drops_narrowed).into_iter().for_each(Region::narrow);
        Regions { active: self.active & other.active, ..self }
    }

    /// The registers are changed in a way that is not followed.
    pub fn forget(&mut self, registers: ScalarSet, target: &Target) {
        self.active &= !registers;
        let width = exec_bits(target) >> exec_bits(target).trailing_zeros();
        for region in &mut self.open[..self.depth.into()] {
            if registers >> region.register & width != 0 {
                region.saved = Saved::Nothing;
            }
        }
    }

    /// Steps over an instruction that writes some scalar registers. `starts_loop` says whether it is among
    /// [`loop_openers`], and `is_full` whether all lanes are active before it.
    pub fn apply(
        &mut self,
        (id, inst): (InstId, &Instruction),
        written: ScalarSet,
        target: &Target,
        (starts_loop, is_full): (bool, bool),
    ) -> Change {
        use IntegerFormula::{And, Move, Or, Xor};
        let (exec, before, op) = (exec_bits(target), *self, MaskOp::of(inst, target));
        self.forget(written, target);
        let opened = |register: ScalarSet, saved, is_narrowed| Region {
            opener: id,
            register: register.trailing_zeros() as u8,
            saved,
            is_narrowed,
            entered_full: is_full,
        };
        let Some(op) = op else {
            let arithmetic = inst.form.arithmetic().filter(|_| inst.form.is(Class::Valu));
            let compares = arithmetic.is_some_and(|it| it.formula.is_test());
            return match (written & exec != 0, compares) {
                (true, true) => self.narrow(),
                (true, false) => self.lose(),
                (false, _) => {
                    self.active |= if compares { written } else { 0 };
                    Change::None
                }
            };
        };
        if op.saves_exec && op.formula == And && op.destination != exec {
            self.active = 0;
            return self.push(opened(op.destination, Saved::Entered, true)).unwrap_or_else(|| self.narrow());
        }
        if written & exec != 0 {
            return self.write_exec(&op, &before, exec);
        }
        let [a, b] = op.sources.map(|source| before.holds_only_active(source, exec));
        if matches!((op.formula, a, b), (And | Move, true, _) | (And, _, true) | (Or, true, true)) {
            self.active |= op.destination;
        }
        if starts_loop || (op.formula == Move && op.sources[0] == exec) {
            let saved = if starts_loop { Saved::Inactive } else { Saved::Entered };
            return self.push(opened(op.destination, saved, false)).unwrap_or_default();
        }
        if let (Some(region), Some(old)) = (self.innermost(), before.all().last()) {
            let keeps_inactive = match op.formula {
                // The lanes of the `else`.
                Xor => old.saved == Saved::Entered && op.beside(exec).is_some_and(|it| old.is_in(it)),
                // More lanes leave a loop.
                Or => (a && old.is_in(op.sources[1])) || (b && old.is_in(op.sources[0])),
                _ => false,
            };
            if keeps_inactive && (op.formula == Xor || old.is_in(op.destination)) {
                (region.register, region.saved) = (op.destination.trailing_zeros() as u8, Saved::Inactive);
            }
        }
        Change::None
    }

    fn holds_only_active(&self, register: ScalarSet, exec: ScalarSet) -> bool {
        register != 0 && register & !(self.active | exec) == 0
    }

    fn write_exec(&mut self, op: &MaskOp, before: &Regions, exec: ScalarSet) -> Change {
        use IntegerFormula::{And, AndNot, Move, Or, Xor};
        self.active = 0;
        let innermost = |register: ScalarSet| before.all().last().filter(|it| it.is_in(register));
        if op.saves_exec {
            let Some(old) = innermost(op.sources[0]).filter(|_| matches!(op.formula, Or | AndNot)) else {
                return self.lose();
            };
            let (register, is_narrowed) = (op.destination.trailing_zeros() as u8, op.formula == AndNot);
            self.open[before.depth() - 1] = Region { register, saved: Saved::Inactive, is_narrowed, ..*old };
            return Change::Switches(old.opener);
        }
        let mask = if op.formula == Move { Some(op.sources[0]) } else { op.beside(exec) };
        let Some(mask) = mask.filter(|_| op.destination == exec) else { return self.lose() };
        let closed = before.all().iter().rposition(|it| it.is_in(mask)).filter(|&depth| {
            let is_rest_whole = before.all()[depth + 1..].iter().all(|it| !it.is_narrowed);
            match (op.formula, before.open[depth].saved) {
                (Or | Move, Saved::Entered) => true,
                (Or, Saved::Inactive) => is_rest_whole,
                _ => false,
            }
        });
        if let Some(depth) = closed {
            self.truncate(depth);
            let Region { opener, entered_full, .. } = before.open[depth];
            return Change::Closes { region: opener, is_full: entered_full };
        }
        let subtracts = op.formula == AndNot && op.sources[0] == exec;
        match innermost(mask) {
            Some(old) if subtracts || (op.formula == Xor && !old.is_narrowed) => {
                self.open[before.depth() - 1].is_narrowed = true;
                Change::Narrows
            }
            _ if subtracts || op.formula == And => self.narrow(),
            _ if op.formula == Move && before.holds_only_active(mask, exec) => self.narrow(),
            _ => self.lose(),
        }
    }

    fn push(&mut self, region: Region) -> Option<Change> {
        *self.open.get_mut(usize::from(self.depth))? = region;
        self.depth += 1;
        Some(Change::Opens)
    }

    fn narrow(&mut self) -> Change {
        self.active = 0;
        self.innermost().into_iter().for_each(Region::narrow);
        Change::Narrows
    }

    fn lose(&mut self) -> Change {
        *self = Regions::NONE;
        Change::Unknown
    }
}

/// The instructions that clear the mask in which a divergent loop gathers the lanes that have left it.
pub fn loop_openers(program: &Program, graph: &Graph, loops: &Loops, target: &Target) -> FxHashSet<InstId> {
    let (exec, mut openers) = (exec_bits(target), FxHashSet::default());
    for (id, header) in graph.live().filter_map(|id| Some((id, loops.innermost(id)?))) {
        // It stands just before the branch, though a compiler may schedule a few moves between them.
        let ends =
            graph[id].ids().rev().take(8).filter_map(|id| MaskOp::of(&program.instruction(id)?, target));
        let subtracts = |op: &MaskOp| op.formula == IntegerFormula::AndNot && op.destination == exec;
        for mask in ends.filter(subtracts).map(|op| op.sources[1]) {
            for &entry in graph.predecessors(header).iter().filter(|&&from| from < header) {
                let mut insts =
                    graph[entry].ids().rev().filter_map(|id| Some((id, program.instruction(id)?)));
                let last = insts.find(|row| written(&row.1, target) & mask != 0);
                let clears = |(_, inst): &(InstId, Instruction)| {
                    MaskOp::of(inst, target)
                        .is_some_and(|op| (op.formula, op.destination) == (IntegerFormula::Move, mask))
                        && inst.operands[1].as_integer() == Some(0)
                };
                openers.extend(last.filter(clears).map(|row| row.0));
            }
        }
    }
    openers
}
