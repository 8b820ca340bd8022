//! The caches between a wave and memory. Sizes belong to products, not to processors, and are left out.

use serde::{Deserialize, Serialize};
use wavefence_isa::{Feature, Generation, Target, Tier};

/// The caches that stand side by side at one distance from the wave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CacheLevel {
    pub caches: Vec<Cache>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cache {
    pub name: String,
    /// What has one of its own: "each CU".
    pub owner: String,
    /// How a program keeps it coherent.
    pub note: String,
}

type Row = (Tier, &'static str, &'static str, &'static str);

/// The nearest level first, and memory last.
pub(crate) fn levels(target: &Target) -> Vec<CacheLevel> {
    rows(target).iter().map(|level| CacheLevel { caches: level.iter().map(cache).collect() }).collect()
}

/// The same caches in one list, by the names that the memory model has for them.
pub fn tiers(target: &Target) -> Vec<(Tier, Cache)> {
    rows(target).iter().flatten().map(|row| (row.0, cache(row))).collect()
}

fn cache(&(_, name, owner, note): &Row) -> Cache {
    Cache { name: name.into(), owner: owner.into(), note: note.into() }
}

fn rows(target: &Target) -> Vec<Vec<Row>> {
    const SCALAR: &str = "Vector stores do not update it.";
    const LDS: &str = "Not a cache: memory that a workgroup shares.";
    let memory = vec![(Tier::Memory, "Memory", "the system", "What the host and other devices see.")];
    let agent_l2 =
        (Tier::L2, "L2", "the device", "Every CU sees the same lines, so it is coherent at agent scope.");
    let last_level = vec![(
        Tier::LastLevel,
        "MALL",
        "the device",
        "Coherent with memory, so it needs no control. Not every product has one.",
    )];
    let first_of_gcn = |note| {
        vec![
            (Tier::Lds, "LDS", "each CU", LDS),
            (Tier::First, "Vector L1", "each CU", note),
            (Tier::Scalar, "Scalar L1", "a group of CUs", SCALAR),
        ]
    };
    let first_of_rdna = |note| {
        vec![
            (Tier::Lds, "LDS", "each WGP", LDS),
            (Tier::First, "Vector L0", "each CU", note),
            (Tier::Scalar, "Scalar L0", "each WGP", SCALAR),
        ]
    };
    const BUFFER: &str = "Only a bridge to L2, whose queues may reorder the requests of different waves.";
    match target.generation {
        Generation::Gfx12 if target.has(Feature::Gfx1250Insts) => vec![
            vec![
                (
                    Tier::Lds,
                    "LDS",
                    "each WGP",
                    "Memory that a workgroup shares. It is a part of the WGP cache.",
                ),
                (
                    Tier::First,
                    "Vector L0",
                    "each WGP",
                    "The rest of the WGP cache. It writes through, and global_inv invalidates it.",
                ),
                (Tier::Scalar, "Scalar L0", "each WGP", SCALAR),
            ],
            vec![(Tier::Middle, "L1 buffer", "each shader engine", BUFFER)],
            vec![(
                Tier::L2,
                "L2",
                "a part of the device",
                "There may be several. global_wb and global_inv act on those below their scope.",
            )],
            memory,
        ],
        // AMD has published nothing of these caches. This much shows in what LLVM does to them.
        Generation::Gfx13 => vec![
            first_of_rdna("global_inv invalidates it, and a load of a wider scope misses it."),
            vec![(
                Tier::L2,
                "L2",
                "a part of the device",
                "LLVM writes it back with global_wb for a release at agent scope, as it does where there are several.",
            )],
            memory,
        ],
        Generation::Gfx12 => vec![
            first_of_rdna(
                "Writes through. global_inv invalidates it, and a load of a wider scope misses it.",
            ),
            vec![(Tier::Middle, "L1 buffer", "each shader array", BUFFER)],
            vec![(
                Tier::L2,
                "L2",
                "the device",
                "Coherent at agent scope. A release at system scope needs global_wb.",
            )],
            last_level,
            memory,
        ],
        Generation::Gfx10 | Generation::Gfx11 => {
            let mut levels = vec![
                first_of_rdna("Writes through. buffer_gl0_inv invalidates it, and a glc load misses it."),
                vec![(
                    Tier::Middle,
                    "L1",
                    "each shader array",
                    "Holds only reads. buffer_gl1_inv invalidates it.",
                )],
                vec![agent_l2],
            ];
            levels.extend(target.has(Feature::Gfx103Insts).then_some(last_level));
            levels.push(memory);
            levels
        }
        Generation::Gfx9 if target.has(Feature::Gfx940Insts) => vec![
            first_of_gcn("Writes through. buffer_inv invalidates it, and an sc1 load misses it."),
            vec![(
                Tier::L2,
                "L2",
                "each chiplet (XCD)",
                "An agent may span several, so a release needs buffer_wbl2 and an acquire buffer_inv.",
            )],
            last_level,
            memory,
        ],
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 | Generation::Gfx9 => {
            let own_control = (
                Tier::L2,
                "L2",
                "the device",
                "Coherent at agent scope. System scope needs buffer_wbl2 and buffer_invl2.",
            );
            vec![
                first_of_gcn("Writes through. buffer_wbinvl1 invalidates it, and a glc load misses it."),
                vec![if target.has(Feature::Gfx90aInsts) { own_control } else { agent_l2 }],
                memory,
            ]
        }
    }
}
