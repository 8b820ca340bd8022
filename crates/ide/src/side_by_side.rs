//! One text on several targets, with the code of each source line lined up, and marked against the first target's.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use wavefence_codegen::MachineModule;
use wavefence_core::{
    Assembly, Language, Listing, Options, Reading, ReasonKind, Report, Request, Severity, TargetOptions,
    analyze, compile_program,
};
use wavefence_diff::bits::Bits;
use wavefence_diff::outline::{Function, Kind, WaitGroup, counted_wait, outline};
use wavefence_diff::subsequence::{Keys, Match, align, key};
use wavefence_isa::{Class, Counter, Event, Target, Wait};
use wavefence_machine::{Cfg, InstId, Instruction, Program, SourceMap};

use crate::OnProgress;

/// More do not fit a screen, and each is a compilation on every keystroke.
pub const MOST_TARGETS: usize = 8;
/// A line of data can be as long as the file.
const LONGEST_LINE: usize = 300;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SideBySide {
    pub columns: Vec<Column>,
    /// In the order of the source.
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// The one that was used, or else the one that was asked for.
    pub target: TargetOptions,
    pub summary: String,
    pub has_errors: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    /// Of the source.
    pub line: u32,
    /// One for each column.
    pub cells: Vec<Cell>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    /// An instruction, or waits that stand in a row, one to a line. Empty where this target has none.
    pub text: String,
    pub mark: Mark,
    pub kind: Option<ReasonKind>,
    pub reasons: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mark {
    #[default]
    Same,
    /// Another mnemonic, counter name or register, or other arithmetic.
    Respelled,
    /// Another wait, cache operation, cache bit or kind of access. The first column has it where any other differs.
    Differs,
    Added,
    Missing,
    Error,
}

impl Mark {
    pub fn matters(self) -> bool {
        !matches!(self, Mark::Same | Mark::Respelled)
    }
}

/// What a line does for the order of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Nothing,
    Wait(Awaited),
    Access {
        bits: Bits,
        /// Whether it is in a loop of its own source line, as a compare-and-swap that stands in for an atomic is.
        is_looped: bool,
    },
    /// The branch that closes such a loop.
    Loop,
    Barrier,
    /// A cache operation or a mitigation of a hazard, which means just what it says.
    Literal(u64),
    Error,
}

/// The kinds of work that one target counts together and another apart, each under its plainest event.
const WORK: [Event; 6] =
    [Event::VectorLoad, Event::VectorStore, Event::Sample, Event::Bvh, Event::Lds, Event::ScalarLoad];

/// A wait by what it waits for, whatever the counters are called. The arrays follow [`WORK`].
#[derive(Clone, Copy, PartialEq, Eq)]
struct Awaited {
    wait: Wait,
    counters: [Counter; WORK.len()],
    /// Whether any may be in flight when the wait is reached.
    is_busy: [bool; WORK.len()],
}

impl Awaited {
    /// Without a `wait_group` that says otherwise, anything may be in flight.
    fn new(wait: Wait, target: &Target, wait_group: Option<(&Function, &WaitGroup)>) -> Awaited {
        let counters = WORK.map(|work| target.counters_for(work).iter().next().unwrap_or(Counter::Vm));
        let is_busy = std::array::from_fn(|index| {
            let Some((function, wait_group)) = wait_group else { return true };
            let mut counted = wait_group.pending.iter().filter(|&(_, counter)| counter == counters[index]);
            counted.any(|(point, _)| match (function.points[point].kind, function.points[point].event) {
                (_, Some(event)) => is_of_kind(event, WORK[index]),
                // A caller's work is told once, at the wait that opens the function.
                (Kind::Entry, _) => wait_group.next == 1,
                _ => WORK[index] == Event::VectorStore,
            })
        });
        Awaited { wait, counters, is_busy }
    }

    /// Where the targets group a kind of work otherwise, its count matters only if both have some in flight.
    fn is_like(&self, other: &Awaited) -> bool {
        let agrees = |index: usize| {
            let [(count, sharing), (other_count, other_sharing)] = [self, other].map(|it| {
                (it.wait.get(it.counters[index]), it.counters.map(|counter| counter == it.counters[index]))
            });
            count == other_count || sharing != other_sharing && !(self.is_busy[index] && other.is_busy[index])
        };
        let [own, others] =
            [self, other].map(|it| it.wait.iter().filter(|(counter, _)| !it.counters.contains(counter)));
        (0..WORK.len()).all(agrees) && own.eq(others)
    }
}

