//! One wave with its operations in flight.
//!
//! No other wave can see an instruction issue, compute or pass a wait. So a wave always runs as far as it
//! can, and the search interleaves only what is left: operations taking effect, barriers and races.

use rustc_hash::FxHashMap;
use wavefence_isa::operation::{Control, MemoryKind, Segment};
use wavefence_isa::{Counter, Modifier, Operation, RegFile, RegRange, Wait};
use wavefence_machine::{InstId, Instruction, Program};
use wavefence_sim::{Access, Atomic, Barrier, Code, FaultKind, Piece, Space, Step, Stream, Unit, Wave};
use wavefence_text::Diagnostic;

use super::fetches::Lines;
use super::request::{Action, Address, Request, Route};
use super::topology::{Maintenance, Topology};
use super::work;
use crate::test::{Binding, Read, Test};

const MOST_IN_FLIGHT: usize = 24;
const MOST_INSTRUCTIONS: usize = 5_000;
const LINE_BYTES: u64 = 256;
const RETURN_ADDRESS: RegRange = RegRange::new(RegFile::Sgpr, 30, 2);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Runner {
    pub wave: Wave,
    /// Oldest first.
    pub queue: Vec<Request>,
    pub stop: Stop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stop {
    Running,
    Waiting(InstId, Wait),
    /// The next instruction touches a register that this load has yet to write.
    Racing(InstId),
    Barrier {
        inst: InstId,
        signals: bool,
        waits: bool,
    },
    /// It has more in flight than the search follows.
    Full,
    /// It ran too long without touching memory.
    Lost,
    Ended,
}

/// What the rest of the machine does to a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Start,
    /// The operation at this place in the queue takes effect, and reads a value.
    Effect(usize, u64),
    /// Its result reaches its register, though no wait names it.
    Arrive(usize),
    /// The racing instruction runs before the result arrives.
    Overtake,
    Barrier,
}

#[derive(Clone, Copy)]
pub enum Event {
    /// The input has been taken, and the wave has yet to run on.
    Took,
    Issued(Request),
    Passed(InstId),
    Ended,
}

/// Runs the waves of one test.
pub struct Driver<'a> {
    pub test: &'a Test,
    pub program: &'a Program,
    pub topology: Topology,
    code: Code<'a>,
    starts: Vec<InstId>,
    /// For each thread, where its code ends.
    ends: Vec<InstId>,
    /// The bytes of each location, once an access has shown them.
    pub sizes: Vec<Option<u8>>,
    pub atomics: FxHashMap<InstId, Atomic>,
    /// The lines that could serve a read that has been issued.
    pub readable: Lines,
    /// The steps of the search so far.
    pub work: usize,
}

/// Each location has a cache line of its own.
fn address(location: usize, is_lds: bool) -> u64 {
    LINE_BYTES * (location as u64 + 1) + if is_lds { 0 } else { 0x7000 << 32 }
}

fn is_buffer_access(inst: Instruction) -> bool {
    let memory = inst.form.opcode().memory();
    memory.is_some_and(|it| {
        it.segment == Segment::Buffer && matches!(it.kind, MemoryKind::Load | MemoryKind::Store)
    })
}

impl Runner {
    /// Whether the result of this operation can reach its register now.
    pub fn can_arrive(&self, index: usize) -> bool {
        let own = &self.queue[index];
        let is_first = !self.queue[..index].iter().any(|it| it.stream == own.stream);
        own.has_taken_effect && (is_first || !own.stream.is_some_and(Stream::is_ordered))
    }

    pub fn bytes(&self) -> usize {
        self.wave.registers.bytes() + size_of_val(&self.queue[..])
    }

    pub fn register(&self, range: RegRange) -> u64 {
        let word = |index| u64::from(self.wave.registers.get(RegRange::new(range.file, index, 1), 0));
        (range.first..range.end()).rev().fold(0, |value, index| value << 32 | word(index))
    }

    fn retire(&mut self, index: usize) {
        let Request { inst, destination, data, .. } = self.queue.remove(index);
        let access = Access {
            inst,
            unit: Unit::Vector,
            lanes: 1,
            reads: Vec::new(),
            writes: Vec::new(),
            atomic: None,
            data: data.to_le_bytes().into(),
            destination,
            sources: Default::default(),
            is_one_way: false,
        };
        access.deliver(&mut self.wave.registers);
    }

