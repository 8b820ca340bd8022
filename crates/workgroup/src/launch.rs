//! A launch: the numbers that a kernel is given, and the state in which its waves start.

use rustc_hash::FxHashMap;
use wavefence_isa::{Feature, Generation, RegFile, RegRange, Target};
use wavefence_machine::DescriptorField::{self, *};
use wavefence_machine::registers::RegUnits;
use wavefence_machine::{Descriptor, Function, InstId};

use crate::GroupSize;
use crate::kernel::units::Unit;

// Made-up addresses. The apertures are high halves.
pub const SHARED_APERTURE: u32 = 0x1_0000;
pub const PRIVATE_APERTURE: u32 = 0x2_0000;
pub const CODE_BASE: u64 = 0x10 << 32;
const KERNARG_BASE: u64 = 0x20 << 32;
const PACKET_BASE: u64 = 0x30 << 32;
const QUEUE_BASE: u64 = 0x40 << 32;
/// The high half of a pointer argument, less its offset among the arguments.
const FIRST_BUFFER: u32 = 0x1000;

/// The workgroups along each axis, where the kernel asks the dispatch packet.
const GROUPS: u32 = 4;

pub const WORKGROUP_BARRIER: i16 = -1;

/// A word that the launch chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Input {
    /// The dword at this byte offset among the kernel's arguments.
    Argument(u32),
    /// The workgroup's id along an axis.
    GroupId(u8),
    /// A scalar register at the start of code that has no descriptor.
    Register(u16),
    /// A dword of global memory that a wave reads in all its lanes.
    Memory(u64),
    /// The same in LDS.
    Lds(u32),
    /// The data that an instruction gives. Unless the launch sets it, it differs from lane to lane.
    Result(InstId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    /// The value of each scalar argument, and of each word of memory, that is not listed.
    pub default: u32,
    /// Sorted.
    pub values: Vec<(Input, u32)>,
}

impl Launch {
    pub fn get(&self, input: Input) -> Option<u32> {
        self.values.iter().find(|row| row.0 == input).map(|row| row.1)
    }

    pub fn with(&self, input: Input, value: u32) -> Launch {
        let mut values: Vec<_> = self.values.iter().copied().filter(|row| row.0 != input).collect();
        values.insert(values.partition_point(|row| row.0 < input), (input, value));
        Launch { values, ..*self }
    }

    /// The instructions whose data it sets.
    pub fn set_results(&self) -> impl Iterator<Item = InstId> {
        self.values.iter().filter_map(|row| if let Input::Result(inst) = row.0 { Some(inst) } else { None })
    }
}

/// A word that a wave is given.
#[derive(Clone, Copy, Debug)]
pub enum Given {
    Fixed(u32),
    Chosen(Input),
}

/// What the runtime sets up for one kernel in one shape.
pub struct Environment {
    pub size: GroupSize,
    target: Target,
    descriptor: Option<Descriptor>,
    /// The dwords of the dispatch packet, of the queue and of the hidden arguments, by address.
    fixed: FxHashMap<u64, u32>,
    /// The arguments that have a default of their own, by offset.
    defaults: FxHashMap<u32, u32>,
}

impl Environment {
    pub fn new(function: &Function, size: GroupSize) -> Environment {
        let (fixed, defaults) = Default::default();
        let descriptor = function.descriptor.as_deref();
        let mut it =
            Environment { size, target: function.target, descriptor: descriptor.cloned(), fixed, defaults };
        let dimensions = size.0.iter().rposition(|&items| items > 1).unwrap_or(0) as u32 + 1;
        it.fix(PACKET_BASE + 2, dimensions);
        for (axis, items) in (0..).zip(size.0) {
            it.fix(PACKET_BASE + 4 + 2 * axis, items);
            it.fix(PACKET_BASE + 12 + 4 * axis, items * GROUPS);
        }
        it.fix(QUEUE_BASE + 0x40, SHARED_APERTURE);
        it.fix(QUEUE_BASE + 0x44, PRIVATE_APERTURE);
        let arguments = descriptor.map_or(&[][..], |descriptor| &descriptor.arguments);
        let is_in_lds = |kind: &str| kind == "dynamic_shared_pointer";
        let pointers_to_lds = arguments.iter().filter(|it| is_in_lds(&it.value_kind)).count() as u32;
        let mut free_lds = it.field(GroupSegmentFixedSize).next_multiple_of(16);
        let share = function.target.lds_bytes().saturating_sub(free_lds) / pointers_to_lds.max(1) / 16 * 16;
        for argument in arguments {
            let (address, offset) = (KERNARG_BASE + u64::from(argument.offset), argument.offset);
            let (kind, axis) = match argument.value_kind.rsplit_once('_') {
                Some((kind, axis @ ("x" | "y" | "z"))) => (kind, usize::from(axis.as_bytes()[0] - b'x')),
                _ => (&*argument.value_kind, 0),
            };
            match kind {
                "global_buffer" => it
                    .defaults
                    .extend([(offset, 0), (offset.wrapping_add(4), FIRST_BUFFER + offset % 0x8000)]),
                // No workgroup is a partial one.
                "hidden_group_size" | "hidden_remainder" => it.fix(address, size.0[axis]),
                "hidden_global_offset" => (0..2).for_each(|half| it.fix(address + 4 * half, 0)),
                "hidden_grid_dims" => it.fix(address, dimensions),
                "hidden_shared_base" => it.fix(address, SHARED_APERTURE),
                "hidden_private_base" => it.fix(address, PRIVATE_APERTURE),
                "hidden_queue_ptr" => {
                    (0..2).for_each(|half| it.fix(address + 4 * half, (QUEUE_BASE >> (32 * half)) as u32))
                }
                _ if is_in_lds(kind) => {
                    it.fix(address, free_lds);
                    free_lds += share;
                }
                // The high half of a size.
                "by_value" if argument.size == 8 => it.defaults.extend([(offset.wrapping_add(4), 0)]),
                _ => {}
            }
        }
        it
    }

