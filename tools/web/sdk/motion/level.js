import { PATCH_SIZE, Patch, patchesAlong } from "./patch.js";
import { LAST_TILE, TILE_SIZE, decodeTile } from "./tile.js";
import { MAX_COORDINATE, UNIT, clamp, inRange, snapUp, vec } from "./vec.js";

/** @import { TerrainPlan } from "./patch.js" */
/** @import { Tile } from "./tile.js" */
/** @import { Vec } from "./vec.js" */
/** @typedef {{x: number, z: number}} TileId */

/**
 * What parts a level has.
 * @typedef {object} LevelPlan
 * @property {readonly TileId[]} [tiles] Those that hold triangles. All others are empty.
 * @property {number} [ground] The height of the flat ground in metres, in a scene without terrain.
 * @property {TerrainPlan | null} [terrain]
 */

/** How far around a body a level must be loaded for it to move, in metres. */
export const LOAD_RADIUS = 8;

const MAX_TILES = 1 << 16;
const MAX_TERRAIN_SIDE = 4097;

/** @type {(x: number, z: number) => number} */
const keyOf = (x, z) => z * 2 ** 17 + x;

/** @type {(p: {x: number, z: number}, x: number, z: number, size: number) => number} */
function distanceToSquare(p, x, z, size) {
  const alongX = Math.max(x - p.x, p.x - (x + size), 0);
  const alongZ = Math.max(z - p.z, p.z - (z + size), 0);
  return Math.sqrt(alongX * alongX + alongZ * alongZ);
}

/** The triangles and the large terrain of a scene, of which any part may be loaded. */
export class Level {
  /** @type {Map<number, {id: TileId, tile?: Tile}>} */
  #slots = new Map();
  /** @type {(Patch | undefined)[]} */
  #patches = [];

  /**
   * Nothing is loaded yet. Throws a RangeError if the plan describes no level.
   * @param {LevelPlan} plan
   */
  constructor({ tiles = [], ground = 0, terrain }) {
    if (tiles.length > MAX_TILES) throw new RangeError(`the level has ${tiles.length} tiles, and the limit is ${MAX_TILES}`);
    if (!inRange(vec(0, ground, 0))) throw new RangeError(`the level's ground is not within ±${MAX_COORDINATE}`);
    for (const { x, z } of tiles) {
      if (![x, z].every((n) => Number.isInteger(n) && Math.abs(n) <= LAST_TILE)) throw new RangeError(`there is no tile (${x}, ${z})`);
      this.#slots.set(keyOf(x, z), { id: { x, z } });
    }
    if (terrain) {
      const { originX, originZ, spacing, columns, rows } = terrain;
      if (!inRange(vec(originX, spacing, originZ)) || spacing < UNIT) {
        throw new RangeError(`terrain needs an origin and a positive spacing, within ±${MAX_COORDINATE}`);
      }
      if (![columns, rows].every((n) => Number.isInteger(n) && n >= 2 && n <= MAX_TERRAIN_SIDE)) {
        throw new RangeError(`terrain has ${columns} by ${rows} heights, but needs 2 to ${MAX_TERRAIN_SIDE} along each side`);
      }
      this.#patches = new Array(patchesAlong(columns) * patchesAlong(rows)).fill(undefined);
    }
    this.ground = snapUp(ground);
    this.terrain = terrain ?? undefined;
  }

  /**
   * Decodes and loads one of the level's tiles. Throws a RangeError if the bytes are not its own.
   * @param {TileId} id
   * @param {Uint8Array} bytes
   */
  addTile({ x, z }, bytes) {
    const slot = this.#slots.get(keyOf(x, z));
    if (!slot) throw new RangeError(`the level has no tile (${x}, ${z})`);
    const tile = decodeTile(bytes);
    if (tile.x !== x || tile.z !== z) throw new RangeError(`tile (${x}, ${z}) was given the bytes of tile (${tile.x}, ${tile.z})`);
    slot.tile = tile;
    return tile;
  }

