//! The slips that leave a test valid, and make it ask another question.

use rustc_hash::FxHashSet;
use wavefence_ir::{InstKind, Module};
use wavefence_machine::Program;
use wavefence_text::{Diagnostic, Span, is_blank};

use crate::Test;
use crate::header::{self, Line};
use crate::test::Source;

/// Of each kind of warning, and of the mistyped headers that are looked into.
const MOST: usize = 32;

/// The headers of a text. One that is mistyped gets a warning, and counts if it can mean nothing else.
pub(crate) fn headers<'a>(
    source: &'a str,
    module: Option<&Module>,
    warnings: &mut Vec<Diagnostic>,
) -> Vec<Line<'a>> {
    let is_defined = |name: &str| match module {
        Some(module) => module.functions.iter().any(|it| it.name == name),
        None => source.split(['\n', '\r']).any(|line| {
            line.trim_start_matches(is_blank).strip_prefix(name).is_some_and(|rest| rest.starts_with(':'))
        }),
    };
    let name = |line: &Line<'a>| line.rest.words().next().map_or("", |it| it.text.trim_start_matches('@'));
    let (mut headers, near): (Vec<_>, Vec<_>) = header::lines(source).partition(|line| line.is_exact);
    for line in near.into_iter().filter(|line| line.has_colon || line.has_shape()).take(MOST) {
        let mut alike = headers.iter().filter(|it| it.key == line.key);
        let counts = line.has_shape()
            && match line.key {
                "thread" => is_defined(name(&line)) && alike.all(|it| name(it) != name(&line)),
                "exists" => alike.next().is_none(),
                _ => true,
            };
        let (key, span) = (line.key, line.written.span());
        if counts {
            let message = format!("this header is mistyped, and is read as `; {key}: {}`", line.rest.text);
            warnings.push(Diagnostic::warning(span, message));
            headers.push(line);
        } else if line.rest.text.contains(['=', '%']) || (line.has_colon && line.rest.words().count() == 1) {
            let warning = Diagnostic::warning(span, "this looks like a header, and is read as a comment");
            warnings.push(warning.with_help(format!("the header starts with `; {key}:`")));
        }
    }
    headers.sort_by_key(|line| line.written.span().start);
    headers
}

/// A location that one thread alone names, and that is not observed, is often another's mistyped.
pub(crate) fn lone_locations(test: &Test) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (index, location) in test.locations.iter().enumerate().filter(|_| test.threads.len() > 1) {
        let users: Vec<_> = test.threads.iter().filter(|thread| thread.binds(index)).collect();
        if let [user] = users[..]
            && test.columns.iter().all(|it| it.source != Source::Memory(index))
        {
            let message = format!("only the thread `{}` names `{}`", user.name, location.name);
            let help = "threads share a location by giving it the same name";
            warnings.push(Diagnostic::warning(location.span, message).with_help(help));
        }
    }
    warnings
}

fn idle(name: &str, span: Span, what: &str) -> Diagnostic {
    Diagnostic::warning(span, format!("no thread {what} `{name}`"))
        .with_help(format!("make it one with a comment: `; thread: {name}`"))
}

pub(crate) fn idle_functions(test: &Test, module: &Module) -> Vec<Diagnostic> {
    let insts = module.functions.iter().flat_map(|function| &function.insts);
    let callees = insts.filter_map(|inst| match &inst.kind {
        InstKind::Call(call) => module.direct_callee(call),
        _ => None,
    });
    let called: FxHashSet<_> = callees.map(|it| &it.name).collect();
    let functions = module.functions.iter().filter(|it| !it.is_declaration());
    let others = functions.filter(|it| !test.has_thread(&it.name) && !called.contains(&it.name));
    others.take(MOST).map(|it| idle(&it.name, it.name_span, "runs")).collect()
}

impl Test {
    /// Warnings about the labels of a test in assembly that start no thread, and that nothing leads to.
    pub fn idle_labels(&self, program: &Program) -> Vec<Diagnostic> {
        let led_to = program.ids().filter_map(|id| program.destination(id));
        let threads = program.labels().filter(|&label| self.has_thread(program.label_name(label)));
        let used: FxHashSet<_> = led_to.chain(threads).filter_map(|label| program.position(label)).collect();
        let warning = |label| {
            let name = Some(program.label_name(label))
                .filter(|it| it.starts_with(|c: char| c.is_alphabetic() || c == '_'))?;
            let start = program.position(label).filter(|it| *it < program.end() && !used.contains(it))?;
            Some(idle(name, program.origin(start).span, "starts at"))
        };
        program.labels().filter_map(warning).take(MOST).collect()
    }
}
