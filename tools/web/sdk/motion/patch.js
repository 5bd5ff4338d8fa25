import { NumberReader } from "./numbers.js";
import { MAX_COORDINATE } from "./vec.js";

/** How many squares a patch has along each side. Those at the far edges may have fewer. */
export const PATCH_SIZE = 128;

const MAX_MILLIMETRES = MAX_COORDINATE * 1000;

/**
 * A terrain that comes in patches.
 * @typedef {object} TerrainPlan
 * @property {number} originX Where the first height is.
 * @property {number} originZ
 * @property {number} spacing The distance between heights, in metres.
 * @property {number} columns Heights along x.
 * @property {number} rows Heights along z.
 */

/** @type {(heights: number) => number} */
export const patchesAlong = (heights) => Math.ceil((heights - 1) / PATCH_SIZE);

/** A part of a large terrain. It shares its last row and column with its neighbours. */
export class Patch {
  #millimetres;

  /**
   * Reads a patch's file. Throws a RangeError if it is none, or does not fit its place.
   * @param {TerrainPlan} terrain
   * @param {number} index
   * @param {Uint8Array} bytes
   */
  constructor(terrain, index, bytes) {
    const across = patchesAlong(terrain.columns);
    const firstColumn = (index % across) * PATCH_SIZE;
    const firstRow = Math.floor(index / across) * PATCH_SIZE;
    this.index = index;
    this.spacing = terrain.spacing;
    this.originX = terrain.originX + firstColumn * terrain.spacing;
    this.originZ = terrain.originZ + firstRow * terrain.spacing;
    this.columns = Math.min(PATCH_SIZE + 1, terrain.columns - firstColumn);
    this.rows = Math.min(PATCH_SIZE + 1, terrain.rows - firstRow);

    const reader = new NumberReader(bytes, "patch");
    const width = reader.after(0, this.columns, this.columns);
    const heights = new Int32Array(width * reader.after(0, this.rows, this.rows));
    for (let i = 0; i < heights.length; i++) {
      heights[i] = reader.after(expectedHeight(heights, i, width), -MAX_MILLIMETRES, MAX_MILLIMETRES);
    }
    reader.finish();
    this.#millimetres = heights;
  }

  /** Returns the heights in metres, in rows that run along x, in order of z. */
  heights() {
    return new Float64Array(this.#millimetres).map((millimetres) => millimetres / 1000);
  }

  /**
   * @param {number} column
   * @param {number} row
   */
  height(column, row) {
    return this.#millimetres[row * this.columns + column] / 1000;
  }
}

/**
 * @param {Int32Array} heights
 * @param {number} i
 * @param {number} width
 */
function expectedHeight(heights, i, width) {
  if (i === 0) return 0;
  if (i < width) return heights[i - 1];
  if (i % width === 0) return heights[i - width];
  return heights[i - 1] + heights[i - width] - heights[i - width - 1];
}
