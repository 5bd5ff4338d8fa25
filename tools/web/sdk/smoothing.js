/** @import { Pose, Vector } from "./types.js" */

// How long a correction takes to fade to 1/e on screen, in ms.
const fadeTime = 80;
// The correction, in metres, beyond which sliding would look worse than a jump.
const snapDistance = 4;

export const zero = Object.freeze({ x: 0, y: 0, z: 0 });

/** @type {(a: Vector, b: Vector, scale?: number) => Vector} */
export const add = (a, b, scale = 1) => ({ x: a.x + b.x * scale, y: a.y + b.y * scale, z: a.z + b.z * scale });

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** An offset that dies away, which hides a jump from one position to another. */
export class Fade {
  /** @type {Vector} */
  #offset = zero;
  #since = 0;

  /**
   * @param {Vector} position
   * @param {number} now
   */
  apply(position, now) {
    return add(position, this.#offset, Math.exp(Math.min(this.#since - now, 0) / fadeTime));
  }

  /**
   * @param {Pose} from
   * @param {Pose} to
   * @param {number} now
   */
  hide(from, to, now) {
    const offset = this.apply(add(from.position, to.position, -1), now);
    const tooFar = from.teleports !== to.teleports || Math.hypot(offset.x, offset.y, offset.z) > snapDistance;
    this.#offset = tooFar ? zero : offset;
    this.#since = now;
  }
}
