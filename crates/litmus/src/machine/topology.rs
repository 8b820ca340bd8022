//! The caches of a target, which waves share each, and which of them an instruction acts on.

use wavefence_isa::Generation::*;
use wavefence_isa::operation::{CacheControl, MemoryKind};
use wavefence_isa::{Feature, Modifier, Target};
use wavefence_machine::Instruction;

use crate::test::Thread;

/// A bit for each level of cache, with the nearest in bit 0.
pub type Levels = u8;
/// A bit for each thread.
pub type Threads = u8;

const FIRST: Levels = 1;
const SECOND: Levels = 1 << 1;
const SCALAR: Levels = 1 << 7;

/// The widths that cache bits can ask for, as the bits of gfx942 and gfx12 number them.
const UNIT: i64 = 0;
const GROUP: i64 = 1;
const DEVICE: i64 = 2;
const SYSTEM: i64 = 3;

#[derive(Clone, Copy)]
enum Owner {
    Unit,
    Workgroup,
    Agent,
}

#[derive(Clone, Copy)]
struct Level {
    name: &'static str,
    owner: Owner,
    /// The widest access that it can serve.
    serves: i64,
    writes_back: bool,
}

pub struct Cache {
    pub name: &'static str,
    /// One bit, or none for memory.
    pub level: Levels,
    pub threads: Threads,
    pub writes_back: bool,
    /// The next cache on the way to memory.
    pub outer: usize,
}

/// The levels that a cache instruction acts on.
pub struct Maintenance {
    pub writes_back: Option<Levels>,
    pub invalidates: Option<Levels>,
}

pub struct Topology {
    target: Target,
    levels: Vec<Level>,
    /// Inner ones first, and memory last.
    pub caches: Vec<Cache>,
    /// For each thread, the caches on the way of its vector and of its scalar accesses, and then memory.
    pub paths: Vec<[Vec<usize>; 2]>,
    /// For each thread, the others whose vector accesses stay in order with its own.
    pub in_order_with: Vec<Threads>,
    /// That order holds for stores too, and not only for what reads.
    pub orders_stores: bool,
    /// A write, and a load that passes L2, make every other L2 write that line back.
    pub probes: bool,
}

fn levels(target: &Target) -> (Vec<Level>, &'static str) {
    let through = |name, owner, serves| Level { name, owner, serves, writes_back: false };
    let back = |name, owner, serves| Level { name, owner, serves, writes_back: true };
    let of_several = [back("L2", Owner::Workgroup, GROUP), back("Agent's view", Owner::Agent, DEVICE)];
    let (first, l2) = (|name| through(name, Owner::Unit, UNIT), back("L2", Owner::Agent, DEVICE));
    match target.generation {
        Gfx12 if target.has(Feature::Gfx1250Insts) => {
            ([&[first("WGP cache")][..], &of_several].concat(), "Memory")
        }
        Gfx12 => (vec![first("L0"), l2], "Memory"),
        Gfx13 => ([&[first("L0")][..], &of_several].concat(), "Memory"),
        Gfx10 | Gfx11 => (vec![first("L0"), through("L1", Owner::Workgroup, GROUP)], "L2"),
        Gfx9 if target.has(Feature::Gfx940Insts) => {
            let serves = if target.has(Feature::Tgsplit) { UNIT } else { GROUP };
            ([&[through("L1", Owner::Unit, serves)][..], &of_several].concat(), "Memory")
        }
        Gfx9 if target.has(Feature::Gfx90aInsts) => (vec![first("L1"), l2], "Memory"),
        Gfx6 | Gfx7 | Gfx8 | Gfx9 => (vec![first("L1")], "L2"),
    }
}

impl Topology {
    /// Waves share as little as their placement allows.
    pub fn new(target: &Target, threads: &[Thread], has_scalar_loads: bool) -> Topology {
        let unit = |index: usize| match () {
            _ if target.has(Feature::Tgsplit) => index,
            _ if target.in_wgp_mode() => {
                threads[..index].iter().filter(|it| it.shares_workgroup(&threads[index])).count() % 2
            }
            _ => 0,
        };
        let sharers = |owner, own: usize| {
            let shares = |&other: &usize| match owner {
                Owner::Unit => threads[own].shares_workgroup(&threads[other]) && unit(own) == unit(other),
                Owner::Workgroup => threads[own].shares_workgroup(&threads[other]),
                Owner::Agent => threads[own].agent == threads[other].agent,
            };
            (0..threads.len()).filter(shares).fold(0, |set: Threads, other| set | 1 << other)
        };
        let everyone = Threads::MAX >> (8 - threads.len());
        let (levels, mut last) = levels(target);
        let scalar = Level { name: "Scalar cache", owner: Owner::Unit, serves: UNIT, writes_back: false };
        let numbered = levels.iter().enumerate().map(|(index, level)| (1 << index, level));
        let (mut caches, mut paths) = (Vec::<Cache>::new(), vec![[Vec::new(), Vec::new()]; threads.len()]);
        for (bit, level) in has_scalar_loads.then_some((SCALAR, &scalar)).into_iter().chain(numbered) {
            // Nobody can tell a write-back cache that all share from the memory behind it.
            if level.writes_back && sharers(level.owner, 0) == everyone {
                last = if level.name == "L2" { level.name } else { last };
                break;
            }
            for (thread, [vector, scalar]) in paths.iter_mut().enumerate() {
                let (threads, Level { name, writes_back, .. }) = (sharers(level.owner, thread), *level);
                let known = caches.iter().position(|it| (it.level, it.threads) == (bit, threads));
                let index = known.unwrap_or(caches.len());
                caches.extend(known.is_none().then_some(Cache {
                    name,
                    level: bit,
                    threads,
                    writes_back,
                    outer: 0,
                }));
                vector.extend((bit != SCALAR).then_some(index));
                scalar.extend((bit != FIRST).then_some(index));
            }
        }
        let memory = caches.len();
        caches.push(Cache { name: last, level: 0, threads: everyone, writes_back: false, outer: memory });
        for path in paths.iter_mut().flatten() {
            path.push(memory);
            path.windows(2).for_each(|pair| caches[pair[0]].outer = pair[1]);
        }
        let orders_stores = !target.reorders_accesses_of_a_cu();
        let is_ordered = !target.in_wgp_mode() && !target.has(Feature::Gfx1250Insts);
        let mates = |thread| if is_ordered { sharers(Owner::Unit, thread) & !(1 << thread) } else { 0 };
        let in_order_with = (0..threads.len()).map(mates).collect();
        let probes = target.has(Feature::Gfx90aInsts) && !target.has(Feature::Gfx940Insts);
        Topology { target: *target, levels, caches, paths, in_order_with, orders_stores, probes }
    }

