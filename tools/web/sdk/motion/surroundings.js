import { CROUCHING, NO_HULLS, RADIUS, STEP_HEIGHT, covers } from "./hulls.js";
import { hullOverlap, prismOverlap, probeAt, triangleOverlap } from "./overlap.js";
import { STEEP_SQUARE, bottomOf, coversSquare, topOf } from "./triangle.js";
import { ZERO, add, dot, isZero, scale, snapDown, snapUp, sub, vec } from "./vec.js";

/** @import { Geometry } from "./geometry.js" */
/** @import { Overlap, Probe } from "./overlap.js" */
/** @import { Box, Vec } from "./vec.js" */

/**
 * What a body finds below and above it at one place. Every shape that overlaps its square is either
 * a floor, if its top is within reach, or else a ceiling. So a wall is a ceiling that comes down too far.
 * @typedef {object} Column
 * @property {number} floor The highest floor.
 * @property {Vec} slope Its rise per metre if it is a triangle that is too steep, and otherwise zero.
 * @property {number} ceiling The lowest bottom of a ceiling.
 */

/** The gap that a body keeps from a block or a triangle that turns it aside. */
export const WALL_GAP = 1 / 512;
// A steep face is only a step if it ends within this height above the feet.
const SLOPE_PROBE = 0.625;
// How far downhill a body on a steep face looks for something to brace against.
const CREASE_PROBE = 0.125;

/** @type {(v: Vec, w: Vec) => boolean} Chooses between equals, whatever order shapes come in. */
const precedes = (v, w) => v.x < w.x || (v.x === w.x && v.z < w.z);
/** @type {(v: Vec, w: Vec) => boolean} */
const isGentler = (v, w) => dot(v, v) < dot(w, w) || (dot(v, v) === dot(w, w) && precedes(v, w));

/** @type {(column: Column, bottom: number, top: number, reach: number) => void} */
function addBox(column, bottom, top, reach) {
  if (top > reach) column.ceiling = Math.min(column.ceiling, bottom);
  else column.floor = Math.max(column.floor, top);
}

/** A geometry as one body sees it during one step. */
export class Surroundings {
  /**
   * Where the body found no way out of blocks. It walks through those that hold it there.
   * @type {Vec | undefined}
   */
  trappedAt;

  /** @param {Geometry} geometry */
  constructor(geometry) {
    this.geometry = geometry;
    /** Undefined for a body with no way out of the obstacles, so that it can still walk. */
    this.hulls = geometry.hulls;
  }

  /**
   * @param {Vec} p
   * @returns {readonly Box[]}
   */
  hullsNear(p) {
    return this.hulls?.near(p) ?? NO_HULLS;
  }

  /**
   * Looks at the land, obstacles, blocks and triangles at a place.
   * @param {Vec} p
   * @param {number} reach
   * @param {number} top The height up to which it finds ceilings.
   */
  column(p, reach, top) {
    const column = { floor: this.geometry.groundHeight(p.x, p.z), slope: ZERO, ceiling: top };
    reach = Math.max(reach, column.floor);
    for (const hull of this.hullsNear(p)) {
      if (covers(hull, p)) addBox(column, hull.min.y, hull.max.y, reach);
    }
    return this.addShapes(column, p, reach);
  }

  /**
   * Adds the blocks and triangles at a place to a column, and returns it.
   * @param {Column} column
   * @param {Vec} p
   * @param {number} reach
   */
  addShapes(column, p, reach) {
    for (const prism of this.#prismsNear(p)) {
      if (prism.covers(p)) addBox(column, prism.bottom, prism.top, reach);
    }
    const tile = this.geometry.mesh?.tileAt(p);
    if (!tile) return column;
    for (const triangle of tile.near(p, column.floor, Math.max(reach, column.ceiling))) {
      const corners = tile.cornersFrom(triangle, vec(p.x, 0, p.z));
      if (!coversSquare(corners, RADIUS)) continue;
      const { height, slope } = topOf(corners, RADIUS);
      const top = snapUp(height);
      if (top > reach) {
        column.ceiling = Math.min(column.ceiling, snapDown(bottomOf(corners, RADIUS)));
      } else if (top > column.floor || (top === column.floor && isGentler(slope, column.slope))) {
        column.floor = top;
        column.slope = slope;
      }
    }
    return column;
  }

