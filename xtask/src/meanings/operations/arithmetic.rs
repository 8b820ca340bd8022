//! The rows of the scalar and the vector ALU.

use super::types::{F16, F32, I32, Name, Type, U32};

pub fn row(name: &str) -> Option<String> {
    let (shape, name) = match name.split_once('_')? {
        ("s", rest) => scalar_shape(rest),
        ("v", rest) => vector_shape(rest),
        _ => return None,
    };
    let Row { formula, result, sources: [a, b, c], accumulates } = match Name::split(&name) {
        Some(n) if shape.starts_with("Mixed") => mixed(n),
        Some(n) if n.source.is_float() => compare(n).or_else(|| convert(n)).or_else(|| float(n))?,
        Some(n) => compare(n).or_else(|| convert(n)).or_else(|| integer(n))?,
        None => {
            let index = name.strip_prefix("cvt_f32_ubyte")?;
            Name { stem: "cvt", result: F32, source: U32 }.float(&format!("FromByte({index})"))
        }
    };
    Some(format!("arithmetic({formula}, [{result}, {a}, {b}, {c}], Shape::{shape}, {accumulates})"))
}

/// The shape, and the name without the words that say it.
fn scalar_shape(name: &str) -> (&'static str, String) {
    let marks = [
        ("_saveexec", "", "SaveExec"),
        ("_wrexec", "", "WriteExec"),
        ("movrels_", "mov_", "RelativeSource"),
        ("movreld_", "mov_", "RelativeDestination"),
        ("bfe_", "bfe_packed_", "Plain"),
    ];
    let found = marks.into_iter().find(|(mark, ..)| name.contains(mark));
    found.map_or(("Plain", name.into()), |(mark, plain, shape)| (shape, name.replace(mark, plain)))
}

fn vector_shape(name: &str) -> (&'static str, String) {
    match name.split_once('_').unwrap_or((name, "")) {
        ("dual", rest) => ("Plain", rest.into()),
        ("s", rest) => ("Uniform", rest.into()),
        ("pk", rest) => ("Packed", rest.into()),
        ("swap", ty) => ("Swap", format!("mov_{ty}")),
        ("movrels", ty) => ("RelativeSource", format!("mov_{ty}")),
        ("movreld", ty) => ("RelativeDestination", format!("mov_{ty}")),
        ("movrelsd", ty) => ("RelativeBoth", format!("mov_{ty}")),
        ("cmpx" | "cmpsx", _) => ("CompareExec", name.into()),
        ("fma" | "mad", rest) if rest.starts_with("mixhi") => ("MixedHigh", name.into()),
        ("fma" | "mad", rest) if rest.starts_with("mix") => ("Mixed", name.into()),
        ("dot4" | "dot8", _) if name.contains("_iu") => ("DotOfEitherSign", name.replace("_iu", "_i")),
        ("dot2" | "dot4" | "dot8", _) => ("Dot", name.into()),
        _ => ("Plain", name.into()),
    }
}

struct Row {
    formula: String,
    result: Type,
    sources: [Type; 3],
    accumulates: bool,
}

impl Name<'_> {
    fn row(self, formula: String) -> Row {
        Row { formula, result: self.result, sources: [self.source; 3], accumulates: false }
    }

    fn integer(self, formula: &str) -> Row {
        self.row(format!("Formula::Integer(Integer::{formula})"))
    }

    fn float(self, formula: &str) -> Row {
        self.row(format!("Formula::Float(Float::{formula})"))
    }
}

impl Row {
    fn source(mut self, index: usize, ty: Type) -> Row {
        self.sources[index] = ty;
        self
    }

    fn giving(self, result: Type) -> Row {
        Row { result, ..self }
    }

    fn accumulating(self) -> Row {
        Row { accumulates: true, ..self }
    }
}

/// Each condition stands at the index that is its set of orderings.
const CONDITIONS: [&str; 16] =
    ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];

