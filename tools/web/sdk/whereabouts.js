/** @import { Shared } from "./replica.js" */
/** @import { Area } from "./types.js" */

// A change of area and its first snapshot belong together if they come within this many ms.
const handoffWindow = 1000;

/** Which of a room's areas has the player, during one visit to that room. */
export class Whereabouts {
  /** @type {Area[]} */
  areas = [];
  /** @type {Area | undefined} */
  area;
  /** Whether the player's area has physics. */
  physics = true;
  #areaId = "";
  /** @type {{at: number, arrivals: number} | undefined} */
  #lastSnapshot;
  /** @type {{from?: Area, arrival?: {at: number, gap: number}}} The halves of a handoff, which come in either order. */
  #handoff = {};
  #shared;

  /** @param {Shared} shared */
  constructor(shared) {
    this.#shared = shared;
  }

  /** @param {Area[]} areas */
  adoptMap(areas) {
    this.areas = areas;
    this.#shared.emit("areas", areas);
    this.#locate(false);
  }

  /**
   * @param {string} areaId
   * @param {boolean} physics
   */
  changeArea(areaId, physics) {
    this.#areaId = areaId;
    this.physics = physics;
    this.#locate(true);
  }

  /**
   * @param {number} arrivals The snapshot's count, which changes with each handoff.
   * @param {number} now When it came.
   */
  noteSnapshot(arrivals, now) {
    const last = this.#lastSnapshot;
    if (last && last.arrivals !== arrivals) this.#handoff.arrival = { at: now, gap: now - last.at };
    this.#lastSnapshot = { at: now, arrivals };
    this.#completeHandoff();
  }

  /** @param {boolean} announced */
  #locate(announced) {
    const from = this.area;
    const area = this.areas.find(({ id }) => id === this.#areaId);
    if (!area) return;
    this.area = area;
    const changed = from?.id !== area.id || from.host !== area.host;
    if (announced || changed) this.#shared.emit("area", area);
    if (from && changed) this.#handoff.from = from;
    this.#completeHandoff();
  }

  #completeHandoff() {
    const { from, arrival } = this.#handoff;
    if (!from || !arrival || !this.area || this.#shared.now() - arrival.at > handoffWindow) return;
    this.#handoff = {};
    this.#shared.stats.handoffs++;
    this.#shared.emit("handoff", { from, to: this.area, gap: arrival.gap });
  }
}
