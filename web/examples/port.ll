; A fence waits only for what can be in flight, so a load, a
; store and an LDS write stand before this one.
; Change its scope, or add a target, or a mode under Options.

define i32 @publish(ptr addrspace(1) %p, ptr addrspace(3) %lds) {
  %old = load i32, ptr addrspace(1) %p
  store i32 1, ptr addrspace(1) %p
  store i32 2, ptr addrspace(3) %lds
  fence syncscope("agent") acq_rel
  ret i32 %old
}
