//! The stages that are IR.

use wavefence_ir::{Module, canonicalize, print_with_origins, without_comments};
use wavefence_text::{LineIndex, Span};

use super::{Change, Sheet};

/// The printed lines of one instruction, or one other line.
pub(super) struct Statement {
    /// In the source, up to the next statement. Empty for an empty line.
    pub span: Span,
    /// Each with its line of the source.
    pub lines: Vec<(String, u32)>,
}

pub(super) fn statements(module: &Module, lines: &LineIndex) -> Vec<Statement> {
    let (text, origins) = print_with_origins(module);
    let mut insts =
        module.functions.iter().flat_map(|function| &function.insts).map(|inst| inst.span).peekable();
    let (mut statements, mut open) = (Vec::<Statement>::new(), None);
    for (line, origin) in text.split_terminator('\n').zip(origins) {
        let line = (line.to_owned(), origin.map_or(0, |origin| lines.line_of(origin)));
        let Some(origin) = origin else {
            statements.push(Statement { span: Span::default(), lines: vec![line] });
            continue;
        };
        while insts.next_if(|inst| inst.end <= origin).is_some() {}
        match open.map(|index: usize| &mut statements[index]) {
            Some(last)
                if last.span.start == origin || insts.peek().is_some_and(|inst| inst.start < origin) =>
            {
                last.lines.push(line);
            }
            last => {
                last.into_iter().for_each(|last| last.span.end = origin);
                open = Some(statements.len());
                statements.push(Statement {
                    span: Span { start: origin, end: module.span.end },
                    lines: vec![line],
                });
            }
        }
    }
    statements
}

impl Statement {
    pub fn write(&self, change: Change, sheet: &mut Sheet) {
        self.lines.iter().for_each(|(text, line)| sheet.line(change, text, *line));
    }
}

/// Marks what is printed with other words than the source has.
pub(super) fn as_read(module: &Module, lines: &LineIndex) -> Sheet {
    let mut sheet = Sheet::default();
    for statement in statements(module, lines) {
        let written = without_comments(module.source, statement.span);
        let printed: String = statement.lines.iter().map(|line| &*line.0).collect();
        let [before, after] = [&written, &printed].map(|text| text.split_whitespace().collect::<String>());
        if before == after {
            statement.write(Change::Same, &mut sheet);
            continue;
        }
        let indent = &printed[..printed.len() - printed.trim_start().len()];
        let written = written.replace(['\n', '\r'], " ");
        sheet.line(Change::Removed, &format!("{indent}{written}"), statement.lines[0].1);
        statement.write(Change::Added, &mut sheet);
        sheet.note(match after.matches(",align").count() > before.matches(",align").count() {
            true => "the text gives no alignment, so that of the type is taken",
            false => "the same, in another spelling",
        });
    }
    sheet
}

/// Where the rewrites are not `applied`, says which there would be.
pub(super) fn canonical(mut module: Module, applied: bool, lines: &LineIndex) -> Sheet {
    let before = statements(&module, lines);
    let rewrites = canonicalize(&mut module);
    let (mut sheet, mut rewrites) = (Sheet::default(), rewrites.iter().peekable());
    for (old, new) in before.iter().zip(statements(&module, lines)) {
        let own: Vec<_> =
            std::iter::from_fn(|| rewrites.next_if(|it| it.span.start < old.span.end)).collect();
        if applied && !own.is_empty() {
            old.write(Change::Removed, &mut sheet);
            new.write(Change::Added, &mut sheet);
        } else {
            old.write(Change::Same, &mut sheet);
        }
        for rewrite in own {
            sheet.note(format!(
                "{}{rewrite}",
                if applied { "" } else { "not rewritten, as that was not asked for; " }
            ));
        }
    }
    sheet
}
