//! The comment in which the listing of a thread trace has an instruction's times: `hits=4 cycles=56 stall=40 idle=0`.

use std::fmt;

/// What a trace says of one instruction, summed over the waves that were traced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measurement {
    pub hits: u64,
    /// rocprofv3's `Latency`: the time that it stalled and took to issue.
    pub cycles: u64,
    pub stall: Option<u64>,
    /// The gap before it.
    pub idle: Option<u64>,
}

impl Measurement {
    /// Reads it from the rest of an instruction's line.
    pub(crate) fn in_comment(comment: &str) -> Option<Measurement> {
        let field = |name| comment.split_whitespace().find_map(|word| word.strip_prefix(name)?.parse().ok());
        let hits = field("hits=")?;
        Some(Measurement {
            hits,
            cycles: field("cycles=").unwrap_or(0),
            stall: field("stall="),
            idle: field("idle="),
        })
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "hits={}", self.hits)?;
        for (name, value) in [("cycles", Some(self.cycles)), ("stall", self.stall), ("idle", self.idle)] {
            if let Some(value) = value.filter(|&value| self.hits > 0 || value > 0) {
                write!(f, " {name}={value}")?;
            }
        }
        Ok(())
    }
}