  /**
   * Reports whether a crouched body with its feet at p is in no block or triangle.
   * @param {Vec} p
   */
  clearsShapes(p) {
    return this.addShapes({ floor: p.y, slope: ZERO, ceiling: p.y + CROUCHING }, p, p.y).ceiling >= p.y + CROUCHING;
  }

  /**
   * Returns a function that compares with a probe, for at least each shape that a body at p can touch between two heights.
   * @param {Vec} p
   * @param {number} low
   * @param {number} high
   */
  shapesNear(p, low, high) {
    /** @type {((probe: Probe) => Overlap)[]} */
    const shapes = [];
    for (const hull of this.hullsNear(p)) shapes.push((probe) => hullOverlap(hull, probe));
    for (const prism of this.#prismsNear(p)) shapes.push((probe) => prismOverlap(prism, probe));
    const tile = this.geometry.mesh?.tileAt(p);
    tile?.near(p, low, high).forEach((i) => shapes.push((probe) => triangleOverlap(tile.cornersFrom(i, probe.middle), probe)));
    return shapes;
  }

  /**
   * Returns the level move that takes the part of a body between two heights out of the shape that it is deepest in.
   * @param {Vec} p
   * @param {number} low
   * @param {number} high
   */
  pushOut(p, low, high) {
    const part = probeAt(p, RADIUS + WALL_GAP, low, high);
    let deepest = { depth: 0, push: ZERO };
    for (const compare of this.shapesNear(p, low, high)) {
      const { apart, depth, push } = compare(part);
      if (!apart && (depth > deepest.depth || (depth === deepest.depth && precedes(push, deepest.push)))) deepest = { depth, push };
    }
    return deepest.push;
  }

  /**
   * Reports whether a body that comes from the height `feet` finds no footing at p, on a column's slope.
   * It does find one on a steep face that is no higher than a step, and in a crease that is not steep itself.
   * @param {Vec} p
   * @param {Vec} slope
   * @param {number} feet
   */
  isSlippery(p, slope, feet) {
    if (isZero(slope)) return false;
    const square = dot(slope, slope);
    const above = this.column(add(p, scale(slope, (feet + SLOPE_PROBE - p.y) / square)), feet + CROUCHING, feet);
    if (above.floor <= feet + STEP_HEIGHT || isZero(above.slope)) return false;
    const lower = sub(p, scale(slope, CREASE_PROBE / Math.sqrt(square)));
    const across = this.#acrossCrease(lower, slope);
    if (!across) return true;
    const along = slope.x * across.z - slope.z * across.x;
    return along * along >= STEEP_SQUARE * dot(across, across);
  }

  /**
   * Returns a vector at right angles to the crease that a body meets a little downhill, if it meets one.
   * @param {Vec} lower Is still at the body's height.
   * @param {Vec} slope
   */
  #acrossCrease(lower, slope) {
    const { min, max } = this.geometry.bounds;
    if (lower.x < min.x || lower.x >= max.x) return vec(1, 0, 0);
    if (lower.z < min.z || lower.z >= max.z) return vec(0, 0, 1);
    const below = this.column(lower, lower.y + STEP_HEIGHT, lower.y + CROUCHING);
    if (below.ceiling < lower.y + CROUCHING) return this.pushOut(lower, lower.y + STEP_HEIGHT, lower.y + CROUCHING);
    return below.floor >= lower.y ? sub(slope, below.slope) : undefined;
  }

  /** @param {Vec} p */
  #prismsNear(p) {
    const { trappedAt } = this;
    return this.geometry.prismsNear(p).filter((prism) => !trappedAt || !prism.holds(trappedAt, CROUCHING));
  }
}
