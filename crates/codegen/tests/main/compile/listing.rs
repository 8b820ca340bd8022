//! What a listing must be, whatever its code.

use wavefence_core::{FindingKind, Language, ReasonKind};
use wavefence_testkit::Gpu;

use super::{functions, listing};

const PUBLISH: &str = "define amdgpu_kernel void @publish(ptr addrspace(1) %data, ptr addrspace(1) %flag) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %old = load i32, ptr addrspace(1) %own
  %new = add i32 %old, 1
  store i32 %new, ptr addrspace(1) %own
  %seen = atomicrmw add ptr addrspace(1) %flag, i32 1 acq_rel
  store volatile i32 %seen, ptr addrspace(1) %own
  ret void
}
";

#[test]
fn every_processor_gives_code_that_assembles_and_checks_clean() {
    for processor in wavefence_isa::Processor::all() {
        let gpu = Gpu::new(processor.name(), "");
        let text = gpu.compile(PUBLISH).unwrap();
        gpu.assemble(&text).unwrap_or_else(|why| panic!("{gpu}: {why}"));
        let mut report = wavefence_core::check(&gpu.request(&text));
        // The text does not show that these flat addresses are global.
        report
            .findings
            .retain(|it| it.kind != FindingKind::PossibleMissingWait || !text.contains("flat_load"));
        assert_eq!((report.findings, report.diagnostics), (vec![], vec![]), "{gpu}\n{text}");
    }
}

#[test]
fn every_wait_and_cache_operation_has_a_reason() {
    for gpu in Gpu::all() {
        let listing = listing(&gpu.mcpu, PUBLISH);
        assert_eq!(listing.source_lines.len(), listing.text.lines().count());
        let is_added = |line: &str| {
            ["s_wait", "s_nop", "inv", "_wb", " sc1", "scope:"].iter().any(|part| line.contains(part))
        };
        for (line, number) in listing.text.lines().zip(1..).filter(|(line, _)| is_added(line)) {
            assert!(listing.reasons.iter().any(|reason| reason.line == number), "{gpu}: {line}");
        }
    }
}

#[test]
fn a_reason_leads_to_its_producer_and_its_source() {
    let listing = listing("gfx900", PUBLISH);
    let line = |number: u32| listing.text.lines().nth(number as usize - 1).unwrap().trim();
    let wait = listing.reasons.iter().find(|reason| reason.text.contains("loaded by line 4")).unwrap();
    assert_eq!((line(wait.line), wait.source_line), ("s_waitcnt vmcnt(0)", Some(4)));
    assert!(line(wait.producer_line.unwrap()).starts_with("global_load_dword"));
    assert_eq!(listing.source_lines[wait.line as usize - 1], 5);

    let invalidate = listing.reasons.iter().find(|reason| reason.kind == ReasonKind::Cache).unwrap();
    assert_eq!(invalidate.text, "acquire at system scope: drop stale lines from this CU's L1");
    assert_eq!((line(invalidate.line), invalidate.source_line), ("buffer_wbinvl1_vol", Some(7)));
}

#[test]
fn the_text_is_the_same_without_reasons() {
    let mut request = Gpu::new("gfx1250", "").request(PUBLISH);
    request.options.language = Some(Language::Ir);
    let [plain, explained] = [wavefence_core::compile(&request), wavefence_core::analyze(&request)]
        .map(|report| report.listing.unwrap());
    assert_eq!((plain.text, plain.reasons), (explained.text, vec![]));
}

#[test]
fn a_fence_with_no_code_says_why() {
    let listing = listing(
        "gfx942",
        "define amdgpu_kernel void @k() {\n fence syncscope(\"wavefront\") seq_cst\n ret void\n}",
    );
    assert_eq!(functions(&listing.text), [["s_endpgm"]]);
    assert!(
        listing.reasons[0]
            .text
            .starts_with("seq_cst at wavefront scope: one wave sees its own accesses in order")
    );
}

#[test]
fn any_name_survives_the_assembler() {
    let names = [
        "a b",
        "9lives",
        "y",
        "null",
        "semi;colon",
        "q\\22uote",
        "back\\5Cslash",
        "\\C3\\A9",
        "x//y",
        "a: b",
        "#",
        "$",
    ];
    let kernel = |name| {
        format!(
            "define amdgpu_kernel void @\"{name}\"(i32 %\"{name}\") {{\n br label %\"to {name}\"\n\"to {name}\":\n ret void\n}}\n"
        )
    };
    let gpu = Gpu::new("gfx1100", "");
    gpu.assemble(&gpu.compile(&names.map(kernel).concat()).unwrap()).unwrap();
}

