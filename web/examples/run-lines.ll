; RUN: llc -march=amdgcn -mcpu=SI < %s
; RUN: llc -march=amdgcn -mcpu=tonga -mattr=-flat-for-global < %s
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=tonga < %s
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 < %s

; Paste a whole test: its targets are offered on the right.
define amdgpu_kernel void @count(ptr addrspace(1) %p) {
  atomicrmw add ptr addrspace(1) %p, i32 1 seq_cst
  ret void
}
