// Signs in, switches views, and feeds them from the console's stream.

import { pauseApps, showApps } from "./apps.js";
import { loadAudit } from "./audit.js";
import { api, byId, clearErrors, Refused, report, stream } from "./page.js";
import { loadServers, refreshServers } from "./servers.js";
import { signIn } from "./sign-in.js";
import { pauseWaiting, showWaiting } from "./waiting.js";

const STOPPED =
  "The console has stopped, so nothing can be answered here. " +
  "Run `mcpgate console` if it is not running yet, and open the new URL that it prints.";
const RESTARTED =
  "The console was started again, and has a new secret. Open the new URL that `mcpgate console` printed.";

/** The console knows this page, but has no room for it. */
class TurnedAway extends Refused {}

const tabs = [...document.querySelectorAll("nav button")].map((tab) => /** @type {HTMLElement} */ (tab));
let isLive = false;
let hasStopped = false;
let served = "";
/** @type {{gateways?: unknown, servers?: unknown}} What is wrong while the page is connected, by where it was found. */
let faults = {};

/** @param {typeof faults} found */
function showFaults(found) {
  faults = { ...faults, ...found };
  if (isLive) report(faults.gateways ?? faults.servers);
}

/** @param {Promise<void>} loading */
const watchServers = (loading) =>
  loading.then(
    () => faults.servers && showFaults({ servers: null }),
    (error) => showFaults({ servers: error }),
  );

function refresh() {
  if (!isLive || document.hidden) return;
  if (document.body.dataset.view === "audit") loadAudit().catch(report);
  watchServers(faults.servers ? loadServers() : refreshServers());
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
  if (isNews) {
    faults = {};
    clearErrors(document);
    refresh();
  }
  Object.assign(byId("status"), {
    textContent: live ? "● Connected" : "● Not connected",
    className: live ? "good" : "bad",
  });
}

/** @param {string} line */
function hear(line) {
  const { serial, ...message } = JSON.parse(line);
  if (message.turnedAway) throw new TurnedAway(message.turnedAway);
  if (serial) {
    stream.open.get(serial)?.(message);
    stream.open.delete(serial);
    return;
  }
  const nowServed = JSON.stringify([message.projects, message.serverStates]);
  if (!isLive || served !== nowServed) watchServers(loadServers());
  served = nowServed;
  setLive(true);
  showFaults({ gateways: message.fault });
  showApps(message.apps, message.endedApps);
  showWaiting(message.waiting, message.ended);
}

/**
 * This page is a surface for as long as it reads the stream.
 * @param {AbortController} leaving
 */
async function follow(leaving) {
  addEventListener("pagehide", () => leaving.abort(), { signal: leaving.signal });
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
    !document.activeElement?.matches("input, select") &&
    !event.ctrlKey &&
    !event.metaKey &&
    !event.altKey
  ) {
    choose(tab);
    tab.focus();
  }
});
// A tab that works is not loaded again for a link, since that would start its Apps over.
addEventListener("hashchange", () => (isLive ? signIn().catch(report) : location.reload()));
choose(tabs.find((tab) => tab.dataset.view === sessionStorage.getItem("view")) ?? tabs[0]);
setInterval(refresh, 2000);
document.addEventListener("visibilitychange", refresh);

for (;;) {
  const leaving = new AbortController();
  const failure = await signIn()
    .then(() => follow(leaving))
    .catch((error) => error);
  // A stream that nothing reads would keep calls waiting for this page.
  leaving.abort();
  setLive(false);
  pauseApps();
  pauseWaiting();
  if (failure instanceof Refused) {
    report(hasStopped && !(failure instanceof TurnedAway) ? RESTARTED : failure);
    break;
  }
  hasStopped = true;
  report(STOPPED);
  await new Promise((resume) => setTimeout(resume, 2000));
}