fn is_of_kind(event: Event, work: Event) -> bool {
    use Event::*;
    match event {
        FlatLoad => matches!(work, VectorLoad | Lds),
        FlatStore => matches!(work, VectorStore | Lds),
        LdsDma | Invalidate => work == VectorLoad,
        ScratchStore | LdsDmaStore | WriteBack => work == VectorStore,
        Gds => work == Lds,
        ScalarStore | Message | MessageReturn | BarrierIsFirst => work == ScalarLoad,
        _ => work == event,
    }
}

impl Meaning {
    fn is_like(self, other: Meaning) -> bool {
        match (self, other) {
            (Meaning::Wait(own), Meaning::Wait(other)) => own.is_like(&other),
            _ => self == other,
        }
    }
}

struct Item {
    cell: Cell,
    keys: Keys,
    meaning: Meaning,
}

/// The request's own target is the first column. For assembly, each column is the text with the waits that it needs there.
pub fn side_by_side(request: &Request, others: &[TargetOptions], on_progress: OnProgress) -> SideBySide {
    let targets: Vec<_> = [&request.options.target].into_iter().chain(others).take(MOST_TARGETS).collect();
    let mut lines = BTreeMap::<u32, Vec<Vec<Item>>>::new();
    let (mut columns, mut request) = (Vec::new(), request.clone());
    request.options.hints = false;
    for (column, &target) in targets.iter().enumerate() {
        on_progress(column, targets.len());
        request.options.target = target.clone();
        let (report, machine) = match request.language() {
            Language::Ir => compile_program(&request),
            Language::Assembly => (analyze(&request), None),
        };
        for (line, item) in items(&report, machine, &request) {
            let of_line = &mut lines
                .entry(line)
                .or_insert_with(|| targets.iter().map(|_| Vec::new()).collect())[column];
            push(of_line, item);
        }
        let has_errors = report.has_errors();
        columns.push(Column {
            target: report.target.unwrap_or_else(|| target.clone()),
            has_errors,
            summary: report.summary,
        });
    }
    let mut rows = Vec::new();
    for (line, items) in lines {
        // A function that fails has no code, and its absence says nothing about waits.
        let is_void: Vec<_> = (items.iter().zip(&columns))
            .map(|(items, column)| column.has_errors && items.iter().all(|it| it.meaning == Meaning::Error))
            .collect();
        rows.extend(line_up(items).into_iter().map(|row| Row { line, cells: marked(row, &is_void) }));
    }
    SideBySide { columns, rows }
}

fn push(items: &mut Vec<Item>, item: Item) {
    match (items.last_mut(), item.meaning) {
        (Some(Item { cell, meaning: Meaning::Wait(awaited), .. }), Meaning::Wait(more)) => {
            awaited.wait.merge(&more.wait);
            cell.text.extend(["\n", &item.cell.text]);
            cell.kind = cell.kind.or(item.cell.kind);
            add_reason(cell, &item.cell.reasons);
        }
        _ => items.push(item),
    }
}

fn add_reason(cell: &mut Cell, reason: &str) {
    if !cell.reasons.contains(reason) {
        cell.reasons.extend([if cell.reasons.is_empty() { "" } else { "; " }, reason]);
    }
}

/// Whether a line of repaired assembly is one that the repair left alone.
fn is_pasted(cell: &Cell) -> bool {
    matches!(cell.kind, None | Some(ReasonKind::Note))
}

