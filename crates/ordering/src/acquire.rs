//! The reader's side: polling loops, and the invalidates that must follow a flag.

use wavefence_dataflow::Direction::{Backward, Forward};
use wavefence_isa::caches::{AccessKind, Scope};
use wavefence_machine::{FunctionKind, InstId};

use crate::code::{Code, Invalidates, Pending, Place, Slack};
use crate::polls::Poll;
use crate::release::address;
use crate::spelling;
use crate::step::{Access, Step, Unit, control_of, invalidates, is_unordered};
use crate::{Cause, Cure, Fault};

/// What lies between a flag and an invalidate, going backward from the invalidate.
#[derive(Clone, Copy, PartialEq)]
struct Between {
    vector: Slack,
    scalar: Slack,
    /// Nothing but waits and arithmetic.
    is_adjacent: bool,
}

pub(crate) fn check(code: &Code, faults: &mut Vec<Fault>) {
    for run in &code.invalidates {
        faults.extend(inside_out(code, run));
        check_flags_before(code, run, faults);
        check_loads_after(code, run, faults);
    }
    for poll in &code.polls {
        faults.extend(stale_poll(code, poll).or_else(|| unacquired_load(code, poll)));
    }
}

fn is_flag(access: Access) -> bool {
    access.is_global() && access.is_word && access.returns() && (access.has_scope() || access.is_update())
}

/// Whether a load may be served by a cache that a scope does not share.
fn may_hit(access: Access, scope: Scope) -> bool {
    access.unit == Unit::Vector && access.kind == AccessKind::Load && access.scopes.served < scope
}

/// Whether what an invalidate leaves stale can be read: a load, or code that the text does not show, comes before the next
/// invalidate that `repeats` it.
fn matters(code: &Code, from: InstId, scope: Scope, repeats: impl Fn(InstId) -> bool) -> bool {
    let mut matters = false;
    code.search(Forward, from, (), |place, ()| {
        match place {
            Place::Step(id, Step::Invalidate) if repeats(id) => return None,
            Place::Step(_, Step::Access(access)) => matters |= may_hit(access, scope),
            Place::Step(_, Step::Unknown) => matters = true,
            Place::Boundary => matters |= code.function.kind != FunctionKind::Kernel,
            Place::Step(..) | Place::Limit => {}
        }
        (!matters).then_some(())
    });
    matters
}

fn reaches(code: &Code, invalidate: InstId, scope: Scope) -> bool {
    code.invalidates_at(invalidate).is_none_or(|run| run.scopes.served >= scope)
}

/// Where an acquire takes two invalidates, the inner cache can be filled again from the outer one until that is clean.
fn inside_out(code: &Code, run: &Invalidates) -> Option<Fault> {
    let mut scopes = [Scope::Agent, Scope::System].into_iter();
    let (scope, [outer, inner]) =
        scopes.find_map(|it| Some((it, invalidates(it, code.target).as_array()?)))?;
    let is = |id: InstId, opcode| control_of(code.inst(id).form.opcode()) == control_of(opcode);
    let at = *run.insts.iter().rfind(|&&id| is(id, outer.opcode))?;
    let earlier =
        |before: InstId, opcode| run.insts.iter().copied().rfind(|&id| id < before && is(id, opcode));
    let before = earlier(at, inner.opcode);
    let is_repeat = before.is_some_and(|inner| earlier(inner, outer.opcode).is_some());
    if is_repeat || is(run.last(), inner.opcode) {
        return None;
    }
    if !matters(code, at, scope, |id| is(id, inner.opcode)) {
        let lacks_outer = |later: &Invalidates| later.insts.iter().all(|&id| is(id, inner.opcode));
        let (flag, later) = flag_and_invalidates_after(code, at).filter(|(_, later)| lacks_outer(later))?;
        let cure =
            Cure::Insert { before: later.first(), statements: vec![spelling::operation(outer, code.target)] };
        return Some(Fault::certain(
            later.first(),
            scope,
            Cause::OuterBeforeFlag { outer: at, flag },
            Some(cure),
        ));
    }
    // The early one stays, since a repair moves no line.
    let cure = (at.next() < code.function.end).then(|| Cure::Insert {
        before: at.next(),
        statements: vec![spelling::operation(inner, code.target)],
    });
    Some(Fault::certain(at, scope, Cause::InvalidateOrder { inner: before }, cure))
}

/// The next invalidates, where a flag is read on the way to them.
fn flag_and_invalidates_after<'a>(code: &'a Code, from: InstId) -> Option<(InstId, &'a Invalidates)> {
    let mut found = None;
    code.search(Forward, from, None, |place, flag| match place {
        Place::Step(id, Step::Access(access)) if is_flag(access) => Some(Some(id)),
        Place::Step(id, Step::Invalidate) => {
            found = found.or(flag.zip(code.invalidates_at(id)));
            None
        }
        _ => Some(flag),
    });
    found
}

