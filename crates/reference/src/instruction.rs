//! All that is known of one mnemonic on one target.

use std::fmt;

use enumset::{EnumSet, EnumSetType};
use serde::{Deserialize, Serialize};
use wavefence_isa::{Class, Encoding, Flow, Form, Implicit, Modifier, Opcode, ProcessorSet, Target};

use crate::completion::{completions, counter_names};
use crate::names::{Synonyms, TARGETS, home_of, own_opcodes, resolve, rocroller_names, runs};
use crate::operand::operands;
use crate::words::distinct;
use crate::{
    Completion, Latency, ModifierEntry, OperandEntry, Spelling, Word, describe, explain_modifier,
    opcode_named,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instruction {
    pub name: String,
    /// Its other names on this target.
    pub aliases: Vec<String>,
    /// Those of the aliases that only rocRoller has, and the assembler refuses.
    pub rocroller_only: Vec<String>,
    pub description: String,
    pub unit: Unit,
    /// Every counter that some form of it raises. `completions` says which raises which.
    pub counters: Vec<String>,
    pub completions: Vec<Completion>,
    /// Whether it may send the wave elsewhere than to the next instruction: to the trap handler too.
    pub is_branch: bool,
    pub implicit_reads: Vec<String>,
    pub implicit_writes: Vec<String>,
    /// The least and the greatest immediate offset.
    pub offset_range: Option<(i64, i64)>,
    pub latency: Option<Latency>,
    /// Shortest first.
    pub forms: Vec<FormEntry>,
    pub modifiers: Vec<ModifierEntry>,
    /// The processors whose assembler takes this name, with neighbours joined.
    pub targets: String,
    /// What the same operation is called on each processor.
    pub spellings: Vec<Spelling>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormEntry {
    pub example: String,
    pub encoding: String,
    /// Of the example. A literal adds 4 or 8.
    pub bytes: u32,
    pub operands: Vec<OperandEntry>,
    pub modifiers: Vec<String>,
    /// The words of each of its encodings. Empty until [`Instruction::add_layouts`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub layouts: Vec<Vec<Word>>,
}

/// The groups in which instructions are listed.
#[derive(Debug, EnumSetType, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    Scalar,
    Control,
    Wait,
    ScalarMemory,
    Vector,
    Compare,
    Matrix,
    VectorMemory,
    Lds,
    Image,
    Cache,
    Export,
}

const WITHDRAWN: &str = "This processor lacks it: LLVM 22 assembles it by mistake, and LLVM 24 refuses it.";

/// Why a name has no entry on a target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Missing {
    pub name: String,
    pub processor: String,
    /// The processors that have it. Empty for a name that none has.
    pub targets: String,
    /// The newest processor whose own name it is.
    pub newest: Option<String>,
    /// What this target calls the operation.
    pub counterpart: Option<String>,
    /// Whether that does something a little different.
    pub counterpart_differs: bool,
}

/// The entry for a mnemonic or an alias, with or without its encoding suffix.
pub fn instruction(name: &str, target: &Target) -> Result<Instruction, Box<Missing>> {
    if let Some(opcode) = resolve(name, target) {
        let aliases = rocroller_names(opcode).chain(opcode.aliases(target).map(Opcode::name));
        return Ok(entry(opcode, aliases.collect(), target));
    }
    let opcode = opcode_named(name);
    let home = opcode.and_then(home_of);
    let counterpart = home.and_then(|(opcode, home)| Synonyms::new(opcode, home).on(target));
    Err(Box::new(Missing {
        name: opcode.map_or(name, |opcode| opcode.name()).into(),
        processor: target.processor.to_string(),
        targets: opcode.map(processors_of).unwrap_or_default(),
        newest: home.map(|(_, home)| home.processor.to_string()),
        counterpart: counterpart.map(|other| other.name.to_string()),
        counterpart_differs: counterpart.is_some_and(|other| other.differs),
    }))
}

/// In alphabetical order.
pub fn instructions(target: &Target) -> Vec<Instruction> {
    own_opcodes(target).into_iter().map(|(opcode, aliases)| entry(opcode, aliases, target)).collect()
}

fn entry(opcode: Opcode, aliases: Vec<&str>, target: &Target) -> Instruction {
    let forms = opcode.forms(target);
    let registers = |of: fn(Form) -> EnumSet<Implicit>| {
        let used = forms.clone().flat_map(of).collect::<EnumSet<_>>();
        used.iter().map(|implicit| implicit.register(target).to_string()).collect()
    };
    let modifier = |modifier: Modifier| {
        let form = forms.clone().find(|form| form.modifiers().contains(modifier));
        ModifierEntry {
            name: modifier.name().into(),
            meaning: explain_modifier(modifier, None, form, target),
        }
    };
    Instruction {
        name: opcode.to_string(),
        aliases: aliases.into_iter().map(String::from).collect(),
        rocroller_only: rocroller_names(opcode).map(String::from).collect(),
        description: match opcode.runs_on(target) {
            true => describe(opcode, target),
            false => format!("{} {WITHDRAWN}", describe(opcode, target)),
        },
        unit: Unit::of(opcode, target),
        counters: counter_names(opcode, target),
        completions: completions(opcode, target),
        is_branch: is_branch(opcode, target),
        implicit_reads: registers(Form::implicit_reads),
        implicit_writes: registers(Form::implicit_writes),
        offset_range: offset_range(opcode, target),
        latency: crate::latency::latency(opcode, target),
        forms: distinct(forms.clone().map(|form| FormEntry::of(form, target))),
        modifiers: forms
            .clone()
            .flat_map(Form::modifiers)
            .collect::<EnumSet<_>>()
            .iter()
            .map(modifier)
            .collect(),
        targets: processors_of(opcode),
        spellings: Synonyms::new(opcode, target).spellings(),
    }
}

