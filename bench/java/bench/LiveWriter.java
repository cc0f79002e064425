package bench;

import java.io.*;
import java.util.*;
import java.util.concurrent.*;
import org.apache.paimon.Snapshot;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.*;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.types.RowKind;

/**
 * Usage: LiveWriter WAREHOUSE TABLE KEYS. Creates a table in the shape of `upserts`, and commits upserts, deletes and
 * compactions until its input ends. After each commit it prints what it wrote, and when the commit began and ended.
 */
public final class LiveWriter {
  private static final int BUCKETS = 4;
  /** The long pause lets a reader fill its caches, which the next commit then puts out of date. */
  private static final int[] PAUSES_MS = {100, 200, 1_000};
  private static final int FULL_COMPACTION_EVERY = 7;

  private final Shape shape = Shape.upserts().option("bucket", String.valueOf(BUCKETS))
      .option("write-only", "false").option("parquet.page.size", "16384");
  private final SplittableRandom random = new SplittableRandom(7);
  private final int keys;

  private LiveWriter(int keys) {
    this.keys = keys;
  }

  public static void main(String[] args) throws Exception {
    LiveWriter writer = new LiveWriter(Integer.parseInt(args[2]));
    Runner.catalog(args[0]).createTable(Identifier.create("bench", args[1]), writer.shape.schema().build(), false);
    Future<Integer> end = Executors.newSingleThreadExecutor().submit(() -> System.in.read());
    writer.commitUntil(end, (FileStoreTable) Runner.open(args[0], args[1]));
    System.exit(0);
  }

  private void commitUntil(Future<?> end, FileStoreTable table) throws Exception {
    ObjectMapper json = new ObjectMapper();
    StreamWriteBuilder builder = table.newStreamWriteBuilder();
    try (StreamTableWrite write = builder.newWrite(); StreamTableCommit commit = builder.newCommit()) {
      for (int round = 0; !end.isDone(); round++) {
        Map<Integer, Integer> digests = new HashMap<>();
        for (int key : keysOf(round)) {
          InternalRow row = shape.rows().make(key, random);
          boolean deletes = random.nextInt(5) == 0;
          row.setRowKind(deletes ? RowKind.DELETE : RowKind.INSERT);
          digests.put(key, deletes ? Digest.NO_ROW : Digest.of(row));
          write.write(row);
        }
        boolean compacts = round % FULL_COMPACTION_EVERY == FULL_COMPACTION_EVERY - 1;
        for (int bucket = 0; compacts && bucket < BUCKETS; bucket++) {
          write.compact(BinaryRow.EMPTY_ROW, bucket, true);
        }
        List<CommitMessage> messages = write.prepareCommit(compacts, round);
        double began = System.nanoTime() / 1e6;
        commit.commit(round, messages);
        double ended = System.nanoTime() / 1e6;
        boolean compacted = table.latestSnapshot().orElseThrow().commitKind() == Snapshot.CommitKind.COMPACT;
        System.out.println(json.writeValueAsString(
            Map.of("began", began, "ended", ended, "compacted", compacted, "digests", digests)));
        Thread.sleep(PAUSES_MS[round % PAUSES_MS.length]);
      }
    }
  }

  /** After the first, commits range from a few neighbours, which leave most cached rows valid, to a tenth of all keys. */
  private int[] keysOf(int round) {
    if (round == 0) {
      return java.util.stream.IntStream.range(0, keys).toArray();
    }
    int span = round % 2 == 0 ? keys : 100;
    int first = random.nextInt(keys - span + 1);
    return random.ints(round % 4 == 1 ? 2 : span / 10, first, first + span).toArray();
  }
}
