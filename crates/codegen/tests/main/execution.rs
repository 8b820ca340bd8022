//! Our code in the emulator: generated kernels against the host, and programs that they seldom resemble.

use wavefence_core::Launch;
use wavefence_testkit::differential::hold_to_the_host;
use wavefence_testkit::generator::Breadth;
use wavefence_testkit::{FAMILIES, Gpu, NEWER, buffer, words};

#[test]
fn our_code_computes_what_the_host_does() {
    hold_to_the_host(
        0..72,
        &[&FAMILIES[..], &NEWER, &["gfx941"]].concat(),
        4,
        &[Breadth::Integers, Breadth::All, Breadth::All],
        |seed, gpu, ir| {
            let assembly = gpu.compile(ir)?;
            if (seed as usize + assembly.len()).is_multiple_of(4) {
                gpu.assemble(&assembly)?;
            }
            Ok(assembly)
        },
    );
}

fn kernel(functions: &str, body: &str) -> String {
    format!(
        "{functions}
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %mine = getelementptr i32, ptr addrspace(1) %out, i32 %id
          {body}
          store i32 %result, ptr addrspace(1) %mine
          ret void
        }}"
    )
}

/// Word `i` of the buffer starts as `i`, and the first 64 must end as `expected` says.
#[track_caller]
fn assert_computes(ir: &str, expected: impl Fn(u32) -> u32) {
    for gpu in Gpu::all() {
        let output = gpu.output(ir, &Launch::new(1, 64, vec![buffer(0..256)]));
        assert_eq!(
            words(&output).take(64).collect::<Vec<_>>(),
            (0..64).map(&expected).collect::<Vec<_>>(),
            "{gpu}"
        );
    }
}

#[test]
fn a_kernel_has_the_registers_of_a_callee_that_it_does_not_know() {
    let loads: String =
        (0..100).map(|at| format!("%v{at} = load volatile i32, ptr addrspace(1) %p\n")).collect();
    let sums: String = (0..100).map(|at| format!("%s{} = add i32 %s{at}, %v{at}\n", at + 1)).collect();
    let functions = format!(
        "@pointer = addrspace(1) global ptr @sum
        define i32 @sum(ptr addrspace(1) %p, i32 %s0) {{\n{loads}{sums}ret i32 %s100\n}}"
    );
    let body = "%callee = load ptr, ptr addrspace(1) @pointer
        %result = call i32 %callee(ptr addrspace(1) %mine, i32 7)";
    assert_computes(&kernel(&functions, body), |id| 100 * id + 7);
}

#[test]
fn an_index_keeps_its_sign_where_the_access_scales_it() {
    for (ty, bytes) in [("i16", 2), ("i32", 4), ("i64", 8), ("i128", 16)] {
        let body = format!(
            "%group = call i32 @llvm.amdgcn.workgroup.id.x()
            %after = getelementptr i8, ptr addrspace(1) %out, i32 1008
            %low = and i32 %id, 7
            %back = sub i32 %group, %low
            %signed = getelementptr {ty}, ptr addrspace(1) %after, i32 %back
            %each = load {ty}, ptr addrspace(1) %signed, align {bytes}
            %large = sub i32 %group, 2
            %wide = zext i32 %large to i64
            %zero = zext i32 %group to i64
            %far = sub i64 %zero, {}
            %first = getelementptr i8, ptr addrspace(1) %after, i64 %far
            %unsigned = getelementptr {ty}, ptr addrspace(1) %first, i64 %wide
            %all = load {ty}, ptr addrspace(1) %unsigned, align {bytes}, !invariant.load !{{}}
            %again = load volatile {ty}, ptr addrspace(1) %unsigned, align {bytes}
            %two = add {ty} %each, %all
            %sum = add {ty} %two, %again
            %long = zext {ty} %sum to i256
            %result = trunc i256 %long to i32",
            u64::from(bytes) << 32
        );
        let word_at = |byte: u32| if byte.is_multiple_of(4) { byte / 4 } else { 0 };
        let ir = kernel("", &body);
        assert_computes(&ir, |id| word_at(1008 - bytes * (id % 8)) + 2 * word_at(1008 - 2 * bytes));

        let gpu = Gpu::all().into_iter().find(|gpu| gpu.to_string().starts_with("gfx1250")).unwrap();
        let assembly = gpu.compile(&ir).unwrap();
        gpu.assemble(&assembly).unwrap();
        let scaled = assembly.lines().filter(|line| line.contains("scale_offset"));
        let units: Vec<_> = scaled.filter_map(|line| line.trim().split('_').next()).collect();
        let expected = if bytes < 4 { &["global", "global"][..] } else { &["global", "s", "global"] };
        assert_eq!(units, expected, "{assembly}");
    }
}

