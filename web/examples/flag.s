; One workgroup hands a tile to another through a flag. Two things are wrong.

        s_cmp_eq_u32 s2, 0
        s_cbranch_scc0 reader

writer:
        global_store_dwordx4 v0, v[4:7], s[4:5]
        v_mov_b32 v1, 1
        buffer_wbl2 sc1
        global_store_dword v2, v1, s[6:7] sc1
        s_endpgm

reader:
        global_load_dword v1, v2, s[6:7]
        s_waitcnt vmcnt(0)
        v_cmp_eq_u32 vcc, 0, v1
        s_cbranch_vccnz reader
        buffer_inv sc1
        global_load_dwordx4 v[4:7], v0, s[4:5]
        s_endpgm
