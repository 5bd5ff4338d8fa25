import { STOREY, drawCovered, uncoveredBlock, uncoveredFigure } from "../level/cover.js";
import { PLANNED, STONE, drawBlock, drawBlockShadow, heightOnBlock, isBefore, partsOf } from "./blocks.js";
import { DEPTH, LEAN, RISE } from "./camera.js";
import { figureOf } from "./figures.js";
import { inView } from "./ground.js";
import { drawObstacle, drawObstacleShadow } from "./obstacles.js";
import { SHADOW, oval } from "./paint.js";
import { drawBroadleaf, sceneryInView } from "./scenery.js";

/** @import { LevelView } from "../level/view.js" */
/** @import { Block } from "./blocks.js" */
/** @import { Box, Camera, Vec } from "./camera.js" */
/** @import { Pen } from "./paint.js" */
/** @import { Land, Thing } from "./renderer.js" */

/** A thing, with the height of its shadow and how fast its legs swing. @typedef {Thing & {floor: number, pace: number}} Posed */
/** What one frame is drawn with. `level` is set in a scene that has one. @typedef {{pen: Pen, camera: Camera, level?: LevelView, centre: Vec, seconds: number}} Stage */
/** The greater its depth, the earlier a layer is drawn. @typedef {{depth: number, draw: () => void}} Layer */

/**
 * Draws all that stands on the ground, from back to front.
 * @param {Stage} stage
 * @param {Land} land
 * @param {Posed[]} posed the things on screen
 * @param {Thing[]} things all of them
 */
export function drawStanding(stage, land, posed, things) {
  const { pen, camera, level } = stage;
  // A level's picture has its scene's obstacles in it.
  const obstacles = level ? [] : land.obstacles.filter((box) => inView(camera, box, 12));
  const turned = level ? [] : land.blocks.filter(({ base, size }) => camera.shows(camera.project(base.x, base.y, base.z), size.x + size.y + size.z));
  const shut = posed.flatMap(({ solid }) => (solid && !solid.open ? [solid] : []));
  for (const box of obstacles) drawObstacleShadow(pen, camera, box);
  for (const block of level ? [] : [...turned, ...shut]) drawBlockShadow(pen, camera, block);

  const blocks = [...turned, ...posed.flatMap(({ solid }) => solid ?? [])];
  const layers = [
    ...obstacles.map((box) => obstacleLayer(stage, box)),
    ...turned.map((block) => ({ depth: block.base.z, draw: () => drawFading(stage, block, () => drawBlock(pen, camera, { ...block, ...STONE })) })),
    ...(level ? [] : sceneryLayers(stage, land, things)),
    ...posed.map((thing) => ({ depth: depthOf(thing, obstacles, thing.solid ? [] : blocks), draw: () => drawThing(stage, thing) })),
  ];
  for (const { draw } of layers.sort((a, b) => b.depth - a.depth)) {
    pen.save();
    draw();
    pen.restore();
  }
}

/** @type {(stage: Stage, box: Box) => Layer} */
function obstacleLayer({ pen, camera, centre }, box) {
  return {
    depth: box.min.z,
    draw() {
      if (hides(box, centre)) pen.globalAlpha = 0.45;
      drawObstacle(pen, camera, box);
    },
  };
}

/** @type {(stage: Stage, land: Land, things: Thing[]) => Layer[]} */
function sceneryLayers(stage, land, things) {
  const { pen, camera, centre } = stage;
  const [left, top] = camera.project(centre.x, centre.y + 4, centre.z);
  return sceneryInView(camera, land, things).map(({ pixel, chance, z }) => ({
    depth: z,
    draw() {
      if (z < centre.z && Math.hypot(pixel[0] - left, pixel[1] - top - 5 * camera.scale) < 2.5 * camera.scale) pen.globalAlpha = 0.4;
      standAt(stage, pixel);
      drawBroadleaf(pen, chance);
    },
  }));
}

/** @type {(stage: Stage, pixel: [number, number]) => void} */
function standAt({ pen, camera }, pixel) {
  pen.translate(...pixel);
  pen.scale(camera.scale, camera.scale);
}

