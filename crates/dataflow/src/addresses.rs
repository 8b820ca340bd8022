//! Value-set analysis of the scalar registers that hold addresses of code, and of the numbers that are added to them.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use wavefence_isa::operation::{Control, IntegerFormula, ValueType};
use wavefence_isa::{Class, Flow, Operand, RegFile, RegRange};
use wavefence_machine::registers::RegUnits;
use wavefence_machine::{InstId, Instruction, JumpKind, Layout, Program};

use crate::constants::{Assignment, RegisterValues, immediate};
use crate::sgprs::{Sgprs, read_by, sgprs_of, written_by};

/// Of a register that may hold more, nothing is known.
const MOST_VALUES: usize = 64;

/// What one SGPR may hold. A set is an index into [`Addresses::sets`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Numbers(u32),
    /// The low half of an address.
    Low(u32),
    /// The high half, which is the same for all code of one program.
    High,
}

pub(crate) type Registers = RegisterValues<Value>;

pub(crate) struct Addresses<'p> {
    program: &'p Program,
    layout: Layout,
    /// The registers from which some jump's address is computed.
    tracked: Sgprs,
    /// The instructions that may write one of them, in order.
    steps: Vec<InstId>,
    sets: RefCell<Sets>,
}

/// Each is sorted, and is kept once.
#[derive(Default)]
struct Sets {
    all: Vec<Vec<u32>>,
    index: FxHashMap<Vec<u32>, u32>,
}

impl Sets {
    fn of(&mut self, mut values: Vec<u32>) -> Option<u32> {
        values.sort_unstable();
        values.dedup();
        (values.len() <= MOST_VALUES).then(|| {
            *self.index.entry(values).or_insert_with_key(|values| {
                self.all.push(values.clone());
                self.all.len() as u32 - 1
            })
        })
    }

    fn union(&mut self, a: u32, b: u32) -> Option<u32> {
        self.of([&self.all[a as usize][..], &self.all[b as usize]].concat())
    }

    fn product(&mut self, a: u32, b: u32, combine: fn(u32, u32) -> u32) -> Option<u32> {
        let (a, b) = (&self.all[a as usize], &self.all[b as usize]);
        self.of(a.iter().flat_map(|&a| b.iter().map(move |&b| combine(a, b))).collect())
    }
}

/// The register pair through which a jump or a call goes.
pub(crate) fn pointer(inst: &Instruction) -> Option<RegRange> {
    let is_absolute = !inst.form.opcode().is_control(Control::AddPc);
    inst.operands.last()?.as_register().filter(|range| is_absolute && range.file == RegFile::Sgpr)
}

fn is_followed(formula: IntegerFormula) -> bool {
    use IntegerFormula::*;
    matches!(formula, Add | Sub | AddCarry | SubBorrow | Move | SelectFirst | Extend)
}

fn assignment(inst: &Instruction) -> Option<Assignment> {
    inst.form.is(Class::Salu).then(|| Assignment::of(inst))?.filter(|it| is_followed(it.formula))
}

fn unit(range: RegRange, index: u16) -> RegUnits {
    RegUnits { first: RegUnits::of(range).first + index, len: 1 }
}

