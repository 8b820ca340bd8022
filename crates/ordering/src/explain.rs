//! Puts sequences and faults into plain words.

use wavefence_isa::Target;
use wavefence_isa::caches::{AccessKind, Scope};
use wavefence_machine::{InstId, Program};

use crate::spelling;
use crate::step::{Step, invalidates, write_back};
use crate::{Cause, Fault, Scopes, Sequence};

/// A fault in words.
pub struct Note {
    pub message: String,
    /// The other instructions that it is about, each with its part.
    pub related: Vec<(InstId, &'static str)>,
    /// What would settle a possible fault.
    pub help: Option<String>,
}

/// "the workgroup", as in "reaches only the workgroup".
fn extent(scope: Scope) -> &'static str {
    match scope {
        Scope::SingleThread | Scope::Wavefront => "its own wave",
        Scope::Workgroup => "the workgroup",
        Scope::Cluster => "the cluster",
        Scope::Agent => "the agent",
        Scope::System => "the system",
    }
}

/// The waves that a scope has, and the next narrower one lacks.
fn outsider(scope: Scope) -> &'static str {
    match scope {
        Scope::SingleThread | Scope::Wavefront | Scope::Workgroup => "another wave",
        Scope::Cluster | Scope::Agent => "another workgroup",
        Scope::System => "another agent",
    }
}

fn quoted(statements: &[String]) -> String {
    statements.iter().map(|it| format!("`{it}`")).collect::<Vec<_>>().join(", ")
}

impl Sequence {
    /// Such as "a release store at agent scope".
    pub fn explain(&self) -> String {
        let ordering = match self.ordering() {
            _ if self.atomic.is_some_and(|it| it.is_poll) && !self.acquires => "a",
            "seq_cst" => "a sequentially consistent",
            "acq_rel" => "an acquire-release",
            "release" => "a release",
            "acquire" => "an acquire",
            _ => "a relaxed",
        };
        let what = match self.atomic {
            None => "fence",
            Some(atomic) if atomic.is_poll => "poll of a flag",
            Some(atomic) if atomic.is_lds => "access to LDS",
            Some(atomic) if atomic.kind == AccessKind::Load => "load",
            Some(atomic) if atomic.kind == AccessKind::Store => "store",
            Some(_) => "read-modify-write",
        };
        let Scopes { narrowest, widest, .. } = self.scopes;
        let reach = match self.falls_short_of {
            Some(meant) => {
                format!("that reaches only {}, though a part of it is for {meant} scope", extent(widest))
            }
            None if widest < Scope::Workgroup => format!("that reaches only {}", extent(widest)),
            None if narrowest == widest => format!("at {widest} scope"),
            None if narrowest == Scope::Agent => format!("at {narrowest} or {widest} scope"),
            None => format!("at any scope from {narrowest} to {widest}"),
        };
        match self.is_broken {
            true => format!("meant as {ordering} {what}, and cannot do its job"),
            false => format!("{ordering} {what} {reach}"),
        }
    }
}

impl Cause {
    /// What its cure is for.
    pub fn requirement(self) -> &'static str {
        match self {
            Cause::WriteBackInFlight { .. } => "the write-back must finish before anything is published",
            Cause::WriteBackOvertakes { .. } => {
                "earlier stores must have reached L2, or the write-back can pass them"
            }
            Cause::WriteBackBeforeStore { .. } => {
                "the data must be written back after its store, and before the flag"
            }
            Cause::NarrowWriteBack { .. } => "the write-back must have the scope of the flag",
            Cause::NoRelease { .. } => "earlier stores must finish before anything is published",
            Cause::InvalidateOvertakes { .. } => "the flag must have arrived before stale lines are dropped",
            Cause::InvalidateBeforePoll { .. } | Cause::OuterBeforeFlag { .. } | Cause::NoAcquire { .. } => {
                "stale lines must be dropped after the flag has arrived"
            }
            Cause::InvalidateOrder { .. } => {
                "the outer cache must be invalidated first, and the inner one after it"
            }
            Cause::NarrowInvalidate { .. } => "the invalidate must have the scope of the flag",
            Cause::InvalidateInFlight { .. } => "the invalidate must finish, or the load can pass it",
            Cause::StalePoll { .. } => {
                "each trip must read past the caches that the flag's writer does not share"
            }
        }
    }
}

