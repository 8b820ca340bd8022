//! Marks the answer to an exercise. The outcome that is asked about must be gone, and by the means that the lesson teaches.

use std::collections::{BTreeMap, BTreeSet};

use wavefence_core::Language;
use wavefence_core::litmus::{Exploration, Test, Verdict, litmus};

use super::changes::{Change, fixed_words};
use super::{Specimen, request};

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

impl Specimen {
    /// The error tells the student what is wrong.
    pub fn mark(&self, answer: &str) -> Result<(), String> {
        if Test::headers(answer) != Test::headers(&self.start) {
            return Err("The comments at the top are the question: leave them as they were.".into());
        }
        if self.is_ir() && request(answer, "").language() != Language::Ir {
            return Err("This exercise is answered in IR.".into());
        }
        self.claims.iter().try_for_each(|(mcpu, _)| self.check_outcome(answer, mcpu))?;
        self.check_job(answer, &self.claims[0].0)?;
        if fixed_words(answer, &self.changes) != fixed_words(&self.start, &self.changes) {
            let changes: Vec<_> = self.changes.iter().map(Change::words).collect();
            let changes = changes.join(" and ");
            return Err(format!(
                "The outcome is gone, but by other means. Change only {changes}, and leave the rest as it was."
            ));
        }
        Ok(())
    }

    /// Only a test in IR has a verdict of the language.
    pub fn is_ir(&self) -> bool {
        self.language.is_some()
    }

    fn check_outcome(&self, answer: &str, mcpu: &str) -> Result<(), String> {
        let found = explore(answer, mcpu)?;
        match found.verdict {
            Verdict::Allowed => Err(format!("The outcome can still happen on {mcpu}.")),
            Verdict::Incomplete => Err(format!("The search does not finish on {mcpu}.")),
            _ if self.is_ir() && found.language.is_none_or(|it| it.verdict != Verdict::Forbidden) => {
                Err(format!("{mcpu} never does it, but the language does not forbid it."))
            }
            Verdict::Forbidden => Ok(()),
        }
    }

    /// The answer must end just as the solution does, from the test's initial values and from others.
    fn check_job(&self, answer: &str, mcpu: &str) -> Result<(), String> {
        let solved = explore(&self.solution, mcpu)?;
        let own = locations(&solved);
        let others = own.iter().zip(1..).map(|((&name, value), place)| (name, value + 100 * place)).collect();
        let differs = |initial| {
            Ok::<_, String>(endings(answer, mcpu, initial)? != endings(&self.solution, mcpu, initial)?)
        };
        if differs(&own)? {
            return Err(
                "The outcome is gone, but the code no longer does its job: its other outcomes changed."
                    .into(),
            );
        }
        if differs(&others)? {
            let values: Vec<_> = others.iter().map(|(name, value)| format!("{name}={value}")).collect();
            return Err(format!(
                "It is right only for these initial values. It goes wrong with {}.",
                values.join(" ")
            ));
        }
        Ok(())
    }
}
