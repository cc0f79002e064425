const SLICE_LENGTH = 1024 * 1024;
const NAMED_ESCAPES: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Control characters, line separators, and the marks that reorder text. */
const UNSAFE = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

/** Text that a terminal shows and does not act on. The escapes are JSON's. */
export function escapeControls(text: string): string {
  return escapeInSlices(text, (slice) => slice.replace(UNSAFE, escapeOf));
}

function escapeOf(char: string): string {
  return NAMED_ESCAPES[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** V8 ends the process if one replacement finds tens of millions of matches, so long text goes a slice at a time. */
function escapeInSlices(text: string, escaped: (slice: string) => string): string {
  if (text.length <= SLICE_LENGTH) return escaped(text);
  let whole = "";
  for (let at = 0; at < text.length; at += SLICE_LENGTH) whole += escaped(text.slice(at, at + SLICE_LENGTH));
  return whole;
}
