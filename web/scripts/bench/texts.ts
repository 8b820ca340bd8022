// The texts that are timed. The last digit of each one's first line is typed over, and shows at the top of the output.

function repeated(lines: number, part: (n: number) => string[]): string[] {
  return Array.from({ length: Math.floor(lines / part(0).length) }, (_, n) => part(n)).flat();
}

/** One wait in fifty is too weak. */
export function assembly(lines: number): string {
  const step = (n: number): string[] => [
    `  global_load_dword v${2 + (n % 32)}, v0, s[0:1] offset:${4 * (n % 512)}`,
    "  s_add_u32 s4, s4, 1",
    `  s_waitcnt vmcnt(${n % 50 === 49 ? 1 : 0})`,
    `  v_add_f32 v1, v1, v${2 + (n % 32)}`,
  ];
  return ["  v_mov_b32 v1, 1000", ...repeated(lines, step)].join("\n");
}

/** As in LLVM's tests of the memory model: five lines a kernel. */
export function kernels(lines: number): string {
  const kernel = (n: number): string[] => [
    `define amdgpu_kernel void @k${n}(ptr addrspace(1) %p) { store i32 1000`,
    "  , ptr addrspace(1) %p",
    '  %v = atomicrmw add ptr addrspace(1) %p, i32 1 syncscope("agent") acq_rel',
    "  store i32 %v, ptr addrspace(1) %p",
    "  ret void }",
  ];
  return repeated(lines, kernel).join("\n");
}

/** Loads, arithmetic and divergent branches. */
export function oneKernel(lines: number): string {
  const step = (n: number): string[] => [
    `head${n}:`,
    `  %at${n} = getelementptr i32, ptr addrspace(1) %p, i32 %x${n}`,
    `  %a${n} = load i32, ptr addrspace(1) %at${n}`,
    `  %b${n} = mul i32 %a${n}, ${n + 3}`,
    `  %c${n} = xor i32 %b${n}, %x${n}`,
    `  %d${n} = lshr i32 %c${n}, ${1 + (n % 7)}`,
    `  %is${n} = icmp ult i32 %d${n}, %a${n}`,
    `  br i1 %is${n}, label %then${n}, label %join${n}`,
    `then${n}:`,
    `  %e${n} = add i32 %d${n}, %c${n}`,
    `  store i32 %e${n}, ptr addrspace(1) %at${n}`,
    `  br label %join${n}`,
    `join${n}:`,
    `  %f${n} = phi i32 [ %e${n}, %then${n} ], [ %d${n}, %head${n} ]`,
    `  %x${n + 1} = and i32 %f${n}, 1023`,
    `  br label %head${n + 1}`,
  ];
  const body = repeated(lines, step);
  return [
    "define amdgpu_kernel void @k(ptr addrspace(1) %p) { store i32 1000",
    "  , ptr addrspace(1) %p",
    "  %x0 = call i32 @llvm.amdgcn.workitem.id.x()",
    "  br label %head0",
    ...body,
    `head${body.length / step(0).length}:`,
    "  ret void }",
  ].join("\n");
}

export const KINDS: [name: string, make: (lines: number) => string][] = [
  ["Assembly", assembly],
  ["IR, one kernel", oneKernel],
  ["IR, five lines a kernel", kernels],
];
