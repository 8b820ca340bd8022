//! A text cut down to what is compared. Nothing here depends on the name of a register or a label.

use rustc_hash::FxHashMap;
use wavefence_dataflow::TooComplex;
use wavefence_isa::operation::MemoryKind;
use wavefence_isa::{Class, Counter, Event, Flow, Operand, Operation, Role, Target, Wait};
use wavefence_machine::{Cfg, Exit, InstId, Instruction, Program, SourceMap};
use wavefence_repair::Remedy;
use wavefence_waitcnt::{Checker, Grade, Ignores, Unfinished, has_known_count};
use wavefence_workgroup::{KernelReport, NoteSubject, Outcome};

use crate::Spot;
use crate::bits::Bits;
use crate::order::synchronizes;
use crate::subsequence::key;
use crate::values::ValueNumbers;

/// A line of data can be as long as the file.
const MOST_WORDS: usize = 8;

/// The branches whose values are kept at one time.
const MOST_BRANCHES: usize = 512;

/// A point, by its index in its function, and a counter that still counts it.
pub type Pending = (usize, Counter);

#[derive(Default)]
pub struct Function {
    pub name: String,
    /// As `--mattr` spells them.
    pub modes: String,
    /// The first is [`Kind::Entry`].
    pub points: Vec<Point>,
    pub waits: Vec<WaitGroup>,
    pub faults: Vec<Fault>,
    /// The line of the first place that the analysis cannot follow.
    pub gap: Option<u32>,
    /// For each block, those of this function that may follow it.
    pub successors: Vec<Vec<usize>>,
    /// With its launches.
    pub workgroup: Option<KernelReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// It also stands for what a caller has left in flight.
    Entry,
    /// Where a branch leads.
    Join,
    Branch,
    Call,
    /// To a caller, or to code that the text does not show.
    Return,
    End,
    Barrier,
    Cache,
    Access,
    /// Data, a line with an error, or a wait whose count is not in the text. It may do anything.
    Unknown,
}

pub struct Point {
    pub kind: Kind,
    pub id: InstId,
    pub block: usize,
    pub spot: Spot,
    pub keys: PointKeys,
    pub bits: Bits,
    pub event: Option<Event>,
    pub is_atomic: bool,
    pub writes: bool,
    /// It has a result.
    pub loads: bool,
    /// No other wave can rely on its order: it is in scratch, moves data between lanes, or is ordered by barriers alone.
    pub is_private: bool,
    /// Its phases touch the same bytes of LDS in both texts.
    pub has_same_bytes: bool,
    /// It is a store with a wait of its own, which no result needs. A release may be no more than that.
    pub is_awaited: bool,
    /// The function that it calls, where the text has that.
    callee: Option<InstId>,
    /// No barrier, cache operation, atomic or cache bit shows in what it calls.
    pub calls_plain_code: bool,
    /// How many registers of data it moves.
    pub registers: usize,
    /// What each lane moves at one address.
    pub element_bytes: Option<u8>,
    pub in_flight: Unfinished,
}

/// The hashes by which points are paired, from the most exact to the least.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PointKeys {
    /// The instruction, with the value number of its address.
    pub address: u64,
    pub mnemonic: u64,
    /// Its kind of work.
    pub class: u64,
}

impl PointKeys {
    fn same(key: u64) -> PointKeys {
        PointKeys { address: key, mnemonic: key, class: key }
    }
}

/// Wait instructions that stand in a row.
pub struct WaitGroup {
    pub wait: Wait,
    pub spot: Spot,
    /// The index of the point that follows.
    pub next: usize,
    /// What may be in flight when it is reached, and what of that it is sure to complete.
    pub pending: Unfinished,
    pub retires: Unfinished,
}

/// A finding of `check`.
pub struct Fault {
    pub consumer: InstId,
    pub spot: Spot,
    pub is_certain: bool,
    /// It is between two waves, with no barrier between.
    pub lacks_barrier: bool,
    /// Absent for a wait state and for a barrier.
    pub counter: Option<Counter>,
    pub producer: Option<usize>,
    /// Identifies it where its producer has no counterpart.
    pub key: u64,
    pub message: String,
}

