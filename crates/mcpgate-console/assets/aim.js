// Tells a button that the pointer was moved onto from one that came under a pointer at rest.

/** @type {{x: number, y: number} | undefined} */
let pointer;
/** @type {Element | null} */
let aimedAt = null;

/**
 * @param {Element} element
 * @param {{x: number, y: number}} point
 */
function covers(element, { x, y }) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  return left < x && x < right && top < y && y < bottom;
}

/** @param {PointerEvent} event */
function followPointer({ target, x, y, pointerType }) {
  if (pointerType === "touch") return;
  const button = target instanceof Element ? target.closest("button") : null;
  // A hand that trembles inside a button has not moved onto it.
  if (button !== aimedAt) aimedAt = button && !(pointer && covers(button, pointer)) ? button : null;
  pointer = { x, y };
}

/**
 * Whether a click was meant for its button. Once the user has been told that one was not, the next is.
 * @param {PointerEvent} click
 */
export function wasAimed(click) {
  if (click.pointerType !== "mouse" || !pointer) return true;
  const isAimed = click.currentTarget === aimedAt;
  aimedAt = /** @type {Element} */ (click.currentTarget);
  return isAimed;
}

/**
 * Makes the user aim again at buttons that now stand for something else.
 * @param {Element} within
 */
export function forgetAim(within) {
  if (within.contains(aimedAt)) aimedAt = null;
}

addEventListener("pointermove", followPointer, { capture: true });
