// Keeps the focus in sight: never under the header, and never on the body because its element went.

/** @type {HTMLElement[]} The focused element, and then its ancestors. */
let focused = [];

function remember() {
  focused = [];
  for (let each = document.activeElement; each && each !== document.body; each = each.parentElement)
    if (each instanceof HTMLElement) focused.push(each);
}

/** Moves a lost focus to what held its element, and never to a button. */
function rescue() {
  const [element, ...holders] = focused;
  if (!element || element.checkVisibility()) return;
  if (document.activeElement !== element && document.activeElement !== document.body) return;
  const holder = holders.find((each) => each.checkVisibility());
  if (!holder) return;
  if (!holder.hasAttribute("tabindex")) holder.tabIndex = -1;
  holder.focus({ preventScroll: true });
  remember();
}

addEventListener("focusin", remember);
// The window loses the focus when an App's frame takes it.
addEventListener("blur", remember);
new MutationObserver(rescue).observe(document.body, { subtree: true, childList: true, attributes: true });

const header = /** @type {HTMLElement} */ (document.querySelector("header"));
new ResizeObserver(() =>
  document.documentElement.style.setProperty("--header-height", `${header.offsetHeight}px`),
).observe(header);
