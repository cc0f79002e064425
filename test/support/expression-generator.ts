// Seeded, typed expressions, each spelt for us and for DuckDB. Only forms to which both can give one meaning are made.
import type { FieldJson, Row, TypeJson, Value } from "./expected-values.ts";

type Kind = "int" | "decimal" | "double" | "text" | "date" | "time" | "bool";

export interface Sql {
  ours: string;
  duck: string;
}

/** A column or a path, with the values that it has. */
interface Source extends Sql {
  type: TypeJson;
  values: Value[];
}

const KINDS: [RegExp, Kind][] = [
  [/^(TINY|SMALL|BIG)?INT/, "int"],
  [/^DECIMAL/, "decimal"],
  [/^DOUBLE/, "double"],
  [/^(STRING|VARCHAR)/, "text"],
  [/^DATE/, "date"],
  [/^TIMESTAMP\([0-6]\)/, "time"],
  [/^BOOLEAN/, "bool"],
];
const COMPARISONS = ["=", "<>", "<", "<=", ">", ">="];

const kindOf = (type: TypeJson) => KINDS.find(([name]) => typeof type === "string" && name.test(type))?.[1];
const quoted = (text: unknown) => `'${String(text).replaceAll("'", "''")}'`;
const same = (text: unknown): Sql => ({ ours: String(text), duck: String(text) });

/** `$0` and so on stand for the parts. */
function form(ours: string, duck: string, ...parts: Sql[]): Sql {
  const fill = (text: string, side: keyof Sql) => text.replace(/\$(\d)/g, (_, i) => parts[i][side]);
  return { ours: fill(ours, "ours"), duck: fill(duck, "duck") };
}

const both = (text: string, ...parts: Sql[]) => form(text, text, ...parts);

function joined(parts: Sql[], separator: string): Sql {
  const side = (name: keyof Sql) => parts.map((part) => part[name]).join(separator);
  return { ours: side("ours"), duck: side("duck") };
}

/** The value in DuckDB's SQL. An instant is its time in UTC, and a type that is not judged is text. */
export function duckValue(value: Value, type: TypeJson): string {
  if (value === null) return "NULL";
  if (typeof value === "string" && value.includes("\0"))
    return `(${value.split("\0").map(quoted).join(" || chr(0) || ")})`;
  if (typeof type === "string") return quoted(kindOf(type) === "time" ? String(value).replace("Z", "") : value);
  const cast = (item: Value, own: TypeJson) => `${duckValue(item, own)}::${duckType(own)}`;
  if ("fields" in type) return `{${type.fields.map((field, i) => `"${field.name}": ${cast(value[i], field.type)}`)}}`;
  if (Array.isArray(value)) return `[${value.map((item) => cast(item, elementOf(type)))}]`;
  const [key, item] = partsOfMap(type);
  return `MAP {${entriesOf(value).map(([k, v]) => `${cast(k, key)}: ${cast(v, item)}`)}}`;
}

const elementOf = (type) => type.element;
const entriesOf = (value) => value?.map ?? [];
const partsOfMap = (type) => ("key" in type ? [type.key, type.value] : [type.element, "INT"]);

export function duckType(type: TypeJson): string {
  if (typeof type === "string") {
    const kind = kindOf(type);
    if (kind === "int") return "BIGINT";
    return kind === "time" ? "TIMESTAMP" : !kind || kind === "text" ? "VARCHAR" : type.replace(" NOT NULL", "");
  }
  if ("fields" in type) return `STRUCT(${type.fields.map((field) => `"${field.name}" ${duckType(field.type)}`)})`;
  return type.type.startsWith("ARRAY") ? `${duckType(elementOf(type))}[]` : `MAP(${partsOfMap(type).map(duckType)})`;
}

function withParts(source: Source): Source[] {
  const { type } = source;
  if (typeof type === "string") return [source];
  const part = (ours: string, duck: string, own: TypeJson, of: (value) => Value | undefined) =>
    withParts({
      ...form(ours, duck, source),
      type: own,
      values: source.values.map((value) => (value && of(value)) ?? null),
    });
  if ("fields" in type) {
    return [
      source,
      ...type.fields.flatMap(({ name, type }, i) => part(`$0.\`${name}\``, `($0)."${name}"`, type, (row) => row[i])),
    ];
  }
  if (type.type.startsWith("ARRAY")) {
    return [source, ...[0, 1].flatMap((i) => part(`$0[${i}]`, `($0)[${i + 1}]`, elementOf(type), (list) => list[i]))];
  }
  const keys = [...new Set(source.values.flatMap((value) => entriesOf(value).map(([key]) => key)))];
  const parts = keys
    .filter((key) => /^\w+$/.test(key ?? ""))
    .slice(0, 2)
    .flatMap((key) =>
      part(`$0['${key}']`, `($0)['${key}']`, partsOfMap(type)[1], ({ map }) => map.find(([k]) => k === key)?.[1]),
    );
  return [source, ...parts];
}

