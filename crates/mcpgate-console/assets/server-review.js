// What the row of a server or a workspace says, and the decisions in its review.

import { api, button, el } from "./page.js";
import { lineBlock } from "./server-row.js";
import { termsControls } from "./server-terms.js";

/**
 * @import {Line, Subject, SubjectRow} from "./server-row.js"
 * @import {Project, Server, ServerState} from "./servers.js"
 * @typedef {{
 *   lines: Line[], review: string | null, confined: boolean, canConfine: boolean, strictOnly: boolean,
 *   details: Line[], tools: {lines: Line[], digest: string} | null,
 * }} Preview
 */

/**
 * The states that follow from a process's variables, in which a gateway and the console can differ.
 * @param {ServerState} server
 */
const dependsOnVariables = ({ state }) => /^(ready|invalid|needs-.*)$/.test(state);

/**
 * The states in the gateways that serve it, or else in the console.
 * @param {Server} server
 * @returns {ServerState[]}
 */
function statesOf(server) {
  const served = dependsOnVariables(server) ? server.inGateways.filter(dependsOnVariables) : [];
  const distinct = new Map(served.map((each) => [each.state, each.state === server.state ? server : each]));
  return distinct.size > 0 ? [...distinct.values()] : [server];
}

/** @param {string} text */
const done = (text) => [{ tone: "good", text }];

/**
 * Reset and Reject, where they would change something.
 * @param {SubjectRow} row
 * @param {{route: string, identity: object, state: string}} subject
 */
function withdrawals(row, { route, identity, state }) {
  /** @type {(decision: string, outcome: string) => () => Promise<void>} */
  const decide = (decision, outcome) => () =>
    row.act("Recording…", async () => {
      await api(route, { ...identity, decision });
      return [{ tone: "dim", text: outcome }];
    });
  return [
    !["pending-approval", "inert"].includes(state) &&
      button("Reset", decide("reset", "Forgot the decision.")),
    state !== "rejected" &&
      button("Reject", decide("reject", "It stays refused through edits, until you approve it.")),
  ];
}

/**
 * @param {SubjectRow} row
 * @param {object} request The row's identity, and the terms that were shown.
 * @param {string} review
 */
function approve(row, request, review) {
  return row.act("Recording…", async () => {
    await api("decide", { ...request, decision: { approve: review } });
    row.tell([{ tone: "dim", text: "Approved. If it names a package, that is being locked and installed…" }]);
    const { lines } = await api("lock", request).then(
      (response) => response.json(),
      (error) => ({
        lines: [{ tone: "warning", text: `Its first start locks its package: ${error.message}` }],
      }),
    );
    return [...done("Approved."), ...lines];
  });
}

/**
 * The preview of an approval, on the terms that a terminal would offer or on the others.
 * @param {SubjectRow} row
 * @param {Server} server
 * @param {object} identity
 * @param {Preview} first
 */
function approvalOffer(row, server, identity, first) {
  const element = el("div", "stack");
  /** @type {(preview: Preview, request: object) => HTMLElement | false} */
  const show = ({ lines, review, confined, canConfine, strictOnly }, request) => {
    const isUnconfined = canConfine && !confined;
    const otherTerms =
      canConfine &&
      !strictOnly &&
      button(confined ? "Show unconfined terms" : "Show confined terms", async () => {
        const other = { ...identity, confined: !confined, unconfined: confined };
        const next = show(await (await api("preview", other)).json(), other);
        if (next) next.focus();
      });
    const caution = confined
      ? "It will be confined as shown above."
      : server.transport === "stdio" || canConfine
        ? "It will run with all your rights."
        : "It runs elsewhere, so only its tools are pinned.";
    element.replaceChildren(
      lineBlock(lines),
      el(
        "div",
        "row",
        el("span", `grow small ${isUnconfined ? "bad" : "dim"}`, caution),
        otherTerms,
        ...withdrawals(row, { route: "decide", identity, state: server.state }),
        review &&
          button(
            isUnconfined ? "Approve unconfined" : "Approve",
            () => approve(row, request, review),
            "primary",
          ),
      ),
    );
    return otherTerms;
  };
  show(first, identity);
  return element;
}

/**
 * @param {SubjectRow} row
 * @param {object} identity
 * @param {{lines: Line[], digest: string}} tools
 */
function toolChanges(row, identity, { lines, digest }) {
  const accept = () =>
    row.act("Recording…", async () => {
      await api("decide", { ...identity, acceptTools: digest });
      return done("Accepted. Running clients get its tools now.");
    });
  const caution = el("span", "grow small dim", "A model obeys what a tool's description says.");
  return el(
    "div",
    "stack",
    lineBlock(lines),
    el("div", "row", caution, button("Accept changes", accept, "primary")),
  );
}

