//! What each modifier means on a target.

use serde::{Deserialize, Serialize};
use wavefence_isa::operation::{Crossbar, MemoryKind, Shape};
use wavefence_isa::{
    Class, Encoding, Feature, Form, Generation, HazardClass, Modifier, Opcode, Target, WmmaInput,
};

use crate::words::distinct;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModifierEntry {
    pub name: String,
    pub meaning: String,
}

/// The first half of a scaled MFMA, which may also be written on its own.
const LOAD_SCALES: Opcode = Opcode::known("v_mfma_ld_scale_b32");
const RETURNS: &str = "An atomic returns the old value, and so counts as a load.";

/// The modifier without which this form of an atomic would return nothing.
pub(crate) fn returning_modifier(form: Form) -> Option<&'static str> {
    let ways = [(Modifier::Th, "th:TH_ATOMIC_RETURN"), (Modifier::Sc0, "sc0"), (Modifier::Glc, "glc")];
    let applies = |modifier| form.is(Class::Returns) && form.modifiers().contains(modifier);
    ways.into_iter().find_map(|(modifier, text)| applies(modifier).then_some(text))
}

/// What a modifier does to this form, or in general. With a value, it says what that value does.
pub fn explain_modifier(
    modifier: Modifier,
    value: Option<i64>,
    form: Option<Form>,
    target: &Target,
) -> String {
    let kinds = [Class::Load, Class::Store, Class::Atomic];
    let of_kind = |kind| cache_bit(modifier, value, kind, form, target);
    let Some(general) = of_kind(None) else { return plain(modifier, form, target).into() };
    match form {
        Some(form) => of_kind(kinds.into_iter().find(|&kind| form.is(kind))).unwrap_or(general).into(),
        // The name of a hint says which kind of access it is for, and its number does not.
        None if modifier == Modifier::Th && value.is_some() => explain_modifier(modifier, None, None, target),
        None => {
            distinct([general].into_iter().chain(kinds.into_iter().filter_map(|kind| of_kind(Some(kind)))))
                .join(" ")
        }
    }
}

/// The modifiers whose meaning depends on the target and on the kind of access.
fn cache_bit(
    modifier: Modifier,
    value: Option<i64>,
    kind: Option<Class>,
    form: Option<Form>,
    target: &Target,
) -> Option<&'static str> {
    use Class::{Atomic, Load, Store};
    use Generation::*;
    let is = |class| form.is_some_and(|form| form.is(class));
    Some(match (modifier, kind, target.generation) {
        (Modifier::Glc | Modifier::Sc0, Some(Atomic), _) => RETURNS,
        (Modifier::Glc, Some(Load), _) if is(Class::Smem) => {
            "A load misses the scalar cache, and reads from the level behind it."
        }
        (Modifier::Glc, Some(Store), _) if is(Class::Smem) => {
            "A store is written through the scalar cache to L2."
        }
        (Modifier::Glc, Some(Load), Gfx11) => {
            "A load misses L0 and L1 and reads L2, so it sees what other CUs wrote."
        }
        (Modifier::Glc, Some(Load), Gfx10) => {
            "A load misses this CU's L0. To see what the whole device wrote it needs dlc too."
        }
        (Modifier::Glc, Some(Load), Gfx6 | Gfx7 | Gfx8 | Gfx9 | Gfx12 | Gfx13) => {
            "A load misses this CU's L1 and reads L2, so it sees what other CUs wrote."
        }
        (Modifier::Glc, Some(Store), _) => {
            "A store leaves no line in this CU's cache. It goes through to L2 either way."
        }
        (Modifier::Glc, ..) => "Globally coherent: the access does not rely on this CU's own cache.",
        (Modifier::Slc, ..) => {
            "Streaming: the data is not expected to be used again, so L2 evicts it early. Nontemporal accesses have it."
        }
        (Modifier::Dlc, _, Gfx10) => {
            "The access misses the shader array's L1. With glc, a load then sees what the whole device wrote."
        }
        (Modifier::Dlc, ..) => {
            "The data is not given a place in the last-level cache (MALL). Volatile and nontemporal accesses have it."
        }
        (Modifier::Scc, ..) => {
            "Asks for coherence with the whole system. LLVM's memory model does not use it."
        }
        (Modifier::Sc1, Some(Atomic), _) => {
            "An atomic is done at system scope. Without it, it is done at agent scope."
        }
        (Modifier::Sc0 | Modifier::Sc1, ..) => {
            "One of the two bits of the scope that the access is coherent in: neither is the wave, sc0 the workgroup, sc1 the agent, and both the system."
        }
        (Modifier::Nt, ..) => {
            "Nontemporal: the data is not expected to be used again, so the caches evict it early."
        }
        (Modifier::Scope, ..) => scope(value, target),
        (Modifier::Th, Some(Atomic), _) => atomic_hint(value),
        (Modifier::Th, ..) => temporal_hint(value, kind),
        _ => return None,
    })
}

