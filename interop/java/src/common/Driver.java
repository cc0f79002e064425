package interop;

import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.paimon.consumer.Consumer;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;

/** Answers one JSON request a line. The requests are described in steps.ts. */
public final class Driver {
  public static void main(String[] args) throws IOException {
    PrintStream replies = new PrintStream(new FileOutputStream(FileDescriptor.out), false, StandardCharsets.UTF_8);
    // A library that prints must not break the protocol.
    System.setOut(System.err);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    ObjectMapper mapper = new ObjectMapper();
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      ObjectNode reply = mapper.createObjectNode();
      try {
        reply.set("result", answer(mapper.readTree(line)));
      } catch (Throwable failure) {
        StringWriter trace = new StringWriter();
        failure.printStackTrace(new PrintWriter(trace));
        reply.put("error", trace.toString());
      }
      replies.println(mapper.writeValueAsString(reply));
      replies.flush();
    }
    // Paimon's pools hold threads that would keep the JVM alive.
    System.exit(0);
  }

  private static JsonNode answer(JsonNode request) throws Exception {
    String op = request.get("op").asText();
    if (op.equals("create")) {
      Schemas.create(request);
      return Reads.state(open(request));
    }
    if (op.equals("names")) {
      return Catalogs.names(request);
    }
    if (op.equals("rename")) {
      return Reads.state(Catalogs.rename(request));
    }
    FileStoreTable table = open(request);
    switch (op) {
      case "read":
        return Reads.batch(table, request);
      case "stream":
        return Reads.stream(table);
      case "readUnderNewestColumns":
        return Reads.underNewestColumns(table, Json.stringMap(request.get("at")));
      case "recordsTouched":
        return Reads.recordsTouched(table);
      case "state":
        return Reads.state(table);
      default:
        change(op, table, request);
        return Reads.state(open(request));
    }
  }

  private static void change(String op, FileStoreTable table, JsonNode request) throws Exception {
    switch (op) {
      case "write" -> Writes.write(table, request);
      case "compact" -> Compactions.compact(table, request);
      case "rewriteTable" -> Rewrites.rewriteTable(table, request);
      case "rewriteFiles" -> Rewrites.rewriteFiles(table, request);
      case "placePostponed" -> Rewrites.placePostponed(table, request);
      case "dropPartition" -> Rewrites.dropPartition(table, request);
      case "alter" -> Schemas.alter(table, request);
      case "deletePositions" -> RowEdits.deletePositions(table, request);
      case "updateColumns" -> RowEdits.updateColumns(table, request);
      case "buildIndex" -> buildIndex(table, request);
      case "consumer" ->
          table.consumerManager().resetConsumer(request.get("id").asText(), new Consumer(request.get("nextSnapshot").asLong()));
      case "writeFile" ->
          writeFile(table, new Path(table.location(), request.get("path").asText()), request.get("hex").asText());
      case "tag" -> table.createTag(request.get("name").asText(), snapshotOf(table, request));
      case "createBranch" -> createBranch(table, request);
      case "rollback" -> table.rollbackTo(request.get("snapshot").asLong());
      case "expire" -> expire(table, request.get("keep").asInt());
      default -> throw new IllegalArgumentException("Unknown op " + op);
    }
  }

  private static FileStoreTable open(JsonNode request) throws Exception {
    if (request.has("catalog")) {
      return Catalogs.table(request).copy(Json.stringMap(request.path("with")));
    }
    Options options = new Options();
    options.set("path", request.get("table").asText());
    if (request.has("branch")) {
      options.set("branch", request.get("branch").asText());
    }
    FileStoreTable table = FileStoreTableFactory.create(LocalFileIO.create(), options);
    if (!request.has("with")) {
      return table;
    }
    Map<String, String> with = Json.stringMap(request.get("with"));
    return (request.get("op").asText().equals("read") ? asCommitted(table, with) : table).copy(with);
  }

  /** The table as it was opened when the selected snapshot was the latest, but with today's options for scans. */
  private static FileStoreTable asCommitted(FileStoreTable table, Map<String, String> selectors) {
    if (!selectors.containsKey("scan.snapshot-id") && !selectors.containsKey("scan.tag-name")) {
      return table;
    }
    TableSchema schema = Reads.schemaAt(table, selectors);
    Map<String, String> options = new HashMap<>(schema.options());
    table.options().forEach((key, value) -> {
      if (key.matches("path|branch|scan\\..*")) {
        options.put(key, value);
      }
    });
    return FileStoreTableFactory.create(table.fileIO(), table.location(), schema.copy(options));
  }

  private static void buildIndex(FileStoreTable table, JsonNode request) throws Exception {
    JsonNode column = request.get("column");
    List<String> columns = column.isArray() ? Json.strings(column) : List.of(column.asText());
    Writes.commit(table, Release.buildIndex(table, request.get("type").asText(), columns));
  }

  private static void writeFile(FileStoreTable table, Path path, String hex) throws IOException {
    try (OutputStream file = table.fileIO().newOutputStream(path, true)) {
      file.write(HexFormat.of().parseHex(hex));
    }
  }

  private static long snapshotOf(FileStoreTable table, JsonNode request) {
    return request.has("snapshot") ? request.get("snapshot").asLong() : table.snapshotManager().latestSnapshotId();
  }

  private static void createBranch(FileStoreTable table, JsonNode request) {
    if (request.has("tag")) {
      table.createBranch(request.get("name").asText(), request.get("tag").asText());
    } else {
      table.createBranch(request.get("name").asText());
    }
  }

  private static void expire(FileStoreTable table, int keep) {
    ExpireConfig config =
        ExpireConfig.builder().snapshotRetainMin(keep).snapshotRetainMax(keep).snapshotMaxDeletes(1000).build();
    table.newExpireSnapshots().config(config).expire();
  }
}
