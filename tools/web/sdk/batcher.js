import { isolate } from "./emitter.js";
import { AreameshError } from "./errors.js";
import { encodeRequest } from "./requests.js";

/** @import { Timers } from "./types.js" */

/**
 * @typedef {object} BatcherOptions
 * @property {number} [interval] The ms between batches; 100 by default.
 * @property {(failure: {entityId: string, name: string, error: AreameshError}) => void} [onError]
 *   Hears of each update that failed. Without it, the next `flush` or `close` rejects with the first.
 */

// Few enough to be sent well within a request's timeout at the default request rate.
const maxBatch = 128;

/**
 * Turns frequent trait writes into few requests: it sends only the latest value of each. A batch waits
 * for the answers to the one before, so stale values never queue up on a slow link.
 */
export class Batcher {
  /** @type {Map<string, string>} Each write in JSON, which later changes to its value cannot reach. */
  #waiting = new Map();
  /** @type {Promise<unknown>} */
  #previous = Promise.resolve();
  /** @type {Promise<void> | undefined} */
  #next;
  /** @type {unknown} */
  #timer;
  /** @type {unknown} The error of a timed batch that nobody has been told of. */
  #unheard;
  #closed = false;
  #client;
  #timers;
  #options;

  /**
   * @param {{state: string, setTrait(entityId: string, name: string, value: unknown): Promise<void>}} client
   * @param {Timers} timers
   * @param {BatcherOptions} options
   */
  constructor(client, timers, options) {
    this.#client = client;
    this.#timers = timers;
    this.#options = options;
  }

  /**
   * Puts a value in the next batch, in place of any that waits for the same trait.
   * @param {string} entityId
   * @param {string} name
   * @param {unknown} value
   */
  set(entityId, name, value) {
    if (this.#closed || this.#client.state === "closed") throw new AreameshError("closed", "the batcher is closed");
    const key = `${entityId} ${name}`;
    if (this.#waiting.size === maxBatch && !this.#waiting.has(key)) throw new AreameshError("busy", `${maxBatch} traits are waiting already`);
    this.#waiting.set(key, encodeRequest({ entityId, name, value }));
    this.#timer ??= this.#timers.setTimeout(() => this.#sendInTime(), this.#options.interval ?? 100);
  }

  #sendInTime() {
    this.#queueBatch().catch((error) => {
      if (!this.#options.onError) this.#unheard ??= error;
    });
  }

  /**
   * Sends what waits, and resolves once everything set so far is answered. It rejects with the first
   * error of the batch that it sent.
   * @returns {Promise<void>}
   */
  async flush() {
    try {
      await this.#queueBatch();
      if (this.#unheard) throw this.#unheard;
    } finally {
      this.#unheard = undefined;
    }
  }

  /** @returns {Promise<void>} */
  #queueBatch() {
    if (!this.#next) {
      this.#next = this.#previous.then(() => this.#sendBatch());
      this.#previous = this.#next.catch(() => {});
    }
    return this.#next;
  }

  /** A last flush. Call it before closing the client. */
  close() {
    this.#closed = true;
    return this.flush();
  }

  async #sendBatch() {
    const batch = Array.from(this.#waiting.values(), (text) => JSON.parse(text));
    this.#waiting.clear();
    this.#timers.clearTimeout(this.#timer);
    this.#timer = this.#next = undefined;
    /** @type {AreameshError | undefined} */
    let first;
    const sendings = batch.map(({ entityId, name, value }) =>
      this.#client.setTrait(entityId, name, value).catch((error) => {
        first ??= error;
        isolate(() => this.#options.onError?.({ entityId, name, error }));
      }),
    );
    await Promise.all(sendings);
    if (first) throw first;
  }
}
