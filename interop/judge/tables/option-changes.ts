import type { FieldJson } from "../../../test/support/expected-values.ts";
import { describeType } from "../../data/types.ts";
import type { SchemaChange, Step } from "../../java/steps.ts";
import { type Design, isCurrent } from "./design.ts";
import { changelogProducers } from "./draw-design.ts";
import { drawShredding, SHREDDING_SWITCHES } from "./features.ts";

/** Functions that take the same types. Each is replaced only by one that can retract whatever it can. */
const OTHER_FUNCTIONS: Record<string, string[]> = {
  sum: ["last_value", "last_non_null_value"],
  min: ["max", "first_value"],
  max: ["min", "last_value"],
  first_value: ["last_value", "first_non_null_value"],
  last_value: ["last_non_null_value"],
  last_non_null_value: ["last_value"],
  listagg: ["max", "last_value"],
  bool_and: ["bool_or"],
  bool_or: ["bool_and"],
};

const set = (key: string, value: string | number): SchemaChange => ({ kind: "setOption", key, value: String(value) });
const alter = (...changes: SchemaChange[]): Step => ({ op: "alter", changes });

/** An ALTER of the options that `stored` has now, with what a careful user does around it. */
export function drawOptionChange(design: Design, fields: FieldJson[], stored: Record<string, string>): Step[] {
  const { random, primaryKeys } = design;
  const choices = [
    () => [alter(set("metadata.stats-mode", random.pick(["none", "counts", "full"])))],
    () => [alter(set("file-index.read.enabled", random.pick(["false", "true"])))],
    () => [alter(set("file.format", random.pick(design.formats)))],
  ];
  if (primaryKeys.length > 0) return random.pick([random.pick(choices), ...mergeChanges(design, fields, stored)])();
  // Not with a primary key: unless an overwrite follows, Java can then put one key in two buckets.
  if (Number(stored.bucket) > 0) choices.push(() => [alter(set("bucket", random.int(1, 4)))]);
  return random.pick(choices)();
}

function mergeChanges(design: Design, fields: FieldJson[], stored: Record<string, string>): (() => Step[])[] {
  const { random, kind, primaryKeys, partitionKeys } = design;
  const vectors = stored["deletion-vectors.enabled"] === "true";
  const producers = ["none", ...changelogProducers(kind, vectors)];
  const choices = [
    () => [alter(set("changelog-producer", random.pick(producers)))],
    () => [alter(set("ignore-delete", "true"))],
  ];
  if (kind === "first-row") return choices;
  choices.push(() => [
    { op: "compact", full: true },
    alter(set("deletion-vectors.modifiable", "true")),
    alter(set("deletion-vectors.enabled", String(!vectors))),
  ]);
  const functions = Object.entries(stored).filter(([key, name]) => /-function$/.test(key) && name in OTHER_FUNCTIONS);
  for (const [key, name] of random.sample(functions, 3)) {
    choices.push(() => [alter(set(key, random.pick(OTHER_FUNCTIONS[name])))]);
  }
  const orderable = fields.filter(
    ({ name, type }) =>
      ["INT", "BIGINT", "DATE", "SMALLINT"].includes(describeType(type).root) &&
      ![...primaryKeys, ...partitionKeys].includes(name),
  );
  if (orderable.length > 0) {
    choices.push(() => {
      const { name } = random.pick(orderable);
      design.pinned.add(name);
      return [alter(set("sequence.field", name))];
    });
  }
  if ("sequence.field" in stored) {
    const dropped = isCurrent(design) ? random.sample(stored["sequence.field"].split(","), random.int(0, 1)) : [];
    choices.push(
      () => [alter(set("sequence.field.sort-order", random.pick(["ascending", "descending"])))],
      () => [
        alter({ kind: "removeOption", key: "sequence.field" }),
        ...dropped.map((name) => alter({ kind: "drop", path: [name] })),
      ],
    );
  }
  return choices;
}

/** Later files lay their variants out in another way. */
export function drawShreddingChange(design: Design, fields: FieldJson[], stored: Record<string, string>): Step {
  const removed = SHREDDING_SWITCHES.filter((key) => key in stored).map(
    (key) => ({ kind: "removeOption", key }) as const,
  );
  return alter(...removed, ...Object.entries(drawShredding(design, fields)).map(([key, value]) => set(key, value)));
}

/** Renames a column that an option names. Java renames it in the option too. */
export function drawRuledRename(design: Design, stored: Record<string, string>, freeNames: string[]): Step[] {
  const { random, primaryKeys, partitionKeys, indexed } = design;
  const named = Object.entries(stored).flatMap(([key, value]) => {
    const [, ofKey, rest] = /^fields\.(.+)\.(aggregate-function|sequence-group)$/.exec(key) ?? [];
    const ofValue = rest === "sequence-group" || key === "sequence.field" || key === "bucket-key" ? value : undefined;
    return [ofKey, ofValue].flatMap((names) => names?.split(",") ?? []);
  });
  const from = random.pick(named.filter((name) => ![...primaryKeys, ...partitionKeys, ...indexed].includes(name)));
  if (from === undefined) return [];
  const to = (random.chance(0.5) && freeNames.pop()) || design.columns.name();
  freeNames.push(from);
  design.pinned.add(to);
  if (design.small.has(from)) design.small.add(to);
  const own = design.ownValues.get(from);
  if (own) design.ownValues.set(to, own).delete(from);
  if (design.unordered.includes(from)) design.unordered.push(to);
  return [alter({ kind: "rename", path: [from], to })];
}
