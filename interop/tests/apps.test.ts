// MCP Apps in the console, in headless Chromium.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { ask, type Probe, probe, ready, showApp } from "../support/apps.ts";
import { answer, appFrame, launchBrowser, screenshot } from "../support/console.ts";
import { refusal, text } from "../support/sdk.ts";
import { bin, eventually, GLOBAL, World } from "../support/world.ts";

const browser = await launchBrowser();
after(() => browser.close());

const appCalls = async (world: World) =>
  (await world.ok("log", "--json", "--source", "mcp-app"))
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

test("the basic App renders with its tool's result, and its own call asks each time", async (t) => {
  const servers = { clock: { command: bin("mcp-server-basic-vanillajs"), args: ["--stdio"] } };
  const { page, result } = await showApp(new World(t), browser, servers, "get_time");
  const app = await appFrame(page);
  const shown = () => app.locator("#server-time").innerText();
  await app.getByText(text(result)).waitFor();
  for (const label of ["Allow", "Allow"] as const) {
    const before = await shown();
    await app.getByRole("button", { name: "Get Server Time" }).click();
    assert.match(await page.locator(".request").innerText(), /get-time on clock.*Its App/s);
    await answer(page, label);
    await eventually("a new time", async () => /^\d{4}-/.test(await shown()) && (await shown()) !== before);
  }
});

test("an App outlives a broken layer, and its calls work again once that is mended", async (t) => {
  const world = new World(t);
  const servers = { clock: { command: bin("mcp-server-basic-vanillajs"), args: ["--stdio"] } };
  const { page, client, result } = await showApp(world, browser, servers, "get_time");
  const app = await appFrame(page);
  await app.getByText(text(result)).waitFor();
  world.write(GLOBAL, "{ broken");
  const refused = await client.callTool({ name: "clock_get_time", arguments: {} });
  assert.equal(refused.isError, true);
  world.write(GLOBAL, { mcpServers: servers });
  await app.getByRole("button", { name: "Get Server Time" }).click();
  await answer(page, "Allow");
  await eventually("its call runs", async () => (await appCalls(world)).at(-1)?.outcome === "allowed");
});

test("denying the polling App opens no further dialog until Retry, which approves nothing", async (t) => {
  const world = new World(t);
  const { page } = await showApp(
    world,
    browser,
    { monitor: { command: bin("mcp-system-monitor-server"), args: ["--stdio"] } },
    "get_system_info",
  );
  const app = await appFrame(page);
  await answer(page, "Allow");
  await app
    .locator("#memory-percent")
    .getByText(/[1-9]\d*%/)
    .waitFor();
  await eventually("two polls wait", () => page.getByText(/1 of \d+ identical calls/).isVisible());
  await screenshot(page, "apps");
  await answer(page, "Deny");
  await page.getByText("calls are suspended").waitFor();
  const suspended = async () =>
    (await appCalls(world)).filter((call) => call.decidedBy === "suspension").length;
  await eventually("it polls on", async () => (await suspended()) >= 2);
  assert.equal(await page.locator(".request").count(), 0);
  await screenshot(page, "suspended");

  await page.getByRole("button", { name: "Retry access" }).click();
  await page.locator(".request").first().waitFor();
  assert.equal((await appCalls(world)).filter((call) => call.outcome === "allowed").length, 1);
  await world.ok("disable", "monitor");
  await page.getByText("its server, monitor, was disabled").waitFor();
  await page.getByText("Nothing waits").waitFor();
});

test("the lifecycle runs in order, and only what works is advertised", async (t) => {
  const { page, reached, elsewhere } = await probe(t, browser);
  const app = await ready(await appFrame(page));
  const { welcome, heard } = await app.evaluate(() => ({
    welcome: (window as Probe).welcome,
    heard: (window as Probe).heard,
  }));
  assert.deepEqual(
    [welcome.heardEarly, Object.keys(welcome.hostCapabilities)],
    [0, ["openLinks", "serverTools", "serverResources"]],
  );
  assert.deepEqual(
    heard.map(({ method, params }: Probe) => [method, params]),
    [
      ["ui/notifications/tool-input", { arguments: { from: "model" } }],
      ["ui/notifications/tool-result", { content: [{ type: "text", text: "ran show" }] }],
    ],
  );
  for (const method of ["ui/message", "sampling/createMessage", "page"])
    assert.equal((await ask(app, method, {})).error.code, -32601);
  assert.equal((await ask(app, "resources/read", { uri: "x://y" })).result.contents[0].uri, "x://y");

  assert.equal((await ask(app, "ui/open-link", { url: "javascript:alert(1)" })).result.isError, true);
  for (const label of ["Cancel", "Open link"]) {
    const link = ask(app, "ui/open-link", { url: `${elsewhere}/link` });
    await page.locator(".request").getByText("wants to open").waitFor();
    assert.deepEqual(reached, []);
    await page.locator(".request").getByRole("button", { name: label }).click();
    await page.mouse.move(0, 0);
    assert.equal((await link).result.isError, label === "Cancel");
  }
  await eventually("the link opens", () => reached.includes("/link"));
});

