//! A function's blocks and its local names.
//!
//! Values and blocks share one table of slots. A block, or a value that is not defined yet, is referred to by its
//! slot until the function ends, when every such reference is replaced.

use std::mem;

use rustc_hash::FxHashMap;
use wavefence_text::{Diagnostic, Span};

use super::cursor::shorten;
use super::{Reader, Result, fail, redefinition};
use crate::inst::operand_fields;
use crate::lexer::{Kind, Name, unquote};
use crate::limits;
use crate::verify::check_body;
use crate::{Block, BlockId, Flags, Function, Inst, InstId, InstKind, List, TypeId, Value, ValueKind};

/// Set in an [`InstId`] that holds a slot.
const AHEAD: u32 = 1 << 29;

const LOW_NUMBERS: u32 = 1 << 20;
const NO_SLOT: u32 = u32::MAX;
const LONG_FUNCTION: usize = 1024;

#[derive(Default)]
pub(super) struct Body<'a> {
    names: FxHashMap<Name<'a>, u32>,
    /// The slots of the low numbers, which most of a compiler's values have for names. Each has the
    /// number of the function that it is for, so that the table is never cleared.
    numbered: Vec<(u32, u32)>,
    function: u32,
    /// Of all its switches. Each is as much work as a block.
    pub cases: usize,
    slots: Vec<Slot>,
    /// The number that the next unnamed value or block gets.
    next_number: u32,
    /// Whether the present statement refers to anything by its slot, and the instructions that do.
    refers_to_slots: bool,
    unsettled: Vec<InstId>,
    pub insts: Vec<Inst>,
    blocks: Vec<Block<'a>>,
}

#[derive(Clone, Copy)]
struct Slot {
    /// `label` for a block.
    ty: TypeId,
    /// The definition, or until then the first use.
    span: Span,
    meaning: Option<Meaning>,
}

#[derive(Clone, Copy)]
enum Meaning {
    Value(Value),
    Block(BlockId),
}

impl Body<'_> {
    pub fn reset(&mut self) {
        // Clearing costs as much as the table is large, which one long function must not make the rest pay.
        if self.names.capacity() > 4 * self.names.len() + 256 {
            self.names = FxHashMap::default();
        }
        self.names.clear();
        self.function += 1;
        self.slots.clear();
        self.unsettled.clear();
        self.insts.clear();
        self.blocks.clear();
        self.cases = 0;
        (self.next_number, self.refers_to_slots) = (0, false);
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len() + self.cases
    }

    /// Adds an instruction to the open block. Its span and metadata are set when its line is read to the end.
    pub fn push(&mut self, kind: InstKind, ty: TypeId, flags: Flags) -> Value {
        let (id, block) = (InstId::new(self.insts.len()), BlockId::new(self.blocks.len()));
        self.insts.push(Inst { kind, ty, flags, block, span: Span::default(), attachments: List::EMPTY });
        Value::new(ty, ValueKind::Inst(id))
    }
}

