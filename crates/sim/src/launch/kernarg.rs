//! What the runtime puts in memory for a launch: the arguments, the packet and the queue.

use wavefence_machine::DescriptorField;

use super::{Argument, Dispatch, refuse};
use crate::Fault;
use crate::system::{KERNARG_BASE, PRIVATE_APERTURE, QUEUE_BASE, SHARED_APERTURE, buffer_base};

/// The bytes of the hidden arguments of code object versions 5 and 6.
const HIDDEN_BYTES: usize = 256;
const MOST_KERNARG: u64 = 1 << 20;

fn put(bytes: &mut [u8], offset: usize, len: usize, value: u64) {
    bytes.iter_mut().skip(offset).take(len).zip(value.to_le_bytes()).for_each(|(byte, value)| *byte = value);
}

/// Code for gfx7 and gfx8 before code object version 5 finds the apertures here.
pub fn queue() -> Vec<u8> {
    let mut bytes = vec![0; 256];
    put(&mut bytes, 0x40, 4, SHARED_APERTURE >> 32);
    put(&mut bytes, 0x44, 4, PRIVATE_APERTURE >> 32);
    bytes
}

pub(super) struct Kernarg {
    pub bytes: Vec<u8>,
    /// The size of LDS, with all that the launch adds.
    pub lds: u64,
}

struct HiddenArgument {
    name: &'static str,
    /// Where it lies among the hidden arguments, if no metadata says.
    offset: usize,
    size: usize,
    value: u64,
}

impl Dispatch<'_> {
    pub(super) fn kernarg(&self) -> Result<Kernarg, Fault> {
        let (hidden, declared): (Vec<_>, Vec<_>) =
            self.descriptor.arguments.iter().partition(|it| it.value_kind.starts_with("hidden_"));
        let (given, has_metadata) = (&self.launch.arguments, !self.descriptor.arguments.is_empty());
        if has_metadata && declared.len() != given.len() {
            return refuse(format!(
                "the kernel takes {} arguments, and the launch has {}",
                declared.len(),
                given.len()
            ));
        }
        let size = self.field(DescriptorField::KernargSize);
        let extent = self
            .descriptor
            .arguments
            .iter()
            .map(|it| u64::from(it.offset) + u64::from(it.size))
            .fold(size, u64::max);
        if extent > MOST_KERNARG {
            return refuse(format!("{extent} is past the limit of {MOST_KERNARG} bytes of arguments"));
        }
        let mut lds = self.code.image.lds_size + u64::from(self.launch.dynamic_lds);
        let mut bytes = Vec::new();
        for (index, argument) in given.iter().enumerate() {
            let value = match argument {
                Argument::Buffer(_) => &buffer_base(index).to_le_bytes()[..],
                Argument::SameBuffer(other) => match given.get(*other) {
                    Some(Argument::Buffer(_)) => &buffer_base(*other).to_le_bytes()[..],
                    _ => return refuse(format!("argument {} is no buffer", other + 1)),
                },
                Argument::Value(value) => value,
                Argument::Lds(size) => {
                    let start = lds.next_multiple_of(16);
                    lds = start + u64::from(*size);
                    &(start as u32).to_le_bytes()
                }
            };
            let offset = match declared.get(index) {
                Some(it) if it.size as usize != value.len() => {
                    let (number, kind) = (index + 1, &it.value_kind);
                    return refuse(format!(
                        "argument {number} ({kind}) has {} bytes, and the launch gives {}",
                        it.size,
                        value.len()
                    ));
                }
                Some(it) => it.offset as usize,
                None => bytes.len().next_multiple_of(value.len().next_power_of_two().min(16)),
            };
            bytes.resize(bytes.len().max(offset + value.len()), 0);
            bytes[offset..][..value.len()].copy_from_slice(value);
        }
        if !has_metadata && size != 0 && bytes.len() as u64 > size {
            return refuse(format!(
                "the kernel takes {size} bytes of arguments, and the launch has {}",
                bytes.len()
            ));
        }
        // Without metadata a descriptor that is too small for hidden arguments has none.
        let start = bytes.len().next_multiple_of(8);
        if !has_metadata && (start as u64 + 1..HIDDEN_BYTES as u64).contains(&size) {
            return refuse(format!(
                "the kernel takes {size} bytes of arguments, and the launch has {}",
                bytes.len()
            ));
        }
        bytes.resize((extent as usize).max(start + HIDDEN_BYTES), 0);
        for HiddenArgument { name, offset, size: len, value } in self.hidden_arguments(lds) {
            let listed = hidden.iter().find(|it| it.value_kind.strip_prefix("hidden_") == Some(name));
            // Before version 5 they lay elsewhere, and the first was the global offset.
            let is_old = hidden.first().is_some_and(|it| it.value_kind == "hidden_global_offset_x");
            if let Some(offset) = listed.map(|it| it.offset as usize).or((!is_old).then_some(start + offset))
            {
                put(&mut bytes, offset, len, value);
            }
        }
        Ok(Kernarg { bytes, lds })
    }

    /// Those that are not zero.
    fn hidden_arguments(&self, lds: u64) -> [HiddenArgument; 11] {
        let (groups, size) = (self.launch.groups.map(u64::from), self.launch.group_size.map(u64::from));
        [
            ("block_count_x", 0, 4, groups[0]),
            ("block_count_y", 4, 4, groups[1]),
            ("block_count_z", 8, 4, groups[2]),
            ("group_size_x", 12, 2, size[0]),
            ("group_size_y", 14, 2, size[1]),
            ("group_size_z", 16, 2, size[2]),
            ("grid_dims", 64, 2, self.launch.dimensions()),
            ("dynamic_lds_size", 120, 4, lds - self.code.image.lds_size),
            ("private_base", 192, 4, PRIVATE_APERTURE >> 32),
            ("shared_base", 196, 4, SHARED_APERTURE >> 32),
            ("queue_ptr", 200, 8, QUEUE_BASE),
        ]
        .map(|(name, offset, size, value)| HiddenArgument { name, offset, size, value })
    }

    pub(super) fn packet(&self, lds: u64) -> Vec<u8> {
        const KERNEL_DISPATCH: u64 = 2;
        let mut bytes = vec![0; 64];
        put(&mut bytes, 0, 2, KERNEL_DISPATCH);
        put(&mut bytes, 2, 2, self.launch.dimensions());
        for axis in 0..3 {
            let size = u64::from(self.launch.group_size[axis]);
            put(&mut bytes, 4 + 2 * axis, 2, size);
            put(&mut bytes, 12 + 4 * axis, 4, size * u64::from(self.launch.groups[axis]));
        }
        put(&mut bytes, 24, 4, self.scratch);
        put(&mut bytes, 28, 4, lds);
        put(&mut bytes, 40, 8, KERNARG_BASE);
        bytes
    }
}
