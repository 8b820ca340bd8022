//! Keeps jumps whose distance is a number on their targets.
//!
//! A branch gets a label, which stays right whatever the addresses in a listing's comments say, and
//! through later edits by hand. In a macro, in data, and after `s_getpc_b64`, the number is changed.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use wavefence_isa::{Flow, Operand};
use wavefence_machine::{InstId, JumpKind, Layout, NumericJump, PC_SEQUENCE, Reference, Relocation};
use wavefence_text::Span;

use crate::site::Site;
use crate::spelling::spelled_like;
use crate::{Blocked, Change, Draft, Editor, Obstacle, Purpose};

const INSTRUCTION_BYTES: i64 = 4;

impl Editor<'_> {
    /// A jump that no text can give its new distance is noted as broken.
    pub(super) fn relocate_distances(&self, draft: &mut Draft) {
        self.relocate_addends(draft);
        self.relocate_jumps(draft);
    }

    /// `sym@rel32@lo+4` counts from its own address, and its addend makes up for the bytes since `s_getpc_b64`.
    fn relocate_addends(&self, draft: &mut Draft) {
        let program = self.program;
        let is_get_pc = |id: &InstId| self.is_get_pc(*id);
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
                    let takes_bytes = inst.operands.last().is_some_and(|last| last.as_register().is_none());
                    let site = self.own_site(id).filter(|_| takes_bytes);
                    if site.is_none_or(|site| *addends.entry(site.span.end).or_insert(bytes) != bytes) {
                        let obstacle = Obstacle::Jump(program.origin(id).span);
                        draft.broken.push(Blocked { over: start.next()..id.next(), obstacle });
                    }
                }
            }
        }
        for (end, bytes) in addends {
            let span = Span { start: end, end };
            draft.changes.push(Change { span, text: format!("{bytes:+}"), purpose: Purpose::Jump });
        }
    }

    fn relocate_jumps(&self, draft: &mut Draft) {
        let program = self.program;
        if program.numeric_jumps.is_empty() || (draft.added.is_empty() && draft.removed.is_empty()) {
            return;
        }
        let added = draft.added.iter().map(|(&id, &count)| (id, i64::from(count)));
        let mut totals: Vec<_> = added.chain(draft.removed.iter().map(|&id| (id, -1))).collect();
        totals.sort_unstable();
        for index in 1..totals.len() {
            totals[index].1 += totals[index - 1].1;
        }
        // A jump lands on what is added before its target.
        let shift = |id: InstId| {
            let before = totals.partition_point(|&(at, _)| at < id).checked_sub(1);
            before.map_or(0, |index| totals[index].1 * INSTRUCTION_BYTES)
        };
        // Padding gives way to added code, so across it the addresses are worked out anew.
        let size = |id| program.size(id).unwrap_or(4);
        let new_size = |id: InstId| (i64::from(size(id)) + shift(id.next()) - shift(id)) as u32;
        let layouts = LazyCell::new(|| (Layout::new(program), Layout::with_sizes(program, new_size)));
        let moved = |id| {
            let (old, new) = &*layouts;
            new.address(id) as i64 - old.address(id) as i64
        };
        let mut labels = BTreeMap::<Site, String>::new();
        // For each number, the growth that each of its expansions needs. An address cannot grow.
        let mut numbers = BTreeMap::<Span, Vec<(i64, &NumericJump)>>::new();
        for jump in &self.program.numeric_jumps {
            let (first, last) = (jump.to.min(jump.from.next()), jump.to.max(jump.from));
            let is_padded = program.aligns_any(first..=last);
            let Some(target) = self.labelled_target(jump) else {
                let own = shift(jump.from.next()) - shift(jump.from);
                let growth = match is_padded {
                    true => moved(jump.to) - moved(jump.from) - own,
                    false => shift(jump.to) - shift(jump.from.next()),
                };
                let growth =
                    if jump.kind == JumpKind::Address { self.shifts_between(jump, shift) } else { growth };
                numbers.entry(jump.span).or_default().push((growth / i64::from(jump.unit), jump));
                continue;
            };
            let next_change = totals.get(totals.partition_point(|&(at, _)| at < first && !is_padded));
            if jump.kind == JumpKind::Address || next_change.is_some_and(|&(at, _)| at <= last) {
                let text = labels.entry(target).or_insert_with(|| self.text.new_label(jump.to.0)).clone();
                draft.changes.push(Change { span: jump.span, text, purpose: Purpose::Jump });
            }
        }
        for (site, name) in labels {
            self.insert(site, &format!("{name}:"), Purpose::Label, draft);
        }
        for (span, needs) in
            numbers.into_iter().filter(|(_, needs)| needs.iter().any(|&(steps, _)| steps != 0))
        {
            let (steps, jump) = needs[0];
            match self.renumbered(jump, steps).filter(|_| needs.iter().all(|&(other, _)| other == steps)) {
                Some(text) => draft.changes.push(Change { span, text, purpose: Purpose::Jump }),
                None => draft.broken.extend(needs.iter().map(|(_, jump)| self.blocked_by(jump))),
            }
        }
    }

    /// The text of a jump's number, once that has grown.
    fn renumbered(&self, jump: &NumericJump, steps: i64) -> Option<String> {
        let written =
            self.text.get(jump.span).filter(|it| !it.is_empty() && jump.kind != JumpKind::Address)?;
        let (value, bits) =
            (jump.value + steps, if jump.inst == jump.from && jump.unit == 4 { 16 } else { 32 });
        // The sign is also in the high half of a 64-bit sum, and a branch has only 16 bits.
        if value >> (bits - 1) != jump.value >> (bits - 1) && (bits == 32 || i16::try_from(value).is_err()) {
            return None;
        }
        if let Some(encoded) = self.encoded(jump.inst).filter(|_| bits == 16) {
            return reencoded(written, encoded.width, jump.value, value);
        }
        if written.starts_with('-') && spelled_like(&written[1..], 0).is_some() {
            return Some(value.to_string());
        }
        spelled_like(written, value & ((1 << bits) - 1)).or_else(|| Some(format!("({written}){steps:+}")))
    }

    /// The bytes that are added between a branch to `label+8`, its label and its target.
    fn shifts_between(&self, jump: &NumericJump, shift: impl Fn(InstId) -> i64) -> i64 {
        let over = self.blocked_by(jump).over;
        shift(over.end) - shift(over.start)
    }

    /// Where added code changes the distance of a jump.
    fn blocked_by(&self, jump: &NumericJump) -> Blocked {
        let program = self.program;
        let last = program.instruction(jump.inst).and_then(|inst| inst.operands.last());
        let base = match last.filter(|_| jump.kind == JumpKind::Address) {
            Some(&Operand::Text(index))
                if let Reference::Symbol { label, .. } = *program.reference(index) =>
            {
                program.position(label)
            }
            _ => None,
        };
        let from = base.unwrap_or(jump.from.next());
        let (first, end) = (from.min(jump.to), from.max(jump.to));
        let start = if program.aligns_any(first..=end) { InstId(0) } else { first };
        Blocked { over: start..end, obstacle: Obstacle::Jump(jump.span) }
    }

    /// Where a label for a branch can stand.
    fn labelled_target(&self, jump: &NumericJump) -> Option<Site> {
        let is_plain = |id| id < self.program.end() && self.program.origin(id).expansion.is_none();
        let is_branch = jump.inst == jump.from && jump.unit == 4;
        // One directive may give several instructions, and a label fits only before the first.
        (jump.kind != JumpKind::Outside
            && is_branch
            && is_plain(jump.inst)
            && self.encoded(jump.inst).is_none()
            && is_plain(jump.to)
            && self.starts_statement(jump.to))
        .then(|| self.own_site(jump.to))?
    }
}

/// The values, `width` bytes each, that hold the low 16 bits of a branch which is written as data.
fn reencoded(written: &str, width: usize, old: i64, new: i64) -> Option<String> {
    if width == 1 {
        let (low, high) = written.split_once(',')?;
        let [low, high] = [(low, new & 0xff), (high, new >> 8 & 0xff)]
            .map(|(model, byte)| spelled_like(model.trim(), byte).unwrap_or_else(|| byte.to_string()));
        return Some(format!("{low}, {high}"));
    }
    let steps = (new & 0xffff) - (old & 0xffff);
    let number =
        wavefence_asm::integer(written).and_then(|number| spelled_like(written, number.checked_add(steps)?));
    Some(number.unwrap_or_else(|| format!("({written}){steps:+}")))
}
