/** @import { Clock } from "./types.js" */

const maxQueued = 4096;

/**
 * Holds items back for a while, in order. Past its bound it lets the oldest through early.
 * @template Item
 */
export class DelayLine {
  /** @type {{item: Item, since: number}[]} */
  #queue = [];
  /** @type {unknown} */
  #timer;
  #clock;
  #delay;
  #deliver;

  /**
   * @param {Clock} clock
   * @param {() => number} delay In ms.
   * @param {(item: Item) => void} deliver
   */
  constructor(clock, delay, deliver) {
    this.#clock = clock;
    this.#delay = delay;
    this.#deliver = deliver;
  }

  /** @param {Item} item */
  push(item) {
    this.#queue.push({ item, since: this.#clock.now() });
    this.release();
  }

  /** Delivers what has waited long enough. */
  release(delay = this.#delay()) {
    const { now, timers } = this.#clock;
    const wait = () => this.#queue[0].since + delay - now();
    while (this.#queue.length > maxQueued || (this.#queue.length > 0 && wait() <= 0)) {
      this.#deliver(this.#queue.splice(0, 1)[0].item);
    }
    timers.clearTimeout(this.#timer);
    if (this.#queue.length > 0) this.#timer = timers.setTimeout(() => this.release(), wait());
  }

  clear() {
    this.#queue.length = 0;
    this.#clock.timers.clearTimeout(this.#timer);
  }
}
