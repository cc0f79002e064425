package bench;

import static org.apache.paimon.types.DataTypes.*;

import java.util.SplittableRandom;
import org.apache.paimon.data.*;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.types.DataType;

/**
 * The shapes of the held-out tables. They are of the same kinds as those of Shape, with other columns, null rates,
 * texts, pages and row groups. They show whether a gain is general, so never profile or tune on them.
 */
final class HeldOut {
  static final long SEED = 20_231;
  private static final long EPOCH_MILLIS = 1_600_000_000_000L;
  private static final int CLUSTERED_PROBE = 2_000;
  private static final int SCATTERED_PROBE = 2_001;
  private static final Text PROSE = Text.skewed(SEED, 20_000);
  private static final BinaryString[] STATUSES = Text.labels("state ", 5);
  private static final BinaryString[] CITIES = Text.labels("Town No. ", 3_000);

  private HeldOut() {}

  /** Mostly numbers and short texts. */
  static Shape orders(int pageKib) {
    Schema.Builder schema = Shape.withId()
        .column("placed", TIMESTAMP(6)).column("account", BIGINT()).column("region", INT())
        .column("status", STRING()).column("sku", STRING()).column("city", STRING()).column("items", SMALLINT())
        .column("weight", FLOAT()).column("latitude", DOUBLE()).column("longitude", DOUBLE())
        .column("total", DECIMAL(18, 2)).column("tax", DECIMAL(9, 2)).column("gift", BOOLEAN())
        .column("shipped", DATE()).column("note", STRING());
    return paged(pageKib, 50_000, 16, new Shape(schema, (id, random) -> GenericRow.of(
        id,
        Timestamp.fromEpochMillis(EPOCH_MILLIS + id * 40 + random.nextInt(60_000)),
        random.nextLong(600_000),
        random.nextInt(50),
        skewed(STATUSES, random),
        BinaryString.fromString(Long.toString(random.nextLong(1L << random.nextInt(30, 60)), 36)),
        orNull(30, random, skewed(CITIES, random)),
        (short) (1 + random.nextInt(12)),
        orNull(2, random, (float) random.nextDouble(30)),
        random.nextInt(-90_000, 90_000) / 1e3,
        orNull(15, random, random.nextDouble(-180, 180)),
        Decimal.fromUnscaledLong(random.nextLong(50_000_000), 18, 2),
        Decimal.fromUnscaledLong(random.nextLong(2_500), 9, 2),
        orNull(40, random, random.nextInt(8) == 0),
        orNull(8, random, 18_500 + (int) (id / 20_000) + random.nextInt(7)),
        orNull(50, random, PROSE.draw(random, random.nextInt(60))))));
  }

  /** One long text of very uneven length. */
  static Shape articles() {
    Schema.Builder schema = Shape.withId().column("probe", INT()).column("score", DOUBLE()).column("views", BIGINT())
        .column("title", STRING()).column("body", STRING());
    return paged(2_048, 20_000, 24, new Shape(schema, (id, random) -> GenericRow.of(
        id,
        probe(id, random),
        orNull(10, random, random.nextDouble(5)),
        random.nextLong(1L << random.nextInt(4, 31)),
        PROSE.draw(random, random.nextInt(20, 80)),
        orNull(3, random, PROSE.draw(random, random.nextInt(200, 1_800))))));
  }

  /** Both sought values lie inside every page's bounds, so statistics prune nothing. */
  private static int probe(long id, SplittableRandom random) {
    long cluster = id / 40_000;
    long clusterStart = cluster * 40_000 + new SplittableRandom(SEED + cluster).nextInt(39_000);
    if (id >= clusterStart && id < clusterStart + 120) {
      return CLUSTERED_PROBE;
    }
    if (random.nextInt(500) == 0) {
      return SCATTERED_PROBE;
    }
    int other = random.nextInt(4_998);
    return other < CLUSTERED_PROBE ? other : other + 2;
  }

