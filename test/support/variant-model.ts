// What paths, casts and tests make of a variant in its canonical text, as docs/variants.md says. It shares no code with
// the product.
import { objectText } from "./expected-variant.ts";

/** A scalar has its canonical text, and a number its value too: `exact` in units of 10⁻¹², or `float`. */
export type Part =
  | { kind: "object"; members: Map<string, Part> }
  | { kind: "array"; elements: Part[] }
  | { kind: "string" | "date" | "binary" | "uuid"; text: string; value: string }
  | { kind: "null" | "boolean"; text: string }
  | { kind: "exact"; text: string; exact: bigint }
  | { kind: "float"; text: string; float: number };

const UNIT = 10n ** 12n;
const NUMBER = /^-?\d+(\.\d+)?$/;
const DAY = /^\d{4}-\d\d-\d\d$/;

function unitsOf(text: string): bigint {
  const [whole, fraction = ""] = text.split(".");
  return BigInt(whole + fraction.padEnd(12, "0"));
}

export function parseVariant(text: string): Part {
  const tagged = text.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.e+-]*/g, (token) =>
    token[0] === '"' ? token : `{"$number":"${token}"}`,
  );
  return partOf(JSON.parse(tagged));
}

function partOf(json): Part {
  const text = JSON.stringify(json);
  if (json === null || typeof json === "boolean") return { kind: json === null ? "null" : "boolean", text };
  if (typeof json === "string") return { kind: "string", text, value: json };
  if (Array.isArray(json)) return { kind: "array", elements: json.map(partOf) };
  const [[tag, value] = [""]] = Object.entries<string>(json);
  if (tag === "$number" && NUMBER.test(value)) return { kind: "exact", text: value, exact: unitsOf(value) };
  if (/^\$(number|double|float)$/.test(tag))
    return { kind: "float", text: tag === "$number" ? value : text, float: Number(value) };
  if (tag.startsWith("$")) return { kind: tag.slice(1) as "date", text, value };
  return { kind: "object", members: new Map(Object.entries(json).map(([key, own]) => [key, partOf(own)])) };
}

export function canonicalText(part: Part): string {
  if (part.kind === "array") return `[${part.elements.map(canonicalText).join(",")}]`;
  return part.kind === "object"
    ? objectText([...part.members].map(([key, own]) => [key, canonicalText(own)]))
    : part.text;
}

export function partAt(whole: Part | undefined, steps: (string | number)[]): Part | undefined {
  return steps.reduce((part: Part | undefined, step) => {
    if (typeof step === "number") return part?.kind === "array" ? part.elements[step] : undefined;
    return part?.kind === "object" ? part.members.get(step) : undefined;
  }, whole);
}

const sign = (a, b) => (a < b ? -1 : +(a > b));

/** How a part stands to a SQL literal. Undefined if they are of different types. */
export function orderTo(part: Part, literal: string): number | undefined {
  const [, prefix, quoted] = /^(DATE )?'(.*)'$/.exec(literal) ?? [];
  const text = quoted ?? literal;
  switch (part.kind) {
    case "exact":
      return NUMBER.test(text) ? sign(part.exact, unitsOf(text)) : undefined;
    case "float":
      return NUMBER.test(text) ? (Number.isNaN(part.float) ? 1 : sign(part.float, Number(text))) : undefined;
    case "boolean":
      return /^(true|false)$/.test(text) ? sign(part.text, text) : undefined;
    case "date":
      return DAY.test(text) ? sign(part.value, text) : undefined;
    case "string":
    case "binary":
      if (prefix) return part.kind === "string" && DAY.test(part.value) ? sign(part.value, text) : undefined;
      if (quoted === undefined) return undefined;
      return Buffer.compare(Buffer.from(part.value, part.kind === "binary" ? "hex" : "utf8"), Buffer.from(text));
    default:
      return undefined;
  }
}

/** A cast to an integer of so many bits. Undefined where it fails. */
export function asInteger(part: Part | undefined, bits: number): bigint | null | undefined {
  if (!part || part.kind === "null") return null;
  let whole: bigint | undefined;
  if (part.kind === "exact") whole = part.exact / UNIT;
  if (part.kind === "float" && Number.isFinite(part.float)) whole = BigInt(Math.trunc(part.float));
  if (part.kind === "boolean") whole = BigInt(part.text === "true");
  if (part.kind === "string" && /^\d+$/.test(part.value)) whole = BigInt(part.value);
  return whole !== undefined && BigInt.asIntN(bits, whole) === whole ? whole : undefined;
}
