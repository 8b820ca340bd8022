//! `.macro`, `.rept`, `.irp`, `.irpc` and `.include`: the directives that read a text of their own.
//!
//! As in LLVM's assembler, arguments are put into a body as text, and the result is read like a
//! file. Every such text is charged against one budget, which bounds time and memory alike.

use std::cell::Cell;
use std::rc::Rc;

use wavefence_text::Span;

use super::arguments::{Arguments, Parameter};
use super::cursor::{Cursor, is_word_byte, quoted};
use super::mapped::{MappedText, Piece, View};
use super::problem::{Parse, Problem};
use super::{Need, Reader, Stop, limits};
use wavefence_machine::SourceFile;
use wavefence_machine::{Expansion, ExpansionKind};

pub(super) struct Macro {
    name: Span,
    parameters: Vec<Parameter>,
    body: MappedText,
    /// The value of `\+`.
    calls: Cell<u32>,
}

/// The values for one expansion of a body.
struct Substitution<'a> {
    parameters: &'a [Parameter],
    value_of: &'a dyn Fn(usize) -> &'a str,
    /// The value of `\+`.
    round: u32,
    /// The value of `\@`, which `.rept` does not have.
    serial: Option<u32>,
}

impl<'s> Reader<'s> {
    pub(super) fn define_macro(&mut self, cursor: &mut Cursor, start: usize) -> Parse<()> {
        let directive = cursor.span_since(start);
        let header = self.macro_header(cursor);
        // The body is passed over even where the header is wrong, or it would be read as code.
        let body = body(cursor, directive, &[".macro"], &[".endm", ".endmacro"])?;
        let (name, span, parameters) = header?;
        if let Some(first) = self.macros.get(name) {
            return Err(Problem::new(span, format!("the macro {} is already defined", quoted(name)))
                .related(first.name, "first defined here"));
        }
        let body = MappedText::copy_of(cursor.view, body);
        self.forget_statements();
        self.macros.insert(name.into(), Rc::new(Macro { name: span, parameters, body, calls: Cell::new(0) }));
        Ok(())
    }

