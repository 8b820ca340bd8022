//! The faults and the sequences of the ordering analysis, as findings and as reasons of the listing.

use std::collections::BTreeSet;

use wavefence_ordering::Fault;
use wavefence_repair::Remedy;

use super::Subject;
use crate::{Finding, FindingKind, Listing, Reason, ReasonKind};

/// Later findings have neither edits nor a litmus test.
const MOST_IN_FULL: usize = 100;

impl Subject<'_> {
    /// One for each line, of all its expansions.
    pub(super) fn ordering_findings(&self) -> impl Iterator<Item = Finding> {
        let (program, mut seen) = (&self.parsed.program, BTreeSet::new());
        let mut faults: Vec<_> = self.faults.iter().collect();
        faults.sort_by_key(|fault| !fault.is_certain);
        faults.retain(|fault| {
            seen.insert((program.origin(fault.at).span, self.ignores.reason(program, fault.at)))
        });
        faults.into_iter().enumerate().map(|(index, fault)| self.of_fault(fault, index < MOST_IN_FULL))
    }

    fn of_fault(&self, fault: &Fault, is_in_full: bool) -> Finding {
        let (program, place) = (&self.parsed.program, |id| self.place(id));
        let kind =
            if fault.is_certain { FindingKind::MissingOrder } else { FindingKind::PossibleMissingOrder };
        let note = fault.explain(program, &place);
        let mut finding = self.finding(kind, fault.cause.rule(), fault.at, note.message);
        for (index, &(id, role)) in note.related.iter().enumerate() {
            match index {
                0 => self.point_at_producer(&mut finding, fault.at, id, role.to_owned()),
                _ => self.point_at(&mut finding, id, role.to_owned()),
            }
        }
        finding.help = note.help;
        finding.ignored = self.ignores.reason(program, fault.at).map(str::to_owned);
        if is_in_full {
            finding.litmus = Some(fault.litmus_test(program, &place));
            self.cure_for(fault).into_iter().for_each(|remedy| self.add_edits(&mut finding, &[remedy]));
        }
        finding
    }

    pub(super) fn cure_for(&self, fault: &Fault) -> Option<Remedy> {
        let program = &self.parsed.program;
        let cure = fault.cure.clone().filter(|_| self.ignores.reason(program, fault.at).is_none())?;
        Some(Remedy::Ordering { cure, cause: fault.cause })
    }

    /// Says beside each synchronizing sequence what it amounts to. A macro's line speaks for its first expansion.
    /// Returns how many lines that is.
    pub(super) fn note_sequences(&self, listing: &mut Listing) -> usize {
        let mut seen = BTreeSet::new();
        for sequence in wavefence_ordering::sequences(&self.parsed.program, self.cfg, &self.faults) {
            let Some(source_line) = self.main_line(sequence.at).filter(|&line| seen.insert(line)) else {
                continue;
            };
            listing.reasons.push(Reason {
                line: listing.source_lines.partition_point(|&from| from <= source_line) as u32,
                kind: ReasonKind::Note,
                text: sequence.explain().into(),
                source_line: Some(source_line),
                producer_line: None,
                suggestions: Vec::new(),
            });
        }
        listing.reasons.sort_by_key(|reason| reason.line);
        seen.len()
    }
}
