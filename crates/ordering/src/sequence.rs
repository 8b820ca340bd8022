//! What each synchronizing sequence amounts to. A sequence is a release, an access and an acquire, any of which may be absent.

use wavefence_isa::caches::{AccessKind, Caches, Reach, Scope};
use wavefence_isa::{Modifier, Target};
use wavefence_machine::InstId;

use crate::acquire::reach_of;
use crate::code::{Code, Invalidates};
use crate::step::{Access, Scopes, Step, Unit, has_policy, is_unordered, scopes_of, write_back};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sequence {
    pub first: InstId,
    pub last: InstId,
    /// The instruction that stands for it: its access, or else its cache operation or its wait.
    pub at: InstId,
    /// Absent for a fence.
    pub atomic: Option<Atomic>,
    pub releases: bool,
    pub acquires: bool,
    pub scopes: Scopes,
    /// A part of it is spelt for this scope, which the whole does not reach.
    pub falls_short_of: Option<Scope>,
    /// It has a certain fault.
    pub is_broken: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Atomic {
    pub kind: AccessKind,
    pub is_lds: bool,
    pub is_poll: bool,
    /// The narrowest that needs its cache bits.
    pub scope: Scope,
}

#[derive(Clone, Copy)]
struct Release {
    first: InstId,
    at: InstId,
    last: InstId,
    write_back: Option<Scope>,
    /// It waits for global stores, and not for LDS alone.
    drains: bool,
}

pub(crate) fn read(code: &Code, sequences: &mut Vec<Sequence>) {
    let mut steps = Vec::new();
    for block in code.blocks() {
        steps.clear();
        let all = code.cfg[block].ids().filter_map(|id| Some((id, code.step(id)?)));
        steps.extend(all.filter(|(_, step)| !matches!(step, Step::Wait(_))));
        let mut rest = &steps[..];
        while !rest.is_empty() {
            rest = read_one(code, rest, sequences);
        }
    }
}

/// Reads from the start of a block's steps, which are without their waits, and gives the rest.
fn read_one<'s>(
    code: &Code,
    steps: &'s [(InstId, Step)],
    sequences: &mut Vec<Sequence>,
) -> &'s [(InstId, Step)] {
    let (release, rest) = match steps[0] {
        (at, Step::WriteBack(scope)) => {
            let first =
                code.drain_before(at).filter(|_| is_unordered(scope, code.target)).map_or(at, |it| it.first);
            (
                Some(Release {
                    first,
                    at,
                    last: last_wait_after(code, at),
                    write_back: Some(scope),
                    drains: true,
                }),
                &steps[1..],
            )
        }
        (id, step) => (waits_that_release(code, id, step), steps),
    };
    let run_at = |index: usize| code.invalidates_at(rest.get(index)?.0);
    let mut add =
        |release: Option<Release>, access: Option<(InstId, Access)>, acquire: Option<&Invalidates>| {
            sequences.extend(sequence(code, release, access, acquire));
        };
    match rest.first() {
        Some(&(id, Step::Access(access))) => {
            let acquire = run_at(1).filter(|run| acquires(code, id, access, run));
            let own = release.filter(|it| match access.kind {
                _ if !access.is_global() || !access.is_word => false,
                AccessKind::Load => it.write_back.is_none() && (acquire.is_some() || !it.drains),
                _ => access.has_scope() || access.scopes.widest >= it.write_back.unwrap_or(Scope::Workgroup),
            });
            add(release.filter(|_| own.is_none()), None, None);
            if own.is_some() || acquire.is_some() || is_evident(code, id, access) {
                add(own, Some((id, access)), acquire);
            }
            &rest[1 + acquire.map_or(0, |run| run.insts.len())..]
        }
        Some(_) => {
            let acquire = run_at(0);
            // Waits alone make a release only of the scopes that need no write-back.
            let is_enough = |run: &Invalidates| write_back(run.scopes.narrowest, code.target).is_none();
            add(release.filter(|it| it.write_back.is_some() || acquire.is_none_or(is_enough)), None, acquire);
            &rest[acquire.map_or(usize::from(rest.len() == steps.len()), |run| run.insts.len())..]
        }
        None => {
            add(release, None, None);
            rest
        }
    }
}

