package bench;

import java.io.*;
import java.nio.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.IntStream;
import org.apache.paimon.data.*;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.query.LocalTableQuery;
import org.apache.paimon.table.sink.FixedBucketRowKeyExtractor;
import org.apache.paimon.table.source.DataSplit;

/**
 * Java's side of `gets`: one LocalTableQuery, shared by a thread for each core. It is told of the table's files once,
 * and never looks for a new commit, which favours Java.
 */
final class Lookups {
  private static final int THREADS = Runtime.getRuntime().availableProcessors();
  private static final int LOG_BUFFER_BYTES = 1 << 16;
  private static final int BUILDING_KEYS = 1_000;

  private final FileStoreTable table;
  private final LocalTableQuery query;
  private final ExecutorService pool;
  private final SplittableRandom random = new SplittableRandom(3);
  final double buildMs;

  /** A local file is built by the first lookup that reaches it, so each bucket is asked for a spread of its keys. */
  Lookups(FileStoreTable table, JsonNode load, ExecutorService pool) throws Exception {
    this.table = table;
    this.pool = pool;
    long start = System.nanoTime();
    String folder = Path.of(load.get("log").asText()).getParent().toString();
    query = table.newLocalTableQuery().withIOManager(IOManager.create(folder));
    List<DataSplit> splits = table.newSnapshotReader().read().dataSplits();
    Map<Integer, List<DataFileMeta>> buckets = new HashMap<>();
    for (DataSplit split : splits) {
      buckets.computeIfAbsent(split.bucket(), bucket -> new ArrayList<>()).addAll(split.dataFiles());
    }
    buckets.forEach((bucket, files) -> query.refreshFiles(BinaryRow.EMPTY_ROW, bucket, List.of(), files));
    sum(buckets.keySet().stream().map(bucket -> (Callable<Long>) () -> build(bucket, load.get("keys").asInt())).toList());
    buildMs = (System.nanoTime() - start) / 1e6;
  }

  private long build(int bucket, int keyCount) throws IOException {
    Router router = new Router();
    for (int key = 0; key < keyCount; key += keyCount / BUILDING_KEYS) {
      if (router.bucketOf(key) == bucket) {
        router.lookUp(key);
      }
    }
    return 0;
  }

  /** Looks up random keys for the given time, and counts them. */
  long keepAsking(JsonNode load) throws Exception {
    long deadline = System.nanoTime() + load.get("ms").asLong() * 1_000_000;
    try (OutputStream log = new FileOutputStream(load.get("log").asText(), true)) {
      return sum(IntStream.range(0, THREADS).mapToObj(thread -> random.split())
          .map(keys -> (Callable<Long>) () -> askUntil(deadline, keys, load, log)).toList());
    }
  }

  private long askUntil(long deadline, SplittableRandom keys, JsonNode load, OutputStream log) throws IOException {
    int keyCount = load.get("keys").asInt();
    double hotShare = load.at("/hot/lookups").asDouble();
    int hotKeys = (int) (keyCount * load.at("/hot/keys").asDouble());
    Router router = new Router();
    ByteBuffer answers = ByteBuffer.allocate(LOG_BUFFER_BYTES).order(ByteOrder.nativeOrder());
    long count = 0;
    for (; System.nanoTime() < deadline; count++) {
      int key = keyCount - 1 - keys.nextInt(keys.nextDouble() < hotShare ? hotKeys : keyCount);
      answers.putInt(key).putInt(Digest.of(router.lookUp(key)));
      if (!answers.hasRemaining()) {
        flush(answers, log);
      }
    }
    flush(answers, log);
    return count;
  }

  private static synchronized void flush(ByteBuffer answers, OutputStream log) throws IOException {
    log.write(answers.array(), 0, answers.position());
    answers.clear();
  }

  private long sum(List<Callable<Long>> tasks) throws Exception {
    long total = 0;
    for (Future<Long> part : pool.invokeAll(tasks)) {
      total += part.get();
    }
    return total;
  }

  /** LocalTableQuery leaves it to its caller to find a key's bucket. One for each thread. */
  private final class Router {
    private final FixedBucketRowKeyExtractor extractor = new FixedBucketRowKeyExtractor(table.schema());
    private final GenericRow record = new GenericRow(table.rowType().getFieldCount());

    int bucketOf(long key) {
      record.setField(0, key);
      extractor.setRecord(record);
      return extractor.bucket();
    }

    InternalRow lookUp(long key) throws IOException {
      return query.lookup(BinaryRow.EMPTY_ROW, bucketOf(key), extractor.trimmedPrimaryKey());
    }
  }
}
