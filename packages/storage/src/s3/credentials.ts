import { messageOf, PaimonScanError } from "@paimon-scan/base/errors";
import { SharedLoads } from "../shared-loads.ts";

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
}

/** The environment's credentials, as the calling thread hands them to every thread. Times are epoch milliseconds. */
export interface Grant {
  credentials: Credentials;
  renewAt: number;
  expiresAt: number;
  /** It follows one that was refused, so until then a denial of access is put down to the file. */
  trustedUntil: number;
  /** One flag in shared memory: when any thread retires the grant, all know before their next request. */
  retired: Int32Array;
}

export type GrantSource = (signal: AbortSignal | undefined) => Promise<Grant>;

export function retire(flag: Grant["retired"]): void {
  Atomics.store(flag, 0, 1);
}

function isRetired(flag: Grant["retired"]): boolean {
  return Atomics.load(flag, 0) !== 0;
}

/** Asks its source only when the grant that it holds is retired, or due for renewal. */
export class HeldGrant {
  private held: Grant | undefined;
  private readonly loads = new SharedLoads<"grant", Grant>();

  constructor(private readonly source: GrantSource) {}

  async get(signal: AbortSignal | undefined): Promise<Grant> {
    const { held } = this;
    if (held && !isRetired(held.retired) && Date.now() < held.renewAt) return held;
    this.held = await this.loads.join("grant", signal, this.source);
    return this.held;
  }
}

const RENEWAL_MARGIN_MILLIS = 5 * 60_000;
const TRUST_MILLIS = 30_000;
const WATCHED_VARIABLES = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"];

/** A runtime's one source of AWS credentials, for backends that are given no keys. It lives on the calling thread. */
export class AmbientCredentials {
  /** The environment as it was last seen, and the grant that comes of it. */
  private current: { variables: string; held: HeldGrant } | undefined;
  private lastGrant: Grant | undefined;
  private retired = newFlag();

  get(signal: AbortSignal | undefined): Promise<Grant> {
    this.noticeChanges();
    this.current ??= { variables: watchedVariables(), held: new HeldGrant(() => this.find()) };
    return this.current.held.get(signal);
  }

  /** Has every thread ask again if the environment names other credentials than it did. */
  noticeChanges(): void {
    if (!this.current || this.current.variables === watchedVariables()) return;
    retire(this.retired);
    this.current = undefined;
    this.lastGrant = undefined;
  }

  private async find(): Promise<Grant> {
    const { lastGrant } = this;
    const trustedUntil = lastGrant && isRetired(lastGrant.retired) ? Date.now() + TRUST_MILLIS : 0;
    if (isRetired(this.retired)) this.retired = newFlag();
    const terms = { retired: this.retired, trustedUntil };
    try {
      const { accessKeyId, secretAccessKey, sessionToken, expiration } = await lookUp();
      const expiresAt = expiration?.getTime() ?? Number.POSITIVE_INFINITY;
      const credentials = { accessKeyId, secretAccessKey, sessionToken };
      this.lastGrant = { credentials, expiresAt, renewAt: renewalTime(expiresAt), ...terms };
    } catch (cause) {
      // A search that fails is no reason to stop using what may still work.
      if (!lastGrant || lastGrant.expiresAt <= Date.now()) throw noCredentials(cause);
      this.lastGrant = { ...lastGrant, renewAt: renewalTime(lastGrant.expiresAt), ...terms };
    }
    return this.lastGrant;
  }
}

function newFlag(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
}

function watchedVariables(): string {
  return WATCHED_VARIABLES.map((name) => process.env[name]).join("\0");
}

/** Never before half of the time that is left, so that short-lived credentials are not sought for each request. */
function renewalTime(expiresAt: number): number {
  return Math.max(expiresAt - RENEWAL_MARGIN_MILLIS, (Date.now() + expiresAt) / 2);
}

async function lookUp(): Promise<Credentials & { expiration?: Date }> {
  const { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret, AWS_SESSION_TOKEN: token, AWS_PROFILE } = process.env;
  // The chain would choose these too, after a slow import.
  if (id && secret && !AWS_PROFILE) return { accessKeyId: id, secretAccessKey: secret, sessionToken: token };
  const { defaultProvider } = await import("@aws-sdk/credential-provider-node");
  // A new provider each time: one that is kept answers from its cache, and so do the files of profiles unless told.
  return defaultProvider({ ignoreCache: true })();
}

function noCredentials(cause: unknown): PaimonScanError {
  const missing = /MODULE_NOT_FOUND/.test((cause as NodeJS.ErrnoException).code ?? "");
  // Only the first line: the rest may be the output of a credential process.
  const reason = missing
    ? "the optional package @aws-sdk/credential-provider-node is not installed"
    : messageOf(cause).split("\n")[0];
  const advice = "Set s3.access-key and s3.secret-key, or s3.anonymous=true for a public bucket.";
  return new PaimonScanError("FORBIDDEN", `Found no AWS credentials (${reason}). ${advice}`, {
    option: "s3.access-key",
  });
}
