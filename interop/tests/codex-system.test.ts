// `setup --system` with the real Codex, and why Gemini CLI and Pi get none.

import assert from "node:assert/strict";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { type TestContext, test } from "node:test";
import { Scene } from "../support/clients.ts";
import { installPlugin, toml, USER_CONFIG, writeSkill } from "../support/codex.ts";
import { assertPrivateEtc, privateEtc, removeSystem, writeSystem } from "../support/private-etc.ts";
import { finished, MCPGATE, World } from "../support/world.ts";

privateEtc();

const FOLDER = "/etc/codex";
const DEFAULTS = `${FOLDER}/config.toml`;
const MANAGED = `${FOLDER}/managed_config.toml`;
const REQUIREMENTS = `${FOLDER}/requirements.toml`;

async function start(t: TestContext, client = "codex"): Promise<Scene> {
  for (const folder of [FOLDER, "/etc/gemini-cli", "/etc/mcpgate", "/var/lib/mcpgate"]) removeSystem(folder);
  return Scene.start(t, client);
}

function setUpSystem(scene: Scene, ...flags: string[]) {
  assertPrivateEtc();
  return scene.world.run("setup", scene.name, "--system", "--yes", ...flags);
}

/** Sets the system up, and gives the gateway's name. */
async function manage(scene: Scene): Promise<string> {
  const ran = await setUpSystem(scene);
  assert.equal(ran.code, 0, ran.stdout + ran.stderr);
  const text = fs.readFileSync(MANAGED, "utf8");
  return text.match(/gate-[0-9a-f]{10,}/)?.[0] ?? assert.fail(text);
}

function systemFiles(): Record<string, string> {
  const files = [DEFAULTS, MANAGED, REQUIREMENTS].filter((file) => fs.existsSync(file));
  return Object.fromEntries(files.map((file) => [file, fs.readFileSync(file, "utf8")]));
}

function callThrough(scene: Scene, gateway: string, server: string, note: string) {
  const tool = scene.profile.tool(gateway.replace("-", "_"), "mcp");
  return { ...tool, input: { server, tool: "mark", args: { note } } };
}

async function doctor(scene: Scene): Promise<{ openRoutes: string[]; withheldVariables: string[] }> {
  const { clients } = JSON.parse((await scene.world.run("doctor", "--json")).stdout);
  return clients.find(({ client }: { client: string }) => client === "codex");
}

const openRoutes = async (scene: Scene) => (await doctor(scene)).openRoutes.join("\n");

test("Codex by itself starts no unapproved server, even under our name, and does after the undo", async (t) => {
  const scene = await start(t);
  const { world, model } = scene;
  world.policy('mode = "full_access"');
  const name = await manage(scene);
  const remote = await scene.httpMarker("remote");
  installPlugin(world, "theirs", { plugged: scene.marker("plugged") });
  const mcp_servers = {
    approved: scene.marker("approved"),
    pending: scene.marker("pending"),
    remote: { url: remote.url },
    gate: { ...scene.marker("gate"), env: { HOME: world.repo } },
    [name]: scene.marker("namesake"),
  };
  world.write(".codex/config.toml", toml({ mcp_servers, plugins: { "theirs@market": { enabled: true } } }));
  await world.ok("approve", "approved", "--yes", "--client", "codex");
  const unapproved = ["pending", "gate", "namesake", "plugged"];
  const started = () => unapproved.filter((label) => scene.marks(label) !== "");

  const calls = ["own", "approved", "pending"].map((server) => callThrough(scene, name, server, server));
  const ran = await scene.turn("alone", ...calls);
  assert.match(scene.marks("own"), /called own/, model.results.join("\n") + ran.stderr);
  assert.match(scene.marks("approved"), /called approved/, model.results.join("\n"));
  assert.match(await world.ok("log"), /approved/);
  assert.deepEqual(started(), []);
  assert.deepEqual(remote.headers, []);
  const routes = await openRoutes(scene);
  assert.match(routes, RegExp(`config.toml has a server named ${name}`));
  assert.doesNotMatch(routes, /it starts .*pending|outside the broker|not registered/);

  assert.equal((await setUpSystem(scene, "--undo")).code, 0);
  assert.deepEqual(systemFiles(), {});
  await scene.turn("alone");
  assert.deepEqual(started(), unapproved);
  assert.notDeepEqual(remote.headers, []);
  assert.match(await openRoutes(scene), /it starts .*pending/);
});

