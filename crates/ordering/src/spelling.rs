//! The pieces of a sound release and acquire, as text for a target.

use wavefence_isa::caches::{CacheOperation, Policy, Scope};
use wavefence_isa::{Counter, Modifier, Modifiers, Opcode, Operand, Suffix, Target, Wait, select};
use wavefence_machine::Instruction;

use crate::step::{invalidates, is_unordered, write_back};

/// Whether a word of a statement is a bit such as `glc`, `sc1` or `scope:SCOPE_DEV`.
pub fn is_coherence_bit(word: &str) -> bool {
    let name = word.split(':').next().unwrap_or(word).to_ascii_lowercase();
    Modifier::named(&name).is_some_and(|bit| Modifier::COHERENCE_BITS.contains(bit))
}

pub(crate) fn modifiers_of(policy: Option<Policy>) -> Modifiers {
    let mut modifiers = Modifiers::NONE;
    policy.inspect(|policy| policy.set(&mut modifiers));
    modifiers
}

/// `None` where the target has no such instruction.
pub(crate) fn statement(
    opcode: Opcode,
    operands: &[Operand],
    modifiers: &Modifiers,
    target: &Target,
) -> Option<String> {
    let (form, mut text) = (select(opcode, Suffix::None, operands, modifiers, target).ok()?, String::new());
    form.write(&mut text, operands, modifiers, target, |_, _| {});
    Some(text)
}

/// A policy's bits as this instruction spells them, if it can have them.
pub(crate) fn bits(inst: Instruction, policy: Policy, target: &Target) -> Option<String> {
    if !policy.bits.iter().all(|&(bit, _)| inst.form.modifiers().contains(bit)) {
        return None;
    }
    let mut text = String::new();
    inst.form.write(&mut text, inst.operands, &modifiers_of(Some(policy)), target, |_, _| {});
    Some(text.split(' ').filter(|word| is_coherence_bit(word)).collect::<Vec<_>>().join(" "))
}

pub(crate) fn operation(operation: &CacheOperation, target: &Target) -> String {
    let text = statement(operation.opcode, &[], &modifiers_of(Some(operation.policy)), target);
    text.unwrap_or_else(|| operation.opcode.to_string())
}

pub(crate) fn drain(counters: &[Counter], target: &Target) -> Vec<String> {
    let mut wait = Wait::default();
    counters.iter().for_each(|&counter| wait.tighten(counter, 0));
    wait.lines(target).iter().map(|line| line.text(target)).collect()
}

/// What makes the wave's earlier stores available to a scope.
pub(crate) fn release(scope: Scope, target: &Target) -> Vec<String> {
    let wait = drain(&[target.store_counter()], target);
    let before = if is_unordered(scope, target) { wait.clone() } else { Vec::new() };
    before.into_iter().chain(write_back(scope, target).map(|it| operation(&it, target))).chain(wait).collect()
}

/// What makes a scope's stores visible, once the flag has arrived.
pub(crate) fn acquire(scope: Scope, target: &Target) -> Vec<String> {
    let after =
        if is_unordered(scope, target) { drain(&[target.load_counter()], target) } else { Vec::new() };
    invalidates(scope, target).iter().map(|it| operation(it, target)).chain(after).collect()
}
