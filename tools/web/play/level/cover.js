// Things are drawn over the level's picture. This finds the parts of them that the level should hide.
import { cornersOf, heightOnBlock } from "../draw/blocks.js";
import { RISE } from "../draw/camera.js";

/** @import { Block } from "../draw/blocks.js" */
/** @import { Camera, Vec } from "../draw/camera.js" */
/** @import { Pen } from "../draw/paint.js" */
/** @import { LevelView } from "./view.js" */

/** @typedef {{left: number, right: number, top: number, bottom: number}} Rectangle */

/** The side of the squares that are tested, in pixels. */
const GRAIN = 2;
/** What is this many metres or more below the cut is on a lower floor. */
export const STOREY = 3.3;

/**
 * Whether something is above the cut, or hidden by more than the low walls of the floor that is shown.
 * @param {LevelView} view
 * @param {Camera} camera
 * @param {Vec} foot
 */
export function isOutOfSight(view, camera, { x, y, z }) {
  const head = camera.project(x, y + 1.2, z);
  const cut = view.cutAt(...head), onOpenFloor = cut < y + STOREY;
  return y > cut || (!onOpenFloor && view.heightAt(...head) > y + 1.7);
}

/**
 * The part of an upright figure that is not covered, or undefined if that is all of it.
 * @param {LevelView} view
 * @param {Camera} camera
 * @param {Vec} foot
 * @param {{radius: number, height: number}} figure
 */
export function uncoveredFigure(view, camera, { x, y, z }, { radius, height }) {
  const { scale } = camera;
  const [middle, base] = camera.project(x, y, z), reach = (radius + 0.7) * scale;
  const around = { left: middle - reach, right: middle + reach, top: base - (height + 0.4) * scale, bottom: base + 1.2 * scale };
  // A body stands up to a step lower than the stair beside it.
  return uncovered(around, (left, top) => view.heightAt(left, top) > y + Math.max(0, base - top) / (scale * RISE) + 0.5);
}

/**
 * The part of a block that is not covered, or undefined if that is all of it.
 * @param {LevelView} view
 * @param {Camera} camera
 * @param {Block} block
 */
export function uncoveredBlock(view, camera, block) {
  const pixels = cornersOf(block).flatMap(({ x, y, z }) => [camera.project(x, y, z), camera.project(x, y + block.size.y, z)]);
  const lefts = pixels.map(([left]) => left), tops = pixels.map(([, top]) => top);
  const around = {
    left: Math.max(0, Math.min(...lefts) - GRAIN),
    right: Math.min(camera.width, Math.max(...lefts) + GRAIN),
    top: Math.max(0, Math.min(...tops) - GRAIN),
    bottom: Math.min(camera.height, Math.max(...tops) + GRAIN),
  };
  const heightOn = heightOnBlock(camera, block);
  return uncovered(around, (left, top) => view.heightAt(left, top) > heightOn(left, top) + 0.1);
}

/**
 * @param {Rectangle} around
 * @param {(left: number, top: number) => boolean} isCovered
 * @returns {Path2D | undefined}
 */
function uncovered({ left, right, top, bottom }, isCovered) {
  const path = new Path2D();
  let whole = true;
  for (let column = Math.floor(left); column < right; column += GRAIN) {
    let from = Math.floor(top), row = from;
    for (; row < bottom; row += GRAIN) {
      if (!isCovered(column + GRAIN / 2, row + GRAIN / 2)) continue;
      if (row > from) path.rect(column, from, GRAIN, row - from);
      from = row + GRAIN;
      whole = false;
    }
    path.rect(column, from, GRAIN, row - from);
  }
  return whole ? undefined : path;
}

/**
 * Draws something within a path, and outside it as faintly as `alpha` says.
 * @param {Pen} pen
 * @param {Path2D | undefined} path
 * @param {number} alpha
 * @param {() => void} draw
 */
export function drawCovered(pen, path, alpha, draw) {
  if (path && alpha > 0) {
    pen.save();
    pen.globalAlpha *= alpha;
    draw();
    pen.restore();
  }
  pen.save();
  if (path) pen.clip(path);
  draw();
  pen.restore();
}
