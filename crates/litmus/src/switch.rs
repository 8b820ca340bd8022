//! The waits, barriers, cache operations and cache bits of a text, each of which a comment can switch off.

use std::iter::repeat;

use serde::{Deserialize, Serialize};
use wavefence_isa::operation::{Control, MemoryKind};
use wavefence_isa::{Class, Form, Modifier, ModifierSyntax, Opcode, Operation, Syntax};
use wavefence_text::Edit;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch {
    pub line: u32,
    /// The instruction or the bit.
    pub label: String,
    pub kind: SwitchKind,
    pub is_on: bool,
    /// Turns it the other way.
    pub edit: Edit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SwitchKind {
    Wait,
    Barrier,
    /// A write-back or an invalidate.
    CacheOperation,
    CacheBit,
}

fn opcode_of(text: &str) -> Option<Opcode> {
    Opcode::named(text.split_whitespace().next()?)
}

fn kind_of(opcode: Opcode) -> Option<SwitchKind> {
    let waits_for_alu = |form: Form| form.slots().iter().any(|slot| slot.syntax == Syntax::Depctr);
    match opcode.operation() {
        Operation::Control(Control::Wait) if !opcode.all_forms().any(waits_for_alu) => Some(SwitchKind::Wait),
        Operation::Control(Control::Barrier | Control::BarrierSignal | Control::BarrierWait) => {
            Some(SwitchKind::Barrier)
        }
        Operation::Memory(memory) if matches!(memory.kind, MemoryKind::Cache(_)) => {
            Some(SwitchKind::CacheOperation)
        }
        _ => None,
    }
}

/// Whether a word of a line's code is one of its cache bits that bear on coherence.
fn is_bit(word: &str, code: &str) -> bool {
    let (name, has_value) = word.split_once(':').map_or((word, false), |(name, _)| (name, true));
    let Some(bit) = Modifier::named(name).filter(|&bit| Modifier::COHERENCE_BITS.contains(bit)) else {
        return false;
    };
    let opcodes = code.split([' ', '\t', ':']).filter_map(Opcode::named);
    let mut forms =
        opcodes.flat_map(|opcode| opcode.other_names().chain([opcode])).flat_map(Opcode::all_forms);
    has_value == (bit.syntax() == ModifierSyntax::Value)
        && match bit {
            // On an atomic these two ask for the old value, and say nothing of caches.
            Modifier::Glc | Modifier::Sc0 => !forms.any(|form| form.is(Class::Atomic)),
            // Elsewhere it is the register.
            Modifier::Scc => forms.any(|form| form.modifiers().contains(bit)),
            _ => true,
        }
}

/// In the order of the text.
pub fn switches(text: &str) -> Vec<Switch> {
    let mut found = Vec::new();
    for (whole, line) in text.split('\n').zip(1..).flat_map(|(it, line)| it.split('\r').zip(repeat(line))) {
        let mut add = |written: &str, label: &str, kind| {
            let (start, is_on) = ((written.as_ptr().addr() - text.as_ptr().addr()) as u32, written == label);
            let text = if is_on { format!("/*{label}*/") } else { label.into() };
            let edit = Edit { start, end: start + written.len() as u32, text };
            found.push(Switch { line, label: label.into(), kind, is_on, edit });
        };
        let code = whole.split(';').next().and_then(|it| it.split("//").next()).unwrap_or_default().trim();
        let labelled = code.split_once(':').filter(|(label, _)| !label.contains([' ', '\t']));
        let code = labelled.map_or(code, |(_, rest)| rest.trim_start());
        if let Some(kind) = opcode_of(uncommented(code)).and_then(kind_of)
            && !uncommented(code).contains("/*")
        {
            add(code, uncommented(code), kind);
            continue;
        }
        code.split_whitespace()
            .filter(|it| is_bit(uncommented(it), code))
            .for_each(|it| add(it, uncommented(it), SwitchKind::CacheBit));
    }
    found
}

fn uncommented(text: &str) -> &str {
    text.strip_prefix("/*").and_then(|it| it.strip_suffix("*/")).map_or(text, str::trim)
}
