//! The card that the page shows for a word or a line of assembly.

use std::ops::Range;

use enumset::EnumSet;
use serde::{Deserialize, Serialize};
use wavefence_detect::TargetOptions;
use wavefence_isa::{Counter, Form, Implicit, Modifier, Opcode, Target};
use wavefence_reference::{
    Completion, FormEntry, Instruction, counter_meaning, explain_modifier, explain_wait, instruction,
    opcode_named,
};

use super::{Route, View, processor_with};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
pub struct Card {
    pub title: String,
    /// The card in one line.
    pub summary: String,
    pub rows: Vec<CardRow>,
    /// The [`Route`] of the instruction's entry in the reference.
    pub route: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct CardRow {
    pub label: String,
    pub text: String,
}

/// The card of `word`, which stands in `line`; without a word, that of the line's instruction. With no
/// target, it is for the newest processor that has the instruction.
pub fn describe(line: &str, word: Option<&str>, target: Option<&TargetOptions>) -> Option<Card> {
    let first = words(line).find_map(|(_, word)| opcode_named(word));
    let hovered = word.and_then(opcode_named);
    let opcode = hovered.or(first)?;
    let newest = || TargetOptions { mcpu: processor_with(opcode.name()), ..TargetOptions::default() };
    let target = target.and_then(TargetOptions::nearest_target).or_else(|| newest().nearest_target())?;
    let parsed = wavefence_asm::read(line, &target);
    let mut written = parsed.program.ids().filter_map(|id| parsed.program.instruction(id));
    let written = written.find(|written| Some(written.form.opcode()) == opcode.on(&target));
    match word.filter(|_| hovered.is_none()) {
        None => Some(Card::of_instruction(opcode, written, &target)),
        Some(word) => Card::of_modifier(line, word, opcode, written.map(|written| written.form), &target)
            .or_else(|| {
                let is_operand = word.starts_with(|c: char| c.is_ascii_digit())
                    || counter_named(word.trim_start_matches("depctr_")).is_some();
                let is_wait = written?.form.wait(written?.operands, &target).is_some();
                (is_operand && is_wait).then(|| Card::of_instruction(opcode, written, &target))
            }),
    }
}

fn counter_named(word: &str) -> Option<Counter> {
    EnumSet::<Counter>::all().iter().find(|counter| counter.name() == word)
}

impl Card {
    fn new(title: impl ToString, summary: impl ToString) -> Card {
        Card { title: title.to_string(), summary: summary.to_string(), rows: Vec::new(), route: None }
    }

    fn add(&mut self, label: impl ToString, text: impl ToString) {
        let text = text.to_string();
        if !text.is_empty() {
            self.rows.push(CardRow { label: label.to_string(), text });
        }
    }

    /// The card of a modifier or a counter that stands alone: `glc`, `scope:SCOPE_DEV`, `vmcnt`. The error
    /// says that the target lacks it.
    pub(super) fn of_term(term: &str, target: &Target) -> Option<Result<Card, String>> {
        let (kind, meaning) = if let Some(counter) = counter_named(term) {
            let what = counter_meaning(counter, target);
            ("counter", target.counter_max(counter).map(|most| format!("Counts {what}, up to {most}.")))
        } else {
            let (modifier, value) = modifier_in(term, target)?;
            let forms = Opcode::all().flat_map(|opcode| opcode.forms(target));
            let forms: Vec<_> = forms.filter(|form| form.modifiers().contains(modifier)).collect();
            let is_scalar = forms.iter().all(|form| form.is(wavefence_isa::Class::Smem));
            let load = forms.iter().find(|form| form.is(wavefence_isa::Class::Load));
            let meaning = match load.filter(|_| is_scalar) {
                Some(&load) => {
                    format!(
                        "Only scalar accesses have it. {}",
                        explain_modifier(modifier, value, Some(load), target)
                    )
                }
                None => explain_modifier(modifier, value, None, target),
            };
            ("modifier", (!forms.is_empty()).then_some(meaning))
        };
        let card = meaning.map(|meaning| Card::of_meaning(term, meaning, target));
        Some(card.ok_or_else(|| format!("{} has no {kind} `{term}`", target.processor)))
    }

    /// `word` may be either side of the colon in `scope:SCOPE_DEV`.
    fn of_modifier(
        line: &str,
        word: &str,
        opcode: Opcode,
        form: Option<Form>,
        target: &Target,
    ) -> Option<Card> {
        let (_, term) = words(line).find(|(_, term)| term.split(':').any(|side| side == word))?;
        let (modifier, value) = modifier_in(term, target)?;
        let mut forms = form.into_iter().chain(opcode.on(target)?.forms(target));
        let form = forms.find(|form| form.modifiers().contains(modifier))?;
        let title = if value.is_some() { term } else { modifier.name() };
        Some(Card::of_meaning(title, explain_modifier(modifier, value, Some(form), target), target))
    }

    fn of_meaning(title: &str, meaning: String, target: &Target) -> Card {
        let mut card = Card::new(title, &meaning);
        card.add(format_args!("On {}", target.processor), meaning);
        card
    }

