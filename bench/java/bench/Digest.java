package bench;

import java.nio.*;
import java.nio.file.*;
import org.apache.paimon.data.*;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.ReadBuilder;

/**
 * Usage: Digest WAREHOUSE TABLE KEYS FILE. Records the digest of each key's row, as an ordinary batch read gives it.
 * src/runners/digest.ts defines the digest.
 */
public final class Digest {
  static final int NO_ROW = 0;
  private static final int PRIME = 16_777_619;

  private Digest() {}

  public static void main(String[] args) throws Exception {
    Table table = Runner.open(args[0], args[1]);
    ByteBuffer digests = ByteBuffer.allocate(4 * Integer.parseInt(args[2])).order(ByteOrder.nativeOrder());
    ReadBuilder builder = table.newReadBuilder();
    builder.newRead().createReader(builder.newScan().plan())
        .forEachRemaining(row -> digests.putInt(4 * (int) row.getLong(0), of(row)));
    Files.write(Path.of(args[3]), digests.array());
    System.exit(0);
  }

  static int of(InternalRow row) {
    if (row == null) {
      return NO_ROW;
    }
    long amount = Double.doubleToRawLongBits(row.getDouble(4));
    int hash = mix(1, (int) row.getLong(0));
    hash = mix(hash, (int) row.getTimestamp(1, 3).getMillisecond());
    hash = mix(hash, row.getString(2));
    hash = mix(hash, row.getInt(3));
    hash = mix(mix(hash, (int) (amount >> 32)), (int) amount);
    hash = mix(hash, row.getString(5));
    return hash == NO_ROW ? 1 : hash;
  }

  private static int mix(int hash, int word) {
    return (hash ^ word) * PRIME;
  }

  private static int mix(int hash, BinaryString text) {
    for (byte item : text.toBytes()) {
      hash = mix(hash, item);
    }
    return hash;
  }
}
