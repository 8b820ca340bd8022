//! The analysis of a whole program, as a series of short steps.

use std::collections::VecDeque;

use wavefence_machine::{Cfg, DescriptorField, Function, FunctionKind, InstId, Program};

use crate::eval::Tables;
use crate::judge::{Case, Evaluation, Judge};
use crate::kernel::Kernel;
use crate::kernel::effect::{Effects, Queue, is_barrier};
use crate::kernel::slice::{Criterion, Slice};
use crate::kernel::steps::StepKind;
use crate::launch::Environment;
use crate::lower::code::Code;
use crate::lower::lower;
use crate::picture::Recording;
use crate::report::{Coverage, Doubt, KernelReport, Obstacle, Outcome};
use crate::search::{Search, Subject};
use crate::shape::{self, Fit};
use crate::trace::AddressKind;
use crate::{GroupSize, Shape, ShapeSource, hints, limits};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// For the kernels that have no `reqd_workgroup_size`.
    pub group_size: Option<GroupSize>,
    /// Look for redundant barriers too.
    pub hints: bool,
    /// Keep the launches, for [`Outcome::access_map`] and its kin. Code with no shape is then followed too.
    pub records: bool,
    /// The instructions whose findings the author accepts. No barrier is offered for their races. Sorted.
    pub accepted: Vec<InstId>,
}

/// It borrows nothing, so it can be kept between steps, and dropped at any time.
pub struct Analysis {
    options: Options,
    next_function: usize,
    callees_synchronize: bool,
    current: Option<Box<Task>>,
    effort_left: u64,
    outcome: Outcome,
}

/// A kernel with its slice.
pub(crate) struct Prepared {
    pub kernel: Kernel,
    slice: Slice,
    pub code: Code,
    pub tables: Tables,
    accesses: Vec<InstId>,
    /// Whether one wave's accesses all take effect in the order in which they issue.
    keeps_order: bool,
}

/// The work on one kernel.
struct Task {
    function: usize,
    prepared: Prepared,
    /// The first is being tried.
    shapes: VecDeque<Shape>,
    environment: Environment,
    search: Search,
    judge: Option<Judge>,
    /// The report for the likeliest shape, if that has findings.
    suspect: Option<KernelReport>,
    effort: u64,
}

/// Runs the analysis to its end.
pub fn analyze(program: &Program, cfg: &Cfg, options: Options) -> Outcome {
    let mut analysis = Analysis::new(program, options);
    while analysis.step(program, cfg) {}
    analysis.finish()
}

impl Analysis {
    pub fn new(program: &Program, options: Options) -> Analysis {
        Analysis {
            options,
            next_function: 0,
            callees_synchronize: Effects::callees_synchronize(program),
            current: None,
            effort_left: limits::PROGRAM_EFFORT + limits::EFFORT_PER_INSTRUCTION * program.len() as u64,
            outcome: Outcome::default(),
        }
    }

    /// Prepares one kernel, runs one wave, or judges one launch. Returns false once there is nothing left to do. Each
    /// call must be given the same program.
    pub fn step(&mut self, program: &Program, cfg: &Cfg) -> bool {
        match self.current.take() {
            Some(mut task) => match task.step(program, &self.options) {
                None => self.current = Some(task),
                Some(report) => self.finish_kernel(*task, report),
            },
            None if self.next_function < program.functions.len() => {
                self.current = self.start_kernel(program, cfg, self.next_function);
                self.next_function += 1;
            }
            None => return false,
        }
        true
    }

    /// What has been found, once [`Analysis::step`] has returned false.
    pub fn finish(mut self) -> Outcome {
        let mut followed: Vec<_> =
            self.outcome.judged().flat_map(|kernel| &kernel.coverage.accesses).copied().collect();
        followed.sort_unstable();
        self.outcome.unfollowed.retain(|inst| followed.binary_search(inst).is_err());
        self.outcome.lacks_shape &= !self.outcome.unfollowed.is_empty();
        self.outcome
    }

