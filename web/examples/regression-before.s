; A hand-over between workgroups, as a compiler gave it.
hand_over:
	s_load_dwordx4 s[4:7], s[0:1], 0x0
	v_mov_b32_e32 v0, 0
	s_waitcnt lgkmcnt(0)
.LBB0_1:
	global_load_dword v1, v0, s[6:7] sc1
	s_waitcnt vmcnt(0)
	buffer_inv sc1
	v_cmp_eq_u32_e32 vcc, 0, v1
	s_cbranch_vccnz .LBB0_1
	global_load_dword v1, v0, s[4:5]
	global_load_dword v2, v0, s[4:5] offset:256
	s_waitcnt vmcnt(0)
	v_add_u32_e32 v1, v1, v2
	global_store_dword v0, v1, s[4:5]
	buffer_wbl2 sc1
	s_waitcnt vmcnt(0)
	global_store_dword v0, v0, s[6:7] sc1
	s_waitcnt lgkmcnt(0)
	s_endpgm
