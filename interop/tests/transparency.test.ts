// `server-everything` gives the same results through the gateway as without it, on every transport.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { connect, gateway, newClient, stdio } from "../support/sdk.ts";
import { bin, eventually, GLOBAL, World } from "../support/world.ts";

const SERVER = bin("mcp-server-everything");
const ARGUMENTS: Record<string, Record<string, unknown>> = {
  echo: { message: "é\n😀" },
  "get-annotated-message": { messageType: "error", includeImage: true },
  "get-structured-content": { location: "Chicago" },
  "get-sum": { a: 1.5, b: 2 },
  "gzip-file-as-resource": { data: "data:text/plain,hello", outputType: "resource" },
  "trigger-long-running-operation": { duration: 0.3, steps: 3 },
  "trigger-sampling-request": { prompt: "hi" },
};
const PROMPT_ARGUMENTS = {
  city: "Oslo",
  department: "Sales",
  name: "Eve",
  resourceType: "Text",
  resourceId: "1",
};

function capableClient(): Client {
  const client = newClient({ elicitation: {}, sampling: {}, roots: { listChanged: true } });
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "Ada" } }));
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///a", name: "a" }] }));
  client.setRequestHandler(CreateMessageRequestSchema, () => ({
    model: "m",
    role: "assistant",
    content: { type: "text", text: "sampled" },
  }));
  return client;
}

/** Leaves out what differs between any two runs of the server: clock times and session ids. */
function steady(value: unknown): unknown {
  const clock = /\d+:\d\d:\d\d\s[AP]M/g;
  const json = JSON.stringify(value, (key, text) =>
    key === "blob" ? Buffer.from(text, "base64").toString() : text,
  );
  return JSON.parse(json.replace(clock, "").replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, ""));
}

async function survey(client: Client, named: (name: string) => string, tools: string[], prompts: string[]) {
  const seen: Record<string, unknown> = {};
  const listed = (await client.listTools()).tools;
  for (const tool of tools) {
    const progress: unknown[] = [];
    const result = await client.callTool({ name: named(tool), arguments: ARGUMENTS[tool] ?? {} }, undefined, {
      onprogress: (step) => progress.push(step),
    });
    assert.ok(!result.isError, JSON.stringify(result));
    // The SDK can drop a last notification that arrives together with the result.
    seen[tool] = [
      { ...listed.find(({ name }) => name === named(tool)), name: tool },
      result,
      progress.slice(0, 2),
    ];
  }
  for (const prompt of prompts)
    seen[prompt] = await client.getPrompt({ name: named(prompt), arguments: PROMPT_ARGUMENTS });
  const ref = { type: "ref/prompt", name: named("completable-prompt") } as const;
  seen.completion = await client.complete({ ref, argument: { name: "department", value: "E" } });
  seen.templates = await client.listResourceTemplates();
  const { resources } = await client.listResources();
  for (const uri of [...resources.map((resource) => resource.uri), "demo://resource/dynamic/text/3"]) {
    seen[uri] = [resources.find((resource) => resource.uri === uri), await client.readResource({ uri })];
  }
  return steady(seen) as Record<string, unknown>;
}

async function listening(world: World, mode: string, port: number, path: string): Promise<URL> {
  await once(world.start(SERVER, [mode], { PORT: `${port}` }).stderr, "data");
  await eventually("the server listens", () => fetch(`http://127.0.0.1:${port}/`).catch(() => null));
  return new URL(`http://127.0.0.1:${port}${path}`);
}

const ROUTES = {
  stdio: async (world: World) =>
    [{ command: SERVER, args: ["stdio"] }, stdio(world, SERVER, ["stdio"])] as const,
  http: async (world: World) => {
    const url = await listening(world, "streamableHttp", 3101, "/mcp");
    return [{ url }, new StreamableHTTPClientTransport(url)] as const;
  },
  sse: async (world: World) => {
    const url = await listening(world, "sse", 3102, "/sse");
    return [{ type: "sse", url }, new SSEClientTransport(url)] as const;
  },
  "sse, found by falling back": async (world: World) => {
    const url = await listening(world, "sse", 3103, "/sse");
    return [{ url }, new SSEClientTransport(url)] as const;
  },
};

for (const [name, route] of Object.entries(ROUTES)) {
  test(`over ${name}, every tool, prompt and resource gives the same through the gateway`, async (t) => {
    const world = new World(t);
    const [entry, transport] = await route(world);
    world.write(GLOBAL, { mcpServers: { e: entry } });
    const direct = await connect(world, capableClient(), transport);
    const gated = await connect(world, capableClient(), gateway(world, "--mode", "full_access"));
    const named = (inner: string) => `e_${inner.replaceAll("-", "_")}`;
    const names = async (client: Client) => (await client.listTools()).tools.map((tool) => tool.name);
    await eventually(
      "the tools that depend on the client are there",
      async () =>
        (await names(direct)).includes("get-roots-list") &&
        (await names(gated)).includes(named("get-roots-list")),
    );

    const relayable = (await direct.listTools()).tools
      .filter((tool) => tool.execution?.taskSupport !== "required")
      .map((tool) => tool.name);
    assert.deepEqual(await names(gated), ["mcp", ...relayable.map(named)]);
    // `get-env` shows the allowlist at work, and so differs by design.
    const tools = relayable.filter((tool) => tool !== "get-env");
    const prompts = (await direct.listPrompts()).prompts.map((prompt) => prompt.name);
    const expected = await survey(direct, (inner) => inner, tools, prompts);
    assert.deepEqual(await survey(gated, named, tools, prompts), expected);
    t.diagnostic(
      `${tools.length} tools, ${prompts.length} prompts, ${Object.keys(expected).length} results in all`,
    );
  });
}
