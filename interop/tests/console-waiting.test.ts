// The console's Waiting view, in headless Chromium: no answer lands on the wrong call.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { Locator, Page } from "playwright-core";
import { Scene } from "../support/clients.ts";
import { answer, appFrame, launchBrowser, openConsole, screenshot, view } from "../support/console.ts";
import { connect, newClient, refusal, text } from "../support/sdk.ts";
import { KEY_PAUSE_MS, KEYS } from "../support/terminal.ts";
import { eventually, GLOBAL, INTEROP, MCPGATE, World } from "../support/world.ts";

const browser = await launchBrowser();
after(() => browser.close());

/** Longer than a button that has moved stays quiet. */
const PAUSE_MS = 700;

const cardOf = (page: Page, note: string) => page.locator("#waiting-list > *", { hasText: `"${note}"` });
const buttonOf = (card: Locator, name: string) => card.getByRole("button", { name, exact: true });
const focusedText = (page: Page) => page.evaluate(() => document.activeElement?.textContent);
const called = (marks: string) => marks.match(/(?<=^called ).*/gm) ?? [];

async function clickInPlace(page: Page): Promise<void> {
  await page.mouse.down();
  await page.mouse.up();
}

/** Holds back the page's answers, as a slow machine would, until the function that it gives is called. */
async function holdAnswers(page: Page): Promise<() => void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  await page.route("**/api/reply", (route) => promise.then(() => route.continue()));
  return resolve;
}

/** A console, with a gateway in each of two projects. */
async function twoProjects(t: TestContext) {
  const world = new World(t);
  const server = (file: string) => ({
    command: "node",
    args: [join(INTEROP, "support", file), world.path("../marks"), "https://api.example.test"],
  });
  world.write(GLOBAL, { mcpServers: { own: server("marker.ts"), probe: server("probe-app.ts") } });
  world.write("../billing/.git/HEAD", "");
  world.policy('mode = "auto_approve"\nallow = [{ tool = "show" }]');
  const { page, client } = await openConsole(world, browser);
  const inBilling = { command: MCPGATE, args: ["serve"], env: world.env, cwd: world.path("../billing") };
  const other = await connect(world, newClient(), new StdioClientTransport(inBilling));
  /** Makes a call, and waits until its card can be answered. */
  const ask = async (from: Client, note: string) => {
    const caller = new AbortController();
    const call = { name: "own_mark", arguments: { note } };
    const result = from.callTool(call, undefined, { signal: caller.signal }).catch(() => undefined);
    const card = cardOf(page, note);
    await card.locator('.primary[aria-disabled="false"]').waitFor({ state: "attached" });
    return { card, result, withdraw: () => caller.abort() };
  };
  return { world, page, client, other, ask, ran: () => called(world.read("../marks")) };
}

test("an ended call keeps its place and the focus, so neither keys nor a resting pointer reach the next", async (t) => {
  const { page, client, other, ask, ran } = await twoProjects(t);
  await page.clock.install();
  const first = await ask(client, "first");
  const second = await ask(other, "second");
  const tags = (card: Locator) => card.locator(".tag").allInnerTexts();
  const [ours, theirs] = [await tags(first.card), await tags(second.card)];
  assert.deepEqual([ours[0], theirs[0], ours[1] === theirs[1]], ["repo", "billing", false]);

  await first.card.locator("pre").focus();
  await buttonOf(first.card, "Allow").hover();
  const places = () => Promise.all([first.card.boundingBox(), second.card.boundingBox()]);
  const before = await places();
  first.withdraw();
  await first.card.getByText("Withdrawn by its caller. It did not run.").waitFor();
  await screenshot(page, "ended");
  await page.clock.runFor(10_000);
  assert.match(`${await focusedText(page)}`, /"first"/);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await clickInPlace(page);
  await page.locator("nav button").first().focus();
  await page.clock.runFor(10_000);
  assert.deepEqual([await places(), await page.title()], [before, "(1) mcpgate"]);

  await first.card.locator("pre").focus();
  await page.mouse.move(0, 0);
  await page.clock.runFor(10_000);
  assert.deepEqual(await places(), before);
  await page.locator("nav button").first().focus();
  await first.card.waitFor({ state: "detached" });
  await answer(page, "Deny");
  assert.deepEqual([refusal(await second.result), ran()], ["denied", []]);
});

