// The official conformance suite, in client mode, against the gateway's own connection and OAuth code.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { bin, finished, INTEROP, MCPGATE, World } from "../support/world.ts";

function required(revision: string): string[] {
  const file = join(INTEROP, `node_modules/@modelcontextprotocol/conformance/requirements/${revision}.yaml`);
  const section = readFileSync(file, "utf8").match(/^client:\n((?:(?: .*)?\n)+)/m)?.[1] ?? "";
  return [...section.matchAll(/^ +- (\S+)/gm)].map((match) => match[1]);
}

for (const [revision, count] of [
  ["2025-11-25", 18],
  ["2026-07-28", 32],
] as const) {
  describe(`conformance to ${revision}`, () => {
    assert.equal(required(revision).length, count);
    for (const scenario of required(revision)) {
      test(scenario, async (t) => {
        const command = `node ${join(INTEROP, "support/conformance-client.ts")}`;
        const flags = ["--command", command, "--scenario", scenario, "--spec-version", revision];
        const ran = await finished(new World(t).start(bin("conformance"), ["client", ...flags], { MCPGATE }));
        assert.equal(ran.code, 0, ran.stdout + ran.stderr);
        assert.match(ran.stdout + ran.stderr, /Passed: [1-9]\d*\/\d+, 0 failed, 0 warnings/);
      });
    }
  });
}
