//! Reads two assemblies for one target, and reports how their waits and cache operations differ.

use serde::{Deserialize, Serialize};
use wavefence_diff::outline::Function;
pub use wavefence_diff::{Change, Difference, Spot, Subject, Verdict};
use wavefence_diff::{Comparison, Counts, compare, outline};

use crate::{Input, Message, Need, Options, Report, Request, Severity, TargetOptions, assembly, counted};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    /// By function, in the order of the second text.
    pub differences: Vec<Difference>,
    pub target: Option<TargetOptions>,
    pub before: Side,
    pub after: Side,
    pub summary: String,
    /// Lines of the two texts that stand for each other.
    #[serde(skip)]
    pub counterparts: Vec<(u32, u32)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Side {
    pub diagnostics: Vec<Message>,
    pub needs: Vec<Need>,
}

impl Diff {
    /// Each difference and the summary, as plain text. `names` are those of the two texts.
    pub fn text(&self, names: [&str; 2]) -> String {
        let mut text = String::new();
        for it in &self.differences {
            let place = if it.function.is_empty() { String::new() } else { format!(" in {}", it.function) };
            text += &format!("{}: {}{place}\n", it.verdict.label(), it.title());
            let places = [(names[0], &it.before), (names[1], &it.after)]
                .map(|(name, spot)| (format!("{name}:{}", spot.line), spot));
            let width = places.iter().map(|(place, _)| place.len()).max().unwrap_or(0);
            for (place, spot) in places.iter().filter(|(_, spot)| spot.line > 0) {
                let code = if spot.text.is_empty() { "(none)".into() } else { spot.text.replace('\n', "; ") };
                text += &format!("  {place:width$}  {code}\n");
            }
            text += &format!("  = {}\n\n", it.message);
        }
        text + &self.summary + "\n"
    }

    /// Whether part of either text was not understood, or the two could not be compared.
    pub fn has_errors(&self) -> bool {
        self.before.diagnostics.iter().chain(&self.after.diagnostics).any(|it| it.severity == Severity::Error)
    }
}

/// A text that names no target takes the other's.
pub fn diff<'a>(before: impl Into<Input<'a>>, after: impl Into<Input<'a>>) -> Diff {
    let (before, after) = (before.into(), after.into());
    let (mut old, mut new) = (read(before), read(after));
    let on = |Input { request, .. }, target: &TargetOptions| {
        let options = Options { target: target.clone(), ..request.options.clone() };
        read((&Request { source: request.source.clone(), options }).into())
    };
    match (&old.report.target, &new.report.target) {
        (Some(target), None) => new = on(after, target),
        (None, Some(target)) => old = on(before, target),
        _ => {}
    }
    let processors =
        [&old, &new].map(|side| side.report.target.as_ref().and_then(|target| target.mcpu.clone()));
    if let [Some(first), Some(second)] = processors
        && first != second
    {
        let message = format!(
            "the first text is for {first} and the second for {second}, whose waits mean other things"
        );
        let help = Some(
            "to read both as one of them, choose it as the target, with --mcpu on the command line".into(),
        );
        new.report.diagnostics.push(Message { help, ..Message::error(message) });
        new.functions = None;
    }
    let side = |report: Report| Side { diagnostics: report.diagnostics, needs: report.needs };
    let mut diff = Diff {
        target: old.report.target.clone(),
        before: side(old.report),
        after: side(new.report),
        ..Diff::default()
    };
    let (Some(old), Some(new)) = (old.functions, new.functions) else {
        let which = if diff.before.diagnostics.iter().any(|it| it.severity == Severity::Error) {
            "first"
        } else {
            "second"
        };
        diff.summary = format!("Nothing was compared: see the error in the {which} text.");
        return diff;
    };
    let Comparison { differences, counterparts, counts } = compare(old, new);
    (diff.differences, diff.counterparts) = (differences, counterparts);
    diff.summary = summary(&diff, &counts);
    diff
}

/// One of the two texts.
struct Text {
    report: Report,
    /// Absent where nothing can be compared, and the report then has an error.
    functions: Option<Vec<Function>>,
}

fn read(input: Input) -> Text {
    let mut functions = None;
    let report = crate::as_assembly(input, |report| {
        assembly::read(input, report, |parsed, _, report| {
            let outlined = if !parsed.is_whole {
                Err("the text could not be read to its end".to_owned())
            } else if parsed.program.is_empty() {
                Err("the text gives no instructions".to_owned())
            } else {
                let options = crate::workgroup::options(input.request, Vec::new(), true);
                outline(&parsed.program, &parsed.sources, Some(options)).map_err(|limit| limit.to_string())
            };
            functions = outlined.map_err(|refusal| report.diagnostics.push(Message::error(refusal))).ok();
        });
    });
    Text { report, functions }
}

fn summary(diff: &Diff, counts: &Counts) -> String {
    let tally = |verdict: Verdict| match diff.differences.iter().filter(|it| it.verdict == verdict).count() {
        0 => None,
        count if verdict == Verdict::Race => Some(counted(count, "race", "races")),
        count => Some(format!("{count} {}", verdict.label())),
    };
    let processor = diff.target.as_ref().and_then(|target| target.mcpu.as_deref()).unwrap_or_default();
    let place = format!("in {} for {processor}", counted(counts.functions, "function", "functions"));
    let mut text = match (diff.differences.len(), diff.has_errors()) {
        (0, false) => format!("No wait, cache operation or cache bit differs {place}."),
        (0, true) => format!("No difference was found {place}."),
        (count, _) => {
            let parts: Vec<_> = Verdict::ALL.into_iter().filter_map(tally).collect();
            format!("{} {place}: {}.", counted(count, "difference", "differences"), parts.join(", "))
        }
    };
    if diff.has_errors() {
        text += " Part of the text was not understood.";
    }
    if counts.old_races > 0 {
        text += &format!(" Both texts have {}.", counted(counts.old_races, "race", "races"));
    }
    if counts.unpaired > 0 {
        text += &format!(" {} in one text alone.", counted(counts.unpaired, "access is", "accesses are"));
    }
    text
}