test("a button that a view or an arrival puts under a resting pointer takes no click, and says so", async (t) => {
  const { page, client, other, ask, ran } = await twoProjects(t);
  const first = await ask(client, "first");
  await buttonOf(first.card, "Allow").hover();
  const place = await buttonOf(first.card, "Allow").boundingBox();
  assert.ok(place);
  const [x, y] = [place.x + 20, place.y + 20];

  await page.keyboard.press("4");
  await page.mouse.move(x, y);
  await page.keyboard.press("1");
  await sleep(PAUSE_MS);
  await page.mouse.move(x + 1, y);
  await clickInPlace(page);
  await first.card.getByText("came under your pointer").waitFor();

  first.withdraw();
  await page.getByRole("button", { name: "Clear ended" }).click();
  await page.mouse.move(x, y);
  const second = await ask(other, "second");
  await clickInPlace(page);
  await second.card.getByText("came under your pointer").waitFor();
  assert.deepEqual(ran(), []);
  await clickInPlace(page);
  assert.deepEqual([text(await second.result), ran()], ["marked", ["second"]]);
});

test("a double click answers once with no error, and a card says Allowed only if the gateway does", async (t) => {
  const { world, page, client, ask, ran } = await twoProjects(t);
  const first = await ask(client, "first");
  await buttonOf(first.card, "Allow").dblclick();
  await first.card.getByText("Allowed.").waitFor();
  await first.result;

  const late = await ask(client, "late");
  const release = await holdAnswers(page);
  await buttonOf(late.card, "Allow").click();
  await late.card.getByText("yet to confirm").waitFor();
  await world.ok("disable", "own");
  await late.card.getByText("Not run: it is no longer permitted.").waitFor();
  release();
  await page.locator('button[aria-busy="true"]').waitFor({ state: "detached" });
  assert.deepEqual([ran(), await page.getByRole("alert").count()], [["first"], 0]);
});

test("an answer that fails says so on its card until the call ends, and a time-out says that nothing ran", async (t) => {
  const { world, page, client, ask, ran } = await twoProjects(t);
  await page.route("**/api/reply", (route) => route.abort());
  const { card, withdraw } = await ask(client, "first");
  await buttonOf(card, "Allow").click();
  await card.getByRole("alert").waitFor();
  withdraw();
  await card.getByRole("alert").waitFor({ state: "detached" });

  world.policy('mode = "default"\ntimeout_seconds = 1');
  await client.callTool({ name: "own_mark", arguments: { note: "slow" } });
  await cardOf(page, "slow").getByText("Timed out. It did not run.").waitFor();
  assert.deepEqual(ran(), []);
});

test("a lost connection holds each card in its place, and the same card is answered afterwards", async (t) => {
  const { page, client, ask, ran } = await twoProjects(t);
  // A second page keeps the console a surface meanwhile.
  const popup = page.waitForEvent("popup");
  await page.evaluate(() => void open("/"));
  await (await popup).getByText("● Connected").waitFor();
  const { card, result } = await ask(client, "first");
  await buttonOf(card, "Allow").focus();
  await page.evaluate(() => stop());
  await card.getByText("Not connected").waitFor();
  await page.keyboard.press("Enter");
  await card.locator('.primary[aria-disabled="false"]').waitFor();
  assert.deepEqual([ran(), await focusedText(page)], [[], "Allow"]);
  await page.keyboard.press("Enter");
  assert.equal(text(await result), "marked");
});

