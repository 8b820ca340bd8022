//! The writer's side: write-backs, and the flags that they must come before.

use smallvec::SmallVec;
use wavefence_dataflow::Direction::{Backward, Forward};
use wavefence_isa::caches::{AccessKind, Caches, Scope};
use wavefence_isa::{Class, Modifier, Operand, Role};
use wavefence_machine::registers::RegUnits;
use wavefence_machine::{FunctionKind, InstId};

use crate::code::{Code, Pending, Place, Slack};
use crate::spelling;
use crate::step::{Access, Step, Unit, has_coherence_bits, has_policy, is_unordered, write_back};
use crate::{Cause, Cure, Fault};

/// The polled flags of one function that its writes are compared with.
const MOST_FLAGS: usize = 16;

/// Where an access goes, as far as its text tells: the registers of its pointer, and its offset.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Address {
    pointer: Operand,
    offset: i64,
}

/// What lies between a store and a flag, going backward from the flag.
#[derive(Clone, Copy, PartialEq)]
struct Between {
    slack: Slack,
    write_back: Option<(InstId, Scope)>,
    has_invalidate: bool,
}

pub(crate) fn check(code: &Code, faults: &mut Vec<Fault>) {
    for &(id, scope) in &code.write_backs {
        faults.extend(overtaken_store(code, id, scope));
        check_flags_after(code, id, scope, faults);
    }
    let polled = polled_addresses(code);
    let is_polled = |id| address(code, id).is_some_and(|own| polled.contains(&own));
    let writes =
        |&id: &InstId| code.program.form(id).is_some_and(|it| it.is(Class::Store) || it.is(Class::Atomic));
    let mut flags = code.marked_writes.clone();
    if !polled.is_empty() {
        flags.extend(code.function.ids().filter(writes).filter(|&id| is_polled(id)));
        flags.sort_unstable();
        flags.dedup();
    }
    for id in flags {
        if let Some(Step::Access(access)) = code.step(id).filter(|_| code.poll_at(id).is_none())
            && access.can_publish()
        {
            faults.extend(unreleased_store(code, id, access, is_polled(id)));
        }
    }
}

fn wait_for_stores(code: &Code, before: InstId) -> Option<Cure> {
    Some(Cure::Wait { before, counter: code.target.store_counter() })
}

fn is_data(access: Access) -> bool {
    access.unit == Unit::Vector && access.kind == AccessKind::Store
}

/// A volatile store has the bits of system scope and a wait after it, whatever it is for.
fn looks_volatile(code: &Code, id: InstId, access: Access) -> bool {
    let policy = Caches::of(code.target).volatile(access.kind);
    is_data(access)
        && policy.is_some_and(|policy| has_policy(code.inst(id).modifiers, policy))
        && code.is_awaited(id, access.counter)
}

/// A store that is in flight at a write-back which does not keep its order.
fn overtaken_store(code: &Code, id: InstId, scope: Scope) -> Option<Fault> {
    if !is_unordered(scope, code.target) {
        return None;
    }
    let mut found = None;
    code.search(Backward, id, Slack::on(code.target.store_counter()), |place, slack| match place {
        Place::Step(store, Step::Access(access)) if is_data(access) && access.scopes.widest < scope => {
            found = Some(found.flatten().or(Some(store)));
            None
        }
        Place::Step(id, step) => Some(slack.past(code, id, step)).filter(|slack| slack.is_open()),
        // The calling convention lets a caller's stores stay in flight.
        Place::Boundary if code.function.kind == FunctionKind::Callable => {
            found.get_or_insert(None);
            None
        }
        Place::Boundary | Place::Limit => None,
    });
    Some(Fault::certain(id, scope, Cause::WriteBackOvertakes { store: found? }, wait_for_stores(code, id)))
}

