//! The name of each rule, and every reason in plain words.

use std::fmt::Display;

use wavefence_machine::InstId;

use crate::mitigation::MOST_TENSORS;
use crate::{Mitigation, Violation};

macro_rules! rules {
    ($($variant:ident $name:literal $reason:literal,)*) => {
        /// One hazard of the hardware. It may take several rows of the table.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule { $(#[doc = $reason] $variant),* }

        impl Rule {
            pub const ALL: &[Rule] = &[$(Rule::$variant),*];

            /// A name that stays the same from release to release.
            pub fn name(self) -> &'static str {
                match self { $(Rule::$variant => $name),* }
            }

            /// The hardware's reason.
            pub fn explain(self) -> &'static str {
                match self { $(Rule::$variant => $reason),* }
            }
        }
    };
}

rules! {
    // GCN and CDNA.
    ValuSgprSmem "valu-sgpr-smem" "a scalar access does not wait for an SGPR that vector arithmetic writes",
    SaluSgprSmem "salu-sgpr-smem" "a scalar buffer load does not wait for its descriptor and offset",
    ValuSgprVmemGfx6 "valu-sgpr-vmem-gfx6"
        "ACO pads before a vector access to an SGPR that vector arithmetic writes, though LLVM does not \
        here",
    InterpReadlane "interp-readlane"
        "ACO pads before a lane of an interpolated value is read, against a hang, though LLVM does not",
    ModeVskip "mode-vskip" "this write of MODE may change VSKIP, which takes effect late",
    M0MessageGfx6 "m0-message-gfx6"
        "ACO pads between a write of M0 and a message or a GDS access, though LLVM does not here",
    ValuVgprDpp "valu-vgpr-dpp" "DPP reads the register file, and gets no forwarded result",
    ValuVgprDppOther "valu-vgpr-dpp-other"
        "LLVM pads for every VGPR of a DPP instruction, though only the first source crosses lanes",
    ValuExecDpp "valu-exec-dpp" "DPP does not wait for EXEC from vector arithmetic",
    ValuVccDivFmas "valu-vcc-div-fmas" "v_div_fmas does not wait for VCC from vector arithmetic",
    ValuSgprLaneSelect "valu-sgpr-lane-select"
        "the choice of a lane does not wait for an SGPR that vector arithmetic writes",
    SetregHwreg "setreg-hwreg" "a write of a hardware register takes effect late",
    SetregRfe "setreg-rfe" "s_rfe does not wait for a write of TRAPSTS",
    SaluM0Read "salu-m0-read" "this instruction reads M0 before a write just ahead of it has landed",
    SaluM0LdsDma "salu-m0-lds-dma"
        "LLVM pads between a write of M0 and a buffer load into LDS, though AMD's own kernels do not",
    WideStoreData "wide-store-data" "a store of more than 8 bytes reads its data late",
    TransForwarding "trans-forwarding" "a transcendental result is not forwarded to other arithmetic",
    DstSelForwarding "dst-sel-forwarding"
        "a result that SDWA or op_sel moves within its register is not forwarded",
    ValuSgprRead "valu-sgpr-read"
        "vector arithmetic does not wait for an SGPR that other vector arithmetic writes",
    ValuMaskRead "valu-mask-read"
        "LLVM pads between a comparison and a selection by its result, though AMD's own kernels do not",
    ValuCarryRead "valu-carry-read"
        "LLVM pads before a carry is used, though AMD's manual asks for no wait state there",
    ValuVgprReadlane "valu-vgpr-readlane" "the read of a lane gets no forwarded result",
    ValuExecLane "valu-exec-lane" "an access to a lane does not wait for EXEC from vector arithmetic",
    ValuVgprPermlane "valu-vgpr-permlane" "a permutation of lanes gets no forwarded result",
    ValuExecPermlane "valu-exec-permlane" "a permutation of lanes does not wait for EXEC from v_cmpx",
    ValuSgprVmem "valu-sgpr-vmem" "a vector access does not wait for an SGPR that vector arithmetic writes",
    SetregVskip "setreg-vskip" "a write of VSKIP takes effect late",
    SoftClause "soft-clause"
        "with XNACK, accesses in a row are replayed together, so none may change what another one reads",

    // gfx10.
    SmemToVectorWrite "smem-to-vector-write"
        "vector arithmetic can overwrite an SGPR that a scalar access has yet to read",
    VcmpxExecWarAccess "vcmpx-exec-war-access"
        "LLVM waits between an access or a branch that reads EXEC and v_cmpx, though ACO does not",
    LdsBranchVmemWar "lds-branch-vmem-war"
        "an LDS access and a vector access can pass one another across a branch",
    NsaToVmem "nsa-to-vmem"
        "a buffer access with such an offset fails straight after a long image instruction",
    FpAtomicDenormMode "fp-atomic-denorm-mode" "a floating-point atomic reads the denormal mode late",
    ExecNsa "exec-nsa"
        "ACO pads between a write of EXEC and a long image instruction, against a hang, though LLVM does \
        not",
    WritelaneNsa "writelane-nsa"
        "ACO pads between v_writelane and an image instruction with scattered addresses, though LLVM does \
        not",
    VmemToScalarWrite "vmem-to-scalar-write"
        "a scalar write can overtake a vector or LDS access that has yet to read the register",
    VcmpxExecWar "vcmpx-exec-war" "v_cmpx can overwrite EXEC before an earlier instruction has read it",

    // gfx11 and later.
    ExportPriority "export-priority"
        "on this processor a wave must drop its priority until its exports have left",
    DeallocVgprs "dealloc-vgprs"
        "LLVM and ACO put an s_nop before the message that releases the VGPRs, against a hazard",
    ValuPartialForwarding "valu-partial-forwarding"
        "two sources that were computed on either side of a change of EXEC are forwarded wrongly",
    LdsDirectValu "lds-direct-valu"
        "a parameter load can overwrite a register that arithmetic is still using, and its own wait is \
        too loose",
    TransUse "trans-use" "arithmetic does not wait for a recent transcendental result",
    DualSourceParity "dual-source-parity"
        "where both halves read even VGPRs in one place, or both odd ones, a dual instruction may not \
        wait for one of them (llvm#220348)",
    PermPk16 "perm-pk16"
        "LLVM's main branch has quick vector arithmetic follow v_perm_pk16, against a hazard (llvm#214406)",
    SetregMode "setreg-mode" "LLVM puts two v_nop before a write of bit 0 of MODE, against a hazard",
    TensorDrain "tensor-drain"
        "tensorcnt must stay low, so LLVM waits between any two tensor operations (llvm#214885); harmless \
        if that many cannot be in flight",
    GetregStatus "getreg-status" "s_getreg does not wait for the arithmetic that changes this register",
    ScratchBaseForwarding "scratch-base-forwarding"
        "a recent write of s102 or s103 is wrongly forwarded to a read of the scratch base",
    VcmpxPermlane "vcmpx-permlane"
        "a permutation of lanes that is the next vector instruction after v_cmpx sees the old EXEC",
    LdsDirectVmem "lds-direct-vmem" "a parameter load can overwrite a register that an access is still using",
    TransCoexecution "trans-coexecution"
        "a transcendental runs alongside the next vector instruction, so the two may share no result",
    AsyncBarrierArrive "async-barrier-arrive"
        "ds_atomic_async_barrier_arrive_b64 must have the memory pipeline to itself",

    // Matrix instructions.
    MfmaResult "mfma-result" "nothing waits for the result of a matrix instruction",
    MfmaAccumulatorWar "mfma-accumulator-war" "a matrix instruction is still reading its accumulator",
    ValuVgprMfma "valu-vgpr-mfma" "a matrix instruction gets no forwarded result",
    WmmaCoexecution "wmma-coexecution"
        "a matrix instruction runs alongside later arithmetic, so they may share no result",
    WmmaResult "wmma-result" "a WMMA forwards its result only to the accumulator of the next one",
    ValuExecMfma "valu-exec-mfma" "a matrix instruction does not wait for EXEC from vector arithmetic",
    AccvgprWriteResult "accvgpr-write-result" "nothing waits for the result of v_accvgpr_write",
    AccvgprReadMemory "accvgpr-read-memory" "an access does not wait for the result of v_accvgpr_read",
    ValuAccvgprMemory "valu-accvgpr-memory"
        "a move to or from an AGPR in between hides from an access that its operand is not ready",
    MfmaAccumulatorOverlap "mfma-accumulator-overlap"
        "a matrix result is forwarded only to an accumulator of the same registers and kind",
    MfmaAccumulatorChain "mfma-accumulator-chain"
        "a result may not be forwarded to the accumulator of a different MFMA (llvm#218363, not merged)",
    DgemmFma64 "dgemm-fma64" "a 64-bit FMA needs the unit that a 64-bit MFMA has just entered",
    ValuDgemmMemory "valu-dgemm-memory"
        "a 64-bit MFMA in between hides from an access that its operand is not ready",
    DotResult "dot-result"
        "a dot product forwards its result only to the accumulator of the same instruction",

    // Stale SGPRs.
    ValuMaskWrite "valu-mask-write"
        "once an SGPR has been a lane mask, a reader may miss the next write of it",
    ValuReadSgprWrite "valu-read-sgpr-write"
        "once vector arithmetic has read an SGPR or its partner, a reader may miss a later write of it",
}

