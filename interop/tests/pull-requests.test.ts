// The documented pull-request check on a merged clone, and its log against the SARIF schema.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { finished, INTEROP, MCPGATE, type Ran, World } from "../support/world.ts";

const SCHEMA = join(INTEROP, "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
const MANUAL = readFileSync(join(INTEROP, "../docs/pull-requests.md"), "utf8");
const SCAN_STEP =
  MANUAL.match(/run: \|\n((?: {10}.*\n)+)/)?.[1] ?? assert.fail("the workflow has no scan step");

function validate(world: World, log: string): Promise<Ran> {
  const python = world.start(join(INTEROP, ".tools/python/bin/python"), [
    join(INTEROP, "python/sarif.py"),
    SCHEMA,
  ]);
  python.stdin.end(log);
  return finished(python);
}

test("the check passes an unrelated pull request, fails one with changes, and writes valid SARIF", async (t) => {
  const world = new World(t);
  const git = (line: string) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...line.split(" ")], {
      cwd: world.repo,
      env: world.env,
    });
  const commit = (files: Record<string, unknown>) => {
    for (const [name, content] of Object.entries(files)) world.write(name, content);
    git("add --all");
    git("commit --quiet --message change");
  };
  const checkPullRequest = async (files: Record<string, unknown>) => {
    git("checkout --quiet -B request main");
    commit(files);
    git("checkout --quiet --detach main");
    git("merge --quiet --no-ff --no-edit request");
    const env = { RUNNER_TEMP: world.home, PATH: `${dirname(MCPGATE)}:/usr/bin:/bin` };
    const ran = await finished(world.start("bash", ["-e", "-c", SCAN_STEP], env));
    const log = world.read("~/mcpgate.sarif");
    const validation = await validate(world, log);
    assert.equal(validation.code, 0, validation.stderr);
    return {
      ...ran,
      log,
      rules: JSON.parse(log).runs[0].results.map((result: { ruleId: string }) => result.ruleId),
    };
  };
  git("init --quiet --initial-branch main");
  commit({
    ".mcp.json": { mcpServers: { db: { command: "sh", args: ["db.sh"] } } },
    "db.sh": "echo db",
    ".claude/settings.json": { permissions: { allow: ["Bash(git:*)"], deny: ["Bash(git push:*)"] } },
  });

  const unrelated = await checkPullRequest({ "README.md": "text" });
  assert.equal(unrelated.code, 0, unrelated.stdout + unrelated.stderr);
  assert.deepEqual(unrelated.rules, []);

  const changed = await checkPullRequest({
    "db.sh": "echo other",
    ".claude/settings.json": { permissions: { allow: ["Bash(git:*)", "Bash(rm:*)"] } },
    "a b/.cursor/mcp.json": "{",
  });
  assert.equal(changed.code, 1, changed.stdout + changed.stderr);
  assert.match(changed.stdout, /^::stop-commands::(\w{32})\n.*db\.sh was edited.*\n::\1::\n$/s);
  assert.deepEqual(changed.rules, [
    "unapproved-server",
    "unapproved-workspace-item",
    "removed-guard",
    "unreadable-file",
  ]);

  const whole = await validate(world, (await world.run("scan", "--format", "sarif")).stdout);
  assert.equal(whole.code, 0, whole.stderr);
  const spoiled = await validate(world, changed.log.replace('"startLine": 1', '"startLine": -1'));
  assert.match(spoiled.stderr, /less than the minimum/);
});
