//! Chooses the remedies that repair a whole text.

use std::collections::BTreeMap;

use wavefence_isa::{Class, Counter, Wait};
use wavefence_machine::InstId;
use wavefence_ordering::Cure;

use crate::site::{Site, WaitSite};
use crate::{Editor, Remedy};
use wavefence_dataflow::TooComplex;
use wavefence_hazards::{AssumedWait, Grade, Violation};
use wavefence_waitcnt::{AddedWait, Advice, Assume, Checker, Hazard, Hint, Rule, Verdict, Workaround};

/// After so many waits in macros have been settled one by one, the rest are settled together.
const MOST_ROUNDS: usize = 6;

/// Which faults to repair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Certain,
    /// The possible ones too.
    All,
    /// And the pedantic ones.
    Pedantic,
}

/// The wait that a cure of the ordering adds.
fn wait_of(remedy: &Remedy) -> Option<AddedWait> {
    match *remedy {
        Remedy::Ordering { cure: Cure::Wait { before, counter }, .. } => {
            Some(AddedWait { before, counter, count: 0 })
        }
        _ => None,
    }
}

impl Editor<'_> {
    /// The remedies for every fault that is not accepted, and that the waits of the `others` leave.
    pub fn remedies(
        &self,
        checker: &mut Checker,
        verdict: &Verdict,
        scope: Scope,
        others: &[Remedy],
    ) -> Result<Vec<Remedy>, TooComplex> {
        let (grade, assume, mut findings) = match scope {
            Scope::Certain => (Grade::Error, Assume::Best, verdict.certain.clone()),
            Scope::All => (Grade::Possible, Assume::Worst, verdict.all.clone()),
            Scope::Pedantic => {
                checker.become_pedantic();
                (Grade::Pedantic, Assume::Worst, checker.findings(Assume::Worst, &[])?)
            }
        };
        let (mut settled, mut added) = (Vec::new(), others.iter().filter_map(wait_of).collect::<Vec<_>>());
        if !added.is_empty() && !findings.hazards.is_empty() {
            added.sort_unstable();
            findings = checker.findings(assume, &added)?;
        }
        // A wait in a macro is also done in expansions that need less, and may cover later hazards there.
        for round in 0..=MOST_ROUNDS {
            findings.hazards.retain(|hazard| !checker.is_accepted(hazard.consumer));
            let mut uneven = self.uneven_sites(&findings.hazards);
            uneven.truncate(if round < MOST_ROUNDS { 1 } else { usize::MAX });
            if uneven.is_empty() {
                break;
            }
            for (WaitSite { site, count, .. }, hazard) in uneven {
                added.extend(self.instances(&site).iter().map(|&before| AddedWait {
                    before,
                    counter: hazard.counter,
                    count,
                }));
                settled.push(hazard.clone());
            }
            added.sort_unstable();
            findings = checker.findings(assume, &added)?;
        }
        settled.extend(findings.hazards.into_iter().filter(|hazard| !checker.is_accepted(hazard.consumer)));
        for hazard in &mut settled {
            if verdict.certain.count_for(hazard) == Some(hazard.count) {
                hazard.doubt = None;
            }
        }
        let mut waits = BTreeMap::<(Site, bool), Wait>::new();
        for hazard in &settled {
            if let Some(WaitSite { site, count, is_new }) = self.wait_site(hazard) {
                waits.entry((site, !is_new)).or_default().tighten(hazard.counter, count);
            }
        }
        // The verdict takes only the errors to be mitigated.
        let is_settled =
            |it: &Violation| it.grade > grade || (it.grade == Grade::Error && scope != Scope::Pedantic);
        let mut violations = if waits.is_empty() && verdict.violations.iter().all(is_settled) {
            verdict.violations.clone()
        } else {
            let mut made = Vec::new();
            for ((site, stands), wait) in &waits {
                made.extend(self.instances(site).iter().map(|&id| AssumedWait {
                    before: id,
                    wait: *wait,
                    is_new: !stands,
                }));
            }
            checker.violations(&made, grade)?
        };
        violations.retain(|violation| violation.grade <= grade);
        let mut remedies: Vec<_> = settled.into_iter().map(Remedy::Wait).collect();
        for &(id, workaround) in findings.workarounds.iter().filter(|&&(id, _)| !checker.is_accepted(id)) {
            remedies.extend(self.mitigation(id, workaround));
        }
        remedies.extend(
            violations.into_iter().filter(|it| !checker.is_accepted(it.consumer)).map(Remedy::Padding),
        );
        Ok(remedies)
    }

    /// The remedies that carry out a workaround.
    pub fn mitigation(&self, id: InstId, workaround: Workaround) -> impl Iterator<Item = Remedy> + use<> {
        // A write-back may overtake the store that it is meant for.
        let drain = (workaround == Workaround::ScalarCacheDirty).then(|| {
            let counter = self.program.target.scalar_counter();
            Remedy::Wait(Hazard::drain(id, counter, Rule::ScalarStore))
        });
        drain.into_iter().chain([Remedy::Workaround(id, workaround)])
    }

    /// The shared sites whose expansions need different waits, each with the strictest, in the order
    /// in which they first fail.
    fn uneven_sites<'h>(&self, hazards: &'h [Hazard]) -> Vec<(WaitSite, &'h Hazard)> {
        let mut needs = BTreeMap::<(Site, Counter), Vec<(WaitSite, &Hazard)>>::new();
        for hazard in hazards.iter().filter(|hazard| self.program.origin(hazard.consumer).expansion.is_some())
        {
            if let Some(wait) = self.wait_site(hazard) {
                needs.entry((wait.site, hazard.counter)).or_default().push((wait, hazard));
            }
        }
        let mut uneven: Vec<_> = (needs.into_iter())
            .filter_map(|((site, _), needs)| {
                let &(wait, hazard) = needs.iter().min_by_key(|(wait, _)| wait.count)?;
                let strictest = needs.iter().filter(|(other, _)| other.count == wait.count).count();
                (strictest < self.instances(&site).len()).then_some((WaitSite { site, ..wait }, hazard))
            })
            .collect();
        uneven.sort_by_key(|(wait, _)| wait.site.first);
        uneven
    }

    /// The hints that hold for every expansion of their wait, each once.
    pub fn hints_for_text(&self, mut hints: Vec<Hint>) -> Vec<Hint> {
        let program = self.program;
        let mut expansions = BTreeMap::new();
        for id in program.ids().filter(|&id| program.origin(id).expansion.is_some()) {
            if program.form(id).is_some_and(|form| form.is(Class::Wait)) {
                *expansions.entry(program.origin(id).span).or_insert(0) += 1;
            }
        }
        hints.retain(|hint| self.own_site(hint.wait).is_none() || self.literal_site(hint.wait).is_some());
        let span = |hint: &Hint| program.origin(hint.wait).span;
        let looser = |hint: &Hint| match hint.advice {
            Advice::Idle { .. } => None,
            Advice::Strict { counter, count, .. } => Some((counter, count)),
        };
        hints.sort_by_key(|hint| (span(hint), looser(hint)));
        let topic = |hint: &Hint| (span(hint), looser(hint).map(|(counter, _)| counter));
        let groups = hints.chunk_by(|a, b| topic(a) == topic(b));
        let whole = groups.filter(|group| group.len() == *expansions.get(&span(&group[0])).unwrap_or(&1));
        // Expansions that compute different counts get no hint, since one count for all could tighten some.
        let operands = |hint: &Hint| program.instruction(hint.wait).map(|inst| inst.operands);
        let alike = whole.filter(|group| {
            looser(&group[0]).is_none() || group.iter().all(|it| operands(it) == operands(&group[0]))
        });
        alike.map(|group| group[0].clone()).collect()
    }
}
