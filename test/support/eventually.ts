import { vi } from "vitest";

export const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 5 });
