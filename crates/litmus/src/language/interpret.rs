//! Every path of one thread, with each value that each of its reads might give.

use std::collections::BTreeSet;

use wavefence_ir::{
    AtomicOp, BinaryOp, BlockId, Call, CastOp, Constant, Function, Inst, InstId, InstKind, IntPredicate,
    Module, Ordering, SyncScope, Type, TypeId, Value, ValueKind,
};
use wavefence_text::{Diagnostic, LineIndex};

use super::Number;
use super::event::{Ending, Event, Kind, Path, Scope};
use crate::test::{Read, Test};
use crate::truncate;

const MOST_EVENTS: usize = 32;
const MOST_STEPS: usize = 2_000;
const COPIES_IN_A_STEP: usize = 64;
/// The results that the walks which are set aside may hold between them.
const MOST_HELD: usize = 1_000_000;

pub struct Interpreter<'a> {
    pub module: &'a Module<'a>,
    pub test: &'a Test,
    pub lines: &'a LineIndex,
    pub has_clusters: bool,
    /// What a read of each location might give.
    pub values: Vec<BTreeSet<Number>>,
    /// Each location and value that a path has written.
    pub written: Vec<(usize, Number)>,
    pub budget: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Datum {
    Number(Number),
    Pointer(usize),
    Fields(Vec<Datum>),
}

#[derive(Clone)]
struct Walk {
    thread: usize,
    next: InstId,
    results: Vec<Datum>,
    events: Vec<Event>,
    /// The blocks on the way here, less the loops.
    blocks: Vec<Visited>,
    steps: usize,
}

#[derive(Clone)]
struct Visited {
    block: BlockId,
    /// The values that its phis have had since memory last changed. A repeat is a spin loop.
    phis: Vec<Vec<Datum>>,
}

/// The error is the construct that has no meaning here.
type Known<T> = Result<T, String>;

const UNDEFINED: Datum = Datum::Number(None);

impl Datum {
    fn number(&self) -> Number {
        if let Datum::Number(number) = *self { number } else { None }
    }
}

impl Walk {
    fn end(self, ending: Ending, results: Vec<Number>) -> Path {
        Path { events: self.events, results, ending }
    }

    fn define(&mut self, result: Datum) {
        self.results[self.next.index()] = result;
        self.next = InstId(self.next.0 + 1);
    }
}

