// What an App's card says.

/** @type {Map<string, (server: string) => string>} */
const ENDINGS = new Map([
  ["closed", () => "It was closed."],
  ["closed-itself", () => "It closed itself."],
  ["rejected", (server) => `Its server, ${server}, was rejected.`],
  ["changed", (server) => `Its server, ${server}, has changed. Run its tool again for a new App.`],
  ["revoked", (server) => `Its server, ${server}, was disabled or removed, or may no longer run.`],
  ["gateway-ended", () => "Its gateway has ended, as it does when the client quits."],
  ["evicted", () => "It was the oldest, and newer Apps needed its room."],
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
  `This App has ended. ${ENDINGS.get(reason)?.(server) ?? "Its gateway no longer lists it."}`;

/** @param {string} method */
export const unsupportedText = (method) =>
  `This App asked to ${UNSUPPORTED.get(method) ?? `use ${short(method)}`}, which the console does not support.`;

/** @param {string} link */
export const refusedLinkText = (link) =>
  `This App asked to open ${short(link)}. Only http and https links can be opened.`;

/** @param {string} method */
export const tooLargeText = (method) =>
  `${method === "tools/call" ? "A call ran, but its result" : "A resource"} is larger than an App's limit of 16 MiB, so the App did not get it.`;

/** @param {string[]} tools */
export function cutOffText(tools) {
  const names = [...new Set(tools)].map(short);
  if (names.length === 0) return "";
  return names.length === 1
    ? ` Its call of ${names[0]} was cut off, and may have run.`
    : ` Its calls of ${names.join(", ")} were cut off, and may have run.`;
}
