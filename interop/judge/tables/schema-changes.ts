import type { FieldJson, TypeJson } from "../../../test/support/expected-values.ts";
import { describeType, isComparable } from "../../data/types.ts";
import type { SchemaChange } from "../../java/steps.ts";
import { type Design, isCurrent } from "./design.ts";

/** The table, or a row type inside it. */
interface Parent {
  path: string[];
  fields: FieldJson[];
}

export function drawSchemaChange(design: Design, fields: FieldJson[], droppedNames: string[]): SchemaChange {
  const { random, columns } = design;
  const free = fields.filter(({ name }) => !design.pinned.has(name));
  const nested = free.flatMap(({ name, type }) => rowsInside(type, [name]));
  const parent = nested.length > 0 && random.chance(0.5) ? random.pick(nested) : { path: [], fields: free };
  const freshName = (): string => (random.chance(0.6) && droppedNames.pop()) || columns.name();
  const kind = random.pick(["add", "drop", "rename", "rename", "retype", "retype", "retype", "move"]);
  if (kind === "move") {
    const [{ name }, after] = random.sample(fields, 2);
    return { kind, path: [name], after: random.chance(0.5) ? after?.name : undefined };
  }
  const field = random.pick(parent.fields);
  const path = [...parent.path, field?.name];
  if (kind === "retype" && field) {
    const retype = drawRetype(design, field.type, path);
    if (retype) return retype;
  }
  if (kind === "rename" && field) {
    const to = freshName();
    droppedNames.push(field.name);
    return { kind, path, to };
  }
  if (kind === "drop" && parent.fields.length > 1) {
    droppedNames.push(field.name);
    return { kind, path };
  }
  const isFeature = design.laterTypes.length > 0 && parent.path.length === 0 && random.chance(0.5);
  const type = isFeature ? random.pick(design.laterTypes) : columns.any();
  return { kind: "add", path: [...parent.path, freshName()], type: describeType(type).nullable ? type : "INT" };
}

function drawRetype(design: Design, type: TypeJson, path: string[]): SchemaChange | undefined {
  if (typeof type !== "string") {
    const [step, child] = container(type) ?? [];
    return step && child ? drawRetype(design, child, [...path, step]) : undefined;
  }
  if (!isComparable(type)) return undefined;
  const target = design.columns.castTarget(type);
  // A decimal cast can give null, which a NOT NULL column cannot hold.
  if (!describeType(type).nullable && describeType(target).root === "DECIMAL") return undefined;
  // To fewer digits, 1.3 rounds times before 1970 up, and leaves a fraction with leading zeros uncut. We follow 2.1.
  const [from, to] = [describeType(type), describeType(target)];
  const cutsDigits = to.root === "TIMESTAMP" && (to.size < 3 || (from.root === "TIMESTAMP" && to.size < from.size));
  if (!isCurrent(design) && cutsDigits) return undefined;
  // Before Java 19, a large float prints with more digits than it needs.
  if (from.root === "FLOAT" && to.root === "VARCHAR") return undefined;
  return { kind: "retype", path, type: target };
}

function rowsInside(type: TypeJson, path: string[]): Parent[] {
  if (typeof type === "string") return [];
  if ("fields" in type) {
    return [
      { path, fields: type.fields },
      ...type.fields.flatMap((field) => rowsInside(field.type, [...path, field.name])),
    ];
  }
  const [step, child] = container(type) ?? [];
  return step && child ? rowsInside(child, [...path, step]) : [];
}

function container(type: Exclude<TypeJson, string>): [step: string, child: TypeJson] | undefined {
  if ("value" in type) return ["value", type.value];
  return "element" in type && describeType(type).root === "ARRAY" ? ["element", type.element] : undefined;
}
