import { AreameshError, asError } from "../errors.js";
import { Stance, createGeometry } from "../motion.js";
import { clamp } from "../smoothing.js";
import { Files } from "./files.js";
import { readGeometry, readIndex } from "./messages.js";
import { Pieces } from "./pieces.js";
import { Surroundings } from "./surroundings.js";

/** @import { Geometry, State } from "../motion.js" */
/** @import { Clock, Emit, Level, Loading, Message, Options } from "../types.js" */
/** @import { LevelIndex, SentGeometry } from "./messages.js" */

/**
 * @typedef {object} Listeners
 * @property {Emit} emit
 * @property {(message: Message) => void} onMessage
 * @property {(bytes: Uint8Array, at: number) => void} onSnapshot `at` is when it came.
 * @property {() => void} onFile Hears of each piece of the level that has come.
 * @property {(cause: AreameshError) => void} onFailure Hears that the client cannot go on.
 */

/**
 * A scene whose geometry is being fetched, and the frames that have come since.
 * @typedef {{message: Message, held: (() => void)[], abort: AbortController, error?: AreameshError}} Arrival
 */

// How long a player waits for files, in ms, before a failure to get one is final.
const patience = 20_000;
// Many minutes of a gateway's budget.
const maxHeldFrames = 100_000;
// How far around the player a level is loaded, in metres. The least keeps ahead of a sprint.
const [minDistance, maxDistance] = [48, 512];

/**
 * Gets the files of each scene. Frames pass through it, and it holds them back while a geometry is being fetched.
 * So listeners hear of a scene with its whole geometry, and before anything that happens in it.
 */
export class Loader {
  /** @type {{geometry: Geometry, level?: Level} | undefined} Of the latest scene that was passed on. */
  scenery;
  /** @type {Loading} */
  progress = { ready: false, loaded: 0, wanted: 0, error: undefined };
  /** @type {Arrival | undefined} */
  #arrival;
  /** @type {Surroundings | undefined} Set in a scene with a level. */
  #surroundings;
  #entered = false;
  #ended = false;
  /** @type {(() => void)[]} */
  #awaitingEntry = [];
  #waitingSince = 0;
  #files;
  #distance;
  #now;
  #listeners;

  /**
   * @param {Options} options
   * @param {Clock} clock
   * @param {Listeners} listeners
   */
  constructor(options, clock, listeners) {
    this.#files = new Files(options, clock.timers);
    this.#distance = options.levelDistance;
    this.#now = clock.now;
    this.#listeners = listeners;
  }

