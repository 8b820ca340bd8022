//! The stages of the IR path, each with what it changed.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Read,
    Canonical,
    Expanded,
    Selected,
    Requests,
    Final,
}

impl Stage {
    pub const ALL: [Stage; 6] =
        [Stage::Read, Stage::Canonical, Stage::Expanded, Stage::Selected, Stage::Requests, Stage::Final];
}
