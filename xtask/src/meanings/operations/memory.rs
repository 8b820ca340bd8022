//! The rows of memory instructions.

use super::types::{Name, Type};

pub fn row(name: &str) -> Option<String> {
    let words: Vec<&str> = name.split('_').collect();
    let (segment, rest) = match &words[..] {
        ["s", "buffer", rest @ ..] => ("ScalarBuffer", rest),
        ["s", "load" | "store" | "atomic" | "dcache" | "gl1" | "memtime" | "memrealtime", ..] => {
            ("Scalar", &words[1..])
        }
        ["buffer", rest @ ..] => ("Buffer", rest),
        ["global", rest @ ..] => ("Global", rest),
        ["scratch", rest @ ..] => ("Scratch", rest),
        ["flat", rest @ ..] => ("Flat", rest),
        ["ds", rest @ ..] => ("Lds", rest),
        _ => return None,
    };
    let is_plain = |word: &&str| !matches!(*word, "rtn" | "2addr" | "stride64" | "addtid");
    let mut plain: Vec<&str> = rest.iter().copied().filter(is_plain).collect();
    let verb = plain[0];
    if segment == "Lds" {
        plain[0] = verb.trim_end_matches("st64").trim_end_matches('2');
    }
    let addresses = if verb.ends_with("2st64") || rest.contains(&"stride64") {
        "Two { stride: 64 }"
    } else if verb != plain[0] || rest.contains(&"2addr") {
        "Two { stride: 1 }"
    } else if rest.contains(&"addtid") {
        "ByLane"
    } else {
        "One"
    };
    let Action { kind, element } = action(&plain).or_else(|| atomic(&plain).filter(|_| segment == "Lds"))?;
    Some(format!("memory(Segment::{segment}, Kind::{kind}, {element}, Addresses::{addresses})"))
}

struct Action {
    kind: String,
    element: String,
}

/// Takes the words after the segment.
fn action(words: &[&str]) -> Option<Action> {
    let moving = |kind: &str, format| Some(Action { kind: kind.into(), element: element(format)? });
    let crossbar = |kind| moving(&format!("Crossbar(Crossbar::{kind})"), &["b32"]);
    let cache =
        |kind| Some(Action { kind: format!("Cache(CacheControl::{kind})"), element: "bytes(0)".into() });
    match words {
        ["load", "async", "to", "lds", format @ ..] => moving("AsyncLoadToLds", format),
        ["store", "async", "from", "lds", format @ ..] => moving("AsyncStoreFromLds", format),
        ["load", "lds", format @ ..] => moving("LoadToLds", format),
        ["load" | "read", _, "tr", _] => moving("TransposedLoad", &words[1..2]),
        ["load", "tr" | "tr4" | "tr6" | "tr8" | "tr16", format @ ..] => moving("TransposedLoad", format),
        ["load" | "read", format @ ..] => moving("Load", format),
        ["store" | "write", format @ ..] => moving("Store", format),
        ["atomic", rest @ ..] => atomic(rest),
        ["memtime" | "memrealtime"] => moving("ReadClock", &["b64"]),
        ["swizzle", "b32"] => crossbar("Swizzle"),
        ["permute", "b32"] => crossbar("Push"),
        ["bpermute", "b32"] => crossbar("Pull"),
        ["bpermute", "fi", "b32"] => crossbar("PullInactive"),
        // The vector cache writes through, so `wbinvl1` has nothing to write back.
        ["wbinvl1", ..] | ["gl0", "inv"] => cache("InvalidateVector"),
        ["gl1", "inv"] => cache("InvalidateGl1"),
        ["invl2"] => cache("InvalidateL2"),
        ["dcache", "inv", ..] => cache("InvalidateScalar"),
        ["inv"] => cache("InvalidateScope"),
        ["dcache", "wb", ..] => cache("WriteBackScalar"),
        ["wbl2"] => cache("WriteBackL2"),
        ["wb"] => cache("WriteBackScope"),
        ["wbinv"] => cache("WriteBackAndInvalidateScope"),
        _ => None,
    }
}

/// Takes the words after the verb.
fn element(words: &[&str]) -> Option<String> {
    let (mut bytes, mut half) = (None, "None");
    for &word in words {
        match word {
            "d16" => half = "Some(Half::Low)",
            "hi" => half = "Some(Half::High)",
            "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => bytes = Some(1),
            "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => bytes = Some(2),
            "dword" | "b32" => bytes = Some(4),
            "dwordx2" | "b64" => bytes = Some(8),
            "dwordx3" | "b96" => bytes = Some(12),
            "dwordx4" | "b128" => bytes = Some(16),
            "dwordx8" | "b256" => bytes = Some(32),
            "dwordx16" | "b512" => bytes = Some(64),
            _ => return None,
        }
    }
    let is_signed = words.iter().any(|word| matches!(*word, "sbyte" | "sshort" | "i8" | "i16"));
    Some(match (bytes?, is_signed, half) {
        (bytes, false, "None") => format!("bytes({bytes})"),
        (bytes, ..) => format!("Element {{ bytes: {bytes}, is_signed: {is_signed}, half: {half} }}"),
    })
}

/// Takes the words after `ds` or `atomic`.
fn atomic(words: &[&str]) -> Option<Action> {
    let name = words.join("_");
    let (stem, ty) = Name::split(&name).map_or_else(|| untyped(&name), |name| (name.stem, name.source));
    let formula = match stem.trim_end_matches("_num") {
        "swap" | "wrxchg" | "storexchg" => "Swap",
        "cmpswap" | "cmpstore" => "CompareSwap",
        "cmpst" => "CompareSwapReversed",
        "add" => "Add",
        "pk_add" => "PackedAdd",
        "sub" => "Sub",
        "rsub" | "subrev" => "SubReversed",
        "csub" | "sub_clamp" => "SubSaturated",
        "cond_sub" => "SubConditional",
        "wrap" => "Wrap",
        "min" => "Min",
        "max" => "Max",
        "and" => "And",
        "or" => "Or",
        "xor" => "Xor",
        "mskor" => "MaskOr",
        "inc" => "Increment",
        "dec" => "Decrement",
        _ => return None,
    };
    Some(Action {
        kind: format!("Atomic(AtomicFormula::{formula}, {ty})"),
        element: format!("bytes({})", (ty.bits() / 8).max(4)),
    })
}

/// The names from before gfx11 carry their type in a first letter and in `_x2`.
fn untyped(name: &str) -> (&str, Type) {
    let (name, bits) = name.strip_suffix("_x2").map_or((name, 32), |name| (name, 64));
    match name.split_at_checked(1) {
        Some(("s", stem @ ("min" | "max"))) => (stem, Type::Signed(bits)),
        Some(("u", stem @ ("min" | "max"))) => (stem, Type::Unsigned(bits)),
        Some(("f", stem)) => (stem, Type::Float(bits)),
        _ => (name, Type::Unsigned(bits)),
    }
}
