import { isolate } from "./emitter.js";
import { asError } from "./errors.js";
import { normalizeInput } from "./motion.js";

/** @import { Input, Options, State } from "./types.js" */

const noPresses = { jump: false, fire: false, buttons: 0 };
// A press that no tick has taken within this many ms was made during a stall.
const pressLife = 250;

/** Gives each tick its input. */
export class Controls {
  #held = normalizeInput();
  #presses = noPresses;
  #pressedAt = 0;
  #source;
  #now;

  /**
   * @param {Options["input"]} source
   * @param {() => number} now
   */
  constructor(source, now) {
    this.#source = source;
    this.#now = now;
  }

  /** @param {Input} input */
  set(input) {
    try {
      this.#held = normalizeInput(input);
    } catch (error) {
      throw asError(error, "invalid", "setInput");
    }
    const { jump, fire, buttons } = this.#held;
    if (jump || fire || buttons) [this.#presses, this.#pressedAt] = [this.#withPresses(), this.#now()];
  }

  /** @param {State} predicted */
  next(predicted) {
    const source = this.#source;
    if (source) isolate(() => this.set(source(predicted)));
    const input = this.#withPresses();
    this.#presses = noPresses;
    return input;
  }

  #withPresses() {
    const held = this.#held;
    const { jump, fire, buttons } = this.#now() - this.#pressedAt < pressLife ? this.#presses : noPresses;
    return { ...held, jump: held.jump || jump, fire: held.fire || fire, buttons: (held.buttons | buttons) >>> 0 };
  }
}