/// Follows a write-back to the first flag on each path.
fn check_flags_after(code: &Code, from: InstId, reach: Scope, faults: &mut Vec<Fault>) {
    // The second part is a store that has followed, and the third whether the write-back is still about this flag.
    let start = (Some(Pending::on(code.target.store_counter())), None, true);
    code.search(Forward, from, start, |place, (pending, mut stored, mut is_recent)| {
        let Place::Step(id, step) = place else { return None };
        match step {
            Step::Access(access) if access.can_publish() => {
                let mut scopes = [Scope::Agent, Scope::System].into_iter();
                let scope = scopes.find(|&it| write_back(it, code.target).is_some());
                let scope = scope.filter(|&it| it <= reach.min(access.scopes.widest))?;
                let is_meant = || {
                    code.drain_before(id).is_some_and(|drain| drain.is_for_stores())
                        || !(access.is_update() || looks_volatile(code, id, access))
                };
                if let Some(store) = stored.filter(|_| is_recent && is_meant()) {
                    let cure = Cure::Insert { before: id, statements: spelling::release(reach, code.target) };
                    let cause = Cause::WriteBackBeforeStore { write_back: from, store };
                    faults.push(Fault::certain(id, scope, cause, Some(cure)));
                } else if pending.is_some() {
                    let cause = Cause::WriteBackInFlight { write_back: from };
                    faults.push(Fault::certain(id, scope, cause, wait_for_stores(code, id)));
                }
                return None;
            }
            Step::Access(access) if is_data(access) && access.scopes.widest < Scope::Agent => {
                stored = Some(id)
            }
            Step::WriteBack(scope) if scope >= reach => return None,
            // It was half of a fence, or was for what came before a flag of another kind.
            Step::Invalidate | Step::Barrier => is_recent &= stored.is_some(),
            Step::Access(access) if access.writes() || code.poll_at(id).is_some() => {
                is_recent &= stored.is_some()
            }
            _ => {}
        }
        let pending = pending.and_then(|it| it.past(code, id, step));
        (pending.is_some() || is_recent).then_some((pending, stored, is_recent))
    });
}

/// Looks at the last store before a flag, on each path.
fn unreleased_store(code: &Code, flag: InstId, access: Access, is_polled: bool) -> Option<Fault> {
    // With no write-back and no poll, nothing shows that an atomic is a flag.
    if access.kind != AccessKind::Store && !is_polled && code.write_backs.is_empty() {
        return None;
    }
    let (target, scope) = (code.target, access.scopes.narrowest.max(Scope::Agent));
    let needed = write_back(scope, target);

    let (mut released, mut unreleased) = (SmallVec::<[InstId; 2]>::new(), SmallVec::<[_; 2]>::new());
    let start = Between { slack: Slack::on(target.store_counter()), write_back: None, has_invalidate: false };
    code.search(Backward, flag, start, |place, mut between| {
        let Place::Step(id, step) = place else { return None };
        match step {
            Step::Access(data) if is_data(data) => {
                let is_dirty = needed.is_some() && data.scopes.widest < scope;
                let is_written_back = between.write_back.is_some_and(|(_, reach)| reach >= scope);
                // A write-back that is in flight has a rule of its own.
                if (is_dirty || between.slack.is_open()) && !(needed.is_some() && is_written_back) {
                    unreleased.push((id, between));
                } else {
                    released.push(id);
                }
                return None;
            }
            Step::Access(other) if other.is_global() && (other.writes() || code.poll_at(id).is_some()) => {
                return None;
            }
            Step::WriteBack(reach) if between.write_back.is_none_or(|(_, widest)| widest < reach) => {
                between.write_back = Some((id, reach));
            }
            Step::Invalidate => between.has_invalidate = true,
            _ => {}
        }
        Some(Between { slack: between.slack.past(code, id, step), ..between })
    });
    // Where the store and its wait stand under one condition, the path with the store alone is never taken.
    let is_lost = |&(store, _): &(InstId, Between)| {
        let is_flag_too =
            address(code, store) == address(code, flag) && (is_polled || is_same_place(code, store, flag));
        !released.contains(&store) && !is_flag_too
    };
    let (store, between) = unreleased.into_iter().find(is_lost)?;
    let cause = Cause::NoRelease { store, is_in_flight: between.slack.is_open() };
    match between.write_back {
        Some(_) if needed.is_none() => Some(Fault::certain(flag, scope, cause, wait_for_stores(code, flag))),
        // `__threadfence()` and then a volatile store, whose bits say nothing of the scope that is meant.
        Some((_, Scope::Agent)) if between.has_invalidate => None,
        Some((id, reach)) => {
            let cause = Cause::NarrowWriteBack { store, flag };
            let cure = spelling::bits(code.inst(id), needed?.policy, target)
                .map(|bits| Cure::Bits { inst: id, bits });
            Some(match reach {
                Scope::Agent => Fault::possible(id, scope, cause),
                _ => Fault::certain(id, scope, cause, cure),
            })
        }
        None if looks_volatile(code, flag, access) && !is_polled => None,
        None => (is_polled || looks_like_flag(code, flag, access, store))
            .then(|| Fault::possible(flag, scope, cause)),
    }
}

