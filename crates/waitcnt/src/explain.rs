//! Puts reasons into plain words.

use std::fmt::{Display, Write};

use wavefence_isa::Counter;
use wavefence_machine::InstId;

use crate::{Advice, Disorder, Doubt, Gap, Hazard, Hint, Queue, Rule, Subject, WaitRule, Workaround};

impl Hazard {
    /// Why the wait is needed, and why this count is enough: "v1 is still being loaded by line 3; one
    /// newer load may stay in flight". `name` names an instruction, as in "line 3".
    pub fn explain<P: Display>(&self, name: impl Fn(InstId) -> P) -> String {
        let mut text = String::with_capacity(96);
        // Writing to a `String` cannot fail.
        let _ = self.write(&mut text, &name);
        text
    }

    /// What the producer has to do with it, to be shown at the producer.
    pub fn producer_role(&self) -> String {
        let role = match self.subject {
            Subject::Read(register) | Subject::Overwrite(register) => format!("{register} comes from here"),
            Subject::Source(register) => format!("{register} is read here"),
            Subject::Lds { producer_writes: true } | Subject::Barrier { producer_writes: true, .. } => {
                "LDS is written here".to_owned()
            }
            Subject::Lds { .. } | Subject::Barrier { .. } => "LDS is read here".to_owned(),
            Subject::Rule(_) => return "this may be in flight".to_owned(),
        };
        match self.queue.filter(|queue| queue.is_ordered()).map(|it| it.nouns(self.aged_by_stores)) {
            Some((one, _)) if self.age == 0 => format!("{role}, and no newer {one} follows"),
            Some((one, _)) if self.age == 1 => format!("{role}, and one newer {one} follows"),
            Some((_, many)) => format!("{role}, and {} newer {many} follow", self.age),
            None => role,
        }
    }

    fn write<P: Display>(&self, text: &mut String, name: &impl Fn(InstId) -> P) -> std::fmt::Result {
        let (Some(queue), Some(producer)) = (self.queue, self.producer.map(name)) else {
            if let Subject::Rule(rule) = self.subject {
                text.push_str(rule.explain());
            }
            return self.write_doubt(text);
        };
        let done = |writes| if writes { "written" } else { "read" };
        match self.subject {
            Subject::Read(register) | Subject::Overwrite(register) => {
                let verb = match queue {
                    Queue::Message | Queue::BarrierIsFirst => "written",
                    _ if self.counter == Counter::VaVdst => "computed",
                    _ => "loaded",
                };
                write!(text, "{register} is still being {verb} by {producer}")?;
            }
            Subject::Source(register) if self.counter == Counter::X => {
                write!(text, "{register} must stay intact while {producer} may be replayed")?;
            }
            Subject::Source(register) => write!(text, "{register} has yet to be read by {producer}")?,
            Subject::Lds { producer_writes } => {
                write!(text, "this LDS is still being {} by {producer}", done(producer_writes))?;
            }
            Subject::Barrier { producer_writes, .. } => {
                write!(text, "LDS is still being {} by {producer}", done(producer_writes))?;
            }
            Subject::Rule(rule) => text.push_str(rule.explain()),
        }
        if self.path.loops_at.is_some() {
            text.push_str(" from the previous trip");
        }
        match self.subject {
            Subject::Overwrite(_) => text.push_str(", and that result could land after this one"),
            Subject::Barrier { later, .. } => {
                write!(text, ", and past the barrier another wave can reach it at {}", name(later))?;
            }
            _ => {}
        }
        self.write_count(text, queue)?;
        self.write_doubt(text)
    }

    fn write_count(&self, text: &mut String, queue: Queue) -> std::fmt::Result {
        let (one, many) = queue.nouns(self.aged_by_stores);
        let counter = self.counter.name();
        match (self.disorder, self.count) {
            (Some(Disorder::Scalar), _) => {
                write!(text, "; scalar accesses finish in any order, so only 0 will do")
            }
            (Some(Disorder::Flat), _) if Queue::FLAT.contains(queue) => {
                write!(text, "; a flat access may go to memory or to LDS, so both counters must reach 0")
            }
            (Some(Disorder::Flat), _) => {
                write!(text, "; a flat access may lower {counter} early, so only 0 will do")
            }
            (Some(Disorder::Mixed), _) if self.age > 0 => {
                write!(
                    text,
                    "; {counter} also counts other work that finishes in its own order, so only 0 will do"
                )
            }
            (_, 0) => Ok(()),
            (_, 1) => write!(text, "; one newer {one} may stay in flight"),
            (_, count) => write!(text, "; {count} newer {many} may stay in flight"),
        }
    }

