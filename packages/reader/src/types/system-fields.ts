import type { Field } from "./data-type.ts";

export const ROW_ID: Field = { id: 2147483642, name: "_ROW_ID", type: { kind: "int64", nullable: false } };
export const SEQUENCE_NUMBER: Field = {
  id: 2147483646,
  name: "_SEQUENCE_NUMBER",
  type: { kind: "int64", nullable: false },
};
/** 0 is +I, 1 is -U, 2 is +U and 3 is -D. */
export const VALUE_KIND: Field = { id: 2147483645, name: "_VALUE_KIND", type: { kind: "int8", nullable: false } };
/** Ours, not Paimon's: a row's number within its file. Its name is one that no file has. */
export const POSITION: Field = { id: -1, name: "\0position", type: { kind: "int64", nullable: false } };
