// The paths that a table names: what they mean, and whether the caller lets them be read.
import { posix, resolve, sep } from "node:path";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { TUNING } from "@paimon-scan/base/option-table";
import { isRemote, localPathOf, normalizeLocation, splitRemote } from "./paths.ts";

const [OPTION] = TUNING.allowedPaths.names;
/** Nearly every path that a writer stores: a whole one, with no empty, `.` or `..` segment. */
const RESOLVED = /^(?:(?:file|hdfs):(?:\/\/)?|(?!file:)[a-z][a-z0-9+.-]+:\/\/[^/]+)(?:\/(?!\.\.?(?:\/|$))[^/]+)+\/?$/i;
/** A scheme has two letters at least, so that a Windows drive is none. */
const REFERENCE = /^(?:([a-z][a-z0-9+.-]+):(?=\/))?(?:\/\/([^/]*))?(.*)$/is;

/**
 * As Java resolves a path against the table's URI: one with no scheme is in the table's own store. Nothing in it is
 * URL-encoded. A local path's authority means nothing.
 */
export function resolvePath(root: string, named: string): string {
  if (RESOLVED.test(named)) return named;
  const [, scheme, authority, path = ""]: (string | undefined)[] = REFERENCE.exec(named) ?? [];
  if (scheme === undefined ? !isRemote(root) : /^file$/i.test(scheme)) {
    return resolve(localPathOf(root), scheme ? localPathOf(`file://${path || "/"}`) : path).replaceAll(sep, "/");
  }
  const base = scheme ? { scheme, authority: "", key: "" } : splitRemote(root);
  const folder = authority === undefined ? base.key : "";
  return `${base.scheme}://${authority ?? base.authority}${posix.resolve("/", folder, path)}`;
}

export function climbsOut(relativePath: string): boolean {
  return /(^|[/\\])\.\.([/\\]|$)|\0/.test(relativePath);
}

/** One spelling for the schemes that reach the same store. */
function comparable(path: string): string {
  if (!isRemote(path)) return localPathOf(path);
  // Its server may decode what the store leaves encoded.
  if (/^https?:/i.test(path)) return normalizeLocation(path).replace(/%2e|%2f|%5c/gi, decodeURIComponent);
  const { scheme, authority, key } = splitRemote(path);
  if (/^(abfs|wasb)s?$/.test(scheme)) return `abfs://${authority.replace(".blob.", ".dfs.")}/${key}`;
  return `${/^s3[an]$/.test(scheme) ? "s3" : scheme}://${authority}/${key}`;
}

/** `external-paths.allowed`, for one table. Paths must have been resolved: a `..` below a prefix is refused. */
export class AllowedFolders {
  /** Each ends in a slash. Absent if any path may be read. */
  protected readonly folders: readonly string[] | undefined;

  constructor(
    protected readonly root: string,
    prefixes: readonly string[] | undefined,
  ) {
    const listed = prefixes?.map((prefix) => resolvePath("/", normalizeLocation(prefix)));
    const folders = listed && [root, ...listed].map((prefix) => comparable(prefix).replace(/\/?$/, "/"));
    // With the spellings that manifests have, so that most paths are compared as they are.
    this.folders = folders?.flatMap((folder) => [folder, folder.replace(/^(?=\/)/, "file:").replace(/^s3:/, "s3a:")]);
  }

  check(path: string): void {
    if (this.allows(path)) return;
    const message = `${path} is outside the table's folder, and ${OPTION} does not list a prefix of it.`;
    throw new PaimonScanError("FORBIDDEN", message, { file: path, option: OPTION });
  }

  allows(path: string): boolean {
    if (!this.folders) return true;
    return (!path.startsWith("http") && this.holds(path)) || this.holds(`${comparable(path)}/`);
  }

  private holds(path: string): boolean {
    const folder = this.folders?.find((one) => path.startsWith(one));
    return folder !== undefined && !(path.includes("..") && climbsOut(path.slice(folder.length)));
  }
}
