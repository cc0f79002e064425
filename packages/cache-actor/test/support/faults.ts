/** The environment data that a test shares with faulty-actor.ts: a `FAULT`, and the bytes that fetch threads wrote. */
export const STAGE = "fetch-thread-stage";
export const FAULT = { none: 0, stick: 1, stuck: 2, die: 3 };
