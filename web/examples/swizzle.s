; Each lane reads its own row of a tile of 32 x 32 words.
; A row is as long as LDS has banks, so a column lies in one
; bank. Storing tile[row][column ^ row] spreads it over all.
; Choose each ds_read in the Cost view to see its banks.
columns:
  v_and_b32 v1, 31, v0           ; row
  v_lshrrev_b32 v2, 5, v0        ; column
  v_lshl_add_u32 v3, v1, 5, v2
  v_lshlrev_b32 v3, 2, v3
  ds_read_b32 v5, v3             ; tile[row][column]
  v_xor_b32 v4, v2, v1           ; the swizzle: try v_or_b32
  v_lshl_add_u32 v4, v1, 5, v4
  v_lshlrev_b32 v4, 2, v4
  ds_read_b32 v6, v4 offset:4096 ; swizzled[row][column ^ row]
  v_lshlrev_b32 v7, 2, v0
  s_waitcnt lgkmcnt(0)
  v_add_f32 v5, v5, v6
  global_store_dword v7, v5, s[0:1]
  s_endpgm
