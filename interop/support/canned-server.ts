// A server that lists whatever a file holds, valid or not: `canned-server.ts FILE`.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const {
  tools = [],
  prompts = [],
  resources = [],
  resourceTemplates = [],
  otherResults = {},
} = JSON.parse(readFileSync(process.argv[2], "utf8"));
const results: Record<string, object> = {
  initialize: {
    protocolVersion: "2025-11-25",
    capabilities: { tools: {}, prompts: {}, resources: {} },
    serverInfo: { name: "canned", version: "1" },
  },
  "tools/list": { tools },
  "prompts/list": { prompts },
  "resources/list": { resources },
  "resources/templates/list": { resourceTemplates },
  ...otherResults,
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  const result = results[method];
  const reply = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
