import { join } from "node:path";
import { expect, test } from "vitest";
import { Project, ROOT } from "./package/project.ts";
import { installTools } from "./package/tools.ts";

test("Deno walks no array of a message, and still gives its ports Node's methods", async () => {
  // The array has more elements than V8 can list, so a walk would throw.
  const program = `
    import { MessageChannel } from "node:worker_threads";
    import { onMessage } from "./packages/base/src/threads.ts";
    const { port1, port2 } = new MessageChannel();
    onMessage(port1, ({ bytes, port }) => {
      console.log(String(bytes?.length ?? typeof port.once));
      if (port) process.exit();
    });
    const [bytes, port] = [new Uint8Array(2 ** 30), new MessageChannel().port1];
    port2.postMessage({ bytes }, [bytes.buffer]);
    port2.postMessage({ port }, [port]);`;
  const printed = await new Project(ROOT).run(join(installTools(), ".bin/deno"), ["eval", "--no-lock", program]);
  expect(printed).toBe(`${2 ** 30}\nfunction\n`);
});
