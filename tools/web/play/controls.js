import { Blueprint } from "./building.js";

/** @import { Client } from "../sdk/index.js" */
/** @import { Vec } from "./draw/camera.js" */
/** @import { Land, Renderer, Thing } from "./draw/renderer.js" */

const EYE_HEIGHT = 1.6;
const HELD_KEYS = new Map(Object.entries({
  KeyW: "north", ArrowUp: "north", KeyS: "south", ArrowDown: "south", KeyA: "west", ArrowLeft: "west", KeyD: "east", ArrowRight: "east",
  ShiftLeft: "sprint", ShiftRight: "sprint", Space: "jump",
}));

/** Turns the keyboard and the mouse into the client's input. Keys move by the compass, wherever the mouse aims. */
export class Controls {
  yaw = Math.PI / 2;
  pitch = 0;
  /** The ground under the mouse. @type {Vec | undefined} */
  spot;
  /** The thing under the mouse. @type {Thing | undefined} */
  hovered;
  /** While something is chosen, a click builds it and does not shoot. */
  blueprint = new Blueprint();

  #client;
  #renderer;
  /** @type {Set<string>} */
  #held = new Set();
  #firing = false;
  /** @type {[number, number] | undefined} */
  #pointer;

  /**
   * @param {Client} client
   * @param {Renderer} renderer
   */
  constructor(client, renderer) {
    this.#client = client;
    this.#renderer = renderer;
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {() => void} onPoint is to call `aim`
   * @param {(code: string) => void} onKey hears of the keys that do not move the player, and of "Build" for a click
   */
  listen(canvas, onPoint, onKey) {
    addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
      const onWidget = event.target instanceof HTMLElement && event.target.matches("input, button");
      if (onWidget && /^(Space|Arrow)/.test(event.code)) return;
      if (HELD_KEYS.has(event.code)) {
        event.preventDefault();
        this.#held.add(event.code);
        this.#send();
      } else if (!event.repeat) {
        onKey(event.code);
        // The key that opens a dialog must not be typed into it.
        if (document.querySelector("dialog[open]")) event.preventDefault();
      }
    });
    addEventListener("keyup", ({ code }) => this.#held.delete(code) && this.#send());
    addEventListener("blur", () => this.release());
    document.addEventListener("visibilitychange", () => this.release());

    /** @param {PointerEvent} event */
    const point = (event) => {
      this.#pointer = [event.clientX, event.clientY];
      const pressed = (event.buttons & 1) === 1, building = Boolean(this.blueprint.type);
      this.#firing = pressed && !building;
      if (event.type !== "pointermove") onPoint();
      if (event.type === "pointerdown" && pressed && building) onKey("Build");
    };
    for (const type of /** @type {const} */ (["pointermove", "pointerdown", "pointerup"])) canvas.addEventListener(type, point);
    canvas.addEventListener("pointerleave", () => {
      this.#pointer = undefined;
      this.#firing = false;
    });
    canvas.addEventListener("wheel", ({ deltaY }) => {
      const { camera } = this.#renderer;
      camera.zoom = Math.max(0.6, Math.min(2, camera.zoom * Math.exp(-deltaY / 1000)));
    }, { passive: true });
    // A widget that kept the focus after a click would take Space and the arrows from the game.
    addEventListener("click", ({ target, detail }) => {
      if (detail > 0 && target instanceof HTMLElement && !target.closest("dialog")) setTimeout(() => {
        if (document.activeElement instanceof HTMLElement && !document.querySelector("dialog[open]")) document.activeElement.blur();
      });
    });
  }

  release() {
    this.#held.clear();
    this.#firing = false;
    this.#send();
  }

  /**
   * @param {Land} land
   * @param {Thing[]} things
   * @param {Thing} self
   */
  aim(land, things, self) {
    const pointer = this.#pointer;
    this.spot = pointer && this.#renderer.spotAt(land, ...pointer);
    this.hovered = pointer && this.#renderer.thingAt(things, ...pointer);
    this.pitch = 0;
    if (pointer) {
      const victim = this.hovered?.health ? this.hovered : undefined;
      const target = victim ?? this.#renderer.camera.unproject(...pointer, self.y + 1.2);
      const east = target.x - self.x, north = target.z - self.z;
      this.yaw = Math.atan2(east, north);
      if (victim) this.pitch = Math.atan2(victim.y + 0.7 - self.y - EYE_HEIGHT, Math.hypot(east, north));
    }
    this.#send();
  }

  #send() {
    const held = new Set([...this.#held].map((code) => HELD_KEYS.get(code)));
    const east = Number(held.has("east")) - Number(held.has("west"));
    const north = Number(held.has("north")) - Number(held.has("south"));
    const length = Math.hypot(east, north);
    if (length && !this.#pointer) this.yaw = Math.atan2(east, north);
    const sin = Math.sin(this.yaw) / (length || 1), cos = Math.cos(this.yaw) / (length || 1);
    this.#client.setInput({
      forward: east * sin + north * cos,
      right: east * cos - north * sin,
      yaw: this.yaw,
      pitch: this.pitch,
      sprint: held.has("sprint"),
      jump: held.has("jump"),
      fire: this.#firing,
    });
  }
}
