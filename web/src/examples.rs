//! The page's examples. Their texts are in web/examples.

use wavefence_core::{Options, Request, TargetOptions};
use wavefence_permalink::{Compared, Permalink, Stage, View};

#[derive(PartialEq, Eq)]
pub struct Example {
    pub title: &'static str,
    pub point: &'static str,
    /// Empty where the text names it.
    mcpu: &'static str,
    hints: bool,
    group_size: Option<[u32; 3]>,
    stage: Stage,
    source: &'static str,
    /// A processor to stand beside the first, where the stage is side by side.
    beside: &'static str,
    /// The second text of a diff.
    after: &'static str,
}

impl Example {
    pub fn permalink(&self) -> Permalink {
        let target = TargetOptions {
            mcpu: Some(self.mcpu.to_owned()).filter(|mcpu| !mcpu.is_empty()),
            ..TargetOptions::default()
        };
        let canonicalize = self.stage == Stage::CANONICAL;
        let options = Options {
            target,
            canonicalize,
            hints: self.hints,
            group_size: self.group_size,
            ..Options::default()
        };
        let view = View { stage: self.stage, ..View::default() };
        let beside = (!self.beside.is_empty()).then(|| options.target.on_processor(self.beside));
        let (targets, after) = (beside.into_iter().collect(), self.after.into());
        let compared = Compared { targets, after, ..Compared::default() };
        Permalink { view, compared, ..Request { source: self.source.into(), options }.into() }
    }
}

const PLAIN: Example = Example {
    title: "",
    point: "",
    mcpu: "gfx942",
    hints: false,
    group_size: None,
    stage: Stage::Assembly,
    source: "",
    beside: "",
    after: "",
};

/// What a first visit shows.
pub const FIRST: Example = Example {
    title: "Acquire and release",
    point: "Waits and cache operations around a hand-over between workgroups",
    source: include_str!("../examples/hand-over.ll"),
    ..PLAIN
};

/// Where one is sent whose assembly has no sequence to port.
pub const PORTING: Example = Example {
    title: "Porting a fence",
    point: "Two targets side by side, with the differences that matter marked",
    mcpu: "gfx90a",
    beside: "gfx1200",
    stage: Stage::SideBySide,
    source: include_str!("../examples/port.ll"),
    ..PLAIN
};

pub static GROUPS: &[(&str, &[Example])] = &[
    (
        "Compile LLVM IR",
        &[
            FIRST,
            Example {
                title: "One fence, four scopes",
                point: "The wider the scope, the more caches a fence has to reach",
                mcpu: "gfx1200",
                source: include_str!("../examples/scopes.ll"),
                ..PLAIN
            },
            Example {
                title: "One fence, every GPU",
                point: "All processors in one table, with equal sequences grouped",
                stage: Stage::AllTargets,
                source: include_str!("../examples/fence.ll"),
                ..PLAIN
            },
            PORTING,
            Example {
                title: "Volatile and nontemporal",
                point: "The cache bits that each kind of access gets",
                mcpu: "gfx1100",
                source: include_str!("../examples/cache-bits.ll"),
                ..PLAIN
            },
        ],
    ),
    (
        "Lower memory operations",
        &[
            Example {
                title: "Why is my atomic a loop?",
                point: "The metadata that gives the native instruction, one click away",
                mcpu: "gfx90a",
                source: include_str!("../examples/atomic-loop.ll"),
                ..PLAIN
            },
            Example {
                title: "Why is my copy byte by byte?",
                point: "What limits the width of a memcpy's accesses",
                mcpu: "gfx803",
                source: include_str!("../examples/copy.ll"),
                ..PLAIN
            },
            Example {
                title: "Scratch in pieces",
                point: "A vector on the stack, split by the private element size",
                mcpu: "gfx900",
                source: include_str!("../examples/scratch.ll"),
                ..PLAIN
            },
            Example {
                title: "Canonical atomics",
                point: "Updates that never change memory, or always store a constant",
                stage: Stage::CANONICAL,
                source: include_str!("../examples/canonical.ll"),
                ..PLAIN
            },
            Example {
                title: "A test with RUN lines",
                point: "Each RUN line offers its target and its options",
                mcpu: "",
                source: include_str!("../examples/run-lines.ll"),
                ..PLAIN
            },
        ],
    ),
    (
        "Find races between waves",
        &[
            Example {
                title: "A missing barrier",
                point: "A transpose through LDS whose next tile overwrites the last too soon",
                group_size: Some([256, 1, 1]),
                source: include_str!("../examples/transpose.s"),
                ..PLAIN
            },
            Example {
                title: "A flag that can hang",
                point: "A write-back in flight and a stale poll, each with a litmus test that fails",
                source: include_str!("../examples/flag.s"),
                ..PLAIN
            },
            Example {
                title: "Two buffers, one race",
                point: "A double-buffered loop in IR, with each trip's half of LDS as a map",
                source: include_str!("../examples/double-buffer.ll"),
                ..PLAIN
            },
        ],
    ),
    (
        "See what code costs",
        &[Example {
            title: "A bank conflict and its swizzle",
            point: "A column of a tile in one bank, and the XOR that spreads it",
            group_size: Some([256, 1, 1]),
            stage: Stage::Cost,
            source: include_str!("../examples/swizzle.s"),
            ..PLAIN
        }],
    ),
    (
        "Check assembly",
        &[
            Example {
                title: "Counting loads",
                point: "Vector loads return in order, and scalar loads do not",
                source: include_str!("../examples/counting.s"),
                ..PLAIN
            },
            Example {
                title: "A race on the second trip",
                point: "A wait that is right on entry to a loop, and too loose after that",
                source: include_str!("../examples/loop.s"),
                ..PLAIN
            },
            Example {
                title: "Waits that cost time",
                point: "One that can never block, and one that is stricter than it need be",
                mcpu: "gfx1200",
                hints: true,
                source: include_str!("../examples/needless.s"),
                ..PLAIN
            },
            Example {
                title: "A regression",
                point: "Two outputs of a compiler: which waits differ, and which of them race",
                stage: Stage::Diff,
                source: include_str!("../examples/regression-before.s"),
                after: include_str!("../examples/regression-after.s"),
                ..PLAIN
            },
            Example {
                title: "A race inside a macro",
                point: "One edit that is right for every expansion",
                source: include_str!("../examples/macro.s"),
                ..PLAIN
            },
        ],
    ),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_is_understood_and_has_something_to_show() {
        for example in GROUPS.iter().flat_map(|group| group.1) {
            let request = example.permalink().request;
            let report = wavefence_core::Workgroups::new(&request).unwrap().finish(&request).0;
            assert_eq!(report.diagnostics, [], "{}", example.title);
            let listing = report.canonical.or(report.listing).unwrap();
            assert!(
                listing.reasons.len() + report.findings.len() + example.after.len() > 0
                    || example.stage == Stage::Cost,
                "{}",
                example.title
            );
        }
    }
}