    fn fix(&mut self, address: u64, value: u32) {
        *self.fixed.entry(address & !3).or_default() |= value << (8 * (address & 3));
    }

    fn field(&self, field: DescriptorField) -> u32 {
        let value = self.descriptor.as_ref().map_or(0, |descriptor| descriptor.value(field, &self.target));
        value.clamp(0, 1 << 24) as u32
    }

    /// The size of the kernel's LDS, or 0 where the launch gives it.
    pub fn declared_lds(&self) -> u32 {
        self.field(GroupSegmentFixedSize)
    }

    pub fn waves(&self) -> u32 {
        self.size.items().div_ceil(self.target.wave_size())
    }

    /// The aligned dword of global memory that holds an address.
    pub fn memory(&self, address: u64) -> Given {
        let address = address & !3;
        match (self.fixed.get(&address), u32::try_from(address.wrapping_sub(KERNARG_BASE))) {
            (Some(&bits), _) => Given::Fixed(bits),
            (None, Ok(offset)) => Given::Chosen(Input::Argument(offset)),
            (None, Err(_)) => Given::Chosen(Input::Memory(address)),
        }
    }

    pub fn value(&self, launch: &Launch, input: Input) -> u32 {
        launch.get(input).unwrap_or_else(|| match input {
            Input::Argument(offset) => self.defaults.get(&offset).copied().unwrap_or(launch.default),
            Input::GroupId(_) | Input::Register(_) => 0,
            Input::Memory(_) | Input::Lds(_) | Input::Result(_) => launch.default,
        })
    }

    /// The scalar registers that a wave starts with.
    pub fn scalars(&self, wave: u32) -> Vec<(Unit, Given)> {
        let unit = |file, number: u32| RegUnits::of(RegRange::new(file, number as u16, 1)).first;
        let (id, is_architected) =
            (|axis| Given::Chosen(Input::GroupId(axis)), self.target.has(Feature::ArchitectedSgprs));
        let mut words = self.user_sgprs();
        if self.descriptor.is_none() {
            words.extend((0..106).map(|number| Given::Chosen(Input::Register(number))));
        }
        let ids = (0..).zip([SystemSgprWorkgroupIdX, SystemSgprWorkgroupIdY, SystemSgprWorkgroupIdZ]);
        words.extend(ids.filter(|row| !is_architected && self.field(row.1) != 0).map(|row| id(row.0)));
        if self.field(SystemSgprWorkgroupInfo) != 0 {
            let number = if self.target.generation < Generation::Gfx10 { 0 } else { wave << 20 };
            words.push(Given::Fixed(u32::from(wave == 0) << 31 | number | wave << 6 | self.waves()));
        }
        let mut scalars: Vec<_> = (0..106).map(|number| unit(RegFile::Sgpr, number)).zip(words).collect();
        if is_architected {
            let temporaries = [Given::Fixed(0), id(1), Given::Fixed(wave << 25), id(0)];
            scalars.extend((6..).map(|number| unit(RegFile::Ttmp, number)).zip(temporaries));
        }
        scalars
    }

    fn user_sgprs(&self) -> Vec<Given> {
        let mut words = Vec::new();
        for (field, count, value) in [
            (UserSgprPrivateSegmentBuffer, 4, 0),
            (UserSgprDispatchPtr, 2, PACKET_BASE),
            (UserSgprQueuePtr, 2, QUEUE_BASE),
            (UserSgprKernargSegmentPtr, 2, KERNARG_BASE),
            (UserSgprDispatchId, 2, 0),
            (UserSgprFlatScratchInit, 2, 0),
            (UserSgprPrivateSegmentSize, 1, 0),
        ] {
            let halves = [value as u32, (value >> 32) as u32, 0, 0].map(Given::Fixed);
            words.extend(halves.into_iter().take(if self.field(field) != 0 { count } else { 0 }));
        }
        let preloaded = (self.field(UserSgprKernargPreloadOffset)..)
            .take(self.field(UserSgprKernargPreloadLength).min(32) as usize);
        words.extend(preloaded.map(|dword| self.memory(KERNARG_BASE + 4 * u64::from(dword))));
        // Hand-written kernels may state a count of 0, and mean the registers that they enable.
        words.resize(words.len().max(self.field(UserSgprCount).min(32) as usize), Given::Fixed(0));
        words
    }

    fn axes(&self) -> usize {
        self.field(SystemVgprWorkitemId).min(2) as usize + 1
    }

    /// How many of the first VGPRs hold work-item ids.
    pub fn id_registers(&self) -> usize {
        if self.target.has(Feature::PackedTid) { 1 } else { self.axes() }
    }

    /// What one of those holds in a lane.
    pub fn id(&self, register: usize, wave: u32, lane: usize) -> u32 {
        let ([across, down, _], item) = (self.size.0, wave * self.target.wave_size() + lane as u32);
        let ids = [item % across, item / across % down, item / across / down];
        match self.target.has(Feature::PackedTid) {
            true => ids[..self.axes()].iter().zip(0..).map(|(id, axis)| id << (10 * axis)).sum(),
            false => ids[register],
        }
    }
}
