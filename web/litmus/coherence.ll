; Can two loads of one location see the new value, and then the old?
; thread: writer workgroup=0
; thread: reader workgroup=1
; exists: reader.0 == 1 && reader.1 == 0

define void @writer(ptr addrspace(1) %x) {
  store atomic i32 1, ptr addrspace(1) %x syncscope("agent") monotonic, align 4
  ret void
}

define [2 x i32] @reader(ptr addrspace(1) %x) {
  %first = load atomic i32, ptr addrspace(1) %x syncscope("agent") monotonic, align 4
  %second = load atomic i32, ptr addrspace(1) %x syncscope("agent") monotonic, align 4
  %one = insertvalue [2 x i32] poison, i32 %first, 0
  %both = insertvalue [2 x i32] %one, i32 %second, 1
  ret [2 x i32] %both
}
