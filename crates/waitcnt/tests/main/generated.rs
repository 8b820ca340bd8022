//! LLVM 24's `si-insert-waitcnts` as the judge of generated kernels: each wait, on each counter, must be llc's.

use enumset::EnumSet;
use wavefence_isa::{Counter, Counter::*, Target, Wait};
use wavefence_machine::{Function, InstId, Program};
use wavefence_testkit::generator::Random;
use wavefence_testkit::mir;
use wavefence_waitcnt::{Addition, Inserter, Request};

const KERNELS: u64 = 150;

/// Stands where the memory model asks for a wait on stores. llc is given a soft wait before it.
const FENCE: &str = "S_SLEEP 1";

// `D` and `A` stand for random VGPRs, and `X` for a random SGPR.
const COMMON: &[&str] = &[
    "{D} = V_ADD_F32_e32 {X}, {A}",
    "{D} = V_MOV_B32_e32 {A}",
    "{X} = S_MOV_B32 {X}",
    "{X} = S_LOAD_DWORD_IMM s[0:1], 0, 0",
    "{D} = BUFFER_LOAD_DWORD_OFFSET s[0:3], 0, 0, 0, 0",
    "{D} = BUFFER_LOAD_DWORD_OFFEN {A}, s[0:3], 0, 0, 0, 0",
    "BUFFER_STORE_DWORD_OFFSET {A}, s[0:3], 0, 0, 0, 0",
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

struct Family {
    targets: &'static [&'static str],
    statements: &'static [&'static [&'static str]],
    soft_wait: &'static str,
    /// Those that llc must be seen to wait on.
    counters: &'static [Counter],
}

const FAMILIES: &[Family] = &[
    Family {
        targets: &["gfx600"],
        statements: &[COMMON, LDS_WITH_M0, EXPORTS],
        soft_wait: "S_WAITCNT_soft 3952",
        counters: &[Vm, Lgkm, Exp],
    },
    Family {
        targets: &["gfx700", "gfx803", "gfx900"],
        statements: &[COMMON, LDS_WITH_M0, FLAT, EXPORTS],
        soft_wait: "S_WAITCNT_soft 3952",
        counters: &[Vm, Lgkm, Exp],
    },
    Family {
        targets: &["gfx90a", "gfx942"],
        statements: &[COMMON, LDS, FLAT],
        soft_wait: "S_WAITCNT_soft 3952",
        counters: &[Vm, Lgkm],
    },
    Family {
        targets: &["gfx1010", "gfx1030", "gfx1100"],
        statements: &[COMMON, LDS, FLAT, EXPORTS],
        soft_wait: "S_WAITCNT_VSCNT_soft undef $sgpr_null, 0",
        counters: &[Vm, Lgkm, Exp, Vs],
    },
    Family {
        targets: &["gfx1200"],
        statements: &[COMMON, LDS, FLAT, EXPORTS, IMAGES],
        soft_wait: "S_WAIT_STORECNT_soft 0",
        counters: &[Load, Store, Ds, Km, Exp, Sample, Bvh],
    },
    Family {
        targets: &["gfx1250"],
        statements: &[COMMON, LDS, FLAT],
        soft_wait: "S_WAIT_STORECNT_soft 0",
        counters: &[Load, Store, Ds, Km, X],
    },
];

/// Four blocks, of which each may skip the next one or repeat itself.
fn kernel(seed: u64, statements: &[&str]) -> String {
    let mut random = Random(seed);
    // With few kinds of statement in one kernel, counts above 0 are common.
    let palette: Vec<_> = (0..5).map(|_| random.pick(statements)).chain([statements[0]]).collect();
    let mut body = String::new();
    for block in 1..=4 {
        body += &format!("bb.{block}:;");
        for _ in 0..=random.below(8) {
            body += &(random.pick(&palette))
                .replace("{D}", &format!("v{}", random.below(8)))
                .replace("{A}", &format!("v{}", random.below(8)))
                .replace("{X}", &format!("s{}", 8 + random.below(4)));
            body += ";";
        }
        if random.one_in(2) {
            let to = if random.one_in(3) { block } else { (block + 2).min(5) };
            body += &format!("S_CBRANCH_SCC1 %bb.{to}, implicit $scc;");
        }
    }
    body + "bb.5:"
}

fn read(target: &Target, text: &str) -> Program {
    let parsed = wavefence_asm::read(text, target);
    assert!(!parsed.diagnostics.iter().any(|it| it.is_error()), "{:#?}", parsed.diagnostics);
    parsed.program
}

/// Each instruction that is no wait, with all that is waited for just before it.
fn waits(program: &Program, function: &Function, added: impl Fn(InstId) -> Wait) -> Vec<(String, Wait)> {
    let (mut lines, mut before) = (Vec::new(), Wait::default());
    for id in function.ids() {
        let inst = program.instruction(id).unwrap();
        before.merge(&added(id));
        match inst.form.wait(inst.operands, &program.target) {
            Some(wait) => before.merge(&wait),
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
fn each_wait_is_the_one_that_llc_inserts() {
    let mut differences = Vec::new();
    for (family, name) in
        FAMILIES.iter().flat_map(|family| family.targets.iter().map(move |name| (family, name)))
    {
        let target = Target::parse(name, "amdgcn-amd-amdhsa", "").unwrap();
        let bodies: Vec<_> = (0..KERNELS).map(|seed| kernel(seed, &family.statements.concat())).collect();
        let fenced = bodies.iter().map(|body| body.replace(FENCE, &format!("{};{FENCE}", family.soft_wait)));
        let waited = mir::llc(name, "-run-pass=si-insert-waitcnts", &mir::functions(fenced));
        let reference = read(&target, &mir::print(name, &waited));
        let bare = read(&target, &mir::print(name, &mir::functions(&bodies)));
        assert_eq!([bare.functions.len(), reference.functions.len()], [bodies.len(); 2], "on {name}");

        let wait = Wait::on(target.store_counter(), 0);
        let fences = bare.ids().filter(|&id| bare.instruction_text(id).eq_ignore_ascii_case(FENCE));
        let requests: Vec<_> =
            fences.map(|before| Request { before, wait, lds_dma: false, marking: None, tag: 0 }).collect();
        let mut inserted = vec![Wait::default(); bare.len()];
        for insertion in &Inserter::new(&target).run(&bare, &requests).unwrap().insertions {
            if let Addition::Wait(line) = &insertion.addition {
                inserted[insertion.before.index()].merge(&line.covers);
            }
        }

        let mut seen = EnumSet::new();
        for (function, theirs) in bare.functions.iter().zip(&reference.functions) {
            let ours = waits(&bare, function, |id| inserted[id.index()]);
            let theirs = waits(&reference, theirs, |_| Wait::default());
            // The first instruction has the drain of a function's entry.
            seen.extend(theirs[1..].iter().flat_map(|(_, wait)| wait.counters()));
            if ours != theirs {
                differences.push(format!("on {name}\nours:\n{}llc:\n{}", listing(&ours), listing(&theirs)));
            }
        }
        assert_eq!(seen, family.counters.iter().copied().collect::<EnumSet<_>>(), "on {name}");
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
}
