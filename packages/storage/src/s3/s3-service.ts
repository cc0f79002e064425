import { createRequire } from "node:module";
import { unescape as percentDecode } from "node:querystring";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { OSS, S3, type S3Settings } from "@paimon-scan/base/store-options";
import type { RequestSettings } from "../backend.ts";
import type { Credentials } from "../grants.ts";
import { badReply } from "../http/faults.ts";
import { withOwnProxy } from "../http/proxies.ts";
import type { Reply } from "../http/reply.ts";
import { escapePath, queryString, type Target } from "../http/transport.ts";
import type { Ask, ListingAsk, ListingPage, Refusal, Service } from "../objects/object-store.ts";
import { childrenOf, parseError, rootOf, textOf } from "../objects/xml.ts";
import { AWS_GRANT } from "../sign-in.ts";
import type { Addressing } from "./addressing.ts";

// Required, not imported: bundled by mistake, aws4 would fail before the runtime could say what to do.
const aws4: typeof import("aws4") = createRequire(import.meta.url)("aws4");

/** The error codes that say more than their status does. */
const MEANINGS = new Map<string, Refusal["meaning"]>([
  ["NoSuchKey", "no-object"],
  ["NoSuchBucket", "no-bucket"],
  ["AccessDenied", "denied"],
  ["RequestTimeTooSkewed", "skewed"],
  ["SlowDown", "THROTTLED"],
  ["RequestLimitExceeded", "THROTTLED"],
  ["Throttling", "THROTTLED"],
  ["RequestTimeout", "TIMED_OUT"],
  ["ExpiredToken", "FORBIDDEN"],
  ["InvalidToken", "FORBIDDEN"],
  ["TokenRefreshRequired", "FORBIDDEN"],
]);

/** A bucket of Amazon S3, or of a store that speaks its protocol. */
export class S3Service implements Service<Credentials> {
  readonly requests: RequestSettings;
  readonly signIn: typeof AWS_GRANT | undefined;
  /** Undefined for anonymous access. */
  private credentials: Credentials | undefined;
  private signedRegion: string | undefined;

  constructor(
    private readonly settings: S3Settings,
    family: "s3" | "oss",
    private readonly addressing: Addressing,
    requests: RequestSettings,
  ) {
    this.requests = withOwnProxy(requests, settings);
    const { anonymous, accessKey: accessKeyId, secretKey: secretAccessKey, sessionToken } = settings;
    if (anonymous) return;
    if (accessKeyId && secretAccessKey) this.credentials = { accessKeyId, secretAccessKey, sessionToken };
    else if (family === "s3" && !(accessKeyId || secretAccessKey || sessionToken)) this.signIn = AWS_GRANT;
    else throw missingKey(family === "s3" ? S3 : OSS, accessKeyId !== undefined);
  }

  get secrets(): (string | undefined)[] {
    return [this.credentials?.sessionToken, this.credentials?.secretAccessKey, this.credentials?.accessKeyId];
  }

  target(ask: Ask, granted: Credentials | undefined, now: Date): Target {
    this.credentials = granted ?? this.credentials;
    const { origin, prefix, region } = this.addressing.address(granted?.region);
    this.signedRegion = region;
    const path = `${prefix}/${"key" in ask ? escapePath(ask.key) : `?${listingQuery(ask)}`}`;
    const headers: Record<string, string> = "key" in ask && ask.range ? { range: ask.range } : {};
    if (this.settings.requesterPays) headers["x-amz-request-payer"] = "requester";
    if (!this.credentials) return { origin, path, headers };
    headers["x-amz-date"] = now.toISOString().replace(/[-:]|\.\d+/g, "");
    const request = aws4.sign({ service: "s3", region, host: origin.host, path, headers }, this.credentials);
    return { origin, path, headers: request.headers as Record<string, string> };
  }

  refusal({ statusCode, headers }: Reply, body: string): Refusal {
    const { code, message, ...said } = parseError(body);
    const detail = [code, message].filter(Boolean).join(": ");
    const region = headers["x-amz-bucket-region"] ?? said.region;
    if ([301, 307, 400].includes(statusCode) && region !== this.signedRegion && this.addressing.learnRegion(region)) {
      return { detail, meaning: "moved" };
    }
    // A gateway's denial has no code.
    return { detail, meaning: code ? MEANINGS.get(code) : statusCode === 403 ? "denied" : undefined };
  }

  page = parseListing;
}

function listingQuery({ prefix, pageToken, maxKeys }: ListingAsk): string {
  const page = { "continuation-token": pageToken, "max-keys": maxKeys };
  return queryString({ "list-type": 2, delimiter: "/", "encoding-type": "url", prefix, ...page });
}

/** One reply to ListObjectsV2. */
export function parseListing(xml: string, file: string): ListingPage {
  const root = rootOf(xml);
  if (root?.name !== "ListBucketResult") throw badReply(file, "not a whole listing");
  const truncated = textOf(root, "IsTruncated") === "true";
  const nextToken = truncated ? textOf(root, "NextContinuationToken") : undefined;
  if (truncated && !nextToken) throw badReply(file, "a partial listing with no way to go on");
  const objects = childrenOf(root, "Contents");
  const sizes = objects.map((element) => Number(textOf(element, "Size")));
  const keys = [
    ...objects.map((element) => textOf(element, "Key")),
    ...childrenOf(root, "CommonPrefixes").map((element) => textOf(element, "Prefix")),
  ];
  const encoded = textOf(root, "EncodingType") === "url";
  return { keys: encoded ? keys.map((key) => key && percentDecode(key.replaceAll("+", " "))) : keys, sizes, nextToken };
}

function missingKey(rows: typeof S3, hasAccessKey: boolean): PaimonScanError {
  const [access, secret, anonymous] = [rows.accessKey, rows.secretKey, rows.anonymous].map(({ names }) => names[0]);
  const message = `Set both ${access} and ${secret}, or ${anonymous}=true.`;
  return new PaimonScanError("INVALID_OPTION", message, { option: hasAccessKey ? secret : access });
}
