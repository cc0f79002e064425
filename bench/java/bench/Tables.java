package bench;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import org.apache.paimon.catalog.*;
import org.apache.paimon.data.*;
import org.apache.paimon.globalindex.sorted.SortedGlobalIndexWriter;
import org.apache.paimon.io.*;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.utils.Range;

/** Usage: Tables WAREHOUSE NAME… Writes each table with Java Paimon, and prints its name once it is whole. */
public final class Tables {
  private static final long KEYS = 2_000_000;

  private final Catalog catalog;

  private Tables(String warehouse) throws Exception {
    catalog = CatalogFactory.createCatalog(CatalogContext.create(new org.apache.paimon.fs.Path(warehouse)));
    catalog.createDatabase("bench", true);
  }

  public static void main(String[] args) throws Exception {
    Tables tables = new Tables(args[0]);
    for (String name : Arrays.copyOfRange(args, 1, args.length)) {
      tables.build(name);
      System.out.println(name);
    }
    System.exit(0);
  }

  private void build(String name) throws Exception {
    switch (name) {
      case "events" -> append(name, Shape.events(), 4_000_000, 8);
      case "events_orc" -> append(name, Shape.events().option("file.format", "orc"), 4_000_000, 8);
      case "events_10x" -> linkCopies(create(name, Shape.events()), open("events"), 10);
      case "events_1m" -> append(name, Shape.events(), 1_000_000, 4);
      case "events_small" -> append(name, Shape.events().option("parquet.page.size", "16384"), 12_000, 3);
      case "wide" -> append(name, Shape.wide(), 1_000_000, 8);
      case "wide_orc" -> append(name, Shape.wide().option("file.format", "orc"), 1_000_000, 8);
      case "lookup" -> index(append(name, Shape.lookup(), 2 * Shape.LOOKUP_KEYS, 51));
      case "upserts" -> upserts(name, Shape.upserts(), KEYS);
      case "upserts_10x" -> upserts(name, Shape.upserts(), 10 * KEYS);
      case "followed" -> new Followed(copy("upserts", name)).commitChanges(KEYS).compactBuckets().save();
      case "followed_10x" -> new Followed(copy("upserts_10x", name)).commitChanges(10 * KEYS).save();
      case "followed_sums" -> new Followed(upserts(name, Followed.sums(), KEYS)).commitChanges(KEYS).compactBuckets().save();
      case "evolved" -> Evolved.write(create(name, Evolved.shape()), 17_670, 2_186);
      case "evolved_quarter" -> Evolved.write(create(name, Evolved.shape()), 4_418, 546);
      case "many_runs" -> Uncompacted.write(create(name, Uncompacted.shape()));
      case "many_files" -> new ManyFiles(create(name, ManyFiles.shape(false))).write();
      case "many_keyed_files" -> new ManyFiles(create(name, ManyFiles.shape(true))).write();
      case "names" -> LongWork.writeNames(create(name, LongWork.shape(4, "name")));
      case "names_and_parts" -> LongWork.writeNames(create(name, LongWork.shape(4, "part", "name")));
      case "overlapping" -> LongWork.writeOverlapping(create(name, LongWork.shape(1, "id")));
      case "one_file" -> append(name, Shape.events(), 2_000_000, 1);
      case "tiny_files" -> append(name, Shape.narrow(), 500_000, 5_000);
      case "many_columns" -> append(name, Shape.integers(1_000), 80_000, 8);
      case "nested" -> append(name, Shape.nested(), 1_000_000, 4);
      case "mostly_null" -> append(name, Shape.mostlyNull(), 2_000_000, 4);
      case "dictionaries" -> append(name, Shape.dictionaries(), 2_000_000, 4);
      case "snappy" -> append(name, Shape.events().option("file.compression", "snappy"), 1_000_000, 4);
      case "embeddings" -> {
        Embeddings embeddings = new Embeddings();
        embeddings.writeQueries(append(name, embeddings.shape(), 500_000, 8));
      }
      case "vectors" -> append(name, new Embeddings().shape(), 250_000, 4);
      case "blobs" -> Blobs.write(catalog, name, 10_000, 1_000_000);
      case "one_blob" -> Blobs.write(catalog, name, 1, 1_000_000_000);
      case "hundred_rows" -> append(name, Shape.events(), 100, 1);
      case "held_out_orders" -> append(name, HeldOut.orders(256), 3_000_000, 6);
      case "held_out_articles" -> append(name, HeldOut.articles(), 600_000, 12);
      case "held_out_accounts" -> upserts(name, HeldOut.accounts(), 1_200_000, 7, 6);
      case "held_out_readings" -> append(name, HeldOut.readings(), 750_000, 3_000);
      case "held_out_features" -> append(name, HeldOut.features(600), 120_000, 12);
      case "held_out_sparse" -> append(name, HeldOut.sparse(), 3_000_000, 6);
      case "held_out_categories" -> append(name, HeldOut.categories(), 2_400_000, 2);
      case "held_out_snappy" -> append(name, HeldOut.orders(64).option("file.compression", "snappy"), 1_000_000, 10);
      default -> throw new IllegalArgumentException("no such table: " + name);
    }
  }

