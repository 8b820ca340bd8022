//! How many waves a SIMD can hold, and what keeps it from holding more.
//!
//! The figure is LLVM 22's. LLVM 24 also rounds LDS up to its allocation blocks and sets SGPRs aside for the trap handler,
//! and where that gives less, both are told.

use serde::{Deserialize, Serialize};
use wavefence_isa::{Feature, Generation, RegFile, Target};
use wavefence_machine::{DescriptorField, Function};
use wavefence_workgroup::{Shape, ShapeSource};

use crate::operands::Operands;

/// What a compiler states where the source gives no bound.
const MOST_ITEMS: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    Vgprs,
    Sgprs,
    Lds,
    /// The slots for waves and barriers, which whole workgroups of this size do not fill.
    GroupSize,
}

/// Where a figure comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Amount {
    Stated,
    /// The highest register or address in the code. The launch may ask for more.
    AtLeast,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub resource: Resource,
    /// Registers of a wave, or bytes or work-items of a workgroup.
    pub used: u32,
    pub amount: Amount,
    /// The waves for each SIMD that this resource alone allows.
    pub waves: u32,
    /// Whether the occupancy cannot rise unless this falls.
    pub is_limiter: bool,
    /// For a limiter, the most that allows more waves.
    pub for_more: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// For each SIMD.
    pub waves: u32,
    pub most: u32,
    pub limits: Vec<Limit>,
    pub by_llvm_24: u32,
    /// What is left of `waves` once only whole workgroups count.
    pub in_whole_groups: u32,
    /// The VGPRs up to the highest that the code names, where the descriptor asks for so many more that it costs a wave.
    pub named_vgprs: Option<u32>,
}

/// The registers up to the highest that a function names.
fn named(operands: &Operands, function: &Function) -> (u32, u32) {
    let ([mut vgprs, mut agprs, mut sgprs], uses) = ([0; 3], &mut Vec::new());
    for id in function.ids() {
        for range in operands.of(id, uses).iter().map(|it| it.units.shared_with(it.units)) {
            let highest = match range.file {
                RegFile::Vgpr => &mut vgprs,
                RegFile::Agpr => &mut agprs,
                RegFile::Sgpr => &mut sgprs,
                _ => continue,
            };
            *highest = u32::from(range.end()).max(*highest);
        }
    }
    let is_one_file = function.target.has(Feature::Gfx90aInsts) && agprs > 0;
    (if is_one_file { vgprs.next_multiple_of(4) + agprs } else { vgprs.max(agprs) }, sgprs)
}

/// Before gfx10, VCC, the XNACK mask and the address of scratch are the last of a wave's SGPRs.
fn special_sgprs(function: &Function) -> u32 {
    let (target, descriptor) = (&function.target, function.descriptor.as_deref());
    let reserves = |field, default| descriptor.map_or(default, |it| it.value(field, target) != 0);
    let vcc = if reserves(DescriptorField::ReserveVcc, true) { 2 } else { 0 };
    let scratch =
        reserves(DescriptorField::ReserveFlatScratch, false) || target.has(Feature::ArchitectedFlatScratch);
    match target.generation {
        Generation::Gfx7 if scratch => 4,
        Generation::Gfx8 | Generation::Gfx9 if scratch => 6,
        Generation::Gfx8 | Generation::Gfx9
            if reserves(DescriptorField::ReserveXnackMask, target.may_replay()) =>
        {
            4
        }
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 | Generation::Gfx9 => vcc,
        Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx13 => vcc,
    }
}

/// What the waves of one kernel share.
struct Hardware<'t> {
    target: &'t Target,
    is_llvm_24: bool,
}

impl Hardware<'_> {
    fn by_sgprs(&self, sgprs: u32) -> u32 {
        let (file, block, steps): (u32, u32, &[u32]) = match self.target.generation {
            Generation::Gfx6 | Generation::Gfx7 => (512, 8, &[48, 56, 64, 72, 80]),
            Generation::Gfx8 | Generation::Gfx9 => (800, 16, &[80, 88, 100]),
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx13 => {
                return self.target.waves_per_simd();
            }
        };
        let sgprs = if self.target.has(Feature::SgprInitBug) { 96 } else { sgprs };
        self.clamped(match self.is_llvm_24 {
            true => file / (sgprs.next_multiple_of(block) + 16),
            false => 10 - steps.iter().filter(|&&most| sgprs > most).count() as u32,
        })
    }

    fn lds_block(&self) -> u32 {
        match self.target.lds_bytes() {
            _ if !self.is_llvm_24 => 1,
            32_768 => 256,
            163_840 => 1280,
            327_680 => 2048,
            _ => 512,
        }
    }

    fn by_groups(&self, items: u32, lds: u32) -> u32 {
        let (target, halves) = (self.target, 1 + u32::from(self.target.in_wgp_mode()));
        let (waves, slots) =
            (items.div_ceil(target.wave_size()), target.waves_per_simd() * target.simds_per_workgroup());
        // A workgroup of one wave takes no barrier.
        let groups = if waves == 1 { slots } else { (slots / waves).min(16 * halves) };
        let groups = groups.min(target.lds_bytes() * halves / lds.max(1).next_multiple_of(self.lds_block()));
        self.clamped((groups * waves).div_ceil(target.simds_per_workgroup()))
    }

    fn clamped(&self, waves: u32) -> u32 {
        waves.clamp(1, self.target.waves_per_simd())
    }
}

