import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { createRuntime } from "../test/support/runtime.ts";
import { scratchFolder } from "../test/support/scratch.ts";

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const READERS = ["duckdb==2.0.1", "polars==2.2.0", "pyarrow==27.0.0"];
const FORMATS = {
  csv: "csv",
  tsv: "tsv",
  jsonl: "jsonl",
  json: "json",
  arrows: "arrow",
  feather: "arrow-file",
  parquet: "parquet",
};

function pythonWithReaders(): string {
  const environment = here("../.cache/interop/export-readers");
  const python = join(environment, "bin/python");
  if (!existsSync(python)) execFileSync("python3", ["-m", "venv", environment]);
  execFileSync(python, ["-m", "pip", "install", "-q", "--disable-pip-version-check", ...READERS]);
  return python;
}

test("pyarrow, polars and DuckDB read every format back, and Parquet's statistics and page indexes are right", async () => {
  const [python, folder] = [pythonWithReaders(), scratchFolder()];
  execFileSync(python, [here("exports/source.py"), join(folder, "source.parquet")]);
  const runtime = await createRuntime({ workers: 2 });
  onTestFinished(() => runtime.close());
  const source = await runtime.openFile(join(folder, "source.parquet"));
  const names: string[] = [];
  const write = async (name: string, settings = {}) => {
    const scan = source.scan({ where: name.startsWith("none") ? "id < 0" : undefined });
    await writeFile(join(folder, name), scan.encode(FORMATS[name.split(".")[1]], { rawCsv: true, ...settings }));
    names.push(name);
  };
  for (const ending of Object.keys(FORMATS)) await write(`all-rows.${ending}`);
  for (const ending of ["csv", "json", "arrows", "feather", "parquet"]) await write(`none-left.${ending}`);
  for (const ending of ["jsonl", "feather"]) await write(`all-rows.${ending}.gz`, { gzip: true });
  await write("all-marked.csv.gz", { gzip: true, bom: true });

  const report = JSON.parse(execFileSync(python, [here("exports/read_back.py"), folder], { encoding: "utf8" }));
  expect(Object.entries(report).filter(([, faults]) => (faults as string[]).length > 0)).toEqual([]);
  expect(new Set(Object.keys(report).map((key) => key.split(" ")[0]))).toEqual(new Set(names));
});
