"""The runner's side of src/protocol.ts."""

import json
import operator
import re
import sys
import time
from collections.abc import Callable, Iterable, Sized
from importlib.metadata import version
from typing import Any

import pyarrow as pa
from answers import Export, Job, Rows
from checksum import checksum


class Plan:
    """A plan, held by a function that lists its file names. Its rows are the row-ID groups that it kept."""

    def __init__(self, file_names: Callable[[], Iterable[str]]) -> None:
        self.file_names = file_names

    def groups(self) -> set[int]:
        return {int(group) for name in self.file_names() for group in re.findall(r"data-group(\d+)", name)}

    def __len__(self) -> int:
        return len(self.groups())


class Stream:
    """A scan that keeps nothing. `read` gives what a function makes of each batch; the checksum reads it all again."""

    def __init__(self, read: Callable[[Callable[[Sized], int]], Iterable[int]]) -> None:
        self.read = read
        self.rows = sum(read(len))

    def __len__(self) -> int:
        return self.rows

    def checksum(self) -> int:
        return sum(self.read(lambda batch: checksum(pa.table(batch)))) % 2**32


def serve(package: str | None, run: Callable[[Job], Any], usage: dict[str, float] | None = None) -> None:
    """`run` gives a count, a Plan, a Stream, an Export, Rows, or a table with Arrow's stream interface.

    If its work is done by another process, it leaves what that one used in `usage`.
    """
    result = None
    print("{}", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        if request["op"] == "run":
            wall, cpu = time.perf_counter(), time.process_time()
            result = run(request["job"])
            reply = {"wallMs": (time.perf_counter() - wall) * 1000, "cpuMs": (time.process_time() - cpu) * 1000}
            reply |= usage or {}
            reply["rows"] = result if isinstance(result, int) else len(result)
            reply["version"] = version(package) if package else ""
            if isinstance(result, Export):
                reply["extras"] = {"fileBytes": result.path.stat().st_size}
        elif isinstance(result, Export):
            reply = {"fault": result.fault() if request["checksum"] else None}
            result.path.unlink()
        else:
            reply = {"checksum": summarize(result) if request["checksum"] else None}
            result = None
        print(json.dumps(reply), flush=True)


def summarize(result: Any) -> int | None:
    if isinstance(result, int):
        return None
    if isinstance(result, Plan):
        return sum(result.groups())
    if isinstance(result, Rows | Stream):
        return result.checksum()
    return checksum(pa.table(result))


def select_list(job: Job) -> str:
    """What follows SELECT."""
    if groups := job.get("groups"):
        return ", ".join(groups["by"] + ["{call}({column}) AS {name}".format(**each) for each in groups["aggregates"]])
    return ", ".join(job.get("columns", ["*"]))


def select(job: Job, source: str, similarity: str) -> str:
    """The job in SQL. `similarity` is the dialect's cosine similarity of {column} and {vector}."""
    values = select_list(job)
    if nearest := job.get("nearest"):
        values += f', {similarity.format(**nearest)} AS "_SCORE"'
    sql = f"SELECT {values} FROM {source}"
    if filter := job.get("filter"):
        sql += f" WHERE {condition(**filter)}"
    if "groups" in job:
        sql += f" GROUP BY {', '.join(job['groups']['by'])}"
    if "highest" in job:
        sql += f' ORDER BY "{job["highest"]}" DESC NULLS LAST'
    return sql + (f" LIMIT {job['limit']}" if "limit" in job else "")


def condition(column: str, op: str, values: list[int | str]) -> str:
    if op == "between":
        return " OR ".join(f"{column} BETWEEN {low!r} AND {high!r}" for low, high in zip(values[::2], values[1::2]))
    return f"{column} {op} ({', '.join(map(repr, values))})"


def compare(column: Any, filter: dict[str, Any], is_in: str) -> Any:
    """Applies a filter to a column expression, whose method for lists is named `is_in`."""
    if filter["op"] == "in":
        return getattr(column, is_in)(filter["values"])
    return {"=": operator.eq, "<": operator.lt}[filter["op"]](column, filter["values"][0])


def kept_open(open_table: Callable[[Job], Any]) -> Callable[[Job], Any]:
    """Opens a job's table again only when its path has changed."""
    tables: dict[str, Any] = {}

    def table_of(job: Job) -> Any:
        if job["warehouse"] not in tables:
            tables.clear()
            tables[job["warehouse"]] = open_table(job)
        return tables[job["warehouse"]]

    return table_of


def catalog_options(job: Job) -> dict[str, str]:
    options = {"warehouse": job["warehouse"]}
    if s3 := job.get("s3"):
        options |= {
            "s3.endpoint": s3["endpoint"],
            "s3.region": s3["region"],
            "s3.access-key": s3["accessKey"],
            "s3.secret-key": s3["secretKey"],
            "s3.path.style.access": "true",
        }
    return options
