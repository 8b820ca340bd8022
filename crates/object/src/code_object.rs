//! One code object, read as far as its functions.

use wavefence_isa::decode::Decoder;
use wavefence_isa::{Feature, Target};

use crate::elf::{self, Elf};
use crate::line_table::LineTable;
use crate::metadata::Metadata;
use crate::{Choice, Disassembler, Extent, Function, FunctionId, Result, functions, target};

pub struct CodeObject<'a> {
    /// In the modes that the file names. Each kernel adds those of its descriptor.
    pub target: Target,
    /// By address.
    pub functions: Vec<Function<'a>>,
    /// Where it is in the file, in words.
    pub(crate) place: String,
    pub(crate) version: Option<u8>,
    pub(crate) elf: Elf<'a>,
    pub(crate) metadata: Metadata,
    pub(crate) lines: LineTable,
    /// For the functions that have no descriptor.
    pub(crate) function_target: Target,
}

impl<'a> CodeObject<'a> {
    pub(crate) fn read(file: elf::File<'a>, target: Target, place: &str) -> Result<CodeObject<'a>> {
        let (version, metadata) = (target::version(&file), Metadata::read(&elf::notes(&file)?)?);
        let elf = Elf::read(file)?;
        let functions = functions::find(&elf, &target)?;
        // A function runs in the wave size of the kernels that call it.
        let kernel = functions.iter().find_map(|function| function.descriptor.as_ref());
        let wave_size = kernel.map(|words| if words.is_wave32(&target) { 32 } else { 64 });
        let mut function_target = target;
        if let Some(size) = wave_size.or(metadata.pipeline_wave_size()) {
            function_target.switch(Feature::Wavefrontsize32, size == 32);
        }
        let lines = LineTable::read(&elf)?;
        Ok(CodeObject {
            target,
            functions,
            place: place.to_owned(),
            version,
            elf,
            metadata,
            lines,
            function_target,
        })
    }

    pub fn function(&self, id: FunctionId) -> &Function<'a> {
        &self.functions[id.0]
    }

    /// The chosen functions, or else all.
    pub fn chosen(&self, choice: &Choice) -> Vec<FunctionId> {
        let ids = (0..self.functions.len()).map(FunctionId);
        ids.filter(|id| choice.takes_function(&self.functions[id.0].name)).collect()
    }

    /// The functions to check, each with its [`Extent::Unit`]. Together they cover what is chosen.
    pub fn units(&self, choice: &Choice) -> Vec<FunctionId> {
        let (decoder, mut units) = (Decoder::of(&self.function_target), self.chosen(choice));
        let is_subroutine = |id: &FunctionId| {
            let function = &self.functions[id.0];
            !function.is_kernel() && !function.is_callable(decoder)
        };
        if units.len() > 1 && units.iter().any(is_subroutine) {
            // A subroutine is checked as a part of each function that uses it, where there is one.
            let mut is_covered = vec![false; self.functions.len()];
            units.sort_by_key(is_subroutine);
            units.retain(|&id| {
                let is_unit = !is_covered[id.0];
                let reached =
                    is_unit.then(|| Disassembler::new(self.target).add(self, &[id], Extent::Unit).ok());
                reached.flatten().into_iter().flatten().for_each(|id| is_covered[id.0] = true);
                is_unit
            });
            units.sort_unstable();
        }
        units
    }

    pub(crate) fn function_at(&self, address: u64) -> Option<FunctionId> {
        let index = self.functions.partition_point(|function| function.address <= address).checked_sub(1)?;
        let function = &self.functions[index];
        (address - function.address < function.bytes.len() as u64).then_some(FunctionId(index))
    }
}
