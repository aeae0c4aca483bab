// The official SDKs as clients of either era, in front of their own servers on stdio and HTTP.

import assert from "node:assert/strict";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { text } from "../support/sdk.ts";
import { eventually, finished, GLOBAL, INTEROP, MCPGATE, World } from "../support/world.ts";

const PYTHON = join(INTEROP, ".tools/python/bin/python");
const SERVERS = ["ts", "py", "http"];
const ERAS = [
  ["legacy", "2025-11-25"],
  ["auto", "2026-07-28"],
] as const;
let port = 3200;

async function withServers(t: TestContext): Promise<World> {
  const [world, script, url] = [
    new World(t),
    join(INTEROP, "python/server.py"),
    `http://127.0.0.1:${++port}/mcp`,
  ];
  world.start(PYTHON, [script, `${port}`]);
  await eventually("the server listens", () => fetch(url, { method: "DELETE" }).catch(() => null));
  const ts = { command: "node", args: [join(INTEROP, "support/sdk-server.ts")] };
  world.write(GLOBAL, { mcpServers: { ts, py: { command: PYTHON, args: [script] }, http: { url } } });
  return world;
}

const expected = (revision: string) => [
  revision,
  ...SERVERS.flatMap((server) => [
    `mcpgate: allow greet on ${server}?`,
    `[${server}] Your name?`,
    "hello Ada",
  ]),
];

for (const [mode, revision] of ERAS) {
  test(`the TypeScript client on ${revision} consents to a call and answers its server's question`, async (t) => {
    const [world, seen] = [await withServers(t), [] as unknown[]];
    const client = new Client(
      { name: "interop", version: "1" },
      { capabilities: { elicitation: {} }, versionNegotiation: { mode } },
    );
    client.setRequestHandler("elicitation/create", ({ params }) => {
      seen.push(params.message.split("\n")[0]);
      return {
        action: "accept",
        content: params.message.startsWith("mcpgate") ? { decision: "allow" } : { name: "Ada" },
      };
    });
    await client.connect(
      new StdioClientTransport({
        command: MCPGATE,
        args: ["serve"],
        env: world.env,
        cwd: world.repo,
        stderr: "ignore",
      }),
    );
    world.defer(() => client.close());
    await client.listTools();
    seen.push(client.getNegotiatedProtocolVersion());
    for (const server of SERVERS)
      seen.push(text(await client.callTool({ name: `${server}_greet`, arguments: {} })));
    assert.deepEqual(seen, expected(revision));
    assert.match(text(await client.callTool({ name: "mcp", arguments: {} })), /http .* on 2026-07-28/);
  });

  test(`the Python client on ${revision} consents to a call and answers its server's question`, async (t) => {
    const tools = SERVERS.map((server) => `${server}_greet`);
    const ran = await finished(
      (await withServers(t)).start(PYTHON, [join(INTEROP, "python/client.py"), MCPGATE, mode, ...tools]),
    );
    assert.equal(ran.code, 0, ran.stderr);
    assert.deepEqual(JSON.parse(ran.stdout), expected(revision));
  });
}
