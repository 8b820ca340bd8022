//! A fault as a litmus test: message passing, with the faulty sequence on one side and a sound one on the other.

use wavefence_isa::caches::{AccessKind, Caches, Scope};
use wavefence_isa::{Class, Modifier, Modifiers, Opcode, Operand, Os, RegFile, RegRange, Target};
use wavefence_machine::{InstId, Program};

use crate::spelling::{self, modifiers_of};
use crate::step::{Step, Unit, is_unordered, write_back};
use crate::{Cause, Fault};

/// The loads and stores of a word, in the order in which a target is asked for them.
const LOADS: [Opcode; 3] = [
    Opcode::known("global_load_dword"),
    Opcode::known("flat_load_dword"),
    Opcode::known("buffer_load_dword"),
];
const STORES: [Opcode; 3] = [
    Opcode::known("global_store_dword"),
    Opcode::known("flat_store_dword"),
    Opcode::known("buffer_store_dword"),
];
const SCALAR_LOAD: Opcode = Opcode::known("s_load_dword");

/// One of the test's two locations.
#[derive(Clone, Copy)]
struct Location {
    /// The first VGPR of its address.
    pointer: u16,
    /// The VGPR that it is loaded into.
    result: u16,
}

const DATA: Location = Location { pointer: 0, result: 5 };
const FLAG: Location = Location { pointer: 2, result: 4 };
/// The VGPR that the writer stores.
const ONE: u16 = 4;

type Lines = Vec<String>;

struct Writer<'a> {
    program: &'a Program,
    target: &'a Target,
    scope: Scope,
    place: &'a dyn Fn(InstId) -> String,
}

fn registers(file: RegFile, first: u16, len: u8) -> Operand {
    Operand::register(RegRange::new(file, first, len))
}

impl Fault {
    /// The text of a test whose condition is the failure. It has the fault's own cache operations and bits, each with
    /// its place in a comment, around accesses of one word.
    pub fn litmus_test(&self, program: &Program, place: &dyn Fn(InstId) -> String) -> String {
        let (target, scope, at) = (program.target_at(self.at), self.scope.max(Scope::Agent), self.at);
        let it = Writer { program, target, scope, place };
        let (store, load) = (|| it.store(DATA, None, false), || it.load(DATA, None, false));
        let (publish, read_flag) = (|like| it.store(FLAG, like, true), |like| it.load(FLAG, like, true));
        let (stored, loaded) = (|| it.drain(target.store_counter()), || it.drain(target.load_counter()));
        let (release, acquire) = (|| spelling::release(scope, target), || spelling::acquire(scope, target));
        let before_write_back = || if is_unordered(scope, target) { stored() } else { Lines::new() };
        let after_invalidate = || if is_unordered(scope, target) { loaded() } else { Lines::new() };
        let mut writer = [store(), release(), publish(None)].concat();
        let mut reader = [read_flag(None), loaded(), acquire(), load()].concat();
        let (mut names, mut seen) = (["%data", "%flag"], format!("v{}", DATA.result));
        match self.cause {
            Cause::WriteBackInFlight { write_back } => {
                writer = [store(), before_write_back(), it.copy(write_back, write_back), publish(Some(at))]
                    .concat();
            }
            Cause::WriteBackOvertakes { store } => {
                writer = [it.store(DATA, store, false), it.copy(at, at), stored(), publish(None)].concat();
            }
            Cause::WriteBackBeforeStore { write_back, store } => {
                let data = it.store(DATA, Some(store), false);
                writer = [it.copy(write_back, write_back), data, stored(), publish(Some(at))].concat();
            }
            Cause::NarrowWriteBack { store, flag } => {
                let data = it.store(DATA, Some(store), false);
                writer = [data, before_write_back(), it.copy(at, at), stored(), publish(Some(flag))].concat();
            }
            Cause::NoRelease { store, is_in_flight } => {
                let wait =
                    if is_in_flight || write_back(scope, target).is_none() { Lines::new() } else { stored() };
                writer = [it.store(DATA, Some(store), false), wait, publish(Some(at))].concat();
            }
            Cause::InvalidateOvertakes { flag, last } => {
                // An acquire for the workgroup alone would fail here for another reason.
                let invalidates = if self.scope < scope { acquire() } else { it.copy(at, last) };
                reader = [read_flag(Some(flag)), invalidates, loaded(), load()].concat();
            }
            Cause::InvalidateBeforePoll { poll, .. } => {
                reader =
                    [acquire(), read_flag(Some(poll)), loaded(), it.load(DATA, Some(at), false)].concat();
            }
            Cause::OuterBeforeFlag { outer, flag } => {
                reader = [it.copy(outer, outer), read_flag(Some(flag)), loaded(), it.copy(at, at), load()]
                    .concat();
            }
            Cause::InvalidateOrder { inner } => {
                reader = [read_flag(None), loaded(), it.copy(inner.unwrap_or(at), at), load()].concat();
            }
            Cause::NarrowInvalidate { flag, last } => {
                reader =
                    [read_flag(Some(flag)), loaded(), it.copy(at, last), after_invalidate(), load()].concat();
            }
            Cause::InvalidateInFlight { invalidate } => {
                let data = it.load(DATA, Some(at), false);
                reader = [read_flag(None), loaded(), it.copy(invalidate, invalidate), data].concat();
            }
            Cause::NoAcquire { poll } => {
                reader = [read_flag(Some(poll)), loaded(), it.load(DATA, Some(at), false)].concat();
            }
            // A test cannot ask for a loop that never ends. It asks for one trip that misses a flag which is surely set.
            Cause::StalePoll { .. } => {
                names = ["%flag", "%flag_is_set"];
                writer = [it.store(DATA, None, true), stored(), publish(None)].concat();
                let trip = it.scalar_load(at).inspect(|_| seen = "s6".to_owned());
                reader = [read_flag(None), loaded(), trip.unwrap_or_else(|| it.load(DATA, Some(at), false))]
                    .concat();
            }
        }
        let ([data, flag], rule) = (names, self.cause.rule());
        let scalar = if seen.starts_with('s') { format!(" s[4:5]={data}") } else { String::new() };
        let apart = if scope == Scope::System { "agent=1" } else { "workgroup=1" };
        let question = match self.cause {
            Cause::StalePoll { .. } => {
                "Can a trip of the loop read 0 after the flag is set? Then every trip can."
            }
            _ => "Can the reader see the flag, and then the old data?",
        };
        let body = |lines: Lines| {
            it.prologue().iter().chain(&lines).map(|line| format!("  {line}\n")).collect::<String>()
        };
        format!(
            "; The finding `{rule}` of {}, with sound code on the other side.\n; {question}\n\
            ; thread: writer v[0:1]={data} v[2:3]={flag}\n\
            ; thread: reader {apart} v[0:1]={data} v[2:3]={flag}{scalar}\n\
            ; exists: reader.v{} == 1 && reader.{seen} == 0\n\
            .amdgcn_target \"{}--{}\"\n\nwriter:\n  v_mov_b32 v{ONE}, 1\n{}  s_endpgm\n\nreader:\n{}  s_endpgm\n",
            place(at),
            FLAG.result,
            Os::Hsa.triple(),
            target.id(),
            body(writer),
            body(reader),
        )
    }
}

