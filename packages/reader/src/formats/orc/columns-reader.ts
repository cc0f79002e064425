import { inFile } from "@paimon-scan/base/errors";
import type { PrefetchPhase } from "@paimon-scan/storage/byte-source";
import { type Column, type DictionaryColumn, fixedWidth } from "../../column/column.ts";
import { concatColumns } from "../../column/concat.ts";
import { lookUpBytes, ReadAllowance } from "../../column/sizes.ts";
import { columnFromValues } from "../../column/values.ts";
import type { RowSelection } from "../../selection/row-selection.ts";
import type { ColumnsReader } from "../../source/row-source.ts";
import { type DataType, isNested } from "../../types/data-type.ts";
import { lookedUp } from "./column/strings.ts";
import { flatten, type Projection } from "./projection.ts";
import { sizesOf } from "./statistics.ts";
import { NotLoaded } from "./stream/stored-bytes.ts";
import type { Stripe } from "./stripe.ts";
import { type OrcContext, StripeReader } from "./stripe-reader.ts";

/** A block of each stream as it is stored and as it is decompressed, at the usual size of 256 KiB. */
const HELD_BYTES_PER_COLUMN = 512 * 1024;

type Encoded = Column | DictionaryColumn;

export class OrcColumnsReader implements ColumnsReader {
  readonly bytesPerRow: number;
  readonly heldBytes: number;
  private readonly allowance = new ReadAllowance();
  /** The columns whose size the number of rows does not tell: text, and whatever is in a list. */
  private readonly uneven: Projection[];
  private readonly readers = new Map<Stripe, StripeReader>();

  constructor(
    private readonly context: OrcContext,
    private readonly root: Projection,
    /** The stripes that hold `allRows`, loaded. */
    private readonly stripes: readonly Stripe[],
    private readonly allRows: RowSelection,
  ) {
    const { statistics, rowCount } = context.tail;
    const sizes = flatten(root).map((projection) => bytesOf(projection, statistics.at(projection.column.id), rowCount));
    this.bytesPerRow = Math.max(1, sizes.reduce((total, size) => total + size, 0) / Math.max(1, rowCount));
    this.heldBytes = sizes.reduce((total, size) => total + Math.min(size, HELD_BYTES_PER_COLUMN), 0);
    this.uneven = root.children.flatMap((child) => (isNested(child.type) || isText(child.type) ? flatten(child) : []));
  }

  prefetch(rows: RowSelection, phase: PrefetchPhase): void {
    try {
      for (const stripe of stripesOf(this.stripes, rows)) {
        this.readerOf(stripe).prefetch(rows.within(stripe.startRow, stripe.endRow), phase);
      }
    } catch (error) {
      throw inFile(error, this.context.file.source.path);
    }
  }

  async read(rows: RowSelection): Promise<Column[]> {
    return (await this.readEncoded(rows)).map((column) => this.lookUp(column));
  }

  async readEncoded(rows: RowSelection): Promise<Encoded[]> {
    try {
      const parts: Encoded[][] = [];
      this.allowance.reset(rows.count).check(this.statedBytes(rows));
      for (const stripe of stripesOf(this.stripes, rows)) {
        for (const passed of this.readers.keys()) if (passed.endRow <= stripe.startRow) this.readers.delete(passed);
        for (const part of this.readerOf(stripe).parts(rows.within(stripe.startRow, stripe.endRow))) {
          parts.push(await this.readPart(stripe, part));
        }
      }
      if (parts.length === 1) return parts[0];
      return this.root.children.map(({ type }, i) =>
        parts.length === 0 ? columnFromValues(type, []) : concatColumns(parts.map((part) => this.lookUp(part[i]))),
      );
    } catch (error) {
      throw inFile(error, this.context.file.source.path);
    }
  }

  close(): void {
    this.readers.clear();
  }

  /**
   * What the row indexes say of the size of these rows, if those of one row group are alike. Long values among short
   * ones of their group do not show here, and are decoded before their batch can be cut.
   */
  private statedBytes(rows: RowSelection): number {
    const { stride } = this.context.tail;
    let total = 0;
    for (const { startRow, endRow, indexes } of stripesOf(this.stripes, rows)) {
      const indexed = this.uneven.filter(({ column }) => indexes.has(column.id));
      if (indexed.length === 0) continue;
      const first = Math.max(0, Math.floor((rows.start - startRow) / stride));
      for (let group = first, start = startRow + first * stride; start < Math.min(endRow, rows.end); group++) {
        const end = Math.min(endRow, start + stride);
        const share = rows.within(start, end).count / (end - start);
        for (const projection of share > 0 ? indexed : []) {
          total += share * bytesOf(projection, indexes.get(projection.column.id)?.statistics[group], end - start);
        }
        start = end;
      }
    }
    return total;
  }

  private lookUp(column: Encoded): Column {
    this.allowance.spend(lookUpBytes(column));
    return lookedUp(column);
  }

  private async readPart(stripe: Stripe, rows: RowSelection): Promise<Encoded[]> {
    const last = !this.allRows.overlaps(rows.end, stripe.endRow);
    try {
      return await this.readerOf(stripe).read(rows, last);
    } catch (error) {
      if (!(error instanceof NotLoaded)) throw error;
      // The writer left chunks partly empty, so the index does not tell where a row group ends: load the streams whole.
      this.readers.set(stripe, new StripeReader(this.context, stripe, this.root, false));
      return await this.readerOf(stripe).read(rows, last);
    }
  }

  private readerOf(stripe: Stripe): StripeReader {
    const reader = this.readers.get(stripe) ?? new StripeReader(this.context, stripe, this.root, true);
    this.readers.set(stripe, reader);
    return reader;
  }
}

export function stripesOf(stripes: readonly Stripe[], rows: RowSelection): Stripe[] {
  return stripes.filter((stripe) => rows.overlaps(stripe.startRow, stripe.endRow));
}

const GUESSED_STRING_BYTES = 32;

function isText({ kind }: DataType): boolean {
  return kind === "string" || kind === "binary";
}

/** About how large a column is once decoded, without its children, over the rows that `statistics` describe. */
function bytesOf({ type }: Projection, statistics: Uint8Array | undefined, rowCount: number): number {
  if (type.kind === "struct") return 0;
  const { valueCount = rowCount, byteCount } = sizesOf(statistics);
  const slots = Math.max(valueCount, rowCount);
  if (isText(type)) return 4 * slots + (byteCount ?? GUESSED_STRING_BYTES * slots);
  return slots * (type.kind === "list" || type.kind === "map" ? 4 : fixedWidth(type));
}
