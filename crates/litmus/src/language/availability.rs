//! Location order, from LLVM's AMDGPU memory model.
//!
//! A release or an acquire that is tagged `amdgcn-av:none` still gives happens-before, and carries no other write
//! with it. A write is then ordered before another thread's access only through operations that make it available to
//! a scope, and, for a read, visible from there.

use super::event::{Event, Scope};
use super::relation::Relation;
use crate::Test;

/// The accesses that a write is ordered before. `before` is happens-before, for the write's address space.
pub fn ordered_after(test: &Test, events: &[Event], before: &Relation, write: usize) -> Vec<usize> {
    let all = || 0..events.len();
    let holds = |scope: Scope, own: usize, other: usize| scope >= events[own].distance(&events[other], test);
    let follows = |a: usize, b: usize| a < b && events[a].thread == events[b].thread;
    let is_access = |it: usize| events[it].kind == events[write].kind;

    // The scope to which each operation makes the write available, and in which it makes it visible.
    let (mut available, mut visible) = (vec![None; events.len()], vec![None; events.len()]);
    available[write] = events[write].ordering.map(|_| events[write].scope);
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (own, event) in events.iter().enumerate() {
            // An earlier operation hands the write on within a scope that holds this one.
            let reaching = |scopes: &[Option<Scope>]| -> Vec<(usize, Scope)> {
                let earlier = all().filter(|&it| before.has(it, own));
                earlier
                    .filter_map(|it| Some((it, scopes[it].filter(|&scope| holds(scope, it, own))?)))
                    .collect()
            };
            let from_available = reaching(&available);
            let makes_available = event.releases()
                && event.carries_writes
                && (follows(write, own) || holds(event.scope, own, write) && !from_available.is_empty());
            let looks = event.acquires() && event.carries_writes
                || is_access(own) && event.read.is_some() && event.ordering.is_some();
            let sources = from_available.into_iter().chain(reaching(&visible));
            let common = sources
                .filter(|&(source, _)| looks && holds(event.scope, own, source))
                .map(|(_, scope)| scope.min(event.scope));
            let new =
                (available[own].max(makes_available.then_some(event.scope)), visible[own].max(common.max()));
            has_grown |= new != (available[own], visible[own]);
            (available[own], visible[own]) = new;
        }
    }
    let is_ordered = |&access: &usize| {
        let is_overwritten = || {
            all().any(|it| {
                before.has(it, access) && available[it].is_some_and(|scope| holds(scope, it, access))
            })
        };
        let is_seen = || all().any(|it| visible[it].is_some() && (it == access || follows(it, access)));
        follows(write, access) || if events[access].read.is_some() { is_seen() } else { is_overwritten() }
    };
    all().filter(|&it| it != write && is_access(it)).filter(is_ordered).collect()
}