/// Each with its line of the source.
fn items(report: &Report, machine: Option<MachineModule>, request: &Request) -> Vec<(u32, Item)> {
    let (mut errors, mut warnings) = (BTreeMap::<u32, Cell>::new(), BTreeMap::<u32, Cell>::new());
    for error in &report.diagnostics {
        let Some(at) = error.at.as_ref().filter(|at| at.file.is_none()) else { continue };
        let cell = if error.severity == Severity::Error { &mut errors } else { &mut warnings }
            .entry(at.line)
            .or_default();
        [&error.message].into_iter().chain(&error.help).for_each(|words| add_reason(cell, words));
    }
    let mut items = Vec::new();
    if let (Some(listing), Some(target)) = (&report.listing, &report.target) {
        let meanings = match machine {
            Some(machine) => {
                let program = machine.into_listed(&listing.text);
                meanings(listing, &program, &SourceMap::new(&listing.text, &[]), Some(&Cfg::new(&program)))
            }
            None => {
                meanings_of_repaired(listing, Options { target: target.clone(), ..request.options.clone() })
            }
        };
        let mut reasons = listing.reasons.iter().peekable();
        for ((number, text), &line) in (1..).zip(listing.text.lines()).zip(&listing.source_lines) {
            let text = text[..text.floor_char_boundary(LONGEST_LINE)].trim();
            let mut cell = Cell { text: text.replace('\t', " "), ..Cell::default() };
            while let Some(reason) = reasons.next_if(|it| it.line <= number) {
                let is_remark = |kind| matches!(kind, ReasonKind::Note | ReasonKind::Erratum);
                cell.kind = cell.kind.filter(|&kind| !is_remark(kind)).or(Some(reason.kind));
                add_reason(&mut cell, &reason.text);
            }
            let known = meanings.get(&number).copied();
            let is_noise = known.is_none()
                && cell.kind.is_none()
                && (text.is_empty() || text.starts_with([';', '.', '/']) && !text.ends_with(':'));
            if line == 0 || is_noise {
                continue;
            }
            let (mut keys, mut meaning) =
                known.unwrap_or(([None, None, Some(key(text)), None], Meaning::Nothing));
            if matches!(cell.kind, Some(ReasonKind::WaitState | ReasonKind::PossibleWait))
                && meaning == Meaning::Nothing
            {
                (keys[3], meaning) = (Some(1), Meaning::Literal(key(text)));
            }
            // A line of assembly that this target lacks stands beside the same line on the others.
            if let Some(error) =
                errors.get_mut(&line).filter(|_| report.language == Language::Assembly && is_pasted(&cell))
            {
                error.text = cell.text;
            } else {
                items.push((line, Item { cell, keys, meaning }));
            }
        }
    }
    if report.language == Language::Assembly {
        for (line, item) in items.iter_mut().filter(|(_, item)| is_pasted(&item.cell)) {
            item.keys[0] = Some(key(&item.cell.text));
            warnings.get(line).inspect(|warning| add_reason(&mut item.cell, &warning.reasons));
        }
    }
    let error = |(line, cell): (u32, Cell)| {
        (line, Item { keys: [Some(key(&cell.text)), None, None, None], cell, meaning: Meaning::Error })
    };
    items.extend(errors.into_iter().map(error));
    items
}

/// Pasted text is edited and never reprinted, so its repaired form exists only as text.
fn meanings_of_repaired(listing: &Listing, options: Options) -> FxHashMap<u32, (Keys, Meaning)> {
    let request = Request {
        source: listing.text.clone(),
        options: Options { language: Some(Language::Assembly), ..options },
    };
    let Some(Reading::Assembly(assembly)) = Reading::of(&request) else { return FxHashMap::default() };
    let Assembly { program, locator, cfg, .. } = &assembly;
    meanings(listing, program, &locator.sources, cfg.as_ref())
}

/// For each line of the listing that is an instruction. The program's origins lie in `sources`.
fn meanings(
    listing: &Listing,
    program: &Program,
    sources: &SourceMap,
    cfg: Option<&Cfg>,
) -> FxHashMap<u32, (Keys, Meaning)> {
    let functions = outline(program, sources, None).unwrap_or_default();
    let wait_groups: BTreeMap<_, _> =
        functions.iter().flat_map(|own| own.waits.iter().map(move |it| (it.spot.line, (own, it)))).collect();
    let line_of = |id| sources.main_lines(program, id).next();
    let source_of = |id| listing.source_lines.get(line_of(id)? as usize - 1).copied();
    let looped = cfg.map(|cfg| looped(program, cfg, source_of)).unwrap_or_default();
    let of_line = |id| {
        let line = line_of(id)?;
        let wait_group = wait_groups.range(..=line).next_back().map(|(_, &group)| group);
        Some((
            line,
            meaning(&program.instruction(id)?, program.target_at(id), wait_group, looped.contains(&id)),
        ))
    };
    program.ids().filter_map(of_line).collect()
}

/// The accesses in each loop that a single line of the source becomes, and the branch that closes it.
fn looped(program: &Program, cfg: &Cfg, source_of: impl Fn(InstId) -> Option<u32>) -> FxHashSet<InstId> {
    let mut looped = FxHashSet::default();
    let is_access =
        |id: &InstId| program.instruction(*id).is_some_and(|it| it.form.event(it.modifiers).is_some());
    for block in cfg.ids().map(|block| &cfg[block]).filter(|block| block.start < block.end) {
        let Some(head) = block.successors().map(|it| cfg[it].start).find(|&head| head <= block.start) else {
            continue;
        };
        let branch = InstId(block.end.0 - 1);
        let body = (head.0..branch.0).rev().map(InstId).filter(is_access);
        let own: Vec<_> = body.take_while(|&id| source_of(id) == source_of(branch)).collect();
        looped.extend(own.first().map(|_| branch).into_iter().chain(own));
    }
    looped
}

