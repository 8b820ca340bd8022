//! Atomic loads, stores and updates.

use wavefence_ir::{Access, AtomicOp, Inst, InstId, IntPredicate, Ordering, TypeId, Value};
use wavefence_isa::{Generation, Modifiers, Opcode};

use super::memory::Location;
use super::semantics::memories_of;
use super::{Selector, space};
use crate::build::{Builder, MemoryUnit, Place, Word, Words, op};
use crate::memory_model::Semantics;
use crate::reason::Reason;
use crate::refusal::{Refusal, Result};

/// The instructions of one operation at one width.
#[derive(Clone, Copy)]
struct Native {
    flat: Opcode,
    global: Opcode,
    buffer: Opcode,
    /// Without and with a result.
    shared: [Opcode; 2],
}

macro_rules! native {
    ($stem:literal, $shared:literal, $kind:literal) => {
        [native!(@ $stem, "", $shared, $kind, "32"), native!(@ $stem, "_x2", $shared, $kind, "64")]
    };
    (@ $stem:literal, $wide:literal, $shared:literal, $kind:literal, $bits:literal) => {
        const {
            Native {
                flat: Opcode::known(concat!("flat_atomic_", $stem, $wide)),
                global: Opcode::known(concat!("global_atomic_", $stem, $wide)),
                buffer: Opcode::known(concat!("buffer_atomic_", $stem, $wide)),
                shared: [
                    Opcode::known(concat!("ds_", $shared, "_", $kind, $bits)),
                    Opcode::known(concat!("ds_", $shared, "_rtn_", $kind, $bits)),
                ],
            }
        }
    };
}

/// For 32 bits and for 64.
fn natives(op: AtomicOp) -> Option<[Native; 2]> {
    Some(match op {
        AtomicOp::Xchg => {
            let [narrow, wide] = native!("swap", "or", "b");
            [
                Native { shared: [op!(ds_wrxchg_rtn_b32); 2], ..narrow },
                Native { shared: [op!(ds_wrxchg_rtn_b64); 2], ..wide },
            ]
        }
        AtomicOp::Add => native!("add", "add", "u"),
        AtomicOp::Sub => native!("sub", "sub", "u"),
        AtomicOp::And => native!("and", "and", "b"),
        AtomicOp::Or => native!("or", "or", "b"),
        AtomicOp::Xor => native!("xor", "xor", "b"),
        AtomicOp::Max => native!("smax", "max", "i"),
        AtomicOp::Min => native!("smin", "min", "i"),
        AtomicOp::UMax => native!("umax", "max", "u"),
        AtomicOp::UMin => native!("umin", "min", "u"),
        AtomicOp::UIncWrap => native!("inc", "inc", "u"),
        AtomicOp::UDecWrap => native!("dec", "dec", "u"),
        _ => return None,
    })
}

impl Native {
    fn on(self, unit: MemoryUnit, returns: bool) -> Opcode {
        match unit {
            MemoryUnit::Flat => self.flat,
            MemoryUnit::Global => self.global,
            MemoryUnit::Buffer | MemoryUnit::Scratch => self.buffer,
            MemoryUnit::Shared => self.shared[usize::from(returns)],
        }
    }
}

impl Builder<'_> {
    /// Stores `new` where the memory holds `expected`, and returns what it held.
    pub fn swap_if_equal(
        &mut self,
        place: &Place,
        expected: &[Word],
        new: &[Word],
        returns: bool,
        semantics: &Semantics,
    ) -> Words {
        let (unit, width) = (self.unit_of(place), new.len() - 1);
        let is_renamed = self.since(Generation::Gfx11);
        let native =
            if is_renamed { native!("cmpswap", "cmpstore", "b") } else { native!("cmpswap", "cmpst", "b") };
        let data = if unit == MemoryUnit::Shared && !is_renamed { [expected, new] } else { [new, expected] };
        self.atomic(native[width].on(unit, returns), place, &data, returns, Modifiers::NONE, semantics)
    }
}

impl Selector<'_, '_> {
    /// The bytes of an atomic, which must be aligned to them.
    fn atomic_bytes(&self, ty: TypeId, access: Access) -> Result<u32> {
        match self.module.types.store_size(ty) as u32 {
            bytes if bytes > 8 => Err(Refusal::not_on_target(format!("atomic access of {bytes} bytes"))),
            bytes if bytes > access.align => Err(Refusal::invalid(format!(
                "an atomic access of {bytes} bytes needs `align {bytes}`, and this has {}",
                access.align
            ))),
            bytes => Ok(bytes),
        }
    }

