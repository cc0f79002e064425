package bench;

import java.util.*;
import org.apache.paimon.data.*;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.io.*;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.stats.SimpleStats;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.types.RowType;

/**
 * A table of manifests only, with the columns of `upserts`: 300,000 files in 30 commits, and then a commit of one more.
 * With a primary key, the files are compacted ones, dealt to the buckets in turn.
 */
final class ManyFiles {
  private static final int FILES = 300_000;
  private static final int FILES_PER_COMMIT = 10_000;
  private static final int BUCKETS = 64;
  private static final int TOP_LEVEL = 5;
  private static final long FILE_ROWS = 1_000;
  private static final int QUANTITY = 3;

  private final FileStoreTable table;
  private final boolean isKeyed;
  private final InternalRowSerializer values;
  private final Shape.RowMaker rows = Shape.upserts().rows();
  private final SplittableRandom random = new SplittableRandom(7);

  ManyFiles(FileStoreTable table) {
    RowType type = table.rowType();
    this.table = table;
    this.isKeyed = !table.primaryKeys().isEmpty();
    this.values = new InternalRowSerializer(type);
  }

  static Shape shape(boolean isKeyed) {
    Shape shape = Shape.upserts().option("bucket", isKeyed ? String.valueOf(BUCKETS) : "-1");
    if (!isKeyed) {
      shape.schema().primaryKey(List.of());
    }
    return shape;
  }

  void write() throws Exception {
    for (int first = 0; first <= FILES; first += FILES_PER_COMMIT) {
      commit(first, Math.min(first + FILES_PER_COMMIT, FILES + 1));
    }
  }

  private void commit(int first, int end) throws Exception {
    Map<Integer, List<DataFileMeta>> byBucket = new TreeMap<>();
    for (int number = first; number < end; number++) {
      byBucket.computeIfAbsent(isKeyed ? number % BUCKETS : 0, bucket -> new ArrayList<>()).add(file(number));
    }
    List<CommitMessage> messages = new ArrayList<>();
    byBucket.forEach((bucket, files) -> messages.add(new CommitMessageImpl(BinaryRow.EMPTY_ROW, bucket,
        isKeyed ? BUCKETS : -1, new DataIncrement(files, List.of(), List.of()), CompactIncrement.emptyIncrement())));
    try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
      commit.commit(messages);
    }
  }

  /** The runners read the file's number from its name. */
  private DataFileMeta file(int number) {
    String name = "data-group" + number + "-" + new UUID(random.nextLong(), random.nextLong()) + ".parquet";
    long least = number * FILE_ROWS;
    long greatest = least + FILE_ROWS - 1;
    // The same formula as in workloads/memory.ts. Neighbouring files lie in bands far apart.
    int band = (int) (number * 7_919L % 1_000);
    Long[] nullCounts = new Long[table.rowType().getFieldCount()];
    Arrays.fill(nullCounts, 0L);
    SimpleStats stats = new SimpleStats(
        bound(least, band * 100, "a"), bound(greatest, band * 100 + 99, "z"), BinaryArray.fromLongArray(nullCounts));
    if (!isKeyed) {
      return DataFileMeta.forAppend(
          name, 1 << 20, FILE_ROWS, stats, least, greatest, 0, List.of(), null, FileSource.APPEND, null, null, null, null);
    }
    SimpleStats keyStats = new SimpleStats(key(least), key(greatest), BinaryArray.fromLongArray(new Long[] {0L}));
    return DataFileMeta.create(name, 1 << 20, FILE_ROWS, key(least), key(greatest), keyStats, stats, least, greatest, 0,
        TOP_LEVEL, 0L, null, FileSource.COMPACT, null, null, null);
  }

  private BinaryRow bound(long id, int quantity, String initial) {
    GenericRow row = (GenericRow) rows.make(id, random);
    row.setField(QUANTITY, quantity);
    row.setField(row.getFieldCount() - 1, BinaryString.fromString(initial + Text.of(random, 15)));
    return values.toBinaryRow(row).copy();
  }

  private static BinaryRow key(long id) {
    BinaryRow row = new BinaryRow(1);
    BinaryRowWriter writer = new BinaryRowWriter(row);
    writer.writeLong(0, id);
    writer.complete();
    return row;
  }
}
