//! How an instruction is waited for, and what a wait waits for.

use serde::{Deserialize, Serialize};
use wavefence_isa::{
    Class, Counter, Event, Feature, Form, Generation, Modifier, Modifiers, Opcode, Target, Wait,
};

use crate::modifier::returning_modifier;
use crate::words::listed;

/// One way in which an instruction completes. A mnemonic has several where a modifier decides.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Completion {
    /// Such as "with glc". Absent for the instruction as it is usually written.
    pub case: Option<String>,
    pub counters: Vec<String>,
    /// Whether a count above 0 can prove it complete.
    pub in_order: bool,
    /// The instructions that wait until it is complete, whatever else is pending.
    pub wait: Vec<String>,
    pub note: String,
}

impl Completion {
    /// `None` for an instruction that is done when it has issued.
    pub fn of(form: Form, modifiers: &Modifiers, target: &Target) -> Option<Completion> {
        Some(Completion::of_event(form, form.event(modifiers)?, target))
    }

    fn of_event(form: Form, event: Event, target: &Target) -> Completion {
        let counters = target.counters_for(event);
        let mut wait = Wait::default();
        counters.iter().for_each(|counter| wait.tighten(counter, 0));
        let (in_order, order) = order(event, target);
        Completion {
            case: None,
            counters: counters.iter().map(|counter| counter.name().into()).collect(),
            in_order,
            wait: wait.lines(target).iter().map(|line| line.text(target)).collect(),
            note: [order].into_iter().chain(held_sources(form, event, target)).collect::<Vec<_>>().join(" "),
        }
    }

    /// "with glc: vmcnt, in order"
    pub fn summary(&self) -> String {
        let case = self.case.as_ref().map(|case| format!("{case}: ")).unwrap_or_default();
        let order = if self.in_order { "in order" } else { "out of order" };
        match self.counters.as_slice() {
            [] => format!("{case}no counter"),
            counters => format!("{case}{}, {order}", listed(counters, "and")),
        }
    }
}

/// Each event that the mnemonic can start, with a form that starts it. The usual one is first.
pub(crate) fn events(opcode: Opcode, target: &Target) -> Vec<(Event, Form)> {
    let mut events: Vec<(Event, Form)> = Vec::new();
    for form in opcode.forms(target) {
        let on_gds =
            (form.modifiers().contains(Modifier::Gds) && target.has(Feature::Gds)).then_some(Event::Gds);
        for event in form.event(&Modifiers::NONE).into_iter().chain(on_gds) {
            if events.iter().all(|known| known.0 != event) {
                events.push((event, form));
            }
        }
    }
    events.sort_by_key(|&(event, form)| chosen_by(event, form).is_some());
    events
}

pub(crate) fn completions(opcode: Opcode, target: &Target) -> Vec<Completion> {
    let events = events(opcode, target);
    let completion = |&(event, form): &(Event, Form)| Completion {
        case: chosen_by(event, form).filter(|_| events.len() > 1).map(|modifier| format!("with {modifier}")),
        ..Completion::of_event(form, event, target)
    };
    events.iter().map(completion).collect()
}

/// The modifier that makes a form start this event.
fn chosen_by(event: Event, form: Form) -> Option<&'static str> {
    match event {
        Event::Gds => Some("gds"),
        Event::LdsDma if form.required_modifiers().contains(Modifier::Lds) => Some("lds"),
        _ => returning_modifier(form),
    }
}

/// Whether the event completes in order, and with what.
pub(crate) fn order(event: Event, target: &Target) -> (bool, &'static str) {
    use Event::*;
    let (counts_stores_apart, is_split) =
        (target.counts_stores_apart(), target.lds_counter() != target.scalar_counter());
    match event {
        VectorLoad | VectorStore | ScratchStore | Sample | Bvh | Invalidate | WriteBack
            if !counts_stores_apart =>
        {
            (true, "Vector loads and stores complete in one order, unless a flat access is pending.")
        }
        VectorLoad | Invalidate => {
            (true, "It keeps its order with other vector loads. Stores have another counter.")
        }
        VectorStore | WriteBack => {
            (true, "It keeps its order with other vector stores, apart from those to scratch.")
        }
        ScratchStore => (
            true,
            "It keeps its order with other scratch stores, but LLVM does not rely on that with other stores.",
        ),
        Sample | Bvh if is_split => {
            (true, "It keeps its order with others of its kind, which have this counter to themselves.")
        }
        Sample | Bvh => (
            true,
            "It lowers the counter in order with vector loads, but may write its registers out of order with them.",
        ),
        FlatLoad | FlatStore if counts_stores_apart => {
            (true, "The address may be in memory or in LDS, so it needs both counters.")
        }
        FlatLoad | FlatStore => (
            false,
            "The address may be in memory or in LDS, so it needs both counters. While it is pending, only a wait for 0 proves anything on either.",
        ),
        Lds if is_split => (true, "It keeps its order with other LDS operations."),
        Lds => (
            true,
            "It keeps its order with other LDS operations. Scalar loads and messages share the counter, and do not.",
        ),
        Gds => (
            true,
            "It keeps its order only with other GDS operations. expcnt says when its registers have been read.",
        ),
        ScalarLoad | ScalarStore => {
            (false, "Scalar memory completes in any order, so only a wait for 0 proves it complete.")
        }
        Message | MessageReturn => (true, "It keeps its order only with other messages."),
        BarrierIsFirst => (false, "SCC is written late. A wait for the same barrier also proves it ready."),
        Export => (
            true,
            "It keeps its order only with exports of its own group: positions, parameters or the rest. The counter says when its registers have been read.",
        ),
        LdsParameter => (
            true,
            "It keeps its order with other parameter loads. The wait_exp field of v_interp_* can wait for it.",
        ),
        LdsDma => {
            (true, "It writes LDS, yet completes as a vector load and does not raise the counter of LDS.")
        }
        LdsDmaStore => (true, "It reads LDS, yet completes as a vector store."),
        AsyncLoad | AsyncBarrier => {
            (true, "It keeps its order with asynchronous loads, but not with asynchronous stores.")
        }
        AsyncStore => (true, "It keeps its order with asynchronous stores, but not with asynchronous loads."),
        TensorLoad | TensorStore => (true, "It keeps its order with the wave's other tensor copies."),
        UncountedInvalidate => {
            (false, "LLVM counts it on no counter. Wait for the acquiring load before it.")
        }
        Prefetch => (false, "It has no result to wait for."),
    }
}

