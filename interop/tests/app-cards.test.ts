// What an App's card says and waits for, in headless Chromium.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import { ask, type Probe, probe, ready } from "../support/apps.ts";
import { answer, appFrame, launchBrowser, openConsole, screenshot, view } from "../support/console.ts";
import { eventually, INTEROP, World } from "../support/world.ts";

const browser = await launchBrowser();
after(() => browser.close());

const says = (page: Page, text: string | RegExp) => page.locator(".app").getByText(text).first().waitFor();
const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).first().click();
const callsOf = (world: World, tool: string) => world.read("../probe").split(`"${tool}"`).length - 1;
const framesAre = (page: Page, count: number) =>
  eventually(`${count} frames`, async () => (await page.locator("iframe").count()) === count);

test("an App whose server is rejected, or whose gateway ends, leaves a card that says why", async (t) => {
  const world = new World(t);
  const server = { command: "node", args: [join(INTEROP, "support/probe-app.ts"), world.path("../probe")] };
  world.write(".mcp.json", { mcpServers: { first: server, second: server } });
  world.policy('mode = "full_access"');
  for (const name of ["first", "second"]) await world.ok("approve", name, "--yes");
  const { page, client } = await openConsole(world, browser);
  await view(page, "Apps");
  await client.callTool({ name: "first_show", arguments: {} });
  ask(await ready(await appFrame(page)), "tools/call", { name: "for_app", arguments: { hang: true } }).catch(
    () => {},
  );
  await eventually("its call is sent", () => callsOf(world, "for_app"));
  await client.callTool({ name: "second_show", arguments: {} });
  await world.ok("reject", "first");
  await says(page, "Its server, first, was rejected. Its call of for_app was cut off");
  await client.close();
  await says(page, "Its gateway has ended");
  await framesAre(page, 0);
  await screenshot(page, "apps-ended");

  await press(page, "Close");
  await page.reload();
  await says(page, "Its server, first, was rejected.");
  assert.equal(await page.locator(".app").count(), 1);
});

test("Close closes one App, and the others stay where they are until the pointer leaves", async (t) => {
  const { page, client } = await probe(t, browser);
  for (const name of ["other_show", "probe_show"]) await client.callTool({ name, arguments: {} });
  await framesAre(page, 3);
  await page.getByText("Loading…").first().waitFor({ state: "detached" });
  const closes = page.locator(".app button", { hasText: "Close" });
  const places = () => closes.evaluateAll((all) => all.map((each) => each.getBoundingClientRect().y));
  const before = await places();
  await closes.first().dblclick();
  await framesAre(page, 2);
  await page.mouse.down();
  await page.mouse.up();
  assert.deepEqual(await places(), before);
  await screenshot(page, "apps-closed");
  await page.mouse.move(0, 0);
  await eventually("the gap closes", async () => (await closes.count()) === 2);
  assert.equal(await page.locator("#apps-count").innerText(), "2");

  await eventually("it takes a press", () => closes.first().isEnabled());
  await closes.first().press("Enter");
  await eventually("its card goes", async () => (await closes.count()) === 1);
  assert.equal(await page.locator(".app:focus").count(), 1);
});

test("a restored App repeats no call until it is pressed, and tells of the call that was cut off", async (t) => {
  const { world, page, url, client } = await probe(t, browser, "for_model");
  world.policy('mode = "full_access"');
  const second = await page.context().newPage();
  await second.goto(url);
  await second.getByText("● Connected").waitFor();
  await view(second, "Apps");
  await client.callTool({ name: "probe_show", arguments: { startUp: true } });
  const offers = (tab: Page) => tab.getByText("It starts over").isVisible();
  const idle = await eventually("one tab waits", async () =>
    (await offers(page)) ? page : (await offers(second)) ? second : undefined,
  );
  const active = idle === page ? second : page;
  const app = await ready(await appFrame(active));
  ask(app, "tools/call", { name: "for_app", arguments: { hang: true } }).catch(() => {});
  await eventually("both calls are sent", () => callsOf(world, "for_app") === 2);
  assert.equal(await idle.locator("iframe").count(), 0);
  await idle.close();

  await active.reload();
  await says(active, /It starts over.*Its call of for_app was cut off, and may have run/);
  await screenshot(active, "apps-restored");
  assert.deepEqual([await active.locator("iframe").count(), callsOf(world, "for_app")], [0, 2]);
  await press(active, "Start over");
  await eventually("it starts up again", () => callsOf(world, "for_app") === 3);
});

