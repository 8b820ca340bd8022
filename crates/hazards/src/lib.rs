//! Wait states: the hazards that no counter covers, and that only distance or a special instruction cures.
//!
//! Each [`Row`](table::Row) of the table names two kinds of instruction and what must lie between
//! them. For each instruction of the second kind, every path that leads to it is searched backwards
//! for one of the first. Instructions are taken in the order of the text, and each cure counts for
//! those that follow, so curing all that is found leaves nothing to find.
//!
//! A call, and anything that could not be read, is taken to last long enough for everything.

mod errata;
mod explain;
mod gfx10;
mod kinds;
mod matrix;
mod mitigation;
mod scalars;
mod table;
pub mod wmma;

use enumset::EnumSet;
use rustc_hash::FxHashMap;
use wavefence_isa::{Counter, Feature, RegRange, Target, Wait};
use wavefence_machine::{BlockId, Cfg, FunctionKind, InstId, Instruction, Program};

pub use explain::Erratum;
use kinds::{Kind, Kinds, Steps};
pub use mitigation::{AluField, EXPORTING_PRIORITY, Mitigation, Padding};
pub use mitigation::{MOST_TENSORS, NOP, longest_nop};
use table::{Clock, Row, Support};
use wavefence_dataflow::Order;
use wavefence_dataflow::TooComplex;
use wavefence_machine::registers::Use;

/// The most instructions that are searched for most hazards that time alone does not end.
const LONGEST_SEARCH: u32 = 1024;
/// About a second of work.
const MOST_EFFORT: u64 = 300_000_000;

/// The kinds of the last instruction, of the last two, and so on as far as most rows reach.
type Recent = [Kinds; 6];

/// An instruction that follows another too closely.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub consumer: InstId,
    /// Absent where it is not known which of several it is.
    pub producer: Option<InstId>,
    pub register: Option<RegRange>,
    /// How many must lie between the two, where the cure is to add more.
    pub needed: u8,
    pub mitigation: Mitigation,
    /// The hardware's reason.
    pub why: &'static str,
    /// Whether the references disagree on the need for it.
    pub is_doubtful: bool,
    pub erratum: Option<Erratum>,
}

/// What is taken to be different from the program as it stands.
#[derive(Clone, Copy, Default)]
pub struct Assumptions<'a> {
    /// Waits before instructions, each with whether it is an instruction of its own.
    pub waits: &'a [(InstId, Wait, bool)],
    pub removed: &'a [InstId],
    /// Those whose shortfalls get no cure. Sorted.
    pub accepted: &'a [InstId],
    /// The code is being compiled, and is not pasted text.
    pub is_compiled: bool,
    /// It is being compiled, or is a text that LLVM wrote.
    pub is_by_compiler: bool,
    pub mitigates_doubtful: bool,
}

/// Keeps its memory from one program to the next.
#[derive(Debug, Default)]
pub struct HazardRecognizer {
    steps: Steps,
    rows: Vec<&'static Row>,
    /// What the rows were chosen for: a target, whether it replays, and whether LLVM's rules hold.
    chosen_for: Option<(Target, bool, bool)>,
    /// The kinds of instruction in all programs so far. No other kind needs a row.
    present: Kinds,
    added: FxHashMap<InstId, Added>,
    walk: Walk,
    scalars: scalars::Solver,
    /// In the order of their consumers.
    pub violations: Vec<Violation>,
    /// The removed instructions that lie within a shortfall.
    pub missed: Vec<InstId>,
}

/// The instructions that are taken to stand before one of the program's.
#[derive(Clone, Copy, Debug, Default)]
struct Added {
    kinds: Kinds,
    states: u8,
    vector_instructions: u8,
    settled: EnumSet<Counter>,
}

#[derive(Debug, Default)]
struct Walk {
    /// A block, where the search enters it from below, the clock, and the length of `between`.
    paths: Vec<(BlockId, InstId, u8, usize)>,
    between: Vec<InstId>,
    /// For each block, the last search that reached its end, and the clock then.
    seen: Vec<(u32, u8)>,
    number: u32,
    effort: u64,
    first_uses: Vec<Use>,
    second_uses: Vec<Use>,
    /// The instruction that `second_uses` are of.
    gathered: Option<InstId>,
}

/// Two instructions that a row may apply to.
pub(crate) struct Pair<'a> {
    program: &'a Program,
    steps: &'a Steps,
    target: &'a Target,
    row: &'a Row,
    first: Side<'a>,
    second: Side<'a>,
    /// From the second back to the first.
    between: &'a [InstId],
}

