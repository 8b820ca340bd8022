use super::sheet::Sheet;
use super::values::{FLOATS, Type};

fn mask(indices: impl Iterator<Item = u32>) -> String {
    indices.map(|index| format!("i32 {index}")).collect::<Vec<_>>().join(", ")
}

fn check(element: &'static str, count: u32) {
    let ty = Type::new(element, count);
    let (mut sheet, bits, flag) = (Sheet::new(ty), ty.bits(), ty.of("i1"));
    let amount = format!("$n = urem T %b, {}", ty.splat(&bits.to_string()));
    for name in ["smin", "smax", "umin", "umax", "sadd.sat", "ssub.sat", "uadd.sat", "usub.sat"] {
        sheet.add(format!("call T @llvm.{name}(T %a, T %b)"));
        sheet.add(format!("call T @llvm.{name}(T %a, T {})", ty.splat("-1")));
    }
    for predicate in ["slt", "uge", "ne"] {
        sheet.add(format!("$f = icmp {predicate} T %a, %b; select {flag} $f, T %a, T %b"));
        sheet.add(format!("$f = icmp {predicate} T %a, %b; select {flag} $f, T %b, T %a"));
    }
    for name in ["abs", "ctlz", "cttz"] {
        sheet.add(format!("call T @llvm.{name}(T %a, i1 false)"));
    }
    for name in ["ctpop", "bitreverse"].into_iter().chain(bits.is_multiple_of(16).then_some("bswap")) {
        sheet.add(format!("call T @llvm.{name}(T %a)"));
    }
    for name in ["fshl", "fshr"] {
        sheet.add(format!("call T @llvm.{name}(T %a, T %b, T %c)"));
        for by in [0, 1, bits / 2, bits - 1] {
            sheet.add(format!("call T @llvm.{name}(T %a, T %b, T {})", ty.splat(&by.to_string())));
        }
    }
    for name in ["sadd", "ssub", "smul", "uadd", "usub", "umul"] {
        let call = format!("$p = call {{T, {flag}}} @llvm.{name}.with.overflow(T %a, T %b)");
        sheet.add(format!("{call}; extractvalue {{T, {flag}}} $p, 0"));
        sheet.giving(
            ty.of("i8"),
            format!("{call}; $f = extractvalue {{T, {flag}}} $p, 1; zext {flag} $f to {}", ty.of("i8")),
        );
    }
    for name in ["scmp", "ucmp"] {
        sheet.giving(ty.of("i8"), format!("call {} @llvm.{name}(T %a, T %b)", ty.of("i8")));
    }
    if bits > 1 {
        for name in ["sshl.sat", "ushl.sat"] {
            sheet.add(format!("{amount}; call T @llvm.{name}(T %a, T $n)"));
        }
        for name in ["ctlz", "cttz"] {
            sheet.add(format!("$x = or T %a, {}; call T @llvm.{name}(T $x, i1 true)", ty.splat("16")));
        }
    }
    for to in FLOATS.map(|float| ty.of(float)).into_iter().filter(|to| to.bits() * count <= 128) {
        for op in ["sitofp", "uitofp"] {
            let entry = sheet.giving(to, format!("{op} T %a to {to}"));
            if to.element == "bfloat" {
                // The host goes through a float, and so rounds twice.
                let quad = ty.of("fp128");
                entry.host(format!("$q = {op} T %a to {quad}; fptrunc {quad} $q to {to}"));
            }
        }
    }
    if count > 1 {
        for name in ["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"] {
            sheet.giving(Type::new(element, 1), format!("call {element} @llvm.vector.reduce.{name}(T %a)"));
        }
        for op in ["add", "sub", "mul"] {
            sheet.add(format!("{op} T %a, %b"));
            for constant in ["3", "-2", "15360", "-17"] {
                sheet.add(format!("{op} T %a, {}", ty.splat(constant)));
            }
        }
        let (twice, one) = (Type::new(element, 2 * count), format!("<1 x {element}>"));
        let both = format!("$x = call {twice} @llvm.vector.interleave2(T %a, T %b)");
        sheet.add(format!("{both}; call T @llvm.vector.extract({twice} $x, i64 {count})")).host(format!(
            "$x = shufflevector T %a, T %b, {} <{}>; shufflevector {twice} $x, {twice} poison, {} <{}>",
            twice.of("i32"),
            mask((0..2 * count).map(|index| index % 2 * count + index / 2)),
            ty.of("i32"),
            mask(count..2 * count),
        ));
        let parts = format!("{both}; $p = call {{T, T}} @llvm.vector.deinterleave2({twice} $x)");
        sheet.add(format!("{parts}; extractvalue {{T, T}} $p, 1")).host("freeze T %b");
        sheet.add(format!("$x = call {one} @llvm.vector.extract(T %b, i64 0); call T @llvm.vector.insert(T %a, {one} $x, i64 1)"));
        for text in [
            "vector.reverse(T %a)",
            "vector.splice.left(T %a, T %b, i32 1)",
            "vector.splice.right(T %a, T %b, i32 1)",
            "stepvector()",
        ] {
            sheet.add(format!("call T @llvm.{text}"));
        }
        sheet.add(format!(
            "$x = extractelement T %a, i32 0; $y = extractelement T %b, i32 0
            $f = call {flag} @llvm.get.active.lane.mask({element} $x, {element} $y); zext {flag} $f to T"
        ));
        for op in ["shl", "lshr", "ashr"] {
            sheet.add(format!("{amount}; {op} T %a, $n"));
        }
    }
    sheet.check();
}

#[test]
fn whole_words() {
    ["i32", "i64", "i128"].into_iter().for_each(|element| check(element, 1));
}

#[test]
fn parts_of_words() {
    ["i1", "i8", "i16", "i23", "i48"].into_iter().for_each(|element| check(element, 1));
}

#[test]
fn vectors() {
    check("i16", 3);
    check("i32", 2);
}