    pub fn memory(&self) -> usize {
        self.caches.len() - 1
    }

    /// A cache, those beyond it, and memory.
    pub fn outward(&self, cache: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(cache), |&it| (it != self.memory()).then(|| self.caches[it].outer))
    }

    /// How many caches an access passes before one can serve it.
    pub fn passed(&self, path: &[usize], passes: Levels) -> usize {
        path.iter().take_while(|&&cache| self.caches[cache].level & passes != 0).count()
    }

    /// Whether a cache instruction keeps its order with its wave's accesses when no wait stands between them.
    pub fn is_in_order(&self, inst: Instruction) -> bool {
        let is_wide = inst.modifiers.get(Modifier::Scope).is_some_and(|scope| scope >= DEVICE);
        !(is_wide && self.target.has(Feature::Gfx1250Insts))
    }

    fn levels_where(&self, holds: impl Fn(&Level) -> bool) -> Levels {
        self.levels.iter().enumerate().map(|(index, level)| u8::from(holds(level)) << index).sum()
    }

    fn narrower_than(&self, width: i64) -> Levels {
        self.levels_where(|level| level.serves < width)
    }

    /// The levels that cannot serve the width in an instruction's `sc0`, `sc1` or `scope`.
    fn below_bits(&self, inst: Instruction) -> Levels {
        let value = |modifier| inst.modifiers.get(modifier).unwrap_or(0);
        self.narrower_than(value(Modifier::Scope) | value(Modifier::Sc0) | value(Modifier::Sc1) << 1)
    }

    pub fn passed_by_load(&self, inst: Instruction) -> Levels {
        let has = |modifier| u8::from(inst.modifiers.has(modifier));
        let levels = match self.target.generation {
            Gfx10 => has(Modifier::Glc) | has(Modifier::Dlc) << 1,
            Gfx6 | Gfx7 | Gfx8 | Gfx9 | Gfx11 if inst.modifiers.has(Modifier::Glc) => {
                self.narrower_than(SYSTEM)
            }
            Gfx6 | Gfx7 | Gfx8 | Gfx9 | Gfx11 | Gfx12 | Gfx13 => self.below_bits(inst),
        };
        if levels & FIRST == 0 { levels } else { levels | SCALAR }
    }

    pub fn passed_by_store(&self, inst: Instruction) -> Levels {
        self.levels_where(|level| !level.writes_back) | self.below_bits(inst)
    }

    pub fn passed_by_atomic(&self, inst: Instruction) -> Levels {
        match self.target.generation {
            Gfx12 | Gfx13 => self.passed_by_store(inst),
            Gfx9 if self.target.has(Feature::Gfx940Insts) && !inst.modifiers.has(Modifier::Sc1) => {
                self.narrower_than(DEVICE)
            }
            Gfx6 | Gfx7 | Gfx8 | Gfx9 | Gfx10 | Gfx11 => self.narrower_than(SYSTEM),
        }
    }

    /// `None` unless it is a cache instruction that the model has.
    pub fn maintained(&self, inst: Instruction) -> Option<Maintenance> {
        use CacheControl::*;
        let MemoryKind::Cache(control) = inst.form.opcode().memory()?.kind else { return None };
        let by_bits = Some(self.below_bits(inst));
        let (writes_back, invalidates) = match control {
            WriteBackL2 if self.probes => (Some(SECOND), None),
            WriteBackL2 | WriteBackScope => (by_bits, None),
            InvalidateScope => (None, by_bits),
            WriteBackAndInvalidateScope => (by_bits, by_bits),
            InvalidateL2 | InvalidateGl1 => (None, Some(SECOND)),
            InvalidateVector => (None, Some(FIRST)),
            InvalidateScalar => (None, Some(SCALAR)),
            WriteBackScalar => return None,
        };
        Some(Maintenance { writes_back, invalidates })
    }
}
