// An App's card: whether the App waits for a press, loads, runs or has ended, and what it asked for in vain.

import { wasAimed } from "./aim.js";
import { AppFrame } from "./app-frame.js";
import { cutOffText, endingText, refusalText, refusedLinkText, unsupportedText } from "./app-text.js";
import { api, askGateway, button, clearErrors, el, quieten } from "./page.js";
import { askInWaiting } from "./waiting.js";

/**
 * @typedef {object} Info
 * @property {string} id
 * @property {string} server
 * @property {string} tool
 * @property {string | null} project
 * @property {string} client
 * @property {number} openedAt
 * @property {boolean} suspended
 * @property {boolean} shown Whether any page has been given it.
 * @property {string[]} cutOff The tools whose calls were open when their page went.
 * @property {boolean} tooLarge
 */

const START_TIME = 15_000;
const MAX_NOTES = 3;

/**
 * A new App, or one that changes its height, can put another App's button under a pointer at rest.
 * @param {string} label
 * @param {() => unknown} action
 */
function aimedButton(label, action) {
  return button(label, (click) => {
    if (!wasAimed(click)) throw new Error("That button came under your pointer. Press it again.");
    return action();
  });
}

export class AppCard {
  /** @type {"new" | "restored" | "started" | "too-large" | "disconnected" | "ended"} */
  state = "new";
  /** @type {AppFrame | undefined} */
  frame;
  /** Ends with the present attempt to load and run the App. */
  attempt = new AbortController();
  /** Settles when the last frame has had its teardown. */
  stopped = Promise.resolve();
  /** @type {string[]} */
  notes = [];
  /** @type {string[]} The tools whose calls were open when this page stopped the App. */
  cutOff = [];
  asksForLink = false;
  hasAskedForContext = false;
  closedItself = false;
  domains = el("span", "");
  status = Object.assign(el("div", ""), { role: "status", hidden: true });
  notesRow = Object.assign(el("div", "notice row small app-notes"), { role: "status", hidden: true });
  stage = el("div", "stack app-stage", this.notesRow);
  /** It does not wait for the load, so that one that stalls can be retried. */
  startButton = aimedButton("", () => void this.start());

  /**
   * @param {Info} info
   * @param {() => void} dismiss Takes the card off the page.
   */
  constructor(info, dismiss) {
    this.info = info;
    this.origin = `From ${info.tool} at ${new Date(info.openedAt).toLocaleTimeString()}, in ${info.client} · ${info.project ?? "no project"}`;
    this.suspension = el(
      "div",
      "notice row warning",
      el("span", "grow", "You denied a call, so this App's calls are suspended."),
      aimedButton("Retry access", () => this.order("retry")),
    );
    this.suspension.hidden = true;
    this.closeButton = aimedButton("Close", async () => {
      if (this.state === "disconnected") throw new Error("It cannot be closed until the page is connected.");
      if (this.state !== "ended") await this.order("close");
      dismiss();
    });
    const about = el("p", "small dim", this.origin, this.domains);
    const title = el("div", "row", el("div", "grow", el("h2", "", info.server), about), this.closeButton);
    const parts = [title, this.suspension, this.status, this.stage];
    this.element = Object.assign(el("article", "card stack app", ...parts), { tabIndex: -1 });
  }

  /** @param {"retry" | "close"} order */
  order(order) {
    return api(`apps/${this.info.id}/order`, order);
  }

  /**
   * Sets the line that says what the App is doing. No text hides it.
   * @param {string} text
   * @param {string} tone
   * @param {string} [startLabel] The label of a button that starts the App.
   */
  say(text, tone = "", startLabel) {
    const said = el("span", "grow", text);
    if (this.status.firstChild?.textContent === said.textContent) return;
    this.keepFocus(this.status);
    this.status.className = `notice row app-status ${tone}`;
    this.status.hidden = !text;
    this.status.replaceChildren(said);
    if (!startLabel) return;
    this.startButton.textContent = startLabel;
    this.status.append(this.startButton);
    quieten([this.startButton]);
  }

  /** @param {Element} leaving */
  keepFocus(leaving) {
    if (leaving.contains(document.activeElement)) this.element.focus({ preventScroll: true });
  }

  /** @param {string} text */
  note(text) {
    if (this.notes.includes(text)) return;
    this.notes = [...this.notes, text].slice(-MAX_NOTES);
    this.keepFocus(this.notesRow);
    this.notesRow.replaceChildren(
      el("div", "grow", ...this.notes.map((note) => el("p", "", note))),
      button("Hide", () => this.clearNotes()),
    );
    this.notesRow.hidden = false;
  }

  /** @param {string} method */
  noteUnsupported(method) {
    // An App updates the context by itself at each change, so that note would come back after every Hide.
    if (method === "ui/update-model-context") {
      if (this.hasAskedForContext) return;
      this.hasAskedForContext = true;
    }
    this.note(unsupportedText(method));
  }

  clearNotes() {
    this.keepFocus(this.notesRow);
    this.notes = [];
    this.notesRow.hidden = true;
  }

