; A prefetching loop. Before it, v1 is loaded first, so vmcnt(1)
; is enough. Inside it, the two loads are the other way round.

sum_pairs:
  global_load_dword v1, v0, s[4:5]
  global_load_dword v2, v0, s[6:7]
  v_mov_b32 v3, 0

.Lloop:
  v_add_u32 v0, 0x100, v0
  s_waitcnt vmcnt(1)
  v_add_f32 v3, v3, v1
  s_waitcnt vmcnt(0)
  v_add_f32 v3, v3, v2

  global_load_dword v2, v0, s[6:7]
  global_load_dword v1, v0, s[4:5]
  s_sub_u32 s8, s8, 1
  s_cmp_lg_u32 s8, 0
  s_cbranch_scc1 .Lloop

  global_store_dword v0, v3, s[10:11]
  s_endpgm
