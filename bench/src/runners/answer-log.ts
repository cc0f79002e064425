import { appendFileSync } from "node:fs";

const BUFFERED_WORDS = 16_384;

/** Appends each key and the digest of its answer to a file, as two 32-bit words, to be checked outside the clock. */
export class AnswerLog {
  private readonly words = new Int32Array(BUFFERED_WORDS);
  private used = 0;

  constructor(private readonly path: string) {}

  add(key: number, digest: number): void {
    this.words[this.used++] = key;
    this.words[this.used++] = digest;
    if (this.used === BUFFERED_WORDS) this.flush();
  }

  flush(): void {
    appendFileSync(this.path, new Uint8Array(this.words.buffer, 0, 4 * this.used));
    this.used = 0;
  }
}
