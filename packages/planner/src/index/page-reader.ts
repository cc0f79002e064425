import { corrupt, hasCode } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { addMetric } from "@paimon-scan/base/metrics";
import type { Backend } from "@paimon-scan/storage/backend";
import { type ByteRange, endOf } from "@paimon-scan/storage/byte-source";
import { isRemote } from "@paimon-scan/storage/paths";
import { pause } from "../pacing.ts";
import type { Page, PageCache, PageUser } from "./page-cache.ts";

/** Up to this size a file is read whole: its bytes cost less than a second round trip. */
const WHOLE_FILE_BYTES = 1024 * 1024;
/** Enough for the footer and the index block of a file of about 100 MB. */
const TAIL_BYTES = 64 * 1024;
/** A remote file of up to this size is fetched whole, in the background, once so many scans have missed its blocks. */
const READ_AHEAD = { maxBytes: 16 * 1024 * 1024, missedScans: 2 };
const MAX_HOLE_BYTES = 128 * 1024;
const MAX_REQUEST_BYTES = 4 * 1024 * 1024;

export interface IndexFileLocation {
  path: string;
  fallbackPath?: string | undefined;
  size: number;
}

export interface PageAccess extends PageUser {
  store: Backend;
  cache: PageCache;
}

/** Gives the bytes of a range, from the file's tail if that holds them. */
export type ReadRange = (range: ByteRange) => Promise<Buffer>;

interface RootPage<T> extends Page {
  root: T;
  wholeFile: Buffer | undefined;
  missedScans: number;
}

interface WholeFile extends Page {
  bytes: Buffer;
}

/** One scan's view of one index file, through the page cache. The file is touched only on a miss. */
export class PageReader {
  private readonly keyPrefix: string;
  private rootPage: RootPage<unknown> | undefined;
  private hasMissed = false;

  constructor(
    private readonly file: IndexFileLocation,
    private readonly access: PageAccess,
  ) {
    this.keyPrefix = `${access.store.processWideId}:${file.size}:${file.path}:`;
  }

  /** What `parse` makes of the end of the file, which one request usually covers. */
  async root<T extends Page>(parse: (read: ReadRange) => Promise<T>): Promise<T> {
    const { size } = this.file;
    const tailOffset = size <= WHOLE_FILE_BYTES ? 0 : size - TAIL_BYTES;
    const load = async (_: unknown, signal: AbortSignal): Promise<RootPage<T>[]> => {
      const tail = await this.fetch({ offset: tailOffset, length: size - tailOffset }, signal);
      const root = await parse(async (range) =>
        range.offset >= tailOffset ? this.copy(range, tail, tailOffset) : this.fetch(range, signal),
      );
      const wholeFile = tailOffset === 0 ? tail : undefined;
      return [{ root, wholeFile, missedScans: 0, weight: root.weight + (wholeFile?.length ?? 0) }];
    };
    const priority = tailOffset === 0 ? "low" : "high";
    const [page] = await this.access.cache.getAll([{ key: `${this.keyPrefix}root` }], priority, load, this.access);
    this.rootPage = page;
    return page.root;
  }

  /** What `parse` makes of each range. Ranges that are missed and lie close together share a request. */
  pages<P extends Page>(ranges: readonly ByteRange[], parse: (bytes: Buffer) => P | Promise<P>): Promise<P[]> {
    const requests = ranges.map((range) => ({ ...range, key: `${this.keyPrefix}${range.offset}+${range.length}` }));
    const load = async (missing: ByteRange[], signal: AbortSignal): Promise<P[]> => {
      const whole = this.rootPage?.wholeFile ?? this.access.cache.loadedAhead<WholeFile>(this.wholeKey)?.bytes;
      const loading = groupNeighbours(missing).map(async (group) => {
        const { offset } = group[0];
        const span = { offset, length: endOf(group[group.length - 1]) - offset };
        const [bytes, base] = whole ? [whole, 0] : [await this.fetch(span, signal), offset];
        const parsed: P[] = [];
        for (const range of group) {
          if (parsed.length > 0) await pause();
          parsed.push(await parse(this.copy(range, bytes, base)));
        }
        return parsed;
      });
      if (!whole) this.noteMiss();
      return (await Promise.all(loading)).flat();
    };
    return this.access.cache.getAll(requests, "low", load, this.access);
  }

  private get wholeKey(): string {
    return `${this.keyPrefix}whole`;
  }

  /** A process that looks up a second key is likely to go on, and one request then saves each lookup a round trip. */
  private noteMiss(): void {
    const { rootPage, file } = this;
    if (this.hasMissed || !rootPage || !isRemote(file.path) || file.size > READ_AHEAD.maxBytes) return;
    this.hasMissed = true;
    if (++rootPage.missedScans !== READ_AHEAD.missedScans) return;
    const load = async (): Promise<WholeFile> => ({
      bytes: await this.fetch({ offset: 0, length: file.size }),
      weight: file.size,
    });
    this.access.cache.loadAhead(this.wholeKey, file.size, load);
  }

  /** A page gets its own memory, so that it weighs what the cache thinks it does. */
  private copy(range: ByteRange, bytes: Buffer, base: number): Buffer {
    this.check(range);
    const copy = Buffer.allocUnsafeSlow(range.length);
    bytes.copy(copy, 0, range.offset - base, endOf(range) - base);
    return copy;
  }

  private async fetch(range: ByteRange, signal?: AbortSignal): Promise<Buffer> {
    this.check(range);
    const { store, metrics } = this.access;
    const { path, fallbackPath } = this.file;
    const target = Buffer.allocUnsafeSlow(range.length);
    addMetric(metrics, "index.requests");
    addMetric(metrics, "index.bytes", range.length);
    try {
      await store.readInto(path, range.offset, target, signal);
    } catch (error) {
      if (fallbackPath === undefined || !hasCode(error, "NOT_FOUND")) throw error;
      await store.readInto(fallbackPath, range.offset, target, signal);
    }
    return target;
  }

  private check(range: ByteRange): void {
    if (!(range.offset >= 0 && range.length >= 0 && endOf(range) <= this.file.size)) {
      throw corrupt(`An index block of ${range.length} bytes at ${range.offset} lies outside the file.`);
    }
    checkLimit("pageBytes", range.length, "The size of an index block");
  }
}

function groupNeighbours(ranges: readonly ByteRange[]): ByteRange[][] {
  const groups: ByteRange[][] = [];
  for (const range of ranges) {
    const group = groups.at(-1);
    const hole = group ? range.offset - endOf(group[group.length - 1]) : -1;
    const fits = group && hole >= 0 && hole <= MAX_HOLE_BYTES && endOf(range) - group[0].offset <= MAX_REQUEST_BYTES;
    if (fits) group.push(range);
    else groups.push([range]);
  }
  return groups;
}
