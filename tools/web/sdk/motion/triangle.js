// A triangle as the square of a body meets it. Corners are measured from the body, the highest first and the lowest last.
import { ZERO, sub, vec } from "./vec.js";

/** @import { Vec } from "./vec.js" */
/** @typedef {[Vec, Vec, Vec]} Corners */

/** The square of the greatest slope that can be walked on. It allows for the rounding of corners. */
export const STEEP_SQUARE = 1 + 1 / 32;

/** @type {(corners: Corners) => number} */
const areaOf = ([a, b, c]) => (b.x - a.x) * (c.z - a.z) - (b.z - a.z) * (c.x - a.x);

/** @type {(p: Vec, q: Vec, radius: number) => boolean} */
const isOutside = (p, q, radius) => p.z * q.x - p.x * q.z > radius * (Math.abs(q.x - p.x) + Math.abs(q.z - p.z));

/**
 * Reports whether the triangle overlaps a square around the origin, as seen from above.
 * @param {Corners} corners
 * @param {number} radius
 */
export function coversSquare(corners, radius) {
  const [a, b, c] = corners;
  if (Math.min(a.x, b.x, c.x) >= radius || Math.max(a.x, b.x, c.x) <= -radius) return false;
  if (Math.min(a.z, b.z, c.z) >= radius || Math.max(a.z, b.z, c.z) <= -radius) return false;
  const [q, r] = areaOf(corners) < 0 ? [c, b] : [b, c];
  return !isOutside(a, q, radius) && !isOutside(q, r, radius) && !isOutside(r, a, radius);
}

/**
 * Returns the height of the highest part of the triangle within a square that it covers. The slope is
 * how that height changes as the square moves, if that is too steep to walk on, and otherwise zero.
 * @param {Corners} corners
 * @param {number} radius
 * @returns {{height: number, slope: Vec}}
 */
export function topOf(corners, radius) {
  const [a, b, c] = corners;
  let height = a.y;
  let slope = ZERO;
  if (c.y === height) return { height, slope };
  let steep = true;
  const area = areaOf(corners);
  if (area !== 0) {
    const ab = sub(b, a);
    const ac = sub(c, a);
    const x = (ab.y * ac.z - ac.y * ab.z) / area;
    const z = (ac.y * ab.x - ab.y * ac.x) / area;
    steep = x * x + z * z > STEEP_SQUARE;
    const onPlane = a.y - x * a.x - z * a.z + radius * (Math.abs(x) + Math.abs(z));
    if (onPlane < height) {
      height = onPlane;
      if (steep) slope = vec(x, 0, z);
    }
  }
  for (const axis of /** @type {const} */ (["x", "z"])) {
    if (Math.abs(a[axis]) <= radius) continue;
    const edge = topAtSide(corners, axis, radius);
    if (edge.height < height) {
      height = edge.height;
      slope = steep && edge.rise * edge.rise > STEEP_SQUARE ? { ...ZERO, [axis]: edge.rise } : ZERO;
    }
  }
  return { height: Math.max(height, c.y), slope };
}

/**
 * Returns the height of the lowest part.
 * @param {Corners} corners
 * @param {number} radius
 */
export function bottomOf([a, b, c], radius) {
  return -topOf([vec(c.x, -c.y, c.z), vec(b.x, -b.y, b.z), vec(a.x, -a.y, a.z)], radius).height;
}

/**
 * Finds the highest edge that crosses the line of the square's side that faces the highest corner.
 * @param {Corners} corners
 * @param {"x" | "z"} axis
 * @param {number} radius
 */
function topAtSide([a, b, c], axis, radius) {
  const sign = a[axis] < 0 ? -1 : 1;
  /** @type {(high: Vec, low: Vec) => {height: number, rise: number}} */
  const crossing = (high, low) => {
    const rise = (high.y - low.y) / (sign * high[axis] - sign * low[axis]);
    return { height: low.y + rise * (radius - sign * low[axis]), rise: rise * sign };
  };
  const short = sign * b[axis] < radius ? crossing(a, b) : crossing(b, c);
  if (sign * c[axis] >= radius) return short;
  const long = crossing(a, c);
  return long.height > short.height ? long : short;
}
