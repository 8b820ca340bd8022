//! The bounds on the work. Past any of them the analysis says what it has not covered.

/// The instructions of a kernel, with its calls expanded.
pub const INSTRUCTIONS: usize = 400_000;
pub const CALL_DEPTH: u32 = 8;

/// The work of one wave in one launch. A unit is about one scalar instruction.
pub const WAVE_EFFORT: u64 = 400_000;
/// The work of choosing and evaluating launches, for one kernel in one shape.
pub const SEARCH_EFFORT: u64 = 6_000_000;
/// The same once an address has depended on data, so that no number of launches could show the kernel to be clean. It is four
/// times as much while some access has not been reached.
pub const SEARCH_EFFORT_WITH_DATA: u64 = 150_000;
/// The inputs of one wave share this, each time that their values are tried. A trial then looks at no later branch.
pub const TRIALS_EFFORT: u64 = 40_000;
pub const LEAST_TRIAL_EFFORT: u64 = 256;
/// The work of comparing their accesses.
pub const JUDGE_EFFORT: u64 = 40_000_000;
/// What a program may spend beside the shares of its instructions, and each one's share.
pub const PROGRAM_EFFORT: u64 = 100_000_000;
pub const EFFORT_PER_INSTRUCTION: u64 = 2_000;

pub const LAUNCHES: usize = 160;
/// The accesses of all the launches that are kept.
pub const ACCESSES: usize = 1_000_000;

/// Launches are chosen to leave a loop after each number of trips up to this. This and the next three are halved for a loop that holds another.
pub const EXPLORED_TRIPS: u32 = 8;
/// A wave is followed for this many trips of a loop whose end the launch or the data decides.
pub const TRIPS: u32 = 12;
/// The same, in a launch that is repeated because some access in the loop was not reached.
pub const MORE_TRIPS: u32 = 40;
/// The same, where no launch has left the loop.
pub const PATIENT_TRIPS: u32 = 260;

/// The expressions that one wave records.
pub const EXPRESSIONS: usize = 30_000;
/// Those of all the launches that are kept for finer goals.
pub const KEPT_EXPRESSIONS: usize = 300_000;
/// The races that are reported in one kernel.
pub const RACES: usize = 32;
