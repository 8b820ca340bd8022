//! Launches a kernel as the HSA runtime does, and runs its workgroups one after another.

mod kernarg;
mod start;

use wavefence_isa::Target;
use wavefence_machine::{Descriptor, DescriptorField, Function, FunctionKind, Program};

use crate::system::{KERNARG_BASE, Memory, PACKET_BASE, QUEUE_BASE, Region, Workgroup, buffer_base};
use crate::{Code, Fault, FaultKind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// May be left out where the program has one kernel.
    pub kernel: Option<String>,
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    /// A run that ends well leaves each buffer with its final bytes.
    pub arguments: Vec<Argument>,
    /// The bytes of LDS that follow the kernel's own.
    pub dynamic_lds: u32,
    /// The instructions that the waves of one workgroup may run in all.
    pub step_limit: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The kernel gets a pointer to these bytes.
    Buffer(Vec<u8>),
    /// The kernel gets the pointer of the buffer at this index of the arguments.
    SameBuffer(usize),
    /// The kernel gets these bytes.
    Value(Vec<u8>),
    /// The kernel gets a pointer to so many bytes of LDS.
    Lds(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub waves: u64,
    /// Counted once for each wave that ran them.
    pub instructions: u64,
}

impl Launch {
    pub const DEFAULT_STEP_LIMIT: u64 = 5_000_000;

    /// A launch in one dimension.
    pub fn new(groups: u32, group_size: u32, arguments: Vec<Argument>) -> Launch {
        Launch {
            kernel: None,
            groups: [groups, 1, 1],
            group_size: [group_size, 1, 1],
            arguments,
            dynamic_lds: 0,
            step_limit: Launch::DEFAULT_STEP_LIMIT,
        }
    }

    fn items(&self) -> u64 {
        self.group_size.iter().fold(1, |items, &size| items.saturating_mul(size.into()))
    }

    fn dimensions(&self) -> u64 {
        (1..3).filter(|&axis| self.groups[axis] > 1 || self.group_size[axis] > 1).max().unwrap_or(0) as u64
            + 1
    }
}

const MOST_ITEMS: u64 = 1024;
const MOST_SCRATCH: u64 = 256 << 10;
const MOST_DATA: u64 = 1 << 30;
/// The stack of a kernel whose descriptor cannot tell its size.
const DYNAMIC_STACK: u64 = 16 << 10;

/// A kernel with the sizes of one launch.
struct Dispatch<'a> {
    launch: &'a Launch,
    code: &'a Code<'a>,
    function: &'a Function,
    descriptor: &'a Descriptor,
    /// The bytes of scratch for each lane.
    scratch: u64,
}

fn refuse<T>(message: impl Into<String>) -> Result<T, Fault> {
    Err(FaultKind::Launch.because(message))
}

pub fn run(program: &Program, launch: &mut Launch) -> Result<Statistics, Fault> {
    let (function, descriptor) = find_kernel(program, launch.kernel.as_deref())?;
    let code = Code::new(program, function);
    let mut dispatch = Dispatch { launch, code: &code, function, descriptor, scratch: 0 };
    let stack = dispatch.field(DescriptorField::UsesDynamicStack).min(1) * DYNAMIC_STACK;
    dispatch.scratch = (dispatch.field(DescriptorField::PrivateSegmentFixedSize) + stack).next_multiple_of(4);
    let kernarg::Kernarg { bytes: kernarg, lds } = dispatch.kernarg()?;
    dispatch.check(lds)?;

    let mut regions = code.image.regions()?;
    regions.push(Region::new("the dispatch packet", PACKET_BASE, dispatch.packet(lds)).read_only());
    regions.push(Region::new("the queue", QUEUE_BASE, kernarg::queue()).read_only());
    regions.push(Region::new("the kernel's arguments", KERNARG_BASE, kernarg.clone()).read_only());
    for (index, argument) in launch.arguments.iter().enumerate() {
        if let Argument::Buffer(bytes) = argument {
            regions.push(Region::new(
                format!("the buffer of argument {}", index + 1),
                buffer_base(index),
                bytes.clone(),
            ));
        }
    }
    let mut memory = Memory::new(regions);
    let statistics = dispatch.run(&kernarg, lds, &mut memory)?;
    for (index, argument) in launch.arguments.iter_mut().enumerate() {
        if let Argument::Buffer(bytes) = argument {
            *bytes = memory.take(buffer_base(index));
        }
    }
    Ok(statistics)
}

