import { asError } from "../errors.js";

/** @import { AreameshError } from "../errors.js" */
/** @import { State } from "../motion.js" */
/** @import { Files } from "./files.js" */
/** @import { Piece, Pieces } from "./pieces.js" */

/** @typedef {{piece: Piece, rank: number, loaded: boolean, fetching: boolean, failures: number, error?: AreameshError}} Wish */

// These are in metres. The player waits for what is close on entering.
const closeDistance = 16;
const replanDistance = 8;
// A piece that is this much too far is kept, so that walking to and fro loads nothing twice.
const keepMargin = 32;
// How far along their velocity a player is expected.
const secondsAhead = 4;
// Bounds the files that are loaded at once. The farthest are left out.
const maxWantedBytes = 64 << 20;
const maxWorkers = 4;

/** Keeps the pieces of a level that are around the player loaded, the nearest and those ahead first. */
export class Surroundings {
  /** @type {Wish[]} The most pressing is first. */
  #wishes = [];
  /** @type {Wish[]} */
  #close = [];
  /** @type {State["position"] | undefined} */
  #plannedAt;
  #workers = 0;
  #abort = new AbortController();
  #pieces;
  #distance;
  #files;
  #onChange;

  /**
   * @param {Pieces} pieces
   * @param {number} distance
   * @param {Files} files
   * @param {(blocking?: AreameshError) => void} onChange Hears of each try, and gets the error if a close piece has failed.
   */
  constructor(pieces, distance, files, onChange) {
    this.#pieces = pieces;
    this.#distance = distance;
    this.#files = files;
    this.#onChange = onChange;
  }

  get wanted() { return this.#wishes.length; }
  get loaded() { return this.#wishes.filter((wish) => wish.loaded).length; }
  /** Why the most pressing piece that has failed is still missing. */
  get error() { return this.#wishes.find((wish) => wish.error && !wish.loaded)?.error; }

  /**
   * @param {State} player
   * @returns {boolean} Whether the closest pieces are loaded.
   */
  follow(player) {
    const [at, last] = [player.position, this.#plannedAt];
    if (!last || Math.hypot(at.x - last.x, at.z - last.z) > replanDistance) this.#plan(player);
    return this.#close.every((wish) => wish.loaded);
  }

  stopFetching() {
    this.#abort.abort();
  }

  /** Stops fetching, and drops every piece. */
  end() {
    this.stopFetching();
    this.#replace([]);
  }

  /** @param {State} player */
  #plan(player) {
    this.#plannedAt = player.position;
    this.#replace(this.#choose(player));
    this.#close = this.#wishes.filter((wish) => wish.rank <= closeDistance);
    while (this.#workers < maxWorkers && this.#nextWish()) this.#work();
  }

  /** @param {State} player */
  #choose({ position, velocity }) {
    const earlier = new Map(this.#wishes.map((wish) => [wish.piece, wish]));
    const ahead = { x: position.x + velocity.x * secondsAhead, z: position.z + velocity.z * secondsAhead };
    const chosen = [];
    for (const piece of this.#pieces.within(position, this.#distance + keepMargin)) {
      const distance = piece.distance(position);
      if (distance > this.#distance && !earlier.has(piece)) continue;
      const wish = earlier.get(piece) ?? { piece, rank: 0, loaded: false, fetching: false, failures: 0 };
      wish.rank = distance > closeDistance ? distance + piece.distance(ahead) : distance;
      chosen.push(wish);
    }
    let bytes = 0;
    return chosen
      .sort((a, b) => a.rank - b.rank)
      .filter((wish) => {
        bytes += wish.piece.size;
        return bytes <= maxWantedBytes || wish.rank <= closeDistance;
      });
  }

  /** @param {Wish[]} wishes */
  #replace(wishes) {
    const kept = new Set(wishes);
    const dropped = this.#wishes.filter((wish) => wish.loaded && !kept.has(wish));
    this.#wishes = wishes;
    for (const { piece } of dropped) piece.drop();
  }

  #nextWish() {
    if (this.#abort.signal.aborted) return undefined;
    return this.#wishes.find((wish) => !wish.loaded && !wish.fetching);
  }

  /** Loads one piece after another, until none is missing. */
  async #work() {
    this.#workers++;
    for (let wish = this.#nextWish(); wish; wish = this.#nextWish()) {
      wish.fetching = true;
      await this.#load(wish);
      wish.fetching = false;
    }
    this.#workers--;
  }

  /** @param {Wish} wish */
  async #load(wish) {
    const { piece } = wish;
    const { signal } = this.#abort;
    try {
      const bytes = await this.#files.get(piece.digest, { signal, failures: wish.failures, size: piece.size });
      // Files that were kept all come at once, and decoding them in one go would stop the page.
      if (wish.rank > closeDistance) await this.#files.pause(0, signal);
      if (signal.aborted || !this.#wishes.includes(wish)) return;
      const announce = piece.add(bytes);
      wish.loaded = true;
      announce();
    } catch (error) {
      wish.error = asError(error, "level_unavailable", `file ${piece.digest}`);
      wish.failures++;
    }
    if (signal.aborted) return;
    this.#onChange(wish.loaded || wish.rank > closeDistance ? undefined : wish.error);
    if (!wish.loaded) await this.#files.pause(wish.failures, signal);
  }
}
