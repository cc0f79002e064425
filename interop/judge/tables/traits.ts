import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import type { GeneratedTable } from "./generate.ts";

/** What a table really has, told by its files, Java's columns and the steps that succeeded, and not by its design. */
export function traitsOf({ path, create, log, reads }: GeneratedTable): string[] {
  const files = readdirSync(dirname(path), { recursive: true }).join("\n");
  const types = JSON.stringify(reads.filter(({ rows }) => rows.length > 0).map(({ fields }) => fields));
  const steps = log.filter((line) => !line.endsWith("failed")).join("\n");
  const history = `${JSON.stringify(create)}\n${steps}`;
  const [variant, blob] = [types.includes('"VARIANT'), types.includes('"BLOB')];
  const traits = {
    variant,
    explicitShredding: variant && /variant\.shreddingSchema"(:|,"value)/.test(history),
    inferredShredding: variant && /variant\.inferShreddingSchema"(:|,"value)/.test(history),
    alteredShredding: variant && steps.includes('"key":"variant.'),
    blob,
    blobFiles: /(?<!\.managed)\.blob$/m.test(files),
    primaryKeyBlobs: files.includes(".managed.blob"),
    blobCollections: /"(element|value)":"BLOB/.test(types),
    blobDescriptors: blob && history.includes("blob-descriptor-field"),
    blobPlaceholders: steps.includes('"unchanged":true'),
    blobDeletionVectors: blob && steps.includes("deletePositions"),
    blobCompactions: blob && steps.includes('"op":"compact"'),
    vector: types.includes('"VECTOR'),
    vectorFiles: files.includes(".vector."),
    nestedUpdates: /"updateColumns","columns":\[[^\]]*\./.test(steps),
    compositeIndex: steps.includes('"column":['),
    shreddedMap: history.includes("shared-shredding") && types !== "[]",
    rbm32: history.includes("rbm32") && types !== "[]",
  };
  return Object.entries(traits).flatMap(([name, has]) => (has ? name : []));
}