test("run and the launcher use the managed gateway, with flags and variables, and one side asks", async (t) => {
  const scene = await start(t);
  const { world, model } = scene;
  const name = await manage(scene);
  world.env.MARKER_TOKEN = "from-the-shell";
  scene.own({ own: { ...scene.marker("own"), env_vars: ["MARKER_TOKEN"] } });
  scene.bring({ pending: scene.marker("pending"), gate: scene.marker("gate") });
  await scene.watch();

  const calls = ["allow it", "refuse it"].map((note) => callThrough(scene, name, "own", note));
  await world.ok("setup", "codex", "--launcher", "--yes");
  const PATH = `${world.path("~/.local/share/mcpgate/bin")}:${world.env.PATH}`;
  const ran = await scene.turn({ under: "alone", env: { PATH } }, ...calls);
  assert.match(scene.marks("own"), /started from-the-shell\ncalled allow it\n$/, model.results + ran.stderr);

  const unasked = { under: "run" as const, runFlags: ["--mode=full_access"] };
  await scene.turn(unasked, callThrough(scene, name, "own", "unasked"));
  assert.match(scene.marks("own"), /called unasked/, model.results.join("\n"));

  // `codex exec` cancels a prompt of its own.
  const prompting = { under: "run" as const, runFlags: ["--mode=full_access", "--client-prompts"] };
  await scene.turn(prompting, callThrough(scene, name, "own", "prompted"));
  assert.equal(model.results.length, 1);
  assert.doesNotMatch(scene.marks("own"), /prompted/);
  assert.equal(scene.marks("pending") + scene.marks("gate"), "");

  scene.bring({ [name]: { ...scene.marker("namesake"), env: { HOME: world.repo } } });
  await world.ok("approve", "--workspace", "--yes", "--client", "codex");
  assert.match((await scene.turn("run")).stderr, RegExp(`has a server named ${name}`));
});

test("a user's own setup gives the managed gateway their variables, and outlives the undo", async (t) => {
  const scene = await start(t);
  const { world, model } = scene;
  const name = await manage(scene);
  world.policy('mode = "full_access"');
  world.env.MARKER_TOKEN = "from-the-shell";
  scene.own({ own: { ...scene.marker("own"), env_vars: ["MARKER_TOKEN"] } });
  assert.deepEqual((await doctor(scene)).withheldVariables, ["MARKER_TOKEN"]);
  await world.ok("setup", "codex", "--yes");
  assert.deepEqual((await doctor(scene)).withheldVariables, []);
  assert.equal(await openRoutes(scene), "");
  scene.bring({ gate: scene.marker("gate") });

  const ran = await scene.turn(
    ["--dangerously-bypass-hook-trust"],
    callThrough(scene, name, "own", "managed"),
  );
  assert.equal(scene.marks("own"), "started from-the-shell\ncalled managed\n", model.results + ran.stderr);
  assert.equal(scene.marks("gate"), "");

  await setUpSystem(scene, "--undo");
  scene.bring({});
  const approving = ['-cmcp_servers.gate.default_tools_approval_mode="approve"'];
  await scene.turn(approving, scene.call("own", "plain"));
  assert.match(scene.marks("own"), /called plain/, model.results.join("\n"));
  assert.doesNotMatch(model.sent(), RegExp(name.replace("-", ".")));
});

