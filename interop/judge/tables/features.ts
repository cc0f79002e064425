// Types and layouts that only some tables have. They are added to a finished design.
import type { FieldJson, TypeJson, Value } from "../../../test/support/expected-values.ts";
import { writeRoaring32 } from "../../../test/support/roaring-writer.ts";
import { type Random, times } from "../../data/random.ts";
import { randomShredding } from "../../data/variants.ts";
import { arrayOf, blobAt, mapOf, rowOf, type TableOptions, vectorOf } from "../../java/steps.ts";
import { addColumn, addPinnedColumn, type Design, type Feature, isCurrent, maybe } from "./design.ts";

const OUTSIDE_FILE_BYTES = 200;

const ADDITIONS: Record<Feature, (design: Design, externalPath: string) => void> = {
  variant: addVariants,
  blob: addBlobs,
  vector: addVectors,
  nestedFields: addNestedFields,
  // Only its history differs.
  compositeIndex: () => {},
  shreddedMap: addShreddedMap,
  rbm32: addBitmapUnion,
};

/** Each as likely as it takes for a few hundred seeds to have it often, among the tables that Java allows it in. */
export function drawFeatures(random: Random, { kind, release }: Pick<Design, "kind" | "release">): Feature[] {
  if (release !== "2.1.0") return random.chance(0.1) ? ["variant"] : [];
  const evolves = kind === "data-evolution";
  const chances: Record<Feature, number> = {
    variant: 0.3,
    blob: evolves ? 0.55 : ["deduplicate", "partial-update", "first-row"].includes(kind) ? 0.25 : 0,
    vector: evolves ? 0.5 : 0.12,
    nestedFields: evolves ? 0.4 : 0,
    compositeIndex: evolves ? 0.5 : 0,
    shreddedMap: 0.2,
    rbm32: kind === "aggregation" ? 0.5 : 0,
  };
  return (Object.keys(chances) as Feature[]).filter((feature) => random.chance(chances[feature]));
}

export function addFeatures(design: Design, externalPath: string): void {
  for (const feature of design.features) ADDITIONS[feature](design, externalPath);
}

function addVariants(design: Design): void {
  const { random } = design;
  addColumn(design, random.chance(0.1) ? "VARIANT NOT NULL" : "VARIANT");
  if (!isCurrent(design)) return;
  if (random.chance(0.3))
    addColumn(design, random.pick(["VARIANT", rowOf({ n: "INT", v: "VARIANT" }), arrayOf("VARIANT")]));
  design.laterTypes.push("VARIANT");
  Object.assign(design.options, drawShredding(design, design.fields));
}

export const SHREDDING_SWITCHES = ["variant.shreddingSchema", "variant.inferShreddingSchema"];

/** The options of a plain, an explicit or an inferred layout. */
export function drawShredding({ random }: Design, fields: FieldJson[]): TableOptions {
  const layout = random.pick(["plain", "explicit", "explicit", "inferred", "inferred"]);
  if (layout === "plain") return {};
  if (layout === "inferred") {
    return {
      "variant.inferShreddingSchema": "true",
      "variant.shredding.maxInferBufferRow": random.pick(["2", "10", "4096"]),
      "variant.shredding.maxSchemaWidth": random.pick(["4", "300", "300"]),
      "variant.shredding.inferenceMode": random.pick(["per-file", "adaptive"]),
    };
  }
  const variants = fields.filter(({ type }) => String(type).startsWith("VARIANT"));
  const shredded = variants.map(({ name }) => ({ name, type: randomShredding(random) }));
  return { "variant.shreddingSchema": JSON.stringify({ type: "ROW", fields: shredded }) };
}

