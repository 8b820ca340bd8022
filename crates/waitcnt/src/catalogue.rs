//! Each rule's name, grade, reason and evidence, and the rule that a finding falls under.

use wavefence_hazards::{Grade, rules};
use wavefence_isa::Counter;

use crate::{Doubt, Gap, Hazard, Rule, Subject, Workaround};

rules! {
    /// What a missing wait or a missing workaround breaks.
    WaitRule:

    ResultRead "result-read" Error
        "a register is read before its load is known to have finished"
        "LLVM 24 waits here, and AMD's Waitcheck asks for it.",
    ResultOverwrite "result-overwrite" Error
        "a register is written while a load into it is in flight, and the load may land later"
        "LLVM 24 waits here, unless both are loads that finish in order.",
    SourceOverwrite "source-overwrite" Error
        "a register is written before an export, a GDS access or a store on gfx6 has read it"
        "LLVM 24 waits here.",
    ReplaySource "replay-source-overwrite" Error
        "a source is written while its access may still be replayed"
        "LLVM 24 waits for xcnt here, and AMD's Waitcheck asks for it.",
    ExpertAlu "expert-mode-arithmetic" Error
        "in expert scheduling mode, an access does not wait for the arithmetic that writes or reads its \
        VGPRs"
        "LLVM 24 waits for va_vdst here. AITER shipped kernels without it, which gave wrong results \
        (ROCm/aiter#5402).",
    ExpertSource "expert-mode-source-overwrite" Error
        "in expert scheduling mode, nothing waits for an access to read its VGPRs"
        "LLVM 24 waits for vm_vsrc here. AITER shipped kernels without it, which gave wrong results \
        (ROCm/aiter#5402).",
    XcntRelease "xcnt-source-overwrite" Pedantic
        "a wait on xcnt is all that frees the sources of an access, in expert scheduling mode"
        "LLVM 22 waits for vm_vsrc too, and AMD's Waitcheck asks for that. Later builds of LLVM do not \
        (ROCm/rocm-systems#11864).",
    LdsOverLds "lds-load-overwrite" Possible
        "an LDS load writes a register that another is still loading"
        "LLVM 24 waits here. ACO does not.",
    LdsCopy "lds-copy-in-flight" Error
        "LDS is accessed while a copy to or from the same bytes is in flight"
        "LLVM 24 waits for a load into LDS before an access that may alias it. The two finish on different \
        counters.",
    LdsAtBarrier "lds-in-flight-at-barrier" Error
        "an LDS access is still in flight at a barrier, past which another wave reaches the same bytes"
        "A barrier completes no access. LLVM's fences wait before it.",
    FunctionEntry "function-entry" Possible
        "the caller may have left any register still loading, so a function starts by waiting"
        "LLVM's calling convention has the callee wait. A hand-written caller may have waited.",
    Return "function-return" Error
        "the caller counts on finding nothing in flight after a return"
        "LLVM's calling convention has the callee wait, and its callers rely on that.",
    ShaderEpilog "shader-epilog" Pedantic
        "the epilog that follows this shader part counts on finding nothing in flight"
        "LLVM 24 waits here. Only compiled code is held to it.",
    BarrierException "barrier-exception" Pedantic
        "this processor cannot take an exception at a barrier, so every access must finish first"
        "LLVM 24 waits here. Only compiled code is held to it.",
    BeforeInvalidate "load-before-invalidate" Pedantic
        "a load in flight could refill the cache with a stale line, so it must finish first"
        "LLVM 24 waits here. Only compiled code is held to it.",
    GeometryDone "geometry-done" Error
        "the geometry shader's accesses must finish before it says that it is done"
        "LLVM 24 waits here.",
    ReleaseVgprs "release-vgprs" Error
        "a scratch store must finish before the wave gives up its registers"
        "LLVM 24 sends no such message while a scratch store may be in flight.",
    BeforeGlobalSync "before-gws" Possible
        "earlier GDS work must finish before a GWS or ordered instruction"
        "LLVM 24 waits here.",
    AfterGlobalSync "after-gws" Possible
        "a GWS or ordered instruction must finish before the next instruction"
        "LLVM 24 waits here.",
    PreciseMemory "precise-memory" Possible
        "in precise-memory mode each access finishes before the next instruction"
        "LLVM 24 waits here.",
    Vccz "vccz-scalar-load" Error
        "a scalar load in flight can corrupt vccz, so it must finish, and VCC be written again"
        "LLVM 24 waits here.",
    ScalarStore "scalar-store-order" Possible
        "a scalar store is in flight, and scalar accesses can overtake one another"
        "ACO waits here. LLVM does not.",
    AtomicReplay "atomic-replay" Possible
        "if an earlier access is replayed, this atomic could be done twice"
        "LLVM's memory legalizer waits for xcnt before an atomic.",
    VcczCorrupt "vccz-corrupt" Error
        "a scalar load may have corrupted vccz since VCC was written; writing VCC again restores it"
        "LLVM 24 writes VCC again here.",
    VcczStale "vccz-stale" Error
        "a write to half of VCC leaves vccz stale; writing the whole restores it"
        "LLVM 24 writes VCC again here.",
    ScalarCacheDirty "scalar-cache-dirty" Error
        "a scalar store stays in the scalar cache unless it is written back before the wave ends"
        "LLVM 24 writes the cache back here.",
    BankDropped "vgpr-bank-dropped" Error
        "the hardware drops an s_set_vgpr_msb that follows a write of MODE at once"
        "LLVM pads here (llvm#184904).",
    EndAfterGlobalSync "end-after-gws" Pedantic
        "the wave may not end straight after the wait for a GWS instruction"
        "LLVM 24 pads here. Only compiled code is held to it.",
}

