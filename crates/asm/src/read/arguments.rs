//! The parameters of a macro, and the arguments of a call.

use std::ops::Range;

use smallvec::SmallVec;

use super::cursor::{Cursor, quoted, starts_word};
use super::problem::Parse;
use super::{Reader, limits};

pub(super) struct Parameter {
    pub name: Box<str>,
    pub default: String,
    is_required: bool,
    /// `:vararg`: takes the rest of the line, commas and all.
    takes_rest: bool,
}

/// The text of each argument, by the position of its parameter.
#[derive(Default)]
pub(super) struct Arguments {
    text: String,
    ranges: SmallVec<[Option<Range<usize>>; 8]>,
    /// Where the call's last argument ends.
    pub end: usize,
}

impl Parameter {
    pub fn named(name: &str) -> Parameter {
        Parameter { name: name.into(), default: String::new(), is_required: false, takes_rest: false }
    }

    pub fn list(cursor: &mut Cursor) -> Parse<Vec<Parameter>> {
        let mut parameters: Vec<Parameter> = Vec::new();
        while !cursor.at_statement_end() {
            let start = cursor.at;
            let mut parameter = Parameter::named(cursor.name()?);
            let fault = if parameters.iter().any(|earlier| earlier.name == parameter.name) {
                Some("the macro has two parameters of this name".into())
            } else if parameters.last().is_some_and(|last| last.takes_rest) {
                Some("no parameter can follow one with `:vararg`".into())
            } else {
                let limit = limits::PARAMETERS;
                (parameters.len() == limit)
                    .then(|| format!("the macro exceeds the limit of {limit} parameters"))
            };
            if let Some(message) = fault {
                return Err(cursor.problem(start, message));
            }
            if cursor.eat(b':') {
                match cursor.name()? {
                    "req" => parameter.is_required = true,
                    "vararg" => parameter.takes_rest = true,
                    _ => return Err(cursor.problem(start, "a parameter may be `:req` or `:vararg`")),
                }
            }
            if cursor.eat(b'=') {
                argument(cursor, &mut parameter.default)?;
            }
            parameters.push(parameter);
            cursor.eat(b',');
        }
        Ok(parameters)
    }
}

impl Arguments {
    /// `None` where the argument was left out.
    pub fn get(&self, index: usize) -> Option<&str> {
        Some(&self.text[self.ranges.get(index)?.clone()?])
    }

    pub fn len(&self) -> usize {
        self.ranges.len()
    }
}

impl Reader<'_> {
    /// Reads the rest of the statement that starts at `start`. With no `parameters`, any number is taken.
    pub(super) fn arguments(
        &mut self,
        cursor: &mut Cursor,
        start: usize,
        parameters: Option<&[Parameter]>,
    ) -> Parse<Arguments> {
        let mut arguments = Arguments { end: cursor.at, ..Arguments::default() };
        let (mut position, mut any_named) = (0, false);
        while !cursor.at_statement_end() {
            let argument_start = cursor.at;
            let named = parameters.map(|list| named_parameter(cursor, list)).transpose()?.flatten();
            if any_named && named.is_none() {
                return Err(cursor.expected("`name=value`, since an argument before this one is named"));
            }
            any_named = named.is_some();
            let index = named.unwrap_or(position);
            let most = parameters.map_or(limits::EXPANDED_BYTES / limits::BYTES_PER_EXPANSION, <[_]>::len);
            if index >= most {
                cursor.rest_of_statement();
                return Err(cursor.problem(
                    argument_start,
                    match parameters {
                        Some(_) => format!("too many arguments: the macro takes {most}"),
                        None => format!("the list exceeds the limit of {most} values"),
                    },
                ));
            }
            let takes_rest = parameters.is_some_and(|list| list[index].takes_rest);
            let text_start = arguments.text.len();
            cursor.skip_blanks();
            let value_start = cursor.at;
            self.argument_value(cursor, takes_rest, &mut arguments.text)?;
            if cursor.at > value_start {
                arguments.ranges.resize(arguments.len().max(index + 1), None);
                arguments.ranges[index] = Some(text_start..arguments.text.len());
                arguments.end = cursor.at;
            }
            position += 1;
            cursor.eat(b',');
        }
        let is_missing = |&(index, parameter): &(usize, &Parameter)| {
            parameter.is_required && arguments.get(index).is_none()
        };
        match parameters.unwrap_or_default().iter().enumerate().find(is_missing) {
            Some((_, missing)) => {
                let message = format!("the macro's parameter {} needs a value", quoted(&missing.name));
                Err(cursor.problem_in(start..arguments.end, message))
            }
            None => Ok(arguments),
        }
    }

    fn argument_value(&mut self, cursor: &mut Cursor, takes_rest: bool, text: &mut String) -> Parse<()> {
        if self.alternate_macros && cursor.take(b'%') {
            text.push_str(itoa::Buffer::new().format(self.constant(cursor)?));
        } else if self.alternate_macros
            && let Some(string) = angle_string(cursor)
        {
            text.push_str(&string);
        } else if takes_rest {
            text.push_str(cursor.rest_of_statement());
        } else {
            argument(cursor, text)?;
        }
        Ok(())
    }
}

/// Takes `name=` and gives that parameter's position.
fn named_parameter(cursor: &mut Cursor, parameters: &[Parameter]) -> Parse<Option<usize>> {
    let mut ahead = *cursor;
    let name = ahead.word();
    if !starts_word(cursor.peek()) || !ahead.eat(b'=') || ahead.peek() == b'=' {
        return Ok(None);
    }
    let start = std::mem::replace(cursor, ahead).at;
    match parameters.iter().position(|parameter| *parameter.name == *name) {
        None => Err(cursor.problem(start, format!("the macro has no parameter {}", quoted(name)))),
        found => Ok(found),
    }
}

/// One argument. A comma ends it, and so does a space, unless an operator stands next to the space
/// or a parenthesis is open. Strings lose their quotes.
fn argument(cursor: &mut Cursor, text: &mut String) -> Parse<()> {
    cursor.skip_blanks();
    let (start, mut open, mut after_operator) = (cursor.at, 0u32, false);
    loop {
        let end = cursor.at;
        let is_over = cursor.at_statement_end();
        let (byte, after_space) = (cursor.peek(), cursor.at > end);
        let is_operator = b"+-~/*=|^&!<>".contains(&byte);
        if is_over || (open == 0 && (byte == b',' || (after_space && !is_operator && !after_operator))) {
            cursor.at = end;
            return if open == 0 { Ok(()) } else { Err(cursor.problem(start, "a parenthesis is left open")) };
        }
        if after_space && open > 0 {
            text.push(' ');
        }
        after_operator = is_operator;
        open = (open + u32::from(byte == b'(')).saturating_sub(u32::from(byte == b')'));
        match if byte == b'"' { cursor.string()? } else { cursor.word() } {
            "" if byte != b'"' => {
                let character = cursor.rest().chars().next().unwrap_or_default();
                cursor.at += character.len_utf8();
                text.push(character);
            }
            word => text.push_str(word),
        }
    }
}

/// `<text>`, in which `!` makes the next character plain.
fn angle_string(cursor: &mut Cursor) -> Option<String> {
    let mut characters = cursor.rest().strip_prefix('<')?.chars();
    let mut string = String::new();
    loop {
        match characters.next()? {
            '>' => break,
            '\n' | '\r' => return None,
            '!' => string.push(characters.next().filter(|next| !matches!(next, '\n' | '\r'))?),
            character => string.push(character),
        }
    }
    cursor.at = cursor.view.text.len() - characters.as_str().len();
    Some(string)
}
