import { MAX_STRIDE, NO_HULLS, covers, fits, holds, sweep, topBelow } from "./hulls.js";
import { tooSteep } from "./terrain.js";
import { UNIT, add, clamp, contains, dot, scale, snap, snapVec, sub, vec, within } from "./vec.js";

/** @import { Geometry } from "./geometry.js" */
/** @import { Vec } from "./vec.js" */

const STANDING = 117965 * UNIT;
const CROUCHING = 78644 * UNIT;
const STEP_HEIGHT = 0.5;
const SLIP_SPEED = 5;
const GRAVITY = 20;
const MAX_FALL_SPEED = 50;

/** @type {["x" | "y" | "z", 1 | -1][]} */
const EXITS = [["y", 1], ["x", 1], ["x", -1], ["z", 1], ["z", -1], ["y", -1]];

/** A character during one step. */
export class Body {
  #geometry;
  /** Undefined for a body with no way out of the obstacles, so that it can still walk. */
  #hulls;
  #height;

  /**
   * Puts the body in bounds, above the ground and out of obstacles, upright if it may and can be.
   * @param {Geometry} geometry
   * @param {Vec} position
   * @param {boolean} crouch
   */
  constructor(geometry, position, crouch) {
    this.#geometry = geometry;
    this.#hulls = geometry.hulls;
    /** @type {Vec} */
    this.at = within(geometry.bounds, snapVec(position));
    this.at.y = Math.max(this.at.y, this.#land(this.at));
    if (!this.#fits(this.at, CROUCHING)) this.#escape();
    /** @type {boolean} */
    this.crouched = crouch || !this.#fits(this.at, STANDING);
    this.#height = this.crouched ? CROUCHING : STANDING;
    /** @type {boolean} */
    this.grounded = this.at.y === this.#floor();
  }

  /**
   * Makes a level move in strides.
   * @param {Vec} way
   */
  travel(way) {
    if (!this.#hulls && !this.#geometry.terrain) {
      this.at = within(this.#geometry.bounds, add(this.at, way));
      return;
    }
    const strides = Math.ceil(Math.max(Math.abs(way.x), Math.abs(way.z)) / MAX_STRIDE);
    let done = vec(0, 0, 0);
    for (let i = 1; i <= strides; i++) {
      const next = snapVec(scale(way, i / strides));
      this.#stride(sub(next, done));
      done = next;
    }
  }

  /**
   * Slides down steep terrain, and reports whether that got lower. A body that did not has a footing.
   * @param {number} tickRate
   */
  slip(tickRate) {
    if (!this.grounded || !this.#geometry.terrain) return false;
    const start = this.at;
    const { height, slope } = this.#geometry.terrain.at(start);
    if (height !== start.y || !tooSteep(slope)) return false;
    this.travel(snapVec(scale(slope, -SLIP_SPEED / tickRate / Math.sqrt(dot(slope, slope)))));
    if (this.#floor() < height) return true;
    this.at = start;
    this.grounded = true;
    return false;
  }

  /**
   * Applies a tick of gravity to a vertical speed, and returns the new one.
   * @param {number} speed
   * @param {number} tickRate
   */
  fall(speed, tickRate) {
    const { at } = this;
    let next = snap(Math.max(speed - GRAVITY / tickRate, -MAX_FALL_SPEED));
    let y = at.y + snap((speed + next) / (2 * tickRate));
    let ceiling = this.#geometry.top;
    for (const hull of this.#near(at)) {
      if (covers(hull, at) && hull.min.y >= at.y + this.#height) ceiling = Math.min(ceiling, hull.min.y - this.#height);
    }
    if (y > ceiling) [y, next] = [ceiling, Math.min(next, 0)];
    const floor = this.#floor();
    if (y <= floor) [y, next, this.grounded] = [floor, 0, true];
    this.at = vec(at.x, y, at.z);
    return next;
  }

  /**
   * Makes a short move, or else the part of it that runs along what is in the way.
   * @param {Vec} way
   */
  #stride(way) {
    let result = this.#try(way);
    if (typeof result === "object") {
      const across = snapVec(sub(way, scale(result, dot(way, result) / dot(result, result))));
      result = this.#try(vec(clamp(across.x, -MAX_STRIDE, MAX_STRIDE), 0, clamp(across.z, -MAX_STRIDE, MAX_STRIDE)));
    }
    if (result !== "moved") {
      this.#try(vec(way.x, 0, 0));
      this.#try(vec(0, 0, way.z));
    }
  }

  /**
   * Makes a short move as far as walls allow.
   * @param {Vec} way
   * @returns {"moved" | "refused" | Vec} The slope, if the move would end in a steep one.
   */
  #try(way) {
    const { bounds, terrain, level } = this.#geometry;
    const feet = this.at.y;
    const reach = this.grounded ? feet + STEP_HEIGHT : feet;
    const near = this.#near(this.at);
    const to = sweep(near, this.at, within(bounds, add(this.at, way)), reach, feet + this.#height);
    let floor = level;
    if (terrain) {
      const { height, slope } = terrain.at(to);
      if (height > feet && tooSteep(slope)) return slope;
      if (height > feet + STEP_HEIGHT) return "refused";
      floor = height;
    }
    floor = Math.max(floor, topBelow(near, to, reach));
    const stays = this.grounded && floor >= feet - STEP_HEIGHT;
    if (stays || floor > feet) to.y = floor;
    if ((to.y > feet && to.y >= bounds.max.y) || !fits(near, to, this.#height)) return "refused";
    this.at = to;
    this.grounded = stays;
    return "moved";
  }

  #escape() {
    const start = this.at;
    let least = Infinity;
    for (const [axis, sign] of EXITS) {
      const exit = this.#exit(start, axis, sign);
      if (!exit) continue;
      const way = sub(exit, start);
      if (dot(way, way) < least) [this.at, least] = [exit, dot(way, way)];
    }
    if (this.at === start) this.#hulls = undefined;
  }

  /**
   * Returns the first place in a direction where a crouched body is in no obstacle.
   * @param {Vec} start
   * @param {"x" | "y" | "z"} axis
   * @param {1 | -1} sign
   */
  #exit(start, axis, sign) {
    const downwards = axis === "y" && sign < 0;
    const p = { ...start };
    while (contains(this.#geometry.bounds, p)) {
      const holders = this.#near(p).filter((hull) => holds(hull, p, CROUCHING));
      if (holders.length === 0) return p;
      for (const { min, max } of holders) {
        p[axis] = sign > 0 ? Math.max(p[axis], max[axis]) : Math.min(p[axis], downwards ? min.y - CROUCHING : min[axis]);
      }
      const land = this.#land(p);
      if (downwards && p.y < land) break;
      p.y = Math.max(p.y, land);
    }
    return undefined;
  }

  #floor() {
    return Math.max(this.#land(this.at), topBelow(this.#near(this.at), this.at, this.at.y));
  }

  /** @param {Vec} p */
  #land(p) {
    return this.#geometry.groundHeight(p.x, p.z);
  }

  /** @param {Vec} p */
  #near(p) {
    return this.#hulls?.near(p) ?? NO_HULLS;
  }

  /**
   * @param {Vec} p
   * @param {number} height
   */
  #fits(p, height) {
    return fits(this.#near(p), p, height);
  }
}
