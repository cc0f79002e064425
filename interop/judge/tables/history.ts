import type { FieldJson, Row, TypeJson } from "../../../test/support/expected-values.ts";
import { times } from "../../data/random.ts";
import { childrenOf, describeType, holdsBlobs, isComparable } from "../../data/types.ts";
import type { TableState } from "../../java/driver.ts";
import { type Step, type TableOptions, type Target, UNCHANGED, type Write } from "../../java/steps.ts";
import { type Design, isCurrent } from "./design.ts";
import { KeyMover } from "./moved-keys.ts";
import { drawOptionChange, drawRuledRename, drawShreddingChange } from "./option-changes.ts";
import { RowMaker } from "./rows.ts";
import { drawSchemaChange } from "./schema-changes.ts";

/** In seconds: one that has long expired, and one that lasts until 2037. */
const RECORD_TIMES = { expired: 1_000, lasting: 2_140_000_000 };
const POSTPONED_BUCKETS = 2;

/** Draws what happens to a table next, given what Java has made of it so far. */
export class History {
  private readonly rows: RowMaker;
  private readonly droppedNames: string[] = [];
  private largeWritesLeft: number;
  private branched = false;
  private tags = 0;
  private dynamicBuckets: number | undefined;
  private readonly mover: KeyMover;

  constructor(private readonly design: Design) {
    this.rows = new RowMaker(design);
    this.mover = new KeyMover(design);
    this.largeWritesLeft = design.random.chance(0.05) ? 2 : 0;
  }

  next(state: TableState): Step[] {
    const { random, options, kind, primaryKeys } = this.design;
    if (state.snapshots.length === 0 || random.chance(0.4)) return [this.write(state)];
    const choices: (() => Step[])[] = [
      ...times(3, () => () => this.alter(state)),
      ...times(primaryKeys.length > 0 ? 4 : 1, () => () => this.alterRules(state)),
      () => [{ op: "tag", name: `t${this.tags++}`, snapshot: random.pick(state.snapshots) }],
      () => [
        random.pick<Step>([
          { op: "rollback", snapshot: random.pick(state.snapshots) },
          { op: "expire", keep: random.int(1, 3) },
          { ...this.write(state), overwrite: {} },
        ]),
      ],
    ];
    if (kind !== "data-evolution" || isCurrent(this.design)) {
      choices.push(...times(2, () => () => [this.compact(0.7)]));
    }
    if (!this.branched) choices.push(() => this.branch(state));
    if (primaryKeys.length === 0 && "deletion-vectors.enabled" in options) {
      const step: Step = { op: "deletePositions", fraction: random.pick([0.05, 0.3, 0.9]), seed: random.int(0, 999) };
      choices.push(...times(5, () => () => [step]));
    }
    if (kind === "data-evolution") choices.push(...times(6, () => () => this.updateColumns(state)));
    if (kind === "data-evolution" && isCurrent(this.design)) choices.push(...times(6, () => () => this.index(state)));
    return random.pick(choices)();
  }

  /** What is hard on a mirror: commits that remove or move rows, among writes and compactions. None is a rollback. */
  nextEdit(state: TableState): Step[] {
    const { random, kind, primaryKeys, partitionKeys, options } = this.design;
    const choices: (() => Step[])[] = [() => [this.write(state)], () => [this.overwrite(state)]];
    const add = (weight: number, draw: () => Step[]): unknown => choices.push(...times(weight, () => draw));
    if (kind !== "data-evolution" || isCurrent(this.design)) {
      add(primaryKeys.length > 0 ? 2 : 1, () => [this.write(state), this.compact(0.4)]);
    }
    if (partitionKeys.length > 0) add(1, () => [{ op: "dropPartition", index: random.int(0, 9) }]);
    if (kind === "data-evolution") add(2, () => this.updateColumns(state));
    if (kind === "append") add(3, () => this.deleteFromDuplicates(state));
    if (options.bucket === "-2") add(4, () => this.postpone(state));
    else if (primaryKeys.length > 0 && !("scan.fallback-branch" in state.options)) add(1, () => this.rescale(state));
    return random.pick(choices)();
  }

