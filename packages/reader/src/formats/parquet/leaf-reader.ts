import { corrupt, unsupported } from "@paimon-scan/base/errors";
import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import type { Column, DictionaryColumn } from "../../column/column.ts";
import type { ReadAllowance } from "../../column/sizes.ts";
import type { Scratch, Workspace } from "../../kernels/workspace.ts";
import type { RowSelection } from "../../selection/row-selection.ts";
import type { ColumnChunk } from "./column-chunk.ts";
import type { Conversion } from "./convert.ts";
import { DataPage, type WantedRows } from "./data-page.ts";
import { Encoding, usesDictionary } from "./format.ts";
import { columnOf, Gathered } from "./gathered.ts";
import { decompressPage, type PageCodec } from "./page-codec.ts";
import { type StoredPage, verifyChecksum } from "./page-header.ts";
import type { Leaf } from "./schema.ts";
import { toPlain } from "./transcode.ts";
import { Values, wholeRun } from "./values.ts";

const MAX_EXPECTED_SLOTS = 4 * 2 ** 20;

/** Decodes the pages of one leaf, as a `PageWalk` hands them over. */
export class LeafReader {
  readonly page: DataPage;
  readonly gathered: Gathered;
  private readonly dictionary: Values;
  private readonly dictionaryPage: Scratch;
  private hasDictionary = false;
  private dictionaryColumn: Column | undefined;

  constructor(
    readonly leaf: Leaf,
    readonly conversion: Conversion,
    private readonly workspace: Workspace,
    private readonly wanted: WantedRows,
    private readonly metrics: Metrics,
    readEnd: number,
    allowance: ReadAllowance,
  ) {
    this.page = new DataPage(leaf, workspace, wanted, readEnd);
    this.dictionary = new Values(leaf.width, workspace);
    this.dictionaryPage = workspace.scratch();
    this.gathered = new Gathered(leaf, conversion, this.dictionary, workspace, allowance);
  }

  /** The rows of the read in progress. */
  get rows(): RowSelection {
    return this.wanted.rows;
  }

  /** Starts a read within one chunk, with what the last read left of its page. */
  begin(chunk: ColumnChunk): void {
    const share = (this.rows.count / chunk.rowCount) * (this.leaf.nesting.depth === 0 ? 1 : 1.125);
    const slots = Math.min(MAX_EXPECTED_SLOTS, Math.round(chunk.slotCount * share));
    this.gathered.expect(slots, Math.ceil((chunk.decodedBytes - 4 * chunk.slotCount) * share * 1.0625));
  }

  /** Gathers from the page that the last read left open, if it did. */
  resume(): void {
    this.page.gather(this.gathered);
  }

  addDictionary(page: StoredPage, codec: PageCodec): void {
    const { leaf, workspace } = this;
    const { slotCount: count, decompressedBytes, encoding } = page.header;
    if (this.hasDictionary) throw corrupt("A column chunk has two dictionaries.");
    if (encoding !== Encoding.Plain && encoding !== Encoding.PlainDictionary) {
      throw unsupported(`Parquet dictionary encoding ${encoding} is not supported.`);
    }
    verifyChecksum(page);
    const at = this.dictionaryPage.reserve(decompressedBytes);
    const end = at + decompressPage(page, codec, workspace.heap, at, decompressedBytes);
    const target = workspace.scratch();
    const plain = toPlain(Encoding.Plain, { at, end, leaf, count, workspace, target });
    this.dictionary.appendPlain({ at: plain.at, end: plain.end, index: 0 }, wholeRun(count, workspace));
    this.hasDictionary = true;
    target.release();
    this.dictionaryPage.release();
  }

  /** `nextRow` is the first row that has not begun before this page. */
  addPage(page: StoredPage, codec: PageCodec, nextRow: number): void {
    if (usesDictionary(page.header.encoding) && !this.hasDictionary) throw corrupt("A page has no dictionary.");
    addMetric(this.metrics, "read.pages");
    this.page.open(page, codec, nextRow);
    this.resume();
  }

  skipPages(count: number): void {
    if (count > 0) addMetric(this.metrics, "read.pages-skipped", count);
  }

  /** The gathered codes with their dictionary, unless it is cheaper to look them up. */
  toEncoded(): DictionaryColumn | undefined {
    const { dictionary, conversion } = this;
    const isWorthwhile = this.dictionaryColumn !== undefined || dictionary.count <= this.rows.count;
    // A timestamp out of range may fail only a read that selects it.
    const mayNotFit = conversion.convert !== undefined && conversion.type.kind === "timestamp";
    if (!this.gathered.hasOnlyCodes || !isWorthwhile || mayNotFit) return undefined;
    const entries = { length: dictionary.count, validity: null, validityAddress: 0 };
    this.dictionaryColumn ??= columnOf(dictionary, entries, conversion, this.workspace);
    const codes = this.gathered.toCodes();
    return { layout: "dictionary", length: codes.length, codes, dictionary: this.dictionaryColumn };
  }

  /** Goes on with the same read in another chunk, whose dictionary is another. */
  nextChunk(): void {
    this.gathered.lookUpCodes();
    this.leaveChunk();
  }

  leaveChunk(): void {
    this.page.close();
    this.dictionary.clear();
    this.hasDictionary = false;
    this.dictionaryColumn = undefined;
  }
}
