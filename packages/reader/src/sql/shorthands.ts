// Functions that are another way to write something else.
import { BIGINT, DATE, timestampType } from "../expression/signature.ts";
import { typeNamed } from "./parse-constants.ts";
import { asFilter, comparison, literal, negation, type Term, type TermOf } from "./syntax.ts";

type Call = TermOf<"call">;

interface Shorthand {
  /** How many arguments it may have. */
  counts: readonly number[];
  expand(call: Call): Term | undefined;
}

const SYNONYMS: Readonly<Record<string, string>> = {
  lcase: "lower",
  ucase: "upper",
  len: "length",
  char_length: "length",
  character_length: "length",
  substr: "substring",
  starts_with: "startswith",
  ends_with: "endswith",
  ceiling: "ceil",
  pow: "power",
  mod: "%",
  cardinality: "size",
  array_size: "size",
  try_element_at: "element_at",
  dayofmonth: "day",
  dateadd: "date_add",
  date_diff: "datediff",
  nvl: "coalesce",
  ifnull: "coalesce",
  now: "current_timestamp",
  curdate: "current_date",
  mean: "avg",
  position: "locate",
};

/** The function for each field of `extract` and `date_part`. Spark's SECOND has the fraction, and so is not `second`. */
const DATE_PARTS: readonly [RegExp, string][] = [
  [/^(years?|y|yrs?)$/, "year"],
  [/^(quarter|qtr)$/, "quarter"],
  [/^(months?|mons?)$/, "month"],
  [/^(weeks?|w)$/, "weekofyear"],
  [/^(days?|d)$/, "day"],
  [/^(dayofweek|dow)$/, "dayofweek"],
  [/^doy$/, "dayofyear"],
  [/^(hours?|h|hrs?)$/, "hour"],
  [/^(minutes?|m|mins?)$/, "minute"],
  [/^(seconds?|s|secs?)$/, "exact_second"],
];

function calling(name: string, args: Term[], { position }: Call): Term {
  return { op: "call", name, args, position };
}

function casting(type: TermOf<"cast">["type"], mode: "strict" | "implied"): (call: Call) => Term {
  return ({ args: [of], position }) => ({ op: "cast", of, type, mode, position });
}

/** Spark takes the characters first. */
function trimming(name: string): Shorthand {
  return { counts: [1, 2], expand: (call) => calling(name, call.args.toReversed(), call) };
}

const datePart: Shorthand = {
  counts: [2],
  expand(call) {
    const [field, value] = call.args;
    const text = field.op === "literal" && typeof field.value === "string" ? field.value.toLowerCase() : "";
    const name = DATE_PARTS.find(([pattern]) => pattern.test(text))?.[1];
    return name === undefined ? undefined : calling(name, [value], call);
  },
};

const orWithPattern = (cast: (call: Call) => Term): Shorthand => ({
  counts: [1, 2],
  expand: (call) => (call.args.length === 1 ? cast(call) : call),
});

const SHORTHANDS: Readonly<Record<string, Shorthand>> = {
  if: {
    counts: [3],
    expand: ({ args: [test, result, otherwise], position }) => ({
      op: "case",
      conditions: [asFilter(test)],
      results: [result],
      otherwise,
      position,
    }),
  },
  nullif: {
    counts: [2],
    expand: ({ args: [a, b], position }) => ({
      op: "case",
      conditions: [comparison("eq", a, b)],
      results: [literal(null)],
      otherwise: a,
      position,
    }),
  },
  isnull: { counts: [1], expand: ({ args: [column] }) => ({ op: "isNull", column }) },
  isnotnull: { counts: [1], expand: ({ args: [column] }) => negation({ op: "isNull", column }) },
  trim: trimming("btrim"),
  ltrim: trimming("trim_start"),
  rtrim: trimming("trim_end"),
  date_part: datePart,
  datepart: datePart,
  date: { counts: [1], expand: casting(DATE, "implied") },
  to_date: orWithPattern(casting(DATE, "implied")),
  to_timestamp: orWithPattern(casting(timestampType(true), "implied")),
  unix_timestamp: {
    counts: [0, 1, 2],
    expand: (call) => (call.args.length > 0 ? call : { ...call, args: [calling("current_timestamp", [], call)] }),
  },
  from_unixtime: {
    counts: [1, 2],
    expand(call) {
      const [seconds, pattern = literal("yyyy-MM-dd HH:mm:ss")] = call.args;
      const whole: Term = { op: "cast", of: seconds, type: BIGINT, mode: "implied", position: call.position };
      return calling("date_format", [calling("timestamp_seconds", [whole], call), pattern], call);
    },
  },
  ...Object.fromEntries(
    ["boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "string", "timestamp"].map((name) => [
      name,
      { counts: [1], expand: casting(typeNamed(name) as TermOf<"cast">["type"], "strict") },
    ]),
  ),
};

export const SHORTHAND_NAMES: readonly string[] = Object.keys({ ...SYNONYMS, ...SHORTHANDS });

/** What to write for the functions of other dialects. */
const ADVICE: readonly [RegExp, string][] = [
  [/^(timestamp_?add|timestamp_sub|adddate|subdate)$/, "x + INTERVAL 7 DAYS"],
  [/^timestamp_?diff$/, "datediff(a, b), or unix_timestamp(a) - unix_timestamp(b)"],
  [/^(strftime|to_char|format_date|format_timestamp)$/, "date_format(x, 'yyyy-MM-dd')"],
  [/^(getdate|sysdate|today|localtimestamp)$/, "current_timestamp or current_date"],
  [/^(array|any)$/, "x IN (1, 2), or array_contains(list, x)"],
  [/^(rlike|regexp(_like|_matches)?)$/, "x LIKE 'a%'"],
];

export function adviceFor(name: string): string | undefined {
  const form = ADVICE.find(([pattern]) => pattern.test(name))?.[1];
  return form && ` Write ${form}.`;
}

export function mainName(name: string): string {
  return Object.hasOwn(SYNONYMS, name) ? SYNONYMS[name] : name;
}

/** What the call stands for, which may be itself. Text says what is wrong with it. */
export function expanded(call: Call): Term | string {
  const { name, args } = call;
  if (args.length === 3 && /^(date_add|datediff)$/.test(mainName(name))) {
    return `${name}() takes no unit: write x + INTERVAL 7 DAYS, or datediff(end, start) for days`;
  }
  if (!Object.hasOwn(SHORTHANDS, name)) return mainName(name) === name ? call : { ...call, name: mainName(name) };
  const { counts, expand } = SHORTHANDS[name];
  if (!counts.includes(args.length)) return `${name}() takes ${counts.join(" or ")} arguments, not ${args.length}`;
  return expand(call) ?? "the part must be YEAR, QUARTER, MONTH, WEEK, DAY, DAYOFWEEK, DOY, HOUR, MINUTE or SECOND";
}