struct Reader<'a> {
    program: &'a Program,
    sources: &'a SourceMap<'a>,
    cfg: &'a Cfg,
    is_joined: Vec<bool>,
    /// For each instruction that is a point, its index in its function.
    indices: FxHashMap<InstId, usize>,
    /// In the order of the instructions.
    probes: Vec<Probe>,
}

/// An instruction at which the scoreboard is read, and where that goes.
#[derive(Clone, Copy)]
struct Probe {
    id: InstId,
    function: usize,
    want: Want,
}

#[derive(Clone, Copy)]
enum Want {
    Before(usize),
    After(usize),
    Retired(usize),
}

/// `sources` has the texts that the spans of the program point into. The workgroups are followed if there are `options`.
pub fn outline(
    program: &Program,
    sources: &SourceMap,
    options: Option<wavefence_workgroup::Options>,
) -> Result<Vec<Function>, TooComplex> {
    let cfg = &Cfg::new(program);
    let mut is_joined = vec![false; cfg.blocks.len()];
    cfg.blocks.iter().filter_map(|block| block.taken).for_each(|to| is_joined[to.index()] = true);
    let mut reader =
        Reader { program, sources, cfg, is_joined, indices: FxHashMap::default(), probes: Vec::new() };
    let own: Vec<_> = program.functions.iter().filter(|function| function.start < function.end).collect();
    let mut functions: Vec<_> =
        own.iter().enumerate().map(|(index, it)| reader.function(index, it)).collect();
    let function_of = |id: InstId| own.partition_point(|function| function.end <= id).min(own.len() - 1);
    // A producer in another function, which branches here, counts as the caller's work.
    let point_of = |id: InstId, function: usize| {
        reader.indices.get(&id).filter(|_| function_of(id) == function).copied()
    };

    let accepted = Ignores::new(sources).accepted(program);
    let workgroups = options.map_or_else(Outcome::default, |options| {
        let options = wavefence_workgroup::Options {
            hints: false,
            records: true,
            accepted: accepted.clone(),
            ..options
        };
        wavefence_workgroup::analyze(program, cfg, options)
    });
    let facts = workgroups.facts();
    let mut checker = Checker::new(program, cfg, &accepted).with_lds(&facts);
    let verdict = checker.verdict()?;
    for &(id, _) in verdict.all.gaps.iter().rev() {
        functions[function_of(id)].gap = Some(reader.line(id));
    }
    let hazards = verdict.certain.hazards.into_iter().chain(verdict.possible).map(Remedy::Wait);
    let workarounds =
        verdict.certain.workarounds.into_iter().map(|(id, workaround)| Remedy::Workaround(id, workaround));
    let violations = verdict.violations.into_iter().filter(|it| it.grade != Grade::Pedantic);
    for remedy in hazards.chain(workarounds).chain(violations.map(Remedy::Padding)) {
        let (consumer, function) = (remedy.place(), function_of(remedy.place()));
        if checker.is_accepted(consumer) {
            continue;
        }
        let mut message = remedy.explain(|id| format!("line {}", reader.line(id)));
        let (is_certain, counter) = match &remedy {
            Remedy::Wait(hazard) => {
                let verb = if hazard.doubt.is_none() { "needs" } else { "may need" };
                message = format!("{verb} {}({}): {message}", hazard.counter.name(), hazard.count);
                (hazard.doubt.is_none(), Some(hazard.counter))
            }
            Remedy::Padding(violation) => (violation.grade == Grade::Error, None),
            _ => (true, None),
        };
        let opcode = |id| program.form(id).map(|form| form.opcode());
        functions[function].faults.push(Fault {
            consumer,
            spot: reader.spot(consumer),
            is_certain,
            lacks_barrier: false,
            counter,
            producer: remedy.producer().and_then(|id| point_of(id, function)),
            key: key((is_certain, counter, opcode(consumer), remedy.producer().and_then(opcode))),
            message,
        });
    }
    for note in workgroups.notes(&|id| format!("line {}", reader.line(id))) {
        let NoteSubject::Race(race) = note.subject else { continue };
        if race.doubt.is_none() && !race.witness.accesses.iter().any(|it| checker.is_accepted(it.inst)) {
            let function = function_of(note.inst);
            functions[function].faults.push(Fault {
                consumer: note.inst,
                spot: reader.spot(note.inst),
                is_certain: true,
                lacks_barrier: true,
                counter: None,
                producer: point_of(race.first().inst, function),
                key: key(note.rule),
                message: note.message,
            });
        }
    }
    for kernel in workgroups.kernels {
        let function = function_of(program.functions[kernel.function].start);
        functions[function].workgroup = Some(kernel);
    }

    let mut ids: Vec<_> = reader.probes.iter().map(|probe| probe.id).collect();
    ids.dedup();
    let mut probes = reader.probes.iter().peekable();
    let number = |id| reader.indices.get(&id).map_or(0, |&point| point as u32);
    checker.overlaps(&ids, &number, &mut |id, before, after| {
        while let Some(&Probe { function, want, .. }) = probes.next_if(|probe| probe.id == id) {
            let Function { points, waits, .. } = &mut functions[function];
            match want {
                Want::Before(point) => points[point].in_flight = before.clone(),
                Want::After(point) => points[point].in_flight = after.clone(),
                Want::Retired(group) => {
                    if waits[group].pending.is_empty() {
                        waits[group].pending = before.clone();
                    }
                    waits[group].retires.unite(&before.without(after));
                }
            }
        }
    })?;
    functions.iter_mut().for_each(Function::mark_awaited_stores);
    mark_plain_calls(&mut functions, function_of);
    Ok(functions)
}

