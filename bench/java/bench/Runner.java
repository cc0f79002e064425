package bench;

import com.sun.management.OperatingSystemMXBean;
import java.io.*;
import java.lang.management.ManagementFactory;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import org.apache.paimon.catalog.*;
import org.apache.paimon.data.*;
import org.apache.paimon.options.Options;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.*;

/**
 * Java Paimon's side of src/protocol.ts. The timed read only counts the rows, and neither keeps them nor converts them
 * to Arrow, which favours Java. The checksum comes from a second read.
 */
public final class Runner {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final OperatingSystemMXBean SYSTEM = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
  private static final ExecutorService POOL = Executors.newCachedThreadPool();
  private static final int REMOTE_THREADS = 16;

  private JsonNode job;
  private Table table;
  private ReadBuilder builder;
  private List<Split> splits;
  private Lookups lookups;
  private long checksum;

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
    builder = Queries.builder(table, job);
    splits = builder.newScan().plan().splits();
    return switch (kind()) {
      case "plan" -> 0;
      case "count" -> splits.stream().mapToLong(split -> split.mergedRowCount().orElseThrow()).sum();
      case "scan", "get" -> job.has("limit") ? countUpTo(job.get("limit").asLong()) : countAll();
      default -> throw new IllegalArgumentException("Java Paimon has no way to run a " + kind());
    };
  }

  private Map<String, Object> finish(boolean wanted) throws Exception {
    if (!wanted || kind().equals("count")) {
      return Map.of();
    }
    if (job.has("sumsInClock")) {
      return Map.of("checksum", checksum);
    }
    return Map.of("checksum", isPlan() ? groups().sum() : sumOverRows(new Checksum(builder.readType())::of));
  }

  private static Table open(JsonNode job) throws Exception {
    Options options = new Options();
    options.set("warehouse", job.get("warehouse").asText());
    if (job.has("s3")) {
      options.set("s3.endpoint", job.at("/s3/endpoint").asText());
      options.set("s3.endpoint.region", job.at("/s3/region").asText());
      options.set("s3.access-key", job.at("/s3/accessKey").asText());
      options.set("s3.secret-key", job.at("/s3/secretKey").asText());
      options.set("s3.path.style.access", "true");
      // Hadoop's advice for columnar files. By default each request runs on to the file's end.
      options.set("s3.experimental.input.fadvise", "random");
    }
    Catalog catalog = CatalogFactory.createCatalog(CatalogContext.create(options));
    // A split is read on one thread, so one file a split lets it use every core.
    return catalog.getTable(Identifier.create("bench", job.get("table").asText()))
        .copy(Map.of("source.split.target-size", "1mb"));
  }

  static Table open(String warehouse, String name) throws Exception {
    return catalog(warehouse).getTable(Identifier.create("bench", name));
  }

  static Catalog catalog(String warehouse) {
    Options options = new Options();
    options.set("warehouse", warehouse);
    return CatalogFactory.createCatalog(CatalogContext.create(options));
  }

  private String kind() {
    return job == null ? "" : job.get("kind").asText();
  }

  private boolean isPlan() {
    return kind().equals("plan");
  }

  private IntStream groups() {
    return splits.stream().flatMap(split -> ((DataSplit) split).dataFiles().stream())
        .mapToInt(file -> Integer.parseInt(file.fileName().replaceAll("data-group(\\d+).*", "$1"))).distinct();
  }

  private long countAll() throws Exception {
    if (!job.has("sumsInClock")) {
      return sumOverRows(row -> 1);
    }
    LongAdder count = new LongAdder();
    Checksum sum = new Checksum(builder.readType());
    checksum = sumOverRows(row -> {
      count.increment();
      return sum.of(row);
    });
    return count.sum();
  }

  /** To Paimon a limit is only a hint. */
  private long countUpTo(long limit) throws Exception {
    long count = 0;
    try (var rows = builder.newRead().executeFilter().createReader(splits).toCloseableIterator()) {
      for (; count < limit && rows.hasNext(); count++) {
        rows.next();
      }
    }
    return count;
  }

  /** Modulo 2^32. Each thread has one reader, and takes the next split when it is free. */
  private long sumOverRows(ToIntFunction<InternalRow> term) throws Exception {
    Queue<Split> waiting = new ConcurrentLinkedQueue<>(splits);
    Callable<Integer> drain = () -> {
      int[] sum = {0};
      TableRead read = builder.newRead().executeFilter();
      for (Split split = waiting.poll(); split != null; split = waiting.poll()) {
        read.createReader(split).forEachRemaining(row -> sum[0] += term.applyAsInt(row));
      }
      return sum[0];
    };
    int threads = Math.min(splits.size(), job.has("s3") ? REMOTE_THREADS : Runtime.getRuntime().availableProcessors());
    int total = 0;
    for (Future<Integer> part : POOL.invokeAll(Collections.nCopies(threads, drain))) {
      total += part.get();
    }
    return Integer.toUnsignedLong(total);
  }
}
