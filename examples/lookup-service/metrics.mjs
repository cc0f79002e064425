import { tracingChannel } from "node:diagnostics_channel";

export const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

const BUCKET_SECONDS = [0.0001, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, Number.POSITIVE_INFINITY];
const STARTED = Symbol("started");

/** Times every operation from now on. The result gives all the metrics in Prometheus's text format. */
export function collectMetrics(runtime) {
  const histograms = new Map();
  tracingChannel("paimon-scan:operation").subscribe({
    start(operation) {
      operation[STARTED] = performance.now();
    },
    asyncEnd({ kind, location, error, [STARTED]: started }) {
      if (started === undefined) return;
      const seconds = (performance.now() - started) / 1000;
      const outcome = error ? (error.code ?? "ERROR") : "OK";
      const key = `${kind} ${outcome} ${location}`;
      let histogram = histograms.get(key);
      if (!histogram) {
        histogram = { labels: { kind, table: location ?? "", outcome }, sum: 0, counts: BUCKET_SECONDS.map(() => 0) };
        histograms.set(key, histogram);
      }
      histogram.sum += seconds;
      histogram.counts[BUCKET_SECONDS.findIndex((bound) => seconds <= bound)]++;
    },
  });
  return () => [operationFamily([...histograms.values()]), ...runtimeFamilies(runtime.stats())].join("");
}

function operationFamily(histograms) {
  const samples = histograms.flatMap(({ labels, sum, counts }) => {
    let count = 0;
    const buckets = BUCKET_SECONDS.map((bound, i) => {
      count += counts[i];
      return [count, { ...labels, le: Number.isFinite(bound) ? bound : "+Inf" }, "_bucket"];
    });
    return [...buckets, [sum, labels, "_sum"], [count, labels, "_count"]];
  });
  return family("operation_seconds", "histogram", "How long operations took.", samples);
}

function runtimeFamilies({ workers, zstd, work, caches }) {
  const byCache = (name) => Object.entries(caches).map(([cache, stats]) => [stats[name], { cache }]);
  return [
    family("info", "gauge", "Which zstd the workers use.", [[1, { zstd: zstd ?? "" }]]),
    family("workers", "gauge", "Worker threads.", [[workers]]),
    family("work_held_bytes", "gauge", "Memory charged to tasks.", [[work.heldBytes]]),
    family("work_limit_bytes", "gauge", "The budget of tasks.", [[work.limitBytes]]),
    family("work_tasks", "gauge", "Tasks that hold memory.", [[work.tasks]]),
    family("work_waiting", "gauge", "Reads that wait for a task to be admitted.", [[work.waiting]]),
    family("cache_held_bytes", "gauge", "Memory held by each cache.", byCache("heldBytes")),
    family("cache_limit_bytes", "gauge", "The budget of each cache.", byCache("limitBytes")),
    family("cache_hits_total", "counter", "Requests that a cache answered.", byCache("hits")),
    family("cache_misses_total", "counter", "Requests that a cache could not answer.", byCache("misses")),
  ];
}

function family(shortName, type, help, samples) {
  const name = `paimon_scan_${shortName}`;
  const lines = samples.map(([value, labels, suffix = ""]) => `${name}${suffix}${labelText(labels)} ${value}\n`);
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join("")}`;
}

function labelText(labels) {
  if (!labels) return "";
  const escaped = (value) => String(value).replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n");
  const pairs = Object.entries(labels).map(([name, value]) => `${name}="${escaped(value)}"`);
  return `{${pairs.join(",")}}`;
}
