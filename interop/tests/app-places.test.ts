// Apps that poll with nobody answering leave room for the model and for each other, in headless Chromium.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import type { Frame, Locator } from "playwright-core";
import { ask, type Probe, probe, ready } from "../support/apps.ts";
import { launchBrowser, screenshot } from "../support/console.ts";
import { eventually } from "../support/world.ts";

const PLACES_OF_AN_APP = 16;

const browser = await launchBrowser();
after(() => browser.close());

/** Polls until the App is refused, and gives the reason. The earlier polls are left waiting. */
const pollUntilRefused = (app: Frame): Promise<string> =>
  app.evaluate(
    () =>
      new Promise((resolve) => {
        const polling = setInterval(async () => {
          const { result } = await (window as Probe).request("tools/call", { name: "for_app" });
          clearInterval(polling);
          resolve(result._meta?.["mcpgate/refusal"].reason);
        }, 50);
      }),
  );

async function allow(card: Locator) {
  const button = card.getByRole("button", { name: "Allow" });
  await card.locator("h2").hover();
  await button.click();
}

test("four unanswered polling Apps leave the model's call, and a fifth App's, answerable", async (t) => {
  const { world, page, client } = await probe(t, browser);
  const ran = (tool: string) => world.read("../probe").split(`"${tool}"`).length - 1;
  const apps: Frame[] = [];
  const nextApp = async () => {
    const isNew = (frame: Frame) => frame.url() === "about:srcdoc" && !apps.includes(frame);
    apps.push(await ready(await eventually("an App's frame", () => page.frames().find(isNew))));
  };
  await nextApp();
  while (apps.length < 5) {
    await client.callTool({ name: "probe_show", arguments: {} });
    await nextApp();
  }
  world.policy('mode = "default"');
  const [fifth, ...polling] = apps;

  assert.deepEqual(await Promise.all(polling.map(pollUntilRefused)), Array(4).fill("too-many-pending"));
  await eventually("64 calls wait", async () => (await page.title()) === "(64) mcpgate");
  const shared = page.locator(".request", { hasText: `1 of ${PLACES_OF_AN_APP} identical calls` });
  assert.equal(await shared.filter({ hasText: "Its App, from show at" }).count(), 4);
  const countdown = await shared.first().locator(".countdown").innerText();
  assert.ok(Number.parseInt(countdown, 10) <= 55, countdown);

  const ofModel = client.callTool({ name: "probe_for_model", arguments: {} });
  const ofFifth = ask(fifth, "tools/call", { name: "for_app", arguments: { from: "fifth" } });
  await eventually("both wait too", async () => (await page.title()) === "(66) mcpgate");
  await screenshot(page, "apps-places");
  assert.deepEqual([ran("for_model"), ran("for_app")], [0, 0]);
  await allow(page.locator(".request", { hasText: "The model" }));
  assert.deepEqual((await ofModel).content, [{ type: "text", text: "ran for_model" }]);
  await allow(page.locator(".request", { hasText: "fifth" }));
  assert.equal((await ofFifth).result.content[0].text, "ran for_app");

  await allow(shared.first());
  await eventually("one answer frees one place", async () => (await page.title()) === "(63) mcpgate");
  await eventually("that poll runs", () => ran("for_app") > 1);
  assert.deepEqual([ran("for_model"), ran("for_app")], [1, 2]);
});
