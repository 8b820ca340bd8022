; Each adds 1 under a lock. Can an addition be lost?
; Try monotonic on a release.
; thread: left workgroup=0
; thread: right workgroup=1
; exists: %count != 2

define void @left(ptr addrspace(1) %lock, ptr addrspace(1) %count) {
  br label %spin
spin:
  %held = atomicrmw xchg ptr addrspace(1) %lock, i32 1 syncscope("agent") acquire
  %again = icmp ne i32 %held, 0
  br i1 %again, label %spin, label %inside
inside:
  %old = load i32, ptr addrspace(1) %count
  %new = add i32 %old, 1
  store i32 %new, ptr addrspace(1) %count
  store atomic i32 0, ptr addrspace(1) %lock syncscope("agent") release, align 4
  ret void
}

define void @right(ptr addrspace(1) %lock, ptr addrspace(1) %count) {
  br label %spin
spin:
  %held = atomicrmw xchg ptr addrspace(1) %lock, i32 1 syncscope("agent") acquire
  %again = icmp ne i32 %held, 0
  br i1 %again, label %spin, label %inside
inside:
  %old = load i32, ptr addrspace(1) %count
  %new = add i32 %old, 1
  store i32 %new, ptr addrspace(1) %count
  store atomic i32 0, ptr addrspace(1) %lock syncscope("agent") release, align 4
  ret void
}
