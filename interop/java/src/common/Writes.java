package interop;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;

/** Writes rows, one commit a request. */
final class Writes {
  private static final int DYNAMIC_BUCKETS = 3;

  static void write(FileStoreTable opened, JsonNode request) throws Exception {
    FileStoreTable table = request.has("buckets") ? withBuckets(opened, request.get("buckets").asInt()) : opened;
    BatchWriteBuilder builder = table.newBatchWriteBuilder();
    if (request.has("overwrite")) {
      builder.withOverwrite(Json.stringMap(request.get("overwrite")));
    }
    try (IOManager spill = spillSpace();
        BatchTableWrite write = builder.newWrite();
        BatchTableCommit commit = builder.newCommit()) {
      write.withIOManager(spill);
      RowType type = table.rowType();
      if (request.has("columns")) {
        type = Release.writeType(type, Json.strings(request.get("columns")));
        write.withWriteType(type);
      }
      writeRows(table, write, type, request);
      commit.commit(write.prepareCommit());
    }
  }

  private static void writeRows(FileStoreTable table, BatchTableWrite write, RowType type, JsonNode request)
      throws Exception {
    boolean dynamic = !table.primaryKeys().isEmpty() && table.coreOptions().bucket() == -1;
    JsonNode rows = request.get("rows");
    for (int i = 0; i < rows.size(); i++) {
      GenericRow row = Values.parseRow(rows.get(i), type);
      row.setRowKind(RowKind.fromShortString(request.path("kinds").path(i).asText("+I")));
      if (dynamic) {
        write.write(row, dynamicBucket(table, rows.get(i), request.path("dynamicBuckets").asInt(DYNAMIC_BUCKETS)));
      } else {
        write.write(row);
      }
    }
  }

  /** Engines choose dynamic buckets themselves; any choice that keeps a key in one bucket is valid. */
  private static int dynamicBucket(FileStoreTable table, JsonNode row, int buckets) {
    int firstKey = table.rowType().getFieldIndex(table.schema().trimmedPrimaryKeys().get(0));
    return Math.floorMod(row.get(firstKey).asText().hashCode(), buckets);
  }

  /** The view through which engines move a postponed table's rows into real buckets. */
  static FileStoreTable withBuckets(FileStoreTable table, int buckets) {
    Map<String, String> options = new HashMap<>(table.options());
    options.put("bucket", Integer.toString(buckets));
    return table.copy(table.schema().copy(options));
  }

  static void commit(FileStoreTable table, List<CommitMessage> messages) throws Exception {
    try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
      commit.commit(messages);
    }
  }

  static IOManager spillSpace() {
    return IOManager.create(System.getProperty("java.io.tmpdir"));
  }
}
