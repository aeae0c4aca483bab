// What an App's frame may load, and what its links do. Every host name here is mapped to a local mock.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { after, test } from "node:test";
import type { Frame } from "playwright-core";
import { appFrame, launchBrowser, openConsole, screenshot, view } from "../support/console.ts";
import { eventually, finished, GLOBAL, INTEROP, World } from "../support/world.ts";

const browser = await launchBrowser([
  "--host-resolver-rules=MAP *.example.test 127.0.0.1",
  "--ignore-certificate-errors",
]);
after(() => browser.close());

/** Has the model call a tool whose App is `html`. */
async function showApp(world: World, html: string, csp = {}) {
  const content = {
    uri: "ui://app",
    mimeType: "text/html;profile=mcp-app",
    text: html,
    _meta: { ui: { csp } },
  };
  world.write("../app.json", {
    tools: [{ name: "show", inputSchema: { type: "object" }, _meta: { ui: { resourceUri: content.uri } } }],
    otherResults: { "tools/call": { content: [] }, "resources/read": { contents: [content] } },
  });
  const args = [join(INTEROP, "support/canned-server.ts"), world.path("../app.json")];
  world.write(GLOBAL, { mcpServers: { app: { command: "node", args } } });
  world.policy('mode = "full_access"');
  const { page, client } = await openConsole(world, browser);
  await view(page, "Apps");
  await client.callTool({ name: "app_show", arguments: {} });
  return { page, app: await appFrame(page) };
}

const FILES: Record<string, [string, string]> = {
  "/script": ["text/javascript", "document.body.append('Script from the mock')"],
  "/style": ["text/css", "body { margin: 7px }"],
  "/image": ["image/svg+xml", '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'],
};

