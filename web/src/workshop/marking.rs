//! Marks the answer to an exercise. The outcome that is asked about must be gone, and by the means that the lesson teaches.

use std::collections::{BTreeMap, BTreeSet};

use wavefence_core::Language;
use wavefence_core::litmus::{Exploration, Step, StepKind, SwitchKind, Test, Verdict, litmus, switches};

use super::changes::{Change, fixed_words};
use super::{Lesson, Specimen, former, request};

pub(super) fn explore(source: &str, mcpu: &str) -> Result<Exploration, String> {
    let found = litmus(&request(source, mcpu), None);
    let error = found.report.diagnostics.first().map_or("", |it| &it.message);
    found.exploration.ok_or_else(|| format!("It does not run on {mcpu}: {error}."))
}

/// Each location of a test, with its initial value.
fn locations(found: &Exploration) -> BTreeMap<&str, u64> {
    let start = found.outcomes.iter().find_map(|it| it.trace.first());
    start.iter().flat_map(|it| it.contents.iter().flatten()).map(|it| (&*it.location, it.value)).collect()
}

/// The ways in which the machine can end, in every observed value and all of memory, when memory starts with `initial`.
fn endings(
    source: &str,
    mcpu: &str,
    initial: &BTreeMap<&str, u64>,
) -> Result<BTreeSet<Vec<Option<u64>>>, String> {
    let headers: String =
        initial.iter().map(|(name, value)| format!("\n; init: {name}={value}\n; show: {name}")).collect();
    let found = explore(&format!("{source}{headers}\n"), mcpu)?;
    Ok(found.outcomes.into_iter().filter(|it| it.machine == Verdict::Allowed).map(|it| it.values).collect())
}

/// A wave that has ended holds no barrier up, so an answer with one too few can work here and fail in a loop.
fn check_barriers(answer: &str, found: &Exploration) -> Result<(), String> {
    let barriers = switches(answer).into_iter().filter(|it| it.kind == SwitchKind::Barrier);
    let lines: Vec<_> = barriers.map(|it| Some(it.line)).collect();
    let steps = found.outcomes.iter().flat_map(|it| &it.trace).filter(|it| lines.contains(&it.line));
    let count = |wave| steps.clone().filter(|it| it.wave == Some(wave)).count();
    if (1..found.diagram.waves.len()).any(|wave| count(wave) != count(0)) {
        return Err("The outcome is gone only because a wave that has ended holds no barrier up. \
            Give each wave as many barriers as the other."
            .into());
    }
    Ok(())
}

/// The explorer reads a register once all loads have landed, which the code after a wave's last line could not count on.
fn check_last_waits(answer: &str, found: &Exploration) -> Result<(), String> {
    let observed = |step: &Step| {
        let code = answer.lines().nth(step.line? as usize - 1)?;
        let register = code.split([' ', '\t', ',']).filter(|it| !it.is_empty()).nth(1)?;
        Some(format!("{}.{register}", found.diagram.waves[step.wave?].name))
            .filter(|it| found.columns.contains(it))
    };
    let after_end = |trace: &[Step], wave| {
        let own = trace.iter().filter(|it| it.wave == Some(wave));
        own.skip_while(|it| it.kind != StepKind::End).find_map(observed)
    };
    let mut traces = found.outcomes.iter().map(|it| &it.trace);
    match traces.find_map(|trace| (0..found.diagram.waves.len()).find_map(|wave| after_end(trace, wave))) {
        Some(name) => Err(format!("The question reads {name}, and nothing waits for its load.")),
        None => Ok(()),
    }
}

impl Lesson {
    /// The error tells the student what is wrong.
    pub fn mark(&self, answer: &str) -> Result<(), String> {
        let former = former::exercise(self).filter(|it| it.is_answered_by(answer));
        former.as_ref().unwrap_or(&self.exercise).mark(answer)
    }
}

impl Specimen {
    fn mark(&self, answer: &str) -> Result<(), String> {
        if self.is_ir() && request(answer, "").language() != Language::Ir {
            return Err("This exercise is answered in IR.".into());
        }
        if Test::headers(answer) != Test::headers(&self.start) {
            return Err("The comments at the top are the question: leave them as they were. \
                \"Start again\" brings them back, and keeps your answer."
                .into());
        }
        self.claims.iter().try_for_each(|(mcpu, _)| self.check_outcome(answer, mcpu))?;
        self.check_job(answer, &self.claims[0].0)?;
        if !self.is_answered_by(answer) {
            let changes: Vec<_> = self.changes.iter().map(Change::words).collect();
            let changes = changes.join(" and ");
            return Err(format!(
                "The outcome is gone, but by other means. Change only {changes}, and leave the rest as it was."
            ));
        }
        Ok(())
    }

    /// Whether a text differs from the starting one only in what may change.
    fn is_answered_by(&self, answer: &str) -> bool {
        fixed_words(answer, &self.changes) == fixed_words(&self.start, &self.changes)
    }

    fn check_outcome(&self, answer: &str, mcpu: &str) -> Result<(), String> {
        let found = explore(answer, mcpu)?;
        match found.verdict {
            Verdict::Allowed => Err(format!("The outcome can still happen on {mcpu}.")),
            Verdict::Incomplete => Err(format!("The search does not finish on {mcpu}.")),
            _ if self.is_ir()
                && found.language.as_ref().is_none_or(|it| it.verdict != Verdict::Forbidden) =>
            {
                Err(format!("{mcpu} never does it, but the language does not forbid it."))
            }
            Verdict::Forbidden if self.is_ir() => Ok(()),
            Verdict::Forbidden => {
                check_barriers(answer, &found).and_then(|()| check_last_waits(answer, &found))
            }
        }
    }

    /// The answer must end just as the solution does, from the test's initial values, from others, and beside a rival.
    fn check_job(&self, answer: &str, mcpu: &str) -> Result<(), String> {
        let solved = explore(&self.solution, mcpu)?;
        let own = locations(&solved);
        let others = own.iter().zip(1..).map(|((&name, value), place)| (name, value + 100 * place)).collect();
        let differs = |initial, more: &str| {
            let endings = |source| endings(&format!("{source}\n{more}"), mcpu, initial);
            Ok::<_, String>(endings(answer)? != endings(&self.solution)?)
        };
        if differs(&own, "")? {
            return Err(
                "The outcome is gone, but the code no longer does its job: its other outcomes changed."
                    .into(),
            );
        }
        if differs(&others, "")? {
            let values: Vec<_> = others.iter().map(|(name, value)| format!("{name}={value}")).collect();
            return Err(format!(
                "It is right only for these initial values. It goes wrong with {}.",
                values.join(" ")
            ));
        }
        if self.rival.as_ref().map_or(Ok(false), |rival| differs(&own, rival))? {
            return Err("It is right only for these threads. It goes wrong when one more takes part.".into());
        }
        Ok(())
    }
}
