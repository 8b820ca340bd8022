//! Finds what a form takes by changing one thing in its sample, and asking the assembler.

use std::collections::BTreeSet;

use anyhow::Result;

use super::descriptor::Flag;
use super::modifiers::{self, is_lane_pattern};
use super::oracle::{Answer, Machine};
use super::sample::{Place, Sample, register};

/// What the assembler took in place of each part of a sample.
#[derive(Clone, Default)]
pub struct Findings {
    /// For each operand, names from `takes`.
    pub takes: Vec<BTreeSet<&'static str>>,
    /// For each operand, whether it printed the number 100 in decimal.
    pub prints_decimal: Vec<bool>,
    pub allowed: BTreeSet<String>,
    pub required: BTreeSet<String>,
    pub vcc_is_optional: bool,
    /// Whether its last operand, an immediate, may be left out.
    pub last_is_optional: bool,
}

enum Question {
    Takes(usize, &'static str),
    Radix(usize),
    Allows(&'static str),
    Needs(String),
    OmitsVcc,
    OmitsLast,
}

/// Errors about how operands go together. `select` has its own rule for each.
const ABOUT_THE_WHOLE: &[&str] = &[
    "constant bus",
    "only one unique literal",
    "all VGPR or AGPR",
    "image data size",
    "image address size",
    "must not partially overlap",
];

pub fn probe(machine: &Machine, samples: &[&Sample]) -> Result<Vec<Findings>> {
    let questions: Vec<_> = samples.iter().map(|sample| questions(sample)).collect();
    let mut answers = machine.assemble(questions.iter().flatten().map(|(_, line)| line))?.into_iter();
    let findings = samples.iter().zip(questions).map(|(sample, questions)| {
        let mut findings = Findings {
            takes: vec![BTreeSet::new(); sample.places.len()],
            prints_decimal: vec![false; sample.places.len()],
            allowed: sample.modifiers.values().map(|text| modifiers::name(text).into()).collect(),
            ..Findings::default()
        };
        for ((question, _), answer) in questions.into_iter().zip(&mut answers) {
            findings.learn(question, &answer, sample);
        }
        findings
    });
    Ok(findings.collect())
}

impl Findings {
    fn learn(&mut self, question: Question, answer: &Answer, sample: &Sample) {
        let descriptor = sample.descriptor;
        let taken = answer.is(&descriptor.opcode)
            || (descriptor.is_image() && answer.text().is_some())
            || ABOUT_THE_WHOLE.iter().any(|words| answer.complains_of(words));
        match question {
            // On gfx1250 a packed 32-bit operation takes a scalar source only with the right `op_sel_hi`.
            Question::Takes(index, kind) if taken || answer.complains_of("invalid op_sel operand") => {
                _ = self.takes[index].insert(kind)
            }
            Question::Radix(index) => {
                self.prints_decimal[index] = answer.text().is_some_and(|text| !text.contains("0x64"));
            }
            Question::Allows(name) if taken => _ = self.allowed.insert(name.into()),
            Question::Needs(name) if !taken => _ = self.required.insert(name),
            Question::OmitsVcc => self.vcc_is_optional = answer.text().is_some(),
            Question::OmitsLast => self.last_is_optional = taken,
            Question::Takes(..) | Question::Allows(_) | Question::Needs(_) => {}
        }
    }
}

fn questions(sample: &Sample) -> Vec<(Question, String)> {
    let mut questions = Vec::new();
    for (index, place) in sample.places.iter().enumerate() {
        for (kind, text) in substitutes(sample, index, place) {
            questions.push((Question::Takes(index, kind), sample.line_with(index, &text)));
        }
        if place.operand.is_none() && !sample.mnemonic.starts_with("v_") {
            questions.push((Question::Takes(index, "WIDE"), sample.line_with(index, "0x12345")));
            questions.push((Question::Takes(index, "SIGNED"), sample.line_with(index, "-1")));
        }
        if place.text == "0" {
            questions.push((Question::Radix(index), sample.line_with(index, "100")));
        }
    }
    for modifier in modifiers::worth_trying(sample.descriptor) {
        let name = modifiers::name(modifier);
        if sample.modifiers.values().all(|present| modifiers::name(present) != name) {
            let mut changed = sample.clone();
            changed.modifiers.retain(|_, present| !(is_lane_pattern(present) && is_lane_pattern(modifier)));
            questions.push((Question::Allows(name), changed.with(modifier).line()));
        }
    }
    for (rank, modifier) in sample.modifiers.iter().filter(|(_, text)| !is_lane_pattern(text)) {
        let mut changed = sample.clone();
        changed.modifiers.remove(rank);
        questions.push((Question::Needs(modifiers::name(modifier).into()), changed.line()));
    }
    if sample.places.last().is_some_and(|last| last.text.starts_with('0')) {
        let mut changed = sample.clone();
        changed.places.pop();
        questions.push((Question::OmitsLast, changed.line()));
    }
    if sample.places.iter().any(Place::is_vcc) {
        let mut changed = sample.clone();
        changed.places.retain(|place| !place.is_vcc());
        questions.push((Question::OmitsVcc, changed.line()));
    }
    questions
}

/// An operand of each kind that the register class leaves possible.
fn substitutes(sample: &Sample, position: usize, place: &Place) -> Vec<(&'static str, String)> {
    let Some((index, operand)) = place.operand.filter(|_| !place.text.starts_with('[')) else {
        return Vec::new();
    };
    let (width, first) = (operand.width, 32 * position);
    let mut substitutes = Vec::new();
    let mut add = |kind, text: &str| substitutes.push((kind, text.to_owned()));
    if let Some(file) = "vha".chars().find(|&file| operand.files.contains(file)) {
        if file != 'a' {
            add("HIGH_VGPR", &register(file, 128 + first % 128, width));
        }
        if file != 'a' && operand.files.contains('a') {
            add("AGPR", &register('a', first, width));
        }
        if width > 1 {
            add("ODD_TUPLE", &register(file, first + 1, width));
        }
    }
    if operand.files.contains('s') {
        add("SGPR", &register('s', 0, width));
        add("NULL", "null");
        if width <= 2 {
            add("VCC", if width == 1 { "vcc_lo" } else { "vcc" });
            add("EXEC", if width == 1 { "exec_lo" } else { "exec" });
        }
        if width == 1 {
            add("M0", "m0");
        }
    }
    if operand.takes_constants() || (operand.files.contains('s') && width <= 2) {
        add("SPECIAL", "src_scc");
    }
    let is_source = index >= sample.descriptor.results && sample.mnemonic.starts_with("v_");
    if is_source && width == 1 {
        add("LDS_DIRECT", "src_lds_direct");
    }
    if operand.takes_constants() {
        add("INLINE", "1");
        add("LITERAL", "0x1234");
        if width == 2 {
            add("LONG_LITERAL", "0x123456789");
        }
    }
    let is_short = sample.mnemonic.ends_with("_e32") && !sample.descriptor.has(Flag::Dpp);
    if is_source && !is_short {
        add("NEG", &format!("-{}", place.text));
        add("ABS", &format!("|{}|", place.text));
        add("SEXT", &format!("sext({})", place.text));
    }
    substitutes
}
