import { BUILT, siteFor } from "./building.js";
import { byId, find } from "./dom.js";
import { attempt, toast } from "./panels/toasts.js";
import { nearest, thingsOf } from "./things.js";
import { describeGoods, describePlacing } from "./words.js";

/** @import { Client } from "../sdk/index.js" */
/** @import { Controls } from "./controls.js" */
/** @import { Vec } from "./draw/camera.js" */
/** @import { Thing } from "./draw/renderer.js" */

const TREE = "spruce-tree";
const HAND_REACH = 3;
const OWN_REACH = 10;
/** The server seeks the floor from the height that it is given, downwards. So that must not be a hair too low. */
const LIFT = 0.15;

/**
 * What the E key would act on.
 * @param {Thing[]} things
 * @param {Thing} self
 */
export function withinHand(things, self) {
  /** @param {Thing} thing */
  const isUsable = ({ type, solid, pending, mine }) => {
    if (type === "door") return solid && !pending;
    if (type === "wall") return solid && !solid.open && !mine;
    return type === "item" || type === "well";
  };
  return nearest(things.filter(isUsable), self, HAND_REACH);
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
  use(self) {
    const found = withinHand(thingsOf(this.#client), self);
    if (!found) return toast("There is nothing to use. Stand next to an item or a door.", "refusal");
    if (found.type === "door") return attempt("move that door", () => this.#client.rpc("toggle", {}, { entityId: found.id }));
    if (found.type === "wall") {
      return attempt("force that wall", async () => {
        await this.#client.rpc("force", {}, { entityId: found.id });
        toast("The wall will give way in a moment.");
      });
    }
    return attempt("pick that up", async () => {
      const goods = await this.#client.rpc(found.type === "well" ? "draw" : "pick_up", {}, { entityId: found.id });
      toast(`You picked up ${describeGoods(goods)}.`);
    });
  }

  /** @param {Thing} self */
  plant(self) {
    return this.#place(TREE, siteFor(self, this.#controls));
  }

  /** Builds what the preview shows. @param {Thing} self */
  build(self) {
    const preview = this.#controls.blueprint.preview(self, this.#controls);
    return preview && this.#place(preview.type, preview, preview.yaw);
  }

  /** @param {Thing} self */
  remove(self) {
    const own = this.#ownThing(self);
    return own && attempt("remove that", () => this.#client.remove(own.id));
  }

  /** @param {Thing} self */
  label(self) {
    const own = this.#ownThing(self);
    if (!own) return;
    const text = find("label-text", HTMLInputElement);
    text.value = own.label ?? "";
    byId("label-form").onsubmit = () => attempt("label that", () => this.#client.setTrait(own.id, "label", text.value));
    find("label-dialog", HTMLDialogElement).showModal();
  }

  /**
   * @param {string} type
   * @param {Vec} site
   * @param {number} [yaw]
   */
  #place(type, { x, y, z }, yaw) {
    const client = this.#client;
    // Without a level there are no floors to choose from, and the server finds the ground.
    const place = { x, y: client.scene?.level && y + LIFT, z, yaw };
    return attempt(describePlacing(type), () => client.place(type, place).catch((error) => {
      if (error.code !== "timeout") throw error;
      toast(`Your ${type === TREE ? "tree" : type} is waiting for the server.`);
    }));
  }

  /** What the player has placed under the mouse, or else their nearest. @param {Thing} self */
  #ownThing(self) {
    const placed = thingsOf(this.#client).filter(({ type, mine, pending }) => (type === TREE || BUILT.has(type)) && mine && !pending);
    const own = placed.find(({ id }) => id === this.#controls.hovered?.id) ?? nearest(placed, self, OWN_REACH);
    if (!own) toast("Nothing of yours is near. Plant a tree with F.", "refusal");
    return own;
  }
}
