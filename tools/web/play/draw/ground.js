import { DEPTH } from "./camera.js";
import { groundColour } from "./hosts.js";
import { line, noise, oval, polygon } from "./paint.js";

/** @import { Camera, Box, Vec } from "./camera.js" */
/** @import { Pen } from "./paint.js" */
/** @import { Area, Land } from "./renderer.js" */

const HILL_CELL = 2.5;
const FLOWERS = ["#fff6d8", "#ffd45e", "#f7a8c4"];

/**
 * The part of a box's ground that is in view, if any.
 * @param {Camera} camera
 * @param {Box} box
 * @param {number} margin
 */
export function inView(camera, { min, max }, margin) {
  const view = camera.extent(margin);
  const west = Math.max(min.x, view.west), east = Math.min(max.x, view.east);
  const south = Math.max(min.z, view.south), north = Math.min(max.z, view.north);
  return west < east && south < north ? { west, east, south, north } : undefined;
}

/**
 * Visits one fixed, random-looking point in each square of an area's visible ground.
 * @param {Camera} camera
 * @param {Land} land
 * @param {Area} area
 * @param {{spacing: number, margin: number, inset: number}} grid in metres; inset keeps points off the area's edge
 * @param {(pixel: [number, number], chance: number, x: number, z: number) => void} visit
 */
export function scatter(camera, land, area, { spacing, margin, inset }, visit) {
  const part = inView(camera, area, margin + (land.terrain ? 12 : 0));
  if (!part) return;
  for (let i = Math.floor(part.west / spacing); i * spacing < part.east; i++) {
    for (let j = Math.floor(part.south / spacing); j * spacing < part.north; j++) {
      const x = (i + noise(i, j, 1)) * spacing, z = (j + noise(i, j, 2)) * spacing;
      if (Math.min(x - area.min.x, area.max.x - x, z - area.min.z, area.max.z - z) < inset) continue;
      const pixel = camera.project(x, land.ground(x, z), z);
      if (camera.shows(pixel, margin)) visit(pixel, noise(i, j, 3), x, z);
    }
  }
}

/**
 * @param {Pen} pen
 * @param {Camera} camera
 * @param {Land} land
 */
export function drawGround(pen, camera, land) {
  pen.fillStyle = "#16222d";
  pen.fillRect(0, 0, camera.width, camera.height);
  for (const area of land.areas) {
    const part = inView(camera, area, land.terrain ? 30 : 2);
    if (!part) continue;
    const { west, east, south, north } = part;
    const corners = [[west, south], [east, south], [east, north], [west, north]];
    polygon(pen, groundColour(area.host), corners.map(([x, z]) => camera.project(x, land.ground(x, z), z)));
  }
  for (const area of land.areas) {
    if (land.terrain) drawHills(pen, camera, land, area);
    drawCover(pen, camera, land, area);
  }
}

/**
 * @param {Pen} pen
 * @param {Camera} camera
 * @param {Land} land
 * @param {Area} area
 */
function drawHills(pen, camera, { ground }, area) {
  const part = inView(camera, area, 14);
  if (!part) return;
  for (let j = Math.ceil(part.north / HILL_CELL); j * HILL_CELL > part.south; j--) {
    for (let i = Math.floor(part.west / HILL_CELL); i * HILL_CELL < part.east; i++) {
      const west = Math.max(i * HILL_CELL, area.min.x), east = Math.min((i + 1) * HILL_CELL, area.max.x);
      const south = Math.max((j - 1) * HILL_CELL, area.min.z), north = Math.min(j * HILL_CELL, area.max.z);
      const y = ground(west, south);
      if (y === 0 && ground(east, north) === 0) continue;
      if (!camera.shows(camera.project(west, y, south), 2 * HILL_CELL)) continue;
      const sunward = (ground(east, south) - y + ground(west, north) - y) / HILL_CELL;
      const lighter = Math.max(-16, Math.min(16, sunward * 60 + y * 0.7));
      // Cells overlap a little, or the ground would show through their seams.
      const corners = [[west - 0.06, south - 0.06], [east, south - 0.06], [east, north], [west - 0.06, north]];
      polygon(pen, groundColour(area.host, lighter), corners.map(([x, z]) => camera.project(x, ground(x, z), z)));
      drawContour(pen, camera, corners.map(([x, z]) => ({ x, y: ground(x, z), z })));
    }
  }
}

/**
 * Marks where a cell of ground passes a whole metre of height, since shading alone hides gentle slopes.
 * @param {Pen} pen
 * @param {Camera} camera
 * @param {Vec[]} corners
 */
function drawContour(pen, camera, corners) {
  const level = Math.floor(Math.max(...corners.map(({ y }) => y)));
  const crossings = corners.flatMap((a, i) => {
    const b = corners[(i + 1) % corners.length];
    const share = (level - a.y) / (b.y - a.y);
    return a.y < level === b.y < level ? [] : [camera.project(a.x + (b.x - a.x) * share, level, a.z + (b.z - a.z) * share)];
  });
  if (crossings.length > 0) line(pen, "rgb(15 45 30 / 0.28)", 2, crossings);
}

/**
 * Patches, grass and stones, which let the eye see movement.
 * @param {Pen} pen
 * @param {Camera} camera
 * @param {Land} land
 * @param {Area} area
 * @param {(pixel: [number, number]) => boolean} [isBare] for a level: whether a pixel shows the ground
 */
export function drawCover(pen, camera, land, area, isBare) {
  const { scale } = camera;
  if (!isBare) scatter(camera, land, area, { spacing: 6.5, margin: 4, inset: 3.4 }, ([left, top], chance) => {
    const radius = (1.4 + chance * 1.8) * scale;
    oval(pen, "rgb(255 255 220 / 0.05)", left, top, radius, radius * DEPTH * 0.8);
  });
  const paved = /town|city|village|market|dungeon/i.test(area.name);
  const [dark, light] = [groundColour(area.host, -8), groundColour(area.host, 8)];
  scatter(camera, land, area, { spacing: 2.4, margin: 0.5, inset: 0.5 }, ([left, top], chance) => {
    if (isBare?.([left, top]) === false) return;
    const size = scale * (0.16 + chance * 0.14);
    if (paved && chance > 0.2) {
      oval(pen, dark, left, top + 1, size * 1.3, size * 0.7);
      oval(pen, light, left, top, size * 1.2, size * 0.6);
    } else if (chance > 0.88) {
      oval(pen, FLOWERS[Math.floor(chance * 1000) % FLOWERS.length], left, top, scale * 0.1);
    } else {
      const blades = [[left - size, top - size], [left - size / 3, top], [left, top - size * 1.4], [left + size / 3, top], [left + size, top - size]];
      line(pen, chance > 0.5 ? light : dark, 1.2, blades);
    }
  });
}