#[test]
fn variables_get_their_bytes() {
    let ir = "@t = addrspace(4) constant { i8, <2 x i16>, ptr addrspace(1), i24 } { i8 1, <2 x i16> <i16 0, i16 -1>,
                ptr addrspace(1) getelementptr ([4 x i32], ptr addrspace(1) @z, i64 0, i64 3), i24 258 }
              @z = internal addrspace(1) global [4 x i32] zeroinitializer";
    let text = listing("gfx900", ir).text;
    let data = "t:\n\t.byte\t0x1\n\t.zero\t5\n\t.short\t0xffff\n\t.quad\tz+12\n\t.byte\t0x2\n\t.byte\t0x1\n\t.byte\t0x0\n\t.zero\t5\n";
    assert!(text.contains(data) && text.contains("z:\n\t.zero\t16\n"), "{text}");
    Gpu::new("gfx900", "").assemble(&text).unwrap();
}

#[test]
fn hidden_arguments_lie_where_llc_puts_them() {
    let hidden = |text: &str| -> Vec<String> {
        let lines: Vec<_> = text.lines().map(|line| line.split_whitespace().last().unwrap_or("")).collect();
        let rows =
            lines.windows(3).filter(|row| row[2].starts_with("hidden_") && !row[2].contains("dynamic_lds"));
        rows.map(|row| row.join(" ")).collect()
    };
    for (version, prints) in [(400, false), (400, true), (500, true), (600, false)] {
        let ir = format!(
            "declare hidden void @elsewhere()
             define amdgpu_kernel void @k(i16 %short) {{ call void @elsewhere() ret void }}
             !llvm.module.flags = !{{!0}}
             !0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}}}
             !1 = !{{!\"1:1:4:%d;\\5Cn\"}}\n"
        ) + if prints { "!llvm.printf.fmts = !{!1}" } else { "" };
        let gpu = Gpu::new("gfx803", "");
        let (ours, theirs) = (gpu.compile(&ir).unwrap(), gpu.llc(&ir, "-O2").unwrap());
        gpu.assemble(&ours).unwrap();
        assert!(hidden(&ours).len() >= 7 && ours.contains("\t.hidden\telsewhere"));
        assert_eq!(hidden(&ours), hidden(&theirs), "version {version}");
    }
}

#[test]
fn a_wait_on_two_counters_gives_its_reason_once() {
    let listing = listing(
        "gfx90a",
        "define void @f(ptr %p) {\n%v = load i32, ptr %p\nstore i32 %v, ptr %p\nret void }",
    );
    assert_eq!(
        listing.reasons.iter().filter(|reason| reason.source_line == Some(2)).count(),
        1,
        "{:?}",
        listing.reasons
    );
}

#[test]
fn an_index_is_scaled_where_llc_24_scales_it() {
    let scaled = |assembly: &str| -> Vec<String> {
        let lines = assembly.lines().filter(|line| line.contains("scale_offset"));
        let words = lines.flat_map(str::split_whitespace);
        words.filter(|word| word.contains('_') || word.contains("offset:")).map(str::to_owned).collect()
    };
    for (ty, offset) in [("i16", 6), ("i32", 0), ("i32", 64), ("<2 x i32>", 8), ("<4 x i32>", 0)] {
        let ir = format!(
            "define amdgpu_ps void @f(ptr addrspace(4) inreg %from, i32 inreg %i, ptr addrspace(1) inreg %to, i32 %j) {{
              %wide = zext i32 %i to i64
              %element = getelementptr {ty}, ptr addrspace(4) %from, i64 %wide
              %source = getelementptr i8, ptr addrspace(4) %element, i64 {offset}
              %value = load {ty}, ptr addrspace(4) %source
              %place = getelementptr {ty}, ptr addrspace(1) %to, i32 %j
              %target = getelementptr i8, ptr addrspace(1) %place, i64 -{offset}
              store {ty} %value, ptr addrspace(1) %target
              ret void
            }}"
        );
        for mcpu in ["gfx1200", "gfx1250", "gfx1310"] {
            let gpu = wavefence_testkit::Gpu::new(mcpu, "");
            let theirs = scaled(&gpu.llc_24(&ir, &["-mtriple=amdgcn-amd-amdpal"]).unwrap());
            assert_eq!(theirs.is_empty(), mcpu == "gfx1200");
            assert_eq!(scaled(&gpu.compile(&ir).unwrap()), theirs, "{mcpu}\n{ir}");
        }
    }
}
