import { unpackAngle } from "./angle.js";
import { HullGrid } from "./hulls.js";
import { LOAD_RADIUS } from "./level.js";
import { Solids, isValidBlock } from "./solids.js";
import { PatchedTerrain, Terrain } from "./terrain.js";
import { MAX_COORDINATE, UNIT, ZERO, contains, inRange, snapUp, vec } from "./vec.js";

/** @import { Level } from "./level.js" */
/** @import { Block } from "./solids.js" */
/** @import { TerrainMessage } from "./terrain.js" */
/** @import { Box, Vec } from "./vec.js" */

/**
 * The `geometry` of `welcome` and `scene_changed`. A number that is left out is zero.
 * @typedef {object} GeometryMessage
 * @property {{min?: Partial<Vec>, max?: Partial<Vec>}} bounds
 * @property {number[] | null} [obstacles] Six numbers each, in millimetres: min x, y and z, then max.
 * @property {TerrainMessage | null} [terrain]
 * @property {number[] | null} [blocks] Seven numbers each: base and size in millimetres, then yaw in 1/65536 turn.
 */

/**
 * What geometries that are made from one another share.
 * @typedef {object} Parts
 * @property {readonly Box[]} [obstacles]
 * @property {HullGrid} [hulls]
 * @property {Terrain} [terrain]
 * @property {readonly Block[]} [blocks]
 * @property {Solids} [blockSet] The blocks again, indexed.
 * @property {Level} [mesh]
 * @property {Solids} [solids]
 */

/** What movement collides with. It never changes, but sees the changes of its level and of its solids. */
export class Geometry {
  #parts;
  /** @type {Terrain | PatchedTerrain | undefined} */
  #land;
  /** @type {Geometry | undefined} */
  #bare;

  /**
   * @param {Box} bounds
   * @param {Parts} parts
   * @param {boolean} physics
   */
  constructor(bounds, parts, physics) {
    const { mesh } = parts;
    const bottom = snapUp(bounds.min.y);
    const ground = mesh?.ground ?? 0;
    this.#parts = parts;
    this.bounds = bounds;
    this.obstacles = parts.obstacles ?? [];
    /** The turned obstacles. */
    this.blocks = parts.blocks ?? [];
    this.physics = physics;
    /** The highest that a character's feet can be. */
    this.top = topOf(bounds);
    /** The ground's height where there is no terrain. */
    this.level = bounds.min.y <= ground && bounds.max.y > ground ? ground : bottom;
    this.hulls = parts.hulls;
    /** The terrain of the message. A larger one is in the level. */
    this.terrain = parts.terrain;
    /** The level that {@link withLevel} gave. */
    this.mesh = mesh;
    this.#land = mesh?.terrain ? new PatchedTerrain(mesh, mesh.terrain, bottom, this.top) : parts.terrain;
  }

  /**
   * Returns the height of the land, and its rise per metre along x and z.
   * @param {Vec} p
   */
  landAt(p) {
    return this.#land?.at(p) ?? { height: this.level, slope: ZERO };
  }

  /**
   * Returns the height of the land, leaving obstacles and triangles aside.
   * @param {number} x
   * @param {number} z
   */
  groundHeight(x, z) {
    return this.landAt(vec(x, 0, z)).height;
  }

  /**
   * Returns at least the blocks and solids that a body at p can touch.
   * @param {Vec} p
   */
  prismsNear(p) {
    return [...(this.#parts.blockSet?.near(p) ?? []), ...(this.#parts.solids?.near(p) ?? [])];
  }

  /**
   * Reports whether the level is loaded around a point. Until it is, a step leaves a body there.
   * @param {Vec} p
   */
  loaded(p) {
    return this.mesh?.isLoaded(p, LOAD_RADIUS) ?? true;
  }

  /**
   * Returns the geometry with a level's triangles, and with its terrain if it has one.
   * @param {Level} level
   * @returns {Geometry}
   */
  withLevel(level) {
    return this.#with({ mesh: level });
  }

  /**
   * Returns the geometry with a set of solids, in place of any that it has.
   * @param {Solids} solids
   * @returns {Geometry}
   */
  withSolids(solids) {
    return this.#with({ solids });
  }

  /** @returns {Geometry} */
  withoutSolids() {
    return this.#with({ solids: undefined });
  }

  /**
   * Returns the geometry with only its bounds, and no gravity.
   * @returns {Geometry}
   */
  withoutPhysics() {
    return this.physics ? (this.#bare ??= new Geometry(this.bounds, {}, false)) : this;
  }

  /**
   * @param {Parts} changes
   * @returns {Geometry}
   */
  #with(changes) {
    return this.physics ? new Geometry(this.bounds, { ...this.#parts, ...changes }, true) : this;
  }
}

/** @type {(bounds: Box) => number} */
const topOf = (bounds) => snapUp(bounds.max.y) - UNIT;
/** @type {(numbers: number[], i: number) => Vec} */
const metres = (numbers, i) => vec(numbers[i] / 1000, numbers[i + 1] / 1000, numbers[i + 2] / 1000);
/** @type {(corner?: Partial<Vec>) => Vec} */
const corner = ({ x = 0, y = 0, z = 0 } = {}) => vec(x, y, z);

/**
 * Throws a RangeError if the message describes no geometry.
 * @param {GeometryMessage} message
 */
export function createGeometry(message) {
  const bounds = { min: corner(message.bounds?.min), max: corner(message.bounds?.max) };
  if (!contains(bounds, bounds.min)) throw new RangeError("the bounds need min below max on every axis");
  const obstacles = readObstacles(message.obstacles ?? []);
  const hulls = obstacles.length > 0 ? new HullGrid(obstacles) : undefined;
  const terrain = message.terrain ? new Terrain(message.terrain, snapUp(bounds.min.y), topOf(bounds)) : undefined;
  const blocks = readBlocks(message.blocks ?? []);
  const blockSet = new Solids();
  blocks.forEach((block, i) => blockSet.set(i, block));
  return new Geometry(bounds, { obstacles, hulls, terrain, blocks, blockSet }, true);
}

/** @param {number[]} numbers */
function readObstacles(numbers) {
  if (numbers.length % 6 !== 0) throw new RangeError("obstacles need six numbers each");
  return Array.from({ length: numbers.length / 6 }, (_, i) => {
    const box = { min: metres(numbers, 6 * i), max: metres(numbers, 6 * i + 3) };
    if (!inRange(box.min) || !inRange(box.max) || !contains(box, box.min)) {
      throw new RangeError(`obstacle ${i} needs min below max on every axis, within ±${MAX_COORDINATE}`);
    }
    return box;
  });
}

/** @param {number[]} numbers */
function readBlocks(numbers) {
  if (numbers.length % 7 !== 0) throw new RangeError("blocks need seven numbers each");
  return Array.from({ length: numbers.length / 7 }, (_, i) => {
    const block = { base: metres(numbers, 7 * i), size: metres(numbers, 7 * i + 3), yaw: unpackAngle(numbers[7 * i + 6]) };
    if (!isValidBlock(block)) throw new RangeError(`block ${i} needs a size above 0 on every axis, and numbers within ±${MAX_COORDINATE}`);
    return block;
  });
}
