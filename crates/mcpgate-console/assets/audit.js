// The audit log, searched by the console and shown a page at a time.

import { api, button, byId, el, pill, plain } from "./page.js";

/** @typedef {{file: string, offset: number}} Position */
/** @typedef {{position: Position, time: string, decider: string, entry: Record<string, unknown>}} Row */
/** @typedef {{rows: Row[], newest: Position | null}} Found */

/** The console sends one row more than this, which is where the next page starts. */
const PAGE_ROWS = 100;
const TYPING_PAUSE_MS = 300;
const COLUMNS = ["Time", "Outcome", "What", "Source", "Decided by", "Project"];

const form = byId("audit-filter");
const inputs = [...form.querySelectorAll("input")];

/** @type {Found | null} */
let shown = null;
/** @type {Position[]} Where each page on the way to this one starts. With none, the view follows the log. */
let starts = [];
/** @type {AbortController | null} The search whose answer is awaited. */
let searching = null;
let typingTimer = 0;
let hasNames = false;

/** @returns {Record<string, string>} */
const typedFilter = () =>
  Object.fromEntries(inputs.map((input) => [input.name, input.value.trim()]).filter(([, value]) => value));
let filter = typedFilter();

const newest = button("Newest", () => showPage([]));
const newer = button("Newer", () => showPage(starts.slice(0, -1)));
const older = button("Older", () => {
  if (!shown) return;
  const way = starts.length ? starts : [shown.rows[0].position];
  return showPage([...way, shown.rows[PAGE_ROWS].position]);
});

/** @param {Row} row */
function tableRow({ entry, time, decider }) {
  const text = (/** @type {string} */ key) => `${entry[key] ?? ""}`;
  const on = text("tool") && text("server") && el("span", "dim", " on ");
  const cells = [
    el("td", "dim", time),
    el("td", "", pill(text("outcome"))),
    el("td", "", text("tool"), on, text("server")),
    ...[text("source"), decider, text("project")].map((words) => el("td", "dim", words)),
  ];
  for (const [index, cell] of cells.entries()) cell.dataset.column = COLUMNS[index];
  return el("tr", "", ...cells);
}

/** @param {Row[]} rows */
function summary(rows) {
  if (!rows.length) return "";
  if (!starts.length && rows.length <= PAGE_ROWS)
    return rows.length === 1 ? "1 entry" : `${rows.length} entries`;
  const skipped = Math.max(starts.length - 1, 0) * PAGE_ROWS;
  const range = `Entries ${skipped + 1} to ${skipped + Math.min(rows.length, PAGE_ROWS)}`;
  return starts.length ? `${range}. New ones are under Newest.` : range;
}

/** @param {unknown} [error] Shown in place of the rows, which would not be those that were asked for. */
function draw(error) {
  const rows = shown?.rows ?? [];
  const head = el("tr", "", ...COLUMNS.map((title) => el("th", "", title)));
  const body = el("tbody", "", ...rows.slice(0, PAGE_ROWS).map(tableRow));
  byId("audit-list").replaceChildren(...(rows.length ? [el("table", "", el("thead", "", head), body)] : []));
  byId("audit-summary").textContent = summary(rows);
  byId("audit-error").hidden = !error;
  const message = error instanceof Error ? plain(error.message) : "";
  // A screen reader would read the alert out again at each try.
  if (byId("audit-error").textContent !== message) byId("audit-error").textContent = message;
  const isFiltered = Object.keys(filter).length > 0;
  byId("audit-empty").hidden = !shown || rows.length > 0 || isFiltered;
  byId("audit-unmatched").hidden = !shown || rows.length > 0 || !isFiltered;
  newest.ariaDisabled = `${starts.length === 0}`;
  newer.ariaDisabled = `${starts.length < 2}`;
  older.ariaDisabled = `${rows.length <= PAGE_ROWS}`;
}

/**
 * Searches with the filter. This withdraws any earlier search, whose answer could otherwise come later.
 * @param {{from?: Position, after?: Position}} part
 * @returns {Promise<Found | Error | null>} Null if it was withdrawn.
 */
async function search(part) {
  searching?.abort();
  const own = new AbortController();
  searching = own;
  const answer = await api("audit/search", { ...filter, ...part }, own.signal)
    .then((response) => response.json())
    .catch((error) => error);
  if (own.signal.aborted) return null;
  searching = null;
  return answer;
}

/** @param {Position[]} way */
async function showPage(way) {
  byId("audit-list").ariaBusy = "true";
  const answer = await search({ from: way.at(-1) });
  if (!answer) return;
  starts = way;
  shown = answer instanceof Error ? null : answer;
  draw(shown ? undefined : answer);
  byId("audit-list").ariaBusy = null;
}

/** Adds what has been written since the last look, unless the user has turned a page. */
export async function loadAudit() {
  if (searching || starts.length) return;
  if (!shown?.newest) return showPage([]);
  const { rows, newest: after } = shown;
  const answer = await search({ after });
  if (answer instanceof Error) return showPage([]);
  if (!answer?.newest) return;
  hasNames = false;
  shown = { rows: [...answer.rows, ...rows].slice(0, PAGE_ROWS + 1), newest: answer.newest };
  if (answer.rows.length) draw();
}

function applyFilter() {
  clearTimeout(typingTimer);
  filter = typedFilter();
  return showPage([]);
}

async function suggestNames() {
  if (hasNames) return;
  hasNames = true;
  /** @type {Record<string, string[]>} */
  const byField = await (await api("audit/names")).json();
  for (const [field, names] of Object.entries(byField))
    byId(`audit-${field}s`).replaceChildren(...names.map((name) => new Option(plain(name), name)));
}

byId("audit-pages").append(
  button(
    "Clear the filter",
    () => {
      for (const input of inputs) input.value = "";
      return applyFilter();
    },
    "quiet",
  ),
  el("div", "row", newest, newer, older),
);
// Unlike an answer, a turn of the page is meant each time that it is pressed.
for (const turn of [newer, older]) turn.addEventListener("click", ({ detail }) => detail > 1 && turn.click());
form.addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = window.setTimeout(applyFilter, TYPING_PAUSE_MS);
});
form.addEventListener("focusin", () =>
  // The search itself says why the log cannot be read.
  suggestNames().catch(() => {
    hasNames = false;
  }),
);
draw();
