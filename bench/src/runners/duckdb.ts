import { type DuckDBDataChunk, DuckDBInstance, DuckDBTypeId, type DuckDBValue } from "@duckdb/node-api";
import { hashValue, hundredths, weigh } from "./checksum.ts";
import { serve, toSql } from "./serve.ts";
import { packageVersion } from "./version.ts";

const settings = { preserve_insertion_order: "false", autoinstall_known_extensions: "false" };
const connection = await (await DuckDBInstance.create(":memory:", settings)).connect();

function plain(value: DuckDBValue, type: DuckDBTypeId): unknown {
  if (typeof value === "number") return type === DuckDBTypeId.DOUBLE ? hundredths(value) : value;
  if (typeof value !== "object" || value === null) return value;
  if ("micros" in value) return value.micros / 1000n;
  if ("days" in value) return value.days;
  if ("scale" in value) return value.value;
  throw new Error(`The checksum does not cover the DuckDB type ${DuckDBTypeId[type]}`);
}

function checksum(chunks: DuckDBDataChunk[], types: DuckDBTypeId[]): number {
  let total = 0;
  for (const chunk of chunks) {
    const ids = chunk.getColumnValues(0).map(Number);
    types.forEach((type, position) => {
      chunk.visitColumnValues(position, (value, row) => {
        total = (total + weigh(ids[row], position, hashValue(plain(value, type)))) | 0;
      });
    });
  }
  return total >>> 0;
}

// This client has no Arrow output, so it holds DuckDB's own column chunks.
await serve({
  version: packageVersion("../node_modules/@duckdb/node-api"),
  async run({ files, filter }) {
    const source = `read_parquet([${files.map((file) => `'${file}'`)}])`;
    const result = await connection.run(`SELECT * FROM ${source}${filter ? ` WHERE ${toSql(filter)}` : ""}`);
    const chunks = await result.fetchAllChunks();
    const types = result.columnTypes().map((type) => type.typeId);
    return {
      rows: () => chunks.reduce((sum, chunk) => sum + chunk.rowCount, 0),
      checksum: () => checksum(chunks, types),
    };
  },
});
