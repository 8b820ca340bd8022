//! Findings: the analysis's decisions with their places, words and edits.

use std::collections::BTreeMap;
use std::fmt::Write;

use wavefence_hazards::{Grade, Mitigation, Violation};
use wavefence_isa::Counter;
use wavefence_machine::{ExpansionKind, InstId, Opaque};
use wavefence_repair::{Purpose, Remedy, Repair};
use wavefence_text::Span;
use wavefence_waitcnt::{Advice, Gap, Hazard, Hint, Rule, Verdict, Workaround};

use wavefence_workgroup::NoteSubject;

use super::{Subject, barrier_for, edits_of};
use crate::{Finding, FindingKind, Label, SourceLine, counted, mnemonic_at};

/// Past this many, the certain waits are kept before the rest.
pub(super) const MOST_FINDINGS: usize = 100_000;
/// Later findings have no edits of their own.
pub(super) const MOST_WITH_EDITS: usize = 1000;
/// Fewer have where there are many numeric jumps, since each finding may have to mend them all.
const MOST_MENDED_JUMPS: usize = 500_000;
/// The most branches of a path, and the most macro calls, that are pointed at.
const MOST_STEPS: usize = 6;

/// What makes two findings one: a macro's line has the same fault in many expansions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Topic<'t> {
    span: Span,
    counter: Option<Counter>,
    ignored: Option<&'t str>,
}

/// The faults of one topic.
#[derive(Default)]
struct Group {
    remedies: Vec<Remedy>,
    /// The workarounds that must follow its wait.
    sequel: Vec<Remedy>,
}

