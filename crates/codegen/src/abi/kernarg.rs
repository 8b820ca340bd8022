//! Where a kernel's arguments lie in its kernarg segment.

use wavefence_ir::{Function, Module};
use wavefence_isa::{Feature, Os, Target};

use crate::refusal::{Refusal, Result};

/// With no operating system, the sizes of the grid come before the arguments.
const GRID_BYTES: u64 = 36;
const MOST_BYTES: u64 = 1 << 20;

/// The version of the code object, which decides where the hidden arguments lie. They follow the kernel's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectVersion {
    V4 = 4,
    V5,
    V6,
}

impl ObjectVersion {
    /// The one that the module's flags ask for, as its code reads the hidden arguments by that.
    pub fn of(module: &Module, target: &Target) -> ObjectVersion {
        let asked = module.flag("amdhsa_code_object_version").or(module.flag("amdgpu_code_object_version"));
        match asked {
            Some(..500) => ObjectVersion::V4,
            Some(500) if !target.has(Feature::RequiresCov6) => ObjectVersion::V5,
            _ => ObjectVersion::V6,
        }
    }

    pub fn hidden_bytes(self) -> u32 {
        if self == ObjectVersion::V4 { 56 } else { 256 }
    }
}

pub struct Slot {
    pub offset: u32,
    pub size: u32,
}

pub struct KernelArguments {
    pub slots: Vec<Slot>,
    pub end: u32,
    pub hidden_offset: u32,
    pub align: u32,
}

impl KernelArguments {
    pub fn new(module: &Module, function: &Function, os: Os) -> Result<KernelArguments> {
        let start = if os == Os::Unknown { GRID_BYTES } else { 0 };
        let (mut slots, mut size, mut most_aligned) =
            (Vec::with_capacity(function.parameters.len()), 0u64, 4);
        for parameter in &function.parameters {
            let ty = parameter.attributes.byref.unwrap_or(parameter.ty);
            let align = parameter
                .attributes
                .byref
                .and(parameter.attributes.align)
                .map_or(module.types.align(ty), u64::from);
            let offset = size.next_multiple_of(align);
            size = offset.saturating_add(module.types.alloc_size(ty));
            if size > MOST_BYTES {
                return Err(Refusal::invalid("the arguments are past the limit of 1 MiB").at(parameter.span));
            }
            slots.push(Slot { offset: (start + offset) as u32, size: (size - offset) as u32 });
            most_aligned = most_aligned.max(align);
        }
        let hidden_offset = (start + size.next_multiple_of(if os == Os::Hsa { 8 } else { 4 })) as u32;
        Ok(KernelArguments { slots, end: (start + size) as u32, hidden_offset, align: most_aligned as u32 })
    }
}
