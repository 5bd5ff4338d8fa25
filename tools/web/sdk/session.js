import { Connection, platformWebSocket } from "./connection.js";
import { asError } from "./errors.js";
import { requestTicket } from "./login.js";
import { Mover } from "./mover.js";
import { waitInQueue } from "./queue.js";

/** @import { Settings } from "./connection.js" */
/** @import { AreameshError } from "./errors.js" */
/** @import { NextView } from "./nextview.js" */
/** @import { Ticket } from "./login.js" */
/** @import { Options, QueuePlace } from "./types.js" */

// After any other code, the server has said that this login is over.
const resumable = ["connection_lost", "unreachable", "restarting", "too_slow", "unavailable", "rate_limited", "world_full"];
const longestWait = 30_000;

/** One login: a connection after another, until one cannot be resumed. */
export class Session {
  /** @type {Ticket | undefined} */
  ticket;
  /** @type {string | undefined} */
  guestKey;
  /** @type {QueuePlace | undefined} Set while the login waits in the queue. */
  queue;
  /** @type {(place: QueuePlace) => boolean} Tells the game of a place, and says whether it was listening. */
  onQueue = () => false;
  /** @type {Connection | undefined} */
  connection;
  /** @type {Mover | undefined} */
  mover;
  /** @type {(view: NextView) => void} Hears that `connection` now leads to another gateway. */
  onMove = () => {};
  #played = false;
  #tries = 0;
  #abort = new AbortController();
  /** @type {AreameshError | undefined} */
  #stopped;
  #options;
  #settings;

  /**
   * @param {Options} options
   * @param {Settings} settings
   */
  constructor(options, settings) {
    this.#options = options;
    this.#settings = settings;
  }

  /**
   * @param {(cause: AreameshError) => void} onBreak Hears of each failure after which it tries again.
   * @returns {Promise<AreameshError>} Why it is over.
   */
  async run(onBreak) {
    const { tries = 6, base = 500 } = this.#options.reconnect ?? {};
    while (!this.#stopped) {
      const cause = await this.#connect().catch((error) => asError(error, "connection_lost", "the gateway"));
      if (this.#stopped || !this.#played || !resumable.includes(cause.code) || this.#tries >= tries) return this.#stopped ?? cause;
      this.#abort = new AbortController();
      onBreak(cause);
      const backoff = Math.min(base * 2 ** (this.#tries - 1), longestWait);
      if (this.#tries++ > 0 && !this.#stopped) await this.#wait(Math.max(backoff, cause.retryAfter ?? 0));
    }
    return this.#stopped;
  }

  /** Notes that the player is in the world, so that a break is worth a full round of tries. */
  playing() {
    this.#played = true;
    this.#tries = 0;
  }

  /** @param {AreameshError} cause */
  async stop(cause) {
    this.#stopped ??= cause;
    this.#abort.abort();
    await this.connection?.logOut(cause);
  }

  async #connect() {
    const Socket = this.#options.WebSocket ?? (await platformWebSocket());
    const ticket = this.ticket ? await this.#request(this.ticket.resumeToken) : await this.#logIn();
    this.ticket = ticket;
    this.guestKey ??= ticket.guestKey;
    if (this.#stopped) return this.#stopped;
    this.connection = new Connection(new Socket(ticket.websocketUrl), ticket.token, this.#settings);
    this.mover = new Mover(this.#settings, {
      open: (offer, settings) => new Connection(new Socket(offer.websocketUrl), offer.token, settings),
      switchTo: (next, view) => this.#switchTo(next, view),
      fail: (cause) => this.connection?.drop(cause),
    });
    return this.#untilLost(this.connection);
  }

  /**
   * @param {Connection} next
   * @param {NextView} view
   */
  #switchTo(next, view) {
    if (this.connection) next.replace(this.connection);
    this.connection = next;
    this.onMove(view);
  }

  /**
   * Waits for the end of a connection, and of each that a move puts in its place.
   * @param {Connection} connection
   */
  async #untilLost(connection) {
    let cause = await connection.ended;
    while (this.connection && this.connection !== connection) {
      connection = this.connection;
      cause = await connection.ended;
    }
    this.mover?.cancel();
    return cause;
  }

  /** @param {string} [resumeToken] */
  #request(resumeToken) {
    const options = { ...this.#options, guestKey: this.guestKey ?? this.#options.guestKey };
    return requestTicket(options, resumeToken, this.#settings.clock.timers, this.#abort);
  }

  async #logIn() {
    try {
      return await waitInQueue({
        now: this.#settings.clock.now,
        logIn: () => this.#request(),
        show: ({ queue, guestKey }) => {
          this.guestKey ??= guestKey;
          this.queue = queue;
          return this.onQueue(queue);
        },
        wait: async (ms) => {
          // A request that took too long has used the last one up.
          this.#abort = new AbortController();
          if (!this.#stopped) await this.#wait(ms);
          if (this.#stopped) throw this.#stopped;
        },
      });
    } finally {
      this.queue = undefined;
    }
  }

  /** @param {number} ms */
  async #wait(ms) {
    const { timers } = this.#settings.clock;
    let timer;
    await new Promise((resolve) => {
      timer = timers.setTimeout(() => resolve(undefined), ms);
      this.#abort.signal.addEventListener("abort", resolve);
    });
    timers.clearTimeout(timer);
  }
}
