//! The classic litmus tests of `web/litmus`.

use wavefence_core::Request;

pub struct Classic {
    /// The file's name, for links.
    pub name: &'static str,
    pub title: &'static str,
    pub text: &'static str,
}

macro_rules! classic {
    ($name:literal, $title:literal) => {
        Classic { name: $name, title: $title, text: include_str!(concat!("../../litmus/", $name, ".ll")) }
    };
}

/// The page opens with the first.
pub const CLASSICS: [Classic; 9] = [
    classic!("message-passing", "Message passing (MP)"),
    classic!("store-buffering", "Store buffering (SB)"),
    classic!("load-buffering", "Load buffering (LB)"),
    classic!("coherence", "Coherence of reads (CoRR)"),
    classic!("two-plus-two-writes", "Two writes each (2+2W)"),
    classic!("write-to-read-causality", "Write-to-read causality (WRC)"),
    classic!("isa2", "A chain of two flags (ISA2)"),
    classic!("iriw", "Independent reads of independent writes (IRIW)"),
    classic!("spin-lock", "A spin lock"),
];

impl Classic {
    pub fn link(&self) -> String {
        format!("#classic/{}", self.name)
    }

    pub fn request(&self) -> Request {
        super::request(self.text, "gfx942")
    }
}
