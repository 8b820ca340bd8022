; As llvm-objdump prints it. See occasional.ll.

0000000000001100 <disassembled>:
	s_load_dword s0, s[4:5], 0x0                               // 000000001100: C0020002 00000000
	s_waitcnt lgkmcnt(0)                                       // 000000001108: BF8CC07F
	v_mov_b32_e32 v0, s0                                       // 00000000110C: 7E000200
	s_cbranch_scc1 65531                                       // 000000001110: BF85FFFB <disassembled>
	s_endpgm                                                   // 000000001114: BF810000
