// Seeded documents for VARIANT columns. They share one outline, so that shredding finds something, and stray from it.
import type { TypeJson, Value } from "../../test/support/expected-values.ts";
import { objectText } from "../../test/support/expected-variant.ts";
import { arrayOf, rowOf } from "../java/steps.ts";
import { type Random, times } from "./random.ts";
import { describeType, notNull } from "./types.ts";

const OUTLINE = rowOf({
  id: "BIGINT",
  name: "STRING",
  price: "DECIMAL(12, 2)",
  ratio: "DOUBLE",
  ok: "BOOLEAN",
  größe: "INT",
  // UTF-8 and UTF-16 order these two differently.
  "\uffee": "STRING",
  "😀": "SMALLINT",
  "a.b c": "DECIMAL(38, 10)",
  tags: arrayOf("STRING"),
  user: rowOf({ age: "TINYINT", city: "STRING", geo: rowOf({ lat: "DOUBLE" }) }),
  items: arrayOf(rowOf({ sku: "STRING", n: "INT" })),
});

const STRAYS = [
  ...["null", "null", "true", "7", "-300", "2.50", "1.0", "1e2", '"7"', '"text"', "[]", "{}", '[1,"a",null,[2.5]]'],
  ...[
    "9223372036854775807",
    "9223372036854775808",
    "1".repeat(38),
    "0.000000000000000000001",
    `"${"long".repeat(20)}"`,
  ],
  ...['{"id":{"id":1}}', '{"":0,"__proto__":1,"Name":"x"}', '{"$date":"2024-02-29"}', '{"$float":"1.5"}'],
  ...['{"$binary":"6869"}', '{"$timestamp":"2024-01-02T03:04:05.123456Z"}'],
];

const SHREDDED_SCALARS = ["BIGINT", "INT", "TINYINT", "STRING", "DOUBLE", "BOOLEAN", "DECIMAL(9, 1)", "VARIANT"];

/** `scalar` gives the canonical value of a leaf. A `tidy` document may lack keys, but has no value of another type. */
export function randomDocument(random: Random, tidy: boolean, scalar: (type: TypeJson) => Value): string {
  const draw = (type: TypeJson): string => {
    if (!tidy && random.chance(0.12)) return random.pick(STRAYS);
    if (typeof type === "string") return leafText(scalar(notNull(type)), type);
    if ("element" in type) return `[${times(random.int(0, 3), () => draw(type.element)).join(",")}]`;
    const present = "fields" in type ? type.fields.filter(() => random.chance(0.7)) : [];
    const members = present.map(({ name, type }): [string, string] => [name, draw(type)]);
    if (!tidy && random.chance(0.2)) members.push([`rare${random.int(0, 20)}`, random.pick(STRAYS)]);
    return objectText(members);
  };
  return draw(OUTLINE);
}

/** A type to shred the documents by: a part of their outline, in which some types are not the usual ones. */
export function randomShredding(random: Random, type = OUTLINE): TypeJson {
  if (random.chance(type === OUTLINE ? 0.05 : 0.15)) return random.pick(SHREDDED_SCALARS);
  if (typeof type === "string" || "key" in type) return type;
  if ("element" in type) return arrayOf(randomShredding(random, type.element));
  const kept = random.sample(type.fields, random.int(1, type.fields.length));
  return { ...type, fields: kept.map(({ name, type }) => ({ name, type: randomShredding(random, type) })) };
}

/** A path into the documents, and the type that is usual there. */
export function randomPath(random: Random, type = OUTLINE): { steps: (string | number)[]; usual: TypeJson } {
  if (typeof type === "string" || "key" in type || random.chance(0.08)) return { steps: [], usual: type };
  if (random.chance(0.04)) return { steps: [random.pick(["rare3", "Name", "absent", 1])], usual: "STRING" };
  const { name, type: child } =
    "element" in type ? { name: random.int(0, 2), type: type.element } : random.pick(type.fields);
  const { steps, usual } = randomPath(random, child);
  return { steps: [name, ...steps], usual };
}

function leafText(value: Value, type: string): string {
  const { root } = describeType(type);
  if (root === "VARCHAR") return JSON.stringify(value);
  if (root !== "DOUBLE") return String(value);
  return typeof value === "number" ? value.toExponential() : `{"$double":"${value}"}`;
}
