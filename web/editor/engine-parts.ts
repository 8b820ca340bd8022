// In a worker: joins the parts into which web/scripts/split-engine.ts has split the engine.
//
// The primary module imports a placeholder for each function of a part, from a namespace with the part's name. Calling
// one loads the part, which puts the real functions in the placeholders' slots of its table.

type Callable = (...parameters: unknown[]) => unknown;

export class Parts {
  primary: WebAssembly.Exports = {};
  private readonly tables = new Map<string, WebAssembly.Table>();

  constructor(
    private readonly addresses: Record<string, string>,
    private readonly download: (address: string) => WebAssembly.Module,
  ) {}

  placeholders(): WebAssembly.Imports {
    const namespace = (name: string, address: string): WebAssembly.ModuleImports => {
      const load = (): WebAssembly.Table => this.tables.get(name) ?? this.add(name, this.download(address));
      const placeholder = (slot: number): Callable => (...parameters) => (load().get(slot) as Callable)(...parameters);
      return new Proxy({}, { get: (_, slot) => placeholder(Number(slot)) });
    };
    return Object.fromEntries(Object.entries(this.addresses).map(([name, address]) => [name, namespace(name, address)]));
  }

  /** Gives the part's own table, which is the first that it imports. */
  add(name: string, module: WebAssembly.Module): WebAssembly.Table {
    if (!this.tables.has(name)) new WebAssembly.Instance(module, { primary: this.primary });
    const own = WebAssembly.Module.imports(module).find(({ kind }) => kind === "table");
    const table = this.primary[own?.name ?? ""] as WebAssembly.Table;
    this.tables.set(name, table);
    return table;
  }
}
