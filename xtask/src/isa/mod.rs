//! Generates the instruction table and the latencies from LLVM 24: see docs/architecture.md.
//!
//! LLVM's descriptors do not say which processor has an opcode, nor how it is written, so the
//! assembler is asked. Each opcode gets a sample line, which must assemble to that opcode, and each
//! sample is then changed in one place at a time to find what else the form takes.

mod classify;
mod constants;
mod corrections;
mod descriptor;
mod emit;
mod form;
mod modifiers;
mod oracle;
mod probe;
mod sample;
mod slots;
mod survey;

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Result, ensure};

use self::emit::Table;
use self::oracle::{Machine, Oracle, Processor};
use self::survey::Surveyor;
use crate::process::{unless_unchanged, update};

/// The features that change what an opcode takes. Processors that agree in them are a family.
const FAMILY_FEATURES: &[&str] = &[
    "mai-insts",
    "gfx90a-insts",
    "gfx940-insts",
    "gfx950-insts",
    "gfx10-3-insts",
    "dpp-src1-sgpr",
    "gfx11-7-insts",
    "gfx1250-insts",
    "nsa-encoding",
];

const TABLES: [&str; 5] = ["processors", "constants", "opcodes", "forms", "latencies"];
const INTRINSICS: &str = "crates/ir/src/verify/intrinsics.txt";

/// Writes the generated files or, with `check`, fails if one of them is stale.
pub fn run(check: bool) -> Result<()> {
    crate::tools::with_llvm()?;
    let tables = TABLES.map(table_file);
    let mut inputs = vec!["xtask/src/isa", "xtask/llvm-24", "xtask/src/llvm24.rs", INTRINSICS];
    inputs.extend(tables.iter().map(String::as_str));
    unless_unchanged("isa-table", &inputs, check, || generate(check))
}

pub fn table_file(name: &str) -> String {
    format!("crates/isa/src/generated/{name}.rs")
}

fn generate(check: bool) -> Result<()> {
    let oracle = Oracle::build()?;
    let (features, processors) = oracle.processors()?;
    ensure!(processors.len() <= 64, "the table keeps a set of processors in 64 bits: widen `Availability`");
    let machine = |processor| Machine { oracle: &oracle, processor, mattr: String::new() };
    let constants = constants::survey(&processors.iter().map(machine).collect::<Vec<_>>())?;
    let table = survey(&oracle, &processors)?;
    let [opcodes, forms] = emit::instructions(&table);
    let texts = [
        emit::processors(&features, &processors),
        emit::constants(&constants),
        opcodes,
        forms,
        emit::latencies(&table),
    ];
    for (name, text) in TABLES.into_iter().zip(texts) {
        update(&table_file(name), &text, "isa", check)?;
    }
    update(INTRINSICS, &oracle::intrinsics()?, "isa", check)
}

fn survey(oracle: &Oracle, processors: &[Processor]) -> Result<Table> {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (index, processor) in processors.iter().enumerate() {
        let features: Vec<_> = FAMILY_FEATURES.iter().map(|feature| processor.has(feature)).collect();
        families.entry((processor.generation(), features)).or_default().push((index, processor));
    }
    let (families, table) = (Mutex::new(families), Mutex::new(Table::default()));
    let work = || -> Result<()> {
        loop {
            let Some((_, family)) = families.lock().unwrap().pop_last() else { return Ok(()) };
            survey_family(oracle, &family, &table)?;
        }
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..std::thread::available_parallelism()?.get()).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;
    let mut table = table.into_inner()?;
    join_dual_halves(&mut table);
    Ok(table)
}

fn survey_family(oracle: &Oracle, family: &[(usize, &Processor)], table: &Mutex<Table>) -> Result<()> {
    let (indices, members): (Vec<_>, Vec<_>) = family.iter().copied().unzip();
    let has_wave32 = members[0].has("supports-wave32");
    let has_wave64 = members[0].has("supports-wave64");
    let mut surveyor = Surveyor::new(oracle);
    for (mode, wave_size, _) in [(0, 32, has_wave32), (1, 64, has_wave64)].into_iter().filter(|row| row.2) {
        let surveys = surveyor.survey(&members, wave_size)?;
        let mut table = table.lock().unwrap();
        for (index, survey) in indices.iter().zip(surveys) {
            survey
                .forms
                .into_iter()
                .for_each(|form| table.forms.entry(form).or_default()[mode] |= 1 << index);
            survey
                .aliases
                .into_iter()
                .for_each(|pair| table.aliases.entry(pair).or_default()[mode] |= 1 << index);
            for (name, latency) in survey.latencies {
                table.latencies.entry(name).or_default().insert(*index, latency);
            }
        }
    }
    Ok(())
}

/// A half that may stand on either side of the `::` becomes one form.
fn join_dual_halves(table: &mut Table) {
    let firsts: Vec<_> = table.forms.keys().filter(|form| form.is("DualFirst")).cloned().collect();
    for first in firsts {
        let mut both = first.clone();
        both.traits.classes.insert("DualSecond");
        let mut second = both.clone();
        second.traits.classes.remove("DualFirst");
        let Some(&theirs) = table.forms.get(&second) else { continue };
        let shared = [0, 1].map(|mode| table.forms[&first][mode] & theirs[mode]);
        for half in [&first, &second] {
            table
                .forms
                .entry(half.clone())
                .and_modify(|masks| *masks = [0, 1].map(|mode| masks[mode] & !shared[mode]));
        }
        table.forms.insert(both, shared);
    }
    table.forms.retain(|_, masks| *masks != [0, 0]);
}
