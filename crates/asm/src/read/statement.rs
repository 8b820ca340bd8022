//! Tells labels, assignments, macro calls, directives and instructions apart.

use wavefence_text::{markdown_fence, paste_damage};

use super::conditions::Conditional;
use super::cursor::{Cursor, starts_word};
use super::directives::lower_case;
use super::instruction::Line;
use super::mapped::View;
use super::problem::{Parse, Problem};
use super::{Dialect, Reader, limits};
use wavefence_machine::Opaque;

impl Reader<'_> {
    pub(super) fn statements(&mut self, text: View) {
        let mut cursor = Cursor::new(text);
        let mut line = Line::default();
        while !cursor.is_done() && self.stop.is_none() {
            match self.statement(&mut cursor, &mut line) {
                Ok(()) if cursor.take(b'\n') => continue,
                Ok(()) => {}
                Err(problem) => self.report(problem),
            }
            cursor.skip_statement();
        }
    }

    /// Leaves the cursor on the statement's last line.
    fn statement(&mut self, cursor: &mut Cursor, line: &mut Line) -> Parse<()> {
        if self.dialect != Dialect::Source && self.listing_line(cursor)? {
            return Ok(());
        }
        loop {
            let first = cursor.skip_blanks();
            let start = cursor.at;
            if self.conditions.are_skipping() {
                return self.skipped_statement(cursor);
            }
            if !starts_word(first) {
                if first == b'#' {
                    return preprocessor_line(cursor).inspect_err(|problem| {
                        self.conditions.first_preprocessed.get_or_insert(problem.diagnostic.span);
                    });
                }
                if cursor.at_statement_end() || self.unusual_start(cursor)? {
                    return Ok(());
                }
                continue;
            }
            let statement = if first == b'.' { None } else { self.statement_at(cursor) };
            if statement.as_ref().is_some_and(|statement| self.read_again(cursor, statement)) {
                return Ok(());
            }
            let word = cursor.word();
            let mut ahead = *cursor;
            match ahead.skip_blanks() {
                b':' => {
                    self.define_label(word, cursor.span_since(start))?;
                    cursor.at = ahead.at + 1;
                    continue;
                }
                b'=' if ahead.peek_at(1) != b'=' => {
                    let span = cursor.span_since(start);
                    cursor.at = ahead.at + 1;
                    return self.assign(cursor, word, span).inspect_err(|_| self.problems.is_partial = true);
                }
                _ => {}
            }
            let result = if !self.macros.is_empty()
                && let Some(called) = self.macros.get(word).cloned()
            {
                self.call_macro(cursor, start, &called)
            } else if first == b'.' && word != "..." {
                self.directive(cursor, start, word)
            } else {
                line.is_repeatable = true;
                if let Err(problem) = self.instruction(cursor, start, word, line) {
                    return self.unreadable(cursor, start, problem);
                }
                if let Some(statement) = statement.filter(|_| line.is_repeatable) {
                    self.remember(cursor, &statement, line.end);
                }
                return Ok(());
            };
            return result.inspect_err(|problem| self.problems.is_partial |= problem.diagnostic.is_error());
        }
    }

    fn skipped_statement(&mut self, cursor: &mut Cursor) -> Parse<()> {
        let start = cursor.at;
        let word = cursor.word();
        let name = lower_case(word);
        if let Some(which) = Conditional::named(&name) {
            return self.conditional(cursor, start, which).inspect_err(|_| self.problems.is_partial = true);
        }
        if !matches!(&*name, "" | ".err" | ".error" | ".warning" | ".print") {
            let is_code = !word.starts_with('.') && !matches!(cursor.skip_blanks(), b'=' | b':');
            self.conditions.note_skipped(is_code);
        }
        if (name == "s_branch" || name.starts_with("s_cbranch"))
            && let Some(words) = super::integer({ *cursor }.rest_of_statement())
        {
            self.distances.skipped.push((cursor.span_since(start), self.program.end(), words as i16));
        }
        Ok(())
    }

    /// Reads what starts with no name, and tells whether that was the whole line.
    fn unusual_start(&mut self, cursor: &mut Cursor) -> Parse<bool> {
        let mut ahead = *cursor;
        let start = cursor.at;
        if let Some(number) = ahead.small_decimal().filter(|_| ahead.eat(b':')) {
            self.define_local_label(number, ahead.span_since(start))?;
        } else if cursor.peek() == b'"'
            && let Ok(name) = ahead.string()
            && ahead.eat(b':')
        {
            self.define_label(name, ahead.span_since(start))?;
        } else if let Some(length) = markdown_fence(cursor.rest()) {
            // One of tildes, which elsewhere on a line are operators.
            ahead.at = start + length;
        } else {
            let problem = cursor.expected("an instruction, a directive or a label");
            return self.unreadable(cursor, start, problem).map(|()| true);
        }
        *cursor = ahead;
        Ok(false)
    }

    /// Keeps the place of a line that may have been an instruction.
    #[cold]
    fn unreadable(&mut self, cursor: &mut Cursor, start: usize, mut problem: Box<Problem>) -> Parse<()> {
        cursor.at = start;
        let cause = paste_damage(cursor.rest_of_statement());
        problem.diagnostic.help = cause.map(String::from).or(problem.diagnostic.help);
        self.program.push_opaque(Opaque::Unreadable, self.origin(cursor.span_since(start)));
        Err(problem)
    }

    /// Refuses to go on once the program has grown too large.
    pub(super) fn check_size(&self, span: wavefence_text::Span) -> Parse<()> {
        if self.program.len() < limits::INSTRUCTIONS {
            return Ok(());
        }
        Err(Problem::new(
            span,
            format!("the program exceeds the limit of {} instructions", limits::INSTRUCTIONS),
        )
        .fatal())
    }

    pub(super) fn report_open_blocks(&mut self) {
        if self.stop.is_some() {
            return;
        }
        let open =
            [(self.conditions.innermost(), ".endif"), (self.kernels.open_span(), ".end_amdhsa_kernel")];
        for (span, closer) in open {
            if let Some(span) = span {
                self.report(Problem::new(span, format!("this is never closed with `{closer}`")).fatal());
            }
        }
        if let Some(span) =
            self.conditions.first_over_code.filter(|_| self.program.is_empty() && !self.is_inline)
        {
            let problem = Problem::new(span, "conditions switch off all the code in this text");
            self.report(problem.help("give their symbols the values that the build gives them").warning());
        }
    }
}

/// `#` starts a comment, but these lines change the code where a build runs the C preprocessor.
fn preprocessor_line(cursor: &Cursor) -> Parse<()> {
    let mut ahead = *cursor;
    ahead.at += 1;
    if !matches!(ahead.word(), "if" | "ifdef" | "ifndef" | "define" | "include") {
        return Ok(());
    }
    let problem = ahead.problem(cursor.at, "this line is for the C preprocessor, and is read as a comment");
    Err(problem.help("if the build preprocesses this file, paste what `clang -E` prints").warning())
}