  /** @param {boolean} suspended */
  showSuspension(suspended) {
    if (suspended && this.suspension.hidden) quieten(this.suspension.querySelectorAll("button"));
    if (!suspended) this.keepFocus(this.suspension);
    this.suspension.hidden = !suspended;
  }

  /** @param {Info} info The App, as its gateway lists it now. */
  update(info) {
    this.info = info;
    this.showSuspension(info.suspended);
    if (this.state === "started") return;
    if (info.tooLarge) {
      this.state = "too-large";
      const text = "Its tool's input and result are larger than an App's limit of 16 MiB.";
      this.say(`This App cannot be shown. ${text} The model got the result.`, "warning");
    } else if (this.state === "new" && !info.shown) {
      this.startInOnePage();
    } else {
      this.offerStart();
    }
  }

  /** Starting an App again repeats its first calls, which the mode may pass unasked. */
  offerStart() {
    if (this.state === "disconnected") clearErrors(this.element);
    this.state = "restored";
    const text =
      "This App has already run, here or in another tab. It starts over from its first result, and may repeat its calls.";
    this.say(text + cutOffText(this.info.cutOff), this.info.cutOff.length ? "warning" : "", "Start over");
  }

  /** Every open page hears of a new App at once, and only one of them may start it unasked. */
  startInOnePage() {
    this.state = "started";
    const { signal } = this.attempt;
    navigator.locks.request(`app-${this.info.id}`, { ifAvailable: true }, async (lock) => {
      if (signal.aborted) return;
      if (!lock) return this.offerStart();
      this.start();
      await new Promise((release) => this.attempt.signal.addEventListener("abort", release));
    });
  }

  async start() {
    this.stop();
    this.state = "started";
    this.cutOff = [];
    const { signal } = this.attempt;
    this.say("Loading…", "dim");
    const slow = setTimeout(() => {
      if (!signal.aborted)
        this.say(`This App has not started after ${START_TIME / 1000} s.`, "warning", "Retry");
    }, START_TIME);
    const { result, error } = await askGateway(this.info.id, "page", {}).catch((error) => ({
      result: undefined,
      error,
    }));
    if (signal.aborted) return;
    if (error) {
      clearTimeout(slow);
      return this.say(`This App cannot be shown. ${error.message}`, "bad", "Retry");
    }
    this.run(/** @type {import("./app-frame.js").Page} */ (result), () => {
      clearTimeout(slow);
      this.say("");
    });
  }

  /**
   * @param {import("./app-frame.js").Page} page
   * @param {() => void} started
   */
  run(page, started) {
    this.domains.textContent = page.domains.length ? ` · may reach ${page.domains.join(", ")}` : "";
    this.frame = new AppFrame(this.info, page, {
      started,
      asksToClose: () => {
        this.closedItself = true;
        this.order("close").catch((error) => this.note(`This App could not be closed. ${error.message}`));
      },
      asksUnsupported: (method) => this.noteUnsupported(method),
      refused: (reason, method, tool) => {
        const text = refusalText(reason, method, tool);
        if (text) this.note(text);
      },
      asksToOpen: (link, signal) => this.confirmLink(link, signal),
    });
    this.stage.prepend(this.frame.element);
  }

  /**
   * @param {string} link
   * @param {AbortSignal} signal
   */
  async confirmLink(link, signal) {
    const url = URL.parse(link);
    if (!url || !["https:", "http:"].includes(url.protocol)) {
      this.note(refusedLinkText(link));
      return false;
    }
    if (this.asksForLink) {
      this.note("This App asked to open a link while its last one was waiting, so that was refused.");
      return false;
    }
    this.asksForLink = true;
    const opens = await askInWaiting({
      title: `The App of ${this.info.server} wants to open a link`,
      about: this.origin,
      detail: url.href,
      yes: "Open link",
      no: "Cancel",
      signal,
    });
    this.asksForLink = false;
    if (opens) open(url, "_blank", "noopener,noreferrer");
    return opens;
  }

  stop() {
    this.attempt.abort();
    this.attempt = new AbortController();
    this.keepFocus(this.stage);
    this.clearNotes();
    clearErrors(this.element);
    if (this.frame) this.stopped = this.frame.close();
    this.frame = undefined;
    this.domains.textContent = "";
  }

  /**
   * @param {"disconnected" | "ended"} state
   * @param {string} text
   */
  halt(state, text) {
    this.cutOff.push(...(this.frame?.openCalls() ?? []));
    const cutOff = cutOffText([...this.info.cutOff, ...this.cutOff]);
    this.stop();
    this.state = state;
    this.showSuspension(false);
    this.say(text + cutOff, cutOff ? "warning" : "dim");
  }

  pause() {
    if (this.state !== "ended" && this.state !== "disconnected")
      this.halt("disconnected", "This App has stopped, since the page is not connected to the console.");
  }

  /** @param {string} reason */
  end(reason) {
    if (this.state !== "ended")
      this.halt("ended", endingText(this.closedItself ? "closed-itself" : reason, this.info.server));
  }
}
