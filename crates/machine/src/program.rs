//! The machine program, as flat arenas.

use std::collections::BTreeMap;
use std::ops::Range;

use enumset::{EnumSet, EnumSetType};
use wavefence_isa::decode::Decoded;
use wavefence_isa::{Class, Flow, Form, Modifiers, Operand, Target};

use crate::{
    DataSection, DebugLocation, Definition, Descriptor, Expansion, ExpansionId, LabelId, NumericJump, Origin,
    Reference, Renumbering,
};

/// The most that the readers take: in one text after expansion, or in one function of a binary.
pub const MOST_INSTRUCTIONS: usize = 1_000_000;

/// Instructions are numbered in the order of their addresses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstId(pub u32);

impl InstId {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn next(self) -> InstId {
        InstId(self.0 + 1)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct OperandId(u32);

#[derive(Clone, Debug)]
pub struct Program {
    pub target: Target,
    /// In order. Each instruction is in exactly one.
    pub functions: Vec<Function>,
    pub data: Vec<DataSection>,
    /// In the order of their instructions.
    pub numeric_jumps: Vec<NumericJump>,
    pub(crate) insts: Vec<Inst>,
    arguments: Vec<Arguments>,
    operands: Vec<Operand>,
    /// The first entry is empty, and is shared by all instructions that have no modifier.
    modifiers: Vec<Modifiers>,
    labels: Vec<Label>,
    label_names: String,
    pub references: Vec<Reference>,
    pub expansions: Vec<Expansion>,
    // These are sorted by instruction.
    control_transfers: Vec<(InstId, Form)>,
    opaque: Vec<(InstId, Opaque)>,
    facts: Vec<(InstId, AccessFacts)>,
    pub destinations: Vec<(InstId, LabelId)>,
    pub alignments: Vec<(InstId, u32)>,
    pub(crate) debug_locations: Vec<(InstId, DebugLocation)>,
    /// The path of each source file, by the number that `.file` gives it.
    pub debug_files: BTreeMap<u32, String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Inst {
    kind: InstKind,
    arguments: u32,
    pub origin: Origin,
}

/// The operands and modifiers of one instruction, and of those that repeat it.
#[derive(Clone, Copy, Debug)]
struct Arguments {
    original: InstId,
    first_operand: u32,
    modifiers: u32,
}

/// Each form comes with the number of its operands, which saves two look-ups in the table.
#[derive(Clone, Copy, Debug)]
enum InstKind {
    Opaque,
    /// Of the scalar or the vector ALU.
    Plain(Form, u8),
    Access(Form, u8),
    SecondHalf(Form, u8),
}

impl InstKind {
    fn of(form: Form, operands: u8) -> InstKind {
        if form.classes().is_disjoint(Class::Salu | Class::Valu) {
            InstKind::Access(form, operands)
        } else {
            InstKind::Plain(form, operands)
        }
    }
}

impl Inst {
    fn form(&self) -> Option<Form> {
        Some(self.form_and_operand_count()?.0)
    }