/// Where an instruction's source registers stay in use after it has issued.
fn held_sources(form: Form, event: Event, target: &Target) -> Option<&'static str> {
    let is_translated = matches!(event, Event::VectorLoad | Event::VectorStore | Event::ScratchStore)
        || matches!(event, Event::FlatLoad | Event::FlatStore)
        || (form.is(Class::Smem) && form.is(Class::Load));
    let sends_data = (form.is(Class::Buffer) || form.is(Class::Image))
        && (form.is(Class::Store) || form.is(Class::Atomic));
    if target.has(Feature::WaitXcnt) && is_translated {
        Some(
            "It may be replayed until its address is translated, so wait on xcnt before overwriting its sources.",
        )
    } else {
        (target.stores_hold_data() && sends_data)
            .then_some("Wait on expcnt before overwriting its data registers.")
    }
}

/// What a counter counts on the target.
pub fn counter_meaning(counter: Counter, target: &Target) -> &'static str {
    match (counter, target.generation) {
        (Counter::Vm, _) if target.counts_stores_apart() => {
            "vector loads, samples and atomics that return a value"
        }
        (Counter::Vm, _) => "vector loads, stores and atomics",
        (Counter::Vs | Counter::Store, _) => "vector stores and atomics that return nothing",
        (Counter::Load, _) => "vector loads and atomics that return a value",
        (Counter::Exp, Generation::Gfx6) => {
            "exports, GDS operations and stores whose data is still to be read"
        }
        (Counter::Exp, _) if target.has(Feature::Gfx90aInsts) => {
            "global wave sync operations whose data is still to be read"
        }
        (Counter::Exp, Generation::Gfx11) => "exports, GDS operations and LDS parameter loads",
        (Counter::Exp, Generation::Gfx12 | Generation::Gfx13) => "exports and LDS parameter loads",
        (Counter::Exp, Generation::Gfx7 | Generation::Gfx8 | Generation::Gfx9 | Generation::Gfx10) => {
            "exports and GDS operations whose data is still to be read"
        }
        (Counter::Lgkm, _) if !target.has(Feature::Gds) => {
            "LDS operations, scalar memory operations and messages"
        }
        (Counter::Lgkm, _) => "LDS and GDS operations, scalar memory operations and messages",
        (Counter::Sample, _) => "image samples and gathers",
        (Counter::Bvh, _) => "ray intersections",
        (Counter::Ds, _) => "LDS operations",
        (Counter::Km, _) => "scalar memory operations and messages",
        (Counter::X, _) => "memory operations whose address is still to be translated",
        (Counter::Async, _) => "asynchronous copies between memory and LDS",
        (Counter::Tensor, _) => "tensor copies",
        (Counter::VaVdst, _) => "vector ALU results still to be written (in expert scheduling mode)",
        (Counter::VmVsrc, _) => {
            "memory operations whose VGPRs are still to be read (in expert scheduling mode)"
        }
    }
}

/// Each count of a wait, in symbols and in words: "dscnt(0)", and "waits for all LDS operations".
pub fn explain_wait(wait: &Wait, target: &Target) -> Vec<(String, String)> {
    let row = |(counter, count): (Counter, u8)| {
        let what = counter_meaning(counter, target);
        let words = match count {
            0 => format!("waits for all {what}"),
            _ => format!("lets {count} stay outstanding, of the {what}"),
        };
        (format!("{}({count})", counter.name()), words)
    };
    wait.iter().map(row).collect()
}

/// Every counter that the mnemonic raises as it is usually written, or as an atomic that returns.
pub(crate) fn counter_names(opcode: Opcode, target: &Target) -> Vec<String> {
    opcode.counters(target).iter().map(|counter| counter.name().into()).collect()
}
