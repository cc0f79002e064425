package interop;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.paimon.Snapshot;
import org.apache.paimon.append.dataevolution.DataEvolutionCompactCoordinator;
import org.apache.paimon.append.dataevolution.DataEvolutionCompactTask;
import org.apache.paimon.append.dataevolution.DataEvolutionCompactionCommitPreparation;
import org.apache.paimon.data.BinaryVector;
import org.apache.paimon.data.Blob;
import org.apache.paimon.data.BlobArrayPlaceholder;
import org.apache.paimon.data.BlobMapPlaceholder;
import org.apache.paimon.data.BlobPlaceholder;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.globalindex.GlobalIndexBuilderUtils;
import org.apache.paimon.globalindex.IndexedSplit;
import org.apache.paimon.globalindex.KeySerializer;
import org.apache.paimon.globalindex.ScanResult;
import org.apache.paimon.globalindex.sorted.SortedGlobalIndexScanner;
import org.apache.paimon.globalindex.sorted.SortedGlobalIndexWriter;
import org.apache.paimon.schema.FileSystemSchemaManager;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.SpecialFields;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.EndOfScanException;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.RowType;
import org.apache.paimon.types.VectorType;
import org.apache.paimon.utils.InternalRowUtils;
import org.apache.paimon.utils.Range;

/** What differs between Paimon releases: the 2.x side. */
final class Release {
  static SchemaManager schemaManager(Path table) {
    return new FileSystemSchemaManager(LocalFileIO.create(), table);
  }

  /** Indexes the rows that no index of this type and these columns covers yet. */
  static List<CommitMessage> buildIndex(FileStoreTable table, String type, List<String> columns) throws IOException {
    List<CommitMessage> messages = new ArrayList<>();
    Optional<ScanResult<DataSplit>> scan =
        new SortedGlobalIndexScanner(table, type).withIndexFields(columns).incrementalScan();
    if (scan.isEmpty()) {
      return messages;
    }
    for (var partition : GlobalIndexBuilderUtils.groupSplitsByRange(scan.get().rowRangeIndex(), scan.get().entries()).entrySet()) {
      for (var range : partition.getValue().entrySet()) {
        Iterator<InternalRow> keys = sortedKeys(table, columns, range.getKey(), range.getValue()).iterator();
        messages.addAll(
            new SortedGlobalIndexWriter(table, type)
                .withIndexFields(columns)
                .buildForSinglePartition(range.getKey(), partition.getKey(), keys, scan.get().scanSnapshotId()));
      }
    }
    return messages;
  }

  /** Pairs of a key and a row ID. The key of several columns is a row. */
  private static List<InternalRow> sortedKeys(FileStoreTable table, List<String> columns, Range range, List<Split> splits)
      throws IOException {
    List<String> names = new ArrayList<>(columns);
    names.add("_ROW_ID");
    RowType type = SpecialFields.rowTypeWithRowId(table.rowType()).project(names);
    List<InternalRow> keys = new ArrayList<>();
    // Whole files, because Paimon can loop for ever on a row range of an Avro file.
    List<Split> files = splits.stream().<Split>map(split -> ((IndexedSplit) split).dataSplit()).toList();
    table.newReadBuilder().withReadType(type).newRead().createReader(files).forEachRemaining(row -> {
      long id = row.getLong(columns.size());
      if (id >= range.from && id <= range.to) {
        GenericRow key = new GenericRow(names.size());
        for (int i = 0; i < names.size(); i++) {
          key.setField(i, InternalRowUtils.copy(InternalRowUtils.get(row, i, type.getTypeAt(i)), type.getTypeAt(i)));
        }
        keys.add(key);
      }
    });
    // The sort is stable, so the first column, sorted last, decides.
    for (int i = names.size() - 1; i >= 0; i--) {
      int column = i;
      Comparator<Object> order = Comparator.nullsFirst(KeySerializer.create(type.getTypeAt(i)).createComparator());
      keys.sort(Comparator.comparing(key -> ((GenericRow) key).getField(column), order));
    }
    int rowId = columns.size();
    return rowId == 1 ? keys : keys.stream().<InternalRow>map(key -> GenericRow.of(key, key.getLong(rowId))).toList();
  }

  static List<CommitMessage> compactColumnGroups(FileStoreTable opened, boolean blobs) throws Exception {
    FileStoreTable table = opened.copy(Map.of("compaction.min.file-num", "2"));
    Snapshot snapshot = table.snapshotManager().latestSnapshot();
    DataEvolutionCompactCoordinator coordinator = new DataEvolutionCompactCoordinator(table, blobs, false, snapshot);
    List<CommitMessage> messages = new ArrayList<>();
    try {
      while (true) {
        for (DataEvolutionCompactTask task : coordinator.plan()) {
          messages.add(task.doCompact(table, "interop"));
        }
      }
    } catch (EndOfScanException planned) {
      messages.addAll(new DataEvolutionCompactionCommitPreparation(table, snapshot).prepare(messages));
      return messages;
    }
  }

  static RowType writeType(RowType table, List<String> columns) {
    return table.projectByPaths(columns);
  }

  static Object blobPlaceholder(DataType type) {
    return switch (type.getTypeRoot()) {
      case ARRAY -> BlobArrayPlaceholder.INSTANCE;
      case MAP -> BlobMapPlaceholder.INSTANCE;
      default -> BlobPlaceholder.INSTANCE;
    };
  }

  static JsonNode printNewType(Object value, DataType type) {
    return switch (type.getTypeRoot()) {
      case BLOB -> Json.NODES.textNode(HexFormat.of().formatHex(((Blob) value).toData()));
      case VECTOR -> Values.printArray((InternalArray) value, ((VectorType) type).getElementType());
      default -> throw new IllegalArgumentException("Unsupported type " + type);
    };
  }

  static Object parseNewType(JsonNode json, DataType type) {
    return switch (type.getTypeRoot()) {
      case BLOB -> parseBlob(json.asText());
      case VECTOR -> {
        DataType element = ((VectorType) type).getElementType();
        yield BinaryVector.fromInternalArray(Values.parseArray(json, element), element);
      }
      default -> throw new IllegalArgumentException("Unsupported type " + type);
    };
  }

  private static Blob parseBlob(String text) {
    String[] parts = text.split(" ", 3);
    return parts.length == 1
        ? Blob.fromData(HexFormat.of().parseHex(text))
        : Blob.fromFile(LocalFileIO.create(), parts[2], Long.parseLong(parts[0]), Long.parseLong(parts[1]));
  }
}
