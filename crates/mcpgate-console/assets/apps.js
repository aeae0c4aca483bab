// The host side of MCP Apps 2026-01-26. An App is known by the frame that its messages come from, and
// the gateway knows which server and conversation that frame stands for.

import { api, askGateway, button, byId, el, quieten, setCount } from "./page.js";

/**
 * @typedef {{id: string, server: string, tool: string, project: string | null, client: string, openedAt: number, suspended: boolean}} Info
 * @typedef {{frame: string, html: string, domains: string[], tool: object, input: object, result: object, version: string}} Page
 * @typedef {{id?: string | number, method?: string, params?: Record<string, unknown>}} Message
 */

const MAX_HEIGHT = 900;
const dark = matchMedia("(prefers-color-scheme: dark)");
const theme = () => (dark.matches ? "dark" : "light");
/** @type {Map<string, App>} */
const live = new Map();

class App {
  frame = el("iframe", "");
  suspension = el("div", "notice row warning");
  linkPrompt = el("div", "notice row");
  /** @type {"loading" | "greeted" | "ready" | "closed"} */
  phase = "loading";
  /** @type {Page | undefined} */
  page;
  /** @type {Map<unknown, AbortController>} */
  requests = new Map();
  onTeardown = () => {};

  /** @param {Info} info */
  constructor(info) {
    this.info = info;
    this.about = el(
      "p",
      "small dim",
      `From ${info.tool} at ${new Date(info.openedAt).toLocaleTimeString()}, in ${info.client} · ${info.project ?? "no project"}`,
    );
    this.suspension.append(
      el("span", "grow", "You denied a call, so this App's calls are suspended."),
      button("Retry access", () => this.order("retry")),
    );
    this.linkPrompt.hidden = true;
    const title = el(
      "div",
      "row",
      el("div", "grow", el("h2", "", info.server), this.about),
      button("Close", () => this.order("close")),
    );
    this.card = el("article", "card stack", title, this.suspension, this.linkPrompt);
    this.load().catch((error) =>
      this.card.append(el("p", "notice bad", `This App cannot be shown. ${error.message}`)),
    );
  }

  /** @param {"retry" | "close"} order */
  order(order) {
    return api(`apps/${this.info.id}/order`, order);
  }

  async load() {
    const { result, error } = await askGateway(this.info.id, "page", {});
    if (error) throw new Error(error.message);
    const page = /** @type {Page} */ (result);
    this.page = page;
    this.about.append(page.domains.length ? ` · may reach ${page.domains.join(", ")}` : "");
    this.frame.setAttribute("sandbox", "allow-scripts allow-same-origin allow-forms");
    this.card.append(Object.assign(this.frame, { title: `App of ${this.info.server}`, src: page.frame }));
  }

