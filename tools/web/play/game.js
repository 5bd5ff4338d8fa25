import { Actions } from "./actions.js";
import { Controls } from "./controls.js";
import { byId, find } from "./dom.js";
import { drawMinimap } from "./draw/minimap.js";
import { showLoading } from "./panels/loading.js";
import { bindNetworkSwitches, showNetwork } from "./panels/network.js";
import { reportNews } from "./panels/news.js";
import { showPlayer, showScores } from "./panels/player.js";
import { Rooms } from "./panels/rooms.js";
import { reportTrades, showOffers, showPartners, tradeWithNearest } from "./panels/trade.js";
import { landOf, thingsOf } from "./things.js";

/** @import { Client } from "../sdk/index.js" */
/** @import { Renderer, Thing } from "./draw/renderer.js" */

const PANELS_EVERY = 150;
/** The most of the thread that drawing may take: the rest is for the client's ticks and messages. */
const DRAWING_SHARE = 1 / 3;

/** Ties a client to the page. Make it before the client connects, and start it after. */
export class Game {
  #client;
  #renderer;
  #controls;
  #rooms;

  /**
   * @param {Client} client
   * @param {Renderer} renderer
   */
  constructor(client, renderer) {
    this.#client = client;
    this.#renderer = renderer;
    this.#controls = new Controls(client, renderer);
    this.#rooms = new Rooms(client);
    reportNews(client, renderer.effects);
    reportTrades(client);
  }

  start() {
    bindNetworkSwitches(this.#client);
    this.#bindKeys();
    this.#showPanels();
    byId("hud").hidden = false;
    setInterval(() => document.hidden || this.#showPanels(), PANELS_EVERY);

    let restUntil = 0, cost = 0;
    /** @param {number} time */
    const frame = (time) => {
      requestAnimationFrame(frame);
      const began = performance.now();
      const seen = began >= restUntil && this.#aim();
      if (!seen) return;
      const preview = this.#controls.blueprint.preview(seen.self, this.#controls);
      this.#renderer.draw(seen.land, seen.things.concat(preview ?? []), seen.self, time / 1000);
      cost += (Math.min(performance.now() - began, 40) - cost) / 8;
      restUntil = began + cost / DRAWING_SHARE;
    };
    requestAnimationFrame(frame);
  }

  #look() {
    const land = landOf(this.#client), things = thingsOf(this.#client);
    const self = things.find((thing) => thing.self);
    return land && self && { land, things, self };
  }

  #aim() {
    const seen = this.#look();
    if (seen) this.#controls.aim(seen.land, seen.things, seen.self);
    return seen;
  }

  #showPanels() {
    const client = this.#client, seen = this.#look();
    showLoading(client, this.#renderer.level);
    if (!seen) return;
    const { land, things, self } = seen;
    showNetwork(client, self);
    showPlayer(client, things, self, this.#controls.blueprint.type);
    showScores(client);
    showPartners(client, things, self);
    showOffers(client);
    drawMinimap(find("minimap", HTMLCanvasElement), land, things, self, this.#renderer.level.map);
  }

  #bindKeys() {
    const actions = new Actions(this.#client, this.#controls);
    const { blueprint } = this.#controls;
    /** @type {Record<string, ((self: Thing, things: Thing[]) => unknown) | undefined>} */
    const keys = {
      KeyQ: (self) => actions.throw(self),
      KeyE: (self) => actions.use(self),
      KeyF: (self) => actions.plant(self),
      Digit1: () => blueprint.choose("wall"),
      Digit2: () => blueprint.choose("door"),
      Escape: () => blueprint.choose(""),
      KeyZ: () => blueprint.turn(-1),
      KeyC: () => blueprint.turn(1),
      Build: (self) => actions.build(self),
      KeyL: (self) => actions.label(self),
      KeyX: (self) => actions.remove(self),
      KeyT: (self, things) => tradeWithNearest(this.#client, things, self),
    };
    /** @param {string} code */
    const press = (code) => {
      const seen = this.#aim();
      if (code === "KeyR") this.#rooms.open();
      else if (seen) keys[code]?.(seen.self, seen.things);
    };
    this.#controls.listen(find("view", HTMLCanvasElement), () => this.#aim(), press);
    for (const key of byId("keys").querySelectorAll("button")) key.addEventListener("click", () => press(key.dataset.key ?? ""));
    for (const close of document.querySelectorAll("[data-close]")) close.addEventListener("click", () => close.closest("dialog")?.close());
  }
}
