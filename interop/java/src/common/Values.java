package interop;

import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericMap;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalMap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.data.variant.Variant;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.JsonNodeFactory;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.DecimalType;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.MultisetType;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.InternalRowUtils;

/** Converts between Paimon's values and the canonical JSON of test/support/expected-values.ts. */
final class Values {
  private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("HH:mm:ss.SSS");
  static final DateTimeFormatter TIMESTAMP = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSS");

  static GenericRow parseRow(JsonNode json, RowType type) {
    GenericRow row = new GenericRow(type.getFieldCount());
    for (int i = 0; i < type.getFieldCount(); i++) {
      row.setField(i, parse(json.get(i), type.getTypeAt(i)));
    }
    return row;
  }

  private static Object parse(JsonNode json, DataType type) {
    if (json.isNull()) {
      return null;
    }
    String text = json.asText();
    if (text.equals("unchanged") && type.asSQLString().matches("(ARRAY<|MAP<.*)?BLOB.*")) {
      return Release.blobPlaceholder(type);
    }
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> json.asBoolean();
      case TINYINT -> Byte.valueOf(text);
      case SMALLINT -> Short.valueOf(text);
      case INTEGER -> Integer.valueOf(text);
      case BIGINT -> Long.valueOf(text);
      case FLOAT -> (float) Double.parseDouble(text);
      case DOUBLE -> Double.valueOf(text);
      case DECIMAL -> parseDecimal(text, (DecimalType) type);
      case CHAR, VARCHAR -> BinaryString.fromString(text);
      case BINARY, VARBINARY -> HexFormat.of().parseHex(text);
      case DATE -> (int) LocalDate.parse(text).toEpochDay();
      case TIME_WITHOUT_TIME_ZONE -> (int) (LocalTime.parse(text).toNanoOfDay() / 1_000_000);
      case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          Timestamp.fromLocalDateTime(LocalDateTime.parse(text.replace("Z", "")));
      case ARRAY -> parseArray(json, ((ArrayType) type).getElementType());
      case MAP -> parseMap(json, ((MapType) type).getKeyType(), ((MapType) type).getValueType());
      case MULTISET -> parseMap(json, ((MultisetType) type).getElementType(), DataTypes.INT());
      case ROW -> parseRow(json, (RowType) type);
      case VARIANT -> Variants.parse(text);
      default -> Release.parseNewType(json, type);
    };
  }

  private static Decimal parseDecimal(String text, DecimalType type) {
    Decimal decimal = Decimal.fromBigDecimal(new BigDecimal(text), type.getPrecision(), type.getScale());
    return Objects.requireNonNull(decimal, text + " does not fit " + type);
  }

  static GenericArray parseArray(JsonNode json, DataType element) {
    Object[] items = new Object[json.size()];
    Arrays.setAll(items, i -> parse(json.get(i), element));
    return new GenericArray(items);
  }

  private static GenericMap parseMap(JsonNode json, DataType key, DataType value) {
    Map<Object, Object> entries = new LinkedHashMap<>();
    json.get("map").forEach(pair -> entries.put(parse(pair.get(0), key), parse(pair.get(1), value)));
    return new GenericMap(entries);
  }

  static ArrayNode printRow(InternalRow row, RowType type) {
    ArrayNode json = Json.NODES.arrayNode();
    for (int i = 0; i < type.getFieldCount(); i++) {
      json.add(printAt(row, i, type.getTypeAt(i)));
    }
    return json;
  }

  private static JsonNode printAt(DataGetters values, int i, DataType type) {
    JsonNodeFactory nodes = Json.NODES;
    if (values.isNullAt(i)) {
      return nodes.nullNode();
    }
    Object value = InternalRowUtils.get(values, i, type);
    // A decimal cast that overflows gives null although isNullAt said otherwise.
    if (value == null) {
      return nodes.nullNode();
    }
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> nodes.booleanNode((Boolean) value);
      case TINYINT, SMALLINT, INTEGER -> nodes.numberNode(((Number) value).intValue());
      case FLOAT, DOUBLE -> printFloat(((Number) value).doubleValue());
      case BIGINT, CHAR, VARCHAR -> nodes.textNode(value.toString());
      case DECIMAL -> nodes.textNode(((Decimal) value).toBigDecimal().toPlainString());
      case BINARY, VARBINARY -> nodes.textNode(HexFormat.of().formatHex((byte[]) value));
      case DATE -> nodes.textNode(LocalDate.ofEpochDay((Integer) value).toString());
      case TIME_WITHOUT_TIME_ZONE -> nodes.textNode(TIME.format(LocalTime.ofNanoOfDay((Integer) value * 1_000_000L)));
      case TIMESTAMP_WITHOUT_TIME_ZONE -> nodes.textNode(TIMESTAMP.format(((Timestamp) value).toLocalDateTime()));
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          nodes.textNode(TIMESTAMP.format(((Timestamp) value).toLocalDateTime()) + "Z");
      case ARRAY -> printArray((InternalArray) value, ((ArrayType) type).getElementType());
      case MAP -> printMap((InternalMap) value, ((MapType) type).getKeyType(), ((MapType) type).getValueType());
      case MULTISET -> printMap((InternalMap) value, ((MultisetType) type).getElementType(), DataTypes.INT());
      case ROW -> printRow((InternalRow) value, (RowType) type);
      case VARIANT -> nodes.textNode(Variants.print((Variant) value));
      default -> Release.printNewType(value, type);
    };
  }

  private static JsonNode printFloat(double value) {
    if (Double.compare(value, -0.0) == 0) {
      return Json.NODES.textNode("-0");
    }
    return Double.isFinite(value) ? Json.NODES.numberNode(value) : Json.NODES.textNode(Double.toString(value));
  }

  static ArrayNode printArray(InternalArray array, DataType element) {
    ArrayNode json = Json.NODES.arrayNode();
    for (int i = 0; i < array.size(); i++) {
      json.add(printAt(array, i, element));
    }
    return json;
  }

  private static ObjectNode printMap(InternalMap map, DataType key, DataType value) {
    ArrayNode keys = printArray(map.keyArray(), key);
    ArrayNode values = printArray(map.valueArray(), value);
    ObjectNode json = Json.NODES.objectNode();
    ArrayNode pairs = json.putArray("map");
    for (int i = 0; i < map.size(); i++) {
      pairs.addArray().add(keys.get(i)).add(values.get(i));
    }
    return json;
  }
}
