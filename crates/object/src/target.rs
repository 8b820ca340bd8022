//! The target that a code object's header names.

use wavefence_isa::{Feature, Os, Processor, Target};

use crate::elf::{self, File};
use crate::{Error, Result, number};

const NT_AMD_HSA_ISA_VERSION: u32 = 3;

/// The code object version. Only HSA has them.
pub fn version(file: &File) -> Option<u8> {
    (os(file) == Os::Hsa).then(|| file.data()[8].saturating_add(2))
}

fn os(file: &File) -> Os {
    match file.data()[7] {
        64 => Os::Hsa,
        65 => Os::Pal,
        66 => Os::Mesa,
        _ => Os::Unknown,
    }
}

/// `assumed` stands in where the file names no processor.
pub fn read(file: &File, assumed: Option<Processor>) -> Result<Target> {
    if let Some(version @ 7..) = version(file) {
        return Err(Error(format!(
            "code object version {version} is newer than wavefence, which reads 2 to 6"
        )));
    }
    let flags = number(file.data(), 48, 4)?;
    let processor = match flags as u8 {
        0 => {
            noted(file)?.or(assumed).ok_or_else(|| Error::new("the file names no processor; give --mcpu"))?
        }
        machine => Processor::with_elf_machine(machine).ok_or_else(|| {
            let which =
                if machine < 0x20 { "an R600 processor" } else { "a processor that LLVM 24 does not have" };
            Error(format!("the ELF header names {which} ({machine:#x})"))
        })?,
    };
    let mut target = Target::new(processor, os(file));
    for (feature, index) in [(Feature::Xnack, 0), (Feature::Sramecc, 1)] {
        let choice = match version(file) {
            // Two bits for each: unsupported, any, off, on.
            Some(4..) => [None, None, Some(false), Some(true)][(flags >> (8 + 2 * index) & 3) as usize],
            // One bit, which is also set for "any".
            _ => (flags as u8 != 0 && flags >> (8 + index) & 1 == 0).then_some(false),
        };
        if let Some(on) = choice {
            // A mode that the processor lacks means nothing to it.
            let _ = target.apply(&format!("{}{}", if on { '+' } else { '-' }, feature.name()));
        }
    }
    // As a listing's `.amdgcn_target` would give it.
    Ok(Target::parse(&target.id(), &target.triple().to_string(), "").unwrap_or(target))
}

/// Early files of version 2 give the processor only in a note.
fn noted(file: &File) -> Result<Option<Processor>> {
    let notes = elf::notes(file)?;
    let Some(note) = notes.iter().find(|note| note.owner == b"AMD" && note.kind == NT_AMD_HSA_ISA_VERSION)
    else {
        return Ok(None);
    };
    let version = [number(note.bytes, 4, 4)?, number(note.bytes, 8, 4)?, number(note.bytes, 12, 4)?];
    let version = match version {
        [8, 0, 0] => [8, 0, 2],
        [8, 0, 4] => [8, 0, 3],
        // An odd stepping meant the even one before it, with XNACK.
        [9, 0, stepping @ ..8] => [9, 0, stepping & !1],
        other => other,
    };
    Ok(Processor::all()
        .find(|processor| !processor.is_generic() && processor.version().map(u64::from) == version))
}
