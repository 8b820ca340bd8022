//! Puts costs and hints into plain words. `name` names an instruction, as in "line 3".

use std::fmt;

use wavefence_machine::InstId;
use wavefence_text::counted;
use wavefence_waitcnt::{Bound, Disorder, Hazard, Subject};
use wavefence_workgroup::{Shape, ShapeSource};

use crate::hints::Hint;
use crate::{Amount, Banks, Basis, CacheLines, CounterCost, Cover, Limit, Occupancy, Resource, Spill, Unit};

type Name<'a> = &'a dyn Fn(InstId) -> String;

impl fmt::Display for Cover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let instructions = counted(self.instructions as usize, "instruction", "instructions");
        write!(f, "{instructions} ({})", counted(self.cycles as usize, "issue cycle", "issue cycles"))
    }
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Unit::Matrix => "matrix",
            Unit::Valu => "VALU",
            Unit::Salu => "SALU",
            Unit::Lds => "LDS",
            Unit::Vmem => "VMEM",
            Unit::Smem => "SMEM",
            Unit::Wait => "wait",
            Unit::Barrier => "barrier",
            Unit::Branch => "branch",
            Unit::Other => "other",
        }
    }
}

impl Spill {
    pub fn explain(self) -> &'static str {
        match self {
            Spill::ToScratch => "spill to scratch",
            Spill::FromScratch => "reload from scratch",
            Spill::ToLane => "SGPR spill to a lane",
            Spill::FromLane => "SGPR reload from a lane",
        }
    }
}

impl Resource {
    pub fn name(self) -> &'static str {
        match self {
            Resource::Vgprs => "VGPRs",
            Resource::Sgprs => "SGPRs",
            Resource::Lds => "LDS",
            Resource::GroupSize => "the workgroup's size",
        }
    }

    fn unit(self) -> &'static str {
        match self {
            Resource::Vgprs | Resource::Sgprs => self.name(),
            Resource::Lds => "bytes of LDS",
            Resource::GroupSize => "work-items",
        }
    }
}

impl Limit {
    /// "132 VGPRs", or "at least 8192 bytes of LDS".
    pub fn usage(&self) -> String {
        match (self.amount, self.resource) {
            (Amount::Unknown, Resource::Lds) => "an unknown amount of LDS".to_owned(),
            (Amount::Unknown, _) => format!("an unknown number of {}", self.resource.unit()),
            (Amount::AtLeast, _) => format!("at least {} {}", self.used, self.resource.unit()),
            (Amount::Stated, _) => format!("{} {}", self.used, self.resource.unit()),
        }
    }
}

impl Occupancy {
    /// The figure with its limiters, then what would raise it, then its caveats. Each is a sentence.
    pub fn explain(&self) -> Vec<String> {
        let limiters: Vec<_> = self.limits.iter().filter(|it| it.is_limiter).collect();
        let names: Vec<_> = limiters.iter().map(|it| it.resource.name()).collect();
        let lacks =
            |resource| self.limits.iter().any(|it| it.resource == resource && it.amount != Amount::Stated);
        let bound = if lacks(Resource::Vgprs) || lacks(Resource::Lds) { "At most " } else { "" };
        let cause =
            if names.is_empty() { String::new() } else { format!(", limited by {}", names.join(" and ")) };
        let mut lines = vec![format!("{bound}{} of {} waves for each SIMD{cause}.", self.waves, self.most)];
        let step = |it: &&Limit| {
            let (most, less) = (it.for_more?, if it.resource == Resource::Lds { "less" } else { "fewer" });
            Some(format!("at most {most} {} ({} {less})", it.resource.unit(), it.used - most))
        };
        if let Some(steps) = limiters.iter().map(step).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
        {
            lines.push(format!("More waves need {}.", steps.join(" and ")));
        }
        if let Some(named) = self.named_vgprs {
            let why = if limiters.len() > 1 {
                " Compilers ask for more where something else is the limit."
            } else {
                ""
            };
            lines.push(format!("The code names only {named} of its VGPRs.{why}"));
        }
        match self.in_whole_groups {
            0 => lines.push("One workgroup needs more waves than that, so it cannot be launched.".to_owned()),
            waves if waves < self.waves => {
                lines.push(format!("Workgroups are placed whole, which leaves {waves}."))
            }
            _ => {}
        }
        if self.by_llvm_24 < self.waves {
            lines.push(format!(
                "LLVM 24 gives {}: it rounds LDS and SGPRs up to whole blocks, and counts the trap handler's SGPRs.",
                self.by_llvm_24
            ));
        }
        if lacks(Resource::Lds) {
            lines.push("The text does not state the size of LDS, which the launch sets.".to_owned());
        }
        lines
    }
}

/// What the addresses of the lanes were computed for.
pub fn describe_shape(shape: Shape) -> String {
    let source = match shape.source {
        ShapeSource::Required => "from reqd_workgroup_size",
        ShapeSource::Option => "as given",
        ShapeSource::Maximum => "from max_flat_workgroup_size",
        ShapeSource::Guessed => "guessed from its accesses",
        ShapeSource::Assumed => {
            return "The workgroup's size is not known, so addresses are those of the first wave along x."
                .to_owned();
        }
    };
    format!("Addresses are for a workgroup of {} ({source}).", shape.size)
}

