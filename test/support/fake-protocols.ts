// How each store spells its requests and replies, for `FakeStore`.
import type { IncomingHttpHeaders } from "node:http";

export interface Reply {
  status: number;
  body: Buffer;
  headers?: Record<string, string>;
}

export interface Asked {
  /** Relative to the served folder; the prefix, for a listing. */
  key: string;
  isListing: boolean;
  range: { offset: number; length: number } | undefined;
}

export type Refusal = "throttle" | "server-error" | "forbid" | "absent" | "no-bucket" | "bad-range";

export interface Protocol {
  parse(url: URL, headers: IncomingHttpHeaders): Asked & { pageToken?: string | null };
  refusal(refusal: Refusal, asked: Asked): Reply;
  /** A folder's name ends in a slash. */
  listing(prefix: string, names: string[], nextToken: string | undefined, sizeOf: (name: string) => number): Reply;
}

export const reply = (status: number, text: string, headers?: Reply["headers"]): Reply => ({
  status,
  body: Buffer.from(text),
  headers,
});
const json = (status: number, value: object) => reply(status, JSON.stringify(value));
const xmlError = (code: string) => `<Error><Code>${code}</Code><Message>From the fake store</Message></Error>`;
const isFolder = (name: string) => name.endsWith("/");

function rangeOf(header: unknown): Asked["range"] {
  const [, first, last] = /^bytes=(\d+)-(\d+)$/.exec(String(header)) ?? [];
  return first ? { offset: Number(first), length: Number(last) - Number(first) + 1 } : undefined;
}

function ofObjects(url: URL, root: string, isListing: boolean, range: unknown, tokenName: string) {
  const { searchParams: query, pathname } = url;
  const key = isListing ? (query.get("prefix") ?? "") : decodeURIComponent(pathname.slice(root.length));
  return { key, isListing, range: rangeOf(range), pageToken: query.get(tokenName) };
}

const S3_REFUSALS = {
  throttle: [503, "SlowDown"],
  "server-error": [500, "InternalError"],
  forbid: [403, "AccessDenied"],
  absent: [404, "NoSuchKey"],
  "no-bucket": [404, "NoSuchBucket"],
  "bad-range": [416, "InvalidRange"],
} as const;

const s3: Protocol = {
  parse: (url, { range }) => ofObjects(url, "/fake/", url.searchParams.has("list-type"), range, "continuation-token"),
  refusal: (refusal) => reply(S3_REFUSALS[refusal][0], xmlError(S3_REFUSALS[refusal][1])),
  listing(prefix, names, next, sizeOf) {
    const items = names.map((name) => {
      const key = encodeURIComponent(prefix + name).replaceAll("%20", "+");
      return isFolder(name)
        ? `<CommonPrefixes><Prefix>${key}</Prefix></CommonPrefixes>`
        : `<Contents><Key>${key}</Key><Size>${sizeOf(name)}</Size></Contents>`;
    });
    const more = `<IsTruncated>${next !== undefined}</IsTruncated><NextContinuationToken>${next}</NextContinuationToken>`;
    return reply(200, `<ListBucketResult><EncodingType>url</EncodingType>${more}${items.join("")}</ListBucketResult>`);
  },
};

const GCS_REFUSALS = {
  throttle: [429, "The rate of requests is too high."],
  "server-error": [500, "We encountered an internal error."],
  forbid: [403, "The caller does not have storage.objects.get access."],
  absent: [404, "No such object: fake/key"],
  "no-bucket": [404, "The specified bucket does not exist."],
  "bad-range": [416, "Request range not satisfiable"],
} as const;

const gcs: Protocol = {
  parse: (url, { range }) => ofObjects(url, "/storage/v1/b/fake/o/", url.pathname.endsWith("/o"), range, "pageToken"),
  refusal(refusal, { isListing }) {
    const [code, message] = GCS_REFUSALS[refusal];
    return isListing ? json(code, { error: { code, message } }) : reply(code, message, { "content-type": "text/html" });
  },
  listing(prefix, names, nextPageToken, sizeOf) {
    const items = names
      .filter((name) => !isFolder(name))
      .map((name) => ({ name: prefix + name, size: `${sizeOf(name)}` }));
    const prefixes = names.filter(isFolder).map((name) => prefix + name);
    const given = Object.entries({ items, prefixes }).filter(([, list]) => list.length > 0);
    return json(200, { kind: "storage#objects", ...Object.fromEntries(given), nextPageToken });
  },
};

const AZURE_REFUSALS = {
  throttle: [503, "ServerBusy"],
  "server-error": [500, "InternalError"],
  forbid: [403, "AuthorizationPermissionMismatch"],
  absent: [404, "BlobNotFound"],
  "no-bucket": [404, "ContainerNotFound"],
  "bad-range": [416, "InvalidRange"],
} as const;

const azure: Protocol = {
  parse: (url, headers) =>
    ofObjects(url, "/account/fake/", url.searchParams.has("comp"), headers["x-ms-range"], "marker"),
  refusal(refusal) {
    const [status, code] = AZURE_REFUSALS[refusal];
    return reply(status, xmlError(code), { "x-ms-error-code": code });
  },
  listing(prefix, names, next = "") {
    const items = names.map((name) => {
      const element = `<Name Encoded="true">${encodeURIComponent(prefix + name)}</Name>`;
      if (!isFolder(name)) return `<Blob>${element}<Metadata/></Blob>`;
      const marker = `<Blob>${element.replace("%2F<", "<")}<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata></Blob>`;
      return `${marker}<BlobPrefix>${element}</BlobPrefix>`;
    });
    const results = `<Blobs>${items.join("")}</Blobs><NextMarker>${next}</NextMarker>`;
    return reply(
      200,
      `\ufeff<?xml version="1.0" encoding="utf-8"?><EnumerationResults>${results}</EnumerationResults>`,
    );
  },
};

const HDFS_REFUSALS = {
  throttle: [403, "RetriableException", "The name node is too busy"],
  "server-error": [500, "RuntimeException", "From the fake store"],
  forbid: [403, "AccessControlException", "Permission denied"],
  absent: [404, "FileNotFoundException", "File not found"],
  "no-bucket": [404, "FileNotFoundException", "File not found"],
  "bad-range": [403, "IOException", "Offset out of the range"],
} as const;

const webhdfs: Protocol = {
  parse({ pathname, searchParams: query }) {
    const [offset, length] = ["offset", "length"].map((name) => Number(query.get(name)));
    const key = decodeURIComponent(pathname.slice("/webhdfs/v1/".length));
    return { key, isListing: query.get("op") === "LISTSTATUS", range: length ? { offset, length } : undefined };
  },
  refusal(refusal) {
    const [status, exception, message] = HDFS_REFUSALS[refusal];
    return json(status, { RemoteException: { exception, message } });
  },
  listing(_prefix, names) {
    const statusOf = (name: string) => ({
      pathSuffix: name.replace("/", ""),
      type: isFolder(name) ? "DIRECTORY" : "FILE",
    });
    return json(200, { FileStatuses: { FileStatus: names.map(statusOf) } });
  },
};

export const PROTOCOLS = { s3, gcs, azure, webhdfs };

export function protocolOf({ pathname }: URL): Protocol {
  if (pathname.startsWith("/storage/v1/")) return gcs;
  if (pathname.startsWith("/account/")) return azure;
  return pathname.startsWith("/webhdfs/v1/") ? webhdfs : s3;
}
