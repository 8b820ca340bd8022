//! SARIF 2.1.0, as GitHub's code scanning takes it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use wavefence_core::{Finding, Level, Location, Message, Severity};
use wavefence_ide::reference::{RuleEntry, rule_entries};
use wavefence_object::demangled;

use super::identity::{Identity, Site, hash};
use super::unit::Standing;
use crate::assembly::Assembly;
use crate::paths;

/// GitHub keeps this many of a run, and refuses a run with five times as many.
const MOST_RESULTS: usize = 5000;
/// What GitHub keeps of a result.
const MOST_LOCATIONS: usize = 100;
const MOST_NOTIFICATIONS: usize = 100;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Default)]
pub struct Results {
    /// No more than can be printed of each level.
    by_level: BTreeMap<SarifLevel, Vec<Value>>,
    count: usize,
    errors: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum SarifLevel {
    Error,
    Warning,
    Note,
}

impl SarifLevel {
    fn of(level: Level, fails: bool) -> SarifLevel {
        match level {
            _ if fails => SarifLevel::Error,
            Level::Pedantic | Level::Hint => SarifLevel::Note,
            Level::Error | Level::Possible | Level::Gap => SarifLevel::Warning,
        }
    }
}

/// What paths start from: the top of the repository, or else the current folder.
pub fn root() -> PathBuf {
    let current = paths::absolute(Path::new("."));
    current.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&current).to_owned()
}

impl Results {
    /// Those of one unit.
    pub fn of(
        assembly: &Assembly,
        processor: &str,
        findings: &[Standing],
        messages: &[Message],
        root: &Path,
    ) -> Results {
        let (unit, mut results) = (Unit { assembly, root }, Results::default());
        let mut occurrences = HashMap::<u64, u32>::new();
        for Standing { finding, identity, fails } in findings {
            let Identity { kernel, rule, instruction, after, .. } = identity;
            let operands = Site::of(finding, &assembly.texts()).operands.to_string();
            let hash = hash([processor, kernel, rule, instruction, after, &operands]);
            let occurrence = occurrences.entry(hash).and_modify(|count| *count += 1).or_insert(1);
            let level = SarifLevel::of(finding.level, *fails);
            let kept = results.by_level.entry(level).or_default();
            if kept.len() < MOST_RESULTS {
                kept.push(unit.result(finding, identity, level, &format!("{hash:016x}:{occurrence}")));
            }
        }
        results.count = findings.len();
        // One for each unit leaves room for the other files.
        if let Some(error) = messages.iter().find(|message| message.severity == Severity::Error) {
            let place = unit.physical(error.at.as_ref());
            results.errors.push(
                json!({"level": "error", "message": {"text": error.message}, "locations": [{"physicalLocation": place}]}),
            );
        }
        results
    }

    pub fn add(&mut self, later: Results) {
        for (level, results) in later.by_level {
            let kept = self.by_level.entry(level).or_default();
            kept.extend(results.into_iter().take(MOST_RESULTS - kept.len()));
        }
        self.count += later.count;
        self.errors.extend(later.errors.into_iter().take(MOST_NOTIFICATIONS - self.errors.len()));
    }

    pub fn add_error(&mut self, error: &anyhow::Error) {
        let errors = vec![json!({"level": "error", "message": {"text": format!("{error:#}")}})];
        self.add(Results { errors, ..Results::default() });
    }

    /// What to tell the user, where some results do not fit.
    pub fn overflow(&self) -> Option<String> {
        (self.count > MOST_RESULTS).then(|| {
            format!(
                "the SARIF has the gravest {MOST_RESULTS} of {} findings, which is all that GitHub keeps",
                self.count
            )
        })
    }

    pub fn into_log(self, root: &Path) -> Value {
        let is_successful = self.errors.is_empty();
        let overflow = self.overflow().map(|text| json!({"level": "warning", "message": {"text": text}}));
        let notifications: Vec<_> = self.errors.into_iter().chain(overflow).collect();
        let results: Vec<_> = self.by_level.into_values().flatten().take(MOST_RESULTS).collect();
        let broken: BTreeSet<_> = results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
        let rules: Vec<_> =
            rule_entries().iter().filter(|it| broken.contains(it.name)).map(descriptor).collect();
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "wavefence", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "originalUriBaseIds": {"%SRCROOT%": {"uri": file_uri(root).trim_end_matches('/').to_owned() + "/"}},
                "columnKind": "unicodeCodePoints",
                "invocations": [{"executionSuccessful": is_successful, "toolExecutionNotifications": notifications}],
                "results": results,
            }],
        })
    }
}

struct Unit<'a> {
    assembly: &'a Assembly,
    root: &'a Path,
}

