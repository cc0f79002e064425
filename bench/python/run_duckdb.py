import duckdb
import pyarrow as pa
from answers import ZSTD_LEVEL, Export, Rows
from serve import Job, select, serve

# What a deduplicating merge means: each key's newest row, unless that row retracts.
MERGE = """
    SELECT * EXCLUDE (_KEY_id, _SEQUENCE_NUMBER, _VALUE_KIND) FROM read_parquet($files)
    SEMI JOIN (
        SELECT _KEY_id, max(_SEQUENCE_NUMBER) AS _SEQUENCE_NUMBER FROM read_parquet($files) GROUP BY _KEY_id
    ) USING (_KEY_id, _SEQUENCE_NUMBER)
    WHERE _VALUE_KIND IN (0, 2)
"""

KEYED_TABLES = {"upserts", "held_out_accounts"}

# Parquet holds lists. Casting them to arrays, for array_cosine_similarity, is slower.
SIMILARITY = "list_cosine_similarity({column}, {vector}::FLOAT[])"

COPY_OPTIONS = {
    "csv": "FORMAT csv",
    "jsonl": "FORMAT json",
    "parquet": f"FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL {ZSTD_LEVEL}",
}

connection = duckdb.connect(config={"preserve_insertion_order": False, "autoinstall_known_extensions": False})
connection.execute("SET enable_progress_bar = false")


def run(job: Job) -> pa.Table | Export | Rows:
    sql = MERGE if job["table"] in KEYED_TABLES else select(job, "read_parquet($files)", SIMILARITY)
    sql = sql.replace("$files", repr(job["files"]))
    if job["kind"] == "export":
        export = Export(job)
        connection.execute(f"COPY ({sql}) TO $path ({COPY_OPTIONS[export.format]})", {"path": str(export.path)})
        return export
    table = connection.sql(sql).to_arrow_table()
    return Rows(job, table.to_pylist) if job["kind"] in ("top", "group") else table


serve("duckdb", run)
