// A table's states in order, with Java's rows as a follower should see them. It reads the metadata without the product.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ExpectedRead, Selector } from "../../../test/support/expected.ts";
import type { FieldJson, Row } from "../../../test/support/expected-values.ts";
import type { TableOptions } from "../../java/steps.ts";
import { repeats } from "../changes.ts";
import { withSortedArrays } from "../compare.ts";
import type { Subject } from "../trial.ts";

export const FALLBACK_OPTION = "scan.fallback-branch";

interface SchemaFile {
  id: number;
  fields: (FieldJson & { id: number })[];
  primaryKeys: string[];
  partitionKeys: string[];
  options: TableOptions;
}

interface SnapshotFile {
  id: number;
  schemaId: number;
  commitKind: string;
  deltaRecordCount?: number;
}

export interface State extends Pick<SnapshotFile, "id" | "commitKind" | "deltaRecordCount"> {
  tag?: string;
  /** Its snapshot or tag file. The state before the first commit has none. */
  text?: string;
  options: TableOptions;
  /** In the timeline's columns. Absent, with the reason, if there is nothing to compare with. */
  rows?: Row[];
  unjudged?: "notRecorded" | "javaCannotRead" | "javaRepeatsKey";
}

export class Timeline {
  readonly schema: SchemaFile;
  /** Today's columns, less any that was retyped since a state that is recorded only in its own. */
  readonly fields: FieldJson[];
  /** After the empty state 0, if no snapshot has expired. */
  readonly snapshots: State[];
  readonly tags: State[];
  /** The declared key, with the partition columns only if Java's own rows need them. */
  readonly key: string[];
  /** A diff may show what rows are compared without: the order of a map, the bytes of a variant, where a blob is kept. */
  readonly hidesChanges: boolean;
  private readonly schemas: SchemaFile[];

  constructor(private readonly subject: Subject) {
    this.schemas = this.files("schema")
      .map(({ text }): SchemaFile => JSON.parse(text))
      .sort((a, b) => a.id - b.id);
    this.schema = this.schemas[this.schemas.length - 1];
    const snapshots = this.files("snapshot").sort((a, b) => Number(a.name) - Number(b.name));
    const found = [
      ...snapshots.map(({ name, text }) =>
        this.find({ snapshot: Number(name) }, text, name === snapshots.at(-1)?.name),
      ),
      ...this.files("tag").map(({ name, text }) => this.find({ tag: name }, text, false)),
    ];
    const kept = this.schema.fields.filter(({ id, type }) =>
      found.every(({ columns }) => columns.every((own) => own.id !== id || isDeepStrictEqual(own.type, type))),
    );
    this.fields = kept;
    const types = JSON.stringify(kept.map(({ type }) => type));
    const hasForms =
      /"(MAP|MULTISET|VARIANT)/.test(types) || (types.includes('"BLOB') && this.schema.primaryKeys.length > 0);
    this.hidesChanges = hasForms || subject.unordered.length > 0 || kept.length < this.schema.fields.length;
    const states = found.map(({ state, read, columns }): State => {
      if (!read) return { ...state, unjudged: subject.restated ? "javaCannotRead" : "notRecorded" };
      const names = kept.map(({ id }) => columns.find((own) => own.id === id)?.name);
      const sources = names.map((own) => read.fields.findIndex(({ name }) => name === own));
      const rows = read.rows.map((row) => sources.map((at) => (at < 0 ? null : row[at])));
      const { primaryKeys, partitionKeys } = this.schema;
      if (primaryKeys.length > 0 && repeats(rows, this.positions([...primaryKeys, ...partitionKeys]))) {
        return { ...state, unjudged: "javaRepeatsKey" };
      }
      return { ...state, rows: withSortedArrays(rows, this.positions(subject.unordered)) };
    });
    const empty: State = { id: 0, commitKind: "", options: this.schema.options, rows: [] };
    this.snapshots = [...(snapshots[0]?.name === "1" ? [empty] : []), ...states.slice(0, snapshots.length)];
    this.tags = states.slice(snapshots.length);
    const { primaryKeys, partitionKeys } = this.schema;
    const spreads =
      primaryKeys.length > 0 && states.some(({ rows }) => repeats(rows ?? [], this.positions(primaryKeys)));
    this.key = spreads ? [...new Set([...primaryKeys, ...partitionKeys])] : primaryKeys;
  }

  positions(names: string[]): number[] {
    return names.map((wanted) => this.fields.findIndex(({ name }) => name === wanted));
  }

  /** A new folder of links that shows the table with `state` as its only snapshot. The caller removes it. */
  showAt({ id, text = "" }: State): string {
    const view = mkdtempSync(join(tmpdir(), "paimon-scan-view-"));
    const { path } = this.subject;
    const shared = readdirSync(path).filter((name) => name !== "snapshot" && name !== "tag");
    for (const name of shared) symlinkSync(join(path, name), join(view, name));
    mkdirSync(join(view, "snapshot"));
    if (id > 0) writeFileSync(join(view, "snapshot", `snapshot-${id}`), text);
    return view;
  }

  /** Java's read of one state, and the columns that it is in. */
  private find(at: Selector, text: string, isLatest: boolean) {
    const { id, schemaId, commitKind, deltaRecordCount }: SnapshotFile = JSON.parse(text);
    const own = this.schemas.find((schema) => schema.id === schemaId) as SchemaFile;
    const state: State = { id, commitKind, deltaRecordCount, text, tag: at.tag, options: own.options };
    const { restated, reads } = this.subject;
    const among = (all: ExpectedRead[] | undefined, wanted: Selector): ExpectedRead | undefined =>
      all?.find((read) => isDeepStrictEqual(read.at, wanted) && !read.rowTracking);
    const plain = FALLBACK_OPTION in this.schema.options ? [] : reads;
    const sameRules = isLatest && isDeepStrictEqual(own.options, this.schema.options);
    const inNewest = among(restated, at) ?? (sameRules ? among(plain, {}) : undefined);
    if (inNewest) return { state, read: inNewest, columns: this.schema.fields };
    // Where Java was asked for today's columns and threw, the older ones would only narrow what is judged.
    const read = restated && !isDeepStrictEqual(own.fields, this.schema.fields) ? undefined : among(plain, at);
    return { state, read, columns: read ? own.fields : [] };
  }

  private files(kind: "schema" | "snapshot" | "tag"): { name: string; text: string }[] {
    const folder = join(this.subject.path, kind);
    return (existsSync(folder) ? readdirSync(folder) : [])
      .filter((file) => file.startsWith(`${kind}-`))
      .map((file) => ({ name: file.slice(kind.length + 1), text: readFileSync(join(folder, file), "utf8") }));
  }
}
