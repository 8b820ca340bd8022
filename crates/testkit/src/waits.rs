//! `check` and `fix`, as text in and text out.

use wavefence_core::{FindingKind, FixOptions, Level, Options, Report, Request, TargetOptions};
use wavefence_core::{apply, check, fix, rules};

/// `target` is a processor, then features after a space.
pub fn request(target: &str, text: &str) -> Request {
    let (mcpu, mattr) = target.split_once(' ').unwrap_or((target, ""));
    let target = TargetOptions { mcpu: Some(mcpu.into()), mattr: mattr.into(), ..TargetOptions::default() };
    Request { source: text.into(), options: Options { target, ..Options::default() } }
}

#[track_caller]
fn understood(report: Report, text: &str) -> Report {
    assert!(!report.has_errors(), "{:#?}\n{text}", report.diagnostics);
    report
}

#[track_caller]
pub fn checked(target: &str, text: &str) -> Report {
    understood(check(&request(target, text)), text)
}

#[track_caller]
pub fn fixed_with(target: &str, text: &str, options: FixOptions) -> String {
    let (report, edits) = fix(&request(target, text), options);
    understood(report, text);
    apply(text, &edits)
}

/// The text with all that LLVM would add.
#[track_caller]
pub fn fixed_pedantically(target: &str, text: &str) -> String {
    let mut request = request(target, text);
    request.options.pedantic = true;
    let (report, edits) = fix(&request, FixOptions::default());
    understood(report, text);
    apply(text, &edits)
}

/// The repaired text, which must need no more repair.
#[track_caller]
pub fn fixed(target: &str, text: &str) -> String {
    let result = fixed_with(target, text, FixOptions::default());
    let left: Vec<_> = checked(target, &result).findings;
    let has_cure = |kind| !matches!(kind, FindingKind::Gap | FindingKind::PossibleMissingOrder);
    let left: Vec<_> = left.iter().filter(|it| has_cure(it.kind) && it.ignored.is_none()).collect();
    assert!(left.is_empty(), "on {target}:\n{text}\nbecame\n{result}\nand has {left:#?}");
    assert_eq!(fixed_with(target, &result, FixOptions::default()), result);
    result
}

/// Each line must have exactly the findings that follow its `;=`: `vmcnt(1)` for a missing wait,
/// `pad` or `pad 2` for a wait state, `race`, the rule of a missing order, `gap`, `idle`, `idle barrier`, `loosen vmcnt(1)`, and `maybe` before a possible
/// one, or `pedantic`. Hints and pedantic findings are looked for if any is expected.
#[track_caller]
pub fn expect(targets: &[&str], text: &str) {
    let notes = text.lines().zip(1..).filter_map(|(line, number)| Some((number, line.split_once(";=")?.1)));
    let mut wanted: Vec<(u32, String)> = notes
        .flat_map(|(number, notes)| notes.split(',').map(move |note| (number, note.trim().into())))
        .collect();
    let hints = wanted.iter().any(|note| {
        ["idle", "loosen", "sink", "hoist", "repeat", "keep"].iter().any(|it| note.1.starts_with(it))
    });
    wanted.retain(|note| note.1 != "keep");
    wanted.sort();
    for target in targets {
        let mut request = request(target, text);
        request.options.hints = hints;
        request.options.pedantic = wanted.iter().any(|note| note.1.starts_with("pedantic"));
        let mut found = Vec::new();
        for finding in understood(check(&request), text).findings.iter().filter(|it| it.ignored.is_none()) {
            let wait =
                format!("{}({})", finding.counter.as_deref().unwrap_or(""), finding.count.unwrap_or(0));
            let pad = finding.count.map_or("pad".into(), |count| format!("pad {count}"));
            let note = match finding.kind {
                FindingKind::MissingWait => wait,
                FindingKind::PossibleMissingWait => format!("maybe {wait}"),
                FindingKind::MissingWaitState => pad,
                FindingKind::PossibleMissingWaitState => format!("maybe {pad}"),
                FindingKind::LdsRace => "race".into(),
                FindingKind::PossibleLdsRace => "maybe race".into(),
                FindingKind::RedundantBarrier => "idle barrier".into(),
                FindingKind::MissingOrder => finding.rule.clone().unwrap_or_default(),
                FindingKind::PossibleMissingOrder => {
                    format!("maybe {}", finding.rule.as_deref().unwrap_or(""))
                }
                FindingKind::Gap => "gap".into(),
                FindingKind::RedundantWait => "idle".into(),
                FindingKind::EarlyWait => "sink".into(),
                FindingKind::LateLoad => "hoist".into(),
                FindingKind::RepeatedWait => "repeat".into(),
                FindingKind::StrictWait => format!("loosen {wait}"),
            };
            let is_pedantic = finding.level == Level::Pedantic;
            found.push((finding.line, if is_pedantic { note.replace("maybe", "pedantic") } else { note }));
            assert!(
                rules().any(|rule| Some(rule.name) == finding.rule.as_deref() && rule.level <= finding.level)
            );
        }
        found.sort();
        assert_eq!(found, wanted, "on {target}:\n{text}");
        fixed(target, text);
    }
}
