import { createRequire } from "node:module";
import { unescape as percentDecode } from "node:querystring";
import type { XmlElement } from "@rgrove/parse-xml";
import { badReply } from "../http/faults.ts";
import type { StoreEntry } from "../store.ts";

export interface ListingPage {
  entries: StoreEntry[];
  /** Set if more pages follow. */
  nextToken: string | undefined;
}

const require = createRequire(import.meta.url);

/** Undefined unless the text is well-formed. The parser is loaded on first use: a thread that reads ranges needs none. */
function rootOf(xml: string): XmlElement | undefined {
  const { parseXml }: typeof import("@rgrove/parse-xml") = require("@rgrove/parse-xml");
  try {
    return parseXml(xml.trimStart()).root ?? undefined;
  } catch {
    return undefined;
  }
}

function childrenOf(parent: XmlElement | undefined, name: string): XmlElement[] {
  const children = (parent?.children ?? []) as XmlElement[];
  return children.filter((child) => child.type === "element" && child.name === name);
}

function textOf(parent: XmlElement | undefined, name: string): string | undefined {
  return childrenOf(parent, name)[0]?.text;
}

/** What the body of a refusal says, if anything. */
export function parseError(xml: string): Record<"code" | "message" | "region", string | undefined> {
  // A message may echo characters that XML forbids, which must not cost the code.
  const root = rootOf(xml.replace(/\p{Cc}/gu, " "));
  return { code: textOf(root, "Code"), message: textOf(root, "Message"), region: textOf(root, "Region") };
}

/** One reply to ListObjectsV2 with the delimiter `/`. A partial listing is refused: it would hide snapshots. */
export function parseListing(xml: string, prefix: string, file: string): ListingPage {
  const root = rootOf(xml);
  if (root?.name !== "ListBucketResult") throw badReply(file, "not a whole listing");
  const truncated = textOf(root, "IsTruncated") === "true";
  const nextToken = truncated ? textOf(root, "NextContinuationToken") : undefined;
  if (truncated && !nextToken) throw badReply(file, "a partial listing with no way to go on");
  const encoded = textOf(root, "EncodingType") === "url";
  const entryOf = (key: string | undefined): StoreEntry => {
    const text = encoded && key ? percentDecode(key.replaceAll("+", " ")) : key;
    if (!text?.startsWith(prefix)) throw badReply(file, "a listed key lies outside the folder");
    const [name, ...below] = text.slice(prefix.length).split("/");
    return { name, isDirectory: below.length > 0 };
  };
  const files = childrenOf(root, "Contents").map((element) => entryOf(textOf(element, "Key")));
  const folders = childrenOf(root, "CommonPrefixes").map((element) => entryOf(textOf(element, "Prefix")));
  // Hadoop marks a folder with an empty object under the folder's own name.
  return { entries: [...files, ...folders].filter(({ name }) => name !== ""), nextToken };
}
