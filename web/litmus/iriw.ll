; Can two readers disagree on the order of two independent stores?
; Try seq_cst on all six.
; thread: set_x workgroup=0
; thread: set_y workgroup=1
; thread: xy workgroup=2
; thread: yx workgroup=3
; exists: xy.0 == 1 && xy.1 == 0 && yx.0 == 1 && yx.1 == 0

define void @set_x(ptr addrspace(1) %x) {
  store atomic i32 1, ptr addrspace(1) %x syncscope("agent") release, align 4
  ret void
}

define void @set_y(ptr addrspace(1) %y) {
  store atomic i32 1, ptr addrspace(1) %y syncscope("agent") release, align 4
  ret void
}

define [2 x i32] @xy(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  %first = load atomic i32, ptr addrspace(1) %x syncscope("agent") acquire, align 4
  %second = load atomic i32, ptr addrspace(1) %y syncscope("agent") acquire, align 4
  %one = insertvalue [2 x i32] poison, i32 %first, 0
  %both = insertvalue [2 x i32] %one, i32 %second, 1
  ret [2 x i32] %both
}

define [2 x i32] @yx(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  %first = load atomic i32, ptr addrspace(1) %y syncscope("agent") acquire, align 4
  %second = load atomic i32, ptr addrspace(1) %x syncscope("agent") acquire, align 4
  %one = insertvalue [2 x i32] poison, i32 %first, 0
  %both = insertvalue [2 x i32] %one, i32 %second, 1
  ret [2 x i32] %both
}
