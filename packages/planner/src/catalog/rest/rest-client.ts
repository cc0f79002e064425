import { CATALOG } from "@paimon-scan/base/catalog-options";
import { inFile, PaimonScanError } from "@paimon-scan/base/errors";
import { endpoint } from "@paimon-scan/base/option-parsers";
import type { Options } from "@paimon-scan/base/option-table";
import { type Settings, servedOptions, settingsOfLevels } from "@paimon-scan/base/settings";
import { withProxies } from "@paimon-scan/storage/backend";
import { objectIn, textBody } from "@paimon-scan/storage/http/bodies";
import { codeOfStatus, PassingFault, quotable, statusFault } from "@paimon-scan/storage/http/faults";
import type { HttpClient } from "@paimon-scan/storage/http/http-client";
import type { Reply } from "@paimon-scan/storage/http/reply";
import { SharedLoads } from "@paimon-scan/storage/shared-loads";
import { MetadataRecord } from "../../metadata/record.ts";
import type { RestRequest } from "./dlf-signatures.ts";
import { type Signature, type Signer, signerOf } from "./signer.ts";

export interface Call<T> {
  /** What follows the prefix, not encoded. */
  route: readonly string[];
  query?: Record<string, string>;
  body?: object;
  /** A reply with a value for others, and none for these, is about something else. It must not pass for an empty one. */
  fields: readonly string[];
  /** Gets the text too, since `JSON.parse` rounds 64-bit numbers. */
  read(json: MetadataRecord, text: string): T;
  /** The answer in place of an error, if the refusal is one that the caller expects. */
  instead?(refusal: Refusal): { value: T } | undefined;
}

export interface Refusal {
  /** The body's code, which outranks the reply's status. */
  status: number;
  /** It is in the protocol's own form. Any other may be a gateway's, and says nothing of the table. */
  isOwn: boolean;
  resourceType: unknown;
}

const MAX_REPLY_BYTES = 64 * 2 ** 20;

/** One catalog of a REST service, as one principal. */
export class RestClient {
  readonly url: URL;
  private readonly own: Settings;
  private readonly sign: Signer;
  private readonly loads = new SharedLoads<"config", Settings>();
  private configured: Settings | undefined;

  constructor(
    private readonly http: HttpClient,
    readonly warehouse: string,
    private readonly levels: readonly Options[],
  ) {
    this.own = settingsOfLevels(levels);
    const [option] = CATALOG.uri.names;
    const { uri } = this.own.catalog;
    if (uri === undefined)
      throw new PaimonScanError("INVALID_OPTION", `With metastore=rest, set ${option}.`, { option });
    this.url = new URL(endpoint("http")(uri, option));
    this.sign = signerOf(this.own, this.url, http);
  }

  /** The caller's options, over the server's defaults and under its overrides. They are fetched once. */
  async settings(signal: AbortSignal): Promise<Settings> {
    this.configured ??= await this.loads.join("config", signal, (own) => {
      const query: Record<string, string> = this.warehouse ? { warehouse: this.warehouse } : {};
      return this.send(
        { route: ["config"], query, fields: ["defaults", "overrides"], read: (json) => this.merged(json) },
        this.own,
        own,
      );
    });
    return this.configured;
  }

  async call<T>(call: Call<T>, signal: AbortSignal): Promise<T> {
    const settings = this.configured ?? (await this.settings(signal));
    const { prefix } = settings.catalog;
    return this.send(prefix ? { ...call, route: [prefix, ...call.route] } : call, settings, signal);
  }

  /** All the pages of a list of names, sorted. Absent if the refusal is one that `isExpected`. */
  async names(
    route: readonly string[],
    field: string,
    signal: AbortSignal,
    isExpected: (refusal: Refusal) => boolean,
  ): Promise<string[] | undefined> {
    type Page = { names: string[]; next: string | undefined } | undefined;
    const read = (json: MetadataRecord): Page => ({
      names: json.strings(field),
      next: json.optionalString("nextPageToken"),
    });
    const names = new Set<string>();
    for (let query = {}; ; ) {
      const isFirst = names.size === 0;
      const instead = (refusal: Refusal) => (isFirst && isExpected(refusal) ? { value: undefined } : undefined);
      const page: Page = await this.call({ route, query, fields: [field, "nextPageToken"], read, instead }, signal);
      if (!page) return undefined;
      const before = names.size;
      for (const name of page.names) names.add(name);
      // Java's client also stops at an empty page, and Java's server counts on that.
      if (!page.next || page.names.length === 0) return [...names].sort();
      if (names.size === before) throw badReply(this.url.href, "a listing that goes round in a circle");
      query = { pageToken: page.next };
    }
  }

