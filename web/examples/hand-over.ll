; Each line added on the right says why it is there.
; Change "agent" to "workgroup", or pick another target.

define amdgpu_kernel void @hand_over(ptr addrspace(1) %data,
                                     ptr addrspace(1) %flag) {
  ; See all that was written before the flag was set.
  %turn = load atomic i32, ptr addrspace(1) %flag
            syncscope("agent") acquire, align 4

  %old = load i32, ptr addrspace(1) %data
  %new = add i32 %old, %turn
  store i32 %new, ptr addrspace(1) %data

  ; Make the sum visible, and only then pass the turn on.
  store atomic i32 2, ptr addrspace(1) %flag
    syncscope("agent") release, align 4
  ret void
}
