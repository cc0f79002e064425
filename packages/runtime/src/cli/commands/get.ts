import { invalidArgument } from "../../api/arguments.ts";
import type { Key } from "../../api/types.ts";
import type { Command, Invocation } from "../command.ts";
import { outputFormat, printResult } from "../output.ts";
import { columnList, OUTPUT_FLAGS, STATE_FLAGS, stateSettings } from "../settings.ts";
import { openTable } from "../target.ts";

export const getCommand: Command = {
  name: "get",
  operands: "<table> <key>...",
  operandCount: [2, Number.POSITIVE_INFINITY],
  summary: "print the rows with these primary keys",
  flags: ["columns", ...STATE_FLAGS, "warehouse", "metrics", ...OUTPUT_FLAGS],
  examples: ["get s3://lake/shop.db/customers 42 43", "get s3://lake/shop.db/stock store=7 item=A12"],
  async run(invocation: Invocation): Promise<void> {
    const { args, signal } = invocation;
    outputFormat(args);
    const table = await openTable(invocation);
    const keys = keysOf(args.positionals.slice(1), table.schema.primaryKeys);
    const settings = { columns: columnList(args.text("columns")), ...stateSettings(args), signal };
    return printResult(invocation, await table.readKeys(keys, settings, invocation.reportMetrics));
  },
};

/** Each key is as many operands as it has columns: all as `name=value`, or bare values in the key's order. */
function keysOf(operands: readonly string[], names: readonly string[]): Key[] {
  if (names.length === 0) return [];
  if (operands.length % names.length !== 0) {
    throw invalidArgument(
      `A key of this table has ${names.length} values: ${names.map((name) => `${name}=…`).join(" ")}.`,
    );
  }
  return Array.from({ length: operands.length / names.length }, (_, i) => {
    const parts = operands.slice(i * names.length, (i + 1) * names.length);
    const named = names.map((name) => parts.find((part) => part.startsWith(`${name}=`))?.slice(name.length + 1));
    if (named.every((value) => value === undefined)) return parts;
    if (named.every((value) => value !== undefined)) return named;
    throw invalidArgument(`Name all the columns of a key, or none: ${names.join(", ")}.`);
  });
}
