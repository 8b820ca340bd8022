//! `s_clause N` binds the next N + 1 instructions, and no wait may stand among them.

use std::collections::BTreeMap;

use wavefence_isa::Opcode;
use wavefence_machine::InstId;

use crate::site::Site;
use crate::{Blocked, Change, Draft, Editor, Obstacle, Purpose};

pub(super) const CLAUSE: Opcode = Opcode::known("s_clause");
/// The bits of the immediate that hold the length.
const LENGTH: i64 = 63;

impl Editor<'_> {
    /// The immediate of a clause.
    fn clause_at(&self, id: InstId) -> Option<i64> {
        let inst = self.program.instruction(id).filter(|inst| inst.form.opcode() == CLAUSE)?;
        inst.operands.first()?.as_integer()
    }

    /// Ends each clause before the first instruction that is added to it, and starts new clauses for
    /// the rest.
    pub(super) fn split_clauses(&self, draft: &mut Draft) {
        if CLAUSE.on(&self.program.target).is_none() {
            return;
        }
        // For each clause that is cut, the instructions that start its later parts.
        let mut cuts = BTreeMap::<InstId, Vec<InstId>>::new();
        for &id in draft.added.keys() {
            let mut before = (id.0.saturating_sub(LENGTH as u32 + 1)..id.0).rev().map(InstId);
            if let Some((clause, bits)) = before.find_map(|id| Some((id, self.clause_at(id)?)))
                && i64::from(id.0 - clause.0) <= (bits & LENGTH) + 1
            {
                cuts.entry(clause).or_default().push(id);
            }
        }
        let mut lengths = BTreeMap::<Site, u32>::new();
        for (&clause, cuts) in &cuts {
            let bits = self.clause_at(clause).unwrap_or(0);
            let end = self.program.end().0.min(clause.0 + 2 + (bits & LENGTH) as u32);
            let Some(site) = self.literal_site(clause) else {
                let obstacle = Obstacle::Clause(self.program.origin(clause).span);
                draft.broken.push(Blocked { over: clause.next()..InstId(end), obstacle });
                continue;
            };
            let length = lengths.entry(site).or_insert(u32::MAX);
            *length = (*length).min(cuts[0].0 - clause.0 - 1);
            for (&start, end) in cuts.iter().zip(cuts[1..].iter().map(|cut| cut.0).chain([end])) {
                // In a macro, the rest may be another length in another expansion.
                let rest = self.own_site(start).filter(|_| self.program.origin(start).expansion.is_none());
                if let Some(rest) = rest.filter(|_| end - start.0 > 1) {
                    let text = format!("{CLAUSE} {:#x}", bits & !LENGTH | i64::from(end - start.0 - 1));
                    self.insert(rest, &text, Purpose::Clause, draft);
                }
            }
        }
        for (site, length) in lengths {
            let bits = self.clause_at(site.first).unwrap_or(0) & !LENGTH | (i64::from(length) - 1);
            match self.text.with_last_number(site.span, bits).filter(|_| length > 1) {
                Some(text) => draft.changes.push(Change { span: site.span, text, purpose: Purpose::Clause }),
                // A clause is only a hint, so one whose length is an expression is given up.
                None => self.remove(site, Purpose::Clause, draft),
            }
        }
    }
}