test("an App stops when its page loses the console, and waits for a press once that is back", async (t) => {
  const { page } = await probe(t, browser);
  ask(await ready(await appFrame(page)), "tools/call", { name: "for_app" }).catch(() => {});
  await page.locator(".request").waitFor();
  await page.evaluate(() => window.stop());
  await says(page, /not connected to the console.*for_app was cut off/);
  await says(page, /It starts over.*for_app was cut off/);
  await framesAre(page, 0);
  await press(page, "Start over");
  await ready(await appFrame(page));
});

test("a link's question is in view, counts as waiting, and goes with its App", async (t) => {
  const { world, page, reached, elsewhere } = await probe(t, browser);
  const app = await ready(await appFrame(page));
  await app.evaluate(() =>
    parent.postMessage(
      { jsonrpc: "2.0", method: "ui/notifications/size-changed", params: { height: 900 } },
      "*",
    ),
  );
  ask(app, "ui/open-link", { url: `${elsewhere}/link` }).catch(() => {});
  await eventually("the title counts it", async () => (await page.title()) === "(1) mcpgate");
  for (const width of [420, 1180]) {
    await page.setViewportSize({ width, height: 720 });
    await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    const box = await page.getByRole("button", { name: "Open link" }).boundingBox();
    assert.ok(box && box.y > 0 && box.y + box.height < 720, `at ${width} px: ${JSON.stringify(box)}`);
    await screenshot(page, `apps-link-${width}`);
  }
  await world.ok("disable", "probe");
  await eventually("it is withdrawn", async () => (await page.title()) === "mcpgate");
  assert.deepEqual(reached, []);
});

test("the card says what an App asked for in vain, as text", async (t) => {
  const { page } = await probe(t, browser);
  const app = await ready(await appFrame(page));
  await ask(app, "ui/message", {});
  await ask(app, "<b>new</b>", {});
  await ask(app, "ui/open-link", { url: "mailto:a@example.test" });
  await says(page, "asked to send a message to the conversation, which the console does not support");
  await says(page, "asked to use <b>new</b>");
  await says(page, "mailto:a@example.test. Only http and https links");
  await screenshot(page, "apps-notes");
  await press(page, "Hide");
  await page.getByText("does not support").first().waitFor({ state: "hidden" });
});

test("an App whose call waits is sent progress, which keeps its own time-out from passing", async (t) => {
  const { page } = await probe(t, browser);
  const app = await ready(await appFrame(page));
  const call = ask(app, "tools/call", { name: "for_app", _meta: { progressToken: "mine" } });
  await app.waitForFunction(() => (window as Probe).heard.at(-1).params.progressToken === "mine");
  await answer(page, "Allow");
  assert.equal((await call).result.content[0].text, "ran for_app");
});

test("a load shows, and one that fails or stalls can be retried", async (t) => {
  const { world, page, client } = await probe(t, browser, "for_model");
  world.write("../probe.broken", "");
  await client.callTool({ name: "probe_show", arguments: {} });
  await says(page, /cannot be shown.*The disk is away/);
  await screenshot(page, "apps-failed");
  rmSync(world.path("../probe.broken"));

  await page.clock.install();
  await page.route("**/api/apps/request", (route) => route.fulfill(), { times: 1 });
  await press(page, "Retry");
  await says(page, "Loading…");
  await page.clock.fastForward(15_000);
  await says(page, "has not started after 15 s");
  await press(page, "Retry");
  await ready(await appFrame(page));
  await page.getByText("Loading…").waitFor({ state: "detached" });
});

test("a result that is too large for an App is said on its card", async (t) => {
  const { page, client } = await probe(t, browser);
  const app = await ready(await appFrame(page));
  const call = ask(app, "tools/call", { name: "for_app", arguments: { size: 2 ** 24 } });
  await answer(page, "Allow");
  assert.equal((await call).error.data.reason, "too-large");
  await says(page, "A call ran, but its result is larger than an App's limit of 16 MiB");
  await client.callTool({ name: "probe_show", arguments: { padding: "x".repeat(2 ** 24) } });
  await says(page, "input and result are larger than an App's limit of 16 MiB");
});
