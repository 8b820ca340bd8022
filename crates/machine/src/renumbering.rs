//! How the ids of instructions change when others are inserted among them.

use crate::InstId;

#[derive(Clone, Debug, Default)]
pub struct Renumbering {
    /// For each inserted instruction, the old id of the one that it stands before. In order.
    pub(crate) places: Vec<InstId>,
}

impl Renumbering {
    pub fn reset(&mut self, places: impl Iterator<Item = InstId>) {
        self.places.clear();
        self.places.extend(places);
        debug_assert!(self.places.is_sorted());
    }

    pub fn new_id(&self, old: InstId) -> InstId {
        InstId(old.0 + self.places.partition_point(|&place| place <= old) as u32)
    }

    /// The first of those that are inserted before an instruction, or else that one itself. Its labels go here.
    pub fn first_before(&self, old: InstId) -> InstId {
        InstId(old.0 + self.places.partition_point(|&place| place < old) as u32)
    }

    /// The id of the inserted instruction with this index.
    pub fn inserted(&self, index: usize) -> InstId {
        InstId(self.places[index].0 + index as u32)
    }
}
