import { Stance } from "../sdk/index.js";
import { BUILT, BUILT_SIZE } from "./building.js";
import { isolated, oneLine } from "./dom.js";
import { describeGoods } from "./words.js";

/** @import { Client } from "../sdk/index.js" */
/** @import { Vec } from "./draw/camera.js" */
/** @import { Land, Thing } from "./draw/renderer.js" */

/** Another game may give these traits any kind of value. @param {unknown} value */
const textOf = (value) => (typeof value === "string" ? oneLine(value) : "");

/**
 * Every entity that has a place, as of now.
 * @param {Client} client
 * @returns {Thing[]}
 */
export function thingsOf(client) {
  const things = [];
  for (const entity of client.entities.values()) {
    const pose = client.pose(entity);
    if (!pose) continue;
    const { id, type, player, pending, traits } = entity;
    /** @type {Thing} */
    const thing = {
      ...pose.position, id, type, player, pending,
      yaw: pose.yaw,
      airborne: Boolean(pose.stance & Stance.AIRBORNE),
      solid: pending && BUILT.has(type) ? { base: pose.position, size: BUILT_SIZE, yaw: pose.yaw, open: false } : client.solid(entity),
      self: id === client.entityId,
      mine: !player && entity.ownerId === client.playerId,
      label: textOf(traits.label) || textOf(traits.name),
      health: typeof traits.health === "number" ? Math.max(0, traits.health) : undefined,
    };
    if (type === "item") Object.assign(thing, { goods: Object.keys(traits.contents ?? {})[0] ?? "", label: describeGoods(traits.contents) });
    if (type === "portal") thing.label = traits.portal_to === "back" ? "Way back" : `To ${textOf(traits.portal_to)}`;
    things.push(thing);
  }
  return things;
}

/**
 * @param {Client} client
 * @returns {Land | undefined}
 */
export function landOf({ scene, areas }) {
  if (!scene) return undefined;
  const { geometry, level } = scene;
  return {
    areas: areas.length ? [...areas] : [{ ...geometry.bounds, name: scene.scene, host: "" }],
    bounds: geometry.bounds,
    obstacles: [...geometry.obstacles],
    blocks: [...geometry.blocks],
    ground: (x, z) => geometry.groundHeight(x, z),
    terrain: level?.terrain ?? geometry.terrain,
    level,
  };
}

/**
 * @param {Vec} a
 * @param {Vec} b
 */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z);

/**
 * @param {Thing[]} things
 * @param {Vec} from
 * @returns {Thing | undefined}
 */
export function nearest(things, from, within = Infinity) {
  return things.filter((thing) => distance(thing, from) <= within).sort((a, b) => distance(a, from) - distance(b, from))[0];
}

/**
 * An element with an entity's name, to stand in a sentence.
 * @param {Client} client
 * @param {string} entityId
 */
export function nameOf(client, entityId) {
  const entity = client.entities.get(entityId);
  return isolated(textOf(entity?.traits.name) || (entity && !entity.player ? `a ${entity.type}` : "another player"));
}
