; Change the scope or the ordering, and watch the groups change.
; Click a processor to make it the target.

define amdgpu_kernel void @publish(ptr addrspace(1) %p) {
  store i32 1, ptr addrspace(1) %p
  fence syncscope("agent") acq_rel
  store i32 2, ptr addrspace(1) %p
  ret void
}
