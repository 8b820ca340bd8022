; A GEMM's loop: read one half of LDS, and fill the other.
; Each trip ends with a barrier. The first fill has none.
@tiles = internal addrspace(3) global [2 x [256 x float]] poison

define amdgpu_kernel void @gemm(ptr addrspace(1) %a, ptr addrspace(1) %c, i32 %steps) !reqd_work_group_size !0 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x = and i32 %id, 15
  %y = lshr i32 %id, 4
  %row = shl i32 %x, 4
  %across = or i32 %row, %y
  %a.first = getelementptr float, ptr addrspace(1) %a, i32 %id
  %first = load float, ptr addrspace(1) %a.first
  %own = getelementptr float, ptr addrspace(3) @tiles, i32 %id
  store float %first, ptr addrspace(3) %own
  br label %loop

loop:
  %k = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi float [ 0.0, %entry ], [ %more, %loop ]
  %next = add i32 %k, 1
  %a.next = getelementptr [256 x float], ptr addrspace(1) %a, i32 %next, i32 %id
  %ahead = load float, ptr addrspace(1) %a.next
  %half = and i32 %k, 1
  %from = getelementptr [256 x float], ptr addrspace(3) @tiles, i32 %half, i32 %across
  %value = load float, ptr addrspace(3) %from
  %more = call float @llvm.fma.f32(float %value, float %value, float %sum)
  %other = xor i32 %half, 1
  %to = getelementptr [256 x float], ptr addrspace(3) @tiles, i32 %other, i32 %id
  store float %ahead, ptr addrspace(3) %to
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %again = icmp ult i32 %next, %steps
  br i1 %again, label %loop, label %done

done:
  %out = getelementptr float, ptr addrspace(1) %c, i32 %id
  store float %more, ptr addrspace(1) %out
  ret void
}

!0 = !{i32 256, i32 1, i32 1}
