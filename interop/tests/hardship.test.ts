// A full disk, a read-only home and a stale socket.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { finished, INTEROP, MCPGATE, type Ran, World } from "../support/world.ts";

function cloned(t: TestContext): World {
  const world = new World(t);
  const server = { command: "node", args: [join(INTEROP, "support/marker.ts"), world.path("../marks")] };
  world.write(".mcp.json", { mcpServers: { kept: server, next: server } });
  return world;
}

/** Runs a script with a small file system of its own as the home, in which `kept` is approved. */
function onSmallDisk(world: World, script: string): Promise<Ran> {
  const prelude =
    'mount -t tmpfs -o size=256k none "$HOME" && "$M" approve kept --yes >/dev/null && exec 2>&1 || exit 1';
  const child = world.start("unshare", ["--mount", "sh", "-c", `${prelude}\n${script}`], { M: MCPGATE });
  child.stdin.end();
  return finished(child);
}

for (const [hardship, cause, begin, end] of [
  [
    "a full disk",
    "No space left",
    'rm "$HOME"/.local/state/mcpgate/audit*; cat /dev/zero >"$HOME/filler"',
    'rm "$HOME/filler"',
  ],
  ["a read-only home", "Read-only file system", 'mount -o remount,ro "$HOME"', 'mount -o remount,rw "$HOME"'],
]) {
  test(`${hardship} gets a clear message, loses no decision and stops no call`, async (t) => {
    const steps = [
      '"$M" approve next --yes',
      '"$M" reject kept',
      '"$M" call kept mark --mode full_access',
      `${end}; "$M" list`,
    ];
    const ran = await onSmallDisk(
      cloned(t),
      `${begin}\n${steps.map((step) => `echo ===; ${step}; echo "exit $?"`).join("\n")}`,
    );
    const [, approve, reject, call, list] = ran.stdout.split("===");
    for (const output of [approve, reject])
      assert.match(
        output,
        new RegExp(`cannot write .*${cause}.*\\n  nothing was changed.*\\nexit 1`),
        ran.stderr,
      );
    assert.match(call, new RegExp(`cannot write the audit log .*${cause}.*\\nmarked\\nexit 0`));
    assert.match(list, /kept .* ready\nnext .* pending-approval/);
  });
}

test("a stale socket is reported and removed, and does not pass for an approver", async (t) => {
  const world = cloned(t);
  await world.ok("approve", "--yes");
  const watcher = world.start(MCPGATE, ["watch", "--json"]);
  await once(watcher.stdout, "data");
  watcher.kill("SIGKILL");
  await once(watcher, "exit");
  assert.match((await world.run("call", "kept", "mark")).stderr, /removing the stale socket.*no-approver/s);
  assert.deepEqual(readdirSync(world.path("~/.local/state/mcpgate/approvers")), []);
});
