import duckdb
import pyarrow as pa
from answers import ZSTD_LEVEL, Export, Rows
from serve import Job, select_list, serve

# What a deduplicating merge means: each key's newest row, unless that row retracts.
MERGE = """
    SELECT * EXCLUDE (_KEY_id, _SEQUENCE_NUMBER, _VALUE_KIND) FROM read_parquet($files)
    SEMI JOIN (
        SELECT _KEY_id, max(_SEQUENCE_NUMBER) AS _SEQUENCE_NUMBER FROM read_parquet($files) GROUP BY _KEY_id
    ) USING (_KEY_id, _SEQUENCE_NUMBER)
    WHERE _VALUE_KIND IN (0, 2)
"""

COPY_OPTIONS = {
    "csv": "FORMAT csv",
    "jsonl": "FORMAT json",
    "parquet": f"FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL {ZSTD_LEVEL}",
}

connection = duckdb.connect(config={"preserve_insertion_order": False, "autoinstall_known_extensions": False})
connection.execute("SET enable_progress_bar = false")


def condition(column: str, op: str, values: list[int | str]) -> str:
    if op == "between":
        return " OR ".join(f"{column} BETWEEN {low!r} AND {high!r}" for low, high in zip(values[::2], values[1::2]))
    return f"{column} {op} ({', '.join(map(repr, values))})"


def select(job: Job) -> str:
    values = select_list(job)
    if nearest := job.get("nearest"):
        # Parquet holds lists. Casting them to arrays, for array_cosine_similarity, is slower.
        values += f", list_cosine_similarity({nearest['column']}, {nearest['vector']}::FLOAT[]) AS _SCORE"
    sql = f"SELECT {values} FROM read_parquet($files)"
    if filter := job.get("filter"):
        sql += f" WHERE {condition(**filter)}"
    if "groups" in job:
        sql += f" GROUP BY {', '.join(job['groups']['by'])}"
    if "highest" in job:
        sql += f" ORDER BY {job['highest']} DESC NULLS LAST"
    return sql + (f" LIMIT {job['limit']}" if "limit" in job else "")


def run(job: Job) -> pa.Table | Export | Rows:
    sql = (MERGE if job["table"] == "upserts" else select(job)).replace("$files", repr(job["files"]))
    if job["kind"] == "export":
        export = Export(job)
        connection.execute(f"COPY ({sql}) TO $path ({COPY_OPTIONS[export.format]})", {"path": str(export.path)})
        return export
    table = connection.sql(sql).to_arrow_table()
    return Rows(job, table.to_pylist) if job["kind"] in ("top", "group") else table


serve("duckdb", run)
