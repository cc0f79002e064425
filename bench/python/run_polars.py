import polars as pl
from answers import ZSTD_LEVEL, Export, Rows
from serve import Job, Stream, compare, serve


def sink(frame: pl.LazyFrame, export: Export) -> Export:
    if export.format == "parquet":
        frame.sink_parquet(export.path, compression="zstd", compression_level=ZSTD_LEVEL, maintain_order=False)
    elif export.format == "csv":
        frame.sink_csv(export.path, maintain_order=False)
    else:
        frame.sink_ndjson(export.path, maintain_order=False)
    return export


def aggregate(name: str, call: str, column: str) -> pl.Expr:
    return (pl.len() if column == "*" else getattr(pl.col(column), call)()).alias(name)


def run(job: Job) -> pl.DataFrame | int | Export | Rows | Stream:
    storage = None
    if s3 := job.get("s3"):
        storage = {
            "aws_endpoint_url": s3["endpoint"],
            "aws_region": s3["region"],
            "aws_access_key_id": s3["accessKey"],
            "aws_secret_access_key": s3["secretKey"],
            "aws_allow_http": "true",
        }
    frame = pl.scan_parquet(job["files"], glob=False, storage_options=storage, credential_provider=None)
    if job["kind"] == "count":
        return frame.select(pl.len()).collect().item()
    if "filter" in job:
        frame = frame.filter(compare(pl.col(job["filter"]["column"]), job["filter"], "is_in"))
    if "columns" in job:
        frame = frame.select(job["columns"])
    if groups := job.get("groups"):
        frame = frame.group_by(groups["by"]).agg(aggregate(**each) for each in groups["aggregates"])
    if "highest" in job:
        frame = frame.sort(job["highest"], descending=True, nulls_last=True)
    if "limit" in job:
        frame = frame.head(job["limit"])
    if job["kind"] == "export":
        return sink(frame, Export(job))
    if job["kind"] in ("top", "group"):
        return Rows(job, frame.collect(engine="streaming").to_dicts)
    if job.get("dropBatches"):
        return Stream(lambda use: map(use, frame.collect_batches(maintain_order=False)))
    return frame.collect()


serve("polars", run)
