//! Files of machine code: choosing what to take from one, and taking it a piece at a time.

use std::fs::File;
use std::io;
use std::ops::Deref;

use anyhow::{Context, Result};
use memmap2::Mmap;
use rayon::prelude::*;
use wavefence_object::{Binary, Choice, Disassembler, Extent, Image, Request};

use crate::assembly::{Assembly, AssemblyFlags};

/// How many code objects are worked on before their results are handed on. It bounds what is held at once.
const IMAGES_AT_ONCE: usize = 16;

pub struct BinaryFile {
    /// As messages call it.
    pub name: String,
    bytes: Box<dyn Deref<Target = [u8]> + Sync>,
}

impl BinaryFile {
    pub fn new(name: String, bytes: Vec<u8>) -> BinaryFile {
        BinaryFile { name, bytes: Box::new(bytes) }
    }

    #[expect(unsafe_code, reason = "no program can keep another from changing a file that it has mapped")]
    pub fn map(name: String, file: &File) -> io::Result<BinaryFile> {
        // SAFETY: as for every linker and debugger, the file must not change while it is read.
        Ok(BinaryFile { name, bytes: Box::new(unsafe { Mmap::map(file) }?) })
    }

    /// Puts the file's name before an error.
    pub fn named<T>(&self, result: wavefence_object::Result<T>) -> Result<T> {
        result.with_context(|| self.name.clone())
    }

    pub fn open(&self, flags: &AssemblyFlags) -> Result<(Binary<'_>, Choice)> {
        let (binary, target) = (self.named(Binary::open(&self.bytes))?, flags.target());
        let request =
            Request { mcpu: target.mcpu.as_deref(), mattr: &target.mattr, kernel: flags.kernel.as_deref() };
        let choice = self.named(binary.choose(request))?;
        Ok((binary, choice))
    }

    /// All that the flags choose, as one listing.
    pub fn whole(&self, flags: &AssemblyFlags) -> Result<Assembly> {
        let (binary, choice) = self.open(flags)?;
        Ok(Assembly::disassembled(&self.name, self.named(binary.disassemble(&choice))?, flags))
    }

    /// The one kernel that the flags choose, and its symbol.
    pub fn kernel(&self, flags: &AssemblyFlags) -> Result<(Assembly, String)> {
        let (binary, mut choice) = self.open(flags)?;
        self.named(binary.only_target(&choice))?;
        let kernel = self.named(binary.only_kernel(&mut choice))?;
        Ok((Assembly::disassembled(&self.name, self.named(binary.disassemble(&choice))?, flags), kernel))
    }

    /// Hands on a listing for each code object of the one chosen target. In a row they are one text.
    pub fn each_listing(
        &self,
        flags: &AssemblyFlags,
        mut visit: impl FnMut(Assembly) -> Result<()>,
    ) -> Result<()> {
        let (binary, choice) = self.open(flags)?;
        let mut disassembler = Disassembler::new(self.named(binary.only_target(&choice))?);
        let visited = binary.images.iter().try_for_each(|image| {
            image.code_objects(&choice, |object| {
                match disassembler.add(object, &object.chosen(&choice), Extent::Whole)? {
                    added if added.is_empty() => Ok(()),
                    _ => visit(Assembly::disassembled(&self.name, disassembler.take(), flags)),
                }
            })
        });
        visited.with_context(|| self.name.clone())
    }

    /// Does `work` on each chosen kernel or function, on all cores, and hands on the results in the order of the
    /// file. What cannot be read does not stop the rest.
    pub fn each_unit<T: Send>(
        &self,
        flags: &AssemblyFlags,
        work: impl Fn(Unit) -> T + Sync,
        mut visit: impl FnMut(Result<T>) -> Result<()>,
    ) -> Result<()> {
        let (binary, choice) = self.open(flags)?;
        let of_image = |image: &Image| {
            let mut results = Vec::new();
            let read = image.code_objects(&choice, |object| {
                let units = object.units(&choice);
                let of_unit = |&id| {
                    let mut disassembler = Disassembler::new(object.target);
                    disassembler.add(object, &[id], Extent::Unit)?;
                    let assembly = Assembly::disassembled(&self.name, disassembler.take(), flags);
                    Ok(work(Unit { assembly, name: &object.function(id).name }))
                };
                // Starting threads takes longer than checking a small kernel.
                match &units[..] {
                    [only] => results.push(of_unit(only)),
                    several => results.par_extend(several.par_iter().map(of_unit)),
                }
                Ok(())
            });
            results.extend(read.err().map(Err));
            results
        };
        for images in binary.images.chunks(IMAGES_AT_ONCE) {
            let results: Vec<_> = match images {
                [only] => of_image(only),
                several => several.par_iter().flat_map_iter(of_image).collect(),
            };
            results.into_iter().try_for_each(|result| visit(self.named(result)))?;
        }
        Ok(())
    }
}

/// A kernel or a function, with the code that it jumps to.
pub struct Unit<'a> {
    pub assembly: Assembly,
    /// Its symbol.
    pub name: &'a str,
}
