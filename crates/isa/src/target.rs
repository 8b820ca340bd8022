//! A processor with its operating system and modes: all that a pass may know of the machine.

use std::fmt;

use enumset::{EnumSet, enum_set};

use crate::Feature::{self, *};
use crate::{Generation, Os, Processor, Triple};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub processor: Processor,
    pub generation: Generation,
    pub os: Os,
    /// As `llc -amdgcn-skip-cache-invalidations`: an acquire invalidates nothing.
    pub skip_cache_invalidations: bool,
    /// Whether its triple names the processor, as that of LLVM 23 and later does.
    has_subarch: bool,
    features: EnumSet<Feature>,
    /// The features that an option switched on or off.
    chosen: EnumSet<Feature>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TargetError {
    UnknownProcessor(String),
    NotAmdgcn(String),
    UnknownFeature(String),
    /// The processor cannot be put in this mode.
    NotOnProcessor {
        flag: String,
        processor: Processor,
    },
}

/// Features that describe a way to compile or run, and no part of the hardware.
const OPTIONS: EnumSet<Feature> = enum_set!(
    AssemblerPermissiveWavesize
        | AutoWaitcntBeforeBarrier
        | BlockVgprCsr
        | Dumpcode
        | EnableDs128
        | EnablePrtStrictNull
        | LoadStoreOpt
        | MaxPrivateElementSize4
        | MaxPrivateElementSize8
        | MaxPrivateElementSize16
        | PreciseMemory
        | PromoteAlloca
        | RelaxedBufferOobMode
        | SafeCuPrefetch
        | SafeSmemPrefetch
        | SiScheduler
        | TrapHandler
        | UnalignedAccessMode
        | UnsafeDsOffsetFolding
);

impl Feature {
    /// The feature that a flag such as `+cumode` switches.
    pub fn of_flag(flag: &str) -> Result<Feature, TargetError> {
        let name = flag.trim_matches(['+', '-']).to_ascii_lowercase();
        Feature::named(&name).ok_or_else(|| TargetError::UnknownFeature(flag.into()))
    }
}

impl Target {
    /// The processor in its default modes.
    pub fn new(processor: Processor, os: Os) -> Target {
        let generation = processor.generation();
        let mut features = processor.features() | PromoteAlloca | EnableDs128;
        if os == Os::Hsa {
            features.insert(UnalignedAccessMode);
        }
        // Buffer instructions lost their 64-bit addresses in gfx8, and gfx6 has no flat ones.
        if generation >= Generation::Gfx8 || (os == Os::Hsa && features.contains(FlatAddressSpace)) {
            features.insert(FlatForGlobal);
        }
        // See `with_subarch`.
        if generation == Generation::Gfx12 {
            features.remove(RealTrue16);
        }
        if !features.contains(Wavefrontsize64) {
            features.insert(Wavefrontsize32);
        }
        Target {
            processor,
            generation,
            os,
            skip_cache_invalidations: false,
            has_subarch: false,
            features,
            chosen: EnumSet::new(),
        }
    }

    /// Reads the three options as `llc` spells them. `mcpu` may be a target ID: `gfx90a:xnack-`.
    /// It outranks the processor that the triple names.
    pub fn parse(mcpu: &str, mtriple: &str, mattr: &str) -> Result<Target, TargetError> {
        let mut id = mcpu.trim().split(':');
        let name = id.next().unwrap_or_default();
        let triple = Triple::parse(mtriple)?;
        let processor = if name.is_empty() { triple.processor } else { Processor::named(name) };
        let processor = processor.ok_or_else(|| TargetError::UnknownProcessor(name.into()))?;
        let mut target = Target::new(processor, triple.os);
        if mtriple.trim_start().starts_with("amdgpu") {
            target = target.with_subarch();
        }
        for flag in id.chain([mattr]).flat_map(Target::flags) {
            target.apply(flag)?;
        }
        Ok(target)
    }

    /// On gfx12, LLVM 22's assembler takes a 16-bit operand only as `v1`, and LLVM 24's only as `v1.l`.
    /// The triple tells which of them a listing is for.
    fn with_subarch(self) -> Target {
        Target {
            has_subarch: true,
            features: self.features | (self.processor.features() & RealTrue16),
            ..self
        }
    }

    /// The flags of a list such as `+cumode,-xnack`.
    pub fn flags(mattr: &str) -> impl Iterator<Item = &str> {
        mattr.split(',').map(str::trim).filter(|flag| !flag.is_empty())
    }

