// The guard that keeps the tests of the system's files away from the machine's own.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { test } from "node:test";
import { privateEtc, removeSystem, writeSystem } from "../support/private-etc.ts";
import { INTEROP, World } from "../support/world.ts";

privateEtc();

test("a system file is written for this process, and not for the one that started it", () => {
  for (const folder of ["/etc/mcpgate-probe", "/var/lib/mcpgate-probe"]) {
    writeSystem(`${folder}/file`, "text");
    assert.equal(fs.readFileSync(`${folder}/file`, "utf8"), "text");
    assert.ok(fs.existsSync(`/proc/${process.ppid}/root/etc`));
    assert.ok(!fs.existsSync(`/proc/${process.ppid}/root${folder}`));
    removeSystem(folder);
    assert.ok(!fs.existsSync(folder));
  }
});

test("nothing is written outside the overlays, or by a process that has not made them", (t) => {
  const world = new World(t);
  fs.symlinkSync(world.home, "/etc/mcpgate-link");
  assert.throws(() => writeSystem("/etc/mcpgate-link/file", ""), /outside the overlays/);
  assert.deepEqual(fs.readdirSync(world.home), []);

  const script = `(await import("${INTEROP}/support/private-etc.ts")).writeSystem("/etc/mcpgate-unguarded", "")`;
  const ran = spawnSync(process.execPath, ["--input-type=module", "--eval", script], { encoding: "utf8" });
  assert.match(ran.stderr, /no mount namespace of its own/);
  assert.ok(!fs.existsSync("/etc/mcpgate-unguarded"));
});
