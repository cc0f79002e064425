import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import type { Answer, Query } from "../protocol.ts";
import { tableRecord } from "../setup/tables.ts";

interface Claim extends Answer {
  runner: string;
}

const EARLIER = "peers in an earlier run";

/** Compares the answers to each query. It keeps the peers' answers, so that a run without peers is checked too. */
export class Referee {
  private readonly claims = new Map<string, { table: string; answers: Claim[] }>();

  hear(runner: string, query: Query, answer: Answer): void {
    const { table, kind, columns, filter, limit, highest, groups, nearest } = query;
    const question = [table, kind, columns, filter, limit, ...[highest, groups, nearest].filter(Boolean)];
    const digest = createHash("sha256").update(JSON.stringify(question));
    const key = digest.digest("hex").slice(0, 16);
    const earlier = readAnswers(table)[key];
    const claim = this.claims.get(key) ?? { table, answers: earlier ? [{ ...earlier, runner: EARLIER }] : [] };
    claim.answers.push({ ...answer, runner });
    this.claims.set(key, claim);
  }

  /** One line for each query with differing answers. */
  settle(): string[] {
    const problems: string[] = [];
    for (const [key, { table, answers }] of this.claims) {
      const summed = answers.filter((answer) => answer.checksum !== undefined);
      const agreed =
        answers.every(({ rows }) => rows === answers[0].rows) &&
        summed.every(({ checksum }) => checksum === summed[0].checksum);
      const witness = [...summed, ...answers].find(({ runner }) => runner !== "ours");
      if (!agreed) problems.push(`answers differ: ${[...new Set(answers.map(describe))].join("; ")}`);
      else if (witness) keepAnswer(table, key, witness);
    }
    return problems;
  }
}

function describe({ runner, rows, checksum }: Claim): string {
  return `${runner} ${rows} rows${checksum === undefined ? "" : ` with checksum ${checksum}`}`;
}

function readAnswers(table: string): Record<string, Answer | undefined> {
  return JSON.parse(readFileSync(tableRecord(table), "utf8") || "{}");
}

function keepAnswer(table: string, key: string, { rows, checksum }: Answer): void {
  writeFileSync(tableRecord(table), JSON.stringify({ ...readAnswers(table), [key]: { rows, checksum } }));
}
