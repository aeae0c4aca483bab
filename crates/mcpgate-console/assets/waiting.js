// The list of what waits for an answer. Cards join at its end, and none leaves while the pointer is on the list.

import { button, byId, el, plain, setCount, setText } from "./page.js";
import { cardKey, RequestCard } from "./request-card.js";
import { WaitingCard } from "./waiting-card.js";

/** @typedef {import("./request-card.js").Request} Request */

/** How long an ended card stays at least, unless a new one needs its room. */
const LINGER_MS = 5000;

const section = byId("waiting");
const list = byId("waiting-list");
/** @type {Set<WaitingCard>} */
const cards = new Set();
let isConnected = false;

const summary = el("span", "small dim");
const belowButton = button("", showNextBelow, "small below");
const clearButton = button("Clear ended", () => remove(endedCards()), "quiet small");
const bar = el("div", "row waiting-bar", summary, el("span", "grow", belowButton), clearButton);
const resizes = new ResizeObserver(checkPlaces);

const endedCards = () => [...cards].filter((card) => card.endedAt !== undefined);
const openCards = () => [...cards].filter((card) => card.endedAt === undefined);
const requestCards = () => [...cards].filter((card) => card instanceof RequestCard);
const isUnderPointer = () => section.matches(":hover") && !bar.matches(":hover");

/** @param {WaitingCard} card */
const hasFocus = (card) => card.element.contains(document.activeElement);

/** @param {WaitingCard} card */
function isBelowView({ element }) {
  const bottom = Math.min(innerHeight, section.getBoundingClientRect().bottom);
  return element.getBoundingClientRect().bottom > bottom + 1;
}

function showNextBelow() {
  const card = openCards().find(isBelowView);
  card?.element.focus({ preventScroll: true });
  card?.element.scrollIntoView({ block: "nearest" });
}

function checkPlaces() {
  for (const card of cards) {
    card.checkPlace();
    card.checkOverflow();
  }
}

function quietenAll() {
  for (const card of cards) card.quieten();
}

/** @param {WaitingCard[]} leaving */
function remove(leaving) {
  for (const card of leaving) {
    cards.delete(card);
    resizes.unobserve(card.element);
    card.element.remove();
  }
  if (leaving.length) checkPlaces();
  summarize();
}

/** @param {number} age Ended cards that are this old go, unless the pointer or the keyboard is at them. */
function sweep(age) {
  const isOld = (/** @type {WaitingCard} */ card) => performance.now() - (card.endedAt ?? 0) >= age;
  const isFree = (/** @type {WaitingCard} */ card) => card.wasClicked || !hasFocus(card);
  remove(isUnderPointer() ? [] : endedCards().filter(isOld).filter(isFree));
}

/** @param {WaitingCard} card */
function add(card) {
  cards.add(card);
  list.append(card.element);
  resizes.observe(card.element);
  card.checkPlace();
  if (isBelowView(card)) sweep(0);
}

/** @param {WaitingCard} card */
function reveal(card) {
  if (!isBelowView(card) || isUnderPointer() || [...cards].some(hasFocus)) return;
  card.element.scrollIntoView({ block: "nearest" });
  quietenAll();
}

function summarize() {
  const open = openCards();
  let count = 0;
  for (const card of open)
    count += card instanceof RequestCard ? (isConnected ? card.requests.length : 0) : 1;
  const below = open.filter(isBelowView).length;
  setText(summary, `${count} waiting`);
  setText(belowButton, `↓ ${below} below`);
  belowButton.hidden = below === 0;
  clearButton.ariaDisabled = `${open.length === cards.size}`;
  setCount("waiting", count);
  document.title = count ? `(${count}) mcpgate` : "mcpgate";
}

/**
 * @param {Request[]} requests
 * @param {{requestId: string, outcome: string}[]} ended
 */
export function showWaiting(requests, ended) {
  isConnected = true;
  const outcomes = new Map(ended.map(({ requestId, outcome }) => [requestId, outcome]));
  /** @type {Map<string, Request[]>} */
  const groups = new Map();
  for (const request of requests) {
    const key = cardKey(request);
    groups.set(key, [...(groups.get(key) ?? []), request]);
  }
  for (const card of requestCards()) {
    // An ended card has no request, and so never stands for a later call.
    const key = card.requests.length ? cardKey(card.requests[0]) : "";
    card.update(groups.get(key) ?? [], outcomes);
    groups.delete(key);
  }
  for (const group of groups.values()) {
    const card = new RequestCard(group[0]);
    card.update(group, outcomes);
    add(card);
    if (openCards().length === 1) reveal(card);
  }
  summarize();
}

/** Holds every call's card in its place while the page is not connected. */
export function pauseWaiting() {
  isConnected = false;
  for (const card of requestCards()) card.pause();
  summarize();
}

/**
 * Asks a question of the page's own, which counts as waiting. The answer comes within the user's click.
 * @param {{title: string, about: string, detail: string, yes: string, no: string, signal?: AbortSignal}} question
 * @returns {Promise<boolean>} False too if `signal` withdraws the question.
 */
export function askInWaiting({ title, about, detail, yes, no, signal }) {
  if (signal?.aborted) return Promise.resolve(false);
  return new Promise((resolve) => {
    const card = new WaitingCard();
    card.element.classList.add("question");
    /**
     * @param {boolean} answer
     * @param {string} ending
     */
    const settle = (answer, ending) => () => {
      if (card.endedAt !== undefined) return;
      card.say(ending, "dim");
      card.end();
      summarize();
      resolve(answer);
    };
    card.addAnswer(no, settle(false, `You chose “${no}”.`));
    card.addAnswer(yes, settle(true, `You chose “${yes}”.`), "primary");
    signal?.addEventListener("abort", settle(false, "The question was withdrawn."));
    card.detail.append(plain(detail));
    card.element.append(
      el("div", "", el("h2", "", title), el("p", "small dim grow", about)),
      card.detail,
      card.answersRow(),
    );
    add(card);
    reveal(card);
    summarize();
  });
}

list.before(bar);
for (const element of [list, byId("error"), document.body]) resizes.observe(element);
document.addEventListener("visibilitychange", quietenAll);
setInterval(() => {
  for (const card of requestCards()) card.tick();
  const [next] = openCards();
  sweep(next && isBelowView(next) ? 0 : LINGER_MS);
}, 250);
