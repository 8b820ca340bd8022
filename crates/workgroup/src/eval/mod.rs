//! Evaluates the slice for one wave of one launch.
//!
//! Waves share no state: what one reads from LDS is data. So each runs to its end alone, and leaves a [`Trace`].

mod compute;
pub mod expression;
mod lanes;
mod memory;
mod tensor;
pub mod trips;
pub mod value;

use std::collections::VecDeque;

use enum_map::EnumMap;
use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_isa::operation::{BranchCondition, low_bits};
use wavefence_isa::{Implicit, Wait};
use wavefence_machine::InstId;
use wavefence_machine::registers::RegUnits;

use crate::footprint::Footprints;
use crate::kernel::Kernel;
use crate::kernel::effect::Queue;
use crate::kernel::graph::NodeId;
use crate::kernel::steps::INDEX_REACH;
use crate::kernel::units::{UNDEFINED, UNIT_COUNT, Unit};
use crate::launch::{Environment, Given, Input, Launch};
use crate::lower::code::{BarrierOp, Code, Exit, Op, OpKind, Place, Unmodelled};
use crate::search::trial::Trial;
use crate::trace::{AddressKind, Sync, Time, Trace, Visit};
use crate::{Obstacle, limits};
use expression::{Expressions, Operand, Term};
use trips::{Loop, Trip};
use value::{Value, Vectors, Word, hash, mix};

/// How far back a branch on the current mask is looked for.
const RECENT_DECISIONS: usize = 4;

/// What the waves of one kernel share, to save work.
pub struct Tables {
    pub vectors: Vectors,
    pub footprints: Footprints,
    pub trial: Trial,
    scratch: Scratch,
    /// The last wave's. The next needs about as much room.
    sizes: Sizes,
}

/// A wave's working memory, which the next one takes over.
#[derive(Default)]
struct Scratch {
    registers: Vec<Value>,
    in_flight: EnumMap<Queue, VecDeque<(usize, usize)>>,
    loops: FxHashMap<NodeId, Loop>,
    address_kinds: FxHashMap<InstId, AddressKind>,
}

#[derive(Default)]
struct Sizes {
    expressions: usize,
    inputs: usize,
    decisions: usize,
    path: usize,
    accesses: usize,
    issued: EnumMap<Queue, usize>,
}

impl Sizes {
    fn of(wave: &Evaluated) -> Sizes {
        Sizes {
            expressions: wave.expressions.all.len(),
            inputs: wave.expressions.input_count(),
            decisions: wave.decisions.len(),
            path: wave.trace.path.len(),
            accesses: wave.trace.accesses.len(),
            issued: EnumMap::from_fn(|queue| wave.trace.issued[queue].len()),
        }
    }

    fn reserved(&self) -> Evaluated {
        let room = |count: usize| count + count / 4;
        Evaluated {
            expressions: Expressions::with_capacity(room(self.expressions), self.inputs),
            decisions: Vec::with_capacity(room(self.decisions)),
            trace: Trace {
                path: Vec::with_capacity(room(self.path)),
                accesses: Vec::with_capacity(room(self.accesses)),
                issued: self.issued.map(|_, count| Vec::with_capacity(room(count))),
                ..Trace::default()
            },
            ..Evaluated::default()
        }
    }
}

impl Tables {
    pub fn new(kernel: &Kernel) -> Tables {
        let (vectors, footprints) =
            (Vectors::new(kernel.target.wave_size()), Footprints::new(kernel.target.lds_bytes()));
        let (trial, scratch, sizes) = Default::default();
        Tables { vectors, footprints, trial, scratch, sizes }
    }
}

/// All that is fixed while a wave runs.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub kernel: &'a Kernel,
    pub code: &'a Code,
    pub environment: &'a Environment,
    pub launch: &'a Launch,
    /// For how many trips a loop is followed, if the launch or data decides its end.
    pub trips: u32,
    /// The wave stops once it has made so many accesses.
    pub accesses: usize,
}

/// A branch whose way the launch or data decided.
#[derive(Clone, Copy, Debug)]
pub struct Decision {
    pub node: NodeId,
    pub trip: Trip,
    pub taken: bool,
    /// The branch by which the wave last left a loop with a counter, and in which trip.
    pub after: Option<(NodeId, u32)>,
    /// The halves of the register that it tests.
    pub tested: [Operand; 2],
    pub depends_on_data: bool,
    /// It is no branch, but says whether this access has any lane.
    pub masks: Option<InstId>,
}

