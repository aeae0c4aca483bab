// The console, in headless Chromium.

import assert from "node:assert/strict";
import { request } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import {
  answer,
  appFrame,
  launchBrowser,
  openConsole,
  screenshot,
  startConsole,
  view,
} from "../support/console.ts";
import { connect, newClient, refusal, text } from "../support/sdk.ts";
import { bin, eventually, GLOBAL, INTEROP, MCPGATE, World } from "../support/world.ts";

const browser = await launchBrowser();
after(() => browser.close());
const marker = (world: World) => ({
  command: "node",
  args: [join(INTEROP, "support/marker.ts"), world.path("../marks")],
});

test("a server is reviewed and approved, its calls are answered, and the trail shows it all", async (t) => {
  const world = new World(t);
  const files = (folder: string) => ({ command: "mcp-server-filesystem", args: [folder] });
  const tracker = {
    url: "https://tracker.example/mcp",
    bearerTokenEnvVar: "TRACKER_TOKEN",
  };
  world.write(GLOBAL, {
    mcpServers: { everything: { command: bin("mcp-server-everything"), enabled: false } },
  });
  world.write(".mcp.json", { mcpServers: { files: files("."), tracker } });
  const { page, client } = await openConsole(world, browser);
  await page.getByText("Nothing waits").waitFor();
  await screenshot(page, "empty");

  await page.keyboard.press("3");
  const row = page.locator(".server", { hasText: "mcp-server-filesystem" });
  await row.getByRole("button", { name: "Review" }).click();
  const preview = await world.ok("approve", "files", "--dry-run", "--strict");
  assert.ok(preview.startsWith((await row.locator("pre").textContent()) ?? "none"));
  await row.getByRole("button", { name: "Approve" }).click();
  await row.getByText("ready", { exact: true }).waitFor();
  const { terms } = JSON.parse(await world.ok("get", "files", "--json"));
  assert.deepEqual([terms.confined, terms.toolsPinned], ["full", true]);

  await view(page, "Waiting");
  const write = (content: string) =>
    client.callTool({ name: "files_write_file", arguments: { path: "notes.md", content, apiKey: "s3cret" } });
  const calls = [write("Ship on Friday."), write("Delete the backups.")];
  await eventually("the title counts", async () => (await page.title()) === "(2) mcpgate");
  assert.doesNotMatch(await page.locator("body").innerText(), /s3cret|always|auto-approve/i);
  await page
    .getByText(/1\d\d s left/)
    .first()
    .waitFor();
  await page.getByRole("button", { name: "Show the full arguments" }).first().click();
  await page.getByText("s3cret").waitFor();
  await answer(page, "Allow");
  // No card moves while the pointer is on the list.
  await page.locator(".request").hover();
  await page.locator(".request").getByRole("button", { name: "Deny", disabled: false }).focus();
  await page.keyboard.press("Enter");
  assert.deepEqual(
    [(await Promise.all(calls)).map(refusal), world.read("notes.md")],
    [[undefined, "denied"], "Ship on Friday."],
  );

  world.write(".mcp.json", { mcpServers: { files: files("/"), tracker } });
  await view(page, "Servers");
  await row.getByRole("button", { name: "Review" }).click();
  assert.match(await row.locator(".added").innerText(), /\+ +"\/"/);
  await screenshot(page, "servers");
  await row.getByRole("button", { name: "Reject" }).click();
  await row.getByText("rejected", { exact: true }).waitFor();
  await row.getByRole("button", { name: "Details" }).click();
  await row.getByRole("button", { name: "Reset" }).click();
  await row.getByText("pending-approval", { exact: true }).waitFor();

  await view(page, "Audit");
  await page.getByText("reset", { exact: true }).waitFor();
  assert.deepEqual(await page.locator("tbody .pill").allInnerTexts(), [
    "reset",
    "rejected",
    "denied",
    "allowed",
    "approved",
  ]);
  const printed = (await world.ok("log")).trim().split("\n").reverse();
  const column = (name: string) => page.locator(`td[data-column="${name}"]`).allTextContents();
  assert.deepEqual(
    await column("Time"),
    printed.map((line) => line.split("  ")[0]),
  );
  assert.deepEqual(
    await column("Decided by"),
    printed.map((line) => line.match(/: (.*?) {2}/)?.[1]),
  );
  await screenshot(page, "audit");
});

