//! Which `atomicrmw` is one instruction, as llc decides it, and what would make the others so.

use enumset::{EnumSet, EnumSetType};
use wavefence_ir::{AtomicOp, Inst, SyncScope, TypeId};
use wavefence_isa::{Feature, Opcode};
use wavefence_text::{Edit, Span, Suggestion};

use super::Update;
use crate::build::{Builder, MemoryUnit};
use crate::reason::Reason;
use crate::select::{Selector, space};

/// What the source says of an atomic, and the hardware cannot know.
#[derive(Debug, EnumSetType)]
pub enum Promise {
    CoarseGrained,
    NotRemote,
    /// Its scope is the agent, or narrower.
    OneAgent,
    MayFlush,
}

const METADATA: [(Promise, &str); 3] = [
    (Promise::CoarseGrained, "amdgpu.no.fine.grained.memory"),
    (Promise::NotRemote, "amdgpu.no.remote.memory"),
    (Promise::MayFlush, "amdgpu.ignore.denormal.mode"),
];

/// An instruction, and whether it must be asked for the old value.
#[derive(Clone, Copy)]
pub struct Native {
    pub opcode: Opcode,
    pub returns: bool,
}

pub fn replacing(span: Span, text: String) -> Edit {
    Edit { start: span.start, end: span.end, text }
}

pub fn attaching(inst: &Inst, attachment: &str) -> Edit {
    replacing(Span { start: inst.span.end, ..inst.span }, format!(", !{attachment}"))
}

impl Builder<'_> {
    /// The instruction of a unit. Outside LDS its name ends in one of `endings`.
    pub(super) fn atomic_named(
        &mut self,
        unit: MemoryUnit,
        endings: &[&str],
        shared: [&str; 2],
        returns: bool,
    ) -> Option<Opcode> {
        let mut offered =
            |parts: &[&str]| Opcode::named(&parts.concat()).filter(|&opcode| self.offers(opcode));
        let prefix = match unit {
            MemoryUnit::Shared => {
                return offered(&["ds_", shared[0], if returns { "_rtn_" } else { "_" }, shared[1]]);
            }
            MemoryUnit::Flat => "flat_atomic_",
            MemoryUnit::Global => "global_atomic_",
            MemoryUnit::Buffer | MemoryUnit::Scratch => "buffer_atomic_",
        };
        endings.iter().find_map(|ending| offered(&[prefix, ending]))
    }
}

impl Selector<'_, '_> {
    /// Reads the metadata and the scope.
    pub(super) fn promises(&mut self, inst: &Inst, scope: SyncScope) -> EnumSet<Promise> {
        let mut promises = EnumSet::empty();
        for attachment in &self.module[inst.attachments] {
            promises.extend(METADATA.iter().filter(|row| row.1 == attachment.name).map(|row| row.0));
            // Its newer name is for every target.
            promises.extend((attachment.name == "atomic.ignore.denormal.mode").then_some(Promise::MayFlush));
        }
        if !matches!(self.module.scope_name(scope), "" | "one-as") {
            promises |= Promise::OneAgent;
        }
        let unsafe_atomics = self.module.attribute(self.function.attributes, "amdgpu-unsafe-fp-atomics");
        if self.frame.modes.denormals_32 == 0 || unsafe_atomics == Some("true") {
            promises |= Promise::MayFlush;
        }
        promises
    }

