//! What a thread does that another can see.

use wavefence_ir::Ordering;

use super::Number;
use crate::Test;

#[derive(Clone, Debug)]
pub struct Path {
    pub events: Vec<Event>,
    pub results: Vec<Number>,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Returned,
    /// It came back to a state that it had been in, with memory unchanged. A shorter path does the rest.
    Spinning,
    Undefined,
    /// It is longer than the search follows.
    Cut,
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub thread: usize,
    pub line: u32,
    pub kind: Kind,
    pub read: Option<Number>,
    pub written: Option<Number>,
    /// `None` for a plain access.
    pub ordering: Option<Ordering>,
    pub scope: Scope,
    /// It orders only the address space that it is in.
    pub is_one_space: bool,
    /// As a release or an acquire it makes other writes available or visible, unless `amdgcn-av:none` says not to.
    pub carries_writes: bool,
    pub bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Access(usize),
    Fence,
    /// The two halves of a thread's nth barrier.
    Signal(usize),
    Wait(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Wave,
    Workgroup,
    Agent,
    System,
}

impl Event {
    pub fn location(&self) -> Option<usize> {
        if let Kind::Access(location) = self.kind { Some(location) } else { None }
    }

    pub fn releases(&self) -> bool {
        let can = self.kind == Kind::Fence || self.written.is_some();
        can && matches!(self.ordering, Some(Ordering::Release | Ordering::AcqRel | Ordering::SeqCst))
    }

    pub fn acquires(&self) -> bool {
        let can = self.kind == Kind::Fence || self.read.is_some();
        can && matches!(self.ordering, Some(Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst))
    }

    pub fn is_monotonic(&self) -> bool {
        self.ordering.is_some_and(|it| it != Ordering::Unordered)
    }

    /// The narrowest scope that holds the threads of both.
    pub fn distance(&self, other: &Event, test: &Test) -> Scope {
        let (own, others) = (&test.threads[self.thread], &test.threads[other.thread]);
        match () {
            _ if self.thread == other.thread => Scope::Wave,
            _ if own.shares_workgroup(others) => Scope::Workgroup,
            _ if own.agent == others.agent => Scope::Agent,
            _ => Scope::System,
        }
    }

    /// Whether both are atomic, and the scope of each holds the other's thread.
    pub fn includes(&self, other: &Event, test: &Test) -> bool {
        self.ordering.is_some()
            && other.ordering.is_some()
            && self.scope.min(other.scope) >= self.distance(other, test)
    }
}
