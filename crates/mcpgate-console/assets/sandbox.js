// The outer frame of an App. It loads the App into an inner frame and passes messages on, both ways.

const RESERVED = "ui/notifications/sandbox-";
const view = document.createElement("iframe");
// Without `allow-same-origin` each App has an origin of its own, and cannot reach this frame or another App.
view.setAttribute("sandbox", "allow-scripts allow-forms");
view.title = "App";

addEventListener("message", ({ source, data }) => {
  const isReserved = `${data?.method}`.startsWith(RESERVED);
  if (source === parent && data?.method === `${RESERVED}resource-ready` && !view.isConnected) {
    view.srcdoc = data.params.html;
    document.body.append(view);
  } else if (source === parent && !isReserved) {
    view.contentWindow?.postMessage(data, "*");
  } else if (source && source === view.contentWindow && !isReserved) {
    parent.postMessage(data, "*");
  }
});
parent.postMessage({ jsonrpc: "2.0", method: `${RESERVED}proxy-ready`, params: {} }, "*");
