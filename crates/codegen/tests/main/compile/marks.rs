//! Asynchronous copies, and the counts by which `wait.asyncmark` waits for them.

use std::collections::BTreeMap;

use fastrand::Rng;

use wavefence_testkit::Gpu;

use super::{functions, listing};

const PARAMETERS: &str = "ptr addrspace(1) %from, ptr addrspace(3) inreg %to, i32 inreg %n, <4 x i32> inreg %a, <8 x i32> inreg %b";
const MARK: &str = "call void @llvm.amdgcn.asyncmark()\n";
const DMA: &str = "call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 4, i32 0, i32 0)\n";
const PLAIN_DMA: &str = "call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 2, i32 0, i32 0)\n";
const STORE: &str =
    "call void @llvm.amdgcn.raw.buffer.store(i32 0, <4 x i32> %a, i32 OFFSET, i32 0, i32 0)\n";
const COPY: &str = "call void @llvm.amdgcn.global.load.async.to.lds.b32(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 0, i32 0)\n";
const TENSOR: &str = "call void @llvm.amdgcn.tensor.load.to.lds(<4 x i32> %a, <8 x i32> %b, <4 x i32> zeroinitializer, \
                      <4 x i32> zeroinitializer, <8 x i32> zeroinitializer, i32 0)\n";

/// Random copies, marks and waits, in branches and loops. A numbered `s_sleep` follows each wait.
struct Generator<'a> {
    rng: Rng,
    accesses: &'a [&'a str],
    has_loops: bool,
    text: String,
    count: usize,
}

impl Generator<'_> {
    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.usize(2..7) {
            self.count += 1;
            let id = self.count;
            // No optimizer can tell what this gives, or move code across it.
            let test = format!(
                "%r{id} = call i32 @llvm.amdgcn.s.getreg(i32 {id})\n%c{id} = icmp eq i32 %r{id}, %n\n"
            );
            match self.rng.u8(..if depth < 2 { 10 + u8::from(self.has_loops) } else { 9 }) {
                // llc would drop a store that a later one overwrites.
                0..4 => {
                    self.text +=
                        &self.rng.choice(self.accesses).unwrap().replace("OFFSET", &(64 * id).to_string())
                }
                4..7 => self.text += MARK,
                7..9 => {
                    let left = self.rng.u8(..4);
                    self.text += &format!(
                        "call void @llvm.amdgcn.wait.asyncmark(i16 {left})\ncall void @llvm.amdgcn.s.sleep(i32 {id})\n"
                    );
                }
                9 => {
                    self.text += &format!("{test}br i1 %c{id}, label %then{id}, label %end{id}\nthen{id}:\n");
                    self.statements(depth + 1);
                    self.text += &format!("br label %end{id}\nend{id}:\n");
                }
                _ => {
                    self.text += &format!("br label %loop{id}\nloop{id}:\n");
                    self.statements(depth + 1);
                    self.text += &format!("{test}br i1 %c{id}, label %loop{id}, label %end{id}\nend{id}:\n");
                }
            }
        }
    }
}

/// For each `s_sleep`, the waits for copies that stand right before it.
fn waits<'a>(code: &[&'a str]) -> BTreeMap<&'a str, Vec<&'a str>> {
    let sleeps = code.iter().enumerate().filter(|(_, line)| line.starts_with("s_sleep"));
    let before = |at: usize| {
        let lines = code[..at]
            .iter()
            .rev()
            .take_while(|line| line.starts_with("s_wait") || line.starts_with("s_nop"));
        let counts = lines.flat_map(|line| match line.strip_prefix("s_waitcnt ") {
            Some(counts) => counts.split(' ').find(|count| count.starts_with("vmcnt")),
            None => Some(*line).filter(|line| line.contains("asynccnt") || line.contains("tensorcnt")),
        });
        let mut counts: Vec<_> = counts.collect();
        counts.sort_unstable();
        counts
    };
    sleeps.map(|(at, &line)| (line, before(at))).collect()
}

/// Random functions for a processor, with or without loops.
fn cases(has_loops: bool) -> [(Gpu, Vec<String>); 2] {
    [("gfx950", &[DMA, DMA, PLAIN_DMA, STORE][..]), ("gfx1250", &[COPY, COPY, STORE])].map(
        |(mcpu, accesses)| {
            let function = |seed| {
                let text = "call void @llvm.amdgcn.s.setprio(i16 0)\n".into();
                let mut generator =
                    Generator { rng: Rng::with_seed(seed), accesses, has_loops, text, count: 0 };
                (0..3).for_each(|_| generator.statements(0));
                format!("define void @f{seed}({PARAMETERS}) {{\n{}ret void\n}}\n", generator.text)
            };
            (Gpu::new(mcpu, ""), (0..40).map(function).collect())
        },
    )
}

