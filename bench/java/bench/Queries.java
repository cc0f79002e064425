package bench;

import java.util.*;
import java.util.stream.IntStream;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.RowType;

/** Puts a query of src/protocol.ts in Paimon's terms. */
final class Queries {
  private Queries() {}

  static ReadBuilder builder(Table table, JsonNode query) {
    RowType type = table.rowType();
    ReadBuilder builder = table.newReadBuilder();
    if (query.has("filter")) {
      builder.withFilter(predicate(type, query.get("filter")));
    }
    if (query.has("columns")) {
      List<String> columns = new ArrayList<>();
      query.get("columns").forEach(column -> columns.add(column.asText()));
      builder.withReadType(type.project(columns));
    }
    if (query.has("limit")) {
      builder.withLimit(query.get("limit").asInt());
    }
    return builder;
  }

  private static Predicate predicate(RowType type, JsonNode filter) {
    int field = type.getFieldIndex(filter.get("column").asText());
    List<Object> values = new ArrayList<>();
    for (JsonNode value : filter.get("values")) {
      values.add(switch (type.getTypeAt(field).getTypeRoot()) {
        case INTEGER -> value.asInt();
        case BIGINT -> value.asLong();
        default -> BinaryString.fromString(value.asText());
      });
    }
    PredicateBuilder is = new PredicateBuilder(type);
    return switch (filter.get("op").asText()) {
      case "=" -> is.equal(field, values.get(0));
      case "<" -> is.lessThan(field, values.get(0));
      case "in" -> is.in(field, values);
      case "between" -> PredicateBuilder.or(IntStream.range(0, values.size() / 2)
          .mapToObj(i -> is.between(field, values.get(2 * i), values.get(2 * i + 1))).toList());
      default -> throw new IllegalArgumentException("no such filter: " + filter.get("op"));
    };
  }
}