    /// The instruction that a unit has for an update, whether or not it is safe to use.
    pub(super) fn native(&mut self, update: &Update, unit: MemoryUnit) -> Option<Native> {
        use AtomicOp::*;
        let (op, types) = (update.op, &self.module.types);
        let (element, count) = (types.scalar(update.ty), types.vector_len(update.ty).unwrap_or(1));
        let width = [4, 8].iter().position(|&bytes| bytes == update.bytes)?;
        let integer = |endings: &'static [&str; 2], stem, types: [&'static str; 2]| {
            (&endings[width..=width], [stem, types[width]])
        };
        let [bits, signed, unsigned] = [["b32", "b64"], ["i32", "i64"], ["u32", "u64"]];
        let (endings, shared): (&[&str], _) = match (op, element, count) {
            // As in llc, only a vector of floats has an instruction.
            _ if types.vector_len(update.ty).is_some() && !op.is_float() => return None,
            (Xchg, ..) => integer(&["swap", "swap_x2"], "wrxchg", bits),
            (Add, ..) => integer(&["add", "add_x2"], "add", unsigned),
            (Sub, ..) => integer(&["sub", "sub_x2"], "sub", unsigned),
            (And, ..) => integer(&["and", "and_x2"], "and", bits),
            (Or, ..) => integer(&["or", "or_x2"], "or", bits),
            (Xor, ..) => integer(&["xor", "xor_x2"], "xor", bits),
            (Max, ..) => integer(&["smax", "smax_x2"], "max", signed),
            (Min, ..) => integer(&["smin", "smin_x2"], "min", signed),
            (UMax, ..) => integer(&["umax", "umax_x2"], "max", unsigned),
            (UMin, ..) => integer(&["umin", "umin_x2"], "min", unsigned),
            (UIncWrap, ..) => integer(&["inc", "inc_x2"], "inc", unsigned),
            (UDecWrap, ..) => integer(&["dec", "dec_x2"], "dec", unsigned),
            (USubCond, TypeId::I32, _) => (&["cond_sub_u32"], ["cond_sub", "u32"]),
            (USubSat, TypeId::I32, _) => (&["sub_clamp_u32", "csub_u32", "csub"], ["sub_clamp", "u32"]),
            (FAdd, TypeId::FLOAT, 1) => (&["add_f32"], ["add", "f32"]),
            (FAdd, TypeId::DOUBLE, 1) => (&["add_f64"], ["add", "f64"]),
            (FAdd, TypeId::HALF, 2) => (&["pk_add_f16"], ["pk_add", "f16"]),
            (FAdd, TypeId::BFLOAT, 2) => (&["pk_add_bf16"], ["pk_add", "bf16"]),
            (FMax, TypeId::FLOAT, 1) => (&["fmax", "max_f32"], ["max", "f32"]),
            (FMin, TypeId::FLOAT, 1) => (&["fmin", "min_f32"], ["min", "f32"]),
            (FMax, TypeId::DOUBLE, 1) => (&["fmax_x2", "max_f64"], ["max", "f64"]),
            (FMin, TypeId::DOUBLE, 1) => (&["fmin_x2", "min_f64"], ["min", "f64"]),
            _ => return None,
        };
        let is_shared = unit == MemoryUnit::Shared;
        if op == FAdd && !is_shared && update.is_read && !self.b.has(Feature::AtomicFaddRtnInsts) {
            return None;
        }
        let returns = update.is_read
            || (is_shared && op == Xchg)
            || (!is_shared && op == USubSat && !self.b.has(Feature::AtomicCsubNoRtnInsts));
        Some(Native { opcode: self.b.atomic_named(unit, endings, shared, returns)?, returns })
    }

    /// Whether the instruction works wherever in global memory the pointer may point.
    pub(super) fn is_safe(&self, update: &Update, promises: EnumSet<Promise>) -> bool {
        !self.flushes_wrongly(update, promises) && self.reaches_memory(update.op, promises)
    }

    fn flushes_wrongly(&self, update: &Update, promises: EnumSet<Promise>) -> bool {
        (update.op, update.ty) == (AtomicOp::FAdd, TypeId::FLOAT)
            && !self.b.has(Feature::MemoryAtomicFaddF32DenormalSupport)
            && !promises.contains(Promise::MayFlush)
    }

    /// PCIe carries only add, swap and compare-and-swap.
    fn reaches_memory(&self, op: AtomicOp, promises: EnumSet<Promise>) -> bool {
        let works_on_device = self.b.has(Feature::AgentScopeFineGrainedRemoteMemoryAtomics);
        matches!(op, AtomicOp::Xchg | AtomicOp::Add)
            || self.b.has(Feature::EmulatedSystemScopeAtomics)
            || promises.contains(Promise::CoarseGrained)
            || (promises.contains(Promise::NotRemote) && (works_on_device || !op.is_float()))
            || (promises.contains(Promise::OneAgent) && works_on_device)
    }

    /// Why an update that has an instruction is a loop, with each way to get the instruction.
    pub(super) fn why_unsafe(&self, update: &Update, opcode: Opcode) -> Reason {
        let Update { op, promises, .. } = *update;
        let (flushes, reaches) = (self.flushes_wrongly(update, promises), self.reaches_memory(op, promises));
        let memory = match op.is_float() && !self.b.has(Feature::AgentScopeFineGrainedRemoteMemoryAtomics) {
            true => "does not work on fine-grained memory",
            false => "may not work on fine-grained memory of the host or of another device",
        };
        let faults = [(!reaches, memory), (flushes, "flushes denormals, which this function keeps")];
        let faults: Vec<_> = faults.into_iter().filter(|row| row.0).map(|row| row.1).collect();

        let base: EnumSet<Promise> = flushes.then_some(Promise::MayFlush).into_iter().collect();
        let ways: Vec<_> = match reaches {
            true => vec![base],
            false => (!Promise::MayFlush).iter().map(|it| base | it).collect(),
        };
        let suggestions: Vec<_> = ways
            .into_iter()
            .filter(|&more| self.is_safe(update, promises | more))
            .map(|more| self.suggestion(update, more))
            .collect();
        let ways: Vec<_> =
            suggestions.iter().map(|it| format!("`{}`", it.label.replace(" and ", "` and `"))).collect();
        let opcode = opcode.on(&self.b.target).unwrap_or(opcode);
        let text = format!(
            "a compare-and-swap loop, because `{opcode}` {}; {} would give that instruction",
            faults.join(", and "),
            ways.join(", or ")
        );
        let labelled = |it: Suggestion| Suggestion { label: format!("Add {}", it.label), ..it };
        Reason { suggestions: suggestions.into_iter().map(labelled).collect(), ..Reason::note(text) }
    }

    /// The label holds what the source must gain.
    fn suggestion(&self, update: &Update, promises: EnumSet<Promise>) -> Suggestion {
        let (mut names, mut edits) = (Vec::new(), Vec::new());
        if promises.contains(Promise::OneAgent) {
            let scope = update.scope;
            let name = if self.module.scope_name(scope).is_empty() { "agent" } else { "agent-one-as" };
            let written = format!("syncscope(\"{name}\")");
            edits.push(replacing(
                scope.span,
                if scope.is_written { name.into() } else { format!("{written} ") },
            ));
            names.push(written);
        }
        for (_, name) in METADATA.iter().filter(|row| promises.contains(row.0)) {
            edits.push(attaching(update.inst, &format!("{name} !{{}}")));
            names.push(format!("!{name}"));
        }
        // Two insertions at one place become one.
        edits.dedup_by(|later, earlier| {
            let is_together = later.start == earlier.start;
            earlier.text += if is_together { &later.text } else { "" };
            is_together
        });
        Suggestion { label: names.join(" and "), edits }
    }

    /// Whether `!noalias.addrspace` leaves it open that a flat pointer is to scratch.
    pub(super) fn may_be_private(&self, inst: &Inst) -> bool {
        let (module, private) = (self.module, u64::from(space::PRIVATE));
        let node = module.attachment(inst.attachments, "noalias.addrspace");
        let excludes = |bounds: &[_; 2]| match bounds.map(|bound| module.metadata_unsigned(bound)) {
            [Some(low), Some(high)] if low <= high => (low..high).contains(&private),
            [Some(low), Some(high)] => !(high..low).contains(&private),
            _ => false,
        };
        !node.is_some_and(|node| module.metadata_tuple(node).as_chunks().0.iter().any(excludes))
    }
}