  /** A step that exercises each of the table's features, so that no history passes them by. */
  featureSteps(state: TableState): Step[] {
    const { design } = this;
    const { random, features, kind } = design;
    const steps: Step[] = [];
    if (
      features.includes("variant") &&
      isCurrent(design) &&
      !("scan.fallback-branch" in state.options) &&
      random.chance(0.6)
    ) {
      steps.push(drawShreddingChange(design, state.fields, state.options), this.write(state));
    }
    if (kind !== "data-evolution") return steps;
    const updated = state.fields.filter(({ type }) => this.isUpdatedInParts(type));
    if (updated.length > 0)
      steps.push(...times(random.int(1, 3), () => this.updateColumns(state, random.pick(updated))).flat());
    if (features.includes("blob") && random.chance(0.4)) steps.push(this.compact(1));
    if (features.includes("compositeIndex")) {
      const column = random.sample(indexable(state.fields), random.int(2, 3)).map(({ name }) => name);
      if (column.length > 1) steps.push({ op: "buildIndex", type: "btree", column });
    }
    return steps;
  }

  /** One large write, and then many small ones to its keys. */
  trickle(state: TableState): Step[] {
    const { random } = this.design;
    const { fields } = state;
    const rows = this.rows.clustered(fields, random.int(400, 1200));
    this.rows.revisit(fields, rows);
    const small = (): Step => this.writeOf(fields, this.rows.scattered(fields, random.pick([1, 3, 10, 30])));
    return [this.writeOf(fields, rows), ...times(random.int(8, 14), small)];
  }

  private compact(fullShare: number): Step {
    const { random, features } = this.design;
    return {
      op: "compact",
      full: random.chance(fullShare),
      blobs: features.includes("blob") ? random.chance(0.7) : undefined,
    };
  }

  /** Of one partition, of the whole table, or of the whole table with no rows. */
  private overwrite({ fields }: TableState): Step {
    const reach = this.design.random.pick(["partition", "partition", "whole", "whole", "empty"]);
    const rows = reach === "partition" ? this.rows.clustered(fields, 20) : this.rows.scattered(fields, 20);
    const write = this.writeOf(fields, reach === "empty" ? [] : rows);
    const dynamic = String(reach === "partition");
    return { ...write, overwrite: {}, with: { ...write.with, "dynamic-partition-overwrite": dynamic } };
  }

  /** Equal rows, within a file and across two, of which a delete takes only some. */
  private deleteFromDuplicates({ fields }: TableState): Step[] {
    const { random, options } = this.design;
    const distinct = this.rows.scattered(fields, 5);
    const repeats = (): Row[] => times(12, () => random.pick(distinct));
    const op = "deletion-vectors.enabled" in options ? "deletePositions" : "rewriteFiles";
    return [
      ...times(random.int(1, 2), () => this.writeOf(fields, repeats())),
      { op, fraction: random.pick([0.05, 0.3, 0.9]), seed: random.int(0, 999) },
    ];
  }

  private postpone(state: TableState): Step[] {
    return [
      { ...this.write(state), buckets: undefined },
      { op: "placePostponed", buckets: POSTPONED_BUCKETS },
    ];
  }

  /** Keys move between buckets. */
  private rescale({ options }: TableState): Step[] {
    const current = options.bucket === "-1" ? (this.dynamicBuckets ?? 3) : Number(options.bucket);
    const count = this.design.random.pick([1, 2, 3, 4].filter((other) => other !== current));
    if (options.bucket !== "-1") {
      return [
        { op: "alter", changes: [{ kind: "setOption", key: "bucket", value: String(count) }] },
        { op: "rewriteTable" },
      ];
    }
    this.dynamicBuckets = count;
    return [{ op: "rewriteTable", dynamicBuckets: count }];
  }

  private write(state: TableState): Write & Target {
    const { random, kind, partitionKeys } = this.design;
    const partial = kind === "data-evolution" && partitionKeys.length === 0 && random.chance(0.3);
    const fields = state.fields.filter(
      ({ name, type }, i) =>
        !partial || i === 0 || this.design.indexed.has(name) || !describeType(type).nullable || random.chance(0.5),
    );
    const large = this.largeWritesLeft-- > 0;
    const count = large ? random.int(1100, 2600) : random.pick([1, 5, 20, 40, 90]);
    const rows = large || random.chance(0.2) ? this.rows.clustered(fields, count) : this.rows.scattered(fields, count);
    return { ...this.writeOf(fields, rows), columns: partial ? fields.map(({ name }) => name) : undefined };
  }

  private writeOf(fields: FieldJson[], drawn: Row[]): Write & Target {
    const { random, options, rowKinds, formats, movesKeys } = this.design;
    const overrides: TableOptions = {};
    if (formats.length > 1) overrides["file.format"] = random.pick(formats);
    if (random.chance(0.2)) overrides["write-only"] = "true";
    const rows = this.storable(this.withRecordTimes(fields, drawn));
    const records = { rows, kinds: rows.map(() => random.pick(rowKinds)) };
    return {
      op: "write",
      ...(movesKeys ? this.mover.route(fields, records) : records),
      buckets: options.bucket === "-2" && random.chance(0.75) ? POSTPONED_BUCKETS : undefined,
      dynamicBuckets: this.dynamicBuckets,
      with: overrides,
    };
  }

