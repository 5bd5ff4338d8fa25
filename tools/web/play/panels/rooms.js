import { button, byId, find, isolated, make, setList } from "../dom.js";
import { attempt, toast } from "./toasts.js";

/** @import { Client } from "../../sdk/index.js" */

const REFRESH_EVERY = 2000;
const MAX_SCENES = 12;
const MAX_NAMES = 512;
const ROOMS_PER_SCENE = 6;

/** Lists the scenes whose portals the player has seen, and the party rooms that are open in them. */
export class Rooms {
  #client;
  #dialog = find("rooms-dialog", HTMLDialogElement);
  /** @type {Set<string>} */
  #scenes = new Set();
  /** By player id, since a room's owner is out of sight by the time it is listed. @type {Map<string, string>} */
  #names = new Map();

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    client.on("trait", ({ entity, name, value }) => {
      if (typeof value !== "string") return;
      if (name === "portal_to" && value && value !== "back" && this.#scenes.size < MAX_SCENES) this.#scenes.add(value);
      if (name === "name" && entity.player && entity.ownerId) this.#names.set(entity.ownerId, value);
      if (this.#names.size > MAX_NAMES) this.#names.delete([...this.#names.keys()][0]);
    });
    /** @type {string | undefined} */
    let current;
    client.on("scene", ({ scene, room }) => {
      if (current && current !== room) toast(`You entered ${scene}.`, "note", scene === room ? "" : "Press R to leave, or take the portal back.");
      current = room;
      byId("leave").hidden = scene === room;
    });
    byId("leave").onclick = () => this.#go("leave", () => client.leaveRoom());
    const refreshing = setInterval(() => this.#dialog.open && this.#refresh(), REFRESH_EVERY);
    client.on("state", ({ state }) => state === "closed" && clearInterval(refreshing));
  }

  open() {
    this.#dialog.showModal();
    return this.#refresh();
  }

  /**
   * @param {string} what
   * @param {() => Promise<unknown>} request
   */
  #go(what, request) {
    this.#dialog.close();
    return attempt(what, request);
  }

  async #refresh() {
    const client = this.#client;
    if (client.state !== "connected") return;
    await attempt("list the rooms", async () => {
      const listed = await Promise.all([...this.#scenes].sort().map(async (scene) => {
        const open = (await client.listRooms(scene)).filter(({ id, kind }) => kind === "multi_clone" && id !== client.scene?.room);
        const parties = open.slice(0, ROOMS_PER_SCENE).map(({ id, owner, players, maxPlayers }) => ({
          scene,
          room: id,
          owner: owner ? (this.#names.get(owner) ?? "Someone") : "Everyone",
          text: `’s ${scene}, ${players}${maxPlayers ? ` of ${maxPlayers}` : ""} inside`,
        }));
        return [{ scene, room: undefined, owner: "", text: scene }, ...parties];
      }));
      setList("rooms", listed.flat(), ({ scene, room, owner, text }) => {
        const go = button(room ? "Join" : "Enter", () => this.#go("go there", () => client.enterRoom({ scene, room })));
        return make("li", "row", make(room ? "span" : "b", "grow", isolated(owner), text), go);
      });
    });
  }
}
