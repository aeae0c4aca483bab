// A real client's dialog, in its terminal UI, races the console in headless Chromium.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Scene } from "../support/clients.ts";
import { buttonOf, cardOf, holdAnswers, launchBrowser, openConsole } from "../support/console.ts";
import { KEY_PAUSE_MS, KEYS } from "../support/terminal.ts";

const browser = await launchBrowser();
after(() => browser.close());

/** In each round the two surfaces give contrary answers. */
const ROUNDS = [
  { note: "one", click: "Allow", first: "pi" },
  { note: "two", click: "Deny", first: "pi" },
  { note: "three", click: "Allow", first: "console" },
  { note: "four", click: "Deny", first: "console" },
  { note: "five", click: "Allow", first: "either" },
  { note: "six", click: "Deny", first: "either" },
] as const;

/** What the audit log says of a call, by what its card says. Pi's dialog is built on `watch`. */
const LOGGED: Record<string, string> = {
  "Allowed.": "allowed by console",
  "Denied.": "denied by console",
  "Allowed elsewhere before your Deny.": "allowed by watch",
  "Denied elsewhere before your Allow.": "denied by watch",
};

test("Pi's dialog races the console in both orders, and the card, the model, the log and the server agree", async (t) => {
  const scene = await Scene.start(t, "pi");
  const { world, model } = scene;
  world.policy('mode = "default"');
  scene.own({ own: { ...scene.marker("own"), exposure: "direct" } });
  const { page } = await openConsole(world, browser);
  // The model makes each call only when the round before it is over.
  const starts = ROUNDS.map(() => Promise.withResolvers<void>());
  const steps = ROUNDS.map(({ note }, round) => async () => {
    await starts[round].promise;
    return scene.direct("own", "mark", note);
  });
  const terminal = scene.terminal("run", ...steps);
  await terminal.waitFor("[Extensions]");
  await terminal.submit("go");

  const outcomes: string[] = [];
  for (const [round, { note, click, first }] of ROUNDS.entries()) {
    starts[round].resolve();
    await terminal.waitFor(new RegExp(`allow mark on own\\?\\s+note: "${note}".*→ No`, "s"));
    const card = cardOf(page, note);
    assert.match(await card.locator(".facts").innerText(), /Client\s+pi\b/i);
    const sendClick = await holdAnswers(page);
    await card.locator("h2").hover();
    await buttonOf(card, click).click();
    await card.getByText("yet to confirm").waitFor();
    if (click === "Deny") {
      terminal.press(KEYS.down);
      await terminal.waitFor("→ Yes");
    }
    await sleep(KEY_PAUSE_MS);

    const hasEnded = () => card.and(page.locator(".ended")).waitFor();
    const isClosed = () =>
      terminal.waitUntil("the dialog closes", () => !terminal.shows("allow mark on own?"));
    if (first === "pi") {
      terminal.press(KEYS.enter);
      await hasEnded();
      sendClick();
    } else {
      sendClick();
      if (first === "console") await isClosed();
      terminal.press(KEYS.enter);
    }
    await hasEnded();
    await isClosed();
    await terminal.waitUntil("the model has its result", () => model.results.length > round);
    await card.locator('button[aria-busy="true"]').waitFor({ state: "detached" });

    const outcome = LOGGED[await card.locator(".status").innerText()];
    assert.match(outcome, { pi: / by watch/, console: / by console/, either: / by / }[first]);
    assert.match(model.results[round], outcome.startsWith("allowed") ? /marked/ : /the user denied it/);
    outcomes.push(outcome);
  }

  const allowed = ROUNDS.filter((_, index) => outcomes[index].startsWith("allowed"));
  assert.deepEqual(
    scene.marks("own").match(/(?<=^called ).*/gm),
    allowed.map(({ note }) => note),
  );
  const log = (await world.ok("log", "--json")).trim().split("\n");
  const calls = log.map((line) => JSON.parse(line)).filter(({ event }) => event === "call");
  assert.deepEqual(
    calls.map(({ outcome, decidedBy }) => `${outcome} by ${decidedBy.split("-")[0]}`),
    outcomes,
  );
  assert.equal(await page.getByRole("alert").count(), 0);
});
