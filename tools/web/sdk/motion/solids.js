import { sinCos } from "./angle.js";
import { RADIUS, TOUCH_MARGIN } from "./hulls.js";
import { MAX_COORDINATE, inRange, sameVec, snapDown, snapUp } from "./vec.js";

/** @import { Vec } from "./vec.js" */

/**
 * A box that is turned about the vertical.
 * @typedef {object} Block
 * @property {Vec} base The middle of the bottom face.
 * @property {Vec} size Before it is turned.
 * @property {number} yaw
 */

// Blocks are listed by squares of this size. One that would be in too many is looked at from everywhere.
const CELL = 8;
const MAX_CELLS = 256;

/** @type {(x: number) => number} */
const cellOf = (x) => Math.floor(x / CELL);
/** @type {(column: number, row: number) => number} */
const keyOf = (column, row) => row * 2 ** 21 + column;

/** @type {(block: Block) => boolean} */
export const isValidBlock = ({ base, size, yaw }) =>
  inRange(base) && inRange(size) && Math.min(size.x, size.y, size.z) > 0 && Math.abs(yaw) <= MAX_COORDINATE;

/** A block with what collisions need of it worked out. */
export class Prism {
  /** @param {Block} block */
  constructor({ base, size, yaw }) {
    const { sin, cos } = sinCos(yaw);
    /** @type {Block} */
    this.block = { base: { ...base }, size: { ...size }, yaw };
    this.x = base.x;
    this.z = base.z;
    this.sin = sin;
    this.cos = cos;
    this.halfX = size.x / 2;
    this.halfZ = size.z / 2;
    /** Half the size of the upright box around it. */
    this.extentX = Math.abs(cos) * this.halfX + Math.abs(sin) * this.halfZ;
    this.extentZ = Math.abs(sin) * this.halfX + Math.abs(cos) * this.halfZ;
    this.bottom = snapDown(base.y);
    this.top = snapUp(base.y + size.y);
  }

  /**
   * Reports whether the block overlaps the square of a body at p, as seen from above.
   * @param {Vec} p
   */
  covers(p) {
    const { sin, cos } = this;
    const x = p.x - this.x;
    const z = p.z - this.z;
    if (Math.abs(x) >= this.extentX + RADIUS || Math.abs(z) >= this.extentZ + RADIUS) return false;
    const reach = RADIUS * (Math.abs(sin) + Math.abs(cos));
    return Math.abs(x * cos - z * sin) < this.halfX + reach && Math.abs(x * sin + z * cos) < this.halfZ + reach;
  }

  /**
   * @param {Vec} p
   * @param {number} height
   */
  holds(p, height) {
    return this.top > p.y && this.bottom < p.y + height && this.covers(p);
  }
}

/** A changing set of blocks, each under an ID. No result depends on the order in which they were set. */
export class Solids {
  /** @type {Map<unknown, Prism>} */
  #byId = new Map();
  /** @type {Map<number | "large", Set<Prism>>} */
  #cells = new Map();
  #version = 0;

  get size() {
    return this.#byId.size;
  }

  /** Grows whenever the set changes. */
  get version() {
    return this.#version;
  }

  /**
   * Adds a block, or replaces the one with that ID. A block without a volume, or out of range, is left out.
   * @param {string | number | bigint} id
   * @param {Block} block
   */
  set(id, block) {
    const old = this.#byId.get(id)?.block;
    if (old && sameVec(old.base, block.base) && sameVec(old.size, block.size) && old.yaw === block.yaw) return;
    this.remove(id);
    if (!isValidBlock(block)) return;
    const prism = new Prism(block);
    this.#byId.set(id, prism);
    this.#version++;
    for (const key of keysOf(prism)) this.#cells.set(key, (this.#cells.get(key) ?? new Set()).add(prism));
  }

  /** @param {string | number | bigint} id */
  remove(id) {
    const prism = this.#byId.get(id);
    if (!prism) return;
    this.#byId.delete(id);
    this.#version++;
    for (const key of keysOf(prism)) {
      const cell = this.#cells.get(key);
      cell?.delete(prism);
      if (cell?.size === 0) this.#cells.delete(key);
    }
  }

  /**
   * Returns at least the blocks that a body at p can touch.
   * @param {Vec} p
   */
  near(p) {
    return [...(this.#cells.get(keyOf(cellOf(p.x), cellOf(p.z))) ?? []), ...(this.#cells.get("large") ?? [])];
  }
}

/**
 * @param {Prism} prism
 * @returns {(number | "large")[]}
 */
function keysOf({ x, z, extentX, extentZ }) {
  const firstColumn = cellOf(x - extentX - TOUCH_MARGIN);
  const firstRow = cellOf(z - extentZ - TOUCH_MARGIN);
  const columns = cellOf(x + extentX + TOUCH_MARGIN) - firstColumn + 1;
  const rows = cellOf(z + extentZ + TOUCH_MARGIN) - firstRow + 1;
  if (columns * rows > MAX_CELLS) return ["large"];
  return Array.from({ length: columns * rows }, (_, i) => keyOf(firstColumn + (i % columns), firstRow + Math.floor(i / columns)));
}
