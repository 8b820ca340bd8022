; The macro reads LDS and uses the result at once. The finding
; points at its line and at the call, and is fixed in one place.

.set vAddress, 0
.set vSum, 1

.macro accumulate tile
  ds_read_b32 v[2 + \tile], v[vAddress] offset:256 * \tile
  v_add_f32 v[vSum], v[vSum], v[2 + \tile]
.endm

reduce:
  v_mov_b32 v[vSum], 0
.irp tile, 0, 1, 2, 3
  accumulate \tile
.endr
  ds_write_b32 v[vAddress], v[vSum]
  s_endpgm
