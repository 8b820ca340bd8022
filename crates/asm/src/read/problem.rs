//! Why a statement could not be read.

use wavefence_text::{Diagnostic, Severity, Span};

use super::cursor::quoted;
use super::{Need, Reader, Stop, limits};
use wavefence_machine::{ExpansionKind, Origin};

pub(super) type Parse<T> = Result<T, Box<Problem>>;

#[derive(Debug)]
pub(super) struct Problem {
    pub diagnostic: Diagnostic,
    /// What the user could supply to mend it.
    pub need: Option<Need>,
    /// Whether nothing after it can be read.
    pub is_fatal: bool,
}

impl Problem {
    #[cold]
    pub fn new(span: Span, message: impl Into<String>) -> Box<Problem> {
        Box::new(Problem { diagnostic: Diagnostic::error(span, message), need: None, is_fatal: false })
    }

    pub fn warning(mut self: Box<Self>) -> Box<Problem> {
        self.diagnostic.severity = Severity::Warning;
        self
    }

    pub fn fatal(mut self: Box<Self>) -> Box<Problem> {
        self.is_fatal = true;
        self
    }

    pub fn help(mut self: Box<Self>, help: impl Into<String>) -> Box<Problem> {
        self.diagnostic.help = Some(help.into());
        self
    }

    pub fn related(mut self: Box<Self>, span: Span, message: &str) -> Box<Problem> {
        self.diagnostic = self.diagnostic.with_related(span, message);
        self
    }

    pub fn needing(mut self: Box<Self>, need: Need) -> Box<Problem> {
        self.need = Some(need);
        self
    }
}

/// All that has gone wrong so far.
#[derive(Default)]
pub(super) struct Problems {
    pub diagnostics: Vec<Diagnostic>,
    pub needs: Vec<Need>,
    /// Whether code may be missing from the program, or stand in it wrongly.
    pub is_partial: bool,
    /// With those that a macro repeats.
    pub errors: usize,
    /// Warnings and errors among the diagnostics.
    shown: [usize; 2],
}

impl Reader<'_> {
    #[cold]
    pub(super) fn report(&mut self, problem: Box<Problem>) {
        self.report_in(self.origin(problem.diagnostic.span), problem);
    }

    /// Reports a problem of the statement at `origin`, with the calls that lead there.
    #[cold]
    #[expect(clippy::boxed_local, reason = "every problem comes in a box, which keeps results small")]
    pub(super) fn report_in(&mut self, origin: Origin, problem: Box<Problem>) {
        let Problem { mut diagnostic, need, mut is_fatal } = *problem;
        let (problems, is_error) = (&mut self.problems, diagnostic.is_error());
        let shown = &mut problems.shown[usize::from(is_error)];
        problems.errors += usize::from(is_error);
        if *shown > limits::DIAGNOSTICS || (*shown == limits::DIAGNOSTICS && !is_error) {
            return;
        }
        // What has no value is asked for once, and a line in a macro is reported once.
        let is_repeated = need.as_ref().is_some_and(|need| problems.needs.contains(need))
            || problems
                .diagnostics
                .iter()
                .any(|old| old.span == diagnostic.span && old.is_error() == is_error);
        if is_error
            && !is_fatal
            && (*shown == limits::DIAGNOSTICS || problems.errors == self.manner.most_errors)
        {
            diagnostic = Diagnostic::error(diagnostic.span, "reading stops here, at the limit on errors");
            is_fatal = true;
        } else if is_repeated && !is_fatal {
            return;
        }
        let mut calls: Vec<_> = self.program.call_chain(origin).collect();
        // The innermost calls and the outermost one tell the most.
        calls.drain(calls.len().min(3)..calls.len().saturating_sub(1).max(calls.len().min(3)));
        for expansion in calls {
            let message = match expansion.kind {
                ExpansionKind::Macro { name } => {
                    format!("in this call of {}", quoted(self.sources.text(name)))
                }
                ExpansionKind::Repeat { trip } => format!("on trip {} of this repeat", trip + 1),
                ExpansionKind::Include => "in the file included here".into(),
            };
            diagnostic = diagnostic.with_related(expansion.call.span, message);
        }
        *shown += 1;
        problems.diagnostics.push(diagnostic);
        problems.needs.extend(need.filter(|_| !is_repeated));
        if is_fatal {
            problems.is_partial = true;
            self.stop = Some(Stop::End);
        }
    }
}
