//! Expressions, with the operators and the precedence of the GNU assembler: `|`, `&` and `^` bind
//! tighter than `+` and `-`.

use wavefence_text::Span;

use super::cursor::{Cursor, quoted, starts_word};
use super::number::Number;
use super::problem::{Parse, Problem};
use super::symbols::{Operator, Term, Unknown, Value};
use super::{Need, Reader, limits};
use wavefence_machine::Relocation;

impl Cursor<'_> {
    /// The binary operator that stands here, with its precedence and its length.
    fn operator(&self) -> Option<(Operator, u8, usize)> {
        Some(match (self.peek(), self.peek_at(1)) {
            (b',' | b'\n' | b')' | b']' | b':', _) | (b'/', b'/' | b'*') => return None,
            (b'|', b'|') => (Operator::LogicalOr, 1, 2),
            (b'&', b'&') => (Operator::LogicalAnd, 2, 2),
            (b'=', b'=') => (Operator::Equal, 3, 2),
            (b'!', b'=') | (b'<', b'>') => (Operator::NotEqual, 3, 2),
            (b'<', b'=') => (Operator::LessOrEqual, 3, 2),
            (b'>', b'=') => (Operator::GreaterOrEqual, 3, 2),
            (b'<', b'<') => (Operator::ShiftLeft, 6, 2),
            (b'>', b'>') => (Operator::ShiftRight, 6, 2),
            (b'<', _) => (Operator::Less, 3, 1),
            (b'>', _) => (Operator::Greater, 3, 1),
            (b'+', _) => (Operator::Add, 4, 1),
            (b'-', _) => (Operator::Subtract, 4, 1),
            (b'|', _) => (Operator::Or, 5, 1),
            (b'!', _) => (Operator::OrNot, 5, 1),
            (b'^', _) => (Operator::Xor, 5, 1),
            (b'&', _) => (Operator::And, 5, 1),
            (b'*', _) => (Operator::Multiply, 6, 1),
            (b'/', _) => (Operator::Divide, 6, 1),
            (b'%', _) => (Operator::Remainder, 6, 1),
            _ => return None,
        })
    }
}

