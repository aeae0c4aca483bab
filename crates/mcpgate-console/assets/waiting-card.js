// A question with two answers. It keeps its size and its buttons when it ends, so that nothing else takes their place.

import { wasAimed } from "./aim.js";
import { button, el, plain, quieten, setText } from "./page.js";

/**
 * A text that changes when an element appears or moves, but not when it is scrolled.
 * @param {Element | null} element
 * @returns {string}
 */
function placeInPage(element) {
  if (!(element instanceof HTMLElement)) return "";
  return `${element.offsetLeft},${element.offsetTop} ${placeInPage(element.offsetParent)}`;
}

export class WaitingCard {
  /** A click on its text gives it the focus, so that Tab goes on from there even after it has ended. */
  element = Object.assign(el("article", "card request stack"), { tabIndex: -1 });
  status = el("p", "small status dim");
  /** What the question is about. */
  detail = Object.assign(el("pre", ""), { tabIndex: 0 });
  #scrollHint = el("p", "small warning scroll-hint");
  /** @type {HTMLButtonElement[]} */
  answers = [];
  /** @type {number | undefined} */
  endedAt;
  /** Whether it was last used with a pointer, whose user does not mind where the focus is. */
  wasClicked = false;
  #isOpen = true;
  #place = "";

  constructor() {
    this.element.addEventListener("keydown", () => {
      this.wasClicked = false;
    });
  }

  /**
   * @param {string} label
   * @param {() => unknown} action
   * @param {string} [className]
   */
  addAnswer(label, action, className) {
    /** @param {PointerEvent} click */
    const press = (click) => {
      if (!this.#isOpen) return;
      if (!wasAimed(click)) return this.say("It came under your pointer. Press again.", "warning");
      this.wasClicked = click.detail > 0;
      return action();
    };
    this.answers.push(button(label, press, className));
  }

  /**
   * @param {string} text
   * @param {"dim" | "good" | "warning" | "bad"} tone
   */
  say(text, tone) {
    this.status.className = `small status ${tone}`;
    this.status.textContent = plain(text);
    this.status.title = plain(text);
  }

  /** @param {boolean} isOpen Whether it can be answered. */
  setOpen(isOpen) {
    if (isOpen === this.#isOpen) return;
    this.#isOpen = isOpen;
    if (isOpen) this.quieten();
    // They are not `disabled`, which would take the focus from them and let Tab reach the next card sooner.
    else quieten(this.answers, Number.POSITIVE_INFINITY);
  }

  quieten() {
    if (this.#isOpen) quieten(this.answers);
  }

  /** @param {HTMLElement} [note] What stands beside the buttons. */
  answersRow(note) {
    return el("div", "row answers", el("div", "grow", this.status, this.#scrollHint), note, ...this.answers);
  }

  /** Says if a part of the detail is out of sight, which a scroll bar that hides itself does not. */
  checkOverflow() {
    const overflows = this.detail.scrollHeight > this.detail.clientHeight;
    setText(this.#scrollHint, overflows ? "Scroll to see all of it." : "");
  }

  /** Quietens its buttons if they have appeared or moved. Scrolling is the user's own doing, and does not count. */
  checkPlace() {
    const place = placeInPage(this.answers[0]);
    if (place !== this.#place) this.quieten();
    this.#place = place;
  }

  end() {
    this.endedAt ??= performance.now();
    this.setOpen(false);
    this.element.classList.replace("request", "ended");
  }
}