/// In a loop llc keeps waits from its first trips that the later ones make needless, so some differ there.
#[test]
fn counts_equal_those_of_llc_24() {
    let flags = [
        "-disable-tail-duplicate",
        "-disable-early-taildup",
        "-tail-dup-placement=0",
        "-enable-tail-merge=0",
    ];
    for (has_loops, percent) in [(false, 100), (true, 90)] {
        for (gpu, cases) in cases(has_loops) {
            let (ours, theirs) =
                (gpu.compile(&cases.concat()).unwrap(), gpu.llc_24(&cases.concat(), &flags).unwrap());
            let (mut all, mut differences) = (0, Vec::new());
            for (seed, (ours, theirs)) in functions(&ours).iter().zip(functions(&theirs)).enumerate() {
                for (ours, theirs) in waits(ours).into_iter().zip(waits(&theirs)) {
                    all += usize::from(!ours.1.is_empty() || !theirs.1.is_empty());
                    differences.extend(
                        (ours != theirs).then(|| format!("@f{seed}: {ours:?}, and llc has {theirs:?}")),
                    );
                }
            }
            assert!(
                all > 30 && 100 * (all - differences.len()) >= percent * all,
                "{gpu}, of {all}: {differences:#?}"
            );
        }
    }
}

/// Takes each branch of a function's listing at random, and counts what issues as the hardware would.
fn assert_copies_finish(function: &str, rng: &mut Rng) {
    let lines: Vec<_> = function.lines().map(str::trim).collect();
    let number = |text: &str| {
        let digits = text.trim_start_matches("0x").split(')').next().unwrap();
        usize::from_str_radix(digits, if text.starts_with("0x") { 16 } else { 10 }).unwrap()
    };
    let (mut issued, mut finished, mut last_copy, mut due, mut marks, mut at) = (0, 0, 0, 0, Vec::new(), 0);
    while let Some(line) = lines.get(at).filter(|line| !line.starts_with("s_set") || !line.contains("pc")) {
        let (mnemonic, rest) = line.split_once(' ').unwrap_or((line, ""));
        match mnemonic {
            "global_load_lds_dword" | "global_load_async_to_lds_b32" => {
                (issued, last_copy) = (issued + 1, issued + 1)
            }
            "global_load_lds_ushort" | "buffer_store_dword" => issued += 1,
            ";" if rest == "asyncmark" => marks.push(last_copy),
            ";" if let Some(left) = rest.strip_prefix("wait_asyncmark(") => {
                due = marks.iter().rev().nth(number(left)).copied().unwrap_or(0);
            }
            "s_waitcnt" | "s_wait_asynccnt" => {
                let count = rest.strip_prefix("vmcnt(").or((mnemonic != "s_waitcnt").then_some(rest));
                finished =
                    count.map_or(0, |count| usize::saturating_sub(issued, number(count))).max(finished);
            }
            "s_sleep" => assert!(finished >= due, "a copy is in flight at `{line}`:\n{function}"),
            _ if mnemonic == "s_branch" || (mnemonic.starts_with("s_cbranch") && rng.bool()) => {
                at = lines.iter().position(|line| line.starts_with(&format!("{rest}:"))).unwrap();
            }
            _ => {}
        }
        at += 1;
    }
}

#[test]
fn on_every_path_the_marked_copies_have_finished() {
    let mut rng = Rng::with_seed(1);
    for (gpu, cases) in cases(true) {
        for function in gpu.compile(&cases.concat()).unwrap().split(".Lfunc_end").step_by(2).take(cases.len())
        {
            assert!(function.contains("s_setprio"), "{function}");
            (0..30).for_each(|_| assert_copies_finish(function, &mut rng));
        }
    }
}

/// The waits for copies in a function with this body.
fn counts(mcpu: &str, body: &[&str]) -> Vec<String> {
    let text = listing(mcpu, &format!("define amdgpu_gfx void @f({PARAMETERS}) {{\n{}\ncall void @llvm.amdgcn.s.sleep(i32 1)\nret void\n}}\ndeclare void @g()", body.concat())).text;
    waits(&functions(&text)[0]).into_values().flatten().map(String::from).collect()
}

#[test]
fn only_a_mark_waits_for_an_asynchronous_load() {
    let read = "%word = load volatile i32, ptr addrspace(3) %to\nfence syncscope(\"workgroup\") release\n";
    let waits = |copy| {
        let text = listing(
            "gfx950",
            &format!("define amdgpu_kernel void @k({PARAMETERS}) {{\n{copy}{read}ret void\n}}"),
        )
        .text;
        text.contains("vmcnt(0)")
    };
    assert_eq!([PLAIN_DMA, DMA].map(waits), [true, false]);
}

#[test]
fn each_stage_has_its_own_marks() {
    let mark = |stages: u32| format!("call void @llvm.amdgcn.asyncmark(i32 {stages})\n");
    let wait = |left: u32, stages: u32| {
        let wait = format!("call void @llvm.amdgcn.wait.asyncmark(i16 {left}, i32 {stages})");
        counts("gfx1250", &[TENSOR, &mark(1), COPY, &mark(2), COPY, &mark(2), &wait])
    };
    assert_eq!(wait(0, 1), ["s_wait_tensorcnt 0x0"]);
    assert_eq!(wait(1, 0), ["s_wait_asynccnt 0x1"]);
    assert_eq!(wait(0, 0), ["s_wait_asynccnt 0x0", "s_wait_tensorcnt 0x0"]);
}

#[test]
fn a_mark_covers_the_copies_of_a_callee() {
    let body = ["call void @g()\n", MARK, "call void @llvm.amdgcn.wait.asyncmark(i16 0)"];
    assert_eq!(counts("gfx1250", &body), ["s_wait_asynccnt 0x0", "s_wait_tensorcnt 0x0"]);
}
