; Spellings of LLVM 7 to 21 that LLVM 22 still reads.
target triple = "amdgcn-amd-amdhsa-amdgiz"

%node = type { %node addrspace(1)*, i32 }

@lds = addrspace(3) global [4 x i32] undef, align 4

declare i32 @llvm.amdgcn.atomic.inc.i32.p0i32(i32* nocapture, i32, i32, i32, i1) #0
declare float @llvm.amdgcn.ds.fadd.f32(float addrspace(3)*, float, i32, i32, i1) #0
declare void @llvm.memcpy.p1i8.p3i8.i32(i8 addrspace(1)*, i8 addrspace(3)*, i32, i32, i1) #0
declare void @llvm.lifetime.start.p5i8(i64, i8 addrspace(5)*)
declare i32 @llvm.ctlz.i32(i32)

define amdgpu_kernel void @old(%node addrspace(1)* %list, i32* %count, float addrspace(3)* %sum) {
  %byte = alloca i8, align 1, addrspace(5)
  call void @llvm.lifetime.start.p5i8(i64 1, i8 addrspace(5)* %byte)
  %field = getelementptr %node, %node addrspace(1)* %list, i64 0, i32 1
  %value = load i32, i32 addrspace(1)* %field, align 4
  %zeros = call i32 @llvm.ctlz.i32(i32 %value)
  %1 = call i32 @llvm.amdgcn.atomic.inc.i32.p0i32(i32* %count, i32 %zeros, i32 2, i32 0, i1 true)
  %2 = call float @llvm.amdgcn.ds.fadd.f32(float addrspace(3)* %sum, float 1.0, i32 0, i32 0, i1 false)
  %bytes = bitcast %node addrspace(1)* %list to i8 addrspace(1)*
  call void @llvm.memcpy.p1i8.p3i8.i32(i8 addrspace(1)* %bytes, i8 addrspace(3)* bitcast ([4 x i32] addrspace(3)* @lds to i8 addrspace(3)*), i32 16, i32 4, i1 false)
  ret void
}

attributes #0 = { argmemonly nounwind }