impl Reader<'_> {
    /// An expression whose value must be known here.
    pub(super) fn constant(&mut self, cursor: &mut Cursor) -> Parse<i64> {
        let start = cursor.at;
        if let Some(value) = cursor.small_decimal() {
            if matches!(cursor.peek(), b':' | b']' | b')' | b',' | b'\n') {
                return Ok(value.into());
            }
            cursor.at = start;
        }
        cursor.skip_blanks();
        let start = cursor.at;
        let value = self.expression(cursor)?;
        match self.symbols.evaluate(value) {
            Err(Unknown::Address(_)) if let Some(distance) = self.distance_so_far(value) => {
                self.distances.measured.push(self.program.end());
                Ok(distance)
            }
            result => result.map_err(|unknown| self.not_constant(cursor.span_since(start), unknown)),
        }
    }

    /// Leaves the cursor right behind the expression's last byte.
    pub(super) fn expression(&mut self, cursor: &mut Cursor) -> Parse<Value> {
        self.binary(cursor, 0, 0)
    }

    /// A number, a symbol or a parenthesis, with no binary operator: what may stand between `|` and `|`.
    pub(super) fn primary_expression(&mut self, cursor: &mut Cursor) -> Parse<Value> {
        self.primary(cursor, 0)
    }

    #[cold]
    pub(super) fn not_constant(&self, span: Span, unknown: Unknown) -> Box<Problem> {
        let problem = |message: String| Problem::new(span, message);
        match unknown {
            Unknown::Undefined(id) => {
                let name = &*self.symbols[id].name;
                problem(format!("the symbol {} has no value here", quoted(name)))
                    .help("define it above with `.set`, or supply it as a build would with `--defsym`")
                    .needing(Need::Symbol(name.into()))
            }
            Unknown::Address(id) => problem(format!(
                "a constant is needed here, but this depends on the address of {}",
                quoted(&self.symbols[id].name)
            )),
            Unknown::DivisionByZero => problem("division by zero".into()),
            Unknown::Opaque => problem("the value of this function is not known before assembly".into()),
            Unknown::TooDeep => problem(
                "this symbol is defined through itself, or through more symbols than the limit".into(),
            ),
        }
    }

    fn binary(&mut self, cursor: &mut Cursor, weakest: u8, depth: usize) -> Parse<Value> {
        cursor.skip_blanks();
        let start = cursor.at;
        let mut left = self.primary(cursor, depth)?;
        loop {
            let end = cursor.at;
            cursor.skip_blanks();
            let Some((operator, precedence, length)) =
                cursor.operator().filter(|&(_, precedence, _)| precedence >= weakest)
            else {
                cursor.at = end;
                return Ok(left);
            };
            cursor.at += length;
            let right = self.binary(cursor, precedence + 1, depth + 1)?;
            left = self.combine(cursor, start, operator, left, right)?;
        }
    }

    fn primary(&mut self, cursor: &mut Cursor, depth: usize) -> Parse<Value> {
        let first = cursor.skip_blanks();
        let start = cursor.at;
        if depth > limits::EXPRESSION_DEPTH {
            let limit = limits::EXPRESSION_DEPTH;
            return Err(cursor.problem(start, format!("this expression is nested past the limit of {limit}")));
        }
        if cursor.at_number() {
            return match cursor.number()? {
                Number::Integer(value) => Ok(Value::Known(value)),
                Number::Float(value) => Ok(Value::Known(value.to_bits() as i64)),
                Number::LocalLabel { number, forward } => {
                    let symbol = self.local_label(number, forward);
                    self.defer(cursor, start, Term::Symbol(symbol))
                }
            };
        }
        let (operator, left) = match first {
            b'(' | b'[' => {
                cursor.at += 1;
                let value = self.binary(cursor, 0, depth + 1)?;
                cursor.expect(if first == b'(' { b')' } else { b']' })?;
                return Ok(value);
            }
            b'\'' => return character(cursor).map(Value::Known),
            b'+' => (Operator::Add, 0),
            b'-' => (Operator::Subtract, 0),
            b'~' => (Operator::Xor, -1),
            b'!' => (Operator::Equal, 0),
            _ if first == b'"' || starts_word(first) => return self.named_term(cursor, depth),
            _ => return Err(cursor.expected("an expression")),
        };
        cursor.at += 1;
        let operand = self.primary(cursor, depth + 1)?;
        let value = self.combine(cursor, start, operator, Value::Known(left), operand)?;
        match first {
            // `!` gives 1 where a comparison gives -1.
            b'!' => self.combine(cursor, start, Operator::And, value, Value::Known(1)),
            _ => Ok(value),
        }
    }

    fn named_term(&mut self, cursor: &mut Cursor, depth: usize) -> Parse<Value> {
        let start = cursor.at;
        let name = cursor.name()?;
        if cursor.take(b'(') {
            return self.function(cursor, start, name, depth);
        }
        let symbol = if name == "." { self.label_here() } else { self.symbol(name) };
        if cursor.peek() == b'@' {
            let suffix = cursor.take_while(|byte| byte == b'@' || byte.is_ascii_alphanumeric());
            let relocation = Relocation::named(suffix)
                .ok_or_else(|| cursor.problem(start, format!("{} is not a relocation", quoted(suffix))))?;
            return self.defer(cursor, start, Term::Relocation(symbol, relocation));
        }
        match self.symbols[symbol].value {
            Some(value) => Ok(self.symbols.evaluate(value).map_or(value, Value::Known)),
            None => self.defer(cursor, start, Term::Symbol(symbol)),
        }
    }

    /// The functions that compilers use for the register counts of kernel descriptors.
    fn function(&mut self, cursor: &mut Cursor, start: usize, name: &str, depth: usize) -> Parse<Value> {
        let operator = match name {
            "max" => Some(Operator::Max),
            "min" => Some(Operator::Min),
            "or" => Some(Operator::Or),
            "alignto" => Some(Operator::AlignTo),
            "extrasgprs" | "totalnumvgprs" | "occupancy" | "instprefsize" => None,
            _ => {
                let message = format!("{} is not a function or a macro argument", quoted(name));
                return Err(cursor.problem_in(start..cursor.at - 1, message));
            }
        };
        let mut value = self.binary(cursor, 0, depth + 1)?;
        while cursor.eat(b',') {
            let next = self.binary(cursor, 0, depth + 1)?;
            value = self.combine(cursor, start, operator.unwrap_or(Operator::Or), value, next)?;
        }
        cursor.expect(b')')?;
        if operator.is_some() { Ok(value) } else { self.defer(cursor, start, Term::Opaque) }
    }

    fn combine(
        &mut self,
        cursor: &Cursor,
        start: usize,
        operator: Operator,
        left: Value,
        right: Value,
    ) -> Parse<Value> {
        match (left, right) {
            // As in LLVM, a division by zero is an error only where its value is used.
            (Value::Known(left), Value::Known(right)) if let Some(value) = operator.apply(left, right) => {
                Ok(Value::Known(value))
            }
            _ => self.defer(cursor, start, Term::Binary(operator, left, right)),
        }
    }

    fn defer(&mut self, cursor: &Cursor, start: usize, term: Term) -> Parse<Value> {
        self.symbols.defer(term).ok_or_else(|| {
            let limit = limits::DEFERRED_TERMS;
            cursor
                .problem(start, format!("expressions over labels exceed the limit of {limit} terms"))
                .fatal()
        })
    }
}

/// `'a'` or `'\n'`.
fn character(cursor: &mut Cursor) -> Parse<i64> {
    let (value, length) = match [1, 2, 3].map(|ahead| cursor.peek_at(ahead)) {
        [b'\\', b'n', b'\''] => (b'\n', 4),
        [b'\\', b't', b'\''] => (b'\t', 4),
        [b'\\', b'r', b'\''] => (b'\r', 4),
        [b'\\', byte @ b' '..=b'~', b'\''] => (byte, 4),
        [byte @ b' '..=b'~', b'\'', _] => (byte, 3),
        _ => return Err(cursor.expected("an expression")),
    };
    cursor.at += length;
    Ok(value.into())
}
