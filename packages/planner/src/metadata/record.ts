import { corrupt, messageOf } from "@paimon-scan/base/errors";

/** Checked access to a record decoded from JSON, Avro or ORC. An optional field may be null or absent. */
export class MetadataRecord {
  private readonly values: Record<string, unknown>;

  constructor(values: unknown) {
    if (typeof values !== "object" || values === null) throw corrupt("A metadata record is missing.");
    this.values = values as Record<string, unknown>;
  }

  raw(name: string): unknown {
    return this.values[name] ?? undefined;
  }

  number(name: string): number {
    return this.optionalNumber(name) ?? malformed(name);
  }

  optionalNumber(name: string): number | undefined {
    const raw = this.raw(name);
    const value = typeof raw === "bigint" ? Number(raw) : raw;
    return value === undefined || Number.isSafeInteger(value) ? (value as number | undefined) : malformed(name);
  }

  /** A 64-bit integer that may lie beyond 2^53. */
  long(name: string): number | bigint {
    const value = this.raw(name);
    return typeof value === "bigint" ? value : this.number(name);
  }

  string(name: string): string {
    return this.optionalString(name) ?? malformed(name);
  }

  optionalString(name: string): string | undefined {
    const value = this.raw(name);
    return value === undefined || typeof value === "string" ? value : malformed(name);
  }

  bytes(name: string): Uint8Array {
    return this.optionalBytes(name) ?? malformed(name);
  }

  optionalBytes(name: string): Uint8Array | undefined {
    const value = this.raw(name);
    return value === undefined || value instanceof Uint8Array ? value : malformed(name);
  }

  /** An absent list is empty. */
  list(name: string): unknown[] {
    const value = this.raw(name) ?? [];
    return Array.isArray(value) ? value : malformed(name);
  }

  strings(name: string): string[] {
    const items = this.list(name);
    return items.every((item) => typeof item === "string") ? items : malformed(name);
  }

  /** With NaN for null. */
  numbers(name: string): number[] {
    return this.list(name).map((item) => {
      if (item === null) return Number.NaN;
      return typeof item === "number" || typeof item === "bigint" ? Number(item) : malformed(name);
    });
  }

  record(name: string): MetadataRecord {
    return new MetadataRecord(this.optionalObject(name) ?? malformed(name));
  }

  optionalObject(name: string): object | undefined {
    const value = this.raw(name);
    return value === undefined || (typeof value === "object" && value !== null) ? value : malformed(name);
  }
}

function malformed(name: string): never {
  throw corrupt(`The metadata field ${name} is missing or malformed.`);
}

export function textOf(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
}

export function parseJsonObject(bytes: Uint8Array): MetadataRecord {
  let json: unknown;
  try {
    json = JSON.parse(textOf(bytes));
  } catch (error) {
    throw corrupt(`The file is not a JSON object: ${messageOf(error)}`);
  }
  return new MetadataRecord(json);
}
