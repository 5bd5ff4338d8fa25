import { MARGIN, mapOrder, viewOrder } from "./orders.js";
import { Painter } from "./painter.js";
import { HEADROOM } from "./picture.js";
import { Surface, leftOf, pixelAt, topOf } from "./sheet.js";

/** @import { Camera, Vec } from "../draw/camera.js" */
/** @import { Pen } from "../draw/paint.js" */
/** @import { Land } from "../draw/renderer.js" */
/** @import { Picture } from "./painter.js" */

/** @typedef {"map" | "whole" | "cut"} Kind */
/** `state` is all that the picture depends on but its place. @typedef {Picture & {state: string, orderedAt: number}} Kept */

/** The radii of the opening, in metres: for a player who is behind something, and for one under a roof. */
const PEEPHOLE = 7;
const WIDE_OPEN = 70;
/** How far the player may go before the map is painted again, in metres. */
const MAP_SLACK = 20;

/**
 * A level, shown in two pictures: one of all of it, and one that is cut off above the player's head. The second
 * shows through a round opening, which is shut in the open, small behind a wall, and fills the screen indoors.
 * The view is parallel, so a picture only has to be shifted while the camera moves.
 */
export class LevelView {
  #camera;
  /** @type {Painter | undefined} */
  #painter;
  /** @type {Partial<Record<Kind, Kept>>} */
  #pictures = {};
  /** @type {Land["level"]} */
  #level;
  #floor = 0;
  #radius = 0;
  /** The middle of the opening. @type {[number, number]} */
  #middle = [0, 0];

  /** @param {Camera} camera */
  constructor(camera) {
    this.#camera = camera;
  }

