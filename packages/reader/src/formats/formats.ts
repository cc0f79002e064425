import { corrupt, unsupported } from "@paimon-scan/base/errors";
import type { ByteSource } from "@paimon-scan/storage/byte-source";
import type { OpenFormatFile } from "../source/row-source.ts";

/** Apart from their loaders, so that the planner can ask without bringing every decoder into its bundle. */
const EXTENSIONS = ["parquet", "orc", "avro", "blob"] as const;
type Extension = (typeof EXTENSIONS)[number];

// Loaded on first use, so that a process pays only for the formats that it meets.
const LOADERS: Record<Extension, () => Promise<OpenFormatFile>> = {
  parquet: async () => (await import("./parquet/parquet-file.ts")).openParquetFile,
  orc: async () => (await import("./orc/orc-file.ts")).openOrcFile,
  avro: async () => (await import("./avro/avro-file.ts")).openAvroFile,
  blob: async () => (await import("./blob/blob-file.ts")).openBlobFile,
};
/** Even a repeated `import()` costs more than opening a small file. */
const loaded = new Map<string, Promise<OpenFormatFile>>();

/** Without the `cc-` that a compacted changelog has before the format of its parts. */
export function extensionOf(path: string): string {
  if (path.endsWith(".parquet")) return "parquet";
  return /\.(?:cc-)?([^./]*)$/.exec(path)?.[1].toLowerCase() ?? "";
}

export function isReadableFormat(extension: string): extension is Extension {
  return EXTENSIONS.includes(extension as Extension);
}

export function isCompactedChangelog(path: string): boolean {
  return !path.endsWith(".parquet") && /\.cc-[^./]*$/.test(path);
}

/** A table's file has the format that its extension names. */
export function formatByExtension(path: string): Promise<OpenFormatFile> {
  const extension = extensionOf(path);
  if (isReadableFormat(extension) && !loaded.has(extension)) loaded.set(extension, LOADERS[extension]());
  const format = loaded.get(extension);
  if (format) return format;
  const message = `The file format "${extension}" is not supported; Parquet, ORC and Avro are.`;
  throw unsupported(message, { file: path, option: "file.format" });
}

/** A single file may have any name, so its first bytes decide where the extension does not. */
export async function formatOfSingleFile(source: ByteSource): Promise<OpenFormatFile> {
  // The last part's footer would be taken to describe the first part's pages.
  if (isCompactedChangelog(source.path)) {
    const message = "A compacted changelog is several files in one. Read it through its table, with changes or follow.";
    throw unsupported(message, { file: source.path });
  }
  if (["parquet", "orc"].includes(extensionOf(source.path))) return formatByExtension(source.path);
  const lease = await source.read([{ offset: 0, length: Math.min(4, source.size) }]);
  const magic = String.fromCharCode(...lease.views[0]);
  lease.release();
  if (magic === "PAR1") return formatByExtension(".parquet");
  if (magic.startsWith("ORC")) return formatByExtension(".orc");
  if (magic === "PARE") throw unsupported("Encrypted Parquet files are not supported.", { file: source.path });
  throw corrupt("The file is neither Parquet nor ORC.", source.path);
}
