import { Solids, Stance, unpackAngle } from "./motion.js";
import { sameVec, vec } from "./motion/vec.js";

/** @import { Geometry } from "./motion.js" */
/** @import { Track } from "./snapshot.js" */
/** @import { Manifest, Solid, Vector } from "./types.js" */

/** The solid entities in view, for the prediction to collide with. */
export class SolidsInView {
  /** Set until the pending inputs have been run against the solids as they are now. */
  changed = false;
  /** @type {Map<string, Vector>} The size of each solid type. */
  #sizes = new Map();
  /** @type {Map<string, Solid>} */
  #all = new Map();
  #shut = new Solids();
  /** @type {{scene: Geometry, withSolids: Geometry} | undefined} */
  #composed;

  /** @param {Manifest} manifest Call `follow` for every entity afterwards. */
  adopt(manifest) {
    this.#sizes.clear();
    for (const { name, solid } of manifest.types) {
      if (solid && Math.min(solid.x, solid.y, solid.z) > 0) this.#sizes.set(name, vec(solid.x, solid.y, solid.z));
    }
    for (const id of [...this.#all.keys()]) this.remove(id);
  }

  /**
   * Brings an entity's block up to date with its newest track. The server rounds it in the same way.
   * @param {{id: string, type: string}} entity
   * @param {Track | undefined} track
   */
  follow({ id, type }, track) {
    const size = this.#sizes.get(type);
    if (!size || !track) return;
    const [x, y, z] = track.position;
    const solid = { base: vec(x / 100, y / 100, z / 100), size, yaw: unpackAngle(track.angles[0] << 6), open: Boolean(track.stance & Stance.OPEN) };
    const last = this.#all.get(id);
    if (last && sameVec(last.base, solid.base) && last.yaw === solid.yaw && last.open === solid.open) return;
    this.#all.set(id, solid);
    if (solid.open) this.#shut.remove(id);
    else this.#shut.set(id, solid);
    this.changed = true;
  }

  /** @param {string} id */
  remove(id) {
    if (!this.#all.delete(id)) return;
    this.#shut.remove(id);
    this.changed = true;
  }

  /** @param {string} id */
  get(id) {
    return this.#all.get(id);
  }

  /**
   * Returns a scene's geometry with the shut solids.
   * @param {Geometry} scene
   */
  addTo(scene) {
    if (this.#all.size === 0) return scene;
    if (this.#composed?.scene !== scene) this.#composed = { scene, withSolids: scene.withSolids(this.#shut) };
    return this.#composed.withSolids;
  }
}
