import { DEPTH, LEAN, RISE } from "../draw/camera.js";
import { groundChannels } from "../draw/hosts.js";
import { groundTriangles } from "./shapes.js";
import { frameAround, xOf, zOf } from "./sheet.js";

/** @import { Camera, Vec } from "../draw/camera.js" */
/** @import { Area, Land } from "../draw/renderer.js" */
/** @import { Zone } from "./colours.js" */
/** @import { Order } from "./picture.js" */
/** @import { Frame } from "./sheet.js" */

/** How far a picture reaches past each edge of the screen, in metres. */
export const MARGIN = 6;
const MAX_PIXELS = 2.2e6;
/** Hills and valleys this many metres from the middle's height still have their ground drawn. */
const RELIEF = 30;
/** The map is fine enough that the pixel at a character's middle lies within its body. */
const MAP = { width: 340, height: 290, scale: 2, lean: 0, slant: 0, depth: 1, rise: 0 };

/**
 * What the camera sees, and a margin around it.
 * @param {Land} land
 * @param {Camera} camera
 * @param {number} [floor]
 */
export function viewOrder(land, camera, floor) {
  const width = camera.width + 2 * MARGIN * camera.scale, height = camera.height + 2 * MARGIN * camera.scale;
  const density = Math.min(1, Math.sqrt(MAX_PIXELS / (width * height)));
  const view = { width: width * density, height: height * density, scale: camera.scale * density, lean: LEAN, slant: 0, depth: DEPTH, rise: RISE };
  return { ...orderOf(land, frameAround(view, camera.focus), camera.focus), floor };
}

/**
 * The level from straight above.
 * @param {Land} land
 * @param {Vec} centre
 */
export const mapOrder = (land, centre) => orderOf(land, frameAround(MAP, centre), centre);

/**
 * @param {Land} land
 * @param {Frame} frame
 * @param {Vec} centre
 * @returns {Order}
 */
function orderOf(land, frame, { x, y, z }) {
  const { min, max } = land.bounds;
  const south = zOf(frame, frame.height, y + RELIEF), north = zOf(frame, 0, y - RELIEF);
  const part = {
    west: Math.max(min.x, xOf(frame, 0, y, north)),
    east: Math.min(max.x, xOf(frame, frame.width, y, south)),
    south: Math.max(min.z, south),
    north: Math.min(max.z, north),
  };
  const shown = land.areas.filter((area) => area.min.x < part.east && area.max.x > part.west && area.min.z < part.north && area.max.z > part.south);
  return { frame, centre: { x, y, z }, ground: groundTriangles(land.ground, land.terrain, part), zones: shown.map((area) => zoneOf(area, shown)) };
}

/**
 * @param {Area} area
 * @param {Area[]} areas
 * @returns {Zone}
 */
function zoneOf({ min, max, host }, areas) {
  /** @param {"x" | "z"} axis */
  const borders = (axis) => [
    ...(areas.some((other) => other.max[axis] === min[axis]) ? [min[axis]] : []),
    ...(areas.some((other) => other.min[axis] === max[axis]) ? [max[axis]] : []),
  ];
  return { min, max, colour: groundChannels(host), borderX: borders("x"), borderZ: borders("z") };
}
