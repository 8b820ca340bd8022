//! The address of each lane, in LDS and in global memory, for counting bank conflicts and cache lines.
//!
//! Those depend only on the lanes' offsets from each other. So an address may come from data or from an argument, as long
//! as that moves all lanes alike.

use std::collections::BTreeMap;

use wavefence_isa::operation::{Addresses, MemoryKind, Segment};
use wavefence_isa::{Modifier, Operation};
use wavefence_machine::{Cfg, Function, InstId, Instruction, Program};

use crate::eval::Tables;
use crate::eval::value::{Value, Vectors, ones};
use crate::kernel::Kernel;
use crate::kernel::effect::Effects;
use crate::kernel::slice::{Criterion, Slice};
use crate::launch::{Environment, Input, Launch};
use crate::lower::lower;
use crate::search::{Search, Subject, first_launch};
use crate::{GroupSize, Outcome, Shape, ShapeSource, limits};

/// The distinct patterns that are kept of one instruction.
const MOST_PATTERNS: usize = 32;
/// Inputs grow by this odd factor in the launch that tells whether the offsets depend on them.
const FACTOR: u32 = 5;

/// What a wave records at an access.
#[derive(Clone, Copy)]
pub struct Sample {
    pub inst: InstId,
    pub lanes: u64,
    /// The low and the high half.
    pub address: [Value; 2],
}

/// The accesses that one instruction makes in one launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaneAddresses {
    pub inst: InstId,
    /// Distinct ones, from all waves and the first trips. There is at least one, and none has more lanes than the first.
    pub patterns: Vec<WaveAddresses>,
    pub offsets: Offsets,
    /// The highest address of any lane, where that follows from no input.
    pub highest: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaveAddresses {
    pub wave: u32,
    /// Each active lane with its address. Where data moves all alike, the lowest is 0.
    pub lanes: Vec<(u8, u64)>,
}

/// What the lanes' offsets from each other depend on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Offsets {
    /// Ids and constants.
    Fixed,
    /// An argument. This is the first pattern with larger ones, if the access is then made at all.
    Argument(Option<WaveAddresses>),
    Data,
}

/// Whether each lane has an address of its own that can be computed.
pub fn has_lanes(inst: &Instruction, has_aperture: bool) -> bool {
    let Operation::Memory(memory) = inst.form.operation() else { return false };
    let moves_data =
        !matches!(memory.kind, MemoryKind::Crossbar(_) | MemoryKind::ReadClock | MemoryKind::Cache(_));
    let is_known = match memory.segment {
        Segment::Lds => !inst.modifiers.has(Modifier::Gds),
        Segment::Global => true,
        // The stride of an index is in the descriptor.
        Segment::Buffer => !inst.modifiers.has(Modifier::Idxen),
        Segment::Flat => !has_aperture,
        Segment::Scalar | Segment::ScalarBuffer | Segment::Scratch => false,
    };
    is_known && moves_data && memory.addresses != Addresses::ByLane && memory.element.bytes > 0
}

impl Outcome {
    /// The shape that a function was followed in, or else the likeliest one.
    pub fn shape_of(&self, program: &Program, function: usize, option: Option<GroupSize>) -> Shape {
        let followed = self.kernels.iter().find(|kernel| kernel.function == function).map(|it| it.shape);
        let function = &program.functions[function];
        let most = function.descriptor.as_ref().and_then(|it| it.max_flat_workgroup_size);
        // A compiler gives 1,024 to a kernel that states no bound.
        let bound = most.filter(|&most| most < 1024).and_then(|most| GroupSize::new([most, 1, 1]));
        let bound = bound.map(|size| Shape { size, source: ShapeSource::Maximum });
        followed.or(Shape::stated(function, option)).or(bound).unwrap_or(Shape::ASSUMED)
    }

    /// The LDS accesses of the kernels that were followed whole and wait for no flag. Sorted.
    pub fn plain_accesses(&self) -> Vec<InstId> {
        let whole = self.judged().map(|it| &it.coverage).filter(|it| it.is_complete());
        let mut accesses: Vec<_> = whole.flat_map(|it| &it.accesses).copied().collect();
        accesses.sort_unstable();
        accesses
    }
}

/// For each access that some launch makes, in order. With a shape that is only assumed, the first wave alone is run.
pub fn lane_addresses(program: &Program, cfg: &Cfg, function: &Function, shape: Shape) -> Vec<LaneAddresses> {
    let mut effects = Effects::new(program, function, false);
    effects.probes = true;
    let wanted = function.ids().filter(|&id| effects.is_probed(program, id)).count();
    let Some(kernel) = (wanted > 0).then(|| Kernel::new(program, cfg, function, effects)).flatten() else {
        return Vec::new();
    };
    let code = lower(program, &kernel, &Slice::new(&kernel, Criterion::Addresses), Criterion::Addresses);
    let environment = Environment::new(function, shape.size);
    let mut prober = Prober {
        subject: Subject { kernel: &kernel, code: &code, environment: &environment },
        tables: Tables::new(&kernel),
        waves: if shape.source == ShapeSource::Assumed { 1 } else { environment.waves() },
        found: BTreeMap::new(),
    };
    let all_lanes = function.target.wave_size().min(shape.size.items()) as usize;
    let is_done = |prober: &Prober| {
        prober.found.values().filter(|it| it.patterns[0].lanes.len() == all_lanes).count() >= wanted
    };
    prober.add(&first_launch(&environment));
    if !is_done(&prober) {
        let mut search = Search::new(&environment);
        while search.step(prober.subject, &mut prober.tables, &[]) {}
        let most_effort = prober.tables.vectors.effort + limits::SEARCH_EFFORT;
        for run in search.runs.iter().skip(1) {
            if is_done(&prober) || prober.tables.vectors.effort > most_effort {
                break;
            }
            prober.add(&run.launch);
        }
    }
    prober.found.into_values().collect()
}

