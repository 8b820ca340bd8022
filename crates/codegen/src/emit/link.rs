//! Joins the functions and the variables of a module into one [`Program`].

use rustc_hash::FxHashMap;
use wavefence_isa::{Operand, Target};
use wavefence_machine::{
    DataSection, Definition, FunctionKind, InstId, LabelId, Program, Reference, Relocation,
};
use wavefence_text::{LineIndex, Span};

use super::data::{Content, Variable};
use super::{Kernel, MachineFunction, alignment_of};
use crate::explain::Explanation;
use crate::refusal::{Refusal, Result};

/// The most bytes of data that are stored. Zeros at the end of a section take none.
const MOST_DATA_BYTES: u64 = 64 << 20;

/// A compiled module, for the analyses and the emulator.
pub struct MachineModule {
    /// It has its waits and wait states, its kernels' descriptors and arguments, and its data. The origin of an
    /// instruction is its span in the IR. A call's destination is not recorded: each follows the calling convention.
    pub program: Program,
    /// In the order of the instructions.
    pub explanations: Vec<Explanation>,
    /// For each instruction, its line in the listing. Empty where none was printed.
    pub lines: Vec<u32>,
}

impl MachineModule {
    /// The program as a reader of its listing knows it, for messages about that text: each origin lies in `listing`,
    /// and what only the IR tells is forgotten.
    pub fn into_listed(self, listing: &str) -> Program {
        let (mut program, index) = (self.program, LineIndex::new(listing));
        for (id, line) in program.ids().zip(self.lines) {
            let line = index.span_of(line);
            let text = &listing[line.range()];
            let start = line.start + (text.len() - text.trim_start().len()) as u32;
            program.set_origin(id, Span { start, end: start + text.trim().len() as u32 }.into());
        }
        program.clear_facts();
        let undescribed = program.functions.iter_mut().filter(|it| it.descriptor.is_none());
        undescribed
            .filter(|it| it.kind == FunctionKind::Kernel)
            .for_each(|it| it.kind = FunctionKind::Shader);
        program
    }
}

pub struct Linker {
    module: MachineModule,
    symbols: FxHashMap<String, LabelId>,
    sections: FxHashMap<String, u32>,
    aliases: FxHashMap<LabelId, (LabelId, i64)>,
    stored_bytes: u64,
}

impl Linker {
    pub fn new(target: &Target) -> Linker {
        let module =
            MachineModule { program: Program::new(*target), explanations: Vec::new(), lines: Vec::new() };
        let (symbols, sections, aliases) = Default::default();
        Linker { module, symbols, sections, aliases, stored_bytes: 0 }
    }

    fn symbol(&mut self, name: &str) -> LabelId {
        *self.symbols.entry(name.into()).or_insert_with(|| self.module.program.add_label(&[name]))
    }

    fn section(&mut self, name: &str) -> u32 {
        let data = &mut self.module.program.data;
        *self.sections.entry(name.into()).or_insert_with(|| {
            data.push(DataSection { name: name.into(), ..DataSection::default() });
            data.len() as u32 - 1
        })
    }

    /// `lines` are those of its instructions in the listing.
    pub fn add_function(
        &mut self,
        name: &str,
        function: &MachineFunction,
        kernel: Option<&Kernel>,
        lines: impl Iterator<Item = u32>,
    ) {
        let (from, start) = (&function.program, self.module.program.end());
        let (name, moved) = (self.symbol(name), |id: InstId| InstId(start.0 + id.0));
        // Only inline assembly gives a function data of its own.
        let first_section = self.module.program.data.len() as u32;
        let labels: Vec<_> =
            from.labels().map(|label| self.import_label(from, label, start, first_section)).collect();
        let program = &mut self.module.program;
        program.data.extend(from.data.iter().cloned().map(|mut section| {
            section
                .references
                .iter_mut()
                .for_each(|(.., reference)| *reference = relabelled(reference, &labels));
            section
        }));
        let kind = from.functions[0].kind;
        program.align(alignment_of(kind));
        program.bind(name);
        let mut alignments = from.alignments.iter().peekable();
        for id in from.ids() {
            if let Some(&(_, bytes)) = alignments.next_if(|&&(aligned, _)| aligned == id) {
                program.align(bytes);
            }
            copy_instruction(from, id, program, &labels);
        }
        if !from.is_empty() {
            let added = program.end_function(Some(name), kind);
            (added.target, added.descriptor) =
                (from.target, kernel.map(|kernel| Box::new(kernel.descriptor())));
        }
        if kernel.is_some() {
            self.section(".rodata");
        }
        self.module.lines.extend(lines);
        self.module.explanations.extend(function.explanations.iter().cloned().map(|mut explanation| {
            explanation.why.renumber(moved);
            Explanation { inst: moved(explanation.inst), ..explanation }
        }));
    }