fn compare(n: Name) -> Option<Row> {
    let condition = match n.stem.split_once('_')? {
        ("cmp" | "cmpk" | "cmps" | "cmpx" | "cmpsx", condition) => match condition {
            "class" => return Some(n.float("IsClass").source(1, U32)),
            "ne" => "lg",
            "tru" => "t",
            other => other,
        },
        _ => return None,
    };
    let set = CONDITIONS.iter().position(|known| *known == condition)?;
    let formula = format!("Compare(Orderings({set:#06b}))");
    Some(if n.source.is_float() { n.float(&formula) } else { n.integer(&formula) })
}

fn convert(n: Name) -> Option<Row> {
    let pair = |formula: &str, half: Type| {
        let row = if n.source.is_float() { Name::float } else { Name::integer };
        (half.bits() == 16).then(|| row(n, &format!("{formula}({half})")).giving(U32))
    };
    Some(match (n.stem, n.result.is_float(), n.source.is_float()) {
        ("cvt", true, true) => n.float("Convert"),
        ("cvt", true, false) => n.float("FromInteger"),
        ("cvt", false, true) => n.float("ToInteger"),
        ("cvt", false, false) => n.integer("Extend"),
        ("cvt_hi", ..) => n.float("ConvertHighHalf").source(0, U32),
        ("cvt_flr" | "cvt_floor", ..) => n.float("FloorToInteger"),
        ("cvt_rpi" | "cvt_nearest", ..) => n.float("NearestToInteger"),
        ("cvt_off", ..) => n.float("FromSixteenths"),
        ("cvt_norm", ..) => n.float("ToNormalized"),
        ("cvt_pk", false, true) if n.result.bits() == 8 => {
            n.float("InsertByte").source(1, U32).source(2, U32).giving(U32)
        }
        ("sat_pk", ..) => n.integer("PackHalvesToBytes").source(0, U32).giving(Type::Unsigned(16)),
        ("ashr_pk", ..) => n.integer(&format!("PackShifted({})", n.result)).giving(Type::Unsigned(16)),
        ("pack", _, true) => pair("Pack", n.source)?,
        ("cvt_pk", true, true) => pair("Pack", n.result)?,
        ("cvt_pk", false, true) => pair("PackIntegers", n.result)?,
        ("cvt_pk", false, false) => pair("PackSaturated", n.result)?,
        ("cvt_pkrtz" | "cvt_pk_rtz", ..) => pair("PackTowardZero", n.result)?,
        ("cvt_pknorm" | "cvt_pk_norm", ..) => pair("PackNormalized", n.result)?,
        _ => return None,
    })
}