    fn write_doubt(&self, text: &mut String) -> std::fmt::Result {
        self.doubt.map_or(Ok(()), |doubt| write!(text, " ({})", doubt.explain()))
    }
}

impl Hint {
    pub fn explain<P: Display>(&self, name: impl Fn(InstId) -> P) -> String {
        match self.advice {
            Advice::Idle { depths } => {
                let state = |(counter, depth): (Counter, u8)| match depth {
                    0 => format!("{} is 0 already", counter.name()),
                    _ => format!("{} is at most {depth} here", counter.name()),
                };
                let states: Vec<_> = depths.iter().map(state).collect();
                let why = if states.is_empty() {
                    "no counter goes above its count".into()
                } else {
                    states.join(", and ")
                };
                format!("this wait can never block: {why}")
            }
            Advice::Strict { counter, count, needed, relies_on } => {
                let what = needed.map_or_else(
                    || "nothing that it waits for".to_owned(),
                    |needed| format!("nothing newer than {}", name(needed)),
                );
                let end =
                    relies_on.map_or_else(|| "the end".to_owned(), |it| format!("the wait on {}", name(it)));
                format!("{}({count}) is enough: {what} is used before {end}", counter.name())
            }
        }
    }
}

impl Queue {
    /// What one of its members is called, and several.
    fn nouns(self, has_stores: bool) -> (&'static str, &'static str) {
        use Queue::*;
        match self {
            Vector if has_stores => ("memory access", "loads and stores"),
            Vector => ("load", "loads"),
            Sample => ("sample", "samples"),
            Bvh => ("ray intersection", "ray intersections"),
            Store | ScratchStore | FlatStore | StoreData => ("store", "stores"),
            Lds | LdsOperands => ("LDS access", "LDS accesses"),
            Gds | GdsData => ("GDS access", "GDS accesses"),
            Message | BarrierIsFirst => ("message", "messages"),
            ColorExport | DepthExport | PositionExport | ParameterExport | PrimitiveExport
            | DualSourceExport => ("export", "exports"),
            LdsParameter => ("parameter load", "parameter loads"),
            AsyncLoad | AsyncStore | AsyncBarrier | Tensor => ("copy", "copies"),
            PlainAlu | TranscendentalAlu | DoubleAlu | MatrixAlu => ("ALU instruction", "ALU instructions"),
            WriteBack | FlatMemory | FlatLds | ScalarLoad | ScalarStore | VectorTranslation
            | ScalarTranslation | FlatOperands | VectorOperands => ("memory access", "memory accesses"),
        }
    }
}

impl Rule {
    pub fn explain(self) -> &'static str {
        WaitRule::from(self).explain()
    }
}

impl Doubt {
    pub fn explain(self) -> &'static str {
        match self {
            Doubt::FlatAddress => "harmless if every flat address here is global",
            Doubt::FlatScratch => "harmless unless the flat store goes to scratch",
            Doubt::Overlap => "harmless if the addresses differ, which the text does not show",
            Doubt::LdsOverLds => "LLVM waits between two LDS loads into one register, and ACO does not",
            Doubt::MixedKinds => "a count above 0 was given while several kinds of work shared the counter",
            Doubt::AsyncReplay => "AMD's checker counts async copies on xcnt, and LLVM does not",
            Doubt::ReplayMode => "this applies with XNACK and multi-group replay, and one of them is not on",
            Doubt::XcntRelease => "the wait on xcnt may cover this, but AMD's checker says that it does not",
            Doubt::SchedulingMode => "only in expert scheduling mode, which is set from a register here",
            Doubt::Indexed => "only if M0 picks this register",
            Doubt::Gap => "unless the code that could not be followed waits for it",
            Doubt::Earlier => "it depends on an earlier access that the text does not fully describe",
            Doubt::Convention => "compilers wait here, and hand-written code may know better",
        }
    }
}

impl Workaround {
    pub fn explain(self) -> &'static str {
        self.rule().explain()
    }
}

impl Gap {
    pub fn explain(self) -> &'static str {
        self.rule().explain()
    }
}