fn scope(value: Option<i64>, target: &Target) -> &'static str {
    match (value, target.has_unified_wgp()) {
        (Some(0), true) => "Coherent within the WGP, which covers a workgroup. It is the default.",
        (Some(0), false) => {
            "Coherent within the CU, which covers a workgroup only in CU mode. It is the default."
        }
        (Some(1), true) => "Coherent within the shader engine, which covers a cluster of workgroups.",
        (Some(1), false) => {
            "Coherent within the shader engine. Workgroup scope needs it in WGP mode, where the waves may be on two CUs."
        }
        (Some(2), _) => "Coherent across the device: agent scope.",
        (Some(_), _) => "Coherent with the host and other devices: system scope.",
        (None, _) => {
            "How widely the access is coherent: SCOPE_CU, SCOPE_SE (shader engine), SCOPE_DEV (agent) or SCOPE_SYS (system). It passes through every cache of a smaller scope."
        }
    }
}

fn atomic_hint(value: Option<i64>) -> &'static str {
    match value {
        None => {
            "TH_ATOMIC_RETURN makes the atomic return the old value, and so count as a load. NT marks the data as not used again."
        }
        Some(0) => "The atomic returns nothing, and so counts as a store. It is the default.",
        Some(1) => RETURNS,
        Some(2) => "The atomic returns nothing, and its data is not expected to be used again.",
        Some(3) => {
            "The atomic returns the old value, and so counts as a load. Its data is not expected to be used again."
        }
        Some(_) => {
            "The atomic returns nothing, and may be combined with others in nearer caches on its way to its scope."
        }
    }
}

fn temporal_hint(value: Option<i64>, kind: Option<Class>) -> &'static str {
    match (value, kind) {
        (None, _) => {
            "How soon the data will be used again, which guides eviction: RT as usual, NT not at all, HT often, LU for the last time."
        }
        (Some(0), _) => "The data is cached as usual. It is the default.",
        (Some(1), _) => {
            "Nontemporal: the data is not expected to be used again, so every cache evicts it early."
        }
        (Some(2), _) => "The data is expected to be used often, so caches keep it before other lines.",
        (Some(3), Some(Class::Store)) => {
            "The line may stay dirty in the far cache. At system scope this value bypasses the caches."
        }
        (Some(3), _) => {
            "The last use of the data: its line may be dropped, even if dirty. At system scope this value bypasses the caches."
        }
        (Some(4), _) => "Nontemporal in the near caches, and cached as usual in the far one.",
        (Some(5), _) => "Cached as usual in the near caches, and nontemporal in the far one.",
        (Some(6), _) => "Nontemporal in the near caches, and kept before other lines in the far one.",
        (Some(_), _) => "Nontemporal in the near caches, and left dirty in the far one.",
    }
}

