import { atOnce } from "@paimon-scan/base/steps";
import { bindFilter as bindInScope, scopeOf } from "../../src/sql/bind-filter.ts";
import { Names } from "../../src/sql/scope.ts";

export const bindInSteps = (filter, fields, zone = "UTC") =>
  bindInScope(filter, scopeOf(new Names(fields, zone), "filter"));
export const bindFilter = (filter, fields, zone = "UTC") => atOnce(bindInSteps(filter, fields, zone));
