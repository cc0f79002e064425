"""Checks a Parquet file's schema, statistics and page indexes against the rows that it should hold."""

import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


class Thrift:
    """pyarrow does not show page indexes, so they are read here. A struct is a dictionary by field ID."""

    def __init__(self, data, at):
        self.data, self.at = data, at

    def take(self, count):
        self.at += count
        return self.data[self.at - count : self.at]

    def varint(self):
        byte = self.take(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * self.varint()

    def value(self, type):
        if type <= 3:
            return self.take(1)[0]
        if type <= 6:
            return self.varint() // 2
        if type == 8:
            return self.take(self.varint())
        if type == 9:
            size, item = divmod(self.take(1)[0], 16)
            return [self.value(item) for _ in range(self.varint() if size == 15 else size)]
        fields, id = {}, 0
        while header := self.take(1)[0]:
            id += header >> 4
            fields[id] = header & 15 == 1 if header & 15 <= 2 else self.value(header & 15)
        return fields


def read_struct(data, at):
    return Thrift(data, at).value(12)


def leaves_of(values):
    """For each leaf under a column: its values, and a null for each null or empty list on the way to it."""
    type = values.type
    if pa.types.is_struct(type):
        return [leaf for child in values.flatten() for leaf in leaves_of(child)]
    if pa.types.is_map(type):
        return leaves_of(values.cast(pa.list_(pa.struct([type.key_field, type.item_field]))))
    if pa.types.is_list(type):
        empty = sum(not length for length in values.value_lengths().to_pylist())
        return [leaf + [None] * empty for leaf in leaves_of(values.flatten())]
    if pa.types.is_decimal(type):
        return [[v if v is None else int(f"{v:f}".replace(".", "")) for v in values.to_pylist()]]
    if pa.types.is_temporal(type):
        values = values.view(pa.int32() if type.bit_width == 32 else pa.int64())
    if pa.types.is_string(type) or type == pa.float16():
        values = values.cast(pa.binary() if pa.types.is_string(type) else pa.float32())
    return [values.to_pylist()]


def decoded(bound, column):
    kind = column.logical_type.type
    if column.physical_type == "BYTE_ARRAY":
        return bound.decode().encode() if kind == "STRING" else bound
    if column.physical_type in ("FLOAT", "DOUBLE") or kind == "FLOAT16":
        return struct.unpack({2: "<e", 4: "<f", 8: "<d"}[len(bound)], bound)[0]
    order = "big" if column.physical_type == "FIXED_LEN_BYTE_ARRAY" else "little"
    return int.from_bytes(bound, order, signed="isSigned=false" not in str(column.logical_type))


def are_bounds(low, high, values, column):
    """Exact, but that strings of over 64 bytes may be cut."""
    low, high, least, greatest = decoded(low, column), decoded(high, column), min(values), max(values)
    if isinstance(low, float):
        return (low, high) == (least, greatest) and repr(low) != "0.0" and repr(high) != "-0.0"
    is_long = lambda value: isinstance(value, bytes) and len(value) > 64
    is_low = least.startswith(low) and len(low) > 60 if is_long(least) else low == least
    return is_low and (high > greatest and greatest.startswith(high[:-1]) if is_long(greatest) else high == greatest)


def chunk_faults(data, chunk, column, slots_between, row_count):
    meta, locations = chunk[3], read_struct(data, chunk[4])[1]
    starts = [location[3] for location in locations]
    pages = [slots_between(start, end) for start, end in zip(starts, [*starts[1:], row_count])]
    present = [[v for v in page if v is not None] for page in pages]
    nulls = [len(page) - len(values) for page, values in zip(pages, present)]
    for location, page in zip(locations, pages):
        reader = Thrift(data, location[1])
        header = reader.value(12)
        if reader.at + header[3] != location[1] + location[2] or header[5][1] != len(page):
            yield "offset index"
    statistics, values = meta[12], [v for page in present for v in page]
    if statistics[3] != sum(nulls):
        yield "null count"
    if any(v != v for v in values):
        if 5 in statistics or 6 in chunk:
            yield "bounds beside a NaN"
        return
    if values and not are_bounds(statistics[6], statistics[5], values, column):
        yield "bounds"
    index = read_struct(data, chunk[6])
    if index[5] != nulls or [flag == 1 for flag in index[1]] != [not page for page in present]:
        yield "nulls of pages"
    bounded = [(low, high, page) for low, high, page in zip(index[2], index[3], present) if page]
    if not all(are_bounds(*page, column) for page in bounded):
        yield "bounds of pages"
    for side in (0, 1) if index[4] else ():
        bounds = [decoded(page[side], column) for page in bounded]
        if bounds != sorted(bounds, reverse=index[4] == 2):
            yield "boundary order"


def faults_of(path, expected):
    data, file = Path(path).read_bytes(), pq.ParquetFile(path)
    footer = read_struct(data, len(data) - 8 - struct.unpack("<i", data[-8:-4])[0])
    faults = [] if file.schema_arrow.equals(expected.schema) else ["schema"]
    columns = [values.combine_chunks() for values in expected.columns]
    leaves = [(values, i) for values in columns for i in range(len(leaves_of(values[:0])))]
    first = 0
    for group in footer[4]:
        for position, (chunk, (values, i)) in enumerate(zip(group[1], leaves, strict=True)):
            column = file.schema.column(position)
            between = lambda start, end: leaves_of(values[first + start : first + end])[i]
            faults += [f"{column.path}: {fault}" for fault in chunk_faults(data, chunk, column, between, group[3])]
        first += group[3]
    return faults + ([] if first == len(expected) else ["row count"])
