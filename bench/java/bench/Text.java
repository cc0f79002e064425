package bench;

import java.util.SplittableRandom;
import org.apache.paimon.data.BinaryString;

/** Seeded prose-like text, which zstd level 1 shrinks to a little over 40%. */
final class Text {
  private static final Text USUAL = new Text(vocabulary(1, 2800));

  private final byte[][] words;

  private Text(byte[][] words) {
    this.words = words;
  }

  /** Text in which some words are far more common than others. */
  static Text skewed(long seed, int size) {
    byte[][] vocabulary = vocabulary(seed, size);
    byte[][] words = new byte[4 * size][];
    java.util.Arrays.setAll(words, i -> vocabulary[(int) (size * Math.pow((double) i / words.length, 4))]);
    return new Text(words);
  }

  static BinaryString of(SplittableRandom random, int length) {
    return USUAL.draw(random, length);
  }

  BinaryString draw(SplittableRandom random, int length) {
    byte[] text = new byte[length];
    for (int at = 0; at < length; ) {
      byte[] word = words[random.nextInt(words.length)];
      int taken = Math.min(word.length, length - at);
      System.arraycopy(word, 0, text, at, taken);
      at += taken;
    }
    return BinaryString.fromBytes(text);
  }

  static BinaryString[] labels(String prefix, int count) {
    BinaryString[] labels = new BinaryString[count];
    for (int i = 0; i < count; i++) {
      labels[i] = BinaryString.fromString(prefix + i);
    }
    return labels;
  }

  private static byte[][] vocabulary(long seed, int size) {
    SplittableRandom random = new SplittableRandom(seed);
    byte[][] words = new byte[size][];
    for (int i = 0; i < size; i++) {
      byte[] word = new byte[random.nextInt(4, 11)];
      for (int at = 0; at < word.length - 1; at++) {
        word[at] = (byte) ('a' + random.nextInt(26));
      }
      word[word.length - 1] = ' ';
      words[i] = word;
    }
    return words;
  }
}