  /** @param {object} message */
  send(message) {
    if (this.page)
      this.frame.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, new URL(this.page.frame).origin);
  }

  /**
   * @param {Message} message
   * @param {Page} page
   */
  async hear({ id, method, params = {} }, page) {
    if (method === undefined) return this.onTeardown();
    if (id !== undefined) {
      const request = new AbortController();
      this.requests.set(id, request);
      const reply = await this.answer(method, params, page, request.signal).catch((error) =>
        failure(-32603, error.message),
      );
      this.requests.delete(id);
      return this.send({ id, ...reply });
    }
    if (method === "ui/notifications/sandbox-proxy-ready") {
      this.phase = "loading";
      this.send({ method: "ui/notifications/sandbox-resource-ready", params: { html: page.html } });
    } else if (method === "ui/notifications/initialized" && this.phase === "greeted") {
      this.phase = "ready";
      this.send({ method: "ui/notifications/tool-input", params: { arguments: page.input } });
      this.send({ method: "ui/notifications/tool-result", params: page.result });
    } else if (method === "ui/notifications/size-changed" && Number(params.height) > 0) {
      this.frame.style.height = `${Math.min(Math.max(Number(params.height) + 2, 60), MAX_HEIGHT)}px`;
    } else if (method === "notifications/cancelled") {
      this.requests.get(params.requestId)?.abort();
      this.requests.delete(params.requestId);
    } else if (method === "ui/notifications/request-teardown") {
      await this.order("close");
    }
  }

  /**
   * @param {string} method
   * @param {Record<string, unknown>} params
   * @param {Page} page
   * @param {AbortSignal} signal
   * @returns {Promise<object>}
   */
  async answer(method, params, page, signal) {
    if (method === "ping") return { result: {} };
    if (method === "ui/initialize") {
      this.phase = "greeted";
      const display = {
        displayMode: "inline",
        availableDisplayModes: ["inline"],
        containerDimensions: { maxHeight: MAX_HEIGHT },
      };
      const hostContext = {
        toolInfo: { tool: page.tool },
        theme: theme(),
        locale: navigator.language,
        platform: "web",
        ...display,
      };
      const hostCapabilities = { openLinks: {}, serverTools: {}, serverResources: {} };
      return {
        result: {
          protocolVersion: "2026-01-26",
          hostInfo: { name: "mcpgate", version: page.version },
          hostCapabilities,
          hostContext,
        },
      };
    }
    if (!["tools/call", "resources/read", "ui/open-link"].includes(method))
      return failure(-32601, "Method not found");
    if (this.phase !== "ready") return failure(-32600, "The App is not initialized");
    if (method === "ui/open-link") return { result: { isError: !(await this.confirmLink(`${params.url}`)) } };
    return askGateway(this.info.id, method, params, signal);
  }

  /**
   * @param {string} link
   * @returns {Promise<boolean> | boolean}
   */
  confirmLink(link) {
    const url = URL.parse(link);
    if (!url || !["https:", "http:"].includes(url.protocol) || !this.linkPrompt.hidden) return false;
    return new Promise((resolve) => {
      /** @param {boolean} opens */
      const settle = (opens) => () => {
        if (opens) open(url, "_blank", "noopener,noreferrer");
        this.linkPrompt.hidden = true;
        resolve(opens);
      };
      const question = el("span", "grow", "This App wants to open ", el("code", "", url.href));
      this.linkPrompt.replaceChildren(
        question,
        button("Cancel", settle(false)),
        button("Open link", settle(true)),
      );
      this.linkPrompt.hidden = false;
      quieten(this.linkPrompt.querySelectorAll("button"));
    });
  }

  /** Gives the App a moment to tidy up. Its gateway has already let go of it. */
  async close() {
    const wasReady = this.phase === "ready";
    this.phase = "closed";
    if (wasReady) {
      await new Promise((done) => {
        this.onTeardown = () => done(null);
        this.send({ id: "teardown", method: "ui/resource-teardown", params: {} });
        setTimeout(done, 500);
      });
    }
    this.card.remove();
    live.delete(this.info.id);
  }
}

/**
 * @param {number} code
 * @param {string} message
 */
const failure = (code, message) => ({ error: { code, message } });

/** @param {Info[]} apps */
export function showApps(apps) {
  for (const app of live.values())
    if (app.phase !== "closed" && !apps.some(({ id }) => id === app.info.id)) app.close();
  for (const info of apps) {
    const app = live.get(info.id) ?? new App(info);
    live.set(info.id, app);
    if (app.suspension.hidden && info.suspended) quieten(app.suspension.querySelectorAll("button"));
    app.suspension.hidden = !info.suspended;
    if (!app.card.isConnected) byId("apps-list").prepend(app.card);
  }
  setCount("apps", apps.length);
}

addEventListener("message", ({ source, origin, data }) => {
  const app = [...live.values()].find(({ frame }) => source && frame.contentWindow === source);
  if (app?.page && origin === new URL(app.page.frame).origin && data?.jsonrpc === "2.0")
    app.hear(data, app.page);
});
dark.addEventListener("change", () => {
  for (const app of live.values())
    if (app.phase === "ready")
      app.send({ method: "ui/notifications/host-context-changed", params: { theme: theme() } });
});
