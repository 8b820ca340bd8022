; Can each thread's first store be the one that lasts?
; Try seq_cst on all four.
; thread: left workgroup=0
; thread: right workgroup=1
; exists: %x == 1 && %y == 1

define void @left(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  store atomic i32 1, ptr addrspace(1) %x syncscope("agent") monotonic, align 4
  store atomic i32 2, ptr addrspace(1) %y syncscope("agent") monotonic, align 4
  ret void
}

define void @right(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  store atomic i32 1, ptr addrspace(1) %y syncscope("agent") monotonic, align 4
  store atomic i32 2, ptr addrspace(1) %x syncscope("agent") monotonic, align 4
  ret void
}
