//! LLVM 24's `si-insert-waitcnts` as the judge of generated kernels, on every counter.
//!
//! In a kernel with no loop, each wait must be llc's. In a loop llc keeps the waits of its earlier visits, though the
//! fixed point may not need them. So there it is given our waits, and must find none to add.

use enumset::EnumSet;
use wavefence_isa::{Class, Counter, Counter::*, Event, Target, Wait, WaitLine};
use wavefence_machine::{AccessFacts, Function, FunctionKind, InstId, Program};
use wavefence_testkit::generator::Random;
use wavefence_testkit::mir;
use wavefence_waitcnt::{Addition, Inserter, Marking, Request};

const KERNELS: u64 = 100;

/// Stands where the memory model asks for a wait on stores. llc is given a soft wait before it.
const FENCE: &str = "S_SLEEP 1";
/// These stand for `asyncmark` and for a `wait.asyncmark` that leaves one mark.
const MARK: &str = "S_SLEEP 2";
const MARK_WAIT: &str = "S_SLEEP 3";
const EXPERT_MODE: &str = "S_SETREG_IMM32_B32 2, 2074, implicit-def $mode, implicit $mode";

// `D` and `A` stand for random VGPRs, and `X` for a random SGPR.
const COMMON: &[&str] = &[
    "{D} = V_ADD_F32_e32 {X}, {A}",
    "{D} = V_MOV_B32_e32 {A}",
    "{X} = S_MOV_B32 {X}",
    "{X} = S_LOAD_DWORD_IMM s[0:1], 0, 0",
    "{D} = BUFFER_LOAD_DWORD_OFFSET s[0:3], s24, 0, 0, 0",
    "{D} = BUFFER_LOAD_DWORD_OFFEN {A}, s[0:3], s24, 0, 0, 0",
    "BUFFER_STORE_DWORD_OFFSET {A}, s[0:3], s24, 0, 0, 0",
    FENCE,
];
const LDS_WITH_M0: &[&str] =
    &["{D} = DS_READ_B32 v40, 0, 0, implicit $m0", "DS_WRITE_B32 v40, {A}, 0, 0, implicit $m0"];
const LDS: &[&str] = &["{D} = DS_READ_B32_gfx9 v40, 0, 0", "DS_WRITE_B32_gfx9 v40, {A}, 0, 0"];
const FLAT: &[&str] = &[
    "{D} = FLAT_LOAD_DWORD v[40:41], 0, 0, implicit $flat_scr",
    "FLAT_STORE_DWORD v[40:41], {A}, 0, 0, implicit $flat_scr",
];
const EXPORTS: &[&str] = &["EXP 0, {A}, v40, v40, v40, 0, 0, 15", "EXP 12, {A}, v40, v40, v40, 0, 0, 15"];
const IMAGES: &[&str] = &[
    "{D} = IMAGE_SAMPLE_V1_V1_gfx12 v40, s[16:23], s[0:3], 1, 0, 0, 0, 0, 0, 0, 0, 0",
    "v[4:7] = IMAGE_BVH_INTERSECT_RAY_gfx12 v40, v41, v[42:44], v[45:47], v[48:50], s[0:3], 0",
];
const ARITHMETIC_AND_STORES: &[&str] = &[
    "{D} = V_ADD_F32_e32 {X}, {A}",
    "{D} = V_RCP_F32_e32 {A}",
    "BUFFER_STORE_DWORD_OFFSET {A}, s[0:3], s24, 0, 0, 0",
    "DS_WRITE_B32_gfx9 v40, {A}, 0, 0",
];
const COPIES: &[&str] = &[
    "GLOBAL_LOAD_ASYNC_TO_LDS_B32 v40, v[42:43], 0, 0, implicit-def $asynccnt, implicit $asynccnt",
    "TENSOR_LOAD_TO_LDS_d2 s[0:3], s[16:23], 0, 0, implicit-def $tensorcnt, implicit $tensorcnt",
    MARK,
    MARK_WAIT,
];

struct Family {
    targets: &'static [&'static str],
    statements: &'static [&'static [&'static str]],
    soft_wait: &'static str,
    /// Those that llc must be seen to wait on.
    counters: &'static [Counter],
    /// Our waits are known to be stricter at times, so llc is only asked whether they are enough.
    may_be_stricter: bool,
}

