; What one real module in five or ten has. Its code is a part of the engine by itself. See common.ll.
@table = addrspace(4) constant [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 4
@text = private addrspace(4) constant [4 x i8] c"%d\0A\00"
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(4) @table to ptr)], section "llvm.metadata"

define amdgpu_kernel void @intrinsics(ptr addrspace(1) %p, ptr addrspace(8) %buffer, <4 x i32> %resource, i32 %x) {
  %below = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %below)
  %other = call i32 @llvm.amdgcn.ds.bpermute(i32 %lane, i32 %x)
  %moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 %x, i32 %other, i32 273, i32 15, i32 15, i1 false)
  %one = call i32 @llvm.amdgcn.readlane.i32(i32 %moved, i32 3)
  %four = call <4 x float> @llvm.amdgcn.raw.ptr.buffer.load.v4f32(ptr addrspace(8) %buffer, i32 %lane, i32 %one, i32 0)
  %twice = fmul <4 x float> %four, %four
  %halves = fptrunc <4 x float> %twice to <4 x half>
  %sums = fadd <4 x half> %halves, %halves
  call void @llvm.amdgcn.struct.buffer.store.v4f16(<4 x half> %sums, <4 x i32> %resource, i32 %lane, i32 0, i32 0, i32 0)
  %made = call i32 asm sideeffect "s_waitcnt lgkmcnt(0)\0A\09v_add_f32 $0, $1, $2", "=v,s,{v7},~{memory},~{v8}"(i32 %x, i32 %lane)
  call void @llvm.amdgcn.s.sendmsg(i32 1, i32 %x)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %pair = bitcast i32 %made to <2 x i16>
  %most = call <2 x i16> @llvm.umax.v2i16(<2 x i16> %pair, <2 x i16> splat (i16 9))
  store <2 x i16> %most, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @arithmetic(ptr addrspace(1) %p, ptr addrspace(1) %q, i64 %n, double %d) {
  %own = alloca [16 x float], align 4, addrspace(5)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %own)
  call void @llvm.memcpy.p5.p1.i64(ptr addrspace(5) %own, ptr addrspace(1) %q, i64 64, i1 false)
  %x = load volatile float, ptr addrspace(5) %own
  %root = call float @llvm.sqrt.f32(float %x)
  %power = call float @llvm.exp2.f32(float %root)
  %size = call float @llvm.fabs.f32(float %power)
  %fused = call float @llvm.fmuladd.f32(float %size, float %x, float %root)
  %ratio = fdiv float %fused, %x
  %wide = fpext float %ratio to double
  %part = fdiv double %wide, %d
  %whole = fptosi double %part to i64
  %quotient = sdiv i64 %whole, %n
  %zeros = call i64 @llvm.ctlz.i64(i64 %quotient, i1 true)
  %short = fptrunc float %ratio to bfloat
  store bfloat %short, ptr addrspace(1) %q
  %many = load <32 x i32>, ptr addrspace(1) %q
  %more = shl <32 x i32> %many, %many
  store <32 x i32> %more, ptr addrspace(1) %p
  %case = trunc i64 %zeros to i32
  switch i32 %case, label %leave [ i32 0, label %skip i32 7, label %odd i32 14, label %leave i32 21, label %skip i32 5, label %odd i32 12, label %leave i32 19, label %skip i32 3, label %odd i32 10, label %leave i32 17, label %skip i32 1, label %odd i32 8, label %leave i32 15, label %skip i32 22, label %odd i32 6, label %leave i32 13, label %skip i32 20, label %odd i32 4, label %leave i32 11, label %skip i32 18, label %odd i32 2, label %leave i32 9, label %skip i32 16, label %odd ]

skip:
  call void @elsewhere(ptr addrspace(4) @text, { i32, float } zeroinitializer)
  br label %leave

odd:
  call void @llvm.trap()
  unreachable

leave:
  ret void
}

declare void @elsewhere(ptr addrspace(4), { i32, float })
