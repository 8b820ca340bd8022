//! What code costs, with its lines and in words.

mod report;

use enum_map::EnumMap;
use wavefence_asm::{Measurement, Parsed};
pub use wavefence_cost::{Amount, Basis, CacheLines, Conflict, Cover, Limit, Live, Resource, Spill, Unit};
use wavefence_cost::{Banks, FunctionCost, WaitCost, describe_shape};
use wavefence_machine::{Cfg, InstId, Program};

pub use self::report::*;
use crate::{Input, Language, Locator, Message, Report, Request, SourceLine};
use crate::{as_assembly, assembly, compile_program, counted};

/// The cost of each kernel and function. Of IR it is that of the code that wavefence compiles, whose listing the report
/// has, and lines are the listing's.
pub fn cost<'a>(input: impl Into<Input<'a>>) -> (Report, Vec<KernelCost>) {
    let (input, mut kernels) = (input.into(), Vec::new());
    let request = input.request;
    if input.decoded.is_none() && request.language() == Language::Ir {
        let (mut report, machine) = compile_program(request);
        if let Some((machine, listing)) = machine.zip(report.listing.take()) {
            let (program, locator) = (machine.into_listed(&listing.text), Locator::new(&listing.text));
            let code = Code {
                program: &program,
                locator: &locator,
                parsed: None,
                source_lines: &listing.source_lines,
            };
            kernels = code.kernels(request, &mut report);
            report.listing = Some(listing);
        }
        return (report, kernels);
    }
    let report = as_assembly(input, |report| {
        assembly::read(input, report, |parsed, locator, report| {
            if !parsed.is_whole {
                report.summary = "Nothing was done, since the text could not be read to its end.".to_owned();
                return;
            }
            let code = Code {
                program: &parsed.program,
                locator: &locator,
                parsed: Some(&parsed),
                source_lines: &[],
            };
            kernels = code.kernels(request, report);
        });
    });
    (report, kernels)
}

struct Code<'a> {
    program: &'a Program,
    locator: &'a Locator<'a>,
    /// Absent for compiled IR.
    parsed: Option<&'a Parsed<'a>>,
    /// For compiled IR, the line of the IR that each line of the listing comes from.
    source_lines: &'a [u32],
}

fn entry<T>(table: &[(InstId, T)], id: InstId) -> Option<&T> {
    table.binary_search_by_key(&id, |&(id, _)| id).ok().map(|index| &table[index].1)
}

