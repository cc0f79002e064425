import { addMetric } from "@paimon-scan/base/metrics";
import { judge } from "../../predicate/judge.ts";
import {
  type ColumnStats,
  FALSE,
  fieldsOf,
  isLeaf,
  mapLeaves,
  type Predicate,
  type Leaf as Test,
  TRUE,
} from "../../predicate/predicate.ts";
import { RowSelection, RowSelectionBuilder } from "../../selection/row-selection.ts";
import type { Field } from "../../types/data-type.ts";
import { hashValues, mayContain } from "./bloom-filter.ts";
import type { ColumnChunk } from "./column-chunk.ts";
import { isReadableAs } from "./convert.ts";
import type { FileHandle } from "./footer.ts";
import type { RowGroup } from "./metadata.ts";
import { loadPageIndexes } from "./page-index.ts";
import type { Leaf } from "./schema.ts";
import { chunkStats, contradicts, hasKnownOrder, isReversed, pageStats } from "./statistics.ts";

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

  /** Only a flat top-level column has statistics about rows. */
  private chunkOf(group: RowGroup, field: Field): ColumnChunk | undefined {
    const { metadata } = this.file;
    const leaf = metadata.schema.find(field.name)?.leaf;
    const isUsable = leaf && isReadableAs(leaf, field.type) && !metadata.schema.isAmbiguous(field.name);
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
    const absent = new Set<Test>();
    const checks: Promise<unknown>[] = [];
    mapLeaves(predicate, (test) => {
      const values = test.op === "eq" ? [test.value] : test.op === "in" ? test.values : undefined;
      const chunk = this.chunkOf(group, test.field);
      if (!values || !chunk?.bloomFilter) return test;
      if (!hashes.has(test)) hashes.set(test, hashValues(values, chunk.leaf, test.field.type));
      const wanted = hashes.get(test);
      if (wanted) checks.push(mayContain(file, chunk, wanted).then((found) => found || absent.add(test)));
      return test;
    });
    if (checks.length === 0) return;
    await Promise.all(checks);
    candidate.predicate = mapLeaves(predicate, (test) => (absent.has(test) ? FALSE : test));
    candidate.isInNoBloomFilter = candidate.predicate.op === "false";
  }

  /** Fills in `pages` from the column indexes that may be used and that agree with their chunks. */
  private async loadPages(candidates: readonly Candidate[]): Promise<void> {
    const { file } = this;
    const { metadata } = file;
    const fields = new Map<ColumnChunk, Field>();
    for (const { group, predicate } of candidates) {
      await file.pause?.();
      for (const field of fieldsOf(predicate)) {
        const chunk = this.chunkOf(group, field);
        if (!chunk?.columnIndex) continue;
        if (hasKnownOrder(metadata, chunk) && !this.unsound.has(chunk.leaf)) fields.set(chunk, field);
        else file.distrust(chunk, "column index");
      }
    }
    const chunks = [...fields.keys()];
    await loadPageIndexes(file, chunks, chunks);
    this.pages.clear();
    for (const [chunk, { type }] of fields) {
      if (!chunk.locations || !chunk.pageStatistics) continue;
      const pages = pageStats(metadata, chunk, chunk.locations, chunk.pageStatistics, type);
      if (contradicts(chunkStats(metadata, chunk, type), pages)) this.unsound.add(chunk.leaf);
      else this.pages.set(chunk, pages);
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