    fn form_and_operand_count(&self) -> Option<(Form, u8)> {
        match self.kind {
            InstKind::Opaque => None,
            InstKind::Plain(form, count)
            | InstKind::Access(form, count)
            | InstKind::SecondHalf(form, count) => Some((form, count)),
        }
    }
}

#[derive(Clone, Debug)]
struct Label {
    name: Range<u32>,
    definition: Definition,
}

/// A view of one instruction. Each half of a dual instruction is one, and they stand in a row.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'p> {
    pub form: Form,
    /// One for each of the form's slots. The target of a branch is an [`Operand::Label`] even
    /// where the text has a number, unless that number leads to no instruction.
    pub operands: &'p [Operand],
    pub modifiers: &'p Modifiers,
}

/// Something in the code whose effect is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opaque {
    /// Bytes that are no instruction, and that control may reach.
    Data { bytes: u32 },
    /// Bytes that control does not reach: padding, or a table.
    Table { bytes: u32 },
    /// A line with an error, which has been reported.
    Unreadable,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Option<LabelId>,
    pub kind: FunctionKind,
    pub start: InstId,
    /// One past its last instruction. Control does not fall through to what stands there.
    pub end: InstId,
    /// The program's target in this function's modes: its wave size, `tgsplit` and `cumode`.
    pub target: Target,
    pub descriptor: Option<Box<Descriptor>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FunctionKind {
    Kernel,
    /// An entry point of a graphics pipeline, or a part of one. It may run off its end.
    Shader,
    /// Follows the calling convention: anything may be pending on entry, and it returns.
    Callable,
    /// Code that the text says nothing about, which may have been cut from a longer one.
    Fragment,
}

/// What the IR says about a memory access, and its instruction does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessFacts {
    /// Where a flat access may go.
    pub spaces: EnumSet<Space>,
    /// A bit for each alias scope that it is in, numbered within its function.
    pub scopes: u64,
    /// The scopes that it does not alias.
    pub no_alias: u64,
    /// For a copy that only marks wait for, the number of its stage in `llvm.amdgcn.asyncmark`.
    pub stage: Option<u8>,
}

#[derive(Debug, Hash, EnumSetType)]
pub enum Space {
    Global,
    Lds,
    Scratch,
}

impl AccessFacts {
    /// All that assembly text tells.
    pub const UNKNOWN: AccessFacts =
        AccessFacts { spaces: EnumSet::all(), scopes: 0, no_alias: 0, stage: None };
}

impl Function {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + Clone + use<> {
        (self.start.0..self.end.0).map(InstId)
    }
}

/// Looking at a program.
impl Program {
    pub fn len(&self) -> usize {
        self.insts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.insts.is_empty()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + Clone + use<> {
        self.ids_from(InstId(0))
    }

    pub fn ids_from(
        &self,
        first: InstId,
    ) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + Clone + use<> {
        (first.0..self.insts.len() as u32).map(InstId)
    }

    /// `None` where the place is [`Opaque`].
    #[inline]
    pub fn instruction(&self, id: InstId) -> Option<Instruction<'_>> {
        let inst = &self.insts[id.index()];
        let (form, count) = inst.form_and_operand_count()?;
        let Arguments { first_operand, modifiers, .. } = self.arguments[inst.arguments as usize];
        let operands = &self.operands[first_operand as usize..][..count.into()];
        Some(Instruction { form, operands, modifiers: &self.modifiers[modifiers as usize] })
    }

    /// An earlier instruction that is known to be the same in all but its place. The halves of a dual
    /// instruction repeat those of one pair.
    pub fn original(&self, id: InstId) -> Option<InstId> {
        let arguments = self.arguments.get(self.insts[id.index()].arguments as usize)?;
        Some(arguments.original).filter(|&original| original != id)
    }

    pub fn form(&self, id: InstId) -> Option<Form> {
        self.insts[id.index()].form()
    }

    /// The instructions after which control may not simply go on.
    pub fn control_transfers(&self, within: Range<InstId>) -> impl Iterator<Item = (InstId, Form)> {
        let at = |id| self.control_transfers.partition_point(|&(own, _)| own < id);
        self.control_transfers[at(within.start)..at(within.end)].iter().copied()
    }

    /// The instructions that are neither scalar nor vector arithmetic or control: accesses, cache operations and exports.
    pub fn accesses(&self, within: Range<InstId>) -> impl Iterator<Item = (InstId, Form)> {
        let insts = (within.start.0..).map(InstId).zip(&self.insts[within.start.index()..within.end.index()]);
        insts.filter_map(|(id, inst)| match inst.kind {
            InstKind::Access(form, _) => Some((id, form)),
            _ => None,
        })
    }

    pub fn has_opaque(&self) -> bool {
        !self.opaque.is_empty()
    }

    pub fn opaque(&self, id: InstId) -> Option<Opaque> {
        look_up(&self.opaque, id)
    }

    /// Whether this is what follows the `::` of a dual instruction. Nothing may be put before it.
    pub fn is_second_half(&self, id: InstId) -> bool {
        self.insts.get(id.index()).is_some_and(|inst| matches!(inst.kind, InstKind::SecondHalf(..)))
    }

    /// An instruction and, if it is dual, its second half.
    pub fn halves(&self, id: InstId) -> impl Iterator<Item = Instruction<'_>> {
        let second = Some(id.next()).filter(|&next| self.is_second_half(next));
        [Some(id), second].into_iter().filter_map(|half| self.instruction(half?))
    }

    pub fn facts(&self, id: InstId) -> AccessFacts {
        look_up(&self.facts, id).unwrap_or(AccessFacts::UNKNOWN)
    }

    pub fn origin(&self, id: InstId) -> Origin {
        self.insts[id.index()].origin
    }

