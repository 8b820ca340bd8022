//! Reads AMDGPU machine code: code objects, offload bundles, and the host files that hold them.
//!
//! A [`Binary`] is a file's bytes, cut into [`Image`]s that can be opened one at a time. Each gives
//! [`CodeObject`]s, and a [`Disassembler`] turns some of their functions into a program and its listing.

mod bundle;
mod choice;
mod code_object;
mod container;
mod descriptor;
mod disassemble;
mod elf;
mod functions;
mod line_table;
mod metadata;
mod target;

use std::fmt;

pub use choice::{Choice, Contents, Request, demangled};
pub use code_object::CodeObject;
pub use container::{Binary, Image, is_binary};
pub use disassemble::{Disassembler, Disassembly, Extent};
pub use functions::{Function, FunctionId};

/// Why a file cannot be read, with the place in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a sound file lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    /// Any code for an AMD GPU.
    Code,
    /// The target or the kernel that is asked for.
    Choice,
}

const NO_CODE: &str = "this binary file holds no AMDGPU code object";
const NO_SUCH_TARGET: &str = "the file has no code for";
const NO_SUCH_KERNEL: &str = "no kernel is called";

impl Error {
    /// `None` where the file is at fault.
    pub fn absence(&self) -> Option<Absence> {
        let starts =
            [(NO_CODE, Absence::Code), (NO_SUCH_TARGET, Absence::Choice), (NO_SUCH_KERNEL, Absence::Choice)];
        starts.into_iter().find(|(start, _)| self.0.starts_with(start)).map(|(_, absence)| absence)
    }

    fn new(message: impl fmt::Display) -> Error {
        Error(message.to_string())
    }
}

trait Context<T> {
    /// Names the place of an error. The outermost place is named last, and printed first.
    fn at(self, place: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn at(self, place: impl fmt::Display) -> Result<T> {
        self.map_err(|error| match place.to_string() {
            place if place.is_empty() => Error::new(error),
            place => Error(format!("{place}: {error}")),
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// `size` bytes from `offset` on, where a file gives both.
fn slice(bytes: &[u8], offset: u64, size: u64) -> Result<&[u8]> {
    let rest = usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..));
    rest.zip(usize::try_from(size).ok()).and_then(|(rest, size)| rest.get(..size)).ok_or_else(|| {
        let length = bytes.len();
        Error(format!(
            "it is cut short: {size} bytes are wanted at offset {offset:#x}, and it ends at {length:#x}"
        ))
    })
}

/// A little-endian number of at most 8 bytes.
fn number(bytes: &[u8], offset: u64, size: u64) -> Result<u64> {
    Ok(slice(bytes, offset, size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}