fn mark_plain_calls(functions: &mut [Function], function_of: impl Fn(InstId) -> usize) {
    let (mut callers, mut worklist) = (vec![Vec::new(); functions.len()], Vec::new());
    for (index, function) in functions.iter().enumerate() {
        for point in &function.points {
            let is_marker =
                matches!(point.kind, Kind::Entry | Kind::Join | Kind::Branch | Kind::Return | Kind::End);
            match point.callee {
                Some(callee) => callers[function_of(callee)].push(index),
                None if !is_marker && synchronizes(point) => worklist.push(index),
                None => {}
            }
        }
    }
    let mut is_plain = vec![true; functions.len()];
    while let Some(index) = worklist.pop() {
        if std::mem::take(&mut is_plain[index]) {
            worklist.extend(&callers[index]);
        }
    }
    for point in functions.iter_mut().flat_map(|it| &mut it.points).filter(|it| it.kind == Kind::Call) {
        point.calls_plain_code = point.callee.is_some_and(|it| is_plain[function_of(it)]);
    }
}

impl Function {
    fn mark_awaited_stores(&mut self) {
        // The wait before a return is the calling convention's.
        let is_for_order =
            |group: &&WaitGroup| self.points.get(group.next).is_some_and(|it| it.kind != Kind::Return);
        let retired = self.waits.iter().filter(is_for_order).flat_map(|group| group.retires.sets());
        let stores = retired.filter(|(_, set)| set.iter().all(|it| !self.points[it as usize].loads));
        let stores: Vec<_> = stores.flat_map(|(_, set)| set.iter()).collect();
        stores.into_iter().for_each(|it| self.points[it as usize].is_awaited = true);
    }
}

