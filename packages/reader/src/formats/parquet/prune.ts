import { addMetric } from "@paimon-scan/base/metrics";
import { judge } from "../../predicate/judge.ts";
import {
  type ColumnStats,
  FALSE,
  inputsOf,
  isLeaf,
  mapLeaves,
  oneOf,
  type Predicate,
  type Leaf as Test,
  TRUE,
} from "../../predicate/predicate.ts";
import { RowSelection, RowSelectionBuilder } from "../../selection/row-selection.ts";
import type { Field } from "../../types/data-type.ts";
import { namesAlong, rootOf } from "../../types/field-path.ts";
import { typeName } from "../../types/type-name.ts";
import { hashValues, mayContain } from "./bloom-filter.ts";
import type { ColumnChunk, PageStatistics } from "./column-chunk.ts";
import { isReadableAs } from "./convert.ts";
import type { FileHandle } from "./footer.ts";
import type { RowGroup } from "./metadata.ts";
import { loadPageIndexes } from "./page-index.ts";
import type { Leaf, SchemaNode } from "./schema.ts";
import { chunkStats, contradicts, hasKnownOrder, isReversed, pageStats } from "./statistics.ts";

/** A page's decoded bounds weigh as much as so many more bytes of index. */
const DECODED_PAGE_INDEX_BYTES = 20;

/** Column indexes in the type that they were last read as, for as long as their footer is held. */
const decodedPages = new WeakMap<PageStatistics, { typeName: string; pages: ColumnStats[]; isSound: boolean }>();

/** A row group, and what is still undecided about its rows. */
interface Candidate {
  group: RowGroup;
  predicate: Predicate;
  isInNoBloomFilter?: boolean;
}

/** Narrows `rows` by row-group statistics, then bloom filters, then the page index. */
export function prune(file: FileHandle, predicate: Predicate, rows: RowSelection): Promise<RowSelection> {
  return new Pruner(file).prune(predicate, rows);
}

/** A member by its name, or with none the elements of a list or the values of a map. */
function childOf(node: SchemaNode | undefined, name: string | undefined): SchemaNode | undefined {
  if (node?.type.kind === "struct") return node.children.find((child) => child.name === name);
  if (name !== undefined) return undefined;
  return node?.type.kind === "map" ? node.children[0].children[1] : node?.children[0];
}

class Pruner {
  /** Columns whose statistics contradict each other somewhere. A writer that errs in one chunk may do so unseen in all. */
  private readonly unsound = new Set<Leaf>();
  private readonly hashes = new Map<Test, bigint[] | undefined>();
  private readonly pages = new Map<ColumnChunk, ColumnStats[]>();

  constructor(private readonly file: FileHandle) {}

  async prune(predicate: Predicate, rows: RowSelection): Promise<RowSelection> {
    const { metadata, metrics, pause } = this.file;
    const unsoundBefore = this.unsound.size;
    const candidates: Candidate[] = [];
    for (const group of metadata.groups) {
      if (!rows.overlaps(group.start, group.end)) continue;
      await pause?.();
      candidates.push({ group, predicate: mapLeaves(predicate, (test) => this.settleByStatistics(group, test)) });
    }
    await Promise.all(candidates.map((candidate) => this.settleByBloomFilters(candidate)));
    const kept = candidates.filter((candidate) => candidate.predicate.op !== "false");
    await this.loadPages(kept);
    if (this.unsound.size > unsoundBefore) return this.prune(predicate, rows);

    addMetric(metrics, "read.row-groups-skipped", candidates.length - kept.length);
    for (const { group, isInNoBloomFilter } of candidates) {
      if (isInNoBloomFilter)
        addMetric(metrics, "read.bloom-filter-skipped-rows", rows.within(group.start, group.end).count);
    }
    const builder = new RowSelectionBuilder();
    for (const { group, predicate } of kept) {
      const { bounds } = await this.matchingPages(group, predicate);
      for (let i = 0; i < bounds.length; i += 2) builder.addRange(bounds[i], bounds[i + 1]);
    }
    return rows.intersect(builder.build());
  }

  /** Only a flat value has statistics. */
  private chunkOf(group: RowGroup, field: Field): ColumnChunk | undefined {
    const { metadata } = this.file;
    const { name } = rootOf(field);
    const leaf = (field.path ? namesAlong(field.path) : []).reduce(childOf, metadata.schema.find(name))?.leaf;
    const isUsable = leaf && isReadableAs(leaf, field.type) && !metadata.schema.isAmbiguous(name);
    return isUsable ? metadata.chunk(group, leaf) : undefined;
  }

