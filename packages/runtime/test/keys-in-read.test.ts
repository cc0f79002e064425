import { expect, test } from "vitest";
import { KeysInRead } from "../src/lookup/keys-in-read.ts";

const keysUpTo = (count: number) => Array.from({ length: count }, (_, id) => [id]);

test.each([
  ["16 keys", keysUpTo(16), true],
  ["17 keys", keysUpTo(17), false],
  ["one key, asked 100 times", Array(100).fill([3]), true],
])("whether a read of %s is waited for", (_, keys, isWaitedFor) => {
  const inRead = new KeysInRead();
  inRead.add(keys, Promise.resolve());
  expect([inRead.readOf([3]) !== undefined, inRead.readOf([99])]).toEqual([isWaitedFor, undefined]);
});

test.each([
  ["ended", () => Promise.resolve()],
  ["failed", () => Promise.reject(new Error("The disk has failed."))],
])("a read that has %s lets its waiters go on, and is forgotten", async (_, read) => {
  const inRead = new KeysInRead();
  inRead.add([[3]], read());
  await expect(inRead.readOf([3])).resolves.toBeUndefined();
  expect(inRead.readOf([3])).toBeUndefined();
});
