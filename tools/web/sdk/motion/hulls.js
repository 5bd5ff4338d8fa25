// A hull is an obstacle rounded outwards and widened by a character's radius. A character is then
// a vertical line, and every comparison with it is exact.
import { UNIT, clamp, snapDown, snapUp, vec } from "./vec.js";

/** @import { Box, Vec } from "./vec.js" */

export const RADIUS = 26215 * UNIT;
export const STANDING = 117965 * UNIT;
export const CROUCHING = 78644 * UNIT;
export const STEP_HEIGHT = 0.5;
/** More than a body reaches from its middle, with the gap that it keeps from walls. */
export const TOUCH_MARGIN = 27 / 64;
/** The longest move along an axis between collision tests. Every hull is wider. */
export const MAX_STRIDE = 0.25;
// More than a stride, so that one cell lists all that a stride from it can touch.
const MARGIN = 2 * MAX_STRIDE;
const MAX_CELLS = 1 << 16;
const MAX_ENTRIES = 1 << 18;

/** @type {readonly Box[]} */
export const NO_HULLS = [];

/** @type {(box: Box) => Box} */
const hullOf = ({ min, max }) => ({
  min: vec(snapDown(min.x) - RADIUS, snapDown(min.y), snapDown(min.z) - RADIUS),
  max: vec(snapUp(max.x) + RADIUS, snapUp(max.y), snapUp(max.z) + RADIUS),
});

/** @type {(hull: Box, p: Vec) => boolean} */
export const covers = ({ min, max }, p) => min.x < p.x && p.x < max.x && min.z < p.z && p.z < max.z;
/** @type {(hull: Box, low: number, high: number) => boolean} */
const spans = ({ min, max }, low, high) => max.y > low && min.y < high;
/** @type {(hull: Box, p: Vec, height: number) => boolean} */
export const holds = (hull, p, height) => covers(hull, p) && spans(hull, p.y, p.y + height);
/** @type {(hulls: readonly Box[], p: Vec, height: number) => boolean} */
export const fits = (hulls, p, height) => !hulls.some((hull) => holds(hull, p, height));

/**
 * Returns the highest top that covers p and is not above the limit, or −∞.
 * @param {readonly Box[]} hulls
 * @param {Vec} p
 * @param {number} limit
 */
export function topBelow(hulls, p, limit) {
  let top = -Infinity;
  for (const hull of hulls) {
    if (hull.max.y <= limit && covers(hull, p)) top = Math.max(top, hull.max.y);
  }
  return top;
}

/** @type {(from: number, to: number, low: number, high: number) => number} */
const stop = (from, to, low, high) => (from <= low ? Math.min(to, low) : from >= high ? Math.max(to, high) : to);

/**
 * Moves along x and then along z, stopping at hulls that reach between two heights.
 * @param {readonly Box[]} hulls
 * @param {Vec} from
 * @param {Vec} to
 * @param {number} low
 * @param {number} high
 */
export function sweep(hulls, from, to, low, high) {
  const walls = hulls.filter((hull) => spans(hull, low, high));
  let { x, z } = to;
  for (const { min, max } of walls) {
    if (min.z < from.z && from.z < max.z) x = stop(from.x, x, min.x, max.x);
  }
  for (const { min, max } of walls) {
    if (min.x < x && x < max.x) z = stop(from.z, z, min.z, max.z);
  }
  return vec(x, to.y, z);
}

/** Lists the hulls near each square of the ground. */
export class HullGrid {
  #left = Infinity;
  #front = Infinity;
  #size = 1;
  #columns = 0;
  #rows = 0;
  /** @type {(Box[] | undefined)[]} */
  #cells;

  /** @param {readonly Box[]} obstacles At least one. */
  constructor(obstacles) {
    const hulls = obstacles.map(hullOf);
    let right = -Infinity;
    let back = -Infinity;
    for (const { min, max } of hulls) {
      this.#left = Math.min(this.#left, min.x);
      this.#front = Math.min(this.#front, min.z);
      right = Math.max(right, max.x);
      back = Math.max(back, max.z);
    }
    do {
      this.#size *= 2;
      this.#columns = Math.floor((right - this.#left) / this.#size) + 1;
      this.#rows = Math.floor((back - this.#front) / this.#size) + 1;
    } while (this.#columns * this.#rows > MAX_CELLS || this.#entries(hulls) > MAX_ENTRIES + hulls.length);

    this.#cells = new Array(this.#columns * this.#rows);
    for (const hull of hulls) {
      const { firstColumn, lastColumn, firstRow, lastRow } = this.#reach(hull);
      for (let row = firstRow; row <= lastRow; row++) {
        for (let column = firstColumn; column <= lastColumn; column++) {
          (this.#cells[row * this.#columns + column] ??= []).push(hull);
        }
      }
    }
  }

  /**
   * Returns at least the hulls that a stride from p can touch.
   * @param {Vec} p
   * @returns {readonly Box[]}
   */
  near(p) {
    return this.#cells[this.#row(p.z) * this.#columns + this.#column(p.x)] ?? NO_HULLS;
  }

  /** @param {Box[]} hulls */
  #entries(hulls) {
    return hulls.reduce((sum, hull) => {
      const { firstColumn, lastColumn, firstRow, lastRow } = this.#reach(hull);
      return sum + (lastColumn - firstColumn + 1) * (lastRow - firstRow + 1);
    }, 0);
  }

  /** @param {Box} hull */
  #reach({ min, max }) {
    return {
      firstColumn: this.#column(min.x - MARGIN),
      lastColumn: this.#column(max.x + MARGIN),
      firstRow: this.#row(min.z - MARGIN),
      lastRow: this.#row(max.z + MARGIN),
    };
  }

  /** @param {number} x */
  #column(x) {
    return clamp(Math.floor((x - this.#left) / this.#size), 0, this.#columns - 1);
  }

  /** @param {number} z */
  #row(z) {
    return clamp(Math.floor((z - this.#front) / this.#size), 0, this.#rows - 1);
  }
}
