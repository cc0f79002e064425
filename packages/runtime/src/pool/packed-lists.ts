// Posting a task clones it on the calling thread, at up to 2 µs for each value of a list. So long lists travel as bytes.
import { deserialize, serialize } from "node:v8";
import { forEachInSteps, STEP_ITEMS, type Steps } from "@paimon-scan/base/steps";
import { isLeaf, literalsOf, type Predicate } from "@paimon-scan/reader/predicate/predicate";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import type { Workload } from "../engine/workload.ts";
import type { ReadTask, ReadUnit } from "./read-task.ts";

/** Shorter lists are cloned as fast as they are packed. */
const MIN_PACKED_VALUES = 64;

/** Takes the place of a list from `withPackedLists` until `unpackLists`. */
interface PackedList {
  /** Pieces end to end: each is one value if the values are bytes, and else a serialized array of them. */
  data: Uint8Array;
  ends: Uint32Array;
  holdsBytes: boolean;
}

type Memory = ArrayBufferConstructor | SharedArrayBufferConstructor;

/** The workload for posting: on this thread, nothing may read the result's lists of values or of keys. */
export function* withPackedLists(workload: Workload): Steps<Workload> {
  const { query, shares } = workload;
  const hasLongKeys = shares.some(({ units }) => units.some(carriesLongKeys));
  if (!hasLongKeys && !hasLongList(query.predicate)) return workload;
  const packedShares: Workload["shares"] = [];
  for (const share of shares) {
    const units: ReadUnit[] = [];
    for (const unit of share.units) units.push(yield* withPackedKeys(unit));
    packedShares.push({ ...share, units });
  }
  return {
    ...workload,
    shares: packedShares,
    query: { ...query, predicate: yield* withPackedValues(query.predicate) },
  };
}

/** On the worker, which has its own copy of the task. */
export function unpackLists(task: ReadTask): ReadTask {
  const unpackIn = (predicate: Predicate): void => {
    if ("values" in predicate) predicate.values = unpacked(predicate.values);
    else if ("edges" in predicate) predicate.edges = unpacked(predicate.edges);
    else if ("children" in predicate) predicate.children.forEach(unpackIn);
  };
  unpackIn(task.query.predicate);
  for (const unit of task.units) if ("split" in unit) unit.split.keys &&= unit.split.keys.map(unpacked);
  return task;
}

function hasLongList(predicate: Predicate): boolean {
  if (isLeaf(predicate)) return literalsOf(predicate).length >= MIN_PACKED_VALUES;
  return "children" in predicate && predicate.children.some(hasLongList);
}

function carriesLongKeys(unit: ReadUnit): boolean {
  return "split" in unit && (unit.split.keys?.[0].length ?? 0) >= MIN_PACKED_VALUES;
}

function* withPackedValues(predicate: Predicate): Steps<Predicate> {
  if (!hasLongList(predicate)) return predicate;
  // Every task has the predicate, and they can share its memory.
  if ("values" in predicate) return { ...predicate, values: yield* packed(predicate.values, SharedArrayBuffer) };
  if ("edges" in predicate) return { ...predicate, edges: yield* packed(predicate.edges, SharedArrayBuffer) };
  if (!("children" in predicate)) return predicate;
  const children: Predicate[] = [];
  for (const child of predicate.children) children.push(yield* withPackedValues(child));
  return { ...predicate, children };
}

function* withPackedKeys(unit: ReadUnit): Steps<ReadUnit> {
  if (!("split" in unit) || !carriesLongKeys(unit)) return unit;
  const keys: Scalar[][] = [];
  for (const column of unit.split.keys ?? []) keys.push(yield* packed(column, ArrayBuffer));
  return { ...unit, split: { ...unit.split, keys } };
}

function* packed(values: readonly Scalar[], Memory: Memory): Steps<Scalar[]> {
  const holdsBytes = typeof values[0] === "object";
  const pieces = holdsBytes ? (values as readonly Uint8Array[]) : yield* serialized(values);
  const ends = new Uint32Array(new Memory(4 * pieces.length));
  let end = 0;
  yield* forEachInSteps(pieces, ({ length }, i) => {
    end += length;
    ends[i] = end;
  });
  const data = new Uint8Array(new Memory(end));
  yield* forEachInSteps(pieces, (piece, i) => data.set(piece, ends[i] - piece.length));
  // Many lists that are each too short for a step add up.
  yield;
  return { data, ends, holdsBytes } satisfies PackedList as unknown as Scalar[];
}

function* serialized(values: readonly Scalar[]): Steps<Uint8Array[]> {
  const pieces: Uint8Array[] = [];
  for (let start = 0; start < values.length; start += STEP_ITEMS) {
    if (start > 0) yield;
    pieces.push(serialize(values.slice(start, start + STEP_ITEMS)));
  }
  return pieces;
}

function unpacked(list: Scalar[] | PackedList): Scalar[] {
  if (Array.isArray(list)) return list;
  const { ends, holdsBytes } = list;
  // Out of shared memory, which some of Node's functions refuse and others read slowly.
  const data = new Uint8Array(list.data);
  const pieces = Array.from(ends, (end, i) => data.subarray(i === 0 ? 0 : ends[i - 1], end));
  return holdsBytes ? pieces : ([] as Scalar[]).concat(...pieces.map((piece) => deserialize(piece)));
}
