use wavefence_core::Launch;
use wavefence_testkit::{Gpu, buffer, words};

#[test]
fn rounding_is_set_and_read_as_llc_numbers_it() {
    let numbers: Vec<u32> = (0..4).chain(8..20).collect();
    let ir = r#"define amdgpu_kernel void @k(ptr addrspace(1) %out) strictfp {
      %group = call i32 @llvm.amdgcn.workgroup.id.x()
      %at = getelementptr <2 x i32>, ptr addrspace(1) %out, i32 %group
      %number = load i32, ptr addrspace(1) %at
      call void @llvm.set.rounding(i32 %number)
      %read = call i32 @llvm.get.rounding()
      %mode = call i32 @llvm.amdgcn.s.getreg(i32 6145)
      %one = insertelement <2 x i32> poison, i32 %read, i32 0
      %both = insertelement <2 x i32> %one, i32 %mode, i32 1
      store <2 x i32> %both, ptr addrspace(1) %at
      ret void
    }"#;
    let launch = Launch::new(16, 1, vec![buffer(numbers.iter().flat_map(|&number| [number, 0]))]);
    for mcpu in ["gfx700", "gfx942", "gfx1200"] {
        let output = Gpu::new(mcpu, "").output_like_llc(ir, &launch);
        assert_eq!(words(&output).step_by(2).collect::<Vec<_>>(), numbers);
    }
}

#[test]
fn what_the_hardware_lacks_is_refused_by_name() {
    let refusal = |ty: &str, body: &str| {
        let ir = format!("define {ty} @f({ty} %x) {{\n%r = {body}\nret {ty} %r\n}}");
        Gpu::new("gfx942", "").compile(&ir).unwrap_err()
    };
    assert!(refusal("double", "call double @llvm.sin(double %x)").contains("`__ocml_sin_f64`"));
    assert!(refusal("fp128", "fadd fp128 %x, %x").contains("no arithmetic on `fp128`"));
    let strict = r#"(float %x, float %x, metadata !"round.upward", metadata !"fpexcept.strict")"#;
    let divide = format!("call float @llvm.experimental.constrained.fdiv.f32{strict}");
    assert!(refusal("float", &divide).contains("`round.upward`"));
}
