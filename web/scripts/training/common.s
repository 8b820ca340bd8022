; What listings and hand-written kernels commonly have. See common.ll.
	.text
gemm:
	s_load_dwordx4 s[4:7], s[0:1], 0x0                // 000000001000
	s_mul_i32 s8, s2, 0x100                           // 000000001008
	s_waitcnt lgkmcnt(0)                              // 000000001010
	s_add_u32 m0, 0, s8                               // 000000001014
	buffer_load_dword v0, s[4:7], 0 offen lds         // 000000001018
.Lloop:
	buffer_load_dwordx4 a[0:3], v0, s[4:7], 0 offen offset:64
	ds_read2_b64 v[4:7], v0 offset0:2 offset1:4
	s_waitcnt vmcnt(1) & lgkmcnt(0)
	s_barrier
	v_mfma_f32_16x16x16_f16 v[8:11], a[0:1], v[4:5], v[8:11]
	v_mov_b32_dpp v1, v8 row_shr:4 row_mask:0xf bank_mask:0xf
	v_pk_mul_f32 v[2:3], v[8:9], v[10:11] op_sel_hi:[1,0]
	v_cndmask_b32_e64 v2, -v2, |v3|, s[10:11]
	v_readfirstlane_b32 s9, v2
	global_atomic_add_f32 v0, v1, s[8:9]
	s_cmp_lt_i32 s8, s9
	s_cbranch_scc1 .Lloop
	s_endpgm
	.ident "a compiler"
	.section .rodata.str1.1,"aMS",@progbits,1
	.asciz "text\n"
