import { bordersInView, drawBorder, labelBorder } from "./borders.js";
import { Camera, DEPTH, LEAN, RISE } from "./camera.js";
import { Effects } from "./effects.js";
import { captionOf, figureOf } from "./figures.js";
import { drawGround, inView } from "./ground.js";
import { drawObstacle, drawObstacleShadow } from "./obstacles.js";
import { SHADOW, oval, slab, tag } from "./paint.js";
import { drawBroadleaf, sceneryInView } from "./scenery.js";

/** @import { Box, Ground, Vec } from "./camera.js" */

/** @typedef {Box & {name: string, host: string}} Area */
/** @typedef {{areas: Area[], obstacles: Box[], ground: Ground, hilly: boolean}} Land */
/**
 * An entity, as far as drawing it goes.
 * @typedef {Vec & {id: string, type: string, yaw: number, player: boolean, self: boolean, mine: boolean, pending: boolean,
 *   label?: string, health?: number, goods?: string}} Thing
 */
/** What is remembered of a thing between frames. @typedef {{x: number, z: number, pace: number, fullHealth: number}} Memory */

const MAX_PIXELS = 2.5e6;

export class Renderer {
  camera = new Camera();
  effects = new Effects();
  #pen;
  #lastDrawn = 0;
  /** Of the things on screen. @type {Map<string, Memory>} */
  #memories = new Map();

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const pen = canvas.getContext("2d", { alpha: false });
    if (!pen) throw new Error("This browser cannot draw on a canvas.");
    this.#pen = pen;
  }

  /**
   * @param {Land} land
   * @param {Thing[]} things
   * @param {Vec} centre
   * @param {number} seconds
   */
  draw(land, things, centre, seconds) {
    const pen = this.#pen, { camera } = this;
    const elapsed = Math.max(seconds - this.#lastDrawn, 1e-3);
    this.#lastDrawn = seconds;
    this.#fit();
    camera.follow({ ...centre, y: Math.max(floorUnder(land, centre), centre.y - 3) }, elapsed);
    const visible = things.filter(({ x, y, z }) => camera.shows(camera.project(x, y, z), 4));
    this.#remember(visible, elapsed);

    drawGround(pen, camera, land);
    const borders = bordersInView(camera, land.areas);
    for (const border of borders) drawBorder(pen, camera, land, border, seconds);
    this.#drawStanding(land, things, centre, seconds);
    this.effects.draw(pen, camera);
    for (const thing of visible.sort((a, b) => Number(a.self) - Number(b.self))) this.#drawCaption(thing, centre);
    for (const border of borders) labelBorder(pen, camera, land, border);
  }

  /**
   * The thing drawn at a pixel, other than the player.
   * @param {Thing[]} things
   * @param {number} left
   * @param {number} top
   */
  thingAt(things, left, top) {
    const { scale } = this.camera;
    return things.find((thing) => {
      const [x, y] = this.camera.project(thing.x, thing.y, thing.z);
      const { radius, height } = figureOf(thing);
      return !thing.self && Math.abs(left - x) < radius * scale && top < y + 0.4 * scale && top > y - height * scale;
    });
  }

  #fit() {
    const { canvas } = this.#pen;
    const width = (this.camera.width = innerWidth), height = (this.camera.height = innerHeight);
    const density = Math.min(devicePixelRatio, Math.sqrt(MAX_PIXELS / (width * height)));
    const across = Math.round(width * density), down = Math.round(height * density);
    if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
    this.#pen.setTransform(density, 0, 0, density, 0, 0);
  }

  /**
   * @param {Thing[]} things
   * @param {number} elapsed
   */
  #remember(things, elapsed) {
    this.#memories = new Map(things.map(({ id, x, z, health = 0, player }) => {
      const before = this.#memories.get(id) ?? { x, z, pace: 0, fullHealth: player ? 100 : 1 };
      const pace = Math.min(1, Math.hypot(x - before.x, z - before.z) / elapsed / 2);
      return [id, { x, z, pace: before.pace * 0.7 + pace * 0.3, fullHealth: Math.max(before.fullHealth, health) }];
    }));
  }

  /**
   * @param {Land} land
   * @param {Thing[]} things
   * @param {Vec} centre
   * @param {number} seconds
   */
  #drawStanding(land, things, centre, seconds) {
    const pen = this.#pen, { camera } = this;
    const obstacles = land.obstacles.filter((box) => inView(camera, box, 12));
    for (const box of obstacles) drawObstacleShadow(pen, camera, box);
    const layers = [
      ...obstacles.map((box) => ({
        depth: box.min.z,
        draw: () => {
          if (hides(box, centre)) pen.globalAlpha = 0.45;
          drawObstacle(pen, camera, box);
        },
      })),
      ...sceneryInView(camera, land, things).map(({ pixel, chance, z }) => ({
        depth: z,
        draw: () => {
          const [left, top] = camera.project(centre.x, centre.y + 4, centre.z);
          if (z < centre.z && Math.hypot(pixel[0] - left, pixel[1] - top - 5 * camera.scale) < 2.5 * camera.scale) pen.globalAlpha = 0.4;
          this.#standAt(pixel);
          drawBroadleaf(pen, chance);
        },
      })),
      ...things.filter(({ id }) => this.#memories.has(id)).map((thing) => ({ depth: depthOf(thing, obstacles), draw: () => this.#drawThing(land, thing, seconds) })),
    ];
    for (const { draw } of layers.sort((a, b) => b.depth - a.depth)) {
      pen.save();
      draw();
      pen.restore();
    }
  }

  /** @param {[number, number]} pixel */
  #standAt(pixel) {
    this.#pen.translate(...pixel);
    this.#pen.scale(this.camera.scale, this.camera.scale);
  }

  /**
   * @param {Land} land
   * @param {Thing} thing
   * @param {number} seconds
   */
  #drawThing(land, thing, seconds) {
    const pen = this.#pen, figure = figureOf(thing);
    const floor = Math.min(floorUnder(land, thing), thing.y);
    this.#standAt(this.camera.project(thing.x, floor, thing.z));
    if (thing.self) oval(pen, "rgb(255 220 80 / 0.55)", 0, 0, 1, DEPTH * 0.9);
    if (!thing.pending) oval(pen, SHADOW, 0.1, 0, figure.radius, figure.radius * 0.5);
    pen.translate(0, (floor - thing.y) * RISE);
    const pace = this.#memories.get(thing.id)?.pace ?? 0;
    figure.draw(pen, thing, Math.sin(seconds * 12) * pace, seconds);
  }

  /**
   * @param {Thing} thing
   * @param {Vec} centre
   */
  #drawCaption(thing, centre) {
    const pen = this.#pen;
    const [left, foot] = this.camera.project(thing.x, thing.y, thing.z);
    const top = foot - figureOf(thing).height * this.camera.scale - 7;
    const share = (thing.health ?? Infinity) / (this.#memories.get(thing.id)?.fullHealth ?? 1);
    if (thing.health !== undefined && (thing.player || share < 1)) {
      slab(pen, "#16222d", [left - 15, top - 1, 30, 5], 2.5);
      slab(pen, share > 0.5 ? "#6ee787" : share > 0.25 ? "#ffc24b" : "#ff6b5e", [left - 14, top, 28 * share, 3], 1.5);
    }
    const distant = thing.goods !== undefined && Math.hypot(thing.x - centre.x, thing.z - centre.z) > 6;
    const caption = thing.pending ? "planting…" : captionOf(thing);
    if (caption && !distant) tag(pen, caption, left, top - 11, thing.self ? "#ffd23f" : "#fff");
  }
}

/**
 * @param {Land} land
 * @param {Vec} point
 */
function floorUnder(land, { x, y, z }) {
  let floor = land.ground(x, z);
  for (const { min, max } of land.obstacles) {
    if (x >= min.x && x <= max.x && z >= min.z && z <= max.z && max.y <= y + 0.05) floor = Math.max(floor, max.y);
  }
  return floor;
}

/**
 * Boxes sort by their near side, so what stands on one, or to its east, has to come forward.
 * @param {Vec} point
 * @param {Box[]} obstacles
 */
function depthOf({ x, y, z }, obstacles) {
  let depth = z;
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
