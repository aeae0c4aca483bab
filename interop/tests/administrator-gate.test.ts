// The administrator's `strict`, `approved` and `banned`, in the real /etc/mcpgate/policy.toml of an overlay.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { launchBrowser, openConsole, view } from "../support/console.ts";
import { startHttpMarker } from "../support/http-marker.ts";
import {
  ADMINISTRATOR_POLICY,
  chmodSystem,
  privateEtc,
  removeSystem,
  writeSystem,
} from "../support/private-etc.ts";
import { connect, gateway, newClient, text } from "../support/sdk.ts";
import { eventually, finished, GLOBAL, INTEROP, MCPGATE, World } from "../support/world.ts";

privateEtc();

const BANNED = `banned by ${ADMINISTRATOR_POLICY}`;
/** It marks its start inside the project and outside, where a confined server cannot write. */
const SCRIPT = `echo started >> marks; echo started >> ../outside
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\\([^,}]*\\).*/\\1/p')
  [ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'"$id"',"error":{"code":-32601,"message":"no"}}'
done`;

function fresh(t: TestContext): World {
  const world = new World(t);
  world.policy('mode = "full_access"\n');
  removeSystem("/etc/mcpgate");
  return world;
}

function withScript(t: TestContext): World {
  const world = fresh(t);
  world.write("serve.sh", SCRIPT);
  world.write(".mcp.json", { mcpServers: { team: { command: "sh", args: ["serve.sh"] } } });
  return world;
}

/** Where the script left its marks when something asked for it. */
async function marks(world: World): Promise<string[]> {
  for (const file of ["marks", "../outside"]) world.write(file, "");
  await world.run("call", "team", "any");
  return ["marks", "../outside"].filter((file) => world.read(file));
}

async function refused(world: World, cause: string, ...args: string[]): Promise<void> {
  const { code, stdout, stderr } = await world.run(...args);
  assert.ok(code !== 0 && (stdout + stderr).includes(cause), stdout + stderr);
}

test("a ban, or a folder that others can write, stops the user's own running server", async (t) => {
  const world = fresh(t);
  const args = ["node", join(INTEROP, "support/marker.ts"), world.path("marks")];
  const own = { command: "env", args };
  world.write(GLOBAL, { mcpServers: { own: { ...own, cwd: world.repo } } });
  world.write("~/.claude.json", { mcpServers: { direct: own } });
  writeSystem(ADMINISTRATOR_POLICY, "");
  const client = await connect(world, newClient(), gateway(world, "--only", "own"));
  const name = (await client.listTools()).tools[0]?.name ?? assert.fail("it has no tool");
  const call = () => client.callTool({ name, arguments: {} }).then(text, String);
  const isRunning = () => world.processes().some((line) => /^node .*marker\.ts/.test(line));
  const hook = () => {
    const child = world.start(MCPGATE, ["hook", "claude"]);
    const event = {
      hook_event_name: "PreToolUse",
      tool_name: "mcp__direct__a",
      tool_input: {},
      cwd: world.repo,
    };
    child.stdin.end(JSON.stringify(event));
    return finished(child).then(({ stdout, stderr }) => stdout + stderr);
  };
  assert.equal(await hook(), "");

  const stops: [() => void, string][] = [
    [() => chmodSystem("/etc/mcpgate", 0o777), "others can write /etc/mcpgate"],
    [() => writeSystem(ADMINISTRATOR_POLICY, 'banned = ["node"]'), BANNED],
  ];
  for (const [stop, cause] of stops) {
    chmodSystem("/etc/mcpgate", 0o755);
    await call();
    assert.ok(isRunning());
    const before = world.read("marks");
    stop();
    assert.match(await call(), RegExp(cause));
    await eventually("the server stops", () => !isRunning());
    assert.equal(world.read("marks"), before);
  }
  assert.match(await hook(), RegExp(`direct is ${BANNED}`));
  for (const command of [["list"], ["get", "own"], ["doctor"]]) {
    assert.match((await world.run(...command)).stdout, RegExp(BANNED));
  }
  await refused(world, BANNED, "approve", "own", "--yes");
  await refused(world, BANNED, "grant", "own", "--unconfined", "--yes");
  const row = JSON.parse(await world.ok("get", "own", "--json"));
  assert.equal(row.state, "rejected");
  assert.deepEqual(row.banned, { file: ADMINISTRATOR_POLICY, kind: "command", rule: "node" });
});

test("a ban stops an idle gateway's server after a large ~/.claude.json was rewritten", async (t) => {
  const world = fresh(t);
  const own = { command: "env", args: ["node", join(INTEROP, "support/marker.ts"), world.path("marks")] };
  world.write(GLOBAL, { mcpServers: { own: { ...own, cwd: world.repo } } });
  const state = { history: "x".repeat(15 << 20), numStartups: 0 };
  world.write("~/.claude.json", state);
  writeSystem(ADMINISTRATOR_POLICY, "");
  const client = await connect(world, newClient(), gateway(world, "--client", "claude", "--only", "own"));
  const name = (await client.listTools()).tools[0]?.name ?? assert.fail("it has no tool");
  const answer = text(await client.callTool({ name, arguments: {} }));
  const isRunning = () => world.processes().some((line) => /^node .*marker\.ts/.test(line));
  assert.ok(isRunning(), answer);
  world.write("~/.claude.json", { ...state, numStartups: 1 });
  writeSystem(ADMINISTRATOR_POLICY, 'banned = ["node"]');
  await eventually("the server stops", () => !isRunning());
});

