; InstCombine rewrites these before the back end sees them. The
; right pane has the IR after that; Assembly has its code.

define i32 @updates(ptr addrspace(1) %p) {
  ; These leave memory as it was.
  %a = atomicrmw add ptr addrspace(1) %p, i32 0 acquire
  %b = atomicrmw and ptr addrspace(1) %p, i32 -1 monotonic

  ; This stores its operand, whatever was there.
  %c = atomicrmw umin ptr addrspace(1) %p, i32 0 release

  %ab = add i32 %a, %b
  %sum = add i32 %ab, %c
  ret i32 %sum
}
