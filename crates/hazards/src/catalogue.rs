//! Each rule's name, grade, reason and evidence.

/// How sure it is that breaking a rule does harm, from the surest down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Grade {
    #[default]
    Error,
    /// The code cannot tell, or the references differ.
    Possible,
    /// LLVM pads or waits here, and code that ships in numbers does not.
    Pedantic,
}

/// What a catalogue shows of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuleInfo {
    /// It stays the same from release to release.
    pub name: &'static str,
    /// The gravest that its findings can be. The code can make one less grave.
    pub grade: Grade,
    /// A clause in lower case.
    pub reason: &'static str,
    /// Whole sentences: who asks for it, and who does without.
    pub evidence: &'static str,
}

/// Declares an enum of rules, with a [`RuleInfo`] for each.
#[macro_export]
macro_rules! rules {
    ($(#[$doc:meta])* $rule:ident: $($variant:ident $name:literal $grade:ident $reason:literal $evidence:expr,)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $rule { $(#[doc = $reason] $variant),* }

        impl $rule {
            pub const ALL: &[$rule] = &[$($rule::$variant),*];

            pub fn info(self) -> &'static $crate::RuleInfo {
                static INFOS: &[$crate::RuleInfo] = &[$($crate::RuleInfo {
                    name: $name,
                    grade: $crate::Grade::$grade,
                    reason: $reason,
                    evidence: $evidence,
                }),*];
                &INFOS[self as usize]
            }

            pub fn name(self) -> &'static str {
                self.info().name
            }

            pub fn explain(self) -> &'static str {
                self.info().reason
            }
        }
    };
}

const MANUAL: &str = "AMD's CDNA manuals ask for it, and LLVM 24 pads here.";
const LLVM: &str = "LLVM 24 mitigates it.";
const LLVM_AND_ACO: &str = "LLVM 24 and ACO mitigate it. Where only ACO's mitigation stands, it is pedantic.";
const ACO_ALONE: &str = "ACO pads here. LLVM 24 does not.";

