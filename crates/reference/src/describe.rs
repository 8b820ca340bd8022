//! Says what an instruction does, from the parts of its name.
//!
//! The files in `text/` hold rules and sets. A rule is a line `patterns: description`, and the first
//! whose pattern fits the whole mnemonic gives its description. A set starts with `= name` and ends at
//! an empty line; each of its rows is `keys: column | column`, and the key `-` is the empty text.
//!
//! `{name}` in a pattern stands for any key of that set, and `{name2}` for a second use of it. In the
//! description it stands for the first column of that key's row, and `{name.1}` for the next.
//! `{returns}` says when an atomic returns the old value. A pattern or a key that ends in `@8` or
//! `@6-9` holds only for those generations.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use wavefence_isa::{Class, Generation, Opcode, Target};

use crate::modifier::returning_modifier;

const FILES: [&str; 5] = [
    include_str!("../text/parts.txt"),
    include_str!("../text/scalar.txt"),
    include_str!("../text/vector.txt"),
    include_str!("../text/matrix.txt"),
    include_str!("../text/memory.txt"),
];

const RETURNS: &str = "returns";
const DUAL: &str = "It is one half of a pair, joined by ::, that issues at once.";
const SECOND_LOCATION: &str = "Its data is read from a second LDS location, not from a VGPR.";

static RULES: LazyLock<Rules> = LazyLock::new(Rules::read);

/// What the target's own mnemonic does. D is the destination, and S0, S1 and S2 are the sources in
/// the order of the text.
pub fn describe(opcode: Opcode, target: &Target) -> String {
    let forms = opcode.forms(target);
    let returning = forms.clone().find(|form| form.is(Class::Returns));
    let returns = match returning.map(returning_modifier) {
        None => "It returns nothing.".into(),
        Some(Some(modifier)) => format!("With {modifier} it returns the old value."),
        Some(None) => "It returns the old value.".into(),
    };
    description(opcode, target.generation, &returns)
}

/// A text that two mnemonics share when they are one operation.
pub(crate) fn meaning(opcode: Opcode, generation: Generation) -> String {
    description(opcode, generation, if opcode.name().contains("_rtn") { RETURNS } else { "" })
}

fn description(opcode: Opcode, generation: Generation, returns: &str) -> String {
    let name = opcode.name();
    let apply = |name: &str| RULES.apply(name, generation as u8, returns);
    let variant = |part, plain, remark| {
        let text = name.contains(part).then(|| apply(&name.replacen(part, plain, 1)))??;
        Some(format!("{text} {remark}"))
    };
    let text = apply(name)
        .or_else(|| variant("v_dual_", "v_", DUAL))
        .or_else(|| variant("_rtn", "", ""))
        .or_else(|| variant("_src2", "", SECOND_LOCATION));
    text.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

struct Rules {
    rules: Vec<Rule>,
    sets: Vec<Vec<Row>>,
}

struct Rule {
    pattern: Vec<Piece>,
    generations: RangeInclusive<u8>,
    text: &'static str,
}

enum Piece {
    Text(&'static str),
    /// What the description calls it, and the index of its set.
    Key(&'static str, usize),
}

struct Row {
    key: &'static str,
    generations: RangeInclusive<u8>,
    columns: &'static str,
}

/// The name and the columns of each key that fitted.
type Captures = Vec<(&'static str, &'static str)>;

impl Rules {
    fn read() -> Rules {
        let (mut sets, mut indices, mut rules) = (Vec::<Vec<Row>>::new(), HashMap::new(), Vec::new());
        let mut is_in_set = false;
        for line in
            FILES.iter().flat_map(|file| file.lines().chain([""])).filter(|line| !line.starts_with('#'))
        {
            if let Some(name) = line.strip_prefix("= ") {
                indices.insert(name, sets.len());
                sets.push(Vec::new());
                is_in_set = true;
            } else if let Some((keys, text)) = line.split_once(':') {
                for (key, generations) in keys.split(' ').map(with_generations) {
                    match sets.last_mut().filter(|_| is_in_set) {
                        Some(set) => set.push(Row { key: key.trim_matches('-'), generations, columns: text }),
                        None => rules.push((key, generations, text)),
                    }
                }
            } else {
                is_in_set = false;
            }
        }
        let piece = |(text, is_key): (&'static str, bool)| {
            if is_key { Piece::Key(text, indices[text.trim_end_matches('2')]) } else { Piece::Text(text) }
        };
        let rule = |(pattern, generations, text)| Rule {
            pattern: pieces(pattern).map(piece).collect(),
            generations,
            text,
        };
        Rules { rules: rules.into_iter().map(rule).collect(), sets }
    }

    fn apply(&self, name: &str, generation: u8, returns: &str) -> Option<String> {
        let mut captures = Captures::new();
        let rule = self.rules.iter().find(|rule| {
            rule.generations.contains(&generation)
                && self.fits(&rule.pattern, name, generation, &mut captures)
        })?;
        let fill = |(text, is_key): (&'static str, bool)| match text {
            _ if !is_key => text,
            RETURNS => returns,
            _ => {
                let (key, column) = text.split_once('.').unwrap_or((text, "0"));
                let columns = captures.iter().find(|capture| capture.0 == key).map(|capture| capture.1);
                let column = columns.and_then(|columns| columns.split('|').nth(column.parse().ok()?));
                column.expect("a description names only what its pattern has").trim()
            }
        };
        Some(pieces(rule.text).map(fill).collect())
    }

    fn fits(&self, pattern: &[Piece], name: &str, generation: u8, captures: &mut Captures) -> bool {
        let goes_on = |start: &str, captures: &mut Captures| {
            name.strip_prefix(start).is_some_and(|rest| self.fits(&pattern[1..], rest, generation, captures))
        };
        match pattern.first() {
            None => name.is_empty(),
            Some(Piece::Text(text)) => goes_on(text, captures),
            Some(&Piece::Key(key, set)) => {
                let mut rows = self.sets[set].iter().filter(|row| row.generations.contains(&generation));
                let row = rows.find(|row| goes_on(row.key, captures));
                captures.extend(row.map(|row| (key, row.columns)));
                row.is_some()
            }
        }
    }
}

/// The parts of a text, each with whether it stood in braces.
fn pieces(text: &'static str) -> impl Iterator<Item = (&'static str, bool)> {
    text.split(['{', '}']).zip([false, true].into_iter().cycle()).filter(|piece| !piece.0.is_empty())
}

fn with_generations(key: &'static str) -> (&'static str, RangeInclusive<u8>) {
    let Some((key, range)) = key.split_once('@') else { return (key, 0..=u8::MAX) };
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let number = |text: &str| text.parse().expect("a generation is a number");
    (key, number(first)..=number(last))
}
