import { byId, find } from "./dom.js";
import { attempt, toast } from "./panels/toasts.js";
import { nearest, thingsOf } from "./things.js";
import { describeGoods } from "./words.js";

/** @import { Client } from "../sdk/index.js" */
/** @import { Controls } from "./controls.js" */
/** @import { Thing } from "./draw/renderer.js" */

const TREE = "spruce-tree";
const HAND_REACH = 3;
const TREE_REACH = 10;

/**
 * What the E key would act on.
 * @param {Thing[]} things
 * @param {Thing} self
 */
export function withinHand(things, self) {
  return nearest(things.filter(({ type }) => type === "item" || type === "well"), self, HAND_REACH);
}

/** What the player asks of the game, other than trades and rooms. */
export class Actions {
  #client;
  #controls;

  /**
   * @param {Client} client
   * @param {Controls} controls
   */
  constructor(client, controls) {
    this.#client = client;
    this.#controls = controls;
  }

  /** @param {Thing} self */
  throw({ x, y, z }) {
    const { yaw, pitch } = this.#controls;
    const direction = { x: Math.sin(yaw), y: Math.tan(pitch), z: Math.cos(yaw) };
    return attempt("throw", () => this.#client.rpc("projectile_fire", { origin: { x, y: y + 1.5, z }, direction }));
  }

  /** @param {Thing} self */
  pickUp(self) {
    const found = withinHand(thingsOf(this.#client), self);
    if (!found) return toast("There is nothing to pick up. Stand next to an item.", "refusal");
    return attempt("pick that up", async () => {
      const goods = await this.#client.rpc(found.type === "well" ? "draw" : "pick_up", {}, { entityId: found.id });
      toast(`You picked up ${describeGoods(goods)}.`);
    });
  }

  /** @param {Thing} self */
  plant(self) {
    const { spot, yaw } = this.#controls;
    const { x, z } = spot ?? { x: self.x + 3 * Math.sin(yaw), z: self.z + 3 * Math.cos(yaw) };
    const share = Math.min(1, (TREE_REACH - 1) / Math.hypot(x - self.x, z - self.z));
    const place = { x: self.x + (x - self.x) * share, z: self.z + (z - self.z) * share };
    return attempt("plant a tree", () => this.#client.place(TREE, place).catch((error) => {
      if (error.code !== "timeout") throw error;
      toast("Your tree is waiting for the server.");
    }));
  }

  /** @param {Thing} self */
  remove(self) {
    const tree = this.#ownTree(self);
    return tree && attempt("remove that tree", () => this.#client.remove(tree.id));
  }

  /** @param {Thing} self */
  label(self) {
    const tree = this.#ownTree(self);
    if (!tree) return;
    const text = find("label-text", HTMLInputElement);
    text.value = tree.label ?? "";
    byId("label-form").onsubmit = () => attempt("label that tree", () => this.#client.setTrait(tree.id, "label", text.value));
    find("label-dialog", HTMLDialogElement).showModal();
  }

  /** The player's tree under the mouse, or else their nearest. @param {Thing} self */
  #ownTree(self) {
    const trees = thingsOf(this.#client).filter(({ type, mine, pending }) => type === TREE && mine && !pending);
    const tree = trees.find(({ id }) => id === this.#controls.hovered?.id) ?? nearest(trees, self, TREE_REACH);
    if (!tree) toast("No tree of yours is near. Plant one with F.", "refusal");
    return tree;
  }
}
