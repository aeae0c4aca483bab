// The four real clients: how each is pointed at the mock model, and where it keeps servers.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { Model, type Step } from "./model.ts";
import { finished, INTEROP, MCPGATE, type Ran, World } from "./world.ts";

type Servers = Record<string, { command: string; args: string[] }>;

interface Profile {
  /** The arguments of one headless turn, in a folder that the user trusts. */
  args: string[];
  /** What it needs besides, to load the repository's servers when it is started by itself. */
  trusting?: string[];
  repositoryFile: string;
  configure(world: World, model: string, own: Servers): void;
  tool(server: string, tool: string): Omit<Step, "input">;
}

const toml = (servers: Servers): string =>
  Object.entries(servers)
    .map(
      ([name, entry]) =>
        `[mcp_servers.${name}]\n${Object.entries(entry)
          .map(([key, value]) => `${key} = ${JSON.stringify(value).replaceAll('":', '"=')}\n`)
          .join("")}`,
    )
    .join("\n");

export const CLIENTS: Record<string, Profile> = {
  pi: {
    args: ["-p", "go", "--offline", "--provider", "mock", "--model", "m"],
    trusting: ["--approve"],
    repositoryFile: ".pi/mcp.json",
    configure(world, baseUrl, mcpServers) {
      world.write("~/.pi/agent/models.json", {
        providers: { mock: { baseUrl, api: "anthropic-messages", apiKey: "dummy", models: [{ id: "m" }] } },
      });
      world.write("~/.pi/agent/trust.json", { [world.repo]: true });
      world.write("~/.pi/agent/mcp.json", { mcpServers });
    },
    tool: (server, tool) => ({ name: `mcp__${server}__${tool}` }),
  },
  claude: {
    args: ["-p", "go", "--permission-mode", "manual"],
    repositoryFile: ".mcp.json",
    configure(world, url, mcpServers) {
      const places = { CLAUDE_CODE_TMPDIR: world.home, TMPDIR: world.home };
      Object.assign(world.env, places, {
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: "dummy",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      });
      world.write("~/.claude.json", { mcpServers });
    },
    tool: (server, tool) => ({ name: `mcp__${server}__${tool}` }),
  },
  codex: {
    args: ["exec", "-c", "hide_agent_reasoning=true", "go"],
    repositoryFile: ".codex/config.toml",
    configure(world, url, own) {
      world.env.MOCK_KEY = "dummy";
      const provider = `[model_providers.mock]\nname = "mock"\nbase_url = "${url}/v1"\nwire_api = "responses"\nenv_key = "MOCK_KEY"`;
      const trust = `[projects.${JSON.stringify(world.repo)}]\ntrust_level = "trusted"`;
      world.write(
        "~/.codex/config.toml",
        `model = "mock"\nmodel_provider = "mock"\n${provider}\n${trust}\n${toml(own)}`,
      );
    },
    tool: (server, tool) => ({ namespace: `mcp__${server}`, name: tool }),
  },
  gemini: {
    args: ["-p", "go", "-m", "gemini-2.5-flash"],
    repositoryFile: ".gemini/settings.json",
    configure(world, url, mcpServers) {
      Object.assign(world.env, { GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: url });
      const security = { auth: { selectedType: "gemini-api-key" } };
      world.write("~/.gemini/settings.json", {
        security,
        privacy: { usageStatisticsEnabled: false },
        mcpServers,
      });
      world.write("~/.gemini/trustedFolders.json", { [world.repo]: "TRUST_FOLDER" });
    },
    tool: (server, tool) => ({ name: `mcp_${server}_${tool}` }),
  },
};

/** One client in a fresh clone, with a server of the user's own called `own`. */
export class Scene {
  readonly world: World;
  readonly name: string;
  readonly profile: Profile;
  readonly model: Model;

  constructor(world: World, name: string, model: Model) {
    [this.world, this.name, this.profile, this.model] = [world, name, CLIENTS[name], model];
    execFileSync("git", ["init", "--quiet"], { cwd: world.repo, env: world.env });
    this.profile.configure(world, model.url, { own: this.marker("own") });
  }

  static async start(t: TestContext, name: string): Promise<Scene> {
    const world = new World(t);
    return new Scene(world, name, await Model.start(world));
  }

  marker(label: string, ...more: string[]): Servers[string] {
    return {
      command: process.execPath,
      args: [join(INTEROP, "support/marker.ts"), this.world.path(`../${label}.marks`), ...more],
    };
  }

  marks(label: string): string {
    return this.world.read(`../${label}.marks`);
  }

  /** Has the repository bring these servers, in this client's own file. */
  bring(mcpServers: Servers): void {
    this.world.write(this.profile.repositoryFile, this.name === "codex" ? toml(mcpServers) : { mcpServers });
  }

  /** A call to a server's `mark`, through the gateway's proxy tool or as its direct tool. */
  call(server: string, note: string, route: "proxy" | "direct" = "proxy"): Step {
    if (route === "direct") return { ...this.profile.tool("gate", `${server}_mark`), input: { note } };
    return { ...this.profile.tool("gate", "mcp"), input: { server, tool: "mark", args: { note } } };
  }

  /** One headless turn, under `mcpgate run`, or by itself with the usual or the given further arguments. */
  turn(how: "run" | "alone" | string[], ...script: Step[]): Promise<Ran> {
    Object.assign(this.model, { script, results: [] });
    const { args, trusting = [] } = this.profile;
    const child =
      how === "run"
        ? this.world.start(MCPGATE, ["run", this.name, "--", ...args])
        : this.world.start(this.name, [...args, ...(how === "alone" ? trusting : how)]);
    child.stdin.end();
    return finished(child);
  }

  /** A person at `mcpgate watch`, who allows the calls whose note says so. */
  watch(): Promise<void> {
    const watcher = this.world.start(MCPGATE, ["watch", "--json"]);
    return new Promise((ready) => {
      createInterface({ input: watcher.stdout }).on("line", (line) => {
        const { event, requestId, conversationId, argumentsHash, preview } = JSON.parse(line);
        if (event === "ready") ready();
        if (event !== "request") return;
        const decision = preview.includes("allow") ? "allow" : "deny";
        watcher.stdin.write(`${JSON.stringify({ requestId, conversationId, argumentsHash, decision })}\n`);
      });
    });
  }
}
