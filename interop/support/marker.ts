// A server that leaves marks: `marker.ts FILE` adds a line to FILE as it starts, and one for each call.

import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const mark = (line: string) => appendFileSync(process.argv[2], `${line}\n`);
mark(`started ${process.env.MARKER_TOKEN ?? ""}`);

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/call") mark(`called ${params.arguments.note}`);
  const result = {
    initialize: {
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "marker", version: "1" },
    },
    "tools/list": {
      tools: [
        {
          name: "mark",
          description: "Marks.",
          inputSchema: { type: "object", properties: { note: { type: "string" } } },
        },
      ],
    },
    "tools/call": { content: [{ type: "text", text: "marked" }] },
  }[method as string];
  const error = result ? undefined : { code: -32601, message: "Method not found" };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result, error }));
}