fn plain(modifier: Modifier, form: Option<Form>, target: &Target) -> &'static str {
    use Modifier::*;
    let is = |class| form.is_some_and(|form| form.is(class));
    let (opcode, shape) = (form.map(Form::opcode), form.and_then(|form| Some(form.arithmetic()?.shape)));
    let is_swizzle = opcode
        .and_then(Opcode::memory)
        .is_some_and(|memory| memory.kind == MemoryKind::Crossbar(Crossbar::Swizzle));
    // The operand that is C in a dense MFMA holds the indices, so a sparse one adds to its destination.
    let is_sparse = form.is_some_and(|form| form.is(Class::Mfma) && form.slots()[0].access.reads());
    let is_mixed = matches!(shape, Some(Shape::Mixed | Shape::MixedHigh));
    let has_either_sign = shape == Some(Shape::DotOfEitherSign)
        || opcode.and_then(Opcode::wmma).is_some_and(|wmma| wmma.input == WmmaInput::Integer);
    let is_packed = form.is_some_and(|form| form.encoding() == Encoding::Vop3p);
    match modifier {
        Glc | Sc0 | Slc | Nt | Dlc | Scc | Sc1 | Th | Scope => unreachable!("a cache bit has its own words"),
        Dfmt => "The layout of an element's bits in memory, by number: the older half of format:.",
        Nfmt => "How an element's bits are read as numbers, by number: the older half of format:.",
        Format => "The layout and number type of an element in memory, in place of those in the descriptor.",
        Idxen => {
            "An address VGPR holds an index, which is multiplied by the descriptor's stride. With offen it comes first."
        }
        Offen => {
            "An address VGPR holds a byte offset for each lane. Without it, lanes share the scalar and immediate offsets."
        }
        Addr64 => {
            "Two address VGPRs hold a 64-bit address, which is added to the descriptor's base with no check of the range."
        }
        Offset if is_swizzle => "The pattern in which lanes exchange their data, which swizzle() spells.",
        Offset if is(Class::AlwaysGds) => "Chooses the counter or resource to work on.",
        Offset => "A number of bytes that is added to the address.",
        Offset0 => {
            "The offset of the first of two accesses, in elements, or in steps of 64 elements in the stride-64 instructions."
        }
        Offset1 => {
            "The offset of the second of two accesses, in elements, or in steps of 64 elements in the stride-64 instructions."
        }
        Gds => "Works on GDS, which the whole device shares, in place of LDS. M0 gives its base and size.",
        Dmask if is(Class::Gather) => "The one component, of R, G, B and A from bit 0, that is gathered.",
        Dmask if is(Class::Atomic) => "One bit for each data register, from bit 0.",
        Dmask => {
            "The components, of R, G, B and A from bit 0, that are moved. They fill consecutive registers."
        }
        Dim => "The kind of image, which decides how many coordinates the address has.",
        Unorm => "The coordinates count texels, and do not run from 0 to 1.",
        ScaleOffset => {
            "The offset in the register counts elements: it is multiplied by the size of the access."
        }
        Nv => {
            "Non-volatile: the memory does not change while the kernel runs, so cache control without nv leaves its lines alone."
        }
        Lds => {
            "The data goes straight between memory and LDS, at an address from M0, and uses no VGPR. It is still counted as vector memory."
        }
        R128 => "The image's descriptor has 128 bits, not 256.",
        A16 => "The parts of the address have 16 bits, and are packed two to a register.",
        Tfe => {
            "One more register gets a status that says whether the access hit a page that is not resident."
        }
        Lwe => {
            "One more register gets a warning if a mip level below the descriptor's threshold was asked for."
        }
        Da => "The image is an array, so the address has a slice index.",
        D16 if target.has(Feature::UnpackedD16Vmem) => {
            "Each component has 16 bits, in the low half of a register of its own."
        }
        D16 => "Each component has 16 bits, and they are packed two to a register.",
        Done => "This is the wave's last export of pixels, or of positions or primitives.",
        Compr => "The data is four 16-bit values in two registers.",
        Vm => "EXEC says which pixels are valid, so those of inactive lanes are discarded.",
        RowEn => "M0 says which row of the workgroup's vertices or primitives is exported.",
        High => "Uses the high 16 bits of each parameter in LDS.",
        Bitop3 => "The truth table: the function applied to 0xf0 for S0, 0xcc for S1 and 0xaa for S2.",
        IndexKey => "Which part of the index register holds the positions of the sparse matrix's elements.",
        MatrixAFmt => {
            "The element type of A: FP8 (the default), BF8, FP6, BF6 or FP4. It decides how many registers A takes."
        }
        MatrixBFmt => {
            "The element type of B: FP8 (the default), BF8, FP6, BF6 or FP4. It decides how many registers B takes."
        }
        MatrixAScale => "Which half of the lanes holds the scales of A.",
        MatrixBScale => "Which half of the lanes holds the scales of B.",
        MatrixAScaleFmt => "The number type of A's scales: E8 (a power of two, the default), E5M3 or E4M3.",
        MatrixBScaleFmt => "The number type of B's scales: E8 (a power of two, the default), E5M3 or E4M3.",
        MatrixAReuse => {
            "A hint that A is the same in the next or last multiplication, so that it need not be read twice."
        }
        MatrixBReuse => {
            "A hint that B is the same in the next or last multiplication, so that it need not be read twice."
        }
        OpSel if opcode.is_some_and(|opcode| opcode.is(HazardClass::Permlane)) => {
            "The first bit lets inactive lanes be read. The second gives 0 for a lane that cannot be."
        }
        OpSel | OpSelHi if is(Class::Mfma) || opcode == Some(LOAD_SCALES) => {
            "op_sel and op_sel_hi together pick the byte of each scale register that is used."
        }
        OpSel if is_mixed => "For each 16-bit source, 1 takes the high half of its register.",
        OpSelHi if is_mixed => "For each source, 1 makes it a 16-bit value and 0 a 32-bit float.",
        OpSel if is(Class::Wmma) => "Which half of each register holds a 16-bit C and D.",
        OpSel if is_packed => {
            "For each source, the half that the low result uses: 0 is the low one, and the default."
        }
        OpSel => {
            "For each source and then the destination, which part of the register is used: 1 is the high half."
        }
        OpSelHi => "For each source, the half that the high result uses: 1 is the high one, and the default.",
        NegLo if has_either_sign => "For each of the first two sources, 1 makes its integers signed.",
        NegLo if is(Class::Wmma) => "For each matrix, 1 negates it, or the low halves of a 16-bit A or B.",
        NegHi if is(Class::Wmma) => {
            "For a 16-bit A or B, 1 negates the high halves. For C, 1 takes its absolute value."
        }
        NegLo => "For each source, 1 negates the value that the low result uses.",
        NegHi => "For each source, 1 negates the value that the high result uses.",
        Cbsz if is(Class::MixedFormats) => "The element type of A: 0 is FP8, 1 BF8, 2 FP6, 3 BF6 and 4 FP4.",
        Blgp if is(Class::MixedFormats) => "The element type of B: 0 is FP8, 1 BF8, 2 FP6, 3 BF6 and 4 FP4.",
        Cbsz if is_sparse => "At 0, abid picks the set of indices. Otherwise the first set is used.",
        Abid if is_sparse => "Which set of indices in the index register is used.",
        Cbsz => "One block of A is shared among groups of 2 to this power blocks.",
        Abid => "Which block of A in each group is shared, when cbsz is not 0.",
        Blgp => {
            "Broadcasts or rotates B among groups of lanes: 1 and 2 use one half of the wave, 3 rotates by 16, and 4 to 7 use one quarter."
        }
        Neg => "For each of A, B and C, 1 negates it.",
        ScaleSel => "Which lanes and bytes of the scale register give the block scales.",
        ByteSel => "Which byte of the register holds the 8-bit float.",
        Clamp if is(Class::Compare) => "Makes the comparison raise the invalid exception on any NaN.",
        Clamp => "A float result is clamped to 0..1, and an integer one saturates and does not wrap.",
        Mul => {
            "Multiplies a float result by 2 or 4, before any clamp. It may be ignored in IEEE mode, or when denormals are kept."
        }
        Div => {
            "Halves a float result, before any clamp. It may be ignored in IEEE mode, or when denormals are kept."
        }
        DstSel => "The byte or half of the destination that gets the result.",
        DstUnused => {
            "What the rest of the destination gets: zeros (PAD), the sign above and zeros below (SEXT), or its old bits (PRESERVE)."
        }
        Src0Sel => "The byte or half of S0 that is used, zero-extended unless sext() is around it.",
        Src1Sel => "The byte or half of S1 that is used, zero-extended unless sext() is around it.",
        Dpp8 => "In each group of eight lanes, the lane that each takes S0 from.",
        QuadPerm => "In each group of four lanes, the lane that each takes S0 from.",
        RowShl => "Each lane takes S0 from the lane so many places above it, within its row of 16.",
        RowShr => "Each lane takes S0 from the lane so many places below it, within its row of 16.",
        RowRor => "Each lane takes S0 from the lane so many places below it, wrapping around its row of 16.",
        WaveShl => "Each lane takes S0 from the next lane above it in the wave.",
        WaveRol => "Each lane takes S0 from the next lane above it, wrapping around the wave.",
        WaveShr => "Each lane takes S0 from the next lane below it in the wave.",
        WaveRor => "Each lane takes S0 from the next lane below it, wrapping around the wave.",
        RowMirror => "Reverses S0 within each row of 16 lanes.",
        RowHalfMirror => "Reverses S0 within each group of eight lanes.",
        RowBcast => {
            "With 15, each row of 16 takes S0 from the last lane of the row before. With 31, the upper 32 lanes take it from lane 31."
        }
        RowNewbcast | RowShare => "Every lane takes S0 from this lane of its row of 16.",
        RowXmask => "Each lane takes S0 from the lane of its row of 16 whose number is its own XOR this.",
        RowMask => "One bit for each row of 16 lanes. A row whose bit is 0 keeps its old destination.",
        BankMask => {
            "One bit for each group of four lanes in a row. A group whose bit is 0 keeps its old destination."
        }
        BoundCtrl => {
            "A lane whose source lane is out of range or inactive reads 0. Without it, that lane keeps its old destination."
        }
        Fi => "Inactive lanes can be read as sources.",
        WaitExp => "Before it issues, waits until expcnt is at most this. 7 is no wait.",
        WaitVdst | WaitVaVdst => {
            "Before it issues, waits until at most so many vector ALU results are still to be written. 15 is no wait."
        }
        WaitVmVsrc => {
            "With 0, waits before it issues until earlier memory instructions have read their VGPRs."
        }
    }
}
