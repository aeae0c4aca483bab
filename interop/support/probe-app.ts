// A server with a test App, which lets a test send any request from inside it.
// Usage: `probe-app.ts FILE ORIGIN`. FILE gets a line for each call, and the App declares ORIGIN.
// A call with `hang` gets no result, and one with `size` a long one. While FILE.broken exists, no page can be read.

import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";

const HTML = `<!doctype html><h1>Probe</h1><script>
  const open = new Map();
  window.heard = [];
  window.request = (method, params) => new Promise((resolve) => {
    open.set(open.size + 1, resolve);
    parent.postMessage({ jsonrpc: "2.0", id: open.size, method, params }, "*");
  });
  addEventListener("message", ({ data }) => (data.method ? heard.push(data) : open.get(data.id)(data)));
  addEventListener("message", ({ data }) => data.params?.arguments?.startUp && request("tools/call", { name: "for_app" }));
  request("ui/initialize", { protocolVersion: "2026-01-26", appInfo: { name: "probe", version: "1" }, appCapabilities: {} }).then((reply) => {
    window.welcome = { ...reply.result, heardEarly: heard.length };
    parent.postMessage({ jsonrpc: "2.0", method: "ui/notifications/initialized" }, "*");
  });
</script>`;

const tool = (name: string, ui: object) => ({ name, inputSchema: { type: "object" }, _meta: { ui } });

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/call") appendFileSync(process.argv[2], `${JSON.stringify(params)}\n`);
  const csp = { connectDomains: ["https://api.example.test", process.argv[3], "http://localhost:*"] };
  const text = params?.uri === "ui://huge" ? "x".repeat(2 ** 24 + 1) : HTML;
  const result = {
    initialize: {
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "probe", version: "1" },
    },
    "tools/list": {
      tools: [
        tool("show", { resourceUri: "ui://probe" }),
        tool("show_huge", { resourceUri: "ui://huge" }),
        tool("for_app", { visibility: ["app"] }),
        tool("for_model", { visibility: ["model"] }),
      ],
    },
    "tools/call": {
      content: [{ type: "text", text: `ran ${params?.name}`.padEnd(params?.arguments?.size) }],
    },
    "resources/read": {
      contents: [{ uri: params?.uri, mimeType: "text/html;profile=mcp-app", text, _meta: { ui: { csp } } }],
    },
  }[method as string];
  if (method === "resources/read" && existsSync(`${process.argv[2]}.broken`))
    console.log(
      JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32603, message: "The disk is away." } }),
    );
  else if (id !== undefined && !params?.arguments?.hang)
    console.log(
      JSON.stringify({
        jsonrpc: "2.0",
        id,
        result,
        error: result ? undefined : { code: -32601, message: "no" },
      }),
    );
}
