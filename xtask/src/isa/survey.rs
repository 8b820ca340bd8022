//! Finds the forms and aliases of one processor in one wave size.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Result, ensure};

use super::descriptor::Descriptor;
use super::form::{Form, matches};
use super::oracle::{Answer, Machine, Oracle, Processor};
use super::probe::{Findings, probe};
use super::sample::{Sample, split_suffix};
use super::{classify, corrections, slots};

/// Processors, a feature that LLVM 22 wrongly gave them, and its instructions.
const WITHDRAWN: [(&str, &str, &str); 2] = [
    ("gfx94* gfx950 gfx9-4-generic", "cube-insts", "v_cube*"),
    ("gfx125*", "wmma-128b-insts", "v_wmma_*_16x16x16_* v_wmma_i32_16x16x32_iu4"),
];

#[derive(Clone, Default)]
pub struct Survey {
    pub forms: BTreeSet<Form>,
    pub aliases: BTreeMap<String, String>,
    /// Of each mnemonic's quickest form. Empty in a wave size that is not the default.
    pub latencies: BTreeMap<String, u16>,
}

/// Surveys processors that differ only in which opcodes they have, so each is probed once.
pub struct Surveyor<'a> {
    oracle: &'a Oracle,
    /// Keyed by the opcode and its sample.
    findings: HashMap<(String, String), Findings>,
    forms: HashMap<(String, String), Vec<Form>>,
}

impl<'a> Surveyor<'a> {
    pub fn new(oracle: &'a Oracle) -> Self {
        Surveyor { oracle, findings: HashMap::new(), forms: HashMap::new() }
    }

    /// One survey for each processor.
    pub fn survey(&mut self, family: &[&Processor], wave_size: u32) -> Result<Vec<Survey>> {
        let oracle = self.oracle;
        let machine = |processor, true16| Machine {
            oracle,
            processor,
            mattr: format!("+wavefrontsize{wave_size},{true16}real-true16"),
        };
        let mut descriptors = Descriptor::all(&machine(family[0], '-'))?;
        let names = all_names(&descriptors);
        descriptors.retain(|descriptor| descriptor.may_be_in(family[0].generation()));
        let candidates: Vec<_> =
            descriptors.iter().flat_map(Sample::candidates).map(|sample| (sample.line(), sample)).collect();
        self.forms.clear();
        let mut surveys = Vec::new();
        let mut by_features = HashMap::new();
        for &processor in family {
            let features = processor.assembler_features();
            if !by_features.contains_key(&features) {
                let mut survey = Survey::default();
                let mut left: Vec<_> = candidates.iter().collect();
                let mut taken = self.add_forms(&machine(processor, '-'), &mut left, &mut survey)?;
                // Pasted code may come from either mode, so the table has both ways to write 16 bits.
                if processor.has("true16") {
                    left.retain(|(_, sample)| sample.descriptor.is_true16());
                    taken.extend(self.add_forms(&machine(processor, '+'), &mut left, &mut survey)?);
                }
                survey.aliases = aliases(&machine(processor, '-'), &names, &taken)?;
                taken.extend(self.add_withdrawn(machine(processor, '-'), &candidates, &mut survey)?);
                by_features.insert(features.clone(), (survey, taken));
            }
            let (survey, taken) = &by_features[&features];
            let mut survey = survey.clone();
            if wave_size == 32 || processor.generation() < 10 {
                survey.latencies = latencies(taken, &Descriptor::all(&machine(processor, '-'))?);
            }
            surveys.push(survey);
        }
        Ok(surveys)
    }

