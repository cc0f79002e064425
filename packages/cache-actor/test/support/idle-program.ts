import { StoreHost } from "../../../storage/src/host/store-host.ts";
import { LocalStore } from "../../../storage/src/local/local-store.ts";
import { settingsOf } from "../../../storage/test/support/backends.ts";
import { ActorClient } from "../../src/actor/actor-client.ts";
import { ActorHost } from "../../src/actor/actor-host.ts";

// Reads three bytes and closes nothing.
const [entry, path] = process.argv.slice(2);
const host = new ActorHost({
  entry: new URL(entry),
  limitBytes: 2 ** 20,
  workers: 1,
  stores: new StoreHost({ unused: new LocalStore() }),
});
const session = new ActorClient(() => host.connect()).openSession(settingsOf(), {});
void session
  .open({ path, size: 3, immutable: false })
  .read([{ offset: 0, length: 3 }])
  .then(({ views }) => process.stdout.write(`${views[0]}`));
