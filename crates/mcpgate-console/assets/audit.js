// The audit trail.

import { api, byId, el, pill } from "./page.js";

/** @type {Record<string, string | null>[]} */
let entries = [];
let loaded = "";
const filter = /** @type {HTMLInputElement} */ (byId("audit-filter"));

function draw() {
  const words = filter.value.toLowerCase().split(" ");
  const matching = entries.filter((entry) =>
    words.every((word) => Object.values(entry).join(" ").toLowerCase().includes(word)),
  );
  const rows = matching.map((entry) =>
    el(
      "tr",
      "",
      el(
        "td",
        "dim",
        new Date(entry.time ?? "").toLocaleString(undefined, { dateStyle: "short", timeStyle: "medium" }),
      ),
      el("td", "", pill(entry.outcome ?? "")),
      el("td", "", entry.tool, entry.tool && el("span", "dim", " on "), entry.server),
      ...[entry.source, entry.decidedBy, entry.project].map((text) => el("td", "dim", text)),
    ),
  );
  const head = el(
    "tr",
    "",
    ...["Time", "Outcome", "What", "Source", "Decided by", "Project"].map((title) => el("th", "", title)),
  );
  byId("audit-list").replaceChildren(
    ...(rows.length ? [el("table", "", el("thead", "", head), el("tbody", "", ...rows))] : []),
  );
}

export async function loadAudit() {
  const text = await (await api("audit")).text();
  if (text === loaded) return;
  [loaded, entries] = [text, JSON.parse(text)];
  draw();
}

filter.addEventListener("input", draw);
