// Builds the JupyterLab extension into extension/built, which is committed so that installing needs no Node.
// With --check it writes nothing, and fails if what is committed is out of date.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = dirname(fileURLToPath(import.meta.url));
const read = (path) => readFileSync(join(here, path), "utf8");

/** JupyterLab has one copy of each of these, which src/container.ts asks it for. */
const fromJupyterLab = {
  name: "from JupyterLab",
  setup(bundler) {
    const filter = /^@(jupyterlab\/|lezer\/|codemirror\/(language|state|view)$)/;
    bundler.onResolve({ filter }, ({ path }) => ({ path, namespace: "shared" }));
    bundler.onLoad({ filter, namespace: "shared" }, ({ path }) => ({
      contents: `module.exports = require("./container.ts").modules[${JSON.stringify(path)}]`,
      resolveDir: join(here, "src"),
    }));
  },
};

const { outputFiles } = await build({
  entryPoints: [join(here, "src/container.ts")],
  bundle: true,
  minify: true,
  target: "es2022",
  write: false,
  plugins: [fromJupyterLab],
});
const script = outputFiles[0].text;
// A new name for each build, so that no browser keeps the old one.
const load = `static/remoteEntry.${createHash("sha256").update(script).digest("hex").slice(0, 12)}.js`;
const manifest = {
  name: "axon-nb",
  version: /^version = "(.*)"/m.exec(read("../pyproject.toml"))[1],
  description: "Colours, findings and fixes for AXON.",
  jupyterlab: { extension: true, _build: { load, extension: "./extension" } },
};
// @codemirror/lint is bundled, and stays at a version whose imports JupyterLab 4.4 has.
const licences = ["@codemirror/lint", "crelt"].map((name) => `${name}\n\n${read(`../node_modules/${name}/LICENSE`)}`);
const files = {
  [load]: script,
  "static/third-party-licenses.txt": licences.join("\n\n"),
  "package.json": `${JSON.stringify(manifest, null, 2)}\n`,
  "install.json": `${JSON.stringify({ packageManager: "python", packageName: "axon-nb" }, null, 2)}\n`,
};

if (process.argv.includes("--check")) {
  const isFresh = (name) => existsSync(join(here, "built", name)) && read(`built/${name}`) === files[name];
  if (!Object.keys(files).every(isFresh)) {
    console.error("extension/built is out of date. Run: npm run build");
    process.exit(1);
  }
} else {
  rmSync(join(here, "built"), { recursive: true, force: true });
  mkdirSync(join(here, "built/static"), { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(here, "built", name), text);
}
