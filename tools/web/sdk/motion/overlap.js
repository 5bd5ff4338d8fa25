// How a box gets out of a triangle, a block or an obstacle by the shortest level move.
import { RADIUS } from "./hulls.js";
import { ZERO, dot, isZero, scale, sub, vec } from "./vec.js";

/** @import { Prism } from "./solids.js" */
/** @import { Corners } from "./triangle.js" */
/** @import { Box, Vec } from "./vec.js" */
/** @typedef {{middle: Vec, half: Vec}} Probe An upright box. */

// A way out past a shape's edge counts as longer than one out of its face, since it may lead into the next shape.
const EDGE_WEIGHT = 1.5;
const X = vec(1, 0, 0);
const Y = vec(0, 1, 0);
const Z = vec(0, 0, 1);

/** @type {(p: Vec, radius: number, low: number, high: number) => Probe} */
export const probeAt = (p, radius, low, high) => ({ middle: vec(p.x, (low + high) / 2, p.z), half: vec(radius, (high - low) / 2, radius) });

export class Overlap {
  /** Set once an axis shows a gap. Otherwise `push` is the way out, and `depth` its length. */
  apart = false;
  push = ZERO;
  depth = 0;
  #cost = Infinity;
  #half;

  /** @param {Probe} probe */
  constructor(probe) {
    this.#half = probe.half;
  }

  /**
   * Takes an axis of any length, and the range that the shape has on it, measured from the probe's middle.
   * @param {Vec} axis
   * @param {number} low
   * @param {number} high
   * @param {number} weight
   */
  along(axis, low, high, weight) {
    if (this.apart || isZero(axis)) return;
    const reach = dot(vec(Math.abs(axis.x), Math.abs(axis.y), Math.abs(axis.z)), this.#half);
    this.apart = low >= reach || high <= -reach;
    const level = vec(axis.x, 0, axis.z);
    const square = dot(level, level);
    if (this.apart || square === 0) return;
    const move = reach - low < high + reach ? low - reach : high + reach;
    const depth = Math.abs(move) / Math.sqrt(square);
    if (depth * weight < this.#cost) {
      this.#cost = depth * weight;
      this.depth = depth;
      this.push = scale(level, move / square);
    }
  }
}

/**
 * @param {Corners} corners Measured from the probe's middle.
 * @param {Probe} probe
 */
export function triangleOverlap([a, b, c], probe) {
  const overlap = new Overlap(probe);
  /** @type {(axis: Vec, weight: number) => void} */
  const along = (axis, weight) => {
    if (overlap.apart) return;
    const places = [dot(axis, a), dot(axis, b), dot(axis, c)];
    overlap.along(axis, Math.min(...places), Math.max(...places), weight);
  };
  const ab = sub(b, a);
  const ac = sub(c, a);
  for (const axis of [Y, X, Z]) along(axis, EDGE_WEIGHT);
  along(vec(ab.y * ac.z - ab.z * ac.y, ab.z * ac.x - ab.x * ac.z, ab.x * ac.y - ab.y * ac.x), 1);
  for (const edge of [ab, ac, sub(c, b)]) {
    along(vec(edge.z, 0, -edge.x), EDGE_WEIGHT);
    along(vec(0, edge.z, -edge.y), EDGE_WEIGHT);
    along(vec(edge.y, -edge.x, 0), EDGE_WEIGHT);
  }
  return overlap;
}

/**
 * @param {Prism} prism
 * @param {Probe} probe
 */
export function prismOverlap(prism, probe) {
  const overlap = new Overlap(probe);
  const { middle } = probe;
  const offset = vec(prism.x - middle.x, 0, prism.z - middle.z);
  /** @type {(axis: Vec, half: number, weight: number) => void} */
  const along = (axis, half, weight) => overlap.along(axis, dot(axis, offset) - half, dot(axis, offset) + half, weight);
  overlap.along(Y, prism.bottom - middle.y, prism.top - middle.y, 1);
  along(X, prism.extentX, EDGE_WEIGHT);
  along(Z, prism.extentZ, EDGE_WEIGHT);
  along(vec(prism.cos, 0, -prism.sin), prism.halfX, 1);
  along(vec(prism.sin, 0, prism.cos), prism.halfZ, 1);
  return overlap;
}

/**
 * @param {Box} hull
 * @param {Probe} probe
 */
export function hullOverlap(hull, probe) {
  const overlap = new Overlap(probe);
  const low = sub(hull.min, probe.middle);
  const high = sub(hull.max, probe.middle);
  overlap.along(Y, low.y, high.y, 1);
  overlap.along(X, low.x + RADIUS, high.x - RADIUS, 1);
  overlap.along(Z, low.z + RADIUS, high.z - RADIUS, 1);
  return overlap;
}
