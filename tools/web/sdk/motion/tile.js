import { TOUCH_MARGIN } from "./hulls.js";
import { NumberReader } from "./numbers.js";
import { MAX_COORDINATE, clamp, vec } from "./vec.js";

/** @import { Corners } from "./triangle.js" */
/** @import { Vec } from "./vec.js" */

/** The side of a tile, in metres. */
export const TILE_SIZE = 32;
export const LAST_TILE = MAX_COORDINATE / TILE_SIZE + 1;

const QUANTA_IN_METRE = 1024;
const MAX_QUANTA = MAX_COORDINATE * QUANTA_IN_METRE;
const MAX_TRIANGLES = 1 << 20;

/** The triangles that a body in one square of a level can touch. It never changes. */
export class Tile {
  #vertices;
  #corners;
  /**
   * Made on first use, since most tiles are only drawn. Cell i lists the triangles from `starts[i]` to `starts[i + 1]` in `entries`.
   * @type {{side: number, starts: Uint32Array, entries: Uint32Array} | undefined}
   */
  #grid;

  /**
   * @param {number} x
   * @param {number} z
   * @param {Float64Array} vertices Three numbers each, in metres.
   * @param {Uint32Array} corners Three vertices for each triangle, the highest first and the lowest last.
   */
  constructor(x, z, vertices, corners) {
    /** The tile starts at {@link TILE_SIZE} times x and z. */
    this.x = x;
    this.z = z;
    this.#vertices = vertices;
    this.#corners = corners;
  }

  /**
   * Returns nine numbers for each triangle: x, y and z of its corners, in metres. Triangles have no front
   * or back. They are whole, so one that reaches into several tiles is in each of them.
   */
  triangles() {
    const numbers = new Float64Array(3 * this.#corners.length);
    for (let i = 0; i < numbers.length; i++) numbers[i] = this.#vertices[3 * this.#corners[Math.floor(i / 3)] + (i % 3)];
    return numbers;
  }

  /**
   * Returns the numbers of at least the triangles that a body at a point of the tile can touch between two heights.
   * @param {Vec} p
   * @param {number} low
   * @param {number} high
   */
  near(p, low, high) {
    this.#grid ??= this.#makeGrid();
    const { side, starts, entries } = this.#grid;
    const cell = cellOf(p.z, this.z, side) * side + cellOf(p.x, this.x, side);
    return entries.subarray(starts[cell], starts[cell + 1]).filter((i) => this.#number(i, 0, 1) >= low && this.#number(i, 2, 1) <= high);
  }

  /**
   * Returns a triangle's corners, measured from a point.
   * @param {number} triangle
   * @param {Vec} origin
   * @returns {Corners}
   */
  cornersFrom(triangle, { x, y, z }) {
    /** @param {number} i */
    const corner = (i) => vec(this.#number(triangle, i, 0) - x, this.#number(triangle, i, 1) - y, this.#number(triangle, i, 2) - z);
    return [corner(0), corner(1), corner(2)];
  }

  /**
   * @param {number} triangle
   * @param {number} corner
   * @param {number} axis
   */
  #number(triangle, corner, axis) {
    return this.#vertices[3 * this.#corners[3 * triangle + corner] + axis];
  }

  /** Cells are 1 m wide, or wider if large triangles would make the lists too long. */
  #makeGrid() {
    const count = this.#corners.length / 3;
    let side = 2 * TILE_SIZE;
    let listings;
    do {
      side /= 2;
      listings = 0;
      for (let i = 0; i < count; i++) {
        const { left, right, front, back } = this.#cellsOf(i, side);
        listings += (right - left + 1) * (back - front + 1);
      }
    } while (listings > 16 * count + 8192);

    /** @param {(cell: number, triangle: number) => void} visit */
    const forEachListing = (visit) => {
      for (let i = 0; i < count; i++) {
        const { left, right, front, back } = this.#cellsOf(i, side);
        for (let row = front; row <= back; row++) {
          for (let column = left; column <= right; column++) visit(row * side + column, i);
        }
      }
    };
    // A counting sort: `starts` first holds where each cell ends, and is counted down as the cell is filled.
    const starts = new Uint32Array(side * side + 1);
    const entries = new Uint32Array(listings);
    forEachListing((cell) => starts[cell]++);
    for (let i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
    forEachListing((cell, triangle) => {
      starts[cell]--;
      entries[starts[cell]] = triangle;
    });
    return { side, starts, entries };
  }

  /**
   * @param {number} triangle
   * @param {number} side
   */
  #cellsOf(triangle, side) {
    const [a, b, c] = this.cornersFrom(triangle, vec(0, 0, 0));
    return {
      left: cellOf(Math.min(a.x, b.x, c.x) - TOUCH_MARGIN, this.x, side),
      right: cellOf(Math.max(a.x, b.x, c.x) + TOUCH_MARGIN, this.x, side),
      front: cellOf(Math.min(a.z, b.z, c.z) - TOUCH_MARGIN, this.z, side),
      back: cellOf(Math.max(a.z, b.z, c.z) + TOUCH_MARGIN, this.z, side),
    };
  }
}

/** @type {(metres: number, tile: number, side: number) => number} */
const cellOf = (metres, tile, side) => clamp(Math.floor((metres / TILE_SIZE - tile) * side), 0, side - 1);

/**
 * Reads a tile's file. Throws a RangeError if it is none.
 * @param {Uint8Array} bytes
 */
export function decodeTile(bytes) {
  const reader = new NumberReader(bytes, "tile");
  const x = reader.after(0, -LAST_TILE, LAST_TILE);
  const z = reader.after(0, -LAST_TILE, LAST_TILE);
  // Each vertex and each triangle takes at least three bytes.
  const vertexCount = reader.after(0, 0, Math.min(bytes.length / 3, 3 * MAX_TRIANGLES));
  const triangleCount = reader.after(0, 0, Math.min(bytes.length / 3, MAX_TRIANGLES));

  const vertices = new Float64Array(3 * vertexCount);
  for (let i = 0; i < vertices.length; i++) {
    const last = i < 3 ? 0 : vertices[i - 3] * QUANTA_IN_METRE;
    vertices[i] = reader.after(last, -MAX_QUANTA, MAX_QUANTA) / QUANTA_IN_METRE;
  }
  const corners = new Uint32Array(3 * triangleCount);
  for (let i = 0, a = 0; i < corners.length; i += 3) {
    a = reader.after(a, 0, vertexCount - 1);
    const b = reader.after(a, 0, vertexCount - 1);
    const c = reader.after(a, 0, vertexCount - 1);
    if (vertices[3 * a + 1] < vertices[3 * b + 1] || vertices[3 * b + 1] < vertices[3 * c + 1]) throw reader.damage();
    corners[i] = a;
    corners[i + 1] = b;
    corners[i + 2] = c;
  }
  reader.finish();
  return new Tile(x, z, vertices, corners);
}
