; Each construct of LLVM 22's language that a module for amdgcn can hold.
source_filename = "language.cl"
target triple = "amdgcn-amd-amdhsa"
module asm ".set answer, 42"

%pair = type { i32, %later }
%later = type <{ i8, [2 x half] }>
%"quoted type" = type opaque
%0 = type { ptr addrspace(1), <3 x float> }

$shared = comdat any

@lds = internal addrspace(3) global [64 x i32] poison, align 16
@dynamic = external addrspace(3) global [0 x i8]
@text = private unnamed_addr addrspace(4) constant [4 x i8] c"a\22\0A\00", section ".rodata.str"
@table = protected addrspace(1) externally_initialized global %pair { i32 -1, %later <{ i8 1, [2 x half] [half 0xH3C00, half 2.0] }> }
@0 = addrspace(1) global i128 170141183460469231731687303715884105727
@"odd name" = weak_odr addrspace(1) global ptr addrspacecast (ptr addrspace(1) @0 to ptr), comdat($shared), !note !1
@alias = hidden alias i128, ptr addrspace(1) @0
@barrier = internal addrspace(3) global target("amdgcn.named.barrier", 0) poison

declare i32 @printf(ptr addrspace(4) nocapture readonly, ...)
declare void @llvm.memcpy.p1.p3.i32(ptr addrspace(1), ptr addrspace(3), i32, i1 immarg)

define i32 @integers(i32 %a, i32 inreg %b, i64 range(i64 0, 9) %wide, i16 zeroext %short) #0 {
  %add = add nuw nsw i32 %a, -7
  %sub = sub i32 %add, %b
  %div = udiv exact i32 %sub, 3
  %rem = srem i32 %div, %a
  %or = or disjoint i32 %rem, u0x10
  %shift = ashr i32 %or, 31
  %low = trunc nuw i64 %wide to i32
  %ext = zext nneg i16 %short to i32
  %less = icmp samesign ult i32 %low, %ext
  %pick = select i1 %less, i32 %shift, i32 undef
  %fixed = freeze i32 %pick
  %big = sext i32 %fixed to i128
  %mixed = xor i128 %big, -18446744073709551617
  %count = call i32 @llvm.ctlz.i32(i32 %fixed, i1 false)
  ret i32 %count
}

define fastcc <2 x half> @floats(float %x, double nofpclass(nan) %d, <2 x half> %v, bfloat %b) {
  %sum = fadd fast float %x, 0x3FB99999A0000000
  %quotient = fdiv arcp afn float %sum, -1.5e+03
  %minus = fneg nsz float %quotient
  %narrow = fptrunc double %d to float
  %order = fcmp nnan oge float %minus, %narrow
  %brain = fmul bfloat %b, 0xR3F80
  %whole = fptosi float %minus to i32
  %back = uitofp i32 %whole to half
  %lane = insertelement <2 x half> %v, half %back, i64 1
  %swap = shufflevector <2 x half> %lane, <2 x half> splat (half 0xH4000), <2 x i32> <i32 3, i32 poison>
  %first = extractelement <2 x half> %swap, i32 0
  %bits = bitcast <2 x half> %swap to i32
  %fused = tail call contract float @llvm.fma.f32(float %x, float %minus, float 1.0)
  %choice = select i1 %order, <2 x half> %swap, <2 x half> zeroinitializer
  ret <2 x half> %choice
}

define protected amdgpu_kernel void @memory(ptr addrspace(1) noalias captures(none) %out, ptr %flat, ptr addrspace(4) byref(%pair) align 8 %in) {
  %slot = alloca %0, align 16, addrspace(5)
  %many = alloca i8, i32 12, align 4, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x(), !range !0
  %field = getelementptr inbounds nuw %pair, ptr addrspace(4) %in, i64 0, i32 1, i32 1, i32 %id
  %half = load half, ptr addrspace(4) %field, align 1, !invariant.load !1
  %seen = load atomic volatile i32, ptr %flat syncscope("agent-one-as") acquire, align 4
  store atomic i32 %seen, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @lds, i32 64) release, align 4
  store volatile half %half, ptr addrspace(5) %many, align 2
  %old = atomicrmw uinc_wrap ptr %flat, i32 9 syncscope("workgroup") monotonic, !noalias.addrspace !0
  %real = atomicrmw volatile fmax ptr addrspace(1) %out, double 0x7FF0000000000000 acq_rel, align 8
  %both = cmpxchg weak ptr addrspace(1) %out, i32 %old, i32 %id seq_cst acquire
  %won = extractvalue { i32, i1 } %both, 1
  %again = insertvalue { i32, i1 } %both, i1 true, 1
  fence syncscope("cluster") release, !mmra !2
  %generic = addrspacecast ptr addrspace(5) %slot to ptr
  %number = ptrtoint ptr %generic to i64
  %pointer = inttoptr i64 %number to ptr addrspace(1)
  call void @llvm.memcpy.p1.p3.i32(ptr addrspace(1) align 4 %pointer, ptr addrspace(3) @dynamic, i32 32, i1 false)
  %printed = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @text, i1 %won) [ "tag"(i32 %id) ]
  %read = call i32 asm sideeffect "v_mov_b32 $0, $1", "=v,s,~{memory}"(i32 %printed)
  ret void
}

define amdgpu_ps <{ i32, float }> @control(i32 %0, float %"the value") {
  switch i32 %0, label %.loop [
    i32 0, label %"way out"
    i32 1, label %"way out"
  ]
.loop:
  %i = phi i32 [ 0, %1 ], [ %next, %.loop ]
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %0
  br i1 %done, label %2, label %.loop, !llvm.loop !3
2:
  %3 = insertvalue <{ i32, float }> poison, i32 %next, 0
  br label %"way out"
"way out":
  %4 = phi <{ i32, float }> [ %3, %2 ], [ zeroinitializer, %1 ], [ zeroinitializer, %1 ]
  ret <{ i32, float }> %4
never:
  unreachable
}

attributes #0 = { nounwind memory(argmem: read) "target-cpu"="gfx942" }

!named = !{!1, !2}
!0 = !{i32 5, i32 6}
!1 = !{}
!2 = !{!"amdgpu-synchronize-as", !"local"}
!3 = distinct !{!3}
