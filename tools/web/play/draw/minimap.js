import { xOf, zOf } from "../level/sheet.js";
import { cornersOf } from "./blocks.js";
import { groundColour } from "./hosts.js";
import { FONT, oval, polygon } from "./paint.js";

/** @import { Picture } from "../level/painter.js" */
/** @import { Vec } from "./camera.js" */
/** @import { Land, Thing } from "./renderer.js" */

const METRES_ACROSS = { field: 220, level: 110 };
const OBSTACLE = "rgb(20 30 40 / 0.55)";
const DOTS = new Map([["portal", "#d9a0ff"], ["item", "#ffe98a"], ["wolf", "#e5484d"], ["spruce-tree", "#146453"]]);

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Land} land
 * @param {Thing[]} things
 * @param {Vec} centre
 * @param {Picture} [level] from straight above
 */
export function drawMinimap(canvas, land, things, centre, level) {
  const pen = canvas.getContext("2d");
  if (!pen) return;
  const { width, height } = canvas;
  const scale = width / (land.level ? METRES_ACROSS.level : METRES_ACROSS.field);
  /** @type {(x: number, z: number) => [number, number]} */
  const place = (x, z) => [width / 2 + (x - centre.x) * scale, height / 2 - (z - centre.z) * scale];
  /** @param {{min: Vec, max: Vec}} box @returns {[number, number, number, number]} */
  const clipped = ({ min, max }) => {
    const [left, top] = place(min.x, max.z).map((n) => Math.max(n, -4));
    const [right, bottom] = place(max.x, min.z);
    return [left, top, Math.max(0, Math.min(right, width + 4) - left), Math.max(0, Math.min(bottom, height + 4) - top)];
  };

  pen.clearRect(0, 0, width, height);
  pen.font = `700 22px ${FONT}`;
  pen.textAlign = "center";
  pen.strokeStyle = "#c9f8ff";
  pen.lineWidth = 3;
  const areas = land.areas.map((area) => ({ area, box: clipped(area) })).filter(({ box }) => box[2] && box[3]);
  for (const { area, box } of areas) {
    pen.fillStyle = groundColour(area.host, -8);
    pen.fillRect(...box);
    pen.strokeRect(...box);
  }
  if (level) {
    const { frame, image } = level;
    pen.drawImage(image, ...place(xOf(frame, 0, 0, 0), zOf(frame, 0, 0)), (frame.width * scale) / frame.scale, (frame.height * scale) / frame.scale);
  } else {
    pen.fillStyle = OBSTACLE;
    for (const obstacle of land.obstacles) pen.fillRect(...clipped(obstacle));
    for (const block of land.blocks) polygon(pen, OBSTACLE, cornersOf(block).map(({ x, z }) => place(x, z)));
  }
  pen.fillStyle = "#fff";
  for (const { area, box: [left, top, across, down] } of areas) {
    if (across > 70 && down > 36) pen.fillText(area.name, left + across / 2, top + 30, across - 8);
  }
  for (const { type, player, x, z } of things.filter(({ solid }) => !solid)) {
    oval(pen, player ? "#fff" : (DOTS.get(type) ?? "#5b4630"), ...place(x, z), type === "portal" ? 7 : 3.5);
  }
  oval(pen, "#16222d", width / 2, height / 2, 9);
  oval(pen, "#ffd23f", width / 2, height / 2, 6.5);
}