impl Reader<'_> {
    fn line(&self, id: InstId) -> u32 {
        self.sources.main_lines(self.program, id).next().unwrap_or(1)
    }

    fn spot(&self, id: InstId) -> Spot {
        Spot { line: self.line(id), text: self.program.instruction_text(id) }
    }

    fn function(&mut self, index: usize, own: &wavefence_machine::Function) -> Function {
        let (program, cfg) = (self.program, self.cfg);
        let blocks = cfg.block_of(own.start).index()..cfg.block_of(InstId(own.end.0 - 1)).index() + 1;
        let name = own.name.map_or("", |label| program.label_name(label)).to_owned();
        let mut function = Function { name, modes: own.target.mattr(), ..Function::default() };
        let mut values = ValueNumbers::default();
        // For a block that nothing falls into, the values at a branch to it.
        let mut at_branches = FxHashMap::default();
        function.points.push(Point::marker(Kind::Entry, own.start, 0, self.line(own.start)));
        for (number, block) in cfg.blocks[blocks.clone()].iter().enumerate() {
            let inside = block.successors().map(|it| it.index()).filter(|it| blocks.contains(it));
            function.successors.push(inside.map(|it| it - blocks.start).collect());
            let Function { points, waits, .. } = &mut function;
            if self.is_joined[blocks.start + number] {
                points.push(Point::marker(Kind::Join, block.start, number, self.line(block.start)));
            }
            values = at_branches.remove(&(blocks.start + number)).unwrap_or(values);
            let mut follows_wait = false;
            for id in block.ids() {
                let Some(inst) = program
                    .instruction(id)
                    .filter(|inst| !inst.form.is(Class::Wait) || has_known_count(inst))
                else {
                    let written = self.sources.text(program.origin(id).span);
                    let text = written.split_whitespace().take(MOST_WORDS).collect::<Vec<_>>().join(" ");
                    let marker = Point::marker(Kind::Unknown, id, number, 0);
                    self.probes.push(Probe { id, function: index, want: Want::Before(points.len()) });
                    points.push(Point {
                        keys: PointKeys::same(key(written)),
                        spot: Spot { line: self.line(id), text },
                        ..marker
                    });
                    follows_wait = false;
                    continue;
                };
                if let Some(wait) = counted_wait(&inst, &own.target) {
                    match waits.last_mut().filter(|_| follows_wait) {
                        Some(group) => {
                            group.wait.merge(&wait);
                            group.spot.text.extend(["\n", &program.instruction_text(id)]);
                        }
                        None => waits.push(WaitGroup {
                            wait,
                            spot: self.spot(id),
                            next: points.len(),
                            pending: Unfinished::default(),
                            retires: Unfinished::default(),
                        }),
                    }
                    self.probes.push(Probe { id, function: index, want: Want::Retired(waits.len() - 1) });
                    follows_wait = true;
                    continue;
                }
                follows_wait &= inst.form.is(Class::Wait);
                let address = values.step(&inst);
                if let Some(kind) = kind_of(&inst, block.taken.is_some()) {
                    self.indices.insert(id, points.len());
                    self.probes.push(Probe { id, function: index, want: Want::Before(points.len()) });
                    let mut point =
                        Point { spot: self.spot(id), ..Point::of(kind, &inst, address, id, number) };
                    // A return through a known address is a tail call.
                    if let Some(label) =
                        program.destination(id).filter(|_| matches!(kind, Kind::Call | Kind::Return))
                    {
                        point.callee = program.position(label).filter(|it| it.index() < program.len());
                        point.keys.mnemonic = key((point.keys.mnemonic, program.label_name(label)));
                    }
                    points.push(point);
                }
            }
            if let Some(to) = block.taken.map(|it| it.index()).filter(|&to| to > blocks.start + number)
                && cfg.blocks[to - 1].successors().all(|it| it.index() != to)
                && at_branches.len() < MOST_BRANCHES
            {
                at_branches.entry(to).or_insert_with(|| values.clone());
            }
            let leaves = block.taken.is_some_and(|to| !blocks.contains(&to.index()));
            if block.exit == Some(Exit::RunsOff) || leaves {
                self.probes.push(Probe {
                    id: block.last(),
                    function: index,
                    want: Want::After(points.len()),
                });
                points.push(Point::marker(Kind::Return, block.end, number, self.line(block.last())));
            }
        }
        function
    }
}

