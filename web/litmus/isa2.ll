; A message goes through two flags. Can the reader see the old data?
; Try a workgroup scope on one of the flags.
; thread: writer workgroup=0
; thread: relay workgroup=1
; thread: reader workgroup=2
; exists: relay == 1 && reader.0 == 1 && reader.1 == 0

define void @writer(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  store atomic i32 1, ptr addrspace(1) %x syncscope("agent") monotonic, align 4
  store atomic i32 1, ptr addrspace(1) %y syncscope("agent") release, align 4
  ret void
}

define i32 @relay(ptr addrspace(1) %y, ptr addrspace(1) %z) {
  %r = load atomic i32, ptr addrspace(1) %y syncscope("agent") acquire, align 4
  store atomic i32 1, ptr addrspace(1) %z syncscope("agent") release, align 4
  ret i32 %r
}

define [2 x i32] @reader(ptr addrspace(1) %x, ptr addrspace(1) %z) {
  %flag = load atomic i32, ptr addrspace(1) %z syncscope("agent") acquire, align 4
  %value = load atomic i32, ptr addrspace(1) %x syncscope("agent") monotonic, align 4
  %one = insertvalue [2 x i32] poison, i32 %flag, 0
  %both = insertvalue [2 x i32] %one, i32 %value, 1
  ret [2 x i32] %both
}
