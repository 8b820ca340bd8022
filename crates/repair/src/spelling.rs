//! Writes statements in the layout and the syntax of the text around them.

use std::cell::OnceCell;
use std::ops::Range;

use memchr::memmem;
use wavefence_asm::Split;
use wavefence_isa::{Counter, Operand, Syntax, Target, Wait};
use wavefence_machine::Instruction;
use wavefence_text::{Span, is_blank};

const LINE_ENDS: [char; 2] = ['\n', '\r'];
/// The fields of `s_waitcnt`, in the order in which everybody writes them.
const FIELDS: [Counter; 3] = [Counter::Vm, Counter::Exp, Counter::Lgkm];

pub(super) struct Text<'t> {
    text: &'t str,
    /// What stands between the fields of `s_waitcnt`.
    separator: OnceCell<&'static str>,
    /// A start for the names of labels that the text does not have.
    stem: OnceCell<String>,
}

impl<'t> Text<'t> {
    pub fn new(text: &'t str) -> Text<'t> {
        Text { text, separator: OnceCell::new(), stem: OnceCell::new() }
    }

    pub fn holds(&self, span: Span) -> bool {
        span.start < span.end && span.end as usize <= self.text.len()
    }

    pub fn get(&self, span: Span) -> Option<&'t str> {
        self.text.get(span.range())
    }

    fn separator(&self) -> &'static str {
        self.separator.get_or_init(|| {
            let is_used = |separator: &&str| {
                memmem::find(self.text.as_bytes(), format!("){separator}lgkmcnt(").as_bytes()).is_some()
            };
            [" ", " & ", ", ", "&"].into_iter().find(is_used).unwrap_or(" ")
        })
    }

    /// A wait as llc prints it, with this text's separator.
    pub fn in_style(&self, wait: &str) -> String {
        if !wait.contains("cnt(") || !wait.contains(") ") {
            return wait.to_owned();
        }
        wait.replace(") ", &format!("){}", self.separator()))
    }

    pub fn new_label(&self, number: u32) -> String {
        let stem = self.stem.get_or_init(|| {
            let stem = ".Ltarget";
            let underscores =
                |at| self.text[at + stem.len()..].bytes().take_while(|&byte| byte == b'_').count();
            let most = self.text.match_indices(stem).map(|(at, _)| underscores(at)).max();
            stem.to_owned() + &"_".repeat(most.unwrap_or(0) + 1)
        });
        format!("{stem}{number}")
    }

    fn line_start(&self, offset: u32) -> usize {
        self.text[..offset as usize].rfind(LINE_ENDS).map_or(0, |end| end + 1)
    }

    /// The end of the line that holds an offset. A last line that has none takes that of the one before.
    fn line_end(&self, offset: u32) -> &'static str {
        let (before, after) = self.text.split_at(offset as usize);
        match after.find(LINE_ENDS).map(|at| &after[at..]) {
            Some(end) if end.starts_with("\r\n") => "\r\n",
            Some(end) if end.starts_with('\r') => "\r",
            Some(_) => "\n",
            None => {
                let before = &before[..self.line_start(offset)];
                ["\r\n", "\r"].into_iter().find(|end| before.ends_with(end)).unwrap_or("\n")
            }
        }
    }

    /// A statement with its mnemonic in capitals, if that of the model is.
    pub fn in_case_of(&self, model: Span, statement: &str) -> String {
        let mut statement = statement.to_owned();
        let mnemonic = self.text[model.range()].split(is_blank).next().unwrap_or_default();
        if !statement.ends_with(':')
            && mnemonic.starts_with(|c: char| c.is_ascii_uppercase())
            && mnemonic == mnemonic.to_uppercase()
        {
            let len = statement.find(' ').unwrap_or(statement.len());
            statement[..len].make_ascii_uppercase();
        }
        statement
    }

    /// Puts a statement or a label on a line of its own before another statement. With
    /// `follows_label`, it must come after any label on that line.
    pub fn insertion(&self, before: Span, statement: &str, follows_label: bool) -> (Span, String) {
        let start = self.line_start(before.start);
        let start =
            start + if self.text[start..].starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let prefix = &self.text[start..before.start as usize];
        let indent: String = prefix.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let (is_label, end) = (statement.ends_with(':'), self.line_end(before.start));
        let ends_comment = prefix.find("*/").is_some_and(|close| !prefix[..close].contains("/*"));
        if ends_comment || (follows_label && has_label(prefix)) {
            let at = before.start as usize;
            return (Span::new(at, at), format!("{statement}{end}{indent}"));
        }
        (Span::new(start, start), format!("{}{statement}{end}", if is_label { "" } else { &indent }))
    }

    /// Puts a statement or a label between two values of a directive: the change that ends the first line, the
    /// insertion itself, and the change that starts the directive again.
    pub fn insertion_in_directive(
        &self,
        Split { separator, directive }: Split,
        statement: &str,
    ) -> [(Span, String); 3] {
        let prefix = &self.text[self.line_start(directive.start)..directive.start as usize];
        let indent: String = prefix.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let (at, end) = (Span { start: separator.end, ..separator }, self.line_end(separator.end));
        let own = format!("{}{statement}{end}", if statement.ends_with(':') { "" } else { &indent });
        [(separator, end.to_owned()), (at, own), (at, format!("{indent}{} ", &self.text[directive.range()]))]
    }

    /// The lines that a statement is on, with the end of the last.
    pub fn whole_lines(&self, statement: Span) -> Span {
        let rest = &self.text[statement.end as usize..];
        Span::new(
            self.line_start(statement.start),
            statement.end as usize + rest.find('\n').map_or(rest.len(), |at| at + 1),
        )
    }

    /// What to delete for a statement: its whole line, unless something else is on it.
    pub fn removal(&self, statement: Span) -> Span {
        let (start, rest) = (self.line_start(statement.start), &self.text[statement.end as usize..]);
        let line = &rest[..rest.find(LINE_ENDS).unwrap_or(rest.len())];
        let gap = line.len() - line.trim_start_matches(is_blank).len();
        let is_alone = self.text[start..statement.start as usize].chars().all(is_blank) && gap == line.len();
        if !is_alone {
            return Span::new(statement.start as usize, statement.end as usize + gap);
        }
        let end = statement.end as usize + line.len() + self.line_end(statement.end).len();
        Span::new(start, end.min(self.text.len()))
    }

    /// A statement with another last operand, if that is a plain number.
    pub fn with_last_number(&self, statement: Span, value: i64) -> Option<String> {
        let text = self.get(statement)?;
        let head = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
        let operator = head.trim_end_matches(is_blank);
        let is_whole =
            operator.ends_with(',') || (operator.len() < head.len() && !operator.contains(is_blank));
        Some(head.to_owned() + &spelled_like(&text[head.len()..], value).filter(|_| is_whole)?)
    }

    /// A wait with other counts. It is `None` where the instruction has no field for one of them, or
    /// where the text computes the count, which may then differ in another expansion or another build.
    pub fn with_counts(
        &self,
        span: Span,
        inst: &Instruction,
        counts: &Wait,
        target: &Target,
    ) -> Option<String> {
        let (text, old) = (self.get(span)?, inst.form.wait(inst.operands, target)?);
        let syntax = inst.form.slots().last()?.syntax;
        if text.contains(['\\', '/']) || syntax == Syntax::Depctr || !wavefence_waitcnt::has_known_count(inst)
        {
            return None;
        }
        let mut new = old;
        for (counter, count) in counts.iter() {
            new.take(counter);
            new.tighten(counter, count);
        }
        if syntax == Syntax::Waitcnt && text.contains('(') && target.counter_max(Counter::Vm).is_some() {
            return counts.iter().try_fold(text.to_owned(), |text, it| self.with_field(text, it));
        }
        // `s_waitcnt_vmcnt null, 1` and its kin hold one count, and are not how a wait is printed.
        if let ([Operand::NULL, _], [(counter, count)]) = (inst.operands, &new.iter().collect::<Vec<_>>()[..])
        {
            return self.with_last_number(span, (*count).into()).filter(|_| old.get(*counter).is_some());
        }
        match new.lines(target)[..] {
            [line] if line.form.opcode() == inst.form.opcode() => {
                self.with_last_number(span, line.immediate.into())
            }
            _ => None,
        }
    }

    fn with_field(&self, mut text: String, (counter, count): (Counter, u8)) -> Option<String> {
        let order = FIELDS.iter().position(|&field| field == counter)?;
        let fields = fields(&text)?;
        let (name, separator) = (counter.name(), self.separator());
        if let Some(Field { argument, .. }) = fields.iter().rfind(|field| field.order == order) {
            let number = spelled_like(text[argument.clone()].trim(), count.into())?;
            text.replace_range(argument.clone(), &number);
        } else if let Some(&Field { start, .. }) = fields.iter().find(|field| field.order > order) {
            text.insert_str(start, &format!("{name}({count}){separator}"));
        } else {
            text += &format!("{separator}{name}({count})");
        }
        Some(text)
    }
}

