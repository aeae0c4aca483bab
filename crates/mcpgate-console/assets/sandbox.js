// The outer frame of an App. It loads the App into an inner frame and passes messages on, both ways.

const RESERVED = "ui/notifications/sandbox-";
const linkScript = document.querySelector("template")?.innerHTML ?? "";
const view = document.createElement("iframe");
// Without `allow-same-origin` each App has an origin of its own, and cannot reach this frame or another App.
view.setAttribute("sandbox", "allow-scripts allow-forms");
view.title = "App";

addEventListener("message", ({ source, data }) => {
  const isReserved = `${data?.method}`.startsWith(RESERVED);
  if (source === parent && data?.method === `${RESERVED}resource-ready` && !view.isConnected) {
    // A `srcdoc` page is never in quirks mode, so a script may come before its doctype.
    view.srcdoc = linkScript + data.params.html.replace(/^\uFEFF/, "");
    document.body.append(view);
  } else if (source === parent && !isReserved) {
    view.contentWindow?.postMessage(data, "*");
  } else if (source && source === view.contentWindow && !isReserved) {
    parent.postMessage(data, "*");
  }
});
// A script that navigates the App's frame cannot be held back, and the browser leaves an error page there.
addEventListener("securitypolicyviolation", () => {
  const notice = document.createElement("p");
  notice.textContent = "This App tried to leave its page, and was stopped. Run its tool again to reopen it.";
  view.style.display = "none";
  document.body.append(notice);
});
parent.postMessage({ jsonrpc: "2.0", method: `${RESERVED}proxy-ready`, params: {} }, "*");
