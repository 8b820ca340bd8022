//! The stages that show code on virtual registers.

use wavefence_codegen::trace::{Reason, Role, Row, Trace};
use wavefence_ir::{InstKind, Module};
use wavefence_text::LineIndex;

use super::ir::{Statement, statements};
use super::{Change, Sheet};
use wavefence_core::ReasonKind;

/// The IR beside its code.
struct Pairing<'a> {
    statements: Vec<Statement>,
    /// The indices of those that are no empty line.
    filled: Vec<usize>,
    /// For each statement, the rows that were selected for it.
    rows: Vec<Vec<&'a Row>>,
    /// For each, whether it is an instruction that may be expanded.
    is_operation: Vec<bool>,
}

impl<'a> Pairing<'a> {
    fn new(module: &Module, traces: &'a [Trace], lines: &LineIndex) -> Pairing<'a> {
        use InstKind::*;
        let statements = statements(module, lines);
        let count = statements.len();
        let filled = (0..count).filter(|&index| statements[index].span.end > 0).collect();
        let mut pairing =
            Pairing { statements, filled, rows: vec![Vec::new(); count], is_operation: vec![false; count] };
        for trace in traces {
            for row in selected_rows(trace) {
                let index = pairing.index_at(row.span.start);
                pairing.rows[index].push(row);
            }
            for inst in &module[trace.function].insts {
                let index = pairing.index_at(inst.span.start);
                pairing.is_operation[index] |= matches!(
                    inst.kind,
                    Load { .. } | Store { .. } | AtomicRmw { .. } | CmpXchg { .. } | Call(_)
                );
            }
        }
        pairing
    }

    fn index_at(&self, offset: u32) -> usize {
        let after = self.filled.partition_point(|&index| self.statements[index].span.start <= offset);
        self.filled[after.saturating_sub(1)]
    }

    /// In a few words, where the statement is a memory operation that is not one plain access.
    fn expansion(&self, index: usize) -> Option<String> {
        let rows = &self.rows[index];
        let has = |role| rows.iter().any(|row| row.role == role);
        let accesses = || rows.iter().filter(|row| matches!(row.role, Role::Access(_)));
        let is_replaced =
            accesses().flat_map(|row| &row.reasons).any(|reason| reason.kind == ReasonKind::Note);
        let control = if has(Role::Branch) { ", with branches of its own" } else { "" };
        match accesses().count() {
            _ if !self.is_operation[index] || has(Role::Call) => None,
            0 => None,
            1 if control.is_empty() => is_replaced.then(|| "becomes another kind of access".into()),
            1 => Some(format!("becomes one access{control}")),
            count => Some(format!("becomes {count} accesses{control}")),
        }
    }
}

fn selected_rows(trace: &Trace) -> impl Iterator<Item = &Row> {
    trace.rows.iter().filter(|row| row.role != Role::Model)
}

fn in_source_order(traces: &[Trace]) -> Vec<&Trace> {
    let mut traces: Vec<_> = traces.iter().collect();
    traces.sort_unstable_by_key(|trace| trace.function.index());
    traces
}

impl Sheet {
    /// A row as it was before the memory model saw it.
    fn selected_row(&mut self, change: Change, row: &Row, lines: &LineIndex) {
        let text = if let Role::Access(plain) = &row.role { plain } else { &row.text };
        self.line(change, text, lines.line_of(row.span.start));
        if change == Change::Added {
            self.reasons(row.reasons.iter().filter(|reason| reason.cause.is_none()));
        }
    }

    fn reasons<'a>(&mut self, reasons: impl Iterator<Item = &'a Reason>) {
        reasons.for_each(|reason| self.explain(reason.kind, reason.to_string(), &reason.suggestions));
    }

    fn part_functions(&mut self) {
        if !self.changes.is_empty() {
            self.line(Change::Same, "", 0);
        }
    }
}

pub(super) fn expanded(module: &Module, traces: &[Trace], lines: &LineIndex) -> Sheet {
    let (pairing, mut sheet) = (Pairing::new(module, traces, lines), Sheet::default());
    for (index, statement) in pairing.statements.iter().enumerate() {
        let Some(expansion) = pairing.expansion(index) else {
            statement.write(Change::Same, &mut sheet);
            continue;
        };
        statement.write(Change::Removed, &mut sheet);
        sheet.note(expansion);
        pairing.rows[index].iter().for_each(|row| sheet.selected_row(Change::Added, row, lines));
    }
    sheet
}

/// Each line of IR stands, removed, before its first instruction. One with none stands before the next that has.
pub(super) fn selected(module: &Module, traces: &[Trace], lines: &LineIndex) -> Sheet {
    let (pairing, mut sheet) = (Pairing::new(module, traces, lines), Sheet::default());
    let is_expanded: Vec<_> =
        (0..pairing.rows.len()).map(|index| pairing.expansion(index).is_some()).collect();
    let mut is_gone = is_expanded.clone();
    for trace in in_source_order(traces) {
        sheet.part_functions();
        let function = &module[trace.function];
        let [first, last] =
            [function.span.start, function.span.end - 1].map(|offset| pairing.index_at(offset));
        let mut remove = |index: usize, sheet: &mut Sheet| {
            let statement = &pairing.statements[index];
            if !std::mem::replace(&mut is_gone[index], true) && statement.span.end > 0 {
                statement.write(Change::Removed, sheet);
                let inst = function.insts.binary_search_by_key(&statement.span.start, |it| it.span.start);
                match inst.ok().filter(|_| pairing.rows[index].is_empty()).map(|at| function.insts[at].kind) {
                    Some(InstKind::Fence { .. }) => sheet.note("left to the memory model"),
                    Some(_) => sheet.note("no code of its own"),
                    None => {}
                }
            }
        };
        let mut previous = None;
        for row in selected_rows(trace) {
            let index = pairing.index_at(row.span.start);
            if previous.replace(index) != Some(index) {
                let bare = (first..index).rev().take_while(|&other| pairing.rows[other].is_empty()).count();
                (index - bare..=index).for_each(|index| remove(index, &mut sheet));
            }
            sheet.selected_row(if is_expanded[index] { Change::Same } else { Change::Added }, row, lines);
        }
        (first..=last).for_each(|index| remove(index, &mut sheet));
    }
    sheet
}

pub(super) fn requests(traces: &[Trace], lines: &LineIndex) -> Sheet {
    let mut sheet = Sheet::default();
    for trace in in_source_order(traces) {
        sheet.part_functions();
        for row in &trace.rows {
            let change = match &row.role {
                Role::Model => Change::Added,
                Role::Access(plain) if *plain != row.text => Change::Changed,
                _ => Change::Same,
            };
            sheet.line(change, &row.text, lines.line_of(row.span.start));
            sheet.reasons(
                row.reasons.iter().filter(|reason| row.role == Role::Model || reason.cause.is_some()),
            );
        }
    }
    sheet
}
