//! Inputs that grow in one direction each, to show how time and memory follow.

pub struct Shape {
    pub name: &'static str,
    /// The words after `wavefence`, and before the file. `FILE` is the file too.
    pub commands: &'static [&'static str],
    /// The smaller of the two sizes that are timed.
    pub size: usize,
    text: fn(usize) -> String,
}

impl Shape {
    pub fn text_for(&self, mcpu: &str, size: usize) -> String {
        let text = (self.text)(size);
        if mcpu.starts_with("gfx12") { text.replace(WAIT, "\ts_wait_loadcnt 0\n") } else { text }
    }
}

const COMPILE: &[&str] = &["compile"];
const ALL_COMPILES: &[&str] = &["compile", "compile --explain", "compile --emit=json"];
const CHECK: &[&str] = &["check"];
const ALL_CHECKS: &[&str] = &["check", "check --format=json", "fix"];

pub const SHAPES: [Shape; 15] = [
    Shape { name: "Functions", commands: ALL_COMPILES, size: 1000, text: super::inputs::module },
    Shape { name: "Globals and metadata", commands: COMPILE, size: 2000, text: globals },
    Shape { name: "Diamonds", commands: ALL_COMPILES, size: 1000, text: diamonds },
    Shape { name: "Cases of a switch", commands: COMPILE, size: 300, text: switch },
    Shape { name: "Loops in a row", commands: COMPILE, size: 1000, text: loops },
    Shape { name: "Loops in a nest", commands: COMPILE, size: 25, text: nest },
    Shape { name: "Phis of one loop", commands: COMPILE, size: 200, text: phis },
    Shape { name: "Live values, spilled", commands: COMPILE, size: 2000, text: live_values },
    Shape { name: "Inline assembly", commands: COMPILE, size: 3000, text: inline_assembly },
    Shape { name: "Branches", commands: ALL_CHECKS, size: 3000, text: branches },
    Shape { name: "Loops in a nest", commands: ALL_CHECKS, size: 300, text: nested_labels },
    Shape { name: "Missing waits", commands: ALL_CHECKS, size: 3000, text: missing_waits },
    Shape {
        name: "Needless waits",
        commands: &["check --hints", "fix --remove-redundant"],
        size: 3000,
        text: needless_waits,
    },
    Shape { name: "Macro expansions", commands: ALL_CHECKS, size: 3000, text: expansions },
    Shape { name: "Kernels", commands: CHECK, size: 3000, text: kernels },
];

const LOWERINGS: &[&str] = &["compile", "compile --stage=expanded"];

/// For the later analyses. With a `-filetype`, what llc makes of the text is timed.
pub const ANALYZED: [(Shape, Option<&str>); 7] = [
    (Shape { name: "Compare-and-swap loops", commands: LOWERINGS, size: 400, text: atomic_loops }, None),
    (Shape { name: "Chains of `insertelement`", commands: LOWERINGS, size: 400, text: insertions }, None),
    (Shape { name: "Kernels with LDS", commands: &["check", "cost"], size: 100, text: tiled_kernels }, None),
    (Shape { name: "Barriers", commands: &["check", "cost", "run"], size: 100, text: barriers }, None),
    (
        Shape {
            name: "Hand-overs",
            commands: &["check", "ordering", "diff FILE"],
            size: 200,
            text: hand_overs,
        },
        Some("asm"),
    ),
    (
        Shape {
            name: "Kernels in a code object",
            commands: &["check", "disasm"],
            size: 100,
            text: tiled_kernels,
        },
        Some("obj"),
    ),
    (Shape { name: "Missing wait states", commands: &["check", "fix"], size: 3000, text: hazards }, None),
];

fn each(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

const LOAD: &str = "load volatile i32, ptr addrspace(1) %own";

fn store(value: &str) -> String {
    format!("  store i32 {value}, ptr addrspace(1) %own\n")
}

/// Its body has a uniform `%n`, a divergent `%id`, and a pointer `%own` for each lane.
fn kernel(body: String) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {{\nentry:\n  \
         %id = call i32 @llvm.amdgcn.workitem.id.x()\n  \
         %own = getelementptr i32, ptr addrspace(1) %p, i32 %id\n{body}  ret void\n}}\n"
    )
}