    /// Where the line can be read, the card is about the form that it has, and otherwise about all.
    fn of_instruction(
        opcode: Opcode,
        written: Option<wavefence_machine::Instruction>,
        target: &Target,
    ) -> Card {
        let entry = match instruction(opcode.name(), target) {
            Ok(entry) => entry,
            Err(missing) => {
                let mut card = Card::new(opcode, &missing);
                card.add("Not here", &missing);
                card.add("Targets", missing.targets);
                return card;
            }
        };
        let completions = match written {
            Some(written) => Vec::from_iter(Completion::of(written.form, written.modifiers, target)),
            None => entry.completions.clone(),
        };
        let raised: Vec<_> = completions.iter().map(Completion::summary).collect();
        let raised = if raised.is_empty() { "no counter".into() } else { raised.join("; ") };
        let mut card = Card::new(
            opcode,
            format_args!("on {}, raises {raised}. {}", target.processor, entry.description),
        );
        card.add("Does", &entry.description);
        match written.and_then(|written| written.form.wait(written.operands, target)) {
            Some(wait) => card.add_wait(explain_wait(&wait, target)),
            None if completions.is_empty() => {
                card.add("Counters", format_args!("none on {}", target.processor))
            }
            None => {
                for completion in &completions {
                    card.add("Counters", format_args!("{}. {}", completion.summary(), completion.note));
                }
            }
        }
        if let Some(written) = written {
            let form = FormEntry::of(written.form, target);
            card.add(
                "Operands",
                form.operands.iter().map(|operand| operand.role.as_str()).collect::<Vec<_>>().join(", "),
            );
            card.add(
                "Encoding",
                format_args!("{}, {} bytes", form.encoding, written.form.size(written.operands, target)),
            );
            for modifier in
                written.modifiers.present().iter().filter(|&modifier| Modifier::CACHE_BITS.contains(modifier))
            {
                let value = written.modifiers.get(modifier);
                card.add(modifier.name(), explain_modifier(modifier, value, Some(written.form), target));
            }
        }
        card.route = Some(Route::of(target, View::Instruction(entry.name.clone())).to_string());
        card.add_implicit(written.map(|written| written.form), &entry, target);
        card.add_facts(opcode, entry);
        card
    }

    fn add_wait(&mut self, counts: Vec<(String, String)>) {
        let sentences: Vec<_> = counts.iter().map(|(count, words)| format!("{count} {words}")).collect();
        if counts.is_empty() {
            self.summary = "waits on no counter of memory or of expert scheduling".into();
            self.add("Waits", "on no counter of memory or of expert scheduling");
        } else {
            self.summary = sentences.join("; ");
        }
        counts.into_iter().for_each(|(count, words)| self.add(count, words));
    }

    fn add_implicit(&mut self, form: Option<Form>, entry: &Instruction, target: &Target) {
        let names = |set: EnumSet<Implicit>| set.iter().map(|it| it.register(target).to_string()).collect();
        let (reads, writes): (Vec<_>, Vec<_>) = match form {
            Some(form) => (names(form.implicit_reads()), names(form.implicit_writes())),
            None => (entry.implicit_reads.clone(), entry.implicit_writes.clone()),
        };
        self.add("Also reads", reads.join(", "));
        self.add("Also writes", writes.join(", "));
    }

    fn add_facts(&mut self, opcode: Opcode, entry: Instruction) {
        if let Some((least, greatest)) = entry.offset_range {
            self.add("Offset", format_args!("{least} to {greatest}"));
        }
        if let Some(latency) = entry.latency {
            self.add("Latency", latency);
        }
        let others = entry.spellings.iter().filter(|spelling| spelling.name != opcode.name());
        let others: Vec<_> = others.map(|spelling| spelling.to_string()).collect();
        self.add("Called", others.join("; "));
        self.add("Targets", wavefence_reference::processors_of(opcode));
    }
}

/// The modifier that a term such as `th:TH_LOAD_NT` sets, with its value where that has a name.
fn modifier_in(term: &str, target: &Target) -> Option<(Modifier, Option<i64>)> {
    let (name, value) = term.split_once(':').unwrap_or((term, ""));
    let modifier = Modifier::named(name)?;
    Some((modifier, modifier.value_named(value, target)))
}

/// The words of a line before its comment, each with its offset. `th:TH_LOAD_NT` is one word.
fn words(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let code = line.split(';').next().unwrap_or_default().split("//").next().unwrap_or_default();
    let words = code.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty());
    words.map(|word| (word.as_ptr().addr() - line.as_ptr().addr(), word))
}

/// The bytes of an instruction's line that hold its cache bits, scope and hint.
pub fn cache_bits(line: &str) -> Option<Range<usize>> {
    let is_bit =
        |word: &str| Modifier::CACHE_BITS.iter().any(|bit| word.split(':').next() == Some(bit.name()));
    let bits = words(line).filter(|(_, word)| is_bit(word)).map(|(at, word)| at..at + word.len());
    bits.reduce(|first, last| first.start..last.end)
}
