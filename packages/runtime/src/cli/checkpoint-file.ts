import { constants, fstatSync, fsyncSync } from "node:fs";
import { access, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { invalidArgument } from "../api/arguments.ts";
import { type Destination, destinationOf } from "./destination.ts";
import { fileError, replaceFile } from "./write.ts";

/** Where `follow` keeps its place. With no path, it keeps none. */
export class CheckpointFile {
  constructor(private readonly path: string | undefined) {
    if (path === "") throw invalidArgument("--checkpoint needs the name of a file.");
  }

  /** Absent on a first run. A place that cannot be written to fails here, before any row is out. */
  async read(): Promise<string | undefined> {
    const { path } = this;
    if (path === undefined) return undefined;
    await this.writing((destination) => access(dirname(destination.path), constants.W_OK));
    return readFile(path, "utf8").catch((cause: NodeJS.ErrnoException) => {
      if (cause.code === "ENOENT") return undefined;
      throw fileError(`read the checkpoint ${path}`, path, cause);
    });
  }

  /** Replaces the file in one step. The rows reach the disk first, so a power cut can repeat them but not lose them. */
  async write(checkpoint: string): Promise<void> {
    if (this.path === undefined) return;
    await this.writing((destination) => {
      if (fstatSync(1).isFile()) fsyncSync(1);
      return replaceFile([`${checkpoint}\n`], destination, { flush: true });
    });
  }

  private async writing(work: (destination: Destination) => Promise<void>): Promise<void> {
    try {
      const destination = destinationOf(this.path);
      if (!destination.isReplaceable) throw new Error("it is not an ordinary file.");
      await work(destination);
    } catch (cause) {
      throw fileError(`write the checkpoint ${this.path}`, this.path, cause);
    }
  }
}
