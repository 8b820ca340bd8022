//! Branches, calls, waits, barriers and the wave's modes.

use wavefence_isa::{Counter, Feature, RegFile, RegRange, Wait};
use wavefence_machine::InstId;

use super::decode::{Decoded, Decoder};
use super::operand::{Named, Place};
use super::{Step, Wave};
use crate::number::{Type, U32, U64, low_bits};
use crate::system::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::{Code, Fault, FaultKind};

pub enum Control {
    Nothing,
    /// Taken where the condition is zero or, with `if_set`, where it is not.
    Branch {
        condition: Place,
        if_set: bool,
        to: InstId,
    },
    /// Goes to `base` plus an operand, and leaves the address of the next instruction in `link`.
    Jump {
        base: u64,
        to: Place,
        link: Option<Named>,
        next: u64,
    },
    GetPc {
        to: Option<Named>,
        next: u64,
    },
    Wait(Wait),
    Barrier {
        signals: bool,
        waits: bool,
        reports_first: bool,
    },
    GetField {
        to: Option<Named>,
        field: Field,
    },
    SetField {
        from: Place,
        field: Field,
        /// The banks are taken from an immediate as if it were all of MODE, whatever the field is.
        sets_banks: bool,
    },
    Banks(u8),
    /// Sets the index and the mode in M0, and turns indexing on or off.
    Indexing {
        index: Option<Place>,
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

/// The instructions that change only timing, priorities or what is cached ahead of use.
const HINTS: &[&str] = &[
    "s_nop",
    "v_nop",
    "s_clause",
    "s_delay_alu",
    "s_sleep",
    "s_sleep_var",
    "s_monitor_sleep",
    "s_wakeup",
    "s_setprio",
    "s_setprio_inc_wg",
    "s_incperflevel",
    "s_decperflevel",
    "s_ttracedata",
    "s_ttracedata_imm",
    "s_version",
    "s_icache_inv",
    "s_inst_prefetch",
    "s_set_inst_prefetch_distance",
    "s_prefetch_inst",
    "s_prefetch_inst_pc_rel",
    "s_prefetch_data",
    "s_prefetch_data_pc_rel",
    "s_buffer_prefetch_data",
    "s_atc_probe",
    "s_atc_probe_buffer",
    "global_prefetch_b8",
    "flat_prefetch_b8",
    "v_pipeflush",
    "v_clrexcp",
    "s_sendmsg",
];

/// The id that stands for the workgroup's own barrier.
const WORKGROUP_BARRIER: i16 = -1;

/// MODE has the destination's bank first, and `s_set_vgpr_msb` has it last.
const BANKS_SHIFT: u32 = 12;

fn banks_in(mode: u64) -> u8 {
    ((mode >> BANKS_SHIFT) as u8).rotate_right(2)
}

impl Control {
    pub fn decode(d: &Decoder) -> Decoded<Option<Control>> {
        if let Some(wait) = d.inst.form.wait(d.inst.operands, d.target) {
            let is_variable = d
                .inst
                .operands
                .iter()
                .any(|it| it.as_register().is_some() || matches!(it, wavefence_isa::Operand::Text(_)));
            return if is_variable {
                Err("its count is not a number".into())
            } else {
                Ok(Some(Control::Wait(wait)))
            };
        }
        let place = |index, ty| d.place(d.operand(index)?, ty);
        let named = |index| d.operand(index).map(|it| it.named());
        let label = || {
            let to = d.image.program.destination(d.id).and_then(|label| d.image.program.position(label));
            to.ok_or("it leads to no instruction of this text")
        };
        let branch = |condition, if_set| Decoded::Ok(Control::Branch { condition, if_set, to: label()? });
        let barrier = |signals, reports_first| match d.immediate(0).map(|id| id as i16) {
            Ok(WORKGROUP_BARRIER) => Ok(Control::Barrier { signals, waits: !signals, reports_first }),
            _ => Err("the emulator has only the workgroup's barrier"),
        };
        let mode_bits = |shift| {
            let from = Place::Constant(d.immediate(0)?.into());
            Decoded::Ok(Control::SetField {
                from,
                field: Field { register: Hardware::Mode, shift, width: 4 },
                sets_banks: false,
            })
        };
        let (scc, next) = (Place::Register(RegRange::SCC.into()), d.image.address_after(d.id));
        Ok(Some(match d.name {
            "s_branch" => branch(Place::Constant(0), false)?,
            "s_cbranch_scc0" => branch(scc, false)?,
            "s_cbranch_scc1" => branch(scc, true)?,
            "s_cbranch_vccz" => branch(Place::IsZero(RegFile::Vcc), true)?,
            "s_cbranch_vccnz" => branch(Place::IsZero(RegFile::Vcc), false)?,
            "s_cbranch_execz" => branch(Place::IsZero(RegFile::Exec), true)?,
            "s_cbranch_execnz" => branch(Place::IsZero(RegFile::Exec), false)?,
            "s_getpc_b64" | "s_get_pc_i64" => Control::GetPc { to: named(0)?, next },
            "s_setpc_b64" | "s_set_pc_i64" => Control::Jump { base: 0, to: place(0, U64)?, link: None, next },
            "s_swappc_b64" | "s_swap_pc_i64" => {
                Control::Jump { base: 0, to: place(1, U64)?, link: named(0)?, next }
            }
            "s_add_pc_i64" => Control::Jump { base: next, to: place(0, Type::Signed(64))?, link: None, next },
            "s_call_b64" | "s_call_i64" => Control::Jump {
                base: d.image.address(label()?),
                to: Place::Constant(0),
                link: named(0)?,
                next,
            },
            "s_barrier" => Control::Barrier { signals: true, waits: true, reports_first: false },
            "s_barrier_signal" => barrier(true, false)?,
            "s_barrier_signal_isfirst" => barrier(true, true)?,
            "s_barrier_wait" => barrier(false, false)?,
            "s_getreg_b32" => Control::GetField { to: named(0)?, field: Field::decode(d, d.immediate(1)?)? },
            "s_setreg_b32" | "s_setreg_imm32_b32" => {
                let field = Field::decode(d, d.immediate(0)?)?;
                let sets_banks = d.name == "s_setreg_imm32_b32"
                    && matches!(field.register, Hardware::ModeAndBanks)
                    && d.target.has(Feature::SetregVgprMsbFixup);
                Control::SetField { from: place(1, U32)?, field, sets_banks }
            }
            "s_round_mode" => mode_bits(0)?,
            "s_denorm_mode" => mode_bits(4)?,
            "s_set_vgpr_msb" => Control::Banks(d.immediate(0)? as u8),
            "s_set_gpr_idx_on" => Control::Indexing {
                index: Some(place(0, U32)?),
                mode: Some(d.immediate(1)?),
                is_on: Some(true),
            },
            "s_set_gpr_idx_idx" => Control::Indexing { index: Some(place(0, U32)?), mode: None, is_on: None },
            "s_set_gpr_idx_mode" => {
                Control::Indexing { index: None, mode: Some(d.immediate(0)?), is_on: None }
            }
            "s_set_gpr_idx_off" => Control::Indexing { index: None, mode: None, is_on: Some(false) },
            "s_trap" | "s_sethalt" | "s_code_end" | "v_illegal" => Control::Trap,
            "s_endpgm" | "s_endpgm_saved" => Control::End,
            name if HINTS.contains(&name) => {
                d.allow(d.inst.modifiers.present());
                Control::Nothing
            }
            _ => return Ok(None),
        }))
    }

    pub fn run(&self, wave: &mut Wave, code: &Code) -> Result<Step, Fault> {
        if !matches!(self, Control::Nothing | Control::Wait(_) | Control::GetPc { .. }) {
            // None of these can be replayed, so each waits until all addresses are translated.
            wave.registers.claims.retain(|claim| claim.counter != Counter::X);
        }
        match *self {
            Control::Nothing => {}
            Control::Branch { condition, if_set, to } => {
                if (wave.uniform(condition)? != 0) == if_set {
                    wave.pc = to;
                }
            }
            Control::Jump { base, to, link, next } => {
                let address = base.wrapping_add(wave.uniform(to)?);
                let wild =
                    || FaultKind::Wild.because(format!("jumps to {address:#x}, where no instruction starts"));
                wave.pc = code.image.instruction_at(address).ok_or_else(wild)?;
                wave.set_uniform(link, next)?;
            }
            Control::GetPc { to, next } => wave.set_uniform(to, next)?,
            Control::GetField { to, field } => {
                wave.set_uniform(to, field.register.get(wave)? >> field.shift & low_bits(field.width))?;
            }
            Control::SetField { from, field, sets_banks } => {
                let value = wave.uniform(from)?;
                field.set(wave, value)?;
                wave.banks = if sets_banks { banks_in(value) } else { wave.banks };
            }
            Control::Banks(banks) => wave.banks = banks,
            Control::Indexing { index, mode, is_on } => {
                let in_m0 = |shift, width| Field { register: Hardware::Scalar(RegRange::M0), shift, width };
                index.map_or(Ok(()), |index| in_m0(0, 8).set(wave, wave.uniform(index)?))?;
                mode.map_or(Ok(()), |mode| in_m0(12, 4).set(wave, mode.into()))?;
                wave.is_indexing = is_on.unwrap_or(wave.is_indexing);
            }
            Control::Wait(wait) => return Ok(Step::Wait(wait)),
            Control::Barrier { signals, waits, reports_first } => {
                return Ok(Step::Barrier { signals, waits, reports_first });
            }
            Control::Trap => return Err(FaultKind::Trap.because("the kernel trapped")),
            Control::End => return Ok(Step::End),
        }
        Ok(Step::Done)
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
