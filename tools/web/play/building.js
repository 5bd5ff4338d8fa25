/** @import { Vec } from "./draw/camera.js" */
/** @import { Thing } from "./draw/renderer.js" */

/** The stock game's solids, and their size. */
export const BUILT = new Set(["wall", "door"]);
export const BUILT_SIZE = { x: 2, y: 2.5, z: 0.3 };

/** A little less than the game allows, in metres. */
const REACH = 9;
const TURN = Math.PI / 12;
/** Walls are put on a grid of this many metres, so that they line up. */
const GRID = 0.25;

/**
 * Where to put something: at the spot under the mouse or as near to it as the player reaches, or else ahead of them.
 * @param {Vec} self
 * @param {{spot?: Vec, yaw: number}} aim
 * @returns {Vec}
 */
export function siteFor(self, { spot, yaw }) {
  const { x, y, z } = spot ?? { x: self.x + 3 * Math.sin(yaw), y: self.y, z: self.z + 3 * Math.cos(yaw) };
  const share = Math.min(1, REACH / Math.hypot(x - self.x, z - self.z));
  return { x: self.x + (x - self.x) * share, y: self.y + (y - self.y) * share, z: self.z + (z - self.z) * share };
}

/** What the player has chosen to build, and which way it is turned. */
export class Blueprint {
  /** "wall" or "door", or "" while a click shoots. */
  type = "";
  yaw = 0;

  /** Choosing a type again puts it away. @param {string} type */
  choose(type) {
    this.type = type === this.type ? "" : type;
  }

  /** @param {number} steps to the right, as seen from above */
  turn(steps) {
    this.yaw = (this.yaw + steps * TURN) % (2 * Math.PI);
  }

  /**
   * The thing as it would stand.
   * @param {Vec} self
   * @param {{spot?: Vec, yaw: number}} aim
   * @returns {Thing | undefined}
   */
  preview(self, aim) {
    const { type, yaw } = this;
    if (!type) return undefined;
    const { x, y, z } = siteFor(self, aim);
    const base = { x: Math.round(x / GRID) * GRID, y, z: Math.round(z / GRID) * GRID };
    return { ...base, id: "preview", type, yaw, player: false, self: false, mine: true, pending: true, solid: { base, size: BUILT_SIZE, yaw, open: false } };
  }
}
