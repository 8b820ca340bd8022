; This kernel has no waits at all. The right pane has the loosest
; that are safe. Reorder the loads, and watch the counts change.

axpy:
  s_load_dwordx4 s[4:7], s[0:1], 0x0
  s_load_dword s8, s[0:1], 0x10
  v_lshlrev_b32 v0, 2, v0

  global_load_dword v1, v0, s[4:5]
  global_load_dword v2, v0, s[4:5] offset:256
  global_load_dword v3, v0, s[6:7]

  v_mul_f32 v1, s8, v1
  v_fmac_f32 v1, s8, v2
  v_add_f32 v1, v1, v3
  global_store_dword v0, v1, s[6:7]
  s_endpgm
