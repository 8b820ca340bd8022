; Can the reader see the flag raised, and then the old data?
; thread: writer workgroup=0
; thread: reader workgroup=1
; exists: reader.1 == 1 && reader.2 == 0

define void @writer(ptr addrspace(1) %data, ptr addrspace(1) %flag) {
  store i32 1, ptr addrspace(1) %data
  store atomic i32 1, ptr addrspace(1) %flag
    syncscope("agent") release, align 4
  ret void
}

define [3 x i32] @reader(ptr addrspace(1) %data, ptr addrspace(1) %flag) {
  %warm = load i32, ptr addrspace(1) %data
  %seen = load atomic i32, ptr addrspace(1) %flag
            syncscope("agent") acquire, align 4
  %value = load i32, ptr addrspace(1) %data
  %out0 = insertvalue [3 x i32] poison, i32 %warm, 0
  %out1 = insertvalue [3 x i32] %out0, i32 %seen, 1
  %out2 = insertvalue [3 x i32] %out1, i32 %value, 2
  ret [3 x i32] %out2
}