    fn start_kernel(&mut self, program: &Program, cfg: &Cfg, index: usize) -> Option<Box<Task>> {
        let function = &program.functions[index];
        if is_copy_of_kernel(program, index) {
            return None;
        }
        let effects = Effects::new(program, function, self.callees_synchronize);
        let known = self.outcome.unfollowed.len();
        self.outcome.unfollowed.extend(effects.accesses(program, function));
        let mut transfers = program.control_transfers(function.start..function.end);
        let has_accesses = self.outcome.unfollowed.len() > known
            || (self.callees_synchronize && transfers.any(|row| row.1.flow() == wavefence_isa::Flow::Call));
        let wants_hints =
            || self.options.hints && function.ids().any(|id| program.form(id).is_some_and(is_barrier));
        if function.kind == FunctionKind::Callable
            || self.effort_left == 0
            || !(has_accesses || wants_hints())
        {
            return None;
        }
        let mut stated = Shape::stated(function, self.options.group_size);
        if stated.is_none() && function.descriptor.is_none() {
            self.outcome.lacks_shape |= has_accesses;
            stated = Some(Some(Shape::ASSUMED).filter(|_| self.options.records)?);
        }
        let mut prepared = Prepared::new(Kernel::new(program, cfg, function, effects)?, program);
        // What the entry does not lead to never runs.
        if prepared.kernel.graph.nodes.iter().all(|node| node.obstacle.is_none())
            && stated != Some(Shape::ASSUMED)
            && function.descriptor.is_some()
        {
            self.outcome.unfollowed.truncate(known);
        }
        let shapes = stated.map_or_else(|| prepared.plausible_shapes(function), |shape| vec![shape]);
        let environment = Environment::new(function, shapes[0].size);
        let search = Search::new(&environment);
        Some(Box::new(Task {
            function: index,
            prepared,
            shapes: shapes.into(),
            environment,
            search,
            judge: None,
            suspect: None,
            effort: 0,
        }))
    }

    fn finish_kernel(&mut self, task: Task, mut report: KernelReport) {
        self.effort_left = self.effort_left.saturating_sub(task.effort + task.prepared.tables.vectors.effort);
        if let Some(recording) = &mut report.recording {
            recording.prepared = Some(task.prepared);
        }
        self.outcome.kernels.push(report);
    }
}

/// Clang emits the body of an OpenCL kernel as a function too, and keeps that after it is inlined into the kernel.
pub(crate) fn is_copy_of_kernel(program: &Program, index: usize) -> bool {
    let name = |function: &Function| function.name.map(|label| program.label_name(label));
    let original =
        name(&program.functions[index]).and_then(|name| name.strip_prefix("__clang_ocl_kern_imp_"));
    let has_call = |it: &Function| {
        program.control_transfers(it.start..it.end).any(|row| row.1.flow() == wavefence_isa::Flow::Call)
    };
    let mut neighbours = program.functions.iter().skip(index.saturating_sub(1)).take(3);
    original.is_some() && neighbours.any(|it| name(it) == original && !has_call(it))
}

impl Prepared {
    fn new(kernel: Kernel, program: &Program) -> Prepared {
        let slice = Slice::new(&kernel, Criterion::Addresses);
        let (code, tables) = (lower(program, &kernel, &slice, Criterion::Addresses), Tables::new(&kernel));
        let (mut accesses, mut keeps_order) =
            (Vec::new(), kernel.graph.nodes.iter().all(|it| it.obstacle.is_none()));
        for step in &kernel.steps.all {
            if let StepKind::Access(effect) = step.kind {
                accesses.push(step.inst);
                keeps_order &= effect.queue.keeps_order_with(Queue::Lds);
            }
        }
        accesses.sort_unstable();
        accesses.dedup();
        Prepared { kernel, slice, code, tables, accesses, keeps_order }
    }

    fn plausible_shapes(&mut self, function: &Function) -> Vec<Shape> {
        let field = function.descriptor.as_ref().and_then(|it| it.get(DescriptorField::SystemVgprWorkitemId));
        let is_packed = function.target.has(wavefence_isa::Feature::PackedTid);
        let reads_y = field.is_some_and(|axes| axes > 0) && self.slice.is_live_at(0, u16::from(!is_packed));
        shape::plausible(function, reads_y, |size, declared| {
            let environment = &Environment::new(function, size);
            Fit::of(
                Subject { kernel: &self.kernel, code: &self.code, environment },
                &mut self.tables,
                declared,
            )
        })
    }
}

