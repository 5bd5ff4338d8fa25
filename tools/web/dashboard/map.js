/** @import {Area, Bounds, Dot, WorldEvent} from "./types.js" */
import { Camera } from "./camera.js";
import { freshPen, write } from "./canvas.js";
import { hostColour, loadColour, percent, typeColour } from "./colours.js";

/** The time between two updates of the entities, in milliseconds. */
const STEP = 100;
const RING_LIFE = 1500;
const FLASH_LIFE = 5000;
const MAX_MARKS = 200;
const QUIET = "#a3b4c3";

/**
 * @param {Area} area
 * @returns {Bounds}
 */
const boundsOf = ({ box }) => ({ west: box?.min?.x ?? 0, east: box?.max?.x ?? 0, south: box?.min?.z ?? 0, north: box?.max?.z ?? 0 });

/** One room from above. */
export class RoomMap {
  /** @type {Area[]} */
  areas = [];
  /** @type {Map<string, Dot>} */
  dots = new Map();
  /** @type {Map<string, Dot>} */
  #before = new Map();
  /** @type {Bounds | undefined} The part whose entities are shown, if that is not the whole room. */
  square;
  #updated = 0;
  /** @type {{event: WorldEvent, began: number}[]} */
  #marks = [];

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.camera = new Camera(canvas);
  }

  clear() {
    [this.areas, this.#marks] = [[], []];
    this.dots = new Map();
  }

  /** @param {Area[]} areas */
  setAreas(areas) {
    const first = this.areas.length === 0;
    this.areas = areas;
    if (first) this.fitRoom();
  }

  /** @param {Dot[]} dots */
  setDots(dots) {
    [this.#before, this.#updated] = [this.dots, performance.now()];
    this.dots = new Map(dots.map((dot) => [dot.id, dot]));
  }

  /** @param {WorldEvent} event */
  mark(event) {
    if (event.areas || event.entities) this.#marks = [...this.#marks.slice(1 - MAX_MARKS), { event, began: performance.now() }];
  }

  fitRoom() {
    this.camera.fit(this.areas.map(boundsOf));
  }

  fitPlayers() {
    const players = [...this.dots.values()].filter((dot) => dot.type === "player");
    this.camera.fit(players.map(({ x, z }) => ({ west: x - 30, east: x + 30, south: z - 30, north: z + 30 })));
  }

  draw() {
    const pen = freshPen(this.canvas);
    const now = performance.now();
    for (const area of this.areas) this.#drawArea(pen, area);
    this.#drawGrid(pen);
    this.#drawDots(pen, now);
    if (this.square) this.#drawSquare(pen, this.square);
    this.#marks = this.#marks.filter(({ event, began }) => now - began < (event.entities ? RING_LIFE : FLASH_LIFE));
    for (const { event, began } of this.#marks) {
      for (const id of event.entities ?? []) this.#drawRing(pen, id, (now - began) / RING_LIFE, now);
      for (const id of event.areas ?? []) this.#drawFlash(pen, id, event.kind, (now - began) / FLASH_LIFE);
    }
    for (const area of this.areas) this.#drawLabel(pen, area);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Bounds} square
   */
  #drawSquare(pen, { west, east, south, north }) {
    const [left, top] = this.camera.project(west, north);
    const [right, bottom] = this.camera.project(east, south);
    pen.strokeStyle = "#ffd166";
    pen.lineWidth = 2;
    pen.setLineDash([8, 6]);
    pen.strokeRect(left, top, right - left, bottom - top);
    pen.setLineDash([]);
  }

  /**
   * The part of an area that is in view, so that its label stays there.
   * @param {Area} area
   * @returns {[left: number, top: number, width: number, height: number]}
   */
  #visible(area) {
    const { camera } = this;
    const { west, east, south, north } = boundsOf(area);
    const [left, top] = camera.project(west, north).map((pixel) => Math.max(pixel + 1.5, -4));
    const [right, bottom] = camera.project(east, south);
    return [left, top, Math.max(0, Math.min(right - 1.5, camera.width + 4) - left), Math.max(0, Math.min(bottom - 1.5, camera.height + 4) - top)];
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Area} area
   */
  #drawArea(pen, area) {
    const box = this.#visible(area);
    if (!box[2] || !box[3]) return;
    pen.fillStyle = area.online ? loadColour(area.load ?? 0) : "#2a2d33";
    pen.fillRect(...box);
    pen.strokeStyle = area.online ? hostColour(area.host ?? "") : "#ff8a7e";
    pen.lineWidth = 1.5;
    pen.setLineDash(area.online ? [] : [6, 5]);
    pen.strokeRect(...box);
    pen.setLineDash([]);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Area} area
   */
  #drawLabel(pen, area) {
    const [left, top, width, height] = this.#visible(area);
    if (width < 40 || height < 24) return;
    pen.save();
    pen.beginPath();
    pen.rect(left, top, width - 4, height);
    pen.clip();
    const [x, y] = [Math.max(left, 0) + 9, Math.max(top, 0)];
    write(pen, area.name, x, y + 20, "#fff", "bold 14px");
    write(pen, area.online ? (area.host ?? "") : "offline", x, y + 36, area.online ? hostColour(area.host ?? "") : "#ff8a7e");
    if (area.online) write(pen, `load ${percent(area.load)} · players ${area.players ?? 0}`, x, y + 51, "#c9d6e0", "11px");
    pen.restore();
  }

  /** @param {CanvasRenderingContext2D} pen */
  #drawGrid(pen) {
    const { width, height, scale } = this.camera;
    const metres = 10 ** Math.ceil(Math.log10(24 / scale));
    const gap = metres * scale;
    if (!(gap > 1)) return;
    const [left, top] = this.camera.project(0, 0);
    pen.fillStyle = "rgb(255 255 255 / 0.045)";
    for (let x = left % gap; x < width; x += gap) pen.fillRect(x, 0, 1, height);
    for (let y = top % gap; y < height; y += gap) pen.fillRect(0, y, width, 1);
    write(pen, `${metres} m`, width - 12 - gap, height - 18, QUIET, "11px");
    pen.fillRect(width - 12 - gap, height - 13, gap, 2);
  }

  /**
   * @param {Dot} dot
   * @param {number} now
   */
  #pixelOf(dot, now) {
    const from = this.#before.get(dot.id) ?? dot;
    const share = Math.min(1, (now - this.#updated) / STEP);
    return this.camera.project(from.x + (dot.x - from.x) * share, from.z + (dot.z - from.z) * share);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} now
   */
  #drawDots(pen, now) {
    const radius = Math.min(5, Math.max(1.6, this.camera.scale * 0.7));
    /** @type {number[][]} */
    const named = [];
    // Players come first, and belong on top.
    for (const dot of [...this.dots.values()].reverse()) {
      const [left, top] = this.#pixelOf(dot, now);
      if (left < -9 || top < -9 || left > this.camera.width + 9 || top > this.camera.height + 9) continue;
      pen.fillStyle = typeColour(dot.type);
      pen.beginPath();
      pen.arc(left, top, dot.type === "player" ? radius + 1 : radius, 0, 2 * Math.PI);
      pen.fill();
      if (dot.name && this.camera.scale > 1.5 && !named.some(([x, y]) => Math.abs(x - left) < 100 && Math.abs(y - top) < 14)) {
        named.push([left, top]);
        write(pen, dot.name, left + radius + 5, top + 4, "#e4edf4", "11px");
      }
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {string} id
   * @param {number} age from 0 to 1
   * @param {number} now
   */
  #drawRing(pen, id, age, now) {
    const dot = this.dots.get(id);
    if (!dot) return;
    const [left, top] = this.#pixelOf(dot, now);
    pen.strokeStyle = `rgb(124 233 255 / ${1 - age})`;
    pen.lineWidth = 2;
    pen.beginPath();
    pen.arc(left, top, 6 + 16 * age, 0, 2 * Math.PI);
    pen.stroke();
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {string} id
   * @param {string} kind
   * @param {number} age from 0 to 1
   */
  #drawFlash(pen, id, kind, age) {
    const area = this.areas.find((candidate) => candidate.id === id);
    if (!area) return;
    const [left, top, width, height] = this.#visible(area);
    if (!width || !height) return;
    const colour = kind === "failover" || kind === "offline" || kind === "hold" ? "#ff8a7e" : "#ffd23f";
    pen.save();
    pen.fillStyle = pen.strokeStyle = colour;
    pen.globalAlpha = 0.25 * (1 - age) ** 2;
    pen.fillRect(left, top, width, height);
    pen.globalAlpha = Math.min(1, 3 * (1 - age));
    pen.lineWidth = 3;
    pen.strokeRect(left, top, width, height);
    pen.textAlign = "right";
    write(pen, kind.toUpperCase(), left + width - 14, top + (kind === "place" ? 46 : 26), colour, "bold 16px");
    pen.restore();
  }
}
