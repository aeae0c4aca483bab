// The row of a server or a workspace. It outlasts redraws, with its open review and what was last done in it.

import { button, clearErrors, el, pill } from "./page.js";

/**
 * @typedef {{tone: string, text: string}} Line
 * @typedef {object} Subject
 * @property {object} identity Names it in a request.
 * @property {string} name
 * @property {string} scope
 * @property {string} target
 * @property {string[]} states
 * @property {string[]} remarks
 * @property {boolean} waits
 * @property {string} decided Differs whenever an open review would offer other decisions.
 * @property {(row: SubjectRow) => Promise<HTMLElement>} review
 */

const TARGET_LENGTH = 160;

/**
 * What wraps stays indented, so that a long line's rest cannot pass for a heading.
 * @param {Line} line
 */
function lineElement({ tone, text }) {
  const element = el("span", tone, `${text}\n`);
  element.style.setProperty("--indent", `${text.length - text.trimStart().length + 2}ch`);
  return element;
}

/** @param {Line[]} lines */
export const lineBlock = (lines) => el("pre", "", ...lines.map(lineElement));

/** @param {Subject} subject */
function heading({ name, scope, target, states, remarks }) {
  const shortTarget = target.length > TARGET_LENGTH ? `${target.slice(0, TARGET_LENGTH)}…` : target;
  return [
    el("div", "row", el("strong", "", name), ...states.map(pill), el("span", "small dim", scope)),
    el("p", "", el("code", "dim", shortTarget)),
    ...remarks.map((remark) => el("p", "small", remark)),
  ];
}

/**
 * The second press of a double click lands where the review was, and would take the focus from the row.
 * @param {MouseEvent} press
 */
function keepFocusInDoubleClick(press) {
  if (press.detail > 1) press.preventDefault();
}

export class SubjectRow {
  /** @type {Subject | undefined} */
  #subject;
  /** @type {HTMLElement | undefined} */
  #review;
  #isActing = false;
  #reload;
  #heading = el("div", "grow");
  #outcome = Object.assign(el("div", "outcome small"), { role: "status" });
  #toggle = button("", () => {
    this.tell([]);
    return this.#review ? this.#close() : this.open();
  });
  element = el("div", "server stack", el("div", "row", this.#heading, this.#toggle), this.#outcome);

  /** @param {() => Promise<void>} reload Reads the list again, which updates this row. */
  constructor(reload) {
    this.#reload = reload;
  }

  /** @param {Subject} subject */
  update(subject) {
    const earlier = this.#subject;
    this.#subject = subject;
    if (earlier && earlier.decided !== subject.decided && !this.#isActing) {
      clearErrors(this.element);
      const text = "It changed while this was open. Open it again to see how it is now.";
      this.tell(this.#review ? [{ tone: "warning", text }] : []);
      this.#close();
    }
    if (JSON.stringify(earlier) !== JSON.stringify(subject))
      this.#heading.replaceChildren(...heading(subject));
    this.#labelToggle();
  }

  #labelToggle() {
    const isOpen = this.#review !== undefined;
    const waits = this.#subject?.waits;
    this.#toggle.ariaExpanded = `${isOpen}`;
    this.#toggle.textContent = isOpen ? "Hide" : waits ? "Review" : "Details";
    this.#toggle.className = waits && !isOpen ? "primary" : "";
  }

  #close() {
    if (this.#review?.contains(document.activeElement)) this.#toggle.focus();
    this.#review?.remove();
    this.#review = undefined;
    this.#labelToggle();
  }

  async open() {
    const review = await this.#subject?.review(this);
    this.#close();
    this.#review = review;
    if (review) this.element.append(review);
    this.#labelToggle();
  }

  /** @param {Line[]} lines What was done, or is being done. */
  tell(lines) {
    this.#outcome.replaceChildren(...lines.map(({ tone, text }) => el("p", tone, text)));
  }

  /**
   * Closes the review, whose offer is spent either way, and tells what `work` gives.
   * @param {string} meanwhile
   * @param {() => Promise<Line[]>} work
   */
  async act(meanwhile, work) {
    this.#isActing = true;
    this.#toggle.ariaDisabled = "true";
    this.#close();
    addEventListener("mousedown", keepFocusInDoubleClick, { once: true });
    this.tell([{ tone: "dim", text: meanwhile }]);
    // A long review may have had the row's top out of view.
    this.element.scrollIntoView({ block: "nearest" });
    /** @type {Line[]} */
    let outcome = [];
    try {
      outcome = await work();
    } finally {
      // The page reports a console that has stopped, and the outcome must not be lost to that.
      await this.#reload().catch(() => {});
      this.tell(outcome);
      this.#isActing = false;
      this.#toggle.ariaDisabled = null;
    }
  }
}
