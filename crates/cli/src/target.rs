//! The flags that choose a target, spelled as `llc` spells them.

use std::ffi::OsString;

use wavefence_core::TargetOptions;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Target")]
pub struct TargetFlags {
    /// The processor, such as gfx942 or tonga [default: read from the text]
    #[arg(long, value_name = "PROCESSOR")]
    pub mcpu: Option<String>,
    /// The triple [default: read from the text, or amdgcn-amd-amdhsa]
    #[arg(long, value_name = "TRIPLE")]
    pub mtriple: Option<String>,
    /// Modes to switch on or off, such as +cumode,-xnack
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    pub mattr: Vec<String>,
    /// Leave out the cache invalidations of an acquire
    #[arg(long)]
    amdgcn_skip_cache_invalidations: bool,
}

impl TargetFlags {
    /// These, with later ones laid over them.
    pub fn then(self, later: &TargetFlags) -> TargetFlags {
        TargetFlags {
            mcpu: later.mcpu.clone().or(self.mcpu),
            mtriple: later.mtriple.clone().or(self.mtriple),
            mattr: [&self.mattr[..], &later.mattr].concat(),
            amdgcn_skip_cache_invalidations: self.amdgcn_skip_cache_invalidations
                || later.amdgcn_skip_cache_invalidations,
        }
    }
}

impl From<TargetFlags> for TargetOptions {
    fn from(flags: TargetFlags) -> TargetOptions {
        TargetOptions {
            mcpu: flags.mcpu,
            mtriple: flags.mtriple,
            mattr: flags.mattr.join(","),
            skip_cache_invalidations: flags.amdgcn_skip_cache_invalidations,
        }
    }
}

/// `llc` takes these flags with one dash too, and RUN lines have them so.
pub fn with_two_dashes(argument: OsString) -> OsString {
    let flags = ["-mcpu", "-mtriple", "-mattr", "-amdgcn-skip-cache-invalidations"];
    match argument.to_str().filter(|text| text.split('=').next().is_some_and(|flag| flags.contains(&flag))) {
        Some(flag) => format!("-{flag}").into(),
        None => argument,
    }
}
