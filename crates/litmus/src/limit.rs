//! What stops a search, and what to take out of a test so that it finishes.

pub const MOST_STATES: usize = 400_000;
pub const MOST_WAVE_STATES: usize = 20_000;
pub const MOST_OUTCOMES: usize = 256;
pub const MOST_MIB: usize = 256;
pub const MOST_STEPS: usize = 128_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    States,
    WaveStates,
    Outcomes,
    Memory,
    Work,
    /// With how many there are.
    Values(usize),
    /// These two have the thread that met them.
    InFlight(usize),
    Instructions(usize),
}

impl Limit {
    pub fn name(self) -> String {
        match self {
            Limit::States => format!("the limit of {MOST_STATES} states"),
            Limit::WaveStates => format!("the limit of {MOST_WAVE_STATES} states of single waves"),
            Limit::Outcomes => format!("the limit of {MOST_OUTCOMES} outcomes"),
            Limit::Memory => format!("the limit of {MOST_MIB} MiB of states"),
            Limit::Work => format!("the limit of {MOST_STEPS} steps of work"),
            Limit::Values(count) => format!("the limit of {count} different values in memory"),
            Limit::InFlight(_) => "the limit on one wave's operations in flight".into(),
            Limit::Instructions(_) => "the limit on instructions between two accesses".into(),
        }
    }

    /// `busiest` is the thread that has had the most states.
    pub fn advice(self, test: &crate::Test, busiest: usize) -> String {
        let name = |thread: usize| &test.threads[thread].name;
        match self {
            Limit::States | Limit::Work | Limit::WaveStates | Limit::Memory => format!(
                "Remove a thread, an access, or a loop that counts its trips. Start with `{}`, which has the most states.",
                name(busiest)
            ),
            Limit::Outcomes => {
                "Observe fewer values: return, or list in `; show:`, only those that the question needs."
                    .into()
            }
            Limit::Values(_) => "Remove the loop that keeps writing new values, or give it a bound.".into(),
            Limit::InFlight(thread) => {
                format!(
                    "Remove accesses from `{}`, or have its loop wait for those that it issues.",
                    name(thread)
                )
            }
            Limit::Instructions(thread) => {
                format!("Remove the loop of `{}` that touches no memory, or shorten it.", name(thread))
            }
        }
    }
}
