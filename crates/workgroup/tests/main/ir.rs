//! `check` on IR.

use wavefence_testkit::waits::request;

use crate::checked;

pub fn exchange(between: &str) -> String {
    format!(
        "@tile = internal addrspace(3) global [128 x i32] poison
define amdgpu_kernel void @k(ptr addrspace(1) %out) !reqd_work_group_size !0 {{
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %t
  store i32 %t, ptr addrspace(3) %own
  {between}
  %u = xor i32 %t, 64
  %other = getelementptr i32, ptr addrspace(3) @tile, i32 %u
  %x = load i32, ptr addrspace(3) %other
  store i32 %x, ptr addrspace(1) %out
  ret void
}}
!0 = !{{i32 128, i32 1, i32 1}}
"
    )
}

#[test]
fn findings_stand_at_the_lines_of_the_ir() {
    let barrier = "call void @llvm.amdgcn.s.barrier()";
    let fenced = format!(
        "fence syncscope(\"workgroup\") release\n  {barrier}\n  fence syncscope(\"workgroup\") acquire"
    );
    for target in ["gfx90a", "gfx1100", "gfx1250"] {
        let found = |between: &str| {
            let report = checked(&request(target, &exchange(between)));
            report.findings.iter().map(|it| (it.kind.name(), it.line, it.producer_line)).collect::<Vec<_>>()
        };
        assert_eq!(found(""), [("lds-race", 9, Some(5))], "{target}");
        assert_eq!(found(barrier), [("missing-wait", 6, Some(5))], "{target}");
        assert_eq!(found(&fenced), [], "{target}");
    }
}
