export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))] ?? NaN;
}

export function printRow(...cells: (string | number)[]): void {
  const shown = cells.map((cell) => (typeof cell === "number" ? Math.round(cell).toLocaleString("en") : cell));
  console.log(`| ${shown.join(" | ")} |`);
}

export function printHead(...names: string[]): void {
  console.log();
  printRow(...names);
  console.log(`|${"---|".repeat(names.length)}`);
}