#[inline(never)] // Keeps its hot callers small.
fn named_slot<'n, 'a>(names: &'n mut FxHashMap<Name<'a>, u32>, name: Name<'a>) -> &'n mut u32 {
    names.entry(name).or_insert(NO_SLOT)
}

#[cold]
fn falling_number(span: Span, next: u32) -> Box<Diagnostic> {
    Diagnostic::error(span, format!("numbers must rise: the next free one is `%{next}`"))
        .with_help("unnamed parameters, blocks and results take numbers too")
        .into()
}

impl<'a> Reader<'a> {
    pub(super) fn function_body(&mut self, function: &mut Function<'a>) -> Result<()> {
        self.expect(b'{')?;
        let (start, mut has_room) = (self.token.span.start as usize, false);
        loop {
            self.block()?;
            if self.body.insts.len() > LONG_FUNCTION && !mem::replace(&mut has_room, true) {
                self.make_room(start);
            }
            while self.word() == "uselistorder" {
                self.use_list_order()?;
            }
            if self.eat(b'}') {
                break;
            }
            if self.token.kind == Kind::End || matches!(self.word(), "define" | "declare" | "attributes") {
                return self.expected("the `}` that ends the function");
            }
        }
        self.replace_slots()?;
        // A short function gets a copy that fits, and leaves the buffer for the next.
        let insts = &mut self.body.insts;
        function.insts = if insts.len() > LONG_FUNCTION { mem::take(insts) } else { insts.clone() };
        function.insts.shrink_to_fit();
        function.blocks = self.body.blocks.clone();
        check_body(&self.module, function).inspect_err(|_| function.mark_broken())
    }

    /// Guesses how many instructions the body from `start` on has, so that they are not moved again and again.
    fn make_room(&mut self, start: usize) {
        let (at, Body { insts, slots, numbered, .. }) = (self.token.span.start as usize, &mut self.body);
        let rest = &self.module.source.as_bytes()[at..];
        // The brace may be a structure's, which only makes the guess too low.
        let left = memchr::memchr(b'}', rest).unwrap_or(0);
        // Room that is never used costs little, so the guess is half as high again.
        let more = left / ((at - start) / insts.len() * 2 / 3).max(16);
        let more = more.min(limits::VALUES.saturating_sub(self.values));
        insts.reserve(more);
        slots.reserve(more);
        numbered.reserve(more);
    }

    fn block(&mut self) -> Result<()> {
        let label = self.eat_kind(Kind::Label).map(|span| Span { end: span.end - 1, ..span });
        let span = label.unwrap_or(Span { end: self.token.span.start, ..self.token.span });
        let meaning = Meaning::Block(BlockId::new(self.body.blocks.len()));
        self.define(label.map(|label| Name::new(self.text(label))), span, TypeId::LABEL, meaning)?;
        let first = InstId::new(self.body.insts.len());
        let mut is_over = false;
        while !is_over {
            is_over = self.statement()?;
            self.values += 1;
            self.check_size()?;
        }
        let terminator = InstId::new(self.body.insts.len() - 1);
        self.body.blocks.push(Block { name: unquote(self.text(span)), span, first, terminator });
        Ok(())
    }

    /// Reads an instruction with its name and metadata, and says whether it ends the block.
    fn statement(&mut self) -> Result<bool> {
        let start = self.token.span;
        match self.token.kind {
            Kind::Record if self.text(start).starts_with("#dbg_") => {
                self.advance();
                return self.skip_parentheses().map(|_| false);
            }
            Kind::Label | Kind::Mark(b'}') => {
                let error = Diagnostic::error(start, "the block before this has no terminator");
                return Err(error.with_help("end it with `ret`, `br`, `switch` or `unreachable`").into());
            }
            _ => {}
        }
        let token = self.token;
        let name = (token.kind == Kind::Local).then(|| self.advance_past_operand());
        if name.is_some() {
            self.expect(b'=')?;
        }
        let first = self.body.insts.len();
        let result = self.instruction()?;
        let attachments = self.module.pools.attachments.len();
        if self.at(b',') {
            self.instruction_attachments()?;
        }
        let (span, attachments) =
            (self.since(start), List::since(attachments, &self.module.pools.attachments));
        for inst in &mut self.body.insts[first..] {
            inst.span = span;
            // An upgraded atomic has metadata of its own.
            if inst.attachments.is_empty() {
                inst.attachments = attachments;
            }
        }
        if mem::take(&mut self.body.refers_to_slots) {
            self.body.unsettled.extend((first..self.body.insts.len()).map(InstId::new));
        }
        match (result.filter(|value| value.ty != TypeId::VOID), name) {
            (Some(value), _) => {
                self.define(name.map(|_| self.name_in(token)), start, value.ty, Meaning::Value(value))?;
            }
            (None, Some(name)) => return fail(name, "this instruction has no result to name"),
            (None, None) => {}
        }
        Ok(self.body.insts[first..].last().is_some_and(|inst| inst.kind.is_terminator()))
    }

    pub(super) fn define_parameter(
        &mut self,
        name: Option<Span>,
        written: Span,
        index: usize,
        ty: TypeId,
    ) -> Result<()> {
        let meaning = Meaning::Value(Value::new(ty, ValueKind::Argument(index as u32)));
        self.define(name.map(|name| self.name(name)), name.unwrap_or(written), ty, meaning)
    }

    #[inline(always)] // Saves 12,000 calls on a kernel of 14,000 lines.
    fn define(&mut self, name: Option<Name<'a>>, span: Span, ty: TypeId, meaning: Meaning) -> Result<()> {
        let next = self.body.next_number;
        let name = name.filter(|name| !name.is_empty()).unwrap_or(Name::Number(next));
        if let Name::Number(number) = name {
            if number < next {
                return Err(falling_number(span, next));
            }
            self.body.next_number = number.saturating_add(1);
        }
        let (slot, count) = (Slot { ty, span, meaning: Some(meaning) }, self.body.slots.len());
        let index = self.slot(name, slot);
        if index == count {
            return Ok(());
        }
        let before = mem::replace(&mut self.body.slots[index], slot);
        if before.meaning.is_some() {
            return Err(redefinition(&shorten(self.text(span)), span, before.span));
        }
        self.check_use(before.span, before.ty, index)
    }

    /// The index of a name's slot. A name that has none gets `new`.
    #[inline(always)] // Saves 33,000 calls on a kernel of 14,000 lines.
    fn slot(&mut self, name: Name<'a>, new: Slot) -> usize {
        let Body { names, numbered, function, slots, .. } = &mut self.body;
        let known = match name {
            Name::Number(number @ ..LOW_NUMBERS) => {
                if numbered.len() <= number as usize {
                    numbered.resize(number as usize + 64, (0, NO_SLOT));
                }
                let entry = &mut numbered[number as usize];
                if entry.0 != *function {
                    *entry = (*function, NO_SLOT);
                }
                &mut entry.1
            }
            _ => named_slot(names, name),
        };
        if *known == NO_SLOT {
            *known = slots.len() as u32;
            slots.push(new);
        }
        *known as usize
    }

    fn check_use(&self, span: Span, used_as: TypeId, slot: usize) -> Result<()> {
        if used_as == self.body.slots[slot].ty { Ok(()) } else { self.wrong_use(span, used_as, slot) }
    }

    #[cold]
    fn wrong_use(&self, span: Span, used_as: TypeId, slot: usize) -> Result<()> {
        let (slot, name, types) = (self.body.slots[slot], shorten(self.text(span)), &self.module.types);
        let message =
            format!("`{name}` has the type `{}`, not `{}`", types.display(slot.ty), types.display(used_as));
        let there = if slot.meaning.is_some() { "defined here" } else { "first used here" };
        Err(Diagnostic::error(span, message).with_related(slot.span, there).into())
    }

    /// Takes the present token, which is a local name.
    #[inline(always)] // Saves 20,000 calls on a kernel of 14,000 lines.
    fn use_slot(&mut self, ty: TypeId) -> Result<usize> {
        let (name, span) = (self.name_in(self.token), self.advance_past_operand());
        let index = self.slot(name, Slot { ty, span, meaning: None });
        self.check_use(span, ty, index).map(|()| index)
    }

    pub(super) fn local(&mut self, ty: TypeId) -> Result<Value> {
        let index = self.use_slot(ty)?;
        if let Some(Meaning::Value(value)) = self.body.slots[index].meaning {
            return Ok(value);
        }
        self.body.refers_to_slots = true;
        Ok(Value::new(ty, ValueKind::Inst(InstId(AHEAD | index as u32))))
    }

    /// `%name`, of a block.
    pub(super) fn block_name(&mut self) -> Result<BlockId> {
        if self.token.kind != Kind::Local {
            return self.expected("a block such as `%entry`");
        }
        self.body.refers_to_slots = true;
        self.use_slot(TypeId::LABEL).map(BlockId::new)
    }

    /// `label %name`
    pub(super) fn label(&mut self) -> Result<BlockId> {
        self.expect_word("label")?;
        self.block_name()
    }

    fn replace_slots(&mut self) -> Result<()> {
        let slots = &self.body.slots;
        if let Some(slot) = slots.iter().find(|slot| slot.meaning.is_none()) {
            let what = if slot.ty == TypeId::LABEL { "block" } else { "value" };
            return fail(slot.span, format!("the {what} `{}` is not defined", shorten(self.text(slot.span))));
        }
        let pools = &mut self.module.pools;
        for id in &self.body.unsettled {
            let inst = &mut self.body.insts[id.index()];
            let (fields, list) = operand_fields!(&mut inst.kind);
            for value in fields.into_iter().flatten().chain(&mut pools.values[list.range()]) {
                if let ValueKind::Inst(InstId(id @ AHEAD..)) = value.kind()
                    && let Some(Meaning::Value(defined)) = slots[(id - AHEAD) as usize].meaning
                {
                    *value = defined;
                }
            }
            let (fields, list) = match &mut inst.kind {
                InstKind::Br { target } => ([Some(target), None], List::EMPTY),
                InstKind::CondBr { if_true, if_false, .. } => ([Some(if_true), Some(if_false)], List::EMPTY),
                InstKind::Switch { default, targets, .. } => ([Some(default), None], *targets),
                InstKind::Phi { blocks, .. } | InstKind::Unsupported { targets: blocks, .. } => {
                    ([None, None], *blocks)
                }
                _ => continue,
            };
            for block in fields.into_iter().flatten().chain(&mut pools.blocks[list.range()]) {
                if let Some(Meaning::Block(defined)) = slots[block.index()].meaning {
                    *block = defined;
                }
            }
        }
        Ok(())
    }
}