test("every view fits a wide and a narrow window, with no script error", async (t) => {
  const world = new World(t);
  const clock = { command: bin("mcp-server-basic-vanillajs"), args: ["--stdio"] };
  world.write(GLOBAL, { mcpServers: { clock, files: { command: "mcp-server-filesystem", args: ["."] } } });
  world.write(".mcp.json", { mcpServers: { tracker: { url: "https://tracker.example/mcp" } } });
  world.write("../billing/.git/HEAD", "");
  world.policy('mode = "auto_approve"\nallow = [{ tool = "get-time" }]');
  const { page, client } = await openConsole(world, browser);
  await client.callTool({ name: "clock_get_time", arguments: {} });
  await appFrame(page);
  const inBilling = { command: MCPGATE, args: ["serve"], env: world.env, cwd: world.path("../billing") };
  const other = await connect(
    world,
    newClient(),
    new StdioClientTransport({ ...inBilling, stderr: "ignore" }),
  );
  const edits = [{ oldText: "Ship on Friday.", newText: "Ship on Monday." }];
  const calls = [
    [client, { name: "files_edit_file", arguments: { path: "notes.md", edits } }],
    [other, { name: "files_move_file", arguments: { source: "ledger.csv", destination: "old/ledger.csv" } }],
  ] as const;
  for (const [index, [caller, call]] of calls.entries()) {
    // It is withdrawn when the test ends.
    caller.callTool(call).catch(() => undefined);
    await page.locator(".request").nth(index).waitFor();
  }
  const contents = { Waiting: ".request", Apps: ".app iframe", Servers: ".server", Audit: "tbody tr" };
  for (const width of [1180, 420]) {
    await page.setViewportSize({ width, height: 760 });
    for (const [name, content] of Object.entries(contents)) {
      await view(page, name);
      await page.locator(content).first().waitFor();
      assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= width, name);
      await screenshot(page, `${name.toLowerCase()}-${width}`);
    }
  }
  assert.deepEqual(await page.pageErrors(), []);
  assert.ok(await page.locator("#error").isHidden());
});

test("what changed after its preview was shown is not approved", async (t) => {
  const world = new World(t);
  world.write("serve.sh", "1");
  world.write(".mcp.json", { mcpServers: { s: { command: "sh", args: ["serve.sh"] } } });
  const { page } = await openConsole(world, browser);
  await view(page, "Servers");
  await page.getByRole("button", { name: "Review" }).click();
  await page.locator("pre").waitFor();
  world.write("serve.sh", "2");
  await page.getByRole("button", { name: "Approve" }).click();
  await page.getByText("nothing was approved").waitFor();
  assert.match(await world.ok("list"), /pending-approval/);
});

test("a reload keeps a request, and closing the last page ends it", async (t) => {
  const world = new World(t);
  world.write(GLOBAL, { mcpServers: { own: marker(world) } });
  const { page, client } = await openConsole(world, browser);
  const mark = () => client.callTool({ name: "own_mark", arguments: { note: "x" } });
  const first = mark();
  await page.locator(".request").waitFor();
  await page.reload();
  // Longer than a page may be gone.
  await sleep(3500);
  await answer(page, "Allow");
  assert.equal(text(await first), "marked");

  const second = mark();
  await page.locator(".request").waitFor();
  await page.close();
  assert.deepEqual([refusal(await second), refusal(await mark())], ["surface-closed", "no-approver"]);
  assert.equal(world.read("../marks"), "started \ncalled x\n");
});

test("markup in a server's name or an argument shows as text", async (t) => {
  const [world, markup] = [new World(t), "<img src=x onerror=alert(1)><b>"];
  world.write(".mcp.json", { mcpServers: { [markup]: marker(world) } });
  await world.ok("approve", "--yes");
  const { page, client } = await openConsole(world, browser);
  const call = client.callTool({
    name: "mcp",
    arguments: { server: markup, tool: "mark", args: { note: `${markup}\u202e` } },
  });
  assert.equal(await page.locator(".request h2").innerText(), `mark on ${markup}`);
  assert.ok((await page.locator(".request pre").innerText()).includes(`${markup}\\u202e`));
  await answer(page, "Deny");
  await call;
  for (const name of ["Servers", "Audit"]) {
    await view(page, name);
    await page.locator(`#${name.toLowerCase()}`).getByText(markup).first().waitFor();
  }
  assert.equal(await page.locator("main img, main b").count(), 0);
});

