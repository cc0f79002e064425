package bench;

import static org.apache.paimon.types.DataTypes.*;

import java.util.*;
import org.apache.paimon.data.*;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.*;

/** Tables that give the calling thread much to do. Their rows follow from formulas, which runners/event-loop.ts repeats. */
final class LongWork {
  private static final int NAMES = 200_000;
  private static final int OVERLAPPING_FILES = 12_000;

  private LongWork() {}

  static Shape shape(int buckets, String... primaryKey) {
    Schema.Builder schema = Schema.newBuilder().option("write-only", "true").option("bucket", String.valueOf(buckets))
        .column("id", BIGINT().notNull()).column("name", STRING()).column("part", INT()).primaryKey(primaryKey);
    return new Shape(schema, (id, random) -> row(id));
  }

  private static InternalRow row(long id) {
    return GenericRow.of(id, Shape.lookupKey(id), (int) (id % 3));
  }

  /** Every row, and then every third again, so that reads must merge. */
  static void writeNames(FileStoreTable table) throws Exception {
    for (int stride : new int[] {1, 3}) {
      try (BatchTableWrite write = table.newBatchWriteBuilder().newWrite()) {
        for (long id = 0; id < NAMES; id += stride) {
          write.write(row(id));
        }
        Tables.commit(table, write.prepareCommit());
      }
    }
  }

  /** Each file has a key in the lower half and one in the upper, so all of them overlap. */
  static void writeOverlapping(FileStoreTable table) throws Exception {
    SplittableRandom random = new SplittableRandom(7);
    List<CommitMessage> messages = new ArrayList<>();
    try (StreamTableWrite write = table.newStreamWriteBuilder().newWrite()) {
      for (int file = 0; file < OVERLAPPING_FILES; file++) {
        write.write(row(random.nextLong(NAMES / 2)));
        write.write(row(random.nextLong(NAMES / 2, NAMES)));
        messages.addAll(write.prepareCommit(false, file));
      }
    }
    Tables.commit(table, messages);
  }
}