impl<'p> Addresses<'p> {
    /// `None` where the text's own jumps show that it lacks some lines, so that no distance can be trusted.
    pub fn new(program: &'p Program, mut tracked: Sgprs) -> Option<Addresses<'p>> {
        let layout = Layout::new(program);
        let mut branches =
            program.numeric_jumps.iter().filter(|jump| jump.kind == JumpKind::Exact && jump.unit == 4);
        branches
            .all(|jump| {
                layout.address(jump.to)
                    == layout.address(jump.from.next()).wrapping_add_signed(4 * jump.value)
            })
            .then_some(())?;
        let writes = |id| program.instruction(id).map_or(Sgprs::MAX, |inst| written_by(&inst));
        let mut steps: Vec<_> = program.ids().map(|id| (id, writes(id))).filter(|step| step.1 != 0).collect();
        let flows: Vec<_> = (steps.iter())
            .filter_map(|&(id, written)| {
                program
                    .instruction(id)
                    .filter(|inst| assignment(inst).is_some())
                    .map(|it| (written, read_by(&it)))
            })
            .collect();
        // A number that is more steps than these from its jump is not known.
        for _ in 0..3 {
            tracked =
                flows.iter().filter(|flow| flow.0 & tracked != 0).fold(tracked, |all, flow| all | flow.1);
        }
        steps.retain(|step| step.1 & tracked != 0);
        let steps = steps.into_iter().map(|step| step.0).collect();
        Some(Addresses { program, layout, tracked, steps, sets: RefCell::default() })
    }

    /// Steps from `start` up to `end`. Returns the `s_getpc_b64` among these, each with its registers.
    pub fn execute(&self, registers: &mut Registers, start: InstId, end: InstId) -> Vec<(Sgprs, InstId)> {
        let first = self.steps.partition_point(|&id| id < start);
        let mut taken = Vec::new();
        for &id in self.steps[first..].iter().take_while(|&&id| id < end) {
            let Some(inst) = self.program.instruction(id) else {
                *registers = Registers::default();
                continue;
            };
            let destination = inst.operands.first().and_then(Operand::as_register);
            let results = match (assignment(&inst), destination) {
                (Some(assignment), _) => self.results(registers, id, &inst, assignment),
                (None, Some(pair)) if inst.form.opcode().is_control(Control::GetPc) => {
                    taken.push((sgprs_of(pair), id));
                    self.after(id)
                }
                _ => [None; 2],
            };
            let (written, first) =
                (written_by(&inst), RegUnits::of(RegRange::new(RegFile::Sgpr, 0, 1)).first);
            registers.retain(|units, _| written >> (units.first - first) & 1 == 0);
            destination.into_iter().for_each(|range| self.assign(registers, range, results));
        }
        taken
    }

    /// A call leaves the address to return to in its first operand.
    pub fn link(&self, registers: &mut Registers, call: InstId, link: RegRange) {
        registers.kill(RegUnits::of(link));
        self.assign(registers, link, self.after(call));
    }

    fn assign(&self, registers: &mut Registers, range: RegRange, values: [Option<Value>; 2]) {
        for (index, value) in (0..range.len.into()).zip(values) {
            let is_tracked =
                sgprs_of(RegRange { first: range.first + index, len: 1, ..range }) & self.tracked != 0;
            value
                .filter(|_| is_tracked)
                .into_iter()
                .for_each(|value| registers.set(unit(range, index), value));
        }
    }

    fn after(&self, id: InstId) -> [Option<Value>; 2] {
        let address = self.layout.address(id) as u32 + self.program.size(id).unwrap_or(4);
        [self.sets.borrow_mut().of(vec![address]).map(Value::Low), Some(Value::High)]
    }

    fn results(
        &self,
        registers: &Registers,
        id: InstId,
        inst: &Instruction,
        it: Assignment,
    ) -> [Option<Value>; 2] {
        use Value::*;
        let source = |index: usize, half: u16| match inst.operands[it.sources[index]?] {
            Operand::Register { range, .. } => registers.get(unit(range, half)),
            _ if half == 1 => None,
            ref operand => {
                let number = match *operand {
                    Operand::Text(text) => {
                        self.layout.value(self.program, id, self.program.reference(text), 0)? as u32
                    }
                    _ => immediate(inst.form, operand, it.source_types[index])?,
                };
                self.sets.borrow_mut().of(vec![number]).map(Numbers)
            }
        };
        let half = |half| {
            let (left, right) = (source(0, half), source(1, half));
            let product = |a, b, combine| self.sets.borrow_mut().product(a, b, combine);
            match (it.formula, left, right) {
                (IntegerFormula::Move, ..) => left,
                (IntegerFormula::SelectFirst, ..) => self.union(left?, right?),
                (IntegerFormula::Extend, Some(High), _) if it.source_types[0] == ValueType::I16 => left,
                // The carry is that of the low half, and what is added the sign of its distance.
                (
                    IntegerFormula::AddCarry | IntegerFormula::SubBorrow,
                    Some(High),
                    None | Some(Numbers(_)),
                )
                | (IntegerFormula::AddCarry, None | Some(Numbers(_)), Some(High)) => Some(High),
                (IntegerFormula::Add | IntegerFormula::Sub, Some(High), _) if half == 1 => left,
                _ if half == 1 => None,
                (IntegerFormula::Add, Some(Numbers(a)), Some(Numbers(b))) => {
                    product(a, b, u32::wrapping_add).map(Numbers)
                }
                (IntegerFormula::Sub, Some(Numbers(a)), Some(Numbers(b))) => {
                    product(a, b, u32::wrapping_sub).map(Numbers)
                }
                (IntegerFormula::Add, Some(Low(a)), Some(Numbers(b)))
                | (IntegerFormula::Add, Some(Numbers(b)), Some(Low(a))) => {
                    product(a, b, u32::wrapping_add).map(Low)
                }
                (IntegerFormula::Sub, Some(Low(a)), Some(Numbers(b))) => {
                    product(a, b, u32::wrapping_sub).map(Low)
                }
                _ => None,
            }
        };
        [half(0), (it.destination.len == 2).then(|| half(1)).flatten()]
    }

    fn union(&self, a: Value, b: Value) -> Option<Value> {
        match (a, b) {
            _ if a == b => Some(a),
            (Value::Numbers(a), Value::Numbers(b)) => self.sets.borrow_mut().union(a, b).map(Value::Numbers),
            (Value::Low(a), Value::Low(b)) => self.sets.borrow_mut().union(a, b).map(Value::Low),
            _ => None,
        }
    }

    /// Returns whether `ours` changed. `widens` forgets a number that differs, as a loop's counter does.
    pub fn join(&self, ours: &mut Registers, theirs: &Registers, widens: bool) -> bool {
        ours.join_with(theirs, |a, b| match a {
            Value::Numbers(_) if widens => (a == b).then_some(a),
            _ => self.union(a, b),
        })
    }

    /// The instructions that a pair may point at, unless it may point elsewhere too.
    pub fn targets(&self, registers: &Registers, pair: RegRange) -> Option<Vec<InstId>> {
        let (Value::Low(set), Value::High) = (registers.get(unit(pair, 0))?, registers.get(unit(pair, 1))?)
        else {
            return None;
        };
        let is_code = |&id: &InstId| id < self.program.end() && self.program.form(id).is_some();
        let sets = self.sets.borrow();
        sets.all[set as usize]
            .iter()
            .map(|&to| self.layout.instruction_at(to.into()).filter(is_code))
            .collect()
    }
}

/// Whether an instruction is a jump or a call that may go through registers.
pub(crate) fn is_indirect(flow: Flow) -> bool {
    matches!(flow, Flow::IndirectJump | Flow::Call)
}