/** An https server that notes the host and path of each request. */
async function httpsMock(world: World) {
  const newCertificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock";
  const made = await finished(
    world.start("openssl", [...newCertificate.split(" "), "-keyout", "../key", "-out", "../cert"]),
  );
  assert.equal(made.code, 0, made.stderr);
  const reached: string[] = [];
  const server = createServer(
    { key: world.read("../key"), cert: world.read("../cert") },
    (request, response) => {
      reached.push(`https://${request.headers.host}${request.url}`);
      const [type, body] = FILES[request.url ?? ""] ?? ["text/plain", "mock"];
      response.writeHead(200, { "content-type": type, "access-control-allow-origin": "*" }).end(body);
    },
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.defer(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { reached, origin: (host: string) => `https://${host}:${port}` };
}

/** Tries each way to load from `origin` inside the App, and gives those that worked. */
function waysThatLoad(app: Frame, origin: string): Promise<string[]> {
  return app.evaluate(async (origin) => {
    const element = (tag: string, properties: object) =>
      new Promise((onload, onerror) =>
        document.body.append(Object.assign(document.createElement(tag), properties, { onload, onerror })),
      );
    const inWorker = `fetch("${origin}/worker").then(() => postMessage(true), () => postMessage(false))`;
    const ways = {
      script: element("script", { src: `${origin}/script` }),
      style: element("link", { rel: "stylesheet", href: `${origin}/style` }),
      image: element("img", { src: `${origin}/image` }),
      fetch: fetch(`${origin}/fetch`),
      eval: new Function(`return fetch("${origin}/eval")`)(),
      module: import(`data:text/javascript,await fetch("${origin}/module")`),
      worker: new Promise((resolve, reject) => {
        const worker = new Worker(URL.createObjectURL(new Blob([inWorker], { type: "text/javascript" })));
        worker.onmessage = ({ data }) => (data ? resolve(data) : reject());
        worker.onerror = reject;
      }),
    };
    const outcomes = await Promise.allSettled(Object.values(ways));
    return Object.keys(ways).filter((_, index) => outcomes[index].status === "fulfilled");
  }, origin);
}

test("an App loads from the https origin that it declares, and not from another or from loopback", async (t) => {
  const world = new World(t);
  const { reached, origin } = await httpsMock(world);
  const declared = origin("cdn.example.test");
  const loopback = [origin("127.0.0.1"), origin("localhost")];
  const domains = [declared, ...loopback];
  const html = `<body><script src="${declared}/script"></script>`;
  const { page, app } = await showApp(world, html, { resourceDomains: domains, connectDomains: domains });
  await app.getByText("Script from the mock").waitFor();
  await page.getByText(declared).waitFor();

  const ways = ["script", "style", "image", "fetch", "eval", "module", "worker"];
  assert.deepEqual(await waysThatLoad(app, declared), ways);
  const undeclared = origin("other.example.test");
  for (const refused of [undeclared, ...loopback])
    assert.deepEqual(await waysThatLoad(app, refused), [], refused);
  assert.deepEqual(new Set(reached), new Set(ways.map((way) => `${declared}/${way}`)));

  // Outside the sandbox the same ways all reach it.
  await page.goto(undeclared);
  assert.deepEqual(await waysThatLoad(page.mainFrame(), undeclared), ways);
});

const GREETING = `<script>
  window.heard = [];
  addEventListener("message", ({ data }) => {
    heard.push(data.method ?? data.id);
    if (data.id === 1) parent.postMessage({ jsonrpc: "2.0", method: "ui/notifications/initialized" }, "*");
  });
  parent.postMessage({ jsonrpc: "2.0", id: 1, method: "ui/initialize", params: {} }, "*");
</script>`;

test("an anchor scrolls the App, each time, and the App's page is otherwise as it was written", async (t) => {
  const html = `\uFEFF<!doctype html><html lang="fr"><head><title>Doc</title></head><body><a href="#end">Down</a>
    <div style="height: 3000px"></div><h2 id="end">End</h2><a href="#">Up</a>`;
  const { app } = await showApp(new World(t), html);
  for (const name of ["Down", "Down", "Up"]) {
    await app.getByRole("link", { name }).click();
    await app.waitForFunction((isUp) => (isUp ? scrollY === 0 : scrollY > 2000), name === "Up");
    assert.equal(await app.locator("h2:target").count(), name === "Up" ? 0 : 1);
  }
  const written = await app.evaluate(() => [
    document.compatMode,
    document.documentElement.lang,
    document.head.innerHTML,
    document.body.firstChild?.textContent,
  ]);
  assert.deepEqual(written, ["CSS1Compat", "fr", "<title>Doc</title>", "Down"]);
});

test("a plain link asks before it opens, and no link or form replaces the App", async (t) => {
  const world = new World(t);
  const { reached, origin } = await httpsMock(world);
  const site = origin("site.example.test");
  const html = `${GREETING}
    <a href="${site}/plain"><b>plain</b></a> <a href="${site}/blank" target="_blank">blank</a>
    <span onclick="event.stopPropagation()"><a href="${site}/stopped">stopped</a></span>
    <svg height="20"><a href="${site}/drawn"><text y="15">drawn</text></a></svg>
    <div><template shadowrootmode="open"><a href="${site}/shadow">shadow</a></template></div>
    <a href="${site}/handled" id="handled">handled</a> <a href="page.html">relative</a>
    <a href="mailto:a@example.test">mail</a> <form><button>form</button></form>
    <form action="${site}/post" method="post"><button>post</button></form>
    <dialog open style="position: static"><form method="dialog"><button>dismiss</button></form></dialog>
    <button onclick="window.open('${site}/window')">window</button>
    <script>addEventListener("click", (click) => click.target.id === "handled" && click.preventDefault())</script>`;
  const { page, app } = await showApp(world, html);
  await app.waitForFunction("heard.length === 3");
  const press = (name: string) => app.getByText(name, { exact: true }).click();
  for (const name of ["handled", "relative", "mail", "form", "post", "dismiss"]) await press(name);
  await app.getByRole("dialog").waitFor({ state: "hidden" });
  const follow = async (name: string, choice: "Cancel" | "Open link") => {
    await press(name);
    const question = page.locator("#waiting article", { hasText: `${site}/${name}` });
    await question.waitFor();
    assert.deepEqual([await page.title(), reached], ["(1) mcpgate", []]);
    await question.getByRole("button", { name: choice, disabled: false }).click();
    // The console sees no move inside an App, and would take the pointer to be resting on this button.
    await page.mouse.move(0, 0);
    await page.waitForFunction(() => document.title === "mcpgate");
  };
  for (const name of ["blank", "stopped", "drawn", "shadow", "window"]) await follow(name, "Cancel");
  await follow("plain", "Open link");
  await eventually("the link opens", () => reached.includes(`${site}/plain`));
  assert.deepEqual([app.url(), await app.evaluate("heard.length")], ["about:srcdoc", 3]);
});

test("an App whose script leaves its page is stopped, and the frame says so", async (t) => {
  const world = new World(t);
  const { reached, origin } = await httpsMock(world);
  const html = `${GREETING}<button onclick="location = '${origin("site.example.test")}'">Leave</button>`;
  const { page, app } = await showApp(world, html);
  const outer = app.parentFrame() ?? assert.fail("no outer frame");
  await app.getByRole("button").click();
  await outer.getByText("tried to leave its page").waitFor();
  assert.deepEqual([await outer.locator("iframe").isVisible(), reached], [false, []]);
  await screenshot(page, "left");
});

test("a page of exactly 16 MiB opens", async (t) => {
  const end = "--><h1>The end</h1>";
  const line = `${'a "line"'.padEnd(1000, ".")}\n`;
  const { app } = await showApp(new World(t), `${"<!--".padEnd(2 ** 24 - end.length, line)}${end}`);
  await app.getByRole("heading", { name: "The end" }).waitFor();
});
