import { cornersOf } from "../draw/blocks.js";

/** @import { Block } from "../draw/blocks.js" */
/** @import { Box, Ground } from "../draw/camera.js" */

/** A terrain's heights lie at `originX` and `originZ`, and every `spacing` from there. @typedef {{originX: number, originZ: number, spacing: number}} Lattice */

/** About how many squares of ground span a picture. */
const SQUARES = 160;
/** The ground is drawn this much too low, so that a floor which lies on it shows. */
const SINK = 0.01;

/**
 * The ground within a rectangle, as triangles. They are the terrain's own, unless those are too small to matter.
 * @param {Ground} ground
 * @param {Lattice | undefined} terrain
 * @param {{west: number, east: number, south: number, north: number}} part
 */
export function groundTriangles(ground, terrain, { west, east, south, north }) {
  const { originX, originZ, spacing } = terrain ?? { originX: 0, originZ: 0, spacing: 1e6 };
  const side = spacing * 2 ** Math.max(0, Math.round(Math.log2((east - west) / SQUARES / spacing)));
  const xs = gridLines(west, east, originX, side), zs = gridLines(south, north, originZ, side);
  const corners = zs.map((z) => xs.map((x) => [x, ground(x, z) - SINK, z]));
  const triangles = new Float32Array((xs.length - 1) * (zs.length - 1) * 18);
  let filled = 0;
  for (let row = 1; row < zs.length; row++) {
    for (let column = 1; column < xs.length; column++) {
      const southWest = corners[row - 1][column - 1], northEast = corners[row][column];
      for (const corner of [southWest, corners[row - 1][column], northEast, southWest, northEast, corners[row][column - 1]]) {
        for (const number of corner) triangles[filled++] = number;
      }
    }
  }
  return triangles;
}

/** Both ends, and the lines of a grid between them. @type {(from: number, to: number, origin: number, side: number) => number[]} */
function gridLines(from, to, origin, side) {
  const lines = [from];
  for (let i = Math.floor((from - origin) / side) + 1; origin + i * side < to; i++) lines.push(origin + i * side);
  return [...lines, to];
}

/**
 * The sides and tops of obstacles, turned or not, as triangles.
 * @param {Box[]} boxes
 * @param {Block[]} blocks
 */
export function obstacleTriangles(boxes, blocks) {
  const unturned = boxes.map(({ min, max }) => ({
    base: { x: (min.x + max.x) / 2, y: min.y, z: (min.z + max.z) / 2 },
    size: { x: max.x - min.x, y: max.y - min.y, z: max.z - min.z },
    yaw: 0,
  }));
  return Float32Array.from([...unturned, ...blocks].flatMap((block) => {
    const corners = cornersOf(block);
    const lower = corners.map(({ x, y, z }) => [x, y, z]), upper = corners.map(({ x, y, z }) => [x, y + block.size.y, z]);
    const faces = [upper, ...lower.map((corner, i) => [corner, lower[(i + 1) % 4], upper[(i + 1) % 4], upper[i]])];
    return faces.flatMap(([a, b, c, d]) => [a, b, c, a, c, d].flat());
  }));
}
