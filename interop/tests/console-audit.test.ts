// The console's Audit view, in headless Chromium.

import assert from "node:assert/strict";
import { appendFileSync, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { after, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import type { Page } from "playwright-core";
import { launchBrowser, screenshot, startConsole, view } from "../support/console.ts";
import { eventually, World } from "../support/world.ts";

const browser = await launchBrowser();
after(() => browser.close());
const LOG = "~/.local/state/mcpgate/audit.jsonl";
const time = (number: number) => new Date(Date.UTC(2026, 0, 5, 0, number)).toISOString();
const range = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => from + index);

/** Entries that are told apart by `decidedBy`. Every hash has "db" in it, and so has one other server's name. */
function lines(world: World, from: number, to: number): string {
  const line = (number: number) =>
    JSON.stringify({
      version: 1,
      time: time(number),
      event: "call",
      project: number === 3 ? `${world.home}/gone` : number % 5 ? world.repo : world.home,
      server: ["db", "db2", "files"][number % 3],
      tool: number % 2 ? "query" : "write",
      hash: `sha256:${"db".repeat(32)}`,
      source: number % 7 ? "model" : "mcp-app",
      outcome: number < 9 ? "denied" : "allowed",
      decidedBy: `rule ${number}`,
    });
  return range(from, to)
    .map((number) => `${line(number)}\n`)
    .join("");
}

function rotate(world: World, newFile: string): void {
  for (const age of [3, 2, 1, 0]) {
    const path = world.path(age ? `${LOG}.${age}` : LOG);
    if (existsSync(path)) renameSync(path, world.path(`${LOG}.${age + 1}`));
  }
  world.write(LOG, newFile);
}

async function openAudit(world: World): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1180, height: 720 } });
  world.defer(() => page.close());
  await page.goto(await startConsole(world));
  await view(page, "Audit");
  return page;
}

const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
const rows = (page: Page) => page.locator('td[data-column="Decided by"]').allTextContents();
const newestFirst = (from: number, to: number) =>
  range(from, to)
    .map((number) => `rule ${number}`)
    .reverse();
const shows = (page: Page, expected: string[]) =>
  eventually(`the rows are ${expected}`, async () => isDeepStrictEqual(await rows(page), expected));

test("every filter gives the entries that `mcpgate log` gives, over all files and pages", async (t) => {
  const world = new World(t);
  const damage = `{"version":1,"ti\n\nnull\n${"x".repeat(300_000)}\n`;
  rotate(world, lines(world, 0, 40));
  rotate(world, lines(world, 40, 60) + damage + lines(world, 60, 700));
  rotate(world, "");
  rotate(world, lines(world, 700, 720));
  rotate(world, `${lines(world, 720, 730)}{"server":"db"`);
  const page = await openAudit(world);
  const filters: [Record<string, string>, number][] = [
    [{}, 730],
    [{ server: "db", outcome: "denied" }, 3],
    [{ tool: "write", project: `${world.home}/` }, 73],
    [{ project: "~/gone/" }, 1],
    [{ source: "mcp-app", since: time(35), until: time(707) }, 96],
  ];
  for (const [filter, count] of filters) {
    const flags = Object.entries(filter).flatMap(([name, value]) => [`--${name}`, value]);
    const printed = (await world.ok("log", "--json", ...flags)).trim().split("\n");
    const expected = printed.map((line) => JSON.parse(line).decidedBy).reverse();
    assert.equal(expected.length, count);
    await press(page, "Clear the filter");
    for (const [name, value] of Object.entries(filter)) await page.locator(`[name="${name}"]`).fill(value);
    for (let start = 0; start < count; start += 100) {
      if (start) await press(page, "Older");
      await shows(page, expected.slice(start, start + 100));
    }
    assert.ok(await page.getByRole("button", { name: "Older" }).isDisabled());
  }
  await assert.rejects(world.ok("log", "--project", "~/gnoe"), /cannot use the folder .*gnoe/);
  await page.locator('#audit-servers option[value="db2"]').waitFor({ state: "attached" });
  await screenshot(page, "audit-wide");
  await page.setViewportSize({ width: 420, height: 900 });
  assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 420);
  await screenshot(page, "audit-narrow");
});

test("pages stay as they are while the log grows and rotates, and only the newest follows it", async (t) => {
  const world = new World(t);
  rotate(world, lines(world, 0, 250));
  const page = await openAudit(world);
  await shows(page, newestFirst(150, 250));
  appendFileSync(world.path(LOG), lines(world, 250, 255));
  rotate(world, lines(world, 255, 260));
  await shows(page, newestFirst(160, 260));
  await press(page, "Older");
  await shows(page, newestFirst(60, 160));

  rotate(world, lines(world, 260, 300));
  await press(page, "Older");
  await shows(page, newestFirst(0, 60));
  await press(page, "Newer");
  await shows(page, newestFirst(60, 160));
  // The second of two quick presses.
  await page.getByRole("button", { name: "Newer" }).dispatchEvent("click", { detail: 2 });
  await shows(page, newestFirst(160, 260));

  rmSync(world.path(`${LOG}.2`));
  await press(page, "Older");
  await page.getByText("Those entries are no longer kept").waitFor();
  await press(page, "Newest");
  await shows(page, newestFirst(255, 300));
  assert.ok(await page.locator("#audit-error").isHidden());
});

test("an empty log, a filter that nothing meets and a time that is none each say so", async (t) => {
  const world = new World(t);
  const page = await openAudit(world);
  await page.getByRole("heading", { name: "No entries" }).waitFor();
  rotate(world, lines(world, 0, 2));
  await page.getByLabel("Server", { exact: true }).fill("d");
  await page.getByText("Nothing in the log matches").waitFor();
  await page.getByLabel("Server", { exact: true }).fill("db");
  await shows(page, ["rule 0"]);
  await page.getByLabel("Since").fill("soon");
  await page.getByText("Since: give a span such as").waitFor();
  assert.deepEqual(await rows(page), []);
  await screenshot(page, "audit-error");
  await page.getByLabel("Since").fill("2026-01-01");
  await shows(page, ["rule 0"]);
  assert.ok(await page.locator("#audit-error").isHidden());
});

test("a log that cannot be read is named, and the error goes when it can", async (t) => {
  const world = new World(t);
  mkdirSync(world.path(LOG), { recursive: true });
  const page = await openAudit(world);
  await page.getByText(/cannot read .*audit\.jsonl/).waitFor();
  rmSync(world.path(LOG), { recursive: true });
  rotate(world, lines(world, 0, 1));
  await shows(page, ["rule 0"]);
  assert.ok(await page.locator("#audit-error").isHidden());
});
