"""Writes test/spark-expressions: a file of awkward values, and what Spark makes of each line of expressions.txt.

Needs pyspark 4.0.1 and JDK 17.
"""

import gzip
import json
import logging
import math
import os
import shutil
import tempfile
from pathlib import Path

from pyspark.errors import PySparkException
from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

HERE = Path(__file__).parent
FOLDER = HERE.parents[1] / "test/spark-expressions"
# Besides the usual changes: by half an hour, and at midnight.
ZONES = ["America/New_York", "Australia/Lord_Howe", "America/Sao_Paulo"]
NULL = None
NINES = "9" * 28 + "." + "9" * 10

# Each value is text to be cast, or for a nested type SQL. A last row has only nulls.
COLUMNS = {
    "b BOOLEAN": ["true", "false", "true", "false", NULL, "true", "false", "true", "false", "true"],
    "i8 TINYINT": [0, 1, -1, 127, -128, 7, 15, -25, 100, 2],
    "i16 SMALLINT": [0, -1, 1, 32767, -32768, 250, -15, 3, NULL, 2],
    "i INT": [0, 1, -1, 2**31 - 1, -(2**31), 7, -7, 16777217, 1250, 2],
    "n INT": [2, 0, -1, 1, -1, 3, -2, 12, NULL, -13],
    "l BIGINT": [0, -1, 1, 2**63 - 1, -(2**63), 7, 2**53 + 1, 1710054000, -1500, 2],
    "f FLOAT": ["0", "-0.0", "0.1", "3.4028235e38", "NaN", "-Infinity", "2.5", "16777216", "-1.005", "1e-5"],
    "d DOUBLE": ["-0.0", "0", "0.1", "1.7976931348623157e308", "NaN", "Infinity", "-2.5", "1e7", "1.005", "4.9e-324"],
    "m DECIMAL(9, 2)": ["0", "0.01", "-0.01", "9999999.99", "-9999999.99", "7", "-2.5", "1.05", "99.95", "2"],
    "w DECIMAL(38, 10)": ["0", "1e-10", "-1", NINES, "-" + NINES, "7", "0.3333333333", "1.05", "12345678901234567890.5", "3"],
    "s STRING": ["", " a b ", "abcabc", "東京😀x", "Straße İ", "a,b,,c", "100%_", "ΟΔΟΣ", "xxhixx", "it's\t"],
    "t STRING": ["", " ", "bc", "😀", "ß", ",", "%", "Σ", "x", NULL],
    "num STRING": ["0", " 12 ", "-1.5", "1e3", "2147483648", "NaN", "+7", "", "-inf", "1.005"],
    "word STRING": ["true", " F ", "yes", "0", "on", "1d", ".5", "5.", "0x10", "1 000"],
    "ds STRING": [
        "2024-01-02", "2024-3-1", "2024-03-10 02:30:00", "2024-11-03T01:30:00.1234567", "2024-01-02 03:04:05+05:30",
        "2024", "2023-02-29", " 2018-11-04 ", "2024-01-02T23:59:59Z", "2024-01-02 3:4",
    ],
    "bin BINARY": ["", "a", "abc", "東", "é", "0", NULL, "ab", "A", "x"],
    "dt DATE": [
        "1970-01-01", "1969-12-31", "2024-02-29", "9999-12-31", "0001-01-01", "2024-01-31", "2021-01-03", "2018-11-04",
        "1582-10-10", "2024-12-30",
    ],
    "ntz TIMESTAMP_NTZ": [
        "1970-01-01", "1969-12-31 23:59:59.999999", "2024-02-29 12:34:56.789", "9999-12-31 23:59:59.999999", "0001-01-01",
        "2024-03-10 02:30:00", "2024-11-03 01:30:00", "2018-11-04 00:30:00", "2024-04-07 01:45:00", "2024-10-06 02:15:00",
    ],
    "ts TIMESTAMP": [
        "1970-01-01 00:00:00Z", "1969-12-31 23:59:59.5Z", "2024-03-09 07:30:00.000123Z", "2024-11-03 05:30:00Z",
        "2024-11-03 06:30:00Z", "2018-11-04 03:30:00Z", "2018-02-18 02:30:00Z", "2024-04-06 15:10:00Z",
        "1850-06-01 02:00:00Z", "2540-07-31 03:59:59Z",
    ],
    "ints ARRAY<INT>": [
        "array()", "array(1)", "array(1, NULL, 3)", "array(NULL)", NULL, "array(7, 7, 2, 9)", "array(-7)", "array(2, 1)",
        "array(0)", "array(2)",
    ],
    "tags ARRAY<STRING>": ["array('')", "array('a', ' ')", "array()", "array(NULL, '😀')"] + ["array('x', 'y')"] * 6,
    "props MAP<STRING, INT>": ["map()", "map('k', 1, ' ', 2)", "map('k', NULL)", "map('K', 3)"] + ["map('x', 5)"] * 6,
    "codes MAP<BIGINT, STRING>": ["map(0, 'zero')", "map(1, NULL)", "map()"] + ["map(7, 'seven', 2, 'two')"] * 7,
    "r STRUCT<os: STRING, v: STRUCT<major: INT>, xs: ARRAY<DOUBLE>>": [
        "struct('ios', struct(17), array(0.5, -0.0D))", "struct(NULL, NULL, NULL)", NULL, "struct('', struct(NULL), array())",
    ] + ["struct('web', struct(1), array(double('NaN')))"] * 6,
}
ROWS = 11

