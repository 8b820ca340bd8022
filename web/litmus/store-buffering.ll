; Each stores, and then loads the other's location. Can both see 0?
; Try seq_cst on all four.
; thread: left workgroup=0
; thread: right workgroup=1
; exists: left == 0 && right == 0

define i32 @left(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  store atomic i32 1, ptr addrspace(1) %x syncscope("agent") release, align 4
  %r = load atomic i32, ptr addrspace(1) %y syncscope("agent") acquire, align 4
  ret i32 %r
}

define i32 @right(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  store atomic i32 1, ptr addrspace(1) %y syncscope("agent") release, align 4
  %r = load atomic i32, ptr addrspace(1) %x syncscope("agent") acquire, align 4
  ret i32 %r
}
