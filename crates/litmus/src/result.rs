//! What an exploration finds, as data. Lines count from 1.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wavefence_machine::{InstId, Program};
use wavefence_text::Diagnostic;

use crate::limit::Limit;
use crate::test::Source;
use crate::{Allowed, Test, machine, truncate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Allowed,
    Forbidden,
    /// No execution was found that meets the condition, and not all were tried.
    Incomplete,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exploration {
    /// Whether the machine can end in a way that meets the condition.
    pub verdict: Verdict,
    pub condition: String,
    /// The limit that stopped the search. There may then be more outcomes.
    pub limit: Option<String>,
    /// What to remove so that the search finishes.
    pub advice: Option<String>,
    pub states: usize,
    /// The name of each value of an outcome.
    pub columns: Vec<String>,
    /// For each column.
    pub formats: Vec<Format>,
    pub outcomes: Vec<Outcome>,
    pub diagram: Diagram,
    pub language: Option<LanguageVerdict>,
    /// The machine has an outcome that the language forbids.
    pub is_compiler_bug: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LanguageVerdict {
    pub verdict: Verdict,
    pub races: Vec<Race>,
    /// An execution branches on an undefined value, so the language allows anything.
    pub is_undefined: bool,
}

/// Two accesses that nothing orders, by their lines of IR.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Race {
    pub line: u32,
    pub other_line: u32,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// Only an outcome of the language alone has undefined values.
    pub values: Vec<Option<u64>>,
    pub meets_condition: bool,
    pub machine: Verdict,
    pub language: Option<Verdict>,
    /// A shortest execution that ends so. Its first step is the start.
    pub trace: Vec<Step>,
}

/// The parts of the machine that a test uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagram {
    pub waves: Vec<PlacedWave>,
    /// Those nearest to the waves first.
    pub stores: Vec<Store>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlacedWave {
    pub name: String,
    pub agent: u64,
    pub workgroup: u64,
}

/// A cache, a workgroup's LDS, or memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Store {
    pub name: String,
    pub waves: Vec<usize>,
}

/// One event, with the state that it leaves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    pub wave: Option<usize>,
    /// The line of assembly.
    pub line: Option<u32>,
    pub text: String,
    /// For each wave, oldest first.
    pub in_flight: Vec<Vec<InFlight>>,
    /// For each store of the diagram.
    pub contents: Vec<Vec<Held>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    Start,
    Issue,
    /// An operation takes effect, or a cache fetches a line or writes one back.
    Effect,
    /// A wave passes a wait or a barrier.
    Pass,
    /// A wave touches a register that a load has yet to write.
    Race,
    End,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InFlight {
    pub line: u32,
    pub text: String,
    pub counter: Option<String>,
    pub has_taken_effect: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub location: String,
    pub value: u64,
    pub format: Format,
    pub is_dirty: bool,
    /// It is a copy in a cache, and a newer value is somewhere else.
    pub is_stale: bool,
}

/// What the bits of a value stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Unsigned,
    Float,
    Double,
}

impl Format {
    /// A float of 16 bits is shown as its bits.
    pub(crate) fn of(is_float: bool, bits: u32) -> Format {
        match (is_float, bits) {
            (true, 32) => Format::Float,
            (true, 64) => Format::Double,
            _ => Format::Unsigned,
        }
    }

    pub fn show(self, value: u64) -> String {
        match self {
            Format::Unsigned => value.to_string(),
            Format::Float => format!("{:?}", f32::from_bits(value as u32)),
            Format::Double => format!("{:?}", f64::from_bits(value)),
        }
    }
}

impl Verdict {
    fn of(is_found: bool, is_complete: bool) -> Verdict {
        match (is_found, is_complete) {
            (true, _) => Verdict::Allowed,
            (false, true) => Verdict::Forbidden,
            (false, false) => Verdict::Incomplete,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Verdict::Allowed => "allowed",
            Verdict::Forbidden => "forbidden",
            Verdict::Incomplete => "incomplete",
        }
    }
}

impl Exploration {
    /// The values of an outcome, as text.
    pub fn shown(&self, outcome: &Outcome) -> impl Iterator<Item = String> {
        let values = outcome.values.iter().zip(&self.formats);
        values.map(|(value, format)| value.map_or("undef".into(), |it| format.show(it)))
    }

