// The client that the conformance suite runs. It is one routine for every scenario: put the suite's server
// behind a real gateway, sign in when told to, and use all that the server offers.

import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect, gateway, newClient, refusal } from "./sdk.ts";
import { GLOBAL, World } from "./world.ts";

type Properties = Record<string, { type?: unknown; default?: unknown }>;
interface Call {
  name: string;
  arguments: Record<string, unknown>;
}

const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const world = new World();
const oauth = {
  clientId: context.client_id,
  clientSecret: context.client_secret,
  clientMetadataUrl: "https://conformance-test.local/client-metadata.json",
};
world.write(GLOBAL, { mcpServers: { s: { url: process.argv.at(-1), oauth } } });
// The suite's authorization servers redirect at once, so following redirects is all that a browser does.
world.env.BROWSER = `node -e "fetch(process.argv[1])"`;

/** A value for each property: its default, or else one of its type. */
function fill(properties: Properties = {}): Record<string, never> {
  const samples: Record<string, unknown> = { string: "text", number: 1, integer: 1, boolean: true };
  const values = Object.entries(properties).map(([key, schema]) => [
    key,
    schema.default ?? samples[`${schema.type}`],
  ]);
  return Object.fromEntries(values);
}

const client = newClient({ elicitation: {} });
client.setRequestHandler(ElicitRequestSchema, ({ params }) => ({
  action: "accept",
  content: "requestedSchema" in params ? fill(params.requestedSchema.properties) : {},
}));

let signIns = 0;
async function call(tool: Record<string, unknown>): Promise<void> {
  const result = await client
    .callTool({ name: "mcp", arguments: { server: "s", ...tool } })
    .catch(console.error);
  console.error(JSON.stringify(result));
  if (result && refusal(result) === "needs-auth" && ++signIns <= 3) {
    await world.ok("login", "s");
    await call(tool);
  }
}

try {
  await connect(world, client, gateway(world, "--mode", "full_access"));
  await call({});
  const { tools } = await client.listTools();
  const calls: Call[] =
    context.toolCalls ??
    tools.slice(1).map((tool) => ({ name: tool.name, arguments: fill(tool.inputSchema.properties) }));
  for (const { name, arguments: args } of calls) await call({ tool: name, args });
  for (const { uri } of (await client.listResources()).resources) await client.readResource({ uri });
  for (const { name } of (await client.listPrompts()).prompts) await client.getPrompt({ name });
} finally {
  await world.end();
}
