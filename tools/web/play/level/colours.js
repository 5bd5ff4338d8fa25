import { Surface, leftOf, pixelAt, topOf, xOf, zOf } from "./sheet.js";

/** @import { Box } from "../draw/camera.js" */
/** @import { Sheet } from "./sheet.js" */

/** An area: its host's colour as red, green and blue, and the x and the z of its borders. @typedef {Box & {colour: number[], borderX: number[], borderZ: number[]}} Zone */

const NIGHT = [22, 34, 45];
const GLOW = [150, 240, 255];
const GLOW_WIDTH = 0.7;
/** @type {Zone} */
const NOWHERE = { min: { x: 0, y: 0, z: 0 }, max: { x: 0, y: 0, z: 0 }, colour: [66, 87, 82], borderX: [], borderZ: [] };

/**
 * By `Surface`. `host` is the share of the host's colour, `contrast` how much light matters, `lines` how many
 * lines mark a metre of height, and `chequer` how much darker every other square metre is.
 */
const LOOKS = [
  { colour: NIGHT, host: 0, contrast: 0, lines: 0, chequer: 0 },
  { colour: NIGHT, host: 1, contrast: 0.9, lines: 1, chequer: 0 },
  { colour: [208, 180, 152], host: 0.18, contrast: 0, lines: 0, chequer: 0.05 },
  { colour: [206, 188, 160], host: 0.6, contrast: 0.8, lines: 2, chequer: 0.025 },
  { colour: [180, 100, 76], host: 0, contrast: 0.4, lines: 2, chequer: 0 },
  { colour: [255, 243, 216], host: 0, contrast: 0.27, lines: 0, chequer: 0 },
  { colour: [74, 58, 56], host: 0, contrast: 0, lines: 0, chequer: 0 },
];

/**
 * Turns a sheet into pixels of red, green, blue and alpha.
 * @param {Sheet} sheet
 * @param {Sheet | undefined} sun the same triangles as the sun sees them, for shadows
 * @param {Zone[]} zones
 * @param {number | undefined} floor what lies below this height fades with its depth
 */
export function colourIn(sheet, sun, zones, floor) {
  const pixels = new Uint8ClampedArray(4 * sheet.heights.length);
  for (let row = 0; row < sheet.frame.height; row++) colourRow(pixels, row, sheet, sun, zones, floor ?? -Infinity);
  return pixels;
}

/** @type {(pixels: Uint8ClampedArray, row: number, sheet: Sheet, sun: Sheet | undefined, zones: Zone[], floor: number) => void} */
function colourRow(pixels, row, { frame, heights, surfaces, lights }, sun, zones, floor) {
  const { width, scale } = frame, hasNeighbours = row > 0 && row < frame.height - 1;
  // Along a row, a point follows from its column and its height by these steps, which saves two divisions a pixel.
  const z0 = zOf(frame, row + 0.5, 0), zByHeight = zOf(frame, row + 0.5, 1) - z0;
  const x0 = xOf(frame, 0.5, 0, z0), xByHeight = xOf(frame, 0.5, 1, z0 + zByHeight) - x0, xByColumn = 1 / scale;
  // Neighbouring pixels mostly share their zone and their surface, and so their colour before light.
  let zone = NOWHERE, surface = -1, look = LOOKS[0], red = 0, green = 0, blue = 0;
  for (let column = 0, pixel = row * width; column < width; column++, pixel++) {
    if (surfaces[pixel] === Surface.NONE) continue;
    const y = heights[pixel], z = z0 + zByHeight * y, x = x0 + xByHeight * y + xByColumn * column;
    if (surfaces[pixel] !== surface || !holds(zone, x, y, z)) {
      zone = zoneAt(zones, x, y, z);
      surface = surfaces[pixel];
      look = LOOKS[surface];
      red = mix(look.colour[0], zone.colour[0], look.host);
      green = mix(look.colour[1], zone.colour[1], look.host);
      blue = mix(look.colour[2], zone.colour[2], look.host);
    }

    let light = Math.max(0.5, 1 + lights[pixel] * 0.01 * look.contrast);
    if (surface !== Surface.WALL && surface !== Surface.STEEP && sun && inShadow(sun, x, y, z)) light *= 0.76;
    if ((Math.floor(x) + Math.floor(z)) & 1) light *= 1 - look.chequer;
    if (hasNeighbours) {
      const above = heights[pixel - width], before = heights[pixel - 1], band = bandOf(y, look.lines);
      if (look.lines > 0 && (band !== bandOf(above, look.lines) || band !== bandOf(before, look.lines))) light *= 0.84;
      // A pixel that lies deeper than its neighbours is in a corner or behind an edge. This outlines each stair.
      const hollow = above + heights[pixel + width] + before + heights[pixel + 1] - 4 * y;
      if (hollow > 0) light *= 1 - Math.min(0.42, hollow * scale * 0.12);
    }

    const glow = surface === Surface.CUT ? 0 : glowAt(zone, x, z);
    const faded = y < floor - 0.3 ? Math.min(0.66, (floor - 0.3 - y) * 0.14) : 0;
    pixels[4 * pixel] = mix(mix(red * light, GLOW[0], glow), NIGHT[0], faded);
    pixels[4 * pixel + 1] = mix(mix(green * light, GLOW[1], glow), NIGHT[1], faded);
    pixels[4 * pixel + 2] = mix(mix(blue * light, GLOW[2], glow), NIGHT[2], faded);
    pixels[4 * pixel + 3] = 255;
  }
}

/** @type {(a: number, b: number, share: number) => number} */
const mix = (a, b, share) => a + (b - a) * share;

/** Which two lines a height lies between. Level ground at a round height lies clear of them. @type {(y: number, lines: number) => number} */
const bandOf = (y, lines) => Math.floor(y * lines + 0.03);

/** @type {(box: Box, x: number, y: number, z: number) => boolean} */
const holds = ({ min, max }, x, y, z) => x >= min.x && x < max.x && z >= min.z && z < max.z && y >= min.y - 0.1 && y < max.y;

/** @type {(zones: Zone[], x: number, y: number, z: number) => Zone} */
function zoneAt(zones, x, y, z) {
  for (const zone of zones) if (holds(zone, x, y, z)) return zone;
  return NOWHERE;
}

/** @type {(sun: Sheet, x: number, y: number, z: number) => boolean} */
function inShadow({ frame, heights }, x, y, z) {
  const pixel = pixelAt(frame, leftOf(frame, x, y, z), topOf(frame, y, z));
  // The margin keeps a slope from shading itself.
  return pixel >= 0 && heights[pixel] > y + 0.15;
}

/** From 0 to 1, by the nearness of a border. @type {(zone: Zone, x: number, z: number) => number} */
function glowAt({ borderX, borderZ }, x, z) {
  let nearest = GLOW_WIDTH;
  for (let i = 0; i < borderX.length; i++) nearest = Math.min(nearest, Math.abs(x - borderX[i]));
  for (let i = 0; i < borderZ.length; i++) nearest = Math.min(nearest, Math.abs(z - borderZ[i]));
  return nearest < 0.06 ? 1 : 0.6 * (1 - nearest / GLOW_WIDTH);
}
