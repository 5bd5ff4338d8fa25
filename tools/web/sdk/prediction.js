import { Stance, sameState } from "./motion.js";
import { sameVec, snapVec } from "./motion/vec.js";
import { Fade, add, clamp, zero } from "./smoothing.js";

/** @import { Input, State } from "./motion.js" */
/** @import { Snapshot } from "./snapshot.js" */

const maxPending = 128;
// A longer stall is not made up at all: the player did not steer through it.
const maxBurst = 15;

/** Runs the player's inputs ahead of the server, from the first snapshot of a scene. */
export class Predictor {
  /** @type {{sequence: number, input: Input, result: State}[]} */
  #pending = [];
  #correction = new Fade();
  // The smoothed length of the server's input queue.
  #queued = 0;
  #tickLength;
  #step;

  /**
   * @param {State} state
   * @param {number} now
   * @param {number} tickRate
   * @param {(state: State, input: Input) => State} step
   */
  constructor(state, now, tickRate, step) {
    /** The server's latest word, and that with the pending inputs applied. */
    this.confirmed = this.predicted = state;
    /** When the next tick is due. */
    this.tickAt = now;
    this.#tickLength = 1000 / tickRate;
    this.#step = step;
  }

  /**
   * Runs the ticks that are due.
   * @param {number} now
   * @param {number} jitter Of snapshots, in ticks.
   * @param {() => {sequence: number, input: Input}} makeInput
   */
  runTicks(now, jitter, makeInput) {
    // A queue that runs dry makes the player stutter for everyone else, so it grows with jitter.
    const target = 0.5 + Math.min(4 * jitter, 3.5);
    const pace = this.#tickLength * (1 + clamp((this.#queued - target) * 0.01, -0.005, 0.05));
    if (now - this.tickAt > maxBurst * this.#tickLength) this.tickAt = now;
    for (; this.tickAt <= now; this.tickAt += pace) {
      // With this many unacknowledged the server is out of reach, and the player waits for it.
      if (this.#pending.length === maxPending) continue;
      const made = makeInput();
      this.predicted = this.#advance(this.predicted, made.input);
      this.#pending.push({ ...made, result: this.predicted });
    }
  }

  /**
   * @param {Snapshot} snapshot
   * @param {number} now
   * @returns {boolean} Whether the server contradicted the prediction.
   */
  reconcile({ state, lastInput, queuedInputs }, now) {
    this.#queued += (queuedInputs - this.#queued) / 8;
    const applied = this.#pending.splice(0, this.#pending.findLastIndex(({ sequence }) => sequence <= lastInput) + 1);
    // Inputs are sent once. If the server has dropped all of these, only a newer one can move its ack on.
    if (this.#pending.length === maxPending && queuedInputs === 0) this.#pending.shift();
    const expected = applied.at(-1)?.result ?? this.confirmed;
    this.confirmed = state;
    if (sameState(state, expected)) return false;
    const before = this.predicted;
    this.predicted = state;
    for (const pending of this.#pending) this.predicted = pending.result = this.#advance(this.predicted, pending.input);
    this.#correction.hide(before, this.predicted, now);
    // The server stops a player whose inputs are late. That alone changes no later position.
    return !sameVec(state.position, expected.position) || state.predicted.some((value, i) => value !== expected.predicted[i]);
  }

  /**
   * The player's motion for drawing: carried on between ticks, and with corrections smoothed.
   * @param {number} now
   */
  shown(now) {
    const { position, velocity } = this.predicted;
    const untilTick = this.#pending.length < maxPending ? clamp(this.tickAt - now, 0, this.#tickLength) : 0;
    return { ...this.predicted, position: this.#correction.apply(add(position, velocity, -untilTick / 1000), now) };
  }

  /** @type {(state: State, input: Input) => State} */
  #advance(state, input) {
    if (!(state.stance & Stance.ATTACHED)) return this.#step(state, input);
    // A passenger can only guess that the carrier goes on as it is.
    const way = snapVec(add(zero, state.velocity, this.#tickLength / 1000));
    return { ...state, position: add(state.position, way), yaw: input.yaw, pitch: input.pitch };
  }
}
