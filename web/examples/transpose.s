; Four waves transpose s8 tiles of 16 x 16 words. The barrier
; makes a tile whole before it is read. But a quick wave can
; write the next tile while a slow one still reads this one.
transpose:
  v_and_b32 v1, 15, v0            ; x
  v_lshrrev_b32 v2, 4, v0         ; y
  v_mad_u32_u24 v3, v2, 17, v1    ; a row has one word of padding
  v_mad_u32_u24 v4, v1, 17, v2
  v_lshlrev_b32 v3, 2, v3         ; tile[y][x]
  v_lshlrev_b32 v4, 2, v4         ; tile[x][y]
  v_lshlrev_b32 v5, 2, v0
.Ltile:
  global_load_dword v6, v5, s[4:5]
  s_waitcnt vmcnt(0)
  ds_write_b32 v3, v6
  s_waitcnt lgkmcnt(0)
  s_barrier
  ds_read_b32 v7, v4
  s_waitcnt lgkmcnt(0)
  global_store_dword v5, v7, s[6:7]
  v_add_u32 v5, 0x400, v5
  s_sub_u32 s8, s8, 1
  s_cmp_lg_u32 s8, 0
  s_cbranch_scc1 .Ltile
  s_endpgm