/**
 * @param {SubjectRow} row
 * @param {Server} server
 * @param {object} identity
 */
async function serverReview(row, server, identity) {
  /** @type {Preview} */
  const preview = await (await api("preview", identity)).json();
  if (server.banned) return lineBlock(preview.details);
  const tools = preview.tools && toolChanges(row, identity, preview.tools);
  if (server.requiresApproval && (server.awaitsReview || !server.approvedStrictly)) {
    const loose = "Its approval has no terms, so it runs with all your rights. This one would replace it.";
    const note = server.approved && !server.approvedStrictly && el("p", "notice small warning", loose);
    return el("div", "stack", tools, note, approvalOffer(row, server, identity, preview));
  }
  const differs = "The text below is as the console sees it. The gateway was started with other variables.";
  return el(
    "div",
    "stack",
    tools,
    !statesOf(server).includes(server) && el("p", "notice small dim", differs),
    lineBlock(preview.details),
    termsControls(row, server, identity),
    server.requiresApproval &&
      el(
        "div",
        "row",
        el("span", "grow"),
        ...withdrawals(row, { route: "decide", identity, state: server.state }),
      ),
  );
}

/** @param {Server} server */
function termsRemark({ approved, approvedStrictly, summary, terms }) {
  const lock = terms?.lock && `locked to ${terms.lock.package} ${terms.lock.version}`;
  return [approved && !approvedStrictly && "approved without terms", summary, lock]
    .filter(Boolean)
    .join(", ");
}

/**
 * @param {Project} project
 * @param {Server} server
 * @returns {Subject}
 */
export function serverSubject({ project }, server) {
  const { name, scope, file, target, toolChanges, failure } = server;
  const identity = { project, name, scope, file };
  const states = statesOf(server);
  const waits = server.awaitsReview || toolChanges !== null;
  const isDecidedHere = waits || (server.state === "rejected" && !server.banned);
  const details = states
    .filter(({ detail }) => detail !== "ready")
    .map(({ detail, remedy }) => (remedy && !isDecidedHere ? `${detail}; ${remedy}` : detail));
  return {
    identity,
    name,
    scope,
    target,
    states: [
      ...states.map(({ state }) => (server.banned ? "banned" : state)),
      toolChanges ? "tools-changed" : "",
      failure ? "failed" : "",
    ].filter(Boolean),
    remarks: [...details, failure ? `It failed to start: ${failure.cause}` : "", termsRemark(server)].filter(
      Boolean,
    ),
    waits,
    decided: JSON.stringify([server.state, server.awaitsReview, server.terms, toolChanges?.digest]),
    review: (row) => serverReview(row, server, identity),
  };
}

/**
 * @param {SubjectRow} row
 * @param {{route: string, identity: object, state: string}} subject
 * @param {boolean} offersApproval
 */
async function workspaceReview(row, subject, offersApproval) {
  /** @type {{lines: Line[], review: string | null}} */
  const { lines, review } = await (await api("workspace/preview", subject.identity)).json();
  const approveWorkspace = () =>
    row.act("Recording…", async () => {
      await api(subject.route, { ...subject.identity, decision: { approve: review } });
      return done("Approved.");
    });
  const decisions = el(
    "div",
    "row",
    el("span", "grow small dim", "What you approve here runs with your rights."),
    ...withdrawals(row, subject),
    review && offersApproval && button("Approve", approveWorkspace, "primary"),
  );
  return el("div", "stack", lineBlock(lines), decisions);
}

/**
 * A workspace that is inert matters only to the user's own servers, and otherwise has no row.
 * @param {Project} project
 * @returns {Subject | null}
 */
export function workspaceSubject({ project, workspace, servers }) {
  const { state, detail, items } = workspace;
  const holdsBackServer = servers.some((server) => server.neutralFolder);
  if (project === null || (state === "inert" && !holdsBackServer)) return null;
  const identity = { project };
  const waits = state === "pending-approval" || state === "approval-changed";
  const offersApproval = waits || state === "rejected" || holdsBackServer;
  return {
    identity,
    name: "Workspace",
    scope: "hooks and settings",
    target: [...new Set(items.map(({ file }) => file.replace(`${project}/`, "")))].join(", "),
    states: [state],
    remarks: detail === "ready" ? [] : [detail],
    waits,
    decided: `${state} ${offersApproval}`,
    review: (row) => workspaceReview(row, { route: "workspace/decide", identity, state }, offersApproval),
  };
}
