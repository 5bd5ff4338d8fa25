import { colourIn } from "./colours.js";
import { closeCut } from "./section.js";
import { Sheet, Surface, leftOf, topOf, xOf, zOf } from "./sheet.js";

/** @import { Box, Vec } from "../draw/camera.js" */
/** @import { Zone } from "./colours.js" */
/** @import { Frame } from "./sheet.js" */

/** Triangles of nine numbers each, and the box around them. @typedef {Box & {triangles: Float32Array}} Mesh */
/**
 * What to paint.
 * @typedef {object} Order
 * @property {Frame} frame
 * @property {Vec} centre what is in the middle of the frame
 * @property {Float32Array} ground triangles
 * @property {Zone[]} zones
 * @property {number} [floor] With it, all that is above the head of someone at this height is cut away.
 */

/** How far above a floor the cut is. It is no round number, so that no face of a level lies in it. */
export const HEADROOM = 1.813;

/** Shadows fall as those of obstacles do: 0.45 m east and half as far south for each metre of height. */
const SUN = { lean: 0, slant: 0.45, depth: 1, rise: -0.225 };
/** Every so many pixels, a picture is looked at to find what may be in shadow. */
const SAMPLE = 16;

/**
 * @param {Float32Array} triangles
 * @returns {Mesh}
 */
export function meshOf(triangles) {
  const min = [Infinity, Infinity, Infinity], max = [-Infinity, -Infinity, -Infinity];
  for (let i = 0; i < triangles.length; i++) {
    min[i % 3] = Math.min(min[i % 3], triangles[i]);
    max[i % 3] = Math.max(max[i % 3], triangles[i]);
  }
  return { triangles, min: { x: min[0], y: min[1], z: min[2] }, max: { x: max[0], y: max[1], z: max[2] } };
}

/**
 * @param {Mesh[]} meshes
 * @param {Order} order
 */
export function paint(meshes, { frame, ground, zones, floor }) {
  const cut = floor === undefined ? Infinity : floor + HEADROOM;
  const sheet = new Sheet(frame);
  const seen = trianglesIn(frame, meshes);
  sheet.fill(ground, cut, Surface.GROUND);
  for (const triangles of seen) sheet.fill(triangles, cut);
  if (floor !== undefined) closeCut(sheet, seen, cut);

  // A map, which looks straight down, has no shadows.
  const lit = frame.rise > 0 ? sunFrame(sheet) : undefined;
  const sun = lit && new Sheet(lit);
  if (sun) for (const triangles of trianglesIn(sun.frame, meshes)) sun.fill(triangles, cut);
  return { pixels: colourIn(sheet, sun, zones, floor), heights: sheet.heights, surfaces: sheet.surfaces };
}

/**
 * A frame in which the sun sees all that a sheet shows, judged by a sample of its pixels.
 * @param {Sheet} sheet
 * @returns {Frame | undefined}
 */
function sunFrame({ frame, heights }) {
  const inMetres = { ...SUN, width: 0, height: 0, left: 0, top: 0, scale: 1 };
  let west = Infinity, east = -Infinity, north = Infinity, south = -Infinity;
  for (let row = 0; row < frame.height; row += SAMPLE) {
    for (let column = 0; column < frame.width; column += SAMPLE) {
      const y = heights[row * frame.width + column];
      if (y === -Infinity) continue;
      const z = zOf(frame, row, y), left = leftOf(inMetres, xOf(frame, column, y, z), y, z), top = topOf(inMetres, y, z);
      west = Math.min(west, left - 2);
      east = Math.max(east, left + 2);
      north = Math.min(north, top - 2);
      south = Math.max(south, top + 2);
    }
  }
  if (west > east) return undefined;
  const scale = Math.min(frame.scale * 0.6, Math.sqrt(heights.length / ((east - west) * (south - north))));
  const width = Math.ceil((east - west) * scale), height = Math.ceil((south - north) * scale);
  return { ...SUN, scale, width, height, left: Math.round(-west * scale), top: Math.round(-north * scale) };
}

/**
 * Leaves out the meshes that lie outside a frame.
 * @param {Frame} frame
 * @param {Mesh[]} meshes
 */
function trianglesIn(frame, meshes) {
  const shown = meshes.filter(({ min, max }) => {
    const tops = [min.y, max.y].flatMap((y) => [topOf(frame, y, min.z), topOf(frame, y, max.z)]);
    const across = leftOf(frame, max.x, max.y, max.z) > 0 && leftOf(frame, min.x, min.y, min.z) < frame.width;
    return across && Math.max(...tops) > 0 && Math.min(...tops) < frame.height;
  });
  return shown.map(({ triangles }) => triangles);
}