    fn macro_header<'t>(&mut self, cursor: &mut Cursor<'t>) -> Parse<(&'t str, Span, Vec<Parameter>)> {
        cursor.skip_blanks();
        let start = cursor.at;
        let name = cursor.name()?;
        let span = cursor.span_since(start);
        cursor.eat(b',');
        Ok((name, span, Parameter::list(cursor)?))
    }

    pub(super) fn purge_macro(&mut self, cursor: &mut Cursor, start: usize) -> Parse<()> {
        let name = cursor.name()?;
        match self.macros.remove(name) {
            Some(_) => Ok(()),
            None => Err(cursor.problem(start, format!("there is no macro {}", quoted(name)))),
        }
    }

    pub(super) fn call_macro(&mut self, cursor: &mut Cursor, start: usize, called: &Macro) -> Parse<()> {
        let arguments = self.arguments(cursor, start, Some(&called.parameters))?;
        let call = cursor.view.span(start..arguments.end);
        let substitution = Substitution {
            parameters: &called.parameters,
            value_of: &|index| arguments.get(index).unwrap_or(&called.parameters[index].default),
            round: called.calls.replace(called.calls.get() + 1),
            serial: Some(self.macro_calls),
        };
        self.macro_calls += 1;
        self.expand(called.body.view(), &substitution, call, ExpansionKind::Macro { name: called.name })?;
        Ok(())
    }

    pub(super) fn repeat(&mut self, cursor: &mut Cursor, start: usize) -> Parse<()> {
        let count = self.constant(cursor).and_then(|count| cursor.expect_statement_end().map(|()| count));
        let call = statement_span(cursor, start);
        let body = repeated_body(cursor, call)?;
        let count = u64::try_from(count?).map_err(|_| Problem::new(call, "the count is negative"))?;
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        let size = count.saturating_mul(body.len() + limits::BYTES_PER_EXPANSION);
        self.check_budget(size, call)?;
        self.expand_rounds(&body, call, None, count, &|_| "")
    }

    /// `.irp`, or `.irpc` where `by_character`.
    pub(super) fn repeat_over(&mut self, cursor: &mut Cursor, start: usize, by_character: bool) -> Parse<()> {
        let header = self.repeat_header(cursor, start);
        let call = statement_span(cursor, start);
        let body = repeated_body(cursor, call)?;
        let (parameter, arguments) = header?;
        let argument = |index| arguments.get(index).unwrap_or_default();
        if !by_character {
            return self.expand_rounds(&body, call, Some(parameter), arguments.len(), &argument);
        }
        if arguments.len() > 1 {
            return Err(Problem::new(call, "`.irpc` takes one word or string"));
        }
        self.check_budget(argument(0).len() * limits::BYTES_PER_EXPANSION, call)?;
        let characters: Vec<&str> = argument(0).split_inclusive(|_| true).collect();
        self.expand_rounds(&body, call, Some(parameter), characters.len(), &|index| characters[index])
    }

    fn repeat_header(&mut self, cursor: &mut Cursor, start: usize) -> Parse<(Parameter, Arguments)> {
        let parameter = Parameter::named(cursor.name()?);
        cursor.expect(b',')?;
        Ok((parameter, self.arguments(cursor, start, None)?))
    }

    fn expand_rounds<'v>(
        &mut self,
        body: &MappedText,
        call: Span,
        parameter: Option<Parameter>,
        count: usize,
        value_in: &dyn Fn(usize) -> &'v str,
    ) -> Parse<()> {
        for round in 0..count as u32 {
            let substitution = Substitution {
                parameters: parameter.as_slice(),
                value_of: &|_| value_in(round as usize),
                round,
                serial: parameter.is_some().then_some(self.macro_calls),
            };
            if self.expand(body.view(), &substitution, call, ExpansionKind::Repeat { trip: round })?.is_some()
            {
                break;
            }
        }
        Ok(())
    }

    /// The file for a name or, failing that, the name whose file is lacking. One file that has no folder does not
    /// stand for both `a/m.inc` and `b/m.inc`.
    fn included(&mut self, name: &str) -> Result<&'s SourceFile<'s>, Box<str>> {
        let file = self.sources.included(name).ok_or(name)?;
        let path = name.trim_start_matches("./");
        let first = self.included_as.entry(file.start).or_insert_with(|| path.into());
        match file.name == Some(name) {
            _ if **first == *path => Ok(file),
            true => Err(first.clone()),
            false => Err(name.into()),
        }
    }

    pub(super) fn include(&mut self, cursor: &mut Cursor, start: usize) -> Parse<()> {
        let name = cursor.string()?;
        let call = cursor.span_since(start);
        cursor.expect_statement_end()?;
        let file = self.included(name).map_err(|name| {
            let name = &*name;
            Problem::new(call, format!("the included file {} was not supplied", quoted(name)))
                .help("drop the file on the page, or name its folder with `-I`")
                .needing(Need::Include(name.into()))
                .fatal()
        })?;
        let text = View { text: file.text, pieces: &Piece::file(file.start) };
        self.read_nested(text, call, ExpansionKind::Include)
    }

    /// Reads one expansion of a body, and tells whether it was left early.
    fn expand(
        &mut self,
        body: View,
        substitution: &Substitution,
        call: Span,
        kind: ExpansionKind,
    ) -> Parse<Option<Stop>> {
        let open_conditions = self.conditions.depth();
        let by_bare_name = self.alternate_macros && !substitution.parameters.is_empty();
        self.open_bodies += 1;
        let read = if by_bare_name || body.text.contains('\\') {
            let room = limits::EXPANDED_BYTES - self.expanded_bytes;
            let text = substitution.apply(body, self.alternate_macros, room);
            // A body may be far longer than what is left of it.
            self.charge(body.text.len().saturating_sub(text.len()), call)
                .and_then(|()| self.read_nested(text.view(), call, kind))
        } else {
            self.read_nested(body, call, kind)
        };
        self.open_bodies -= 1;
        let stop = self.stop;
        if self.stop.take_if(|stop| *stop == Stop::ExitMacro).is_some() {
            self.conditions.unwind(open_conditions);
        }
        read.map(|()| stop)
    }

    fn read_nested(&mut self, text: View, call: Span, kind: ExpansionKind) -> Parse<()> {
        self.charge(text.text.len() + limits::BYTES_PER_EXPANSION, call)?;
        if self.nesting == limits::NESTING {
            let message = format!("macros and includes are nested past the limit of {}", limits::NESTING);
            return Err(Problem::new(call, message).help("does a macro call itself without end?").fatal());
        }
        let parent = self.expansion;
        self.expansion = Some(self.program.add_expansion(Expansion { kind, call: self.origin(call) }));
        self.nesting += 1;
        self.statements(text);
        self.nesting -= 1;
        self.expansion = parent;
        Ok(())
    }

    fn charge(&mut self, bytes: usize, call: Span) -> Parse<()> {
        self.check_budget(bytes, call)?;
        self.expanded_bytes += bytes;
        Ok(())
    }

    fn check_budget(&self, bytes: usize, call: Span) -> Parse<()> {
        if bytes <= limits::EXPANDED_BYTES - self.expanded_bytes {
            return Ok(());
        }
        let limit = limits::EXPANDED_BYTES >> 20;
        Err(Problem::new(call, format!("macros and repeats expand past the limit of {limit} MiB")).fatal())
    }
}

