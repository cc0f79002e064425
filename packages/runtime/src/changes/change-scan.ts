import type { PlanRequest } from "@paimon-scan/planner/plan";
import { VALUE_KIND } from "@paimon-scan/reader/types/system-fields";
import { queryBinder } from "../api/query.ts";
import type { QuerySettings } from "../api/types.ts";
import { ROW_KIND } from "./row-kinds.ts";

export { ScanImpl as ChangeScan } from "../api/scan.ts";

/** Binds a query whose first column is the row kind, whether or not the caller lists it. */
export function changeBinder({ columns, where, params }: QuerySettings): PlanRequest["bind"] {
  const others = Array.isArray(columns) ? columns.filter((name) => name !== ROW_KIND.name) : columns;
  const bind = queryBinder({ columns: others, where, params });
  return (fields, systemFields) => {
    const query = bind(
      fields,
      systemFields.filter((field) => field !== VALUE_KIND),
    );
    return { ...query, columns: [{ ...VALUE_KIND, name: ROW_KIND.name }, ...query.columns] };
  };
}
