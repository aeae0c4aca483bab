// The console's Waiting view, in headless Chromium: no answer lands on the wrong call.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { Locator, Page } from "playwright-core";
import {
  answer,
  appFrame,
  buttonOf,
  cardOf,
  holdAnswers,
  launchBrowser,
  openConsole,
  screenshot,
  view,
} from "../support/console.ts";
import { connect, newClient, refusal, text } from "../support/sdk.ts";
import { Terminal } from "../support/terminal.ts";
import { eventually, GLOBAL, INTEROP, MCPGATE, World } from "../support/world.ts";

const browser = await launchBrowser();
after(() => browser.close());

/** Longer than a button that has moved stays quiet. */
const PAUSE_MS = 700;

const focusedText = (page: Page) => page.evaluate(() => document.activeElement?.textContent);
const secondsLeft = async (card: Locator) =>
  Number.parseInt(await card.locator(".countdown").innerText(), 10);
const called = (marks: string) => marks.match(/(?<=^called ).*/gm) ?? [];

/** Puts the page's clock forward, and waits until the countdown of `card` shows that the page has noticed. */
async function passTenSeconds(card: Locator): Promise<void> {
  const before = await secondsLeft(card);
  await card.page().clock.runFor(10_000);
  await eventually("the countdown falls", async () => (await secondsLeft(card)) <= before - 10);
}

async function clickInPlace(page: Page): Promise<void> {
  await page.mouse.down();
  await page.mouse.up();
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
  await passTenSeconds(second.card);
  assert.match(`${await focusedText(page)}`, /"first"/);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await clickInPlace(page);
  await page.locator("nav button").first().focus();
  await passTenSeconds(second.card);
  assert.deepEqual([await places(), await page.title()], [before, "(1) mcpgate"]);

  await first.card.locator("pre").focus();
  await page.mouse.move(0, 0);
  await passTenSeconds(second.card);
  assert.deepEqual(await places(), before);
  await page.locator("nav button").first().focus();
  await first.card.waitFor({ state: "detached" });
  await answer(page, "Deny");
  assert.deepEqual([refusal(await second.result), ran()], ["denied", []]);
});

test("a call that is answered in watch says so, and keeps the focus that a click on its text gave it", async (t) => {
  const { world, page, client, other, ask, ran } = await twoProjects(t);
  await page.clock.install();
  const watch = new Terminal(world, MCPGATE, ["watch"]);
  await watch.waitFor("Ready");
  const first = await ask(client, "first");
  const second = await ask(other, "second");
  await first.card.locator("h2").click();
  await page.mouse.move(0, 0);
  await watch.waitFor('"first"');
  await sleep(PAUSE_MS);
  watch.press("y");
  await first.card.getByText("Allowed elsewhere.").waitFor();
  await passTenSeconds(second.card);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  assert.equal(await first.card.locator(":focus").innerText(), "Deny");
  await answer(page, "Allow");
  await Promise.all([first.result, second.result]);
  assert.deepEqual(ran(), ["first", "second"]);
});

