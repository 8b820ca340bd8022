; The reader waits for the flag. Can it then read the old data?
; Click an instruction of the machine code, and see what it is for.
; thread: writer workgroup=0
; thread: reader workgroup=1
; exists: reader == 0

define void @writer(ptr addrspace(1) %data, ptr addrspace(1) %flag) {
  store i32 1, ptr addrspace(1) %data
  store atomic i32 1, ptr addrspace(1) %flag syncscope("agent") release, align 4
  ret void
}

define i32 @reader(ptr addrspace(1) %data, ptr addrspace(1) %flag) {
  br label %poll
poll:
  %seen = load atomic i32, ptr addrspace(1) %flag syncscope("agent") acquire, align 4
  %is_down = icmp eq i32 %seen, 0
  br i1 %is_down, label %poll, label %read
read:
  %value = load i32, ptr addrspace(1) %data
  ret i32 %value
}
