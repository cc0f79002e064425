#!/usr/bin/env node
import { hasCacheFile, runCompiled, saveCompiled } from "./compile-cache.ts";

const { wasCached } = runCompiled("command.cjs");
if (!wasCached || !hasCacheFile("worker.cjs")) process.once("exit", () => saveCompiled(["worker.cjs", "command.cjs"]));
