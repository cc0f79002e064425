import { atOnce } from "@paimon-scan/base/steps";
import { bindInSteps } from "../../src/predicate/bind.ts";

export const bindFilter = (...args: Parameters<typeof bindInSteps>) => atOnce(bindInSteps(...args));
