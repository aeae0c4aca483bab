// A question with two answers. It keeps its size and its buttons when it ends, so that nothing else takes their place.

import { wasAimed } from "./aim.js";
import { button, clearErrors, el, plain, quieten } from "./page.js";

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
  element = el("article", "card request stack");
  status = el("p", "small status dim");
  /** @type {HTMLButtonElement[]} */
  answers = [];
  /** @type {number | undefined} */
  endedAt;
  /** Whether its last answer came from a pointer, whose user does not mind where the focus is. */
  wasClicked = false;
  #isOpen = true;
  #place = "";

  /**
   * @param {string} label
   * @param {() => unknown} action
   * @param {string} [className]
   */
  addAnswer(label, action, className) {
    /** @param {PointerEvent} click */
    const press = (click) => {
      if (!this.#isOpen) return;
      if (!wasAimed(click)) return this.say("This came under your pointer. Press again.", "warning");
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
    clearErrors(this.element);
  }
}
