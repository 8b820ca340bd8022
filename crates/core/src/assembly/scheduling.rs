//! The hints that move instructions, as findings.

use wavefence_cost::hints::{self, Exchange, Hint};
use wavefence_dataflow::TooComplex;
use wavefence_machine::{Cfg, InstId};
use wavefence_repair::Remedy;

use super::Subject;
use super::findings::MOST_WITH_EDITS;
use crate::{Edit, Finding, FindingKind};

impl Subject<'_> {
    /// Adds them in their places. Code from a macro gets none, since its other expansions would change too.
    pub(super) fn add_scheduling_hints(
        &self,
        cfg: &Cfg,
        plain_lds: &[InstId],
        findings: &mut Vec<Finding>,
    ) -> Result<(), TooComplex> {
        let program = &self.parsed.program;
        let mut hints = hints::find(program, cfg, plain_lds)?;
        hints.retain(|it| {
            program.origin(it.place()).expansion.is_none()
                && self.ignores.reason(program, it.place()).is_none()
        });
        findings.extend(
            hints
                .iter()
                .enumerate()
                .map(|(index, hint)| self.of_scheduling_hint(hint, index < MOST_WITH_EDITS)),
        );
        findings.sort_by(|a, b| (&a.at.file, a.at.start).cmp(&(&b.at.file, b.at.start)));
        Ok(())
    }

    fn of_scheduling_hint(&self, hint: &Hint, has_edits: bool) -> Finding {
        let kind = match hint {
            Hint::Sink { .. } => FindingKind::EarlyWait,
            Hint::Hoist { .. } => FindingKind::LateLoad,
            Hint::Repeat { .. } => FindingKind::RepeatedWait,
        };
        let mut finding = self.finding(kind, kind.name(), hint.place(), hint.explain(&|id| self.place(id)));
        hint.related().into_iter().for_each(|(id, role)| self.point_at(&mut finding, id, role.to_owned()));
        match *hint {
            Hint::Sink { exchange, .. } | Hint::Hoist { exchange, .. } => {
                let Exchange { start, middle, end } = exchange;
                let [first, second, last] = [start.0, middle.0, end.0 - 1].map(|id| self.place(InstId(id)));
                let run = if second == last { second } else { format!("{second} to {last}") };
                finding.help = Some(format!("move {run} before {first}"));
                let change = self.editor.exchange(start, middle, end).filter(|_| has_edits);
                finding.edits.extend(change.map(|it| Edit {
                    start: it.span.start,
                    end: it.span.end,
                    text: it.text,
                }));
            }
            Hint::Repeat { branch, counter, ref removed, .. } => {
                let remedies = removed.iter().map(|&wait| Remedy::Remove(wait));
                let remedies: Vec<_> = remedies.chain([Remedy::Drain { before: branch, counter }]).collect();
                let is_literal = |it: &Remedy| self.parsed.program.origin(it.place()).expansion.is_none();
                if has_edits && remedies.iter().all(is_literal) {
                    self.add_edits(&mut finding, &remedies);
                }
            }
        }
        finding
    }
}
