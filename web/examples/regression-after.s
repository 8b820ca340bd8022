; Other registers, labels and order, and three changed waits.
hand_over:
	v_mov_b32_e32 v3, 0
	s_load_dwordx4 s[8:11], s[0:1], 0x0
	s_waitcnt lgkmcnt(0)
.Lspin:
	global_load_dword v0, v3, s[10:11] sc1
	s_waitcnt vmcnt(0)
	buffer_inv sc1
	v_cmp_eq_u32_e32 vcc, 0, v0
	s_cbranch_vccnz .Lspin
	global_load_dword v1, v3, s[8:9] offset:256
	global_load_dword v0, v3, s[8:9]
	s_waitcnt vmcnt(1)
	v_add_u32_e32 v0, v0, v1
	global_store_dword v3, v0, s[8:9]
	buffer_wbl2 sc1
	global_store_dword v3, v3, s[10:11] sc1
	s_endpgm
