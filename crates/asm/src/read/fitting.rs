//! The processors that a text fits.
//!
//! The text is read for each of them. A long one is first thinned to one instruction of each kind.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashSet, FxHasher};
use wavefence_isa::{Class, Flow, Operand, Os, Processor, RegRange, Target};

use super::encodings::first_foreign_encoding;
use super::{Input, Manner, Parsed, limits, listing, read_with};
use wavefence_machine::{InstId, Instruction};

/// Thinning pays only where it takes out more instructions than this.
const LEAST_THINNED: usize = 2000;

/// The processors on which the text reads best, for a text that names none. Oldest first. The error is
/// the message of a limit that the text is past.
pub fn fitting_processors<'t>(input: impl Into<Input<'t>>) -> Result<Vec<Processor>, String> {
    let input = input.into();
    let processors =
        || Processor::all().filter(|processor| !processor.is_generic() && !processor.is_retired());
    let (mut text, mut worth_thinning) = (Cow::from(input.text), LEAST_THINNED);
    // Most processors that do not fit show it in the first lines, so few errors are allowed at first.
    for most_errors in [1, limits::DIAGNOSTICS] {
        // The spelling tells processors apart, and encodings help only where it fits none.
        let (mut scores, manner) = (Vec::new(), Manner { most_errors, takes_encodings: most_errors > 1 });
        for processor in processors() {
            let target = Target::new(processor, Os::Hsa);
            let parsed = read_with(Input { text: &text, ..input }, &target, manner);
            if let Some(limit) =
                parsed.diagnostics.iter().find(|found| found.message.contains("the limit of"))
            {
                return Err(limit.message.clone());
            }
            let first = parsed.diagnostics.iter().find(|found| found.is_error()).filter(|_| !parsed.is_whole);
            scores.push(((errors(&parsed), Reverse(first.map(|error| error.span.start))), processor));
            // The second round compares the places of errors, so its text must stay as it is.
            if most_errors == 1 && parsed.program.len() > worth_thinning {
                let (thin, kept) = thinned(&text, &parsed);
                let again = read_with(Input { text: &thin, ..input }, &target, manner);
                let is_alike = errors(&again) == errors(&parsed) && again.dialect == parsed.dialect;
                worth_thinning = LEAST_THINNED + 2 * if is_alike { kept } else { parsed.program.len() };
                if is_alike {
                    text = thin.into();
                }
            }
        }
        let best @ (fewest_errors, _) = scores.iter().map(|&(score, _)| score).min().unwrap_or_default();
        if fewest_errors == 0 || most_errors > 1 {
            return Ok(with_its_encodings(
                scores
                    .into_iter()
                    .filter_map(|(score, processor)| (score == best).then_some(processor))
                    .collect(),
                input.text,
            ));
        }
    }
    Ok(Vec::new())
}

/// Of processors that spell a listing alike, those of the generations that also encode it so, if there are any.
fn with_its_encodings(mut processors: Vec<Processor>, text: &str) -> Vec<Processor> {
    let generations: Vec<_> = processors.chunk_by(|a, b| a.generation() == b.generation()).collect();
    if generations.len() > 1 && listing::dialect_of(text).has_encodings() {
        let agrees = |members: &&[Processor]| {
            first_foreign_encoding(text, &Target::new(members[0], Os::Hsa)).is_none()
        };
        let agreeing = generations.into_iter().filter(agrees).collect::<Vec<_>>().concat();
        processors = if agreeing.is_empty() { processors } else { agreeing };
    }
    processors
}

fn errors(parsed: &Parsed) -> usize {
    parsed.diagnostics.iter().filter(|found| found.is_error()).count()
}

/// The text without the instructions that an earlier one stands for, and how many are left.
fn thinned(text: &str, parsed: &Parsed) -> (String, usize) {
    let program = &parsed.program;
    // Another processor may take other branches of a condition, and a numeric jump counts what it passes.
    let must_stay = parsed.asks_for_processor || !program.numeric_jumps.is_empty();
    let (mut thin, mut done, mut kept, mut seen) = (String::new(), 0, program.len(), FxHashSet::default());
    for id in program.ids().filter(|&id| !must_stay && !program.is_second_half(id)) {
        let origin = program.origin(id);
        let Some(written) = text.get(origin.span.range()).filter(|_| origin.expansion.is_none()) else {
            continue;
        };
        let halves = [Some(id), program.is_second_half(id.next()).then(|| id.next())];
        let half = |id: Option<InstId>| program.instruction(id?);
        let Some(inst) = half(halves[0]).filter(|inst| inst.form.flow() == Flow::Next) else { continue };
        let mut kind = FxHasher::default();
        // Processors differ in the spellings that they take.
        written.bytes().filter(|byte| !byte.is_ascii_digit()).for_each(|byte| kind.write_u8(byte));
        written.split([' ', '\t']).next().hash(&mut kind);
        [Some(inst), half(halves[1])].iter().flatten().for_each(|inst| add_to_kind(inst, &mut kind));
        if !seen.insert(kind.finish()) {
            thin.push_str(&text[done..origin.span.start as usize]);
            done = origin.span.end as usize;
            kept -= halves.iter().flatten().count();
        }
    }
    (thin + &text[done..], kept)
}

/// All that can decide whether a processor takes an instruction. Of a vector register's number that is its
/// alignment, and whether it lies in the upper half, unless it is held against those of other operands.
fn add_to_kind(inst: &Instruction, kind: &mut FxHasher) {
    let is_exact = !inst.form.classes().is_disjoint(Class::Dual | Class::Mfma | Class::Wmma);
    inst.modifiers.hash(kind);
    for operand in inst.operands {
        match *operand {
            Operand::Integer { value, .. } => value.hash(kind),
            Operand::Float { value, .. } => value.to_bits().hash(kind),
            Operand::Export(target) => target.hash(kind),
            Operand::Attribute { index, .. } | Operand::Parameter(index) => index.hash(kind),
            Operand::Text(index) => index.hash(kind),
            _ => {}
        }
        for range in operand.registers() {
            let first = if range.file.is_vector() && !is_exact { range.first & 0x81 } else { range.first };
            RegRange { first, ..range }.hash(kind);
        }
    }
}
