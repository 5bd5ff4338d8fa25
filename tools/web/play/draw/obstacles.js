import { SHADOW, line, noise, polygon } from "./paint.js";

/** @import { Camera, Box } from "./camera.js" */
/** @import { Pen } from "./paint.js" */

const ROOFS = [["#c4573f", "#9e4030"], ["#56779c", "#425d7d"], ["#b9763c", "#94592b"]];

/** A world file has only boxes, so those of a house's size are drawn as houses. @param {Box} box */
function isHouse({ min, max }) {
  return max.y - min.y >= 4.5 && Math.min(max.x - min.x, max.z - min.z) >= 5;
}

/**
 * @param {Pen} pen
 * @param {Camera} camera
 * @param {Box} box
 */
export function drawObstacleShadow(pen, camera, { min, max }) {
  const cast = Math.min(max.y - min.y, 10) * 0.45;
  const corners = [[min.x, min.z], [min.x + cast, min.z - cast / 2], [max.x + cast, min.z - cast / 2], [max.x + cast, max.z - cast / 2], [max.x, max.z]];
  polygon(pen, SHADOW, corners.map(([x, z]) => camera.project(x, min.y, z)));
}

/**
 * @param {Pen} pen
 * @param {Camera} camera
 * @param {Box} box
 */
export function drawObstacle(pen, camera, box) {
  const { min, max } = box;
  const [width, height, depth] = [max.x - min.x, max.y - min.y, max.z - min.z];
  /** @param {number[][]} points in metres from the box's least corner */
  const at = (points) => points.map(([x, y, z]) => camera.project(min.x + x, min.y + y, min.z + z));
  /** @type {(colour: string, x: number, y: number, across: number, up: number) => void} */
  const onFront = (colour, x, y, across, up) => polygon(pen, colour, at([[x, y, 0], [x + across, y, 0], [x + across, y + up, 0], [x, y + up, 0]]));

  if (!isHouse(box)) {
    polygon(pen, "#69737c", at([[width, 0, 0], [width, 0, depth], [width, height, depth], [width, height, 0]]));
    onFront("#8b959c", 0, 0, width, height);
    const top = at([[0, height, 0], [width, height, 0], [width, height, depth], [0, height, depth]]);
    polygon(pen, "#b4bcbf", top);
    line(pen, "#d3d9da", 1.5, [top[3], top[0], top[1]]);
    for (let y = 0.8; y < Math.min(height, 20); y += 0.8) line(pen, "#77818a", 1, at([[0, y, 0], [width, y, 0]]));
    return;
  }

  const eaves = height * 0.68, middle = depth / 2;
  const [lit, shaded] = ROOFS[Math.floor(noise(min.x | 0, min.z | 0) * ROOFS.length)];
  polygon(pen, "#c9b99a", at([[width, 0, 0], [width, 0, depth], [width, eaves, depth], [width, height, middle], [width, eaves, 0]]));
  polygon(pen, shaded, at([[-0.4, height, middle], [width + 0.4, height, middle], [width + 0.4, eaves, depth + 0.4], [-0.4, eaves, depth + 0.4]]));
  onFront("#f3e7cc", 0, 0, width, eaves);
  onFront("#9a9a94", 0, 0, width, 0.5);
  const bays = Math.min(Math.round(width / 2.6), 40), bay = width / bays;
  for (let i = 0; i < bays; i++) {
    const centre = (i + 0.5) * bay;
    onFront("#76523a", i * bay, 0.5, 0.16, eaves - 0.5);
    if (i === Math.floor(bays / 2)) {
      onFront("#69452e", centre - 0.6, 0, 1.3, 2.3);
    } else {
      onFront("#76523a", centre - 0.55, 1.25, 1.2, 1.3);
      onFront("#ffdd8a", centre - 0.42, 1.38, 0.94, 1.04);
    }
  }
  onFront(SHADOW, 0, eaves - 0.7, width, 0.7);
  polygon(pen, lit, at([[-0.4, eaves, -0.4], [width + 0.4, eaves, -0.4], [width + 0.4, height, middle], [-0.4, height, middle]]));
  for (let row = 1; row <= 5; row++) {
    const y = eaves + ((height - eaves) * row) / 5, z = -0.4 + ((middle + 0.4) * row) / 5;
    line(pen, row === 5 ? "rgb(255 255 255 / 0.4)" : shaded, 1.5, at([[-0.4, y, z], [width + 0.4, y, z]]));
  }
}
