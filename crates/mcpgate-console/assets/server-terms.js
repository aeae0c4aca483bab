// Changing a server's grants and updating its lock. Each change is shown first, and then exactly that is made.

import { api, button, clearErrors, el, quieten } from "./page.js";
import { lineBlock } from "./server-row.js";

/**
 * @import {Line, SubjectRow} from "./server-row.js"
 * @import {Server, Terms} from "./servers.js"
 * @typedef {string | Record<string, string>} Flag A flag of `mcpgate grant`, with its value if it takes one.
 * @typedef {(label: string, flag: Flag, remove: boolean) => HTMLElement} GrantButton
 */

const KINDS = /** @type {const} */ ([
  ["read", "Read", "~/notes"],
  ["write", "Write", "~/notes"],
  ["socket", "Socket", "/run/example.sock"],
  ["net", "Connect to", "localhost:5432"],
]);

/**
 * @param {Terms} terms
 * @param {GrantButton} grantButton
 */
function grantRows({ grants }, grantButton) {
  return KINDS.flatMap(([kind, label]) =>
    grants[kind].map((value) => {
      const remove = grantButton("Take back…", { [kind]: value }, true);
      return el("div", "row", el("span", "grow small", `${label} `, el("code", "", value)), remove);
    }),
  );
}

/**
 * @param {(flag: Flag) => Promise<void>} offer
 * @param {() => void} withdraw Called when the fields no longer say what was offered.
 */
function grantForm(offer, withdraw) {
  const kind = el("select", "", ...KINDS.map(([value, label]) => new Option(label, value)));
  const value = Object.assign(el("input", "grow"), { spellcheck: false });
  value.placeholder = KINDS[0][2];
  kind.ariaLabel = "Kind of grant";
  value.ariaLabel = "Path or host";
  const submit = button("Grant…", () => offer({ [kind.value]: value.value.trim() }));
  const form = el("div", "row", kind, value, submit);
  form.addEventListener("input", () => {
    value.placeholder = KINDS[kind.selectedIndex][2];
    withdraw();
  });
  value.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.repeat) submit.click();
  });
  return form;
}

/**
 * @param {Server} server
 * @param {Terms} terms
 * @param {GrantButton} grantButton
 */
function switches(server, { confined, grants, toolsPinned }, grantButton) {
  const isConfined = confined !== "no";
  return [
    isConfined &&
      grantButton(grants.onlyNet ? "Allow public hosts…" : "Only named hosts…", "only-net", grants.onlyNet),
    server.approvedStrictly &&
      grantButton(toolsPinned ? "Allow any tools…" : "Pin tools…", "any-tools", !toolsPinned),
    (isConfined || server.transport === "stdio") &&
      grantButton(isConfined ? "Run unconfined…" : "Confine…", "unconfined", !isConfined),
  ];
}

/**
 * The controls for a server that has terms.
 * @param {SubjectRow} row
 * @param {Server} server
 * @param {object} identity
 */
export function termsControls(row, server, identity) {
  const { terms } = server;
  if (!terms) return null;
  const question = Object.assign(el("div", "stack change"), { tabIndex: -1 });
  let lastAsked = 0;
  const withdraw = () => {
    lastAsked += 1;
    question.replaceChildren();
    clearErrors(controls);
  };

  /** @type {(route: string, request: object, words: {asking: string, yes: string, doing: string}) => Promise<void>} */
  const offer = async (route, request, { asking, yes, doing }) => {
    const serial = ++lastAsked;
    const opener = document.activeElement;
    question.replaceChildren(el("p", "small dim", asking));
    /** @type {{lines: Line[], shown: string | number | null}} */
    const { lines, shown } = await api(`${route}/preview`, request)
      .then((response) => response.json())
      .finally(() => serial === lastAsked && question.replaceChildren());
    if (serial !== lastAsked) return;
    question.append(lineBlock(lines));
    if (shown !== null) {
      const decide = async () => {
        await row.act(doing, async () => {
          const outcome = await (await api(`${route}/decide`, { ...request, shown })).json();
          return outcome?.lines ?? [{ tone: "good", text: "Changed its terms. Where it runs, it restarts." }];
        });
        await row.open();
      };
      const cancel = () => {
        withdraw();
        if (opener instanceof HTMLElement) opener.focus();
      };
      const confirm = button(yes, decide, "primary");
      quieten([confirm]);
      question.append(el("div", "row", el("span", "grow"), button("Cancel", cancel), confirm));
    }
    question.focus();
  };

  /** @type {(flag: Flag, remove?: boolean) => Promise<void>} */
  const offerGrant = (flag, remove = false) =>
    offer(
      "grant",
      { ...identity, flag, remove },
      { asking: "Checking…", yes: "Change the terms", doing: "Recording…" },
    );
  /** @type {GrantButton} */
  const grantButton = (label, flag, remove) => button(label, () => offerGrant(flag, remove));
  const offerUpdate = () =>
    offer("update", identity, { asking: "Asking the registry…", yes: "Install", doing: "Installing…" });

  const isConfined = terms.confined !== "no";
  const controls = el(
    "div",
    "stack",
    ...(isConfined ? [...grantRows(terms, grantButton), grantForm(offerGrant, withdraw)] : []),
    el(
      "div",
      "row",
      ...switches(server, terms, grantButton),
      server.locksPackage && button("Check for updates", offerUpdate),
    ),
    question,
  );
  return controls;
}
