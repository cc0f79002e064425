package bench;

import static org.apache.paimon.types.DataTypes.*;

import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.paimon.data.*;
import org.apache.paimon.schema.Schema;

/** The columns of a table and how its rows are made. The first column is always `id`, which weights the checksum. */
record Shape(Schema.Builder schema, RowMaker rows) {
  interface RowMaker {
    InternalRow make(long id, SplittableRandom random);
  }

  static final int LOOKUP_KEYS = 303_000;
  private static final long EPOCH_MILLIS = 1_700_000_000_000L;
  private static final int CLUSTERED_PROBE = 500;
  private static final int SCATTERED_PROBE = 501;
  private static final BinaryString[] COUNTRIES = Text.labels("country-", 200);
  private static final BinaryString[] KINDS = Text.labels("kind-", 8);

  Shape option(String key, String value) {
    schema.option(key, value);
    return this;
  }

  static Schema.Builder withId() {
    return Schema.newBuilder().option("write-only", "true").column("id", BIGINT().notNull());
  }

  static Shape events() {
    Schema.Builder schema = withId()
        .column("ts", TIMESTAMP(3)).column("user_id", BIGINT()).column("shard", INT())
        .column("country", STRING()).column("kind", STRING()).column("amount", DOUBLE())
        .column("price", DECIMAL(12, 2)).column("quantity", INT()).column("active", BOOLEAN())
        .column("due", DATE()).column("message", STRING());
    return new Shape(schema, (id, random) -> GenericRow.of(
        id,
        Timestamp.fromEpochMillis(EPOCH_MILLIS + id * 250 + random.nextInt(250)),
        random.nextLong(1_000_000),
        random.nextInt(100),
        COUNTRIES[random.nextInt(COUNTRIES.length)],
        random.nextInt(20) == 0 ? null : KINDS[random.nextInt(KINDS.length)],
        random.nextDouble(1000),
        Decimal.fromUnscaledLong(random.nextLong(1_000_000), 12, 2),
        random.nextInt(10) == 0 ? null : random.nextInt(1000),
        random.nextBoolean(),
        19_000 + random.nextInt(1000),
        Text.of(random, 100)));
  }

  static Shape wide() {
    Schema.Builder schema = withId().column("probe", INT())
        .column("text0", STRING()).column("text1", STRING()).column("text2", STRING()).column("text3", STRING());
    return new Shape(schema, (id, random) -> GenericRow.of(
        id, probe(id, random), Text.of(random, 300), Text.of(random, 300), Text.of(random, 300), Text.of(random, 300)));
  }

  /** Both sought values lie inside every page's bounds, so statistics prune nothing. */
  private static int probe(long id, SplittableRandom random) {
    long cluster = id / 41_667;
    long clusterStart = cluster * 41_667 + new SplittableRandom(cluster).nextInt(41_000);
    if (id >= clusterStart && id < clusterStart + 42) {
      return CLUSTERED_PROBE;
    }
    if (id % 1000 == new SplittableRandom(id / 1000).nextInt(1000)) {
      return SCATTERED_PROBE;
    }
    int other = random.nextInt(998);
    return other < CLUSTERED_PROBE ? other : other + 2;
  }

  static Shape lookup() {
    Schema.Builder schema = withId().column("name", STRING()).column("payload", STRING());
    return new Shape(schema, (id, random) -> GenericRow.of(id, lookupKey(id), Text.of(random, 1000))).evolving();
  }

  /** The same formula as in workloads/lookups.ts. */
  static BinaryString lookupKey(long id) {
    return BinaryString.fromString("key-" + Long.toHexString(id % LOOKUP_KEYS * 2_654_435_761L % (1L << 32)));
  }

  Shape evolving() {
    return option("row-tracking.enabled", "true").option("data-evolution.enabled", "true");
  }

  static Shape upserts() {
    Schema.Builder schema = withId().column("ts", TIMESTAMP(3)).column("kind", STRING())
        .column("quantity", INT()).column("amount", DOUBLE()).column("note", STRING())
        .primaryKey("id").option("bucket", "4");
    return new Shape(schema, (id, random) -> GenericRow.of(
        id,
        Timestamp.fromEpochMillis(EPOCH_MILLIS + random.nextInt(1_000_000_000)),
        KINDS[random.nextInt(KINDS.length)],
        random.nextInt(1000),
        random.nextDouble(1000),
        Text.of(random, 40)));
  }

  static Shape narrow() {
    Schema.Builder schema = withId().column("country", STRING()).column("amount", DOUBLE());
    return new Shape(schema, (id, random) ->
        GenericRow.of(id, COUNTRIES[random.nextInt(COUNTRIES.length)], random.nextDouble(1000)));
  }

  /** `id`, then the integers `f1`, `f2`, … */
  static Shape integers(int columns) {
    Schema.Builder schema = withId();
    for (int i = 1; i < columns; i++) {
      schema.column("f" + i, INT());
    }
    return new Shape(schema, (id, random) -> filled(id, columns, column -> random.nextInt(256)));
  }

  static Shape nested() {
    Schema.Builder schema = withId().column("scores", ARRAY(INT())).column("tags", ARRAY(STRING()))
        .column("counters", MAP(STRING(), BIGINT()));
    return new Shape(schema, (id, random) -> {
      Object[] tags = new Object[random.nextInt(4)];
      java.util.Arrays.setAll(tags, i -> COUNTRIES[random.nextInt(COUNTRIES.length)]);
      Map<BinaryString, Long> counters = new HashMap<>();
      for (int i = random.nextInt(5); i > 0; i--) {
        counters.put(KINDS[i], random.nextLong(100_000));
      }
      GenericArray scores = new GenericArray(random.ints(random.nextInt(9), 0, 100_000).toArray());
      return GenericRow.of(id, id % 10 == 0 ? null : scores, new GenericArray(tags), new GenericMap(counters));
    });
  }

  static Shape mostlyNull() {
    Schema.Builder schema = withId();
    for (int i = 1; i <= 10; i++) {
      schema.column("f" + i, i % 2 == 0 ? STRING() : BIGINT());
    }
    return new Shape(schema, (id, random) -> filled(id, 11, column -> {
      if (random.nextInt(50) != 0) {
        return null;
      }
      return column % 2 == 0 ? Text.of(random, 24) : (Object) random.nextLong(1L << 40);
    }));
  }

  /** 40,000 distinct values a column: near the most that a 1 MiB dictionary page holds. */
  static Shape dictionaries() {
    BinaryString[] values = Text.labels("customer-no-", 40_000);
    Schema.Builder schema = withId().column("f1", STRING()).column("f2", STRING()).column("f3", STRING());
    return new Shape(schema, (id, random) -> filled(id, 4, column -> {
      // Skewed, so that the first page repeats enough for the writer to keep its dictionary.
      double draw = random.nextDouble();
      return values[(int) (draw * draw * values.length)];
    }));
  }

  static GenericRow filled(long id, int columns, java.util.function.IntFunction<Object> value) {
    GenericRow row = new GenericRow(columns);
    row.setField(0, id);
    for (int column = 1; column < columns; column++) {
      row.setField(column, value.apply(column));
    }
    return row;
  }
}