    /// The expansions that lead to an origin, innermost first.
    pub fn call_chain(&self, origin: Origin) -> impl Iterator<Item = Expansion> + Clone {
        let expansion = |id: Option<ExpansionId>| Some(self.expansions[id?.index()]);
        std::iter::successors(expansion(origin.expansion), move |inner| expansion(inner.call.expansion))
    }

    /// The label that a branch or a call goes to. For one through registers it is known where the
    /// address is built from `s_getpc_b64` just before, or was given to [`Program::set_destination`].
    pub fn destination(&self, id: InstId) -> Option<LabelId> {
        match self.instruction(id)?.operands.last() {
            Some(&Operand::Label(label)) => Some(LabelId(label)),
            _ => look_up(&self.destinations, id),
        }
    }

    pub fn labels(&self) -> impl ExactSizeIterator<Item = LabelId> + Clone + use<> {
        (0..self.labels.len() as u32).map(LabelId)
    }

    /// Empty for the place that a numeric branch leads to.
    pub fn label_name(&self, label: LabelId) -> &str {
        let name = &self.labels[label.index()].name;
        &self.label_names[name.start as usize..name.end as usize]
    }

    pub fn definition(&self, label: LabelId) -> Definition {
        self.labels[label.index()].definition
    }

    /// The instruction that a label in code stands before. It may be one past the last.
    pub fn position(&self, label: LabelId) -> Option<InstId> {
        if let Definition::Code(id) = self.definition(label) { Some(id) } else { None }
    }

    /// Searches all labels.
    pub fn label_named(&self, name: &str) -> Option<LabelId> {
        self.labels().find(|&label| self.label_name(label) == name)
    }

    /// What `Operand::Text(index)` stands for.
    pub fn reference(&self, index: u32) -> &Reference {
        &self.references[index as usize]
    }

    pub fn function_at(&self, id: InstId) -> Option<&Function> {
        self.functions.get(self.functions.partition_point(|function| function.end <= id))
    }

    /// The target in the modes of the function that holds an instruction.
    pub fn target_at(&self, id: InstId) -> &Target {
        self.function_at(id).map_or(&self.target, |function| &function.target)
    }
}

/// Building a program.
impl Program {
    pub fn new(target: Target) -> Program {
        Program {
            target,
            functions: Vec::new(),
            data: Vec::new(),
            numeric_jumps: Vec::new(),
            insts: Vec::new(),
            arguments: Vec::new(),
            operands: Vec::new(),
            modifiers: vec![Modifiers::NONE],
            labels: Vec::new(),
            label_names: String::new(),
            references: Vec::new(),
            expansions: Vec::new(),
            control_transfers: Vec::new(),
            opaque: Vec::new(),
            facts: Vec::new(),
            destinations: Vec::new(),
            alignments: Vec::new(),
            debug_locations: Vec::new(),
            debug_files: BTreeMap::new(),
        }
    }

    /// Empties the program, and keeps its memory and its target.
    pub fn clear(&mut self) {
        self.functions.clear();
        self.data.clear();
        self.numeric_jumps.clear();
        self.insts.clear();
        self.arguments.clear();
        self.operands.clear();
        self.modifiers.truncate(1);
        self.labels.clear();
        self.label_names.clear();
        self.references.clear();
        self.expansions.clear();
        self.control_transfers.clear();
        self.opaque.clear();
        self.facts.clear();
        self.destinations.clear();
        self.alignments.clear();
        self.debug_locations.clear();
        self.debug_files.clear();
    }

    /// The id that the next instruction will get.
    pub fn end(&self) -> InstId {
        InstId(self.insts.len() as u32)
    }

    /// Appends an instruction, with the form that [`wavefence_isa::select`] gave for it.
    pub fn push(
        &mut self,
        form: Form,
        operands: &[Operand],
        modifiers: &Modifiers,
        origin: Origin,
    ) -> InstId {
        debug_assert_eq!(form.slots().len(), operands.len(), "operands of {form}");
        let first_operand = self.operands.len() as u32;
        self.operands.extend_from_slice(operands);
        let modifiers = if modifiers.is_empty() {
            0
        } else {
            self.modifiers.push(*modifiers);
            self.modifiers.len() as u32 - 1
        };
        let id = self.end();
        self.note_control_transfer(form);
        self.insts.push(Inst {
            kind: InstKind::of(form, operands.len() as u8),
            arguments: self.arguments.len() as u32,
            origin,
        });
        self.arguments.push(Arguments { original: id, first_operand, modifiers });
        id
    }