#[derive(Clone, Copy)]
struct Side<'a> {
    id: InstId,
    inst: Instruction<'a>,
    kinds: Kinds,
    uses: &'a [Use],
    /// The one among them that links it to the other side.
    link: Use,
}

impl HazardRecognizer {
    pub fn run(
        &mut self,
        program: &Program,
        cfg: &Cfg,
        order: &Order,
        assumptions: Assumptions,
    ) -> Result<(), TooComplex> {
        self.violations.clear();
        self.missed.clear();
        self.added.clear();
        (self.walk.effort, self.walk.gathered) = (0, None);
        let present = self.present | self.steps.fill(program);
        if std::mem::replace(&mut self.present, present) != present {
            self.chosen_for = None;
        }
        for &id in assumptions.removed {
            self.steps[id].kinds = Kind::Absent.into();
        }
        self.added.reserve(assumptions.waits.len());
        for (id, wait, is_new) in assumptions.waits.iter().filter(|wait| wait.0 < program.end()) {
            self.add(*id, kinds::of_wait(wait), (*is_new).into()).settled |= kinds::settled_by(wait);
        }
        for function in program.functions.iter().filter(|function| function.start < function.end) {
            let target = &function.target;
            // A code object must run in every mode that it does not rule out. Graphics has no XNACK.
            let is_whole = match function.kind {
                FunctionKind::Kernel | FunctionKind::Callable => true,
                FunctionKind::Shader | FunctionKind::Fragment => assumptions.is_compiled,
            };
            let replays = target.may_replay() && (is_whole || target.has(Feature::Xnack));
            let purpose = Some((*target, replays, assumptions.is_by_compiler));
            if std::mem::replace(&mut self.chosen_for, purpose) != purpose {
                let can_apply = |row: &&Row| {
                    !row.first.is_disjoint(present) && !row.second.is_disjoint(present) && (row.on)(target)
                };
                self.rows.clear();
                let is_held = |row: &&Row| {
                    (replays || !row.needs_replay)
                        && (assumptions.is_by_compiler || row.support != Support::LlvmAlone)
                };
                self.rows.extend(table::rows().filter(can_apply).filter(is_held));
            }
            let seconds = self.rows.iter().fold(Kinds::new(), |kinds, row| kinds | row.second);
            let mut block = cfg.block_of(function.start);
            let mut recent = self.recent_before(block, cfg, order);
            for id in function.ids() {
                if cfg[block].end == id {
                    block.0 += 1;
                    recent = self.recent_before(block, cfg, order);
                }
                let kinds = self.steps[id].kinds;
                if !kinds.is_disjoint(seconds) {
                    self.examine(&Scene { program, cfg, order, target, assumptions }, block, id, &recent)?;
                }
                recent = std::array::from_fn(|back| {
                    kinds | back.checked_sub(1).map_or(Kinds::new(), |back| recent[back])
                });
            }
        }
        if self.scalars.run(program, cfg, order, &self.steps, assumptions, &mut self.violations) {
            mitigation::merge(&mut self.violations);
        }
        Ok(())
    }

    /// On any path. What lies before the blocks that lead to this one may be anything.
    fn recent_before(&self, block: BlockId, cfg: &Cfg, order: &Order) -> Recent {
        let mut recent = Recent::default();
        for from in order.predecessors(block).take_while(|_| !self.rows.is_empty()) {
            let (mut ids, mut kinds) = (cfg[from].ids(), Kinds::new());
            for seen in &mut recent {
                kinds |= ids.next_back().map_or(Kinds::all(), |id| self.steps[id].kinds);
                *seen |= kinds;
            }
        }
        recent
    }

    fn add(&mut self, before: InstId, kinds: Kinds, count: u8) -> &mut Added {
        self.steps[before].kinds |= Kind::Padded;
        let added = self.added.entry(before).or_default();
        added.kinds |= kinds;
        added.states = added.states.saturating_add(count);
        added.vector_instructions += if kinds.contains(Kind::Valu) { count } else { 0 };
        added
    }

