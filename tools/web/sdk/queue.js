import { AreameshError } from "./errors.js";
import { clamp } from "./smoothing.js";

/** @import { QueuePlace } from "./types.js" */

// All in ms. The server keeps a place for `patience` after the time at which it was to be asked for.
const patience = 60_000;
const shortestRetry = 100;
const longestRetry = 30_000;
const failureRetry = 5000;
// How long a game that cannot show a place waits for a busy world.
const unwatchedWait = 30_000;
const passing = ["unreachable", "unavailable", "rate_limited", "storage_full"];

/** The refusal of a login that has been given a place in the queue. */
export class Queued extends AreameshError {
  /** @param {{error: string, message: string, guestKey?: string, queue: Record<string, any>}} answer */
  constructor({ error, message, guestKey, queue }) {
    super(error, message, { retryAfter: clamp(Number(queue.retrySeconds) * 1000 || 0, shortestRetry, longestRetry) });
    /** @type {QueuePlace} */
    this.queue = { place: Number(queue.place), full: queue.reason === "full", estimate: Number(queue.estimateSeconds) * 1000 || undefined };
    /** @type {string | undefined} Kept out of logs, since it is the account's secret. */
    this.guestKey = guestKey;
    Object.defineProperty(this, "guestKey", { enumerable: false });
  }
}

/**
 * Repeats a login until it is no longer queued. Once there is a place, a failure that may pass is tried again for as long as the place is kept.
 * @template Answer
 * @param {object} steps
 * @param {() => Promise<Answer>} steps.logIn
 * @param {(queued: Queued) => boolean} steps.show Hears of each place, and says whether the game has seen it.
 * @param {(ms: number) => Promise<void>} steps.wait Throws to give up.
 * @param {() => number} steps.now
 * @returns {Promise<Answer>}
 */
export async function waitInQueue({ logIn, show, wait, now }) {
  const began = now();
  let retry = 0;
  let dueAt = -Infinity;
  for (;;) {
    try {
      return await logIn();
    } catch (error) {
      if (error instanceof Queued) {
        const isWatched = show(error);
        if (!isWatched && (error.queue.full || now() - began >= unwatchedWait)) throw error;
        retry = error.retryAfter ?? shortestRetry;
        dueAt = now() + retry;
      } else if (error instanceof AreameshError && passing.includes(error.code) && now() - dueAt <= patience) {
        retry = clamp(retry, 1000, failureRetry);
      } else {
        throw error;
      }
    }
    await wait(retry);
  }
}
