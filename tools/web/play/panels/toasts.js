import { byId, make } from "../dom.js";
import { reasonOf } from "../words.js";

const MAX_TOASTS = 4;
const LIFE = { note: 4000, refusal: 6000, handoff: 7000, broadcast: 12_000 };

/**
 * @param {string | Node} text
 * @param {keyof typeof LIFE} kind
 */
export function toast(text, kind = "note", detail = "") {
  const toasts = byId("toasts");
  const made = make("p", `toast ${kind}`, text, make("small", "", detail));
  for (const shown of [...toasts.children]) {
    if (shown.textContent === made.textContent || (kind === "handoff" && shown.matches(".handoff"))) shown.remove();
  }
  toasts.append(made);
  if (toasts.children.length > MAX_TOASTS) toasts.firstElementChild?.remove();
  setTimeout(() => made.remove(), LIFE[kind]);
}

/**
 * Makes a request, and tells the player if it fails.
 * @param {string} what follows "Could not"
 * @param {() => Promise<unknown>} request
 */
export async function attempt(what, request) {
  try {
    await request();
  } catch (error) {
    toast(`Could not ${what}: ${reasonOf(error)}.`, "refusal");
  }
}