    #[inline]
    fn examine(
        &mut self,
        scene: &Scene,
        block: BlockId,
        id: InstId,
        recent: &Recent,
    ) -> Result<(), TooComplex> {
        let kinds = self.steps[id].kinds;
        for index in 0..self.rows.len() {
            let row = self.rows[index];
            if kinds.is_disjoint(row.second) || self.is_out_of_reach(row, recent, scene.cfg, block, id) {
                continue;
            }
            let found = self.search(*scene, row, block, id);
            if self.walk.effort > MOST_EFFORT {
                return Err(TooComplex);
            }
            let Some(violation) = found else { continue };
            let is_cured = scene.assumptions.removed.is_empty()
                && scene.assumptions.accepted.binary_search(&id).is_err();
            // What follows must not count on a cure that `--certain-only` leaves out.
            let is_cured = is_cured && (scene.assumptions.mitigates_doubtful || !violation.is_doubtful);
            if is_cured {
                self.add(id, violation.mitigation.kinds(), violation.mitigation.states());
            }
            let own = self.violations.iter_mut().rev().take_while(|other| other.consumer == id);
            let mut own = own.filter(|other| {
                other.is_doubtful == violation.is_doubtful || scene.assumptions.mitigates_doubtful
            });
            match own.find_map(|other| Some((other.mitigation.with(violation.mitigation, is_cured)?, other)))
            {
                Some((mitigation, other)) if is_cured || mitigation != other.mitigation => {
                    *other = Violation { mitigation, ..violation }
                }
                Some(_) => {}
                None => self.violations.push(violation),
            }
        }
        Ok(())
    }

    /// The common case: the row's whole reach holds nothing of its first kind.
    #[inline]
    fn is_out_of_reach(&self, row: &Row, recent: &Recent, cfg: &Cfg, block: BlockId, id: InstId) -> bool {
        let Clock::States = row.clock else { return false };
        let stops = row.first | Kind::Absent;
        if let Some(kinds) = recent.get(usize::from(row.most).wrapping_sub(1)) {
            return kinds.is_disjoint(stops);
        }
        let start = id.0.checked_sub(row.most.into()).filter(|&start| start >= cfg[block].start.0);
        start.is_some_and(|start| (start..id.0).all(|id| self.steps[InstId(id)].kinds.is_disjoint(stops)))
    }

    /// The worst shortfall of one row at one instruction, over all paths.
    fn search(
        &mut self,
        scene: Scene,
        row: &'static Row,
        block: BlockId,
        consumer: InstId,
    ) -> Option<Violation> {
        let HazardRecognizer { steps, added, walk, missed, .. } = self;
        let ends = row.ends | Kind::Unknown;
        // The clock after what is added before an instruction, unless that ends the hazard.
        let pass_added = |id: InstId, clock: u8| {
            let added = if steps[id].kinds.contains(Kind::Padded) { added[&id] } else { Added::default() };
            let clock = clock.saturating_add(match row.clock {
                Clock::States => added.states,
                Clock::Only(Kind::Valu) => added.vector_instructions,
                Clock::Only(_) | Clock::Stopped => 0,
            });
            let goes_on = added.kinds.is_disjoint(ends) && added.settled.is_disjoint(row.settled_on);
            (clock < row.most && goes_on).then_some(clock)
        };
        let settles = |id: InstId| {
            let wait = || {
                let inst = scene.program.instruction(id)?;
                inst.form.wait(inst.operands, scene.target)
            };
            !row.settled_on.is_empty()
                && steps[id].kinds.contains(Kind::Wait)
                && wait().is_some_and(|wait| !kinds::settled_by(&wait).is_disjoint(row.settled_on))
        };
        walk.seen.resize(walk.seen.len().max(scene.cfg.blocks.len()), (0, 0));
        walk.number += 1;
        walk.paths.clear();
        walk.paths.push((block, consumer, pass_added(consumer, 0)?, 0));
        let (mut worst, give_up) = (None::<(u8, Violation)>, walk.effort + u64::from(row.reach));
        'paths: while let Some((block, end, mut clock, len)) = walk.paths.pop() {
            walk.between.truncate(len);
            for id in (scene.cfg[block].start.0..end.0).rev().map(InstId) {
                walk.effort += 1;
                let kinds = steps[id].kinds;
                if !kinds.is_disjoint(row.first)
                    && let Some(Spacing { needed, link, erratum }) =
                        walk.needed(scene, steps, row, id, consumer)
                    && needed > clock
                {
                    missed.extend(walk.between.iter().filter(|&&id| steps[id].kinds.contains(Kind::Absent)));
                    if worst.as_ref().is_none_or(|worst| worst.0 < needed - clock) {
                        let mitigation = row.mitigation.sized(needed - clock, &walk.second_uses);
                        let violation = Violation {
                            consumer,
                            producer: Some(id),
                            register: link,
                            needed,
                            mitigation,
                            why: row.why,
                            erratum,
                            is_doubtful: match row.support {
                                Support::Disputed => !scene.assumptions.is_by_compiler,
                                Support::Unsettled => !scene.assumptions.is_compiled,
                                Support::Agreed | Support::LlvmAlone => false,
                            },
                        };
                        worst = Some((needed - clock, violation));
                    }
                }
                let tick = match row.clock {
                    Clock::States => steps[id].states(),
                    Clock::Only(kind) => kinds.contains(kind).into(),
                    Clock::Stopped => 0,
                };
                match pass_added(id, clock.saturating_add(tick)) {
                    Some(later) if kinds.is_disjoint(ends) && !settles(id) && walk.effort < give_up => {
                        clock = later
                    }
                    _ => continue 'paths,
                }
                walk.between.push(id);
            }
            for from in scene.order.predecessors(block).take(LONGEST_SEARCH as usize) {
                walk.effort += 1;
                let seen = &mut walk.seen[from.index()];
                if seen.0 != walk.number || seen.1 > clock {
                    *seen = (walk.number, clock);
                    walk.paths.push((from, scene.cfg[from].end, clock, walk.between.len()));
                }
            }
        }
        worst.map(|worst| worst.1)
    }
}

