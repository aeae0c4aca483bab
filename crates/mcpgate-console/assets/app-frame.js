// The host side of MCP Apps 2026-01-26. An App is known by the frame that its messages come from, and
// the gateway knows which server and conversation that frame stands for.

import { askGateway, el } from "./page.js";

/**
 * @typedef {{frame: string, html: string, domains: string[], tool: object, input: object, result: object, version: string}} Page
 * @typedef {{name?: unknown, _meta?: {progressToken?: unknown}} & Record<string, unknown>} Params
 * @typedef {{id?: string | number, method?: string, params?: Params | null}} Message
 */

/**
 * @typedef {object} FrameListener
 * @property {() => void} started
 * @property {() => void} asksToClose
 * @property {(method: string) => void} asksUnsupported
 * @property {(reason: string, method: string, tool: string) => void} refused
 * @property {(link: string, signal: AbortSignal) => Promise<boolean>} asksToOpen
 */

const MAX_HEIGHT = 900;
const TEARDOWN_TIME = 500;
const dark = matchMedia("(prefers-color-scheme: dark)");
const theme = () => (dark.matches ? "dark" : "light");
/** @type {Set<AppFrame>} */
const running = new Set();

/**
 * @param {number} code
 * @param {string} message
 */
const failure = (code, message) => ({ error: { code, message } });

/** @param {import("./page.js").Reply} reply */
function refusalReason({ result, error }) {
  const called = /** @type {{_meta?: {"mcpgate/refusal"?: {reason?: string}}} | undefined} */ (result);
  return error?.data?.reason ?? called?._meta?.["mcpgate/refusal"]?.reason;
}

/** @param {Page} page */
const greeting = (page) => ({
  protocolVersion: "2026-01-26",
  hostInfo: { name: "mcpgate", version: page.version },
  hostCapabilities: { openLinks: {}, serverTools: {}, serverResources: {} },
  hostContext: {
    toolInfo: { tool: page.tool },
    theme: theme(),
    locale: navigator.language,
    platform: "web",
    displayMode: "inline",
    availableDisplayModes: ["inline"],
    containerDimensions: { maxHeight: MAX_HEIGHT },
  },
});

/** One run of an App, from its start to its teardown. */
export class AppFrame {
  element = el("iframe", "");
  /** @type {"loading" | "greeted" | "ready" | "closed"} */
  phase = "loading";
  /** @type {Map<unknown, {method: string, params: Params, withdrawal: AbortController}>} */
  requests = new Map();
  onTeardown = () => {};

  /**
   * @param {{id: string, server: string}} app
   * @param {Page} page
   * @param {FrameListener} listener
   */
  constructor(app, page, listener) {
    this.id = app.id;
    this.page = page;
    this.listener = listener;
    this.origin = new URL(page.frame).origin;
    this.element.setAttribute("sandbox", "allow-scripts allow-same-origin allow-forms");
    Object.assign(this.element, { title: `App of ${app.server}`, src: page.frame });
    running.add(this);
  }

  /** @param {object} message */
  send(message) {
    this.element.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, this.origin);
  }

  /** @param {Message} message */
  async hear({ id, method, params }) {
    if (typeof method !== "string") return this.onTeardown();
    if (this.phase === "closed") return;
    if (id === undefined) return this.hearNotification(method, params ?? {});
    const request = { method, params: params ?? {}, withdrawal: new AbortController() };
    this.requests.set(id, request);
    const reply = await this.answer(method, request.params, request.withdrawal.signal).catch((error) =>
      failure(-32603, error.message),
    );
    this.requests.delete(id);
    if (!request.withdrawal.signal.aborted) this.send({ id, ...reply });
  }

  /**
   * @param {string} method
   * @param {Params} params
   */
  hearNotification(method, params) {
    if (method === "ui/notifications/sandbox-proxy-ready") {
      this.phase = "loading";
      this.send({ method: "ui/notifications/sandbox-resource-ready", params: { html: this.page.html } });
    } else if (method === "ui/notifications/initialized" && this.phase === "greeted") {
      this.phase = "ready";
      this.send({ method: "ui/notifications/tool-input", params: { arguments: this.page.input } });
      this.send({ method: "ui/notifications/tool-result", params: this.page.result });
      this.listener.started();
    } else if (method === "ui/notifications/size-changed" && Number(params.height) > 0) {
      this.element.style.height = `${Math.min(Math.max(Number(params.height) + 2, 60), MAX_HEIGHT)}px`;
    } else if (method === "notifications/cancelled") {
      this.requests.get(params.requestId)?.withdrawal.abort();
      this.requests.delete(params.requestId);
    } else if (method === "ui/notifications/request-teardown") {
      this.listener.asksToClose();
    }
  }

  /**
   * @param {string} method
   * @param {Params} params
   * @param {AbortSignal} signal
   * @returns {Promise<object>}
   */
  async answer(method, params, signal) {
    if (method === "ping") return { result: {} };
    if (method === "ui/initialize") {
      this.phase = "greeted";
      return { result: greeting(this.page) };
    }
    if (method === "ui/open-link")
      return { result: { isError: !(await this.listener.asksToOpen(`${params.url}`, signal)) } };
    if (!["tools/call", "resources/read"].includes(method)) {
      this.listener.asksUnsupported(method);
      return failure(-32601, "Method not found");
    }
    if (this.phase !== "ready") return failure(-32600, "The App is not initialized");
    const reply = await askGateway(this.id, method, params, signal);
    const reason = refusalReason(reply);
    if (reason) this.listener.refused(reason, method, `${params.name}`);
    return reply;
  }

  /** The tools whose calls have no result yet. */
  openCalls() {
    const calls = [...this.requests.values()].filter(({ method }) => method === "tools/call");
    return calls.map(({ params }) => `${params.name}`);
  }

  /** Progress restarts an App's own time-out, so that it does not give up while its request counts down. */
  sendProgress() {
    for (const { params } of this.requests.values()) {
      const progressToken = params._meta?.progressToken;
      if (progressToken !== undefined)
        this.send({
          method: "notifications/progress",
          params: { progressToken, progress: performance.now() },
        });
    }
  }

  /** Hides the App, and gives it a moment to tidy up. The console withdraws its calls, and this its links. */
  async close() {
    const wasReady = this.phase === "ready";
    this.phase = "closed";
    this.element.hidden = true;
    for (const { method, withdrawal } of this.requests.values())
      if (method === "ui/open-link") withdrawal.abort();
    if (wasReady) {
      await new Promise((done) => {
        this.onTeardown = () => done(null);
        this.send({ id: "teardown", method: "ui/resource-teardown", params: {} });
        setTimeout(done, TEARDOWN_TIME);
      });
    }
    this.element.remove();
    running.delete(this);
  }
}

addEventListener("message", ({ source, origin, data }) => {
  const frame = [...running].find(({ element }) => source && element.contentWindow === source);
  if (frame?.origin === origin && data?.jsonrpc === "2.0") frame.hear(data);
});
dark.addEventListener("change", () => {
  for (const frame of running)
    if (frame.phase === "ready")
      frame.send({ method: "ui/notifications/host-context-changed", params: { theme: theme() } });
});
setInterval(() => {
  for (const frame of running) frame.sendProgress();
}, 1000);
