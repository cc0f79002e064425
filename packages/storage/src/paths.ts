import { resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { PaimonScanError } from "@paimon-scan/base/errors";

// Two letters at least, so that a Windows drive is no scheme.
const SCHEME = /^([a-z][a-z0-9+.-]+):\/\//i;
const FILE_PREFIX = /^file:(\/\/(localhost)?)?(?=\/)/i;
const HDFS_WITHOUT_AUTHORITY = /^hdfs:\/(?!\/)/i;

export interface RemotePath {
  scheme: string;
  authority: string;
  /** What follows the authority and its slash. */
  key: string;
}

/** The lower-case scheme of a path; `file` for a local one. */
export function schemeOf(path: string): string {
  if (path.startsWith("/")) return "file";
  return SCHEME.exec(path)?.[1].toLowerCase() ?? (HDFS_WITHOUT_AUTHORITY.test(path) ? "hdfs" : "file");
}

export function isRemote(path: string): boolean {
  return schemeOf(path) !== "file";
}

export function splitRemote(path: string): RemotePath {
  const rest = path.slice(path.indexOf(":") + 1).replace(/^\/\//, "");
  const slash = rest.indexOf("/");
  const authority = slash < 0 ? rest : rest.slice(0, slash);
  return { scheme: schemeOf(path), authority, key: slash < 0 ? "" : rest.slice(slash + 1) };
}

/** Manifests spell local paths as Hadoop does: `file:/a/b`, not URL-encoded. */
export function localPathOf(path: string): string {
  return path.startsWith("/") ? path : path.replace(FILE_PREFIX, "").replace(/^\/(?=[a-z]:)/i, "");
}

export function joinPath(base: string, ...names: readonly string[]): string {
  return names.reduce(
    (path, name) => (name === "" ? path : path.endsWith("/") ? path + name : `${path}/${name}`),
    base,
  );
}

/**
 * Turns what a user typed into a store path. An HTTP URL loses its credentials and query string, which
 * `secretUrlOf` keeps instead, so that the result is safe to print.
 */
export function normalizeLocation(text: string): string {
  if (typeof text !== "string" || text === "" || text.includes("\0")) {
    throw new PaimonScanError("INVALID_ARGUMENT", "A location must be a path or a URL, with no NUL character.");
  }
  if (/^file:\//i.test(text)) return normalizeLocal(pathOfFileUrl(text));
  if (!isRemote(text)) return normalizeLocal(text);
  if (isHttp(text)) return withoutSecrets(parseUrl(text));
  const { scheme, authority, key } = splitRemote(text);
  // A secret key may hold slashes, so the "@" can come after what looks like the authority.
  if (/^[^/]*:.*@/.test(`${authority}/${key}`) && !/^[^@]*:\d+$/.test(authority)) {
    const message = `A ${scheme}:// location cannot hold credentials. Pass them as options, such as s3.access-key.`;
    throw new PaimonScanError("INVALID_ARGUMENT", message);
  }
  if (/\?.*(signature|token|credential|delegation|sig)=/i.test(text)) {
    const message = `A ${scheme}:// location cannot hold a signed query. Use the https:// form of the URL.`;
    throw new PaimonScanError("INVALID_ARGUMENT", message);
  }
  const trimmed = key.split("/").filter((segment) => segment !== "");
  return joinPath(`${scheme}://${authority}${authority === "" ? "/" : ""}`, ...trimmed);
}

/** The whole URL of an HTTP location, if it has credentials or a query string. It is never printed. */
export function secretUrlOf(text: string): string | undefined {
  const url = isHttp(text) ? parseUrl(text) : undefined;
  return url?.search || url?.username || url?.password ? url.href : undefined;
}

function isHttp(text: string): boolean {
  return /^https?:\/\//i.test(text);
}

// An HTTP path stays URL-encoded: servers differ on which spellings name the same file.
function withoutSecrets(url: URL): string {
  return url.origin + url.pathname;
}

function parseUrl(text: string): URL {
  // The URL parser's own error would repeat the text, secrets and all.
  if (!URL.canParse(text)) throw new PaimonScanError("INVALID_ARGUMENT", "The location is not a valid URL.");
  return new URL(text);
}

function normalizeLocal(path: string): string {
  return resolve(path).replaceAll(sep, "/");
}

function pathOfFileUrl(text: string): string {
  try {
    return fileURLToPath(text.replace(/[?#]|%(?![0-9a-f]{2})/gi, encodeURIComponent));
  } catch (cause) {
    throw new PaimonScanError("INVALID_ARGUMENT", "A file: URL must name a path on this machine.", { cause });
  }
}