/** @type {(stage: Stage, thing: Posed) => void} */
function drawThing(stage, thing) {
  const { pen, camera, level } = stage;
  const cut = level?.cutAt(...camera.project(thing.x, thing.y, thing.z)) ?? Infinity;
  const onOpenFloor = thing.self || cut < thing.y + STOREY;
  if (cut < Infinity && !onOpenFloor) pen.globalAlpha = 0.5;
  if (thing.solid) drawSolid(stage, thing, thing.solid, cut);
  else drawCovered(pen, level && uncoveredFigure(level, camera, thing, figureOf(thing)), onOpenFloor ? 0.35 : 0, () => drawFigure(stage, thing));
}

/** @type {(stage: Stage, thing: Posed) => void} */
function drawFigure(stage, thing) {
  const { pen, camera, seconds } = stage, figure = figureOf(thing);
  standAt(stage, camera.project(thing.x, thing.floor, thing.z));
  if (thing.self) oval(pen, "rgb(255 220 80 / 0.55)", 0, 0, 1, DEPTH * 0.9);
  if (!thing.pending) oval(pen, SHADOW, 0.1, 0, figure.radius, figure.radius * 0.5);
  pen.translate(0, (thing.floor - thing.y) * RISE);
  figure.draw(pen, thing, Math.sin(seconds * 12) * thing.pace, seconds);
}

/** It is cut off where the walls beside it are. @type {(stage: Stage, thing: Thing, solid: Block, cut: number) => void} */
function drawSolid(stage, { type, pending }, solid, cut) {
  const { pen, camera, level } = stage;
  if (pending) pen.globalAlpha *= 0.75;
  drawFading(stage, solid, () => {
    for (const part of partsOf(type, solid).filter(({ base }) => base.y < cut)) {
      const shown = { ...part, ...(pending && PLANNED), size: { ...part.size, y: Math.min(part.size.y, cut - part.base.y) } };
      drawCovered(pen, level && uncoveredBlock(level, camera, shown), pending ? 0.5 : 0, () => drawBlock(pen, camera, shown));
    }
  });
}

/** Draws a block, faintly if the player is behind it. @type {(stage: Stage, block: Block & {open?: boolean}, draw: () => void) => void} */
function drawFading({ pen, camera, centre }, block, draw) {
  const chest = camera.project(centre.x, centre.y + 1, centre.z), height = heightOnBlock(camera, block)(...chest);
  if (!block.open && height > centre.y + 1 && height < Infinity) pen.globalAlpha *= 0.55;
  draw();
}

/**
 * Boxes sort by their near side, so what stands on one, or to its east, has to come forward.
 * Blocks sort by their middles, so what stands near one has to move to the side that it is on.
 * @type {(point: Vec, obstacles: Box[], blocks: Block[]) => number}
 */
function depthOf(point, obstacles, blocks) {
  const { x, y, z } = point;
  let depth = z;
  for (const block of blocks) {
    const { base, size } = block;
    if (Math.abs(x - base.x + (z - base.z) * LEAN) > Math.hypot(size.x, size.z) / 2 + 0.5) continue;
    depth = isBefore(block, point) ? Math.min(depth, base.z - 1e-3) : Math.max(depth, base.z + 1e-3);
  }
  for (const { min, max } of obstacles) {
    const beside = z >= min.z && z <= max.z + 0.5 && x >= min.x - 0.5 && x < max.x + 3;
    if (beside && (x >= max.x || y >= max.y - 0.05)) depth = Math.min(depth, min.z - 1e-3 + (z - max.z) * 1e-6);
  }
  return depth;
}

/**
 * Whether a box stands between the eye and a character.
 * @param {Box} box
 * @param {Vec} foot
 */
function hides({ min, max }, { x, y, z }) {
  const behind = Math.max(0, z - max.z), ahead = x + (z - min.z) * LEAN;
  return z > min.z && y + 1 + (behind * DEPTH) / RISE < max.y && ahead > min.x && x + behind * LEAN < max.x;
}
