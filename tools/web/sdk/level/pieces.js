import { Level, PATCH_SIZE, TILE_SIZE } from "../motion.js";

/** @import { Emit, LoadedPatch, LoadedTile } from "../types.js" */
/** @import { LevelIndex } from "./messages.js" */

/** @typedef {{x: number, z: number}} Place */

/**
 * A tile or a patch.
 * @typedef {object} Piece
 * @property {string} digest
 * @property {number} size Of its file, in bytes.
 * @property {(from: Place) => number} distance To the ground on which a body needs it.
 * @property {(bytes: Uint8Array) => () => void} add Loads it, and returns what tells the listeners.
 * @property {() => void} drop
 */

// About what a patch takes. The index gives only the sizes of tiles.
const patchBytes = 2 * PATCH_SIZE * PATCH_SIZE;

/** @type {(xs: number[], zs: number[]) => Piece["distance"]} */
const distanceTo = ([lowX, highX], [lowZ, highZ]) => ({ x, z }) => Math.hypot(Math.max(lowX - x, 0, x - highX), Math.max(lowZ - z, 0, z - highZ));

/** Finds a level's pieces by place. Those that are loaded are in `collision` for the step, and in `level` for drawing. */
export class Pieces {
  /** @type {Map<string, Piece>} By x and z. */
  #tiles = new Map();
  /** @type {Piece[]} In order of z and then of x. */
  #patches;
  #emit;

  /**
   * @param {string} digest
   * @param {LevelIndex} index
   * @param {Emit} emit
   */
  constructor(digest, index, emit) {
    const { tiles, patches, ground, triangles, terrain } = index;
    this.#emit = emit;
    this.collision = new Level({ tiles, ground, terrain });
    this.level = {
      digest, ground, triangles, terrain,
      /** @type {Map<string, LoadedTile>} */
      tiles: new Map(),
      /** @type {Map<string, LoadedPatch>} */
      patches: new Map(),
    };
    for (const tile of tiles) this.#tiles.set(`${tile.x},${tile.z}`, this.#tile(tile));
    this.#patches = terrain ? patches.map((patch, i) => this.#patch(patch, i, terrain)) : [];
  }

  /**
   * Returns the pieces that come as near as that to a place.
   * @param {Place} at
   * @param {number} distance
   */
  within(at, distance) {
    // A terrain has at most 1,024 patches, so they need no index.
    const candidates = [...this.#patches];
    /** @param {number} metres */
    const tileAt = (metres) => Math.floor(metres / TILE_SIZE);
    for (let z = tileAt(at.z - distance); z <= tileAt(at.z + distance); z++) {
      for (let x = tileAt(at.x - distance); x <= tileAt(at.x + distance); x++) {
        const tile = this.#tiles.get(`${x},${z}`);
        if (tile) candidates.push(tile);
      }
    }
    return candidates.filter((piece) => piece.distance(at) <= distance);
  }

  /**
   * @param {LevelIndex["tiles"][number]} listed
   * @returns {Piece}
   */
  #tile({ x, z, digest, size }) {
    const key = `tile ${x},${z}`;
    return {
      digest,
      size,
      distance: distanceTo([x * TILE_SIZE, (x + 1) * TILE_SIZE], [z * TILE_SIZE, (z + 1) * TILE_SIZE]),
      add: (bytes) => {
        const decoded = this.collision.addTile({ x, z }, bytes);
        const tile = { key, x, z, digest, triangles: () => Float32Array.from(decoded.triangles()) };
        this.level.tiles.set(key, tile);
        return () => this.#emit("tile", tile);
      },
      drop: () => {
        const tile = this.level.tiles.get(key);
        this.level.tiles.delete(key);
        this.collision.dropTile({ x, z });
        if (tile) this.#emit("tileDrop", tile);
      },
    };
  }

  /**
   * @param {string} digest
   * @param {number} index
   * @param {NonNullable<LevelIndex["terrain"]>} terrain
   * @returns {Piece}
   */
  #patch(digest, index, terrain) {
    const key = `patch ${index}`;
    const [across, down] = [terrain.columns, terrain.rows].map((heights) => Math.ceil((heights - 1) / PATCH_SIZE));
    const length = terrain.spacing * PATCH_SIZE;
    /** @type {(origin: number, number: number, count: number) => number[]} The heights at a terrain's edge go on beyond it. */
    const span = (origin, number, count) => [number === 0 ? -Infinity : origin + number * length, number === count - 1 ? Infinity : origin + (number + 1) * length];
    return {
      digest,
      size: patchBytes,
      distance: distanceTo(span(terrain.originX, index % across, across), span(terrain.originZ, Math.floor(index / across), down)),
      add: (bytes) => {
        const decoded = this.collision.addPatch(index, bytes);
        const { originX, originZ, spacing, columns, rows } = decoded;
        const patch = { key, index, digest, originX, originZ, spacing, columns, rows, heights: () => Float32Array.from(decoded.heights()) };
        this.level.patches.set(key, patch);
        return () => this.#emit("patch", patch);
      },
      drop: () => {
        const patch = this.level.patches.get(key);
        this.level.patches.delete(key);
        this.collision.dropPatch(index);
        if (patch) this.#emit("patchDrop", patch);
      },
    };
  }
}
