//! Why a function was not compiled.

use wavefence_text::{Diagnostic, Span};

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

/// Whose problem it is. A user acts differently on each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// LLVM rejects it too, on every target.
    Input,
    Target,
    /// We do not compile it.
    Unsupported,
    /// No release of LLVM that we know has it.
    Unknown,
}

/// Boxed, so that a `Result` stays small.
#[derive(Clone, Debug)]
pub struct Refusal(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: RefusalKind,
    text: String,
    span: Option<Span>,
}

impl Refusal {
    fn new(kind: RefusalKind, text: String) -> Refusal {
        Refusal(Box::new(Details { kind, text, span: None }))
    }

    /// Takes a whole sentence.
    pub fn invalid(message: impl Into<String>) -> Refusal {
        Refusal::new(RefusalKind::Input, message.into())
    }

    /// Takes what the target lacks: "flat address space" gives "gfx600 has no flat address space".
    pub fn not_on_target(what: impl Into<String>) -> Refusal {
        Refusal::new(RefusalKind::Target, what.into())
    }

    /// Takes the construct: "`va_arg`" gives "`va_arg` is not supported".
    pub fn unsupported(what: impl Into<String>) -> Refusal {
        Refusal::new(RefusalKind::Unsupported, what.into())
    }

    /// Takes a whole sentence.
    pub fn unknown(message: impl Into<String>) -> Refusal {
        Refusal::new(RefusalKind::Unknown, message.into())
    }

    /// Gives it a position, unless it has one.
    pub fn at(mut self, span: Span) -> Refusal {
        self.0.span.get_or_insert(span);
        self
    }

    pub fn into_diagnostic(self, processor: &str, function: &str, name_span: Span) -> Diagnostic {
        let Details { kind, text, span } = *self.0;
        let message = match kind {
            RefusalKind::Input => text,
            RefusalKind::Unknown => {
                format!("{text}: a later LLVM added it, an earlier one dropped it, or it is mistyped")
            }
            RefusalKind::Target => format!("{processor} has no {text}"),
            RefusalKind::Unsupported => format!("{text} is not supported"),
        };
        Diagnostic::error(span.unwrap_or(name_span), message)
            .with_help(format!("`@{function}` is left out of the listing"))
    }
}