test("a card shows an edit as a diff and the end of a long text, and opens the whole call", async (t) => {
  const { page, client } = await twoProjects(t);
  const ids = Array.from({ length: 40_000 }, (_, index) => 10_000 + index).join(", ");
  const edits = [{ oldText: "kept\nbefore", newText: "kept\nafter" }];
  const call = { name: "own_mark", arguments: { edits, note: `DELETE WHERE id IN (${ids}) OR 1 = 1` } };
  const result = client.callTool(call);
  const card = page.locator("#waiting-list > *");
  assert.match(await card.locator(".removed").innerText(), /- before/);
  assert.match(await card.locator(".added").innerText(), /\+ after/);
  assert.match(await card.locator("pre .warning").innerText(), /\[cut: /);
  assert.match(await card.locator("pre > :last-child").innerText(), /= 1/);
  await card.getByText("Scroll to see all of it.").waitFor();
  await screenshot(page, "arguments");
  await buttonOf(card, "Show the full arguments").click();
  await buttonOf(card, "Hide the full arguments").waitFor();
  assert.ok((await card.locator("pre").innerText()).includes(ids));
  await answer(page, "Deny");
  assert.equal(refusal(await result), "denied");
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
  const before = await card.boundingBox();
  await buttonOf(card, "Allow").click();
  await card.getByText("Your answer may not have arrived. The console cannot be reached.").waitFor();
  assert.deepEqual(await card.boundingBox(), before);
  withdraw();
  await card.getByText("Withdrawn by its caller.").waitFor();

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
  const [, opening] = (await page.locator(".app").innerText()).match(/From (show at [^,]+)/) ?? [];
  await card.getByText(`Its App, from ${opening}`).waitFor();
  // The policy gives 120 s, but an App gives up sooner.
  assert.ok((await secondsLeft(card)) <= 55);
  assert.equal(await page.locator(".request").count(), 2);
  const allow = await buttonOf(card, "Allow").boundingBox();
  assert.ok(allow && allow.y + allow.height <= 720);
  assert.deepEqual(await page.locator("iframe").boundingBox(), before);
  await card.getByText("1 of 3 identical calls").waitFor();
  await screenshot(page, "sheet");

  await card.locator("h2").hover();
  await buttonOf(card, "Allow").dblclick({ delay: 100 });
  await card.getByText("Last call: Allowed.").waitFor();
  await page.setViewportSize({ width: 1180, height: 720 });
  await screenshot(page, "shared");
  await card.getByText("1 of 2 identical calls").waitFor();
  await card.locator("h2").hover();
  await buttonOf(card, "Deny").click();
  await page.getByText("Nothing waits").waitFor();
  assert.equal(await page.locator(".ended .status").first().innerText(), "Denied, and its App is suspended.");
  await eventually("one call has run", () => world.read("../marks").includes("for_app"));
  assert.equal(world.read("../marks").match(/for_app/g)?.length, 1);
});

test("in a narrow window no request is missed, and an App cannot put Allow under the pointer", async (t) => {
  const { world, page, client, ask, ran } = await twoProjects(t);
  await page.setViewportSize({ width: 800, height: 560 });
  await view(page, "Apps");
  await client.callTool({ name: "probe_show", arguments: {} });
  const app = await appFrame(page);
  await app.waitForFunction("window.heard?.length >= 2");
  const isInSight = (card: Locator) =>
    buttonOf(card, "Allow").evaluate((allow) => {
      const { x, bottom } = allow.getBoundingClientRect();
      return document.elementFromPoint(x + 20, bottom - 2) === allow;
    });

  const first = await ask(client, "first");
  assert.ok(await isInSight(first.card));
  const place = await buttonOf(first.card, "Allow").boundingBox();
  assert.ok(place);
  const second = await ask(client, "second");
  assert.deepEqual(await buttonOf(first.card, "Allow").boundingBox(), place);
  await page.getByRole("button", { name: "1 below" }).click();
  await eventually("the second is in sight", () => isInSight(second.card));
  first.withdraw();
  second.withdraw();
  await page.getByText("Nothing waits").waitFor();
  await page.getByRole("button", { name: "Clear ended" }).click();

  const [x, y] = [place.x + 20, place.y + 10];
  await page.mouse.move(5, 200);
  await page.mouse.move(x, y, { steps: 3 });
  assert.equal(await page.evaluate(`document.elementFromPoint(${x}, ${y}).tagName`), "IFRAME");
  await app.evaluate(`void request("tools/call", { name: "for_app", arguments: { note: "lure" } })`);
  const lure = cardOf(page, "lure");
  await lure.locator('.primary[aria-disabled="false"]').waitFor();
  await page.mouse.move(x + 1, y);
  await clickInPlace(page);
  await lure.getByText("came under your pointer").waitFor();
  assert.doesNotMatch(world.read("../marks"), /lure/);

  // The pointer holds an ended card in its place, and once it leaves, the next takes that room.
  await clickInPlace(page);
  await lure.getByText("Allowed.").waitFor();
  const third = await ask(client, "third");
  await page.getByRole("button", { name: "1 below" }).waitFor();
  await screenshot(page, "below");
  await page.mouse.move(0, 0);
  await eventually("the third is in sight", () => isInSight(third.card));
  assert.deepEqual(ran(), []);
});
