// Where a body goes that does not fit where it is, even crouched.
import { CROUCHING, RADIUS, fits, holds } from "./hulls.js";
import { probeAt } from "./overlap.js";
import { add, contains, dot, scale, sub, vec } from "./vec.js";

/** @import { Surroundings } from "./surroundings.js" */
/** @import { Vec } from "./vec.js" */

/** @type {["x" | "y" | "z", 1 | -1][]} */
const EXITS = [["y", 1], ["x", 1], ["x", -1], ["z", 1], ["z", -1], ["y", -1]];

// More than a body's corner is buried when its middle is on a slope that it can walk on.
const LIFT = 0.625;
// The core is a small cube in a body, just above LIFT, that may not pass through anything on the way out.
const CORE = 3 / 32;
const RINGS = 32;
const STRIDES = [
  vec(0, 0.125, 0), vec(0.125, 0, 0), vec(-0.125, 0, 0), vec(0, 0, 0.125), vec(0, 0, -0.125),
  vec(CORE, 0, CORE), vec(-CORE, 0, CORE), vec(CORE, 0, -CORE), vec(-CORE, 0, -CORE),
];

/**
 * If there is no way out of boxes, the body may walk through them. Only one that is shut in by triangles crosses a wall.
 * @param {Surroundings} around
 * @param {Vec} p
 */
export function escape(around, p) {
  if (!around.geometry.mesh && around.clearsShapes(p)) {
    const exit = nearestExit(around, p);
    if (!exit) around.hulls = undefined;
    if (around.clearsShapes(exit ?? p)) return exit ?? p;
  }
  const way = wayOut(around, p, true);
  if (way) return way;
  around.trappedAt = p;
  if (!fits(around.hullsNear(p), p, CROUCHING)) around.hulls = undefined;
  return around.clearsShapes(p) ? p : (wayOut(around, p, false) ?? p);
}

/**
 * Returns the nearest place along an axis where the body is in no obstacle.
 * @param {Surroundings} around
 * @param {Vec} start
 */
function nearestExit(around, start) {
  let nearest;
  let least = Infinity;
  for (const [axis, sign] of EXITS) {
    const exit = exitAlong(around, start, axis, sign);
    if (!exit) continue;
    const way = sub(exit, start);
    if (dot(way, way) < least) [nearest, least] = [exit, dot(way, way)];
  }
  return nearest;
}

/**
 * @param {Surroundings} around
 * @param {Vec} start
 * @param {"x" | "y" | "z"} axis
 * @param {1 | -1} sign
 */
function exitAlong(around, start, axis, sign) {
  const downwards = axis === "y" && sign < 0;
  const p = { ...start };
  while (contains(around.geometry.bounds, p)) {
    const holders = around.hullsNear(p).filter((hull) => holds(hull, p, CROUCHING));
    if (holders.length === 0) return p;
    for (const { min, max } of holders) {
      p[axis] = sign > 0 ? Math.max(p[axis], max[axis]) : Math.min(p[axis], downwards ? min.y - CROUCHING : min[axis]);
    }
    const land = around.geometry.groundHeight(p.x, p.z);
    if (downwards && p.y < land) break;
    p.y = Math.max(p.y, land);
  }
  return undefined;
}

/**
 * Looks upwards and in eight level directions, in growing rings, for a place where the body fits.
 * @param {Surroundings} around
 * @param {Vec} start
 * @param {boolean} stopAtWalls
 */
function wayOut(around, start, stopAtWalls) {
  const { bounds } = around.geometry;
  const open = new Set(STRIDES);
  for (let ring = 0; ring <= RINGS; ring++) {
    for (const stride of open) {
      const p = add(start, scale(stride, ring));
      if (!contains(bounds, p) || (stopAtWalls && meetsWall(around, start, p))) {
        open.delete(stride);
        continue;
      }
      const reach = p.y + LIFT;
      const { floor, ceiling } = around.column(p, reach, reach + CROUCHING);
      p.y = Math.max(p.y, floor);
      if (p.y > reach) open.delete(stride);
      else if (ceiling >= p.y + CROUCHING && contains(bounds, p)) return p;
    }
  }
  return undefined;
}

/** @param {Vec} p */
const coreAt = (p) => probeAt(p, CORE, p.y + LIFT, p.y + LIFT + 2 * CORE);

/**
 * Reports whether the core is in a shape at p that it was not in at the start. On the way up, it may
 * pass whatever any part of the body was in, so that a raised floor lifts it.
 * @param {Surroundings} around
 * @param {Vec} start
 * @param {Vec} p
 */
function meetsWall(around, start, p) {
  const before = p.y > start.y ? probeAt(start, RADIUS, start.y, start.y + CROUCHING) : coreAt(start);
  return around.shapesNear(p, p.y, p.y + CROUCHING).some((compare) => !compare(coreAt(p)).apart && compare(before).apart);
}
