//! Says in plain words why no form fits a line.

use std::fmt;

use enumset::EnumSet;

use crate::select::{DPP_CONTROLS, Fault, Line, RegisterFault, offset_position, register_fault};
use crate::slot::takes;
use crate::{
    Class, Feature, Form, Generation, Modifier, Opcode, Operand, Role, Slot, SourceModifier, Target,
};

/// Why [`select`](crate::select) found no form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    pub culprit: Culprit,
    pub message: String,
}

/// The part of the line that a [`Mismatch`] points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culprit {
    Mnemonic,
    /// Counted from 0.
    Operand(usize),
    Modifier(Modifier),
    /// The operands or modifiers together.
    Line,
}

#[cold]
pub(crate) fn explain(line: &Line) -> Mismatch {
    let (culprit, message) = match line.opcode.on(line.target) {
        Some(opcode) => nearest_miss(line, opcode),
        None => (Culprit::Mnemonic, absence(line.opcode, line.target)),
    };
    Mismatch { culprit, message }
}

fn absence(opcode: Opcode, target: &Target) -> String {
    let processor = target.processor;
    if opcode.processors().any(|other| other == processor) {
        return format!("{processor} has no `{opcode}` in wave{} mode", target.wave_size());
    }
    match opcode.counterpart(target) {
        Some(own) => format!("{processor} has no `{opcode}`: its name there is `{own}`"),
        None => format!("{processor} has no `{opcode}`"),
    }
}

fn nearest_miss(line: &Line, opcode: Opcode) -> (Culprit, String) {
    let (name, processor) = (line.opcode, line.target.processor);
    let mut misses: Vec<_> =
        opcode.forms(line.target).filter_map(|form| Some((line.fault(form)?, form))).collect();
    // Modifiers tell what the author meant: with `offen`, the address is at fault if it is `off`.
    let unmet = |form: Form| {
        (line.modifiers.present() - form.modifiers()) | (form.required_modifiers() - line.modifiers.present())
    };
    let suits = |&(fault, form): &(Fault, Form)| {
        fault > Fault::Count
            && unmet(form).is_empty()
            && form.is(Class::Dpp) == (line.modifiers.bits() & DPP_CONTROLS != 0)
    };
    if misses.iter().any(suits) && !line.modifiers.present().is_empty() {
        misses.retain(suits);
    }
    let nearest =
        misses.iter().rev().max_by_key(|&&(fault, form)| (fault, std::cmp::Reverse(unmet(form).len())));
    let Some(&(fault, form)) = nearest else { return (Culprit::Mnemonic, absence(name, line.target)) };
    let alike = || misses.iter().filter(|miss| miss.0 == fault).map(|miss| miss.1);
    let whole = |message: String| (Culprit::Line, message);
    match fault {
        Fault::Suffix => {
            (Culprit::Mnemonic, format!("`{name}` has no `{}` form on {processor}", line.suffix.text()))
        }
        Fault::Count => {
            let mut counts: Vec<_> = alike().map(|form| form.slots().len()).collect();
            counts.sort_unstable();
            counts.dedup();
            let noun = if counts == [1] { "operand" } else { "operands" };
            let counts = one_of(counts.iter().map(usize::to_string).collect());
            whole(format!("`{name}` takes {counts} {noun} on {processor}, not {}", line.operands.len()))
        }
        Fault::Operand(index) => {
            let slots: Vec<_> = alike().map(|form| form.slots()[index]).collect();
            (Culprit::Operand(index), operand_message(line, index, &slots))
        }
        Fault::Modifiers => modifier_message(line, opcode, form),
        Fault::Returning if form.is(Class::Returns) => {
            whole(format!("`{name}` needs `th:TH_ATOMIC_RETURN` to return a value"))
        }
        Fault::Returning => {
            (Culprit::Modifier(Modifier::Th), format!("`{name}` needs a destination to return a value"))
        }
        Fault::DppControl => {
            whole("a DPP instruction takes one lane pattern, such as `quad_perm` or `row_shl`".into())
        }
        Fault::Offset => {
            let range = form.offset_range(line.target).unwrap_or(0..=0);
            let culprit = match line.modifiers.has(Modifier::Offset) {
                true => Culprit::Modifier(Modifier::Offset),
                false => Culprit::Operand(offset_position(form).unwrap_or(0)),
            };
            (
                culprit,
                format!(
                    "the offset of `{name}` must be from {} to {} on {processor}",
                    range.start(),
                    range.end()
                ),
            )
        }
        Fault::ImageData => {
            let width = form.image_data_width(line.modifiers, line.target).unwrap_or(0);
            (Culprit::Operand(0), format!("`dmask`, `d16` and `tfe` ask for {}", registers(width, "VGPR")))
        }
        Fault::ImageAddress => {
            let width = form.image_address_width(line.modifiers, line.target).unwrap_or(0);
            let list = if width > 1 && line.target.generation >= Generation::Gfx12 {
                ", as a list in brackets"
            } else {
                ""
            };
            (
                Culprit::Operand(1),
                format!("`dim` and `a16` ask for an address of {}{list}", registers(width, "VGPR")),
            )
        }
        Fault::MatrixFormat => {
            whole(format!("the formats that `{name}` names do not fit the widths of its A and B"))
        }
        Fault::OutputScale => {
            (Culprit::Modifier(Modifier::Div), "`mul` and `div` cannot stand together".into())
        }
        Fault::Overlap => {
            (Culprit::Operand(3), "C must be the same registers as the result, or none of them".into())
        }
        Fault::RegisterFiles => whole(format!("the data of `{name}` must be all in VGPRs or all in AGPRs")),
        Fault::Literals => whole("an instruction can hold only one literal constant".into()),
        Fault::ConstantBus => whole(format!(
            "`{name}` reads too many SGPRs and literals: the constant bus of {processor} carries {}",
            form.constant_bus_limit(line.target)
        )),
    }
}