/// A wave's trace, with what the search needs to choose other launches.
#[derive(Default)]
pub struct Evaluated {
    pub trace: Trace,
    pub expressions: Expressions,
    pub decisions: Vec<Decision>,
    /// The ways that scalar branches within loops have gone by constants and counters alone.
    pub fixed_ways: FxHashSet<(NodeId, bool)>,
    /// The addresses that depend on inputs.
    pub addresses: Vec<Term>,
    /// The accesses that issued with an active lane and touched no byte.
    pub idle: Vec<InstId>,
    /// The instruction that first read each word of global memory.
    pub readers: Vec<(Input, InstId)>,
    /// Inputs with which an address falls in another buffer.
    pub alternatives: Vec<(InstId, Input, u32)>,
    pub probed: Vec<crate::probe::Sample>,
}

struct Wave<'a> {
    job: Job<'a>,
    number: u32,
    vectors: &'a mut Vectors,
    footprints: &'a mut Footprints,
    trial: &'a mut Trial,
    registers: &'a mut [Value],
    /// The lanes that have a work-item.
    launched: u64,
    inst: InstId,
    time: Time,
    /// For each access in flight, its index in the trace and its place in the queue.
    in_flight: &'a mut EnumMap<Queue, VecDeque<(usize, usize)>>,
    /// Of the current operation.
    keeps_inactive: bool,
    /// By their headers.
    loops: &'a mut FxHashMap<NodeId, Loop>,
    /// How many branches it has decided, and accesses it has skipped, by constants and counters alone.
    fixed_choices: u32,
    last_exit: Option<(NodeId, u32)>,
    address_kinds: &'a mut FxHashMap<InstId, AddressKind>,
    last_address: (Term, AddressKind),
    out: Evaluated,
}

pub fn evaluate(job: Job, tables: &mut Tables, number: u32) -> Evaluated {
    let Tables { vectors, footprints, trial, scratch, sizes } = tables;
    let Scratch { registers, in_flight, loops, address_kinds } = scratch;
    loops.values_mut().for_each(Loop::forget);
    address_kinds.clear();
    registers.resize(UNIT_COUNT, Value::ZERO);
    let lanes = vectors.lanes as u32;
    let mut wave = Wave {
        job,
        number,
        vectors,
        footprints,
        trial,
        registers,
        launched: low_bits(lanes.min(job.environment.size.items() - number * lanes)),
        inst: job.kernel.graph[0].start,
        time: 0,
        in_flight,
        keeps_inactive: true,
        loops,
        fixed_choices: 0,
        last_exit: None,
        address_kinds,
        last_address: (Term::NONE, AddressKind::Computed),
        out: sizes.reserved(),
    };
    wave.start();
    wave.out.trace.stop = wave.run().err().map(|obstacle| (wave.inst, obstacle));
    // A wave completes its accesses before it ends.
    wave.time += 1;
    enumset::EnumSet::<Queue>::all().iter().for_each(|queue| wave.complete(queue, 0));
    *sizes = Sizes::of(&wave.out);
    wave.out
}

