// Clients built on the official TypeScript SDK.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { CallToolResult, ClientCapabilities } from "@modelcontextprotocol/sdk/types.js";
import { MCPGATE, type World } from "./world.ts";

export const newClient = (capabilities: ClientCapabilities = {}): Client =>
  new Client({ name: "interop", version: "1" }, { capabilities });

export const stdio = (world: World, command: string, args: string[]): Transport =>
  new StdioClientTransport({ command, args, env: world.env, cwd: world.repo, stderr: "ignore" });

export const gateway = (world: World, ...flags: string[]): Transport =>
  stdio(world, MCPGATE, ["serve", ...flags]);

export async function connect(world: World, client: Client, transport: Transport): Promise<Client> {
  await client.connect(transport);
  world.defer(() => client.close());
  return client;
}

export function text(result: unknown): string {
  return (result as CallToolResult).content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
}

export function refusal(result: unknown): string | undefined {
  return ((result as CallToolResult)._meta?.["mcpgate/refusal"] as { reason: string } | undefined)?.reason;
}
