import { allocateBytes } from "@paimon-scan/base/bytes";
import { PaimonScanError, toPaimonScanError } from "@paimon-scan/base/errors";
import { LIMITS } from "@paimon-scan/base/limits";
import { inBackground } from "@paimon-scan/planner/pacing";
import type { Plan } from "@paimon-scan/planner/plan";
import { type Descriptor, parseDescriptor, TO_THE_END } from "@paimon-scan/reader/formats/blob/descriptor";
import { RecordCheck } from "@paimon-scan/reader/formats/blob/records";
import { type BlobPlace, BlobPlaces, lengthToTheEnd, withoutSecrets } from "@paimon-scan/reader/scan/blob-places";
import type { Backend } from "@paimon-scan/storage/backend";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import { isRemote } from "@paimon-scan/storage/paths";
import pMap from "p-map";
import { checkSettings, wholeNumber } from "../api/arguments.ts";
import type { BlobHandle, BlobReadSettings } from "../api/types.ts";
import type { Engine } from "../engine/engine.ts";
import type { ReadSettings } from "../pool/protocol.ts";

const MIB = 1024 * 1024;
/**
 * A stream holds `least` chunks besides the one that its consumer has, and one more, up to `most`, each time that the
 * consumer has to wait. A connection gives a chunk in about two round trips.
 */
const CHUNKS = { local: { bytes: MIB, least: 2, most: 2 }, remote: { bytes: 2 * MIB, least: 4, most: 16 } };
const SIZES_AT_ONCE = 16;

/** Makes the handles of one read, and fetches for them. They outlive it, and last as long as the runtime. */
export class BlobHandles {
  private readonly backend: Backend;
  private readonly places: BlobPlaces;
  private unsized: { handle: Handle; descriptor: Descriptor }[] = [];

  constructor(
    private readonly engine: Engine,
    options: ReadSettings,
    table: { location: string | undefined; isKeyed: boolean },
  ) {
    this.backend = engine.stores.router.backend(options.backend);
    this.places = new BlobPlaces(table, options.reading.allowedPaths);
  }

  static ofPlan(engine: Engine, { plan, options }: { plan: Plan; options: ReadSettings }): BlobHandles {
    const [{ location, primaryKeys }] = plan.layouts;
    const handles = new BlobHandles(engine, options, { location, isKeyed: primaryKeys.length > 0 });
    for (const split of plan.splits) handles.places.addFilesOf(split, plan.layouts[split.layout]);
    return handles;
  }

  readonly handleOf = (value: Uint8Array): BlobHandle => {
    const descriptor = { ...parseDescriptor(value), record: undefined };
    const handle = new Handle(this, descriptor);
    if (handle.size === null) this.unsized.push({ handle, descriptor });
    return handle;
  };

  /** Completes the handles made so far. A file that cannot be reached fails only those who read it. */
  async findSizes(signal: AbortSignal | undefined): Promise<void> {
    const measure = async ({ handle, descriptor }: (typeof this.unsized)[number]): Promise<void> => {
      try {
        descriptor.length = (await this.placeOf(descriptor, signal)).length;
        handle.size = descriptor.length;
      } catch (error) {
        if (["ABORTED", "CLOSED", "INTERNAL"].includes(toPaimonScanError(error).code)) throw error;
      }
    };
    await pMap(this.unsized.splice(0), measure, { concurrency: SIZES_AT_ONCE });
  }

  /** The place of the bytes that are asked for. It has a record only if they are all of the blob. */
  async rangeOf(descriptor: Descriptor, settings: BlobReadSettings, call: string): Promise<BlobPlace> {
    checkSettings(settings, ["start", "end", "signal"], call);
    const [from, to] = [positionOf(settings.start, "start"), positionOf(settings.end, "end")];
    const place = await this.placeOf(descriptor, settings.signal);
    const end = Math.min(to ?? place.length, place.length);
    const start = Math.min(from ?? 0, end);
    const record = end - start === place.length ? place.record : undefined;
    return { ...place, offset: place.offset + start, length: end - start, record };
  }

