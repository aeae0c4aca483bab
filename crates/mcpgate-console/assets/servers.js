// Servers and workspaces by project, the badge that counts their reviews, and the notice of a broken policy.

import { api, byId, el, setCount } from "./page.js";
import { serverSubject, workspaceSubject } from "./server-review.js";
import { SubjectRow } from "./server-row.js";

/**
 * @typedef {{state: string, detail: string, remedy: string | null}} ServerState
 * @typedef {{read: string[], write: string[], socket: string[], net: string[], onlyNet: boolean}} Grants
 * @typedef {{confined: string, grants: Grants, toolsPinned: boolean, lock: {package: string, version: string} | null}} Terms
 * @typedef {ServerState & {
 *   name: string, scope: string, file: string, target: string, transport: string | null,
 *   requiresApproval: boolean, awaitsReview: boolean, approved: boolean, approvedStrictly: boolean,
 *   neutralFolder: string | null, toolChanges: {digest: string} | null, failure: {cause: string} | null,
 *   banned: {file: string} | null,
 *   inGateways: ServerState[], terms?: Terms, summary?: string | null, locksPackage?: boolean,
 * }} Server
 * @typedef {{state: string, detail: string, items: {file: string}[]}} Workspace
 * @typedef {{detail: string, remedy: string}} Problem
 * @typedef {{
 *   project: string | null, running: boolean, servers: Server[], workspace: Workspace,
 *   blockingConfig: Problem[], unreadableLayers: Problem[], policyFault: string | null,
 * }} Project
 */

/** Outside the Servers view, reading every project's files takes about this share of the time. */
const BACKGROUND_SHARE = 0.05;
/** One slow answer does not leave the badge stale for longer than this. */
const LONGEST_PAUSE_MS = 20_000;

/** @type {Map<string, SubjectRow>} */
let rows = new Map();
let drawn = "";
let lastAsked = 0;
let lastAnswered = 0;
let nextBackgroundLoad = 0;

/** @param {Project} project */
function subjectsOf(project) {
  const workspace = workspaceSubject(project);
  return [
    ...project.servers.map((server) => serverSubject(project, server)),
    ...(workspace ? [workspace] : []),
  ];
}

/**
 * @param {Project} project
 * @param {HTMLElement[]} rowElements
 */
function projectCard(project, rowElements) {
  const faults = [
    ...project.blockingConfig.map(({ detail, remedy }) => `Every tool call is blocked: ${detail}; ${remedy}`),
    ...project.unreadableLayers.map(({ detail, remedy }) => `${detail}; ${remedy}`),
  ];
  if (faults.length + rowElements.length === 0) return [];
  const title = el(
    "div",
    "row",
    el("h2", "grow", project.project ?? "Your own servers"),
    project.running && el("span", "pill good", "gateway running"),
  );
  const notices = faults.map((fault) => el("p", "notice small bad", fault));
  return [el("article", "card stack", title, ...notices, ...rowElements)];
}

/** @param {Project[]} projects */
function showPolicyFault(projects) {
  const fault = projects.find((project) => project.policyFault)?.policyFault;
  const notice = byId("policy-fault");
  const message = el(
    "span",
    "",
    el("strong", "", "Every tool call is refused, because the policy cannot be used."),
    `\n${fault}\nMend that file, and check it with `,
    el("code", "", "mcpgate doctor"),
    ".",
  );
  notice.hidden = !fault;
  // A screen reader announces an alert each time that it is written.
  if (fault && notice.textContent !== message.textContent) notice.replaceChildren(message);
}

/** @param {Project[]} projects */
function draw(projects) {
  const focused = document.activeElement;
  const earlierRows = rows;
  rows = new Map();
  let reviews = 0;
  const cards = projects.flatMap((project) => {
    const elements = subjectsOf(project).map((subject) => {
      const identity = JSON.stringify(subject.identity);
      // One file can give a name a row for each of two clients.
      const key = rows.has(identity) ? `${identity}${rows.size}` : identity;
      const row = earlierRows.get(key) ?? new SubjectRow(loadServers);
      rows.set(key, row);
      row.update(subject);
      if (subject.waits) reviews += 1;
      return row.element;
    });
    return projectCard(project, elements);
  });
  byId("servers-list").replaceChildren(...cards);
  if (focused instanceof HTMLElement && focused !== document.activeElement)
    focused.focus({ preventScroll: true });
  setCount("servers", reviews);
  showPolicyFault(projects);
}

export async function loadServers() {
  const serial = ++lastAsked;
  const start = performance.now();
  try {
    const text = await (await api("servers")).text();
    if (serial < lastAnswered || text === drawn) return;
    drawn = text;
    draw(JSON.parse(text));
  } finally {
    lastAnswered = Math.max(lastAnswered, serial);
    nextBackgroundLoad = start + Math.min((performance.now() - start) / BACKGROUND_SHARE, LONGEST_PAUSE_MS);
  }
}

/** Keeps the list, the badge and the policy's notice up to date, in whichever view. */
export async function refreshServers() {
  const isDue = document.body.dataset.view === "servers" || performance.now() >= nextBackgroundLoad;
  if (isDue && lastAnswered === lastAsked) await loadServers();
}
