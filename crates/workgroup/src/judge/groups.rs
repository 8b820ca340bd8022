//! The bytes that a group of accesses touches in all. Loops and launches repeat the same groups, so each is summed up
//! once, and each pair is compared once.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::value::mix;
use crate::footprint::{Footprints, Ranges, intersects};
use crate::kernel::effect::AccessKind;
use crate::trace::{Access, AddressKind};

const KINDS: [AccessKind; 3] = [AccessKind::Read, AccessKind::Write, AccessKind::Atomic];

pub type GroupId = u32;

/// By kind of access.
struct Group {
    bytes: [Ranges; 3],
    has_unknown: [bool; 3],
    only_reads: bool,
}

#[derive(Default)]
pub struct Groups {
    all: Vec<Group>,
    numbers: FxHashMap<u64, GroupId>,
    conflicts: FxHashMap<(GroupId, GroupId), bool>,
    /// Which members of two groups conflict, by their positions.
    pub meetings: FxHashMap<(GroupId, GroupId), Vec<(usize, usize)>>,
    pub effort: u64,
}

impl Groups {
    pub fn of<'a>(
        &mut self,
        accesses: impl Iterator<Item = &'a Access> + Clone,
        footprints: &Footprints,
    ) -> GroupId {
        let key = accesses.clone().fold(1, |key, access| {
            mix(
                key ^ (access.kind as u64) << 1 ^ u64::from(access.address == AddressKind::Data),
                access.footprint.id(),
            )
        });
        *self.numbers.entry(key).or_insert_with(|| {
            let of_kind = |kind| accesses.clone().filter(move |access| access.kind == kind);
            let bytes = KINDS.map(|kind| {
                let known = of_kind(kind).filter(|access| access.address != AddressKind::Data);
                let distinct: FxHashSet<_> = known.map(|access| access.footprint).collect();
                self.effort += 8 * distinct.len() as u64;
                footprints.union(distinct)
            });
            let has_unknown =
                KINDS.map(|kind| of_kind(kind).any(|access| access.address == AddressKind::Data));
            let only_reads = accesses.clone().all(|access| access.kind == AccessKind::Read);
            self.all.push(Group { bytes, has_unknown, only_reads });
            self.all.len() as GroupId - 1
        })
    }

    /// Whether they touch the same bytes in ways that conflict.
    pub fn conflict(&mut self, a: GroupId, b: GroupId) -> bool {
        self.effort += 1;
        if [a, b].iter().all(|&id| self.all[id as usize].only_reads) {
            return false;
        }
        *self.conflicts.entry((a.min(b), a.max(b))).or_insert_with(|| {
            let (a, b) = (&self.all[a as usize], &self.all[b as usize]);
            let mut kinds = KINDS.iter().flat_map(|&own| KINDS.map(|other| (own, other)));
            kinds.any(|(own, other)| {
                own.conflicts_with(other)
                    && intersects(&a.bytes[own as usize], b.bytes[other as usize].iter().cloned())
            })
        })
    }

    /// The same for one access, whose address must be known.
    pub fn conflicts_with(&self, id: GroupId, access: &Access, footprints: &Footprints) -> bool {
        let mut kinds = KINDS.iter().filter(|kind| kind.conflicts_with(access.kind));
        access.address != AddressKind::Data
            && kinds.any(|&kind| {
                intersects(&self.all[id as usize].bytes[kind as usize], footprints.ranges(access.footprint))
            })
    }

    pub fn has_unknown(&self, id: GroupId) -> bool {
        self.all[id as usize].has_unknown.contains(&true)
    }
}
