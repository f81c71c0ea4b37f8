// What JupyterLab loads: a container in the sense of webpack's Module Federation, which is `init` and `get`.
// Written out, it lets esbuild make the extension in a moment, without JupyterLab's own packages.

type ShareScope = Record<string, Record<string, { get(): Promise<() => unknown>; loaded?: unknown }>>;

const SHARED = [
  "@codemirror/language",
  "@codemirror/state",
  "@codemirror/view",
  "@jupyterlab/codemirror",
  "@jupyterlab/completer",
  "@jupyterlab/fileeditor",
  "@jupyterlab/notebook",
  "@lezer/highlight",
];

/** build.js points the imports of these packages here. */
export const modules: Record<string, unknown> = {};
let scope: ShareScope = {};

async function share(name: string) {
  const versions = Object.values(scope[name]);
  const factory = await (versions.find((version) => version.loaded) ?? versions[0]).get();
  modules[name] = factory();
}

const page = window as { _JUPYTERLAB?: Record<string, unknown> };
page._JUPYTERLAB ??= {};
page._JUPYTERLAB["axon-nb"] = {
  init(given: ShareScope) {
    scope = given;
  },
  async get() {
    await Promise.all(SHARED.map(share));
    const { plugin } = await import("./plugin.ts");
    return () => ({ __esModule: true, default: [plugin] });
  },
};
