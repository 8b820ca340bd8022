//! Whether two accesses touch the same bytes.

use std::ops::Range;

use crate::{Access, Piece, Space};

/// An access with the bounds of its addresses, which settle most questions at once.
#[derive(Clone, Debug)]
pub struct BoundedAccess {
    pub access: Access,
    /// By space.
    bounds: [Range<u64>; 2],
}

impl BoundedAccess {
    pub fn new(access: Access) -> BoundedAccess {
        let bounds = [Space::Global, Space::Lds].map(|space| {
            let pieces = || access.reads.iter().chain(&access.writes).filter(|piece| piece.space == space);
            pieces().map(|piece| piece.address).min().unwrap_or(0)
                ..pieces().map(Piece::end).max().unwrap_or(0)
        });
        BoundedAccess { access, bounds }
    }

    /// Whether the order of the two might matter in a space.
    pub fn may_conflict(&self, other: &BoundedAccess, space: Space) -> bool {
        let (own, others) = (&self.bounds[space as usize], &other.bounds[space as usize]);
        let writes = !self.access.writes.is_empty() || !other.access.writes.is_empty();
        writes && own.start < others.end && others.start < own.end
    }

    /// An address in a space that both touch and one writes.
    pub fn conflict(&self, other: &BoundedAccess, space: Space) -> Option<u64> {
        if !self.may_conflict(other, space) {
            return None;
        }
        let (own, others) = (&self.access, &other.access);
        let pairs =
            [(&own.writes, &others.writes), (&own.writes, &others.reads), (&own.reads, &others.writes)];
        pairs.into_iter().find_map(|(first, second)| {
            let mut here = first.iter().filter(|piece| piece.space == space);
            here.find_map(|piece| {
                Some(second.iter().find(|it| it.overlaps(piece))?.address.max(piece.address))
            })
        })
    }
}