const FAMILIES: &[Family] = &[
    Family {
        targets: &["gfx600"],
        statements: &[COMMON, LDS_WITH_M0],
        soft_wait: "S_WAITCNT_soft 3952",
        counters: &[Vm, Lgkm, Exp],
        may_be_stricter: false,
    },
    Family {
        targets: &["gfx700", "gfx803", "gfx900"],
        statements: &[COMMON, LDS_WITH_M0, FLAT, EXPORTS],
        soft_wait: "S_WAITCNT_soft 3952",
        counters: &[Vm, Lgkm, Exp],
        may_be_stricter: false,
    },
    Family {
        targets: &["gfx90a", "gfx942"],
        statements: &[COMMON, LDS, FLAT],
        soft_wait: "S_WAITCNT_soft 3952",
        counters: &[Vm, Lgkm],
        may_be_stricter: false,
    },
    Family {
        targets: &["gfx1010", "gfx1030", "gfx1100"],
        statements: &[COMMON, LDS, FLAT, EXPORTS],
        soft_wait: "S_WAITCNT_VSCNT_soft undef $sgpr_null, 0",
        counters: &[Vm, Lgkm, Exp, Vs],
        may_be_stricter: false,
    },
    Family {
        targets: &["gfx1200"],
        statements: &[COMMON, LDS, FLAT, EXPORTS, IMAGES],
        soft_wait: "S_WAIT_STORECNT_soft 0",
        counters: &[Load, Store, Ds, Km, Exp, Sample, Bvh],
        may_be_stricter: false,
    },
    Family {
        targets: &["gfx1250"],
        statements: &[COMMON, LDS, FLAT],
        soft_wait: "S_WAIT_STORECNT_soft 0",
        counters: &[Load, Store, Ds, Km, X],
        may_be_stricter: false,
    },
    Family {
        targets: &["gfx1250"],
        statements: &[COPIES],
        soft_wait: "",
        counters: &[Async, Tensor],
        may_be_stricter: false,
    },
    // Expert mode, with no load: llc removes a wait on vm_vsrc that stands beside one for a load, even one of ours.
    Family {
        targets: &["gfx1200"],
        statements: &[ARITHMETIC_AND_STORES],
        soft_wait: "",
        counters: &[VaVdst, VmVsrc],
        may_be_stricter: false,
    },
    // llc takes any seven later operations on expcnt to prove one done, and we only seven of its own kind.
    Family {
        targets: &["gfx600"],
        statements: &[COMMON, LDS_WITH_M0, EXPORTS],
        soft_wait: "S_WAITCNT_soft 3952",
        counters: &[Vm, Lgkm, Exp],
        may_be_stricter: true,
    },
];

impl Family {
    fn is_in_expert_mode(&self) -> bool {
        self.counters.contains(&VaVdst)
    }

    /// Four blocks, of which each may skip the next one or, with `has_loops`, repeat itself.
    fn kernel(&self, seed: u64, has_loops: bool) -> Vec<String> {
        let (mut random, statements) = (Random(seed), self.statements.concat());
        // With few kinds of statement in one kernel, counts above 0 are common.
        let palette: Vec<_> = (0..5).map(|_| random.pick(&statements)).chain([statements[0]]).collect();
        let mut body = Vec::from_iter(self.is_in_expert_mode().then(|| EXPERT_MODE.to_owned()));
        body.push("s8 = S_MOV_B32 0".into());
        // llc hoists waits into a loop's preheader for speed. No loop has one, since every block before it branches.
        body.extend(has_loops.then(|| "S_CBRANCH_SCC1 %bb.2, implicit $scc".to_owned()));
        for block in 1..=4 {
            body.push(format!("bb.{block}:"));
            for _ in 0..=random.below(8) {
                let statement = (random.pick(&palette))
                    .replace("{D}", &format!("v{}", random.below(8)))
                    .replace("{A}", &format!("v{}", random.below(8)));
                body.push(statement.replace("{X}", &format!("s{}", 8 + random.below(4))));
            }
            if has_loops || random.one_in(2) {
                let to = if has_loops && !random.one_in(3) { block } else { (block + 2).min(5) };
                body.push(format!("S_CBRANCH_SCC1 %bb.{to}, implicit $scc"));
            }
        }
        body.push("bb.5:".into());
        body
    }

    /// A statement, after what it stands for.
    fn for_llc(&self, statement: &str) -> String {
        match statement {
            FENCE => format!("{};{FENCE}", self.soft_wait),
            MARK => format!("ASYNCMARK;{MARK}"),
            MARK_WAIT => format!("WAIT_ASYNCMARK 1;{MARK_WAIT}"),
            _ => statement.into(),
        }
    }
}

/// Our waits before each instruction.
fn insert_waits(program: &mut Program) -> Vec<Vec<WaitLine>> {
    let mut requests = Vec::new();
    for id in program.ids() {
        program
            .set_facts(id, AccessFacts { stage: is_copy(program, id).then_some(0), ..AccessFacts::UNKNOWN });
        let (wait, marking) = match &*program.instruction_text(id).to_uppercase() {
            FENCE => (Wait::on(program.target.store_counter(), 0), None),
            MARK => (Wait::default(), Some(Marking::Mark { stages: 1 })),
            MARK_WAIT => (Wait::default(), Some(Marking::Wait { left: 1, stages: 1 })),
            _ => continue,
        };
        requests.push(Request { before: id, wait, lds_dma: false, marking, tag: 0 });
    }
    let mut lines = vec![Vec::new(); program.len()];
    for insertion in &Inserter::new(&program.target).run(program, &requests).unwrap().insertions {
        if let Addition::Wait(line) = insertion.addition {
            lines[insertion.before.index()].push(line);
        }
    }
    lines
}

