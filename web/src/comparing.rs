//! The worker's side of the stages that compare: it cuts their results down to what the page draws.

use serde::{Deserialize, Serialize};
use wavefence_core::diff::{Diff, diff};
use wavefence_core::{Request, TargetOptions};
use wavefence_ide::side_by_side::{Cell, Column, Mark, Row, SideBySide, side_by_side};
use wavefence_ide::targeting::Targeting;
use wavefence_ide::{Editor, OnProgress, earlier_line};
use wavefence_text::LineIndex;

use crate::wording::for_page;

const ROWS_PER_PAGE: usize = 150;
const LONGEST_SOURCE: usize = 200;
const MOST_DIFFERENCES: usize = 300;
const MOST_MESSAGES: usize = 20;
const MOST_COUNTERPARTS: usize = 2000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PageQuery {
    pub targets: Vec<TargetOptions>,
    pub only_differences: bool,
    /// The line of the source that the cursor is on.
    pub line: Option<u32>,
    /// From 0. Where it is absent, the page is that of `line`.
    pub page: Option<u32>,
}

/// A part of the table of targets side by side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub columns: Vec<Column>,
    pub sections: Vec<Section>,
    pub index: u32,
    pub count: u32,
    /// How many lines of the source, on all pages, have a difference that matters.
    pub differing: u32,
    /// The line of the section that the cursor is at.
    pub current: Option<u32>,
    /// Whether it is of the text as it was before an error was typed.
    pub is_stale: bool,
}

/// The code of one line of the source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub line: u32,
    pub source: String,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiffView {
    /// With the gravest differences alone, where there are many.
    pub diff: Diff,
    pub unlisted: u32,
    /// Whether nobody chose the target, and neither text names it.
    pub is_assumed: bool,
    /// A sample of [`Diff::counterparts`], for scrolling.
    pub counterparts: Vec<(u32, u32)>,
}

/// Keeps the last table, so that turning a page or moving the cursor compiles nothing.
#[derive(Default)]
pub struct Pager {
    last: Option<Table>,
    /// The table of an earlier text, which stands in while the present one has an error on every target.
    earlier: Option<Box<Pager>>,
}

struct Table {
    request: Request,
    targets: Vec<TargetOptions>,
    lines: LineIndex,
    table: SideBySide,
}

impl Pager {
    pub(crate) fn page_or_stale(
        &mut self,
        editor: &Editor,
        query: PageQuery,
        on_progress: OnProgress,
    ) -> Page {
        let request = editor.request();
        let page = self.page(request, query.clone(), on_progress);
        let is_of_no_use = page.columns.iter().all(|column| column.has_errors);
        let Some(source) = editor.last_good().filter(|_| is_of_no_use) else {
            self.earlier = None;
            return page;
        };
        let earlier = Request { source: source.into(), options: request.options.clone() };
        let line = query.line.map(|line| earlier_line(&earlier.source, &request.source, line));
        let page =
            self.earlier.get_or_insert_default().page(&earlier, PageQuery { line, ..query }, on_progress);
        Page { is_stale: true, ..page }
    }

