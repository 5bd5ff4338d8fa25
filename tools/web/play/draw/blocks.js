import { DEPTH, LEAN, RISE } from "./camera.js";
import { SHADOW, hueOf, line, polygon } from "./paint.js";

/** @import { Camera, Vec } from "./camera.js" */
/** @import { Pen } from "./paint.js" */

/** A box that is turned about y. `base` is the middle of its bottom. @typedef {{base: Vec, size: Vec, yaw: number}} Block */
/** A block with its hue, saturation and lightness, and the metres between the lines on its sides. @typedef {Block & {colour: number[], course: number}} Part */

export const STONE = { colour: [205, 8, 58], course: 0.8 };
/** For a preview, and for what the server has not yet agreed to. */
export const PLANNED = { colour: [192, 80, 72] };
const TIMBER = { colour: [30, 42, 52], course: 0.42 };
const DOOR_FRAME = { colour: [24, 38, 36], course: Infinity };
const DOOR_LEAF = { colour: [8, 58, 46], course: Infinity };
const POST = 0.14;

/** Towards the eye, for each metre of height. */
const EYE = { x: (LEAN * RISE) / DEPTH, z: -RISE / DEPTH };

/**
 * A point of a block's bottom, by its offsets along the block's width and its depth.
 * @type {(block: Block, across: number, ahead: number) => Vec}
 */
function pointOf({ base, yaw }, across, ahead) {
  const sin = Math.sin(yaw), cos = Math.cos(yaw);
  return { x: base.x + across * cos + ahead * sin, y: base.y, z: base.z - across * sin + ahead * cos };
}

/** An offset to the east and north, as one along a block's width and its depth. @type {(block: Block, east: number, north: number) => number[]} */
const alongAxes = ({ yaw }, east, north) => [east * Math.cos(yaw) - north * Math.sin(yaw), east * Math.sin(yaw) + north * Math.cos(yaw)];

/** The corners of a block's bottom, from east towards north. @param {Block} block */
export function cornersOf(block) {
  return [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([across, ahead]) => pointOf(block, (across * block.size.x) / 2, (ahead * block.size.z) / 2));
}

/** Whether a point is over, in or under a block. @type {(block: Block, point: Vec) => boolean} */
export function isOver(block, { x, z }) {
  const [across, ahead] = alongAxes(block, x - block.base.x, z - block.base.z);
  return Math.abs(across) <= block.size.x / 2 && Math.abs(ahead) <= block.size.z / 2;
}

/** Whether a point is on the eye's side of a block, so that the block cannot hide it. @type {(block: Block, point: Vec) => boolean} */
export function isBefore(block, { x, y, z }) {
  const [across, ahead] = alongAxes(block, x - block.base.x, z - block.base.z);
  const [eyeAcross, eyeAhead] = alongAxes(block, EYE.x, EYE.z);
  return y >= block.base.y + block.size.y - 0.05 || across * Math.sign(eyeAcross) > block.size.x / 2 || ahead * Math.sign(eyeAhead) > block.size.z / 2;
}

/**
 * Returns a function for the height of the block's point on a pixel. Beside the block, that is Infinity.
 * @param {Camera} camera
 * @param {Block} block
 * @returns {(left: number, top: number) => number}
 */
export function heightOnBlock(camera, block) {
  const { base, size } = block;
  const eye = alongAxes(block, EYE.x, EYE.z), halves = [size.x / 2, size.z / 2];
  return (left, top) => {
    const { x, z } = camera.unproject(left, top, base.y);
    const offsets = alongAxes(block, x - base.x, z - base.z);
    let lowest = 0, highest = size.y;
    for (let axis = 0; axis < 2; axis++) {
      const one = (-halves[axis] - offsets[axis]) / eye[axis], other = (halves[axis] - offsets[axis]) / eye[axis];
      lowest = Math.max(lowest, Math.min(one, other));
      highest = Math.min(highest, Math.max(one, other));
    }
    return lowest <= highest + 0.3 ? base.y + highest : Infinity;
  };
}

