//! A dropped file of machine code: the messages to the worker that reads it, and that worker's logic.
//!
//! The worker keeps the file and the list of its kernels. The page gets a screenful of names, and one listing at a time.

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};
use wavefence_core::MAX_SOURCE_BYTES;
pub use wavefence_object::is_binary;
use wavefence_object::{Binary, Choice, Request, demangled};

use crate::protocol::Progress;

/// The file is held in the worker's memory, of which wasm has 4 GiB, beside what is inflated of it.
pub const MOST_BYTES: u32 = 1536 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub enum Query<File> {
    Open {
        file: File,
        size: u32,
    },
    List(Search),
    /// Asks for a kernel of this target: the one that has the name of `like`, or else the first.
    Disassemble {
        target: usize,
        like: Option<KernelId>,
    },
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reply {
    Ready,
    Progress(Progress),
    /// `damage` has the error of each code object that could not be read.
    Opened {
        targets: Vec<TargetRow>,
        damage: Vec<String>,
    },
    Listed(Matches),
    Disassembled(KernelId, Result<String, String>),
    Failed(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Search {
    pub target: usize,
    /// A kernel must have them all in its name or its symbol.
    pub words: String,
    pub most: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelId {
    pub target: usize,
    pub index: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetRow {
    pub id: String,
    pub kernels: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Matches {
    /// Those of the search that this answers. A target's first search demangles all its names, and takes a moment.
    pub words: String,
    pub first: Vec<KernelRow>,
    pub total: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelRow {
    pub id: KernelId,
    /// Demangled.
    pub name: String,
    pub bytes: usize,
}

#[derive(Default)]
pub struct Library<'a> {
    /// Each has one image of the file, so that a listing inflates no other, and damage spoils no other.
    parts: Vec<Binary<'a>>,
    targets: Vec<(String, Vec<Kernel>)>,
}

struct Kernel {
    symbol: String,
    bytes: usize,
    part: usize,
    /// Its name and its symbol, in lower case.
    searched: OnceCell<String>,
}

impl<'a> Library<'a> {
    pub fn open(&mut self, bytes: &'a [u8], on_progress: impl Fn(Progress)) -> Reply {
        let images = match Binary::open(bytes) {
            Ok(binary) => binary.images,
            Err(error) => return Reply::Failed(error.to_string()),
        };
        let parts: Vec<_> = images.into_iter().map(|image| Binary { images: vec![image] }).collect();
        let (mut targets, mut damage) = (Vec::<(String, Vec<Kernel>)>::new(), Vec::new());
        for (part, binary) in parts.iter().enumerate() {
            on_progress(Progress { done: part as u32, total: parts.len() as u32 });
            let all = binary.contents(&Choice::default()).map_err(|error| damage.push(error.to_string()));
            for contents in all.into_iter().flatten().filter(|contents| !contents.kernels.is_empty()) {
                let id = contents.target.id();
                let index = targets.iter().position(|known| known.0 == id).unwrap_or(targets.len());
                if index == targets.len() {
                    targets.push((id, Vec::new()));
                }
                let kernel = |(symbol, bytes)| Kernel { symbol, bytes, part, searched: OnceCell::new() };
                targets[index].1.extend(contents.kernels.into_iter().map(kernel));
            }
        }
        if targets.is_empty() {
            return Reply::Failed(
                damage.into_iter().next().unwrap_or("it holds no kernel or function".into()),
            );
        }
        *self = Library { parts, targets };
        let row = |(id, kernels): &(String, Vec<_>)| TargetRow { id: id.clone(), kernels: kernels.len() };
        Reply::Opened { targets: self.targets.iter().map(row).collect(), damage }
    }

    pub fn list(&self, &Search { target, ref words, most }: &Search) -> Matches {
        let wanted = words.to_lowercase();
        let matches = |(_, kernel): &(usize, &Kernel)| {
            let searched = || format!("{} {}", demangled(&kernel.symbol), kernel.symbol).to_lowercase();
            wanted.split_whitespace().all(|word| kernel.searched.get_or_init(searched).contains(word))
        };
        let mut found = self.targets[target].1.iter().enumerate().filter(matches);
        let row = |(index, kernel): (usize, &Kernel)| KernelRow {
            id: KernelId { target, index },
            name: demangled(&kernel.symbol),
            bytes: kernel.bytes,
        };
        let first: Vec<_> = found.by_ref().take(most).map(row).collect();
        Matches { words: words.clone(), total: first.len() + found.count(), first }
    }

    pub fn disassemble(&self, target: usize, like: Option<KernelId>) -> Reply {
        let (id, kernels) = &self.targets[target];
        let index = like.and_then(|like| {
            let symbol = &self.targets[like.target].1[like.index].symbol;
            let namesake = || kernels.iter().position(|kernel| kernel.symbol == *symbol);
            (like.target == target).then_some(like.index).or_else(namesake)
        });
        let index = index.unwrap_or(0);
        let (binary, kernel) = (&self.parts[kernels[index].part], Some(&*kernels[index].symbol));
        let choice = binary.choose(Request { mcpu: Some(id), mattr: "", kernel });
        let text = match choice.and_then(|choice| binary.disassemble(&choice)) {
            Ok(listing) if listing.text.len() > MAX_SOURCE_BYTES => {
                Err(format!("its listing is over the limit of {} MiB", MAX_SOURCE_BYTES >> 20))
            }
            Ok(listing) => Ok(listing.text),
            Err(error) => Err(error.to_string()),
        };
        Reply::Disassembled(KernelId { target, index }, text)
    }
}
