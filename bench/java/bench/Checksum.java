package bench;

import org.apache.paimon.data.*;
import org.apache.paimon.types.*;

/** The checksum that src/runners/checksum.ts defines. int arithmetic wraps as it must. */
final class Checksum {
  private final InternalRow.FieldGetter[] getters;
  private final RowType type;

  Checksum(RowType type) {
    this.type = type;
    getters = new InternalRow.FieldGetter[type.getFieldCount()];
    java.util.Arrays.setAll(getters, i -> InternalRow.createFieldGetter(type.getTypeAt(i), i));
  }

  int of(InternalRow row) {
    int sum = 0;
    for (int i = 0; i < getters.length; i++) {
      sum += (2 * i + 1) * hashOf(getters[i].getFieldOrNull(row), type.getTypeAt(i));
    }
    return sum * (2 * (int) row.getLong(0) + 1);
  }

  private static int hashOf(Object value, DataType type) {
    return value == null ? 0 : 1 + valueOf(value, type);
  }

  private static int sumOf(InternalArray items, DataType type) {
    InternalArray.ElementGetter getter = InternalArray.createElementGetter(type);
    int sum = 0;
    for (int i = 0; i < items.size(); i++) {
      sum += hashOf(getter.getElementOrNull(items, i), type);
    }
    return sum;
  }

  private static int valueOf(Object value, DataType type) {
    if (type instanceof ArrayType list) {
      return sumOf((InternalArray) value, list.getElementType());
    }
    if (type instanceof MapType entries) {
      // An entry is a struct, whose own hash adds 1.
      InternalMap map = (InternalMap) value;
      return map.size() + sumOf(map.keyArray(), entries.getKeyType()) + sumOf(map.valueArray(), entries.getValueType());
    }
    if (value instanceof BinaryString text) {
      int sum = 0;
      for (byte item : text.toBytes()) {
        sum += item & 0xff;
      }
      return sum;
    }
    if (value instanceof Boolean flag) {
      return flag ? 1 : 0;
    }
    if (value instanceof Double || value instanceof Float) {
      return (int) (long) Math.floor(((Number) value).doubleValue() * 100 + 0.5);
    }
    if (value instanceof Decimal decimal) {
      return (int) decimal.toUnscaledLong();
    }
    return value instanceof Timestamp time ? (int) time.getMillisecond() : ((Number) value).intValue();
  }
}
