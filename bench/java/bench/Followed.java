package bench;

import java.nio.file.*;
import java.util.*;
import java.util.stream.Stream;
import org.apache.paimon.CoreOptions.MergeEngine;
import org.apache.paimon.data.*;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.RowKind;

/**
 * Adds small commits to a table in the shape of `upserts`. In the table's folder, `commits.json` says what each did to
 * each key, in the form that src/workloads/follow.ts reads.
 */
final class Followed {
  private static final int COMMITS = 20;
  private static final int ROWS = 1_000;
  private static final int QUANTITY = 3;

  private record Version(int digest, int quantity) {}

  private final FileStoreTable table;
  private final SplittableRandom random = new SplittableRandom(11);
  private final List<Map<String, Object>> commits = new ArrayList<>();

  Followed(FileStoreTable table) {
    this.table = table;
  }

  static Shape sums() {
    return Shape.upserts().option("merge-engine", "aggregation").option("fields.quantity.aggregate-function", "sum")
        .option("aggregation.remove-record-on-delete", "true");
  }

  /** Only data files are linked, since a writer changes the snapshot hints in place. */
  static void copy(FileStoreTable source, String name) throws Exception {
    Path from = folderOf(source);
    try (Stream<Path> paths = Files.walk(from)) {
      for (Path path : paths.toList()) {
        Path to = from.resolveSibling(name).resolve(from.relativize(path));
        if (path.toString().endsWith(".parquet")) {
          Files.createLink(to, path);
        } else {
          Files.copy(path, to);
        }
      }
    }
  }

  /** Of a commit's rows, eight in ten update a key, one deletes a key, and one is new. No key comes twice. */
  Followed commitChanges(long keys) throws Exception {
    long[] ids = random.longs(0, keys).distinct().limit(COMMITS * ROWS).toArray();
    Map<Long, Version> current = versionsOf(ids);
    boolean sums = table.coreOptions().mergeEngine() == MergeEngine.AGGREGATE;
    Shape shape = Shape.upserts();
    for (int commit = 0; commit < COMMITS; commit++) {
      List<Map<String, Object>> changes = new ArrayList<>();
      try (BatchTableWrite write = table.newBatchWriteBuilder().newWrite()) {
        for (int i = 0; i < ROWS; i++) {
          long id = ids[commit * ROWS + i] + (i % 10 == 0 ? keys : 0);
          boolean deletes = i % 10 == 1;
          GenericRow row = (GenericRow) shape.rows().make(id, random);
          row.setRowKind(deletes ? RowKind.DELETE : RowKind.INSERT);
          write.write(row);
          Version before = current.get(id);
          if (sums && before != null) {
            row.setField(QUANTITY, row.getInt(QUANTITY) + before.quantity());
          }
          Map<String, Object> change = new HashMap<>(Map.of("key", id));
          change.put("before", json(before));
          change.put("after", deletes ? null : json(versionOf(row)));
          changes.add(change);
        }
        Tables.commit(table, write.prepareCommit());
      }
      note(changes);
    }
    return this;
  }

  /** A full compaction of each bucket, in a commit of its own. */
  Followed compactBuckets() throws Exception {
    for (int bucket = 0; bucket < table.coreOptions().bucket(); bucket++) {
      try (BatchTableWrite write = table.copy(Map.of("write-only", "false")).newBatchWriteBuilder().newWrite()) {
        write.compact(BinaryRow.EMPTY_ROW, bucket, true);
        Tables.commit(table, write.prepareCommit());
      }
      note(List.of());
    }
    return this;
  }

  void save() throws Exception {
    new ObjectMapper().writeValue(folderOf(table).resolve("commits.json").toFile(), commits);
  }

  private void note(List<Map<String, Object>> changes) {
    commits.add(Map.of("snapshot", table.snapshotManager().latestSnapshotId(), "changes", changes));
  }

  private Map<Long, Version> versionsOf(long[] ids) throws Exception {
    Map<Long, Version> versions = new HashMap<>();
    Arrays.stream(ids).forEach(id -> versions.put(id, null));
    ReadBuilder builder = table.newReadBuilder();
    builder.newRead().createReader(builder.newScan().plan()).forEachRemaining(row -> {
      if (versions.containsKey(row.getLong(0))) {
        versions.put(row.getLong(0), versionOf(row));
      }
    });
    return versions;
  }

  private static Version versionOf(InternalRow row) {
    return new Version(Digest.of(row), row.getInt(QUANTITY));
  }

  private static Map<String, Integer> json(Version version) {
    return version == null ? null : Map.of("digest", version.digest(), "quantity", version.quantity());
  }

  private static Path folderOf(FileStoreTable table) {
    return Path.of(table.location().toUri().getPath());
  }
}