    /// Runs an atomic on its place. In private memory that no other thread can reach, it loses its ordering.
    fn atomically(
        &mut self,
        pointer: Value,
        len: usize,
        semantics: Semantics,
        align: u32,
        access: impl FnOnce(&mut Builder, Location) -> Words,
    ) -> Result<Words> {
        if self.has_global_scratch(self.address_space(pointer)) {
            let (words, semantics) =
                (self.words(pointer), Semantics { memories: memories_of(space::FLAT), ..semantics });
            let flat = self.cast_pointer(&words, space::PRIVATE, space::FLAT, true)?;
            return Ok(access(self.b, Location { place: Place::Flat([flat[0], flat[1]]), align, semantics }));
        }
        self.at_pointer(pointer, len, |b, place| {
            if !matches!(place, Place::Private(_)) {
                return access(b, Location { place, align, semantics });
            }
            let words =
                access(b, Location { place, align, semantics: Semantics { sync: None, ..semantics } });
            b.explain(Reason::note("no other thread can reach private memory, so a plain access is atomic"));
            words
        })
    }

    pub(super) fn atomic_load(&mut self, inst: &Inst, pointer: Value, access: Access) -> Result<Words> {
        let bytes = self.atomic_bytes(inst.ty, access)?;
        let semantics = self.semantics(inst, self.address_space(pointer), access)?;
        let load = |b: &mut Builder, from: Location| b.load_bytes(&from, 0, bytes, false);
        let bits = self.atomically(pointer, bytes.div_ceil(4) as usize, semantics, access.align, load)?;
        Ok(self.of_bits(inst.ty, &bits))
    }

    pub(super) fn atomic_store(
        &mut self,
        inst: &Inst,
        pointer: Value,
        value: Value,
        access: Access,
    ) -> Result<()> {
        let bytes = self.atomic_bytes(value.ty, access)?;
        let semantics = self.semantics(inst, self.address_space(pointer), access)?;
        let words = self.words(value);
        let bits = self.to_bits(value.ty, &words);
        let store = |b: &mut Builder, to: Location| {
            b.store_bytes(&to, 0, bytes, &bits);
            Words::new()
        };
        self.atomically(pointer, 0, semantics, access.align, store).map(drop)
    }

    pub(super) fn atomic_update(
        &mut self,
        id: InstId,
        op: AtomicOp,
        pointer: Value,
        value: Value,
        access: Access,
    ) -> Result<Words> {
        let (bytes, address_space) = (self.atomic_bytes(value.ty, access)?, self.writable_space(pointer)?);
        let semantics =
            self.semantics(&self.function[id], address_space, Access { volatile: false, ..access })?;
        let is_private = address_space == space::PRIVATE && !self.has_global_scratch(address_space);
        let native = natives(op).filter(|_| bytes >= 4 && (!is_private || op == AtomicOp::Xchg));
        let native = native.ok_or_else(|| {
            Refusal::unsupported(format!("`atomicrmw {op}` on this type and address space"))
        })?;
        let (data, is_read) = (self.words(value), self.uses.is_read(id));
        self.atomically(pointer, data.len(), semantics, access.align, |b, at| {
            if is_private {
                let old = if is_read { b.load_bytes(&at, 0, bytes, false) } else { data.clone() };
                b.store_bytes(&at, 0, bytes, &data);
                return old;
            }
            let unit = b.unit_of(&at.place);
            let returns = is_read || (unit == MemoryUnit::Shared && op == AtomicOp::Xchg);
            b.atomic(
                native[data.len() - 1].on(unit, returns),
                &at.place,
                &[&data],
                returns,
                Modifiers::NONE,
                &at.semantics,
            )
        })
    }

    pub(super) fn compare_and_swap(
        &mut self,
        id: InstId,
        pointer: Value,
        values: [Value; 2],
        access: Access,
        failure: Ordering,
    ) -> Result<Words> {
        let (bytes, address_space) =
            (self.atomic_bytes(values[0].ty, access)?, self.writable_space(pointer)?);
        if bytes < 4 {
            return Err(Refusal::unsupported("`cmpxchg` of less than a word"));
        }
        let mut semantics =
            self.semantics(&self.function[id], address_space, Access { volatile: false, ..access })?;
        semantics.sync = semantics.sync.map(|sync| sync.with_failure(failure));
        let ([expected, new], returns) = (values.map(|value| self.words(value)), self.uses.is_read(id));
        let mut result = self.atomically(pointer, new.len(), semantics, access.align, |b, at| {
            if !matches!(at.place, Place::Private(_)) {
                return b.swap_if_equal(&at.place, &expected, &new, returns, &at.semantics);
            }
            let old = b.load_bytes(&at, 0, bytes, false);
            let is_equal = b.compare(IntPredicate::Eq, &old, &expected);
            let chosen = b.select(is_equal, &new, &old);
            b.store_bytes(&at, 0, bytes, &chosen);
            old
        })?;
        result.push(self.b.compare(IntPredicate::Eq, &result, &expected).into());
        Ok(result)
    }
}
