//! Small kernels as text in and findings out. Each line must have exactly the findings that follow its `;=`.

mod barriers;
mod copies;
mod coverage;
mod emulator;
mod generator;
mod ir;
mod memo;
mod pictures;
mod races;
mod regions;
mod repair;

use wavefence_core::{Report, Request, check};
use wavefence_testkit::waits::request;

/// A kernel with this body, 24 bytes of arguments in `s[0:1]`, and 4 KiB of LDS. `metadata` has its other YAML keys.
fn kernel_with(metadata: &str, body: &str) -> String {
    format!(
        ".type k,@function\nk:{body}\n  s_endpgm\n.rodata\n.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 4096\n  .amdhsa_kernarg_size 24\n  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 32\n  .amdhsa_next_free_sgpr 48\n.end_amdhsa_kernel
.amdgpu_metadata\namdhsa.kernels:\n  - .name: k\n    {metadata}\n.end_amdgpu_metadata\n"
    )
}

/// The same, for a workgroup of so many work-items.
fn kernel(items: u32, body: &str) -> String {
    kernel_with(&format!(".reqd_workgroup_size: [{items}, 1, 1]"), body)
}

#[track_caller]
fn checked(request: &Request) -> Report {
    let report = check(request);
    assert!(!report.has_errors(), "{:#?}\n{}", report.diagnostics, request.source);
    report
}

/// `race`, `vmcnt(1)` for a missing wait, `maybe` before a possible one, and `idle barrier`. Wait states are not compared.
#[track_caller]
fn expect(target: &str, text: &str) -> Report {
    let notes = text
        .lines()
        .zip(1..)
        .filter_map(|(line, number)| Some((number, line.split_once(";=")?.1.trim().to_owned())));
    let mut request = request(target, text);
    request.options.hints = text.contains("idle barrier") || text.contains("; needed");
    let report = checked(&request);
    let found = report.findings.iter().filter(|it| it.ignored.is_none()).filter_map(|finding| {
        let wait = format!("{}({})", finding.counter.as_deref().unwrap_or(""), finding.count.unwrap_or(0));
        let note = match finding.kind.name() {
            "lds-race" => "race".to_owned(),
            "possible-lds-race" => "maybe race".to_owned(),
            "missing-wait" => wait,
            "possible-missing-wait" => format!("maybe {wait}"),
            "redundant-barrier" => "idle barrier".to_owned(),
            _ => return None,
        };
        Some((finding.line, note))
    });
    assert_eq!(found.collect::<Vec<_>>(), notes.collect::<Vec<_>>(), "on {target}:\n{text}\n{report:#?}");
    report
}

/// The kernel must be clean with `sound` in the place of `@`, and have the findings that `faulty` names with that.
#[track_caller]
fn expect_both(target: &str, text: &str, sound: &str, faulty: &str) {
    let unmarked =
        text.lines().map(|line| line.split(";=").next().unwrap_or(line)).collect::<Vec<_>>().join("\n");
    expect(target, &unmarked.replace(" @", &format!(" {sound}")));
    expect(target, &text.replace(" @", &format!(" {faulty}")));
}