  private withRecordTimes(fields: FieldJson[], rows: Row[]): Row[] {
    const { random, options } = this.design;
    const at = fields.findIndex(({ name }) => name === options["record-level.time-field"]);
    if (at < 0) return rows;
    return rows.map((row) => row.with(at, random.chance(0.3) ? RECORD_TIMES.expired : RECORD_TIMES.lasting));
  }

  /** Java's ORC writer moves the last second of 1969 into 1970, and the file then disagrees with its statistics. */
  private storable(rows: Row[]): Row[] {
    if (!this.design.formats.includes("orc")) return rows;
    const earlier = (text: string): string => text.replace("1969-12-31T23:59:59.", "1969-12-31T23:59:58.");
    return rows.map((row) => row.map((value) => (typeof value === "string" ? earlier(value) : value)));
  }

  private alter(state: TableState): Step[] {
    return [{ op: "alter", changes: [drawSchemaChange(this.design, state.fields, this.droppedNames)] }];
  }

  private alterRules(state: TableState): Step[] {
    const { design } = this;
    // Both branches must keep one schema.
    if ("scan.fallback-branch" in state.options) return [];
    const renaming = design.random.chance(0.5) ? drawRuledRename(design, state.options, this.droppedNames) : [];
    return renaming.length > 0 ? renaming : drawOptionChange(design, state.fields, state.options);
  }

  private branch(state: TableState): Step[] {
    const { random, partitionKeys, kind } = this.design;
    this.branched = true;
    const steps: Step[] = [
      { op: "tag", name: "fork" },
      { op: "createBranch", name: "side", tag: "fork" },
      { ...this.write(state), branch: "side" },
    ];
    if (partitionKeys.length > 0 && kind !== "data-evolution" && random.chance(0.3)) {
      steps.push({ op: "alter", changes: [{ kind: "setOption", key: "scan.fallback-branch", value: "side" }] });
      // Both branches must keep one schema.
      for (const { name } of state.fields) this.design.pinned.add(name);
    }
    return steps;
  }

  private updateColumns(state: TableState, ...wanted: FieldJson[]): Step[] {
    const { random, partitionKeys, indexed, ownValues } = this.design;
    const others = state.fields.filter(({ name }) => !partitionKeys.includes(name));
    const chosen = [...wanted, ...random.sample(others, random.int(1, 3) - wanted.length)];
    const whole = state.fields.filter((field) => chosen.includes(field) || indexed.has(field.name));
    const fields = whole.map((field) => this.someChildren(field));
    const rows = random.chance(0.3) ? this.rows.clustered(fields, 200) : this.rows.scattered(fields, 23);
    const inBlobFiles = fields.map(({ name, type }) => holdsBlobs(type) && !ownValues.has(name));
    const kept = rows.map((row) => row.map((value, i) => (inBlobFiles[i] && random.chance(0.4) ? UNCHANGED : value)));
    const columns = fields.flatMap(({ name, type }, i) =>
      type === whole[i].type ? name : childrenOf(type).map((child) => `${name}.${child.name}`),
    );
    return [{ op: "updateColumns", columns, rows: this.storable(kept), every: random.int(1, 2) }];
  }

  private isUpdatedInParts(type: TypeJson): boolean {
    const isNested = this.design.features.includes("nestedFields") && childrenOf(type).length > 1;
    return isNested || holdsBlobs(type) || describeType(type).root === "VECTOR";
  }

  /** Where nested fields evolve, mostly a ROW with fewer fields. */
  private someChildren(field: FieldJson): FieldJson {
    const { random, features } = this.design;
    const children = childrenOf(field.type);
    if (!features.includes("nestedFields") || children.length < 2 || random.chance(0.2)) return field;
    const some = random.sample(children, random.int(1, children.length - 1));
    const type = describeType(field.type).nullable ? "ROW" : "ROW NOT NULL";
    return { ...field, type: { type, fields: children.filter((child) => some.includes(child)) } };
  }

  private index(state: TableState): Step[] {
    const { random } = this.design;
    return random
      .sample(indexable(state.fields), 2)
      .map(({ name }) => ({ op: "buildIndex", type: random.pick(["btree", "btree", "bitmap"]), column: name }));
  }
}

function indexable(fields: FieldJson[]): FieldJson[] {
  return fields.filter(({ type }) => isComparable(type) && describeType(type).root !== "VARBINARY");
}