fn modifier_message(line: &Line, opcode: Opcode, form: Form) -> (Culprit, String) {
    let (name, processor, present) = (line.opcode, line.target.processor, line.modifiers.present());
    let ever: EnumSet<Modifier> = opcode.forms(line.target).flat_map(Form::modifiers).collect();
    if let Some(modifier) = (present - ever).iter().next() {
        return (
            Culprit::Modifier(modifier),
            format!("`{name}` takes no `{}` on {processor}", modifier.name()),
        );
    }
    if let Some(modifier) = (present - form.modifiers()).iter().next() {
        let message = format!("`{name}` takes no `{}` with these operands and modifiers", modifier.name());
        return (Culprit::Modifier(modifier), message);
    }
    let missing: Vec<_> = (form.required_modifiers() - present).iter().map(Modifier::name).collect();
    (Culprit::Line, format!("`{name}` needs `{}` with these operands", missing.join(" ")))
}

fn operand_message(line: &Line, index: usize, slots: &[Slot]) -> String {
    let (target, operand) = (line.target, line.operands[index]);
    let processor = target.processor;
    let place = format!("operand {} of `{}`", index + 1, line.opcode);
    let taken = slots.iter().fold(0, |taken, slot| taken | slot.takes);
    if let Some(range) = operand.as_register() {
        match register_fault(range, target) {
            Some(RegisterFault::Beyond(0)) => return format!("{processor} has no `{range}`"),
            Some(RegisterFault::Beyond(count)) => {
                return format!(
                    "{processor} has no `{range}`: the last is `{}{}`",
                    range.file.name(),
                    count - 1
                );
            }
            Some(RegisterFault::Alignment(to)) => {
                return format!("`{range}` must start at a multiple of {to}");
            }
            None => {}
        }
        let has_width = slots.iter().any(|slot| slot.width == range.len || slot.width == 0);
        let is_odd = range.file.is_vector() && range.len > 1 && range.first % 2 == 1;
        if has_width && is_odd && taken & takes::VGPR != 0 && taken & takes::ODD_TUPLE == 0 {
            return format!("`{range}` must start at an even register on {processor}");
        }
        if has_width
            && range.first >= 128
            && taken & (takes::VGPR | takes::HALF) != 0
            && taken & takes::HIGH_VGPR == 0
        {
            return format!("{place} must be below v128 in this encoding");
        }
    }
    if let Operand::Special { source, .. } = operand
        && !target.has_source(source)
    {
        return format!("{processor} has no `{}`", source.name());
    }
    let modifiers = [
        (SourceModifier::Neg, takes::NEG, "neg"),
        (SourceModifier::Abs, takes::ABS, "abs"),
        (SourceModifier::Sext, takes::SEXT, "sext"),
    ];
    if let Some((.., name)) =
        modifiers.iter().find(|row| operand.modifiers().contains(row.0) && taken & row.1 == 0)
    {
        return format!("{place} takes no `{name}`");
    }
    let mut expected = Vec::new();
    for choice in slots.iter().flat_map(Slot::choices) {
        if !expected.contains(&choice) {
            expected.push(choice);
        }
    }
    let has_two_wave_sizes = processor.modes().contains(Feature::Wavefrontsize64);
    let mode = match slots.iter().any(|slot| slot.role == Role::LaneMask) && has_two_wave_sizes {
        true => format!(" in wave{} mode", target.wave_size()),
        false => String::new(),
    };
    format!("{place} must be {}{mode}", one_of(expected))
}

