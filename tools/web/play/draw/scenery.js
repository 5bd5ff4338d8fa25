import { isOver } from "./blocks.js";
import { scatter } from "./ground.js";
import { SHADOW, oval, slab } from "./paint.js";

/** @import { Camera } from "./camera.js" */
/** @import { Pen } from "./paint.js" */
/** @import { Land, Thing } from "./renderer.js" */

/** Metres kept open around portals, and along the x axis, where worlds tend to start. */
const CLEARING = 7;
const LEAVES = [["#2f6b43", "#43894d", "#66a85a"], ["#3f7439", "#5c9443", "#87b555"], ["#9a6a2a", "#c58f35", "#e2b44e"]];

/**
 * Broadleaf trees for areas named like woods. They exist only on this page, and stop nothing.
 * @param {Camera} camera
 * @param {Land} land
 * @param {Thing[]} things
 */
export function sceneryInView(camera, land, things) {
  const portals = things.filter(({ type }) => type === "portal");
  /** @type {{pixel: [number, number], chance: number, z: number}[]} */
  const trees = [];
  for (const area of land.areas.filter(({ name }) => /forest|wood|garden/i.test(name))) {
    scatter(camera, land, area, { spacing: 5.5, margin: 5, inset: 4 }, (pixel, chance, x, z) => {
      const inClearing = Math.abs(z + 2) < CLEARING;
      const blocked = land.obstacles.some(({ min, max }) => x > min.x - 2 && x < max.x + 2 && z > min.z - 2 && z < max.z + 2);
      const inBlock = land.blocks.some((block) => isOver(block, { x, y: 0, z }));
      const byPortal = portals.some((portal) => Math.hypot(portal.x - x, portal.z - z) < CLEARING);
      if (chance < 0.62 && !inClearing && !blocked && !inBlock && !byPortal) trees.push({ pixel, chance, z });
    });
  }
  return trees;
}

/**
 * Draws in metres, with the trunk's foot at the origin.
 * @param {Pen} pen
 * @param {number} chance picks the size and the colours
 */
export function drawBroadleaf(pen, chance) {
  const [dark, middle, light] = LEAVES[chance < 0.07 ? 2 : Math.floor(chance * 100) % 2];
  pen.scale(0.8 + chance * 0.5, 0.8 + chance * 0.5);
  oval(pen, SHADOW, 0.6, 0.1, 1.5, 0.6);
  slab(pen, "#664832", [-0.19, -1.6, 0.38, 1.7], 0.1);
  oval(pen, dark, 0, -2.1, 1.55, 1.05);
  oval(pen, dark, 0.2, -2.9, 1.05);
  oval(pen, middle, -0.5, -2.35, 0.95, 0.8);
  oval(pen, middle, 0.1, -3.05, 0.85, 0.8);
  oval(pen, light, -0.25, -3.2, 0.48, 0.4);
  oval(pen, light, -0.85, -2.55, 0.36, 0.3);
}
