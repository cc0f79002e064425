"""Writes a Parquet file of every type with pyarrow, for the exports to be made from and compared with."""

import random
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 22_000
rng = random.Random(7)
WORDS = ["", " ", "a", 'say "hi"', "a,b", "a\tb", "line\nbreak", "back\\slash", "日本語", "😀", "\u2028", "\x7f", "x" * 70, "é" * 40]


def text():
    return "".join(rng.choices(WORDS, k=rng.randrange(4))) + rng.choice(["", str(rng.randrange(10**6))])


def integer(bits, signed):
    edges = [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1] if signed else [0, 2**bits - 1]
    return lambda: rng.choice([*edges, rng.randint(*edges), rng.randint(*edges) >> rng.randrange(bits)])


def decimal(precision, scale):
    return lambda: Decimal(f"{rng.choice('+-')}{rng.randrange(10 ** rng.randint(1, precision))}e-{scale}")


def maybe(draw):
    return lambda: None if rng.random() < 0.1 else draw()


def some(draw):
    return lambda: [draw() for _ in range(rng.randrange(4))]


def column(type, draw, distinct=7000):
    """Few distinct values get a dictionary, and many do not."""
    pool = pa.array([maybe(draw)() for _ in range(distinct)], type)
    return pool.take([i % distinct if i % 5 else rng.randrange(distinct) for i in range(ROWS)])


def instant(unit, zone=None):
    per_second = {"ms": 10**3, "us": 10**6, "ns": 10**9}[unit]
    return column(pa.timestamp(unit, zone), lambda: rng.randrange(-(2**31) * per_second, 2**32 * per_second))


# From 2^63 to 10^21 a double is written as a whole number, which pyarrow refuses in JSON.
real = lambda: rng.uniform(0.1, 1) * rng.choice([-1, 1]) * 10.0 ** rng.choice([*range(-30, 19), *range(23, 30)])
small = integer(32, True)
point = pa.struct([("x", pa.int32()), ("names", pa.list_(pa.string()))])
draw_point = lambda: {"x": maybe(small)(), "names": maybe(some(maybe(text)))()}
draw_map = lambda: [(f"k{i}", maybe(small)()) for i in range(rng.randrange(3))]

columns = {
    "id": pa.array(range(ROWS)),
    "falling": pa.array(range(0, -ROWS, -1), pa.int32()),
    "late": pa.array([None if i < 21_000 else i for i in range(ROWS)], pa.int32()),
    "flag": column(pa.bool_(), lambda: rng.random() < 0.5, 100),
    **{f"int{bits}": column(getattr(pa, f"int{bits}")(), integer(bits, True), 500) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": column(getattr(pa, f"uint{bits}")(), integer(bits, False), 500) for bits in (8, 16, 32, 64)},
    "half": column(pa.float32(), lambda: rng.randint(-500, 500) / 4, 300).cast(pa.float16()),
    "float": column(pa.float32(), real),
    "double": column(pa.float64(), real),
    "zeros": column(pa.float64(), lambda: rng.choice([0.0, -0.0]), 20),
    "odd": column(pa.float64(), lambda: float(rng.choice(["nan", "inf", "-inf", "1.5"])), 50),
    **{f"decimal{p}": column(pa.decimal128(p, s), decimal(p, s), n) for p, s, n in ((9, 2, 99), (18, 0, 9000), (38, 10, 9000))},
    "date": column(pa.date32(), lambda: rng.randint(-300_000, 2_000_000), 700),
    "time_ms": column(pa.time32("ms"), lambda: rng.randrange(86_400 * 10**3)),
    "time_us": column(pa.time64("us"), lambda: rng.randrange(86_400 * 10**6), 99),
    "time_ns": column(pa.time64("ns"), lambda: rng.randrange(86_400 * 10**9), 99),
    **{f"local_{unit}": instant(unit) for unit in ("ms", "us", "ns")},
    "instant": instant("us", "UTC"),
    "text": column(pa.string(), text, 9000),
    "category": column(pa.string(), text, 40),
    "bytes": column(pa.binary(), lambda: rng.choice([b"", b"\xff" * 3]) + rng.randbytes(rng.choice([0, 3, 90])), 2000),
    "nothing": pa.nulls(ROWS),
    "lists": column(pa.list_(pa.list_(pa.int64())), some(maybe(some(maybe(integer(64, True))))), 500),
    "point": column(point, draw_point, 500),
    "points": column(pa.list_(point), some(maybe(draw_point)), 500),
    "counts": column(pa.map_(pa.string(), pa.int32()), draw_map, 500),
}
schema = pa.schema([pa.field(name, values.type, nullable=name != "id") for name, values in columns.items()])
pq.write_table(pa.table(list(columns.values()), schema), sys.argv[1])
