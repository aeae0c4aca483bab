// The card of a call that waits for consent, or of one App's identical calls.

import { forgetAim } from "./aim.js";
import { api, button, el, errorText, Gone, plain, quieten, setText } from "./page.js";
import { WaitingCard } from "./waiting-card.js";

/**
 * @typedef {{kind: string, margin: string, text: string}} ViewLine
 * @typedef {"allow" | "deny"} Decision
 */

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
 * @property {{id: string, tool: string, openedAt: number}} [app]
 * @property {{lines: ViewLine[], redacted: boolean, cut: boolean} | null} view
 * @property {string} preview
 * @property {boolean} redacted
 * @property {boolean} cut
 * @property {number} expiresAt
 */

/** @type {Record<string, string>} */
const LINE_CLASSES = { added: "added", removed: "removed", unchanged: "dim", cut: "warning" };

/** @type {Record<string, string>} */
const ENDINGS = {
  timeout: "Timed out. It did not run.",
  cancelled: "Withdrawn by its caller. It did not run.",
  revoked: "Not run: it is no longer permitted.",
  failed: "Not run: its server is unreachable.",
  "conversation-ended": "Its conversation has ended.",
};

/**
 * How a call ended. Only the gateway's outcome says that it was allowed.
 * @param {string | undefined} outcome
 * @param {Decision | undefined} given The answer that this page sent.
 * @param {boolean} isOfApp
 * @returns {[string, "dim" | "good" | "warning" | "bad"]}
 */
function ending(outcome, given, isOfApp) {
  if (outcome === "allowed" && given === "deny") return ["Allowed elsewhere before your Deny.", "bad"];
  if (outcome === "denied" && given === "allow") return ["Denied elsewhere before your Allow.", "bad"];
  if (outcome === "allowed") return [given ? "Allowed." : "Allowed elsewhere.", "good"];
  if (outcome === "denied" && isOfApp) return ["Denied, and its App is suspended.", "dim"];
  if (outcome === "denied") return [given ? "Denied." : "Denied elsewhere.", "dim"];
  if (outcome === "cancelled" && isOfApp) return ["Withdrawn. It did not run.", "warning"];
  if (outcome === undefined) return ["Ended. Audit has its outcome.", "warning"];
  return [ENDINGS[outcome] ?? `Ended: ${outcome}.`, given === "allow" ? "bad" : "warning"];
}

/**
 * A name with a colour of its own, so that two are told apart at a glance.
 * @param {string} name
 * @param {string} identity
 */
function tag(name, identity) {
  let hue = 0;
  for (const character of identity) hue = (hue * 31 + (character.codePointAt(0) ?? 0) * 137) % 360;
  const element = Object.assign(el("strong", "tag", name), { title: plain(identity) });
  element.style.setProperty("--hue", `${hue}`);
  return element;
}

/** @param {Request} request */
function facts({ project, client, conversationId, source, app }) {
  const [connection, ...thread] = conversationId.split("/");
  const conversation = connection.slice(0, 6) + (thread.length ? `/${thread.join("/").slice(-6)}` : "");
  const folder = project?.split("/").at(-1) || project;
  const caller = { "mcp-app": "Its App", user: "You" }[source] ?? "The model";
  const opened = app && `, from ${app.tool} at ${new Date(app.openedAt).toLocaleTimeString()}`;
  return el(
    "dl",
    "facts small",
    el("dt", "dim", "Project"),
    el("dd", "", folder ? tag(folder, project ?? "") : "None", " ", el("span", "dim", project)),
    el("dt", "dim", "Client"),
    el("dd", "", el("strong", "", client), ", conversation ", tag(conversation, conversationId)),
    el("dt", "dim", "Asked by"),
    el("dd", "", caller, opened),
  );
}

/** @param {Request} request */
function viewLines({ view, preview }) {
  if (!view) return [plain(preview)];
  return view.lines.map(({ kind, margin, text }) => el("span", LINE_CLASSES[kind] ?? "", `${margin}${text}`));
}

/**
 * What the requests that share a card have in common.
 * @param {Request} request
 */
export const cardKey = ({ app, toolName, argumentsHash, requestId }) =>
  JSON.stringify(app ? [app.id, toolName, argumentsHash] : [requestId]);

export class RequestCard extends WaitingCard {
  /** @type {Request[]} Oldest first. An answer is for the first. */
  requests = [];
  /** @type {{requestId: string, decision: Decision} | undefined} */
  #sent;
  /** @type {{requestId: string, given?: Decision} | undefined} A call whose outcome is still to be shown. */
  #unexplained;
  #isConnected = true;
  #wasDenied = false;
  #isOfApp;
  #countdown = Object.assign(el("span", "small dim countdown"), { ariaLive: "off" });
  #shared = el("p", "small shared");