struct Prober<'a> {
    subject: Subject<'a>,
    tables: Tables,
    waves: u32,
    found: BTreeMap<InstId, LaneAddresses>,
}

/// The samples of each instruction with their waves, those with the most lanes first.
type Samples = BTreeMap<InstId, Vec<(u32, Sample)>>;

impl Prober<'_> {
    /// Also gives the inputs that the addresses depend on.
    fn run(&mut self, launch: &Launch, trips: u32) -> (Samples, Vec<Input>) {
        let (mut samples, mut inputs) = (Samples::new(), Vec::new());
        for wave in 0..self.waves {
            let out = self.subject.evaluate(launch, trips, &mut self.tables, wave);
            let cone = out
                .expressions
                .cone(out.probed.iter().map(|it| it.address[0].term).filter(|it| it.is_some()));
            inputs.extend(out.expressions.inputs_in(&cone).map(|(_, input)| input));
            out.probed.into_iter().for_each(|it| samples.entry(it.inst).or_default().push((wave, it)));
        }
        samples.values_mut().for_each(|it| it.sort_by_key(|(_, sample)| sample.lanes.count_zeros()));
        inputs.sort_unstable();
        inputs.dedup();
        (samples, inputs)
    }

    /// Takes from a launch the accesses that it makes with more lanes than any before it.
    fn add(&mut self, launch: &Launch) {
        let (mut samples, inputs) = self.run(launch, limits::TRIPS);
        samples.retain(|inst, samples| {
            let lanes = samples[0].1.lanes.count_ones() as usize;
            self.found.get(inst).is_none_or(|known| known.patterns[0].lanes.len() < lanes)
        });
        let environment = self.subject.environment;
        let chosen =
            inputs.into_iter().filter(|input| !matches!(input, Input::Result(_) | Input::GroupId(_)));
        let larger =
            chosen.fold(launch.clone(), |larger, input| match (input, environment.value(launch, input)) {
                (Input::Register(_), 0) => larger.with(input, 1),
                (_, value) => larger.with(input, value.wrapping_mul(FACTOR)),
            });
        let others =
            (larger != *launch && !samples.is_empty()).then(|| self.run(&larger, limits::TRIPS * FACTOR).0);
        for (inst, samples) in samples {
            let (wave, first) = samples[0];
            let mut found = self.summarize(&samples);
            if let Some(others) = others.as_ref().filter(|_| found.offsets == Offsets::Fixed) {
                let mut same_wave = others.get(&inst).into_iter().flatten().filter(|row| row.0 == wave);
                let other = same_wave.next().map(|(_, other)| pattern(&self.tables.vectors, wave, other));
                let is_alike = |other: &WaveAddresses| found.patterns[0].has_offsets_of(other);
                if first.address[0].term.is_some() && !other.as_ref().is_some_and(is_alike) {
                    found.offsets = Offsets::Argument(other);
                }
            }
            self.found.insert(inst, found);
        }
    }

    fn summarize(&self, samples: &[(u32, Sample)]) -> LaneAddresses {
        let (vectors, inst) = (&self.tables.vectors, samples[0].1.inst);
        let mut found =
            LaneAddresses { inst, patterns: Vec::new(), offsets: Offsets::Fixed, highest: Some(0) };
        let mut seen = rustc_hash::FxHashSet::default();
        for (wave, sample) in samples.iter().filter(|(_, it)| seen.insert((it.address[0].real, it.lanes))) {
            let ([low, _], own) = (sample.address, pattern(vectors, *wave, sample));
            let shift = |lane| vectors.lane(low.real, lane).wrapping_sub(vectors.lane(low.other, lane));
            if !low.is_known() && ones(sample.lanes).any(|lane| shift(lane) != shift(own.lanes[0].0.into())) {
                found.offsets = Offsets::Data;
            }
            let highest = own.lanes.iter().map(|&(_, address)| address).max();
            let is_fixed = low.is_known() && !low.term.is_some();
            found.highest = found.highest.filter(|_| is_fixed).map(|old| old.max(highest.unwrap_or(0)));
            if found.patterns.len() < MOST_PATTERNS {
                found.patterns.push(own);
            }
        }
        found
    }
}

fn pattern(vectors: &Vectors, wave: u32, sample: &Sample) -> WaveAddresses {
    let [low, high] = sample.address.map(|half| vectors.get(half.real));
    let address = |lane: usize| u64::from(low[lane]) | u64::from(high[lane]) << 32;
    let lowest = ones(sample.lanes).map(address).min().filter(|_| !sample.address[0].is_known());
    let lanes = ones(sample.lanes).map(|lane| (lane as u8, address(lane) - lowest.unwrap_or(0)));
    WaveAddresses { wave, lanes: lanes.collect() }
}

impl WaveAddresses {
    /// Whether the lanes that both have lie as far from each other in both.
    fn has_offsets_of(&self, other: &WaveAddresses) -> bool {
        let shifts = self.lanes.iter().filter_map(|&(lane, address)| {
            let index = other.lanes.binary_search_by_key(&lane, |&(lane, _)| lane).ok()?;
            Some(address.wrapping_sub(other.lanes[index].1) as u32)
        });
        let shifts: Vec<_> = shifts.collect();
        shifts.len() >= self.lanes.len().min(2) && shifts.iter().all(|&shift| shift == shifts[0])
    }
}