#[test]
fn the_phis_after_a_switch_keep_what_it_gave_them() {
    let body = "%low = icmp ult i32 %id, 20
          %odd = trunc i32 %id to i1
          %key = urem i32 %id, 3
          switch i32 %key, label %join [ i32 1, label %one  i32 2, label %two ]
        one:
          store volatile i32 0, ptr addrspace(1) %mine
          br label %join
        two:
          br label %join
        join:
          %a = phi i1 [ %low, %entry ], [ true, %one ], [ false, %two ]
          %b = phi i1 [ %odd, %entry ], [ false, %one ], [ %low, %two ]
          %high = select i1 %a, i32 2, i32 0
          %bit = zext i1 %b to i32
          %result = or i32 %high, %bit";
    assert_computes(&kernel("", body), |id| {
        [2 * u32::from(id < 20) + id % 2, 2, u32::from(id < 20)][id as usize % 3]
    });
}

#[test]
fn a_spilled_sgpr_may_be_two_operands() {
    let mut body =
        "%group = call i32 @llvm.amdgcn.workgroup.id.x()\n%s0 = uitofp i32 %id to float\n".to_owned();
    body.extend((0..130u8).map(|at| format!("%n{at} = xor i32 %group, {}\n", f32::from(at).to_bits())));
    body.extend((0..130).map(|at| {
        format!(
            "%f{at} = bitcast i32 %n{at} to float
            %s{} = call float @llvm.fma(float %f{at}, float %f{at}, float %s{at})\n",
            at + 1
        )
    }));
    body += "%result = fptoui float %s130 to i32";
    assert_computes(&kernel("", &body), |id| id + (0..130).map(|at| at * at).sum::<u32>());
}

#[test]
fn lane_masks_are_spilled_to_the_stack_once_the_vgprs_are_full() {
    const MASKS: u32 = 1200;
    let mut body: String = (0..MASKS).map(|at| format!("%c{at} = icmp ult i32 %id, {}\n", at % 67)).collect();
    // They are reloaded with other lanes active than they were spilled with.
    body += "%s0 = and i32 %id, 1\n%odd = icmp ne i32 %s0, 0\nbr i1 %odd, label %sum, label %join\nsum:\n";
    body.extend((0..MASKS).map(|at| {
        format!("%t{at} = add i32 %s{at}, {at}\n%s{} = select i1 %c{at}, i32 %t{at}, i32 %s{at}\n", at + 1)
    }));
    body += &format!("br label %join\njoin:\n%result = phi i32 [ %s{MASKS}, %sum ], [ %id, %entry ]");
    let expected = |id| if id % 2 == 1 { 1 + (0..MASKS).filter(|at| id < at % 67).sum::<u32>() } else { id };
    let (gpu, ir) = (Gpu::new("gfx900", ""), kernel("", &body));
    assert!(gpu.compile(&ir).unwrap().contains("s_mov_b64 exec, -1"));
    let output = gpu.output(&ir, &Launch::new(1, 64, vec![buffer([0; 64])]));
    assert_eq!(words(&output).collect::<Vec<_>>(), (0..64).map(expected).collect::<Vec<_>>());
}

/// The load would wait for the other arm's store, had that arm run.
#[test]
fn a_load_proves_no_translation_on_a_path_where_it_overwrites_nothing() {
    let body = r#"%group = call i32 @llvm.amdgcn.workgroup.id.x()
          %is.first = icmp eq i32 %group, 0
          br i1 %is.first, label %taken, label %other
        taken:
          call void asm sideeffect "global_store_b32 $0, v12, off", "v,~{v12}"(ptr addrspace(1) %mine)
          br label %join
        other:
          call void asm sideeffect "global_store_b32 $0, v13, off", "v,~{v13}"(ptr addrspace(1) %mine)
          br label %join
        join:
          call void asm sideeffect "global_load_b32 v13, $0, off", "v,~{v13}"(ptr addrspace(1) %mine)
          %result = call i32 asm sideeffect "v_mov_b32 v12, 5", "={v12}"()"#;
    let output = Gpu::new("gfx1250", "").output(&kernel("", body), &Launch::new(1, 1, vec![buffer([0])]));
    assert_eq!(words(&output).next(), Some(5));
}