  private merged(config: MetadataRecord): Settings {
    const [defaults, overrides] = ["defaults", "overrides"].map((name) =>
      servedOptions(config.optionalObject(name) ?? {}),
    );
    const withoutUnset = (level: Options): Options =>
      Object.fromEntries(Object.entries(level).filter(([name]) => overrides[name] !== null));
    return settingsOfLevels([defaults, ...this.levels, overrides].map(withoutUnset));
  }

  private async send<T>(call: Call<T>, { catalog, store }: Settings, signal: AbortSignal): Promise<T> {
    const { route, query = {}, body } = call;
    const request: RestRequest = {
      path: `/v1/${route.map(formEncoded).join("/")}`,
      query,
      body: body && JSON.stringify(body),
    };
    const { url } = this;
    const path = url.pathname.replace(/\/+$/, "") + request.path;
    const file = url.origin + path;
    const search = String(new URLSearchParams(query));
    const given = Object.entries(catalog.headers).map(([name, value]) => [name.toLowerCase(), value]);
    const headers = { ...(body && { "content-type": "application/json" }), ...Object.fromEntries(given) };
    let signature: Signature | undefined;
    let answer: { value: T } | undefined;
    const refuse = (reply: Reply, said: Record<string, unknown>): PaimonScanError => {
      const status = codeIn(said) ?? reply.statusCode;
      const refusal = {
        status,
        isOwn: status === said.code || "resourceType" in said,
        resourceType: said.resourceType,
      };
      answer = call.instead?.(refusal);
      if (answer) return new PaimonScanError("NOT_FOUND", "An expected refusal.");
      return faultOf(reply, refusal, said.message, file, [...(signature?.secrets ?? []), ...secretsIn(given)]);
    };
    const reading = this.http.get(
      { id: "catalog", requests: withProxies(store.requests) },
      {
        file,
        signal,
        // Credentials and headers are for this server alone.
        followRedirects: false,
        target: async () => {
          signature = await this.sign(request, signal);
          const all = { ...headers, ...signature.headers };
          return { origin: url, path: search ? `${path}?${search}` : path, headers: all, body: request.body };
        },
        accept: async (reply) => {
          const text = await textBody(reply, file, MAX_REPLY_BYTES);
          const json = objectIn(text);
          if (!json) throw badReply(file, "not a JSON object; check uri");
          if (codeIn(json) || isForeign(json, call.fields)) throw refuse(reply, json);
          try {
            return call.read(new MetadataRecord(json), text);
          } catch (error) {
            throw inFile(error, file);
          }
        },
        refuse: (reply, text) => refuse(reply, objectIn(text) ?? {}),
      },
    );
    return reading.catch((error) => (answer ? answer.value : Promise.reject(error)));
  }
}

function codeIn({ code }: Record<string, unknown>): number | undefined {
  return typeof code === "number" && code >= 400 ? code : undefined;
}

function isForeign(json: object, fields: readonly string[]): boolean {
  const names = Object.entries(json).flatMap(([name, value]) => (value === null ? [] : name));
  return names.length > 0 && !names.some((name) => fields.includes(name));
}

function badReply(file: string, problem: string): PaimonScanError {
  return new PassingFault("IO_ERROR", `The catalog's reply is ${problem}.`, { file });
}

/** Java decodes a path's names as it does a form's values. */
function formEncoded(name: string): string {
  return String(new URLSearchParams({ "": name })).slice(1);
}

/** Any header may be a key. A short word is none, and striking it out would garble a message. */
function secretsIn(headers: readonly string[][]): string[] {
  return headers.flatMap(([, value]) => value.split(" ")).filter((word) => word.length >= 8);
}

function faultOf(
  reply: Reply,
  refusal: Refusal,
  message: unknown,
  file: string,
  secrets: readonly (string | undefined)[],
): PaimonScanError {
  const { status } = refusal;
  const isStray = status < 300 || (codeOfStatus(status) === "NOT_FOUND" && !refusal.isOwn);
  const code = status === 501 ? "UNSUPPORTED" : isStray ? "IO_ERROR" : codeOfStatus(status);
  const requestId = Object.entries(reply.headers).find(([name]) => name.includes("request-id"))?.[1];
  const detail = [
    isStray && "which did not come from a Paimon catalog: check uri",
    status >= 300 && status < 400 && "a redirect, which is not followed: set uri to its target",
    typeof message === "string" && quotable(message, secrets),
    requestId && `(request ${quotable(String(requestId), secrets)})`,
  ];
  return statusFault(reply, file, code, detail.filter(Boolean).join(" "), "The catalog");
}
