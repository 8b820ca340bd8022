//! Branches, calls, waits, barriers and the wave's modes.

use wavefence_isa::operation::ValueType::{I64, U32, U64};
use wavefence_isa::operation::{BranchCondition, Control, low_bits};
use wavefence_isa::{Counter, Feature, Operand, RegFile, RegRange, Wait};
use wavefence_machine::InstId;

use super::decode::{Decoded, Decoder, unknown};
use super::operand::{Location, Named};
use super::{Barrier, NAMED_BARRIERS, NamedBarrier, Step, Wave};
use crate::system::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::{Code, Fault, FaultKind};

pub enum ControlOp {
    Nothing,
    Branch {
        condition: BranchCondition,
        to: InstId,
    },
    /// Goes to `base` plus an operand, and leaves the address of the next instruction in `link`.
    Jump {
        base: u64,
        to: Location,
        link: Option<Named>,
        next: u64,
    },
    GetPc {
        to: Option<Named>,
        next: u64,
    },
    Wait(Wait),
    Barrier(Barrier),
    /// One of the instructions of gfx12 and later, with the barrier's id. That is absent where M0 has it.
    SplitBarrier {
        control: Control,
        id: Option<i16>,
    },
    GetField {
        to: Option<Named>,
        field: Field,
    },
    SetField {
        from: Location,
        field: Field,
        /// The banks are taken from an immediate as if it were all of MODE, whatever the field is.
        sets_banks: bool,
    },
    Banks(u8),
    /// Sets the index and the mode in M0, and turns indexing on or off.
    Indexing {
        index: Option<Location>,
        mode: Option<u32>,
        is_on: Option<bool>,
    },
    Trap,
    End,
}

/// Some bits of a hardware register.
#[derive(Clone, Copy)]
pub struct Field {
    register: Hardware,
    shift: u32,
    width: u32,
}

#[derive(Clone, Copy)]
enum Hardware {
    Mode,
    /// MODE, where a part of it chooses the banks of VGPRs.
    ModeAndBanks,
    Scalar(RegRange),
    /// Writes change nothing that is emulated.
    Constant(u32),
}

/// The id that stands for the workgroup's own barrier.
const WORKGROUP_BARRIER: i16 = -1;

/// MODE has the destination's bank first, and `s_set_vgpr_msb` has it last.
const BANKS_SHIFT: u32 = 12;

fn banks_in(mode: u64) -> u8 {
    ((mode >> BANKS_SHIFT) as u8).rotate_right(2)
}

impl ControlOp {
    pub fn decode(d: &Decoder, control: Control) -> Decoded<ControlOp> {
        let location = |index, ty| d.location(d.operand(index)?, ty);
        let named = |index| d.operand(index).map(|it| it.named());
        let label = || {
            let to = d.image.program.destination(d.id).and_then(|label| d.image.program.position(label));
            to.ok_or("it leads to no instruction of this text")
        };
        let mode_bits = |shift| {
            let from = Location::Constant(d.immediate(0)?.into());
            Decoded::Ok(ControlOp::SetField {
                from,
                field: Field { register: Hardware::Mode, shift, width: 4 },
                sets_banks: false,
            })
        };
        let next = d.image.address_after(d.id);
        Ok(match control {
            Control::Wait => {
                let Some(wait) = d.inst.form.wait(d.inst.operands, d.target) else { return unknown() };
                let is_variable = |it: &Operand| it.as_register().is_some() || matches!(it, Operand::Text(_));
                if d.inst.operands.iter().any(is_variable) {
                    return Err("its count is not a number".into());
                }
                ControlOp::Wait(wait)
            }
            Control::Branch(condition) => ControlOp::Branch { condition, to: label()? },
            Control::GetPc => ControlOp::GetPc { to: named(0)?, next },
            Control::SetPc => ControlOp::Jump { base: 0, to: location(0, U64)?, link: None, next },
            Control::SwapPc => ControlOp::Jump { base: 0, to: location(1, U64)?, link: named(0)?, next },
            Control::AddPc => ControlOp::Jump { base: next, to: location(0, I64)?, link: None, next },
            Control::Call => ControlOp::Jump {
                base: d.image.address(label()?),
                to: Location::Constant(0),
                link: named(0)?,
                next,
            },
            Control::Barrier => ControlOp::Barrier(Barrier::SignalAndWait),
            Control::BarrierLeave => ControlOp::SplitBarrier { control, id: Some(0) },
            Control::BarrierSignal
            | Control::BarrierSignalIsFirst
            | Control::BarrierWait
            | Control::BarrierInit
            | Control::BarrierJoin => {
                let is_in_m0 = d.inst.operands.iter().any(|it| it.as_register().is_some());
                ControlOp::SplitBarrier {
                    control,
                    id: if is_in_m0 { None } else { Some(d.immediate(0)? as i16) },
                }
            }
            Control::GetRegister => {
                ControlOp::GetField { to: named(0)?, field: Field::decode(d, d.immediate(1)?)? }
            }
            Control::SetRegister | Control::SetRegisterImmediate => {
                let field = Field::decode(d, d.immediate(0)?)?;
                let sets_banks = control == Control::SetRegisterImmediate
                    && matches!(field.register, Hardware::ModeAndBanks)
                    && d.target.has(Feature::SetregVgprMsbFixup);
                ControlOp::SetField { from: location(1, U32)?, field, sets_banks }
            }
            Control::SetRoundMode => mode_bits(0)?,
            Control::SetDenormMode => mode_bits(4)?,
            Control::SetVgprBanks => ControlOp::Banks(d.immediate(0)? as u8),
            Control::IndexingOn => ControlOp::Indexing {
                index: Some(location(0, U32)?),
                mode: Some(d.immediate(1)?),
                is_on: Some(true),
            },
            Control::SetIndex => {
                ControlOp::Indexing { index: Some(location(0, U32)?), mode: None, is_on: None }
            }
            Control::SetIndexMode => {
                ControlOp::Indexing { index: None, mode: Some(d.immediate(0)?), is_on: None }
            }
            Control::IndexingOff => ControlOp::Indexing { index: None, mode: None, is_on: Some(false) },
            Control::Trap => ControlOp::Trap,
            Control::End => ControlOp::End,
            Control::Hint | Control::SendMessage => {
                d.allow(d.inst.modifiers.present());
                ControlOp::Nothing
            }
        })
    }