    /// A result stays away as long as it may. What has none leaves as soon as it can, which nothing can tell.
    fn retire_unseen(&mut self) {
        let is_unseen = |it: &Request, stop| it.destination.is_none() || stop == Stop::Ended;
        while let Some(index) =
            (0..self.queue.len()).find(|&at| is_unseen(&self.queue[at], self.stop) && self.can_arrive(at))
        {
            self.retire(index);
        }
    }

    fn mark_entered(&mut self, before: usize, stores_too: bool) {
        for operation in &mut self.queue[..before] {
            let reads = matches!(operation.action, Action::Load(_) | Action::Atomic(_));
            operation.has_entered = operation.is_pending_vector() && (reads || stores_too);
        }
    }
}

impl<'a> Driver<'a> {
    pub fn new(test: &'a Test, program: &'a Program) -> Read<Driver<'a>> {
        let (mut starts, mut functions) = (Vec::new(), Vec::new());
        for thread in &test.threads {
            let start = program.label_named(&thread.name).and_then(|label| program.position(label));
            let found = start.and_then(|start| Some((start, program.function_at(start)?)));
            let missing =
                || Diagnostic::error(thread.span, format!("no code follows a label `{}:`", thread.name));
            let (start, function) = found.ok_or_else(missing)?;
            starts.push(start);
            functions.push(function);
        }
        let end = |(&start, function): (&InstId, &&wavefence_machine::Function)| {
            starts.iter().copied().filter(|&other| other > start).fold(function.end, InstId::min)
        };
        let ends = starts.iter().zip(&functions).map(end).collect();
        let code = Code::new(program, functions[0]);
        let has_scalar_loads =
            program.ids().filter_map(|id| program.form(id)?.opcode().memory()).any(|memory| {
                memory.kind == MemoryKind::Load
                    && matches!(memory.segment, Segment::Scalar | Segment::ScalarBuffer)
            });
        let topology = Topology::new(&code.target, &test.threads, has_scalar_loads);
        let sizes = test.locations.iter().map(|it| it.bytes).collect();
        Ok(Driver {
            test,
            program,
            topology,
            code,
            starts,
            ends,
            sizes,
            atomics: FxHashMap::default(),
            readable: Lines::default(),
            work: 0,
        })
    }

    pub fn counter_of(&self, operation: &Request) -> Option<Counter> {
        operation.stream.map(|stream| stream.counter(&self.code.target))
    }

    /// One lane, with 0 in each register that the test names.
    pub fn fresh(&self, thread: usize) -> Runner {
        let mut wave = Wave::new(&self.code.target, self.starts[thread]);
        let operands =
            self.program.ids().filter_map(|id| self.program.instruction(id)).flat_map(|it| it.operands);
        let observed = self.test.columns.iter().filter_map(|column| match column.source {
            crate::test::Source::Register { registers, .. } => Some(registers),
            crate::test::Source::Memory(_) => None,
        });
        for range in operands.filter_map(|it| it.as_register()).chain(observed) {
            (range.first..range.end())
                .for_each(|it| wave.registers.set(RegRange::new(range.file, it, 1), 0, 0));
        }
        wave.registers.set(RegRange::new(RegFile::Exec, 0, 2), 0, 1);
        wave.registers.set(RegRange::M0, 0, if self.code.target.lds_needs_m0() { !0 } else { 0 });
        for &Binding { registers, location } in &self.test.threads[thread].bindings {
            wave.registers.set(registers, 0, address(location, self.test.locations[location].is_lds));
        }
        Runner { wave, queue: Vec::new(), stop: Stop::Running }
    }

    /// Takes an input, and runs the wave as far as it can go.
    pub fn feed(
        &mut self,
        thread: usize,
        runner: &mut Runner,
        input: Input,
        tell: &mut dyn FnMut(Event, &Runner),
    ) -> Read<()> {
        let has_mates = self.topology.in_order_with[thread] != 0;
        match input {
            Input::Start | Input::Overtake => {}
            Input::Effect(index, value) => {
                let operation = &mut runner.queue[index];
                match operation.action {
                    Action::Copy(_, to) => operation.action = Action::Store(to),
                    _ => (operation.has_taken_effect, operation.has_entered) = (true, false),
                }
                operation.data = value.into();
                if has_mates && matches!(operation.route, Route::Vector | Route::Lds) {
                    runner.mark_entered(index, self.topology.orders_stores);
                }
            }
            Input::Arrive(index) => runner.retire(index),
            Input::Barrier => {
                if has_mates && matches!(runner.stop, Stop::Barrier { signals: true, .. }) {
                    runner.mark_entered(runner.queue.len(), self.topology.orders_stores);
                }
                runner.stop = match runner.stop {
                    Stop::Barrier { inst, signals: true, waits: true } => {
                        Stop::Barrier { inst, signals: false, waits: true }
                    }
                    _ => Stop::Running,
                };
            }
        }
        runner.retire_unseen();
        tell(Event::Took, runner);
        if let Stop::Racing(_) | Stop::Full = runner.stop {
            runner.stop = Stop::Running;
        }
        for count in 0..MOST_INSTRUCTIONS {
            match runner.stop {
                Stop::Waiting(inst, wait) => {
                    if !self.pass(runner, wait) {
                        return Ok(());
                    }
                    runner.stop = Stop::Running;
                    runner.retire_unseen();
                    tell(Event::Passed(inst), runner);
                }
                Stop::Running => self.step(thread, runner, count == 0 && input == Input::Overtake, tell)?,
                _ => return Ok(()),
            }
        }
        runner.stop = Stop::Lost;
        Ok(())
    }

    /// A count of N proves that an ordered stream has at most its N youngest left, and of any one operation
    /// of another nothing unless N is 0.
    fn is_covered(&self, runner: &Runner, index: usize, wait: Wait) -> bool {
        let Some(stream) = runner.queue[index].stream else { return false };
        let younger = runner.queue[index + 1..].iter().filter(|it| it.stream == Some(stream)).count();
        wait.get(stream.counter(&self.code.target))
            .is_some_and(|count| count == 0 || (stream.is_ordered() && younger >= count.into()))
    }

    /// Whether an operation's counter stays above the count without those that the wait covers. Then some
    /// more must finish, and the wait does not say which.
    pub fn is_over_count(&self, runner: &Runner, index: usize, wait: Wait) -> bool {
        let counter = self.counter_of(&runner.queue[index]);
        let Some(count @ 1..) = counter.and_then(|it| wait.get(it)) else { return false };
        let is_left =
            |&at: &usize| self.counter_of(&runner.queue[at]) == counter && !self.is_covered(runner, at, wait);
        (0..runner.queue.len()).filter(is_left).count() > count.into()
    }

    /// Whether the wave stands at a wait that covers an operation, or at one that the youngest of a counter can satisfy.
    pub fn helps_to_pass(&self, runner: &Runner, index: usize) -> bool {
        let Stop::Waiting(_, wait) = runner.stop else { return false };
        let counter = self.counter_of(&runner.queue[index]);
        let is_youngest = || runner.queue[index + 1..].iter().all(|it| self.counter_of(it) != counter);
        self.is_covered(runner, index, wait) || (is_youngest() && self.is_over_count(runner, index, wait))
    }

    /// Retires what the wait covers, if all of that has taken effect and its counters are then low enough.
    fn pass(&self, runner: &mut Runner, wait: Wait) -> bool {
        let all = 0..runner.queue.len();
        let covered: Vec<_> = all.clone().filter(|&index| self.is_covered(runner, index, wait)).collect();
        let is_passed = covered.iter().all(|&index| runner.queue[index].has_taken_effect)
            && !all.into_iter().any(|index| self.is_over_count(runner, index, wait));
        if is_passed {
            covered.iter().enumerate().for_each(|(gone, index)| runner.retire(index - gone));
        }
        is_passed
    }

    fn has_ended(&self, thread: usize, runner: &Runner) -> bool {
        let pc = runner.wave.pc;
        let returns = || {
            self.program.instruction(pc).is_some_and(|inst| {
                inst.form.operation() == Operation::Control(Control::SetPc)
                    && inst.operands[0].as_register() == Some(RETURN_ADDRESS)
                    && runner.register(RETURN_ADDRESS) == 0
            })
        };
        pc == self.ends[thread] || pc == self.program.end() || returns()
    }

    fn step(
        &mut self,
        thread: usize,
        runner: &mut Runner,
        overtakes: bool,
        tell: &mut dyn FnMut(Event, &Runner),
    ) -> Read<()> {
        if runner.queue.len() >= MOST_IN_FLIGHT {
            runner.stop = Stop::Full;
            return Ok(());
        }
        let (inst, has_ended) = (runner.wave.pc, self.has_ended(thread, runner));
        let result = |it: &Request| Some((it.inst, it.destination?.registers, self.counter_of(it)?));
        let mut awaited = runner.queue.iter().filter_map(result).filter(|_| !overtakes).peekable();
        // A racing instruction is taken back.
        let before = awaited.peek().map(|_| runner.wave.clone());
        runner.wave.registers.await_only(awaited);
        self.work += work::INSTRUCTION + before.as_ref().map_or(0, |_| work::copying(runner.bytes()));
        let step = match if has_ended { Ok(Step::End) } else { runner.wave.step(&self.code) } {
            Ok(step) => step,
            Err(fault) => {
                let (FaultKind::Race, Some((load, _)), Some(before)) = (fault.kind, fault.other, before)
                else {
                    return Err(self.error(fault.at.unwrap_or(inst), fault.message));
                };
                (runner.wave, runner.stop) = (before, Stop::Racing(load));
                return Ok(());
            }
        };
        runner.wave.registers.await_only(std::iter::empty());
        match step {
            Step::Done => {}
            Step::Wait(wait) => runner.stop = Stop::Waiting(inst, wait),
            Step::Barrier(Barrier::SignalIsFirst) => {
                return Err(self.error(inst, "the model does not say which wave signals first"));
            }
            Step::NamedBarrier(_) => return Err(self.error(inst, "the model has no named barriers")),
            Step::Barrier(barrier) => {
                runner.stop = Stop::Barrier { inst, signals: barrier.signals(), waits: barrier.waits() }
            }
            Step::Issue(access) => {
                let operation = self.issue(thread, runner, &access).map_err(|why| self.error(inst, why))?;
                runner.retire_unseen();
                tell(Event::Issued(operation), runner);
            }
            Step::End => {
                runner.stop = Stop::Ended;
                runner.retire_unseen();
                tell(Event::Ended, runner);
            }
        }
        Ok(())
    }

    fn error(&self, inst: InstId, message: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::error(self.program.origin(inst).span, message).into()
    }

    fn issue(&mut self, thread: usize, runner: &mut Runner, access: &Access) -> Result<Request, String> {
        let inst = self.program.instruction(access.inst).ok_or("this is no instruction")?;
        if access.lanes > 1 {
            return Err("a thread is one lane, and this access has others".into());
        }
        if inst.modifiers.has(Modifier::Nv) {
            return Err("the model has no non-volatile lines, which cache operations leave alone".into());
        }
        let topology = &self.topology;
        let (maintained, by_load) = (topology.maintained(inst), topology.passed_by_load(inst));
        let is_in_order = topology.is_in_order(inst);
        let by_write = if access.atomic.is_some() {
            topology.passed_by_atomic(inst)
        } else {
            topology.passed_by_store(inst)
        };
        let action = match (self.place(&access.reads, by_load)?, self.place(&access.writes, by_write)?) {
            (_, Some(_)) if access.unit == Unit::Scalar => {
                return Err("the model has no scalar writes".into());
            }
            (Some(from), Some(to)) => Action::Copy(from, to),
            (Some(place), None) => Action::Load(place),
            (None, Some(place)) if access.atomic.is_some() => Action::Atomic(place),
            (None, Some(place)) => Action::Store(place),
            (None, None) => match maintained {
                Some(Maintenance { writes_back, invalidates }) => {
                    Action::Maintain { writes_back, invalidates, is_in_order }
                }
                None if access.lanes == 1 && is_buffer_access(inst) => {
                    return Err("this access is outside its buffer; a test has no scratch, and no descriptor but those that it builds".into());
                }
                None => Action::Nothing,
            },
        };
        self.atomics.extend(access.atomic.map(|atomic| (access.inst, atomic)));
        let route = match action {
            Action::Copy(..) => Route::Copy,
            Action::Load(place) | Action::Store(place) | Action::Atomic(place) if place.is_lds => Route::Lds,
            _ if access.unit == Unit::Scalar => Route::Scalar,
            _ => Route::Vector,
        };
        if let Action::Load(place) | Action::Atomic(place) | Action::Copy(place, _) = action
            && !place.is_lds
        {
            let path = &self.topology.paths[thread][usize::from(route == Route::Scalar)];
            for &cache in &path[self.topology.passed(path, place.passes)..path.len() - 1] {
                self.readable.insert(cache, place.location);
            }
        }
        let (mut stream, mut idle) = (Stream::of(access, &self.code.target), Some(Stream::Lds));
        if route == Route::Lds {
            std::mem::swap(&mut stream, &mut idle);
        }
        let operation = Request {
            inst: access.inst,
            action,
            route,
            stream,
            destination: access.destination.filter(|_| access.lanes != 0),
            data: access.data.iter().take(16).rev().fold(0, |data, &byte| data << 8 | u128::from(byte)),
            has_taken_effect: action == Action::Nothing,
            has_entered: false,
        };
        let is_in_order = |it: &Request| it.stream == stream && stream.is_some_and(Stream::is_ordered);
        let mut unordered = runner.queue.iter().filter(|it| !is_in_order(it)).filter_map(|it| it.destination);
        if let Some(own) = operation.destination
            && unordered.any(|it| it.registers.overlaps(own.registers))
        {
            return Err(format!("race: a load of another kind has yet to write {}", own.registers));
        }
        runner.queue.push(operation);
        // From gfx10 on, the side of a flat access that has nothing to do keeps its place in its queue.
        if access.unit == Unit::Flat && self.code.target.flat_finishes_in_order() {
            let (action, destination) = (Action::Nothing, None);
            runner.queue.push(Request {
                action,
                stream: idle,
                destination,
                has_taken_effect: true,
                ..operation
            });
        }
        Ok(operation)
    }

    /// What to say of an access that is at no location.
    fn stray_access(&self, piece: &Piece) -> String {
        let is_lds = piece.space == Space::Lds;
        let mut locations = self.test.locations.iter().enumerate().filter(|(_, it)| it.is_lds == is_lds);
        let near = locations.find_map(|(index, it)| {
            Some((piece.address.checked_sub(address(index, is_lds)).filter(|&it| it < LINE_BYTES)?, &it.name))
        });
        match near {
            Some((offset, name)) => {
                format!(
                    "this access is at `{name}` + {offset}, and a location is one value; give the thread another location"
                )
            }
            None => {
                let (space, binding) =
                    if is_lds { ("LDS address", "v0=%x") } else { ("address", "v[0:1]=%x") };
                let cure = match self.test.is_ir() {
                    true => "use a pointer parameter of the thread".into(),
                    false => format!("put one in the registers on the `; thread:` line, as in `{binding}`"),
                };
                format!("{space} {:#x} is not one of the test's locations; {cure}", piece.address)
            }
        }
    }

    fn place(&mut self, pieces: &[Piece], passes: u8) -> Result<Option<Address>, String> {
        let Some(first) = pieces.first() else { return Ok(None) };
        let (is_lds, locations) = (first.space == Space::Lds, &self.test.locations);
        let is_it =
            |&index: &usize| locations[index].is_lds == is_lds && address(index, is_lds) == first.address;
        let Some(location) = (0..locations.len()).find(is_it) else {
            return Err(self.stray_access(first));
        };
        let bytes: usize = pieces.iter().map(|piece| usize::from(piece.len)).sum();
        if bytes > 8 || pieces.windows(2).any(|pair| pair[0].end() != pair[1].address) {
            return Err("an access is past the limit of one location, of up to 8 bytes".into());
        }
        let is_stated = locations[location].bytes.is_some();
        match *self.sizes[location].get_or_insert(bytes as u8) {
            // An atomic on less than a word is done on the word around it.
            size if usize::from(size) == bytes || (is_stated && size < 4 && bytes == 4) => {
                Ok(Some(Address { location, is_lds, bytes: bytes as u8, passes }))
            }
            size => Err(locations[location].mixed_sizes(bytes as u8, size)),
        }
    }
}
