; What LLVM 23 and 24 added to the language.

target triple = "amdgpu9.42-amd-amdhsa"

module asm(target_features: "+gfx9-insts")
    "s_nop 0"
    "s_nop 1"

@text = addrspace(1) constant [2 x b8] c"ab"
@wide = addrspace(1) global b128 -2
@nulls = addrspace(1) global <2 x ptr> splat (ptr null)
@barrier = internal addrspace(15) global target("amdgcn.named.barrier", 0) poison

declare nonnull ptr @sink(ptr dead_on_return(4) nofreeobj, b8)

define float @floats(float %x, half %h, i32 %n) denormal_fpenv(ieee, float: preservesign|dynamic) prefalign(16) {
  %a = fadd float %x, 0.1
  %b = fmul float %a, f0x3FB8AA3B
  %c = fsub float %b, -0x1.8p+3
  %d = fcmp olt float %c, +inf
  %e = select i1 %d, half +snan(0x3), half -qnan
  %f = uitofp nnan nneg i32 %n to float
  %g = sitofp fast i32 %n to float
  %v = fadd <2 x double> splat (double -nan(0x7)), <double 1.0e-310, double f0x0000000000000001>
  ret float %c
}

define b64 @bytes(ptr %p, i1 %c) #0 {
  %b = load b64, ptr %p, align 8
  %q = bitcast b64 %b to ptr
  %v = bitcast b64 %b to <2 x b32>
  %e = insertelement <2 x b32> %v, b32 7, i32 0
  %i = bitcast <2 x b32> %e to i64
  %r = bitcast ptr %q to b64
  %s = select i1 %c, b64 %r, b64 -1
  store atomic b64 %s, ptr %q release, align 8
  %t = call nonnull ptr @sink(ptr %p, b8 1)
  %l = addrspacecast nonnull ptr %t to ptr addrspace(3)
  ret b64 %s
}

define void @atomics(ptr %p, <4 x float> %v) {
  %a = load atomic volatile elementwise <2 x i32>, ptr %p acquire, align 4
  store atomic elementwise <2 x i32> %a, ptr %p syncscope("agent") release, align 8, !mmra !0
  %b = atomicrmw volatile elementwise fadd ptr %p, <4 x float> %v monotonic, align 4
  %c = atomicrmw umax ptr %p, <2 x i32> %a seq_cst, align 8
  %d = atomicrmw xchg ptr %p, <2 x half> zeroinitializer monotonic, align 4
  %e = atomicrmw fmaximumnum ptr %p, float 1.5 monotonic, align 4
  %f = atomicrmw fminimumnum ptr %p, double -inf monotonic, align 8
  ret void
}

attributes #0 = { flatten noipa nooutline denormal_fpenv(float: positivezero) "amdgpu-tg-split" "uniform-work-group-size" }

!llvm.module.flags = !{!1}
!0 = !{!"amdgcn-av", !"none"}
!1 = !{i32 1, !"amdgpu.xnack", i32 0}
