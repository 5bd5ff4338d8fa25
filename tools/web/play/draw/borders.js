import { RISE } from "./camera.js";
import { brightColour } from "./hosts.js";
import { FONT, line, oval, polygon, slab } from "./paint.js";

/** @import { Camera } from "./camera.js" */
/** @import { Pen } from "./paint.js" */
/** @import { Area, Land } from "./renderer.js" */

/**
 * Where two areas meet: at `at` on the axis `across`, from `from` to `to` on the other.
 * @typedef {{across: "x" | "z", at: number, from: number, to: number, low: Area, high: Area}} Border
 */

/**
 * @param {Camera} camera
 * @param {Area[]} areas
 * @returns {Border[]}
 */
export function bordersInView(camera, areas) {
  const view = camera.extent(8);
  const spans = { x: [view.west, view.east], z: [view.south, view.north] };
  const borders = [];
  for (const [across, along] of /** @type {const} */ ([["x", "z"], ["z", "x"]])) {
    for (const low of areas) {
      const at = low.max[across];
      if (at < spans[across][0] || at > spans[across][1]) continue;
      for (const high of areas.filter((area) => area.min[across] === at)) {
        const from = Math.max(low.min[along], high.min[along], spans[along][0]);
        const to = Math.min(low.max[along], high.max[along], spans[along][1]);
        if (from < to) borders.push({ across, at, from, to, low, high });
      }
    }
  }
  return borders;
}

/**
 * @param {Camera} camera
 * @param {Land} land
 * @param {Border} border
 * @param {number} along
 */
function pixelOn(camera, land, border, along) {
  const [x, z] = border.across === "x" ? [border.at, along] : [along, border.at];
  return camera.project(x, land.level ? camera.focus.y : land.ground(x, z), z);
}

/**
 * @param {Pen} pen
 * @param {Camera} camera
 * @param {Land} land
 * @param {Border} border
 * @param {number} seconds
 */
export function drawBorder(pen, camera, land, border, seconds) {
  const { from, to } = border;
  const { scale } = camera;
  const steps = land.terrain ? 16 : 1;
  const path = Array.from({ length: steps + 1 }, (_, i) => pixelOn(camera, land, border, from + ((to - from) * i) / steps));
  const curtain = path.map(([left, top]) => [left, top - 2.2 * RISE * scale]).reverse();
  polygon(pen, "rgb(170 245 255 / 0.16)", [...path, ...curtain]);
  const pulse = 0.2 + 0.05 * Math.sin(seconds * 2.5);
  for (const width of [1.5, 0.9, 0.45]) line(pen, `rgb(110 235 255 / ${pulse})`, width * scale, path);
  line(pen, "#f2feff", 2.5, path);
  for (let i = Math.ceil(from); i < to; i++) {
    const risen = (((seconds * 0.4 + i * 0.618) % 1) + 1) % 1;
    const [left, top] = pixelOn(camera, land, border, i);
    oval(pen, `rgb(235 253 255 / ${1 - risen})`, left, top - risen * 2.6 * scale, 1.7);
  }
}

/**
 * Names the area and the host on each side, near the player.
 * @param {Pen} pen
 * @param {Camera} camera
 * @param {Land} land
 * @param {Border} border
 */
export function labelBorder(pen, camera, land, border) {
  const sideBySide = border.across === "x";
  // In a level, there is more to hide on the far side, where the walls rise.
  const wanted = sideBySide ? camera.focus.z + (land.level ? -13 : 15) : camera.focus.x + 8;
  const [left, top] = pixelOn(camera, land, border, Math.max(border.from, Math.min(border.to, wanted)));
  sign(pen, border.low, left, top, sideBySide ? [-1, 0] : [0, 1]);
  sign(pen, border.high, left, top, sideBySide ? [1, 0] : [0, -1]);
}

/**
 * @param {Pen} pen
 * @param {Area} area
 * @param {number} left
 * @param {number} top
 * @param {[number, number]} side of the pixel that the sign stands on
 */
function sign(pen, area, left, top, [right, down]) {
  const host = area.host ? `on ${area.host}` : "offline";
  pen.font = `700 16px ${FONT}`;
  const width = Math.max(pen.measureText(area.name).width, pen.measureText(host).width * 0.8) + 28;
  const x = left + right * (width / 2 + 24), y = top + down * 44;
  const colour = brightColour(area.host);
  slab(pen, colour, [x - width / 2 - 1.5, y - 24.5, width + 3, 49], 11);
  slab(pen, "#16222d", [x - width / 2, y - 23, width, 46], 10);
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.fillStyle = "#fff";
  pen.fillText(area.name, x, y - 8);
  pen.font = `600 12px ${FONT}`;
  pen.fillStyle = colour;
  pen.fillText(host, x, y + 11);
}
