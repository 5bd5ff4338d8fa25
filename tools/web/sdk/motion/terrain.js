import { MAX_COORDINATE, UNIT, clamp, dot, inRange, snapUp, vec } from "./vec.js";

/** @import { Level } from "./level.js" */
/** @import { TerrainPlan } from "./patch.js" */
/** @import { Vec } from "./vec.js" */

/**
 * @typedef {object} TerrainMessage
 * @property {number} [originX]
 * @property {number} [originZ]
 * @property {number} [spacing]
 * @property {number} [columns]
 * @property {number[]} [rises] Each height less the one before it, in millimetres.
 */

/** @type {(slope: Vec) => boolean} */
export const tooSteep = (slope) => dot(slope, slope) > 1;

/** A heightmap. Each square is two triangles, and the edges' heights go on outwards. */
class Heightmap {
  #corners;
  #low;
  #high;

  /**
   * @param {TerrainPlan} plan
   * @param {(column: number, row: number) => number[]} corners Returns the heights of a square, in order of z and then of x.
   * @param {number} low
   * @param {number} high
   */
  constructor({ originX, originZ, spacing, columns, rows }, corners, low, high) {
    this.originX = originX;
    this.originZ = originZ;
    this.spacing = spacing;
    this.columns = columns;
    this.rows = rows;
    this.#corners = corners;
    this.#low = low;
    this.#high = high;
  }

  /**
   * Returns the height that a character stands at, and the rise per metre along x and z.
   * @param {Vec} p
   */
  at(p) {
    const { spacing, columns } = this;
    let u = (p.x - this.originX) / spacing;
    let v = (p.z - this.originZ) / spacing;
    const column = clamp(Math.floor(u), 0, columns - 2);
    const row = clamp(Math.floor(v), 0, this.rows - 2);
    u -= column;
    v -= row;
    const s = clamp(u, 0, 1);
    const t = clamp(v, 0, 1);
    const [a, b, c, d] = this.#corners(column, row);
    const riseX = s < t ? d - c : b - a;
    const riseZ = s < t ? c - a : d - b;
    return {
      height: clamp(snapUp(a + riseX * s + riseZ * t), this.#low, this.#high),
      slope: vec(s === u ? riseX / spacing : 0, 0, t === v ? riseZ / spacing : 0),
    };
  }
}

/** The heightmap of a geometry's message. */
export class Terrain extends Heightmap {
  /**
   * @param {TerrainMessage} message
   * @param {number} low
   * @param {number} high
   */
  constructor({ originX = 0, originZ = 0, spacing = 0, columns = 0, rises = [] }, low, high) {
    if (!inRange(vec(originX, spacing, originZ)) || spacing < UNIT) {
      throw new RangeError(`terrain needs an origin and a positive spacing, within ±${MAX_COORDINATE}`);
    }
    const rows = rises.length / columns;
    if (!Number.isInteger(columns) || !Number.isInteger(rows) || columns < 2 || rows < 2 || !rises.every(Number.isInteger)) {
      throw new RangeError("terrain needs at least 2 whole rows of 2 rises, in whole millimetres");
    }
    let millimetres = 0;
    const heights = rises.map((rise) => clamp((millimetres += rise) / 1000, low, high));
    /** @type {(column: number, row: number) => number[]} */
    const corners = (column, row) => [0, 1, columns, columns + 1].map((offset) => heights[row * columns + column + offset]);
    super({ originX, originZ, spacing, columns, rows }, corners, low, high);
    /** In metres, row after row. */
    this.heights = heights;
  }
}

/** The heightmap of a level. Where its patch is not loaded, it is as low as it can be. */
export class PatchedTerrain extends Heightmap {
  /**
   * @param {Level} level
   * @param {TerrainPlan} plan
   * @param {number} low
   * @param {number} high
   */
  constructor(level, plan, low, high) {
    super(plan, (column, row) => level.corners(column, row)?.map((height) => clamp(height, low, high)) ?? [low, low, low, low], low, high);
  }
}