/// The waits for arithmetic follow the allocation of registers, and show only where one is missing.
pub fn counted_wait(inst: &Instruction, target: &Target) -> Option<Wait> {
    let mut wait = inst.form.wait(inst.operands, target)?;
    wait.take(Counter::VaVdst);
    wait.take(Counter::VmVsrc);
    (!wait.is_empty()).then_some(wait)
}

fn kind_of(inst: &Instruction, has_destination: bool) -> Option<Kind> {
    Some(match inst.form.flow() {
        Flow::End => Kind::End,
        Flow::Call => Kind::Call,
        Flow::Branch | Flow::ConditionalBranch | Flow::IndirectJump if has_destination => Kind::Branch,
        Flow::Branch | Flow::ConditionalBranch | Flow::IndirectJump => Kind::Return,
        Flow::Next if inst.form.is(Class::BarrierSignal) || inst.form.is(Class::BarrierWait) => Kind::Barrier,
        Flow::Next if inst.form.is(Class::CacheControl) => Kind::Cache,
        Flow::Next => inst.form.event(inst.modifiers).map(|_| Kind::Access)?,
    })
}

impl Point {
    /// A point that is no instruction.
    fn marker(kind: Kind, id: InstId, block: usize, line: u32) -> Point {
        Point {
            kind,
            id,
            block,
            spot: Spot { line, text: String::new() },
            keys: PointKeys::same(key(kind)),
            bits: Bits::default(),
            event: None,
            is_atomic: false,
            writes: false,
            loads: false,
            is_private: false,
            has_same_bytes: false,
            is_awaited: false,
            callee: None,
            calls_plain_code: false,
            registers: 0,
            element_bytes: None,
            in_flight: Unfinished::default(),
        }
    }

    fn of(kind: Kind, inst: &Instruction, address: u64, id: InstId, block: usize) -> Point {
        let (form, event) = (inst.form, inst.form.event(inst.modifiers));
        let is_atomic = form.is(Class::Atomic);
        let writes =
            is_atomic || form.is(Class::Store) || matches!(event, Some(Event::LdsDma | Event::AsyncLoad));
        let mnemonic = key(form.opcode());
        let keys = match kind {
            Kind::Access => {
                // A compiler chooses between flat and global by what it can infer.
                let path = event.filter(|it| {
                    !(form.is(Class::Global) || form.is(Class::Flat))
                        || matches!(it, Event::LdsDma | Event::AsyncLoad)
                });
                PointKeys { address, mnemonic, class: key((path, is_atomic, writes)) }
            }
            // One cache operation or barrier never stands in for another.
            Kind::Cache => PointKeys::same(mnemonic),
            Kind::Barrier => {
                PointKeys::same(key((mnemonic, inst.operands.first().and_then(Operand::as_integer))))
            }
            _ => PointKeys { class: key(kind), ..PointKeys::same(key((kind, form.flow()))) },
        };
        let memory = if let Operation::Memory(memory) = form.operation() { Some(memory) } else { None };
        let is_crossbar = memory.is_some_and(|it| matches!(it.kind, MemoryKind::Crossbar(_)));
        let (bits, is_private) = (Bits::of(inst), form.is(Class::Scratch) || is_crossbar);
        let loads = kind == Kind::Access && form.slots().iter().any(|slot| slot.access.writes());
        let data = form
            .slots()
            .iter()
            .zip(inst.operands)
            .filter(|(slot, _)| slot.role == Role::Data || slot.access.writes());
        let registers = data.flat_map(|(_, operand)| operand.registers()).map(|it| usize::from(it.len)).sum();
        Point {
            keys,
            bits,
            event,
            is_atomic,
            writes,
            loads,
            is_private,
            registers,
            element_bytes: memory.map(|it| it.element.bytes),
            ..Point::marker(kind, id, block, 0)
        }
    }
}