/// The callee mixes its arguments with its work-item's id, and the kernel mixes what comes back.
#[test]
fn our_functions_and_llcs_call_each_other() {
    let types = [
        ("i1", 1),
        ("i8", 8),
        ("<4 x i8>", 32),
        ("<3 x i16>", 48),
        ("<2 x half>", 32),
        ("double", 64),
        ("i128", 128),
    ];
    let types = types.repeat(4);
    let (mut spread, mut mix, mut list) = (String::new(), String::new(), String::new());
    for (at, (ty, bits)) in types.iter().enumerate() {
        spread += &format!(
            "%x{at} = mul i256 %seed, {}
            %n{at} = trunc i256 %x{at} to i{bits}
            %p{at} = bitcast i{bits} %n{at} to {ty}\n",
            0x0123_4567_89ab_cdef_0123_4567_89ab_cdefu128 + 2 * at as u128
        );
        mix += &format!(
            "%n{at} = bitcast {ty} %p{at} to i{bits}
            %w{at} = zext i{bits} %n{at} to i256
            %t{at} = trunc i256 %w{at} to i64
            %m{at} = mul i64 %s{at}, 31
            %s{} = add i64 %m{at}, %t{at}\n",
            at + 1
        );
        list += &format!(", {ty} %p{at}");
    }
    let (result, sum) = ("{ i8, i64, i32 }", format!("%s{}", types.len()));
    let parameters = format!("i32 %group, ptr addrspace(5) byval(i64) %copy{list}");
    let callee = format!(
        "define hidden {result} @f({parameters}) {{
          %s0 = load i64, ptr addrspace(5) %copy
          {mix}
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %ids = add i32 %id, %group
          %r0 = insertvalue {result} poison, i8 %p1, 0
          %r1 = insertvalue {result} %r0, i64 {sum}, 1
          %r2 = insertvalue {result} %r1, i32 %ids, 2
          ret {result} %r2
        }}"
    );
    let body = format!(
        "%copy = alloca i64, addrspace(5)
        store i64 77, ptr addrspace(5) %copy
        %seed = zext i32 %id to i256
        %group = add i32 4, 5
        {spread}
        %r = call {result} @f({parameters})
        %byte = extractvalue {result} %r, 0
        %sum = extractvalue {result} %r, 1
        %ids = extractvalue {result} %r, 2
        %halves = bitcast i64 %sum to <2 x i32>
        %folded = call i32 @llvm.vector.reduce.xor(<2 x i32> %halves)
        %wide = zext i8 %byte to i32
        %both = add i32 %folded, %wide
        %result = add i32 %both, %ids"
    );
    let caller = kernel(&format!("declare hidden {result} @f({parameters})"), &body);
    for gpu in ["gfx803", "gfx942", "gfx1030", "gfx1200"].map(|mcpu| Gpu::new(mcpu, "")) {
        let [callers, callees] =
            [&caller, &callee].map(|ir| [gpu.llc(ir, "-O2").unwrap(), gpu.compile(ir).unwrap()]);
        let run = |caller: usize, callee: usize| {
            let code = callees[callee].split(".Lfunc_end").next().unwrap().replace(".LBB", ".Lcallee");
            gpu.run(&(code + &callers[caller]), &Launch::new(1, 64, vec![buffer(0..64)])).unwrap()
        };
        let expected = run(0, 0);
        assert_eq!([run(0, 1), run(1, 0)], [&*expected; 2], "{gpu}");
    }
}

#[test]
fn lanes_part_at_every_level_of_a_deep_nest() {
    // Each latch counts a step. The lane with that number goes round once, and so passes all latches again.
    const DEPTH: u32 = 60;
    let head = |n: u32| {
        let (inner, latch) = (n + 1, DEPTH - 1 - n);
        format!(
            "%x{inner} = phi i32 [ %x{n}, %h{n} ], [ %y{}, %l{latch} ]\nbr label %h{}\n",
            latch + 1,
            inner + 1
        )
    };
    let latch = |n: u32| {
        let (next, head) = (n + 1, DEPTH - n);
        format!(
            "l{n}:\n%y{next} = add i32 %y{n}, 1\n%c{n} = icmp eq i32 %y{next}, %id
            br i1 %c{n}, label %h{head}, label %l{next}\n"
        )
    };
    let mut body = "br label %h0\nh0:\n%x0 = add i32 0, 0\nbr label %h1\n".to_owned();
    body.extend((0..DEPTH).map(|n| format!("h{}:\n{}", n + 1, head(n))));
    body += &format!("h{}:\n%y0 = add i32 %x{DEPTH}, 0\nbr label %l0\n", DEPTH + 1);
    body.extend((0..DEPTH).map(latch));
    body += &format!("l{DEPTH}:\n%result = add i32 %y{DEPTH}, 0");
    assert_computes(&kernel("", &body), |id| DEPTH + if id <= DEPTH { id } else { 0 });
}
