import { DEFAULT_SETTINGS, resolveSettings, type Settings } from "@paimon-scan/base/settings";
import { invalidArgument } from "../api/arguments.ts";
import type { AnswerSettings, QuerySettings, StateSettings } from "../api/types.ts";
import type { Arguments, FlagName } from "./flags.ts";

// From flags to the library's settings.

export const QUERY_FLAGS: readonly FlagName[] = ["columns", "where", "param", "limit"];
export const ANSWER_FLAGS: readonly FlagName[] = ["select", "group-by", "order-by"];
export const STATE_FLAGS: readonly FlagName[] = ["snapshot", "tag", "as-of", "branch"];
export const OUTPUT_FLAGS: readonly FlagName[] = ["format", "output", "raw-csv", "bom"];
export const COMMON_FLAGS: readonly FlagName[] = ["option", "options-file", "workers", "help"];

export function querySettings(args: Arguments): QuerySettings {
  return {
    columns: columnList(args.text("columns")),
    where: args.text("where"),
    params: args.has("param") ? args.all("param") : undefined,
    limit: args.wholeNumber("limit"),
  };
}

export function answerSettings(args: Arguments): AnswerSettings {
  return { select: args.text("select"), groupBy: args.text("group-by"), orderBy: args.text("order-by") };
}

export function stateSettings(args: Arguments): StateSettings {
  return {
    snapshot: args.wholeNumber("snapshot"),
    tag: args.text("tag"),
    asOf: args.text("as-of"),
    branch: args.text("branch"),
  };
}

/** Each file is a level under the next, and `--option` is the last, so the later wins however an option is spelled. */
export async function optionSettings(args: Arguments, signal: AbortSignal): Promise<Settings> {
  const entries = args.all("option").map((pair) => {
    const equals = pair.indexOf("=");
    // The text is not repeated, as it may be a secret.
    if (equals < 1) throw invalidArgument("--option must be given as KEY=VALUE.");
    return [pair.slice(0, equals).trim(), pair.slice(equals + 1)];
  });
  const levels: Record<string, string>[] = [];
  for (const path of args.all("options-file")) {
    const { readOptionsFile } = await import("./options-file.ts");
    levels.push(await readOptionsFile(path, signal));
  }
  levels.push(Object.fromEntries(entries));
  return levels.reduce((above, options) => resolveSettings(above, options, "runtime"), DEFAULT_SETTINGS);
}

export function columnList(text: string | undefined): string[] | undefined {
  if (text === undefined) return undefined;
  // A comma in a subscript or a cast parts nothing. Other brackets may be those of a name.
  const item =
    /\s*(?:"((?:[^"]|"")*)"\s*|`((?:[^`]|``)*)`\s*|((?:\['(?:[^']|'')*'\]|(?<=variant_get|cast|decimal|numeric)\((?:'[^']*'|\([^()]*\)|[^'()])*\)|[^,])*))(,|$)/iy;
  const names: string[] = [];
  for (let more = true; more; ) {
    const [, quoted, ticked, bare, comma] = item.exec(text) as RegExpExecArray;
    if (bare?.trim() === "") throw invalidArgument(`--columns has an empty name in ${JSON.stringify(text)}.`);
    names.push(quoted?.replaceAll('""', '"') ?? ticked?.replaceAll("``", "`") ?? bare.trim());
    more = comma === ",";
  }
  return names;
}