#[derive(Clone, Copy)]
struct Scene<'a> {
    program: &'a Program,
    cfg: &'a Cfg,
    order: &'a Order,
    target: &'a Target,
    assumptions: Assumptions<'a>,
}

/// How far apart a row wants two instructions.
struct Spacing {
    needed: u8,
    /// The register that they share.
    link: Option<RegRange>,
    erratum: Option<Erratum>,
}

impl Walk {
    fn needed(
        &mut self,
        scene: Scene,
        steps: &Steps,
        row: &Row,
        first: InstId,
        second: InstId,
    ) -> Option<Spacing> {
        let Scene { program, target, .. } = scene;
        if self.gathered.replace(second) != Some(second) {
            steps.gather(program, target, second, &mut self.second_uses);
        }
        if let Some(link) = &row.link {
            let may_link =
                |it: &Use| (link.second)(it) && (!link.is_result || steps[first].results.overlaps(it.units));
            self.second_uses.iter().any(may_link).then_some(())?;
        }
        self.effort += 8;
        steps.gather(program, target, first, &mut self.first_uses);
        let side = |id: InstId, uses| {
            Some(Side { id, inst: program.instruction(id)?, kinds: steps[id].kinds, uses, link: Use::NONE })
        };
        let (first, second) = (side(first, &self.first_uses)?, side(second, &self.second_uses)?);
        let mut pair = Pair { program, steps, target, row, first, second, between: &self.between };
        let states = |pair: &Pair| row.states.map_or(row.most, |states| states(pair));
        let erratum = row.erratum.and_then(|erratum| erratum(&pair));
        let Some(link) = &row.link else {
            return Some(Spacing { needed: states(&pair), link: None, erratum });
        };
        let mut most = None::<(u8, Option<RegRange>)>;
        for &a in first.uses.iter().filter(|it| (link.first)(it)) {
            for &b in second.uses.iter().filter(|it| (link.second)(it) && it.overlaps(&a)) {
                (pair.first.link, pair.second.link) = (a, b);
                most = most.max(Some((states(&pair), Some(a.units.shared_with(b.units)))));
            }
        }
        most.map(|(needed, link)| Spacing { needed, link, erratum })
    }
}

impl Pair<'_> {
    fn kinds_between(&self) -> impl Iterator<Item = Kinds> {
        self.between.iter().map(|&id| self.steps[id].kinds)
    }

    /// Whether the first is counted by a counter that settles the row. Anything that none counts is taken for a load.
    fn is_first_counted(&self) -> bool {
        let inst = self.first.inst;
        let counters = inst.form.event(inst.modifiers).map(|event| self.target.counters_for(event));
        let counters = counters.filter(|it| !it.is_empty()).unwrap_or(self.target.load_counter().into());
        !counters.is_disjoint(self.row.settled_on)
    }

    fn count_between(&self, kind: Kind) -> usize {
        self.kinds_between().filter(|kinds| kinds.contains(kind)).count()
    }
}