  /** @param {Request} request */
  constructor(request) {
    super();
    this.#isOfApp = request.source === "mcp-app";
    const { redacted, cut } = request.view ?? request;
    const title = el("h2", "grow", request.toolName, el("span", "dim", " on "), request.serverId);
    this.addAnswer("Deny", () => this.#answer("deny"));
    this.addAnswer("Allow", () => this.#answer("allow"), "primary");
    this.detail.append(...viewLines(request));
    this.element.append(
      el("div", "row", title, this.#countdown),
      facts(request),
      this.detail,
      ...(redacted || cut ? [el("div", "row", this.#fullArgumentsButton(request))] : []),
      this.answersRow(request.app && this.#shared),
    );
  }

  /** @param {Request} request */
  #fullArgumentsButton(request) {
    let isFull = false;
    const toggle = async () => {
      if (isFull) this.detail.replaceChildren(...viewLines(request));
      else {
        const response = await api("reply", { open: this.requests[0].requestId }).catch(ignoreGone);
        if (!response) return;
        this.detail.textContent = plain(await response.text());
      }
      isFull = !isFull;
      element.textContent = `${isFull ? "Hide" : "Show"} the full arguments`;
    };
    const element = button("Show the full arguments", toggle, "quiet small");
    return element;
  }

  /** @param {Decision} decision */
  async #answer(decision) {
    const [{ requestId, conversationId, argumentsHash }] = this.requests;
    this.#sent = { requestId, decision };
    this.say("Sent. The gateway has yet to confirm.", "dim");
    this.#draw();
    try {
      await api("reply", { requestId, conversationId, argumentsHash, decision }).catch(ignoreGone);
    } catch (error) {
      if (this.#sent?.requestId !== requestId) return;
      this.#sent = undefined;
      // A notice of its own would move the cards below.
      this.say(`Your answer may not have arrived. ${errorText(error)}`, "bad");
      this.#draw();
    }
  }

  /**
   * @param {Request[]} requests Those of this card that wait now.
   * @param {Map<string, string>} outcomes
   */
  update(requests, outcomes) {
    if (!this.#isConnected) this.say("", "dim");
    this.#isConnected = true;
    const first = this.#sent?.requestId ?? this.requests[0]?.requestId;
    this.requests = requests;
    if (first && !requests.some(({ requestId }) => requestId === first)) {
      this.#unexplained = { requestId: first, given: this.#sent?.decision };
      this.#sent = undefined;
    }
    this.#explain(outcomes);
    if (requests.length === 0) this.end();
    this.#draw();
  }

  /** @param {Map<string, string>} outcomes */
  #explain(outcomes) {
    if (!this.#unexplained || this.#sent) return;
    const { requestId, given } = this.#unexplained;
    const outcome = outcomes.get(requestId);
    const [text, tone] = ending(outcome, given, this.#isOfApp);
    // A denial withdraws the card's other calls, and stays the reason why it ended.
    if (outcome === "denied") this.say(text, tone);
    else if (!(this.#wasDenied && outcome === "cancelled"))
      this.say(this.requests.length ? `Last call: ${text}` : text, tone);
    this.#wasDenied ||= outcome === "denied";
    if (outcome === undefined) return;
    this.#unexplained = undefined;
    // A click that was meant for the call that has just run must not run the next one as well.
    if (outcome === "allowed" && !given) {
      forgetAim(this.element);
      this.quieten();
    }
  }

  end() {
    super.end();
    // The gateway forgets the arguments of a call that has ended.
    quieten(this.element.querySelectorAll("button"), Number.POSITIVE_INFINITY);
  }

  /** Takes no answer until the next update. */
  pause() {
    if (this.endedAt !== undefined) return;
    this.#isConnected = false;
    this.say("Not connected, so it takes no answer.", "bad");
    this.#draw();
  }

  #draw() {
    const count = this.requests.length;
    this.setOpen(count > 0 && this.#isConnected && !this.#sent);
    this.element.ariaBusy = `${this.#sent !== undefined}`;
    setText(this.#shared, count > 1 ? `1 of ${count} identical calls` : "");
    this.tick();
  }

  tick() {
    const [first] = this.requests;
    const seconds = first && Math.max(0, Math.floor((first.expiresAt - Date.now()) / 1000));
    setText(this.#countdown, first ? `${seconds} s left` : "Ended");
  }
}

/**
 * A request that has ended is no error, since its card is about to say how.
 * @param {unknown} error
 */
function ignoreGone(error) {
  if (!(error instanceof Gone)) throw error;
}
