// What a thread inherits from the process. Node would run the preloads in NODE_OPTIONS again in each.
import { Worker, type WorkerOptions } from "node:worker_threads";
import { messageOf } from "./errors.ts";

/** Node 20 aborts the process if a thread is ended while it requires an ES module, as a package may have it do. */
const NO_REQUIRED_ESM = ["--no-experimental-require-module"];

/** Spaces part the words of NODE_OPTIONS, except in double quotes, where a backslash escapes. */
const WORD = /(?:"(?:\\.|[^"\\])*"|[^ "])+/g;
const PRELOAD = /^(?:-r|--require|--import|--(?:experimental[-_])?loader)[= ](.*)/;
/** No package can be found without it. */
const YARN_RESOLVER = /\.pnp\.(?:c?js|loader\.mjs)$/;
/** What a user's module may need to be loaded at all, by name or by its path in node_modules. */
const COMPILER =
  /(?:^|node_modules[\\/]+)(?:tsx|ts-node|tsconfig-paths|jiti|esbuild-register|@(?:swc-node|babel)[\\/]+register)(?:$|[\\/])/;

/** For `new Worker`. The environment is the caller's, which under Jest is not the process's. */
export function threadOptions(nodeOptions = inheritedOptions()): Required<Pick<WorkerOptions, "execArgv">> & {
  env: Record<string, string>;
} {
  const execArgv = NO_REQUIRED_ESM.filter((flag) => process.allowedNodeEnvironmentFlags.has(flag));
  return { execArgv, env: { ...process.env, NODE_OPTIONS: nodeOptions } };
}

/** NODE_OPTIONS for a thread that runs a user's module. */
export function optionsWithCompilers(): string {
  return inheritedOptions([YARN_RESOLVER, COMPILER]);
}

function inheritedOptions(neededPreloads = [YARN_RESOLVER]): string {
  const isInherited = (flag: string): boolean => {
    const module = PRELOAD.exec(flag.replaceAll('"', ""))?.[1];
    return module === undefined ? !isProcessWide(flag) : neededPreloads.some((needed) => needed.test(module));
  };
  return flagsOf(process.env.NODE_OPTIONS ?? "")
    .filter(isInherited)
    .join(" ");
}

/** Each with its value, as it was written. */
function flagsOf(nodeOptions: string): string[] {
  const flags: string[] = [];
  for (const word of nodeOptions.match(WORD) ?? []) {
    if (/^"?-/.test(word) || flags.length === 0) flags.push(word);
    else flags[flags.length - 1] += ` ${word}`;
  }
  return flags;
}

/**
 * Such a flag holds in every thread anyway, and Node refuses it in a thread's own NODE_OPTIONS. It lists them nowhere, so
 * it is asked. No thread starts, since it goes on to refuse `--title`.
 */
function isProcessWide(flag: string): boolean {
  try {
    new Worker("", { eval: true, env: { NODE_OPTIONS: flag }, execArgv: ["--title=none"] }).unref();
    return false;
  } catch (error) {
    return messageOf(error).includes("not allowed in NODE_OPTIONS");
  }
}
