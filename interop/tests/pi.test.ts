// The Pi extension, with Pi in RPC mode so that its dialogs can be seen and answered.

import assert from "node:assert/strict";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { Scene } from "../support/clients.ts";
import type { Step } from "../support/model.ts";
import { eventually, finished, GLOBAL, INTEROP, MCPGATE } from "../support/world.ts";

const RPC = ["--mode", "rpc", "--offline", "--provider", "mock", "--model", "m"];
const ADAPTER = join(INTEROP, "node_modules/pi-mcp-adapter");

function session(scene: Scene, program: string, args: string[]) {
  const pi = scene.world.start(program, args);
  const seen = { notices: [] as string[], dialogs: [] as string[], ends: 0, replies: 0 };
  const send = (message: object) => pi.stdin.write(`${JSON.stringify(message)}\n`);
  createInterface({ input: pi.stdout }).on("line", (line) => {
    const event = JSON.parse(line);
    if (event.method === "notify") seen.notices.push(event.message);
    if (event.type === "agent_end") seen.ends += 1;
    if (event.type === "response") seen.replies += 1;
    if (event.method !== "confirm") return;
    seen.dialogs.push(`${event.title}\n${event.message}`);
    send({ type: "extension_ui_response", id: event.id, confirmed: !event.message.includes("refuse") });
  });
  return {
    seen,
    async slash(message: string): Promise<string> {
      const [replies, notices] = [seen.replies, seen.notices.length];
      send({ type: "prompt", message });
      await eventually(
        `a reply to ${message}`,
        () => seen.replies > replies && seen.notices.length > notices,
      );
      return seen.notices.slice(notices).join("\n");
    },
    async turn(...steps: Step[]): Promise<string[]> {
      const [ends, done] = [seen.ends, scene.model.script.length];
      scene.model.script.push(...steps);
      send({ type: "prompt", message: "go" });
      await eventually("the turn ends", () => seen.ends > ends);
      return scene.model.results.slice(done);
    },
  };
}

test("the slash command unblocks a server with no restart, and Pi's dialog decides each call", async (t) => {
  const scene = await Scene.start(t, "pi");
  scene.bring({ repo: scene.marker("repo") });
  // With the installed copy there too, only one of the two may act.
  await scene.world.ok("setup", "pi", "--yes");
  const pi = session(scene, MCPGATE, ["run", "pi", "--", ...RPC]);
  await eventually("the waiting server is named", () =>
    pi.seen.notices.some((text) => text.includes("repo (pending-approval)")),
  );
  assert.match((await pi.turn(scene.call("repo", "early")))[0], /pending-approval/);

  assert.match(await pi.slash("/piagent-mcp approve repo"), /Approved repo/);
  assert.match(pi.seen.dialogs[0], /^Let repo run on this machine\?.*It runs.*marker\.ts/s);
  const results = await pi.turn(scene.call("repo", "allow"), scene.call("repo", "refuse"));
  assert.match(results[1], /the user denied it/);
  assert.match(pi.seen.dialogs[1], /^mcpgate: allow mark on repo\?\n.*"note": "allow"/s);
  assert.deepEqual([scene.marks("repo"), pi.seen.dialogs.length], ["started \ncalled allow\n", 3]);
});

test("guard, slash command and CLI agree in every state", async (t) => {
  const scene = await Scene.start(t, "pi");
  const { world } = scene;
  world.policy('mode = "full_access"');
  const pi = session(scene, MCPGATE, ["run", "pi", "--", ...RPC]);
  const changes: [string, () => unknown][] = [
    ["pending-approval", () => scene.bring({ repo: scene.marker("repo") })],
    ["ready", () => pi.slash("/mcpgate approve")],
    ["disabled", () => world.ok("disable", "repo")],
    ["approval-changed", () => scene.bring({ repo: scene.marker("repo", "edited") })],
    ["rejected", () => pi.slash("/mcpgate reject repo")],
    ["pending-approval", () => pi.slash("/mcpgate reset")],
  ];
  await pi.slash("/mcpgate doctor");
  for (const [state, change] of changes) {
    await change();
    const hook = world.start(MCPGATE, ["hook", "pi"]);
    hook.stdin.end(JSON.stringify({ cwd: world.repo, tool_name: "repo_mark", tool_input: {} }));
    const guard = await finished(hook);
    const [result] = await pi.turn(scene.call("repo", state));
    assert.equal(JSON.parse(await world.ok("get", "repo", "--json")).state, state);
    assert.match(await pi.slash("/mcpgate list"), new RegExp(`repo .* ${state}`));
    assert.equal(guard.code, state === "ready" ? 0 : 2);
    if (state !== "ready")
      for (const text of [guard.stderr, result]) assert.match(text, new RegExp(`repo is ${state}`));
  }
  assert.deepEqual(scene.marks("repo").match(/called.*/g), ["called ready"]);

  world.write(".mcp.json", { settings: { directTools: true, toolPrefix: "none" } });
  assert.match(
    (await pi.turn({ name: "bash", input: { command: "touch ran" } }))[0],
    /every tool call is blocked/,
  );
  assert.match(await pi.slash("/mcpgate list"), /BLOCKED/);
  assert.equal((await world.run("list")).code, 1);
});

test("beside pi-mcp-adapter, proxy and direct calls are guarded, with a warning", async (t) => {
  const scene = await Scene.start(t, "pi");
  await scene.world.ok("setup", "pi", "--yes");
  scene.world.write(".mcp.json", {
    mcpServers: { repo: { ...scene.marker("repo"), directTools: true, lifecycle: "eager" } },
  });
  const pi = session(scene, "pi", [...RPC, "-e", ADAPTER]);
  await eventually("the warning", () =>
    pi.seen.notices.some((text) => text.includes("its connections cannot be")),
  );
  await eventually("the adapter starts it", () => scene.marks("repo"));
  const proxied = [{ server: "repo", tool: "mark" }, { tool: "repo_mark" }].map((input) => ({
    name: "mcp",
    input: { ...input, args: "{}" },
  }));
  for (const result of await pi.turn(...proxied, { name: "repo_mark", input: {} }))
    assert.match(result, /repo is pending-approval/);
  assert.doesNotMatch(scene.marks("repo"), /called/);
});

test("under run, an installed pi-mcp-adapter starts nothing", async (t) => {
  const scene = await Scene.start(t, "pi");
  const eager = (label: string) => ({
    mcpServers: { [label]: { ...scene.marker(label), lifecycle: "eager" } },
  });
  scene.world.write("~/.pi/agent/settings.json", { packages: [ADAPTER] });
  scene.world.write(".mcp.json", eager("repo"));
  scene.world.write(GLOBAL, {});
  scene.world.write("~/.pi/agent/mcp.json", eager("own"));
  const pi = session(scene, MCPGATE, ["run", "pi", "--", ...RPC]);
  const [status] = await pi.turn({ name: "mcp", input: {} }, scene.call("own", "allow"));
  assert.match(status, /0\/0 servers/);
  assert.deepEqual([scene.marks("repo"), scene.marks("own")], ["", "started \ncalled allow\n"]);
});
