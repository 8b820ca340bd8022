use super::sheet::Sheet;
use super::values::{FLOATS, Type};

const FLUSHING: &str = r#""denormal-fp-math"="preserve-sign""#;

/// An intrinsic on the first operands.
fn call(name: &str, count: usize) -> String {
    format!("call T @llvm.{name}({})", ["T %a", "T %b", "T %c"][..count].join(", "))
}

/// The same formula in a wider type, and rounded once.
fn through(wide: Type, text: &str) -> String {
    let extend = ["a", "b", "c"].map(|name| format!("$w{name} = fpext T %{name} to {wide};")).concat();
    format!(
        "{extend} $y = {}; fptrunc {wide} $y to T",
        text.replace('T', &wide.to_string()).replace('%', "$w")
    )
}

/// Keeps the sign and the fraction of each operand, and brings its size between 1/4 and 4.
fn moderate(sheet: &mut Sheet) {
    let (ty, rows) = (sheet.ty, sheet.rows.iter_mut().flatten());
    let (fraction, infinity) = ty.fraction_bits().zip(ty.infinity()).unwrap();
    for (bits, at) in rows.map(|bits| (bits, (0..ty.count).map(|index| index * ty.bits()))) {
        for at in at {
            let exponent = (infinity >> 1 >> fraction) - 2 + (*bits >> at >> fraction & 3);
            *bits = *bits & !(infinity << at) | exponent << fraction << at;
        }
    }
}

fn exact_operations(sheet: &mut Sheet) {
    let ty = sheet.ty;
    let (flag, byte, integer) =
        (ty.of("i1"), ty.of("i8"), Type::new(["i16", "i32", "i64"][ty.bits() as usize / 32], ty.count));
    for op in ["fadd", "fsub", "fmul", "fdiv", "frem"] {
        sheet.add(format!("{op} T %a, %b"));
        sheet.add(format!("$x = fneg T %a; $y = call T @llvm.fabs(T %b); {op} T $x, $y"));
        sheet.add(format!("$y = fneg T %b; {op} T {}, $y", ty.splat("-1.0")));
        for constant in ["-4.0", "3.0"] {
            sheet.add(format!("{op} T %a, {}", ty.splat(constant)));
        }
    }
    for name in ["floor", "ceil", "trunc", "rint", "round", "sqrt"] {
        sheet.add(call(name, 1));
    }
    sheet.add(call("canonicalize", 1)).host("freeze T %a");
    let sign = integer.splat(&(1u64 << (ty.bits() - 1)).to_string());
    for (text, op) in [("fneg T %a", "xor"), ("$x = call T @llvm.fabs(T %a); fneg T $x", "or")] {
        let on_bits = format!(
            "$a = load {integer}, ptr %a.at; $x = {op} {integer} $a, {sign}; bitcast {integer} $x to T"
        );
        sheet.add(text).host(on_bits);
    }
    sheet.add(call("copysign", 2));
    let fused = if ty.bits() == 16 { through(ty.of("fp128"), &call("fma", 3)) } else { call("fma", 3) };
    // The host cannot widen a vector of bfloats that far.
    if ty.element != "bfloat" || ty.count == 1 {
        sheet.add(call("fma", 3)).host(fused);
    }
    let clamp = |[low, high]: [&str; 2]| {
        format!(
            "$x = call T @llvm.maximumnum(T %a, T {}); call T @llvm.minimumnum(T $x, T {})",
            ty.splat(low),
            ty.splat(high)
        )
    };
    sheet.add(clamp(["-1.0", "4.0"]));
    sheet.add(clamp(["4.0", "-1.0"]));
    for name in ["minimum", "maximum", "minimumnum", "maximumnum"] {
        sheet.add(call(name, 2));
        sheet.add(format!("$x = call T @llvm.{name}(T %a, T %b); call T @llvm.{name}(T $x, T %c)"));
    }
    // These two may give either zero, and we give the one that the newer pair must.
    sheet.add(call("minnum", 2)).host(call("minimumnum", 2));
    sheet.add(call("maxnum", 2)).host(call("maximumnum", 2));
    let predicates = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true";
    for predicate in predicates.split(' ') {
        sheet.giving(byte, format!("$f = fcmp {predicate} T %a, %b; zext {flag} $f to {byte}"));
        sheet.giving(
            byte,
            format!("$f = fcmp {predicate} T %a, {}; zext {flag} $f to {byte}", ty.splat("1.5")),
        );
    }
    let (float, word) = (ty.of("float"), ty.of("i32"));
    for classes in [0x155, 0x2aa, 0x0cc, 0x30f, 0x3f0] {
        let test = |x: &str| {
            format!("$f = call {flag} @llvm.is.fpclass({x}, i32 {classes}); zext {flag} $f to {byte}")
        };
        let entry = sheet.giving(byte, test("T %a"));
        if ty.element == "bfloat" {
            // The host would make a signalling NaN quiet first.
            entry.host(format!(
                "$i = load {integer}, ptr %a.at; $w = zext {integer} $i to {word}; $s = shl {word} $w, {}
                $x = bitcast {word} $s to {float}; {}",
                word.splat("16"),
                test(&format!("{float} $x"))
            ));
        }
    }
}

