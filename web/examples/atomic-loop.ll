; This GPU has an instruction that adds floats in memory,
; yet this is a loop. Its reason says why, and offers a cure.

define void @accumulate(ptr addrspace(1) %sum, float %x) {
  atomicrmw fadd ptr addrspace(1) %sum, float %x
    syncscope("agent") monotonic
  ret void
}
