; Eight bytes from one place in LDS to another.
; Change both alignments to 2, 4 and 8.

define void @copy(ptr addrspace(3) %to, ptr addrspace(3) %from) {
  call void @llvm.memcpy.p3.p3.i32(
    ptr addrspace(3) align 1 %to,
    ptr addrspace(3) align 1 %from, i32 8, i1 false)
  ret void
}
