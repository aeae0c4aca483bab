// What an App's card says.

/** @param {string} server */
const endings = (server) =>
  new Map([
    ["closed", "This App was closed."],
    ["closed-itself", "This App closed itself."],
    ["rejected", `This App has ended, since its server, ${server}, was rejected.`],
    [
      "changed",
      `This App has ended, since its server, ${server}, has changed. Run its tool again for a new one.`,
    ],
    [
      "revoked",
      `This App has ended, since its server, ${server}, was disabled or removed, or may no longer run.`,
    ],
    ["gateway-ended", "This App has ended with its gateway, which stops when the client quits."],
    ["evicted", "This App has ended, since it was the oldest and newer ones needed its room."],
  ]);

const UNSUPPORTED = new Map([
  ["ui/message", "send a message to the conversation"],
  ["ui/update-model-context", "add to the model's context"],
  ["ui/download-file", "download a file"],
  ["ui/request-display-mode", "change its display mode"],
  ["sampling/createMessage", "use the model"],
]);

/** @param {string} text An App's own text, which can be of any length. */
const short = (text) => (text.length > 80 ? `${text.slice(0, 80)}…` : text);

/**
 * @param {string} reason
 * @param {string} server
 */
export const endingText = (reason, server) =>
  endings(server).get(reason) ?? "This App has ended, and its gateway no longer lists it.";

/** @param {string} method */
export const unsupportedText = (method) =>
  `This App asked to ${UNSUPPORTED.get(method) ?? `use ${short(method)}`}, which the console does not support.`;

/** @param {string} link */
export const refusedLinkText = (link) =>
  `This App asked to open ${short(link)}. Only http and https links can be opened.`;

/**
 * Tells of a refusal that no card among the waiting calls explains, and gives nothing for any other.
 * @param {string} reason
 * @param {string} method
 * @param {string} tool
 */
export function refusalText(reason, method, tool) {
  const isCall = method === "tools/call";
  if (reason === "too-large")
    return `${isCall ? "A call ran, but its result" : "A resource"} is larger than an App's limit of 16 MiB, so the App did not get it.`;
  if (reason === "too-many-pending") return "A request of this App was refused, since too many are open.";
  if (reason === "policy" && isCall) return `This App's call of ${short(tool)} was refused by the policy.`;
  return undefined;
}

/** @param {string[]} tools */
export function cutOffText(tools) {
  const names = [...new Set(tools)].map(short);
  if (names.length === 0) return "";
  return names.length === 1
    ? ` Its call of ${names[0]} was cut off, and may have run.`
    : ` Its calls of ${names.join(", ")} were cut off, and may have run.`;
}