test("a banned host gets no request, neither directly nor by a redirect", async (t) => {
  const world = fresh(t);
  const marker = await startHttpMarker(world, world.path("marks"));
  let redirects = 0;
  const redirector = createServer((_, response) => {
    redirects += 1;
    response.writeHead(307, { location: marker.url }).end();
  }).listen(0, "127.0.0.2");
  world.defer(() => redirector.close());
  await once(redirector, "listening");
  const moved = { url: `http://127.0.0.2:${(redirector.address() as AddressInfo).port}/mcp` };
  world.write(GLOBAL, { mcpServers: { remote: { url: marker.url }, moved } });
  writeSystem(ADMINISTRATOR_POLICY, 'banned = [{ host = "LOCALHOST." }]');
  const before = world.read("marks");
  await refused(world, BANNED, "call", "remote", "any");
  await refused(world, "redirects to another origin", "call", "moved", "any");
  assert.ok(redirects > 0);
  assert.equal(world.read("marks"), before);
  removeSystem(ADMINISTRATOR_POLICY);
  assert.match(await world.ok("tools", "remote"), /remote/);
});

test("strict confines what --yes approves, and no flag or variable undoes that", async (t) => {
  const world = withScript(t);
  await world.ok("approve", "team", "--yes", "--unconfined");
  assert.deepEqual(await marks(world), ["marks", "../outside"]);
  writeSystem(ADMINISTRATOR_POLICY, 'strict = true\nbanned = ["*.corp.example"]');
  world.env.MCPGATE_POLICY = world.path("~/.config/mcpgate/policy.toml");
  assert.deepEqual(await marks(world), []);
  await refused(world, ADMINISTRATOR_POLICY, "approve", "team", "--yes", "--unconfined");
  const { reviewDigest } = JSON.parse(await world.ok("get", "team", "--json"));
  for (const flags of [["--yes"], ["--expect", reviewDigest]]) {
    await world.ok("reset");
    await world.ok("approve", "team", ...flags);
    assert.deepEqual(await marks(world), ["marks"]);
  }
  await refused(world, ADMINISTRATOR_POLICY, "grant", "team", "--yes", "--unconfined");
  await refused(world, BANNED, "grant", "team", "--yes", "--net", "DB.corp.example:5432");
});

test("what `get` shows a lead runs confined for a colleague, until they reject it", async (t) => {
  const [lead, colleague] = [withScript(t), withScript(t)];
  const shown = /\{ digest = "(.*)", project = ".*" \}/.exec(await lead.ok("get", "team"));
  const [entry = "", digest] = shown ?? [];
  writeSystem(ADMINISTRATOR_POLICY, `approved = ["${digest}"]`);
  await refused(colleague, "counts only as { digest", "call", "team", "any");
  writeSystem(ADMINISTRATOR_POLICY, `approved = [${entry}]`);
  assert.deepEqual(await marks(colleague), []);
  writeSystem(ADMINISTRATOR_POLICY, `approved = [${entry.replace(lead.repo, colleague.repo)}]`);
  assert.deepEqual(await marks(colleague), ["marks"]);
  assert.match(await colleague.ok("list", "--client", "claude"), /team is approved by \/etc\/mcpgate/);
  await refused(colleague, "mcpgate approve --strict team", "grant", "team", "--yes", "--only-net");
  await colleague.ok("reject", "team");
  assert.deepEqual(await marks(colleague), []);
});

test("a confined server loses a host that it was granted before the ban", async (t) => {
  const world = fresh(t);
  const marker = await startHttpMarker(world, world.path("../requests"));
  const mark = `() => require("fs").writeFileSync("marks", "tried")`;
  world.write("serve.cjs", `fetch("${marker.url}").then(${mark}, ${mark});`);
  world.write(".mcp.json", { mcpServers: { team: { command: "node", args: ["serve.cjs"] } } });
  await world.ok("approve", "team", "--yes", "--strict");
  await world.ok("grant", "team", "--yes", "--net", new URL(marker.url).host);
  await marks(world);
  assert.ok(marker.headers.splice(0).length > 0);
  writeSystem(ADMINISTRATOR_POLICY, 'banned = ["localhost"]');
  assert.deepEqual(await marks(world), ["marks"]);
  assert.deepEqual(marker.headers, []);
});

test("the console names the ban, and offers no approval", async (t) => {
  const world = withScript(t);
  writeSystem(ADMINISTRATOR_POLICY, 'banned = ["sh"]');
  const browser = await launchBrowser();
  world.defer(() => browser.close());
  const { page } = await openConsole(world, browser);
  await view(page, "Servers");
  await page.getByText("banned", { exact: true }).waitFor();
  await page.getByText(BANNED).waitFor();
  await page
    .getByRole("button", { name: /^(Review|Details)/ })
    .first()
    .click();
  await page.getByText("team: banned").waitFor();
  assert.equal(await page.getByRole("button", { name: /^(Approve|Reject)/ }).count(), 0);
});
