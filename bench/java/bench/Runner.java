package bench;

import com.sun.management.OperatingSystemMXBean;
import java.io.*;
import java.lang.management.ManagementFactory;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import org.apache.paimon.catalog.*;
import org.apache.paimon.data.*;
import org.apache.paimon.options.Options;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.*;
import org.apache.paimon.types.DataTypeRoot;

/**
 * Java Paimon's side of src/protocol.ts. The timed read only counts the rows, and neither keeps them nor converts them
 * to Arrow, which favours Java. The checksum comes from a second read.
 */
public final class Runner {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final OperatingSystemMXBean SYSTEM = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
  private static final ExecutorService POOL = Executors.newFixedThreadPool(Runtime.getRuntime().availableProcessors());

  private JsonNode job;
  private Table table;
  private ReadBuilder builder;
  private List<Split> splits;
  private Lookups lookups;

  public static void main(String[] args) throws Exception {
    Runner runner = new Runner();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    System.out.println("{}");
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      JsonNode request = JSON.readTree(line);
      try {
        Object reply = request.has("job") ? runner.run(request.get("job")) : runner.finish(request.get("checksum").asBoolean());
        System.out.println(JSON.writeValueAsString(reply));
      } catch (Throwable failure) {
        failure.printStackTrace();
        System.exit(1);
      }
    }
    System.exit(0);
  }

  private Map<String, Object> run(JsonNode next) throws Exception {
    if (next.has("lookups") && lookups == null) {
      Map<String, String> options = new HashMap<>();
      next.path("options").fields().forEachRemaining(option -> options.put(option.getKey(), option.getValue().asText()));
      lookups = new Lookups((FileStoreTable) open(next).copy(options), next.get("lookups"), POOL);
    }
    long cpu = SYSTEM.getProcessCpuTime();
    long wall = System.nanoTime();
    long rows = lookups == null ? read(next) : lookups.keepAsking(next.get("lookups"));
    double wallMs = (System.nanoTime() - wall) / 1e6;
    double cpuMs = (SYSTEM.getProcessCpuTime() - cpu) / 1e6;
    String version = Table.class.getPackage().getImplementationVersion() + " on Java " + Runtime.version().feature();
    Map<String, Double> extras = lookups == null ? Map.of() : Map.of("buildMs", lookups.buildMs);
    return Map.of(
        "wallMs", wallMs, "cpuMs", cpuMs, "rows", isPlan() ? groups().count() : rows, "version", version, "extras", extras);
  }

  private long read(JsonNode next) throws Exception {
    if (job == null || !job.get("warehouse").equals(next.get("warehouse"))) {
      table = open(next);
    }
    job = next;
    builder = filtered(table.newReadBuilder());
    splits = builder.newScan().plan().splits();
    return isPlan() ? 0 : sumOverRows(row -> 1);
  }

  private Map<String, Object> finish(boolean wanted) throws Exception {
    if (!wanted) {
      return Map.of();
    }
    return Map.of("checksum", isPlan() ? groups().sum() : sumOverRows(new Checksum(table.rowType())::of));
  }

  private static Table open(JsonNode job) throws Exception {
    // A split is read on one thread, so one file a split lets it use every core.
    return open(job.get("warehouse").asText(), job.get("table").asText()).copy(Map.of("source.split.target-size", "1mb"));
  }

  static Table open(String warehouse, String name) throws Exception {
    return catalog(warehouse).getTable(Identifier.create("bench", name));
  }

  static Catalog catalog(String warehouse) {
    Options options = new Options();
    options.set("warehouse", warehouse);
    return CatalogFactory.createCatalog(CatalogContext.create(options));
  }

  private ReadBuilder filtered(ReadBuilder all) {
    if (!job.has("filter")) {
      return all;
    }
    int field = table.rowType().getFieldIndex(job.at("/filter/column").asText());
    JsonNode value = job.at("/filter/values/0");
    DataTypeRoot type = table.rowType().getTypeAt(field).getTypeRoot();
    Object literal = switch (type) {
      case INTEGER -> value.asInt();
      case BIGINT -> value.asLong();
      default -> BinaryString.fromString(value.asText());
    };
    return all.withFilter(new PredicateBuilder(table.rowType()).equal(field, literal));
  }

  private boolean isPlan() {
    return job != null && job.get("kind").asText().equals("plan");
  }

  private IntStream groups() {
    return splits.stream().flatMap(split -> ((DataSplit) split).dataFiles().stream())
        .mapToInt(file -> Integer.parseInt(file.fileName().replaceAll("data-group(\\d+).*", "$1"))).distinct();
  }

  /** Modulo 2^32. */
  private long sumOverRows(ToIntFunction<InternalRow> term) throws Exception {
    List<Callable<Integer>> tasks = splits.stream().map(split -> (Callable<Integer>) () -> {
      int[] sum = {0};
      builder.newRead().executeFilter().createReader(split).forEachRemaining(row -> sum[0] += term.applyAsInt(row));
      return sum[0];
    }).toList();
    int total = 0;
    for (Future<Integer> part : POOL.invokeAll(tasks)) {
      total += part.get();
    }
    return Integer.toUnsignedLong(total);
  }
}