    /// Appends a decoded instruction, with its second half.
    pub fn push_decoded(&mut self, decoded: &Decoded, origin: Origin) -> InstId {
        let id = self.end();
        decoded.halves().for_each(|half| _ = self.push(half.form, half.operands(), &half.modifiers, origin));
        if decoded.second.is_some() {
            self.set_second_half(id.next());
        }
        id
    }

    /// Appends an instruction once more, with its second half. The two share their operands.
    pub fn push_again(&mut self, id: InstId, origin: Origin) {
        let is_dual = self.is_second_half(id.next());
        let inst = Inst { origin, ..self.insts[id.index()] };
        inst.form().into_iter().for_each(|form| self.note_control_transfer(form));
        self.insts.push(inst);
        if is_dual {
            self.insts.push(Inst { origin, ..self.insts[id.index() + 1] });
        }
    }

    fn note_control_transfer(&mut self, form: Form) {
        if form.flow() != Flow::Next {
            self.control_transfers.push((self.end(), form));
        }
    }

    pub fn push_opaque(&mut self, opaque: Opaque, origin: Origin) -> InstId {
        let id = self.end();
        self.insts.push(Inst { kind: InstKind::Opaque, arguments: u32::MAX, origin });
        self.opaque.push((id, opaque));
        id
    }

    /// Takes back the last [`Program::push_opaque`], which nothing may have followed.
    pub fn pop_opaque(&mut self) {
        self.opaque.pop();
        self.insts.pop();
    }

    /// Replaces data, or instructions that nothing repeats. A second half must be replaced with its first.
    pub fn make_opaque(&mut self, changes: Vec<(InstId, Opaque)>) {
        for &(id, _) in &changes {
            let inst = &mut self.insts[id.index()];
            (inst.kind, inst.arguments) = (InstKind::Opaque, u32::MAX);
        }
        self.opaque.splice(..0, changes);
        self.opaque.sort_by_key(|&(id, _)| id);
        self.opaque.dedup_by_key(|&mut (id, _)| id);
        self.control_transfers.retain(|(id, _)| self.insts[id.index()].form().is_some());
    }

    /// Joins an instruction to the one before it, as the halves of a dual instruction.
    pub fn set_second_half(&mut self, id: InstId) {
        if let Some((form, count)) = self.insts[id.index()].form_and_operand_count() {
            self.insts[id.index()].kind = InstKind::SecondHalf(form, count);
        }
    }

    pub fn set_origins_from(&mut self, first: InstId, origin: Origin) {
        self.insts[first.index()..].iter_mut().for_each(|inst| inst.origin = origin);
    }

    pub fn set_origin(&mut self, id: InstId, origin: Origin) {
        self.insts[id.index()].origin = origin;
    }

    /// Moves the instructions that were pushed last, one for each place of the renumbering, to those places. There
    /// they follow the labels. None of them may transfer control, and the program may have no numeric jump.
    pub fn move_into_place(&mut self, renumbering: &Renumbering) {
        let (places, new_end) = (&renumbering.places, self.end());
        let old_end = self.len() - places.len();
        let (added, mut unmoved) = (self.insts[old_end..].to_vec(), old_end);
        for (index, (place, &inst)) in places.iter().zip(&added).enumerate().rev() {
            for old in (place.index()..unmoved).rev() {
                self.put(self.insts[old], old, old + index + 1);
            }
            self.put(inst, old_end + index, place.index() + index);
            unmoved = place.index();
        }
        let own = (self.control_transfers.iter_mut().map(|(id, _)| id))
            .chain(self.opaque.iter_mut().map(|(id, _)| id))
            .chain(self.facts.iter_mut().map(|(id, _)| id))
            .chain(self.destinations.iter_mut().map(|(id, _)| id));
        own.for_each(|id| *id = renumbering.new_id(*id));
        self.alignments.iter_mut().for_each(|(id, _)| *id = renumbering.first_before(*id));
        for label in &mut self.labels {
            if let Definition::Code(id) = &mut label.definition {
                *id = renumbering.first_before(*id);
            }
        }
        for Function { start, end, .. } in &mut self.functions {
            *start = renumbering.first_before(*start);
            *end = if end.index() == old_end { new_end } else { renumbering.first_before(*end) };
        }
    }

