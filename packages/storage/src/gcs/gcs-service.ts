import { PaimonScanError } from "@paimon-scan/base/errors";
import { GCS, type GcsSettings } from "@paimon-scan/base/store-options";
import type { RequestSettings } from "../backend.ts";
import type { GrantRequest } from "../grants.ts";
import { objectIn } from "../http/bodies.ts";
import { badReply } from "../http/faults.ts";
import { withOwnProxy } from "../http/proxies.ts";
import type { Reply } from "../http/reply.ts";
import { escapeText, queryString, type Target } from "../http/transport.ts";
import { type Ask, checkBucket, type ListingPage, type Refusal, type Service } from "../objects/object-store.ts";

/** What a reply may hold; each use checks its own fields. */
interface Answer {
  kind?: unknown;
  items?: { name?: string; size?: string }[];
  prefixes?: string[];
  nextPageToken?: unknown;
  error?: { message?: unknown; errors?: { reason?: unknown }[] };
}

const GOOGLE = "https://storage.googleapis.com";
/** Google's own limit, which an emulator keeps only if told. */
const PAGE_NAMES = 1000;
const LISTED_FIELDS = "kind,items(name,size),prefixes,nextPageToken";

/** A bucket of Google Cloud Storage, through the JSON API. */
export class GcsService implements Service<string> {
  readonly requests: RequestSettings;
  readonly signIn: GrantRequest | undefined;
  private readonly userProject: string | undefined;
  private token: string | undefined;
  private asked: "listing" | "probe" | "download" | undefined;

  constructor(
    private readonly bucket: string,
    private readonly settings: GcsSettings,
    requests: RequestSettings,
  ) {
    checkBucket(bucket);
    this.requests = withOwnProxy(requests, settings);
    const { anonymous, signIn, accessToken, keyFile, requesterPays, payer, project } = settings;
    if (requesterPays === "enabled") this.userProject = payer ?? project ?? missing(GCS.payer.names[0]);
    else if (requesterPays !== "disabled") this.userProject = payer;
    if (anonymous || signIn === "unauthenticated") return;
    this.token = accessToken;
    if (accessToken) return;
    const usesKey = signIn === "service_account_json_keyfile" || (signIn === undefined && keyFile !== undefined);
    const input = {
      keyFile: usesKey ? (keyFile ?? missing(GCS.keyFile.names[0])) : undefined,
      isMachine: signIn === "compute_engine",
    };
    this.signIn = { kind: "google", key: JSON.stringify(input), input };
  }

  get secrets(): (string | undefined)[] {
    return [this.token];
  }

  target(ask: Ask, granted: string | undefined): Target {
    this.token = granted ?? this.token;
    this.asked = "prefix" in ask ? "listing" : ask.isProbe ? "probe" : "download";
    const { bucket, token, userProject } = this;
    const origin = new URL(this.settings.endpoint ?? GOOGLE);
    const objects = `${origin.pathname.replace(/(\/storage\/v1)?\/?$/, "")}/storage/v1/b/${bucket}/o`;
    const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
    if ("prefix" in ask) {
      const { maxKeys: maxResults = PAGE_NAMES, ...page } = ask;
      const query = queryString({ ...page, delimiter: "/", maxResults, fields: LISTED_FIELDS, userProject });
      return { origin, path: `${objects}?${query}`, headers };
    }
    if (ask.range) headers.range = ask.range;
    const query = queryString({ alt: ask.isProbe ? "json" : "media", userProject });
    return { origin, path: `${objects}/${escapeText(ask.key)}?${query}`, headers };
  }

  /** A download is refused with the bare message, and any other request with JSON. */
  refusal({ statusCode }: Reply, body: string): Refusal {
    const { error } = objectIn<Answer>(body) ?? {};
    const detail = typeof error?.message === "string" ? error.message : /^\s*[<{]/.test(body) ? "" : body;
    const reason = String(error?.errors?.[0]?.reason);
    if (statusCode === 404) return { detail, meaning: this.absenceIn(detail, reason) };
    if (statusCode !== 403) return { detail };
    return { detail, meaning: /RateLimitExceeded$/i.test(reason) ? "THROTTLED" : "denied" };
  }

  private absenceIn(message: string, reason: string): Refusal["meaning"] {
    if (message.startsWith("No such object")) return "no-object";
    if (message.startsWith("The specified bucket does not exist")) return "no-bucket";
    if (reason === "notFound") return this.asked === "listing" ? "no-bucket" : "no-object";
    // Emulators refuse a download in the same words as a gateway.
    return this.asked === "download" ? "unsure" : undefined;
  }

  page(text: string, file: string): ListingPage {
    const { kind, items, prefixes, nextPageToken } = objectIn<Answer>(text) ?? {};
    const [files, folders] = [items ?? [], prefixes ?? []];
    const isWhole = kind === "storage#objects" && Array.isArray(files) && Array.isArray(folders);
    if (!isWhole || typeof (nextPageToken ?? "") !== "string") throw badReply(file, "not a whole listing");
    return {
      keys: [...files.map((item) => item?.name), ...folders],
      sizes: files.map((item) => Number(item?.size)),
      nextToken: (nextPageToken as string) || undefined,
    };
  }
}

function missing(option: string): never {
  throw new PaimonScanError("INVALID_OPTION", `Set ${option}: the other options for gs:// need it.`, { option });
}
