//! Makes a machine program of allocated code: the form that the wait analysis reads, as it reads pasted text.

use smallvec::SmallVec;
use wavefence_ir::BlockId;
use wavefence_isa::{
    Class, Feature, Flow, Half, Modifiers, Opcode, Operand, RegFile, RegList, RegRange, Target,
};
use wavefence_machine::{InstId, LabelId, Layout, Reference};
use wavefence_text::Span;
use wavefence_waitcnt::{Plan, Request};

use super::branches::routes;
use super::inline::filled_in;
use super::{MachineFunction, Mark, MarkKind, PcDistance};
use crate::abi::{Frame, Wrapping};
use crate::alloc::Allocator;
use crate::build::op;
use crate::code::{Arg, Bank, Code, Inst, Op, Symbol, View};
use crate::refusal::{Refusal, Result};

/// A branch reaches this many bytes each way.
const BRANCH_REACH: u64 = 1 << 17;
const LONGEST_INSTRUCTION: u64 = 20;

/// A function after register allocation.
#[derive(Clone, Copy)]
pub struct Allocated<'a> {
    pub target: &'a Target,
    pub code: &'a Code,
    pub allocator: &'a Allocator,
    pub wrapping: &'a Wrapping,
}

impl MachineFunction {
    pub(super) fn lower(&mut self, allocated: Allocated, frame: &mut Frame, number: u32) -> Result<()> {
        let Allocated { code, allocator, wrapping, .. } = allocated;
        self.program.clear();
        // With room for the waits, of which few have two operands.
        let waits = code.insts.len() / 8;
        self.program.reserve(code.insts.len() + waits, code.args.len() + waits);
        self.requests.clear();
        self.marks.clear();
        self.extras.clear();
        self.extras.reserve(code.insts.len());
        self.inline_texts.clear();
        self.pc_distances.clear();
        let routes = routes(code, allocator);
        let (mut count, mut digits) = (0u32, itoa::Buffer::new());
        let digits = digits.format(number);
        let mut new_label = || {
            count += 1;
            self.program.add_label(&[".LBB", digits, "_", itoa::Buffer::new().format(count)])
        };
        let labels: Vec<_> = routes.iter().map(|route| route.is_target.then(&mut new_label)).collect();
        let mut lowering = Lowering {
            out: self,
            code,
            allocator,
            number,
            operands: Vec::with_capacity(8),
            register_counts: [0; 3],
            uses_vcc: false,
        };
        lowering.all(wrapping.before_prologue.clone())?;
        for (index, (block, route)) in
            code.blocks.iter().zip(&routes).enumerate().filter(|(_, (_, route))| route.is_reached)
        {
            let (start, insts) = (block.insts.start as usize, code.insts_of(block));
            let source = block.source.filter(|&source| source != BlockId::ENTRY);
            if labels[index].is_some() || source.is_some() {
                if let Some(label) = labels[index] {
                    lowering.anchor_marking()?;
                    lowering.out.program.bind(label);
                }
                lowering.mark(Span::default(), MarkKind::Block { label: labels[index], source });
            }
            let returns =
                usize::from(insts.last().is_some_and(|last| last.op == Op::Machine(op!(s_setpc_b64))));
            let body_end = start + route.body_len - returns;
            lowering.all(start..body_end)?;
            if index == 0 {
                lowering.all(wrapping.after_prologue.clone())?;
            }
            if returns > 0 {
                lowering.all(wrapping.before_return.clone())?;
                lowering.all(body_end..body_end + 1)?;
            }
            let span = insts.last().map_or(Span::default(), |last| last.span);
            let jump = route.onward.filter(|_| route.jumps).map(|to| (op!(s_branch), to));
            for (opcode, to) in route.conditional.into_iter().chain(jump) {
                lowering.push(opcode, labels[to].map(LabelId::operand).as_slice(), span, 0)?;
            }
            if route.ends {
                lowering.push(op!(s_endpgm), &[], span, 0)?;
            }
        }
        frame.needs.add_registers(lowering.register_counts, lowering.uses_vcc);
        self.program.end_function(None, frame.kind);
        Ok(())
    }