export class ExpressionGenerator {
  private readonly sources: Source[];

  constructor(
    fields: FieldJson[],
    rows: Row[],
    private state: number,
  ) {
    this.sources = fields.flatMap(({ name, type }, i) =>
      withParts({ ours: `\`${name}\``, duck: `"${name}"`, type, values: rows.map((row) => row[i]) }),
    );
  }

  below(count: number): number {
    this.state = (Math.imul(this.state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * count);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  private any(...makers: (() => Sql)[]): Sql {
    return this.pick(makers)();
  }

  private of(kind: Kind): Source[] {
    return this.sources.filter(({ type }) => kindOf(type) === kind);
  }

  private kind(): Kind {
    return kindOf(this.pick(this.sources.filter(({ type }) => kindOf(type))).type) as Kind;
  }

  /** A value that the source has, if it is one that both spell alike. */
  private literal(kind: Kind, source = this.pick(this.of(kind))): Sql {
    const value = source && this.pick(source.values);
    const text = String(value ?? "");
    if (kind === "text") return same(quoted(value ?? this.pick(["", "a", "Lima", "é"])).replaceAll("\0", ""));
    if (kind === "bool") return same(this.pick([true, false]));
    if (kind === "date") return same(`DATE '${/^[12]\d{3}-/.test(text) ? text : "2024-01-03"}'`);
    if (kind === "time") {
      const time = /^[12]\d{3}-/.test(text) ? text.slice(0, 26) : "2024-01-02 03:04:05";
      return form(`TIMESTAMP_NTZ '${time}'`, `TIMESTAMP '${time}'`);
    }
    const number = /^-?\d{1,17}(\.\d{1,10})?$/.test(text) && text !== "-0" ? text : String(this.below(20) - 5);
    if (kind !== "double") return same(`(${number})`);
    return form(`(${Number(number) || 1}D)`, `'${Number(number) || 1}'::DOUBLE`);
  }

  private leaf(kind: Kind): Sql {
    const source = this.pick(this.of(kind));
    return source && this.below(8) > 0 ? source : this.literal(kind);
  }

  /** An integer that no arithmetic here overflows. */
  private small(depth: number): Sql {
    return both("($0 % 1000)", this.value("int", depth));
  }

  value(kind = this.kind(), depth = 3): Sql {
    if (depth === 0 || this.below(5) === 0) return this.leaf(kind);
    const next = (own = kind) => this.value(own, depth - 1 - this.below(depth));
    const count = same(1 + this.below(4));
    if (this.below(5) === 0) {
      return this.any(
        () => both("CASE WHEN $0 THEN $1 ELSE $2 END", this.filter(depth - 1), next(), next()),
        () => both("CASE WHEN $0 THEN $1 END", this.filter(depth - 1), next()),
        () => both("coalesce($0, $1)", next(), this.literal(kind)),
        () => both("coalesce($0, $1)", next(), next()),
        () => both(`${this.pick(["greatest", "least"])}($0, $1)`, next(), next()),
        () => (kind === "double" ? next() : both("nullif($0, $1)", next(), this.literal(kind))),
      );
    }
    const small = () => this.small(depth - 1);
    const day = () => next(this.pick(["date", "time"] as const));
    switch (kind) {
      case "int":
        return this.any(
          () => both(`($0 ${this.pick(["+", "-", "*"])} $1)`, small(), small()),
          () => form("($0 DIV $1)", "($0 // $1)", next(), count),
          () => form("($0 DIV nullif($1, 0))", "($0 // nullif($1, 0))", small(), small()),
          () => both("abs($0)", small()),
          () => both("length($0)", next("text")),
          () => both("instr($0, 'a')", next("text")),
          () => both(`${this.pick(["year", "quarter", "month", "day", "dayofyear", "weekofyear"])}($0)`, day()),
          () => form("dayofweek($0)", "(dayofweek($0) + 1)", day()),
          () => both(`${this.pick(["hour", "minute"])}($0)`, next("time")),
          () => form("datediff($0, $1)", "($0 - $1)", next("date"), next("date")),
          () => form("CAST($0 % 1000 AS INT)", "trunc($0 % 1000)::INT", next("decimal")),
          () => this.size() ?? next(),
        );
      case "decimal":
        return this.any(
          () => both(`(CAST($0 % 1000 AS DECIMAL(9, 2)) ${this.pick(["+", "-"])} $1)`, next(), small()),
          () => both("CAST(CAST($0 % 1000 AS DECIMAL(9, 2)) * 1.5 AS DECIMAL(12, 2))", next()),
          () => both("CAST(round($0 % 1000, 1) AS DECIMAL(9, 1))", next()),
        );
      case "double":
        return this.any(
          () => both(`($0 ${this.pick(["+", "-", "*"])} $1)`, next(), next()),
          () => both("($0 / $1)", small(), count),
          () => both("CAST($0 AS DOUBLE)", next("int")),
          () => both("abs($0)", next()),
        );
      case "text":
        return this.any(
          () => both("($0 || $1)", next(), next()),
          () => both("concat_ws('-', $0, $1)", next(), next()),
          () => both(`substring($0, ${1 + this.below(2)}, $1)`, next(), count),
          () => both(`${this.pick(["left", "right"])}($0, $1)`, next(), count),
          () => both("replace($0, 'a', 'oo')", next()),
          () => both("lpad($0, 6, '*')", next()),
          () => form("trim($0)", "trim($0, ' ')", next()),
          () => form("CAST($0 AS STRING)", "CAST($0 AS VARCHAR)", next("int")),
        );
      case "date":
        return this.any(
          () => form("date($0)", "($0)::DATE", next("time")),
          () => form("date_add($0, $1)", "($0 + $1)", next(), count),
          () => form("($0 - INTERVAL $1 MONTHS)", "($0 - INTERVAL $1 MONTHS)::DATE", next(), count),
          () => form("trunc($0, 'month')", "date_trunc('month', $0)::DATE", day()),
          () => both("last_day($0)", day()),
        );
      case "time":
        return this.any(
          () =>
            both(
              `($0 ${this.pick(["+", "-"])} INTERVAL $1 ${this.pick(["MONTHS", "DAYS", "HOURS", "SECONDS"])})`,
              next(),
              count,
            ),
          () =>
            both(`CAST(date_trunc('${this.pick(["year", "month", "week", "day", "hour"])}', $0) AS TIMESTAMP)`, next()),
          () => both("CAST($0 AS TIMESTAMP)", next("date")),
        );
      default:
        return both("($0)", this.filter(depth - 1));
    }
  }

  private lists(): Source[] {
    return this.sources.filter(({ type }) => typeof type !== "string" && type.type.startsWith("ARRAY"));
  }

  private size(): Sql | undefined {
    const list = this.pick(this.lists());
    return list && form("size($0)", "len($0)", list);
  }

  private containment(): Sql | undefined {
    const list = this.pick(this.lists().filter(({ type }) => kindOf(elementOf(type))));
    if (!list) return undefined;
    const values = list.values.flatMap((items) => (items as Value[]) ?? []);
    const wanted = this.literal(kindOf(elementOf(list.type)) as Kind, { ...list, values });
    const duck = "CASE WHEN list_contains($0, $1) THEN true WHEN len($0) = list_count($0) THEN false END";
    return form("array_contains($0, $1)", duck, list, wanted);
  }

  filter(depth = 3): Sql {
    if (depth > 0 && this.below(3) === 0) {
      const next = () => this.filter(depth - 1);
      return this.any(
        () => both("($0 AND $1)", next(), next()),
        () => both("($0 OR $1)", next(), next()),
        () => both("NOT ($0)", next()),
      );
    }
    const kind = this.kind();
    const source = this.pick(this.of(kind));
    const subject = this.below(2) === 0 ? source : this.value(kind, depth);
    const literal = () => this.literal(kind, source);
    const [op, not] = [this.pick(COMPARISONS), this.pick(["", "NOT"])];
    const compared = () => both(`$0 ${op} $1`, subject, literal());
    const range = () =>
      this.any(
        () => both("$0 BETWEEN $1 AND $2", source, literal(), literal()),
        () => both("($0 > $1 AND $0 < $2)", source, literal(), literal()),
        () => both("$0 = $1", source, literal()),
      );
    const text = () => this.value("text", Math.min(depth, 1));
    const part = () => this.pick(["a", "L", "i", "Li", "1", "o"]);
    return this.any(
      compared,
      compared,
      () => both(`$0 ${op} $1`, subject, this.value(kind, Math.min(depth, 1))),
      () => form("$0 <=> $1", "($0 IS NOT DISTINCT FROM $1)", subject, this.leaf(kind)),
      () =>
        both(
          `$0 ${not} IN ($1, $2, $3)`,
          subject,
          literal(),
          literal(),
          this.pick([literal(), this.leaf(kind), same("NULL")]),
        ),
      () => both(`$0 ${not} BETWEEN $1 AND $2`, subject, literal(), literal()),
      () => both(`$0 IS ${not} NULL`, this.pick([subject, this.pick(this.sources)])),
      () => both(`${not} ($0)`, joined(Array.from({ length: 8 + this.below(12) }, range), " OR ")),
      () => both(`$0 ${not} ${this.pick(["LIKE", "ILIKE"])} '${this.pick(["", "%", "_"])}${part()}%'`, text()),
      () => form(`startswith($0, '$1')`, `starts_with($0, '$1')`, text(), same(part())),
      () => both(`${not} ($0)`, this.containment() ?? compared()),
    );
  }

  /** Every flat column and path that is judged. */
  get leaves(): Sql[] {
    return this.sources.filter(({ type }) => kindOf(type));
  }
}