/// The nearest value, or its neighbour where it compares so with `%a`. No predicate stands for toward zero.
fn directed(to: Type, is_off: &str) -> String {
    let integer = format!("i{}", to.bits());
    let step = match is_off {
        "" => format!("$off = fcmp ogt T $size.back, $size; $step = add {integer} -1, 0"),
        _ => format!(
            "$off = fcmp {is_off} T $back, %a; $in = fcmp olt T $size.back, $size
            $step = select i1 $in, {integer} 1, {integer} -1"
        ),
    };
    format!(
        "$near = fptrunc T %a to {to}; $back = fpext {to} $near to T; $bits = bitcast {to} $near to {integer}
        $size = call T @llvm.fabs(T %a); $size.back = call T @llvm.fabs(T $back); {step}
        $next = add {integer} $bits, $step; $x = select i1 $off, {integer} $next, {integer} $bits
        bitcast {integer} $x to {to}"
    )
    .replace('\n', ";")
}

fn conversions(sheet: &mut Sheet) {
    let ty = sheet.ty;
    let fits = |to: &Type| to.bits() * ty.count <= 128;
    for to in FLOATS.map(|name| ty.of(name)).into_iter().filter(fits).filter(|to| to.bits() != ty.bits()) {
        let op = if to.bits() > ty.bits() { "fpext" } else { "fptrunc" };
        sheet.giving(to, format!("{op} T %a to {to}"));
        sheet.giving(to, format!("$x = fneg T %b; {op} T $x to {to}"));
        for (rounding, is_off) in [("upward", "olt"), ("downward", "ogt"), ("towardzero", "")] {
            if op == "fptrunc" && ty.count == 1 {
                let text = format!("call {to} @llvm.fptrunc.round(T %a, metadata !\"round.{rounding}\")");
                sheet.giving(to, text).host(directed(to, is_off));
            }
        }
    }
    let (flag, double) = (ty.of("i1"), ty.of("double"));
    let wide = if ty == double { "$w = freeze T %a".into() } else { format!("$w = fpext T %a to {double}") };
    for to in ["i8", "i16", "i32", "i48", "i64", "i128"].map(|name| ty.of(name)).into_iter().filter(fits) {
        for op in ["fptosi", "fptoui"] {
            let saturated = format!("{wide}; call {to} @llvm.{op}.sat({double} $w)");
            sheet.giving(to, format!("call {to} @llvm.{op}.sat(T %a)")).host(saturated);
        }
    }
    // Out of range, a plain conversion gives poison.
    let small = format!(
        "$s = call T @llvm.fabs(T %a); $f = fcmp olt T $s, {}; $x = select {flag} $f, T %a, T zeroinitializer",
        ty.splat("32768.0")
    );
    for to in ["i32", "i64"].map(|name| ty.of(name)).into_iter().filter(fits) {
        sheet.giving(to, format!("{small}; fptosi T $x to {to}"));
        for (name, rounding) in [("lround", "round"), ("lrint", "rint")] {
            let host = format!("{small}; $y = call T @llvm.{rounding}(T $x); fptosi T $y to {to}");
            sheet.giving(to, format!("{small}; call {to} @llvm.{name}(T $x)")).host(host);
        }
    }
    if ty.count == 1 {
        let exponent =
            format!("$i = bitcast T %b to i{0}; $j = trunc i{0} $i to i9; $n = sext i9 $j to i32", ty.bits());
        sheet.add(format!("{exponent}; call T @llvm.ldexp(T %a, i32 $n)"));
        for index in 0..2 {
            let text = format!("$p = call {{T, T}} @llvm.modf(T %a); extractvalue {{T, T}} $p, {index}");
            let entry = sheet.add(text);
            if ty.bits() == 16 {
                let parts = format!("{wide}; $p = call {{double, double}} @llvm.modf(double $w)");
                entry.host(format!(
                    "{parts}; $x = extractvalue {{double, double}} $p, {index}; fptrunc double $x to T"
                ));
            }
        }
        let strict = r#"(T %a, T %b, metadata !"round.tonearest", metadata !"fpexcept.strict")"#;
        sheet.add(format!("call T @llvm.experimental.constrained.fsub{strict}")).host("fsub T %a, %b");
        let parts = "$p = call {T, i32} @llvm.frexp(T %a)";
        sheet.add(format!("{parts}; extractvalue {{T, i32}} $p, 0"));
        sheet.giving(ty.of("i32"), format!("{parts}; extractvalue {{T, i32}} $p, 1"));
    }
}

fn estimates(sheet: &mut Sheet) {
    let (ty, double) = (sheet.ty, sheet.ty.of("double"));
    for (name, ulps) in [("exp2", 1), ("exp", 1), ("exp10", 1), ("log2", 1), ("log", 2), ("log10", 2)] {
        sheet.add(call(name, 1)).host(through(double, &call(name, 1))).within(ulps);
    }
    let ulps = if ty.bits() == 16 { 1 } else { 200 };
    sheet.add(call("pow", 2)).host(through(double, &call("pow", 2))).within(ulps);
    sheet.add("fdiv T %a, %b, !fpmath !0").within(2);
    sheet.add(format!("fdiv T {}, %b, !fpmath !0", ty.splat("1.0"))).within(1);
    sheet.add(format!("{}, !fpmath !0", call("sqrt", 1))).within(1);
}