impl Task {
    /// Gives the report once there is one.
    fn step(&mut self, program: &Program, options: &Options) -> Option<KernelReport> {
        let Prepared { kernel, slice, code, tables, accesses, keeps_order } = &mut self.prepared;
        let subject = Subject { kernel, code, environment: &self.environment };
        if self.environment.waves() == 1 && *keeps_order && !options.records && !options.hints {
            let report = KernelReport::of_single_wave(self.function, self.shapes[0], accesses.clone());
            return self.choose(program, report);
        }
        if self.judge.is_none() {
            if self.search.step(subject, tables, accesses) {
                return None;
            }
            self.search.drop_overflows(self.environment.declared_lds());
        }
        let evaluation = Evaluation { program, subject, slice, tables };
        let mut case = Case { evaluation, search: &self.search, accepted: &options.accepted };
        let judge = self.judge.get_or_insert_with(|| Judge::new(&case, options.hints));
        let is_complete = self.search.reached.len() == accesses.len()
            && self.search.stop().is_none()
            && self.search.overflowing.is_empty()
            && !self.search.is_cut_short;
        if self.shapes[0].source != ShapeSource::Assumed && judge.step(&mut case, is_complete) {
            return None;
        }
        let judge = self.judge.take()?;
        if self.search.is_replay
            && judge.races.iter().all(|race| race.doubt.is_some())
            && judge.waits.is_empty()
        {
            self.search = Search::new(&self.environment);
            return None;
        }
        let report = self.report(program, judge, options.records);
        self.choose(program, report)
    }

    /// Findings stand only if every plausible shape has some. A single wave has no races, and is weaker evidence.
    fn choose(&mut self, program: &Program, report: KernelReport) -> Option<KernelReport> {
        self.shapes.pop_front();
        let is_certain = |report: &KernelReport| {
            report.races.iter().any(|race| race.doubt.is_none()) || !report.missing_waits.is_empty()
        };
        if !is_certain(&report) {
            let Some(mut suspect) = self.suspect.take().filter(|_| report.waves == 1) else {
                return Some(report);
            };
            for race in &mut suspect.races {
                (race.doubt, race.barrier) = (race.doubt.or(Some(Doubt::Shape)), None);
            }
            // The wait analysis keeps its doubts about these.
            let unsure = suspect
                .missing_waits
                .drain(..)
                .flat_map(|wait| wait.witness.accesses)
                .map(|access| access.inst);
            suspect.coverage.unsettled.extend(unsure);
            return Some(suspect);
        }
        let suspect = self.suspect.get_or_insert(report);
        let witnesses = suspect
            .races
            .iter()
            .map(|it| &it.witness)
            .chain(suspect.missing_waits.iter().map(|it| &it.witness));
        self.search = Search::replay(witnesses.map(|witness| &witness.launch));
        let Some(shape) = self.shapes.front() else { return self.suspect.take() };
        self.environment = Environment::new(&program.functions[self.function], shape.size);
        None
    }

    fn report(&mut self, program: &Program, judge: Judge, records: bool) -> KernelReport {
        self.effort += judge.effort();
        let (Prepared { kernel, accesses, .. }, search) = (&self.prepared, std::mem::take(&mut self.search));
        let with = |kind| judge.address_kinds.iter().filter(|row| row.1 == kind).map(|row| row.0).collect();
        let mut depend_on_arguments: Vec<_> = with(AddressKind::Argument);
        depend_on_arguments.extend(&search.overflowing);
        depend_on_arguments.sort_unstable();
        depend_on_arguments.dedup();
        let is_cut_short = search.is_cut_short || judge.is_cut_short;
        let coverage = Coverage {
            accesses: accesses.clone(),
            unreached: accesses.iter().copied().filter(|inst| !search.reached.contains(inst)).collect(),
            depend_on_data: with(AddressKind::Data),
            depend_on_arguments,
            unsettled: Vec::new(),
            stop: search
                .stop()
                .or(judge.stop)
                .or(is_cut_short.then_some((kernel.graph[0].start, Obstacle::Work))),
            has_flags: judge.has_flags(),
        };
        let redundant = judge
            .redundant
            .iter()
            .rev()
            .filter(|&&barrier| hints::holds_for_all_expansions(program, barrier, &judge.redundant))
            .map(|&barrier| hints::redundant_barrier(program, &kernel.graph, barrier));
        KernelReport {
            function: self.function,
            shape: self.shapes[0],
            waves: self.environment.waves(),
            launches: search.runs.len(),
            coverage,
            redundant_barriers: redundant.collect(),
            races: judge.races,
            missing_waits: judge.waits,
            recording: records.then(|| {
                let environment = Environment::new(&program.functions[self.function], self.environment.size);
                Box::new(Recording { prepared: None, environment, runs: search.runs })
            }),
        }
    }
}