impl Code<'_> {
    fn kernels(&self, request: &Request, report: &mut Report) -> Vec<KernelCost> {
        let (program, cfg) = (self.program, Cfg::new(self.program));
        let options = wavefence_workgroup::Options {
            hints: false,
            ..crate::workgroup::options(request, Vec::new(), false)
        };
        let group_size = options.group_size;
        let outcome = wavefence_workgroup::analyze(program, &cfg, options);
        let measured: Vec<_> = program.ids().map(|id| self.parsed?.measurement(id)).collect();
        let has_run: Vec<_> = measured.iter().map(|it| it.is_some_and(|it| it.hits > 0)).collect();
        let options = wavefence_cost::Options { group_size, outcome: &outcome, has_run: &has_run };
        let costs = match wavefence_cost::analyze(program, &cfg, &options) {
            Ok(costs) if !costs.is_empty() || report.has_errors() => costs,
            other => {
                let cause = other
                    .map_or_else(|limit| limit.to_string(), |_| "the text gives no instructions".to_owned());
                report.summary = format!("Nothing was done: {cause}.");
                report.diagnostics.push(Message::error(cause));
                return Vec::new();
            }
        };
        report.summary = format!(
            "The cost of {} for {}.",
            counted(costs.len(), "function", "functions"),
            program.target.processor
        );
        costs.iter().map(|cost| self.kernel(cost, &measured)).collect()
    }

    fn line(&self, id: InstId) -> u32 {
        self.locator.sources.main_lines(self.program, id).next().unwrap_or(0)
    }

    fn address(&self, id: InstId) -> Option<u64> {
        self.parsed?.address(id)
    }

    fn kernel(&self, cost: &FunctionCost, measured: &[Option<Measurement>]) -> KernelCost {
        let (program, function) = (self.program, &self.program.functions[cost.function]);
        let ids: Vec<_> =
            function.ids().filter(|&id| program.form(id).is_some() && !program.is_second_half(id)).collect();
        let lines: Vec<_> =
            ids.iter().filter_map(|&id| self.instruction(id, cost, measured[id.index()])).collect();
        let index = |id| ids.partition_point(|&other| other < id);
        let describe = |it: &wavefence_cost::Loop| {
            let body = &lines[index(it.first)..index(it.last.next())];
            LoopCost {
                first_line: self.line(it.first),
                last_line: self.line(it.last),
                depth: it.depth,
                work: it.work,
                mix: it.mix.clone(),
                waits: it.waits.iter().map(|&wait| index(wait)).collect(),
                measured_cycles: body.iter().filter_map(|it| it.measured_cycles).reduce(u64::saturating_add),
            }
        };
        let mut by_unit = EnumMap::<Unit, u64>::default();
        lines.iter().for_each(|it| {
            by_unit[it.unit] = by_unit[it.unit].saturating_add(it.measured_cycles.unwrap_or(0))
        });
        let mut measured_by_unit: Vec<_> = by_unit.into_iter().filter(|&(_, cycles)| cycles > 0).collect();
        measured_by_unit.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
        let mut notes = cost.occupancy.iter().flat_map(|it| it.explain()).collect::<Vec<_>>();
        if self.parsed.is_none() {
            notes.push(
                "These figures are for the code that wavefence compiles, which is not llc's.".to_owned(),
            );
        }
        let has_addresses = !cost.banks.is_empty() || !cost.cache_lines.is_empty();
        KernelCost {
            name: function.name.map(|name| program.label_name(name).to_owned()).unwrap_or_default(),
            processor: program.target.processor.name().to_owned(),
            occupancy: cost.occupancy.as_ref().map(|it| it.waves),
            occupancy_by_llvm_24: cost.occupancy.as_ref().map(|it| it.by_llvm_24),
            most_waves: function.target.waves_per_simd(),
            resources: cost.occupancy.as_ref().map(|it| it.limits.clone()).unwrap_or_default(),
            notes,
            workgroup: has_addresses.then(|| describe_shape(cost.shape)),
            measured_by_unit,
            loops: cost.loops.iter().map(describe).collect(),
            lines,
        }
    }

    fn instruction(
        &self,
        id: InstId,
        cost: &FunctionCost,
        measured: Option<Measurement>,
    ) -> Option<LineCost> {
        let (program, line) = (self.program, self.line(id));
        let (banks, cache_lines, spill) =
            (entry(&cost.banks, id), entry(&cost.cache_lines, id), entry(&cost.spills, id));
        let wait = cost.waits.binary_search_by_key(&id, |it| it.wait).ok().map(|index| &cost.waits[index]);
        let waits_for = wait.map(|wait| {
            let all = wait.counters.iter().flat_map(|it| &it.completes);
            let mut places: Vec<_> =
                all.map(|&id| self.address(id).unwrap_or_else(|| self.line(id).into())).collect();
            places.sort_unstable();
            places.dedup();
            places
        });
        Some(LineCost {
            line,
            address: self.address(id),
            text: program.instruction_text(id),
            unit: Unit::of(program.form(id)?),
            live: cost.live[id.index() - program.functions[cost.function].start.index()],
            spill: spill.copied(),
            bank_conflict: banks.and_then(Banks::degree),
            banks: if let Some(Banks::Known(conflict)) = banks { Some(conflict.clone()) } else { None },
            cache_lines: cache_lines.copied(),
            note: (banks.map(Banks::explain))
                .or(cache_lines.map(CacheLines::explain))
                .or(spill.map(|it| it.explain().to_owned())),
            waits_for,
            cover: wait.and_then(WaitCost::cover),
            counters: wait.map(|it| self.counters(it)).unwrap_or_default(),
            measured_cycles: measured.map(|it| it.cycles),
            hits: measured.map(|it| it.hits),
            stall_cycles: measured.and_then(|it| it.stall),
            idle_cycles: measured.and_then(|it| it.idle),
            source: SourceLine::of(program, id),
            ir_line: line
                .checked_sub(1)
                .and_then(|it| self.source_lines.get(it as usize))
                .copied()
                .filter(|&it| it > 0),
        })
    }

    fn counters(&self, wait: &WaitCost) -> Vec<CounterCost> {
        let describe = |it: &wavefence_cost::CounterCost| {
            let uses = it.slack.as_ref().map_or(&[][..], |slack| &slack.uses);
            let operation = |&id: &InstId| Operation {
                line: self.line(id),
                needed_by: uses.iter().find(|row| row.0 == id).map(|row| self.line(row.1)),
            };
            CounterCost {
                counter: it.counter.name().to_owned(),
                count: it.count,
                loosest: it.slack.as_ref().map(|slack| slack.loosest),
                completes: it.completes.iter().map(operation).collect(),
                youngest: it.youngest.map(|(id, cover)| Youngest {
                    line: self.line(id),
                    text: self.program.instruction_text(id),
                    cover,
                }),
                reason: it.explain(&|id| format!("line {}", self.line(id))),
            }
        };
        wait.counters.iter().map(describe).collect()
    }
}
