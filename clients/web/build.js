// Makes dist/, which is committed so that building the binary needs no Node. With --check, only says whether it is current.
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import process from "node:process";
import { gunzipSync, gzipSync } from "node:zlib";
import { build } from "esbuild";

const { outputFiles, metafile } = await build({
  entryPoints: {
    app: "src/main.tsx",
    pdf: "pdfjs-dist/legacy/build/pdf.mjs",
    "pdf-worker": "pdfjs-dist/legacy/build/pdf.worker.mjs",
  },
  external: ["/pdf.js"],
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  outdir: "dist",
  write: false,
  metafile: true,
});

const packages = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const licences = [...new Set(packages)].sort().map((dir) => {
  const { name, version, license } = JSON.parse(readFileSync(`${dir}/package.json`, "utf8"));
  const file = readdirSync(dir).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${readFileSync(`${dir}/${file}`, "utf8").trim()}\n`;
});

const files = [
  ...outputFiles.map((file) => [basename(file.path), file.text]),
  ["licences.txt", licences.join(`\n${"-".repeat(80)}\n\n`)],
];
mkdirSync("dist", { recursive: true });
for (const [name, text] of files) {
  const path = `dist/${name}.gz`;
  if (existsSync(path) && gunzipSync(readFileSync(path)).toString() === text) continue;
  if (process.argv.includes("--check")) throw new Error(`${path} is out of date: run \`npm run build\` in clients/web`);
  writeFileSync(path, gzipSync(text, { level: 9 }));
}
