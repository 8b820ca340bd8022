; This GPU has an instruction that adds floats in memory, and yet
; the add is a loop. Its reason says why, and offers the cure.

define void @accumulate(ptr addrspace(1) %sum, float %x) {
  atomicrmw fadd ptr addrspace(1) %sum, float %x
    syncscope("agent") monotonic
  ret void
}
