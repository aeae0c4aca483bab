// The calls that wait for consent.

import { api, button, byId, el, plain, setCount } from "./page.js";

/**
 * @typedef {object} Request
 * @property {string} requestId
 * @property {string} conversationId
 * @property {string} argumentsHash
 * @property {string} serverId
 * @property {string} toolName
 * @property {string} source
 * @property {string} client
 * @property {string | null} project
 * @property {string} preview
 * @property {boolean} redacted
 * @property {boolean} cut
 * @property {number} expiresAt
 */

/** A card that has just appeared or moved takes no click, since that may have been meant for another. */
const QUIET_MS = 600;

/** @type {Map<string, {card: HTMLElement, tick(): void, settle(): void}>} */
const shown = new Map();

/** @param {Request} request */
function build(request) {
  const { requestId, conversationId, argumentsHash } = request;
  /** @param {"allow" | "deny"} decision */
  const answer = (decision) => () => api("reply", { requestId, conversationId, argumentsHash, decision });
  const buttons = [button("Deny", answer("deny")), button("Allow", answer("allow"), "primary")];
  const [countdown, view] = [
    el("span", "small dim"),
    Object.assign(el("pre", "", request.preview), { tabIndex: 0 }),
  ];
  countdown.ariaLive = "off";
  const open = button(
    "Show the full arguments",
    async () => {
      view.textContent = plain(await (await api("reply", { open: requestId })).text());
      open.remove();
    },
    "quiet small",
  );
  const whose = { "mcp-app": "Its App", user: "You" }[request.source] ?? "The model";
  const card = el(
    "article",
    "card request stack",
    el(
      "div",
      "",
      el(
        "div",
        "row",
        el("h2", "grow", request.toolName, el("span", "dim", " on "), request.serverId),
        countdown,
      ),
      el("p", "small dim grow", `${whose}, in ${request.client} · ${request.project ?? "no project"}`),
    ),
    view,
    el("div", "row", el("span", "grow", (request.redacted || request.cut) && open), ...buttons),
  );
  let timer = 0;
  return {
    card,
    tick() {
      countdown.textContent = `${Math.max(0, Math.round((request.expiresAt - Date.now()) / 1000))} s left`;
    },
    settle() {
      /** @param {boolean} disabled */
      const disable = (disabled) => {
        for (const each of buttons) each.ariaDisabled = `${disabled}`;
      };
      disable(true);
      clearTimeout(timer);
      timer = window.setTimeout(disable, QUIET_MS, false);
    },
  };
}

/** @param {Request[]} requests */
export function showWaiting(requests) {
  let hasMoved = false;
  for (const [id, entry] of shown) {
    if (requests.some((request) => request.requestId === id)) {
      if (hasMoved) entry.settle();
    } else {
      hasMoved = shown.delete(id);
      entry.card.remove();
    }
  }
  for (const request of requests.filter(({ requestId }) => !shown.has(requestId))) {
    const entry = build(request);
    shown.set(request.requestId, entry);
    entry.tick();
    entry.settle();
    byId("waiting-list").append(entry.card);
  }
  setCount("waiting", shown.size);
  document.title = shown.size ? `(${shown.size}) mcpgate` : "mcpgate";
}

setInterval(() => {
  for (const entry of shown.values()) entry.tick();
}, 500);
