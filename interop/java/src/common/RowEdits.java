package interop;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.deletionvectors.Bitmap64DeletionVector;
import org.apache.paimon.deletionvectors.BitmapDeletionVector;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.deletionvectors.append.BaseAppendDeleteFileMaintainer;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.operation.AbstractFileStoreWrite;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.RecordWriter;

/** Edits append tables in place, as Spark's DELETE and MERGE INTO do. */
final class RowEdits {
  static void deletePositions(FileStoreTable table, JsonNode request) throws Exception {
    Random random = new Random(request.get("seed").asLong());
    List<CommitMessage> messages = new ArrayList<>();
    Map<BinaryRow, List<ManifestEntry>> partitions = new LinkedHashMap<>();
    for (ManifestEntry entry : anchors(table)) {
      partitions.computeIfAbsent(entry.partition(), partition -> new ArrayList<>()).add(entry);
    }
    for (List<ManifestEntry> entries : partitions.values()) {
      messages.add(deleteInPartition(table, entries, request.get("fraction").asDouble(), random));
    }
    Writes.commit(table, messages);
  }

  private static CommitMessage deleteInPartition(
      FileStoreTable table, List<ManifestEntry> entries, double fraction, Random random) {
    BinaryRow partition = entries.get(0).partition();
    BaseAppendDeleteFileMaintainer maintainer =
        BaseAppendDeleteFileMaintainer.forUnawareAppend(
            table.store().newIndexFileHandler(), table.snapshotManager().latestSnapshot(), partition);
    for (ManifestEntry entry : entries) {
      DeletionVector vector =
          table.coreOptions().deletionVectorBitmap64() ? new Bitmap64DeletionVector() : new BitmapDeletionVector();
      for (long position = 0; position < entry.file().rowCount(); position++) {
        if (random.nextDouble() < fraction) {
          vector.delete(position);
        }
      }
      if (!vector.isEmpty()) {
        maintainer.notifyNewDeletionVector(entry.file().fileName(), vector);
      }
    }
    List<IndexFileMeta> added = new ArrayList<>();
    List<IndexFileMeta> removed = new ArrayList<>();
    maintainer.persist().forEach(entry -> (entry.kind() == FileKind.ADD ? added : removed).add(entry.indexFile()));
    return message(partition, new DataIncrement(List.of(), List.of(), List.of(), added, removed));
  }

  static void updateColumns(FileStoreTable opened, JsonNode request) throws Exception {
    // A row range must be rewritten as one file.
    FileStoreTable table = opened.copy(Map.of("target-file-size", "1 gb", "target-file-row-num", Long.toString(Long.MAX_VALUE)));
    RowType type = Release.writeType(table.rowType(), Json.strings(request.get("columns")));
    List<ManifestEntry> groups = anchors(table);
    List<CommitMessage> messages = new ArrayList<>();
    for (int i = request.path("first").asInt(0); i < groups.size(); i += request.path("every").asInt(1)) {
      messages.add(rewrite(table, groups.get(i), type, request.get("rows")));
    }
    Writes.commit(table, messages);
  }

  @SuppressWarnings("unchecked")
  private static CommitMessage rewrite(FileStoreTable table, ManifestEntry group, RowType type, JsonNode rows)
      throws Exception {
    long firstRowId = group.file().firstRowId();
    try (TableWriteImpl<?> write = table.newWrite("interop")) {
      write.withWriteType(type);
      RecordWriter<InternalRow> writer =
          ((AbstractFileStoreWrite<InternalRow>) write.getWrite()).createWriterContainer(group.partition(), 0).writer;
      for (long i = 0; i < group.file().rowCount(); i++) {
        writer.write(Values.parseRow(rows.get((int) ((firstRowId + i) % rows.size())), type));
      }
      List<DataFileMeta> files = new ArrayList<>();
      // Blob and vector files roll by themselves, so each list of columns counts its own rows.
      Map<List<String>, Long> written = new HashMap<>();
      for (DataFileMeta file : writer.prepareCommit(false).newFilesIncrement().newFiles()) {
        long end = written.merge(file.writeCols(), file.rowCount(), Long::sum);
        files.add(file.assignFirstRowId(firstRowId + end - file.rowCount()));
      }
      writer.close();
      return message(group.partition(), new DataIncrement(files, List.of(), List.of()));
    }
  }

  /** Every live file, or with data evolution the oldest ordinary file of each row range. */
  private static List<ManifestEntry> anchors(FileStoreTable table) {
    List<ManifestEntry> entries = new ArrayList<>(table.store().newScan().plan().files());
    if (!table.coreOptions().dataEvolutionEnabled()) {
      return entries;
    }
    entries.removeIf(entry -> entry.file().fileName().matches(".*\\.(blob|vector\\.\\w+)"));
    entries.sort(
        Comparator.comparingLong((ManifestEntry entry) -> entry.file().maxSequenceNumber())
            .thenComparing(entry -> entry.file().fileName()));
    Map<Long, ManifestEntry> oldest = new TreeMap<>();
    entries.forEach(entry -> oldest.putIfAbsent(entry.file().firstRowId(), entry));
    return new ArrayList<>(oldest.values());
  }

  private static CommitMessage message(BinaryRow partition, DataIncrement increment) {
    return new CommitMessageImpl(partition, 0, null, increment, CompactIncrement.emptyIncrement());
  }
}
