// Bundles the pages into the crates that embed them. The bundles are committed, so `cargo install` needs no
// Node.js.
//
//     node build.ts [report|console]... [--check]

import { glob, mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, relative } from "node:path";
import { parseArgs } from "node:util";
import { build, type Metafile } from "esbuild";

const PAGES: Record<string, string> = {
  report: "../pipelines/view/assets",
  console: "../services/console/assets",
};

/** The licences of the packages that went into a bundle, as a comment that travels with it. */
async function notices({ outputs }: Metafile): Promise<string> {
  const paths = Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs));
  const folders = new Set(paths.flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const texts = [...folders].sort().map(async (folder) => {
    const { name, version } = JSON.parse(await readFile(`${folder}/package.json`, "utf8"));
    const [licence] = await Array.fromAsync(glob(`${folder}/{LICENSE,license}*`));
    if (!licence) throw new Error(`${name} has no licence file`);
    return `${name} ${version}\n\n${(await readFile(licence, "utf8")).replaceAll("\r", "").trim()}`;
  });
  return `/*! This file includes:\n\n${(await Promise.all(texts)).join("\n\n---\n\n")}\n*/\n`;
}

async function bundle(page: string): Promise<{ path: string; text: string }[]> {
  const { outputFiles, metafile } = await build({
    entryPoints: { [page]: `src/${page}/main.tsx` },
    outdir: PAGES[page],
    target: ["chrome123", "firefox128", "safari17.5"],
    bundle: true,
    minify: true,
    legalComments: "none",
    metafile: true,
    write: false,
  });
  const licences = await notices(metafile);
  return outputFiles.map(({ path, text }) => ({ path, text: path.endsWith(".js") ? text + licences : text }));
}

process.chdir(import.meta.dirname);
const { values, positionals } = parseArgs({
  options: { check: { type: "boolean" } },
  allowPositionals: true,
});
for (const page of positionals.length > 0 ? positionals : Object.keys(PAGES)) {
  for (const { path, text } of await bundle(page)) {
    // An untouched file spares Cargo a rebuild.
    if (text === (await readFile(path, "utf8").catch(() => null))) continue;
    if (values.check) {
      console.error(`${relative("..", path)} is out of date; run \`npm run build\` in web/`);
      process.exitCode = 1;
    } else {
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, text);
    }
  }
}