  private settleByStatistics(group: RowGroup, test: Test): Predicate {
    const chunk = this.chunkOf(group, test.field);
    if (!chunk) return TRUE;
    const stats = chunkStats(this.file.metadata, chunk, test.field.type);
    if (stats.nullCount !== stats.rowCount && isReversed(stats)) this.unsound.add(chunk.leaf);
    const isUnsound = this.unsound.has(chunk.leaf);
    if (isUnsound || stats.isPartial) this.file.distrust(chunk, "bounds");
    const verdict = isUnsound ? "some" : judge(test, () => stats);
    if (verdict === "some") return test;
    return verdict === "none" ? FALSE : TRUE;
  }

  private async settleByBloomFilters(candidate: Candidate): Promise<void> {
    const { file, hashes } = this;
    const { group, predicate } = candidate;
    const turn = file.pause?.();
    if (turn) await turn;
    const narrowed = new Map<Test, Predicate>();
    const checks: Promise<unknown>[] = [];
    mapLeaves(predicate, (test) => {
      const values = test.op === "eq" ? [test.value] : test.op === "in" ? test.values : undefined;
      const chunk = this.chunkOf(group, test.field);
      if (!values || !chunk?.bloomFilter) return test;
      if (!hashes.has(test)) hashes.set(test, hashValues(values, chunk.leaf, test.field.type));
      const wanted = hashes.get(test);
      // The values that are left rule out pages.
      const narrow = (found: boolean[] | undefined): unknown =>
        found?.includes(false) &&
        narrowed.set(
          test,
          oneOf(
            test.field,
            values.filter((_, i) => found[i]),
          ),
        );
      if (wanted) checks.push(mayContain(file, chunk, wanted).then(narrow));
      return test;
    });
    if (checks.length === 0) return;
    await Promise.all(checks);
    candidate.predicate = mapLeaves(predicate, (test) => narrowed.get(test) ?? test);
    candidate.isInNoBloomFilter = candidate.predicate.op === "false";
  }

  /** Fills in `pages` from the column indexes that may be used and that agree with their chunks. */
  private async loadPages(candidates: readonly Candidate[]): Promise<void> {
    const { file } = this;
    const { metadata } = file;
    const fields = new Map<ColumnChunk, Field>();
    for (const { group, predicate } of candidates) {
      await file.pause?.();
      for (const field of inputsOf(predicate)) {
        const chunk = this.chunkOf(group, field);
        // Some writers let a list run on into the next page.
        if (!chunk?.columnIndex || (chunk.leaf.nesting.depth > 0 && !metadata.writer.isEstablished)) continue;
        if (hasKnownOrder(metadata, chunk) && !this.unsound.has(chunk.leaf)) fields.set(chunk, field);
        else file.distrust(chunk, "column index");
      }
    }
    const chunks = [...fields.keys()];
    await loadPageIndexes(file, chunks, chunks);
    this.pages.clear();
    for (const [chunk, { type }] of fields) {
      const { locations, pageStatistics } = chunk;
      if (!locations || !pageStatistics) continue;
      let decoded = decodedPages.get(pageStatistics);
      if (decoded?.typeName !== typeName(type)) {
        if (!decoded) file.remember(locations.offsets.length * DECODED_PAGE_INDEX_BYTES);
        const pages = pageStats(metadata, chunk, locations, pageStatistics, type);
        decoded = { typeName: typeName(type), pages, isSound: !contradicts(chunkStats(metadata, chunk, type), pages) };
        decodedPages.set(pageStatistics, decoded);
      }
      if (decoded.isSound) this.pages.set(chunk, decoded.pages);
      else this.unsound.add(chunk.leaf);
    }
  }

  private async matchingPages(group: RowGroup, predicate: Predicate): Promise<RowSelection> {
    if (predicate.op === "and" || predicate.op === "or") {
      let rows: RowSelection | undefined;
      for (const child of predicate.children) {
        await this.file.pause?.();
        const part = await this.matchingPages(group, child);
        rows = (predicate.op === "and" ? rows?.intersect(part) : rows?.union(part)) ?? part;
      }
      return rows as RowSelection;
    }
    const chunk = isLeaf(predicate) ? this.chunkOf(group, predicate.field) : undefined;
    const pages = chunk && this.pages.get(chunk);
    if (!pages) return RowSelection.range(group.start, group.end);
    const builder = new RowSelectionBuilder();
    let start = group.start;
    for (const stats of pages) {
      if (judge(predicate, () => stats) !== "none") builder.addRange(start, start + stats.rowCount);
      start += stats.rowCount;
    }
    const matching = builder.build();
    if (matching.count < chunk.rowCount) this.file.prunedChunks.add(chunk);
    return matching;
  }
}
