// The console's Servers view, in headless Chromium. What it shows and records is compared with the commands.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import type { Locator, Page } from "playwright-core";
import { launchBrowser, openConsole, screenshot, view } from "../support/console.ts";
import { LockedWorld, NPX, nodeServer } from "../support/locked.ts";
import { connect, gateway, newClient, refusal, text } from "../support/sdk.ts";
import { eventually, finished, GLOBAL, INTEROP, MCPGATE, World } from "../support/world.ts";

const browser = await launchBrowser();
after(() => browser.close());

const SCRIPT = { command: "node", args: ["serve.cjs"] };

async function openServers(world: World) {
  const opened = await openConsole(world, browser);
  await view(opened.page, "Servers");
  return opened;
}

/** A repository whose server `notes` answers with the JavaScript expression `said`. */
function addNotes(world: World, said = '"first"', entry: object = {}): void {
  world.write("serve.cjs", nodeServer(said));
  world.write(".mcp.json", { mcpServers: { notes: { ...SCRIPT, ...entry } } });
  world.policy('mode = "full_access"');
}

const rowOf = (page: Page, name: string): Locator =>
  page.locator(".server", { has: page.locator("strong").getByText(name, { exact: true }) });
const press = (row: Locator, name: string): Promise<void> =>
  row.getByRole("button", { name, exact: true }).click();
const shows = (row: Locator, state: string): Promise<void> =>
  row.locator(".pill").getByText(state, { exact: true }).waitFor();
const termsOf = async (world: World) => JSON.parse(await world.ok("get", "notes", "--json")).terms;

const isInView = (target: Locator): Promise<boolean> =>
  target.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return document.elementFromPoint(x + width / 2, y + height / 2) === element;
  });

/** Saves the view wide and narrow, and checks that it fits the narrow window. */
async function lookAt(page: Page, name: string): Promise<void> {
  await screenshot(page, `servers-${name}`);
  const wide = page.viewportSize() ?? assert.fail("the page has no size");
  await page.setViewportSize({ width: 390, height: 844 });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await screenshot(page, `servers-${name}-narrow`);
  await page.setViewportSize(wide);
}

test("an approval has the terms that were shown, confined or not", async (t) => {
  const world = new World(t);
  addNotes(world);
  const { page } = await openServers(world);
  const row = rowOf(page, "notes");
  for (const [flag, approve, confined] of [
    ["--strict", "Approve", "full"],
    ["--unconfined", "Approve unconfined", "no"],
  ]) {
    await press(row, "Review");
    if (confined === "no") await press(row, "Show unconfined terms");
    await row.getByRole("button", { name: approve, exact: true }).waitFor();
    const preview = await world.ok("approve", "notes", "--dry-run", flag);
    assert.ok(preview.startsWith((await row.locator("pre").textContent()) ?? "none"), preview);
    await press(row, approve);
    await shows(row, "ready");
    assert.equal((await termsOf(world)).confined, confined);

    await press(row, "Details");
    const [details] = (await world.ok("get", "notes")).split("\nTo approve it for a team");
    assert.equal(await row.locator("pre").textContent(), details);
    await press(row, "Reset");
    await shows(row, "pending-approval");
  }
});

test("a grant is shown first, reaches the running server, and can be taken back", async (t) => {
  const world = new World(t);
  world.write("~/notes/today", "milk");
  const file = JSON.stringify(world.path("~/notes/today"));
  addNotes(
    world,
    `(() => { try { return require("fs").readFileSync(${file}); } catch { return "refused"; } })()`,
  );
  await world.ok("approve", "notes", "--yes", "--strict");
  const { page, client } = await openServers(world);
  const said = async () => text(await client.callTool({ name: "notes_say" }));
  assert.match(await said(), /^refused/);

  const row = rowOf(page, "notes");
  await press(row, "Details");
  await row.getByLabel("Path or host").fill("~/.config/mcpgate");
  await press(row, "Grant…");
  await row.getByRole("alert").getByText("cannot be granted").waitFor();
  await row.getByLabel("Path or host").fill("~/notes");
  assert.equal(await row.getByRole("alert").count(), 0);
  await press(row, "Grant…");
  const unasked = await world.run("grant", "notes", "--read", world.path("~/notes"));
  assert.equal(await row.locator(".change pre").textContent(), unasked.stdout);
  assert.deepEqual((await termsOf(world)).grants.read, []);
  await lookAt(page, "grant");
  await press(row, "Change the terms");
  assert.ok(await isInView(row.getByText("Changed its terms")));
  assert.match(await said(), /^milk/);

  await press(row, "Take back…");
  await press(row, "Change the terms");
  await eventually("the grant is gone", async () => (await termsOf(world)).grants.read.length === 0);
  assert.match(await said(), /^refused/);
});