# What Python's own types would round, or could not hold.
EXACT = {
    "date": "unix_date(v)",
    "timestamp": "string(unix_micros(v))",
    "timestamp_ntz": "string(timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', v))",
    "bigint": "string(v)",
    "decimal": "string(v)",
    "binary": "lower(hex(v))",
}
FAILURES = (PySparkException, Py4JJavaError)


def cell(column, value):
    kind = column.split(" ", 1)[1]
    if value is not None and "<" not in kind:
        value = "'" + str(value).replace("'", "\\'") + "'"
    return f"CAST({value or 'NULL'} AS {kind})"


def table(spark, ids):
    rows = (", ".join([str(i)] + [cell(name, (values + [NULL])[i]) for name, values in COLUMNS.items()]) for i in ids)
    names = ", ".join(name.split()[0] for name in COLUMNS)
    return spark.sql(f"SELECT * FROM VALUES ({'), ('.join(rows)}) AS t(id, {names})")


def plain(value):
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if not isinstance(value, float):
        return value
    if value == 0 and math.copysign(1, value) < 0:
        return "-0"
    return value if math.isfinite(value) else json.dumps(value)


def record(sql, whole, singles):
    """The type and each row's value, with {} for a row that fails. Neither, if Spark refuses the text."""
    try:
        kind = whole.selectExpr(f"{sql} AS v").schema[0].dataType.simpleString()
    except FAILURES:
        return {}

    def values(rows):
        exact = rows.selectExpr(f"{sql} AS v").selectExpr(EXACT.get(kind.split("(")[0], "v"))
        return [plain(row[0]) for row in exact.collect()]

    def alone(row):
        try:
            return values(row)[0]
        except FAILURES:
            return {}

    try:
        return {"type": kind, "values": values(whole)}
    except FAILURES:
        return {"type": kind, "values": [alone(row) for row in singles]}


def main(scratch):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", TZ="UTC")
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.sql.ansi.enabled": "true",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    }
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    logging.disable()
    whole, singles = table(spark, range(ROWS)), [table(spark, [i]) for i in range(ROWS)]
    whole.coalesce(1).write.parquet(str(scratch / "values"))
    shutil.copy(next((scratch / "values").glob("*.parquet")), FOLDER / "values.parquet")

    # Only new lines are put to Spark. Delete the recording after a change to the values.
    target = FOLDER / "recording.json.gz"
    known = {(one["sql"], one["zone"]): one for one in json.load(gzip.open(target))} if target.exists() else {}
    results = []
    for sql in filter(None, (HERE / "expressions.txt").read_text().splitlines()):
        if sql.startswith("#"):
            zones = ["UTC"] + (ZONES if "in each zone" in sql else [])
            continue
        for zone in zones:
            spark.conf.set("spark.sql.session.timeZone", zone)
            results.append(known.get((sql, zone)) or {"sql": sql, "zone": zone, **record(sql, whole, singles)})
    target.write_bytes(gzip.compress(json.dumps(results, ensure_ascii=False).encode(), mtime=0))


with tempfile.TemporaryDirectory() as folder:
    main(Path(folder))