/// The processors whose assembler takes a name, with neighbours joined.
pub fn processors_of(opcode: Opcode) -> String {
    let processors: ProcessorSet = opcode.processors().collect();
    runs(|index| processors.contains(TARGETS[index].processor))
}

pub(crate) fn is_branch(opcode: Opcode, target: &Target) -> bool {
    const TRAPS: [Opcode; 2] = [Opcode::known("s_trap"), Opcode::known("s_code_end")];
    TRAPS.contains(&opcode) || opcode.forms(target).any(|form| !matches!(form.flow(), Flow::Next | Flow::End))
}

pub(crate) fn offset_range(opcode: Opcode, target: &Target) -> Option<(i64, i64)> {
    let has_offset = |form: &Form| !form.is(Class::Smem) || form.slots().len() > 1;
    let range = |form: Form| match form.offset_range(target) {
        None => form.modifiers().contains(Modifier::Offset0).then_some((0, 255)),
        Some(range) => Some(range.into_inner()),
    };
    opcode.forms(target).filter(has_offset).find_map(range)
}

impl Instruction {
    /// Gives each form its bit fields, which takes the decoder's table.
    pub fn add_layouts(&mut self, target: &Target) {
        let forms = resolve(&self.name, target).into_iter().flat_map(|opcode| opcode.forms(target));
        let forms: Vec<_> = forms.map(|form| (form, FormEntry::of(form, target))).collect();
        for entry in &mut self.forms {
            let alike = forms.iter().filter(|(_, other)| other == entry);
            entry.layouts = distinct(alike.flat_map(|&(form, _)| crate::encoding::layouts(form, target)));
        }
    }

    /// The aliases, with a remark on those that do not assemble.
    pub fn marked_aliases(&self) -> Vec<String> {
        let remark = |alias| if self.rocroller_only.contains(alias) { " (only in rocRoller)" } else { "" };
        self.aliases.iter().map(|alias| format!("{alias}{}", remark(alias))).collect()
    }
}

impl FormEntry {
    pub fn of(form: Form, target: &Target) -> FormEntry {
        let (values, modifiers) = form.example(target);
        let mut example = String::new();
        form.write(&mut example, &values, &modifiers, target, |_, _| {});
        FormEntry {
            example,
            encoding: encoding(form),
            bytes: form.size(&values, target),
            operands: operands(form, &values),
            modifiers: form.modifiers().iter().map(|modifier| modifier.name().into()).collect(),
            layouts: Vec::new(),
        }
    }
}

pub(crate) fn encoding(form: Form) -> String {
    let base = match form.encoding() {
        Encoding::LdsDirect => "LDSDIR".into(),
        Encoding::Export => "EXP".into(),
        Encoding::Flat if form.is(Class::Global) => "GLOBAL".into(),
        Encoding::Flat if form.is(Class::Scratch) => "SCRATCH".into(),
        other => format!("{other:?}").to_uppercase(),
    };
    match () {
        () if form.modifiers().contains(Modifier::Dpp8) => base + " with DPP8",
        () if form.is(Class::Dpp) => base + " with DPP",
        () if form.is(Class::Sdwa) => base + " with SDWA",
        () => base,
    }
}

impl Unit {
    pub fn all() -> impl Iterator<Item = Unit> {
        EnumSet::all().iter()
    }

    pub fn label(self) -> &'static str {
        match self {
            Unit::Scalar => "scalar ALU",
            Unit::Control => "control",
            Unit::Wait => "wait",
            Unit::ScalarMemory => "scalar memory",
            Unit::Vector => "vector ALU",
            Unit::Compare => "vector compare",
            Unit::Matrix => "matrix",
            Unit::VectorMemory => "vector memory",
            Unit::Lds => "LDS",
            Unit::Image => "image",
            Unit::Cache => "cache control",
            Unit::Export => "export",
        }
    }

    pub(crate) fn of(opcode: Opcode, target: &Target) -> Unit {
        let is = |class| opcode.forms(target).any(|form| form.is(class));
        let by_class = [
            (Class::CacheControl, Unit::Cache),
            (Class::Wait, Unit::Wait),
            (Class::Smem, Unit::ScalarMemory),
            (Class::Compare, Unit::Compare),
            (Class::Mfma, Unit::Matrix),
            (Class::Wmma, Unit::Matrix),
            (Class::Valu, Unit::Vector),
            (Class::Ds, Unit::Lds),
            (Class::LdsParameter, Unit::Lds),
            (Class::Image, Unit::Image),
            (Class::Export, Unit::Export),
            (Class::BarrierSignal, Unit::Control),
        ];
        let is_control = |form: Form| form.encoding() == Encoding::Sopp || form.flow() != Flow::Next;
        match by_class.into_iter().find(|&(class, _)| is(class)) {
            Some((_, unit)) => unit,
            None if opcode.forms(target).any(is_control) => Unit::Control,
            None if is(Class::Salu) => Unit::Scalar,
            None => Unit::VectorMemory,
        }
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Missing { name, processor, targets, counterpart, .. } = self;
        match counterpart {
            _ if targets.is_empty() => write!(f, "no processor has an instruction `{name}`"),
            Some(other) if self.counterpart_differs => {
                write!(f, "{processor} has no {name}; its nearest is {other}")
            }
            Some(other) => write!(f, "{processor} has no {name}, and calls it {other}"),
            _ if self.newest.as_ref() == Some(processor) => {
                write!(f, "{processor} has no {name} in this wave size")
            }
            _ => write!(f, "{processor} has no {name}, which is on {targets}"),
        }
    }
}

impl std::error::Error for Missing {}