    fn page(&mut self, request: &Request, query: PageQuery, on_progress: OnProgress) -> Page {
        let PageQuery { targets, only_differences, line, page } = query;
        self.last.take_if(|last| last.request != *request || last.targets != targets);
        let Table { table, lines, .. } = self.last.get_or_insert_with(|| {
            let mut table = side_by_side(request, &targets, on_progress);
            let errors =
                table.rows.iter_mut().flat_map(|row| &mut row.cells).filter(|it| it.mark == Mark::Error);
            errors.for_each(|cell| cell.reasons = for_page(&cell.reasons));
            Table { request: request.clone(), targets, lines: LineIndex::new(&request.source), table }
        });
        let differs = |rows: &&[Row]| rows.iter().flat_map(|row| &row.cells).any(|cell| cell.mark.matters());
        let by_line = || table.rows.chunk_by(|a, b| a.line == b.line);
        let rows: Vec<&Row> = by_line().filter(|rows| !only_differences || differs(rows)).flatten().collect();
        // An instruction of several lines has its code at the first.
        let current = line
            .and_then(|line| rows[..rows.partition_point(|row| row.line <= line)].last())
            .map(|row| row.line);
        let count = rows.len().div_ceil(ROWS_PER_PAGE).max(1);
        let of_cursor = rows.partition_point(|row| Some(row.line) < current) / ROWS_PER_PAGE;
        let index = page.map_or(of_cursor, |page| page as usize).min(count - 1);
        let section = |rows: &[&Row]| {
            let source = statement(&request.source[lines.span_of(rows[0].line).start as usize..]);
            Section { line: rows[0].line, source, rows: rows.iter().map(|row| row.cells.clone()).collect() }
        };
        let shown = rows.chunks(ROWS_PER_PAGE).nth(index).unwrap_or_default();
        Page {
            columns: table.columns.clone(),
            sections: shown.chunk_by(|a, b| a.line == b.line).map(section).collect(),
            index: index as u32,
            count: count as u32,
            differing: by_line().filter(differs).count() as u32,
            current,
            is_stale: false,
        }
    }
}

/// The first line of a text, with the lines that carry it on: an atomic's scope is often on the next.
fn statement(text: &str) -> String {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let mut lines =
        text.lines().take(4).map(|line| line[..line.floor_char_boundary(LONGEST_SOURCE)].trim_end());
    let first = lines.next().unwrap_or_default();
    let mut whole = first.trim_start().to_owned();
    for line in lines.take_while(|line| indentation(line) > indentation(first)) {
        if whole.ends_with(['{', ':']) || whole.contains(';') {
            break;
        }
        whole.extend([" ", line.trim_start()]);
    }
    whole
}

pub(crate) fn diff_view(before: &Request, after: String, targeting: &Targeting) -> DiffView {
    let mut after = Request { source: after, options: before.options.clone() };
    let is_assumed;
    (after.options, is_assumed) = targeting.for_diff(&after);
    let mut diff = diff(&Request { source: before.source.clone(), options: after.options.clone() }, &after);
    if is_assumed {
        diff.summary += wavefence_ide::targeting::ASSUMED;
    }
    let unlisted = diff.differences.len().saturating_sub(MOST_DIFFERENCES) as u32;
    diff.differences.sort_by_key(|it| it.verdict);
    diff.differences.truncate(MOST_DIFFERENCES);
    for side in [&mut diff.before, &mut diff.after] {
        side.diagnostics.sort_by_key(|message| message.severity);
        side.diagnostics.truncate(MOST_MESSAGES);
        side.diagnostics.iter_mut().for_each(|it| it.help = it.help.as_deref().map(for_page));
    }
    let all = std::mem::take(&mut diff.counterparts);
    let counterparts = all.iter().step_by(1 + all.len() / MOST_COUNTERPARTS).copied().collect();
    DiffView { diff, unlisted, is_assumed, counterparts }
}

#[cfg(test)]
mod tests {
    use wavefence_core::Options;

    use super::*;

    #[test]
    fn the_pages_hold_every_row_once_and_the_cursor_picks_its_own() {
        let target = |name: &str| TargetOptions { mcpu: Some(name.into()), ..TargetOptions::default() };
        let source = "v_mov_b32 v0, v1\n".repeat(400) + "buffer_wbl2\n";
        let request = Request { source, options: Options { target: target("gfx90a"), ..Options::default() } };
        let mut pager = Pager::default();
        let mut ask = |only_differences, line, page| {
            let query = PageQuery { targets: vec![target("gfx900")], only_differences, line, page };
            pager.page(&request, query, &|_, _| ())
        };
        let lines = |page: Page| page.sections.into_iter().map(|it| it.line).collect::<Vec<_>>();
        let all: Vec<_> = (0..3).flat_map(|page| lines(ask(false, None, Some(page)))).collect();
        assert_eq!(all, (1..=401).collect::<Vec<_>>());
        let page = ask(false, Some(151), None);
        assert_eq!((page.index, page.count, page.current, page.differing), (1, 3, Some(151), 1));
        assert_eq!(lines(ask(true, Some(151), Some(7))), [401]);
    }
}
