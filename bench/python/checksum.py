"""The checksum that src/runners/checksum.ts defines, over a pyarrow table. uint32 arithmetic wraps as it must."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def checksum(table: pa.Table) -> int:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return sum(pool.map(batch_sum, table.to_batches(max_chunksize=65536))) % 2**32


def batch_sum(batch: pa.RecordBatch) -> int:
    weights = 2 * batch.column(0).to_numpy().astype(np.uint32) + 1
    sums_by_column = (int((hashes(column) * weights).sum(dtype=np.uint32)) for column in batch.columns)
    return sum((2 * position + 1) * each for position, each in enumerate(sums_by_column))


def hashes(array: pa.Array) -> np.ndarray:
    return (values(array) + 1) * array.is_valid().to_numpy(zero_copy_only=False)


def values(array: pa.Array) -> np.ndarray:
    kind = array.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        text = array.cast(pa.large_string())
        offsets = np.frombuffer(text.buffers()[1], np.int64, len(text) + 1, text.offset * 8)
        return sums(np.frombuffer(text.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]], offsets)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_map(kind):
        offsets = array.offsets.to_numpy()
        return sums(hashes(array.values[offsets[0] : offsets[-1]]), offsets)
    if pa.types.is_struct(kind):
        return sum(hashes(field) for field in array.flatten())
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        numbers = pc.fill_null(array.cast(pa.float64()), 0).to_numpy()
        return np.floor(numbers * 100 + 0.5).astype(np.int64).astype(np.uint32)
    if pa.types.is_timestamp(kind):
        array = array.cast(pa.timestamp("ms"))
    if pa.types.is_date32(kind):
        array = array.cast(pa.int32())
    return pc.fill_null(array.cast(pa.int64()), 0).to_numpy().astype(np.uint32)


def sums(items: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The sum of each row's items, where `items` starts at the first offset."""
    running = np.zeros(len(items) + 1, np.uint32)
    np.cumsum(items, dtype=np.uint32, out=running[1:])
    return np.diff(running[offsets - offsets[0]])
