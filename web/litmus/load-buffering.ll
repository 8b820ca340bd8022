; Each loads, and then stores to the other's location. Can both see 1?
; Try acquire on both loads, and release on both stores.
; thread: left workgroup=0
; thread: right workgroup=1
; exists: left == 1 && right == 1

define i32 @left(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  %r = load atomic i32, ptr addrspace(1) %x syncscope("agent") monotonic, align 4
  store atomic i32 1, ptr addrspace(1) %y syncscope("agent") monotonic, align 4
  ret i32 %r
}

define i32 @right(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  %r = load atomic i32, ptr addrspace(1) %y syncscope("agent") monotonic, align 4
  store atomic i32 1, ptr addrspace(1) %x syncscope("agent") monotonic, align 4
  ret i32 %r
}
