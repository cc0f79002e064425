// Loaded before the example. Once that has reported `commits` commits, this kills it at `at`: before its nth statement
// from then on, "before COMMIT" or "after COMMIT". A transaction with fewer than n statements dies before its COMMIT.
import { isMainThread } from "node:worker_threads";

if (isMainThread) {
  const { default: Database } = await import("libsql");
  const { commits, at } = JSON.parse(process.env.KILL_POINT);
  const { exec, prepare } = Database.prototype;
  const { log } = console;
  let [reported, statements] = [0, 0];
  const dieIf = (isDue) => reported >= commits && isDue && process.kill(process.pid, "SIGKILL");

  console.log = (line) => {
    log(line);
    [reported, statements] = [reported + 1, 0];
  };
  Database.prototype.exec = function (sql) {
    dieIf(statements++ === at || (sql === "COMMIT" && at !== "after COMMIT"));
    // With no room to hold them, an open transaction's pages reach the file, as a large one's do.
    exec.call(this, `PRAGMA cache_size = 1; ${sql}`);
    dieIf(sql === "COMMIT");
  };
  Database.prototype.prepare = function (sql) {
    const statement = prepare.call(this, sql);
    const run = statement.run.bind(statement);
    statement.run = (values) => {
      dieIf(statements++ === at);
      return run(values);
    };
    return statement;
  };
}
