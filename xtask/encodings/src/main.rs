//! Derives the decoder's table from LLVM 24's assembler: see docs/architecture.md.
//!
//! Each form's example is assembled, and then again with one bit of one operand or modifier changed. The bit
//! of the encoding that changes with it belongs to that field, and the bits of no field are the opcode.
//! This is a program of its own since it is built on the table of forms, which `xtask` has just written.

mod assembler;
mod emit;
mod probe;

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wavefence_isa::{Form, Generation, Opcode, Os, Processor, Target};

use crate::assembler::{Assembler, Side};
use crate::probe::Encoding;

/// Processors that give each form that they share the same opcode.
struct Family {
    members: Vec<Processor>,
    /// The bytes of each form's example.
    examples: FxHashMap<(Form, Side), Vec<u8>>,
    encodings: Vec<Encoding>,
}

/// Writes the tables into the folder that the one argument names.
fn main() -> Result<()> {
    let folder = env::args_os().nth(1).context("usage: wavefence-encodings FOLDER")?;
    let mut generations = BTreeMap::<Generation, Vec<Processor>>::new();
    Processor::all()
        .for_each(|processor| generations.entry(processor.generation()).or_default().push(processor));
    let generations: Vec<_> = generations.into_values().collect();
    let families = generations.par_iter().with_max_len(1).map(|processors| families_of(processors));
    let families: Vec<_> = families.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let write = |name: &str, text: String| fs::write(Path::new(&folder).join(name), text);
    for family in &families {
        write(&format!("{}.txt", family.members[0]), emit::table(family))?;
    }
    let machines = Processor::all().map(|processor| Ok((elf_machine(processor)?, processor)));
    Ok(write("families.rs", emit::families(&families, &machines.collect::<Result<Vec<_>>>()?))?)
}

/// The low byte of `e_flags` in what the assembler writes.
fn elf_machine(processor: Processor) -> Result<u8> {
    let flags = ["--triple=amdgcn-amd-amdhsa", &format!("--mcpu={processor}"), "--filetype=obj"];
    match processor.name() {
        // LLVM 24 has dropped these, and keeps their numbers reserved.
        "gfx940" => Ok(0x40),
        "gfx941" => Ok(0x4b),
        _ => wavefence_testkit::run("llvm-mc-24", &flags, "")
            .stdout
            .get(48)
            .copied()
            .context("llvm-mc-24 wrote no file"),
    }
}

fn families_of(processors: &[Processor]) -> Result<Vec<Family>> {
    let mut families: Vec<Family> = Vec::new();
    for &processor in processors {
        let mut assemblers: Vec<_> = wave_sizes(processor).map(Assembler::new).collect();
        let mut examples = FxHashMap::default();
        let mut work = Vec::new();
        for assembler in &mut assemblers {
            let target = assembler.target;
            let forms = Opcode::all().flat_map(|opcode| opcode.forms(&target));
            let halves = forms.flat_map(|form| Side::all_of(form).map(move |side| (form, side)));
            let halves: Vec<_> = halves.filter(|half| !examples.contains_key(half)).collect();
            let found = assembler
                .settle(&halves, |assembler, &(form, side)| probe::example_bytes(assembler, form, side))?;
            let printed = halves.into_iter().zip(found).filter_map(|(half, bytes)| Some((half, bytes?)));
            let printed: Vec<_> = printed.collect();
            work.push(printed.iter().map(|&(half, _)| half).collect::<Vec<_>>());
            examples.extend(printed);
        }
        let agrees = |family: &Family| {
            examples.iter().all(|(half, bytes)| family.examples.get(half).is_none_or(|known| known == bytes))
        };
        let index = families.iter().position(agrees).unwrap_or_else(|| {
            families.push(Family {
                members: Vec::new(),
                examples: FxHashMap::default(),
                encodings: Vec::new(),
            });
            families.len() - 1
        });
        let family = &mut families[index];
        for (mut assembler, mut halves) in assemblers.into_iter().zip(work) {
            halves.retain(|half| !family.examples.contains_key(half));
            let found = assembler
                .settle(&halves, |assembler, &(form, side)| probe::encodings(assembler, form, side))?;
            family.encodings.extend(found.into_iter().flatten());
        }
        family.members.push(processor);
        family.examples.extend(examples);
    }
    Ok(families)
}

fn wave_sizes(processor: Processor) -> impl Iterator<Item = Target> {
    let usual = Target::new(processor, Os::Hsa);
    let mut wide = usual;
    let has_both = usual.wave_size() == 32 && wide.apply("+wavefrontsize64").is_ok();
    [usual].into_iter().chain(has_both.then_some(wide))
}
