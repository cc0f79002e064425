package bench;

import static org.apache.paimon.types.DataTypes.*;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import org.apache.paimon.data.*;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.FileStoreTable;

/**
 * Vectors that resemble a text model's: of unit length, in overlapping topics of uneven size, and with far fewer degrees of
 * freedom than numbers. A row's topic has nothing to do with its place in the table.
 */
final class Embeddings {
  private static final int DIMENSION = 384;
  private static final int FREEDOM = 48;
  private static final int TOPICS = 1_000;
  /** Of a row around its topic, where topics have a spread of 1. */
  private static final double SPREAD = 1;
  private static final int QUERIES = 200;

  private final SplittableRandom seeds = new SplittableRandom(11);
  private final double[][] topics = gaussians(TOPICS, FREEDOM);
  private final double[][] axes = gaussians(FREEDOM, DIMENSION);

  Shape shape() {
    Schema.Builder schema = Schema.newBuilder().option("write-only", "true").column("id", BIGINT().notNull())
        .column("title", STRING()).column("embedding", VECTOR(DIMENSION, FLOAT()));
    return new Shape(schema, (id, random) -> GenericRow.of(
        id, Text.of(random, 100), BinaryVector.fromPrimitiveArray(next(random)))).evolving();
  }

  /** More vectors of the same kind, which the table does not hold. */
  void writeQueries(FileStoreTable table) throws Exception {
    List<String> queries = new ArrayList<>();
    while (queries.size() < QUERIES) {
      queries.add(Arrays.toString(next(seeds)));
    }
    Files.writeString(Path.of(table.location().toUri().getPath(), "queries.json"), queries.toString());
  }

  private float[] next(SplittableRandom random) {
    double[] topic = topics[(int) (TOPICS * Math.pow(random.nextDouble(), 2))];
    double[] sums = new double[DIMENSION];
    for (int axis = 0; axis < FREEDOM; axis++) {
      double weight = topic[axis] + SPREAD * random.nextGaussian();
      for (int i = 0; i < DIMENSION; i++) {
        sums[i] += weight * axes[axis][i];
      }
    }
    double squares = 0;
    for (int i = 0; i < DIMENSION; i++) {
      sums[i] += random.nextDouble(-4, 4);
      squares += sums[i] * sums[i];
    }
    float[] vector = new float[DIMENSION];
    for (int i = 0; i < DIMENSION; i++) {
      vector[i] = (float) (sums[i] / Math.sqrt(squares));
    }
    return vector;
  }

  private double[][] gaussians(int count, int length) {
    double[][] rows = new double[count][length];
    for (double[] row : rows) {
      Arrays.setAll(row, i -> seeds.nextGaussian());
    }
    return rows;
  }
}