impl Occupancy {
    /// `lds_reach` is present where the code uses LDS: the bytes that it is known to touch.
    pub(crate) fn of(
        operands: &Operands,
        function: &Function,
        shape: Shape,
        lds_reach: Option<u32>,
    ) -> Occupancy {
        let (target, descriptor) = (&function.target, function.descriptor.as_deref());
        let stated = |field| Some((descriptor?.get(field)?.clamp(0, 1 << 24) as u32, Amount::Stated));
        let (named_vgprs, named_sgprs) = named(operands, function);
        let vgprs = stated(DescriptorField::NextFreeVgpr).unwrap_or((named_vgprs, Amount::AtLeast));
        let sgprs = stated(DescriptorField::NextFreeSgpr).unwrap_or((named_sgprs, Amount::AtLeast));
        let sgprs = (sgprs.0 + special_sgprs(function), sgprs.1);
        let lds =
            stated(DescriptorField::GroupSegmentFixedSize).filter(|it| it.0 > 0).unwrap_or(match lds_reach {
                None => (0, Amount::Stated),
                Some(0) => (0, Amount::Unknown),
                Some(bytes) => (bytes, Amount::AtLeast),
            });
        let bound =
            descriptor.and_then(|it| it.max_flat_workgroup_size).map(|most| most.clamp(1, MOST_ITEMS));
        let items = match (shape.source, bound) {
            (ShapeSource::Required | ShapeSource::Option, _) => (shape.size.items(), Amount::Stated),
            (_, Some(most)) => (most, if most < MOST_ITEMS { Amount::Stated } else { Amount::Unknown }),
            (_, None) => (shape.size.items(), Amount::Unknown),
        };
        let waves_by = |hardware: &Hardware, resource, used| {
            // Where any size may be launched, llc takes the better of the largest and the smallest.
            let sizes = [items.0, if items == (MOST_ITEMS, Amount::Unknown) { 1 } else { items.0 }];
            let by_groups =
                |lds| sizes.map(|items| hardware.by_groups(items, lds)).into_iter().fold(1, u32::max);
            match resource {
                Resource::Vgprs => target.waves_with_vgprs(used),
                Resource::Sgprs => hardware.by_sgprs(used),
                Resource::Lds => by_groups(used),
                Resource::GroupSize => by_groups(0),
            }
        };
        let needs = [
            (Resource::Vgprs, vgprs),
            (Resource::Sgprs, sgprs),
            (Resource::Lds, lds),
            (Resource::GroupSize, items),
        ];
        let [hardware, newer] = [false, true].map(|is_llvm_24| Hardware { target, is_llvm_24 });
        let most = target.waves_per_simd();
        let least =
            |it| needs.iter().map(|&(resource, (used, _))| waves_by(it, resource, used)).fold(most, u32::min);
        let waves = least(&hardware);
        let limit = |(resource, (used, amount)): (Resource, (u32, Amount))| {
            let own = waves_by(&hardware, resource, used);
            let mut less = (0..used.min(target.lds_bytes())).rev();
            let is_tight = own == waves && waves < most;
            let can_fall =
                is_tight && resource != Resource::GroupSize && waves_by(&hardware, resource, 0) > waves;
            let for_more =
                can_fall.then(|| less.find(|&it| waves_by(&hardware, resource, it) > waves)).flatten();
            let is_limiter = can_fall || (is_tight && resource != Resource::Lds);
            Limit { resource, used, amount, waves: own, is_limiter, for_more }
        };
        let group = items.0.div_ceil(target.wave_size());
        let in_whole_groups = match items.1 {
            Amount::Stated => {
                (waves * target.simds_per_workgroup() / group * group).div_ceil(target.simds_per_workgroup())
            }
            Amount::AtLeast | Amount::Unknown => waves,
        };
        let mut transfers = operands.program.control_transfers(function.start..function.end);
        let is_padded = target.waves_with_vgprs(vgprs.0) == waves
            && target.waves_with_vgprs(named_vgprs) > waves
            && !transfers.any(|(_, form)| form.flow() == wavefence_isa::Flow::Call);
        Occupancy {
            waves,
            most,
            limits: needs.map(limit).to_vec(),
            by_llvm_24: least(&newer),
            in_whole_groups,
            named_vgprs: is_padded.then_some(named_vgprs),
        }
    }
}