rules! {
    /// One hazard of the hardware. It may take several rows of the table.
    Rule:

    // GCN and CDNA.
    ValuSgprSmem "valu-sgpr-smem" Error
        "a scalar access does not wait for an SGPR that vector arithmetic writes" LLVM,
    SaluSgprSmem "salu-sgpr-smem" Error
        "a scalar buffer load does not wait for its descriptor and offset" LLVM,
    ValuSgprVmemGfx6 "valu-sgpr-vmem-gfx6" Possible
        "ACO pads before a vector access to an SGPR that vector arithmetic writes, though LLVM does not \
        here" ACO_ALONE,
    InterpReadlane "interp-readlane" Possible
        "ACO pads before a lane of an interpolated value is read, against a hang, though LLVM does not"
        ACO_ALONE,
    ModeVskip "mode-vskip" Possible
        "this write of MODE may change VSKIP, which takes effect late" ACO_ALONE,
    M0MessageGfx6 "m0-message-gfx6" Possible
        "ACO pads between a write of M0 and a message or a GDS access, though LLVM does not here" ACO_ALONE,
    ValuVgprDpp "valu-vgpr-dpp" Error
        "DPP reads the register file, and gets no forwarded result" MANUAL,
    ValuVgprDppOther "valu-vgpr-dpp-other" Pedantic
        "LLVM pads for every VGPR of a DPP instruction, though only the first source crosses lanes"
        "LLVM 24 pads here. AMD's example of a DPP reduction does not.",
    ValuExecDpp "valu-exec-dpp" Error
        "DPP does not wait for EXEC from vector arithmetic" MANUAL,
    ValuVccDivFmas "valu-vcc-div-fmas" Error
        "v_div_fmas does not wait for VCC from vector arithmetic" MANUAL,
    ValuSgprLaneSelect "valu-sgpr-lane-select" Error
        "the choice of a lane does not wait for an SGPR that vector arithmetic writes" MANUAL,
    SetregHwreg "setreg-hwreg" Error
        "a write of a hardware register takes effect late" MANUAL,
    SetregRfe "setreg-rfe" Error
        "s_rfe does not wait for a write of TRAPSTS" MANUAL,
    SaluM0Read "salu-m0-read" Error
        "this instruction reads M0 before a write just ahead of it has landed" MANUAL,
    SaluM0LdsDma "salu-m0-lds-dma" Pedantic
        "LLVM pads between a write of M0 and a load into LDS, though AMD's own kernels do not"
        "AMD's CDNA manuals ask for one wait state, and LLVM 24 pads. Four in five of AITER's code objects \
        do not.",
    WideStoreData "wide-store-data" Error
        "a store of more than 8 bytes reads its data late"
        "AMD's CDNA manuals ask for it, and LLVM 24 pads. With an offset in an SGPR the manuals ask for \
        none, but a store was seen to go wrong on gfx950 (llvm#197267).",
    TransForwarding "trans-forwarding" Error
        "a transcendental result is not forwarded to other arithmetic" MANUAL,
    DstSelForwarding "dst-sel-forwarding" Error
        "a result that SDWA or op_sel moves within its register is not forwarded"
        "AMD's CDNA manuals ask for it where the result's bits move, and LLVM 24 pads after any part. Filling \
        the low part and then another is pedantic, since hipBLASLt's 8-bit kernels do so.",
    ValuSgprRead "valu-sgpr-read" Error
        "vector arithmetic does not wait for an SGPR that other vector arithmetic writes" MANUAL,
    ValuMaskRead "valu-mask-read" Pedantic
        "LLVM pads between a comparison and a selection by its result, though AMD's own kernels do not"
        "LLVM 24 pads here. AMD's CDNA manuals ask for no wait state before a carry-in, and nearly every \
        kernel of AITER, hipBLASLt and MIOpen for these processors selects with none.",
    ValuCarryRead "valu-carry-read" Pedantic
        "LLVM pads before a carry is used, though AMD's manual asks for no wait state there"
        "LLVM 24 pads here. AMD's CDNA manuals ask for no wait state before a carry-in.",
    ValuVgprReadlane "valu-vgpr-readlane" Error
        "the read of a lane gets no forwarded result" MANUAL,
    ValuExecLane "valu-exec-lane" Error
        "an access to a lane does not wait for EXEC from vector arithmetic" MANUAL,
    ValuVgprPermlane "valu-vgpr-permlane" Error
        "a permutation of lanes gets no forwarded result" MANUAL,
    ValuExecPermlane "valu-exec-permlane" Error
        "a permutation of lanes does not wait for EXEC from v_cmpx" MANUAL,
    ValuSgprVmem "valu-sgpr-vmem" Error
        "a vector access does not wait for an SGPR that vector arithmetic writes" MANUAL,
    SetregVskip "setreg-vskip" Error
        "a write of VSKIP takes effect late"
        "AMD's CDNA manuals ask for it. LLVM never sets VSKIP.",
    SoftClause "soft-clause" Error
        "with XNACK, accesses in a row are replayed together, so none may change what another one reads"
        "LLVM 24 breaks such a run unless XNACK is off. Where the target leaves XNACK open it is pedantic, \
        since hipBLASLt's custom kernels and a third of AITER's code objects have such runs.",

    // gfx10.
    SmemToVectorWrite "smem-to-vector-write" Error
        "vector arithmetic can overwrite an SGPR that a scalar access has yet to read" LLVM,
    VcmpxExecWarAccess "vcmpx-exec-war-access" Pedantic
        "LLVM waits between an access or a branch that reads EXEC and v_cmpx, though ACO does not"
        "LLVM 24 waits here. ACO does not.",
    LdsBranchVmemWar "lds-branch-vmem-war" Error
        "an LDS access and a vector access can pass one another across a branch" LLVM,
    NsaToVmem "nsa-to-vmem" Error
        "a buffer access with such an offset fails straight after a long image instruction" LLVM,
    FpAtomicDenormMode "fp-atomic-denorm-mode" Error
        "a floating-point atomic reads the denormal mode late" LLVM,
    ExecNsa "exec-nsa" Possible
        "ACO pads between a write of EXEC and a long image instruction, against a hang, though LLVM does \
        not" ACO_ALONE,
    WritelaneNsa "writelane-nsa" Possible
        "ACO pads between v_writelane and an image instruction with scattered addresses, though LLVM does \
        not" ACO_ALONE,
    VmemToScalarWrite "vmem-to-scalar-write" Error
        "a scalar write can overtake a vector or LDS access that has yet to read the register" LLVM_AND_ACO,
    VcmpxExecWar "vcmpx-exec-war" Error
        "v_cmpx can overwrite EXEC before an earlier instruction has read it" LLVM,

    // gfx11 and later.
    ExportPriority "export-priority" Error
        "on this processor a wave must drop its priority until its exports have left" LLVM,
    DeallocVgprs "dealloc-vgprs" Possible
        "LLVM and ACO put an s_nop before the message that releases the VGPRs, against a hazard"
        "LLVM 22, LLVM 24 and ACO pad here. LLVM 15 does not.",
    ValuPartialForwarding "valu-partial-forwarding" Error
        "two sources that were computed on either side of a change of EXEC are forwarded wrongly" LLVM,
    LdsDirectValu "lds-direct-valu" Error
        "a parameter load can overwrite a register that arithmetic is still using, and its own wait is \
        too loose" LLVM,
    TransUse "trans-use" Error
        "arithmetic does not wait for a recent transcendental result" LLVM,
    DualSourceParity "dual-source-parity" Possible
        "where both halves read even VGPRs in one place, or both odd ones, a dual instruction may not \
        wait for one of them (llvm#220348)"
        "LLVM's main branch forms no such pair (llvm#220348). LLVM 24 does. The distance is an estimate. \
        A failure is reported after DPP (ROCm/aotriton#183), so other producers are pedantic. \
        The fault is a lost interlock, so an s_delay_alu that names the result is taken to cure it.",
    PermPk16 "perm-pk16" Possible
        "LLVM's main branch has quick vector arithmetic follow v_perm_pk16, against a hazard (llvm#214406)"
        "LLVM's main branch pads here (llvm#214406). Earlier releases do not.",
    SetregMode "setreg-mode" Possible
        "LLVM puts two v_nop before a write of bit 0 of MODE, against a hazard"
        "LLVM 22 and 24 pad here. Earlier releases do not.",
    TensorDrain "tensor-drain" Possible
        "tensorcnt must stay low, so LLVM waits between any two tensor operations (llvm#214885); harmless \
        if that many cannot be in flight"
        "LLVM 24 waits here (llvm#214885). LLVM 22 does not.",
    GetregStatus "getreg-status" Error
        "s_getreg does not wait for the arithmetic that changes this register" LLVM,
    ScratchBaseForwarding "scratch-base-forwarding" Error
        "a recent write of s102 or s103 is wrongly forwarded to a read of the scratch base" LLVM,
    VcmpxPermlane "vcmpx-permlane" Error
        "a permutation of lanes that is the next vector instruction after v_cmpx sees the old EXEC"
        LLVM_AND_ACO,
    LdsDirectVmem "lds-direct-vmem" Error
        "a parameter load can overwrite a register that an access is still using" LLVM_AND_ACO,
    TransCoexecution "trans-coexecution" Error
        "a transcendental runs alongside the next vector instruction, so the two may share no result" LLVM,
    AsyncBarrierArrive "async-barrier-arrive" Error
        "ds_atomic_async_barrier_arrive_b64 must have the memory pipeline to itself" LLVM,

    // Matrix instructions.
    MfmaResult "mfma-result" Error
        "nothing waits for the result of a matrix instruction"
        "AMD's CDNA manuals ask for it, and LLVM 24 pads here. It is pedantic where later MFMAs use up the \
        time, and where other work does for the first registers of a result, as in a ninth of AITER's code \
        objects.",
    MfmaAccumulatorWar "mfma-accumulator-war" Error
        "a matrix instruction is still reading its accumulator" MANUAL,
    ValuVgprMfma "valu-vgpr-mfma" Error
        "a matrix instruction gets no forwarded result" LLVM,
    WmmaCoexecution "wmma-coexecution" Error
        "a matrix instruction runs alongside later arithmetic, so they may share no result" LLVM,
    WmmaResult "wmma-result" Error
        "a WMMA forwards its result only to the accumulator of the next one" LLVM,
    ValuExecMfma "valu-exec-mfma" Error
        "a matrix instruction does not wait for EXEC from vector arithmetic" MANUAL,
    AccvgprWriteResult "accvgpr-write-result" Error
        "nothing waits for the result of v_accvgpr_write" LLVM,
    AccvgprReadMemory "accvgpr-read-memory" Pedantic
        "LLVM pads between v_accvgpr_read and an access that uses its result, though AMD's own kernels do not"
        "LLVM 24 pads here. The table for gfx908 in AMD's rocRoller has no such row, and half of MIOpen's \
        implicit GEMM kernels for gfx908 store the result at once.",
    ValuAccvgprMemory "valu-accvgpr-memory" Error
        "a move to or from an AGPR in between hides from an access that its operand is not ready" LLVM,
    MfmaAccumulatorOverlap "mfma-accumulator-overlap" Error
        "a matrix result is forwarded only to an accumulator of the same registers and kind" MANUAL,
    MfmaAccumulatorChain "mfma-accumulator-chain" Possible
        "a result may not be forwarded to the accumulator of a different MFMA (llvm#218363, not merged)"
        "A change to LLVM that is not merged pads here (llvm#218363). No release does.",
    DgemmFma64 "dgemm-fma64" Error
        "a 64-bit FMA needs the unit that a 64-bit MFMA has just entered" LLVM,
    ValuDgemmMemory "valu-dgemm-memory" Error
        "a 64-bit MFMA in between hides from an access that its operand is not ready" LLVM,
    DotResult "dot-result" Error
        "a dot product forwards its result only to the accumulator of the same instruction" MANUAL,

    // Stale SGPRs.
    ValuMaskWrite "valu-mask-write" Possible
        "once an SGPR has been a lane mask, a reader may miss the next write of it"
        "LLVM 24 waits here. Whether the reader misses the write depends on what else was read.",
    ValuReadSgprWrite "valu-read-sgpr-write" Possible
        "once vector arithmetic has read an SGPR or its partner, a reader may miss a later write of it"
        "LLVM 24 waits here. Whether the reader misses the write depends on what else was read.",
}
