// A round costs far more than reading a few kilobytes from a disk. So a session may ask for many small local files as
// one *bundle*: to the cache that is one file, whose bytes are those of its parts end to end.
import { allocateBytes, copyBytes } from "@paimon-scan/base/bytes";
import { addMetric } from "@paimon-scan/base/metrics";
import type { ByteRange, ByteSource, FileLocation, Lease } from "@paimon-scan/storage/byte-source";
import { isRemote } from "@paimon-scan/storage/paths";
import type { FilePart } from "../cache/messages.ts";
import { CachedSource, checkRange, closedError, type SessionState } from "./cached-source.ts";

const KIB = 1024;
/** Reading this much that is not needed costs less than a second exchange with the actor. */
const SMALL_FILE_BYTES = 64 * KIB;
const BUNDLE = { files: 64, bytes: 512 * KIB };
/** Fewer files gain little, and are better left to the cache of footers. */
const MIN_FILES = 16;

/** The small files that a session is about to read. */
export class SmallFiles {
  /** A file leaves when it is opened, so a bundle lasts only until its last file is closed. */
  private readonly places = new Map<string, { bundle: Bundle; offset: number; size: number }>();

  /** `files` are in the order in which they will be opened. Large and remote ones are passed over. */
  constructor(
    private readonly session: SessionState,
    files: readonly FilePart[],
  ) {
    if (files.reduce((count, file) => count + Number(isSmall(file)), 0) < MIN_FILES) return;
    let bundle = new Bundle(session);
    for (const file of files) {
      const { path, fallbackPath, size } = file;
      if (!isSmall(file) || this.places.has(path)) continue;
      if (bundle.parts.length === BUNDLE.files || bundle.size + size > BUNDLE.bytes) {
        bundle.next = new Bundle(session);
        bundle = bundle.next;
      }
      this.places.set(path, { bundle, offset: bundle.size, size });
      bundle.parts.push(fallbackPath === undefined ? { path, size } : { path, fallbackPath, size });
      bundle.size += size;
    }
  }

  /** Returns nothing for any other file, or for one that has been opened before. */
  open(file: FileLocation): ByteSource | undefined {
    const place = this.places.get(file.path);
    if (place?.size !== file.size) return undefined;
    this.places.delete(file.path);
    return new BundledSource(this.session, file, place.bundle, place.offset);
  }
}

function isSmall({ path, size }: FilePart): boolean {
  return size <= SMALL_FILE_BYTES && !isRemote(path);
}

class Bundle {
  readonly parts: FilePart[] = [];
  size = 0;
  next: Bundle | undefined;
  private fetching: Promise<Uint8Array | undefined> | undefined;

  constructor(private readonly session: SessionState) {}

  /** Nothing if any part cannot be read. The next bundle comes while this one is decoded. */
  bytes(): Promise<Uint8Array | undefined> {
    this.fetching ??= this.fetch();
    if (this.next) this.next.fetching ??= this.next.fetch();
    // Else one file that is never opened would keep every later bundle's bytes.
    this.next = undefined;
    return this.fetching;
  }

  private async fetch(): Promise<Uint8Array | undefined> {
    const { session, parts, size } = this;
    const source = new CachedSource(session, { path: parts[0].path, size, immutable: false }, parts);
    try {
      const { views } = await source.read([{ offset: 0, length: size }]);
      // Closing the session frees a lease, even one that has only just been granted.
      if (session.closed) return undefined;
      const bytes = allocateBytes(size);
      copyBytes(views[0], bytes, 0);
      addMetric(session.metrics, "read-ahead-cache.io.count", parts.length - 1);
      return bytes;
    } catch {
      return undefined;
    } finally {
      source.close();
    }
  }
}

function keep(): void {}

class BundledSource implements ByteSource {
  readonly path: string;
  readonly size: number;
  /** What is parsed from it would keep the whole bundle alive. */
  readonly cacheKey = undefined;
  readonly remote = false;
  readonly comesWhole = true;
  private closed = false;

  constructor(
    private readonly session: SessionState,
    private readonly location: FileLocation,
    private readonly bundle: Bundle,
    private readonly offset: number,
  ) {
    this.path = location.path;
    this.size = location.size;
  }

  prefetch(): void {}

  async read(ranges: readonly ByteRange[]): Promise<Lease> {
    for (const range of ranges) checkRange(range, this);
    const bytes = await this.bundle.bytes();
    if (this.closed || this.session.closed) throw closedError();
    if (!bytes) return this.readAlone(ranges);
    const views = ranges.map(({ offset, length }) => new Uint8Array(bytes.buffer, this.offset + offset, length));
    return { views, release: keep };
  }

  close(): void {
    this.closed = true;
  }

  /** The fault may be another file's. If it is this one's, this read reports it. */
  private async readAlone(ranges: readonly ByteRange[]): Promise<Lease> {
    const source = new CachedSource(this.session, this.location);
    try {
      const { views } = await source.read(ranges);
      if (this.session.closed) throw closedError();
      return { views: views.map((view) => view.slice()), release: keep };
    } finally {
      source.close();
    }
  }
}
