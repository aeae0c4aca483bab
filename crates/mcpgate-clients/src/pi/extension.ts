// mcpgate's extension for Pi. It only connects Pi to the mcpgate binary, which makes every decision.

import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import {
  createMcpExtension,
  type ExtensionAPI,
  type ExtensionContext,
  parseArgs,
} from "@earendil-works/pi-coding-agent";

interface GatewayEntry {
  command: string;
  args: string[];
}

interface Launch {
  program: string;
  /** The hook's program and its arguments. */
  hook: string[];
  /** Each gateway, by the name that Pi knows it under. */
  servers: Record<string, GatewayEntry>;
  autoEnableCodemode: boolean;
  /** Whether this is the copy that `mcpgate run` loads. */
  underRun: boolean;
}

interface Ran {
  ok: boolean;
  stdout: string;
  stderr: string;
}

interface Offer {
  question: string;
  preview: string;
  expect: string | null;
  /** The server's name. The workspace has none. */
  name?: string;
  state?: string;
}

// mcpgate fills this in as it writes the file.
declare const LAUNCH: Launch;

const VERBS = ["list", "get", "approve", "reject", "reset", "doctor"];
const WORKSPACE = ["--workspace", "--client", "pi"];
const WAITING_STATES = ["pending-approval", "approval-changed"];

function execute([program, ...args]: string[], cwd: string, input = ""): Promise<Ran> {
  return new Promise((resolve) => {
    const child = spawn(program, args, { cwd, env: { ...process.env, MCPGATE_RUN: "1" } });
    const output = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].setEncoding("utf8").on("data", (chunk: string) => {
        output[stream] += chunk;
      });
    }
    child.on("error", (error) => resolve({ ok: false, stdout: "", stderr: `mcpgate: ${error.message}` }));
    child.on("close", (code) => resolve({ ok: code === 0, ...output }));
    child.stdin.on("error", () => {}).end(input);
  });
}

const mcpgate = (ctx: ExtensionContext, ...args: string[]): Promise<Ran> =>
  execute([LAUNCH.program, ...args], ctx.cwd);

const hook = (ctx: ExtensionContext, event: object): Promise<Ran> =>
  execute(LAUNCH.hook, ctx.cwd, JSON.stringify({ cwd: ctx.cwd, ...event }));

function say(ctx: ExtensionContext, message: string, level: "info" | "warning"): void {
  const text = message.trim();
  if (!text) return;
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else console.error(text);
}

function show(ctx: ExtensionContext, ran: Ran): void {
  say(ctx, ran.stdout + ran.stderr, ran.ok ? "info" : "warning");
}

/** What `approve` would ask about `subject`. Where it cannot say, the user is told why. */
async function offersFor(subject: string[], ctx: ExtensionContext): Promise<Offer[] | undefined> {
  const review = await mcpgate(ctx, "approve", "--dry-run", "--json", "--as-person", ...subject);
  if (review.ok) return JSON.parse(review.stdout).offers;
  show(ctx, review);
  return undefined;
}

async function waitingWorkspace(ctx: ExtensionContext): Promise<Offer[]> {
  const review = await mcpgate(ctx, "approve", "--dry-run", "--json", ...WORKSPACE);
  // Outside a project there is no workspace to review.
  const offers: Offer[] = review.ok ? JSON.parse(review.stdout).offers : [];
  return offers.filter((offer) => WAITING_STATES.includes(offer.state ?? ""));
}

/** Pi's own `confirm` starts on "Yes" in a terminal, where an Enter meant for the editor would consent. */
async function confirm(
  ctx: ExtensionContext,
  title: string,
  text: string,
  signal?: AbortSignal,
): Promise<boolean> {
  if (ctx.mode !== "tui") return ctx.ui.confirm(title, text, { signal });
  const options = { signal, blockedKind: "permission" as const };
  return (await ctx.ui.select(`${title}\n${text}`, ["No", "Yes"], options)) === "Yes";
}

async function decide(offer: Offer, ctx: ExtensionContext): Promise<void> {
  say(ctx, offer.preview, "info");
  // Without a digest nothing can be approved, and the preview says why.
  if (offer.expect === null || !(await confirm(ctx, offer.question, offer.preview))) return;
  const subject = offer.name === undefined ? WORKSPACE : ["--", offer.name];
  const ran = await mcpgate(ctx, "approve", "--expect", offer.expect, "--as-person", ...subject);
  let outcome = ran.ok ? ran.stdout.slice(ran.stdout.lastIndexOf("\nApproved ")) : "";
  if (ran.ok && offer.name === undefined && LAUNCH.underRun) outcome += "Start Pi again to load it.\n";
  show(ctx, { ...ran, stdout: outcome });
}

async function approve(subject: string[], ctx: ExtensionContext): Promise<void> {
  const offers = await offersFor(subject, ctx);
  if (!offers) return;
  if (subject.length === 0) offers.push(...(await waitingWorkspace(ctx)));
  if (offers.length === 0) say(ctx, "Nothing waits for approval here.", "info");
  for (const offer of offers) await decide(offer, ctx);
}

/** The arguments that name what a verb is about. */
function subjectOf(name: string): string[] {
  if (name === "--workspace") return WORKSPACE;
  return name ? ["--", name] : [];
}

