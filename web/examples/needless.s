; Nothing is missing here. With hints on, the waits that only
; cost time are listed below.

scale:
  s_load_b128 s[4:7], s[0:1], 0x0
  v_lshlrev_b32 v0, 2, v0
  s_wait_kmcnt 0x0

  global_load_b32 v1, v0, s[4:5]
  global_load_b32 v2, v0, s[4:5] offset:128
  s_wait_loadcnt 0x0
  v_mul_f32 v1, 2.0, v1
  v_mul_f32 v1, v1, v1
  s_wait_loadcnt 0x0
  v_add_f32 v1, v1, v2

  s_wait_kmcnt 0x0
  global_store_b32 v0, v1, s[6:7]
  s_endpgm