    fn put(&mut self, inst: Inst, old: usize, new: usize) {
        self.insts[new] = inst;
        if let Some(arguments) =
            self.arguments.get_mut(inst.arguments as usize).filter(|it| it.original.index() == old)
        {
            arguments.original = InstId(new as u32);
        }
    }

    pub fn clear_facts(&mut self) {
        self.facts.clear();
    }

    pub fn set_facts(&mut self, id: InstId, facts: AccessFacts) {
        insert(&mut self.facts, id, facts);
    }

    /// Says where a jump or a call through registers goes.
    pub fn set_destination(&mut self, id: InstId, label: LabelId) {
        insert(&mut self.destinations, id, label);
    }

    /// Puts the next instruction at a multiple of `bytes`, a power of two.
    pub fn align(&mut self, bytes: u32) {
        let (next, before) = (self.end(), look_up(&self.alignments, self.end()));
        insert(&mut self.alignments, next, bytes.max(before.unwrap_or(1)));
    }

    /// A new label with no place yet, whose name is these parts in a row. Names are not compared.
    pub fn add_label(&mut self, name: &[&str]) -> LabelId {
        let start = self.label_names.len() as u32;
        name.iter().for_each(|part| self.label_names.push_str(part));
        self.labels
            .push(Label { name: start..self.label_names.len() as u32, definition: Definition::Undefined });
        LabelId(self.labels.len() as u32 - 1)
    }

    pub fn define(&mut self, label: LabelId, definition: Definition) {
        self.labels[label.index()].definition = definition;
    }

    /// Puts a label before the next instruction.
    pub fn bind(&mut self, label: LabelId) {
        self.define(label, Definition::Code(self.end()));
    }

    /// The [`Operand::Text`] that stands for a reference.
    pub fn add_reference(&mut self, reference: Reference) -> Operand {
        self.references.push(reference);
        Operand::Text(self.references.len() as u32 - 1)
    }

    /// Makes room for the instructions that so many bytes of dense assembly hold.
    pub fn reserve_for(&mut self, bytes: usize) {
        self.reserve(bytes / 28, bytes / 20);
    }

    pub fn reserve(&mut self, instructions: usize, operands: usize) {
        self.insts.reserve(instructions);
        self.arguments.reserve(instructions);
        self.operands.reserve(operands);
    }

    pub fn add_expansion(&mut self, expansion: Expansion) -> ExpansionId {
        self.expansions.push(expansion);
        ExpansionId::new(self.expansions.len() - 1)
    }

    /// Only for an instruction that is never repeated.
    pub fn operand_mut(&mut self, id: InstId, index: usize) -> &mut Operand {
        self.operand_at(self.operand_id(id, index))
    }

    pub fn operand_id(&self, id: InstId, index: usize) -> OperandId {
        OperandId(self.arguments[self.insts[id.index()].arguments as usize].first_operand + index as u32)
    }

    /// As [`Program::operand_mut`], with no need to read the instruction.
    pub fn operand_at(&mut self, id: OperandId) -> &mut Operand {
        &mut self.operands[id.0 as usize]
    }

    pub fn reference_mut(&mut self, index: u32) -> &mut Reference {
        &mut self.references[index as usize]
    }

    /// Makes a function of all instructions since the last one ended, and puts `name` before them.
    pub fn end_function(&mut self, name: Option<LabelId>, kind: FunctionKind) -> &mut Function {
        let start = self.functions.last().map_or(InstId(0), |function| function.end);
        if let Some(name) = name {
            self.define(name, Definition::Code(start));
        }
        let function = Function { name, kind, start, end: self.end(), target: self.target, descriptor: None };
        self.functions.push_mut(function)
    }
}

fn look_up<T: Copy>(table: &[(InstId, T)], id: InstId) -> Option<T> {
    table.binary_search_by_key(&id, |&(id, _)| id).ok().map(|index| table[index].1)
}

fn insert<T>(table: &mut Vec<(InstId, T)>, id: InstId, value: T) {
    if table.last().is_none_or(|&(last, _)| last < id) {
        return table.push((id, value));
    }
    match table.binary_search_by_key(&id, |&(id, _)| id) {
        Ok(index) => table[index].1 = value,
        Err(index) => table.insert(index, (id, value)),
    }
}
