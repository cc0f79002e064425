"""What exports, rankings and groupings leave behind. Nothing here is timed.

Libraries are imported where they are used, to keep them out of the peak RSS of other workloads.
"""

import json
import subprocess
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

Job = dict[str, Any]

# The level of paimon-scan's Parquet files. The peers' default is 3, which is more work.
ZSTD_LEVEL = 1


class Export:
    """The file that a job of the kind `export` writes."""

    def __init__(self, job: Job) -> None:
        self.format = job["format"]
        self.sources = job["files"]
        self.path = Path(job["scratch"], f"export.{self.format}")

    def __len__(self) -> int:
        if self.format == "parquet":
            return self.parquet_footer().num_rows
        # No text of the tables holds a line break.
        lines = int(subprocess.check_output(["wc", "-l", self.path]).split()[0])
        return lines - 1 if self.format == "csv" else lines

    def parquet_footer(self) -> Any:
        import pyarrow.parquet as pq

        return pq.read_metadata(self.path)

    def fault(self) -> str | None:
        """Reads the file back. The hash takes every bit of a value, where checksum.py would forgive a lost digit."""
        import duckdb

        connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        connection.execute("SET enable_progress_bar = false")
        source = connection.read_parquet(self.sources)
        read = {"csv": connection.read_csv, "jsonl": connection.read_json, "parquet": connection.read_parquet}
        written = read[self.format](str(self.path))
        if written.columns != source.columns:
            return f"its file has the columns {', '.join(written.columns)}"
        if self.format == "parquet":
            group = self.parquet_footer().row_group(0)
            if (codecs := {group.column(i).compression for i in range(group.num_columns)}) != {"ZSTD"}:
                return f"its file is compressed with {', '.join(sorted(codecs))}"
        else:
            # Text has no types of its own, so it is parsed as the source's.
            written = read[self.format](str(self.path), columns=dict(zip(source.columns, map(str, source.types))))
        found, wanted = (rows.aggregate("count(*), sum(hash(*COLUMNS(*)))").fetchall()[0] for rows in (written, source))
        return None if found == wanted else f"its file has the row count and hash {found}, and the source {wanted}"


class Rows:
    """A short answer, held by a function that lists its rows. Names and values must agree exactly, but for scores."""

    def __init__(self, job: Job, rows: Callable[[], list[dict[str, Any]]]) -> None:
        self.is_ordered = "highest" in job
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows())

    def checksum(self) -> int:
        lines = [json.dumps({name: comparable(name, value) for name, value in row.items()}) for row in self.rows()]
        return zlib.crc32("\n".join(lines if self.is_ordered else sorted(lines)).encode())


def comparable(name: str, value: Any) -> str | float | None:
    """A sum is an integer to one engine and a decimal to another. A double holds every integer of these answers."""
    if name == "_SCORE":
        # Sums of 32-bit floats depend on their order.
        return round(value, 4)
    return value if value is None or isinstance(value, str) else float(value)
