// Tells a button that the pointer was moved onto from one that came under a pointer at rest.

/** @type {{x: number, y: number, card?: Element | null} | undefined} Where it was last seen. */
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

/**
 * Whether the pointer may have been inside a button before it moved to `point`.
 * @param {Element} button
 * @param {{x: number, y: number}} point
 */
function wasInside(button, point) {
  // The page is not told of moves in an App's frame, so a pointer may have rested anywhere in one.
  const isOverFrame = [...document.querySelectorAll("iframe")].some((frame) => covers(frame, point));
  if (isOverFrame && pointer?.card !== button.closest(".card")) return true;
  return pointer !== undefined && covers(button, pointer);
}

/** @param {PointerEvent} event */
function followPointer({ target, x, y, pointerType }) {
  if (pointerType === "touch" || !(target instanceof Element)) return;
  const button = target.closest("button");
  // A hand that trembles inside a button has not moved onto it.
  if (button !== aimedAt) aimedAt = button && !wasInside(button, { x, y }) ? button : null;
  pointer = { x, y, card: target.closest(".card") };
}

/**
 * Whether a click was meant for its button. Once the user has been told that one was not, the next is.
 * @param {PointerEvent} click
 */
export function wasAimed(click) {
  if (click.pointerType !== "mouse") return true;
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
