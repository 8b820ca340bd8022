//! The texts that the benchmark times. Each is the same on every run.

use fastrand::Rng;

/// Small kernels that go through each kind of access, address space, scope and ordering, as LLVM's own tests do.
pub fn module(functions: usize) -> String {
    let mut bodies = Vec::new();
    for pointer in ["ptr", "ptr addrspace(1)", "ptr addrspace(3)"] {
        for scope in [
            "singlethread",
            "wavefront",
            "workgroup",
            "agent",
            "",
            "workgroup-one-as",
            "agent-one-as",
            "one-as",
        ] {
            let mut add = |body: String| {
                bodies.push((pointer, body.replace("SCOPE", &format!("syncscope(\"{scope}\")"))))
            };
            for ordering in ["unordered", "monotonic", "acquire", "seq_cst"] {
                add(format!(
                    "%r = load atomic i32, {pointer} %at SCOPE {ordering}, align 4\n  store i32 %r, {pointer} %p"
                ));
            }
            for ordering in ["unordered", "monotonic", "release", "seq_cst"] {
                add(format!("store atomic i32 %v, {pointer} %at SCOPE {ordering}, align 4"));
            }
            for ordering in ["monotonic", "acquire", "release", "acq_rel", "seq_cst"] {
                let update = format!("%r = atomicrmw volatile xchg {pointer} %at, i32 %v SCOPE {ordering}");
                add(format!("{update}\n  store i32 %r, {pointer} %p"));
                add(update);
                for failure in ["monotonic", "acquire", "seq_cst"] {
                    let swap = format!(
                        "%pair = cmpxchg volatile {pointer} %at, i32 %w, i32 %v SCOPE {ordering} {failure}"
                    );
                    add(format!(
                        "{swap}\n  %r = extractvalue {{ i32, i1 }} %pair, 0\n  store i32 %r, {pointer} %p"
                    ));
                    add(swap);
                }
            }
        }
    }
    let kernel = |(number, (pointer, body)): (usize, (&str, String))| {
        let head = format!("define amdgpu_kernel void @k{number}({pointer} %p, i32 %v, i32 %w) {{");
        format!("{head}\n  %at = getelementptr i32, {pointer} %p, i32 4\n  {body}\n  ret void\n}}\n\n")
    };
    bodies.into_iter().cycle().take(functions).enumerate().map(kernel).collect()
}

/// A function for each kind of block copy, of wide access to scratch, and of atomic update.
pub fn lowering_test() -> String {
    let pointer = |space: u32| format!("ptr addrspace({space})");
    let mut functions = Vec::new();
    for (to, from) in [1, 3, 5].into_iter().flat_map(|to| [1, 3, 5].map(|from| (to, from))) {
        let (d, s) = (pointer(to), pointer(from));
        for (align, size) in
            [1, 4, 16].into_iter().flat_map(|align| ["13", "64", "2000", "%n"].map(|size| (align, size)))
        {
            let copy = |kind| format!("{kind}.p{to}.p{from}.i32({d} align {align} %d, {s} align {align} %s");
            let fill = (to == from).then(|| format!("memset.p{to}.i32({d} align {align} %d, i8 %v"));
            for start in [copy("memcpy"), copy("memmove")].into_iter().chain(fill) {
                let call = format!("call void @llvm.{start}, i32 {size}, i1 false)");
                functions.push((format!("{d} %d, {s} %s, i32 %n, i8 %v"), call));
            }
        }
    }
    for ty in ["i64", "double", "<4 x i32>", "<8 x float>"] {
        let slot = pointer(5);
        functions.push((
            format!("{slot} %d, {slot} %s"),
            format!("%x = load {ty}, {slot} %s\n  store {ty} %x, {slot} %d"),
        ));
    }
    let updates = [
        ("xchg add sub and nand or xor max umin uinc_wrap", ["i8", "i32", "i64"]),
        ("fadd fsub fmax fmin", ["<2 x half>", "float", "double"]),
    ];
    for (ops, types) in updates {
        for (op, ty) in ops.split(' ').flat_map(|op| types.map(|ty| (op, ty))) {
            for (p, promise) in [0, 1, 3]
                .into_iter()
                .flat_map(|space| ["", ", !amdgpu.no.remote.memory !{}"].map(|it| (pointer(space), it)))
            {
                let update = format!("%r = atomicrmw {op} {p} %p, {ty} %v acq_rel{promise}");
                functions.push((format!("{p} %p, {ty} %v"), format!("{update}\n  store {ty} %r, {p} %p")));
            }
        }
    }
    let function = |(number, (parameters, body))| {
        format!("define void @f{number}({parameters}) {{\n  {body}\n  ret void\n}}\n\n")
    };
    functions.into_iter().enumerate().map(function).collect()
}

