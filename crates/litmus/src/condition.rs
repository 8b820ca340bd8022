//! The condition of `; exists:`, over the columns of an outcome.

use wavefence_text::is_blank;

use crate::header::Word;
use crate::test::Read;
use crate::truncate;

const MOST_TOKENS: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal(Term, Term),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    Column(usize),
    Number(u64),
}

/// Gives the names and numbers of a condition their meaning.
pub trait Names {
    fn column(&mut self, name: Word) -> Read<usize>;
    /// The bits of a number that is compared with this column.
    fn literal(&mut self, number: Word, column: usize) -> Read<u64>;
}

/// Takes any name, to see whether a text has the shape of a condition.
pub struct AnyNames;

impl Names for AnyNames {
    fn column(&mut self, _: Word) -> Read<usize> {
        Ok(0)
    }

    fn literal(&mut self, number: Word, _: usize) -> Read<u64> {
        number.float().map_or_else(|| number.number(), |_| Ok(0))
    }
}

/// One side of a comparison. What a number means depends on the other side.
#[derive(Clone, Copy)]
enum Side<'a> {
    Column(usize),
    Number(Word<'a>),
}

struct Parser<'a, 'c> {
    /// The next one last.
    tokens: Vec<Word<'a>>,
    whole: Word<'a>,
    names: &'c mut dyn Names,
}

pub fn is_in_name(character: char) -> bool {
    !is_blank(character) && !"()=!&|<>".contains(character)
}

impl Condition {
    pub fn parse(whole: Word, names: &mut dyn Names) -> Read<Condition> {
        let (mut tokens, mut rest) = (Vec::new(), whole.text);
        while let Some(first) = rest.chars().next() {
            let len = match rest.find(|it| !is_in_name(it)).unwrap_or(rest.len()) {
                0 if ["==", "!=", "&&", "||"].iter().any(|it| rest.starts_with(it)) => 2,
                0 => first.len_utf8(),
                len => len,
            };
            tokens.push(whole.part(&rest[..len]));
            rest = rest[len..].trim_start_matches(is_blank);
        }
        if tokens.len() > MOST_TOKENS {
            return Err(whole.error(format!("the condition is past the limit of {MOST_TOKENS} words")));
        }
        tokens.reverse();
        let mut parser = Parser { tokens, whole, names };
        let condition = parser.any()?;
        if parser.tokens.is_empty() { Ok(condition) } else { parser.expected("`&&` or `||`") }
    }

    /// `None` where undefined values decide it. `bits` has the width of each column.
    pub fn holds(&self, values: &[Option<u64>], bits: &[u32]) -> Option<bool> {
        let unless_one_is = |parts: &[Condition], decisive: bool| {
            let results: Vec<_> = parts.iter().map(|part| part.holds(values, bits)).collect();
            match results.contains(&Some(decisive)) {
                true => Some(decisive),
                false => (!results.contains(&None)).then_some(!decisive),
            }
        };
        match self {
            Condition::Equal(left, right) => {
                let value = |term: Term, other: Term| match (term, other) {
                    (Term::Column(column), _) => values[column],
                    (Term::Number(number), Term::Column(column)) if (number as i64) < 0 => {
                        Some(truncate(number, bits[column]))
                    }
                    (Term::Number(number), _) => Some(number),
                };
                Some(value(*left, *right)? == value(*right, *left)?)
            }
            Condition::Not(inner) => inner.holds(values, bits).map(|it| !it),
            Condition::All(parts) => unless_one_is(parts, false),
            Condition::Any(parts) => unless_one_is(parts, true),
        }
    }
}

impl<'a> Parser<'a, '_> {
    fn eat(&mut self, text: &str) -> bool {
        self.tokens.pop_if(|it| it.text == text).is_some()
    }

    fn expected<T>(&self, what: &str) -> Read<T> {
        Err(match self.tokens.last() {
            Some(token) => token.error(format!("expected {what}, and found `{}`", token.text)),
            None => self.whole.error(format!("expected {what} at the end of the condition")),
        })
    }

    fn list(&mut self, separator: &str, item: fn(&mut Self) -> Read<Condition>) -> Read<Vec<Condition>> {
        let mut parts = vec![item(self)?];
        while self.eat(separator) {
            parts.push(item(self)?);
        }
        Ok(parts)
    }

    fn any(&mut self) -> Read<Condition> {
        self.list("||", |parser| parser.list("&&", Self::single).map(Condition::All)).map(Condition::Any)
    }

    fn single(&mut self) -> Read<Condition> {
        if self.eat("!") {
            return Ok(Condition::Not(self.single()?.into()));
        }
        if self.eat("(") {
            let inner = self.any()?;
            return if self.eat(")") { Ok(inner) } else { self.expected("`)`") };
        }
        let left = self.side()?;
        let is_equal = self.eat("==");
        if !is_equal && !self.eat("!=") {
            return self.expected("`==` or `!=`");
        }
        let right = self.side()?;
        let equal = Condition::Equal(self.term(left, right)?, self.term(right, left)?);
        Ok(if is_equal { equal } else { Condition::Not(equal.into()) })
    }

    fn term(&mut self, side: Side, other: Side) -> Read<Term> {
        match (side, other) {
            (Side::Column(column), _) => Ok(Term::Column(column)),
            (Side::Number(word), Side::Column(column)) => self.names.literal(word, column).map(Term::Number),
            (Side::Number(word), Side::Number(_)) => word.number().map(Term::Number),
        }
    }

    fn side(&mut self) -> Read<Side<'a>> {
        match self.tokens.pop_if(|it| it.text.starts_with(is_in_name)) {
            Some(word) if word.text.starts_with(|it: char| it.is_ascii_digit() || it == '-') => {
                Ok(Side::Number(word))
            }
            Some(word) => self.names.column(word).map(Side::Column),
            None => self.expected("a name or a number"),
        }
    }
}
