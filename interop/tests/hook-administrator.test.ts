// The administrator's file in the hook, for a server that a client has started by itself.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ADMINISTRATOR_POLICY, privateEtc, writeSystem } from "../support/private-etc.ts";
import { finished, MCPGATE, type Ran, World } from "../support/world.ts";

privateEtc();

function hook(world: World, tool: string): Promise<Ran> {
  const child = world.start(MCPGATE, ["hook", "claude"]);
  child.stdin.end(JSON.stringify({ cwd: world.repo, tool_name: tool, tool_input: {} }));
  return finished(child);
}

test("the hook applies the administrator's rules, whatever the user allows", async (t) => {
  const world = new World(t);
  world.policy('mode = "full_access"\nallow = [{ server = "db" }]');
  writeSystem(
    ADMINISTRATOR_POLICY,
    'modes = ["default"]\ndeny = [{ tool = "drop" }]\nask = [{ tool = "write" }]',
  );

  const denied = await hook(world, "mcp__db__drop");
  assert.equal(denied.code, 2);
  assert.match(denied.stderr, /deny rule on line 2 of \/etc\/mcpgate\/policy\.toml\n/);
  const { hookSpecificOutput } = JSON.parse((await hook(world, "mcp__db__write")).stdout);
  assert.equal(hookSpecificOutput.permissionDecision, "ask");
  assert.deepEqual(await hook(world, "mcp__db__read"), { code: 0, stdout: "", stderr: "" });
});

test("a broken file denies every call to a server, and none of the client's own tools", async (t) => {
  const world = new World(t);
  for (const text of ["deny = [", "deny = [{ tol = 'x' }]"]) {
    writeSystem(ADMINISTRATOR_POLICY, text);
    const denied = await hook(world, "mcp__db__read");
    assert.equal(denied.code, 2);
    assert.match(denied.stderr, /\/etc\/mcpgate\/policy\.toml/);
    assert.equal((await hook(world, "Read")).code, 0);
  }
});