fn find_kernel<'p>(
    program: &'p Program,
    wanted: Option<&str>,
) -> Result<(&'p Function, &'p Descriptor), Fault> {
    let name = |function: &Function| function.name.map_or("", |label| program.label_name(label));
    let kernels: Vec<_> = program.functions.iter().filter(|it| it.kind == FunctionKind::Kernel).collect();
    let choices = || {
        let names: Vec<_> = kernels.iter().take(10).map(|it| format!("`{}`", name(it))).collect();
        names.join(", ") + if kernels.len() > names.len() { " and more" } else { "" }
    };
    let function = match (wanted, &kernels[..]) {
        (None, [only]) => *only,
        (None, [_, _, ..]) => return refuse(format!("name one of the text's kernels: {}", choices())),
        _ => match program.functions.iter().find(|it| Some(name(it)) == wanted) {
            Some(function) => function,
            None if kernels.is_empty() => return refuse("the text has no kernel with a descriptor"),
            None => {
                return refuse(format!(
                    "the text has no kernel `{}`; it has {}",
                    wanted.unwrap_or(""),
                    choices()
                ));
            }
        },
    };
    match &function.descriptor {
        Some(descriptor) => Ok((function, descriptor)),
        None => {
            refuse(format!("`{}` has no `.amdhsa_kernel` descriptor, which a launch needs", name(function)))
        }
    }
}

impl Dispatch<'_> {
    fn target(&self) -> &Target {
        &self.code.target
    }

    fn field(&self, field: DescriptorField) -> u64 {
        self.descriptor.value(field, self.target()).clamp(0, u32::MAX.into()) as u64
    }

    fn check(&self, lds: u64) -> Result<(), Fault> {
        let most_lds = u64::from(self.target().lds_bytes());
        let most_items =
            self.descriptor.max_flat_workgroup_size.map_or(MOST_ITEMS, u64::from).min(MOST_ITEMS);
        let Launch { groups, group_size, .. } = self.launch;
        if groups.contains(&0) || group_size.contains(&0) {
            return refuse("a launch needs at least one workgroup of one work-item");
        }
        let grid =
            (0..3).map(|axis| u64::from(groups[axis]) * u64::from(group_size[axis])).max().unwrap_or(0);
        let data = self.code.program().data.iter().map(|section| u64::from(section.size)).sum();
        for (size, most, what) in [
            (self.launch.items(), most_items, "work-items in a workgroup of this kernel"),
            (grid, u32::MAX.into(), "work-items along one axis"),
            (groups[1].max(groups[2]).into(), u16::MAX.into(), "workgroups along y or z"),
            (lds, most_lds, "bytes of LDS"),
            (self.scratch, MOST_SCRATCH, "bytes of scratch for a work-item"),
            (data, MOST_DATA, "bytes of data sections"),
            (self.field(DescriptorField::UserSgprCount), 32, "user SGPRs"),
            (self.field(DescriptorField::UserSgprKernargPreloadLength), 32, "preloaded SGPRs"),
        ] {
            if size > most {
                return refuse(format!("{size} is past the limit of {most} {what}"));
            }
        }
        Ok(())
    }

    fn run(&self, kernarg: &[u8], lds: u64, memory: &mut Memory) -> Result<Statistics, Fault> {
        let waves = self.launch.items().div_ceil(self.target().wave_size().into());
        let entry = self.entry()?;
        let fresh_lds = Region::of_junk("LDS", 0, lds);
        let fresh_scratch: Vec<_> = (0..waves).map(|wave| self.scratch_region(wave)).collect();
        let mut statistics = Statistics::default();
        let [across, down, deep] = self.launch.groups;
        for id in (0..deep).flat_map(|z| (0..down).flat_map(move |y| (0..across).map(move |x| [x, y, z]))) {
            memory.lds = fresh_lds.clone();
            fresh_scratch.iter().for_each(|region| memory.map(region.clone()));
            let mut workgroup =
                Workgroup::new(id, (0..waves).map(|wave| self.start(entry, id, wave, kernarg)));
            workgroup.run(self.code, memory, self.launch.step_limit)?;
            statistics.waves += waves;
            statistics.instructions += workgroup.steps;
        }
        Ok(statistics)
    }
}