impl Writer<'_> {
    fn opcode(&self, choices: [Opcode; 3]) -> Opcode {
        choices.into_iter().find_map(|it| it.counterpart(self.target)).unwrap_or(choices[0])
    }

    fn has(&self, class: Class) -> bool {
        self.opcode(LOADS).forms(self.target).any(|form| form.is(class))
    }

    /// Buffer accesses need a descriptor, though they have whole addresses.
    fn prologue(&self) -> Lines {
        if self.has(Class::Buffer) { vec!["s_mov_b32 s3, 0xf000".to_owned()] } else { Lines::new() }
    }

    fn drain(&self, counter: wavefence_isa::Counter) -> Lines {
        let lds = self.has(Class::Flat).then(|| self.target.lds_counter());
        spelling::drain(&[counter].into_iter().chain(lds).collect::<Vec<_>>(), self.target)
    }

    fn noted(&self, text: String, like: Option<InstId>) -> String {
        like.map_or(text.clone(), |id| format!("{text}  ; {}", (self.place)(id)))
    }

    /// The cache operations among some instructions of the program.
    fn copy(&self, first: InstId, last: InstId) -> Lines {
        let is_operation =
            |&id: &InstId| self.program.form(id).is_some_and(|form| form.is(Class::CacheControl));
        let ids = (first.0..=last.0).map(InstId).filter(is_operation);
        ids.map(|id| self.noted(self.program.instruction_text(id), Some(id))).collect()
    }

    /// The coherence bits of a vector load or store.
    fn own_bits(&self, id: InstId) -> Option<Modifiers> {
        let (inst, mut bits) = (self.program.instruction(id)?, Modifiers::NONE);
        let Step::Access(access) = Step::of(inst, self.target)? else { return None };
        for bit in inst.modifiers.present() & Modifier::COHERENCE_BITS {
            bits.set(bit, inst.modifiers.get(bit)?).ok()?;
        }
        (access.unit == Unit::Vector && !access.is_update()).then_some(bits)
    }

    fn load(&self, from: Location, like: Option<InstId>, is_flag: bool) -> Lines {
        self.access(AccessKind::Load, from, like, is_flag)
    }

    fn store(&self, to: Location, like: Option<InstId>, is_flag: bool) -> Lines {
        self.access(AccessKind::Store, to, like, is_flag)
    }

    /// A flag has the bits of the scope, and data those of the instruction that it stands for.
    fn access(&self, kind: AccessKind, location: Location, like: Option<InstId>, is_flag: bool) -> Lines {
        let mut modifiers = match is_flag {
            true => modifiers_of(Caches::of(self.target).bypass(self.scope.reach(self.target), kind)),
            false => like.and_then(|id| self.own_bits(id)).unwrap_or(Modifiers::NONE),
        };
        let is_load = kind == AccessKind::Load;
        let address = registers(RegFile::Vgpr, location.pointer, 2);
        let value = registers(RegFile::Vgpr, if is_load { location.result } else { ONE }, 1);
        let mut operands =
            if is_load || self.has(Class::Buffer) { vec![value, address] } else { vec![address, value] };
        if self.has(Class::Buffer) {
            operands.extend([registers(RegFile::Sgpr, 0, 4), Operand::integer(0)]);
            modifiers.insert(Modifier::Addr64);
        }
        operands.extend(self.has(Class::Global).then_some(Operand::Off));
        let text = spelling::statement(
            self.opcode(if is_load { LOADS } else { STORES }),
            &operands,
            &modifiers,
            self.target,
        );
        text.map(|text| self.noted(text, like)).into_iter().collect()
    }

    /// A load like this one, if it is scalar. Its address is in `s[4:5]`, and its result in `s6`.
    fn scalar_load(&self, like: InstId) -> Option<Lines> {
        self.program.form(like).filter(|form| form.is(Class::Smem))?;
        let operands = [registers(RegFile::Sgpr, 6, 1), registers(RegFile::Sgpr, 4, 2), Operand::integer(0)];
        let text = spelling::statement(
            SCALAR_LOAD.counterpart(self.target)?,
            &operands,
            &Modifiers::NONE,
            self.target,
        )?;
        Some(vec![self.noted(text, Some(like))])
    }
}
