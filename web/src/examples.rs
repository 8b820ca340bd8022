//! The page's examples. Their texts are in web/examples.

use wavefence_core::{Options, Request, TargetOptions};

#[derive(PartialEq, Eq)]
pub struct Example {
    pub title: &'static str,
    pub point: &'static str,
    mcpu: &'static str,
    mattr: &'static str,
    hints: bool,
    source: &'static str,
}

impl Example {
    pub fn request(&self) -> Request {
        let target = TargetOptions {
            mcpu: Some(self.mcpu.into()),
            mattr: self.mattr.into(),
            ..TargetOptions::default()
        };
        Request {
            source: self.source.into(),
            options: Options { target, hints: self.hints, ..Options::default() },
        }
    }
}

const PLAIN: Example = Example { title: "", point: "", mcpu: "gfx942", mattr: "", hints: false, source: "" };

/// What a first visit shows.
pub const FIRST: Example = Example {
    title: "Acquire and release",
    point: "Waits and cache operations around a hand-over between workgroups",
    source: include_str!("../examples/hand-over.ll"),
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
                title: "Volatile and nontemporal",
                point: "The cache bits that each kind of access gets",
                mcpu: "gfx1100",
                source: include_str!("../examples/cache-bits.ll"),
                ..PLAIN
            },
        ],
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
                title: "A race inside a macro",
                point: "One edit that is right for every expansion",
                source: include_str!("../examples/macro.s"),
                ..PLAIN
            },
        ],
    ),
];