test("a wrong secret, Host or Origin is refused on every route that has data", async (t) => {
  const world = new World(t);
  const url = new URL(await startConsole(world));
  const send = (method: string, path: string, changes: Record<string, string>) =>
    new Promise<{ status?: number; headers: Record<string, unknown> }>((resolve) => {
      const headers = {
        "x-mcpgate-secret": url.hash.slice(1),
        "content-type": "application/json",
        ...changes,
      };
      const sent = request(url.origin + path, { method, headers }, (response) => {
        resolve({ status: response.statusCode, headers: response.headers });
        response.destroy();
      });
      sent.end(method === "POST" ? '"nonsense"' : undefined);
    });
  const gets = ["events/p", "servers", "audit", "audit/names", "signed-in"].map((route) => ["GET", route]);
  const posts = [
    "reply",
    "preview",
    "decide",
    "grant/preview",
    "grant/decide",
    "lock",
    "update/preview",
    "update/decide",
    "workspace/preview",
    "workspace/decide",
    "audit/search",
    "apps/request",
    "apps/cancel",
    "apps/x/order",
  ].map((route) => ["POST", route]);
  for (const [method, route] of [...gets, ...posts]) {
    const cookie = { "x-mcpgate-secret": "", cookie: `x-mcpgate-secret=${url.hash.slice(1)}` };
    const tries = [
      {},
      { "x-mcpgate-secret": "0".repeat(32) },
      cookie,
      { host: `rebound.example:${url.port}` },
      { origin: "http://127.0.0.1:1" },
      { origin: "null" },
    ];
    const statuses = await Promise.all(
      tries.map(async (changes) => (await send(method, `/api/${route}`, changes)).status),
    );
    assert.deepEqual(statuses, [method === "GET" ? 200 : 422, 401, 401, 403, 403, 403], route);
  }
  const { headers } = await send("GET", "/", {});
  assert.match(
    `${headers["content-security-policy"]}`,
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  assert.equal(headers["set-cookie"], undefined);
});

test("the link that the browser is handed works once, and a page without the secret says what to do", async (t) => {
  const world = new World(t);
  world.start(MCPGATE, ["console"], { BROWSER: `sh -c 'echo $0 > ${world.path("../link")}'` });
  const link = await eventually("the browser is opened", () => world.read("../link").trim());
  for (const expected of ["● Connected", "does not have the console's secret"]) {
    const page = await browser.newPage();
    await page.goto(link);
    await page.getByText(expected).waitFor();
    await screenshot(page, "refused");
    await page.close();
  }
});

test("a workspace is reviewed and decided like a server, but not after it has changed", async (t) => {
  const world = new World(t);
  world.write("warm.sh", "1");
  world.write(".claude/settings.json", {
    hooks: { SessionStart: [{ hooks: [{ type: "command", command: "sh warm.sh" }] }] },
  });
  const state = async () => JSON.parse(await world.ok("list", "--json")).workspace.state;
  const { page } = await openConsole(world, browser);
  await view(page, "Servers");
  const row = page.locator(".server", { hasText: ".claude/settings.json" });
  await row.getByRole("button", { name: "Review" }).click();
  await row.getByText("pinned: warm.sh").waitFor();
  await screenshot(page, "workspace");

  world.write("warm.sh", "2");
  await row.getByRole("button", { name: "Approve" }).click();
  await page.getByText("It changed after this preview was shown").waitFor();
  assert.equal(await state(), "pending-approval");

  await row.getByRole("button", { name: "Review" }).click();
  await row.getByRole("button", { name: "Approve" }).click();
  await row.getByText("ready", { exact: true }).waitFor();
  assert.equal(await state(), "ready");

  await row.getByRole("button", { name: "Details" }).click();
  await row.getByRole("button", { name: "Reject" }).click();
  await row.getByText("rejected", { exact: true }).waitFor();
  assert.equal(await state(), "rejected");
});