test("the focus never hides under the header or falls to the body", async (t) => {
  const { page, client, ask } = await twoProjects(t);
  await page.setViewportSize({ width: 420, height: 480 });
  const calls = await Promise.all(["a", "b", "c"].map((note) => ask(client, note)));
  await page.locator(".request .primary").last().focus();
  for (let step = 0; step < 8; step++) {
    await page.keyboard.press("Shift+Tab");
    const isInSight = await page.evaluate(() => {
      const { x = 0, y = 0 } = document.activeElement?.getBoundingClientRect() ?? {};
      return document.activeElement?.contains(document.elementFromPoint(x + 10, y + 2));
    });
    assert.ok(isInSight, `step ${step}`);
  }
  await screenshot(page, "waiting-narrow");
  for (const { withdraw } of calls) withdraw();
  await page.getByText("Nothing waits").waitFor();
  await page.getByRole("button", { name: "Clear ended" }).press("Enter");
  assert.equal(await page.evaluate(() => document.activeElement?.id), "waiting");
});

test("an App's identical calls share a card that is seen in a narrow window, and each answer frees one", async (t) => {
  const { world, page, client } = await twoProjects(t);
  await page.setViewportSize({ width: 420, height: 720 });
  await view(page, "Apps");
  await client.callTool({ name: "probe_show", arguments: {} });
  const app = await appFrame(page);
  await app.waitForFunction("window.heard?.length >= 2");
  const before = await page.locator("iframe").boundingBox();
  for (const n of [1, 1, 1, 2])
    await app.evaluate(`void request("tools/call", { name: "for_app", arguments: { n: ${n} } })`);
  await eventually("all four count", async () => (await page.title()) === "(4) mcpgate");
  const card = page.locator(".request").first();
  assert.match(await card.innerText(), /\d s left.*Its App, opened by show at/s);
  assert.equal(await page.locator(".request").count(), 2);
  const allow = await buttonOf(card, "Allow").boundingBox();
  assert.ok(allow && allow.y + allow.height <= 720);
  assert.deepEqual(await page.locator("iframe").boundingBox(), before);
  await card.getByText("1 of 3 identical calls").waitFor();
  await screenshot(page, "sheet");

  await buttonOf(card, "Allow").dblclick({ delay: 100 });
  await card.getByText("Last call: Allowed.").waitFor();
  await page.setViewportSize({ width: 1180, height: 720 });
  await screenshot(page, "shared");
  await card.getByText("1 of 2 identical calls").waitFor();
  await answer(page, "Deny");
  await page.getByText("Nothing waits").waitFor();
  await eventually("one call has run", () => world.read("../marks").includes("for_app"));
  assert.equal(world.read("../marks").match(/for_app/g)?.length, 1);
});

test("Pi's dialog races the console, and both show the one outcome", async (t) => {
  const scene = await Scene.start(t, "pi");
  scene.world.policy('mode = "default"');
  const { page } = await openConsole(scene.world, browser);
  const steps = ["console", "refused", "granted"].map((note) => scene.direct("own", "mark", note));
  const terminal = scene.terminal({ under: "run", args: ["go"] }, ...steps);

  await terminal.waitFor(/allow mark on own\?\s+note: "console"/);
  await answer(page, "Allow");

  // Each time, the console's contrary answer is on its way when Pi's arrives.
  for (const [note, label, keys, outcome] of [
    ["refused", "Allow", [KEYS.enter], "Denied elsewhere before your Allow."],
    ["granted", "Deny", [KEYS.down, KEYS.enter], "Allowed elsewhere before your Deny."],
  ] as const) {
    await terminal.waitFor(new RegExp(`allow mark on own\\?\\s+note: "${note}"`));
    const release = await holdAnswers(page);
    await buttonOf(cardOf(page, note), label).hover();
    await buttonOf(cardOf(page, note), label).click();
    for (const key of keys) {
      await sleep(KEY_PAUSE_MS);
      terminal.press(key);
    }
    await cardOf(page, note).getByText(outcome).waitFor();
    release();
  }
  await terminal.waitUntil("the turn is over", () => scene.model.isFinished());
  assert.deepEqual(called(scene.marks("own")), ["console", "granted"]);
  const log = (await scene.world.ok("log", "--json")).trim().split("\n");
  const calls = log.map((line) => JSON.parse(line)).filter(({ event }) => event === "call");
  assert.deepEqual(
    calls.map(({ outcome, decidedBy }) => `${outcome} by ${decidedBy.split("-")[0]}`),
    ["allowed by console", "denied by pi", "allowed by pi"],
  );
  assert.equal(await page.getByRole("alert").count(), 0);
});
