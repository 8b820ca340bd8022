//! Keeps jumps whose distance is a number on their targets.
//!
//! A branch gets a label, which stays right whatever the addresses in a listing's comments say, and
//! through later edits by hand. In a macro, and after `s_getpc_b64`, the number is changed.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use wavefence_asm::{Aim, InstId, Layout, NumericJump, Reference, Relocation};
use wavefence_isa::{Flow, Operand};
use wavefence_text::Span;

use super::place::{GET_PC, PC_SEQUENCE, Site};
use super::spelling::spelled_like;
use super::{Change, Draft, Editor, Purpose};

const INSTRUCTION_BYTES: i64 = 4;

impl Editor<'_> {
    /// Returns `None` if no text can give some jump its new distance.
    pub(super) fn mend_distances(&self, draft: &mut Draft) -> Option<()> {
        self.mend_addends(draft)?;
        self.mend_jumps(draft)
    }

    /// `sym@rel32@lo+4` counts from its own address, and its addend makes up for the bytes since `s_getpc_b64`.
    fn mend_addends(&self, draft: &mut Draft) -> Option<()> {
        let program = self.program;
        let is_get_pc = |id: &InstId| program.form(*id).is_some_and(|form| GET_PC.contains(&form.opcode()));
        let mut starts: Vec<InstId> = (draft.added.keys().chain(&draft.removed))
            .filter_map(|id| (id.0.saturating_sub(PC_SEQUENCE)..id.0).rev().map(InstId).find(is_get_pc))
            .collect();
        starts.sort_unstable();
        starts.dedup();
        draft.removed.sort_unstable();
        let mut addends = BTreeMap::new();
        for start in starts {
            let mut bytes = 0;
            let after = (start.0 + 1..program.end().0).map(InstId).take(PC_SEQUENCE as usize);
            for id in after.take_while(|id| !is_get_pc(id)) {
                bytes += i64::from(draft.added.get(&id).copied().unwrap_or(0)) * INSTRUCTION_BYTES;
                bytes -= i64::from(draft.removed.binary_search(&id).is_ok()) * INSTRUCTION_BYTES;
                let Some(inst) = program.instruction(id).filter(|inst| inst.form.flow() == Flow::Next) else {
                    break;
                };
                let is_relative = |operand: &Operand| {
                    matches!(*operand, Operand::Text(index) if matches!(program.reference(index),
                        Reference::Symbol { relocation, .. } if !matches!(relocation, Relocation::Absolute(_))))
                };
                if bytes != 0 && inst.operands.iter().any(is_relative) {
                    // Tensile adds the label and the number, so there too the last operand takes the bytes.
                    inst.operands.last().filter(|last| last.as_register().is_none())?;
                    let span = self.own_site(id)?.span;
                    (*addends.entry(span.end).or_insert(bytes) == bytes).then_some(())?;
                }
            }
        }
        for (end, bytes) in addends {
            let span = Span { start: end, end };
            draft.changes.push(Change { span, text: format!("{bytes:+}"), purpose: Purpose::Jump });
        }
        Some(())
    }

    fn mend_jumps(&self, draft: &mut Draft) -> Option<()> {
        let program = self.program;
        if program.numeric_jumps.is_empty() || (draft.added.is_empty() && draft.removed.is_empty()) {
            return Some(());
        }
        let added = draft.added.iter().map(|(&id, &count)| (id, i64::from(count)));
        let mut totals: Vec<_> = added.chain(draft.removed.iter().map(|&id| (id, -1))).collect();
        totals.sort_unstable();
        for index in 1..totals.len() {
            totals[index].1 += totals[index - 1].1;
        }
        // A jump lands on what is added before its target.
        let shift = |id: InstId| {
            let before = totals.partition_point(|row| row.0 < id).checked_sub(1);
            before.map_or(0, |index| totals[index].1 * INSTRUCTION_BYTES)
        };
        // Padding gives way to added code, so across it the addresses are worked out anew.
        let size = |id| program.size(id).unwrap_or(4);
        let new_size = |id: InstId| (i64::from(size(id)) + shift(id.next()) - shift(id)) as u32;
        let layouts = LazyCell::new(|| (Layout::new(program), Layout::with_sizes(program, new_size)));
        let moved = |id| layouts.1.address(id) as i64 - layouts.0.address(id) as i64;
        let mut labels = BTreeMap::<Site, String>::new();
        let mut numbers = BTreeMap::<Span, (i64, &NumericJump)>::new();
        for jump in &self.program.numeric_jumps {
            let (first, last) = (jump.to.min(jump.from.next()), jump.to.max(jump.from));
            let is_padded = program.aligns_any(first..=last);
            let Some(target) = self.labelled_target(jump) else {
                let own = shift(jump.from.next()) - shift(jump.from);
                let growth = match jump.aim {
                    Aim::Address => return None,
                    _ if is_padded => moved(jump.to) - moved(jump.from) - own,
                    _ => shift(jump.to) - shift(jump.from.next()),
                };
                let steps = growth / i64::from(jump.unit);
                if numbers.entry(jump.span).or_insert((steps, jump)).0 != steps {
                    return None;
                }
                continue;
            };
            let next_change = totals.get(totals.partition_point(|row| row.0 < first && !is_padded));
            if jump.aim == Aim::Address || next_change.is_some_and(|row| row.0 <= last) {
                let text = labels.entry(target).or_insert_with(|| self.text.new_label(jump.to.0)).clone();
                draft.changes.push(Change { span: jump.span, text, purpose: Purpose::Jump });
            }
        }
        for (site, name) in labels {
            self.insert(site, &format!("{name}:"), Purpose::Label, draft);
        }
        for (span, (steps, jump)) in numbers.into_iter().filter(|(_, (steps, _))| *steps != 0) {
            let (written, value) = (self.text.get(span)?, jump.value + steps);
            let bits = if jump.inst == jump.from { 16 } else { 32 };
            // The sign is also in the high half of a 64-bit sum, and a branch has only 16 bits.
            if value >> (bits - 1) != jump.value >> (bits - 1)
                && (bits == 32 || i16::try_from(value).is_err())
            {
                return None;
            }
            let text = if written.starts_with('-') && spelled_like(&written[1..], 0).is_some() {
                value.to_string()
            } else {
                spelled_like(written, value & ((1 << bits) - 1))
                    .unwrap_or_else(|| format!("({written}){steps:+}"))
            };
            draft.changes.push(Change { span, text, purpose: Purpose::Jump });
        }
        Some(())
    }

    /// Where a label for a branch can stand.
    fn labelled_target(&self, jump: &NumericJump) -> Option<Site> {
        let is_plain = |id| id < self.program.end() && self.program.origin(id).expansion.is_none();
        (jump.aim != Aim::Outside && jump.inst == jump.from && is_plain(jump.inst) && is_plain(jump.to))
            .then(|| self.own_site(jump.to))?
    }
}
