//! The cost of one kernel, for a terminal.

use std::cmp::Reverse;
use std::fmt::{Error, Result, Write};

use wavefence_core::cost::{Conflict, KernelCost, LineCost, Unit};
use wavefence_core::counted;
use wavefence_object::demangled;

use super::{Arguments, Kernel};

/// The most lines that are named for a group of accesses, and the most rows of a picture.
const MOST_NAMED: usize = 4;
const MOST_ROWS: usize = 8;
const BAR_WIDTH: u64 = 10;

struct Page<'a> {
    out: String,
    cost: &'a KernelCost,
    top: usize,
}

pub(super) fn of(kernel: &Kernel, arguments: &Arguments) -> std::result::Result<String, Error> {
    let mut page = Page { out: String::new(), cost: kernel.cost, top: arguments.top };
    page.resources()?;
    page.measured()?;
    page.loops()?;
    page.accesses("LDS", Unit::Lds)?;
    page.accesses("Global memory", Unit::Vmem)?;
    page.hints(kernel)?;
    if arguments.lines {
        page.lines()?;
    }
    Ok(page.out)
}

fn place(line: &LineCost) -> String {
    let address = line.address.map(|address| format!(" at {address:#x}")).unwrap_or_default();
    format!("line {}{address}", line.line)
}