impl Subject<'_> {
    /// In the order of the text. There are at most one more than [`MOST_FINDINGS`].
    pub(super) fn findings(&self, verdict: &Verdict, hints: &[Hint], pedantic: bool) -> Vec<Finding> {
        let program = &self.parsed.program;
        let topic = |id, counter| Topic {
            span: program.origin(id).span,
            counter,
            ignored: self.ignores.reason(program, id),
        };
        let mut groups = BTreeMap::<Topic, Group>::new();
        let pedantic_hazards = verdict.all.pedantic.iter().filter(|_| pedantic);
        for hazard in verdict.certain.hazards.iter().chain(&verdict.possible).chain(pedantic_hazards) {
            if groups.len() > MOST_FINDINGS {
                break;
            }
            let group = groups.entry(topic(hazard.consumer, Some(hazard.counter))).or_default();
            group.remedies.push(Remedy::Wait(hazard.clone()));
        }
        for &(id, workaround) in &verdict.certain.workarounds {
            if groups.len() > MOST_FINDINGS {
                break;
            }
            let drains_for_it = |remedy: &Remedy| matches!(remedy, Remedy::Wait(it) if it.subject == wavefence_waitcnt::Subject::Rule(Rule::Vccz));
            let wait = groups.get_mut(&topic(id, Some(program.target.scalar_counter())));
            match wait.filter(|group| {
                workaround == Workaround::VcczCorrupt && group.remedies.iter().any(drains_for_it)
            }) {
                Some(group) => group.sequel.extend(self.editor.mitigation(id, workaround)),
                None => {
                    let group = groups.entry(topic(id, None)).or_default();
                    group.remedies.push(Remedy::Workaround(id, workaround));
                    group.sequel.extend(self.editor.mitigation(id, workaround));
                }
            }
        }
        for violation in verdict.violations.iter().filter(|it| pedantic || it.grade != Grade::Pedantic) {
            if groups.len() > MOST_FINDINGS {
                break;
            }
            let group = groups.entry(topic(violation.consumer, None)).or_default();
            group.remedies.push(Remedy::Padding(violation.clone()));
        }
        let with_edits = MOST_WITH_EDITS.min(1 + MOST_MENDED_JUMPS / (1 + program.numeric_jumps.len()));
        let mut findings = Vec::new();
        for (topic, group) in groups {
            let mut finding = self.of_group(&group.remedies);
            finding.ignored = topic.ignored.map(str::to_owned);
            if findings.len() < with_edits && topic.ignored.is_none() {
                self.add_edits(&mut finding, &[group.remedies, group.sequel].concat());
            }
            findings.push(finding);
        }
        // A line that was not understood has its error, and a run of data is one gap.
        let is_data = |id| matches!(program.opaque(id), Some(Opaque::Data { .. }));
        let goes_on = |id: InstId| {
            let before = InstId(id.0.saturating_sub(1));
            id != before
                && is_data(id)
                && is_data(before)
                && topic(before, None).ignored == topic(id, None).ignored
        };
        let gaps = verdict.all.gaps.iter().filter(|gap| gap.1 != Gap::Unreadable && !goes_on(gap.0));
        let gaps: BTreeMap<Topic, (InstId, Gap)> = gaps.rev().map(|&gap| (topic(gap.0, None), gap)).collect();
        for (topic, (id, gap)) in gaps.into_iter().take(MOST_FINDINGS + 1 - findings.len()) {
            let finding = self.finding(FindingKind::Gap, gap.rule().name(), id, gap.explain().to_owned());
            findings.push(Finding { ignored: topic.ignored.map(str::to_owned), ..finding });
        }
        for hint in hints.iter().take(MOST_FINDINGS + 1 - findings.len()) {
            let (mut finding, remedy) = self.of_hint(hint, hints);
            if findings.len() < with_edits {
                self.add_edits(&mut finding, &[remedy]);
            }
            findings.push(finding);
        }
        for note in self.outcome.map(|it| it.notes(&|id| self.place(id))).unwrap_or_default() {
            let found = crate::workgroup::finding(&note, program, self.locator);
            let Finding { kernel, address, source, .. } =
                self.finding(found.kind, note.rule, note.inst, String::new());
            let mut finding = Finding { kernel, address, source, ..found };
            self.point_at_calls(&mut finding, note.inst, "");
            let mut insts = [note.inst].into_iter().chain(note.related.first().map(|label| label.0));
            finding.ignored = insts.find_map(|id| self.ignores.reason(program, id)).map(str::to_owned);
            if let NoteSubject::Race(race) = &note.subject {
                barrier_for(race).into_iter().for_each(|remedy| self.add_edits(&mut finding, &[remedy]));
            }
            findings.push(finding);
        }
        findings.extend(self.ordering_findings().take((MOST_FINDINGS + 1).saturating_sub(findings.len())));
        findings.sort_by(|a, b| (&a.at.file, a.at.start).cmp(&(&b.at.file, b.at.start)));
        findings
    }

    /// How many more findings there are with the pedantic ones, those that are ignored aside.
    pub(super) fn count_pedantic(&self, verdict: &Verdict) -> usize {
        let program = &self.parsed.program;
        let hazards = verdict.certain.hazards.iter().chain(&verdict.possible).chain(&verdict.all.pedantic);
        let hazards = hazards.map(|it| (it.consumer, Some(it.counter), it.grade()));
        let faults = hazards.chain(verdict.violations.iter().map(|it| (it.consumer, None, it.grade)));
        let mut topics: Vec<_> = (faults.filter(|&(id, ..)| self.ignores.reason(program, id).is_none()))
            .map(|(id, counter, grade)| (program.origin(id).span, counter, grade))
            .collect();
        topics.sort_unstable();
        topics.dedup_by_key(|&mut (span, counter, _)| (span, counter));
        topics.iter().filter(|&&(.., grade)| grade == Grade::Pedantic).count()
    }

    pub(super) fn finding(&self, kind: FindingKind, rule: &str, id: InstId, message: String) -> Finding {
        let program = &self.parsed.program;
        let at = self.locator.location(program.origin(id).span);
        let mut finding = Finding {
            rule: Some(rule.to_owned()),
            kernel: program
                .function_at(id)
                .and_then(|function| Some(program.label_name(function.name?).to_owned())),
            address: self.parsed.address(id),
            mnemonic: mnemonic_at(program, id),
            source: SourceLine::of(program, id),
            ..Finding::new(kind, at, message)
        };
        self.point_at_calls(&mut finding, id, "");
        finding
    }

    /// The strictest of the certain faults speaks for the rest.
    fn of_group(&self, remedies: &[Remedy]) -> Finding {
        let rank = |remedy: &&Remedy| match remedy {
            Remedy::Wait(hazard) => (hazard.grade(), hazard.count),
            Remedy::Padding(Violation {
                mitigation: Mitigation::Nops(count) | Mitigation::VectorNops(count),
                grade,
                ..
            }) => (*grade, u8::MAX - count),
            Remedy::Padding(violation) => (violation.grade, u8::MAX),
            _ => (Grade::Error, u8::MAX),
        };
        let first = remedies.iter().min_by_key(rank).unwrap_or(&remedies[0]);
        let mut finding = match first {
            Remedy::Wait(hazard) => self.of_hazard(hazard),
            Remedy::Padding(violation) => self.of_shortfall(violation),
            &Remedy::Workaround(id, workaround) => {
                let message = first.explain(|id| self.place(id));
                self.finding(FindingKind::MissingWaitState, workaround.rule().name(), id, message)
            }
            Remedy::Barrier { .. }
            | Remedy::Ordering { .. }
            | Remedy::Drain { .. }
            | Remedy::Remove(_)
            | Remedy::Loosen { .. } => {
                unreachable!("a group holds waits, padding and workarounds")
            }
        };
        let strictest = remedies.iter().min_by_key(|remedy| rank(remedy).1);
        if let Some(Remedy::Wait(stricter)) = strictest.filter(|it| rank(it).1 < rank(&first).1) {
            let why = stricter.explain(|id| self.place(id));
            let _ = write!(
                finding.message,
                ". It may even need {}: {why}",
                spelled(stricter.counter, stricter.count)
            );
        }
        let mut places: Vec<_> = remedies.iter().map(Remedy::place).collect();
        places.sort_unstable();
        places.dedup();
        finding.other_expansions = places.len() as u32 - 1;
        if places.len() > 1 {
            let others = counted(places.len() - 1, "other expansion", "other expansions");
            let _ = write!(finding.message, " (also in {others})");
        }
        finding
    }

    fn of_hazard(&self, hazard: &Hazard) -> Finding {
        let (kind, verb) = match hazard.doubt {
            None => (FindingKind::MissingWait, "needs"),
            Some(_) => (FindingKind::PossibleMissingWait, "may need"),
        };
        let why = hazard.explain(|id| self.place(id));
        let witness = self.outcome.and_then(|it| it.describe_witness(hazard, &|id| self.place(id)));
        let message =
            format!("{verb} {}: {why}{}", spelled(hazard.counter, hazard.count), witness.unwrap_or_default());
        let mut finding = Finding {
            level: hazard.grade().into(),
            counter: Some(hazard.counter.name().to_owned()),
            count: Some(hazard.count),
            register: hazard.subject.register().map(|register| register.to_string()),
            age: hazard.queue.map(|_| hazard.age),
            ..self.finding(kind, hazard.rule().name(), hazard.consumer, message)
        };
        if let Some(producer) = hazard.producer {
            self.point_at_producer(&mut finding, hazard.consumer, producer, hazard.producer_role());
        }
        for turn in hazard
            .path
            .branches
            .iter()
            .filter(|turn| Some(turn.branch) != hazard.path.loops_at)
            .take(MOST_STEPS)
        {
            let message =
                if turn.taken { "when this branch is taken" } else { "when this branch is not taken" };
            self.point_at(&mut finding, turn.branch, message.to_owned());
        }
        if let Some(end) = hazard.path.loops_at {
            self.point_at(&mut finding, end, "when the loop goes round from here".to_owned());
        }
        if let wavefence_waitcnt::Subject::Barrier { later, .. } = hazard.subject {
            self.point_at(&mut finding, later, "another wave may be here by then".to_owned());
        }
        finding
    }

    fn of_shortfall(&self, violation: &Violation) -> Finding {
        let message = violation.explain(|id| self.place(id));
        let kind = if violation.grade != Grade::Error {
            FindingKind::PossibleMissingWaitState
        } else {
            FindingKind::MissingWaitState
        };
        let mut finding = self.finding(kind, violation.rule.name(), violation.consumer, message);
        finding.level = violation.grade.into();
        finding.register = violation.register.map(|register| register.to_string());
        let mut role = "too close to this".to_owned();
        if let Mitigation::Nops(missing) | Mitigation::VectorNops(missing) = violation.mitigation {
            (finding.count, finding.age) = (Some(missing), Some(violation.needed.saturating_sub(missing)));
            role = format!("{missing} too few after this");
        }
        if let Some(producer) = violation.producer {
            self.point_at_producer(&mut finding, violation.consumer, producer, role);
        }
        finding
    }

    fn of_hint(&self, hint: &Hint, all: &[Hint]) -> (Finding, Remedy) {
        let message = hint.explain(|id| self.place(id));
        match hint.advice {
            Advice::Idle { .. } => {
                let kind = FindingKind::RedundantWait;
                (self.finding(kind, kind.name(), hint.wait, message), Remedy::Remove(hint.wait))
            }
            Advice::Strict { counter, count, needed, relies_on } => {
                let kind = FindingKind::StrictWait;
                let mut finding = self.finding(kind, kind.name(), hint.wait, message);
                (finding.counter, finding.count) = (Some(counter.name().to_owned()), Some(count));
                if let Some(needed) = needed {
                    self.point_at_producer(
                        &mut finding,
                        hint.wait,
                        needed,
                        "the newest that is needed".to_owned(),
                    );
                }
                if let Some(later) = relies_on {
                    let span = |id| self.parsed.program.origin(id).span;
                    let first = all.partition_point(|other| span(other.wait) < span(later));
                    let is_idle =
                        |it: &Hint| span(it.wait) == span(later) && matches!(it.advice, Advice::Idle { .. });
                    if all.get(first).is_some_and(is_idle) {
                        finding.message +=
                            ", which is then no longer redundant: follow one hint or the other";
                    }
                    self.point_at(&mut finding, later, "this wait completes the rest".to_owned());
                }
                (finding, Remedy::Loosen { wait: hint.wait, counter, count })
            }
        }
    }

    pub(super) fn point_at(&self, finding: &mut Finding, id: InstId, message: String) {
        finding
            .related
            .push(Label { at: self.locator.location(self.parsed.program.origin(id).span), message });
    }

    pub(super) fn point_at_producer(
        &self,
        finding: &mut Finding,
        consumer: InstId,
        producer: InstId,
        role: String,
    ) {
        let origin = |id| self.parsed.program.origin(id);
        finding.producer_line = Some(self.locator.line(origin(producer).span.start).1);
        finding.producer_mnemonic = mnemonic_at(&self.parsed.program, producer);
        let calls = std::mem::take(&mut finding.related);
        self.point_at(finding, producer, role);
        if origin(producer).expansion != origin(consumer).expansion {
            self.point_at_calls(finding, producer, "that is ");
            finding.related.retain(|label| {
                !calls.iter().any(|call| call.at == label.at && label.message.ends_with(&call.message))
            });
        }
        finding.related.extend(calls);
    }

    fn point_at_calls(&self, finding: &mut Finding, id: InstId, lead: &str) {
        let chain = self.parsed.program.call_chain(self.parsed.program.origin(id));
        let skipped = chain.clone().count().saturating_sub(MOST_STEPS);
        for expansion in chain.skip(skipped) {
            let message = match expansion.kind {
                ExpansionKind::Macro { name } => {
                    format!("{lead}in this call of `{}`", self.parsed.sources.text(name))
                }
                ExpansionKind::Repeat { trip } => format!("{lead}in repetition {}", trip + 1),
                ExpansionKind::Include => format!("{lead}in this included file"),
            };
            finding.related.push(Label { at: self.locator.location(expansion.call.span), message });
        }
    }

    pub(super) fn add_edits(&self, finding: &mut Finding, remedies: &[Remedy]) {
        let repair = self.editor.repair(remedies);
        if let Some(&(_, obstacle)) = repair.left.first() {
            finding.help = Some(format!("`fix` leaves this: {}", self.why_not(obstacle)));
        } else {
            finding.help = self.help(&repair);
            finding.edits = edits_of(repair);
        }
    }

    /// The changes in words.
    fn help(&self, repair: &Repair) -> Option<String> {
        let own = repair.changes.iter().filter(|change| matches!(change.purpose, Purpose::Remedies(_)));
        let mut steps: Vec<String> = (own.take(MOST_STEPS))
            .map(|change| match (self.locator.line(change.span.start).1, change.text.trim()) {
                (line, "") => format!("remove the wait on line {line}"),
                (line, text) if change.span.start == change.span.end => {
                    format!("add `{text}` before line {line}")
                }
                (line, text) => format!("change line {line} to `{text}`"),
            })
            .collect();
        let has = |purpose| repair.changes.iter().any(|change| change.purpose == purpose);
        steps.extend(has(Purpose::Clause).then(|| "split the clause".to_owned()));
        steps.extend(has(Purpose::Jump).then(|| "mend the numeric jumps across it".to_owned()));
        (!steps.is_empty()).then(|| steps.join(", and "))
    }
}

fn spelled(counter: Counter, count: u8) -> String {
    format!("{}({count})", counter.name())
}
