// What an App's card says and waits for, in headless Chromium.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import type { Frame, Locator, Page } from "playwright-core";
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
const grow = (app: Frame) =>
  app.evaluate(() =>
    parent.postMessage(
      { jsonrpc: "2.0", method: "ui/notifications/size-changed", params: { height: 900 } },
      "*",
    ),
  );
/** Waits until the middle of `target` is in the window, with nothing over it. */
const inView = (target: Locator) =>
  eventually(`${target} is in view`, () =>
    target.evaluate((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }),
  );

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
  await says(page, "its server, first, was rejected. Its call of for_app was cut off");
  await client.close();
  await says(page, "ended with its gateway");
  await framesAre(page, 0);
  await screenshot(page, "apps-ended");

  await press(page, "Close");
  await page.reload();
  await says(page, "its server, first, was rejected.");
  assert.equal(await page.locator(".app").count(), 1);
});

test("a double click on Close closes one App, and the others stay where they are until the pointer leaves", async (t) => {
  const { page, client } = await probe(t, browser);
  for (const name of ["other_show", "probe_show"]) await client.callTool({ name, arguments: {} });
  await framesAre(page, 3);
  await page.getByText("Loading…").first().waitFor({ state: "detached" });
  const closes = page.locator(".app button", { hasText: "Close" });
  // Playwright scrolls when it has to try a click again, so these are places in the page.
  const places = () =>
    closes.evaluateAll((all) => all.map((each) => each.getBoundingClientRect().y + scrollY));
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

test("a Close that a new App puts under a resting pointer takes no click, and says so", async (t) => {
  const { page, client } = await probe(t, browser);
  await ready(await appFrame(page));
  const close = page.locator(".app button", { hasText: "Close" }).first();
  await close.hover();
  await client.callTool({ name: "other_show", arguments: {} });
  await framesAre(page, 2);
  await page.getByText("Loading…").waitFor({ state: "detached" });
  await eventually("it takes a press", () => close.isEnabled());
  await page.mouse.down();
  await page.mouse.up();
  await says(page, "came under your pointer");
  assert.equal(await page.locator("#apps-count").innerText(), "2");
  await page.mouse.down();
  await page.mouse.up();
  await framesAre(page, 1);
  assert.equal(await page.locator(".app:has(iframe) h2").innerText(), "probe");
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
  await active.setViewportSize({ width: 420, height: 720 });
  await screenshot(active, "apps-restored");
  assert.deepEqual([await active.locator("iframe").count(), callsOf(world, "for_app")], [0, 2]);
  await press(active, "Start over");
  await eventually("it starts up again", () => callsOf(world, "for_app") === 3);

  ask(await ready(await appFrame(active)), "tools/call", {
    name: "for_app",
    arguments: { hang: true },
  }).catch(() => {});
  await eventually("another call is sent", () => callsOf(world, "for_app") === 4);
  await active.reload();
  await says(active, "was cut off");
  await client.close();
  await says(active, /ended with its gateway.*Its call of for_app was cut off/);
});

test("an App stops when its page loses the console, and waits for a press once that is back", async (t) => {
  const { page } = await probe(t, browser);
  ask(await ready(await appFrame(page)), "tools/call", { name: "for_app" }).catch(() => {});
  await page.locator(".request").waitFor();
  await page.route("**/api/events/*", (route) => route.abort());
  await page.evaluate(() => window.stop());
  await says(page, /not connected to the console.*for_app was cut off/);
  await press(page, "Close");
  await says(page, "cannot be closed until the page is connected");
  await page.unrouteAll();
  await says(page, /It starts over.*for_app was cut off/);
  assert.equal(await page.locator(".action-error").count(), 0);
  await framesAre(page, 0);
  await press(page, "Start over");
  await ready(await appFrame(page));
});

test("a link's question is in view, counts as waiting, and goes with its App", async (t) => {
  const { world, page, reached, elsewhere } = await probe(t, browser);
  const app = await ready(await appFrame(page));
  const counts = (count: number) =>
    eventually(`${count} wait`, async () => (await page.title()) === `(${count}) mcpgate`);
  await grow(app);
  for (const n of [1, 2, 3]) ask(app, "tools/call", { name: "for_app", arguments: { n } }).catch(() => {});
  for (const width of [1180, 420]) {
    await counts(3);
    await page.setViewportSize({ width, height: 720 });
    await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    await page.locator("iframe").focus();
    const link = ask(app, "ui/open-link", { url: `${elsewhere}/link` });
    await counts(4);
    await inView(page.locator(".request").getByRole("button", { name: "Open link" }));
    await screenshot(page, `apps-link-${width}`);
    await page.locator(".request").getByRole("button", { name: "Cancel" }).click();
    await page.mouse.move(0, 0);
    assert.equal((await link).result.isError, true);
  }
  await view(page, "Servers");
  ask(app, "ui/open-link", { url: `${elsewhere}/link` }).catch(() => {});
  await counts(4);
  await inView(page.locator(".request").getByRole("button", { name: "Open link" }));
  await screenshot(page, "servers-link");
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
  await ask(app, "ui/update-model-context", {});
  await says(page, "asked to add to the model's context");

  await page.setViewportSize({ width: 420, height: 720 });
  await grow(app);
  ask(app, "tools/call", { name: "for_app" }).catch(() => {});
  await page.locator(".request").waitFor();
  await page.evaluate(() => scrollTo(0, 0));
  await inView(page.getByRole("button", { name: "Close" }));
  await page.evaluate(() => scrollTo(0, 250));
  await inView(page.getByRole("button", { name: "Hide" }));
  await screenshot(page, "apps-notes");
  await press(page, "Hide");
  await ask(app, "ui/update-model-context", {});
  assert.equal(await page.locator(".app-notes").isVisible(), false);
  await ask(app, "ui/message", {});
  await says(page, "asked to send a message");
});

test("the card tells of a call that is refused with no question", async (t) => {
  const { world, page } = await probe(t, browser);
  const app = await ready(await appFrame(page));
  world.policy('deny = [{ tool = "for_app" }]');
  await ask(app, "tools/call", { name: "for_app" });
  await says(page, "call of for_app was refused by the policy");
  world.policy('mode = "default"');
  for (let sent = 0; sent < 17; sent++) ask(app, "tools/call", { name: "for_app" }).catch(() => {});
  await says(page, "refused, since too many are open");
  assert.equal(callsOf(world, "for_app"), 0);
});

test("the focus stays on an App's card when what had it goes, and the reason for its end is in view", async (t) => {
  const { world, page } = await probe(t, browser);
  const focusIsOn = (selector: string) => page.locator(`${selector}:focus`).waitFor();
  const enter = async (name: string) => {
    const button = page.getByRole("button", { name, exact: true });
    await eventually(`${name} takes a press`, () => button.isEnabled());
    await button.press("Enter");
  };
  ask(await ready(await appFrame(page)), "tools/call", { name: "for_app" }).catch(() => {});
  await answer(page, "Deny");
  await enter("Retry access");
  await focusIsOn(".app");
  await page.reload();
  await enter("Start over");
  await focusIsOn(".app");

  const app = await ready(await appFrame(page));
  await grow(app);
  await eventually("it is tall", () => page.evaluate(() => document.body.scrollHeight > 900));
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  await page.mouse.move(34, 400);
  await page.mouse.click(300, 400);
  await eventually("the App has the focus", () => app.evaluate(() => document.hasFocus()));
  await world.ok("disable", "probe");
  await inView(page.getByText("was disabled"));
  await focusIsOn(".app");
  await screenshot(page, "apps-ended-tall");
  await enter("Close");
  await focusIsOn("nav [data-view=apps]");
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