/// Accesses and cache operations are lined up first, then waits, then equal mnemonics, then the rest.
fn meaning(
    inst: &Instruction,
    target: &Target,
    wait_group: Option<(&Function, &WaitGroup)>,
    is_looped: bool,
) -> (Keys, Meaning) {
    let (form, event, bits) = (inst.form, inst.form.event(inst.modifiers), Bits::of(inst));
    let mnemonic = Some(key(form.opcode()));
    let anchor = |key| [Some(key), None, None, None];
    if let Some(wait) = counted_wait(inst, target) {
        ([None, Some(0), None, None], Meaning::Wait(Awaited::new(wait, target, wait_group)))
    } else if form.is(Class::CacheControl) {
        (anchor(key(event == Some(Event::WriteBack))), Meaning::Literal(key((mnemonic, bits))))
    } else if form.is(Class::BarrierWait) {
        (anchor(key(Class::BarrierWait)), Meaning::Barrier)
    } else if event.is_some() && (!form.is(Class::Smem) || bits != Bits::default()) {
        let kind = form.classes() & (Class::Ds | Class::Smem | Class::Load | Class::Store | Class::Atomic);
        (anchor(key((kind, 0))), Meaning::Access { bits, is_looped })
    } else if is_looped && event.is_none() {
        (anchor(key("loop")), Meaning::Loop)
    } else {
        ([None, None, mnemonic, Some(0)], Meaning::Nothing)
    }
}

/// Each column in turn is lined up with the rows so far.
fn line_up(columns: Vec<Vec<Item>>) -> Vec<Vec<Option<Item>>> {
    let mut rows: Vec<Vec<Option<Item>>> = Vec::new();
    for (column, items) in columns.into_iter().enumerate() {
        let left: Vec<_> =
            rows.iter().filter_map(|row| row.iter().flatten().next()).map(|it| it.keys).collect();
        let right: Vec<_> = items.iter().map(|it| it.keys).collect();
        let (mut old, mut items, mut from) =
            (std::mem::take(&mut rows).into_iter(), items.into_iter(), Match::default());
        for to in align(&left, &right).into_iter().chain([Match { old: left.len(), new: right.len() }]) {
            let extended = |mut row: Vec<_>, item| {
                row.resize_with(column, || None);
                row.push(item);
                row
            };
            rows.extend(old.by_ref().take(to.old - from.old).map(|row| extended(row, None)));
            rows.extend(items.by_ref().take(to.new - from.new).map(|item| extended(Vec::new(), Some(item))));
            rows.extend(old.next().map(|row| extended(row, items.next())));
            from = to.next();
        }
    }
    rows
}

fn marked(row: Vec<Option<Item>>, is_void: &[bool]) -> Vec<Cell> {
    let meaning = |item: &Option<Item>| item.as_ref().map_or(Meaning::Nothing, |it| it.meaning);
    let mark = |(column, item): (usize, &Option<Item>)| match (&row[0], item) {
        _ if meaning(item) == Meaning::Error => Mark::Error,
        (Some(first), Some(own)) if first.cell.text == own.cell.text => {
            // A target may run the same wait as a stricter one.
            if first.meaning.is_like(own.meaning) || first.meaning == Meaning::Error {
                Mark::Same
            } else {
                Mark::Differs
            }
        }
        (None, None) => Mark::Same,
        _ if meaning(&row[0]).is_like(meaning(item)) || is_void[0] || is_void[column] => Mark::Respelled,
        (None, Some(_)) => Mark::Added,
        (Some(_), None) => Mark::Missing,
        (Some(_), Some(_)) => Mark::Differs,
    };
    let mut marks: Vec<_> = row.iter().enumerate().map(mark).collect();
    if marks[0] == Mark::Same && marks.iter().any(|it| matches!(it, Mark::Differs | Mark::Missing)) {
        marks[0] = Mark::Differs;
    }
    row.into_iter()
        .zip(marks)
        .map(|(item, mark)| Cell { mark, ..item.map(|it| it.cell).unwrap_or_default() })
        .collect()
}
