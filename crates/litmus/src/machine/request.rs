//! An operation in flight, and which of a wave's operations must take effect before which.

use wavefence_machine::InstId;
use wavefence_sim::{Destination, Stream};

use super::topology::Levels;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub inst: InstId,
    pub action: Action,
    pub route: Route,
    /// `None` where no counter counts it.
    pub stream: Option<Stream>,
    pub destination: Option<Destination>,
    /// The operands of a write. Once it has taken effect, what it has read.
    pub data: u128,
    pub has_taken_effect: bool,
    /// A later access of its wave has shown that it has entered the CU's pipeline.
    pub has_entered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Load(Address),
    Store(Address),
    Atomic(Address),
    /// Reads one place, and then becomes a store to the other.
    Copy(Address, Address),
    Maintain {
        writes_back: Option<Levels>,
        invalidates: Option<Levels>,
        /// A write-back stays behind its wave's earlier accesses, and an invalidate ahead of the later ones.
        is_in_order: bool,
    },
    /// Only takes a place in a queue.
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub location: usize,
    pub is_lds: bool,
    /// The size of the access.
    pub bytes: u8,
    /// The caches that cannot serve it.
    pub passes: Levels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    Vector,
    Scalar,
    Lds,
    /// Between memory and LDS.
    Copy,
}

impl Request {
    fn places(&self) -> impl Iterator<Item = Address> {
        let places = match self.action {
            Action::Load(place) | Action::Store(place) | Action::Atomic(place) => [Some(place), None],
            Action::Copy(from, to) => [Some(from), Some(to)],
            Action::Maintain { .. } | Action::Nothing => [None, None],
        };
        places.into_iter().flatten()
    }

    /// Whether it is an invalidate that nothing later can overtake, and has yet to take effect.
    pub fn holds_back(&self) -> bool {
        !self.has_taken_effect
            && matches!(self.action, Action::Maintain { invalidates: Some(_), is_in_order: true, .. })
    }

    pub fn is_pending_vector(&self) -> bool {
        !self.has_taken_effect && self.route == Route::Vector
    }

    /// Whether this must wait for an earlier operation of its wave.
    pub fn waits_for(&self, earlier: &Request) -> bool {
        let both = |route| self.route == route && earlier.route == route;
        // The scalar cache is outside the order of one address, and so is the LDS end of a copy.
        let is_ordered_at = |place: &Address| match earlier.route {
            Route::Copy if place.is_lds => self.stream == earlier.stream,
            _ => (earlier.route == Route::Scalar) == (self.route == Route::Scalar),
        };
        let is_shared = |place: Address| self.places().any(|it| it.location == place.location);
        !earlier.has_taken_effect
            && (earlier.holds_back()
                || matches!(self.action, Action::Maintain { writes_back: Some(_), is_in_order: true, .. })
                || both(Route::Lds)
                || earlier.places().filter(is_ordered_at).any(is_shared))
    }
}
