// The list of Apps, newest first. Nothing in it closes a gap while the pointer is there.

import { AppCard } from "./app-card.js";
import { byId, quieten, setCount } from "./page.js";

/** @typedef {import("./app-card.js").Info} Info */

const MAX_ENDED = 64;
const list = byId("apps-list");
/** @type {Map<string, AppCard>} */
const cards = new Map();
/** @type {Set<string>} The Apps whose cards were closed in this tab. */
const dismissed = new Set(JSON.parse(sessionStorage.getItem("dismissed-apps") ?? "[]"));
/** @type {WeakMap<HTMLElement, number>} */
const places = new WeakMap();
let hasPointer = false;

/** An App can change its own height at any time, which moves the cards below it. */
function quietenMoved() {
  for (const { element } of cards.values()) {
    if (places.get(element) !== element.offsetTop) quieten(element.querySelectorAll("button"));
    places.set(element, element.offsetTop);
  }
}
const sizes = new ResizeObserver(quietenMoved);

/** @param {AppCard} card */
function holdHeight({ element }) {
  if (hasPointer) element.style.minHeight = `${element.getBoundingClientRect().height}px`;
}

/** @param {AppCard} card */
function remove({ element, info }) {
  if (element.contains(document.activeElement)) {
    const next = element.nextElementSibling ?? element.previousElementSibling;
    const tab = document.querySelector("nav [data-view=apps]");
    /** @type {HTMLElement} */ (next ?? tab).focus({ preventScroll: true });
  }
  sizes.unobserve(element);
  element.remove();
  cards.delete(info.id);
}

function closeGaps() {
  if (hasPointer && [...cards.keys()].some((id) => !dismissed.has(id))) return;
  for (const [id, card] of cards) {
    card.element.style.minHeight = "";
    if (dismissed.has(id)) card.stopped.then(() => remove(card)).then(quietenMoved);
  }
}

/** @param {AppCard} card */
function dismiss(card) {
  dismissed.add(card.info.id);
  sessionStorage.setItem("dismissed-apps", JSON.stringify([...dismissed].slice(-2 * MAX_ENDED)));
  holdHeight(card);
  card.end("closed");
  card.keepFocus(card.closeButton);
  card.element.classList.add("dismissed");
  closeGaps();
}

/** @param {Info} info */
function add(info) {
  const card = new AppCard(info, () => dismiss(card));
  const older = [...cards.values()].filter((other) => other.info.openedAt <= info.openedAt);
  const next = [...list.children].find((child) => older.some(({ element }) => element === child));
  list.insertBefore(card.element, next ?? null);
  cards.set(info.id, card);
  sizes.observe(card.element);
  return card;
}

/**
 * @param {Info[]} live
 * @param {(Info & {reason: string})[]} ended
 */
export function showApps(live, ended) {
  for (const info of ended)
    if (!cards.has(info.id) && !dismissed.has(info.id) && info.reason !== "closed") add(info);
  for (const info of live) if (!dismissed.has(info.id)) (cards.get(info.id) ?? add(info)).update(info);
  const gone = [...cards.values()].filter((card) => !live.some(({ id }) => id === card.info.id));
  for (const card of gone.filter(({ state }) => state !== "ended")) {
    if (card.state !== "new") holdHeight(card);
    card.end(ended.find(({ id }) => id === card.info.id)?.reason ?? "unknown");
  }
  const unlisted = gone.filter((card) => !ended.some(({ id }) => id === card.info.id));
  for (const card of unlisted.slice(0, -MAX_ENDED)) remove(card);
  setCount("apps", live.length);
}

/** The page has lost the console, which withdraws every App's calls. */
export function pauseApps() {
  for (const card of cards.values()) card.pause();
  setCount("apps", 0);
}

list.addEventListener("pointerover", () => {
  hasPointer = true;
});
list.addEventListener("pointerleave", () => {
  hasPointer = false;
  closeGaps();
});
