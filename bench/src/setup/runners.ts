import { join } from "node:path";
import { s3Jars } from "../../../interop/catalogs/rest-server.ts";
import { BENCH } from "../paths.ts";
import { installNodePeers, java, nodeRunner, python } from "./toolchains.ts";

export interface Product {
  /** The folder with index.js and cli.cjs. */
  dist: string;
  nodeFlags: string[];
}

function pythonPeer(environment: "engines" | "pypaimon", name: string): string[] {
  return [python(environment), join(BENCH, `python/run_${name}.py`)];
}

function nodePeer(name: string): string[] {
  installNodePeers();
  return [process.execPath, "--expose-gc", "--max-old-space-size=8192", nodeRunner(name)];
}

/** Our command, in a new process for each job. */
export function commandRunner({ dist, nodeFlags }: Product): string[] {
  return [...pythonPeer("engines", "command"), process.execPath, ...nodeFlags, join(dist, "cli.cjs")];
}

/** Each installs what its runner needs and gives the command line. */
export const RUNNERS = {
  ours: (product: Product) => [process.execPath, "--expose-gc", ...product.nodeFlags, nodeRunner("ours"), product.dist],
  polars: () => pythonPeer("engines", "polars"),
  pyarrow: () => pythonPeer("engines", "pyarrow"),
  duckdb: () => pythonPeer("engines", "duckdb"),
  pypaimon: () => pythonPeer("pypaimon", "pypaimon"),
  "pypaimon-rust": () => pythonPeer("engines", "pypaimon_rust"),
  java: () => java("Runner", s3Jars()),
  "duckdb-node": () => nodePeer("duckdb"),
  "parquet-wasm": () => nodePeer("parquet-wasm"),
  hyparquet: () => nodePeer("hyparquet"),
  floor: () => nodePeer("floor"),
} satisfies Record<string, (product: Product) => string[]>;

export type RunnerName = keyof typeof RUNNERS;
