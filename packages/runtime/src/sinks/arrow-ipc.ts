import type { Batch } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { AsyncByteQueue, MetadataVersion, RecordBatchStreamWriter, type Schema } from "apache-arrow";
import { FileBlock, Footer } from "apache-arrow/ipc/metadata/file";
import { arrowBatch, arrowSchema } from "../results/arrow.ts";
import type { Encoded } from "./encoded.ts";

// Arrow's stream is a schema's message, one for each batch, and an end mark. Its file is that stream between two magic
// words, with a footer. apache-arrow's own file writer must see every batch itself, and leaves the schema's message out.

const MAGIC = "ARROW1";
/** The mark that starts a message, and the length of its header. */
const PREFIX_BYTES = 8;

class Messages extends AsyncByteQueue {
  readonly parts: Uint8Array[] = [];

  override write(part: Uint8Array): void {
    this.parts.push(part);
  }
}

function lengthOf(parts: readonly Uint8Array[]): number {
  return parts.reduce((total, part) => total + part.length, 0);
}

/** Makes the message of each batch: small headers between its own arrays. */
export function messageMaker(fields: readonly Field[]): (batch: Batch) => Encoded {
  const schema = arrowSchema(fields);
  const out = new Messages();
  const writer = new RecordBatchStreamWriter().reset(out, schema);
  out.parts.length = 0;
  return (batch) => {
    writer.write(arrowBatch(schema, batch));
    const parts = out.parts.splice(0);
    const headerBytes = PREFIX_BYTES + Buffer.from(parts[1]).readInt32LE();
    return { parts, guardedCells: 0, message: { headerBytes, bodyBytes: lengthOf(parts) - headerBytes } };
  };
}

/** What goes before and after the batches' messages. */
export class ArrowFrame {
  readonly start: Uint8Array;
  private readonly schema: Schema;
  private readonly blocks: FileBlock[] = [];
  private position: number;

  constructor(
    fields: readonly Field[],
    private readonly isFile: boolean,
  ) {
    this.schema = arrowSchema(fields);
    const out = new Messages();
    new RecordBatchStreamWriter().reset(out, this.schema);
    this.start = new Uint8Array(Buffer.concat([Buffer.from(isFile ? `${MAGIC}\0\0` : ""), ...out.parts]));
    this.position = this.start.length;
  }

  add({ headerBytes, bodyBytes }: NonNullable<Encoded["message"]>): void {
    if (this.isFile) this.blocks.push(new FileBlock(headerBytes, bodyBytes, this.position));
    this.position += headerBytes + bodyBytes;
  }

  end(): Uint8Array {
    const words = (...values: number[]): Uint8Array => new Uint8Array(Int32Array.from(values).buffer);
    if (!this.isFile) return words(-1, 0);
    const footer = Footer.encode(new Footer(this.schema, MetadataVersion.V5, this.blocks, []));
    return new Uint8Array(Buffer.concat([words(-1, 0), footer, words(footer.length), Buffer.from(MAGIC)]));
  }
}