impl Substitution<'_> {
    /// Stops soon after the result is longer than `room`.
    fn apply(&self, body: View, alternate: bool, room: usize) -> MappedText {
        let mut result = MappedText::with_room_for(body);
        let mut cursor = Cursor::new(body);
        let (mut copied, mut digits) = (0, itoa::Buffer::new());
        while result.len() <= room {
            cursor.take_while(|byte| byte != b'\\' && !(alternate && is_word_byte(byte)));
            if cursor.is_done() {
                break;
            }
            let start = cursor.at;
            let escaped = cursor.take(b'\\');
            let value = match (cursor.peek(), self.serial) {
                (b'@', Some(serial)) if escaped => {
                    cursor.at += 1;
                    digits.format(serial)
                }
                _ if escaped && cursor.take(b'+') => digits.format(self.round),
                (b'(', _) if escaped && cursor.peek_at(1) == b')' => {
                    cursor.at += 2;
                    ""
                }
                _ => {
                    let name = cursor.word();
                    let Some(index) = self.parameters.iter().position(|known| *known.name == *name) else {
                        continue;
                    };
                    cursor.at += usize::from(alternate && cursor.peek() == b'&');
                    (self.value_of)(index)
                }
            };
            result.push_copy(body, copied..start);
            result.push_substitute(value, cursor.span_since(start));
            copied = cursor.at;
        }
        result.push_copy(body, copied..body.text.len());
        result
    }
}

/// The statement that starts at `start`, without its comment.
fn statement_span(cursor: &mut Cursor, start: usize) -> Span {
    cursor.at = start;
    cursor.rest_of_statement();
    cursor.span_since(start)
}

fn repeated_body(cursor: &mut Cursor, directive: Span) -> Parse<MappedText> {
    let range = body(cursor, directive, &[".rept", ".rep", ".irp", ".irpc"], &[".endr"])?;
    Ok(MappedText::copy_of(cursor.view, range))
}

/// The lines after this one, up to the directive that closes it. Leaves the cursor behind that one.
fn body(
    cursor: &mut Cursor,
    directive: Span,
    openers: &[&str],
    closers: &[&str],
) -> Parse<std::ops::Range<usize>> {
    cursor.skip_statement();
    let (start, mut depth) = (cursor.at, 0u32);
    while !cursor.is_done() {
        let line = cursor.at;
        if cursor.skip_blanks() == b'.' {
            let word = cursor.word();
            let is_among = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(word));
            if is_among(closers) && depth == 0 {
                return Ok(start..line);
            }
            depth = depth + u32::from(is_among(openers)) - u32::from(is_among(closers));
        }
        cursor.skip_statement();
    }
    Err(Problem::new(directive, format!("this is never closed with `{}`", closers[0])))
}
