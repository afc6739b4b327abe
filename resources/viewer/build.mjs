// Writes dist/viewer.html, which holds the whole viewer, and the licences of what is in it.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const read = (path) => readFile(path, "utf8");
const { outputFiles } = await build({
  entryPoints: ["src/main.ts", "src/style.css"],
  outdir: "dist",
  bundle: true,
  minify: true,
  write: false,
  legalComments: "none",
  target: "es2022",
  define: { "import.meta.url": "location.href" },
});
const [script, style] = outputFiles.map((file) => file.text);
const { dependencies } = JSON.parse(await read("package.json"));
const notices = Object.entries(dependencies).map(
  async ([name, version]) => `${name} ${version}\n\n${await read(`node_modules/${name}/LICENSE`)}`,
);
const licences = (await Promise.all(notices)).join("\n\n");
const parts = { script, style, licences };
const page = (await read("src/page.html")).replace(/\/\*(\w+)\*\//g, (_, name) => parts[name]);
await mkdir("dist", { recursive: true });
await writeFile("dist/LICENSES.txt", licences);
await writeFile("dist/viewer.html", page);