async function command(line: string, ctx: ExtensionContext): Promise<void> {
  const [, verb, name] = line.trim().match(/^(\S*)\s*(.*)$/s) ?? [];
  if (verb && !VERBS.includes(verb)) say(ctx, `Use one of: ${VERBS.join(", ")}`, "warning");
  else if (verb === "approve") await approve(subjectOf(name), ctx);
  else show(ctx, await mcpgate(ctx, verb || "list", ...subjectOf(name)));
}

/** Shows the requests of our own gateways as dialogs, one at a time. Resolves once it counts as a surface. */
function watch(channel: string, ctx: ExtensionContext): Promise<ChildProcess> {
  const child = spawn(LAUNCH.program, ["watch", "--json", "--channel", channel], {
    stdio: ["pipe", "pipe", "ignore"],
  });
  const open = new Map<string, AbortController>();
  let queue = Promise.resolve();
  child.stdin.on("error", () => {});
  return new Promise((resolve) => {
    child.on("error", () => resolve(child)).on("close", () => resolve(child));
    createInterface({ input: child.stdout }).on("line", (line) => {
      const { event, requestId, conversationId, argumentsHash, question, dialogText } = JSON.parse(line);
      if (event === "ready") resolve(child);
      if (event === "resolved") open.get(requestId)?.abort();
      if (event !== "request") return;
      const dialog = new AbortController();
      open.set(requestId, dialog);
      queue = queue.then(async () => {
        const { signal } = dialog;
        const allowed =
          !signal.aborted &&
          (await confirm(ctx, `mcpgate: ${question}`, dialogText, signal).catch(() => false));
        open.delete(requestId);
        child.stdin.write(
          `${JSON.stringify({ requestId, conversationId, argumentsHash, decision: allowed ? "allow" : "deny" })}\n`,
        );
      });
    });
  });
}

/** The gateways as Pi's MCP extension wants them. Each sends its requests to `channel`. */
function gateways(channel: string) {
  // `mcpgate run` has read the user's arguments itself.
  const { noMcp, excludeTools } = parseArgs(LAUNCH.underRun ? [] : process.argv.slice(2));
  if (noMcp) return [];
  // Pi would run a value that starts with "!" as a command, so the list starts with a comma.
  const env = excludeTools && { MCPGATE_PI_EXCLUDED_TOOLS: `,${excludeTools.join(",")}` };
  return Object.entries(LAUNCH.servers).map(([name, entry]) => ({
    name,
    config: { ...entry, args: [...entry.args, "--channel", channel], env },
    source: "mcpgate",
    scope: "extension" as const,
  }));
}

/** Other extensions can register servers, and Pi connects to those itself. */
function registeredServersNotice(pi: ExtensionAPI): string {
  const names = pi.getMcpServers().map((server) => server.name);
  const outside = names.filter((name) => !Object.hasOwn(LAUNCH.servers, name));
  if (outside.length === 0) return "";
  return `mcpgate: an extension registered these servers, so they run outside the broker: ${outside.join(", ")}.`;
}

async function showSessionNotices(pi: ExtensionAPI, ctx: ExtensionContext): Promise<void> {
  const adapter = !LAUNCH.underRun && pi.getCommands().some((known) => known.name === "mcp-auth");
  // With no UI of Pi's to hide it, what `mcpgate run` printed is still to be seen.
  if (ctx.hasUI || !LAUNCH.underRun) {
    const ran = await hook(ctx, { hook_event_name: "SessionStart", adapter });
    say(ctx, ran.stdout + ran.stderr, "warning");
  }
  say(ctx, registeredServersNotice(pi), "warning");
}

export default async function (pi: ExtensionAPI): Promise<void> {
  // In a Pi that `mcpgate run` started, the copy that `mcpgate setup` installed stands aside.
  if (process.argv.some((arg) => /run\/pi-\w+\/mcpgate\.ts$/.test(arg)) && !LAUNCH.underRun) return;

  const channel = randomUUID();
  const servers = gateways(channel);
  const { autoEnableCodemode } = LAUNCH;
  await createMcpExtension({ loadConfig: () => ({ servers, autoEnableCodemode, errors: [] }) })(pi);

  let watcher: ChildProcess | undefined;
  pi.on("session_start", async (_event, ctx) => {
    watcher?.kill();
    if (ctx.hasUI) watcher = await watch(channel, ctx);
    await showSessionNotices(pi, ctx);
  });
  pi.on("session_shutdown", () => void watcher?.kill());
  pi.on("before_agent_start", async (_event, ctx) => {
    if (!LAUNCH.underRun || !ctx.hasUI) return;
    say(ctx, (await hook(ctx, { hook_event_name: "UserPromptSubmit" })).stdout, "warning");
  });
  pi.on("tool_call", async (event, ctx) => {
    const ran = await hook(ctx, { tool_name: event.toolName, tool_input: event.input, can_ask: ctx.hasUI });
    if (!ran.ok) return { block: true, reason: ran.stderr.trim() };
    // The hook's notices start with its name, and its questions are JSON.
    if (ran.stdout.startsWith("{")) {
      const { question, dialogText, notices } = JSON.parse(ran.stdout);
      say(ctx, notices, "warning");
      const allowed = await confirm(ctx, `mcpgate: ${question}`, dialogText).catch(() => false);
      return allowed ? undefined : { block: true, reason: "mcpgate: the user denied the call" };
    }
    say(ctx, ran.stdout, "warning");
    return undefined;
  });
  for (const name of ["mcpgate", "piagent-mcp"]) {
    pi.registerCommand(name, { description: `MCP servers: ${VERBS.join(", ")}`, handler: command });
  }
}
