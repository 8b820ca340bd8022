; What one real listing in five or ten has. See occasional.ll.
	.file 1 "." "kernel.cpp"
	.set rows, 2
	.equ first, 4
.macro load to, offset=0, rest:vararg
	.if \offset > 0 && rows != 1
	global_load_dword v[\to], v[0:1], off offset:\offset \rest
	.elseif rows == 0
	.error "no rows"
	.else
	global_load_dword v[\to], v[0:1], off
	.endif
.endm
	.text
written:
	.loc 1 10 3 prologue_end
	.rept rows
	load first, 16
	first = first + 1
	.endr
	.irp number, 1, 2
	load first + \number
	.endr
	.ifndef absent
	V_ADD_F32 v2, v4, v5
	.endif
1:	s_cbranch_scc1 1b
	s_endpgm
