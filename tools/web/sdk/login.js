import { AreameshError, asError } from "./errors.js";
import { Queued } from "./queue.js";
import { clamp } from "./smoothing.js";

/** @import { Character, Options, Timers } from "./types.js" */
/** @typedef {{playerId: string, accountId: string, token: string, resumeToken: string, websocketUrl: string, guestKey?: string}} Ticket */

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
  const route = resumeToken ? "resume" : "login";
  const answer = resumeToken
    ? await post({ ...options, jwt: undefined }, route, { resumeToken }, timers, abort)
    : await post(options, route, loginFields(options), timers, abort);
  if (!answer?.token || !answer.websocketUrl) throw new AreameshError("protocol", `${urlOf(options, route)} gave no token or no WebSocket address`);
  return answer;
}

/**
 * Lists the characters of the account that `connect` would log in to. It disturbs no connection.
 * @param {Options} options
 * @returns {Promise<Character[]>}
 */
export async function listCharacters(options) {
  const answer = await post(options, "characters", loginFields(options));
  if (!Array.isArray(answer?.characters)) throw new AreameshError("protocol", `${urlOf(options, "characters")} gave no list`);
  return answer.characters;
}

/**
 * Erases a character for good. `options.character` must be given: "" is the one that a login without it gets.
 * @param {Options} options
 * @returns {Promise<void>}
 */
export async function deleteCharacter(options) {
  const answer = await post(options, "characters/delete", loginFields(options));
  if (!answer) throw new AreameshError("protocol", `${urlOf(options, "characters/delete")} gave no JSON`);
}

/** @param {Options} options */
function loginFields({ name, character, clientVersion, guestKey }) {
  return { name, character, clientVersion, guestKey };
}

/**
 * @param {Options} options
 * @param {string} route
 */
function urlOf(options, route) {
  return `${options.url.replace(/\/+$/, "")}/v1/${route}`;
}

/**
 * Gives the session service's answer, or null if that is not JSON. It throws a refusal.
 * @param {Options} options
 * @param {string} route
 * @param {object} fields
 * @param {Timers} timers
 * @param {AbortController} abort
 * @returns {Promise<any>}
 */
async function post(options, route, fields, timers = options.timers ?? globalThis, abort = new AbortController()) {
  const { fetch = globalThis.fetch } = options;
  const url = urlOf(options, route);
  const timer = timers.setTimeout(() => abort.abort(new Error("it took too long")), loginTimeout);
  try {
    const jwt = typeof options.jwt === "function" ? await options.jwt() : options.jwt;
    const response = await fetch(url, {
      method: "POST",
      headers: jwt ? { Authorization: `Bearer ${jwt}` } : {},
      body: JSON.stringify(fields),
      signal: abort.signal,
    });
    const answer = await response.json().catch(() => null);
    // By status, because a proxy's own limit answers without our JSON.
    if (response.status === 429) {
      const seconds = clamp(Number(response.headers.get("Retry-After")) || 1, 1, maxRetrySeconds);
      throw new AreameshError("rate_limited", answer?.message || "too many logins", { retryAfter: seconds * 1000 });
    }
    if (answer?.error === "world_full" && answer.queue) throw new Queued(answer);
    if (typeof answer?.error === "string") throw new AreameshError(answer.error, answer.message);
    if (!response.ok) throw new Error(`status ${response.status}`);
    return answer;
  } catch (error) {
    throw asError(error, "unreachable", `no answer from ${url}`);
  } finally {
    timers.clearTimeout(timer);
  }
}
