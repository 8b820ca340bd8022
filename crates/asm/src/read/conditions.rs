//! `.if` and its family.

use wavefence_text::{Span, is_blank};

use super::Reader;
use super::cursor::Cursor;
use super::problem::{Parse, Problem};
use wavefence_machine::InstId;

#[derive(Clone, Copy)]
pub(super) enum Conditional {
    If(Test),
    ElseIf,
    Else,
    EndIf,
}

#[derive(Clone, Copy)]
pub(super) enum Test {
    Value(fn(&i64, &i64) -> bool),
    Defined(bool),
    Blank(bool),
    SameText(bool),
    SameString(bool),
}

/// The conditionals that are open, outermost first.
#[derive(Default)]
pub(super) struct Conditions {
    open: Vec<Condition>,
    /// The first conditional that switched an instruction off.
    pub first_over_code: Option<Span>,
    /// The first that holds more than messages, on either side, and the instruction that follows its start.
    first_with_effect: Option<(Span, InstId)>,
    /// The first line for the C preprocessor.
    pub first_preprocessed: Option<Span>,
}

struct Condition {
    span: Span,
    state: State,
    has_else: bool,
    /// How far the text had come when it was opened.
    since: Progress,
    /// The symbol that `.ifdef` or `.ifndef` found to be undefined.
    lacking: Option<Box<str>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Progress {
    next: InstId,
    symbols_version: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Reading,
    /// No branch was taken yet.
    Seeking,
    /// No further branch is taken.
    Done,
}

impl Conditional {
    /// `name` is in lower case.
    pub fn named(name: &str) -> Option<Conditional> {
        Some(Conditional::If(match name {
            ".elseif" => return Some(Conditional::ElseIf),
            ".else" => return Some(Conditional::Else),
            ".endif" => return Some(Conditional::EndIf),
            ".if" | ".ifne" => Test::Value(i64::ne),
            ".ifeq" => Test::Value(i64::eq),
            ".ifge" => Test::Value(i64::ge),
            ".ifgt" => Test::Value(i64::gt),
            ".ifle" => Test::Value(i64::le),
            ".iflt" => Test::Value(i64::lt),
            ".ifdef" => Test::Defined(true),
            ".ifndef" | ".ifnotdef" => Test::Defined(false),
            ".ifb" => Test::Blank(true),
            ".ifnb" => Test::Blank(false),
            ".ifc" => Test::SameText(true),
            ".ifnc" => Test::SameText(false),
            ".ifeqs" => Test::SameString(true),
            ".ifnes" => Test::SameString(false),
            _ => return None,
        }))
    }
}

impl Conditions {
    pub fn are_skipping(&self) -> bool {
        self.open.last().is_some_and(|condition| condition.state != State::Reading)
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn unwind(&mut self, depth: usize) {
        if self.open.len() > depth {
            self.note_effect();
        }
        self.open.truncate(depth);
    }

    /// The innermost conditional switches a statement off.
    pub fn note_skipped(&mut self, is_code: bool) {
        self.first_over_code = self.first_over_code.or(self.innermost().filter(|_| is_code));
        self.note_effect();
    }

    fn note_effect(&mut self) {
        let innermost = self.open.last().map(|condition| (condition.span, condition.since.next));
        self.first_with_effect = self.first_with_effect.or(innermost);
    }

    pub fn innermost(&self) -> Option<Span> {
        self.open.last().map(|condition| condition.span)
    }

    /// The symbol whose absence led into the branch that is being read.
    pub fn lacking_symbol(&self) -> Option<&str> {
        self.open.last()?.lacking.as_deref()
    }
}

impl Reader<'_> {
    /// Where another build may get other code. It may give the `supplied` symbols other values.
    pub(super) fn varies_at(&self, supplied: &[(&str, i64)]) -> Option<Span> {
        let Conditions { first_over_code, first_with_effect, first_preprocessed, .. } = self.conditions;
        let before_code =
            first_with_effect.and_then(|(span, next)| (next < self.program.end()).then_some(span));
        let first_use = |&(name, _): &(&str, i64)| {
            let mut files = self.sources.files().iter();
            let at = files.find_map(|file| Some(file.start as usize + file.text.find(name)?))?;
            Some(Span::new(at, at + name.len()))
        };
        first_over_code.or(before_code).or(first_preprocessed).or_else(|| supplied.iter().find_map(first_use))
    }

    fn progress(&self) -> Progress {
        Progress { next: self.program.end(), symbols_version: self.symbols.activity().version }
    }

    pub(super) fn conditional(&mut self, cursor: &mut Cursor, start: usize, which: Conditional) -> Parse<()> {
        let span = cursor.span_since(start);
        if let Conditional::If(test) = which {
            let is_skipped = self.conditions.are_skipping();
            let since = self.progress();
            self.conditions.open.push(Condition {
                span,
                state: State::Done,
                has_else: false,
                since,
                lacking: None,
            });
            return self.decide(cursor, (!is_skipped).then_some(test));
        }
        let now = self.progress();
        let Some(condition) = self.conditions.open.last_mut() else {
            return Err(Problem::new(span, "there is no `.if` for this"));
        };
        if let Conditional::EndIf = which {
            if condition.since != now {
                self.conditions.note_effect();
            }
            self.conditions.open.pop();
            return Ok(());
        }
        let is_seeking = std::mem::replace(&mut condition.state, State::Done) == State::Seeking;
        if condition.has_else {
            return Err(Problem::new(span, "this follows the `.else` of its `.if`"));
        }
        if let Conditional::ElseIf = which {
            return self.decide(cursor, is_seeking.then_some(Test::Value(i64::ne)));
        }
        condition.has_else = true;
        condition.state = if is_seeking { State::Reading } else { State::Done };
        Ok(())
    }

    /// Where the test cannot be made, no branch of the conditional is read.
    fn decide(&mut self, cursor: &mut Cursor, test: Option<Test>) -> Parse<()> {
        let Some(test) = test else {
            cursor.rest_of_statement();
            return Ok(());
        };
        let mut lacking = None;
        let holds = match test {
            Test::Value(compare) => compare(&self.constant(cursor)?, &0),
            Test::Defined(wanted) => {
                let name = cursor.name()?;
                lacking = (!self.is_defined(name)).then(|| name.into());
                lacking.is_none() == wanted
            }
            Test::Blank(wanted) => cursor.rest_of_statement().is_empty() == wanted,
            Test::SameText(wanted) => {
                let text = cursor.rest_of_statement();
                let (left, right) = text.split_once(',').ok_or_else(|| cursor.expected("`,`"))?;
                (left.trim_matches(is_blank) == right.trim_matches(is_blank)) == wanted
            }
            Test::SameString(wanted) => {
                let left = cursor.string()?;
                cursor.expect(b',')?;
                (left == cursor.string()?) == wanted
            }
        };
        cursor.expect_statement_end()?;
        let now = self.progress();
        if let Some(condition) = self.conditions.open.last_mut() {
            condition.state = if holds { State::Reading } else { State::Seeking };
            (condition.lacking, condition.since) = (lacking, now);
        }
        Ok(())
    }
}