  static Shape accounts() {
    Schema.Builder schema = Shape.withId().column("status", STRING()).column("city", STRING())
        .column("balance", DECIMAL(18, 2)).column("visits", BIGINT()).column("rating", FLOAT())
        .column("verified", BOOLEAN()).column("joined", DATE()).column("name", STRING())
        .primaryKey("id").option("bucket", "6");
    return paged(128, 20_000, 8, new Shape(schema, (id, random) -> GenericRow.of(
        id,
        skewed(STATUSES, random),
        orNull(20, random, skewed(CITIES, random)),
        Decimal.fromUnscaledLong(random.nextLong(90_000_000), 18, 2),
        random.nextLong(5_000),
        orNull(35, random, (float) random.nextDouble(5)),
        random.nextBoolean(),
        15_000 + random.nextInt(5_000),
        PROSE.draw(random, random.nextInt(6, 25)))));
  }

  static Shape readings() {
    Schema.Builder schema = Shape.withId().column("taken", TIMESTAMP(3)).column("sensor", INT())
        .column("status", STRING()).column("level", FLOAT());
    return new Shape(schema, (id, random) -> GenericRow.of(
        id,
        Timestamp.fromEpochMillis(EPOCH_MILLIS + id * 1_000),
        random.nextInt(40),
        skewed(STATUSES, random),
        orNull(5, random, (float) random.nextDouble(100))));
  }

  /** `id`, then `f1`, `f2`, …, whose types go round. */
  static Shape features(int columns) {
    DataType[] types = {INT(), DOUBLE(), STRING(), BIGINT()};
    Schema.Builder schema = Shape.withId();
    for (int i = 1; i < columns; i++) {
      schema.column("f" + i, types[i % types.length]);
    }
    return paged(64, 20_000, 128, new Shape(schema, (id, random) -> Shape.filled(id, columns, column ->
        orNull(column % 7 * 5, random, switch (column % types.length) {
          case 0 -> (Object) random.nextInt(100);
          case 1 -> (Object) (random.nextInt(400) / 4.0);
          case 2 -> skewed(STATUSES, random);
          default -> (Object) random.nextLong(3_000);
        }))));
  }

  /** From one value in 10 to one in 200. */
  static Shape sparse() {
    int[] rarity = {0, 10, 200, 25, 100, 12, 40, 150, 20};
    DataType[] types = {DATE(), INT(), DOUBLE(), STRING()};
    Schema.Builder schema = Shape.withId();
    for (int i = 1; i < rarity.length; i++) {
      schema.column("f" + i, types[i % types.length]);
    }
    return paged(512, 100_000, 128, new Shape(schema, (id, random) -> Shape.filled(id, rarity.length, column -> {
      if (random.nextInt(rarity[column]) != 0) {
        return null;
      }
      return switch (column % types.length) {
        case 2 -> (Object) random.nextDouble(1e6);
        case 3 -> PROSE.draw(random, random.nextInt(4, 50));
        default -> (Object) random.nextInt(20_000);
      };
    })));
  }

  static Shape categories() {
    BinaryString[][] values = {
      Text.labels("c", 12), Text.labels("department of ", 900),
      Text.labels("https://example.com/catalogue/page/", 15_000), Text.labels("u", 120_000)};
    Schema.Builder schema = Shape.withId().option("parquet.dictionary.page.size", String.valueOf(8 << 20));
    for (int i = 1; i <= values.length; i++) {
      schema.column("f" + i, STRING());
    }
    return paged(8_192, 400_000, 128, new Shape(schema, (id, random) -> Shape.filled(id, values.length + 1, column ->
        orNull(column == 2 ? 10 : 0, random, skewed(values[column - 1], random)))));
  }

  private static Shape paged(int pageKib, int pageRows, int rowGroupMib, Shape shape) {
    return shape.option("parquet.page.size", String.valueOf(pageKib << 10))
        .option("parquet.page.row.count.limit", String.valueOf(pageRows))
        .option("parquet.block.size", String.valueOf(rowGroupMib << 20));
  }

  private static Object orNull(int percent, SplittableRandom random, Object value) {
    return random.nextInt(100) < percent ? null : value;
  }

  private static BinaryString skewed(BinaryString[] values, SplittableRandom random) {
    double draw = random.nextDouble();
    return values[(int) (draw * draw * draw * values.length)];
  }
}
