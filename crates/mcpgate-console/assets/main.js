// Signs in, switches views, and feeds them from the console's stream.

import { showApps } from "./apps.js";
import { loadAudit } from "./audit.js";
import { api, byId, Refused, report, stream } from "./page.js";
import { loadServers } from "./servers.js";
import { showWaiting } from "./waiting.js";

const tabs = [...document.querySelectorAll("nav button")].map((tab) => /** @type {HTMLElement} */ (tab));
let isLive = false;
let projects = "";

function refresh() {
  if (!isLive || document.hidden) return;
  if (document.body.dataset.view === "audit") loadAudit().catch(report);
  if (document.body.dataset.view === "servers") loadServers().catch(report);
}

/** @param {HTMLElement} chosen */
function choose(chosen) {
  document.body.dataset.view = chosen.dataset.view;
  sessionStorage.setItem("view", chosen.dataset.view ?? "");
  for (const tab of tabs) tab.ariaCurrent = `${tab === chosen}`;
  refresh();
}

/** @param {boolean} live */
function setLive(live) {
  const isNews = live && !isLive;
  isLive = live;
  document.body.dataset.live = `${live}`;
  if (isNews) refresh();
  Object.assign(byId("status"), {
    textContent: live ? "● Connected" : "● Not connected",
    className: live ? "good" : "bad",
  });
}

async function signIn() {
  const given = location.hash.slice(1);
  if (!given) return;
  history.replaceState(null, "", "/");
  sessionStorage.setItem("secret", given.replace(/^once-/, ""));
  if (given.startsWith("once-")) sessionStorage.setItem("secret", await (await api("enter", {})).text());
}

/** @param {string} line */
function hear(line) {
  const { serial, ...message } = JSON.parse(line);
  if (message.turnedAway) throw new Refused(message.turnedAway);
  if (serial) {
    stream.open.get(serial)?.(message);
    stream.open.delete(serial);
    return;
  }
  if (!isLive || message.fault) report(message.fault);
  if (!isLive || projects !== `${message.projects}`) loadServers().catch(report);
  projects = `${message.projects}`;
  setLive(true);
  showWaiting(message.waiting);
  showApps(message.apps);
}

/** This page is a surface for as long as it reads the stream. */
async function follow() {
  const leaving = new AbortController();
  addEventListener("pagehide", () => leaving.abort(), { once: true });
  stream.page = crypto.randomUUID();
  const reader = (await api(`events/${stream.page}`, undefined, leaving.signal)).body
    ?.pipeThrough(new TextDecoderStream())
    .getReader();
  let rest = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    lines.forEach(hear);
  }
}

for (const tab of tabs) tab.addEventListener("click", () => choose(tab));
addEventListener("keydown", (event) => {
  const tab = tabs[Number(event.key) - 1];
  if (
    tab &&
    !(event.target instanceof HTMLInputElement) &&
    !event.ctrlKey &&
    !event.metaKey &&
    !event.altKey
  ) {
    choose(tab);
    tab.focus();
  }
});
addEventListener("hashchange", () => location.reload());
choose(tabs.find((tab) => tab.dataset.view === sessionStorage.getItem("view")) ?? tabs[0]);
setInterval(refresh, 2000);

for (;;) {
  const failure = await signIn()
    .then(follow)
    .catch((error) => error);
  setLive(false);
  showWaiting([]);
  showApps([]);
  if (failure instanceof Refused) {
    report(failure);
    break;
  }
  report("The console has stopped, so nothing can be answered here. Start it again with `mcpgate console`.");
  await new Promise((resume) => setTimeout(resume, 2000));
}