    /// Applies one of `+feature`, `-feature`, `feature+` and `feature-`.
    pub fn apply(&mut self, flag: &str) -> Result<(), TargetError> {
        let on = !flag.starts_with('-') && !flag.ends_with('-');
        let feature = Feature::of_flag(flag)?;
        let changes = self.has(feature) != on;
        if changes && !self.can_switch(feature) {
            return Err(TargetError::NotOnProcessor { flag: flag.into(), processor: self.processor });
        }
        self.chosen.insert(feature);
        if changes {
            self.features ^= match feature {
                Wavefrontsize32 | Wavefrontsize64 => Wavefrontsize32 | Wavefrontsize64,
                _ => feature.into(),
            };
        }
        Ok(())
    }

    fn can_switch(&self, feature: Feature) -> bool {
        let modes = self.processor.modes();
        match feature {
            Wavefrontsize32 => modes.contains(Wavefrontsize64),
            // Before gfx10 a workgroup always stays on one CU, so the flag changes nothing.
            Cumode => modes.contains(Cumode) || self.generation < Generation::Gfx10,
            Sramecc => self.has(SrameccSupport),
            RealTrue16 => self.has(True16),
            EnableFlatScratch => self.has(FlatScratchInsts),
            UseAddPc64Inst => self.has(Gfx1250Insts),
            FlatForGlobal => self.has(FlatAddressSpace),
            UnalignedScratchAccess | UnalignedBufferAccess | UnalignedDsAccess => self.has(feature),
            _ => modes.contains(feature) || OPTIONS.contains(feature),
        }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(feature)
    }

    /// What an option asked for, or `None` where the feature was left at its default.
    pub fn choice(&self, feature: Feature) -> Option<bool> {
        self.chosen.contains(feature).then(|| self.has(feature))
    }

    pub fn features(&self) -> EnumSet<Feature> {
        self.features
    }

    pub fn wave_size(&self) -> u32 {
        if self.has(Wavefrontsize64) { 64 } else { 32 }
    }

    /// Whether the waves of a workgroup may run on both CUs of a workgroup processor.
    pub fn in_wgp_mode(&self) -> bool {
        self.generation >= Generation::Gfx10 && !self.has(Cumode)
    }

    /// Whether an access may be replayed after a page fault. Unless an option says, it may.
    pub fn may_replay(&self) -> bool {
        self.has(XnackSupport) && self.choice(Xnack) != Some(false)
    }

    /// In the spelling that it was given in.
    pub fn triple(&self) -> Triple {
        Triple { os: self.os, processor: self.has_subarch.then_some(self.processor) }
    }

    /// The target ID of `.amdgcn_target`, without the triple: `gfx90a:xnack-`.
    pub fn id(&self) -> String {
        let mut id = self.processor.name().to_owned();
        // LLVM 24 knows that gfx1250 always replays, and refuses an ID that chooses. LLVM 22 lacks its variants.
        let is_for_24 = self.has_subarch || self.processor.is_generic() || self.has(Gfx1250Strict);
        let xnack = if is_for_24 { XnackOnOffModes } else { XnackSupport };
        for (feature, support) in [(Sramecc, SrameccSupport), (Xnack, xnack)] {
            if let Some(on) = self.choice(feature).filter(|_| self.has(support)) {
                id.extend([":", feature.name(), if on { "+" } else { "-" }]);
            }
        }
        id
    }

    /// Puts the target in a mode that its code states. A mode that the processor lacks means nothing to it.
    pub fn switch(&mut self, feature: Feature, on: bool) {
        if on != self.has(feature) {
            let _ = self.apply(&format!("{}{}", if on { '+' } else { '-' }, feature.name()));
        }
    }

    /// The options that were chosen, as a value for `--mattr`.
    pub fn mattr(&self) -> String {
        let flag =
            |feature: Feature| format!("{}{}", if self.has(feature) { '+' } else { '-' }, feature.name());
        self.chosen.iter().map(flag).collect::<Vec<_>>().join(",")
    }
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TargetError::UnknownProcessor(name) => {
                write!(f, "`{name}` is not an amdgcn processor of LLVM 24, which has gfx600 to gfx1310")?;
                let digits = name.trim_start_matches(char::is_alphabetic);
                let is_newer = digits
                    .get(..2)
                    .and_then(|major| major.parse::<u8>().ok())
                    .is_some_and(|major| (11..60).contains(&major));
                f.write_str(if is_newer { "; it may be newer than wavefence" } else { "" })
            }
            TargetError::NotAmdgcn(triple) => write!(f, "the triple `{triple}` is not for amdgcn"),
            TargetError::UnknownFeature(flag) => write!(f, "`{flag}` is not a target feature of LLVM 24"),
            TargetError::NotOnProcessor { flag, processor } => write!(f, "{processor} has no `{flag}` mode"),
        }
    }
}

impl std::error::Error for TargetError {}
