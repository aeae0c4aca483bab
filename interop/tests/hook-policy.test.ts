// After plain `setup`, the hook applies the policy to a repository's server that the real client has started.

import assert from "node:assert/strict";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { Scene } from "../support/clients.ts";
import { PiSession } from "../support/pi-rpc.ts";
import { eventually, INTEROP } from "../support/world.ts";

/** Clients write the dash in different ways. */
const SERVER = "my-repo";
const RULES = `
deny = [{ server = "${SERVER}", tool = "mark", args = { note = { is = "denied*" } } }]
ask = [{ server = "${SERVER}", tool = "erase" }]
`;
const DENIED = /deny rule on line 2 of \S+policy\.toml/;

/** These stand in for the user's yes to the client's own prompts, and to our hook. */
const ALLOWING: Record<string, string[]> = {
  claude: [`--allowedTools=mcp__${SERVER}`],
  codex: ["--dangerously-bypass-hook-trust"],
  gemini: ["--approval-mode=yolo"],
};
const KEYS: Record<string, object> = {
  codex: { required: true, default_tools_approval_mode: "approve" },
  pi: { directTools: true, lifecycle: "eager" },
};

async function setUp(t: TestContext, client: string): Promise<Scene> {
  const scene = await Scene.start(t, client);
  await scene.world.ok("setup", client, "--yes");
  const servers = { [SERVER]: { ...scene.fullMarker("repo"), ...KEYS[client] } };
  if (client === "pi") scene.world.write(".mcp.json", { mcpServers: servers });
  else scene.bring(servers);
  await scene.world.ok("approve", "--client", client, SERVER, "--yes");
  scene.world.policy(RULES);
  return scene;
}

const calls = (scene: Scene) => scene.marks("repo").match(/(?<=called ).*/g) ?? [];

function loggedOutcomes({ world }: Scene): string[] {
  const lines = world.read("~/.local/state/mcpgate/audit.jsonl").trim().split("\n");
  const entries = lines.map((line) => JSON.parse(line)).filter(({ event }) => event === "call");
  return entries.map(({ server, tool, outcome }) => `${server} ${tool} ${outcome}`);
}

for (const client of Object.keys(ALLOWING)) {
  test(`${client}: a call that is denied, or that nobody can be asked about, runs only without the rule`, async (t) => {
    const scene = await setUp(t, client);
    const written = client === "codex" ? "my_repo" : SERVER;
    const call = (tool: string, note: string) => scene.direct(written, tool, note);
    const withoutRules = async () => {
      scene.world.policy("");
      return call("mark", "denied no more");
    };
    const steps = [call("mark", "denied"), call("erase", "asked"), call("mark", "other"), withoutRules];
    const ran = await scene.turn(ALLOWING[client], ...steps, call("erase", "asked no more"));

    const { results } = scene.model;
    assert.deepEqual(
      calls(scene),
      ["other", "denied no more", "asked no more"],
      results.join("\n") + ran.stderr,
    );
    assert.match(results[0], DENIED);
    assert.match(results[1], /ask rule on line 3/);
    if (client !== "claude") assert.match(results[1], new RegExp(`mcpgate run ${client}`));
    const unasked = client === "claude" ? [] : [`${SERVER} erase no-approver`];
    assert.deepEqual(loggedOutcomes(scene), [`${SERVER} mark policy`, ...unasked]);
  });
}

test("claude: ask raises its own prompt once, even for a tool that it allows", async (t) => {
  const scene = await setUp(t, "claude");
  scene.world.write(".claude/settings.local.json", { enabledMcpjsonServers: [SERVER] });
  const steps = [scene.direct(SERVER, "mark", "free"), scene.direct(SERVER, "erase", "asked")];
  const terminal = scene.terminal(ALLOWING.claude, ...steps);
  await terminal.waitFor(/manual mode on/);
  await eventually("the server starts", () => scene.marks("repo"));
  await terminal.submit("go on");
  const prompt = /Do you want to proceed\?/;
  await terminal.waitFor(prompt);
  assert.deepEqual(calls(scene), ["free"]);

  const screens = await scene.answerPrompts(terminal, prompt, "1");
  assert.equal(screens.length, 1);
  assert.match(screens[0], /mcpgate asks before erase on my-repo/);
  assert.deepEqual(calls(scene), ["free", "asked"]);
  await terminal.close();
});

test("pi: the rules hold on each of pi-mcp-adapter's routes, and ask opens Pi's dialog", async (t) => {
  const scene = await setUp(t, "pi");
  const pi = new PiSession(scene, "alone", "-e", join(INTEROP, "node_modules/pi-mcp-adapter"));
  await eventually("the adapter starts it", () => scene.marks("repo"));
  const proxied = (input: object, note: string) => ({ name: "mcp", input: { ...input, args: { note } } });
  const erase = (note: string) => proxied({ server: SERVER, tool: "erase" }, note);
  await pi.turn(erase("refuse"), erase("yes"));
  assert.deepEqual([calls(scene), pi.dialogs.length], [["yes"], 2]);
  assert.match(pi.dialogs[1], /allow erase on my-repo\?\n.*note: "yes"/s);

  const routes = [
    proxied({ server: SERVER, tool: "mark" }, "denied 1"),
    proxied({ tool: "my_repo_mark" }, "denied 2"),
    proxied({ tool: "mark" }, "denied 3"),
    { name: `${SERVER}_mark`, input: { note: "denied 4" } },
  ];
  for (const result of await pi.turn(...routes)) assert.match(result, DENIED);
  assert.deepEqual(calls(scene), ["yes"]);

  scene.world.policy("");
  const results = await pi.turn(...routes);
  assert.deepEqual(calls(scene), ["yes", "denied 1", "denied 2", "denied 3", "denied 4"], results.join("\n"));
});