    fn import_label(&mut self, from: &Program, label: LabelId, start: InstId, first_section: u32) -> LabelId {
        let name = from.label_name(label);
        let definition = match from.definition(label) {
            Definition::Undefined => return self.symbol(name),
            Definition::Code(id) => Definition::Code(InstId(start.0 + id.0)),
            Definition::Data { section, offset } => {
                Definition::Data { section: first_section + section, offset }
            }
            lds @ Definition::Lds { .. } => lds,
        };
        let mut own = self.symbol(name);
        // A numbered label of inline assembly may be defined many times.
        if self.module.program.definition(own) != Definition::Undefined {
            own = self.module.program.add_label(&[name]);
        }
        self.module.program.define(own, definition);
        own
    }

    pub fn add_variable(&mut self, name: &str, variable: &Variable) -> Result<()> {
        let past_limit =
            |bytes: u64| Refusal::invalid(format!("the data exceeds the limit of {} MiB", bytes >> 20));
        let (label, index) = (self.symbol(name), self.section(variable.section.name()));
        let start = u64::from(self.module.program.data[index as usize].size).next_multiple_of(variable.align);
        let size = u32::try_from(start.saturating_add(variable.size)).map_err(|_| past_limit(1 << 32))?;
        self.module.program.data[index as usize].size = size;
        self.module.program.define(label, Definition::Data { section: index, offset: start as u32 });
        for piece in &variable.pieces {
            let (at, len) = (start + piece.offset, piece.len as usize);
            let bytes = match &piece.content {
                Content::Number(number) => &number.to_le_bytes()[..len],
                &Content::Bytes(bytes) => bytes,
                Content::Address(address) => {
                    let label = self.symbol(&address.symbol);
                    let reference =
                        Reference::Symbol { label, relocation: Relocation::Plain, addend: address.addend };
                    self.module.program.data[index as usize]
                        .references
                        .push((at as u32, len as u8, reference));
                    continue;
                }
            };
            let stored = &mut self.module.program.data[index as usize].bytes;
            self.stored_bytes += (at + piece.len).saturating_sub(stored.len() as u64);
            if self.stored_bytes > MOST_DATA_BYTES {
                return Err(past_limit(MOST_DATA_BYTES));
            }
            stored.resize(at as usize, 0);
            stored.extend_from_slice(bytes);
        }
        Ok(())
    }

    pub fn add_alias(&mut self, name: &str, target: &str, offset: i64) {
        let (alias, target) = (self.symbol(name), self.symbol(target));
        self.aliases.insert(alias, (target, offset));
    }

    /// A reference to an alias becomes one to its target.
    pub fn finish(mut self) -> MachineModule {
        /// Aliases may form a cycle.
        const LONGEST_CHAIN: usize = 64;
        let Program { references, data, .. } = &mut self.module.program;
        let in_data =
            data.iter_mut().flat_map(|section| &mut section.references).map(|(.., reference)| reference);
        for reference in references.iter_mut().chain(in_data) {
            let Reference::Symbol { label, addend, .. } = reference else { continue };
            for _ in 0..LONGEST_CHAIN {
                let Some(&(target, offset)) = self.aliases.get(label) else { break };
                (*label, *addend) = (target, addend.wrapping_add(offset));
            }
        }
        self.module
    }
}

/// `labels` has the label in `to` for each label of `from`.
fn copy_instruction(from: &Program, id: InstId, to: &mut Program, labels: &[LabelId]) {
    let Some(inst) = from.instruction(id) else {
        return from.opaque(id).into_iter().for_each(|opaque| _ = to.push_opaque(opaque, from.origin(id)));
    };
    let copy = to.push(inst.form, inst.operands, inst.modifiers, from.origin(id));
    for (index, &operand) in inst.operands.iter().enumerate() {
        *to.operand_mut(copy, index) = match operand {
            Operand::Label(label) => labels[label as usize].operand(),
            Operand::Text(reference) => to.add_reference(relabelled(from.reference(reference), labels)),
            _ => continue,
        };
    }
    if from.is_second_half(id) {
        to.set_second_half(copy);
    }
    if from.facts(id) != wavefence_machine::AccessFacts::UNKNOWN {
        to.set_facts(copy, from.facts(id));
    }
    if let Some(label) = from.destination(id) {
        to.set_destination(copy, labels[label.index()]);
    }
}

fn relabelled(reference: &Reference, labels: &[LabelId]) -> Reference {
    let mut reference = reference.clone();
    match &mut reference {
        Reference::Symbol { label, .. } => *label = labels[label.index()],
        Reference::Distance { to, from, .. } => (*to, *from) = (labels[to.index()], labels[from.index()]),
        Reference::Other(_) => {}
    }
    reference
}
