// The JSON Schemas against the binary, with an independent validator.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { finished, INTEROP, MCPGATE, World } from "../support/world.ts";

test("the schemas and mcpgate take the two good samples of each kind, and refuse the rest", async (t) => {
  const script = [join(INTEROP, "python/schemas.py"), MCPGATE];
  const ran = await finished(new World(t).start(join(INTEROP, ".tools/python/bin/python"), script));
  assert.equal(ran.code, 0, ran.stderr);
  for (const line of ran.stdout.trim().split("\n")) {
    const verdicts: boolean[][] = JSON.parse(line);
    assert.deepEqual(
      verdicts,
      verdicts.map((_, index) => [index < 2, index < 2]),
    );
  }
});
