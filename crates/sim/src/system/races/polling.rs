//! What the race detector has to know of a whole kernel. A flag is read by a plain load, and a wave that comes late
//! reads it only once. So only the code around it shows what it is.

use std::ops::Range;

use wavefence_isa::operation::{AtomicFormula, MemoryKind};
use wavefence_isa::{Class, Event, Flow, Form, Operation, Target};
use wavefence_machine::modes::Banks;
use wavefence_machine::registers::{RegUnits, Use, gather};
use wavefence_machine::{Function, FunctionKind, InstId, Instruction, Program};

/// The instructions of a spin loop.
const LONGEST_LOOP: u32 = 48;

pub struct Traits {
    /// Whether it writes global memory. If not it is a sketch, all of whose reads are meant.
    pub(super) has_output: bool,
    pub(super) has_copies: bool,
    /// The loads and atomics that a short loop repeats with the same operands. Sorted.
    polls: Vec<InstId>,
    /// The short loops that repeat a compare-and-swap.
    retries: Vec<Range<InstId>>,
}

impl Traits {
    /// Other kernels do not count, since no wave gets to them.
    pub fn new(program: &Program, entry: &Function) -> Traits {
        let is_other_kernel = |it: &Function| it.kind == FunctionKind::Kernel && it.start != entry.start;
        let ids = program.functions.iter().filter(|it| !is_other_kernel(it)).flat_map(Function::ids);
        let mut traits =
            Traits { has_output: false, has_copies: false, polls: Vec::new(), retries: Vec::new() };
        for (id, form) in ids.filter_map(|id| Some((id, program.form(id)?))) {
            let event = form.usual_event();
            let is_lds = event == Some(Event::Lds);
            let own = program.instruction(id).and_then(|inst| form.event(inst.modifiers));
            traits.has_copies |= matches!(own, Some(Event::LdsDma | Event::AsyncLoad | Event::AsyncStore));
            traits.has_output |= event == Some(Event::AsyncStore)
                || (!is_lds && !form.is(Class::Scratch) && (form.is(Class::Store) || form.is(Class::Atomic)));
            if matches!(form.flow(), Flow::Branch | Flow::ConditionalBranch)
                && let Some(head) = program.destination(id).and_then(|label| program.position(label))
                && id.0.checked_sub(head.0).is_some_and(|len| len < LONGEST_LOOP)
            {
                traits.polls.extend(polls_in(program, &entry.target, head, id));
                let mut body = (head.0..id.0).filter_map(|id| program.form(InstId(id)));
                traits.retries.extend(body.any(is_compare_swap).then_some(head..id));
            }
        }
        traits.polls.sort_unstable();
        traits
    }

    pub(super) fn has_spin_loop(&self) -> bool {
        !self.polls.is_empty()
    }

    pub(super) fn retries_at(&self, inst: InstId) -> bool {
        self.retries.iter().any(|body| body.contains(&inst))
    }

    pub(super) fn polls(&self, inst: InstId) -> bool {
        self.polls.binary_search(&inst).is_ok()
    }
}

pub(super) fn is_compare_swap(form: Form) -> bool {
    use AtomicFormula::{CompareSwap, CompareSwapReversed};
    matches!(form.operation(), Operation::Memory(it) if matches!(it.kind, MemoryKind::Atomic(CompareSwap | CompareSwapReversed, _)))
}

fn polls_in(program: &Program, target: &Target, head: InstId, last: InstId) -> Vec<InstId> {
    let with_uses = |id| {
        let (inst, mut uses) = (program.instruction(id)?, Vec::new());
        gather(&inst, Banks::ZERO, target, &mut uses);
        uses.retain(|it| !it.units.overlaps(RegUnits::EXEC));
        Some((id, inst, uses))
    };
    let body: Vec<(InstId, Instruction, Vec<Use>)> =
        (head.0..last.0).map(InstId).filter_map(with_uses).collect();
    let is_access = |inst: &Instruction| inst.form.is(Class::Load) || inst.form.is(Class::Atomic);
    let works = |inst: &Instruction| {
        inst.form.is(Class::BarrierWait) || (inst.form.is(Class::Store) && !inst.form.is(Class::Atomic))
    };
    if body.iter().any(|row| works(&row.1)) {
        return Vec::new();
    }
    let writers = |read: Use| {
        body.iter().filter(move |row| row.2.iter().any(|it| it.access.writes() && it.overlaps(&read)))
    };
    let reads = |uses: &[Use]| uses.iter().copied().filter(|it| it.access.reads()).collect::<Vec<_>>();
    // A compiler may set an operand anew in each trip, from what the loop leaves alone.
    let is_invariant = |poll: InstId, read: Use| {
        let mut others = writers(read).filter(|row| row.0 != poll).peekable();
        (others.peek().is_some() || writers(read).next().is_none())
            && others.all(|row| reads(&row.2).into_iter().all(|it| writers(it).next().is_none()))
    };
    let accesses = body.iter().filter(|row| is_access(&row.1) && !row.1.form.is(Class::Scratch));
    accesses
        .filter(|row| reads(&row.2).into_iter().all(|it| is_invariant(row.0, it)))
        .map(|row| row.0)
        .collect()
}
