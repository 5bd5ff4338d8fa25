import { escape } from "./escape.js";
import { CROUCHING, MAX_STRIDE, STANDING, STEP_HEIGHT, fits, sweep, topBelow } from "./hulls.js";
import { Surroundings, WALL_GAP } from "./surroundings.js";
import { tooSteep } from "./terrain.js";
import { ZERO, add, clamp, dot, length, scale, snap, snapVec, sub, vec, within } from "./vec.js";

/** @import { Geometry } from "./geometry.js" */
/** @import { Box, Vec } from "./vec.js" */

/**
 * Where a body is, and the floor and the slope of its column.
 * @typedef {{at: Vec, grounded: boolean, ground: number, slope: Vec}} Place
 */

/**
 * How an attempt to move ends: at a new place, on the `slope` of steep terrain, or at a block or
 * a triangle that suggests a way `instead`. With none of them it is refused.
 * @typedef {{place?: Place, slope?: Vec, instead?: Vec}} Outcome
 */

const SLIP_SPEED = 5;
// A body that would sink more slowly than this down triangles is wedged, and may walk and jump.
const LEAST_SLIP_DROP = 0.5;
const GRAVITY = 20;
const MAX_FALL_SPEED = 50;
// How many pushes in a row a stride goes along with.
const MAX_PUSHES = 3;

/** A character during one step. */
export class Body {
  #geometry;
  #around;
  #height;

  /**
   * Puts the body in bounds, above the ground and out of everything, upright if it may and can be.
   * @param {Geometry} geometry
   * @param {Vec} position
   * @param {boolean} crouch
   */
  constructor(geometry, position, crouch) {
    this.#geometry = geometry;
    this.#around = new Surroundings(geometry);
    let at = within(geometry.bounds, snapVec(position));
    at.y = Math.max(at.y, geometry.groundHeight(at.x, at.z));
    let column = this.#around.column(at, at.y, at.y + STANDING);
    if (column.ceiling < at.y + CROUCHING) {
      at = escape(this.#around, at);
      column = this.#around.column(at, at.y, at.y + STANDING);
    }
    /** Set if it is inside triangles with no way out. */
    this.stuck = column.ceiling < at.y + CROUCHING;
    this.crouched = crouch || column.ceiling < at.y + STANDING;
    this.#height = this.crouched ? CROUCHING : STANDING;
    /** @type {Place} */
    this.place = { at, grounded: at.y === column.floor, ground: column.floor, slope: column.slope };
  }

  /**
   * Makes a level move in strides.
   * @param {Vec} way
   */
  travel(way) {
    const strides = Math.ceil(Math.max(Math.abs(way.x), Math.abs(way.z)) / MAX_STRIDE);
    let done = ZERO;
    for (let i = 1; i <= strides; i++) {
      const next = snapVec(scale(way, i / strides));
      this.#stride(sub(next, done));
      done = next;
    }
  }

  /**
   * Slides down a steep slope, and reports whether that got lower. A body that did not has a footing.
   * @param {number} tickRate
   */
  slip(tickRate) {
    const { at, grounded, slope } = this.place;
    if (!grounded) return false;
    if (this.#around.isSlippery(at, slope, at.y)) return this.#slipDown(slope, LEAST_SLIP_DROP / tickRate, tickRate);
    const land = this.#geometry.landAt(at);
    return land.height === at.y && tooSteep(land.slope) && this.#slipDown(land.slope, 0, tickRate);
  }

  /**
   * Applies a tick of gravity to a vertical speed, and returns the new one.
   * @param {number} speed
   * @param {number} tickRate
   */
  fall(speed, tickRate) {
    const { at } = this.place;
    let next = snap(Math.max(speed - GRAVITY / tickRate, -MAX_FALL_SPEED));
    let y = at.y + snap((speed + next) / (2 * tickRate));
    const { floor, slope, ceiling } = this.#around.column(at, at.y, y + this.#height);
    const highest = Math.min(this.#geometry.top, ceiling - this.#height);
    if (y > highest) [y, next] = [highest, Math.min(next, 0)];
    const grounded = y <= floor;
    this.place = { at: vec(at.x, Math.max(y, floor), at.z), grounded, ground: floor, slope };
    return grounded ? 0 : next;
  }

  /**
   * @param {Vec} slope
   * @param {number} leastDrop
   * @param {number} tickRate
   */
  #slipDown(slope, leastDrop, tickRate) {
    const start = this.place;
    this.travel(snapVec(scale(slope, -SLIP_SPEED / tickRate / length(slope))));
    const { at } = this.place;
    if (this.#around.column(at, at.y, at.y).floor < start.at.y - leastDrop) return true;
    this.place = start;
    return false;
  }

  /**
   * Makes a short move, or else the part of it that runs along what is in the way.
   * @param {Vec} way
   */
  #stride(way) {
    let outcome = this.#try(way);
    if (outcome.slope) {
      const { slope } = outcome;
      const across = snapVec(sub(way, scale(slope, dot(way, slope) / dot(slope, slope))));
      outcome = this.#try(vec(clamp(across.x, -MAX_STRIDE, MAX_STRIDE), 0, clamp(across.z, -MAX_STRIDE, MAX_STRIDE)));
    }
    const place = outcome.instead ? this.#slide(way, outcome.instead) : outcome.place;
    if (place) {
      this.place = place;
      return;
    }
    this.place = this.#try(vec(way.x, 0, 0)).place ?? this.place;
    this.place = this.#try(vec(0, 0, way.z)).place ?? this.place;
  }

  /**
   * Follows the pushes of what is in the way of a stride, starting with the way that the first one suggests.
   * @param {Vec} wished
   * @param {Vec} way
   */
  #slide(wished, way) {
    const { place, instead } = this.#tryInstead(wished, way);
    if (!instead) return place;
    // The first shape may be the hidden end of a piece of wall. So the second push is also tried alone.
    const both = this.#follow(wished, instead);
    const second = this.#follow(wished, add(wished, sub(instead, way)));
    const goal = add(this.place.at, wished);
    /** @param {Place} end */
    const miss = ({ at }) => length(vec(goal.x - at.x, 0, goal.z - at.z));
    return second && (!both || miss(second) < miss(both)) ? second : both;
  }

  /**
   * @param {Vec} wished
   * @param {Vec} way
   */
  #follow(wished, way) {
    /** @type {Outcome} */
    let outcome = { instead: way };
    for (let i = 0; i < MAX_PUSHES && outcome.instead; i++) outcome = this.#tryInstead(wished, outcome.instead);
    return outcome.place;
  }

