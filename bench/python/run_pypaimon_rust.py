"""Scans use the read builder, which is faster than SQL; answers, counts and exports have only SQL."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
from answers import ZSTD_LEVEL, Export, Rows
from pypaimon_rust.datafusion import PaimonCatalog, SQLContext
from serve import Job, Plan, Stream, catalog_options, kept_open, select, serve

# A split is read on one thread, so one file a split lets it use every core. Its default batch of 1,024 rows is up to
# three times slower, since each batch crosses into Python.
OPTIONS = {"source.split.target-size": "1mb", "read.batch-size": "65536"}
METHODS = {"=": "equal", "<": "lessThan", "in": "in"}
SIMILARITY = "1 - cosine_distance({column}, {vector})"
# With thousands of splits, a call for each would cost more than the reading.
MOST_CALLS = 64

table_of = kept_open(lambda job: PaimonCatalog(catalog_options(job)).get_table(f"bench.{job['table']}"))
local_pool = ThreadPoolExecutor(os.cpu_count())
remote_pool = ThreadPoolExecutor(16)


def predicate(column: str, op: str, values: list[int | str]) -> dict[str, Any]:
    if op != "between":
        return {"method": METHODS[op], "field": column, "literals": values}
    ranges = [{"method": "between", "field": column, "literals": values[i : i + 2]} for i in range(0, len(values), 2)]
    return {"method": "or", "children": ranges}


def scan(job: Job) -> pa.Table | Plan | Stream:
    limit = job.get("limit")
    builder = table_of(job).new_read_builder(OPTIONS | ({"read.batch-size": str(limit)} if limit else {}))
    if filter := job.get("filter"):
        builder = builder.with_filter(predicate(**filter))
    if "columns" in job:
        builder = builder.with_projection(job["columns"])
    if limit:
        builder = builder.with_limit(limit)
    splits = builder.new_scan().plan().splits()
    if job["kind"] == "plan":
        return Plan(lambda: (split.serialize().decode("latin-1") for split in splits))
    if limit:
        return first_rows(builder.new_read().read_arrow(splits), limit)
    pool = remote_pool if "s3" in job else local_pool
    groups = [splits[i::MOST_CALLS] for i in range(min(len(splits), MOST_CALLS))]
    if job.get("dropBatches"):
        return Stream(lambda use: pool.map(lambda group: sum(map(use, builder.new_read().read_arrow(group))), groups))
    parts = pool.map(lambda group: builder.new_read().read(group), groups)
    return pa.Table.from_batches([batch for part in parts for batch in part])


def first_rows(reader: Any, limit: int) -> pa.Table:
    """To the builder a limit is only a hint."""
    batches = []
    for batch in reader:
        batches.append(batch)
        if sum(map(len, batches)) >= limit:
            break
    reader.close()
    return pa.Table.from_batches(batches).slice(0, limit)


def answer(job: Job) -> int | Export | Rows:
    context = SQLContext()
    # An empty default database stops it from creating one.
    context.register_catalog("paimon", catalog_options(job), "")
    for key, value in OPTIONS.items():
        context.sql(f"SET 'paimon.{key}' = '{value}'")
    sql = select(job, f"paimon.bench.{job['table']}", SIMILARITY)
    if job["kind"] == "count":
        return context.sql(f"SELECT count(*) FROM ({sql})")[0][0][0].as_py()
    if job["kind"] != "export":
        return Rows(job, pa.Table.from_batches(context.sql(sql)).to_pylist)
    export = Export(job)
    # It takes the format from the name.
    path = export.path.with_suffix(".json") if export.format == "jsonl" else export.path
    context.sql(f"SET datafusion.execution.parquet.compression = 'zstd({ZSTD_LEVEL})'")
    context.sql(f"COPY ({sql}) TO '{path}'")
    path.rename(export.path)
    return export


serve("pypaimon-rust", lambda job: scan(job) if job["kind"] in ("scan", "get", "plan") else answer(job))
