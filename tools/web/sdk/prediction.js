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
  // Set while the player cannot move for want of files.
  #waiting;
  #tickLength;
  #step;

  /**
   * @param {State} state
   * @param {number} now
   * @param {number} tickRate
   * @param {(state: State, input: Input) => State} step
   * @param {boolean} waiting Whether the player's surroundings have yet to come.
   */
  constructor(state, now, tickRate, step, waiting) {
    /** The server's latest word, and that with the pending inputs applied. */
    this.confirmed = this.predicted = state;
    /** When the next tick is due. */
    this.tickAt = now;
    this.#tickLength = 1000 / tickRate;
    this.#step = step;
    this.#waiting = waiting;
  }

  /** @returns {readonly {sequence: number, input: Input}[]} The inputs that the server has not acknowledged. */
  get pending() { return this.#pending; }

  /**
   * Runs the ticks that are due.
   * @param {number} now
   * @param {number} jitter Of snapshots, in ticks.
   * @param {() => {sequence: number, input: Input}} makeInput
   * @param {(state: State) => boolean} canPredict
   */
  runTicks(now, jitter, makeInput, canPredict) {
    // A queue that runs dry makes the player stutter for everyone else, so it grows with jitter.
    const target = 0.5 + Math.min(4 * jitter, 3.5);
    const pace = this.#tickLength * (1 + clamp((this.#queued - target) * 0.01, -0.005, 0.05));
    if (now - this.tickAt > maxBurst * this.#tickLength) this.tickAt = now;
    for (; this.tickAt <= now; this.tickAt += pace) {
      // With this many unacknowledged the server is out of reach, and the player waits for it.
      if (this.#pending.length === maxPending) continue;
      // The server would move them where the client cannot follow, so they make no input until the files have come.
      this.#waiting = !canPredict(this.predicted);
      if (this.#waiting) continue;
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
    this.predictAgain(now);
    // A player who waits for files may be falling, and nothing has been predicted of that.
    if (this.#waiting && applied.length === 0) return false;
    // The server stops a player whose inputs are late. That alone changes no later position.
    return !sameVec(state.position, expected.position) || state.predicted.some((value, i) => value !== expected.predicted[i]);
  }

  /**
   * Runs the pending inputs again, from the server's latest word.
   * @param {number} now
   */
  predictAgain(now) {
    const before = this.predicted;
    this.predicted = this.confirmed;
    for (const pending of this.#pending) {
      this.predicted = this.#advance(this.predicted, pending.input);
      pending.result = this.predicted;
    }
    this.#correction.hide(before, this.predicted, now);
  }

  /**
   * The player's motion for drawing: carried on between ticks, and with corrections smoothed.
   * @param {number} now
   */
  shown(now) {
    const { position, velocity } = this.predicted;
    const untilTick = this.#pending.length < maxPending && !this.#waiting ? clamp(this.tickAt - now, 0, this.#tickLength) : 0;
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