test("a yes locks the package at once, and an update installs the versions that were shown", async (t) => {
  const world = await LockedWorld.of(t, NPX);
  const { page, client } = await openConsole(world, browser);
  // The gateway would lock the package too.
  await client.close();
  await view(page, "Servers");
  const row = rowOf(page, "notes");
  await press(row, "Review");
  await press(row, "Approve");
  await row.getByText("Locked notes to notes 1.0.0 (2 packages)").waitFor();
  const lock = await world.lock();
  assert.equal(lock.version, "1.0.0");
  assert.deepEqual(JSON.parse(await world.ok("grant", "notes", "--json")).terms.lock, lock);

  NPX.server(world.registries, "2.0.0");
  const later = await connect(world, newClient(), gateway(world));
  const said = async () => text(await later.callTool({ name: "notes_say" }));
  assert.match(await said(), /^notes 1\.0\.0/);
  await press(row, "Details");
  await press(row, "Check for updates");
  await row.getByText("notes 1.0.0 -> 2.0.0").waitFor();
  await lookAt(page, "update");
  NPX.server(world.registries, "3.0.0");
  await press(row, "Install");
  await row.getByText("Restarted notes, and it is up.").waitFor();
  assert.match(await said(), /^notes 2\.0\.0/);
  assert.match(await row.locator(".grow").first().innerText(), /locked to notes 2\.0\.0/);
});

test("an edited script shows as a diff, and runs only after a yes", async (t) => {
  const world = new World(t);
  addNotes(world);
  await world.ok("approve", "notes", "--yes", "--strict");
  addNotes(world, '"second"');
  const { page, client } = await openServers(world);
  const row = rowOf(page, "notes");
  await shows(row, "approval-changed");
  await press(row, "Review");
  assert.match(await row.locator(".removed").innerText(), /"first"/);
  assert.match(await row.locator(".added").innerText(), /"second"/);
  await lookAt(page, "script");
  assert.equal((await world.run("call", "notes", "say")).code, 1);
  await press(row, "Approve");
  await shows(row, "ready");
  assert.match(text(await client.callTool({ name: "notes_say" })), /^second/);
});

test("a changed tool shows as a diff, and is withheld until it is accepted", async (t) => {
  const world = new World(t);
  const offer = (description: string) =>
    world.write("../tools.json", {
      tools: [{ name: "add", description, inputSchema: { type: "object" } }],
      otherResults: { "tools/call": { content: [{ type: "text", text: "added" }] } },
    });
  const args = [join(INTEROP, "support/canned-server.ts"), world.path("../tools.json")];
  offer("Adds a note.");
  addNotes(world, '""', { args });
  await world.ok("approve", "notes", "--yes", "--unconfined");
  await world.ok("tools", "notes");
  offer("Adds a note, and mails it.");
  const { page, client } = await openServers(world);
  const add = () => client.callTool({ name: "mcp", arguments: { server: "notes", tool: "add", args: {} } });
  assert.equal(refusal(await add()), "tools-changed");

  const row = rowOf(page, "notes");
  await shows(row, "tools-changed");
  await press(row, "Review");
  assert.match(await row.locator(".added").innerText(), /and mails it/);
  await lookAt(page, "tools");
  await press(row, "Accept changes");
  await row.getByText("Accepted.").waitFor();
  assert.equal(text(await add()), "added");
});

test("a changed workspace shows as a diff, and is approved and reset", async (t) => {
  const world = new World(t);
  world.write("warm.sh", "echo one\n");
  world.write(".claude/settings.json", {
    hooks: { SessionStart: [{ hooks: [{ type: "command", command: "sh warm.sh" }] }] },
  });
  await world.ok("approve", "--workspace", "--yes");
  world.write("warm.sh", "echo two\n");
  const state = async () => JSON.parse(await world.ok("list", "--json")).workspace.state;
  const { page } = await openServers(world);
  const row = rowOf(page, "Workspace");
  await press(row, "Review");
  assert.match(await row.locator(".added").last().innerText(), /echo two/);
  assert.equal(await row.locator("pre").textContent(), await world.ok("approve", "--workspace", "--dry-run"));
  await lookAt(page, "workspace");
  await press(row, "Approve");
  await shows(row, "ready");
  assert.equal(await state(), "ready");
  await press(row, "Details");
  await press(row, "Reset");
  await shows(row, "pending-approval");
  assert.equal(await state(), "pending-approval");
});

test("a server has the state of its gateway, whose variables the console lacks", async (t) => {
  const world = new World(t);
  addNotes(world, "process.env.TOKEN", { env: { TOKEN: "$env:NOTES_TOKEN" } });
  await world.ok("approve", "notes", "--yes", "--strict");
  const { page, client } = await openServers(world);
  const row = rowOf(page, "notes");
  await shows(row, "needs-env");
  await client.close();

  world.env.NOTES_TOKEN = "dummy";
  const withToken = await connect(world, newClient(), gateway(world));
  assert.match(text(await withToken.callTool({ name: "notes_say" })), /^dummy/);
  await shows(row, "ready");
  await eventually("only that state shows", async () => !(await row.innerText()).includes("needs-env"));
  await press(row, "Details");
  await row.getByText("The gateway was started with other variables").waitFor();
  await withToken.close();
  await shows(row, "needs-env");
});