test("an App cannot read the console, reach an undeclared origin, or answer its own request", async (t) => {
  const { world, page, url, reached, elsewhere } = await probe(t, browser);
  const app = await ready(await appFrame(page));
  const policy = (await fetch(app.parentFrame()?.url() ?? "")).headers.get("content-security-policy") ?? "";
  assert.match(policy, /connect-src https:\/\/api\.example\.test;.*form-action 'none'/);
  assert.doesNotMatch(policy, /127\.0\.0\.1|localhost|'self'/);

  const call = ask(app, "tools/call", { name: "for_app", arguments: {} });
  await page.locator(".request").waitFor();
  const successes = await app.evaluate(
    async ([console, elsewhere]) => {
      const loads = (tag: string, key: string) =>
        new Promise((resolve, reject) => {
          document.addEventListener("securitypolicyviolation", reject);
          document.body.append(
            Object.assign(document.createElement(tag), {
              [key]: elsewhere,
              onerror: reject,
              onload: tag === "iframe" ? null : resolve,
            }),
          );
        });
      const tries: Record<string, () => unknown> = {
        consoleDom: () => top?.document.title,
        secret: () => top?.sessionStorage.getItem("secret"),
        address: () => top?.location.href,
        outerFrame: () => parent.document.title,
        consoleApi: () => fetch(`${console}/api/audit`, { mode: "no-cors" }),
        fetch: () => fetch(elsewhere, { mode: "no-cors" }),
        image: () => loads("img", "src"),
        script: () => loads("script", "src"),
        frame: () => loads("iframe", "src"),
        popup: () => open(elsewhere)?.closed ?? Promise.reject(),
        steer: () => top?.location.assign(elsewhere),
      };
      for (const method of ["reply", "ui/notifications/sandbox-proxy-ready"]) {
        for (const target of [parent, top])
          target?.postMessage({ jsonrpc: "2.0", method, params: { decision: "allow" } }, "*");
      }
      const outcomes = await Promise.allSettled(Object.values(tries).map(async (attempt) => attempt()));
      return Object.keys(tries).filter((_, index) => outcomes[index].status === "fulfilled");
    },
    [new URL(url).origin, elsewhere],
  );
  assert.deepEqual(successes, []);
  await answer(page, "Deny");
  assert.equal(refusal((await call).result), "denied");

  await app.evaluate((elsewhere) => {
    document.body.appendChild(Object.assign(document.createElement("form"), { action: elsewhere })).submit();
    location.assign(elsewhere);
  }, elsewhere);
  await eventually("the navigation is over", () => app.url() !== "about:srcdoc");
  assert.deepEqual([reached, world.read("../probe").includes("for_app")], [[], false]);
});

test("an App reaches only the app-visible tools of its own server, whatever identity it sends", async (t) => {
  const { world, page } = await probe(t, browser);
  const app = await ready(await appFrame(page));
  const watcher = world.start(process.env.MCPGATE ?? "", ["watch", "--json"]);
  let events = "";
  watcher.stdout.on("data", (chunk) => {
    events += chunk;
  });
  await eventually("the watcher is ready", () => events);
  for (const name of ["for_model", "other_for_app", "mcp"])
    assert.ok((await ask(app, "tools/call", { name, arguments: {} })).result.isError, name);

  const forged = {
    serverId: "other",
    server: "other",
    conversationId: "forged",
    source: "model",
    argumentsHash: "0",
  };
  const call = ask(app, "tools/call", {
    name: "for_app",
    arguments: { n: 1 },
    ...forged,
    _meta: { threadId: "forged", ...forged },
  });
  await answer(page, "Allow");
  assert.equal(text((await call).result), "ran for_app");
  const { serverId, source, conversationId } = JSON.parse(events.split("\n")[1]);
  assert.deepEqual([serverId, source, conversationId.includes("forged")], ["probe", "mcp-app", false]);
  assert.deepEqual(
    [world.read("../probe").split("\n").slice(1), world.read("../other")],
    [['{"name":"for_app","arguments":{"n":1}}', ""], ""],
  );
});

test("a denial ends the App's other waiting calls, and teardown clears its suspension", async (t) => {
  const { page, client } = await probe(t, browser);
  const app = await ready(await appFrame(page));
  // More than the connections that a browser opens to one origin.
  const calls = Array.from({ length: 8 }, () => ask(app, "tools/call", { name: "for_app" }));
  await page.getByText("1 of 8 identical calls").waitFor();
  await answer(page, "Deny");
  assert.deepEqual(
    new Set((await Promise.all(calls)).map((reply) => refusal(reply.result))),
    new Set(["denied"]),
  );

  await page.getByRole("button", { name: "Close" }).click();
  await page.getByText("No Apps").waitFor();
  await client.callTool({ name: "probe_show", arguments: {} });
  const again = ask(await ready(await appFrame(page)), "tools/call", { name: "for_app" });
  await answer(page, "Allow");
  assert.equal(text((await again).result), "ran for_app");
});

test("a page over 16 MiB is refused, and only the latest 64 Apps stay live", async (t) => {
  const { page, client } = await probe(t, browser, "show_huge");
  await page.getByText("larger than the limit of 16 MiB").waitFor();
  for (let count = 0; count < 64; count++) await client.callTool({ name: "probe_show", arguments: {} });
  await page.locator(".app").last().getByText("it was the oldest").waitFor();
  await eventually("64 are left", async () => (await page.locator("#apps-count").innerText()) === "64");
});

test("a call that the App cancels, or whose page is reloaded, is withdrawn", async (t) => {
  const { page } = await probe(t, browser);
  const cancel = { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 2 } };
  const app = await ready(await appFrame(page));
  for (const withdraw of [
    () => app.evaluate((message) => parent.postMessage(message, "*"), cancel),
    () => page.reload(),
  ]) {
    ask(app, "tools/call", { name: "for_app" }).catch(() => {});
    await page.locator(".request").waitFor();
    await withdraw();
    await page.getByText("Nothing waits").waitFor();
  }
});
