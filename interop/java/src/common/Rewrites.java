package interop;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BooleanSupplier;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.reader.RecordReaderIterator;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.utils.InternalRowPartitionComputer;

/** Commits that take files away, and write again the rows that stay. */
final class Rewrites {
  /** INSERT OVERWRITE t SELECT * FROM t, which is how a table is rescaled. */
  static void rewriteTable(FileStoreTable table, JsonNode request) throws Exception {
    ObjectNode write = request.deepCopy();
    write.set("rows", Reads.batch(table, request).get("rows"));
    write.putObject("overwrite");
    Writes.write(table.copy(Map.of("dynamic-partition-overwrite", "false")), write);
  }

  /** Spark's DELETE on an append table without deletion vectors. */
  static void rewriteFiles(FileStoreTable opened, JsonNode request) throws Exception {
    FileStoreTable table = opened.copy(Map.of("source.split.target-size", "1 b", "write-only", "true"));
    Random random = new Random(request.get("seed").asLong());
    double fraction = request.get("fraction").asDouble();
    List<DataSplit> splits = new ArrayList<>(table.newSnapshotReader().read().dataSplits());
    splits.removeIf(split -> random.nextInt(3) == 0);
    List<CommitMessage> messages = new ArrayList<>(copy(table, splits, table, () -> random.nextDouble() >= fraction));
    for (DataSplit split : splits) {
      DataIncrement removed = new DataIncrement(List.of(), split.dataFiles(), List.of());
      messages.add(message(split, removed, CompactIncrement.emptyIncrement()));
    }
    Writes.commit(table, messages);
  }

  /** Flink's compaction of postponed buckets: a commit of the kind COMPACT that brings new rows. */
  static void placePostponed(FileStoreTable table, JsonNode request) throws Exception {
    List<DataSplit> splits = table.newSnapshotReader().withBucket(BucketMode.POSTPONE_BUCKET).read().dataSplits();
    FileStoreTable target = Writes.withBuckets(table, request.get("buckets").asInt()).copy(Map.of("write-only", "true"));
    List<CommitMessage> messages = new ArrayList<>();
    for (CommitMessage message : copy(table, splits, target, () -> true)) {
      CommitMessageImpl written = (CommitMessageImpl) message;
      DataIncrement files = written.newFilesIncrement();
      CompactIncrement placed = new CompactIncrement(List.of(), files.newFiles(), files.changelogFiles());
      messages.add(
          new CommitMessageImpl(
              written.partition(), written.bucket(), written.totalBuckets(), DataIncrement.emptyIncrement(), placed));
    }
    for (DataSplit split : splits) {
      CompactIncrement removed = new CompactIncrement(split.dataFiles(), List.of(), List.of());
      messages.add(message(split, DataIncrement.emptyIncrement(), removed));
    }
    Writes.commit(table, messages);
  }

  static void dropPartition(FileStoreTable table, JsonNode request) throws Exception {
    List<BinaryRow> partitions = table.newSnapshotReader().partitions();
    if (partitions.isEmpty()) {
      return;
    }
    InternalRowPartitionComputer names =
        new InternalRowPartitionComputer(
            table.coreOptions().partitionDefaultName(),
            table.schema().logicalPartitionType(),
            table.partitionKeys().toArray(String[]::new),
            false);
    BinaryRow partition = partitions.get(request.get("index").asInt() % partitions.size());
    try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
      commit.truncatePartitions(List.of(names.generatePartValues(partition)));
    }
  }

  private static List<CommitMessage> copy(
      FileStoreTable source, List<DataSplit> splits, FileStoreTable target, BooleanSupplier keeps) throws Exception {
    try (IOManager spill = Writes.spillSpace();
        BatchTableWrite write = target.newBatchWriteBuilder().newWrite()) {
      write.withIOManager(spill);
      for (DataSplit split : splits) {
        try (RecordReaderIterator<InternalRow> rows = new RecordReaderIterator<>(source.newRead().createReader(split))) {
          while (rows.hasNext()) {
            InternalRow row = rows.next();
            if (keeps.getAsBoolean()) {
              write.write(row);
            }
          }
        }
      }
      return write.prepareCommit();
    }
  }

  private static CommitMessage message(DataSplit split, DataIncrement data, CompactIncrement compaction) {
    return new CommitMessageImpl(split.partition(), split.bucket(), split.totalBuckets(), data, compaction);
  }
}
