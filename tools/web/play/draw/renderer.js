import { isOutOfSight } from "../level/cover.js";
import { HEADROOM } from "../level/picture.js";
import { Surface } from "../level/sheet.js";
import { LevelView } from "../level/view.js";
import { heightOnBlock, isOver } from "./blocks.js";
import { bordersInView, drawBorder, labelBorder } from "./borders.js";
import { Camera } from "./camera.js";
import { Effects } from "./effects.js";
import { captionOf, figureOf } from "./figures.js";
import { drawCover, drawGround } from "./ground.js";
import { slab, tag } from "./paint.js";
import { drawStanding } from "./standing.js";

/** @import { Lattice } from "../level/shapes.js" */
/** @import { Block } from "./blocks.js" */
/** @import { Box, Ground, Vec } from "./camera.js" */

/** @typedef {Box & {name: string, host: string}} Area */
/** What is loaded of a scene's level. @typedef {{tiles: ReadonlyMap<unknown, {triangles(): Float32Array}>, patches: ReadonlyMap<unknown, object>}} Level */
/** @typedef {{areas: Area[], bounds: Box, obstacles: Box[], blocks: Block[], ground: Ground, terrain?: Lattice, level?: Level}} Land */
/**
 * An entity, as far as drawing it goes.
 * @typedef {Vec & {id: string, type: string, yaw: number, player: boolean, self: boolean, mine: boolean, pending: boolean,
 *   airborne?: boolean, solid?: Block & {open: boolean}, label?: string, health?: number, goods?: string}} Thing
 */
/** What is remembered of a thing between frames. @typedef {{x: number, z: number, floor: number, pace: number, fullHealth: number}} Memory */

const MAX_PIXELS = 2.5e6;
/** Rooms and stairs need a closer look than fields do. */
const LEVEL_CLOSENESS = 1.25;

export class Renderer {
  camera = new Camera();
  effects = new Effects();
  level = new LevelView(this.camera);
  #pen;
  #lastDrawn = 0;
  /** The height of what the player is over. */
  #floor = 0;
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
    camera.closeness = land.level ? LEVEL_CLOSENESS : 1;
    this.#floor = floorUnder(land, centre, this.#floor);
    camera.follow({ ...centre, y: Math.max(this.#floor, centre.y - 3) }, elapsed);
    this.level.follow(land, { ...centre, y: this.#floor }, elapsed);
    const level = land.level && this.level;
    const onScreen = things.filter(({ x, y, z }) => camera.shows(camera.project(x, y, z), 4));
    const inSight = new Set(onScreen.filter((thing) => thing.self || !level || !isOutOfSight(level, camera, thing)));
    // A solid is large enough to show where its middle is hidden, as a door does under a porch.
    const posed = this.#remember(land, onScreen.filter((thing) => thing.solid || inSight.has(thing)), elapsed);

    const borders = bordersInView(camera, land.areas);
    if (level) {
      level.draw(pen);
      for (const area of land.areas) drawCover(pen, camera, land, area, (pixel) => level.showsLitGround(...pixel));
    } else {
      drawGround(pen, camera, land);
      for (const border of borders) drawBorder(pen, camera, land, border, seconds);
    }
    drawStanding({ pen, camera, level, centre, seconds }, land, posed, things);
    this.effects.draw(pen, camera, (point) => !level || !isOutOfSight(level, camera, point));
    for (const thing of [...inSight].sort((a, b) => Number(a.self) - Number(b.self))) this.#drawCaption(thing, centre);
    for (const border of borders) labelBorder(pen, camera, land, border);
  }

  /**
   * The thing drawn at a pixel, other than the player. Figures come before the walls that they stand by.
   * @param {Thing[]} things
   * @param {number} left
   * @param {number} top
   */
  thingAt(things, left, top) {
    const { camera } = this, { scale } = camera;
    const drawn = things.filter(({ id, self }) => !self && this.#memories.has(id));
    const cut = this.level.cutAt(left, top), covering = this.level.heightAt(left, top);
    const figure = drawn.find((thing) => {
      const [x, y] = camera.project(thing.x, thing.y, thing.z);
      const { radius, height } = figureOf(thing);
      return !thing.solid && Math.abs(left - x) < radius * scale && top < y + 0.4 * scale && top > y - height * scale;
    });
    return figure ?? drawn.find(({ solid }) => {
      const height = solid ? heightOnBlock(camera, solid)(left, top) : Infinity;
      return solid && solid.base.y < cut && height < Infinity && height > covering - 0.1;
    });
  }

  /**
   * The ground at a pixel. Over a level's walls and roofs, that is the point at the height of the player's floor.
   * @param {Land} land
   * @param {number} left
   * @param {number} top
   */
  spotAt(land, left, top) {
    if (!land.level) return this.camera.groundUnder(left, top, land.ground);
    const surface = this.level.surfaceAt(left, top), height = this.level.heightAt(left, top);
    const walkable = surface === Surface.GROUND || surface === Surface.SLOPE || (surface === Surface.FLOOR && height < this.#floor + HEADROOM);
    return this.camera.unproject(left, top, walkable ? height : this.#floor);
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
   * Returns the things with what only their past can tell.
   * @param {Land} land
   * @param {Thing[]} things
   * @param {number} elapsed
   */
  #remember(land, things, elapsed) {
    const earlier = this.#memories;
    this.#memories = new Map();
    return things.map((thing) => {
      const { id, x, y, z, health = 0, player } = thing;
      const before = earlier.get(id) ?? { x, z, floor: y, pace: 0, fullHealth: player ? 100 : 1 };
      const pace = before.pace * 0.7 + Math.min(1, Math.hypot(x - before.x, z - before.z) / elapsed / 2) * 0.3;
      const floor = floorUnder(land, thing, before.floor);
      this.#memories.set(id, { x, z, floor, pace, fullHealth: Math.max(before.fullHealth, health) });
      return { ...thing, floor, pace };
    });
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
    const caption = thing.pending && !thing.solid ? "planting…" : captionOf(thing);
    if (caption && !distant) tag(pen, caption, left, top - 11, thing.self ? "#ffd23f" : "#fff");
  }
}

/**
 * The height of what a thing is over. In a level that is where it last stood, unless it has fallen past that.
 * @param {Land} land
 * @param {Vec & {airborne?: boolean}} thing
 * @param {number} lastFloor
 */
function floorUnder(land, thing, lastFloor) {
  const { x, y, z } = thing;
  if (land.level) return thing.airborne ? Math.min(lastFloor, y) : y;
  const tops = [
    ...land.obstacles.filter(({ min, max }) => x >= min.x && x <= max.x && z >= min.z && z <= max.z).map(({ max }) => max.y),
    ...land.blocks.filter((block) => isOver(block, thing)).map(({ base, size }) => base.y + size.y),
  ];
  return Math.min(y, Math.max(land.ground(x, z), ...tops.filter((top) => top <= y + 0.05)));
}
