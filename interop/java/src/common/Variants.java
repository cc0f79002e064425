package interop;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.data.variant.GenericVariant;
import org.apache.paimon.data.variant.GenericVariantBuilder;
import org.apache.paimon.data.variant.GenericVariantBuilder.FieldEntry;
import org.apache.paimon.data.variant.Variant;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.core.JsonFactory;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.core.JsonParser;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.core.JsonToken;

/** Converts between variants and the text that test/support/expected-variant.ts describes. */
final class Variants {
  static Variant parse(String text) {
    if (!text.contains("\"$")) {
      return GenericVariant.fromJson(text);
    }
    try (JsonParser json = new JsonFactory().createParser(text)) {
      GenericVariantBuilder builder = new GenericVariantBuilder(false);
      json.nextToken();
      append(json, builder);
      return builder.result();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static void append(JsonParser json, GenericVariantBuilder builder) throws IOException {
    int start = builder.getWritePos();
    switch (json.currentToken()) {
      case START_ARRAY -> {
        ArrayList<Integer> offsets = new ArrayList<>();
        while (json.nextToken() != JsonToken.END_ARRAY) {
          offsets.add(builder.getWritePos() - start);
          append(json, builder);
        }
        builder.finishWritingArray(start, offsets);
      }
      case START_OBJECT -> {
        ArrayList<FieldEntry> fields = new ArrayList<>();
        while (json.nextToken() != JsonToken.END_OBJECT) {
          String key = json.getText();
          json.nextToken();
          if (fields.isEmpty() && appendTagged(key, json.getText(), builder)) {
            json.nextToken();
            return;
          }
          fields.add(new FieldEntry(key, builder.addKey(key), builder.getWritePos() - start));
          append(json, builder);
        }
        builder.finishWritingObject(start, fields);
      }
      case VALUE_STRING -> builder.appendString(json.getText());
      default -> builder.appendVariant(GenericVariant.fromJson(json.getText()));
    }
  }

  private static boolean appendTagged(String tag, String text, GenericVariantBuilder builder) {
    switch (tag) {
      case "$double" -> builder.appendDouble(Double.parseDouble(text));
      case "$float" -> builder.appendFloat((float) Double.parseDouble(text));
      case "$date" -> builder.appendDate((int) LocalDate.parse(text).toEpochDay());
      case "$binary" -> builder.appendBinary(HexFormat.of().parseHex(text));
      case "$uuid" -> builder.appendUuid(UUID.fromString(text));
      case "$timestamp" -> {
        long micros = Timestamp.fromLocalDateTime(LocalDateTime.parse(text.replace("Z", ""))).toMicros();
        if (text.endsWith("Z")) {
          builder.appendTimestamp(micros);
        } else {
          builder.appendTimestampNtz(micros);
        }
      }
      default -> {
        return false;
      }
    }
    return true;
  }

  static String print(Variant variant) {
    return text(new GenericVariant(variant.value(), variant.metadata()));
  }

  private static String text(GenericVariant variant) {
    return switch (variant.getType()) {
      case OBJECT -> objectText(variant);
      case ARRAY -> arrayText(variant);
      case NULL -> "null";
      case BOOLEAN -> Boolean.toString(variant.getBoolean());
      case LONG -> Long.toString(variant.getLong());
      case DECIMAL -> variant.getDecimal().stripTrailingZeros().toPlainString();
      case STRING -> quoted(variant.getString());
      case DOUBLE ->
          Double.isFinite(variant.getDouble())
              ? exponential(variant.getDouble())
              : tagged("double", exponential(variant.getDouble()));
      case FLOAT -> tagged("float", exponential(variant.getFloat()));
      case DATE -> tagged("date", LocalDate.ofEpochDay(variant.getLong()).toString());
      case TIMESTAMP -> tagged("timestamp", timestampText(variant) + "Z");
      case TIMESTAMP_NTZ -> tagged("timestamp", timestampText(variant));
      case BINARY -> tagged("binary", HexFormat.of().formatHex(variant.getBinary()));
      case UUID -> tagged("uuid", variant.getUuid().toString());
    };
  }

  private static String objectText(GenericVariant object) {
    Map<String, String> members = new TreeMap<>();
    for (int i = 0; i < object.objectSize(); i++) {
      GenericVariant.ObjectField field = object.getFieldAtIndex(i);
      members.put(field.key, quoted(field.key) + ":" + text(field.value));
    }
    return "{" + String.join(",", members.values()) + "}";
  }

  private static String arrayText(GenericVariant array) {
    StringJoiner items = new StringJoiner(",", "[", "]");
    for (int i = 0; i < array.arraySize(); i++) {
      items.add(text(array.getElementAtIndex(i)));
    }
    return items.toString();
  }

  private static String timestampText(GenericVariant variant) {
    return Values.TIMESTAMP.format(Timestamp.fromMicros(variant.getLong()).toLocalDateTime());
  }

  /** The fewest digits that round to the value, spelled as JavaScript's toExponential does. */
  private static String exponential(double value) {
    if (!Double.isFinite(value)) {
      return Double.toString(value);
    }
    double size = Math.abs(value);
    BigDecimal rounded = BigDecimal.ZERO;
    for (int digits = 1; Double.parseDouble(rounded.toString()) != size; digits++) {
      rounded = new BigDecimal(size).round(new MathContext(digits)).stripTrailingZeros();
    }
    int exponent = rounded.precision() - rounded.scale() - 1;
    String sign = Double.compare(value, 0.0) < 0 ? "-" : "";
    return sign + rounded.scaleByPowerOfTen(-exponent).toPlainString() + (exponent < 0 ? "e" : "e+") + exponent;
  }

  private static String tagged(String tag, String text) {
    return "{\"$" + tag + "\":\"" + text + "\"}";
  }

  /** As JSON.stringify does. */
  private static String quoted(String text) {
    StringBuilder json = new StringBuilder("\"");
    for (char letter : text.toCharArray()) {
      int special = "\"\\\b\f\n\r\t".indexOf(letter);
      if (special >= 0) {
        json.append('\\').append("\"\\bfnrt".charAt(special));
      } else if (letter < ' ') {
        json.append("\\u").append(HexFormat.of().toHexDigits(letter));
      } else {
        json.append(letter);
      }
    }
    return json.append('"').toString();
  }
}