/**
 * What a solid entity is drawn as, from back to front. A door has two leaves, which swing away from the eye.
 * @param {string} type
 * @param {Block & {open?: boolean}} solid
 * @returns {Part[]}
 */
export function partsOf(type, solid) {
  const { size, yaw, open } = solid;
  if (type !== "door") {
    const look = type === "wall" ? TIMBER : { colour: [hueOf(type), 35, 55], course: Infinity };
    // All that is left of another open solid is its outline on the floor.
    return [{ ...solid, ...look, size: open ? { ...size, y: 0.05 } : size }];
  }
  const leaf = size.x / 2 - POST, away = -Math.sign(alongAxes(solid, EYE.x, EYE.z)[1]);
  const parts = [-1, 1].flatMap((side) => [
    { ...DOOR_FRAME, yaw, base: pointOf(solid, (side * (size.x - POST)) / 2, 0), size: { ...size, x: POST } },
    open
      ? { ...DOOR_LEAF, yaw, base: pointOf(solid, side * (leaf + 0.05), (away * (leaf + size.z)) / 2), size: { x: 0.1, y: size.y - POST, z: leaf } }
      : { ...DOOR_LEAF, yaw, base: pointOf(solid, (side * leaf) / 2, 0), size: { x: leaf, y: size.y - POST, z: size.z / 2 } },
  ]);
  /** @param {Block} part */
  const nearness = ({ base }) => base.x * EYE.x + base.z * EYE.z;
  const lintel = { ...DOOR_FRAME, yaw, base: { ...solid.base, y: solid.base.y + size.y - POST }, size: { ...size, y: POST } };
  return [...parts.sort((a, b) => nearness(a) - nearness(b)), lintel];
}

/**
 * @param {Pen} pen
 * @param {Camera} camera
 * @param {Block} block
 */
export function drawBlockShadow(pen, camera, block) {
  const cast = Math.min(block.size.y, 10) * 0.45, corners = cornersOf(block);
  pen.fillStyle = SHADOW;
  pen.beginPath();
  corners.forEach((a, i) => {
    const b = corners[(i + 1) % 4];
    // Only the sides that face away from the sun, which all wind the same way.
    if (b.z - a.z + (b.x - a.x) / 2 <= 0) return;
    pen.moveTo(...camera.project(a.x, a.y, a.z));
    for (const [x, z] of [[a.x + cast, a.z - cast / 2], [b.x + cast, b.z - cast / 2], [b.x, b.z]]) pen.lineTo(...camera.project(x, a.y, z));
  });
  pen.fill();
}

/**
 * @param {Pen} pen
 * @param {Camera} camera
 * @param {Part} part
 */
export function drawBlock(pen, camera, part) {
  const { size, course, colour: [hue, saturation, lightness] } = part, corners = cornersOf(part);
  /** @param {number} lighter */
  const shade = (lighter) => `hsl(${hue} ${saturation}% ${lightness + lighter}%)`;
  /** @type {(corner: Vec, up: number) => [number, number]} */
  const at = ({ x, y, z }, up) => camera.project(x, y + up, z);
  corners.forEach((a, i) => {
    const b = corners[(i + 1) % 4];
    if (at(b, 0)[0] <= at(a, 0)[0]) return;
    const lighter = (-12 * (b.z - a.z)) / Math.hypot(b.x - a.x, b.z - a.z), side = [at(a, 0), at(b, 0), at(b, size.y), at(a, size.y)];
    polygon(pen, shade(lighter), side);
    line(pen, shade(lighter - 14), 1, [...side, side[0]]);
    for (let up = course; up < Math.min(size.y, 20); up += course) line(pen, shade(lighter - 9), 1, [at(a, up), at(b, up)]);
  });
  polygon(pen, shade(15), corners.map((corner) => at(corner, size.y)));
}
