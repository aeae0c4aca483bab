// An App open in the console, and the probe App that sends any request for a test.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { TestContext } from "node:test";
import type { Browser, Frame } from "playwright-core";
import { openConsole, view } from "./console.ts";
import { GLOBAL, INTEROP, World } from "./world.ts";

/** Has the model call `tool` on the server `s`. The `allow` rule covers every tool, and must not cover an App. */
export async function showApp(world: World, browser: Browser, servers: object, tool: string) {
  world.write(GLOBAL, { mcpServers: servers });
  world.policy('mode = "auto_approve"\nallow = [{ tool = "*" }]');
  const opened = await openConsole(world, browser);
  await view(opened.page, "Apps");
  const name = `${Object.keys(servers)[0]}_${tool}`;
  const result = await opened.client.callTool({ name, arguments: tool === "show" ? { from: "model" } : {} });
  return { ...opened, result };
}

// biome-ignore lint/suspicious/noExplicitAny: the probe's own globals, inside its frame
export type Probe = any;

export const ask = (app: Frame, method: string, params: object): Promise<Probe> =>
  app.evaluate(([name, given]) => (window as Probe).request(name, given), [method, params] as const);

export async function probe(t: TestContext, browser: Browser, tool = "show") {
  const [world, reached] = [new World(t), [] as unknown[]];
  const mock = createServer((request, response) => response.end(`${reached.push(request.url)}`));
  await once(mock.listen(0, "127.0.0.1"), "listening");
  world.defer(() => mock.close().closeAllConnections());
  const elsewhere = `http://127.0.0.1:${(mock.address() as AddressInfo).port}`;
  const server = (name: string) => ({
    command: "node",
    args: [join(INTEROP, "support/probe-app.ts"), world.path(`../${name}`), elsewhere],
  });
  return {
    world,
    reached,
    elsewhere,
    ...(await showApp(world, browser, { probe: server("probe"), other: server("other") }, tool)),
  };
}

export async function ready(app: Frame): Promise<Frame> {
  await app.waitForFunction(() => (window as Probe).heard?.length >= 2);
  return app;
}
