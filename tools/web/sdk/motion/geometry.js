import { HullGrid } from "./hulls.js";
import { Terrain } from "./terrain.js";
import { MAX_COORDINATE, UNIT, contains, inRange, snapUp, vec } from "./vec.js";

/** @import { TerrainMessage } from "./terrain.js" */
/** @import { Box, Vec } from "./vec.js" */

/**
 * The `geometry` of `welcome` and `scene_changed`. A number that is left out is zero.
 * @typedef {object} GeometryMessage
 * @property {{min?: Partial<Vec>, max?: Partial<Vec>}} bounds
 * @property {number[] | null} [obstacles] Six numbers each, in millimetres: min x, y and z, then max.
 * @property {TerrainMessage | null} [terrain]
 */

/** What movement collides with. It never changes. */
export class Geometry {
  /** @type {Geometry | undefined} */
  #bare;

  /**
   * @param {Box} bounds
   * @param {readonly Box[]} obstacles
   * @param {TerrainMessage | null | undefined} terrain
   * @param {boolean} physics
   */
  constructor(bounds, obstacles, terrain, physics) {
    const bottom = snapUp(bounds.min.y);
    this.bounds = bounds;
    this.obstacles = obstacles;
    this.physics = physics;
    /** The highest that a character's feet can be. */
    this.top = snapUp(bounds.max.y) - UNIT;
    /** The ground's height where there is no terrain. */
    this.level = bounds.min.y <= 0 && bounds.max.y > 0 ? 0 : bottom;
    this.hulls = obstacles.length > 0 ? new HullGrid(obstacles) : undefined;
    this.terrain = terrain ? new Terrain(terrain, bottom, this.top) : undefined;
  }

  /**
   * Returns the height of the ground, leaving obstacles aside.
   * @param {number} x
   * @param {number} z
   */
  groundHeight(x, z) {
    return this.terrain ? this.terrain.at(vec(x, 0, z)).height : this.level;
  }

  /**
   * Returns the geometry with only its bounds, and no gravity.
   * @returns {Geometry}
   */
  withoutPhysics() {
    return this.physics ? (this.#bare ??= new Geometry(this.bounds, [], undefined, false)) : this;
  }
}

/** @type {(corner?: Partial<Vec>) => Vec} */
const corner = ({ x = 0, y = 0, z = 0 } = {}) => vec(x, y, z);

/**
 * Throws a RangeError if the message describes no geometry.
 * @param {GeometryMessage} message
 */
export function createGeometry(message) {
  const bounds = { min: corner(message.bounds?.min), max: corner(message.bounds?.max) };
  if (!contains(bounds, bounds.min)) throw new RangeError("the bounds need min below max on every axis");
  const numbers = message.obstacles ?? [];
  if (numbers.length % 6 !== 0) throw new RangeError("obstacles need six numbers each");
  /** @param {number} i */
  const metres = (i) => vec(numbers[i] / 1000, numbers[i + 1] / 1000, numbers[i + 2] / 1000);
  const obstacles = Array.from({ length: numbers.length / 6 }, (_, i) => {
    const box = { min: metres(6 * i), max: metres(6 * i + 3) };
    if (!inRange(box.min) || !inRange(box.max) || !contains(box, box.min)) {
      throw new RangeError(`obstacle ${i} needs min below max on every axis, within ±${MAX_COORDINATE}`);
    }
    return box;
  });
  return new Geometry(bounds, obstacles, message.terrain, true);
}
