import { unescape as percentDecode } from "node:querystring";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { AZURE, type AzureSettings, type StoreSettings } from "@paimon-scan/base/store-options";
import type { XmlElement } from "@rgrove/parse-xml";
import type { RequestSettings } from "../backend.ts";
import { digestOf } from "../backend.ts";
import type { AzureIdentity, GrantRequest } from "../grants.ts";
import { badReply } from "../http/faults.ts";
import type { Reply } from "../http/reply.ts";
import { escapePath, queryString, type Target } from "../http/transport.ts";
import type { Ask, ListingAsk, ListingPage, Refusal, Service } from "../objects/object-store.ts";
import { childrenOf, parseError, rootOf, textOf } from "../objects/xml.ts";

const API_VERSION = "2021-12-02";
const AUTHORITY = /^([\w$-]+)@(([a-z\d-]+)(?:\.[a-z\d.-]+)?)(?::\d+)?$/i;
/** A token is good for every account, so it goes to no other host unless an option names that. */
const AZURE_HOST =
  /\.blob\.(core\.(windows\.net|chinacloudapi\.cn|usgovcloudapi\.net)|storage\.azure\.net|fabric\.microsoft\.com)$/;
/** A shared-key signature has a line for each of eleven standard headers, of which we send none. */
const STANDARD_HEADERS = "\n".repeat(11);

/** The error codes that say more than their status does. */
const MEANINGS = new Map<string | undefined, Refusal["meaning"]>([
  ["BlobNotFound", "no-object"],
  ["ContainerNotFound", "no-bucket"],
  // What an anonymous reader is told of a private container.
  ["ResourceNotFound", "denied"],
  ["PublicAccessNotPermitted", "denied"],
  ["AuthorizationFailure", "denied"],
  ["AuthorizationPermissionMismatch", "denied"],
  ["ServerBusy", "THROTTLED"],
  ["OperationTimedOut", "TIMED_OUT"],
]);

/** A container of Azure Storage, through the Blob API, which accounts with a hierarchical namespace serve too. */
export class AzureService implements Service<string> {
  readonly showsUnfinishedFiles = true;
  readonly signIn: GrantRequest | undefined;
  private readonly account: string;
  private readonly origin: URL;
  private readonly root: string;
  private readonly key: string | undefined;
  private readonly sas: string | undefined;
  private token: string | undefined;

  constructor(
    authority: string,
    { azure, accounts }: StoreSettings,
    readonly requests: RequestSettings,
  ) {
    const [, container, host, account] = AUTHORITY.exec(authority) ?? [];
    if (!container) {
      const message =
        "The path names no container and account: expected abfss://container@account.dfs.core.windows.net/path.";
      throw new PaimonScanError("INVALID_ARGUMENT", message);
    }
    this.account = account.toLowerCase();
    const settings = accounts?.get(this.account) ?? azure;
    this.origin = new URL(settings.endpoint ?? blobEndpoint(host.toLowerCase()));
    this.root = `${this.origin.pathname.replace(/\/$/, "")}/${container}`;
    const { anonymous, signIn, accountKey, accessToken, sas, signatures = {} } = settings;
    if (Object.hasOwn(signatures, container)) this.sas = signatures[container];
    if (this.sas || anonymous) return;
    const way = signIn ?? (accessToken ? "oauth" : sas ? "sas" : accountKey ? "sharedkey" : "oauth");
    if (way === "sharedkey") this.key = accountKey ?? missing("accountKey");
    else if (way === "sas") this.sas = sas ?? missing("sas");
    else if (accessToken) this.token = accessToken;
    else {
      const input = identityOf(settings);
      this.signIn = { kind: "azure", key: digestOf([input]), input };
    }
  }

  get secrets(): (string | undefined)[] {
    const signature = /(?:^|&)sig=([^&]+)/.exec(this.sas ?? "")?.[1];
    return [this.key, this.token, signature, signature && percentDecode(signature)];
  }

