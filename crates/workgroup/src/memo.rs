//! Keeps the outcome for each kernel's code.
//!
//! A library holds a template's instances once for each source file that uses them, and much the same code for each
//! processor of a family. Only the first of each is followed.

use std::hash::{Hash, Hasher};
use std::sync::{Mutex, PoisonError};

use enumset::{EnumSet, enum_set};
use rustc_hash::FxHashMap;
use wavefence_isa::Feature::{self, *};
use wavefence_isa::Operand;
use wavefence_machine::{Cfg, LabelId, Program, Reference};

use crate::analysis::is_copy_of_kernel;
use crate::eval::value::mix;
use crate::{Options, Outcome, analyze, touches_lds};

/// About 100 MB.
const MOST_OUTCOMES: usize = 1 << 16;

/// The analysis asks for none of these. They add instructions, or bear on speed, replay or wait states alone.
const UNSEEN: EnumSet<Feature> = enum_set!(
    AtomicBufferGlobalPkAddF16NoRtnInsts
        | AtomicFaddNoRtnInsts
        | DlInsts
        | Dot1Insts
        | Dot2Insts
        | Dot3Insts
        | Dot4Insts
        | Dot5Insts
        | Dot6Insts
        | Dot7Insts
        | Dot10Insts
        | FmaMixInsts
        | HalfRate64Ops
        | MadMixInsts
        | MaiInsts
        | MfmaInlineLiteralBug
        | PkFmacF16Inst
        | PopsExitingWaveId
        | Sramecc
        | SrameccSupport
        | Xnack
);

/// Threads may share it. It is for decoded programs, which have no macros and no facts from IR.
#[derive(Default)]
pub struct Memo(Mutex<FxHashMap<u64, Outcome>>);

impl Memo {
    /// As [`analyze`].
    pub fn analyze(&self, program: &Program, cfg: &Cfg, options: Options) -> Outcome {
        if options.records || !touches_lds(program) {
            return analyze(program, cfg, options);
        }
        let (key, known) =
            (key(program, cfg, &options), || self.0.lock().unwrap_or_else(PoisonError::into_inner));
        let found = known().get(&key).map(Outcome::copy);
        found.unwrap_or_else(|| {
            let (outcome, mut known) = (analyze(program, cfg, options), known());
            if known.len() < MOST_OUTCOMES {
                known.insert(key, outcome.copy());
            }
            outcome
        })
    }

    /// How many distinct kernels it has followed.
    pub fn count(&self) -> usize {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).len()
    }
}

/// Mixes in each number by itself, so that no two sequences are likely to collide.
struct Digest(u64);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            self.0 = mix(self.0, u64::from_le_bytes(word));
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// A hash of all that the outcome depends on. No name and no address is among that.
fn key(program: &Program, cfg: &Cfg, options: &Options) -> u64 {
    let Options { group_size, hints, records: _, accepted } = options;
    let digest = &mut Digest(0);
    (group_size, hints, accepted, &cfg.blocks).hash(digest);
    for (index, function) in program.functions.iter().enumerate() {
        let target = &function.target;
        (target.generation, target.os, target.features() - UNSEEN).hash(digest);
        (function.kind, function.end, &function.descriptor, is_copy_of_kernel(program, index)).hash(digest);
    }
    for (id, _) in program.control_transfers(Default::default()..program.end()) {
        program.destination(id).map(|label| program.position(label)).hash(digest);
    }
    for id in program.ids() {
        (program.form(id), program.is_second_half(id)).hash(digest);
        let Some(inst) = program.instruction(id) else { continue };
        (!inst.modifiers.is_empty()).then_some(inst.modifiers).hash(digest);
        for operand in inst.operands {
            match *operand {
                Operand::Label(label) => program.position(LabelId(label)).hash(digest),
                Operand::Text(index) => match *program.reference(index) {
                    Reference::Symbol { label, .. } => program.position(label).hash(digest),
                    Reference::Distance { .. } | Reference::Other(_) => {}
                },
                plain => plain.hash(digest),
            }
        }
    }
    digest.finish()
}
