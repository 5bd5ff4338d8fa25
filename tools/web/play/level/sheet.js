// A level has too many triangles, crossing in too many ways, to be sorted and drawn as shapes. So they are
// filled pixel by pixel. Every view looks down, and so the highest point on a pixel is the one that is seen.

/** @import { Vec } from "../draw/camera.js" */

/**
 * A parallel view from above. A point's pixel is `(left + (x + lean·z + slant·y)·scale, top − (depth·z + rise·y)·scale)`.
 * @typedef {{width: number, height: number, left: number, top: number, scale: number,
 *   lean: number, slant: number, depth: number, rise: number}} Frame
 */

/** What a pixel shows. A level has no materials, so a triangle's tilt decides. */
export const Surface = Object.freeze({ NONE: 0, GROUND: 1, FLOOR: 2, SLOPE: 3, STEEP: 4, WALL: 5, CUT: 6 });

/** Towards the light, as a unit vector. */
const LIGHT = { x: -0.45, y: 0.8, z: -0.4 };

/** @param {number} up the y of a triangle's unit normal */
function surfaceOf(up) {
  if (up > 0.99999) return Surface.FLOOR;
  if (up > Math.SQRT1_2) return Surface.SLOPE;
  return up > 0.2 ? Surface.STEEP : Surface.WALL;
}

/** For each pixel of a frame: how high the point that it shows is, what that is, and how much light it gets. */
export class Sheet {
  /** @param {Frame} frame */
  constructor(frame) {
    const pixels = frame.width * frame.height;
    this.frame = frame;
    this.heights = new Float32Array(pixels).fill(-Infinity);
    this.surfaces = new Uint8Array(pixels);
    /** In hundredths, less what a level floor gets. */
    this.lights = new Int16Array(pixels);
  }

  /**
   * Adds those parts of some triangles that lie below a height.
   * @param {Float32Array} triangles nine numbers each
   * @param {number} cut
   * @param {number} [surface] for all of them, in place of what their tilt says
   */
  fill(triangles, cut, surface) {
    const { frame, heights, surfaces, lights } = this;
    const { width, height } = frame;
    const eyeZ = -frame.rise / frame.depth, eyeX = -frame.slant - eyeZ * frame.lean;
    for (let i = 0; i < triangles.length; i += 9) {
      const ay = triangles[i + 1], by = triangles[i + 4], cy = triangles[i + 7];
      if (Math.min(ay, by, cy) > cut) continue;
      const ax = triangles[i], az = triangles[i + 2], bx = triangles[i + 3], bz = triangles[i + 5], cx = triangles[i + 6], cz = triangles[i + 8];
      const aTop = topOf(frame, ay, az), bTop = topOf(frame, by, bz), cTop = topOf(frame, cy, cz);
      const firstRow = Math.max(0, Math.ceil(Math.min(aTop, bTop, cTop) - 0.5));
      const endRow = Math.min(height, Math.ceil(Math.max(aTop, bTop, cTop) - 0.5));
      if (firstRow >= endRow) continue;
      const aLeft = leftOf(frame, ax, ay, az), bLeft = leftOf(frame, bx, by, bz), cLeft = leftOf(frame, cx, cy, cz);
      if (Math.max(aLeft, bLeft, cLeft) < 0 || Math.min(aLeft, bLeft, cLeft) > width) continue;
      const area = (bLeft - aLeft) * (cTop - aTop) - (cLeft - aLeft) * (bTop - aTop);
      if (area === 0) continue;
      const risePerColumn = ((by - ay) * (cTop - aTop) - (cy - ay) * (bTop - aTop)) / area;
      const risePerRow = ((cy - ay) * (bLeft - aLeft) - (by - ay) * (cLeft - aLeft)) / area;

      // Triangles have two sides, so the normal is turned towards the eye.
      const nx = (by - ay) * (cz - az) - (bz - az) * (cy - ay);
      const ny = (bz - az) * (cx - ax) - (bx - ax) * (cz - az);
      const nz = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax);
      const toUnit = Math.sign(nx * eyeX + ny + nz * eyeZ) / Math.sqrt(nx * nx + ny * ny + nz * nz);
      const kind = surface ?? surfaceOf(ny * toUnit);
      const light = Math.round(((nx * LIGHT.x + ny * LIGHT.y + nz * LIGHT.z) * toUnit - LIGHT.y) * 100);

      for (let row = firstRow; row < endRow; row++) {
        const middle = row + 0.5;
        const ab = crossing(aLeft, aTop, bLeft, bTop, middle), bc = crossing(bLeft, bTop, cLeft, cTop, middle), ca = crossing(cLeft, cTop, aLeft, aTop, middle);
        const one = Number.isNaN(ab) ? bc : ab, other = Number.isNaN(ca) ? bc : ca;
        const first = Math.max(0, Math.ceil(Math.min(one, other) - 0.5)), end = Math.min(width, Math.ceil(Math.max(one, other) - 0.5));
        let y = ay + risePerColumn * (first + 0.5 - aLeft) + risePerRow * (middle - aTop);
        for (let pixel = row * width + first, stop = row * width + end; pixel < stop; pixel++, y += risePerColumn) {
          if (y <= heights[pixel] || y > cut) continue;
          heights[pixel] = y;
          surfaces[pixel] = kind;
          lights[pixel] = light;
        }
      }
    }
  }
}

/** @type {(frame: Frame, x: number, y: number, z: number) => number} */
export const leftOf = (frame, x, y, z) => frame.left + (x + frame.lean * z + frame.slant * y) * frame.scale;

/** @type {(frame: Frame, y: number, z: number) => number} */
export const topOf = (frame, y, z) => frame.top - (frame.depth * z + frame.rise * y) * frame.scale;

/** The z of the point at height y on a row. @type {(frame: Frame, top: number, y: number) => number} */
export const zOf = (frame, top, y) => ((frame.top - top) / frame.scale - frame.rise * y) / frame.depth;

/** The x of the point at y and z on a column. @type {(frame: Frame, left: number, y: number, z: number) => number} */
export const xOf = (frame, left, y, z) => (left - frame.left) / frame.scale - frame.lean * z - frame.slant * y;

/**
 * The index of the pixel at a place, or -1 outside the frame.
 * @type {(frame: Frame, left: number, top: number) => number}
 */
export const pixelAt = ({ width, height }, left, top) => (left >= 0 && left < width && top >= 0 && top < height ? Math.floor(top) * width + Math.floor(left) : -1);

/**
 * A frame with a point in its middle.
 * @param {Omit<Frame, "left" | "top">} view
 * @param {Vec} centre
 * @returns {Frame}
 */
export function frameAround(view, { x, y, z }) {
  const frame = { ...view, width: Math.ceil(view.width), height: Math.ceil(view.height), left: 0, top: 0 };
  // With whole pixels, an edge falls alike in every frame, and does not flicker from one to the next.
  return { ...frame, left: Math.round(frame.width / 2 - leftOf(frame, x, y, z)), top: Math.round(frame.height / 2 - topOf(frame, y, z)) };
}

/**
 * Where an edge crosses a row, or NaN. Both triangles of an edge get the same number, so no gap opens between them.
 * @type {(aLeft: number, aTop: number, bLeft: number, bTop: number, top: number) => number}
 */
function crossing(aLeft, aTop, bLeft, bTop, top) {
  if (aTop <= top === bTop <= top) return NaN;
  return aTop < bTop ? aLeft + ((bLeft - aLeft) * (top - aTop)) / (bTop - aTop) : bLeft + ((aLeft - bLeft) * (top - bTop)) / (aTop - bTop);
}