impl Page<'_> {
    fn more(&mut self, all: usize) -> Result {
        match all.saturating_sub(self.top) {
            0 => Ok(()),
            more => writeln!(self.out, "  and {more} more"),
        }
    }

    fn resources(&mut self) -> Result {
        let (cost, out) = (self.cost, &mut self.out);
        let name = if cost.name.is_empty() { "Fragment".to_owned() } else { demangled(&cost.name) };
        writeln!(
            out,
            "{name}: {} for {}",
            counted(cost.lines.len(), "instruction", "instructions"),
            cost.processor
        )?;
        writeln!(out, "\n{}", if cost.occupancy.is_some() { "Occupancy" } else { "Registers" })?;
        cost.notes.iter().try_for_each(|note| writeln!(out, "  {note}"))?;
        if !cost.resources.is_empty() {
            writeln!(
                out,
                "  It takes {}.",
                cost.resources.iter().map(|it| it.usage()).collect::<Vec<_>>().join(", ")
            )?;
        }
        writeln!(out, "  {}", cost.describe_registers())?;
        cost.workgroup.iter().try_for_each(|note| writeln!(out, "  {note}"))
    }

    fn instruction(&mut self, line: &LineCost) -> Result {
        write!(self.out, "  {}: {}", place(line), line.text)?;
        if let Some((cycles, each)) = line.measured_cycles.zip(line.cycles_each()) {
            write!(self.out, "  [{} of the time, {each} cycles each]", self.cost.share(cycles))?;
        }
        writeln!(self.out)?;
        for counter in &line.counters {
            let name = if line.counters.len() > 1 { format!("{}: ", counter.counter) } else { String::new() };
            let facts = counter.describe().into_iter().chain([counter.reason.clone()]);
            facts.into_iter().try_for_each(|fact| writeln!(self.out, "      {name}{fact}"))?;
        }
        line.note.iter().try_for_each(|note| writeln!(self.out, "      {note}"))?;
        line.source.iter().try_for_each(|it| writeln!(self.out, "      from {}:{}", it.file, it.line))?;
        line.ir_line.iter().try_for_each(|it| writeln!(self.out, "      from line {it} of the IR"))
    }

    fn measured(&mut self) -> Result {
        let cost = self.cost;
        if cost.measured_cycles() == 0 {
            return Ok(());
        }
        writeln!(
            self.out,
            "\nMeasured: {} cycles in all traced waves\n  {}",
            cost.measured_cycles(),
            cost.describe_time()
        )?;
        let mut lines: Vec<_> = cost.lines.iter().filter(|it| it.measured_cycles > Some(0)).collect();
        lines.sort_by_key(|it| Reverse(it.measured_cycles));
        lines.iter().take(self.top).try_for_each(|line| self.instruction(line))
    }

    fn loops(&mut self) -> Result {
        let cost = self.cost;
        let mut is_in_loop = vec![false; cost.lines.len()];
        for it in &cost.loops {
            it.waits.iter().for_each(|&index| is_in_loop[index] = true);
            if it.measured_cycles == Some(0) {
                continue;
            }
            let share =
                it.measured_cycles.map(|it| format!(", {} of the time", cost.share(it))).unwrap_or_default();
            let depth = if it.depth > 1 { format!(" (depth {})", it.depth) } else { String::new() };
            writeln!(
                self.out,
                "\nLoop from line {} to {}{depth}: {}{share}",
                it.first_line, it.last_line, it.work
            )?;
            let lead = if it.waits.len() > 1 { "; the least covered waits first:" } else { "" };
            writeln!(self.out, "  {}{lead}", it.describe_mix())?;
            it.waits.iter().take(self.top).try_for_each(|&index| self.instruction(&cost.lines[index]))?;
            self.more(it.waits.len())?;
        }
        let others =
            cost.lines.iter().zip(is_in_loop).filter(|(it, is_in_loop)| !is_in_loop && it.cover.is_some());
        let mut others: Vec<_> = others.map(|(line, _)| line).collect();
        if others.is_empty() || cost.measured_cycles() > 0 {
            return Ok(());
        }
        others.sort_by_key(|it| it.cover);
        writeln!(self.out, "\nWaits outside loops, the least covered first")?;
        others.iter().take(self.top).try_for_each(|line| self.instruction(line))?;
        self.more(others.len())
    }

    fn accesses(&mut self, title: &str, unit: Unit) -> Result {
        let groups = self.cost.accesses(unit);
        let Some(worst) = groups.first().map(|group| group[0]) else { return Ok(()) };
        writeln!(self.out, "\n{title}")?;
        for group in groups.iter().take(self.top) {
            let lines: Vec<_> = group.iter().take(MOST_NAMED).map(|it| it.line.to_string()).collect();
            let rest = if group.len() > MOST_NAMED {
                format!(" and {} more", group.len() - MOST_NAMED)
            } else {
                String::new()
            };
            let (noun, note) = (
                if group.len() > 1 { "lines" } else { "line" },
                group[0].note.as_deref().unwrap_or_default(),
            );
            writeln!(self.out, "  {} on {noun} {}{rest}: {note}", group[0].mnemonic(), lines.join(", "))?;
        }
        self.more(groups.len())?;
        worst
            .banks
            .iter()
            .filter(|it| it.degree > 1)
            .try_for_each(|conflict| self.picture(worst.line, conflict))
    }

    /// A column for each bank, and a row for each turn that it takes.
    fn picture(&mut self, line: u32, conflict: &Conflict) -> Result {
        let (out, banks) = (&mut self.out, conflict.by_bank());
        writeln!(
            out,
            "\n  The lane that each bank serves, in the worst phase of line {line} (wave {}):",
            conflict.wave
        )?;
        for (half, first) in banks.chunks(32).zip((0..).step_by(32)) {
            let numbers: String = (first..first + half.len()).map(|bank| format!("{bank:>3}")).collect();
            writeln!(out, "  bank{numbers}")?;
            let turns = half.iter().map(Vec::len).max().unwrap_or(0);
            for turn in 0..turns.clamp(1, MOST_ROWS) {
                let cell = |words: &Vec<(u32, u8)>| {
                    words.get(turn).map_or("  .".to_owned(), |(_, lane)| format!("{lane:>3}"))
                };
                writeln!(out, "      {}", half.iter().map(cell).collect::<String>())?;
            }
            if turns > MOST_ROWS {
                writeln!(out, "        and {} more turns", turns - MOST_ROWS)?;
            }
        }
        Ok(())
    }

    fn hints(&mut self, kernel: &Kernel) -> Result {
        if !kernel.hints.is_empty() {
            writeln!(self.out, "\nHints (`wavefence check --hints` shows each with its change)")?;
        }
        let lines = &self.cost.lines;
        let line_of = |number| lines.get(lines.partition_point(|it| it.line < number));
        let is_in_loop =
            |number| self.cost.loops.iter().any(|it| (it.first_line..=it.last_line).contains(&number));
        let mut hints = kernel.hints.clone();
        hints.sort_by_cached_key(|it| {
            Reverse((line_of(it.line).and_then(|it| it.measured_cycles), is_in_loop(it.line)))
        });
        for hint in hints.iter().take(self.top) {
            writeln!(self.out, "  line {} [{}]: {}", hint.line, hint.kind.name(), hint.message)?;
        }
        self.more(hints.len())?;
        match kernel.errors {
            0 => Ok(()),
            errors => writeln!(
                self.out,
                "\n`wavefence check` finds {} in this code.",
                counted(errors, "error", "errors")
            ),
        }
    }

    fn lines(&mut self) -> Result {
        let (cost, out) = (self.cost, &mut self.out);
        let most = cost.lines.iter().filter_map(|it| it.measured_cycles).max().filter(|&it| it > 0);
        let has_agprs = cost.peak(|it| it.agprs).is_some();
        let agprs = |text: String| if has_agprs { format!("{text:>6}") } else { String::new() };
        writeln!(
            out,
            "\n  line VGPRs{} SGPRs{}",
            agprs("AGPRs".into()),
            if most.is_some() { "     cycles" } else { "" }
        )?;
        for it in &cost.lines {
            write!(
                out,
                "{:>6}{:>6}{}{:>6}",
                it.line,
                it.live.vgprs,
                agprs(it.live.agprs.to_string()),
                it.live.sgprs
            )?;
            if let Some((most, cycles)) = most.zip(it.measured_cycles.or(Some(0))) {
                let bar = "#".repeat(
                    ((u128::from(cycles) * u128::from(2 * BAR_WIDTH) / u128::from(most)) as usize)
                        .div_ceil(2),
                );
                write!(out, "{cycles:>11} {bar:<width$}", width = BAR_WIDTH as usize)?;
            }
            let note = it.note.clone().or(it.cover.map(|cover| format!("cover: {cover}")));
            writeln!(out, "  {}{}", it.text, note.map(|note| format!("  ; {note}")).unwrap_or_default())?;
        }
        Ok(())
    }
}