    /// Refuses a function in which a branch may not reach its label once the plan's lines are added.
    pub(super) fn check_branches(&self, plan: &Plan) -> Result<()> {
        let program = &self.program;
        let added = |id: InstId| plan.insertions.partition_point(|it| it.before < id) as u64;
        let may_be_far = |from: InstId, to: InstId| {
            (u64::from(from.0.abs_diff(to.0)) + added(from).abs_diff(added(to)) + 1) * LONGEST_INSTRUCTION
                >= BRANCH_REACH
        };
        if !may_be_far(InstId(0), program.end()) {
            return Ok(());
        }
        let layout = std::cell::LazyCell::new(|| Layout::new(program));
        let address = |id: InstId| layout.address(id) + 4 * added(id);
        let transfers = program.control_transfers(InstId(0)..program.end());
        let mut branches = transfers
            .filter(|(_, form)| matches!(form.flow(), Flow::Branch | Flow::ConditionalBranch))
            .map(|(id, _)| id);
        let is_too_far = |&id: &InstId| {
            let to = program.destination(id).and_then(|label| program.position(label));
            to.is_some_and(|to| {
                may_be_far(id, to) && address(to).abs_diff(address(id.next())) >= BRANCH_REACH
            })
        };
        branches.find(is_too_far).map_or(Ok(()), |id| {
            Err(Refusal::invalid("this branch jumps past the limit of 128 KiB of code")
                .at(program.origin(id).span))
        })
    }
}

struct Lowering<'a> {
    out: &'a mut MachineFunction,
    code: &'a Code,
    allocator: &'a Allocator,
    number: u32,
    /// Kept for its memory.
    operands: Vec<Operand>,
    /// How many registers of each bank are named.
    register_counts: [u16; 3],
    uses_vcc: bool,
}