  /** The last chunk comes only once the checksum has passed, so no consumer takes a damaged blob for a whole one. */
  async *chunksOf(place: BlobPlace, signal: AbortSignal | undefined): AsyncGenerator<Uint8Array> {
    const { path, record } = place;
    const { bytes: chunkBytes, least, most } = isRemote(path) ? CHUNKS.remote : CHUNKS.local;
    const check = record && new RecordCheck(record, path);
    const count = Math.max(Math.ceil(place.length / chunkBytes), record ? 1 : 0);
    const edge = (i: number, { offset, length }: ByteRange): number =>
      i === 0 ? offset : i === count ? offset + length : place.offset + i * chunkBytes;
    const left = new AbortController();
    const underWay = new Set<number>();
    const fetch = (i: number): Promise<Uint8Array> =>
      this.engine.run([signal, left.signal], async (stop) => {
        const chunk = allocateBytes(edge(i + 1, record ?? place) - edge(i, record ?? place));
        underWay.add(i);
        await this.backend.readInto(path, edge(i, record ?? place), chunk, stop);
        underWay.delete(i);
        return chunk;
      });
    const pending: Promise<Uint8Array>[] = [];
    try {
      for (let i = 0, ahead = least; i < count; i++) {
        while (pending.length < ahead && i + pending.length < count)
          pending.push(inBackground(fetch(i + pending.length)));
        if (underWay.has(i)) ahead = Math.min(ahead + 1, most);
        // A chunk that has already arrived is not given after an abort either.
        const chunk = await this.engine.run([signal], () => pending.shift() as Promise<Uint8Array>);
        check?.add(chunk);
        const base = edge(i, record ?? place);
        if (place.length > 0) yield chunk.subarray(edge(i, place) - base, edge(i + 1, place) - base);
      }
    } finally {
      left.abort();
    }
  }

  private placeOf(descriptor: Descriptor, signal: AbortSignal | undefined): Promise<BlobPlace> {
    return this.engine.run([signal], async (stop) => {
      const place = this.places.follow(descriptor);
      if (place.length !== TO_THE_END) return place;
      return { ...place, length: lengthToTheEnd(place, await this.backend.size(place.path, stop)) };
    });
  }
}

/** However far past the end it is, as `Infinity` is. */
function positionOf(value: unknown, name: string): number | undefined {
  return wholeNumber(typeof value === "number" ? Math.min(value, Number.MAX_SAFE_INTEGER) : value, name, 0);
}

class Handle implements BlobHandle {
  readonly uri: string;
  readonly offset: number;
  size: number | null;
  // Private names keep the backend, and any secret in the URI, out of console.log and JSON.stringify.
  readonly #owner: BlobHandles;
  readonly #descriptor: Descriptor;

  constructor(owner: BlobHandles, descriptor: Descriptor) {
    this.#owner = owner;
    this.#descriptor = descriptor;
    this.uri = withoutSecrets(descriptor.uri).shown;
    this.offset = descriptor.offset;
    this.size = descriptor.length === TO_THE_END ? null : descriptor.length;
  }

  async bytes(settings: BlobReadSettings = {}): Promise<Uint8Array> {
    const place = await this.#owner.rangeOf(this.#descriptor, settings, "bytes()");
    if (place.length > LIMITS.columnBytes) {
      const message = `${place.length} bytes are too many for one array. Read a range, or use stream().`;
      throw new PaimonScanError("LIMIT_EXCEEDED", message, { file: place.path });
    }
    const whole = allocateBytes(place.length);
    let filled = 0;
    for await (const chunk of this.#owner.chunksOf(place, settings.signal)) {
      whole.set(chunk, filled);
      filled += chunk.length;
    }
    return whole;
  }

  async *stream(settings: BlobReadSettings = {}): AsyncGenerator<Uint8Array> {
    yield* this.#owner.chunksOf(await this.#owner.rangeOf(this.#descriptor, settings, "stream()"), settings.signal);
  }
}
