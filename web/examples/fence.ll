; Change the scope or the ordering, and watch the groups change.
; Click a processor to make it the target.

define i32 @publish(ptr addrspace(1) %p, ptr addrspace(3) %lds) {
  ; A load, a store and an LDS write are in flight at the fence.
  %old = load i32, ptr addrspace(1) %p
  store i32 1, ptr addrspace(1) %p
  store i32 2, ptr addrspace(3) %lds
  fence syncscope("agent") acq_rel
  ret i32 %old
}