impl Slot {
    /// What may stand here, in words: `2 VGPRs`, `an inline constant`.
    pub fn choices(&self) -> Vec<String> {
        let has = |kind| self.takes & kind != 0;
        let vcc = if self.width == 2 { "`vcc`" } else { "`vcc_lo`" };
        let constant = match self.number {
            _ if has(takes::LONG_LITERAL) => "a constant",
            _ if self.is_16_bit() => "a 16-bit constant",
            _ => "a 32-bit constant",
        };
        let immediate =
            if self.role == Role::BranchTarget { "a label" } else { "an integer that fits its field" };
        [
            (has(takes::VGPR), registers(self.width, "VGPR")),
            (has(takes::HALF), "half a VGPR".into()),
            (has(takes::AGPR), registers(self.width, "AGPR")),
            (has(takes::SGPR), registers(self.width, "SGPR")),
            (has(takes::VCC) && !has(takes::SGPR), vcc.into()),
            (has(takes::M0) && !has(takes::SGPR), "`m0`".into()),
            (has(takes::NULL) && !has(takes::SGPR | takes::EXPORT), "`null`".into()),
            (has(takes::LIST), "a list of VGPRs".into()),
            (has(takes::LITERAL), constant.into()),
            (has(takes::INLINE) && !has(takes::LITERAL), "an inline constant".into()),
            (has(takes::IMMEDIATE), immediate.into()),
            (has(takes::OFF), "`off`".into()),
            (has(takes::EXPORT), "an export target".into()),
            (has(takes::ATTRIBUTE), "an attribute such as `attr0.x`".into()),
            (has(takes::PARAMETER), "one of `p0`, `p10` and `p20`".into()),
        ]
        .into_iter()
        .filter_map(|(taken, text)| taken.then_some(text))
        .collect()
    }
}

fn registers(width: u8, file: &str) -> String {
    match width {
        0 => format!("{file}s"),
        1 => format!("one {file}"),
        _ => format!("{width} {file}s"),
    }
}

fn one_of(mut choices: Vec<String>) -> String {
    let last = choices.pop().unwrap_or_default();
    if choices.is_empty() { last } else { format!("{} or {last}", choices.join(", ")) }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Mismatch {}