fn last_wait_after(code: &Code, id: InstId) -> InstId {
    code.steps_after(id).take_while(|(_, step)| step.as_wait().is_some()).last().map_or(id, |it| it.0)
}

/// Whether an access says by itself that it synchronizes. The bits of a hint do not.
fn is_evident(code: &Code, id: InstId, access: Access) -> bool {
    let (modifiers, hint) = (code.inst(id).modifiers, Caches::of(code.target).nontemporal(access.kind));
    let is_hint = || {
        let is_of_hint = |bit| hint.bits.iter().any(|it| it.0 == bit);
        has_policy(modifiers, hint) && (modifiers.present() & Modifier::COHERENCE_BITS).iter().all(is_of_hint)
    };
    (access.is_word && access.has_scope() && !is_hint()) || code.poll_at(id).is_some()
}

/// Whether the invalidates that follow an access are its own, and no fence.
fn acquires(code: &Code, id: InstId, access: Access, run: &Invalidates) -> bool {
    match access.unit {
        _ if access.kind == AccessKind::Store => false,
        Unit::Lds => run.scopes.narrowest == Scope::Workgroup && code.drain_before(run.first()).is_none(),
        Unit::Vector | Unit::Scalar => access.is_update() || is_evident(code, id, access),
        Unit::Scratch => false,
    }
}

/// Whether a workgroup's release waits for global memory.
fn workgroup_drains(target: &Target) -> bool {
    Scope::Workgroup.reach(target) > Reach::Unit || target.reorders_accesses_of_a_cu()
}

/// The waits before a step, where they complete stores and not merely a register.
fn waits_that_release(code: &Code, id: InstId, step: Step) -> Option<Release> {
    let (target, counts_apart) = (code.target, code.target.counts_stores_apart());
    let (is_evident, can_follow) = match step {
        Step::Access(access) => {
            let next = || code.steps_after(id).find(|(_, step)| step.as_wait().is_none());
            let can_follow = access.writes() || counts_apart || matches!(next(), Some((_, Step::Invalidate)));
            (is_evident(code, id, access), can_follow)
        }
        Step::Barrier | Step::Invalidate => (false, true),
        _ => return None,
    };
    if !is_evident && !can_follow {
        return None;
    }
    if let Some(drain) = code.drain_before(id) {
        let is_release =
            if is_evident { drain.completes_store || counts_apart } else { drain.is_for_stores() };
        let last = last_wait_after(code, drain.last);
        return is_release.then_some(Release {
            first: drain.first,
            at: drain.last,
            last,
            write_back: None,
            drains: true,
        });
    }
    // Where a workgroup's vector accesses keep their order, its release waits for LDS alone.
    let Step::Access(access) = step else { return None };
    if !is_evident || access.scopes.narrowest != Scope::Workgroup || workgroup_drains(target) {
        return None;
    }
    let (at, step) = code.steps_before(id).next()?;
    let release = Release { first: at, at, last: at, write_back: None, drains: false };
    (step.as_wait()?.get(target.lds_counter()) == Some(0)).then_some(release)
}

