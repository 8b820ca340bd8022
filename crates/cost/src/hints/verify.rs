//! Follows all hints on a copy of the program, and drops those near which the checker then finds something new.

use std::collections::BTreeSet;

use wavefence_dataflow::TooComplex;
use wavefence_isa::{Modifiers, Wait};
use wavefence_machine::{Cfg, Definition, InstId, Program};
use wavefence_waitcnt::{Checker, Verdict};

use super::{Exchange, Hint};

/// No two instructions further apart than this can need wait states, so hints that far apart do not affect each other.
const MARGIN: u32 = 20;

/// A consumer, its producer, and the count or the distance that it lacks.
type Fault = (InstId, Option<InstId>, u8);

pub fn keep_safe(program: &Program, cfg: &Cfg, mut hints: Vec<Hint>) -> Result<Vec<Hint>, TooComplex> {
    hints.sort_by_key(|hint| hint.window().end);
    hints.dedup_by(|next, kept| next.window().start.0 < kept.window().end.0 + MARGIN);
    if hints.is_empty() {
        return Ok(hints);
    }
    let (changed, sources) = changed(program, &hints);
    let mut new =
        faults(&Checker::new(&changed, &Cfg::new(&changed), &[]).verdict()?, &|id| sources[id.index()]);
    if !new.is_empty() {
        new = &new - &faults(&Checker::new(program, cfg, &[]).verdict()?, &|id| id);
    }
    let mut is_safe = vec![true; hints.len()];
    let near = |start: u32, end: u32| {
        hints.partition_point(|it| it.window().end.0 <= start)
            ..hints.partition_point(|it| it.window().start.0 < end)
    };
    for (consumer, producer, _) in new {
        let ends = [Some(consumer), producer].into_iter().flatten();
        let mut blamed: Vec<_> =
            ends.flat_map(|id| near(id.0.saturating_sub(MARGIN), id.0 + MARGIN)).collect();
        if let Some(function) = program.function_at(consumer).filter(|_| blamed.is_empty()) {
            blamed.extend(near(function.start.0, function.end.0));
        }
        blamed.into_iter().for_each(|index| is_safe[index] = false);
    }
    Ok(hints.into_iter().zip(is_safe).filter_map(|(hint, is_safe)| is_safe.then_some(hint)).collect())
}

fn faults(verdict: &Verdict, source: &dyn Fn(InstId) -> InstId) -> BTreeSet<Fault> {
    let hazards = verdict
        .certain
        .hazards
        .iter()
        .chain(&verdict.possible)
        .chain(&verdict.all.pedantic)
        .map(|it| (it.consumer, it.producer, it.count));
    let violations = verdict.violations.iter().map(|it| (it.consumer, it.producer, it.needed));
    let workarounds = verdict.all.workarounds.iter().map(|&(id, _)| (id, None, 0));
    let all = hazards.chain(violations).chain(workarounds);
    all.map(|(consumer, producer, lack)| (source(consumer), producer.map(source), lack)).collect()
}

/// The program with the hints followed, and for each of its instructions the one that it was, or stands before.
fn changed(program: &Program, hints: &[Hint]) -> (Program, Vec<InstId>) {
    let mut slots: Vec<_> = program.ids().map(|id| (None, Some(id))).collect();
    for hint in hints {
        match *hint {
            Hint::Sink { exchange, .. } | Hint::Hoist { exchange, .. } => {
                let Exchange { start, middle, end } = exchange;
                slots[start.index()..end.index()].rotate_left(middle.index() - start.index());
            }
            Hint::Repeat { branch, counter, ref removed, .. } => {
                slots[branch.index()].0 = Some(Wait::on(counter, 0));
                removed.iter().for_each(|wait| slots[wait.index()].1 = None);
            }
        }
    }
    let (mut copy, mut sources, mut places) = (Program::new(program.target), Vec::new(), Vec::new());
    for (slot, (wait, source)) in program.ids().zip(slots) {
        places.push(copy.end());
        let origin = program.origin(source.unwrap_or(slot));
        for line in wait.iter().flat_map(|wait| wait.lines(&program.target)) {
            line.with_operands(|operands| copy.push(line.form, operands, &Modifiers::NONE, origin));
            sources.push(slot);
        }
        let Some(source) = source else { continue };
        let id = match (program.instruction(source), program.opaque(source)) {
            (Some(inst), _) => copy.push(inst.form, inst.operands, inst.modifiers, origin),
            (None, opaque) => {
                copy.push_opaque(opaque.unwrap_or(wavefence_machine::Opaque::Unreadable), origin)
            }
        };
        if program.is_second_half(source) {
            copy.set_second_half(id);
        }
        if let Some(label) = program.destination(source) {
            copy.set_destination(id, label);
        }
        sources.push(source);
    }
    places.push(copy.end());
    sources.push(program.end());
    for label in program.labels() {
        let definition = match program.definition(label) {
            Definition::Code(id) => Definition::Code(places[id.index()]),
            other => other,
        };
        let own = copy.add_label(&[program.label_name(label)]);
        copy.define(own, definition);
    }
    (copy.references, copy.expansions) = (program.references.clone(), program.expansions.clone());
    copy.functions = program.functions.clone();
    copy.functions
        .iter_mut()
        .for_each(|it| (it.start, it.end) = (places[it.start.index()], places[it.end.index()]));
    (copy, sources)
}
