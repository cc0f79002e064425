package interop;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.paimon.Snapshot;
import org.apache.paimon.manifest.ManifestFile;
import org.apache.paimon.manifest.ManifestList;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.table.source.StreamTableScan;
import org.apache.paimon.table.system.RowTrackingTable;
import org.apache.paimon.table.system.SystemTableLoader;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.JsonSerdeUtil;

/** Reads tables back with Paimon's own readers. */
final class Reads {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  static JsonNode batch(FileStoreTable table, JsonNode request) throws IOException {
    Table view = request.path("rowTracking").asBoolean() ? new RowTrackingTable(table) : table;
    if (request.has("system")) {
      view = Objects.requireNonNull(SystemTableLoader.load(request.get("system").asText(), table), "No such system table");
    }
    ReadBuilder builder = view.newReadBuilder();
    return read(builder, builder.newScan().plan().splits());
  }

  static TableSchema schemaAt(FileStoreTable table, Map<String, String> selectors) {
    Snapshot snapshot =
        selectors.containsKey("scan.snapshot-id")
            ? table.snapshot(Long.parseLong(selectors.get("scan.snapshot-id")))
            : table.tagManager().getOrThrow(selectors.get("scan.tag-name"));
    return table.schemaManager().schema(snapshot.schemaId());
  }

  /**
   * One branch's rows at a snapshot or tag, merged by the options of that time and in the columns of today. The options
   * name columns, so the columns are read under their names of that time, and beside those dropped since.
   */
  static JsonNode underNewestColumns(FileStoreTable table, Map<String, String> selectors) throws IOException {
    TableSchema newest = table.schema();
    TableSchema own = schemaAt(table, selectors);
    Map<Integer, DataField> unmatched = new LinkedHashMap<>();
    own.fields().forEach(field -> unmatched.put(field.id(), field));
    List<DataField> fields = new ArrayList<>();
    for (DataField field : newest.fields()) {
      DataField former = unmatched.remove(field.id());
      fields.add(field.newName(former == null ? "added_" + field.id() : former.name()));
    }
    RowType wanted = new RowType(List.copyOf(fields));
    fields.addAll(unmatched.values());
    Map<String, String> options = new HashMap<>(own.options());
    options.keySet().removeIf(key -> key.matches("scan\\.fallback-branch|file-index\\..*"));
    options.put("path", table.options().get("path"));
    TableSchema schema =
        new TableSchema(newest.id(), fields, newest.highestFieldId(), own.partitionKeys(), own.primaryKeys(), options, null);
    FileStoreTable view = FileStoreTableFactory.create(table.fileIO(), table.location(), schema);
    ReadBuilder builder = view.copyWithoutTimeTravel(selectors).newReadBuilder().withReadType(wanted);
    return read(builder, builder.newScan().plan().splits()).set("fields", fields(table.rowType()));
  }

  /** For each snapshot, the records in the files that its commit added or removed. */
  static JsonNode recordsTouched(FileStoreTable table) throws IOException {
    ObjectNode counts = Json.NODES.objectNode();
    ManifestList lists = table.store().manifestListFactory().create();
    ManifestFile manifests = table.store().manifestFileFactory().create();
    table.snapshotManager().snapshots().forEachRemaining(snapshot -> counts.put(
        Long.toString(snapshot.id()),
        lists.readDeltaManifests(snapshot).stream()
            .flatMap(manifest -> manifests.read(manifest.fileName()).stream())
            .mapToLong(entry -> entry.file().rowCount())
            .sum()));
    return counts;
  }

  /** What a streaming job would see if it started now, one item for each plan, up to the latest snapshot. */
  static JsonNode stream(FileStoreTable table) throws IOException {
    ReadBuilder builder = table.newReadBuilder();
    StreamTableScan scan = builder.newStreamScan();
    long latest = table.snapshotManager().latestSnapshotId();
    ArrayNode plans = Json.NODES.arrayNode();
    Long next = null;
    while (next == null || next <= latest) {
      List<Split> splits = scan.plan().splits();
      if (Objects.equals(next, scan.checkpoint())) {
        break;
      }
      next = scan.checkpoint();
      plans.add(read(builder, splits).put("nextSnapshot", next));
    }
    return plans;
  }

  private static ObjectNode read(ReadBuilder builder, List<Split> splits) throws IOException {
    RowType type = builder.readType();
    ObjectNode result = Json.NODES.objectNode();
    result.set("fields", fields(type));
    ArrayNode rows = result.putArray("rows");
    ArrayNode kinds = result.putArray("kinds");
    for (Split split : splits) {
      builder.newRead().createReader(split).forEachRemaining(row -> {
        rows.add(Values.printRow(row, type));
        kinds.add(row.getRowKind().shortString());
      });
    }
    return result;
  }

  static JsonNode state(FileStoreTable table) throws IOException {
    ObjectNode state = Json.NODES.objectNode();
    state.set("fields", fields(table.rowType()));
    state.set("options", MAPPER.valueToTree(table.options()));
    ArrayNode snapshots = state.putArray("snapshots");
    Long earliest = table.snapshotManager().earliestSnapshotId();
    Long latest = table.snapshotManager().latestSnapshotId();
    for (long id = earliest == null ? 1 : earliest; latest != null && id <= latest; id++) {
      snapshots.add(id);
    }
    ArrayNode tags = state.putArray("tags");
    table.tagManager().allTagNames().forEach(tags::add);
    return state;
  }

  private static JsonNode fields(RowType type) throws IOException {
    return MAPPER.readTree(JsonSerdeUtil.toJson(type)).get("fields");
  }
}
