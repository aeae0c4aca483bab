// Takes the console's secret from the link that opened this tab.

import { byId, Refused } from "./page.js";

const NOTE_MS = 8000;

/** The link's code or secret, which leaves the address bar. */
function takeFragment() {
  const fragment = location.hash.slice(1);
  history.replaceState(null, "", "/");
  return fragment;
}

/**
 * Stores the secret that a link gives. A link that gives none leaves the stored one alone.
 * @param {string} fragment
 * @returns {Promise<string | null>} Why the link was refused, if it was.
 */
async function redeem(fragment) {
  const isCode = fragment.startsWith("once-");
  const response = await fetch(isCode ? "/api/enter" : "/api/signed-in", {
    method: isCode ? "POST" : "GET",
    headers: { "x-mcpgate-secret": fragment.replace(/^once-/, "") },
  });
  const text = await response.text();
  if (!response.ok) return text;
  sessionStorage.setItem("secret", isCode ? text : fragment);
  return null;
}

async function isSignedIn() {
  const headers = { "x-mcpgate-secret": sessionStorage.getItem("secret") ?? "" };
  return (await fetch("/api/signed-in", { headers })).ok;
}

/** Uses the link in the address bar, if there is one. It fails only if the tab is left without the secret. */
export async function signIn() {
  const fragment = takeFragment();
  const refusal = fragment && (await redeem(fragment));
  if (!refusal) return;
  if (!(await isSignedIn())) throw new Refused(refusal);
  byId("note").textContent = "That link no longer works. This tab did not need it, and is still signed in.";
  setTimeout(() => byId("note").replaceChildren(), NOTE_MS);
}
