package interop;

import java.util.List;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.RowType;

/** What differs between Paimon releases: the 1.x side. */
final class Release {
  static SchemaManager schemaManager(Path table) {
    return new SchemaManager(LocalFileIO.create(), table);
  }

  static List<CommitMessage> buildIndex(FileStoreTable table, String type, List<String> columns) {
    throw new UnsupportedOperationException("Paimon 1.3 has no global indexes");
  }

  static List<CommitMessage> compactColumnGroups(FileStoreTable table, boolean blobs) {
    throw new UnsupportedOperationException("Paimon 1.3 cannot compact data-evolution tables");
  }

  static RowType writeType(RowType table, List<String> columns) {
    return table.project(columns);
  }

  static Object blobPlaceholder(DataType type) {
    throw new UnsupportedOperationException("Paimon 1.3 cannot update blobs");
  }

  static JsonNode printNewType(Object value, DataType type) {
    throw new IllegalArgumentException("Unsupported type " + type);
  }

  static Object parseNewType(JsonNode json, DataType type) {
    throw new IllegalArgumentException("Unsupported type " + type);
  }
}
