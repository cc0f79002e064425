import { expect } from "vitest";
import { NOTHING_LEFT } from "../../packages/cache-actor/test/support/actor-thread.ts";
import type { RuntimeImpl } from "../../packages/runtime/src/api/runtime.ts";
import type { Runtime } from "../../packages/runtime/src/api/types.ts";
import { eventually } from "./eventually.ts";
import type { FakeStore } from "./fake-store.ts";

export { eventually };

export const actorOf = (runtime: Runtime) => (runtime as RuntimeImpl).engine.actor;

/** Waits until the actor holds no lease, slab or socket, and the store has no request open. */
export function expectNothingLeft(runtime: Runtime, fake: FakeStore): Promise<unknown> {
  return eventually(async () => {
    const left = { ...(await actorOf(runtime).stats()), openRequests: fake.openRequests };
    expect(left).toMatchObject({ ...NOTHING_LEFT, openRequests: 0 });
  });
}
