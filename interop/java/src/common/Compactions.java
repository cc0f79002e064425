package interop;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.paimon.append.AppendCompactCoordinator;
import org.apache.paimon.append.AppendCompactTask;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.manifest.BucketEntry;
import org.apache.paimon.operation.BaseAppendFileStoreWrite;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.SpecialFields;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.source.EndOfScanException;

/** Compacts each kind of table the way its engines do. */
final class Compactions {
  static void compact(FileStoreTable opened, JsonNode request) throws Exception {
    FileStoreTable table = opened.copy(Map.of("write-only", "false"));
    if (table.coreOptions().dataEvolutionEnabled()) {
      Writes.commit(table, Release.compactColumnGroups(table, request.path("blobs").asBoolean()));
    } else if (table.bucketMode() == BucketMode.BUCKET_UNAWARE) {
      compactUnaware(table.copy(Map.of("compaction.min.file-num", "2")));
    } else {
      compactBuckets(table, request.path("full").asBoolean(true));
    }
  }

  private static void compactUnaware(FileStoreTable table) throws Exception {
    List<CommitMessage> messages = new ArrayList<>();
    BaseAppendFileStoreWrite write = (BaseAppendFileStoreWrite) table.store().newWrite("interop");
    if (table.coreOptions().rowTrackingEnabled()) {
      // Or the rewritten files would lose their row IDs.
      write.withWriteType(SpecialFields.rowTypeWithRowTracking(table.rowType()));
    }
    try {
      for (AppendCompactTask task : new AppendCompactCoordinator(table, false).run()) {
        messages.add(task.doCompact(table, write));
      }
    } catch (EndOfScanException nothingToCompact) {
      return;
    } finally {
      write.close();
    }
    Writes.commit(table, messages);
  }

  private static void compactBuckets(FileStoreTable table, boolean full) throws Exception {
    try (IOManager spill = Writes.spillSpace();
        BatchTableWrite write = table.newBatchWriteBuilder().newWrite()) {
      write.withIOManager(spill);
      for (BucketEntry entry : table.newSnapshotReader().bucketEntries()) {
        if (entry.bucket() >= 0) {
          write.compact(entry.partition(), entry.bucket(), full);
        }
      }
      Writes.commit(table, write.prepareCommit());
    }
  }
}
