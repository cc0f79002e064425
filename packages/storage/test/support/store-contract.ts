import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import type { BuiltInStore } from "../../src/backend.ts";
import { contentOf } from "./test-files.ts";

const BIG = 300_000;
/** Names that partition values really produce. */
const ODD_NAMES = ["a b", "a+b", "t=03%3A04", "100%", "é日本😀", "q?x#y", "a&b<c>'\"", "x=(1)*!,;@$~[]"];

export function writeContractFiles(folder: string): void {
  const write = (name: string, bytes: Uint8Array) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), bytes);
  };
  write("big", contentOf(0, 0, BIG));
  write("empty", new Uint8Array(0));
  for (const [i, name] of ODD_NAMES.entries()) write(`odd/${name}/${name}`, contentOf(i, 0, 20));
}

/** What every store must do, on a copy of `writeContractFiles` at `base`. */
export function storeContract(get: () => { store: BuiltInStore; base: string }): void {
  it("reads whole files, ranges and sizes", async () => {
    const { store, base } = get();
    expect(Buffer.compare(await store.read(`${base}/big`), contentOf(0, 0, BIG))).toBe(0);
    expect(await store.read(`${base}/empty`)).toHaveLength(0);
    expect([await store.size(`${base}/big`), await store.size(`${base}/empty`)]).toEqual([BIG, 0]);
    for (const [offset, length] of [
      [0, 1],
      [7, 200_001],
      [BIG - 5, 5],
      [0, BIG],
      [9, 0],
    ]) {
      const memory = new Uint8Array(new SharedArrayBuffer(length + 4));
      await store.readInto(`${base}/big`, offset, memory.subarray(3, 3 + length));
      expect(
        Buffer.compare(memory, Buffer.concat([Buffer.alloc(3), contentOf(0, offset, length), Buffer.alloc(1)])),
      ).toBe(0);
    }
  });

  it("lists folders, and reaches names that need escaping", async () => {
    const { store, base } = get();
    const top = (await store.list(base)).map(({ name, isDirectory }) => name + (isDirectory ? "/" : ""));
    expect(top.sort()).toEqual(["big", "empty", "odd/"]);
    expect((await store.list(`${base}/odd`)).map(({ name }) => name).sort()).toEqual([...ODD_NAMES].sort());
    for (const [i, name] of ODD_NAMES.entries()) {
      expect(await store.list(`${base}/odd/${name}`)).toEqual([{ name, isDirectory: false }]);
      expect(await store.read(`${base}/odd/${name}/${name}`)).toEqual(contentOf(i, 0, 20));
    }
  });

  it("gives the sizes of a few files, if it shows only finished ones", async () => {
    const { store, base } = get();
    const sizes = new Map(Object.entries({ big: BIG, empty: 0 }));
    expect(await store.listIfFew?.(base, 8)).toEqual(/^(s3.?|oss|gs):/.test(base) ? sizes : undefined);
    expect(await store.listIfFew?.(base, 1)).toBeUndefined();
  });

  it("tells an absent file from a short one", async () => {
    const { store, base } = get();
    const absent = { code: "NOT_FOUND", file: `${base}/absent` };
    await expect(store.read(absent.file)).rejects.toMatchObject(absent);
    await expect(store.size(absent.file)).rejects.toMatchObject(absent);
    await expect(store.readInto(absent.file, 0, new Uint8Array(1))).rejects.toMatchObject(absent);
    expect([await store.list(absent.file), await store.list(`${base}/big`)]).toEqual([[], []]);
    for (const [name, offset] of [
      ["big", BIG - 1],
      ["big", BIG],
      ["big", BIG + 9],
      ["empty", 0],
    ] as const) {
      const short = { code: "CORRUPT", file: `${base}/${name}` };
      await expect(store.readInto(short.file, offset, new Uint8Array(2))).rejects.toMatchObject(short);
    }
  });

  it("heeds an aborted signal", async () => {
    const { store, base } = get();
    await expect(store.read(`${base}/big`, AbortSignal.abort())).rejects.toMatchObject({ code: "ABORTED" });
  });
}