fn globals(count: usize) -> String {
    let stores = each(count, |i| format!("  store i32 %id, ptr addrspace(1) @g{i}, !note !{i}\n"));
    kernel(stores) + &each(count, |i| format!("@g{i} = addrspace(1) global i32 {i}\n!{i} = !{{i32 {i}}}\n"))
}

/// Blocks `b0` and on, each of which leads to the next.
fn chain(count: usize, link: impl Fn(usize, usize) -> String) -> String {
    format!("  br label %b0\n{}b{count}:\n", each(count, |i| format!("b{i}:\n{}", link(i, i + 1))))
}

fn diamonds(count: usize) -> String {
    let diamond = |i, next| {
        format!(
            "  %c{i} = icmp ult i32 %v{i}, %n\n  br i1 %c{i}, label %l{i}, label %r{i}\n\
             l{i}:\n  %x{i} = {LOAD}\n  br label %j{i}\nr{i}:\n{}  br label %j{i}\n\
             j{i}:\n  %v{next} = phi i32 [ %x{i}, %l{i} ], [ %v{i}, %r{i} ]\n  br label %b{next}\n",
            store("%n")
        )
    };
    kernel(format!("  %v0 = {LOAD}\n{}", chain(count, diamond)))
}

fn switch(count: usize) -> String {
    let cases = each(count, |i| format!("    i32 {}, label %c{i}\n", 3 * i));
    let blocks = each(count, |i| format!("c{i}:\n  %x{i} = {LOAD}\n  br label %end\n"));
    let values = each(count, |i| format!(", [ %x{i}, %c{i} ]"));
    let end = format!("end:\n  %x = phi i32 [ 0, %entry ]{values}\n{}", store("%x"));
    kernel(format!("  switch i32 %n, label %end [\n{cases}  ]\n{blocks}{end}"))
}

/// Ends a block. Lanes go back to `head` for as long as they load 0.
fn latch(i: usize, head: &str, exit: &str) -> String {
    format!("  %x{i} = {LOAD}\n  %c{i} = icmp eq i32 %x{i}, 0\n  br i1 %c{i}, label %{head}, label %{exit}\n")
}

fn loops(count: usize) -> String {
    kernel(chain(count, |i, next| latch(i, &format!("b{i}"), &format!("b{next}"))))
}

fn nest(depth: usize) -> String {
    let heads = chain(depth, |_, next| format!("{}  br label %b{next}\n", store("%n")));
    let latches =
        each(depth, |i| latch(i, &format!("b{}", depth - 1 - i), &format!("e{i}")) + &format!("e{i}:\n"));
    kernel(heads + &latches)
}

fn phis(count: usize) -> String {
    let phis =
        each(count, |i| format!("  %a{i} = phi i32 [ {i}, %entry ], [ %b{}, %head ]\n", (i + 1) % count));
    let steps = each(count, |i| format!("  %b{i} = xor i32 %a{i}, %id\n"));
    kernel(format!("  br label %head\nhead:\n{phis}{steps}{}end:\n{}", latch(0, "head", "end"), store("%b0")))
}

fn live_values(count: usize) -> String {
    kernel(each(count, |i| format!("  %x{i} = {LOAD}\n")) + &each(count, |i| store(&format!("%x{i}"))))
}

fn inline_assembly(count: usize) -> String {
    kernel(each(count, |i| format!("  %x{i} = call i32 asm sideeffect \"v_mov_b32 $0, {i}\", \"=v\"()\n")))
}

fn atomic_loops(count: usize) -> String {
    kernel(each(count, |i| format!("  %x{i} = atomicrmw nand ptr addrspace(1) %own, i32 %n seq_cst\n")))
}

fn insertions(count: usize) -> String {
    let insert =
        |i: usize| format!("  %v{} = insertelement <32 x i32> %v{i}, i32 %id, i32 {}\n", i + 1, i % 32);
    let last = format!("  store <32 x i32> %v{count}, ptr addrspace(1) %own\n");
    kernel(format!("  %v0 = load <32 x i32>, ptr addrspace(1) %own\n{}{last}", each(count, insert)))
}