    pub fn run(&self, wave: &mut Wave, code: &Code) -> Result<Step, Fault> {
        if !matches!(self, ControlOp::Nothing | ControlOp::Wait(_) | ControlOp::GetPc { .. }) {
            // None of these can be replayed, so each waits until all addresses are translated.
            wave.registers.claims.retain(|claim| claim.counter != Counter::X);
        }
        match *self {
            ControlOp::Nothing => {}
            ControlOp::Branch { condition, to } => {
                if wave.satisfies(condition)? {
                    wave.pc = to;
                }
            }
            ControlOp::Jump { base, to, link, next } => {
                let address = base.wrapping_add(wave.uniform(to)?);
                let wild =
                    || FaultKind::Wild.because(format!("jumps to {address:#x}, where no instruction starts"));
                wave.pc = code.image.instruction_at(address).ok_or_else(wild)?;
                wave.set_uniform(link, next)?;
            }
            ControlOp::GetPc { to, next } => wave.set_uniform(to, next)?,
            ControlOp::GetField { to, field } => {
                wave.set_uniform(to, field.register.get(wave)? >> field.shift & low_bits(field.width))?;
            }
            ControlOp::SetField { from, field, sets_banks } => {
                let value = wave.uniform(from)?;
                field.set(wave, value)?;
                wave.banks = if sets_banks { banks_in(value) } else { wave.banks };
            }
            ControlOp::Banks(banks) => wave.banks = banks,
            ControlOp::Indexing { index, mode, is_on } => {
                let in_m0 = |shift, width| Field { register: Hardware::Scalar(RegRange::M0), shift, width };
                index.map_or(Ok(()), |index| in_m0(0, 8).set(wave, wave.uniform(index)?))?;
                mode.map_or(Ok(()), |mode| in_m0(12, 4).set(wave, mode.into()))?;
                wave.is_indexing = is_on.unwrap_or(wave.is_indexing);
            }
            ControlOp::Wait(wait) => return Ok(Step::Wait(wait)),
            ControlOp::Barrier(barrier) => return Ok(Step::Barrier(barrier)),
            ControlOp::SplitBarrier { control, id } => return wave.split_barrier(control, id, code),
            ControlOp::Trap => return Err(FaultKind::Trap.because("the kernel trapped")),
            ControlOp::End => return Ok(Step::End),
        }
        Ok(Step::Done)
    }
}

