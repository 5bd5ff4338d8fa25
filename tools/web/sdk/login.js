import { AreameshError, asError } from "./errors.js";
import { clamp } from "./smoothing.js";

/** @import { Options, Timers } from "./types.js" */
/** @typedef {{playerId: string, token: string, resumeToken: string, websocketUrl: string, guestKey?: string}} Ticket */

const loginTimeout = 10_000;
const maxRetrySeconds = 60;

/**
 * Asks the session service for a way into the world.
 * @param {Options} options
 * @param {string | undefined} resumeToken Resumes that login, in place of making a new one.
 * @param {Timers} timers
 * @param {AbortController} abort
 * @returns {Promise<Ticket>}
 */
export async function requestTicket(options, resumeToken, timers, abort) {
  const { name, character, clientVersion, guestKey, jwt, fetch = globalThis.fetch } = options;
  const url = `${options.url.replace(/\/+$/, "")}/v1/${resumeToken ? "resume" : "login"}`;
  const timer = timers.setTimeout(() => abort.abort(new Error("it took too long")), loginTimeout);
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: jwt && !resumeToken ? { Authorization: `Bearer ${jwt}` } : {},
      body: JSON.stringify(resumeToken ? { resumeToken } : { name, character, clientVersion, guestKey }),
      signal: abort.signal,
    });
    const answer = await response.json().catch(() => null);
    // By status, because a proxy's own limit answers without our JSON.
    if (response.status === 429) {
      const seconds = clamp(Number(response.headers.get("Retry-After")) || 1, 1, maxRetrySeconds);
      throw new AreameshError("rate_limited", answer?.message || "too many logins", { retryAfter: seconds * 1000 });
    }
    if (typeof answer?.error === "string") throw new AreameshError(answer.error, answer.message);
    if (!response.ok) throw new Error(`status ${response.status}`);
    if (!answer?.token || !answer.websocketUrl) throw new AreameshError("protocol", `${url} gave no token or no WebSocket address`);
    return answer;
  } catch (error) {
    throw asError(error, "unreachable", `no answer from ${url}`);
  } finally {
    timers.clearTimeout(timer);
  }
}
