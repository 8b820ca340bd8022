; The lanes' scratch is interleaved, one element at a time.
; Under Options, set the private element size to 8 or 16.

define <4 x i32> @swap(ptr addrspace(5) %slot, <4 x i32> %new) {
  %old = load <4 x i32>, ptr addrspace(5) %slot, align 16
  store <4 x i32> %new, ptr addrspace(5) %slot, align 16
  ret <4 x i32> %old
}