impl Wave<'_> {
    fn start(&mut self) {
        let environment = self.job.environment;
        let [real, other] = [1, 2].map(|world| Word::noise(mix(self.number.into(), world)));
        for &unit in &self.job.code.units {
            let is_scalar = unit < UNDEFINED && !RegUnits { first: unit, len: 1 }.is_vector();
            self.registers[usize::from(unit)] = match is_scalar {
                true => Value::unknown(mix(unit.into(), 1), unit.into()),
                false => Value { real, other, term: Term::NONE },
            };
        }
        for (unit, given) in environment.scalars(self.number) {
            self.registers[usize::from(unit)] = self.given(given);
        }
        let shape = crate::lower::hash_of(&(environment.size, self.number));
        for register in 0..environment.id_registers() {
            let ids = self
                .vectors
                .map(mix(shape, register as u64), [], |lane, []| environment.id(register, self.number, lane));
            self.registers[register] = Value::known(ids);
        }
        self.set_constant(RegUnits::EXEC, self.launched);
        self.vectors.effort += 30;
    }

    fn run(&mut self) -> Result<(), Obstacle> {
        let Job { kernel, code, .. } = self.job;
        let most_effort = self.vectors.effort + limits::WAVE_EFFORT;
        let (mut next, mut previous, mut start) = (Some(0), None, 2);
        while let Some(id) = next {
            let (node, lowered) = (&kernel.graph[id], &code.nodes[id as usize]);
            let trip = self.count_trip(previous, id);
            self.out.trace.path.push(Visit { node: id, time: start, trip });
            if !node.is_live {
                break;
            }
            for op in &code.ops[lowered.ops.clone()] {
                (self.inst, self.time) = (op.inst, start + 2 * (op.inst.0 - node.start.0));
                self.keeps_inactive = op.keeps_inactive;
                self.execute(op)?;
            }
            start += 2 * (node.end.0 - node.start.0);
            (self.inst, self.time) = (node.last(), start - 2);
            self.vectors.effort += 2 + lowered.ops.len() as u64;
            if self.vectors.effort > most_effort
                || self.out.trace.accesses.len() >= self.job.accesses
                || start > Time::MAX / 2
            {
                return Err(Obstacle::Work);
            }
            node.obstacle.map_or(Ok(()), Err)?;
            let taken = match lowered.exit {
                Exit::Next | Exit::Join => false,
                Exit::Branch(condition) => self.decide(id, trip, condition)?,
                Exit::Poll { taken } => taken,
            };
            previous = Some(id);
            next = match lowered.exit {
                Exit::Join => kernel.control.joins[id as usize],
                _ if taken => node.taken,
                _ => node.next,
            };
        }
        Ok(())
    }

    /// Whether a branch is taken.
    fn decide(&mut self, node: NodeId, trip: u32, condition: BranchCondition) -> Result<bool, Obstacle> {
        use BranchCondition::*;
        let kernel = self.job.kernel;
        let register = match condition {
            Always => return Ok(true),
            SccClear | SccSet => Implicit::Scc,
            VccZero | VccNotZero => Implicit::Vcc,
            ExecZero | ExecNotZero => Implicit::Exec,
        };
        let halves = self.read(Place::Registers(RegUnits::of(register.register(&kernel.target))));
        let taken = halves.iter().any(|half| half.bits() != 0)
            == matches!(condition, SccSet | VccNotZero | ExecNotZero);
        let depends_on_data = halves.iter().any(|half| !half.is_known());
        if depends_on_data || halves.iter().any(|half| half.term.is_some()) {
            let tested = halves.map(|half| Operand { term: half.term, bits: half.bits() });
            let exits_if_taken = kernel.loops.exits_if_taken(&kernel.graph, node);
            let is_compared = exits_if_taken.is_some() && trip <= limits::TRIPS;
            let trip = match is_compared {
                true => self.compare_trip(node),
                false => Trip { number: trip, repeats: trip, ..Trip::default() },
            };
            self.out.decisions.push(Decision {
                node,
                trip,
                taken,
                after: self.last_exit,
                tested,
                depends_on_data,
                masks: None,
            });
            if trip.counts && exits_if_taken == Some(taken) {
                self.last_exit = Some((node, trip.number));
            }
            if trip.number >= self.job.trips >> u32::from(kernel.loops.is_in_outer(node))
                && exits_if_taken == Some(!taken)
            {
                return Err(Obstacle::Trips);
            }
        } else {
            self.fixed_choices += 1;
            if trip > 0
                && register != Implicit::Exec
                && kernel.loops.exits_if_taken(&kernel.graph, node).is_none()
            {
                self.out.fixed_ways.insert((node, taken));
            }
        }
        Ok(taken)
    }

    /// A compiler puts no branch round a few masked instructions, so the search has to hear of their mask.
    fn note_mask(&mut self) {
        let halves =
            self.read(Place::Registers(RegUnits::of(Implicit::Exec.register(&self.job.kernel.target))));
        let terms = halves.map(|half| half.term);
        let is_noted = || {
            let mut recent = self.out.decisions.iter().rev().take(RECENT_DECISIONS);
            recent.any(|it| it.tested.map(|half| half.term) == terms)
        };
        if let Some(&Visit { node, .. }) = self.out.trace.path.last()
            && terms.iter().any(|term| term.is_some())
            && !is_noted()
        {
            self.out.decisions.push(Decision {
                node,
                trip: Trip::default(),
                taken: self.exec() == 0,
                tested: halves.map(|half| Operand { term: half.term, bits: half.bits() }),
                after: None,
                depends_on_data: false,
                masks: Some(self.inst),
            });
        }
    }

    fn execute(&mut self, op: &Op) -> Result<(), Obstacle> {
        match &op.kind {
            OpKind::Compute(computes) => self.compute(computes),
            &OpKind::Copy { to, from, is_masked } => {
                let lanes = if is_masked { self.exec() } else { self.vectors.all_lanes() };
                self.write_lanes(to, self.registers[usize::from(from)], lanes, u32::MAX);
            }
            &OpKind::IndexedMove { to, from, is_indexed, index_mask } => {
                self.move_indexed(to, from, is_indexed, index_mask)
            }
            &OpKind::SetIndex(index) => self.write(RegUnits::M0.first, self.read(index)[0]),
            &OpKind::SetConstant { to, bits } => self.set_constant(to, bits),
            OpKind::IsFirst => self.set_constant(RegUnits::SCC, (self.number == 0).into()),
            OpKind::RestoreExec => self.set_constant(RegUnits::EXEC, self.launched),
            OpKind::Lanes(op) => self.move_lanes(op),
            OpKind::Unmodelled(op) => self.unmodelled(op),
            OpKind::Load(load) => self.load(load),
            OpKind::Access(access) => self.access(access),
            OpKind::Probe(address) => self.probe(address),
            OpKind::Age(queues) => queues.iter().for_each(|queue| self.enter(queue)),
            OpKind::Wait(wait) => self.wait(wait),
            &OpKind::Barrier(op, named) => return self.barrier(op, named),
            OpKind::Opaque => return Err(Obstacle::Data),
        }
        Ok(())
    }

    /// Both worlds run the lanes of the real one.
    fn exec(&self) -> u64 {
        let half = |index: u16| u64::from(self.registers[usize::from(RegUnits::EXEC.first + index)].bits());
        (half(0) | half(1) << 32) & self.launched
    }

    /// The low and the high half.
    #[inline]
    fn read(&self, place: Place) -> [Value; 2] {
        match place {
            Place::Registers(RegUnits { first, len }) => {
                let first = usize::from(first);
                [self.registers[first], if len > 1 { self.registers[first + 1] } else { Value::ZERO }]
            }
            Place::Constant(bits) => [Value::constant(bits as u32), Value::constant((bits >> 32) as u32)],
            Place::Unknown => [1, 2].map(|half| Value::unknown(mix(self.inst.0.into(), half), half)),
        }
    }

    /// Writes a scalar register, or the active lanes of a vector one.
    fn write(&mut self, unit: Unit, mut value: Value) {
        let units = RegUnits { first: unit, len: 1 };
        if units.is_vector() {
            return self.write_lanes(unit, value, self.exec(), u32::MAX);
        }
        if value.real.as_uniform().is_none() || value.other.as_uniform().is_none() {
            [value.real, value.other] =
                [value.real, value.other].map(|word| Word::uniform(self.vectors.lane(word, 0)));
        }
        self.registers[usize::from(unit)] = value;
    }

    fn write_lanes(&mut self, unit: Unit, value: Value, lanes: u64, bits: u32) {
        let old = self.registers[usize::from(unit)];
        if !self.keeps_inactive && bits == u32::MAX {
            self.registers[usize::from(unit)] = value;
            return;
        }
        // What a lane with no work-item holds does not matter.
        let lanes = if lanes == self.launched { self.vectors.all_lanes() } else { lanes };
        let real = self.vectors.merge(old.real, value.real, lanes, bits);
        let is_known = old.is_known() && value.is_known();
        let other = if is_known { real } else { self.vectors.merge(old.other, value.other, lanes, bits) };
        let term = if lanes == 0 || bits == 0 { old.term } else { value.term };
        self.registers[usize::from(unit)] = Value { real, other, term };
    }

    fn set_constant(&mut self, to: RegUnits, bits: u64) {
        for (unit, value) in (to.first..to.end()).zip(self.read(Place::Constant(bits))) {
            self.write(unit, value);
        }
    }

    fn given(&mut self, given: Given) -> Value {
        match given {
            Given::Fixed(bits) => Value::constant(bits),
            Given::Chosen(input) => Value {
                term: self.out.expressions.input(input),
                ..Value::constant(self.job.environment.value(self.job.launch, input))
            },
        }
    }

    /// Makes data from the current instruction an input, which the launch may set.
    fn as_data(&mut self, value: Value) -> Value {
        let input = Input::Result(self.inst);
        let real = self.job.launch.get(input).map_or(value.real, Word::uniform);
        Value { real, other: value.other, term: self.out.expressions.input(input) }
    }

    fn move_indexed(&mut self, to: Unit, from: Place, is_indexed: (bool, bool), index_mask: u32) {
        let m0 = self.registers[usize::from(RegUnits::M0.first)];
        let moved = |first: Unit, is_indexed: bool| {
            let reach = RegUnits { first, len: 1 }.and_above().len.min(INDEX_REACH);
            let index = Some(m0.bits() & index_mask).filter(|&index| m0.is_known() && index < reach.into());
            if is_indexed { index.map(|index| first + index as Unit) } else { Some(first) }
        };
        let from = match from {
            Place::Registers(units) => Place::Registers(RegUnits {
                first: moved(units.first, is_indexed.0).unwrap_or(UNDEFINED),
                len: 1,
            }),
            other => other,
        };
        match moved(to, is_indexed.1) {
            Some(to) => self.write(to, self.read(from)[0]),
            None => self.write(to, self.registers[usize::from(UNDEFINED)]),
        }
    }

    fn unmodelled(&mut self, op: &Unmodelled) {
        let registers = |all: &[RegUnits], seed: u64, word: fn(&Value) -> Word| {
            let values = all.iter().flat_map(|units| &self.registers[units.first.into()..units.end().into()]);
            values.fold(seed, |seed, value| mix(seed, word(value).id()))
        };
        let real = registers(&op.sources, op.seed, |value| value.real);
        let other =
            registers(&op.data, registers(&op.sources, !op.seed, |value| value.other), |value| value.other);
        for (unit, index) in op.results.iter().flat_map(|units| units.first..units.end()).zip(0..) {
            let [real, other] = [real, other].map(|seed| Word::noise(hash([seed, index])));
            let mut value = self.as_data(Value { real, other, term: Term::NONE });
            if unit == RegUnits::SCC.first {
                let bit = self.vectors.lane(value.real, 0) & 1;
                (value.real, value.other) = (Word::uniform(bit), Word::uniform(bit ^ 1));
            }
            self.write(unit, value);
            self.vectors.effort += 1;
        }
    }

    /// The current instruction takes a place in a queue.
    fn enter(&mut self, queue: Queue) {
        self.out.trace.issued[queue].push(self.time);
        // The hardware holds an instruction back rather than let a counter overflow.
        let target = &self.job.kernel.target;
        self.complete(queue, target.counter_max(queue.counter(target)).map_or(usize::MAX, usize::from));
    }

    fn wait(&mut self, wait: &Wait) {
        for queue in enumset::EnumSet::<Queue>::all() {
            if !self.in_flight[queue].is_empty()
                && let Some(count) = wait.get(queue.counter(&self.job.kernel.target))
                && (count == 0 || queue != Queue::UnorderedFlat)
            {
                self.complete(queue, count.into());
            }
        }
    }

    /// Completes all members of a queue but the newest `left`.
    fn complete(&mut self, queue: Queue, left: usize) {
        let finished = self.out.trace.issued[queue].len().saturating_sub(left);
        while let Some((index, _)) = self.in_flight[queue].pop_front_if(|row| row.1 < finished) {
            self.out.trace.accesses[index].finished = self.time;
        }
    }

    fn barrier(&mut self, op: BarrierOp, named: Place) -> Result<(), Obstacle> {
        let value = Some(self.read(named)[0]).filter(|value| value.is_known()).ok_or(Obstacle::Barrier)?;
        // M0 has the member count above the number. `s_barrier_init` takes it from there whatever its operand is.
        let m0 = self.registers[usize::from(RegUnits::M0.first)];
        let has_count = matches!(named, Place::Registers(_)) || (op == BarrierOp::Init && m0.is_known());
        let members = if has_count { (m0.bits() >> 16 & 0x7f) as u8 } else { 0 };
        let barrier = (value.bits() as i16) << 10 >> 10;
        self.out.trace.syncs.push(Sync { inst: self.inst, time: self.time, op, barrier, members });
        Ok(())
    }
}
