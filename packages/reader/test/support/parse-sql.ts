import { Parameters, parseWhere, type SqlParams } from "../../src/sql/parse.ts";

/** A filter that is a query's only text. */
export function parseSql(sql: string, params?: SqlParams) {
  const parameters = new Parameters(params);
  const filter = parseWhere(sql, parameters);
  parameters.checkAllUsed();
  return filter;
}