fn integer(n: Name) -> Option<Row> {
    let count = Type::Unsigned(n.source.bits().min(32));
    // Small elements are packed into words.
    let word = if matches!(n.source, Type::Signed(_)) { I32 } else { U32 };
    let words = Name { result: word, source: word, ..n };
    let formula = match n.stem {
        "addk" | "addk_co" => return Some(n.integer("Add").accumulating()),
        "mulk" => return Some(n.integer("Mul").accumulating()),
        "cmov" | "cmovk" => return Some(n.integer("SelectFirst").accumulating()),
        "mad" | "mad_co" | "mad_nc" | "mad_legacy" => return Some(n.integer("Mad").source(2, n.result)),
        "lshl_add" => return Some(n.integer("ShiftAdd").source(1, U32)),
        "lshl" => return Some(n.integer("ShiftLeft").source(1, U32)),
        "lshr" | "ashr" => return Some(n.integer("ShiftRight").source(1, U32)),
        "lshlrev" => return Some(n.integer("ShiftLeftReversed").source(0, count)),
        "lshrrev" | "ashrrev" => return Some(n.integer("ShiftRightReversed").source(0, count)),
        "bfe_packed" => return Some(n.integer("ExtractPacked").source(1, U32)),
        "bfm" => return Some(n.integer("FieldMask").source(0, U32).source(1, U32)),
        "bitset0" => return Some(n.integer("ClearBit").source(0, U32).accumulating()),
        "bitset1" => return Some(n.integer("SetBit").source(0, U32).accumulating()),
        "bitcmp0" => return Some(n.integer("IsBitClear").source(1, U32)),
        "bitcmp1" => return Some(n.integer("IsBitSet").source(1, U32)),
        "pack_ll" => return Some(words.integer("PackHalves(0b00)")),
        "pack_hl" => return Some(words.integer("PackHalves(0b01)")),
        "pack_lh" => return Some(words.integer("PackHalves(0b10)")),
        "pack_hh" => return Some(words.integer("PackHalves(0b11)")),
        "dot2" | "dot4" | "dot8" | "dot2c" | "dot4c" | "dot8c" => {
            let dot = words.integer(&format!("Dot({})", n.source.bits()));
            return Some(Row { accumulates: n.stem.ends_with('c'), ..dot });
        }
        "sad" => return Some(words.integer(&format!("Sad({})", n.source.bits()))),
        "sad_hi" => return Some(words.integer("SadHigh")),
        "msad" => return Some(words.integer("SadMasked")),
        "lerp" => return Some(words.integer("MeanOfBytes")),
        stem => match counting(stem) {
            Some(formula) => return Some(n.integer(formula).giving(I32)),
            None => of_named_types(stem)?,
        },
    };
    Some(n.integer(formula))
}

/// The integer formulas whose types are just as the name gives them.
fn of_named_types(stem: &str) -> Option<&'static str> {
    Some(match stem {
        "add" | "add_co" | "add_nc" => "Add",
        "sub" | "sub_co" | "sub_nc" => "Sub",
        "subrev" | "subrev_co" | "subrev_nc" => "SubReversed",
        "addc" | "addc_co" | "add_co_ci" => "AddCarry",
        "subb" | "subb_co" | "sub_co_ci" => "SubBorrow",
        "subbrev" | "subbrev_co" | "subrev_co_ci" => "SubBorrowReversed",
        "add3" | "add3_nc" => "Add3",
        "xad" | "xor_add" => "XorAdd",
        "add_lshl" => "AddShift",
        "lshl1_add" => "ShiftByAdd(1)",
        "lshl2_add" => "ShiftByAdd(2)",
        "lshl3_add" => "ShiftByAdd(3)",
        "lshl4_add" => "ShiftByAdd(4)",
        "mul" | "mul_lo" => "Mul",
        "mul_hi" => "MulHigh",
        "abs" => "Abs",
        "absdiff" => "AbsDifference",
        "add_min" => "AddMin",
        "add_max" => "AddMax",
        "mov" => "Move",
        "movk" | "sext" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => "Extend",
        "cndmask" => "SelectSecond",
        "cselect" => "SelectFirst",
        "not" => "Not",
        "and" => "And",
        "or" => "Or",
        "xor" => "Xor",
        "nand" => "Nand",
        "nor" => "Nor",
        "xnor" => "Xnor",
        "andn1" | "and_not0" => "NotAnd",
        "andn2" | "and_not1" => "AndNot",
        "orn1" | "or_not0" => "NotOr",
        "orn2" | "or_not1" => "OrNot",
        "or3" => "Or3",
        "xor3" => "Xor3",
        "and_or" => "AndOr",
        "bfi" => "BitSelect",
        "bitop2" | "bitop3" => "TruthTable",
        "wqm" => "WholeQuads",
        "quadmask" => "QuadMask",
        "lshl_or" => "ShiftOr",
        "alignbit" => "AlignBit",
        "alignbyte" => "AlignByte",
        "bfe" => "Extract",
        "bfrev" | "brev" => "ReverseBits",
        "bitreplicate" => "ReplicateBits",
        "perm" => "PermuteBytes",
        _ => return extreme(stem),
    })
}

