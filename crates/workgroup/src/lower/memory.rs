//! Decodes loads and LDS accesses.

use smallvec::{SmallVec, smallvec};
use wavefence_isa::operation::{Addresses, Element, Memory, MemoryKind, Segment, ValueType, low_bits};
use wavefence_isa::{Class, Event, Feature, Generation, Half, Modifier, Operation, Role};
use wavefence_machine::registers::RegUnits;

use super::code::{Access, Address, Addressing, Load, Loaded, Place};
use super::operands::Operands;
use crate::kernel::effect::{AccessKind, LdsEffect};
use crate::kernel::steps::lds_address_index;

fn described(operands: &Operands) -> Option<Memory> {
    if let Operation::Memory(memory) = operands.inst.form.operation() { Some(memory) } else { None }
}

fn element(operands: &Operands) -> Element {
    let bytes = operands.inst.form.bytes_moved().unwrap_or(4) as u8;
    described(operands).map_or(Element { bytes, is_signed: false, half: None }, |memory| memory.element)
}

impl Address {
    /// Of a copy, the address in global memory.
    pub fn of_lanes(operands: &Operands) -> Address {
        let is_async = matches!(operands.inst.form.usual_event(), Some(Event::AsyncLoad | Event::AsyncStore));
        Address::of(operands, lds_address_index(&operands.inst).filter(|_| is_async))
    }

    /// `skipped` is the operand that holds an address in LDS.
    fn of(operands: &Operands, skipped: Option<usize>) -> Address {
        let (form, modifiers) = (operands.inst.form, operands.inst.modifiers);
        let last = |role, ty| {
            let index = operands.in_role(role).rfind(|&index| Some(index) != skipped)?;
            Some(match operands.place(index, ty) {
                Place::Registers(units) => Place::Registers(RegUnits { len: units.len.min(2), ..units }),
                other => other,
            })
        };
        let resource = last(Role::Resource, ValueType::U64);
        let mut scalar = last(Role::Offset, ValueType::U32).unwrap_or(Place::Constant(0));
        let mut offset = modifiers.get(Modifier::Offset).unwrap_or(0);
        if let (true, Place::Constant(immediate)) = (form.is(Class::Smem), scalar) {
            offset += i64::from(immediate as i32)
                * if operands.target.generation < Generation::Gfx8 { 4 } else { 1 };
            scalar = Place::Constant(0);
        }
        let is_scaled = modifiers.has(Modifier::ScaleOffset) || modifiers.has(Modifier::Idxen);
        let (scale, base) =
            (if is_scaled { element(operands).bytes.into() } else { 1 }, last(Role::Base, ValueType::U64));
        let has_base = !form.classes().is_disjoint(Class::Flat | Class::Global)
            && matches!(base, Some(Place::Registers(_)));
        Address {
            base: resource.or(base).unwrap_or(Place::Constant(0)),
            base_mask: low_bits(if resource.is_some() { 48 } else { 64 }),
            vector: last(Role::Address, ValueType::U32).unwrap_or(Place::Constant(0)),
            is_signed: has_base && operands.target.has(Feature::Gfx1250Insts),
            scale,
            scalar,
            scalar_scale: if form.is(Class::Smem) { scale } else { 1 },
            offset,
        }
    }
}

impl Loaded {
    fn of(operands: &Operands) -> Option<Loaded> {
        let form = operands.inst.form;
        let index = form.slots().iter().position(|slot| slot.access.writes())?;
        Some(Loaded {
            destination: operands.units(index)?,
            element: element(operands),
            is_atomic: form.is(Class::Atomic),
        })
    }
}

impl Load {
    /// For a load or a returning atomic in global memory. What scratch holds is not known.
    pub fn of(operands: &Operands, memory: Memory) -> Option<Load> {
        let reads =
            matches!(memory.kind, MemoryKind::Load | MemoryKind::TransposedLoad | MemoryKind::Atomic(..));
        let result = Loaded::of(operands)
            .filter(|_| reads && !matches!(memory.segment, Segment::Lds | Segment::Scratch))?;
        Some(Load { address: Address::of(operands, None), result })
    }
}

impl Access {
    pub fn of(operands: &Operands, effect: LdsEffect, is_needed: bool, has_values: bool) -> Access {
        let (inst, element) = (&operands.inst, element(operands));
        let (event, lds_address) = (inst.form.usual_event(), lds_address_index(inst));
        let modifier = |modifier| inst.modifiers.get(modifier).unwrap_or(0) as i32;
        let (mut bytes, mut offsets) = (u32::from(element.bytes), smallvec![modifier(Modifier::Offset)]);
        let addresses = described(operands).map(|memory| memory.addresses);
        if let Some(Addresses::Two { stride }) = addresses {
            let step = i32::from(stride) * bytes as i32;
            offsets = smallvec![modifier(Modifier::Offset0) * step, modifier(Modifier::Offset1) * step];
        }
        let registers = |role| operands.in_role(role).filter_map(|index| operands.units(index));
        let addressing = match (event, lds_address.and_then(|index| operands.units(index))) {
            (Some(Event::TensorLoad | Event::TensorStore), _) => {
                let groups: SmallVec<_> = registers(Role::Resource).collect();
                if groups.len() < 2 { Addressing::Unknown } else { Addressing::Tensor(groups) }
            }
            (Some(Event::FlatLoad | Event::FlatStore), _) => {
                Addressing::Flat(Address { offset: 0, ..Address::of(operands, None) })
            }
            (Some(Event::LdsDma | Event::LdsDmaStore), _) => {
                // Less than a dword is widened to one.
                bytes = bytes.max(4);
                Addressing::ByLane { pitch: bytes.next_power_of_two() }
            }
            _ if addresses == Some(Addresses::ByLane) => Addressing::ByLane { pitch: 4 },
            // The ray tracing stacks and the `src2` forms have addresses of their own kinds.
            (Some(Event::Lds), Some(_)) if addresses.is_none() && inst.form.bytes_moved() != Some(8) => {
                Addressing::Unknown
            }
            (_, Some(units)) => Addressing::Register(units.first),
            (_, None) => Addressing::Counter,
        };
        let stores = has_values && effect.kind == AccessKind::Write;
        let is_copy = matches!(event, Some(Event::LdsDma | Event::AsyncLoad));
        Access {
            effect,
            addressing,
            bytes,
            offsets,
            result: Loaded::of(operands).filter(|_| is_needed),
            data: registers(Role::Data).filter(|_| stores && !is_copy).collect(),
            source: (stores && is_copy).then(|| Address::of(operands, lds_address)),
            data_shift: if element.half == Some(Half::High) { 16 } else { 0 },
            polls: false,
            signals_copies: event == Some(Event::AsyncBarrier),
        }
    }
}
