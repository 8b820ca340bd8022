; Independent reads of independent writes: can two readers see two stores in opposite orders?
; thread: write_x workgroup=0
; thread: write_y workgroup=1
; thread: x_first workgroup=2
; thread: y_first workgroup=3
; exists: x_first.0 == 1 && x_first.1 == 0 && y_first.0 == 1 && y_first.1 == 0

define void @write_x(ptr addrspace(1) %x) {
  store atomic i32 1, ptr addrspace(1) %x syncscope("agent") seq_cst, align 4
  ret void
}

define void @write_y(ptr addrspace(1) %y) {
  store atomic i32 1, ptr addrspace(1) %y syncscope("agent") seq_cst, align 4
  ret void
}

define [2 x i32] @x_first(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  %first = load atomic i32, ptr addrspace(1) %x syncscope("agent") seq_cst, align 4
  %second = load atomic i32, ptr addrspace(1) %y syncscope("agent") seq_cst, align 4
  %half = insertvalue [2 x i32] poison, i32 %first, 0
  %both = insertvalue [2 x i32] %half, i32 %second, 1
  ret [2 x i32] %both
}

define [2 x i32] @y_first(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  %first = load atomic i32, ptr addrspace(1) %y syncscope("agent") seq_cst, align 4
  %second = load atomic i32, ptr addrspace(1) %x syncscope("agent") seq_cst, align 4
  %half = insertvalue [2 x i32] poison, i32 %first, 0
  %both = insertvalue [2 x i32] %half, i32 %second, 1
  ret [2 x i32] %both
}
