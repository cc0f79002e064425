package bench;

import java.util.*;
import java.util.zip.CRC32;
import org.apache.paimon.catalog.*;
import org.apache.paimon.data.*;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.types.DataTypes;

/** Random blobs, each with the CRC-32 of its bytes. `lot` scatters the rows: each value names a thousandth of them. */
final class Blobs {
  private Blobs() {}

  static void write(Catalog catalog, String name, int rows, int bytes) throws Exception {
    Identifier id = Identifier.create("bench", name);
    Schema schema = Schema.newBuilder()
        .column("id", DataTypes.INT()).column("lot", DataTypes.INT()).column("crc", DataTypes.BIGINT())
        .column("content", DataTypes.BLOB())
        .option("row-tracking.enabled", "true").option("data-evolution.enabled", "true").build();
    catalog.createTable(id, schema, false);
    FileStoreTable table = (FileStoreTable) catalog.getTable(id);
    SplittableRandom random = new SplittableRandom(7);
    byte[] content = new byte[bytes];
    try (BatchTableWrite write = table.newBatchWriteBuilder().newWrite()) {
      for (int row = 0; row < rows; row++) {
        random.nextBytes(content);
        CRC32 crc = new CRC32();
        crc.update(content);
        write.write(GenericRow.of(row, row % 1_000, crc.getValue(), new BlobData(content)));
      }
      Tables.commit(table, write.prepareCommit());
    }
  }
}
