//! What each cache holds, and what an operation does to it.
//!
//! Only a read can tell that a clean line was evicted. So eviction is no step of its own: a read may go
//! past any clean line.

use super::request::Address;
use super::topology::{Levels, Topology};

/// The number of a value in the search's table.
pub type ValueId = u8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    Empty,
    Clean(ValueId),
    Dirty(ValueId),
}

/// A line for each cache and location. Memory has them all, those of LDS too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Caches {
    /// As numbers, they are hashed and compared all at once.
    lines: Box<[u16]>,
    locations: usize,
}

impl Line {
    fn packed(self) -> u16 {
        u16::from_be_bytes(match self {
            Line::Empty => [0, 0],
            Line::Clean(value) => [1, value],
            Line::Dirty(value) => [2, value],
        })
    }

    fn unpacked(number: u16) -> Line {
        match number.to_be_bytes() {
            [0, _] => Line::Empty,
            [1, value] => Line::Clean(value),
            [_, value] => Line::Dirty(value),
        }
    }

    pub fn value(self) -> Option<ValueId> {
        match self {
            Line::Empty => None,
            Line::Clean(value) | Line::Dirty(value) => Some(value),
        }
    }
}

impl Caches {
    pub fn new(topology: &Topology, initial: &[ValueId]) -> Caches {
        let empty = std::iter::repeat_n(Line::Empty, topology.memory() * initial.len());
        let lines = empty.chain(initial.iter().map(|&value| Line::Clean(value))).map(Line::packed).collect();
        Caches { lines, locations: initial.len() }
    }

    pub fn line(&self, cache: usize, location: usize) -> Line {
        Line::unpacked(self.lines[cache * self.locations + location])
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.lines)
    }

    fn set(&mut self, cache: usize, location: usize, line: Line) {
        self.lines[cache * self.locations + location] = line.packed();
    }

    /// Each as its cache and its location.
    pub fn dirty(&self) -> impl Iterator<Item = (usize, usize)> {
        let dirty = self
            .lines
            .iter()
            .enumerate()
            .filter(|&(_, &line)| matches!(Line::unpacked(line), Line::Dirty(_)));
        dirty.map(|(index, _)| (index / self.locations, index % self.locations))
    }

    fn put(&mut self, topology: &Topology, cache: usize, location: usize, value: ValueId) {
        let is_dirty = topology.caches[cache].writes_back;
        self.set(cache, location, if is_dirty { Line::Dirty(value) } else { Line::Clean(value) });
    }

    pub fn write_back(&mut self, topology: &Topology, cache: usize, location: usize) {
        if let Line::Dirty(value) = self.line(cache, location) {
            self.set(cache, location, Line::Clean(value));
            self.put(topology, topology.caches[cache].outer, location, value);
        }
    }

    /// Takes a copy from the cache beyond, unless its own is dirty.
    pub fn fetch(&mut self, topology: &Topology, cache: usize, location: usize) {
        let beyond = self.line(topology.caches[cache].outer, location).value();
        if let (Some(value), Line::Empty | Line::Clean(_)) = (beyond, self.line(cache, location)) {
            self.set(cache, location, Line::Clean(value));
        }
    }

    pub fn evict_unless(&mut self, topology: &Topology, stays: impl Fn(usize, usize) -> bool) {
        for cache in 0..topology.memory() {
            for location in 0..self.locations {
                if matches!(self.line(cache, location), Line::Clean(_)) && !stays(cache, location) {
                    self.set(cache, location, Line::Empty);
                }
            }
        }
    }

    fn probe(&mut self, topology: &Topology, path: &[usize], location: usize) {
        for cache in (0..topology.memory()).filter(|cache| topology.probes && !path.contains(cache)) {
            self.write_back(topology, cache, location);
        }
    }

    /// Reads from `path[depth]`, and fills the caches on the way. `None` where that cannot be.
    pub fn read(
        &mut self,
        topology: &Topology,
        path: &[usize],
        place: Address,
        depth: usize,
    ) -> Option<ValueId> {
        let Address { location, passes, .. } = place;
        let is_passed = |cache: usize| topology.caches[cache].level & passes != 0;
        if is_passed(path[depth]) {
            return None;
        }
        for &cache in &path[..depth] {
            if is_passed(cache) {
                self.probe(topology, path, location);
                self.write_back(topology, cache, location);
            } else if let Line::Dirty(_) = self.line(cache, location) {
                return None;
            }
        }
        let value = self.line(path[depth], location).value()?;
        for &cache in &path[..depth] {
            self.set(cache, location, if is_passed(cache) { Line::Empty } else { Line::Clean(value) });
        }
        Some(value)
    }

    /// Gives the cache that the write stops at. A store leaves a copy on its way, and an atomic does not.
    pub fn write(
        &mut self,
        topology: &Topology,
        path: &[usize],
        place: Address,
        value: ValueId,
        leaves_copies: bool,
    ) -> usize {
        self.probe(topology, path, place.location);
        let depth = topology.passed(path, place.passes);
        for &cache in &path[..depth] {
            self.set(cache, place.location, if leaves_copies { Line::Clean(value) } else { Line::Empty });
        }
        self.put(topology, path[depth], place.location, value);
        path[depth]
    }

    pub fn maintain(
        &mut self,
        topology: &Topology,
        path: &[usize],
        writes_back: Levels,
        invalidates: Levels,
    ) {
        for &cache in path {
            let level = topology.caches[cache].level;
            for location in 0..self.locations {
                if level & writes_back != 0 {
                    self.write_back(topology, cache, location);
                }
                if level & invalidates != 0 && matches!(self.line(cache, location), Line::Clean(_)) {
                    self.set(cache, location, Line::Empty);
                }
            }
        }
    }
}