  /** @param {TileId} id */
  dropTile({ x, z }) {
    const slot = this.#slots.get(keyOf(x, z));
    if (slot) slot.tile = undefined;
  }

  /**
   * Returns the tile that holds a point, unless it is empty or not loaded.
   * @param {Vec} p
   */
  tileAt(p) {
    return this.#slots.get(keyOf(Math.floor(p.x / TILE_SIZE), Math.floor(p.z / TILE_SIZE)))?.tile;
  }

  /**
   * Decodes and loads a patch of the terrain. Throws a RangeError if the bytes do not fit.
   * @param {number} index Patches are in order of z and then of x.
   * @param {Uint8Array} bytes
   */
  addPatch(index, bytes) {
    if (!this.terrain || !(index in this.#patches)) throw new RangeError(`the level has no patch ${index}`);
    const patch = new Patch(this.terrain, index, bytes);
    this.#patches[index] = patch;
    return patch;
  }

  /** @param {number} index */
  dropPatch(index) {
    if (index in this.#patches) this.#patches[index] = undefined;
  }

  /**
   * Returns the heights of a square of the terrain, in order of z and then of x, if its patch is loaded.
   * @param {number} column
   * @param {number} row
   */
  corners(column, row) {
    const across = patchesAlong(this.terrain?.columns ?? 0);
    const patch = this.#patches[Math.floor(row / PATCH_SIZE) * across + Math.floor(column / PATCH_SIZE)];
    const i = column % PATCH_SIZE;
    const j = row % PATCH_SIZE;
    return patch && [patch.height(i, j), patch.height(i + 1, j), patch.height(i, j + 1), patch.height(i + 1, j + 1)];
  }

  /**
   * Returns the tiles and patches that are not loaded and come within a radius of a point, as seen from above. The nearest are first.
   * @param {Vec} around
   * @param {number} radius
   * @returns {{tiles: TileId[], patches: number[]}}
   */
  missing(around, radius) {
    /** @param {TileId} id */
    const distance = ({ x, z }) => distanceToSquare(around, x * TILE_SIZE, z * TILE_SIZE, TILE_SIZE);
    const tiles = this.#slotsAround(around, radius)
      .filter(({ id, tile }) => !tile && distance(id) <= radius)
      .map(({ id }) => id)
      .sort((a, b) => distance(a) - distance(b) || a.z - b.z || a.x - b.x);
    return { tiles, patches: this.#missingPatches(around, radius) };
  }

  /**
   * @param {Vec} around
   * @param {number} radius
   */
  isLoaded(around, radius) {
    const { tiles, patches } = this.missing(around, radius);
    return tiles.length === 0 && patches.length === 0;
  }

  /**
   * @param {Vec} around
   * @param {number} radius
   */
  #slotsAround(around, radius) {
    const reach = Math.floor(radius / TILE_SIZE) + 1;
    if ((2 * reach + 1) ** 2 > this.#slots.size) return [...this.#slots.values()];
    const slots = [];
    for (let z = -reach; z <= reach; z++) {
      for (let x = -reach; x <= reach; x++) {
        const slot = this.#slots.get(keyOf(Math.floor(around.x / TILE_SIZE) + x, Math.floor(around.z / TILE_SIZE) + z));
        if (slot) slots.push(slot);
      }
    }
    return slots;
  }

  /**
   * @param {Vec} around
   * @param {number} radius
   */
  #missingPatches(around, radius) {
    if (!this.terrain) return [];
    const { originX, originZ, spacing, columns, rows } = this.terrain;
    const across = patchesAlong(columns);
    const size = spacing * PATCH_SIZE;
    // The patches at the edges go on outwards.
    const p = { x: clamp(around.x - originX, 0, spacing * (columns - 1)), z: clamp(around.z - originZ, 0, spacing * (rows - 1)) };
    /** @param {number} i */
    const distance = (i) => distanceToSquare(p, (i % across) * size, Math.floor(i / across) * size, size);
    return [...this.#patches.keys()].filter((i) => !this.#patches[i] && distance(i) <= radius).sort((a, b) => distance(a) - distance(b));
  }
}
