//! The pasted text with its changes made, and the reason for each.

use wavefence_hazards::Grade;
use wavefence_repair::{Change, Purpose, Remedy};

use super::Subject;
use crate::{Listing, Reason, ReasonKind};

impl Subject<'_> {
    pub(super) fn listing(&self, source: &str, changes: &[Change], remedies: &[Remedy]) -> Listing {
        let mut listing = Listing::default();
        let (mut done, mut source_line) = (0, 1);
        let mut copy = |listing: &mut Listing, text: &str, is_source: bool| {
            listing.text.push_str(text);
            for _ in text.matches('\n') {
                listing.source_lines.push(source_line);
                source_line += u32::from(is_source);
            }
            source_line
        };
        let mut lines = Vec::with_capacity(changes.len());
        for change in changes {
            copy(&mut listing, &source[done..change.span.start as usize], true);
            lines.push(listing.source_lines.len() as u32 + 1);
            copy(&mut listing, &change.text, false);
            copy(&mut Listing::default(), &source[change.span.range()], true);
            done = change.span.end as usize;
        }
        let last = copy(&mut listing, &source[done..], true);
        if !listing.text.is_empty() && !listing.text.ends_with('\n') {
            listing.source_lines.push(last);
        }
        // Added lines come before the line that they are for.
        let listed = |line| listing.source_lines.partition_point(|&from| from <= line) as u32;
        for (change, line) in changes.iter().zip(lines) {
            let mut add = |kind, text: String, source_line: Option<u32>| {
                let reason = Reason {
                    line,
                    kind,
                    text: text.into(),
                    source_line,
                    producer_line: source_line.map(listed),
                    suggestions: Vec::new(),
                };
                // A rule that drains several counters is given once.
                if listing.reasons.last().is_none_or(|last| (last.line, &last.text) != (line, &reason.text)) {
                    listing.reasons.push(reason);
                }
            };
            let note = match &change.purpose {
                Purpose::Label => "the place that a numeric branch led to",
                Purpose::Split => "the directive is parted, so that code can stand between its instructions",
                Purpose::Clause => "no wait may stand in a clause, so the clause is split around it",
                Purpose::Jump => "code was added on the way, and the jump still reaches its target",
                Purpose::Remedies(indices) => {
                    for remedy in indices.iter().map(|&index| &remedies[index]) {
                        let producer = remedy.producer().and_then(|id| self.main_line(id));
                        add(kind_of(remedy), remedy.explain(|id| self.place(id)), producer);
                    }
                    continue;
                }
            };
            if !change.text.is_empty() {
                add(ReasonKind::Note, note.to_owned(), None);
            }
        }
        listing
    }
}

fn kind_of(remedy: &Remedy) -> ReasonKind {
    match remedy {
        Remedy::Wait(hazard) if hazard.doubt.is_some() => ReasonKind::PossibleWait,
        Remedy::Padding(violation) if violation.grade != Grade::Error => ReasonKind::PossibleWait,
        Remedy::Wait(_) | Remedy::Barrier { .. } | Remedy::Drain { .. } => ReasonKind::Wait,
        Remedy::Workaround(..) | Remedy::Padding(_) => ReasonKind::WaitState,
        Remedy::Ordering { .. } => ReasonKind::Ordering,
        Remedy::Remove(_) | Remedy::Loosen { .. } => ReasonKind::Note,
    }
}