/// One OpenCL kernel, with arithmetic, accesses to three kinds of memory, branches and loops.
pub fn kernel(statements: usize) -> String {
    let mut rng = Rng::with_seed(1);
    let body: String = (0..statements).map(|_| statement(&mut rng, 2)).collect();
    format!(
        "kernel void k(global unsigned *out, global const unsigned *restrict in, unsigned n) {{\n\
         local unsigned tile[1024];\nunsigned id = __builtin_amdgcn_workitem_id_x(), own[300], x[8];\n\
         for (int i = 0; i < 8; i++) x[i] = in[id + 64 * i];\n{body}\
         for (int i = 0; i < 8; i++) out[id + 64 * i] = x[i];\n}}\n"
    )
}

fn statement(rng: &mut Rng, depth: u32) -> String {
    let [a, b] = [(); 2].map(|()| value(rng, 2));
    match rng.u32(..if depth == 0 { 6 } else { 8 }) {
        0 => format!("{}[{a} % 256] = {b};\n", ["out", "tile", "own"][rng.usize(..3)]),
        6 => format!(
            "if ({a} < {b}) {{\n{}}} else {{\n{}}}\n",
            statement(rng, depth - 1),
            statement(rng, depth - 1)
        ),
        7 => format!(
            "for (unsigned i = {a} % n; i; i--) {{\n{}{}}}\n",
            statement(rng, depth - 1),
            statement(rng, depth - 1)
        ),
        _ => format!("x[{}] += {a} ^ {b};\n", rng.u32(..8)),
    }
}

fn value(rng: &mut Rng, depth: u32) -> String {
    match rng.u32(..if depth == 0 { 2 } else { 6 }) {
        0 => format!("x[{}]", rng.u32(..8)),
        1 => format!("(x[{}] + {}u)", rng.u32(..8), rng.u32(..1000)),
        2 => format!("{}[{} % 256]", ["in", "tile", "own"][rng.usize(..3)], value(rng, depth - 1)),
        _ => format!(
            "({} {} {})",
            value(rng, depth - 1),
            ["+", "*", "&", ">>"][rng.usize(..4)],
            value(rng, depth - 1)
        ),
    }
}

/// clang also gives each kernel a copy that can be called.
pub fn without_callable_copy(ir: &str) -> String {
    let start = ir.find("@__clang_ocl_kern_imp_").and_then(|name| ir[..name].rfind("\ndefine "));
    let end = start.and_then(|start| Some(start + ir[start..].find("\n}\n")? + 2));
    start.zip(end).map_or(ir.to_owned(), |(start, end)| [&ir[..start], &ir[end..]].concat())
}

/// Copies of the code of llc's kernel `k`, each a kernel of its own, up to so many lines. Each has other
/// VGPRs, since a line that has been read before takes less time.
pub fn repeated(assembly: &str, lines: usize) -> String {
    let code = assembly.lines().skip_while(|line| !line.starts_with("k:")).skip(1);
    let code: String =
        code.take_while(|line| !line.starts_with("\t.section")).flat_map(|line| [line, "\n"]).collect();
    let copy = |number| {
        format!(
            "k{number}:\n{}.Lfunc_end{number}:\n",
            with_vgprs_moved(&code, 4 * number).replace(".LBB", &format!(".L{number}BB"))
        )
    };
    (0..lines.div_ceil(code.lines().count())).map(copy).collect()
}

fn with_vgprs_moved(code: &str, by: usize) -> String {
    let moved = |number: &str| Some((number.parse::<usize>().ok()? + by).to_string());
    let word = |word: &str| {
        let number = word.strip_prefix('v')?;
        match number.strip_prefix('[').and_then(|range| range.strip_suffix(']')?.split_once(':')) {
            Some((first, last)) => Some(format!("v[{}:{}]", moved(first)?, moved(last)?)),
            None => Some(format!("v{}", moved(number)?)),
        }
    };
    const MARKS: [char; 8] = [' ', ',', '\n', '-', '|', '(', ')', '.'];
    let pieces = code.split_inclusive(MARKS).map(|piece| piece.split_at(piece.trim_end_matches(MARKS).len()));
    pieces.map(|(name, mark)| word(name).unwrap_or_else(|| name.to_owned()) + mark).collect()
}
