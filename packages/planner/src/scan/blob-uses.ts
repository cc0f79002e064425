// A blob is a descriptor until its row has passed every filter. This settles which then become bytes, and refuses a
// query that would take a descriptor for the bytes.
import { type PaimonScanError, unsupported } from "@paimon-scan/base/errors";
import { BLOBS, PLANNING } from "@paimon-scan/base/option-table";
import type { Output } from "@paimon-scan/reader/expression/answer";
import {
  type Expression,
  isLeaf,
  type Leaf,
  mentionsIn,
  type Predicate,
} from "@paimon-scan/reader/predicate/predicate";
import { columnsNamedBy, type Query } from "@paimon-scan/reader/scan/read-context";
import { type DataType, type Field, fitsBlobFile, holdsType, isBlob } from "@paimon-scan/reader/types/data-type";
import { typeName } from "@paimon-scan/reader/types/type-name";
import type { TableState } from "../table/state.ts";

/** Functions that pick blobs out of their first argument, or count them, and never look inside one. */
const BLIND_FUNCTIONS = ["get", "element_at", "size", "map_contains_key"];
const [AS_DESCRIPTOR] = PLANNING.blobsAsDescriptors.names;

function hasBlobs({ type }: { type: DataType }): boolean {
  return holdsType(type, isBlob);
}

export function checkBlobs({ schema: { settings } }: TableState, query: Query): void {
  const columns = columnsNamedBy(query).filter(hasBlobs);
  if (columns.length === 0) return;
  for (const field of columns) {
    const kind = (["viewColumns", "frameColumns"] as const).find((key) => settings[key].includes(field.name));
    const option = kind && BLOBS[kind].names[0];
    if (option) throw refusal(field, `is a ${option}, which is not supported. Leave the column out.`, option);
    const { type } = field;
    if (fitsBlobFile(type)) continue;
    throw refusal(field, `is a ${typeName(type)}, which is not supported. Leave the column out.`);
  }
  const [filtered] = opened(query.predicate);
  if (filtered) throw refusal(filtered, "holds blobs, which a filter can test only with IS NULL or IS NOT NULL.");
  const { grouping, order = [] } = query.answer ?? {};
  const compared = [
    ...(grouping ? grouping.keys : order.map(({ expression }) => expression)),
    ...(grouping?.aggregates.flatMap(({ kind, argument }) => (kind !== "count" && argument) || []) ?? []),
  ];
  const [sorted] = compared.filter(hasBlobs).flatMap(blobsIn);
  if (sorted) throw refusal(sorted, "holds blobs, which cannot be sorted, grouped or compared.");
}

/** The query, with "descriptor" in the types of the blobs whose bytes are not to be fetched. */
export function withBlobTypes<Q extends Pick<Query, "columns" | "outputs" | "answer">>(state: TableState, query: Q): Q {
  const { columns, outputs, answer } = query;
  if (!columns.some(hasBlobs)) return query;
  const { grouping, order = [] } = answer ?? {};
  const returned = grouping ? [] : (outputs?.map(({ expression }) => expression) ?? []);
  const others = grouping
    ? [...grouping.keys, ...grouping.aggregates.flatMap(({ argument }) => argument ?? [])]
    : order.map(({ expression }) => expression);
  const computedWith = [...returned, ...others].flatMap(opened);
  if (state.settings.blobsAsDescriptors) {
    const cause = `gives descriptors under ${AS_DESCRIPTOR}=true, so nothing can be computed from its bytes.`;
    if (computedWith.length > 0) throw refusal(computedWith[0], cause, AS_DESCRIPTOR);
    // A catalog's mask may give a BLOB that comes from no blob.
    const described = outputs?.map(
      (output): Output =>
        blobsIn(output.expression).length === 0 ? output : { ...output, expression: asDescriptors(output.expression) },
    );
    return { ...query, columns: columns.map(asDescriptors), outputs: described };
  }
  if (!outputs) return query;
  const fetched = new Set([...computedWith, ...returned.filter(hasBlobs).flatMap(blobsIn)].map(({ id }) => id));
  return { ...query, columns: columns.map((field) => (fetched.has(field.id) ? field : asDescriptors(field))) };
}

function asDescriptors<T extends { type: DataType }>(typed: T): T {
  const marked = (type: DataType): DataType => {
    if (type.kind === "list") return { ...type, element: marked(type.element) };
    if (type.kind === "map") return { ...type, value: marked(type.value) };
    return type.kind === "binary" ? { ...type, blob: "descriptor" } : type;
  };
  return hasBlobs(typed) ? { ...typed, type: marked(typed.type) } : typed;
}

function blobsIn(part: Predicate | Expression): Field[] {
  return mentionsIn(part).filter(hasBlobs);
}

/** The columns whose blobs must be bytes for this to be evaluated. */
function opened(part: Predicate | Expression): Field[] {
  const testsNull = ({ op }: Leaf): boolean => op === "isNull" || op === "isNotNull";
  if ("children" in part) return part.children.flatMap(opened);
  if ("subject" in part) return hasBlobs(part.subject) && !testsNull(part.test) ? blobsIn(part) : opened(part.subject);
  if (!("type" in part)) return isLeaf(part) && !testsNull(part) ? blobsIn(part) : [];
  if (!("args" in part)) return [];
  const isBlind =
    (part.op === "call" && BLIND_FUNCTIONS.includes(part.name)) ||
    // It changes the type of a map's keys, to look for one.
    (part.op === "cast" && part.mode === "implied" && part.type.kind === "map");
  return [
    ...part.args.flatMap((arg, i) => (hasBlobs(arg) && !(isBlind && i === 0) ? blobsIn(arg) : opened(arg))),
    ...(part.op === "case" ? part.conditions.flatMap(opened) : []),
  ];
}

function refusal({ name }: Field, fault: string, option?: string): PaimonScanError {
  return unsupported(`Column ${JSON.stringify(name)} ${fault}`, { option });
}
