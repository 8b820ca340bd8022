
; Older versions of libgcc lack this one.
define bfloat @__truncsfbf2(float %value) {
  %bits = bitcast float %value to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %bias = add i32 %odd, 32767
  %sum = add i32 %bits, %bias
  %rounded = lshr i32 %sum, 16
  %quiet = or i32 %high, 64
  %is.nan = fcmp uno float %value, %value
  %chosen = select i1 %is.nan, i32 %quiet, i32 %rounded
  %short = trunc i32 %chosen to i16
  %result = bitcast i16 %short to bfloat
  ret bfloat %result
}

; A sum with a great power of two keeps just the bits that a bfloat has.
define bfloat @__trunctfbf2(fp128 %value) {
  %size = call fp128 @llvm.fabs(fp128 %value)
  %bits = bitcast fp128 %size to i128
  %exponent = lshr i128 %bits, 112
  %normal = call i128 @llvm.umax(i128 %exponent, i128 16257)
  %finite = call i128 @llvm.umin(i128 %normal, i128 16600)
  %raised = add i128 %finite, 105
  %great.bits = shl i128 %raised, 112
  %great = bitcast i128 %great.bits to fp128
  %sum = fadd fp128 %size, %great
  %rounded = fsub fp128 %sum, %great
  %signed = call fp128 @llvm.copysign(fp128 %rounded, fp128 %value)
  %single = fptrunc fp128 %signed to float
  %result = call bfloat @__truncsfbf2(float %single)
  ret bfloat %result
}

define bfloat @__truncdfbf2(double %value) {
  %wide = fpext double %value to fp128
  %result = call bfloat @__trunctfbf2(fp128 %wide)
  ret bfloat %result
}

declare i64 @write(i32, ptr, i64)
