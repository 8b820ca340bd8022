//! Instructions and their operands.

use wavefence_text::Span;

use crate::arena::{List, id, keywords};
use crate::{
    Attachment, Attribute, BlockId, CallingConvention, ConstantId, Flags, GlobalId, ParameterAttributes,
    TypeId,
};

id!(
    /// An index into one function's instructions.
    InstId
);
id!(InlineAsmId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub ty: TypeId,
    /// The kind in the low two bits, and its index above them. With two fields a value is passed in registers.
    packed: u32,
}

impl Value {
    pub fn new(ty: TypeId, kind: ValueKind) -> Value {
        let packed = match kind {
            ValueKind::Argument(index) => index << 2,
            ValueKind::Inst(id) => id.0 << 2 | 1,
            ValueKind::Constant(id) => id.0 << 2 | 2,
            ValueKind::Global(id) => id.0 << 2 | 3,
        };
        Value { ty, packed }
    }

    pub fn kind(self) -> ValueKind {
        let index = self.packed >> 2;
        match self.packed & 3 {
            0 => ValueKind::Argument(index),
            1 => ValueKind::Inst(InstId(index)),
            2 => ValueKind::Constant(ConstantId(index)),
            _ => ValueKind::Global(GlobalId(index)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueKind {
    /// An index into the function's parameters.
    Argument(u32),
    Inst(InstId),
    Constant(ConstantId),
    /// The address of a variable, function or alias.
    Global(GlobalId),
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub kind: InstKind,
    /// The result's type: [`TypeId::VOID`] if there is none.
    pub ty: TypeId,
    pub flags: Flags,
    pub block: BlockId,
    /// From the result's name to the last attachment.
    pub span: Span,
    /// See [`crate::Module::attachment`]. `!dbg` and `!tbaa` are left out.
    pub attachments: List<Attachment<'static>>,
}

/// Alignments are in bytes, with the default filled in.
#[derive(Clone, Copy, Debug)]
pub enum InstKind {
    Binary {
        op: BinaryOp,
        left: Value,
        right: Value,
    },
    FNeg {
        value: Value,
    },
    Freeze {
        value: Value,
    },
    Cast {
        op: CastOp,
        value: Value,
    },
    ICmp {
        predicate: IntPredicate,
        left: Value,
        right: Value,
    },
    FCmp {
        predicate: FloatPredicate,
        left: Value,
        right: Value,
    },
    Select {
        condition: Value,
        if_true: Value,
        if_false: Value,
    },
    /// The lists run in step, with one entry for each edge into the block.
    Phi {
        values: List<Value>,
        blocks: List<BlockId>,
    },
    /// The first index counts in units of `source`. An index into a structure is a constant or a splat.
    GetElementPtr {
        source: TypeId,
        base: Value,
        indices: List<Value>,
    },
    /// The address space is that of the result.
    Alloca {
        allocated: TypeId,
        count: Option<Value>,
        align: u32,
    },
    Load {
        pointer: Value,
        access: Access,
    },
    Store {
        pointer: Value,
        value: Value,
        access: Access,
    },
    AtomicRmw {
        op: AtomicOp,
        pointer: Value,
        value: Value,
        access: Access,
    },
    /// The ordering in `access` is the one on success.
    CmpXchg {
        pointer: Value,
        expected: Value,
        new: Value,
        access: Access,
        failure: Ordering,
        weak: bool,
    },
    Fence {
        ordering: Ordering,
        scope: SyncScope,
    },
    ExtractElement {
        vector: Value,
        index: Value,
    },
    InsertElement {
        vector: Value,
        element: Value,
        index: Value,
    },
    /// Each entry of the mask indexes the two vectors laid end to end. `None` is poison.
    ShuffleVector {
        left: Value,
        right: Value,
        mask: List<Option<u32>>,
    },
    ExtractValue {
        aggregate: Value,
        indices: List<u32>,
    },
    InsertValue {
        aggregate: Value,
        element: Value,
        indices: List<u32>,
    },
    Call(Call),
    Ret {
        value: Option<Value>,
    },
    Br {
        target: BlockId,
    },
    CondBr {
        condition: Value,
        if_true: BlockId,
        if_false: BlockId,
    },
    /// The lists run in step. The cases are distinct integer constants.
    Switch {
        value: Value,
        default: BlockId,
        cases: List<Value>,
        targets: List<BlockId>,
    },
    Unreachable,
    /// Exception handling, `va_arg`, `indirectbr` and `callbr`. Only the operands and the edges are kept.
    Unsupported {
        op: UnsupportedOp,
        operands: List<Value>,
        targets: List<BlockId>,
    },
}

impl InstKind {
    pub fn is_terminator(&self) -> bool {
        use UnsupportedOp::{CatchPad, CleanupPad, LandingPad, VaArg};
        match self {
            InstKind::Ret { .. }
            | InstKind::Br { .. }
            | InstKind::CondBr { .. }
            | InstKind::Switch { .. }
            | InstKind::Unreachable => true,
            InstKind::Unsupported { op, .. } => !matches!(op, VaArg | LandingPad | CatchPad | CleanupPad),
            _ => false,
        }
    }

    /// The word that the instruction starts with.
    pub fn opcode(&self) -> &'static str {
        match self {
            InstKind::Binary { op, .. } => op.keyword(),
            InstKind::FNeg { .. } => "fneg",
            InstKind::Freeze { .. } => "freeze",
            InstKind::Cast { op, .. } => op.keyword(),
            InstKind::ICmp { .. } => "icmp",
            InstKind::FCmp { .. } => "fcmp",
            InstKind::Select { .. } => "select",
            InstKind::Phi { .. } => "phi",
            InstKind::GetElementPtr { .. } => "getelementptr",
            InstKind::Alloca { .. } => "alloca",
            InstKind::Load { .. } => "load",
            InstKind::Store { .. } => "store",
            InstKind::AtomicRmw { .. } => "atomicrmw",
            InstKind::CmpXchg { .. } => "cmpxchg",
            InstKind::Fence { .. } => "fence",
            InstKind::ExtractElement { .. } => "extractelement",
            InstKind::InsertElement { .. } => "insertelement",
            InstKind::ShuffleVector { .. } => "shufflevector",
            InstKind::ExtractValue { .. } => "extractvalue",
            InstKind::InsertValue { .. } => "insertvalue",
            InstKind::Call(_) => "call",
            InstKind::Ret { .. } => "ret",
            InstKind::Br { .. } | InstKind::CondBr { .. } => "br",
            InstKind::Switch { .. } => "switch",
            InstKind::Unreachable => "unreachable",
            InstKind::Unsupported { op, .. } => op.keyword(),
        }
    }
}

/// The operands of an instruction: up to three in its fields, then a list. A macro, so that the same
/// table gives references and mutable references.
macro_rules! operand_fields {
    ($kind:expr) => {{
        use $crate::InstKind::*;
        let none = $crate::List::<$crate::Value>::EMPTY;
        match $kind {
            FNeg { value: a }
            | Freeze { value: a }
            | Cast { value: a, .. }
            | Alloca { count: Some(a), .. }
            | Load { pointer: a, .. }
            | ExtractValue { aggregate: a, .. }
            | Ret { value: Some(a) }
            | CondBr { condition: a, .. }
            | Switch { value: a, .. } => ([Some(a), None, None], none),
            Binary { left: a, right: b, .. }
            | ICmp { left: a, right: b, .. }
            | FCmp { left: a, right: b, .. }
            | Store { pointer: a, value: b, .. }
            | AtomicRmw { pointer: a, value: b, .. }
            | ExtractElement { vector: a, index: b }
            | ShuffleVector { left: a, right: b, .. }
            | InsertValue { aggregate: a, element: b, .. } => ([Some(a), Some(b), None], none),
            Select { condition: a, if_true: b, if_false: c }
            | CmpXchg { pointer: a, expected: b, new: c, .. }
            | InsertElement { vector: a, element: b, index: c } => ([Some(a), Some(b), Some(c)], none),
            GetElementPtr { base: a, indices: list, .. }
            | Call($crate::Call { callee: $crate::Callee::Value(a), arguments: list, .. }) => {
                ([Some(a), None, None], *list)
            }
            Phi { values: list, .. }
            | Call($crate::Call { callee: $crate::Callee::Asm(_), arguments: list, .. })
            | Unsupported { operands: list, .. } => ([None, None, None], *list),
            Alloca { count: None, .. } | Fence { .. } | Ret { value: None } | Br { .. } | Unreachable => {
                ([None, None, None], none)
            }
        }
    }};
}
pub(crate) use operand_fields;

/// How a load, store or atomic operation touches memory.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub align: u32,
    pub volatile: bool,
    /// Each element of a vector is atomic by itself.
    pub elementwise: bool,
    /// `None` for a plain load or store.
    pub ordering: Option<Ordering>,
    pub scope: SyncScope,
}

/// `syncscope("name")`. [`crate::Module::scope_name`] gives the name.
#[derive(Clone, Copy, Debug, Default)]
pub struct SyncScope {
    /// The name between its quotes. Where an atomic has none, the empty span before its ordering.
    pub span: Span,
    pub is_written: bool,
    /// The scope of an upgraded intrinsic, which the text does not name. The span is then the call's.
    pub(crate) implied_agent: bool,
}

/// Operand bundles are checked and left out.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub callee: Callee,
    /// The [`crate::Type::Function`] that the call site assumes.
    pub signature: TypeId,
    pub arguments: List<Value>,
    /// In step with the arguments.
    pub argument_attributes: List<ParameterAttributes>,
    /// The call site's own function attributes, with groups resolved.
    pub attributes: List<Attribute<'static>>,
    pub calling_convention: CallingConvention,
    pub tail: Option<TailKind>,
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    /// A pointer. See [`crate::Module::direct_callee`].
    Value(Value),
    Asm(InlineAsmId),
}

impl Callee {
    /// The global that it names, with that pointer's type.
    pub(crate) fn global(self) -> Option<(GlobalId, TypeId)> {
        let Callee::Value(value) = self else { return None };
        if let ValueKind::Global(global) = value.kind() { Some((global, value.ty)) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct InlineAsm {
    /// With escapes decoded.
    pub template: String,
    /// The template as written, between its quotes.
    pub span: Span,
    pub constraints: String,
    pub side_effects: bool,
}

keywords!(BinaryOp {
    Add = "add",
    Sub = "sub",
    Mul = "mul",
    UDiv = "udiv",
    SDiv = "sdiv",
    URem = "urem",
    SRem = "srem",
    Shl = "shl",
    LShr = "lshr",
    AShr = "ashr",
    And = "and",
    Or = "or",
    Xor = "xor",
    FAdd = "fadd",
    FSub = "fsub",
    FMul = "fmul",
    FDiv = "fdiv",
    FRem = "frem",
});

impl BinaryOp {
    pub fn is_float(self) -> bool {
        matches!(self, BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem)
    }
}

keywords!(CastOp {
    Trunc = "trunc",
    ZExt = "zext",
    SExt = "sext",
    FpTrunc = "fptrunc",
    FpExt = "fpext",
    FpToUi = "fptoui",
    FpToSi = "fptosi",
    UiToFp = "uitofp",
    SiToFp = "sitofp",
    PtrToInt = "ptrtoint",
    PtrToAddr = "ptrtoaddr",
    IntToPtr = "inttoptr",
    BitCast = "bitcast",
    AddrSpaceCast = "addrspacecast",
});

keywords!(IntPredicate {
    Eq = "eq",
    Ne = "ne",
    Ugt = "ugt",
    Uge = "uge",
    Ult = "ult",
    Ule = "ule",
    Sgt = "sgt",
    Sge = "sge",
    Slt = "slt",
    Sle = "sle",
});

impl IntPredicate {
    pub fn is_signed(self) -> bool {
        use IntPredicate::*;
        matches!(self, Sgt | Sge | Slt | Sle)
    }

    /// Takes the order of the operands, as signed numbers where the predicate is signed.
    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        use IntPredicate::*;
        match self {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Ugt | Sgt => order.is_gt(),
            Uge | Sge => order.is_ge(),
            Ult | Slt => order.is_lt(),
            Ule | Sle => order.is_le(),
        }
    }
}

keywords!(FloatPredicate {
    False = "false",
    Oeq = "oeq",
    Ogt = "ogt",
    Oge = "oge",
    Olt = "olt",
    Ole = "ole",
    One = "one",
    Ord = "ord",
    Uno = "uno",
    Ueq = "ueq",
    Ugt = "ugt",
    Uge = "uge",
    Ult = "ult",
    Ule = "ule",
    Une = "une",
    True = "true",
});

keywords!(Ordering {
    Unordered = "unordered",
    Monotonic = "monotonic",
    Acquire = "acquire",
    Release = "release",
    AcqRel = "acq_rel",
    SeqCst = "seq_cst",
});

keywords!(AtomicOp {
    Xchg = "xchg",
    Add = "add",
    Sub = "sub",
    And = "and",
    Nand = "nand",
    Or = "or",
    Xor = "xor",
    Max = "max",
    Min = "min",
    UMax = "umax",
    UMin = "umin",
    FAdd = "fadd",
    FSub = "fsub",
    FMax = "fmax",
    FMin = "fmin",
    FMaximum = "fmaximum",
    FMinimum = "fminimum",
    FMaximumNum = "fmaximumnum",
    FMinimumNum = "fminimumnum",
    UIncWrap = "uinc_wrap",
    UDecWrap = "udec_wrap",
    USubCond = "usub_cond",
    USubSat = "usub_sat",
});

impl AtomicOp {
    pub fn is_float(self) -> bool {
        use AtomicOp::*;
        matches!(self, FAdd | FSub | FMax | FMin | FMaximum | FMinimum | FMaximumNum | FMinimumNum)
    }
}

keywords!(TailKind {
    Tail = "tail",
    MustTail = "musttail",
    NoTail = "notail",
});

keywords!(UnsupportedOp {
    VaArg = "va_arg",
    LandingPad = "landingpad",
    CatchPad = "catchpad",
    CleanupPad = "cleanuppad",
    IndirectBr = "indirectbr",
    Invoke = "invoke",
    CallBr = "callbr",
    Resume = "resume",
    CatchSwitch = "catchswitch",
    CatchRet = "catchret",
    CleanupRet = "cleanupret",
});