function addBlobs(design: Design, externalPath: string): void {
  const { random, options } = design;
  const types = ["BLOB", "BLOB", "BLOB", arrayOf("BLOB"), mapOf(random.pick(["STRING", "INT", "BIGINT"]), "BLOB")];
  const names = times(random.pick([1, 1, 2, 3]), () => addColumn(design, random.pick(types)));
  maybe(design, 0.7, "blob.target-file-size", "100 b", "1 kb", "4 kb");
  if (design.kind === "data-evolution") {
    design.laterTypes.push(...types);
    maybe(design, 0.3, "data-evolution.write-cols-optimization.enabled");
  } else {
    options["blob-field"] = names.join(",");
    for (const name of names) design.pinned.add(name);
    const refused = ["changelog-producer", "data-file.external-paths", "data-file.external-paths.strategy"];
    for (const key of refused) delete options[key];
  }
  if (random.chance(0.25)) addDescriptors(design, `${externalPath}/outside.bin`);
}

function addDescriptors(design: Design, path: string): void {
  const { random } = design;
  const name = addPinnedColumn(design, "BLOB");
  design.options["blob-descriptor-field"] = name;
  const hex = Buffer.from(times(OUTSIDE_FILE_BYTES, () => random.int(0, 255))).toString("hex");
  design.firstSteps.push({ op: "writeFile", path, hex });
  design.ownValues.set(name, () => {
    if (random.chance(0.15)) return null;
    const offset = random.int(0, OUTSIDE_FILE_BYTES);
    const length = random.chance(0.2) ? -1 : random.int(0, OUTSIDE_FILE_BYTES - offset);
    return blobAt(random.pick(["", "file:", "file://"]) + path, offset, length);
  });
}

function addVectors(design: Design): void {
  const { random } = design;
  const other = vectorOf(random.pick(["FLOAT", "DOUBLE", "INT", "TINYINT", "BOOLEAN"]), random.int(1, 5));
  addColumn(design, vectorOf("FLOAT", random.pick([1, 3, 4, 8, 19, 33])));
  if (random.chance(0.3)) addColumn(design, other);
  design.laterTypes.push(other);
  if (design.kind !== "data-evolution" || !maybe(design, 0.75, "vector.file.format", "parquet")) return;
  maybe(design, 0.7, "vector.target-file-size", "100 b", "1 kb");
}

function addNestedFields(design: Design): void {
  const { random, columns } = design;
  design.options["data-evolution.nested-field.enabled"] = "true";
  const row = (): TypeJson => ({
    type: "ROW",
    fields: times(random.int(2, 4), () => ({ name: columns.name(), type: columns.any(1) })),
  });
  times(random.pick([1, 1, 2]), () => addColumn(design, row()));
}

function addShreddedMap(design: Design): void {
  const { random, options, columns } = design;
  const value = random.chance(0.7) ? columns.scalar() : columns.any(1);
  const clashes = /VARIANT|BLOB|MULTISET/.test(JSON.stringify([design.fields, value]));
  if (clashes || design.formats.includes("avro") || options.bucket === "-2") return;
  const prefix = `fields.${addPinnedColumn(design, mapOf("STRING NOT NULL", value))}.map`;
  options[`${prefix}.storage-layout`] = "shared-shredding";
  maybe(design, 0.8, `${prefix}.shared-shredding.max-columns`, 1, 2, 5);
  maybe(design, 0.6, `${prefix}.shared-shredding.column-placement-policy`, "plain", "sequential", "lru");
  if ("file.compression" in options) options["file.compression"] = random.pick(["zstd", "lz4"]);
}

function addBitmapUnion(design: Design): void {
  const { random, options } = design;
  const name = addPinnedColumn(design, "BYTES");
  options[`fields.${name}.aggregate-function`] = "rbm32";
  if (!("aggregation.remove-record-on-delete" in options)) options[`fields.${name}.ignore-retract`] = "true";
  design.ownValues.set(name, (): Value => {
    if (random.chance(0.15)) return null;
    const stretch = (): number[] => {
      const first = random.pick([0, 0, 65_530, 2 ** 31, 2 ** 32 - 70_000]) + random.int(0, 40);
      const [count, step] = [random.chance(0.004) ? 3000 : random.int(1, 8), random.int(1, 3)];
      return times(count, (i) => first + i * step);
    };
    const members = [...new Set(times(random.int(0, 3), stretch).flat())].sort((a, b) => a - b);
    return writeRoaring32(members, random.chance(0.3)).toString("hex");
  });
}
