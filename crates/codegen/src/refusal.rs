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

#[derive(Clone, Debug)]
pub struct Refusal(Box<(RefusalKind, String, Option<Span>)>);

impl Refusal {
    /// Takes a whole sentence.
    pub fn invalid(message: impl Into<String>) -> Refusal {
        Refusal(Box::new((RefusalKind::Input, message.into(), None)))
    }

    /// Takes what the target lacks: "flat address space" gives "gfx600 has no flat address space".
    pub fn not_on_target(what: impl Into<String>) -> Refusal {
        Refusal(Box::new((RefusalKind::Target, what.into(), None)))
    }

    /// Takes the construct: "`va_arg`" gives "`va_arg` is not supported".
    pub fn unsupported(what: impl Into<String>) -> Refusal {
        Refusal(Box::new((RefusalKind::Unsupported, what.into(), None)))
    }

    /// Takes a whole sentence.
    pub fn unknown(message: impl Into<String>) -> Refusal {
        Refusal(Box::new((RefusalKind::Unknown, message.into(), None)))
    }

    /// Gives it a position, unless it has one.
    pub fn at(mut self, span: Span) -> Refusal {
        self.0.2.get_or_insert(span);
        self
    }

    pub fn into_diagnostic(self, processor: &str, function: &str, name_span: Span) -> Diagnostic {
        let (blame, text, span) = *self.0;
        let message = match blame {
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