  /** Whether the player's first surroundings in the scene have come. */
  get entered() { return this.#entered && !this.#arrival; }

  /** @returns {Promise<void>} It resolves once they have, or the client has ended. */
  untilEntered() {
    return new Promise((resolve) => this.#awaitingEntry.push(resolve));
  }

  /** @param {Message} message */
  take(message) {
    if (message.type === "welcome" || message.type === "scene_changed") this.#takeScene(message);
    else this.#passOn(() => this.#listeners.onMessage(message));
  }

  /** @param {Uint8Array} bytes */
  takeSnapshot(bytes) {
    const at = this.#now();
    this.#passOn(() => this.#listeners.onSnapshot(bytes, at));
  }

  /**
   * Fetches what is around the player.
   * @param {State} player
   * @param {boolean} physics
   * @returns {boolean} Whether the client has all that the server's step from that state may touch.
   */
  follow(player, physics) {
    if (this.#arrival) return false;
    if (!this.#surroundings) return true;
    if (this.#surroundings.follow(player) && !this.#entered) this.#enter();
    const needsGround = physics && !(player.stance & Stance.ATTACHED);
    const ready = this.#entered && (!needsGround || Boolean(this.scenery?.geometry.loaded(player.position)));
    this.#report(ready);
    return ready;
  }

  /** Forgets the frames of a connection that has ended. */
  disconnect() {
    this.#arrival?.abort.abort();
    this.#arrival = undefined;
  }

  /** Stops fetching for good. What is loaded stays, as the entities do. */
  end() {
    this.#ended = true;
    this.disconnect();
    this.#surroundings?.stopFetching();
    this.#enter();
  }

  /** @param {() => void} deliver */
  #passOn(deliver) {
    if (!this.#arrival) deliver();
    else if (this.#arrival.held.push(deliver) > maxHeldFrames) this.#listeners.onFailure(new AreameshError("level_unavailable", "the scene's geometry takes too long to come"));
  }

  /** @param {Message} message */
  #takeScene(message) {
    // If the player has left a scene before its geometry came, nothing will be drawn or predicted in it.
    if (this.#arrival) this.#arrive(this.#arrival, this.#arrival.message.geometry);
    /** @type {Arrival} */
    const arrival = { message, held: [], abort: new AbortController() };
    if (!message.geometry.digest && !message.geometry.level) return this.#arrive(arrival, message.geometry);
    this.#arrival = arrival;
    this.#waitingSince = this.#now();
    this.#report(false);
    this.#fetchScene(arrival).catch((error) => this.#listeners.onFailure(asError(error, "protocol", "the scene from the gateway")));
  }

  /**
   * Tries until it succeeds, or the arrival is over. It rejects only for files that have come and cannot be read.
   * @param {Arrival} arrival
   */
  async #fetchScene(arrival) {
    const { signal } = arrival.abort;
    /** @type {(digest: string) => Promise<Uint8Array | undefined>} */
    const get = async (digest) => {
      for (let failures = 0; !signal.aborted; failures++) {
        try {
          return await this.#files.get(digest, { signal, failures });
        } catch (error) {
          arrival.error = asError(error, "level_unavailable", `file ${digest}`);
          if (!signal.aborted) this.#noteFailure(arrival.error);
          await this.#files.pause(failures + 1, signal);
        }
      }
    };
    /** @type {SentGeometry} */
    let whole = arrival.message.geometry;
    const geometryFile = whole.digest && (await get(whole.digest));
    if (geometryFile) whole = readGeometry(geometryFile);
    const indexFile = whole.level && (await get(whole.level));
    if (!signal.aborted) this.#arrive(arrival, whole, indexFile ? readIndex(indexFile) : undefined);
  }

  /**
   * Passes a scene on, and then the frames that were held back for it.
   * @param {Arrival} arrival
   * @param {SentGeometry} whole
   * @param {LevelIndex} [index]
   */
  #arrive({ message, held }, whole, index) {
    const geometry = createGeometry(whole);
    this.disconnect();
    this.#surroundings?.end();
    this.#surroundings = undefined;
    this.#entered = false;
    this.scenery = { geometry };
    if (index) {
      const pieces = new Pieces(whole.level ?? "", index, this.#listeners.emit);
      const distance = clamp(this.#distance || message.viewDistance || maxDistance, minDistance, maxDistance);
      this.scenery = { geometry: geometry.withLevel(pieces.collision), level: pieces.level };
      this.#surroundings = new Surroundings(pieces, distance, this.#files, (blocking) => this.#onPiece(blocking));
    } else {
      this.#enter();
    }
    this.#listeners.onMessage(message);
    this.#report(!index);
    for (const deliver of held) {
      // A listener may close the client.
      if (!this.#ended) deliver();
    }
  }

  #enter() {
    this.#entered = true;
    for (const resolve of this.#awaitingEntry.splice(0)) resolve();
  }

  /** @param {AreameshError | undefined} blocking The failure of a piece that the player may be waiting for. */
  #onPiece(blocking) {
    if (blocking) this.#noteFailure(blocking);
    else this.#listeners.onFile();
  }

  /** @param {AreameshError} error */
  #noteFailure(error) {
    this.#report(this.progress.ready);
    if (this.progress.ready || this.#now() - this.#waitingSince < patience) return;
    this.#listeners.onFailure(new AreameshError("level_unavailable", `the scene could not be loaded: ${error.message}`, { cause: error }));
  }

  /** @param {boolean} ready */
  #report(ready) {
    const last = this.progress;
    const { loaded = 0, wanted = 0, error } = this.#arrival ? { error: this.#arrival.error } : (this.#surroundings ?? {});
    if (ready === last.ready && loaded === last.loaded && wanted === last.wanted && error === last.error) return;
    if (last.ready && !ready) this.#waitingSince = this.#now();
    this.progress = { ready, loaded, wanted, error };
    this.#listeners.emit("loading", this.progress);
  }
}