/// A relaxed atomic store has the same bits as a flag. It is taken for one where it is scalar, where the code waits
/// for plain stores before it, or where it is the last that the wave stores.
fn looks_like_flag(code: &Code, id: InstId, access: Access, store: InstId) -> bool {
    let modifiers = code.inst(id).modifiers;
    let caches = Caches::of(code.target);
    let is_marked = match caches.names_scopes() {
        true => access.scopes.narrowest >= Scope::Agent,
        false => modifiers.has(Modifier::Glc),
    };
    match (access.unit, access.kind) {
        (Unit::Scalar, AccessKind::Store) => true,
        (_, AccessKind::Store) if is_marked && !has_policy(modifiers, caches.nontemporal(access.kind)) => {
            !has_coherence_bits(code.inst(store).modifiers)
                && (code.drain_before(id).is_some_and(|drain| drain.is_for_stores())
                    || is_last_store(code, id))
        }
        _ => false,
    }
}

fn is_last_store(code: &Code, id: InstId) -> bool {
    let mut is_last = true;
    code.search(Forward, id, (), |place, ()| {
        match place {
            Place::Step(id, _) if code.poll_at(id).is_some() => return None,
            Place::Step(_, Step::Access(access)) => is_last &= !is_data(access),
            Place::Step(_, Step::Unknown) | Place::Limit => is_last = false,
            Place::Boundary => is_last &= code.function.kind != FunctionKind::Callable,
            Place::Step(..) => {}
        }
        is_last.then_some(())
    });
    is_last
}

fn operands_in(code: &Code, id: InstId, role: Role) -> impl Iterator<Item = Operand> {
    let inst = code.inst(id);
    inst.form.slots().iter().zip(inst.operands).filter(move |(slot, _)| slot.role == role).map(|it| *it.1)
}

pub(crate) fn address(code: &Code, id: InstId) -> Option<Address> {
    let mut pointers =
        [Role::Base, Role::Resource, Role::Address].into_iter().flat_map(|role| operands_in(code, id, role));
    let pointer = pointers.find(|operand| operand.as_register().is_some())?;
    let immediate = operands_in(code, id, Role::Offset).filter_map(|it| it.as_integer()).sum::<i64>();
    Some(Address { pointer, offset: code.inst(id).modifiers.get(Modifier::Offset).unwrap_or(0) + immediate })
}

/// Two stores in one block through the same registers, which nothing writes in between.
fn is_same_place(code: &Code, first: InstId, second: InstId) -> bool {
    let (mut read, mut between) = (Vec::new(), Vec::new());
    if first > second || code.cfg.block_of(first) != code.cfg.block_of(second) {
        return false;
    }
    code.gather(second, &mut read);
    read.retain(|it| it.role.is_some_and(|role| role != Role::Data));
    (first.0..second.0).for_each(|id| code.gather(InstId(id), &mut between));
    [Role::Address, Role::Offset]
        .into_iter()
        .all(|role| operands_in(code, first, role).eq(operands_in(code, second, role)))
        && !between.iter().any(|it| it.access.writes() && read.iter().any(|own| own.overlaps(it)))
}

/// The addresses that the function polls, through a pointer that it sets at most once.
fn polled_addresses(code: &Code) -> SmallVec<[Address; 2]> {
    let mut polled = SmallVec::<[Address; 2]>::new();
    let polls = code.polls.iter().filter(|poll| poll.access.scopes.widest >= Scope::Agent);
    for address in polls.filter_map(|poll| address(code, poll.load)) {
        if polled.len() < MOST_FLAGS && !polled.contains(&address) {
            polled.push(address);
        }
    }
    if polled.is_empty() {
        return polled;
    }
    let (mut writes, mut uses) = ([0u32; MOST_FLAGS], Vec::new());
    for id in code.function.ids() {
        code.gather(id, &mut uses);
        for written in uses.drain(..).filter(|it| it.access.writes()) {
            for (address, count) in polled.iter().zip(&mut writes) {
                let low =
                    address.pointer.as_register().map(|range| RegUnits { len: 1, ..RegUnits::of(range) });
                *count += u32::from(low.is_some_and(|low| written.units.overlaps(low)));
            }
        }
    }
    polled.into_iter().zip(writes).filter(|&(_, count)| count <= 1).map(|it| it.0).collect()
}
