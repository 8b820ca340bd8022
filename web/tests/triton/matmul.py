"""Writes matmul.llir and matmul.amdgcn beside this file. It needs triton==3.9.0, and no GPU."""

import os
from pathlib import Path

# Line information would hold the path of this checkout.
os.environ["TRITON_DISABLE_LINE_INFO"] = "1"

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(a, b, c, depth, width, TILE: tl.constexpr):
    step = tl.arange(0, TILE)
    rows, columns = tl.program_id(0) * TILE + step, tl.program_id(1) * TILE + step
    from_a, from_b = rows[:, None] * depth + step[None, :], step[:, None] * width + columns[None, :]
    product = tl.zeros((TILE, TILE), tl.float32)
    for tile in range(depth // TILE):
        product = tl.dot(tl.load(a + tile * TILE + from_a), tl.load(b + tile * TILE * width + from_b), product)
    tl.store(c + rows[:, None] * width + columns[None, :], product.to(tl.float16))


types = {"a": "*fp16", "b": "*fp16", "c": "*fp16", "depth": "i32", "width": "i32", "TILE": "constexpr"}
aligned, small = ["tt.divisibility", 16], ["tt.pointer_range", 32]
hints = {(index,): [aligned, small] if index < 3 else [aligned] for index in range(5)}
source = ASTSource(matmul, types, {"TILE": 64}, hints)
stages = triton.compile(source, GPUTarget("hip", "gfx950", 64), {"num_warps": 4, "num_stages": 2}).asm
for stage in ("llir", "amdgcn"):
    Path(__file__).with_suffix(f".{stage}").write_text(stages[stage])
