; Four loads of one address. Every family spells them differently:
; compare gfx900, gfx942 and gfx1200.

define i32 @four_loads(ptr addrspace(1) %p) {
  %plain = load i32, ptr addrspace(1) %p
  %streamed = load i32, ptr addrspace(1) %p, !nontemporal !0
  %relaxed = load atomic i32, ptr addrspace(1) %p
               syncscope("agent") monotonic, align 4
  %device = load volatile i32, ptr addrspace(1) %p

  %a = add i32 %plain, %streamed
  %b = add i32 %relaxed, %device
  %sum = add i32 %a, %b
  ret i32 %sum
}

!0 = !{i32 1}
