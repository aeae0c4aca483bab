// One of the four real clients in a fresh clone, with a mock model and marker servers.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { CLAUDE } from "./claude.ts";
import type { ClientFacts, Servers } from "./client.ts";
import { CODEX } from "./codex.ts";
import { GEMINI } from "./gemini.ts";
import { type HttpMarker, startHttpMarker } from "./http-marker.ts";
import { inLoginShell } from "./launcher.ts";
import { Model, type ScriptStep, type Step } from "./model.ts";
import { PI } from "./pi.ts";
import { KEY_PAUSE_MS, Terminal } from "./terminal.ts";
import { finished, INTEROP, MCPGATE, type Ran, World } from "./world.ts";

export const CLIENTS: Record<string, ClientFacts> = { pi: PI, claude: CLAUDE, codex: CODEX, gemini: GEMINI };

export interface StartOptions {
  /** A launcher is reached by the client's plain name in a new login shell. */
  under: "run" | "alone" | "launcher";
  /** Flags for `mcpgate run` itself. */
  runFlags?: string[];
  /** The client's arguments, in place of the usual ones. */
  baseArgs?: string[];
  /** Further arguments for the client. */
  args?: string[];
  /** Where it starts, by default in the repository's root. */
  folder?: string;
  env?: Record<string, string>;
}

/** How a client is started. A list means by itself, with those further arguments. */
export type How = "run" | "alone" | string[] | StartOptions;

/** How a marker server was started. */
export interface MarkerStart {
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

/** One client in a fresh clone, with a server of the user's own called `own`. */
export class Scene {
  readonly world: World;
  readonly name: string;
  readonly profile: ClientFacts;
  readonly model: Model;

  constructor(world: World, name: string, model: Model) {
    this.world = world;
    this.name = name;
    this.profile = CLIENTS[name];
    this.model = model;
    execFileSync("git", ["init", "--quiet"], { cwd: world.repo, env: world.env });
    this.own({ own: this.marker("own") });
  }

  static async start(t: TestContext, name: string): Promise<Scene> {
    const world = new World(t);
    return new Scene(world, name, await Model.start(world));
  }

  #marksFile(label: string): string {
    return this.world.path(`../${label}.marks`);
  }

  /** The entry of a server with the one tool `mark`. */
  marker(label: string, ...more: string[]): { command: string; args: string[] } {
    return {
      command: process.execPath,
      args: [join(INTEROP, "support/marker.ts"), this.#marksFile(label), ...more],
    };
  }

  /** The entry of a server with instructions, and the tools `mark`, `look` and `erase`. */
  fullMarker(label: string, ...more: string[]): { command: string; args: string[] } {
    return this.marker(label, "--full", ...more);
  }

  httpMarker(label: string): Promise<HttpMarker> {
    return startHttpMarker(this.world, this.#marksFile(label));
  }

  /** A line for each start of a marker server, and one for each call. */
  marks(label: string): string {
    return this.world.read(this.#marksFile(label));
  }

  starts(label: string): MarkerStart[] {
    const lines = this.world.read(`${this.#marksFile(label)}.starts`).split("\n");
    return lines.filter((line) => line !== "").map((line) => JSON.parse(line));
  }

  /** Writes the user's settings anew, with these servers. */
  own(servers: Servers): void {
    this.profile.configure(this.world, this.model.url, servers);
  }

  /** Has the repository bring these servers, in this client's own file. */
  bring(servers: Servers, folder = "."): void {
    this.world.write(join(folder, this.profile.repositoryFile), this.profile.serversFile(servers));
  }

  /** A call to a server's `mark` on `gate`, through the proxy tool or as a direct tool. */
  call(server: string, note: string, route: "proxy" | "direct" = "proxy"): Step {
    if (route === "direct") return this.direct("gate", `${server}_mark`, note);
    return { ...this.profile.tool("gate", "mcp"), input: { server, tool: "mark", args: { note } } };
  }

  /** A call to a tool under the name that it has in the client alone. */
  direct(server: string, tool: string, note: string): Step {
    return { ...this.profile.tool(server, tool), input: { note } };
  }

  shell(command: string): Step {
    return this.profile.shell(command);
  }

  #options(how: How): StartOptions {
    if (how === "run") return { under: "run" };
    if (how === "alone") return { under: "alone", args: this.profile.trusting };
    if (Array.isArray(how)) return { under: "alone", args: how };
    return how;
  }

  #command(options: StartOptions, usualArgs: string[]): { program: string; args: string[] } {
    const args = [...(options.baseArgs ?? usualArgs), ...(options.args ?? [])];
    if (options.under === "alone") return { program: this.name, args };
    if (options.under === "launcher") return inLoginShell([this.name, ...args]);
    return { program: MCPGATE, args: ["run", this.name, ...(options.runFlags ?? []), "--", ...args] };
  }

  /** One headless turn. */
  turn(how: How, ...script: ScriptStep[]): Promise<Ran> {
    this.model.begin(script);
    const options = this.#options(how);
    const { program, args } = this.#command(options, this.profile.args);
    const child = this.world.start(program, args, options.env, options.folder);
    child.stdin.end();
    return finished(child);
  }

  /** Opens the client's terminal UI. The model follows `script` once it is given a prompt. */
  terminal(how: How, ...script: ScriptStep[]): Terminal {
    this.model.begin(script);
    const options = this.#options(how);
    const { program, args } = this.#command(options, this.profile.terminalArgs);
    return new Terminal(this.world, program, args, options);
  }

  /** Answers each prompt with `keys` until the model's script is finished, and gives the screen of each. */
  async answerPrompts(terminal: Terminal, prompt: RegExp, ...keys: string[]): Promise<string[]> {
    const { model } = this;
    const screens: string[] = [];
    for (;;) {
      await terminal.waitUntil("a prompt or the end", () => model.isFinished() || terminal.shows(prompt));
      if (model.isFinished()) return screens;
      await sleep(KEY_PAUSE_MS);
      if (model.isFinished() || !terminal.shows(prompt)) continue;
      screens.push(terminal.screen());
      const resultsBefore = model.results.length;
      terminal.press(...keys);
      await terminal.waitUntil(
        "the prompt is answered",
        () => !terminal.shows(prompt) || model.results.length > resultsBefore,
      );
    }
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