    /// Adds the forms that LLVM 22 gave this processor, and LLVM 24 does not.
    fn add_withdrawn<'s>(
        &mut self,
        mut machine: Machine,
        candidates: &'s [(String, Sample<'s>)],
        survey: &mut Survey,
    ) -> Result<Vec<&'s Sample<'s>>> {
        let Some(&(_, feature, names)) = WITHDRAWN.iter().find(|row| matches(&machine.processor.name, row.0))
        else {
            return Ok(Vec::new());
        };
        machine.mattr += &format!(",+{feature}");
        let mut left = candidates.iter().filter(|(_, sample)| matches(sample.name(), names)).collect();
        let mut withdrawn = Survey::default();
        let taken = self.add_forms(&machine, &mut left, &mut withdrawn)?;
        for mut form in withdrawn.forms {
            form.traits.classes.insert("Withdrawn");
            survey.forms.insert(form);
        }
        Ok(taken)
    }

    /// Adds a form for each opcode that one of its candidates assembles to, and leaves the others.
    fn add_forms<'s>(
        &mut self,
        machine: &Machine,
        candidates: &mut Vec<&'s (String, Sample<'s>)>,
        survey: &mut Survey,
    ) -> Result<Vec<&'s Sample<'s>>> {
        let lines: BTreeSet<&str> = candidates.iter().map(|(line, _)| line.as_str()).collect();
        let answers: HashMap<_, _> = lines.iter().copied().zip(machine.assemble(&lines)?).collect();
        let mut seen = HashSet::new();
        let mut taken = Vec::new();
        candidates.retain(|(line, sample)| {
            let descriptor = sample.descriptor;
            let is_taken = answers[line.as_str()].is(&descriptor.opcode);
            let identity = if descriptor.is_image() { sample.mnemonic } else { &descriptor.opcode };
            let is_first_half = sample.half == Some(super::sample::Half::First);
            if is_taken
                && seen.insert((identity, is_first_half, sample.places[..].first().map(|p| p.text == "off")))
            {
                taken.push(((descriptor.opcode.clone(), line.clone()), sample));
            }
            !is_taken
        });
        let (keys, new): (Vec<_>, Vec<_>) =
            taken.iter().filter(|(key, _)| !self.findings.contains_key(key)).cloned().unzip();
        self.findings.extend(keys.into_iter().zip(probe(machine, &new)?));
        for (key, sample) in &taken {
            let forms = self.forms.entry(key.clone()).or_insert_with(|| {
                let findings = &self.findings[key];
                let mut form = classify::classify(sample, findings);
                slots::add(&mut form, sample, findings, machine.processor);
                corrections::correct(form, findings, machine.processor)
            });
            survey.forms.extend(forms.iter().cloned());
        }
        Ok(taken.into_iter().map(|(_, sample)| sample).collect())
    }
}

/// `descriptors` are the processor's own, since a family may have several scheduling models.
fn latencies(taken: &[&Sample], descriptors: &[Descriptor]) -> BTreeMap<String, u16> {
    let by_opcode: HashMap<_, _> = descriptors.iter().map(|known| (&known.opcode, known.latency)).collect();
    let mut latencies = BTreeMap::new();
    for sample in taken {
        let latency = by_opcode[&sample.descriptor.opcode];
        let least = latencies.entry(sample.name().to_owned()).or_insert(latency);
        *least = latency.min(*least);
    }
    latencies
}

fn all_names(descriptors: &[Descriptor]) -> BTreeSet<String> {
    let halves = descriptors.iter().flat_map(|descriptor| descriptor.text.split(" :: "));
    let printed = halves.filter_map(|text| text.split(' ').next()).map(|mnemonic| split_suffix(mnemonic).0);
    let unprinted = include_str!("unprinted.txt").lines().filter(|line| !line.starts_with('#'));
    printed.chain(unprinted).map(String::from).collect()
}

/// Finds what each name without a form stands for. A name that the assembler knows must have one or the other.
fn aliases(
    machine: &Machine,
    names: &BTreeSet<String>,
    taken: &[&Sample],
) -> Result<BTreeMap<String, String>> {
    let own: HashSet<_> = taken.iter().map(|sample| sample.name()).collect();
    let others: Vec<_> = names.iter().map(String::as_str).filter(|name| !own.contains(name)).collect();
    let is_absent = |answer: &Answer| {
        ["invalid instruction", "not supported on this GPU", "requires wavesize"]
            .iter()
            .any(|words| answer.complains_of(words))
    };
    let renamed: HashMap<_, _> = others.iter().copied().zip(machine.rename(&others)?).collect();
    let mut aliases = BTreeMap::new();
    let mut unexplained = Vec::new();
    for (name, answer) in others.iter().zip(machine.assemble(&others)?) {
        // The assembler renames twice: as it parses, and as it matches.
        let once = renamed[name].as_deref();
        let twice = once.and_then(|once| renamed.get(once)?.as_deref());
        match [once, twice].into_iter().flatten().find(|new| own.contains(new)) {
            Some(new) => _ = aliases.insert(name.to_string(), new.into()),
            None if is_absent(&answer) => {}
            None => unexplained.push(*name),
        }
    }
    // Other aliases belong to one encoding or one list of operands, and show only in a whole line.
    let lines = taken.iter().filter(|sample| sample.half.is_none() && sample.modifiers.is_empty());
    let operands: BTreeSet<_> =
        lines.map(|sample| sample.line().trim_start_matches(|c| c != ' ').to_owned()).collect();
    let operands: Vec<_> = operands.iter().filter(|text| !text.contains(".l")).collect();
    let lines = unexplained.iter().flat_map(|name| operands.iter().map(move |text| format!("{name}{text}")));
    let answers = machine.assemble(lines)?;
    let mut lost = Vec::new();
    for (name, answers) in unexplained.iter().zip(answers.chunks(operands.len())) {
        match answers
            .iter()
            .find_map(|answer| answer.text()?.split(' ').next())
            .map(|new| split_suffix(new).0)
        {
            Some(new) if own.contains(new) => _ = aliases.insert(name.to_string(), new.into()),
            _ => lost.push(name),
        }
    }
    ensure!(
        lost.is_empty(),
        "on {} ({}) there is no form of {lost:?}",
        machine.processor.name,
        machine.mattr
    );
    Ok(aliases)
}