impl Banks {
    pub fn explain(&self) -> String {
        let degree = |degree| {
            if degree > 1 { format!("{degree}-way bank conflict") } else { "no bank conflict".to_owned() }
        };
        match self {
            Banks::Known(it) => match it.basis {
                Basis::Measured => degree(it.degree),
                Basis::Documented => {
                    format!("{}, by phases that are documented and not measured", degree(it.degree))
                }
                Basis::Analogy => {
                    format!("phases not known; {} by those of the nearest access that is", degree(it.degree))
                }
            },
            Banks::UnknownPhases => "the phases of this instruction are not known for this target".to_owned(),
            Banks::Disputed(least, most) => {
                format!("the sources dispute the phases: {}, or {most}-way", degree(*least))
            }
            Banks::DependsOnData => "the lanes' offsets depend on data".to_owned(),
            Banks::DependsOnArgument => "the lanes' offsets depend on an argument".to_owned(),
            Banks::NotReached => "its addresses were not followed".to_owned(),
        }
    }
}

impl CacheLines {
    pub fn explain(&self) -> String {
        let lines = counted(self.lines as usize, "cache line", "cache lines");
        let waste = if self.least < self.lines {
            format!(", for data that would fit in {}", self.least)
        } else {
            String::new()
        };
        let caveat = if self.depends_on_argument { ", if the stride in its arguments is large" } else { "" };
        format!("{lines} of {} bytes{waste}{caveat}", self.line_bytes)
    }
}

impl CounterCost {
    /// Why the wait is there, and whether a looser count is safe.
    pub fn explain(&self, name: Name) -> String {
        let Some(slack) = &self.slack else {
            let nothing = if self.completes.is_empty() {
                "it completes nothing in this text"
            } else {
                "it is not judged"
            };
            return nothing.to_owned();
        };
        let reason = match &slack.bound {
            Bound::Idle => "it can never block".to_owned(),
            Bound::Unused => match slack.relies_on {
                Some(later) => {
                    format!("nothing that it completes is needed before the wait on {}", name(later))
                }
                None => "nothing that it completes is needed before the end".to_owned(),
            },
            Bound::Needed(Hazard { consumer, subject: Subject::Barrier { .. }, .. }) => {
                format!(
                    "past the barrier on {}, other waves may touch the LDS that this wave is using",
                    name(*consumer)
                )
            }
            Bound::Needed(hazard) => format!("{} needs it: {}", name(hazard.consumer), hazard.explain(name)),
            Bound::Ordering(Some(id)) => {
                format!("it may order memory for {}, which other waves can observe", name(*id))
            }
            Bound::Ordering(None) => "it may order an access that other waves can observe".to_owned(),
            Bound::Disorder(Disorder::Scalar) => "scalar accesses finish in any order".to_owned(),
            Bound::Disorder(Disorder::Flat) => "a flat access may lower its counters early".to_owned(),
            Bound::Disorder(Disorder::Mixed) => "several kinds of work share the counter".to_owned(),
            Bound::Unknown => "no use was found near it, and no looser count is known to be safe".to_owned(),
        };
        match slack.loosest > self.count {
            true => format!("{}({}) is enough: {reason}", self.counter.name(), slack.loosest),
            false => reason,
        }
    }
}

impl Hint {
    /// The other instructions that it is about, each with its part.
    pub fn related(&self) -> Vec<(InstId, &'static str)> {
        match *self {
            Hint::Sink { exchange, producer, .. } => {
                vec![
                    (producer, "it waits for this"),
                    (InstId(exchange.end.0 - 1), "up to here the work does not need it"),
                ]
            }
            Hint::Hoist { exchange, wait, .. } => {
                vec![(exchange.start, "its address is ready here"), (wait, "this waits for it")]
            }
            Hint::Repeat { branch, first, store, .. } => vec![
                (branch, "one wait before this would do"),
                (first, "the first wait"),
                (store, "this could stay in flight"),
            ],
        }
    }

    pub fn explain(&self, name: Name) -> String {
        match self {
            Hint::Sink { exchange, producer, before, after } => {
                let uses = if exchange.middle > exchange.start.next() {
                    ", with what uses its results,"
                } else {
                    ""
                };
                format!(
                    "this wait could sink{uses} below {}: the cover of {} grows from {before} to {after}",
                    name(InstId(exchange.end.0 - 1)),
                    name(*producer),
                )
            }
            Hint::Hoist { exchange, wait, before, after } => format!(
                "this load could issue before {}: its cover at the wait on {} grows from {before} to {after}",
                name(exchange.start),
                name(*wait),
            ),
            Hint::Repeat { branch, first, store, .. } => format!(
                "this wait repeats the one on {}, which the branch on {} can skip, and so it also waits for the store on {}",
                name(*first),
                name(*branch),
                name(*store),
            ),
        }
    }
}
