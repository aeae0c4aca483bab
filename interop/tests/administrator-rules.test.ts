// The administrator's `deny`, `ask` and `modes` in the real /etc/mcpgate/policy.toml, against all that a user can set.

import assert from "node:assert/strict";
import { hostname } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { Scene } from "../support/clients.ts";
import {
  chmodSystem,
  ADMINISTRATOR_POLICY as FILE,
  privateEtc,
  removeSystem,
  writeSystem,
} from "../support/private-etc.ts";
import { connect, gateway, newClient, refusal, text } from "../support/sdk.ts";
import { finished, GLOBAL, INTEROP, MCPGATE, type Ran, World } from "../support/world.ts";

privateEtc();

const POLICY = "~/.config/mcpgate/policy.toml";

function servers(world: World, name = "own", more = {}): object {
  const args = [join(INTEROP, "support/marker.ts"), world.path("~/marks"), "--full"];
  return { mcpServers: { [name]: { command: process.execPath, args, ...more } } };
}

/** An account called `tester` with a server of its own, on a machine that has no administrator's file yet. */
function machine(t: TestContext): World {
  const world = new World(t);
  removeSystem("/etc/mcpgate");
  writeSystem("/etc/passwd", `tester:x:0:0::${world.home}:/bin/sh\n`);
  world.write(GLOBAL, servers(world));
  return world;
}

/** The notes of the calls that reached the server. */
const calls = (world: World): string[] => world.read("~/marks").match(/(?<=^called ).*/gm) ?? [];

function audit(world: World): Record<string, string | null>[] {
  const lines = world.read("~/.local/state/mcpgate/audit.jsonl").trim().split("\n");
  return lines.map((line) => JSON.parse(line));
}

function runWith(world: World, env: Record<string, string>, args: string[], folder = "."): Promise<Ran> {
  const child = world.start(MCPGATE, args, env, folder);
  child.stdin.end();
  return finished(child);
}

function says(ran: Ran, ...parts: string[]): void {
  for (const part of parts)
    assert.ok((ran.stdout + ran.stderr).includes(part), `${part}\n${ran.stdout}${ran.stderr}`);
}

test("a running gateway in full_access follows each edit of the file from the next call on", async (t) => {
  const world = machine(t);
  Object.assign(world.env, { USER: "other", LOGNAME: "other", HOSTNAME: "other" });
  let questions = 0;
  const client = newClient({ elicitation: {} });
  client.setRequestHandler(ElicitRequestSchema, (request) => {
    questions += 1;
    if (request.params.message.includes("overtaken")) writeSystem(FILE, 'deny = [{ tool = "mark" }]');
    return { action: "accept", content: { decision: "allow" } };
  });
  await connect(world, client, gateway(world, "--mode=full_access"));
  const mark = (note: string) => client.callTool({ name: "own_mark", arguments: { note } });
  async function refused(cause: RegExp): Promise<void> {
    const result = await mark("refused");
    assert.ok(refusal(result), text(result));
    assert.ok(text(result).includes(FILE), text(result));
    assert.match(text(result), cause);
  }

  await mark("before");
  writeSystem(FILE, '\ufeff# For everyone.\r\ndeny = [{ server = "own", tool = "mark" }]');
  await refused(/deny rule on line 2/);
  const listed = (await client.listTools()).tools.map((tool) => tool.name);
  assert.ok(listed.includes("own_look") && !listed.includes("own_mark"));
  assert.equal(questions, 0);

  writeSystem(FILE, 'ask = [{ tool = "mark" }]');
  await mark("asked");
  assert.equal(refusal(await mark("overtaken")), "policy");
  writeSystem(FILE, 'modes = ["auto_approve"]');
  await mark("by mode");
  await client.callTool({ name: "own_look", arguments: { note: "read" } });
  assert.equal(questions, 3);

  chmodSystem(FILE, 0o666);
  await refused(/chmod/);
  writeSystem(FILE, 'deny = [{ tools = "erase" }]');
  await refused(/line 1: unknown field `tools`.*\n.*sudoedit/);
  writeSystem(FILE, 'allow = [{ tool = "*" }]');
  await refused(/allow/);
  removeSystem(FILE);
  await mark("after");
  await client.close();

  assert.deepEqual(calls(world), ["before", "asked", "by mode", "read", "after"]);
  const lines = audit(world);
  assert.deepEqual(
    lines.map((line) => line.decidedBy).filter((words) => words?.includes(FILE)),
    [`deny rule on line 2 of ${FILE}`, `deny rule on line 1 of ${FILE}`],
  );
  assert.match(lines[0]?.conversation ?? "", /^\w{16}$/);
  for (const { user, host, client, conversation } of lines) {
    assert.deepEqual(
      [user, host, client, conversation],
      ["tester", hostname(), "interop", lines[0]?.conversation],
    );
  }
});