impl Lowering<'_> {
    fn mark(&mut self, span: Span, kind: MarkKind) {
        self.out.marks.push(Mark { before: self.out.program.end(), span, kind });
    }

    /// A request stands after the labels of the next instruction. There a mark would count on other paths too.
    fn anchor_marking(&mut self) -> Result<()> {
        let end = self.out.program.end();
        let mut last = self.out.requests.iter().rev().take_while(|request| request.before == end);
        match last.find(|request| request.marking.is_some()).map(|it| &self.code.insts[it.tag as usize]) {
            Some(marking) => self.push(op!(s_nop), &[Operand::integer(0)], marking.span, 0),
            None => Ok(()),
        }
    }

    fn all(&mut self, mut indices: std::ops::Range<usize>) -> Result<()> {
        let (code, mut operands) = (self.code, std::mem::take(&mut self.operands));
        while let Some(index) = indices.next() {
            let inst = &code.insts[index];
            match inst.op {
                Op::Machine(opcode) => {
                    operands.clear();
                    for arg in code.args(inst) {
                        // A register is built in its place. Copying what was just written byte by byte stalls the CPU.
                        let operand = operands.push_mut(Operand::Off);
                        match arg {
                            Arg::Reg { .. } => *operand = self.operand(arg),
                            Arg::Plain(Operand::Text(index)) => *operand = self.symbol(*index),
                            Arg::Plain(plain) => *operand = *plain,
                        }
                    }
                    operands[inst.shown.into()..].iter().for_each(|operand| self.count(operand));
                    operands.truncate(inst.shown.into());
                    if let count @ 1.. = usize::from(code.extras[inst.extra as usize].addresses) {
                        let entries: SmallVec<[_; 5]> =
                            operands.drain(1..=count).filter_map(register).collect();
                        entries.iter().for_each(|&range| self.count(&range.into()));
                        operands.insert(1, RegList::new(&entries).map_or(Operand::Off, Operand::List));
                    }
                    self.push(opcode, &operands, inst.span, inst.extra)?;
                }
                Op::ImplicitDef => code.args(inst).iter().for_each(|arg| {
                    let operand = self.operand(arg);
                    self.count(&operand);
                }),
                Op::Copy if self.allocator.emits_nothing(code, inst) => {}
                Op::Copy => {
                    let next = indices
                        .clone()
                        .next()
                        .map(|next| &code.insts[next])
                        .filter(|next| next.op == Op::Copy);
                    if self.copy(inst, next)? {
                        indices.next();
                    }
                }
                Op::Request(request) => {
                    let (request, before) = (&code.requests[request as usize], self.out.program.end());
                    self.out.requests.push(Request {
                        before,
                        wait: request.wait,
                        lds_dma: request.lds_dma,
                        marking: request.marking,
                        tag: index as u32,
                    });
                    let comment = request.marking.map(|_| request.text().into());
                    self.mark(inst.span, MarkKind::Pseudo { index: index as u32, comment });
                }
                Op::Inline(snippet) => self.inline(inst, snippet)?,
                Op::Comment(text) => {
                    let comment = Some(code.texts[text as usize].clone().into());
                    self.mark(inst.span, MarkKind::Pseudo { index: index as u32, comment });
                }
                Op::Address { extends } => self.address(inst, extends)?,
            }
        }
        self.operands = operands;
        Ok(())
    }

    fn inline(&mut self, inst: &Inst, snippet: u32) -> Result<()> {
        let mut operands: Vec<_> = self.code.args(inst).iter().map(|arg| self.operand(arg)).collect();
        let unique = u64::from(self.number) << 32 | u64::from(snippet);
        let (text, first) =
            (filled_in(&self.code.snippets[snippet as usize], &operands, unique), self.out.program.end());
        self.out.add_inline(&text, inst.span, inst.extra)?;
        // The text may name registers that its constraints do not.
        let program = &self.out.program;
        let named =
            program.ids_from(first).filter_map(|id| program.instruction(id)).flat_map(|it| it.operands);
        operands.extend(named.flat_map(Operand::registers).map(Operand::register));
        operands.iter().for_each(|operand| self.count(operand));
        Ok(())
    }

    /// Returns whether the next copy went into the same instruction.
    fn copy(&mut self, inst: &Inst, next: Option<&Inst>) -> Result<bool> {
        let ends =
            |this: &mut Self, inst: &Inst| [0, 1].map(|index| this.operand(&this.code.args(inst)[index]));
        let [to, from] = ends(self, inst);
        let file = |operand| register(operand).map(|range| range.file);
        if let (Some(transit_vgpr), Some(RegFile::Agpr), Some(RegFile::Agpr)) =
            (self.code.transit_vgpr, file(to), file(from))
        {
            let transit_vgpr = self.operand(&Arg::read(transit_vgpr));
            self.push(op!(v_accvgpr_read_b32), &[transit_vgpr, from], inst.span, inst.extra)?;
            return self
                .push(op!(v_accvgpr_write_b32), &[to, transit_vgpr], inst.span, inst.extra)
                .map(|()| false);
        }
        let opcode = match (file(to), file(from)) {
            (Some(RegFile::Vgpr), Some(RegFile::Agpr)) => op!(v_accvgpr_read_b32),
            (Some(RegFile::Vgpr), _) => op!(v_mov_b32),
            (Some(RegFile::Agpr), Some(RegFile::Agpr)) => op!(v_accvgpr_mov_b32),
            (Some(RegFile::Agpr), _) => op!(v_accvgpr_write_b32),
            (_, Some(RegFile::Vgpr)) => op!(v_readfirstlane_b32),
            _ => op!(s_mov_b32),
        };
        let wide = match opcode {
            _ if opcode == op!(s_mov_b32) => Some(op!(s_mov_b64)),
            _ if opcode == op!(v_mov_b32) => op!(v_mov_b64).on(&self.out.program.target),
            _ => None,
        };
        if let Some((wide, next)) = wide.zip(next)
            && let [next_to, next_from] = ends(self, next)
            && let Some((to, from)) = pair(to, next_to).zip(pair(from, next_from))
        {
            return self.push(wide, &[to, from], inst.span, inst.extra).map(|()| true);
        }
        self.push(opcode, &[to, from], inst.span, inst.extra).map(|()| false)
    }

    fn address(&mut self, inst: &Inst, extends: bool) -> Result<()> {
        let [result, low, high] = [0, 1, 2].map(|index| self.operand(&self.code.args(inst)[index]));
        let range = register(result).expect("an address goes to registers");
        let half = |index| Operand::register(RegRange::new(range.file, range.first + index, 1));
        let get_pc = self.out.program.end();
        self.push(op!(s_getpc_b64), &[result], inst.span, inst.extra)?;
        if extends {
            self.push(op!(s_sext_i32_i16), &[half(1), half(1)], inst.span, inst.extra)?;
        }
        for (opcode, half, distance) in [(op!(s_add_u32), half(0), low), (op!(s_addc_u32), half(1), high)] {
            if let Operand::Text(reference) = distance {
                self.out.pc_distances.push(PcDistance { get_pc, add: self.out.program.end(), reference });
            }
            self.push(opcode, &[half, half, distance], inst.span, inst.extra)?;
        }
        Ok(())
    }

    fn operand(&mut self, arg: &Arg) -> Operand {
        match *arg {
            Arg::Reg { units, view, modifiers, .. } => {
                let half = match view {
                    View::Whole => None,
                    View::Low => Some(Half::Low),
                    View::High => Some(Half::High),
                };
                Operand::Register { range: self.allocator.range(units), half, modifiers }
            }
            Arg::Plain(Operand::Text(index)) => self.symbol(index),
            Arg::Plain(operand) => operand,
        }
    }

    #[cold]
    fn symbol(&mut self, index: u32) -> Operand {
        let Symbol { ref name, relocation, addend } = self.code.symbols[index as usize];
        let label = self.out.program.add_label(&[name]);
        self.out.program.add_reference(Reference::Symbol { label, relocation, addend })
    }

    fn count(&mut self, operand: &Operand) {
        match register(*operand) {
            Some(range @ RegRange { file: RegFile::Sgpr | RegFile::Vgpr | RegFile::Agpr, .. }) => {
                let count = &mut self.register_counts[Bank::of(range.file) as usize];
                *count = range.end().max(*count);
            }
            range => self.uses_vcc |= range.is_some_and(|range| range.file == RegFile::Vcc),
        }
    }

    fn push(&mut self, opcode: Opcode, operands: &[Operand], span: Span, extra: u32) -> Result<()> {
        operands.iter().for_each(|operand| self.count(operand));
        let (program, details) = (&mut self.out.program, &self.code.extras[extra as usize]);
        let modifiers: &Modifiers = &details.modifiers;
        let form = self.out.forms.select(opcode, operands, modifiers).map_err(|mismatch| {
            let (message, lacks) = (mismatch.message, format!("{} has no ", program.target.processor));
            match message.strip_prefix(&lacks) {
                Some(what) => Refusal::not_on_target(what),
                None => Refusal::not_on_target(format!("`{opcode}` for these types or arguments: {message}")),
            }
            .at(span)
        })?;
        // gfx90a misreads the amount of a 64-bit shift from the last VGPR that the wave has.
        if let Some(amount) = operands
            .get(1)
            .copied()
            .and_then(register)
            .filter(|it| it.file == RegFile::Vgpr && form.is(Class::WideShift))
            && program.target.has(Feature::Gfx90aInsts)
        {
            let count = &mut self.register_counts[Bank::Vector as usize];
            *count = (amount.end() + 1).clamp(*count, 256);
        }
        let id = program.push(form, operands, modifiers, span.into());
        details.facts.into_iter().for_each(|facts| program.set_facts(id, facts));
        self.out.extras.push(extra);
        Ok(())
    }
}

fn register(operand: Operand) -> Option<RegRange> {
    if let Operand::Register { range, .. } = operand { Some(range) } else { None }
}

/// Two words as one 64-bit operand: an aligned pair of registers, or an inline integer.
fn pair(low: Operand, high: Operand) -> Option<Operand> {
    if let (Operand::Integer { value: low @ -16..=64, .. }, Operand::Integer { value: high, .. }) =
        (low, high)
    {
        return (high == low >> 63).then_some(Operand::integer(low));
    }
    let (low, high) = (register(low)?, register(high)?);
    (low.first % 2 == 0 && high == RegRange::new(low.file, low.first + 1, 1))
        .then_some(Operand::register(RegRange { len: 2, ..low }))
}