/// Integers and floats have these under the same names.
fn extreme(stem: &str) -> Option<&'static str> {
    Some(match stem {
        "min" => "Min",
        "max" => "Max",
        "min3" => "Min3",
        "max3" => "Max3",
        "med3" => "Median3",
        "minmax" => "MinMax",
        "maxmin" => "MaxMin",
        _ => return None,
    })
}

fn counting(stem: &str) -> Option<&'static str> {
    Some(match stem {
        "bcnt" => "CountOnesAdd",
        "bcnt0" => "CountZeros",
        "bcnt1" => "CountOnes",
        "mbcnt_lo" => "CountLanesLow",
        "mbcnt_hi" => "CountLanesHigh",
        "ff0" => "FindZero",
        "ff1" | "ffbl" | "ctz" => "FindOne",
        "ffbh" | "flbit" | "clz" | "cls" => "CountLeading",
        _ => return None,
    })
}

/// The sources get the narrow type, which `v_fma_mix_f32` does not name.
fn mixed(n: Name) -> Row {
    let source = if n.source == Type::Bfloat { Type::Bfloat } else { F16 };
    Name { source, ..n }.float(if n.stem.starts_with("fma") { "FmaMixed" } else { "MadMixed" })
}

fn float(n: Name) -> Option<Row> {
    // For half precision `legacy` names an older encoding, and no other arithmetic.
    let stem = if n.source == F16 { n.stem.trim_end_matches("_legacy") } else { n.stem };
    Some(n.float(match stem.trim_end_matches("_num") {
        "fmac" => return Some(n.float("Fma").accumulating()),
        "fmac_legacy" | "fmac_dx9_zero" => return Some(n.float("FmaLegacy").accumulating()),
        "mac" => return Some(n.float("Mad").accumulating()),
        "mac_legacy" => return Some(n.float("MadLegacy").accumulating()),
        "dot2" | "dot2c" | "dot2acc" => {
            let dot = Name { source: U32, ..n }.float(&format!("Dot({})", n.source));
            return Some(Row { accumulates: stem != "dot2", ..dot.source(2, n.result) });
        }
        "min_legacy" => return Some(n.float("MinLegacy").giving(U32)),
        "max_legacy" => return Some(n.float("MaxLegacy").giving(U32)),
        "ldexp" => return Some(n.float("Ldexp").source(1, Type::Signed(n.source.bits().min(32)))),
        "trig_preop" => return Some(n.float("TrigPreop").source(1, U32)),
        "add" => "Add",
        "sub" => "Sub",
        "subrev" => "SubReversed",
        "mul" => "Mul",
        "mul_legacy" | "mul_dx9_zero" => "MulLegacy",
        "fma" | "fmaak" | "fmamk" => "Fma",
        "fma_legacy" | "fma_dx9_zero" => "FmaLegacy",
        "mad" | "madak" | "madmk" => "Mad",
        "mad_legacy" => "MadLegacy",
        "div_scale" => "DivScale",
        "div_fmas" => "DivFmas",
        "div_fixup" => "DivFixup",
        "minimum" => "Minimum",
        "maximum" => "Maximum",
        "minimum3" => "Minimum3",
        "maximum3" => "Maximum3",
        "minimummaximum" => "MinimumMaximum",
        "maximumminimum" => "MaximumMinimum",
        "floor" => "Floor",
        "ceil" => "Ceil",
        "trunc" => "Trunc",
        "rndne" => "RoundEven",
        "fract" => "Fract",
        "frexp_mant" => "FrexpMantissa",
        "frexp_exp" => "FrexpExponent",
        "rcp" | "rcp_iflag" => "Rcp",
        "rsq" => "Rsq",
        "sqrt" => "Sqrt",
        "exp" | "exp_legacy" => "Exp2",
        "log" | "log_legacy" => "Log2",
        "sin" => "Sin",
        "cos" => "Cos",
        "tanh" => "Tanh",
        stem => extreme(stem)?,
    }))
}
