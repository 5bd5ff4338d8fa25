import { AreameshError } from "./errors.js";
import { NextView } from "./nextview.js";

/** @import { Connection, Settings } from "./connection.js" */
/** @import { Message } from "./types.js" */

/**
 * @typedef {object} Host What a mover needs of its session.
 * @property {(offer: Message, settings: Settings) => Connection} open
 * @property {(next: Connection, view: NextView) => void} switchTo
 * @property {(cause: AreameshError) => void} fail Ends the first connection.
 */

/** Holds a second connection while the player moves to another gateway, and says when to switch to it. */
export class Mover {
  /** @type {{connection: Connection, view: NextView} | undefined} */
  #next;
  #handedOver = false;
  /** @type {AreameshError | undefined} Why the last second connection ended. */
  #failure;
  #settings;
  #host;

  /**
   * @param {Settings} settings
   * @param {Host} host
   */
  constructor(settings, host) {
    this.#settings = settings;
    this.#host = host;
  }

  /**
   * Takes a frame of the first connection, and says whether it was about a move.
   * @param {Message} message
   */
  take(message) {
    if (message.type === "move_offer") this.#begin(message);
    else if (message.type === "move_cancelled") this.cancel();
    else if (message.type === "handed_over") this.#handOver();
    else return false;
    return true;
  }

  cancel() {
    this.#next?.connection.drop(new AreameshError("connection_lost", "the move is off"));
    this.#next = undefined;
    this.#failure = undefined;
    this.#handedOver = false;
  }

  /** @param {Message} offer */
  #begin(offer) {
    this.cancel();
    const view = new NextView();
    let connection;
    try {
      connection = this.#host.open(offer, {
        ...this.#settings,
        stats: { ...this.#settings.stats },
        onSnapshot: (bytes) => view.applySnapshot(bytes, this.#settings.clock.now()),
        onMessage: (message) => {
          view.apply(message);
          this.#switchIfReady();
        },
      });
    } catch {
      // A browser refuses some addresses at once. The gateway cancels the move when nobody has come.
      return;
    }
    const next = { connection, view };
    this.#next = next;
    connection.ended.then((cause) => {
      if (this.#next !== next) return;
      this.#next = undefined;
      this.#failure = cause;
      if (this.#handedOver) this.#host.fail(cause);
    });
  }

  #handOver() {
    this.#handedOver = true;
    if (this.#next) this.#switchIfReady();
    else this.#host.fail(this.#failure ?? new AreameshError("connection_lost", "the gateway has handed over to one that the client is not connected to"));
  }

  #switchIfReady() {
    const next = this.#next;
    if (!this.#handedOver || !next?.view.takenOver) return;
    this.#next = undefined;
    this.#handedOver = false;
    this.#host.switchTo(next.connection, next.view);
  }
}