  target(ask: Ask, granted: string | undefined, now: Date): Target {
    this.token = granted ?? this.token;
    const path = "key" in ask ? `${this.root}/${escapePath(ask.key)}` : this.root;
    // Both are in the order in which they are signed.
    const parameters = "key" in ask ? {} : listingParameters(ask);
    const headers: Record<string, string> = {
      "x-ms-date": now.toUTCString(),
      ...("key" in ask && ask.range && { "x-ms-range": ask.range }),
      "x-ms-version": API_VERSION,
    };
    if (this.key) headers.authorization = this.signature(this.key, path, parameters, headers);
    else if (this.token) headers.authorization = `Bearer ${this.token}`;
    const query = [queryString(parameters), this.sas].filter(Boolean).join("&");
    return { origin: this.origin, path: query ? `${path}?${query}` : path, headers };
  }

  refusal({ headers }: Reply, body: string): Refusal {
    const said = parseError(body);
    const code = headers["x-ms-error-code"] ?? said.code;
    const detail = [code, said.message].filter(Boolean).join(": ");
    return { detail, meaning: this.key && code === "AuthenticationFailed" ? "skewed" : MEANINGS.get(code) };
  }

  page(xml: string, file: string): ListingPage {
    const root = rootOf(xml);
    const [blobs] = childrenOf(root, "Blobs");
    if (root?.name !== "EnumerationResults" || !blobs) throw badReply(file, "not a whole listing");
    const keys = [...childrenOf(blobs, "Blob"), ...childrenOf(blobs, "BlobPrefix")].map(keyOf);
    return { keys, nextToken: textOf(root, "NextMarker") || undefined };
  }

  isFolder({ headers }: Reply): boolean {
    return headers["x-ms-meta-hdi_isfolder"] === "true";
  }

  private signature(key: string, path: string, parameters: object, headers: object): string {
    const lines = (pairs: object): string[] =>
      Object.entries(pairs).flatMap(([name, value]) => (value === undefined ? [] : `${name}:${value}`));
    const text = [`GET${STANDARD_HEADERS}`, ...lines(headers), `/${this.account}${path}`, ...lines(parameters)];
    // A read of local files need not load the crypto module.
    const hmac = process.getBuiltinModule("node:crypto").createHmac("sha256", Buffer.from(key, "base64"));
    return `SharedKey ${this.account}:${hmac.update(text.join("\n")).digest("base64")}`;
  }
}

function listingParameters({ prefix, pageToken }: ListingAsk): Record<string, string | undefined> {
  return {
    comp: "list",
    delimiter: "/",
    include: "metadata",
    marker: pageToken,
    prefix: prefix || undefined,
    restype: "container",
  };
}

/** A folder may be an empty blob that its metadata marks as one. */
function keyOf(entry: XmlElement): string | undefined {
  const [name] = childrenOf(entry, "Name");
  const key = name?.attributes.Encoded === "true" ? percentDecode(name.text) : name?.text;
  const isFolder = textOf(childrenOf(entry, "Metadata")[0], "hdi_isfolder") === "true";
  return isFolder && key?.endsWith("/") === false ? `${key}/` : key;
}

function blobEndpoint(host: string): string {
  const ofBlobs = host.replace(".dfs.", ".blob.");
  if (AZURE_HOST.test(ofBlobs)) return `https://${ofBlobs}`;
  const [option] = AZURE.endpoint.names;
  throw new PaimonScanError("INVALID_OPTION", `${host} is not one of Azure's hosts: set ${option}.`, { option });
}

function identityOf({ provider, clientId, clientSecret, tokenUrl, tenant, tokenFile }: AzureSettings): AzureIdentity {
  if (provider === "MsiTokenProvider") return { kind: "machine", clientId };
  if (provider === "WorkloadIdentityTokenProvider") return { kind: "workload", clientId, tenant, file: tokenFile };
  if (!(provider || clientId || clientSecret)) return { kind: "default", clientId };
  return {
    kind: "secret",
    clientId: clientId ?? missing("clientId"),
    secret: clientSecret ?? missing("clientSecret"),
    tokenUrl: tokenUrl ?? missing("tokenUrl"),
  };
}

function missing(key: keyof typeof AZURE): never {
  const [option] = AZURE[key].names;
  throw new PaimonScanError("INVALID_OPTION", `Set ${option}: the other options for this account need it.`, { option });
}