/// Looks at the last read that can be a flag, on each path to some invalidates.
fn check_flags_before(code: &Code, run: &Invalidates, faults: &mut Vec<Fault>) {
    let (target, at, last) = (code.target, run.first(), run.last());
    let (vector, scalar) = (Slack::on(target.load_counter()), Slack::on(target.scalar_counter()));
    code.search(Backward, at, Between { vector, scalar, is_adjacent: true }, |place, between| {
        let Place::Step(id, step) = place else { return None };
        match step {
            Step::Access(flag) if is_flag(flag) => {
                let slack = if flag.unit == Unit::Scalar { between.scalar } else { between.vector };
                let (meant, reach) = (flag.scopes.narrowest, run.scopes.served);
                let matters = |scope| matters(code, last, scope, |id| reaches(code, id, scope));
                if meant > reach && between.is_adjacent && matters(meant) {
                    faults.extend(too_narrow(code, run, id, meant));
                }
                let scope = run.scopes.narrowest;
                if slack.is_open() && scope >= Scope::Workgroup && matters(scope) {
                    let cure = Cure::Wait { before: at, counter: flag.counter };
                    faults.push(Fault::certain(
                        at,
                        scope,
                        Cause::InvalidateOvertakes { flag: id, last },
                        Some(cure),
                    ));
                }
                None
            }
            // The flag may be in LDS, or another wave may have read it.
            Step::Access(other) if other.is_update() || (other.unit == Unit::Lds && other.returns()) => None,
            Step::Invalidate | Step::Barrier => None,
            _ => Some(Between {
                vector: between.vector.past(code, id, step),
                scalar: between.scalar.past(code, id, step),
                is_adjacent: between.is_adjacent && matches!(step, Step::Wait(_) | Step::Counted),
            }),
        }
    });
}

fn too_narrow(code: &Code, run: &Invalidates, flag: InstId, scope: Scope) -> Option<Fault> {
    let (target, at) = (code.target, run.first());
    let cause = Cause::NarrowInvalidate { flag, last: run.last() };
    if run.scopes.narrowest >= Scope::Workgroup {
        return Some(Fault::possible(at, scope, cause));
    }
    // No scope has these invalidates, so none makes them right.
    let own = control_of(code.inst(at).form.opcode());
    let cure = match invalidates(scope, target) {
        [] => return None,
        [only] if control_of(only.opcode) == own => {
            spelling::bits(code.inst(at), only.policy, target).map(|bits| Cure::Bits { inst: at, bits })
        }
        [outer, inner] if control_of(inner.opcode) == own => {
            Some(Cure::Insert { before: at, statements: vec![spelling::operation(outer, target)] })
        }
        // That is an outer invalidate alone, which has a rule of its own.
        _ => return None,
    };
    Some(Fault::certain(at, scope, cause, cure))
}

/// The first load on each path that can pass an invalidate which does not keep its order.
fn check_loads_after(code: &Code, run: &Invalidates, faults: &mut Vec<Fault>) {
    let (scope, invalidate, counter) = (run.scopes.widest, run.last(), code.target.load_counter());
    if !is_unordered(scope, code.target) {
        return;
    }
    code.search(Forward, invalidate, Pending::on(counter), |place, pending| match place {
        // The next trip of a polling loop finds the invalidate done.
        Place::Step(id, Step::Access(access)) if may_hit(access, scope) && code.poll_at(id).is_none() => {
            let cure = Cure::Wait { before: id, counter };
            faults.push(Fault::certain(id, scope, Cause::InvalidateInFlight { invalidate }, Some(cure)));
            None
        }
        Place::Step(id, step) => pending.past(code, id, step),
        Place::Boundary | Place::Limit => None,
    });
}

/// The widest scope whose stores a loop is sure to see, by its bits or by an invalidate on each trip.
pub(crate) fn reach_of(code: &Code, poll: &Poll) -> Scope {
    let ids = (poll.body.start.0..poll.body.end.0).map(InstId);
    let refreshes = ids.filter_map(|id| match (code.step(id)?, poll.access.unit) {
        (Step::Invalidate, Unit::Vector) => Some(code.invalidates_at(id)?.scopes.served),
        (Step::InvalidateScalar, Unit::Scalar) => Some(Scope::System),
        _ => None,
    });
    refreshes.fold(poll.access.scopes.served, Scope::max)
}

