//! The places where code can be neither added nor removed.

use std::ops::Range;

use wavefence_machine::{DistanceKind, FixedDistance, InstId};
use wavefence_text::Span;

/// Why a remedy is left undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The statement to change is in an included file, or is an argument of a macro.
    Elsewhere,
    /// A barrier is wanted in only one expansion of its statement.
    Shared,
    Distance(Span, DistanceKind),
    /// A numeric jump that no text can give its new distance.
    Jump(Span),
    /// An `s_clause` that would have to be split, and is not in the main text.
    Clause(Span),
}

/// An obstacle to code that is added just before one of these instructions.
#[derive(Clone, Debug)]
pub(super) struct Blocked {
    pub over: Range<InstId>,
    pub obstacle: Obstacle,
}

/// Sorted, and none lies within another.
#[derive(Clone, Debug, Default)]
pub(super) struct Obstacles(Vec<Blocked>);

impl Obstacle {
    /// What stands in the way.
    pub fn span(self) -> Option<Span> {
        match self {
            Obstacle::Elsewhere | Obstacle::Shared => None,
            Obstacle::Distance(span, _) | Obstacle::Jump(span) | Obstacle::Clause(span) => Some(span),
        }
    }
}

impl Obstacles {
    pub fn new(distances: &[FixedDistance]) -> Obstacles {
        let blocked = |it: &FixedDistance| Blocked {
            over: it.over.clone(),
            obstacle: Obstacle::Distance(it.span, it.kind),
        };
        Obstacles::default().with(distances.iter().map(blocked))
    }

    pub fn with(&self, more: impl IntoIterator<Item = Blocked>) -> Obstacles {
        let mut all: Vec<_> = self.0.iter().cloned().chain(more).collect();
        all.sort_by_key(|it| it.over.start);
        all.dedup_by(|later, earlier| later.over.end <= earlier.over.end);
        Obstacles(all)
    }

    pub fn before(&self, id: InstId) -> Option<Obstacle> {
        let next = self.0.get(self.0.partition_point(|it| it.over.end <= id))?;
        next.over.contains(&id).then_some(next.obstacle)
    }
}