impl Fault {
    /// `place` names an instruction.
    pub fn explain(&self, program: &Program, place: &dyn Fn(InstId) -> String) -> Note {
        let (scope, target, other) = (self.scope, program.target_at(self.at), outsider(self.scope));
        let (message, related) = match self.cause {
            Cause::WriteBackInFlight { write_back } => (
                format!(
                    "the write-back of {} may still be in flight when this publishes, so {other} can see the flag and not the data",
                    place(write_back)
                ),
                vec![(write_back, "no wait completes this")],
            ),
            Cause::WriteBackOvertakes { store } => (
                format!(
                    "this write-back can pass {} and miss its data, as that may still be in flight",
                    store.map_or("a store of the caller".to_owned(), |id| format!("the store of {}", place(id)))
                ),
                store.map(|id| (id, "no wait completes this")).into_iter().collect(),
            ),
            Cause::WriteBackBeforeStore { write_back, store } => (
                format!(
                    "the write-back of {} comes before the store of {}, which may still be dirty in L2 when this publishes",
                    place(write_back),
                    place(store)
                ),
                vec![(store, "the data"), (write_back, "too early for the data")],
            ),
            Cause::NarrowWriteBack { store, flag } => (
                format!(
                    "this write-back is narrower than the {scope} scope of the flag on {}, so {other} can see the flag and not the data",
                    place(flag)
                ),
                vec![(store, "the data"), (flag, "the flag")],
            ),
            Cause::NoRelease { store, is_in_flight } => (
                format!(
                    "this publishes with no release at {scope} scope: the store of {} may still be {}",
                    place(store),
                    if is_in_flight { "in flight" } else { "dirty in L2" }
                ),
                vec![(store, "the data")],
            ),
            Cause::InvalidateOvertakes { flag, .. } => (
                format!(
                    "this invalidate can take effect before the flag of {} has arrived, and a stale line can come back in between",
                    place(flag)
                ),
                vec![(flag, "no wait completes this")],
            ),
            Cause::InvalidateBeforePoll { invalidate, poll } => (
                format!(
                    "this can read a stale line: the invalidate of {} comes before the flag of {} has arrived, and none comes after",
                    place(invalidate),
                    place(poll)
                ),
                vec![(invalidate, "too early for the flag"), (poll, "polls the flag")],
            ),
            Cause::OuterBeforeFlag { outer, flag } => (
                format!(
                    "this invalidates only the inner cache: the outer one was invalidated on {}, before the flag of {} had arrived",
                    place(outer),
                    place(flag)
                ),
                vec![(outer, "too early for the flag"), (flag, "the flag")],
            ),
            Cause::InvalidateOrder { inner: Some(inner) } => (
                format!(
                    "the invalidates are in the wrong order: after {} the inner cache can be filled again from the outer one, which is stale until here",
                    place(inner)
                ),
                vec![(inner, "this must come last")],
            ),
            Cause::InvalidateOrder { inner: None } => (
                "this invalidates only the outer cache, and a later load can hit a stale line in the inner one".to_owned(),
                Vec::new(),
            ),
            Cause::NarrowInvalidate { flag, .. } => (
                format!(
                    "this invalidate is narrower than the {scope} scope of the flag on {}, so a later load can miss what {other} wrote",
                    place(flag)
                ),
                vec![(flag, "the flag")],
            ),
            Cause::InvalidateInFlight { invalidate } => (
                format!("this load can pass the invalidate of {}, and hit a stale line", place(invalidate)),
                vec![(invalidate, "no wait completes this")],
            ),
            Cause::StalePoll { invalidate } => (
                format!("this polling loop can hit a stale line for ever, and never see the flag of {other}"),
                invalidate.map(|id| (id, "this acquires for that scope, but only after the loop")).into_iter().collect(),
            ),
            Cause::NoAcquire { poll } => (
                format!("this can read a stale line: no invalidate at {scope} scope follows the polling loop of {}", place(poll)),
                vec![(poll, "polls the flag")],
            ),
        };
        Note { message, related, help: self.help(program, target).filter(|_| self.cure.is_none()) }
    }

    fn help(&self, program: &Program, target: &Target) -> Option<String> {
        let (scope, other) = (self.scope, outsider(self.scope));
        let operations =
            |all: &[_]| quoted(&all.iter().map(|it| spelling::operation(it, target)).collect::<Vec<_>>());
        Some(match self.cause {
            Cause::NarrowWriteBack { .. } => {
                format!("if {other} reads the flag, use {}", operations(write_back(scope, target).as_slice()))
            }
            Cause::NoRelease { .. } => format!(
                "if {other} reads that data after this flag, put before it: {}",
                quoted(&spelling::release(scope, target))
            ),
            Cause::NarrowInvalidate { .. } => {
                format!("if {other} writes the flag, use {}", operations(invalidates(scope, target)))
            }
            Cause::NoAcquire { .. } => format!(
                "if this reads what {other} wrote before the flag, put after the loop: {}",
                quoted(&spelling::acquire(scope, target))
            ),
            Cause::StalePoll { .. } => {
                let inst = program.instruction(self.at)?;
                let Step::Access(access) = Step::of(inst, target)? else { return None };
                let policy = access.unit.caches(target).bypass(scope.reach(target), access.kind)?;
                format!(
                    "if {other} writes the flag, read it with `{}`",
                    spelling::bits(inst, policy, target)?
                )
            }
            _ => return None,
        })
    }
}
