//! Turns functions of a code object into a [`Program`], and prints that as assembly.
//!
//! [`decode`] appends each function, and [`references`] gives names to the places that it refers to, which may
//! bring in more functions and data. Only then is the listing printed, and each instruction given its span in it.

mod cache;
mod data;
mod decode;
mod print;
mod references;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_isa::Target;
use wavefence_machine::{InstId, LabelId, Program};

use self::cache::Cache;
use crate::{CodeObject, Context, FunctionId, Result};

/// A program and its listing. Reading the text would give the same program.
#[derive(Clone, Debug)]
pub struct Disassembly {
    pub text: String,
    /// Its jumps through registers are yet to be followed, and only its kernels have their final kind.
    pub program: Program,
}

/// What comes with a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// What a check must follow: the code that it jumps to, but for functions of the calling convention.
    /// The listing has code alone.
    Unit,
    /// All that it needs to run: its callees, its data, its descriptor and its metadata.
    Whole,
}

pub struct Disassembler {
    text: String,
    program: Program,
    /// The symbols so far. Those of two code objects, or of two files that were linked, may clash.
    names: FxHashSet<String>,
    /// The number of each `.file` so far.
    files: FxHashMap<String, u32>,
    /// How many sections of code there have been, each of which numbers its labels apart.
    sections: usize,
}

/// The work on one code object.
struct Job<'j, 'a> {
    out: &'j mut Disassembler,
    object: &'j CodeObject<'a>,
    cache: &'j mut Cache,
    extent: Extent,
    queue: VecDeque<FunctionId>,
    queued: FxHashSet<FunctionId>,
    decoded: Vec<DecodedFunction>,
    /// The first instruction of this job, and the address of each from there on.
    first: InstId,
    addresses: Vec<u64>,
    /// Where the cache has the text of each. Empty where it has none.
    texts: Vec<Range<u32>>,
    /// Instructions whose text alone would not give their bytes again.
    unspellable: Vec<InstId>,
    labels: BTreeMap<u64, LabelId>,
    undefined: BTreeMap<String, LabelId>,
    /// Each branch with the address that it goes to.
    branches: Vec<(InstId, u64)>,
    /// The address of each piece of data that is referred to, and that of its end.
    data: BTreeMap<u64, u64>,
    /// The number of each section of code, by its address.
    sections: FxHashMap<u64, usize>,
}

struct DecodedFunction {
    id: FunctionId,
    /// An index into the program's functions.
    index: usize,
    /// The address after its last instruction.
    end: u64,
}

impl Disassembler {
    pub fn new(target: Target) -> Disassembler {
        let (names, files) = Default::default();
        Disassembler { text: String::new(), program: Program::new(target), names, files, sections: 0 }
    }

    /// Appends these functions and what comes with them. Returns all the functions that it has appended.
    pub fn add(
        &mut self,
        object: &CodeObject,
        roots: &[FunctionId],
        extent: Extent,
    ) -> Result<Vec<FunctionId>> {
        if roots.is_empty() {
            return Ok(Vec::new());
        }
        Cache::with(self.program.target, |cache| {
            let mut job = Job {
                first: self.program.end(),
                out: self,
                object,
                cache,
                extent,
                queue: roots.iter().copied().collect(),
                queued: roots.iter().copied().collect(),
                decoded: Vec::new(),
                addresses: Vec::new(),
                texts: Vec::new(),
                unspellable: Vec::new(),
                labels: BTreeMap::new(),
                undefined: BTreeMap::new(),
                branches: Vec::new(),
                data: BTreeMap::new(),
                sections: FxHashMap::default(),
            };
            while let Some(id) = job.queue.pop_front() {
                job.decode(id)
                    .at(format_args!("function {}", object.functions[id.0].name))
                    .at(&object.place)?;
            }
            job.bind_labels();
            job.print().at(&object.place)?;
            Ok(job.decoded.iter().map(|function| function.id).collect())
        })
    }

    /// What has been added since the last call. The texts of all calls together are one listing.
    pub fn take(&mut self) -> Disassembly {
        let empty = Program::new(self.program.target);
        Disassembly {
            text: std::mem::take(&mut self.text),
            program: std::mem::replace(&mut self.program, empty),
        }
    }
}

impl Job<'_, '_> {
    fn address(&self, id: InstId) -> u64 {
        self.addresses[id.index() - self.first.index()]
    }
}