const LIMIT: &str = "This is a limit of the analysis, and no fault of the code.";

rules! {
    /// What the analysis cannot follow.
    GapRule:

    Data "gap-data" Possible
        "this data is no instruction that is known on this target, so what it does is not checked"
        LIMIT,
    Unreadable "gap-unreadable" Possible
        "this line was not understood, so what it loads, uses or waits for is not checked"
        LIMIT,
    Jump "gap-jump" Possible
        "this jump goes to a place that the text does not give, so what is pending here is not followed"
        LIMIT,
    Call "gap-call" Possible
        "this call does not follow the calling convention, so what is pending here is not followed into it"
        LIMIT,
    Count "gap-count" Possible
        "the count of this wait is not in the text, so what it covers is not known"
        LIMIT,
    Bank "gap-vgpr-bank" Possible
        "the VGPR bank differs between paths or comes from a register, so these registers are not known"
        LIMIT,
}

impl Hazard {
    pub fn rule(&self) -> WaitRule {
        match (self.subject, self.counter, self.doubt) {
            (Subject::Rule(rule), ..) => rule.into(),
            (_, _, Some(Doubt::XcntRelease)) => WaitRule::XcntRelease,
            (_, _, Some(Doubt::LdsOverLds)) => WaitRule::LdsOverLds,
            (Subject::Lds { .. }, ..) => WaitRule::LdsCopy,
            (Subject::Barrier { .. }, ..) => WaitRule::LdsAtBarrier,
            (_, Counter::VaVdst, _) => WaitRule::ExpertAlu,
            (Subject::Read(_), ..) => WaitRule::ResultRead,
            (Subject::Overwrite(_), ..) => WaitRule::ResultOverwrite,
            (Subject::Source(_), Counter::X, _) => WaitRule::ReplaySource,
            (Subject::Source(_), Counter::VmVsrc, _) => WaitRule::ExpertSource,
            (Subject::Source(_), ..) => WaitRule::SourceOverwrite,
        }
    }

    pub fn grade(&self) -> Grade {
        match self.doubt {
            None => Grade::Error,
            Some(doubt) if doubt.is_pedantic() => Grade::Pedantic,
            Some(_) => Grade::Possible,
        }
    }
}

impl WaitRule {
    /// Whether its cure is an instruction other than a wait.
    pub fn is_workaround(self) -> bool {
        use WaitRule::*;
        matches!(self, VcczCorrupt | VcczStale | ScalarCacheDirty | BankDropped | EndAfterGlobalSync)
    }
}

impl Doubt {
    pub(crate) fn is_pedantic(self) -> bool {
        self == Doubt::XcntRelease
    }
}

impl From<Rule> for WaitRule {
    fn from(rule: Rule) -> WaitRule {
        match rule {
            Rule::FunctionEntry => WaitRule::FunctionEntry,
            Rule::Return => WaitRule::Return,
            Rule::ShaderEpilog => WaitRule::ShaderEpilog,
            Rule::BarrierException => WaitRule::BarrierException,
            Rule::BeforeInvalidate => WaitRule::BeforeInvalidate,
            Rule::GeometryDone => WaitRule::GeometryDone,
            Rule::ReleaseVgprs => WaitRule::ReleaseVgprs,
            Rule::BeforeGlobalSync => WaitRule::BeforeGlobalSync,
            Rule::AfterGlobalSync => WaitRule::AfterGlobalSync,
            Rule::PreciseMemory => WaitRule::PreciseMemory,
            Rule::Vccz => WaitRule::Vccz,
            Rule::ScalarStore => WaitRule::ScalarStore,
            Rule::AtomicReplay => WaitRule::AtomicReplay,
        }
    }
}

impl Workaround {
    pub fn rule(self) -> WaitRule {
        match self {
            Workaround::VcczCorrupt => WaitRule::VcczCorrupt,
            Workaround::VcczStale => WaitRule::VcczStale,
            Workaround::ScalarCacheDirty => WaitRule::ScalarCacheDirty,
            Workaround::BankDropped => WaitRule::BankDropped,
            Workaround::EndAfterGlobalSync => WaitRule::EndAfterGlobalSync,
        }
    }
}

impl Gap {
    pub fn rule(self) -> GapRule {
        match self {
            Gap::Data => GapRule::Data,
            Gap::Unreadable => GapRule::Unreadable,
            Gap::Jump => GapRule::Jump,
            Gap::Call => GapRule::Call,
            Gap::Count => GapRule::Count,
            Gap::Bank => GapRule::Bank,
        }
    }
}