impl Interpreter<'_> {
    pub fn paths(&mut self, thread: usize) -> Read<Vec<Path>> {
        let name = &self.test.threads[thread].name;
        let Some(function) = self.module.functions.iter().find(|it| it.name == **name) else {
            return Ok(Vec::new());
        };
        let (results, next) = (vec![UNDEFINED; function.insts.len()], function[BlockId::ENTRY].first);
        let mut walks =
            vec![Walk { thread, next, results, events: Vec::new(), blocks: Vec::new(), steps: 0 }];
        let mut paths = Vec::new();
        while let Some(mut walk) = walks.pop().filter(|_| self.budget > 0) {
            (self.budget, walk.steps) = (self.budget - 1, walk.steps + 1);
            let inst = &function[walk.next];
            let path = if walk.steps > MOST_STEPS || walk.events.len() > MOST_EVENTS {
                Some(walk.end(Ending::Cut, Vec::new()))
            } else {
                self.step(function, inst, walk, &mut walks).map_err(|what| {
                    let message = format!("the language gives no verdict, as its model lacks {what}");
                    Diagnostic::warning(inst.span, message)
                })?
            };
            // Each event that is kept costs a step, so that the budget bounds memory too.
            self.budget = self.budget.saturating_sub(path.as_ref().map_or(0, |it| it.events.len()));
            paths.extend(path);
        }
        Ok(paths)
    }

    fn bits(&self, ty: TypeId) -> Known<u32> {
        match self.module[ty] {
            Type::Int { bits } if bits <= 64 => Ok(bits),
            Type::Float(kind) if kind.bits() <= 64 => Ok(kind.bits()),
            _ => Err("values of this type".into()),
        }
    }

    fn filled(&self, ty: TypeId, number: Number) -> Datum {
        match &self.module[ty] {
            Type::Struct { fields, .. } => {
                Datum::Fields(fields.iter().map(|_| Datum::Number(number)).collect())
            }
            &Type::Array { len, .. } => Datum::Fields(vec![Datum::Number(number); len.min(64) as usize]),
            _ => Datum::Number(number),
        }
    }

    fn datum(&self, walk: &Walk, value: Value) -> Known<Datum> {
        Ok(match (value.kind(), self.module.constant(value)) {
            (ValueKind::Argument(at), _) => {
                Datum::Pointer(self.test.threads[walk.thread].bindings[at as usize].location)
            }
            (ValueKind::Inst(id), _) => walk.results[id.index()].clone(),
            (_, Some(&Constant::Int(bits) | &Constant::Float(bits))) => Datum::Number(Some(bits)),
            (_, Some(Constant::Undef | Constant::Poison)) => self.filled(value.ty, None),
            (_, Some(Constant::Zero)) => self.filled(value.ty, Some(0)),
            (_, Some(&Constant::Aggregate(fields))) => Datum::Fields(
                self.module[fields].iter().map(|&it| self.datum(walk, it)).collect::<Known<_>>()?,
            ),
            _ => return Err("globals and constants of this kind".into()),
        })
    }

    fn number(&self, walk: &Walk, value: Value) -> Known<Number> {
        self.bits(value.ty)?;
        Ok(self.datum(walk, value)?.number())
    }

    /// Runs one instruction, and puts each way to go on among `walks`. Gives the path, if it ends.
    fn step(
        &mut self,
        function: &Function,
        inst: &Inst,
        mut walk: Walk,
        walks: &mut Vec<Walk>,
    ) -> Known<Option<Path>> {
        let target = match inst.kind {
            InstKind::Ret { value } => {
                let results = match value.map(|it| self.datum(&walk, it)).transpose()? {
                    Some(Datum::Fields(fields)) => fields.iter().map(Datum::number).collect(),
                    result => result.iter().map(Datum::number).collect(),
                };
                return Ok(Some(walk.end(Ending::Returned, results)));
            }
            InstKind::Br { target } => Some(target),
            InstKind::CondBr { condition, if_true, if_false } => {
                self.number(&walk, condition)?.map(|it| if it == 0 { if_false } else { if_true })
            }
            InstKind::Switch { value, default, cases, targets } => self.number(&walk, value)?.map(|number| {
                let case = self.module[cases].iter().position(|&it| self.module.unsigned(it) == Some(number));
                case.map_or(default, |index| self.module[targets][index])
            }),
            InstKind::Unreachable => None,
            InstKind::Load { .. }
            | InstKind::Store { .. }
            | InstKind::AtomicRmw { .. }
            | InstKind::CmpXchg { .. } => {
                return self.access(inst, walk, walks).map(|()| None);
            }
            _ => {
                let result = self.compute(inst, &mut walk)?;
                walk.define(result);
                walks.push(walk);
                return Ok(None);
            }
        };
        let Some(target) = target else { return Ok(Some(walk.end(Ending::Undefined, Vec::new()))) };
        let mut phis = Vec::new();
        for id in function[target].insts() {
            let InstKind::Phi { values, blocks } = function[id].kind else { break };
            let edge = self.module[blocks].iter().position(|&it| it == inst.block).ok_or("this phi")?;
            phis.push(self.datum(&walk, self.module[values][edge])?);
        }
        let depth =
            walk.blocks.iter().position(|visited| visited.block == target).unwrap_or(walk.blocks.len());
        walk.blocks.resize(depth + 1, Visited { block: target, phis: Vec::new() });
        if walk.blocks[depth].phis.contains(&phis) {
            return Ok(Some(walk.end(Ending::Spinning, Vec::new())));
        }
        walk.blocks[depth].phis.push(phis.clone());
        walk.next = function[target].first;
        phis.into_iter().for_each(|it| walk.define(it));
        walks.push(walk);
        Ok(None)
    }

    fn event(
        &self,
        inst: &Inst,
        walk: &Walk,
        kind: Kind,
        ordering: Option<Ordering>,
        scope: SyncScope,
    ) -> Known<Event> {
        let tags = self.module.attachment(inst.attachments, "mmra");
        if tags.is_some_and(|it| self.module.relaxation_tags(it).any(|tag| tag != ["amdgcn-av", "none"])) {
            return Err("`!mmra` tags other than `amdgcn-av:none`".into());
        }
        let carries_writes = !self.module.lacks_availability(inst.attachments);
        let name = self.module.scope_name(scope);
        let base = name.strip_suffix("one-as").map(|it| it.trim_end_matches('-'));
        let scope = match base.unwrap_or(name) {
            "singlethread" | "wavefront" => Scope::Wave,
            "workgroup" => Scope::Workgroup,
            // Each workgroup of a test is a cluster of its own.
            "cluster" if self.has_clusters => Scope::Workgroup,
            "cluster" | "agent" => Scope::Agent,
            _ => Scope::System,
        };
        let (thread, line, is_one_space) = (walk.thread, self.lines.line_of(inst.span.start), base.is_some());
        Ok(Event {
            thread,
            line,
            kind,
            read: None,
            written: None,
            ordering,
            scope,
            is_one_space,
            carries_writes,
            bits: 0,
        })
    }

    fn access(&mut self, inst: &Inst, walk: Walk, walks: &mut Vec<Walk>) -> Known<()> {
        let (pointer, access, operand) = match inst.kind {
            InstKind::Load { pointer, access } => (pointer, access, None),
            InstKind::Store { pointer, value, access }
            | InstKind::AtomicRmw { pointer, value, access, .. }
            | InstKind::CmpXchg { pointer, new: value, access, .. } => (pointer, access, Some(value)),
            _ => return Err("this access".into()),
        };
        let Datum::Pointer(location) = self.datum(&walk, pointer)? else {
            return Err("such a pointer".into());
        };
        let bits = self.bits(operand.map_or(inst.ty, |it| it.ty))?;
        let operand = operand.map(|it| self.number(&walk, it)).transpose()?;
        let event =
            Event { bits, ..self.event(inst, &walk, Kind::Access(location), access.ordering, access.scope)? };
        let mut ways = Vec::new();
        let olds: BTreeSet<_> =
            self.values[location].iter().map(|it| it.map(|it| truncate(it, bits))).collect();
        for old in olds {
            let (event, result) = (Event { read: Some(old), ..event }, Datum::Number(old));
            match inst.kind {
                InstKind::Load { .. } => ways.push((event, result)),
                InstKind::AtomicRmw { op, .. } => {
                    ways.push((
                        Event { written: Some(update(op, old, operand.flatten(), bits)?), ..event },
                        result,
                    ));
                }
                InstKind::CmpXchg { expected, failure, weak, .. } => {
                    let is_equal =
                        old.zip(self.number(&walk, expected)?).map(|(old, expected)| old == expected);
                    let pair = |success| Datum::Fields(vec![result.clone(), Datum::Number(Some(success))]);
                    if is_equal != Some(false) {
                        ways.push((Event { written: operand, ..event }, pair(1)));
                    }
                    if is_equal != Some(true) || weak {
                        ways.push((Event { ordering: Some(failure), ..event }, pair(0)));
                    }
                }
                _ => ways = vec![(Event { read: None, written: operand, ..event }, UNDEFINED)],
            }
        }
        // Each way is a copy of every result so far.
        let copied = ways.len() * (walk.results.len() + walk.steps) + self.values[location].len();
        self.budget = self.budget.saturating_sub(copied / COPIES_IN_A_STEP);
        if (walks.len() + ways.len()) * (walk.results.len() + MOST_EVENTS) > MOST_HELD {
            self.budget = 0;
        }
        for (event, result) in ways.into_iter().filter(|_| self.budget > 0) {
            let mut walk = walk.clone();
            if let Some(written) = event.written.filter(|&it| event.read != Some(it)) {
                self.written.push((location, written));
                walk.blocks.iter_mut().for_each(|visited| visited.phis.clear());
            }
            walk.events.push(event);
            walk.define(result);
            walks.push(walk);
        }
        Ok(())
    }

    fn call(&self, inst: &Inst, call: &Call, walk: &mut Walk) -> Known<()> {
        let name = self.module.direct_callee(call).map_or("", |it| &*it.name);
        let halves: &[fn(usize) -> Kind] = match name.strip_prefix("llvm.amdgcn.") {
            Some("s.barrier") => &[Kind::Signal, Kind::Wait],
            Some("s.barrier.signal") => &[Kind::Signal],
            Some("s.barrier.wait") => &[Kind::Wait],
            Some("s.sleep" | "s.nop" | "wave.barrier" | "sched.barrier") => &[],
            _ => return Err("this call".into()),
        };
        for half in halves {
            let count =
                (0..).take_while(|&it| walk.events.iter().any(|event| event.kind == half(it))).count();
            let event =
                self.event(inst, walk, half(count), Some(Ordering::Monotonic), SyncScope::default())?;
            walk.events.push(Event { scope: Scope::Workgroup, ..event });
            walk.blocks.iter_mut().for_each(|visited| visited.phis.clear());
        }
        Ok(())
    }

    fn compute(&self, inst: &Inst, walk: &mut Walk) -> Known<Datum> {
        let lacking = || format!("this `{}`", inst.kind.opcode());
        let both = |left, right| Known::Ok(self.number(walk, left)?.zip(self.number(walk, right)?));
        Ok(match inst.kind {
            InstKind::Binary { op, left, right } => {
                let (operands, bits) = (both(left, right)?, self.bits(inst.ty)?);
                Datum::Number(operands.map(|(a, b)| binary(op, a, b, bits).ok_or_else(lacking)).transpose()?)
            }
            InstKind::ICmp { predicate, left, right } => {
                let bits = self.bits(left.ty)?;
                Datum::Number(both(left, right)?.map(|(a, b)| compare(predicate, a, b, bits).into()))
            }
            InstKind::Cast { op: CastOp::AddrSpaceCast, value } => self.datum(walk, value)?,
            InstKind::Cast {
                op: op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::BitCast),
                value,
            } => {
                let (from, to) = (self.bits(value.ty)?, self.bits(inst.ty)?);
                let widen = |it| if op == CastOp::SExt { signed(it, from) as u64 } else { it };
                Datum::Number(self.number(walk, value)?.map(|it| truncate(widen(it), to)))
            }
            InstKind::Freeze { value } => Datum::Number(Some(self.number(walk, value)?.ok_or_else(lacking)?)),
            InstKind::Select { condition, if_true, if_false } => match self.number(walk, condition)? {
                Some(condition) => self.datum(walk, if condition == 0 { if_false } else { if_true })?,
                None => self.filled(inst.ty, None),
            },
            InstKind::ExtractValue { aggregate, indices } => {
                match (self.datum(walk, aggregate)?, &self.module[indices]) {
                    (Datum::Fields(fields), &[index]) => {
                        fields.get(index as usize).ok_or_else(lacking)?.clone()
                    }
                    _ => return Err(lacking()),
                }
            }
            InstKind::InsertValue { aggregate, element, indices } => {
                let (Datum::Fields(mut fields), &[index]) =
                    (self.datum(walk, aggregate)?, &self.module[indices])
                else {
                    return Err(lacking());
                };
                *fields.get_mut(index as usize).ok_or_else(lacking)? = self.datum(walk, element)?;
                Datum::Fields(fields)
            }
            InstKind::Fence { ordering, scope } => {
                walk.events.push(self.event(inst, walk, Kind::Fence, Some(ordering), scope)?);
                UNDEFINED
            }
            InstKind::Call(call) => self.call(inst, &call, walk).map(|()| UNDEFINED)?,
            _ => return Err(lacking()),
        })
    }
}

fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

fn float(a: u64, b: u64, bits: u32, formula: fn(f64, f64) -> f64) -> Option<u64> {
    let single = |it| f64::from(f32::from_bits(it as u32));
    match bits {
        32 => Some((formula(single(a), single(b)) as f32).to_bits().into()),
        64 => Some(formula(f64::from_bits(a), f64::from_bits(b)).to_bits()),
        _ => None,
    }
}

fn binary(op: BinaryOp, a: u64, b: u64, bits: u32) -> Option<u64> {
    let shift = (b < bits.into()).then_some(b);
    let value = match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::UDiv => a.checked_div(b)?,
        BinaryOp::URem => a.checked_rem(b)?,
        BinaryOp::SDiv => signed(a, bits).checked_div(signed(b, bits))? as u64,
        BinaryOp::SRem => signed(a, bits).checked_rem(signed(b, bits))? as u64,
        BinaryOp::Shl => a << shift?,
        BinaryOp::LShr => a >> shift?,
        BinaryOp::AShr => (signed(a, bits) >> shift?) as u64,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::FAdd => float(a, b, bits, |a, b| a + b)?,
        BinaryOp::FSub => float(a, b, bits, |a, b| a - b)?,
        BinaryOp::FMul => float(a, b, bits, |a, b| a * b)?,
        BinaryOp::FDiv | BinaryOp::FRem => return None,
    };
    Some(truncate(value, bits))
}

