// Runs in an App's frame before the App does. A `srcdoc` page resolves links against the outer frame's
// address, so following any link, even `#x`, would replace the App with the CSP's error page.
// This is a convenience and no guard: an App that gets around it meets the CSP.

(() => {
  const ID_PREFIX = "mcpgate-link-";
  const outerOrigin = new URL(document.baseURI).origin;
  let linksAsked = 0;

  /** @param {string} fragment */
  function goToAnchor(fragment) {
    location.assign(`about:srcdoc${fragment}`);
    // A browser scrolls only this frame to an anchor, and the frame may be taller than the window.
    document.querySelector(":target")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} href */
  function askToOpen(href) {
    const resolved = URL.parse(href, document.baseURI);
    // A relative link leads nowhere, so it goes as written, for the console to refuse.
    const url = resolved && resolved.origin !== outerOrigin ? resolved.href : href;
    linksAsked += 1;
    const id = `${ID_PREFIX}${linksAsked}`;
    parent.postMessage({ jsonrpc: "2.0", id, method: "ui/open-link", params: { url } }, "*");
  }

  /** @param {Event} click */
  function followLink(click) {
    if (click instanceof MouseEvent && click.button > 1) return;
    const link = click.composedPath().find((node) => node instanceof Element && node.matches(":any-link"));
    if (!(link instanceof Element) || click.defaultPrevented) return;
    const href = (link.getAttribute("href") ?? link.getAttribute("xlink:href") ?? "").trim();
    if (URL.parse(href)?.protocol === "javascript:") return;
    click.preventDefault();
    if (href === "" || href.startsWith("#")) goToAnchor(href || "#");
    else askToOpen(href);
  }

  /**
   * The CSP stops a form with an action, but one without would start the App over.
   * @param {Event} submit
   */
  function stayOnPage(submit) {
    const { submitter, target } = /** @type {SubmitEvent & {target: Element}} */ (submit);
    const method = submitter?.getAttribute("formmethod") ?? target.getAttribute("method");
    if (method?.toLowerCase() !== "dialog") submit.preventDefault();
  }

  /**
   * Acts after the App's own listeners, which may handle the event, wherever they stop it.
   * @param {string} type
   * @param {(event: Event) => void} act
   */
  function listenLast(type, act) {
    /** @param {Event} started */
    const joinPath = (started) => {
      const dispatch = new AbortController();
      /** @param {Event} event */
      const actIfLast = (event) => {
        if (event === started && (event.cancelBubble || event.currentTarget === window)) act(event);
      };
      for (const node of started.composedPath())
        node.addEventListener(type, actIfLast, { signal: dispatch.signal });
      setTimeout(() => dispatch.abort());
    };
    addEventListener(type, joinPath, true);
  }

  listenLast("click", followLink);
  listenLast("auxclick", followLink);
  listenLast("submit", stayOnPage);
  // The sandbox would block a new window without a word.
  window.open = (url) => {
    askToOpen(`${url ?? "about:blank"}`);
    return null;
  };
  // The App did not send these requests, and its SDK would report their replies as errors.
  addEventListener("message", (event) => {
    if (`${event.data?.id}`.startsWith(ID_PREFIX)) event.stopImmediatePropagation();
  });
  document.currentScript?.remove();
})();
