/** @typedef {{x: number, y: number, z: number}} Vec A point or a direction, in metres. Y is up. */
/** @typedef {{min: Vec, max: Vec}} Box The points with min <= p < max on every axis. */

/** The resolution of positions, velocities and predicted state. */
export const UNIT = 1 / 65536;
export const MAX_COORDINATE = 1_000_000;

/** @type {(x: number, y: number, z: number) => Vec} */
export const vec = (x, y, z) => ({ x, y, z });
/** @type {Vec} */
export const ZERO = Object.freeze(vec(0, 0, 0));
/** @type {(v: Vec, w: Vec) => Vec} */
export const add = (v, w) => vec(v.x + w.x, v.y + w.y, v.z + w.z);
/** @type {(v: Vec, w: Vec) => Vec} */
export const sub = (v, w) => vec(v.x - w.x, v.y - w.y, v.z - w.z);
/** @type {(v: Vec, k: number) => Vec} */
export const scale = (v, k) => vec(v.x * k, v.y * k, v.z * k);
/** @type {(v: Vec, w: Vec) => number} */
export const dot = (v, w) => v.x * w.x + v.y * w.y + v.z * w.z;
/** @type {(v: Vec) => number} */
export const length = (v) => Math.sqrt(dot(v, v));
/** @type {(v: Vec, w: Vec) => boolean} */
export const sameVec = (v, w) => v.x === w.x && v.y === w.y && v.z === w.z;
/** @type {(v: Vec) => boolean} */
export const isZero = (v) => v.x === 0 && v.y === 0 && v.z === 0;
/** @type {(v: Vec) => boolean} */
export const inRange = (v) => [v.x, v.y, v.z].every((x) => Math.abs(x) <= MAX_COORDINATE);

/** @type {(x: number, low: number, high: number) => number} */
export const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

// Adding 0 turns −0 into 0, so that equal states have equal bits.
/** @type {(x: number) => number} */
export const snap = (x) => Math.trunc(x / UNIT) * UNIT + 0;
/** @type {(x: number) => number} */
export const snapUp = (x) => Math.ceil(x / UNIT) * UNIT + 0;
/** @type {(x: number) => number} */
export const snapDown = (x) => Math.floor(x / UNIT) * UNIT + 0;
/** @type {(v: Vec) => Vec} */
export const snapVec = (v) => vec(snap(v.x), snap(v.y), snap(v.z));

/** @type {(box: Box, p: Vec) => boolean} */
export const contains = ({ min, max }, p) =>
  p.x >= min.x && p.x < max.x && p.y >= min.y && p.y < max.y && p.z >= min.z && p.z < max.z;

/** @type {(x: number, low: number, high: number) => number} */
const axisWithin = (x, low, high) => (x < low ? snapUp(low) : x >= high ? snapUp(high) - UNIT : x);

/** @type {(box: Box, p: Vec) => Vec} */
export const within = ({ min, max }, p) =>
  vec(axisWithin(p.x, min.x, max.x), axisWithin(p.y, min.y, max.y), axisWithin(p.z, min.z, max.z));
