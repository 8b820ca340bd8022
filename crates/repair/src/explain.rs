//! Puts reasons into plain words.

use std::fmt::Display;

use wavefence_machine::{DistanceKind, InstId};

use crate::{Obstacle, Remedy};

impl Remedy {
    /// Why it is needed. `name` names an instruction.
    pub fn explain<P: Display>(&self, name: impl Fn(InstId) -> P) -> String {
        match self {
            Remedy::Wait(hazard) => hazard.explain(name),
            Remedy::Workaround(_, workaround) => workaround.explain().to_owned(),
            Remedy::Padding(violation) => violation.explain(name),
            &Remedy::Barrier { first, .. } => {
                format!("every wave must be done with the LDS of {} before any goes on", name(first))
            }
            Remedy::Ordering { cause, .. } => cause.requirement().to_owned(),
            Remedy::Drain { .. } => "one wait here does for those after the branch".to_owned(),
            Remedy::Remove(_) => "this wait can never block".to_owned(),
            Remedy::Loosen { .. } => "a looser count is enough".to_owned(),
        }
    }
}

impl Obstacle {
    /// Why nothing is changed, and what would allow it. `name` names where the obstacle is written.
    pub fn explain(self, name: &str) -> String {
        let (what, way_out) = match self {
            Obstacle::Elsewhere => {
                return "the statement to change is in an included file or in a macro's argument".to_owned();
            }
            Obstacle::Shared => return "the barrier would stand in every expansion of a macro".to_owned(),
            Obstacle::Clause(_) => return format!("the clause on {name} would have to be split"),
            Obstacle::Distance(_, DistanceKind::Data) => {
                return format!("the data on {name} cannot be parted before this instruction; write it out");
            }
            Obstacle::Distance(_, DistanceKind::Unplaced) => {
                ("the jump to no known instruction", "use a label")
            }
            Obstacle::Distance(_, DistanceKind::OtherBuild) => {
                ("another build's numeric branch", "use a label")
            }
            Obstacle::Distance(_, DistanceKind::Unread) => {
                ("the jump across a line with an error", "mend that line first")
            }
            Obstacle::Distance(_, DistanceKind::Measured) => {
                ("the jump across padding that is computed", "use a label")
            }
            Obstacle::Distance(_, DistanceKind::Offset) => {
                ("the offset from a label", "give that place a label")
            }
            Obstacle::Distance(_, DistanceKind::Address) => {
                ("the offset from the program counter", "use a label")
            }
            Obstacle::Distance(_, DistanceKind::Register) => {
                ("the address that is computed from a register", "make the change by hand")
            }
            Obstacle::Jump(_) => ("the distance that cannot be rewritten", "use a label"),
        };
        format!("that would move code under {what} on {name}; {way_out}")
    }
}