/// Flags and modes allow shortcuts that hold only away from the ends of the range.
fn shortcuts(ty: Type, attributes: &'static str) {
    let mut sheet = Sheet::new(ty);
    sheet.attributes = attributes;
    moderate(&mut sheet);
    let size = "$s = call T @llvm.fabs(T %a)";
    sheet.add("fdiv T %a, %b");
    sheet.add("fdiv afn T %a, %b").within(2);
    sheet.add(format!("fdiv afn T {}, %b", ty.splat("-1.0"))).within(1);
    sheet
        .add(format!("fdiv arcp T %a, {}", ty.splat("3.0")))
        .host(format!("fdiv T %a, {}", ty.splat("3.0")))
        .within(1);
    sheet.add(format!("{size}; call T @llvm.sqrt(T $s)"));
    let inverse_root = |flags| {
        format!("{size}; $q = call {flags} T @llvm.sqrt(T $s); fdiv {flags} T {}, $q", ty.splat("1.0"))
    };
    sheet.add(inverse_root("contract afn")).host(inverse_root("")).within(2);
    for name in ["minimum", "maxnum"] {
        sheet.add(format!("call nnan T @llvm.{name}(T %a, T %b)"));
    }
    // Terms of one sign do not cancel, so one rounding or two give nearly the same.
    let sizes = format!("{size}; $t = call T @llvm.fabs(T %b); $u = call T @llvm.fabs(T %c); $v = fneg T $u");
    sheet.add(format!("{sizes}; call T @llvm.fmuladd(T $s, T $t, T $u)")).within(1);
    for sum in [
        "fadd contract T $u, $p",
        "fsub contract T $p, $v",
        "fsub contract T $v, $p",
        "$n = fneg T $p; fadd contract T $n, $v",
    ] {
        sheet.add(format!("{sizes}; $p = fmul contract T $s, $t; {sum}")).within(1);
    }
    sheet.add(format!("{sizes}; $p = fmul T $s, $t; fadd T $p, $u"));
    if ty.bits() == 16 {
        let float = ty.of("float");
        let extend = format!("$x = fpext T %a to {float}; $n = fneg T %b; $y = fpext T $n to {float}");
        for name in ["fma", "fmuladd"] {
            let operands = format!("{float} $x, {float} $y, {float} {}", float.splat("3.0"));
            sheet.giving(float, format!("{extend}; call {float} @llvm.{name}({operands})"));
        }
    }
    if ty.count == 1 {
        let exponent =
            format!("$i = bitcast T %b to i{0}; $j = trunc i{0} $i to i3; $n = sext i3 $j to i32", ty.bits());
        sheet.add(format!("{exponent}; call T @llvm.powi(T %a, i32 $n)")).within(4);
        sheet.add("call T @llvm.powi(T %a, i32 -3)").within(4);
    } else {
        let (scalar, element, mask) = (Type::new(ty.element, 1), ty.element, ty.of("i32"));
        for name in ["fadd", "fmul"] {
            sheet.giving(scalar, format!("call {element} @llvm.vector.reduce.{name}({element} 3.0, T %a)"));
        }
        for name in ["fmin", "fmax", "fminimum", "fmaximum"] {
            sheet.giving(scalar, format!("call {element} @llvm.vector.reduce.{name}(T %a)"));
        }
        for [first, second] in [[0, 0], [1, 1], [1, 0], [0, ty.count]] {
            let rest = ", i32 0".repeat(ty.count as usize - 2);
            sheet.add(format!(
                "$x = shufflevector T %a, T %c, {mask} <i32 {first}, i32 {second}{rest}>; fmul T $x, %b"
            ));
        }
    }
    if ty.bits() < 64 {
        // Near a zero of theirs, only the absolute error is small.
        for name in ["sin", "cos"] {
            sheet.add(format!("$x = {}; fadd T $x, {}", call(name, 1), ty.splat("3.0"))).within(2);
        }
    }
    sheet.check();
}

fn check(element: &'static str, count: u32) {
    let ty = Type::new(element, count);
    let sheet = &mut Sheet::new(ty);
    exact_operations(sheet);
    conversions(sheet);
    if ty.bits() < 64 && count == 1 {
        estimates(sheet);
    }
    sheet.check();
    shortcuts(ty, "");
    shortcuts(ty, FLUSHING);
}

#[test]
fn half() {
    check("half", 1);
}

#[test]
fn bfloat() {
    check("bfloat", 1);
}

#[test]
fn float() {
    check("float", 1);
}

#[test]
fn double() {
    check("double", 1);
}

#[test]
fn halves() {
    check("half", 3);
}

#[test]
fn bfloats() {
    check("bfloat", 2);
}

#[test]
fn floats() {
    check("float", 2);
}