fn compare(predicate: IntPredicate, a: u64, b: u64, bits: u32) -> bool {
    predicate.holds(if predicate.is_signed() { signed(a, bits).cmp(&signed(b, bits)) } else { a.cmp(&b) })
}

/// What an `atomicrmw` writes.
fn update(op: AtomicOp, old: Number, operand: Number, bits: u32) -> Known<Number> {
    let Some((a, b)) = old.zip(operand) else { return Ok(operand.filter(|_| op == AtomicOp::Xchg)) };
    let is_less = signed(a, bits) < signed(b, bits);
    let value = match op {
        AtomicOp::Xchg => Some(b),
        AtomicOp::Add => Some(a.wrapping_add(b)),
        AtomicOp::Sub => Some(a.wrapping_sub(b)),
        AtomicOp::And => Some(a & b),
        AtomicOp::Nand => Some(!(a & b)),
        AtomicOp::Or => Some(a | b),
        AtomicOp::Xor => Some(a ^ b),
        AtomicOp::Max => Some(if is_less { b } else { a }),
        AtomicOp::Min => Some(if is_less { a } else { b }),
        AtomicOp::UMax => Some(a.max(b)),
        AtomicOp::UMin => Some(a.min(b)),
        AtomicOp::UIncWrap => Some(if a >= b { 0 } else { a + 1 }),
        AtomicOp::UDecWrap => Some(if a == 0 || a > b { b } else { a - 1 }),
        AtomicOp::USubCond => Some(a.checked_sub(b).unwrap_or(a)),
        AtomicOp::USubSat => Some(a.saturating_sub(b)),
        AtomicOp::FAdd => float(a, b, bits, |a, b| a + b),
        AtomicOp::FSub => float(a, b, bits, |a, b| a - b),
        AtomicOp::FMax => float(a, b, bits, f64::max),
        AtomicOp::FMin => float(a, b, bits, f64::min),
        AtomicOp::FMaximum | AtomicOp::FMinimum | AtomicOp::FMaximumNum | AtomicOp::FMinimumNum => None,
    };
    Ok(Some(truncate(value.ok_or("this `atomicrmw`")?, bits)))
}
