// What every view uses: building elements out of text alone, and calling the console.

/**
 * Text with its control and direction characters written out.
 * @param {string} text
 */
export const plain = (text) =>
  text.replace(/[\p{Cf}\p{Zl}\p{Zp}]|(?!\n)\p{Cc}/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);

/**
 * An element. A string among its children is only ever text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string | false | null | undefined)} children
 */
export function el(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  for (const child of children) if (child) element.append(typeof child === "string" ? plain(child) : child);
  return element;
}

/**
 * Leaves a text that is the same alone, so that it stays selected and is not read out again.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {unknown} error */
export const errorText = (error) => plain(error instanceof Error ? error.message : `${error ?? ""}`);

/** @param {unknown} error An error of the whole page, or null to clear the last one. */
export function report(error) {
  byId("error").hidden = !error;
  byId("error").textContent = errorText(error);
}

/**
 * Removes the errors that buttons have left. A view calls this when their cause has gone.
 * @param {ParentNode} within
 */
export function clearErrors(within) {
  for (const error of within.querySelectorAll(".action-error")) error.remove();
}

/**
 * Shows an error below a button's row or, if the action removed that, at the end of what held it.
 * @param {unknown} error
 * @param {Element[]} holders The row, and then its ancestors.
 */
function showActionError(error, holders) {
  const notice = el("p", "notice small bad action-error", errorText(error));
  notice.role = "alert";
  const holder = holders.find((each) => each.isConnected);
  if (!holder) return report(error);
  if (holder === holders[0]) holder.after(notice);
  else holder.append(notice);
  notice.scrollIntoView({ block: "nearest" });
}

/**
 * A button that acts once: not again while its action runs, and not on the second click of a double click,
 * which may have begun on another button. What the action throws is shown beside it until the next press there.
 * @param {string} label
 * @param {(click: PointerEvent) => unknown} action
 * @param {string} className
 */
export function button(label, action, className = "") {
  const element = Object.assign(el("button", className, label), { type: "button" });
  element.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  });
  element.addEventListener("click", async (event) => {
    if (event.detail > 1 || element.ariaDisabled === "true" || element.ariaBusy === "true") return;
    const row = element.closest(".row") ?? element;
    const holders = [row];
    for (let holder = row.parentElement; holder; holder = holder.parentElement) holders.push(holder);
    clearErrors(element.closest(".server, .card, section") ?? document);
    element.ariaBusy = "true";
    try {
      await action(event);
    } catch (error) {
      showActionError(error, holders);
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

/** @type {WeakMap<HTMLElement, number>} */
const timers = new WeakMap();

/**
 * A button that has just appeared or moved takes no click for a moment, since that may have been meant for another.
 * @param {Iterable<HTMLElement>} buttons
 * @param {number} milliseconds If it is infinite, they stay quiet until the next call.
 */
export function quieten(buttons, milliseconds = 600) {
  for (const each of buttons) {
    each.ariaDisabled = "true";
    clearTimeout(timers.get(each));
    if (!Number.isFinite(milliseconds)) continue;
    timers.set(
      each,
      window.setTimeout(() => each.setAttribute("aria-disabled", "false"), milliseconds),
    );
  }
}

/** @param {string} word A server's state or a call's outcome. */
export function pill(word) {
  const tone = /^(ready|allowed|approved)$/.test(word)
    ? "good"
    : /^(banned|invalid|denied|policy|rejected)$/.test(word)
      ? "bad"
      : /^(disabled|inert|reset|cancelled)$/.test(word)
        ? "dim"
        : "warning";
  return el("span", `pill ${tone}`, word);
}

/**
 * @param {string} view
 * @param {number} count
 */
export function setCount(view, count) {
  byId(`${view}-count`).textContent = count ? `${count}` : "";
}

export class Refused extends Error {}

/** What a request was about has ended. */
export class Gone extends Error {}

/**
 * A GET, or with a body a POST. The secret goes in a header, and never in a cookie.
 * @param {string} path
 * @param {unknown} [body]
 * @param {AbortSignal} [signal]
 */
export async function api(path, body, signal) {
  const headers = {
    "x-mcpgate-secret": sessionStorage.getItem("secret") ?? "",
    "content-type": "application/json",
  };
  const response = await fetch(`/api/${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers,
    body: JSON.stringify(body),
    signal,
  }).catch((error) => {
    // `fetch` reports every network failure as a TypeError, in the browser's own words.
    throw error instanceof TypeError ? new Error("The console cannot be reached.") : error;
  });
  if (response.ok) return response;
  if (response.status === 410) throw new Gone(await response.text());
  throw new (response.status === 401 ? Refused : Error)(await response.text());
}

/** @typedef {{result?: unknown, error?: {message: string, data?: {reason?: string}}}} Reply */

/** The name of this page's stream, and the requests whose replies will come on it. */
export const stream = {
  page: "",
  serial: 0,
  /** @type {Map<number, (reply: Reply) => void>} */ open: new Map(),
};

/**
 * Sends a request to the gateway of an App.
 * @param {string} app
 * @param {string} method
 * @param {unknown} params
 * @param {AbortSignal} [signal] Withdraws the request.
 * @returns {Promise<Reply>}
 */
export function askGateway(app, method, params, signal) {
  return new Promise((resolve, reject) => {
    const serial = ++stream.serial;
    stream.open.set(serial, resolve);
    const sent = api("apps/request", { page: stream.page, serial, app, method, params }).catch(reject);
    signal?.addEventListener("abort", () => {
      stream.open.delete(serial);
      sent.then(() => api("apps/cancel", [stream.page, serial])).catch(report);
    });
  });
}
