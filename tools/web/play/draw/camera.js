/** @typedef {{x: number, y: number, z: number}} Vec */
/** @typedef {{min: Vec, max: Vec}} Box */
/** @typedef {(x: number, z: number) => number} Ground The height of the ground. */

// A metre north goes LEAN to the right and DEPTH up the screen. A metre of height goes RISE up.
export const LEAN = 0.26;
export const DEPTH = 0.66;
export const RISE = 0.85;

/** An oblique view from the south-east, centred on `focus`. */
export class Camera {
  focus = { x: 0, y: 0, z: 0 };
  width = 1;
  height = 1;
  /** The player chooses the zoom, and the scene the closeness. */
  zoom = 1;
  closeness = 1;

  /** Pixels to the metre. */
  get scale() {
    return this.zoom * this.closeness * Math.max(14, Math.sqrt(this.width * this.height) / 47);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} z
   * @returns {[number, number]}
   */
  project(x, y, z) {
    const { focus, scale } = this;
    const north = z - focus.z;
    return [
      this.width / 2 + (x - focus.x + north * LEAN) * scale,
      this.height / 2 - (north * DEPTH + (y - focus.y) * RISE) * scale,
    ];
  }

  /**
   * The point at height y that a pixel shows.
   * @param {number} left
   * @param {number} top
   * @param {number} y
   * @returns {Vec}
   */
  unproject(left, top, y) {
    const { focus, scale } = this;
    const north = ((this.height / 2 - top) / scale - (y - focus.y) * RISE) / DEPTH;
    return { x: focus.x + (left - this.width / 2) / scale - north * LEAN, y, z: focus.z + north };
  }

  /**
   * @param {number} left
   * @param {number} top
   * @param {Ground} ground
   */
  groundUnder(left, top, ground) {
    let point = this.unproject(left, top, this.focus.y);
    for (let i = 0; i < 6; i++) point = this.unproject(left, top, (point.y + ground(point.x, point.z)) / 2);
    return { ...point, y: ground(point.x, point.z) };
  }

  /**
   * The ground in view, and `margin` metres around it.
   * @param {number} margin
   */
  extent(margin) {
    const near = this.unproject(0, this.height, this.focus.y);
    const north = this.focus.z - near.z + margin;
    const east = this.width / 2 / this.scale + north * LEAN + margin;
    return { west: this.focus.x - east, east: this.focus.x + east, south: this.focus.z - north, north: this.focus.z + north };
  }

  /**
   * Whether a pixel is within `margin` metres of the screen.
   * @param {[number, number]} pixel
   * @param {number} margin
   */
  shows([left, top], margin) {
    const slack = margin * this.scale;
    return left > -slack && left < this.width + slack && top > -slack && top < this.height + slack;
  }

  /**
   * @param {Vec} target
   * @param {number} seconds since the last call
   */
  follow(target, seconds) {
    const { focus } = this;
    const teleported = Math.hypot(target.x - focus.x, target.y - focus.y, target.z - focus.z) > 15;
    const share = teleported ? 1 : 1 - Math.exp(-8 * seconds);
    focus.x += (target.x - focus.x) * share;
    focus.y += (target.y - focus.y) * share;
    focus.z += (target.z - focus.z) * share;
  }
}