/// One field of a symbolic `s_waitcnt`, such as `vmcnt(1)`.
struct Field {
    /// Its index in [`FIELDS`].
    order: usize,
    start: usize,
    argument: Range<usize>,
}

fn fields(text: &str) -> Option<Vec<Field>> {
    let (mut fields, mut depth, mut open) = (Vec::new(), 0, 0);
    for (at, bracket) in text.match_indices(['(', ')']) {
        depth += if bracket == "(" { 1 } else { -1 };
        match (bracket, depth) {
            ("(", 1) => open = at,
            (")", 0) => {
                let head = text[..open].trim_end_matches(is_blank).to_ascii_lowercase();
                let head = head.strip_suffix("_sat").unwrap_or(&head);
                let order = FIELDS.iter().position(|field| head.ends_with(field.name()))?;
                fields.push(Field {
                    order,
                    start: head.len() - FIELDS[order].name().len(),
                    argument: open + 1..at,
                });
            }
            _ => {}
        }
    }
    Some(fields).filter(|_| text.ends_with(')'))
}

/// Whether what stands before a statement defines a label, or is a macro's argument that may. An
/// address in a listing does not.
fn has_label(prefix: &str) -> bool {
    let code = prefix.trim_matches(|c| is_blank(c) || c == '=' || c == '>');
    code.contains([':', '\\']) && !code.starts_with("0x")
}

/// A number in the radix of another, or `None` if that is no plain number.
pub(super) fn spelled_like(model: &str, value: i64) -> Option<String> {
    match model.strip_prefix("0x").or_else(|| model.strip_prefix("0X")) {
        Some(digits) => {
            u64::from_str_radix(digits, 16).ok()?;
            let (prefix, width) = (&model[..2], if digits.starts_with('0') { digits.len() } else { 1 });
            let is_upper = digits.contains(|c: char| c.is_ascii_uppercase());
            Some(if is_upper {
                format!("{prefix}{value:0width$X}")
            } else {
                format!("{prefix}{value:0width$x}")
            })
        }
        None => model.parse::<u64>().ok().map(|_| value.to_string()),
    }
}