  /** Whether there is anything to show yet. */
  get painted() {
    return Boolean(this.#pictures.whole ?? this.#pictures.cut);
  }

  get failure() {
    return this.#painter?.failure ?? "";
  }

  /** The level from straight above. */
  get map() {
    return this.#pictures.map;
  }

  /**
   * @param {Land} land
   * @param {Vec} feet where the player stands, or stood before a jump
   * @param {number} seconds since the last call
   */
  follow(land, feet, seconds) {
    if (land.level !== this.#level) {
      for (const picture of Object.values(this.#pictures)) picture.image.close();
      this.#pictures = {};
      this.#radius = 0;
      this.#level = land.level;
    }
    if (land.level) this.#painter ??= new Painter();
    this.#painter?.update(land);
    if (!land.level) return;

    // The floor moves in steps, and not back and forth at the edge of one.
    if (Math.abs(feet.y - this.#floor) > 0.3) this.#floor = Math.round(feet.y * 2) / 2;
    this.#middle = this.#camera.project(feet.x, feet.y + 1.2, feet.z);
    const wanted = this.#isRoofed(feet) ? WIDE_OPEN : this.#isBehindSomething(feet) ? PEEPHOLE : 0;
    /** @type {Kind[]} */
    const needed = ["map"];
    if (wanted > 0) needed.push("cut");
    if (wanted < WIDE_OPEN) needed.push("whole");
    this.#paintOldest(land, needed);

    // The opening waits for the picture that it is about to uncover.
    const { whole, cut } = this.#pictures;
    const uncovered = wanted > this.#radius ? cut : whole;
    if (!whole) this.#radius = wanted;
    else if (uncovered && this.#offCentre(uncovered) < MARGIN) this.#radius += (wanted - this.#radius) * (1 - Math.exp(-7 * seconds));
    if (Math.abs(wanted - this.#radius) < 0.3) this.#radius = wanted;
  }

  /** @param {Pen} pen */
  draw(pen) {
    const { whole, cut } = this.#pictures, { width, height, scale } = this.#camera;
    const radius = this.#radius * scale;
    const fillsScreen = this.#radius === WIDE_OPEN || radius > Math.hypot(width, height) * 0.6;
    pen.fillStyle = "#16222d";
    pen.fillRect(0, 0, width, height);
    if (whole && !fillsScreen) this.#drawPicture(pen, whole);
    if (!cut || radius === 0) return;
    pen.save();
    if (!fillsScreen) {
      pen.beginPath();
      pen.arc(...this.#middle, radius, 0, 2 * Math.PI);
      pen.strokeStyle = "rgb(22 34 45 / 0.55)";
      pen.lineWidth = 5;
      pen.stroke();
      pen.fill();
      pen.clip();
    }
    this.#drawPicture(pen, cut);
    pen.restore();
  }

  /** The height of what a pixel of the screen shows. @type {(left: number, top: number) => number} */
  heightAt(left, top) {
    const picture = this.#pictureAt(left, top);
    return picture?.heights[this.#pixelOf(picture, left, top)] ?? -Infinity;
  }

  /** The `Surface` that a pixel of the screen shows. @type {(left: number, top: number) => number} */
  surfaceAt(left, top) {
    const picture = this.#pictureAt(left, top);
    return picture?.surfaces[this.#pixelOf(picture, left, top)] ?? Surface.NONE;
  }

  /** Whether a pixel of the screen shows ground that has not faded into the depth. @type {(left: number, top: number) => boolean} */
  showsLitGround(left, top) {
    const floor = this.#pictureAt(left, top)?.floor ?? -Infinity;
    return this.surfaceAt(left, top) === Surface.GROUND && this.heightAt(left, top) > floor - 1;
  }

  /** The height above which a pixel of the screen shows nothing. @type {(left: number, top: number) => number} */
  cutAt(left, top) {
    return (this.#pictureAt(left, top)?.floor ?? Infinity) + HEADROOM;
  }

  /** @type {(left: number, top: number) => Kept | undefined} */
  #pictureAt(left, top) {
    const across = left - this.#middle[0], down = top - this.#middle[1];
    const inOpening = this.#radius === WIDE_OPEN || Math.sqrt(across * across + down * down) < this.#radius * this.#camera.scale;
    return inOpening ? this.#pictures.cut : this.#pictures.whole;
  }

  /** @type {(picture: Picture, left: number, top: number) => number} */
  #pixelOf({ frame }, left, top) {
    const { focus, width, height, scale } = this.#camera, zoom = frame.scale / scale;
    return pixelAt(frame, leftOf(frame, focus.x, focus.y, focus.z) + (left - width / 2) * zoom, topOf(frame, focus.y, focus.z) + (top - height / 2) * zoom);
  }

  /** @type {(pen: Pen, picture: Picture) => void} */
  #drawPicture(pen, { frame, image }) {
    const { focus, width, height, scale } = this.#camera, zoom = scale / frame.scale;
    const left = width / 2 - leftOf(frame, focus.x, focus.y, focus.z) * zoom, top = height / 2 - topOf(frame, focus.y, focus.z) * zoom;
    pen.drawImage(image, Math.round(left), Math.round(top), frame.width * zoom, frame.height * zoom);
  }

  /** Whether there is more over the player than a beam or a branch. @param {Vec} feet */
  #isRoofed({ x, y, z }) {
    const { map } = this.#pictures;
    if (!map) return false;
    /** @param {number[]} offset */
    const covered = ([east, north]) => map.heights[pixelAt(map.frame, leftOf(map.frame, x + east, y, z + north), topOf(map.frame, y, z + north))] > y + HEADROOM;
    // In the corner of a room, the roof is on one side only.
    const sides = [[-1.5, -1.5], [1.5, -1.5], [-1.5, 1.5], [1.5, 1.5]];
    return covered([0, 0]) && sides.some(([east, north]) => [[east, 0], [0, north], [east, north]].every(covered));
  }

  /** @param {Vec} feet */
  #isBehindSomething({ y }) {
    const { whole } = this.#pictures;
    return Boolean(whole && whole.heights[this.#pixelOf(whole, ...this.#middle)] > y + HEADROOM + 0.5);
  }

  /** How far a picture's middle is from the screen's, in metres on the screen. @param {Picture} picture */
  #offCentre({ centre }) {
    const { width, height, scale } = this.#camera;
    const [left, top] = this.#camera.project(centre.x, centre.y, centre.z);
    return Math.max(Math.abs(left - width / 2), Math.abs(top - height / 2)) / scale;
  }

  /**
   * Of the needed pictures that are out of date, orders the one that has waited longest.
   * @param {Land} land
   * @param {Kind[]} needed
   */
  #paintOldest(land, needed) {
    const painter = this.#painter, camera = this.#camera;
    if (!painter || painter.busy) return;
    const map = JSON.stringify([painter.version, land.areas]), whole = [map, camera.width, camera.height, camera.scale].join();
    const states = { map, whole, cut: [whole, this.#floor].join() };
    const stale = needed.filter((kind) => {
      const picture = this.#pictures[kind];
      return picture?.state !== states[kind] || this.#offCentre(picture) > (kind === "map" ? MAP_SLACK : MARGIN / 3);
    });
    const [kind] = stale.sort((a, b) => (this.#pictures[a]?.orderedAt ?? 0) - (this.#pictures[b]?.orderedAt ?? 0));
    if (!kind) return;
    const order = kind === "map" ? mapOrder(land, camera.focus) : viewOrder(land, camera, kind === "cut" ? this.#floor : undefined);
    const orderedAt = performance.now();
    painter.paint(order, (picture) => {
      if (land.level !== this.#level) return picture.image.close();
      this.#pictures[kind]?.image.close();
      this.#pictures[kind] = { ...picture, state: states[kind], orderedAt };
    });
  }
}