fn sequence(
    code: &Code,
    release: Option<Release>,
    access: Option<(InstId, Access)>,
    acquire: Option<&Invalidates>,
) -> Option<Sequence> {
    let target = code.target;
    let (own, run) = (access.map(|it| it.0), acquire.map(Invalidates::first));
    let at = own.or(run).or(release.map(|it| it.at))?;
    let first = release.map_or(at, |it| it.first);
    let end_of = |run: &Invalidates| match is_unordered(run.scopes.widest, target) {
        true => last_wait_after(code, run.last()),
        false => run.last(),
    };
    let last = acquire.map(end_of).or(own).or(release.map(|it| it.last))?;
    let poll = own.and_then(|id| code.poll_at(id));
    // A sequentially consistent load waits for earlier accesses, and writes nothing back.
    let writes_back = access.is_none_or(|(_, access)| access.writes());
    let of_release = release.filter(|_| writes_back).map(|release| {
        let needs = |scope| write_back(scope, target).is_some();
        let widest = scopes_of(target).rfind(|&it| !needs(it) || Some(it) <= release.write_back);
        let narrowest = release.write_back.filter(|&it| needs(it)).unwrap_or(Scope::Workgroup);
        Scopes::new(narrowest, widest.unwrap_or(narrowest))
    });
    let of_access = access.map(|(_, it)| Scopes {
        widest: poll.map_or(it.scopes.widest, |it| reach_of(code, it)),
        ..it.scopes
    });
    let parts = [of_release, of_access, acquire.map(|run| run.scopes)].into_iter().flatten();
    let (meant, widest) = (parts.clone().map(|it| it.narrowest).max()?, parts.map(|it| it.widest).min()?);
    let least = match release {
        Some(release) if release.drains && !workgroup_drains(target) => Scope::Agent,
        _ => Scope::Workgroup,
    };
    let atomic = access.map(|(_, access)| Atomic {
        kind: access.kind,
        is_lds: access.unit == Unit::Lds,
        is_poll: poll.is_some(),
        scope: access.scopes.narrowest,
    });
    Some(Sequence {
        first,
        last,
        at,
        atomic,
        releases: release.is_some(),
        acquires: acquire.is_some(),
        scopes: Scopes::new(meant.max(least).min(widest), widest),
        falls_short_of: (meant > widest).then_some(meant),
        is_broken: false,
    })
}

impl Sequence {
    /// The same ordering in LLVM IR, one instruction a line. It accesses `%flag`, stores `%value`, and names a result `%r`.
    pub fn to_ir(&self, scope: Scope) -> Vec<String> {
        let sync =
            |scope| if scope == Scope::System { String::new() } else { format!("syncscope(\"{scope}\") ") };
        let fence = |ordering| format!("fence {}{ordering}", sync(scope));
        let Some(atomic) = self.atomic else { return vec![fence(self.ordering())] };
        let pointer = if atomic.is_lds { "ptr addrspace(3) %flag" } else { "ptr addrspace(1) %flag" };
        let access = |scope, ordering| match (atomic.kind, sync(scope)) {
            (AccessKind::Load, sync) => format!("%r = load atomic i32, {pointer} {sync}{ordering}, align 4"),
            (AccessKind::Store, sync) => {
                format!("store atomic i32 %value, {pointer} {sync}{ordering}, align 4")
            }
            (AccessKind::Update { returns }, sync) => {
                format!(
                    "{} = atomicrmw add {pointer}, i32 %value {sync}{ordering}",
                    if returns { "%r" } else { "%unused" }
                )
            }
        };
        if atomic.scope <= scope {
            return vec![access(scope, self.ordering())];
        }
        // The access reaches further than what stands around it.
        let (before, after) =
            (self.releases.then(|| fence("release")), self.acquires.then(|| fence("acquire")));
        [before, Some(access(atomic.scope, "monotonic")), after].into_iter().flatten().collect()
    }

    /// As LLVM IR names it. `seq_cst` differs from a weaker ordering only on a load.
    pub fn ordering(&self) -> &'static str {
        match (self.releases, self.acquires) {
            (true, _) if self.atomic.is_some_and(|it| it.kind == AccessKind::Load) => "seq_cst",
            (true, true) => "acq_rel",
            (true, false) => "release",
            (false, true) => "acquire",
            (false, false) => "monotonic",
        }
    }
}
