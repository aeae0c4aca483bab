// Links opened in a console's tab, and a tab that outlives its console.

import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { answer, launchBrowser, screenshot, view } from "../support/console.ts";
import { connect, gateway, newClient, text } from "../support/sdk.ts";
import { eventually, GLOBAL, INTEROP, MCPGATE, World } from "../support/world.ts";

const browser = await launchBrowser();
after(() => browser.close());

async function openTab(world: World, url: string) {
  const page = await browser.newPage();
  world.defer(() => page.close());
  await page.goto(url);
  await page.getByText("● Connected").waitFor();
  return page;
}

async function startOnPort(world: World, port: string) {
  const child = world.start(MCPGATE, ["console", "--no-open", "--port", port]);
  const [url] = await once(createInterface({ input: child.stdout }), "line");
  const stop = () => {
    child.kill();
    return once(child, "exit");
  };
  return { url, stop };
}

test("a spent link or a wrong secret leaves a working tab signed in, with its calls", async (t) => {
  const world = new World(t);
  const own = { command: "node", args: [join(INTEROP, "support/marker.ts"), world.path("../marks")] };
  world.write(GLOBAL, { mcpServers: { own } });
  world.start(MCPGATE, ["console"], { BROWSER: `sh -c 'echo $0 > ${world.path("../link")}'` });
  const link = await eventually("the browser is opened", () => world.read("../link").trim());
  const page = await openTab(world, link);
  const client = await connect(world, newClient(), gateway(world));
  const call = client.callTool({ name: "own_mark", arguments: { note: "x" } });
  const card = await page.locator(".request").elementHandle();

  await page.goto(link);
  await page.getByText("is still signed in").waitFor();
  assert.ok(await card?.isVisible(), "the page was not loaded again");
  await screenshot(page, "spent-link");
  // With a query the browser loads the page anew, as it does when the tab comes from another site.
  for (const url of [link.replace("#", "?again#"), link.replace(/#.*/, `?again#${"0".repeat(32)}`)]) {
    await page.goto(url);
    await page.getByText("is still signed in").waitFor();
    await page.getByText("● Connected").waitFor();
    assert.equal(new URL(page.url()).hash, "");
  }
  await answer(page, "Allow");
  assert.equal(text(await call), "marked");
});

test("a tab that outlives its console says to open the new URL, which then works in it", async (t) => {
  const world = new World(t);
  let running = await startOnPort(world, "0");
  const page = await openTab(world, running.url);
  for (const [port, words] of [
    ["0", /has stopped.*open the new URL/],
    [null, /was started again.*Open the new URL/],
  ] as const) {
    await running.stop();
    running = await startOnPort(world, port ?? new URL(running.url).port);
    await page.getByText(words).waitFor();
    await screenshot(page, "stopped");
    await page.goto(running.url);
    await page.getByText("● Connected").waitFor();
    assert.ok(await page.locator("#error").isHidden());
  }
});

test("a failure to list the servers is shown only for as long as it lasts", async (t) => {
  const world = new World(t);
  const page = await openTab(world, (await startOnPort(world, "0")).url);
  await page.route("**/api/servers", (route) => route.fulfill({ status: 409, body: "The folder is gone." }));
  await view(page, "Servers");
  await page.getByText("The folder is gone.").waitFor();
  await page.unroute("**/api/servers");
  await page.locator("#error").waitFor({ state: "hidden" });
});