  /**
   * Tries a way that must not end further from where the body wished to go than it starts.
   * @param {Vec} wished
   * @param {Vec} way
   * @returns {Outcome}
   */
  #tryInstead(wished, way) {
    const tooFar = length(sub(way, wished)) > length(wished) + 2 * WALL_GAP || Math.max(Math.abs(way.x), Math.abs(way.z)) > 2 * MAX_STRIDE;
    return tooFar ? {} : this.#try(way);
  }

  /**
   * Works out a short move, as far as upright obstacles allow.
   * @param {Vec} way
   * @returns {Outcome}
   */
  #try(way) {
    const { bounds } = this.#geometry;
    const { at, grounded } = this.place;
    const reach = grounded ? at.y + STEP_HEIGHT : at.y;
    const near = this.#around.hullsNear(at);
    const to = sweep(near, at, within(bounds, add(at, way)), reach, at.y + this.#height);
    const { height: land, slope } = this.#geometry.landAt(to);
    if (land > at.y && tooSteep(slope)) return { slope };
    if (land > at.y + STEP_HEIGHT) return {};
    return this.#tryAmongShapes(to, Math.max(land, topBelow(near, to, reach)), near);
  }

  /**
   * Ends a move that the land and the obstacles allow.
   * @param {Vec} to
   * @param {number} lowestFloor Where they put the floor.
   * @param {readonly Box[]} near
   * @returns {Outcome}
   */
  #tryAmongShapes(to, lowestFloor, near) {
    const { at, grounded, ground } = this.place;
    const feet = at.y;
    const way = sub(to, at);
    // In the air, only a slope that rises from just below can lift a body.
    const rise = Math.min(Math.abs(way.x) + Math.abs(way.z) + WALL_GAP, STEP_HEIGHT);
    const reach = grounded ? feet + STEP_HEIGHT : Math.max(feet, lowestFloor, ground + rise);
    const { floor, slope, ceiling } = this.#around.addShapes({ floor: lowestFloor, slope: ZERO, ceiling: reach + this.#height }, to, reach);
    const stays = grounded && floor >= feet - STEP_HEIGHT;
    if (stays || floor > feet) to.y = floor;
    if ((to.y > feet && to.y >= this.#geometry.bounds.max.y) || !fits(near, to, this.#height)) return {};
    if (ceiling < to.y + this.#height) {
      let push = this.#around.pushOut(to, reach, to.y + this.#height);
      // If the ceiling was there before the move, what is in the way is the step that leads up to it.
      if (to.y > feet && length(push) > length(way) + 2 * WALL_GAP) push = this.#around.pushOut(to, feet, reach);
      return { instead: snapVec(add(way, push)) };
    }
    if (floor > feet && this.#around.isSlippery(to, slope, feet)) {
      const back = (floor - feet) / length(slope) + WALL_GAP;
      return { instead: snapVec(sub(way, scale(slope, back / length(slope)))) };
    }
    return { place: { at: to, grounded: stays, ground: floor, slope } };
  }
}
