//! All of the litmus page that needs no browser: the lessons and their marking, the classic tests, and the text being edited.

mod changes;
mod desk;
mod former;
mod lesson;
pub mod library;
mod markdown;
mod marking;
#[cfg(test)]
mod tests;

pub use desk::Desk;
pub use lesson::{Lesson, STEPS, Specimen, lessons};
pub use markdown::to_html;
use serde::{Deserialize, Serialize};
use wavefence_core::litmus::{Exploration, Litmus, Outcome, Verdict, litmus};
use wavefence_core::{Options, Request, TargetOptions};

/// The page lists this many of the machine's outcomes, and as many of those that only the language has.
const MOST_LISTED: usize = 50;

/// What the litmus page asks the worker.
#[derive(Serialize, Deserialize)]
pub struct Question {
    pub request: Request,
    /// The index of the lesson whose exercise this answers.
    pub exercise: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub result: Litmus,
    /// How many outcomes were taken out of the result.
    pub unlisted: usize,
    pub mark: Option<Result<(), String>>,
}

/// Both are JSON.
pub(crate) fn answer(question: &str) -> String {
    let Question { request, exercise } = serde_json::from_str(question).expect("the page sends a question");
    let mark = exercise.map(|index| lessons()?[index].mark(&request.source));
    let mut result = litmus(&request, None);
    let unlisted = result.exploration.as_mut().map_or(0, shorten);
    serde_json::to_string(&Answer { result, unlisted, mark }).expect("it is plain data")
}

pub fn request(source: &str, mcpu: &str) -> Request {
    let target = TargetOptions { mcpu: Some(mcpu.into()), ..TargetOptions::default() };
    Request { source: source.into(), options: Options { target, ..Options::default() } }
}

/// A compiler bug matters most, and then what the test asks about.
fn importance(outcome: &Outcome) -> (bool, bool) {
    (outcome.language == Some(Verdict::Forbidden), outcome.meets_condition)
}

/// Keeps the outcomes that matter most, and gives the number of the others.
fn shorten(found: &mut Exploration) -> usize {
    let count = found.outcomes.len();
    found.outcomes.sort_by_key(|it| std::cmp::Reverse(importance(it)));
    let mut seen = [0; 2];
    found.outcomes.retain(|it| {
        let seen = &mut seen[usize::from(it.trace.is_empty())];
        *seen += 1;
        *seen <= MOST_LISTED
    });
    if found.outcomes.len() == count {
        found.outcomes.sort_by(|a, b| a.values.cmp(&b.values));
    }
    count - found.outcomes.len()
}

/// The index of the outcome whose trace the page opens with: the first of those that matter most.
/// If none matters, it is the last, in which the threads have seen most of each other's stores.
pub fn first_outcome(found: &Exploration) -> usize {
    let reached = found.outcomes.iter().enumerate().rev().filter(|(_, it)| !it.trace.is_empty());
    let lateness = |index, it| if importance(it) == (false, false) { index } else { 0 };
    reached.max_by_key(|&(index, it)| (importance(it), lateness(index, it))).map_or(0, |(index, _)| index)
}