fn is_copy(program: &Program, id: InstId) -> bool {
    matches!(program.form(id).unwrap().usual_event(), Some(Event::AsyncLoad | Event::TensorLoad))
}

fn wait_statement(line: &WaitLine) -> String {
    let name = line.form.opcode().name().replace("s_wait_alu", "s_waitcnt_depctr").to_uppercase();
    let register = if line.form.slots().len() == 2 { "undef $sgpr_null, " } else { "" };
    let counted = (line.covers.counters() & (Async | Tensor)).iter().map(Counter::name);
    let implicit: String = counted.map(|name| format!(", implicit-def ${name}, implicit ${name}")).collect();
    format!("{name} {register}{}{implicit};", line.immediate)
}

fn read(target: &Target, text: &str) -> Program {
    let mut parsed = wavefence_asm::read(text, target);
    assert!(!parsed.diagnostics.iter().any(|it| it.is_error()), "{:#?}", parsed.diagnostics);
    // llc takes a function of machine IR to be callable, and its text does not say so.
    parsed.program.functions.iter_mut().for_each(|function| function.kind = FunctionKind::Callable);
    parsed.program
}

/// Each instruction that is no wait, with all that is waited for just before it.
fn waits(program: &Program, function: &Function, added: &[Vec<WaitLine>]) -> Vec<(String, Wait)> {
    let (mut lines, mut before) = (Vec::new(), Wait::default());
    for id in function.ids() {
        let inst = program.instruction(id).unwrap();
        added.get(id.index()).into_iter().flatten().for_each(|line| before.merge(&line.covers));
        match inst.form.wait(inst.operands, &program.target) {
            Some(wait) => before.merge(&wait),
            // llc turns on expert mode once more.
            None if inst.form.is(Class::SetRegister) => {}
            None => lines.push((program.instruction_text(id), std::mem::take(&mut before))),
        }
    }
    lines
}

fn listing(lines: &[(String, Wait)]) -> String {
    let count = |(counter, count): (Counter, u8)| format!("{}({count}) ", counter.name());
    lines
        .iter()
        .map(|(text, wait)| format!("{}{text}\n", wait.iter().map(count).collect::<String>()))
        .collect()
}

#[test]
fn each_wait_is_as_llc_has_it() {
    let mut differences = Vec::new();
    for (family, name) in
        FAMILIES.iter().flat_map(|family| family.targets.iter().map(move |name| (family, name)))
    {
        let target = Target::parse(name, "amdgcn-amd-amdhsa", "").unwrap();
        let has_loops = |seed| seed % 2 == 1;
        let kernels: Vec<_> = (0..KERNELS).map(|seed| family.kernel(seed, has_loops(seed))).collect();
        let mut bare =
            read(&target, &mir::print(name, &mir::functions(kernels.iter().map(|it| it.join(";")))));
        let inserted = insert_waits(&mut bare);

        let for_llc = (0..).zip(&kernels).zip(&bare.functions).map(|((seed, kernel), function)| {
            let mut ours = function.ids().map(|id| &inserted[id.index()]);
            let mut body = String::new();
            for statement in kernel {
                if (has_loops(seed) || family.may_be_stricter) && !statement.ends_with(':') {
                    body.extend(ours.next().unwrap().iter().map(wait_statement));
                }
                body += &(family.for_llc(statement) + ";");
            }
            body
        });
        let passes = format!(
            "-run-pass=si-insert-waitcnts -amdgpu-expert-scheduling-mode={}",
            family.is_in_expert_mode()
        );
        let reference = read(&target, &mir::print(name, &mir::llc(name, &passes, &mir::functions(for_llc))));
        assert_eq!([bare.functions.len(), reference.functions.len()], [kernels.len(); 2], "on {name}");

        let mut seen = EnumSet::new();
        for ((seed, function), theirs) in (0..).zip(&bare.functions).zip(&reference.functions) {
            let (ours, theirs) = (waits(&bare, function, &inserted), waits(&reference, theirs, &[]));
            // The first instruction has the drain of a function's entry.
            seen.extend(
                theirs[1..].iter().filter(|_| !has_loops(seed)).flat_map(|(_, wait)| wait.counters()),
            );
            if ours != theirs {
                differences.push(format!("on {name}\nours:\n{}llc:\n{}", listing(&ours), listing(&theirs)));
            }
        }
        assert_eq!(seen, family.counters.iter().copied().collect::<EnumSet<_>>(), "on {name}");
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
}
