"""Reads each export in a folder with pyarrow, polars and DuckDB. Prints, by file and reader, the columns that differ."""

import gzip
import json
import sys
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
from page_indexes import faults_of

folder = Path(sys.argv[1])
source = pq.read_table(folder / "source.parquet")
db = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 2})
is_nested = pa.types.is_nested


def as_text(is_json):
    """The source as the text formats hold it. In cells, nested values are JSON."""
    dump = lambda value: json.dumps(value, separators=(",", ":"), ensure_ascii=False).replace("\u2028", "\\u2028").replace("\x7f", "\\u007f")
    columns = {}
    for name, values in zip(source.column_names, source.columns):
        mapped = lambda convert, type: pa.array([v if v is None else convert(v) for v in values.to_pylist()], type)
        if pa.types.is_binary(values.type):
            values = mapped(bytes.hex, pa.string())
        elif pa.types.is_map(values.type):
            members = pa.struct([("k0", pa.int32()), ("k1", pa.int32())])
            values = mapped(dict, members) if is_json else mapped(lambda pairs: dump(dict(pairs)), pa.string())
        elif is_nested(values.type) and not is_json:
            values = mapped(dump, pa.string())
        elif values.type in (pa.float16(), pa.null()):
            values = values.cast(pa.float32())
        columns[name] = values
    return pa.table(columns)


CELLS, OBJECTS = as_text(False), as_text(True)


def quoted(schema):
    """For readers that take JSON's strings only as strings."""
    is_quoted = lambda type: pa.types.is_decimal(type) or pa.types.is_temporal(type)
    return pa.schema([(f.name, pa.string() if is_quoted(f.type) else f.type) for f in schema if f.name != "odd"])


def polars_schema(schema):
    return pl.from_arrow(schema.empty_table()).schema


def duckdb_types(table):
    relation = db.from_arrow(table)
    return dict(zip(relation.columns, map(str, relation.types)))


def by_duckdb(sql, *params):
    return db.sql(sql, params=list(params)).to_arrow_table()


def cell_readers(delimiter):
    parsing = pa.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
    nulls = {"null_values": [""], "strings_can_be_null": True, "quoted_strings_can_be_null": False}
    converting = pa.csv.ConvertOptions(column_types=CELLS.schema, **nulls)
    sql = "FROM read_csv(?, delim = ?, header = true, types = ?, allow_quoted_nulls = false)"
    return CELLS, {
        "pyarrow": lambda path: pa.csv.read_csv(path, parse_options=parsing, convert_options=converting),
        "polars": lambda path: pl.read_csv(path, separator=delimiter, schema_overrides=polars_schema(CELLS.schema)).to_arrow(),
        "duckdb": lambda path: by_duckdb(sql, path, delimiter, duckdb_types(CELLS)),
    }


def unzipped(path):
    return gzip.decompress(Path(path).read_bytes()) if path.endswith(".gz") else Path(path).read_bytes()


json_parsing = pa.json.ParseOptions(explicit_schema=quoted(OBJECTS.schema), unexpected_field_behavior="ignore")
json_by_duckdb = lambda path: by_duckdb("FROM read_json(?, columns = ?)", path, duckdb_types(OBJECTS))

# pyarrow reads no JSON array, and DuckDB no Arrow file without an extension.
READERS = {
    "csv": cell_readers(","),
    "tsv": cell_readers("\t"),
    "jsonl": (OBJECTS, {
        "pyarrow": lambda path: pa.json.read_json(path, parse_options=json_parsing),
        "polars": lambda path: pl.read_ndjson(path, schema=polars_schema(quoted(OBJECTS.schema))).to_arrow(),
        "duckdb": json_by_duckdb,
    }),
    "json": (OBJECTS, {
        "polars": lambda path: pl.read_json(path, schema=polars_schema(quoted(OBJECTS.schema))).to_arrow(),
        "duckdb": json_by_duckdb,
    }),
    "arrows": (source, {
        "pyarrow": lambda path: pa.ipc.open_stream(pa.input_stream(path)).read_all(),
        "polars": lambda path: pl.read_ipc_stream(unzipped(path)).to_arrow(),
    }),
    "feather": (source, {
        "pyarrow": lambda path: pa.ipc.open_file(unzipped(path)).read_all(),
        "polars": lambda path: pl.read_ipc(unzipped(path)).to_arrow(),
    }),
    "parquet": (source, {
        "pyarrow": pq.read_table,
        "polars": lambda path: pl.read_parquet(path).to_arrow(),
        "duckdb": lambda path: by_duckdb("FROM read_parquet(?)", path),
    }),
}


def is_same(read, expected):
    if pa.types.is_null(expected.type):
        return read.null_count == len(read) == len(expected)
    if pa.types.is_time(expected.type) and "string" in str(read.type):
        return read.cast(pa.string()).equals(expected.cast(pa.string()))
    read = read.cast(expected.type)
    if pa.types.is_floating(expected.type):
        # As text, NaN equals itself and the two zeros differ.
        read, expected = (values.cast(pa.float64()).cast(pa.string()) for values in (read, expected))
    return read.equals(expected)


def differences(read, expected, may_lack):
    names = [name for name in expected.column_names if name not in may_lack]
    return [name for name in names if name not in read.column_names or not is_same(read[name], expected[name])]


report = {}
for path in sorted(folder.glob("*-*")):
    format = path.name.split(".")[1]
    whole, readers = READERS[format]
    expected = whole.slice(0, 0) if path.name.startswith("none") else whole
    for reader, read in readers.items():
        # JSON has no NaN, so that column mixes numbers and strings, which only DuckDB takes.
        may_lack = ["odd"] if "json" in format and reader != "duckdb" else []
        try:
            report[f"{path.name} {reader}"] = differences(read(str(path)), expected, may_lack)
        except Exception as error:
            report[f"{path.name} {reader}"] = [repr(error)[:300]]
    if format == "parquet":
        report[f"{path.name} metadata"] = faults_of(path, expected)
print(json.dumps(report))