/// In each step every lane writes its word of LDS, and then reads another's. `number` makes the kernel unlike others.
fn tiled(number: usize, steps: usize) -> String {
    let barrier = "  fence syncscope(\"workgroup\") release\n  call void @llvm.amdgcn.s.barrier()\n  \
                   fence syncscope(\"workgroup\") acquire\n";
    let step = |i: usize| {
        format!(
            "  store i32 %x{i}, ptr addrspace(3) %own\n{barrier}  %sum{i} = add i32 %id, {}\n  \
             %other{i} = and i32 %sum{i}, 255\n  \
             %at{i} = getelementptr i32, ptr addrspace(3) @tile{number}, i32 %other{i}\n  \
             %x{} = load volatile i32, ptr addrspace(3) %at{i}\n{barrier}",
            number + i + 1,
            i + 1
        )
    };
    format!(
        "@tile{number} = internal addrspace(3) global [256 x i32] poison\n\
         define amdgpu_kernel void @k{number}() \"amdgpu-flat-work-group-size\"=\"256,256\" {{\n  \
         %id = call i32 @llvm.amdgcn.workitem.id.x()\n  %x0 = add i32 %id, 1\n  \
         %own = getelementptr i32, ptr addrspace(3) @tile{number}, i32 %id\n{}  ret void\n}}\n",
        each(steps, step)
    )
}

fn tiled_kernels(count: usize) -> String {
    each(count, |number| tiled(number, 4))
}

fn barriers(count: usize) -> String {
    tiled(0, count)
}

fn hand_overs(count: usize) -> String {
    let hand_over = |i, next| {
        format!(
            "{}  store atomic i32 {i}, ptr addrspace(1) %p syncscope(\"agent\") release, align 4\n  br label %poll{i}\n\
             poll{i}:\n  %x{i} = load atomic i32, ptr addrspace(1) %p syncscope(\"agent\") acquire, align 4\n  \
             %c{i} = icmp eq i32 %x{i}, %n\n  br i1 %c{i}, label %b{next}, label %poll{i}\n",
            store("%n")
        )
    };
    kernel(chain(count, hand_over))
}

// Assembly, in spellings that every processor from gfx9 on takes, but for the wait.

const WAIT: &str = "\ts_waitcnt vmcnt(0)\n";

fn load(i: usize) -> String {
    format!("\tglobal_load_dword v{}, v[0:1], off offset:{}\n", 4 + i % 100, 4 * (i % 499))
}

fn read(i: usize) -> String {
    format!("\tv_xor_b32 v2, {i}, v{}\n", 4 + i % 100)
}

fn code(body: String) -> String {
    format!("k:\n{body}\ts_endpgm\n")
}

fn branches(count: usize) -> String {
    code(each(count, |i| {
        let (one, other) = (load(i), load(i + 1));
        format!("\ts_cbranch_scc0 .La{i}\n{one}\ts_branch .Lb{i}\n.La{i}:\n{other}.Lb{i}:\n{WAIT}{}", read(i))
    }))
}

/// No wait stands in it, so what each loop loads reaches all the others.
fn nested_labels(depth: usize) -> String {
    let heads = each(depth, |i| format!(".L{i}:\n\ts_nop 0\n"));
    code(heads + &each(depth, |i| format!("{}\ts_cbranch_scc0 .L{}\n", load(i % 40), depth - 1 - i)))
}

fn missing_waits(count: usize) -> String {
    code(each(count, |i| load(i) + &read(i)))
}

fn needless_waits(count: usize) -> String {
    code(each(count, |i| [&load(i), &load(i + 1), WAIT, &read(i), WAIT, &read(i + 1)].concat()))
}

fn expansions(count: usize) -> String {
    let fetch =
        ".macro fetch to\n\tglobal_load_dword v[\\to], v[0:1], off\n\tv_xor_b32 v2, v2, v[\\to]\n.endm\n";
    fetch.to_owned() + &code(format!("i = 0\n.rept {count}\n\tfetch 4+i%100\ni = i + 1\n.endr\n"))
}

fn kernels(count: usize) -> String {
    each(count, |i| format!(".globl k{i}\nk{i}:\n{}{WAIT}{}\ts_endpgm\n.Lfunc_end{i}:\n", load(i), read(i)))
}

/// Up to gfx950, a load must wait before it reads an SGPR that a VALU instruction wrote.
fn hazards(count: usize) -> String {
    code(each(count, |i| {
        format!("\tv_readfirstlane_b32 s0, v2\n\tglobal_load_dword v3, v0, s[0:1] offset:{}\n{WAIT}", i % 999)
    }))
}
