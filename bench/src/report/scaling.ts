import {
  PLACES,
  SINK_NAMES,
  SWEEP_WORDS,
  type Sweep,
  saturation,
  THREAD_NAMES,
  throughputs,
} from "../workloads/many-cores.ts";
import type { Measurements } from "../workloads/workload.ts";
import { formatNumber } from "./figures.ts";

const PANEL = { width: 230, height: 250 };
const PLOT = { left: 22, width: 180, top: 62, height: 140 };
const [OURS, GREY] = ["#0b6bcb", "#aab2bd"];
/** Points that lie closer than this share no room for their figures. */
const LABEL_WIDTH = 24;

function panel(all: Measurements, sweep: Sweep, left: number): string {
  const points = throughputs(all, sweep);
  const { work, unit } = SWEEP_WORDS[sweep];
  const text = (x: number, y: number, words: string | number, anchor = "middle"): string =>
    `<text x="${x}" y="${y}" text-anchor="${anchor}">${words}</text>`;
  const title = text(PLOT.left, 20, `<tspan font-weight="bold">${sweep}</tspan>: ${work}`, "start");
  const parts = [title, text(PLOT.left, 36, points.length > 0 ? unit : "not measured", "start")];
  if (points.length > 0) {
    const most = points[points.length - 1].workers;
    const ideal = points[0].rate * most;
    const highest = Math.max(ideal, ...points.map(({ rate }) => rate));
    const x = (workers: number): number => Math.round(PLOT.left + (workers / most) * PLOT.width);
    const y = (rate: number): number => Math.round(PLOT.top + (1 - rate / highest) * PLOT.height);
    const line = points.map(({ workers, rate }) => `${x(workers)},${y(rate)}`).join(" ");
    parts.push(
      `<path d="M${x(0)} ${y(highest)}V${y(0)}H${x(most)}" fill="none" stroke="${GREY}"/>`,
      `<path d="M${x(0)} ${y(0)}L${x(most)} ${y(ideal)}" stroke="${GREY}" stroke-dasharray="4 3"/>`,
      `<polyline points="${line}" fill="none" stroke="${OURS}" stroke-width="2"/>`,
      text(x(most / 2), y(0) + 32, "workers"),
    );
    for (const [i, { workers, rate }] of points.entries()) {
      parts.push(`<circle cx="${x(workers)}" cy="${y(rate)}" r="3" fill="${OURS}"/>`);
      if (i + 1 < points.length && x(points[i + 1].workers) - x(workers) < LABEL_WIDTH) continue;
      parts.push(text(x(workers), y(rate) - 8, formatNumber(rate)), text(x(workers), y(0) + 16, workers));
    }
  }
  return [`<g transform="translate(${left} 0)">`, ...parts, "</g>"].join("\n");
}

/** A panel for each kind of work. The dashed line is one worker's throughput times the number of workers. */
export function drawScaling(all: Measurements): string {
  const sweeps = Object.keys(SWEEP_WORDS) as Sweep[];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${sweeps.length * PANEL.width} ${PANEL.height}" font-family="sans-serif" font-size="12" fill="#1f2328">`,
    `<rect width="100%" height="100%" fill="#fff"/>`,
    ...sweeps.map((sweep, i) => panel(all, sweep, i * PANEL.width)),
    "</svg>\n",
  ].join("\n");
}

/** The cores at which each thread saturates, for each sink. */
export function saturationSection(all: Measurements): string {
  const columns = PLACES.flatMap((place) => THREAD_NAMES.map((thread) => ({ place, thread })));
  const rows = SINK_NAMES.flatMap((sink) => {
    const cores = columns.map(({ place, thread }) => saturation(all, sink, place, thread));
    return cores.some(Boolean)
      ? [[`\`${sink}\``, ...cores.map((value) => formatNumber(value && Math.floor(value)))]]
      : [];
  });
  if (rows.length === 0) return "The saved result has no such figures.";
  const head = ["Sink", ...columns.map(({ place, thread }) => `${thread}, ${place}`)];
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