  private FileStoreTable open(String name) throws Exception {
    return (FileStoreTable) catalog.getTable(Identifier.create("bench", name));
  }

  private FileStoreTable copy(String source, String name) throws Exception {
    Followed.copy(open(source), name);
    return open(name);
  }

  private FileStoreTable create(String name, Shape shape) throws Exception {
    catalog.createTable(Identifier.create("bench", name), shape.schema().build(), false);
    return open(name);
  }

  private static SplittableRandom randomFor(String name) {
    return new SplittableRandom(name.startsWith("held_out_") ? HeldOut.SEED : 7);
  }

  private FileStoreTable append(String name, Shape shape, long rows, int files) throws Exception {
    FileStoreTable table = create(name, shape);
    SplittableRandom random = randomFor(name);
    List<CommitMessage> messages = new ArrayList<>();
    try (StreamTableWrite write = table.newStreamWriteBuilder().newWrite()) {
      for (int file = 0; file < files; file++) {
        for (long id = rows * file / files; id < rows * (file + 1) / files; id++) {
          write.write(shape.rows().make(id, random));
        }
        messages.addAll(write.prepareCommit(false, file));
      }
    }
    commit(table, messages);
    return table;
  }

  private FileStoreTable upserts(String name, Shape shape, long keys) throws Exception {
    return upserts(name, shape, keys, 4, 4);
  }

  /** The first commit holds every key; each later one rewrites a random key of every `oneIn`. */
  private FileStoreTable upserts(String name, Shape shape, long keys, int rewrites, int oneIn) throws Exception {
    FileStoreTable table = create(name, shape);
    SplittableRandom random = randomFor(name);
    for (int round = 0; round <= rewrites; round++) {
      int stride = round == 0 ? 1 : oneIn;
      try (BatchTableWrite write = table.newBatchWriteBuilder().newWrite()) {
        for (long id = 0; id < keys; id += stride) {
          write.write(shape.rows().make(id + random.nextInt(stride), random));
        }
        commit(table, write.prepareCommit());
      }
    }
    return table;
  }

  /** Row IDs equal `id`, because the files were committed in order. */
  private static void index(FileStoreTable table) throws Exception {
    List<InternalRow> entries = new ArrayList<>();
    for (long id = 0; id < 2 * Shape.LOOKUP_KEYS; id++) {
      entries.add(GenericRow.of(Shape.lookupKey(id), id));
    }
    entries.sort(Comparator.comparing(entry -> entry.getString(0)));
    SortedGlobalIndexWriter writer = new SortedGlobalIndexWriter(table, "btree").withIndexFields(List.of("name"));
    long snapshot = table.latestSnapshot().orElseThrow().id();
    Range rowIds = new Range(0, entries.size() - 1);
    commit(table, writer.buildForSinglePartition(rowIds, BinaryRow.EMPTY_ROW, entries.iterator(), snapshot));
  }

  private static void linkCopies(FileStoreTable table, FileStoreTable source, int copies) throws Exception {
    Path bucket = Files.createDirectories(Path.of(table.location().toUri().getPath(), "bucket-0"));
    Path sourceBucket = Path.of(source.location().toUri().getPath(), "bucket-0");
    List<DataSplit> splits = source.newSnapshotReader().read().dataSplits();
    for (int copy = 0; copy < copies; copy++) {
      List<DataFileMeta> links = new ArrayList<>();
      for (DataFileMeta file : splits.stream().flatMap(split -> split.dataFiles().stream()).toList()) {
        String name = file.fileName().replace("data-", "data-copy" + copy + "-");
        Files.createLink(bucket.resolve(name), sourceBucket.resolve(file.fileName()));
        links.add(file.rename(name));
      }
      commitFiles(table, links);
    }
  }

  static void commitFiles(FileStoreTable table, List<DataFileMeta> files) throws Exception {
    DataIncrement added = new DataIncrement(files, List.of(), List.of());
    commit(table, List.of(new CommitMessageImpl(BinaryRow.EMPTY_ROW, 0, -1, added, CompactIncrement.emptyIncrement())));
  }

  static void commit(FileStoreTable table, List<CommitMessage> messages) throws Exception {
    try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
      commit.commit(messages);
    }
  }
}