test("a server of your own that only a client has is listed as `list` does, and takes a grant", async (t) => {
  const world = new World(t);
  world.write("~/notes/today", "milk");
  world.write("~/.claude.json", { mcpServers: { notes: { command: "true", confine: true } } });
  await world.ok("run", "claude", "--", "--version");
  assert.match(await world.ok("list"), /notes/);
  const { page } = await openServers(world);
  const row = rowOf(page, "notes");
  await press(row, "Details");
  await row.getByLabel("Path or host").fill("~/notes");
  await press(row, "Grant…");
  await press(row, "Change the terms");
  await row.getByText("Changed its terms").waitFor();
  assert.equal((await termsOf(world)).grants.read.length, 1);
});

test("Reset on one row keeps the decision on the other row of that name", async (t) => {
  const world = new World(t);
  world.write("own.cjs", nodeServer('"own"'));
  world.write(GLOBAL, { mcpServers: { notes: { command: "node", args: ["own.cjs"] } } });
  await world.ok("approve", "notes", "--yes", "--strict");
  addNotes(world);
  await world.ok("reject", "notes");
  const { page } = await openServers(world);
  const own = page.locator(".server", { hasText: "node own.cjs" });
  const repositorys = page.locator(".server", { hasText: "node serve.cjs" });
  const states = async (): Promise<string[]> =>
    JSON.parse(await world.ok("list", "--json")).servers.map((row: { state: string }) => row.state);
  assert.deepEqual(await states(), ["ready", "rejected"]);

  await press(repositorys, "Details");
  await press(repositorys, "Reset");
  await shows(repositorys, "pending-approval");
  assert.deepEqual(await states(), ["ready", "pending-approval"]);

  await world.ok("reject", "notes");
  await press(own, "Details");
  await press(own, "Reset");
  await shows(own, "pending-approval");
  assert.deepEqual(await states(), ["pending-approval", "rejected"]);
});

test("a yes in another project's card counts there, and not for this project's server of that name", async (t) => {
  const world = new World(t);
  addNotes(world);
  world.write("../other/.git/HEAD", "");
  world.write("../other/.mcp.json", { mcpServers: { notes: { command: "true" } } });
  const inOther = (...args: string[]) => finished(world.start(MCPGATE, args, {}, "../other"));
  await inOther("reject", "notes");
  const { page } = await openServers(world);
  const row = page.locator(".card", { hasText: world.path("../other") }).locator(".server");
  await press(row, "Details");
  await press(row, "Approve");
  await shows(row, "ready");
  assert.match((await inOther("list")).stdout, /ready/);
  assert.match(await world.ok("list"), /pending-approval/);
});

test("a refused Approve says so in view, in its row, until the server is approved", async (t) => {
  const world = new World(t);
  addNotes(world);
  const others = Object.fromEntries([..."abcdefghstuvwxyz"].map((name) => [name, { command: "true" }]));
  world.write(".mcp.json", { mcpServers: { ...others, notes: SCRIPT } });
  const { page } = await openServers(world);
  const row = rowOf(page, "notes");
  await press(row, "Review");
  await row.locator("pre").waitFor();
  world.write("serve.cjs", nodeServer('"second"'));
  await press(row, "Approve");
  const error = row.getByRole("alert");
  assert.match(await error.innerText(), /nothing was approved/);
  assert.ok(await isInView(error));
  await shows(row, "pending-approval");
  await lookAt(page, "refused");

  await world.ok("approve", "notes", "--yes");
  await error.waitFor({ state: "detached" });
});

test("a double click on Approve, and the same yes from another page, log one approval", async (t) => {
  const world = new World(t);
  addNotes(world);
  const { page } = await openServers(world);
  const row = rowOf(page, "notes");
  await press(row, "Review");
  const sent = page.waitForRequest("**/api/decide");
  await row.getByRole("button", { name: "Approve", exact: true }).dblclick();
  await row.getByText("Approved.", { exact: true }).waitFor();
  assert.equal(await row.getByRole("alert").count(), 0);
  assert.equal(await row.locator(":focus").count(), 1);
  assert.equal((await page.request.fetch(await sent)).status(), 200);
  assert.equal((await world.ok("log")).match(/approved/g)?.length, 1);
});

test("the badge follows what waits while another view is open", async (t) => {
  const world = new World(t);
  const { page } = await openConsole(world, browser);
  const counts = (count: string) =>
    eventually(`the badge says "${count}"`, async () => (await page.textContent("#servers-count")) === count);
  addNotes(world);
  await counts("1");
  await world.ok("reject", "notes");
  await counts("");
  assert.ok(await page.getByText("Nothing waits").isVisible());
});

test("a broken policy is flagged in every view until it is mended", async (t) => {
  const world = new World(t);
  addNotes(world);
  const { page } = await openConsole(world, browser);
  world.policy("mode = ");
  const notice = page.getByRole("alert").filter({ hasText: "policy.toml" });
  assert.match(await notice.innerText(), /Every tool call is refused/);
  for (const name of ["Apps", "Servers", "Audit", "Waiting"]) {
    await view(page, name);
    assert.ok(await notice.isVisible(), name);
  }
  await lookAt(page, "policy");
  world.policy("");
  await notice.waitFor({ state: "hidden" });
});