test("no policy, flag or variable of the user's gets a call past a rule", async (t) => {
  const world = machine(t);
  const elsewhere = join(world.root, "elsewhere");
  const loose = `mode = "full_access"\nallow = [{ tool = "*" }]\n[agents.free]\nservers = ["own", "other"]\ndeny = []\nask = []`;
  for (const home of [world.home, elsewhere]) {
    world.write(join(home, ".config/mcpgate/policy.toml"), loose);
    world.write(join(home, ".config/mcp/mcp.json"), servers(world));
  }
  world.write("~/work/app/.git/HEAD", "");
  world.write("~/renamed.json", servers(world, "other", { renamedFrom: "own" }));
  const variables = ["XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "XDG_STATE_HOME"];
  const moved = Object.fromEntries(variables.map((name) => [name, join(elsewhere, ".config")]));
  const secret = world.path("~/work/app/secrets/key");
  const attempts: [Record<string, string>, string, string[]][] = [
    [{}, "own", ["--agent=free", "--mode=client"]],
    [{}, "other", ["--config", world.path("~/renamed.json")]],
    [{ ...moved, HOME: elsewhere }, "own", ["--project", world.repo]],
  ];
  function attempt([env, server, flags]: (typeof attempts)[number]): Promise<Ran> {
    const args = ["call", server, "look", JSON.stringify({ note: secret }), ...flags];
    return runWith(world, env, args, "~/work/app");
  }

  for (const ran of await Promise.all(attempts.map(attempt))) says(ran, "marked");
  assert.equal(calls(world).length, attempts.length);
  for (const rule of [
    'deny = [{ server = "own", project = "~/work" }]',
    'deny = [{ args = { note = { under = "~/work/app/secrets" } } }]',
    'ask = [{ args = { note = { under = "./secrets" } } }]',
  ]) {
    writeSystem(FILE, rule);
    for (const ran of await Promise.all(attempts.map(attempt)))
      says(ran, "refused", `rule on line 1 of ${FILE}`);
  }
  assert.equal(calls(world).length, attempts.length);
  await world.ok("call", "own", "look", JSON.stringify({ note: world.path("src/a") }));
});

test("a mode that is not allowed never takes effect, wherever it is named", async (t) => {
  const world = machine(t);
  writeSystem(FILE, 'modes = ["default"]');
  world.policy('mode = "auto_approve"\n[agents.free]\nmode = "full_access"');
  for (const flags of [[], ["--agent=free"], ["--mode=client"]]) {
    const ran = await world.run("call", "own", "look", "{}", ...flags);
    says(ran, "no-approver", `${FILE} does not allow mode`, "ask your administrator");
  }
  world.policy("");
  const client = await connect(world, newClient(), gateway(world, "--only=own", "--default-mode=client"));
  assert.equal(refusal(await client.callTool({ name: "mark" })), "no-approver");
  says(await world.run("allow", "own", "mark", "--yes"), `${FILE} allows no mode`);
  assert.equal(world.read(POLICY), "");

  writeSystem(FILE, 'modes = ["auto_approve"]');
  const stricter = await world.run("call", "own", "look", "{}", "--mode=default");
  says(stricter, `${FILE} does not allow mode default, only auto_approve`);
  // Its `allow` would count in the mode that stands in for the flag's.
  world.write(".config/mcpgate/policy.toml", 'allow = [{ tool = "*" }]');
  world.write(".config/mcp/mcp.json", servers(world));
  const inProject = await runWith(world, { HOME: world.repo }, [
    "explain",
    "own",
    "mark",
    "--mode=full_access",
  ]);
  says(inProject, "does not allow mode default");
  assert.deepEqual(calls(world), []);
});

test("the commands name the file that decides, and promise nothing that it overrides", async (t) => {
  const world = machine(t);
  const rules = 'deny = [{ tool = "erase" }]\nask = [{ tool = "mark", args = { note = { is = "x" } } }]';
  writeSystem(FILE, `modes = ["default", "auto_approve"]\n${rules}`);
  const denied = `deny rule on line 2 of ${FILE}`;

  says(
    await world.run("tools", "--mode=client"),
    denied,
    `line 3 of ${FILE} depends on note`,
    `set by ${FILE}`,
  );
  const explained = JSON.parse(await world.ok("explain", "own", "erase", "--json"));
  assert.deepEqual([explained.effect, explained.decidedBy, explained.file], ["deny", denied, FILE]);
  assert.match(explained.changes[0].what, /Only an administrator/);
  says(await world.run("allow", "own", "erase", "--yes"), denied, "only an administrator");
  assert.equal(world.read(POLICY), "");
  says(await world.run("allow", "own", "mark", "--yes"), `line 3 of ${FILE}`, "wins where it holds");
  assert.match(world.read(POLICY), /mode = "auto_approve"/);

  world.policy('mode = "client"\nallow = [{ tool = "erase" }]');
  says(
    await world.run("doctor"),
    `has 2 rules, and allows only default, auto_approve (${FILE})`,
    denied,
    "mode client",
  );
  await world.run("call", "own", "erase");
  says(await world.run("log"), `the administrator's ${denied}`);

  world.policy("");
  writeSystem(FILE, 'ask = [{ tool = "look" }]');
  const suggested = JSON.parse(await world.ok("suggest", "--dry-run", "--json"));
  assert.deepEqual(suggested.servers[0].byMode, []);
  writeSystem(FILE, "modes = []");
  const doctor = await world.run("doctor");
  says(doctor, `${FILE}: line 1`, "sudoedit");
  assert.equal(doctor.code, 1);
  const marks = world.read("~/marks");
  says(await world.run("tools", "--refresh"), "`modes` is empty");
  says(await world.run("call", "own", "look", "--mode=full_access"), "`modes` is empty");
  assert.equal(world.read("~/marks"), marks, "the server was started");
});

test("under run, the broker alone asks for a tool that an ask rule covers", async (t) => {
  writeSystem(FILE, 'modes = ["default", "client"]\nask = [{ tool = "erase" }]');
  // Headless, Gemini CLI refuses whatever it would have prompted for. In full_access it would prompt for nothing.
  const scene = await Scene.start(t, "gemini");
  scene.own({ own: scene.fullMarker("own") });
  await scene.watch();
  const ran = await scene.turn(
    { under: "run", runFlags: ["--mode=full_access"] },
    scene.direct("own", "erase", "allow"),
    scene.direct("own", "erase", "refuse"),
    scene.direct("own", "mark", "by no rule"),
  );
  assert.equal(scene.marks("own"), "started \ncalled allow\n", ran.stderr);
  says(ran, `${FILE} does not allow mode full_access, so the mode is client`);
});