/// A wait or a wait state that llc 22 leaves out or makes too loose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Erratum {
    /// It counts `global_load_lds_*` on lgkmcnt.
    DmaCountedAsLds,
    /// It does not count `buffer_wbl2`.
    WriteBackNotCounted,
    /// It drops a fence's wait before it has seen what the loop carries back.
    LoopCarriedFence,
    /// It takes a wide store with an offset in an SGPR to need no wait state.
    StoreWithOffset,
    /// It lets a transcendental share a register with a running WMMA.
    TranscendentalAfterWmma,
    /// It gives the WMMAs of gfx1251 the distances of gfx1250.
    SlowWmma,
}

impl Violation {
    /// "2 wait states must come between line 3 and this use of v2: a store of more than 8 bytes reads
    /// its data late". `name` names an instruction.
    pub fn explain<P: Display>(&self, name: impl Fn(InstId) -> P) -> String {
        let other = self.producer.map_or_else(|| "an earlier write".to_owned(), |id| name(id).to_string());
        let between = match (self.mitigation, self.needed) {
            (Mitigation::Nops(_), 1) => "one wait state".to_owned(),
            (Mitigation::Nops(_), count) => format!("{count} wait states"),
            (Mitigation::VectorNops(_) | Mitigation::VectorMove(_), 1) => "a vector instruction".to_owned(),
            (Mitigation::VectorNops(_) | Mitigation::VectorMove(_), count) => {
                format!("{count} vector instructions")
            }
            (Mitigation::Break, _) => "another kind of instruction".to_owned(),
            (Mitigation::AluWait(_), _) => "an ALU wait".to_owned(),
            (Mitigation::ScalarMove, _) => "a scalar instruction".to_owned(),
            (Mitigation::StoreWait, _) => "a wait for vscnt(0)".to_owned(),
            (Mitigation::TensorWait, _) => format!("a wait for tensorcnt({MOST_TENSORS}) or less"),
            (Mitigation::Yield, _) => "`s_setprio 0`".to_owned(),
        };
        let must = if self.is_doubtful { "may have to" } else { "must" };
        let why = self.rule.explain();
        match self.register {
            Some(register) => {
                format!("{between} {must} come between {other} and this use of {register}: {why}")
            }
            None => format!("{between} {must} come between {other} and here: {why}"),
        }
    }
}

impl Erratum {
    pub fn explain(self) -> &'static str {
        match self {
            Erratum::DmaCountedAsLds => {
                "llc 22 counts a load into LDS on lgkmcnt, and so waits for too high a count here (llvm#179305)"
            }
            Erratum::WriteBackNotCounted => {
                "llc 22 does not count buffer_wbl2, and leaves this wait out (llvm#178316)"
            }
            Erratum::LoopCarriedFence => {
                "llc 22 drops this wait before it sees what the previous trip leaves in flight (llvm#220357)"
            }
            Erratum::StoreWithOffset => {
                "llc 22 leaves this out where the store's offset is in an SGPR (llvm#197267)"
            }
            Erratum::TranscendentalAfterWmma => {
                "llc 22 leaves this out before a transcendental (llvm#186269)"
            }
            Erratum::SlowWmma => "llc 22 takes this processor's WMMAs to be as quick as those of gfx1250",
        }
    }
}