fn stale_poll(code: &Code, poll: &Poll) -> Option<Fault> {
    let (target, reach) = (code.target, reach_of(code, poll));
    // The invalidates that the loop's exit leads to, before any other access.
    let mut acquire: Option<&Invalidates> = None;
    code.search(Forward, poll.load, (), |place, ()| match place {
        Place::Step(id, _) if poll.body.contains(&id) => Some(()),
        Place::Step(id, Step::Invalidate) => {
            acquire =
                acquire.into_iter().chain(code.invalidates_at(id)).max_by_key(|run| run.scopes.narrowest);
            None
        }
        Place::Step(_, Step::Access(access)) if access.unit == Unit::Vector => None,
        _ => Some(()),
    });
    let (meant, invalidate) = (acquire.map(|run| run.scopes.narrowest), acquire.map(Invalidates::first));
    match meant.filter(|&meant| meant >= Scope::Workgroup) {
        Some(scope) if reach < scope && reach < Scope::Agent => {
            let Access { unit, kind, .. } = poll.access;
            let wanted = if unit == Unit::Scalar { scope.max(Scope::Agent) } else { scope };
            let policy = unit.caches(target).bypass(wanted.reach(target), kind);
            let bits = policy.and_then(|policy| spelling::bits(code.inst(poll.load), policy, target));
            let cure = bits.map(|bits| Cure::Bits { inst: poll.load, bits });
            Some(Fault::certain(poll.load, scope, Cause::StalePoll { invalidate }, cure))
        }
        Some(scope) if reach < scope => {
            Some(Fault::possible(poll.load, scope, Cause::StalePoll { invalidate }))
        }
        Some(_) => None,
        None => (reach < Scope::Agent)
            .then(|| Fault::possible(poll.load, Scope::Agent, Cause::StalePoll { invalidate: None })),
    }
}

/// The first read of global memory after a loop, where it can hit a line from before the flag.
fn unacquired_load(code: &Code, poll: &Poll) -> Option<Fault> {
    let target = code.target;
    let mut scopes =
        [Scope::Workgroup, Scope::Agent].into_iter().filter(|&it| !invalidates(it, target).is_empty());
    // Where the bits do not say, the narrowest acquire is taken at its word.
    let least = scopes.find(|&it| it >= poll.access.scopes.narrowest.min(Scope::Agent))?;
    let mut found = None;
    // The state is whether a barrier has been passed. A narrow invalidate before one has a rule of its own.
    code.search(Forward, poll.load, false, |place, is_past_barrier| match place {
        Place::Step(id, Step::Invalidate) => (is_past_barrier && !reaches(code, id, least)).then_some(true),
        Place::Step(id, Step::Access(access))
            if access.unit == Unit::Vector && access.kind != AccessKind::Store =>
        {
            if poll.body.contains(&id) {
                return (id != poll.load).then_some(is_past_barrier);
            }
            found = found.or((may_hit(access, least) && code.poll_at(id).is_none()).then_some(id));
            None
        }
        // The loop waited for its turn to write, unless this only clears the flag.
        Place::Step(id, Step::Access(access))
            if access.unit == Unit::Vector && address(code, id) != address(code, poll.load) =>
        {
            None
        }
        Place::Step(_, step) => Some(is_past_barrier || matches!(step, Step::Barrier)),
        Place::Boundary | Place::Limit => None,
    });
    let load = found?;
    Some(match hoisted_invalidate(code, poll) {
        Some(run) => {
            let (scope, cause) = (
                run.scopes.narrowest,
                Cause::InvalidateBeforePoll { invalidate: run.first(), poll: poll.load },
            );
            let cure = Cure::Insert { before: load, statements: spelling::acquire(scope, target) };
            Fault::certain(load, scope, cause, Some(cure))
        }
        None => Fault::possible(
            load,
            poll.access.scopes.narrowest.max(Scope::Agent),
            Cause::NoAcquire { poll: poll.load },
        ),
    })
}

/// Invalidates just before a loop's load that can be for no other flag: nothing else that synchronizes comes before them.
fn hoisted_invalidate<'a>(code: &'a Code, poll: &Poll) -> Option<&'a Invalidates> {
    let (mut found, mut has_other_use) = (None, false);
    code.search(Backward, poll.load, false, |place, is_past| {
        match place {
            Place::Step(id, _) if id == poll.load => return None,
            Place::Step(id, Step::Invalidate) => {
                found = found.or(code.invalidates_at(id));
                return Some(true);
            }
            Place::Step(_, Step::Access(access))
                if !access.returns() || (access.unit == Unit::Scalar && !access.has_scope()) => {}
            Place::Step(_, Step::Wait(_) | Step::Counted) => {}
            Place::Boundary if code.function.kind != FunctionKind::Callable => {}
            _ => {
                has_other_use |= is_past;
                return None;
            }
        }
        Some(is_past)
    });
    found.filter(|run| !has_other_use && run.scopes.narrowest >= Scope::Workgroup)
}
