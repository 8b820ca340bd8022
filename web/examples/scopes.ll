; The same store and fence, seen by more and more of the machine.
; Try the cumode option, and then gfx90a or gfx1250.

; The lanes of one wave run together.
define amdgpu_kernel void @wavefront(ptr addrspace(1) %p) {
  store i32 1, ptr addrspace(1) %p
  fence syncscope("wavefront") acq_rel
  ret void
}

; The waves of one workgroup.
define amdgpu_kernel void @workgroup(ptr addrspace(1) %p) {
  store i32 1, ptr addrspace(1) %p
  fence syncscope("workgroup") acq_rel
  ret void
}

; Every wave on this GPU.
define amdgpu_kernel void @agent(ptr addrspace(1) %p) {
  store i32 1, ptr addrspace(1) %p
  fence syncscope("agent") acq_rel
  ret void
}

; The host and the other GPUs too.
define amdgpu_kernel void @system(ptr addrspace(1) %p) {
  store i32 1, ptr addrspace(1) %p
  fence acq_rel
  ret void
}
