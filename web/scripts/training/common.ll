; What compilers commonly print. The build runs it, to learn which code of the engine most links need: see ../split-engine.ts.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s | FileCheck %s
source_filename = "training.hip"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"

%struct.Node = type { i32, float, ptr }

@tile = internal unnamed_addr addrspace(3) global [256 x float] undef, align 16
@smem = external addrspace(3) global [0 x i8], align 16
@count = protected addrspace(1) externally_initialized global i32 0, align 4

define protected amdgpu_kernel void @atomics(ptr %flat, ptr addrspace(1) %global, ptr addrspace(3) %lds, i32 %x, i64 %wide, float %f) #0 {
entry:
  %a = load atomic i32, ptr %flat syncscope("agent-one-as") acquire, align 4
  store atomic i32 %a, ptr addrspace(3) %lds syncscope("workgroup") release, align 4
  %b = load volatile i32, ptr addrspace(3) %lds, align 4
  store i32 %b, ptr %flat, align 4, !nontemporal !1
  %c = atomicrmw volatile xchg ptr %flat, i32 %x seq_cst, align 4
  %d = atomicrmw add ptr addrspace(3) %lds, i32 %c syncscope("wavefront") monotonic, align 4
  %e = atomicrmw umax ptr addrspace(1) %global, i64 %wide syncscope("agent") monotonic, align 8, !amdgpu.no.remote.memory !0
  %g = atomicrmw fadd ptr addrspace(1) %global, float %f syncscope("agent") monotonic, align 4, !amdgpu.no.fine.grained.memory !0
  %slot = getelementptr i32, ptr %flat, i32 4
  %pair = cmpxchg volatile ptr %slot, i32 %d, i32 %x syncscope("agent") acq_rel acquire, align 4
  %old = extractvalue { i32, i1 } %pair, 0
  store atomic i32 %old, ptr addrspace(1) @count seq_cst, align 4
  fence syncscope("agent") release, !mmra !2
  br label %spin

spin:
  %try = cmpxchg weak ptr addrspace(1) %global, i32 0, i32 1 acquire monotonic, align 4
  %won = extractvalue { i32, i1 } %try, 1
  br i1 %won, label %done, label %spin

done:
  ret void
}

define protected amdgpu_kernel void @arithmetic(ptr addrspace(1) noundef readonly captures(none) %in, ptr addrspace(1) noundef %out, i32 noundef %n) local_unnamed_addr #0 {
  %1 = tail call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %2 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %3 = tail call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %4 = getelementptr inbounds nuw i8, ptr addrspace(4) %3, i64 12
  %5 = load i16, ptr addrspace(4) %4, align 4, !tbaa !3, !invariant.load !0
  %6 = zext i16 %5 to i32
  %7 = mul nsw i32 %2, %6
  %8 = add nuw i32 %7, %1
  %9 = icmp slt i32 %8, %n
  br i1 %9, label %10, label %exit

10:
  %index = sext i32 %8 to i64
  %from = getelementptr inbounds %struct.Node, ptr addrspace(1) %in, i64 %index, i32 1
  %four = load <4 x float>, ptr addrspace(1) %from, align 16
  %first = extractelement <4 x float> %four, i64 0
  %scaled = fmul contract float %first, 0x3FE6A09E60000000
  %sum = fadd contract float %scaled, 1.000000e+00
  %less = fcmp olt float %sum, 0.000000e+00
  %chosen = select i1 %less, float %first, float %sum
  %most = tail call float @llvm.maxnum.f32(float %chosen, float %first)
  %own = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %1
  store float %most, ptr addrspace(3) %own, align 4
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %half = load half, ptr addrspace(3) getelementptr inbounds (i8, ptr addrspace(3) @smem, i32 64), align 2
  %full = fpext half %half to float
  %bits = bitcast float %full to i32
  %shifted = ashr i32 %bits, 3
  %rest = sub i32 %shifted, %n
  %lane = tail call i32 @llvm.amdgcn.readfirstlane.i32(i32 %rest)
  %real = sitofp i32 %lane to float
  %put = insertelement <4 x float> %four, float %real, i64 1
  %two = shufflevector <4 x float> %put, <4 x float> poison, <2 x i32> <i32 1, i32 2>
  %long = shl nsw i64 %index, 3
  %to = getelementptr i8, ptr addrspace(1) %out, i64 %long
  %cast = addrspacecast ptr addrspace(1) %to to ptr
  store <2 x float> %two, ptr %cast, align 8
  %byte = trunc i32 %rest to i8
  store i8 %byte, ptr addrspace(1) %out, align 1
  br label %exit

exit:
  ret void
}

define amdgpu_kernel void @branches(ptr addrspace(1) %p, i32 %n) #0 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop

loop:
  %i = phi i32 [ %id, %entry ], [ %next, %skip ]
  %seen = phi i1 [ false, %entry ], [ %either, %skip ]
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %i
  %v = load i32, ptr addrspace(1) %at, align 4, !alias.scope !7, !noalias !7
  %low = icmp ult i32 %v, %n
  br i1 %low, label %odd, label %test

test:
  %zero = icmp eq i32 %v, 0
  br i1 %zero, label %leave, label %skip

odd:
  %least = call i32 @llvm.smin.i32(i32 %v, i32 %n)
  %rest = urem i32 %least, 24
  %real = uitofp i32 %rest to float
  %back = fptoui float %real to i32
  %share = udiv i32 %back, %n
  %turned = call i32 @llvm.fshl.i32(i32 %share, i32 %share, i32 5)
  store i32 %turned, ptr addrspace(1) %at, align 4
  br label %skip

skip:
  %either = phi i1 [ %seen, %test ], [ %low, %odd ]
  %next = add i32 %i, 64
  br label %loop

leave:
  %common = load i32, ptr addrspace(1) %p, align 4, !amdgpu.noclobber !0
  store i32 %common, ptr addrspace(1) %at, align 4
  %lanes = call i64 @llvm.amdgcn.ballot.i64(i1 %seen)
  store i64 %lanes, ptr addrspace(1) %p, align 8
  ret void
}

define i32 @function(ptr addrspace(5) %private, i32 %x) {
  %value = load i32, ptr addrspace(5) %private
  %sum = add i32 %value, %x
  ret i32 %sum
}

declare noundef i32 @llvm.amdgcn.workitem.id.x() #1
declare float @llvm.maxnum.f32(float, float) #1

attributes #0 = { convergent mustprogress norecurse nounwind "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-heap-ptr" "denormal-fp-math-f32"="ieee,ieee" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.module.flags = !{!6}

!0 = !{}
!1 = !{i32 1}
!2 = !{!"amdgpu-synchronize-as", !"global"}
!3 = !{!4, !4, i64 0}
!4 = !{!"short", !5, i64 0}
!5 = !{!"Simple C++ TBAA"}
!6 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!7 = !{!8}
!8 = distinct !{!8, !9}
!9 = distinct !{!9}
