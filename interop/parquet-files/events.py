"""Writes test/event-files with pyarrow: nested values that rise with the row, so that their statistics can prune."""

from datetime import datetime, timedelta, timezone
from hashlib import sha1
from pathlib import Path

import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq

FOLDER = Path(__file__).parents[2] / "test/event-files"
START = datetime(2024, 1, 1, tzinfo=timezone.utc)


def event(i):
    device = {"build": i, "os": f"os{i // 1000}", "notes": sha1(str(i).encode()).hexdigest()[:12]}
    return {
        "id": i,
        "ts": START + timedelta(hours=2 * i),
        "device": None if i % 100 == 99 else device,
        "tags": [i // 10, None, i // 10 + 1][: i % 4],
        "props": [("k", i // 10)],
    }


table = pa.Table.from_pylist(
    [event(i) for i in range(4000)],
    pa.schema(
        {
            "id": pa.int32(),
            "ts": pa.timestamp("us", "UTC"),
            "device": pa.struct({"build": pa.int32(), "os": pa.string(), "notes": pa.string()}),
            "tags": pa.list_(pa.int32()),
            "props": pa.map_(pa.string(), pa.int32()),
        }
    ),
)
pq.write_table(
    table,
    FOLDER / "events.parquet",
    compression="zstd",
    use_dictionary=False,
    row_group_size=1000,
    max_rows_per_page=250,
    write_page_index=True,
)
orc.write_table(table, FOLDER / "events.orc", compression="zstd", row_index_stride=1000, batch_size=1000)