impl Unit<'_> {
    fn result(&self, finding: &Finding, identity: &Identity, level: SarifLevel, fingerprint: &str) -> Value {
        let texts = self.assembly.texts();
        let is_binary = self.assembly.decoded.is_some();
        let mut text = finding.message.clone();
        let mut location = json!({"physicalLocation": self.physical(Some(&finding.at))});
        let mut fingerprints = json!({"wavefence/v1": fingerprint});
        let mut related = Vec::new();
        if is_binary {
            // Nobody can open the lines of a listing, so the message quotes them.
            text += &format!("\n\n{}", finding.whereabouts(demangled).unwrap_or_default());
            let places = finding.related.iter().map(|label| &label.at).take(1).chain([&finding.at]);
            places.for_each(|at| text += &format!("\n\nline {}: `{}`", at.line, texts.at(at)));
            // GitHub's upload action makes this one from the file, but only for a place that has a line.
            fingerprints["primaryLocationLineHash"] = fingerprint.into();
            if let Some(address) = finding.address {
                location["physicalLocation"]["address"] = json!({"absoluteAddress": address});
            }
        } else {
            let labels = finding.related.iter().take(MOST_LOCATIONS - 1);
            related.extend(labels.map(|label| (self.physical(Some(&label.at)), &*label.message)));
        }
        if let Some(source) = finding.source.as_ref().filter(|source| source.line > 0) {
            let place = json!({"artifactLocation": self.artifact(source.file.as_ref()), "region": {"startLine": source.line}});
            related.push((place, "compiled from here"));
        }
        text.extend(finding.help.as_ref().map(|help| format!("\n\nHelp: {help}")));
        if !identity.kernel.is_empty() {
            location["logicalLocations"] = json!([{"kind": "function", "name": demangled(&identity.kernel), "decoratedName": identity.kernel}]);
        }
        let related = (related.into_iter().zip(1..)).map(
            |((place, text), id)| json!({"id": id, "physicalLocation": place, "message": {"text": text}}),
        );
        json!({
            "ruleId": identity.rule,
            "level": level,
            "message": {"text": text},
            "locations": [location],
            "relatedLocations": related.collect::<Vec<_>>(),
            "partialFingerprints": fingerprints,
            "properties": {"kind": identity.kind, "cause": identity.cause()},
        })
    }

    /// A binary has no lines, so a place in one is the whole file.
    fn physical(&self, at: Option<&Location>) -> Value {
        let included = at.and_then(|at| self.assembly.path_of(at.file.as_ref()?));
        let path = included.as_deref().unwrap_or(self.assembly.input.name.as_ref());
        let mut place = json!({"artifactLocation": self.artifact(path)});
        if let Some(at) = at.filter(|_| self.assembly.decoded.is_none()) {
            let width = self.assembly.texts().at(at).lines().next().unwrap_or_default().chars().count();
            let end = at.column as usize + width;
            place["region"] =
                json!({"startLine": at.line, "startColumn": at.column, "endLine": at.line, "endColumn": end});
        }
        place
    }

    fn artifact(&self, path: &Path) -> Value {
        match paths::absolute(path) {
            path if path.starts_with(self.root) => {
                let uri = utf8_percent_encode(&paths::relative(&path, self.root), ESCAPED).to_string();
                json!({"uri": uri, "uriBaseId": "%SRCROOT%"})
            }
            path => json!({"uri": file_uri(&path)}),
        }
    }
}

fn file_uri(absolute: &Path) -> String {
    const ESCAPED_AFTER_SCHEME: &AsciiSet = &ESCAPED.remove(b':');
    let path = absolute.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED_AFTER_SCHEME))
}

fn descriptor(entry: &RuleEntry) -> Value {
    let RuleEntry { name, title, why, cure, evidence, .. } = entry;
    let lines = entry.example.iter().flat_map(|example| example.lines());
    let example: String = lines.flat_map(|(mark, code)| [mark.sign(), code, "\n"]).collect();
    let mcpu = entry.example.map_or("", |example| example.mcpu);
    json!({
        "id": name,
        "shortDescription": {"text": title},
        "fullDescription": {"text": why},
        "help": {
            "text": format!("{why} {cure}\n\nOn {mcpu}:\n{example}\nEvidence: {evidence}"),
            "markdown": format!("{why} {cure}\n\nOn {mcpu}:\n\n```diff\n{example}```\n\n**Evidence.** {evidence}"),
        },
        "defaultConfiguration": {"level": SarifLevel::of(entry.level, entry.level == Level::Error)},
        "properties": {"tags": ["correctness", entry.kind.name()]},
    })
}