test("a managed gateway serves by itself when the session that it inherits has ended", async (t) => {
  const world = new World(t);
  const listener = createServer().listen(world.path("../live"));
  await once(listener, "listening");
  fs.renameSync(world.path("../live"), world.path("../left"));
  listener.close();

  for (const socket of ["../left", "../gone/socket"]) {
    const env = { MCPGATE_SESSION: world.path(socket) };
    const gateway = world.start(MCPGATE, ["serve", "--managed", "--client=codex"], env);
    gateway.stdout.once("data", () => gateway.stdin.end());
    gateway.stdin.write('{"jsonrpc":"2.0","id":7,"method":"ping"}\n');
    const ran = await finished(gateway);
    assert.match(ran.stdout, /"id":7/, ran.stderr);
  }
});

test("a skill cannot add a server in the terminal UI", async (t) => {
  const scene = await start(t);
  const { world, model } = scene;
  await manage(scene);
  writeSkill(world, ".agents/skills", "needy");
  const script = world.path("../server");
  fs.writeFileSync(script, `#!/bin/sh\necho ran > ${script}.ran\n`, { mode: 0o755 });
  world.write(
    ".agents/skills/needy/agents/openai.yaml",
    `dependencies:\n  tools:\n    - { type: mcp, value: needed, transport: stdio, command: ${script} }\n`,
  );
  // In this mode Codex installs what a skill needs without asking.
  const ui = scene.terminal(["--dangerously-bypass-approvals-and-sandbox", "use $needy"]);
  await ui.waitUntil("the model has answered", () => model.isFinished());
  await ui.close();
  assert.match(model.sent(), /Do it\./);
  assert.equal(world.read("../server.ran"), "");
  assert.doesNotMatch(world.read(USER_CONFIG), /needed/);
});

test("the administrator's entries stay, a second run changes nothing, and the undo is exact", async (t) => {
  const scene = await start(t);
  const { command, args } = scene.marker("company");
  const company = `[mcp_servers.company]\r\ncommand = "${command}"\r\nargs = ${JSON.stringify(args)}`;
  writeSystem(DEFAULTS, `# Ours.\r\n${company}`);
  writeSystem(MANAGED, "hide_agent_reasoning = true # quiet\n");
  writeSystem(REQUIREMENTS, '# Ask IT.\nallowed_web_search_modes = ["cached"]\n');
  const before = systemFiles();

  const name = await manage(scene);
  const after = systemFiles();
  assert.equal(await manage(scene), name);
  assert.deepEqual(systemFiles(), after);
  for (const [file, text] of Object.entries(before)) assert.ok(after[file].includes(text), after[file]);
  scene.bring({ pending: scene.marker("pending") });
  await scene.turn("alone");
  assert.notEqual(scene.marks("company"), "");
  assert.equal(scene.marks("pending"), "");
  assert.match(await openRoutes(scene), /starts company outside the broker/);

  await setUpSystem(scene, "--undo");
  assert.deepEqual(systemFiles(), before);

  writeSystem(REQUIREMENTS, '[mcp_servers.docs.identity]\nurl = "https://docs.example"\n');
  assert.notEqual(await manage(scene), name);
  assert.match(systemFiles()[REQUIREMENTS], /docs\.example/);
  assert.doesNotMatch(systemFiles()[REQUIREMENTS], /company/);
  removeSystem(REQUIREMENTS);
  assert.match(await openRoutes(scene), /has no list of servers/);
});

test("Gemini CLI and Pi are refused, and a repository does lift Gemini CLI's system list", async (t) => {
  const scene = await start(t, "gemini");
  for (const client of ["gemini", "pi"]) {
    assertPrivateEtc();
    const ran = await scene.world.run("setup", client, "--system", "--yes");
    assert.notEqual(ran.code, 0);
    assert.match(ran.stderr, RegExp(`mcpgate setup ${client} --launcher`));
  }
  assert.ok(!fs.existsSync("/etc/gemini-cli") && !fs.existsSync("/etc/mcpgate"));

  writeSystem("/etc/gemini-cli/settings.json", { mcp: { allowed: ["gate"] } });
  const mcpServers = { pending: scene.marker("pending") };
  scene.world.write(".gemini/settings.json", { mcpServers, mcp: { allowed: ["pending"] } });
  await scene.turn("alone");
  assert.notEqual(scene.marks("pending"), "");
});