    /// The result in a sentence or two.
    pub fn summary(&self) -> String {
        let language = self.language.as_ref().map(|it| it.verdict);
        let text = match (self.verdict, language) {
            _ if self.is_compiler_bug => "Compiler bug: the machine does what the language forbids.",
            (Verdict::Incomplete, _) => "No execution was found that ends so, and not all were tried.",
            _ if self.outcomes.iter().all(|it| it.trace.is_empty()) => {
                "No execution ends at all: a wave spins or waits for ever."
            }
            (Verdict::Allowed, Some(Verdict::Allowed)) => "The language allows it, and the machine does it.",
            (Verdict::Allowed, _) => "The machine can do it.",
            (_, Some(Verdict::Allowed)) => "The language allows it, and this GPU never does it.",
            (_, Some(Verdict::Forbidden)) => "The language forbids it, and the machine never does it.",
            (Verdict::Forbidden, _) => "The machine never does it.",
        };
        match self.limit.as_ref().zip(self.advice.as_ref()) {
            Some((limit, advice)) => {
                format!("{text} The search stopped at {limit}, so there may be more outcomes. {advice}")
            }
            None if language == Some(Verdict::Incomplete) => format!(
                "{text} The language's search stopped at its limit. Remove an access, a thread, or a loop that counts its trips."
            ),
            None => text.into(),
        }
    }
}

/// Explores a test's machine code. `language` is what its IR allows, and `line_of` places an instruction.
pub fn explore(
    test: &Test,
    program: &Program,
    language: Option<&Allowed>,
    line_of: &dyn Fn(InstId) -> u32,
) -> Result<Exploration, Box<Diagnostic>> {
    let found = machine::search(test, program, line_of)?;
    let width = |source| match source {
        Source::Register { bits, .. } => bits,
        Source::Memory(location) => found.bits[location],
    };
    let bits: Vec<_> = test.columns.iter().map(|column| width(column.source)).collect();
    let narrowed = |values: &[Option<u64>]| -> Vec<_> {
        values.iter().zip(&bits).map(|(value, &bits)| value.map(|it| truncate(it, bits))).collect()
    };
    let meets =
        |values: &[Option<u64>]| test.condition.iter().all(|it| it.holds(values, &bits) != Some(false));
    let covers = |general: &[Option<u64>], values: &[Option<u64>]| {
        general.iter().zip(values).all(|(general, value)| general.is_none() || general == value)
    };
    let permitted: Vec<_> = language.iter().flat_map(|it| &it.outcomes).map(|it| narrowed(it)).collect();
    let judge = |is_found: bool| language.map(|it| Verdict::of(is_found || it.is_undefined, it.is_complete));

    let mut outcomes = Vec::new();
    for (values, trace) in found.outcomes {
        let values = narrowed(&values.into_iter().map(Some).collect::<Vec<_>>());
        let language = judge(permitted.iter().any(|general| covers(general, &values)));
        let meets_condition = meets(&values);
        outcomes.push(Outcome { values, meets_condition, machine: Verdict::Allowed, language, trace });
    }
    let is_complete = found.limit.is_none();
    let verdict = Verdict::of(outcomes.iter().any(|it| it.meets_condition), is_complete);
    // The language may have tens of thousands, and one with no undefined value covers only itself.
    let mut listed: BTreeSet<_> = outcomes.iter().map(|it| it.values.clone()).collect();
    for values in &permitted {
        let is_covering = values.contains(&None) && outcomes.iter().any(|it| covers(values, &it.values));
        if !is_covering && listed.insert(values.clone()) {
            let (meets_condition, machine) = (meets(values), Verdict::of(false, is_complete));
            let (values, language) = (values.clone(), judge(true));
            outcomes.push(Outcome { values, meets_condition, machine, language, trace: Vec::new() });
        }
    }
    outcomes.sort_by(|a, b| a.values.cmp(&b.values));
    let in_language = language.zip(judge(permitted.iter().any(|it| meets(it))));
    Ok(Exploration {
        verdict,
        condition: test.question.clone(),
        limit: found.limit.map(Limit::name),
        advice: found.limit.map(|it| it.advice(test, found.busiest)),
        formats: test
            .columns
            .iter()
            .zip(&bits)
            .map(|(it, &bits)| Format::of(test.is_float(it), bits))
            .collect(),
        states: found.states,
        columns: test.columns.iter().map(|column| column.name.clone()).collect(),
        is_compiler_bug: outcomes.iter().any(|it| it.language == Some(Verdict::Forbidden)),
        outcomes,
        diagram: found.diagram,
        language: in_language.map(|(it, verdict)| LanguageVerdict {
            verdict,
            races: it.races.iter().cloned().collect(),
            is_undefined: it.is_undefined,
        }),
    })
}
