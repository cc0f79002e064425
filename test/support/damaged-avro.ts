import { deflateRawSync } from "node:zlib";
import { avroBlocks, loadBlockCodec, readAvroHeader } from "@paimon-scan/reader/formats/avro/container";
import { AvroCursor } from "@paimon-scan/reader/formats/avro/cursor";
import fc from "fast-check";
import { varint, zigzag } from "../../packages/reader/test/support/varint.ts";
import { jsonMutationsOf, mutationsOf } from "./mutate.ts";

export const avroLong = (value: number) => Buffer.from(varint(zigzag(BigInt(value))));
const sized = (bytes: Uint8Array) => Buffer.concat([avroLong(bytes.length), bytes]);

/**
 * Damage anywhere in an Avro file, or in its schema or its records alone. Those are packed anew, so that no codec notices
 * it first, and padded to the old size where they fit, so that no manifest list does.
 */
export async function avroMutationsOf(file: Uint8Array): Promise<fc.Arbitrary<Uint8Array>> {
  const header = readAvroHeader(file);
  const blocks = [...avroBlocks(file, header)];
  if (blocks.length === 0) return mutationsOf(file);
  const decompress = await loadBlockCodec(header.codec);
  const records = Buffer.concat(await Promise.all(blocks.map((block) => decompress(block.data))));
  const count = blocks.reduce((total, block) => total + block.recordCount, 0);
  const schema = schemaText(file);
  const isPlain = header.codec === "null";
  const pack = (text: string, data: Uint8Array) => {
    const block = [avroLong(count), sized(isPlain ? data : deflateRawSync(data)), header.sync];
    const padded = (spaces: number) => {
      const metadata = ["avro.codec", isPlain ? "null" : "deflate", "avro.schema", text + " ".repeat(spaces)];
      const pairs = metadata.map((part) => sized(Buffer.from(part)));
      return Buffer.concat([file.subarray(0, 4), avroLong(2), ...pairs, avroLong(0), header.sync, ...block]);
    };
    return padded(Math.max(0, file.length - padded(0).length));
  };
  const inRecords = mutationsOf(records).map((data) => pack(schema, data));
  const inSchema = jsonMutationsOf(schema).map((text) => pack(text, records));
  return fc.oneof(mutationsOf(file), inSchema, inRecords, inRecords);
}

/** Less its defaults, which a reader does not need. */
function schemaText(file: Uint8Array): string {
  const cursor = new AvroCursor(file.subarray(Buffer.from(file).indexOf("avro.schema") + "avro.schema".length));
  return JSON.stringify(JSON.parse(cursor.string()), (key, value) => (key === "default" ? undefined : value));
}
