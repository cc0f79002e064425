package bench;

import static org.apache.paimon.types.DataTypes.*;

import java.util.SplittableRandom;
import org.apache.paimon.data.*;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.*;

/** A partial-update table that nobody compacts: each commit is a sorted run of its own, over the whole range of keys. */
final class Uncompacted {
  private static final int COLUMNS = 20;
  private static final int COMMITS = 300;
  private static final int KEYS = 134_000;
  private static final int STRIDE = 100;

  private Uncompacted() {}

  static Shape shape() {
    Schema.Builder schema = Schema.newBuilder().column("id", BIGINT().notNull()).primaryKey("id")
        .option("write-only", "true").option("bucket", "1").option("merge-engine", "partial-update");
    for (int column = 1; column <= COLUMNS; column++) {
      schema.column("f" + column, STRING());
    }
    return new Shape(schema, (id, random) -> {
      GenericRow row = new GenericRow(1 + COLUMNS);
      row.setField(0, id);
      for (int column = 1; column <= COLUMNS; column++) {
        row.setField(column, random.nextInt(10) == 0 ? null : link(column, random));
      }
      return row;
    });
  }

  /** Too varied for a dictionary, and yet zstd shrinks it to about an eighth. */
  private static BinaryString link(int column, SplittableRandom random) {
    return BinaryString.fromString(
        "https://shop.example/catalogue/department-" + column + "/items/" + random.nextLong(10_000_000_000L));
  }

  static void write(FileStoreTable table) throws Exception {
    Shape.RowMaker rows = shape().rows();
    SplittableRandom random = new SplittableRandom(7);
    StreamWriteBuilder builder = table.newStreamWriteBuilder();
    try (StreamTableWrite write = builder.newWrite(); StreamTableCommit commit = builder.newCommit()) {
      for (int round = 0; round < COMMITS; round++) {
        for (long id = 0; id < KEYS; id += STRIDE) {
          write.write(rows.make(id + random.nextInt(STRIDE), random));
        }
        commit.commit(round, write.prepareCommit(false, round));
      }
    }
  }
}
