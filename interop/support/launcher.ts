// The two ways to a launcher: a new login shell, and the call that Claude Code's IDE extension makes.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import type { Body } from "./model.ts";
import { finished, type Ran, type World } from "./world.ts";

const IDE_SETTINGS = "~/.config/Code/User/settings.json";
export const IDE_SERVER = "claude-vscode";

/** What the extension passes. Its newer versions name their server only in the first request. */
const IDE_ARGS = [
  ...["--output-format", "stream-json", "--verbose", "--input-format", "stream-json"],
  ...["--max-thinking-tokens", "31999", "--permission-prompt-tool", "stdio"],
  ...["--mcp-config", JSON.stringify({ mcpServers: { [IDE_SERVER]: { type: "sdk", name: IDE_SERVER } } })],
  ...["--setting-sources=user,project,local", "--permission-mode", "default", "--include-partial-messages"],
  ...["--debug", "--debug-to-stderr", "--enable-auth-status", "--no-chrome", "--replay-user-messages"],
];

/** Sets the launcher up for a user who has a profile and VS Code. */
export async function setUpLauncher(world: World, client: string): Promise<void> {
  // The system's profile resets PATH.
  world.write("~/.profile", `export PATH='${world.env.PATH}'\n`);
  world.write(IDE_SETTINGS, {});
  await world.ok("setup", client, "--launcher", "--yes");
}

/** The command that has a new login shell run `words`. */
export function inLoginShell(words: string[]): { program: string; args: string[] } {
  return { program: "/bin/bash", args: ["--login", "-c", '"$@"', "bash", ...words] };
}

/** The wrapper that the IDE's settings name. */
export function ideWrapper(world: World): string {
  const wrapper = JSON.parse(world.read(IDE_SETTINGS))["claudeCode.claudeProcessWrapper"];
  return wrapper ?? assert.fail("the IDE has no wrapper");
}

export interface IdeTurn extends Ran {
  /** The tools about which the IDE was asked. It allows each. */
  asked: string[];
  /** The methods that the IDE's own server was sent. */
  served: string[];
}

function serverResult({ method, params }: Body): object {
  if (method === "tools/list") return { tools: [] };
  if (method !== "initialize") return {};
  const serverInfo = { name: IDE_SERVER, version: "1" };
  return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo };
}

/** One turn, as the extension leads it. It fails if a line of stdout is not JSON. */
export async function ideTurn(world: World, command: string[], more: string[] = []): Promise<IdeTurn> {
  const [program, ...first] = command;
  const child = world.start(program, [...first, ...IDE_ARGS, ...more], {
    CLAUDE_CODE_ENTRYPOINT: IDE_SERVER,
  });
  const ending = finished(child);
  const send = (message: object) => child.stdin.writable && child.stdin.write(`${JSON.stringify(message)}\n`);
  const asked: string[] = [];
  const served: string[] = [];
  const answer = (request: Body): object => {
    if (request.subtype === "can_use_tool") {
      asked.push(request.tool_name);
      return { behavior: "allow", updatedInput: request.input };
    }
    if (request.subtype !== "mcp_message") return {};
    served.push(request.message.method);
    return {
      mcp_response: { jsonrpc: "2.0", id: request.message.id ?? 0, result: serverResult(request.message) },
    };
  };

  const initialize = { subtype: "initialize", sdkMcpServers: [IDE_SERVER] };
  send({ type: "control_request", request_id: "first", request: initialize });
  for await (const line of createInterface({ input: child.stdout })) {
    const { type, request, request_id } = JSON.parse(line);
    if (type === "control_response") {
      send({
        type: "user",
        session_id: "",
        parent_tool_use_id: null,
        message: { role: "user", content: "go" },
      });
    } else if (type === "control_request") {
      send({
        type: "control_response",
        response: { subtype: "success", request_id, response: answer(request) },
      });
    } else if (type === "result") {
      child.stdin.end();
    }
  }
  return { ...(await ending), asked, served };
}
