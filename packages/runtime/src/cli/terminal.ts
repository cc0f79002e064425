import { escapeControls } from "../results/escapes.ts";

export function escapeLines(text: string): string {
  return text.split("\n").map(escapeControls).join("\n");
}

const CLEAR_LINE = "\r\u001b[K";
let hasStatus = false;

/** Shows a line on stderr that the next status or message replaces. */
export function showStatus(text: string): void {
  hasStatus = true;
  process.stderr.write(CLEAR_LINE + text);
}

export function clearStatus(): void {
  if (hasStatus) process.stderr.write(CLEAR_LINE);
  hasStatus = false;
}

/** Writes a message to stderr. */
export function tell(message: string): void {
  clearStatus();
  process.stderr.write(`${escapeLines(message)}\n`);
}
