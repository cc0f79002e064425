import { inFile, PaimonScanError } from "@paimon-scan/base/errors";
import type { Store } from "@paimon-scan/storage/store";

export function parseFile<T>(path: string, bytes: Uint8Array, parse: (bytes: Uint8Array) => T): T {
  try {
    return parse(bytes);
  } catch (error) {
    throw inFile(error, path);
  }
}

/** What follows `prefix` in the names of a folder's children, sorted. */
export async function listNames(store: Store, folder: string, prefix: string): Promise<string[]> {
  const children = await store.list(folder);
  return children.flatMap(({ name }) => (name.startsWith(prefix) ? [name.slice(prefix.length)] : [])).sort();
}

/** The numbers of files such as `snapshot-12`, ascending. */
export async function listNumbers(store: Store, folder: string, prefix: string): Promise<number[]> {
  const names = await listNames(store, folder, prefix);
  const numbers = names.filter((name) => /^\d{1,15}$/.test(name)).map(Number);
  return numbers.sort((a, b) => a - b);
}

/** A name from the caller must stay one segment of a path. */
export function checkName(kind: string, name: string): string {
  if (typeof name === "string" && /^[^/\\\0]+$/.test(name) && name !== "." && name !== "..") return name;
  throw new PaimonScanError("INVALID_ARGUMENT", `${JSON.stringify(name)} is not a valid ${kind} name.`);
}