impl Wave {
    /// M0 has the id in its low six bits, with a sign, and the member count in bits 16 to 22.
    fn split_barrier(&self, control: Control, id: Option<i16>, code: &Code) -> Result<Step, Fault> {
        let m0 = if id.is_none() || control == Control::BarrierInit { self.m0()? } else { 0 };
        let (id, members) = (id.unwrap_or((m0 as i16) << 10 >> 10), (m0 >> 16 & 0x7f) as u8);
        let is_named = code.target.has(Feature::Gfx1250Insts) && (0..=NAMED_BARRIERS.into()).contains(&id);
        let (number, asks_if_first) = (id as u8, control == Control::BarrierSignalIsFirst);
        Ok(match (control, id) {
            (Control::BarrierSignal, WORKGROUP_BARRIER) => Step::Barrier(Barrier::Signal),
            (Control::BarrierSignalIsFirst, WORKGROUP_BARRIER) => Step::Barrier(Barrier::SignalIsFirst),
            (Control::BarrierWait, WORKGROUP_BARRIER) => Step::Barrier(Barrier::Wait),
            _ if !is_named => {
                let why = format!(
                    "the emulator has only the workgroup's barrier and the named ones, and no barrier {id}"
                );
                return Err(FaultKind::Unsupported.because(why));
            }
            (Control::BarrierInit, _) => Step::NamedBarrier(NamedBarrier::Init { number, members }),
            (Control::BarrierJoin, _) => Step::NamedBarrier(NamedBarrier::Join { number }),
            (Control::BarrierLeave, _) => Step::NamedBarrier(NamedBarrier::Leave),
            (Control::BarrierWait, _) => Step::NamedBarrier(NamedBarrier::Wait),
            _ => Step::NamedBarrier(NamedBarrier::Signal { number, members, asks_if_first }),
        })
    }

    fn satisfies(&self, condition: BranchCondition) -> Result<bool, Fault> {
        let is_zero = |register| Ok(self.registers.scalar(register)? == 0);
        let is_set = |register| Ok(self.registers.scalar(register)? != 0);
        match condition {
            BranchCondition::Always => Ok(true),
            BranchCondition::SccClear => is_zero(RegRange::SCC),
            BranchCondition::SccSet => is_set(RegRange::SCC),
            BranchCondition::VccZero => is_zero(self.mask_register(RegFile::Vcc)),
            BranchCondition::VccNotZero => is_set(self.mask_register(RegFile::Vcc)),
            BranchCondition::ExecZero => is_zero(self.mask_register(RegFile::Exec)),
            BranchCondition::ExecNotZero => is_set(self.mask_register(RegFile::Exec)),
        }
    }
}

impl Field {
    fn decode(d: &Decoder, bits: u32) -> Decoded<Field> {
        let id = i64::from(bits & 63);
        let is = |names: &[&str]| names.iter().any(|name| d.target.constant(name) == Some(id));
        let flat_scratch = |half| Hardware::Scalar(RegRange::new(RegFile::FlatScratch, half, 1));
        let register = if is(&["HW_REG_MODE", "HW_REG_WAVE_MODE"]) {
            if d.target.has(Feature::Has1024AddressableVgprs) {
                Hardware::ModeAndBanks
            } else {
                Hardware::Mode
            }
        } else if is(&["HW_REG_FLAT_SCR_LO", "HW_REG_SCRATCH_BASE_LO", "HW_REG_WAVE_SCRATCH_BASE_LO"]) {
            flat_scratch(0)
        } else if is(&["HW_REG_FLAT_SCR_HI", "HW_REG_SCRATCH_BASE_HI", "HW_REG_WAVE_SCRATCH_BASE_HI"]) {
            flat_scratch(1)
        } else if is(&["HW_REG_SH_MEM_BASES"]) {
            Hardware::Constant((SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48) as u32)
        } else if is(&["HW_REG_WAVE_SCHED_MODE"])
            || (is(&["HW_REG_IB_STS2"]) && d.target.has(Feature::Clusters))
        {
            // A cluster id of 0 says that the launch has no clusters.
            Hardware::Constant(0)
        } else {
            return Err(format!("the emulator does not have hardware register {id}"));
        };
        Ok(Field { register, shift: bits >> 6 & 31, width: (bits >> 11 & 31) + 1 })
    }

    fn set(self, wave: &mut Wave, value: u64) -> Result<(), Fault> {
        let mask = low_bits(self.width) << self.shift;
        let new = self.register.get(wave)? & !mask | value << self.shift & mask;
        match self.register {
            Hardware::Mode => wave.mode.0 = new as u32,
            Hardware::ModeAndBanks => {
                (wave.mode.0, wave.banks) = (new as u32 & !(255 << BANKS_SHIFT), banks_in(new))
            }
            Hardware::Scalar(range) => wave.registers.set_scalar(range, new)?,
            Hardware::Constant(_) => {}
        }
        Ok(())
    }
}

impl Hardware {
    fn get(self, wave: &Wave) -> Result<u64, Fault> {
        match self {
            Hardware::Mode => Ok(wave.mode.0.into()),
            Hardware::ModeAndBanks => {
                Ok(u64::from(wave.mode.0) | u64::from(wave.banks.rotate_left(2)) << BANKS_SHIFT)
            }
            Hardware::Scalar(range) => wave.registers.scalar(range),
            Hardware::Constant(value) => Ok(value.into()),
        }
    }
}
