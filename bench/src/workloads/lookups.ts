import type { Query } from "../protocol.ts";
import { equality } from "./scans.ts";
import { few, race, timeOver, type Workload } from "./workload.ts";

/** A prime stride, so that successive keys lie in different files and pages. */
const STRIDE = 104_729;

/** The key formula is that of Shape.lookupKey in java/. */
export function lookup(n: number): Query {
  const row = ((n + 1) * STRIDE) % 303_000;
  return equality("lookup", "name", `key-${((row * 2_654_435_761) % 2 ** 32).toString(16)}`);
}

export const LOOKUPS: Workload[] = [
  race({
    name: "lookup-local",
    description: "A key of `lookup`, table open",
    query: lookup,
    warmQueries: 10,
    entrants: ["ours", "pypaimon", "pypaimon-rust", "java"],
    figures: (all) => [timeOver(all, "pypaimon-rust", 0.5, 0.2), timeOver(all, "pypaimon")],
  }),
  race({
    name: "lookup-first",
    description: "The first lookup of a process",
    query: lookup,
    cold: true,
    entrants: ["ours", few("pypaimon"), "pypaimon-rust", few("java", 1)],
    figures: (all) => [timeOver(all, "pypaimon-rust", 2), timeOver(all, "pypaimon")],
  }),
  race({
    name: "lookup-remote",
    description: "A key of `lookup`, table open, remote",
    query: lookup,
    warmQueries: 1,
    remote: true,
    entrants: ["ours", few("pypaimon"), few("pypaimon-rust"), few("java")],
    figures: (all) => [timeOver(all, "pypaimon-rust", 0.22, 0.15), timeOver(all, "pypaimon")],
  }),
  race({
    name: "lookup-cold",
    description: "The first lookup of a process, remote",
    query: lookup,
    cold: true,
    remote: true,
    entrants: ["ours", few("pypaimon"), few("pypaimon-rust"), few("java", 1)],
    figures: (all) => [timeOver(all, "pypaimon-rust", 0.7, 0.5), timeOver(all, "pypaimon")],
  }),
  race({
    name: "get",
    description: "A key of `upserts`, table open",
    query: (n) => ({ ...equality("upserts", "id", ((n + 1) * 7 * STRIDE) % 2_000_000), kind: "get" }),
    warmQueries: 5,
    entrants: ["ours", few("pypaimon", 1), few("pypaimon-rust"), "java"],
    figures: (all) => [timeOver(all, "pypaimon", 0.1)],
  }),
];
