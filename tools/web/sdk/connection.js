import { DelayLine } from "./delay.js";
import { AreameshError, asError } from "./errors.js";

/** @import { Clock, Message, Options, Stats } from "./types.js" */

const logoutStatus = 1000;
const resumeStatus = 4000;
const checkInterval = 500;
const openTimeout = 10_000;
// The gateway itself gives up on finding the player an area after 20 s.
const welcomeTimeout = 25_000;
const logoutTimeout = 2000;
const encoder = new TextEncoder();

/** @param {string} text */
export const byteLength = (text) => encoder.encode(text).length;

/** @returns {Promise<NonNullable<Options["WebSocket"]>>} */
export async function platformWebSocket() {
  // The name is a variable so that bundlers for browsers do not look for the package.
  const library = "ws";
  try {
    return globalThis.WebSocket ?? (await import(/* webpackIgnore: true */ /* @vite-ignore */ library)).default;
  } catch (error) {
    throw asError(error, "invalid", 'there is no WebSocket here; install "ws"');
  }
}

/**
 * @typedef {object} Settings
 * @property {Clock} clock
 * @property {Stats} stats
 * @property {number} silence
 * @property {() => number} addedDelay
 * @property {(message: Message) => void} onMessage
 * @property {(bytes: Uint8Array) => void} onSnapshot
 */

/** One WebSocket to a gateway, from hello to its end. */
export class Connection {
  #socket;
  #settings;
  #up;
  #down;
  #over = false;
  /** @type {(cause: AreameshError) => void} */
  #resolveEnded = () => {};
  #patience = openTimeout;
  #welcomed = false;
  #heardAt;
  #suspected = false;
  #meter;
  /** @type {unknown} */
  #timer;

  /**
   * @param {WebSocket} socket
   * @param {string} token
   * @param {Settings} settings
   */
  constructor(socket, token, settings) {
    const { clock, addedDelay } = settings;
    const oneWay = () => addedDelay() / 2;
    /** @type {Promise<AreameshError>} */
    this.ended = new Promise((resolve) => (this.#resolveEnded = resolve));
    this.#socket = socket;
    this.#settings = settings;
    this.#heardAt = clock.now();
    this.#meter = { since: clock.now(), up: 0, down: 0 };
    this.#up = new DelayLine(clock, oneWay, (/** @type {string} */ text) => socket.send(text));
    this.#down = new DelayLine(clock, oneWay, (/** @type {string | ArrayBuffer} */ frame) => this.#deliver(frame));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.#patience = welcomeTimeout;
      this.send({ type: "hello", token, lowestVersion: 1, highestVersion: 2, snapshots: "binary", keepWatched: true, canMove: true });
    };
    socket.onmessage = ({ data }) => this.#receive(data);
    socket.onerror = () => this.#lose("the connection to the gateway failed");
    socket.onclose = () => this.#lose("the connection to the gateway ended");
    this.#timer = clock.timers.setTimeout(() => this.#check(), checkInterval);
  }

  /** @param {Message | string} message */
  send(message) {
    if (this.#over) return;
    const text = typeof message === "string" ? message : JSON.stringify(message);
    this.#meter.up += byteLength(text);
    this.#up.push(text);
  }

  /**
   * Takes the place of the connection that the player has moved from, with its listeners and figures.
   * @param {Connection} old
   */
  replace(old) {
    [this.#settings, old.#settings] = [old.#settings, this.#settings];
    old.drop(new AreameshError("connection_lost", "the player has moved to another gateway"));
    this.send({ type: "switched" });
  }

  /** @param {AreameshError} cause */
  async logOut(cause) {
    if (this.#over) return;
    const { timers } = this.#settings.clock;
    this.#up.release(0);
    let timer;
    await new Promise((resolve) => {
      this.#socket.onclose = resolve;
      timer = timers.setTimeout(() => resolve(undefined), logoutTimeout);
      this.#end(cause, logoutStatus);
    });
    timers.clearTimeout(timer);
    this.#terminate();
  }

  /** @param {string | ArrayBuffer} frame */
  #receive(frame) {
    if (this.#over) return;
    this.#heardAt = this.#settings.clock.now();
    this.#suspected = false;
    this.#meter.down += typeof frame === "string" ? byteLength(frame) : frame.byteLength;
    // A hidden tab still gets frames, though its timers hardly run.
    this.#up.release();
    this.#down.push(frame);
  }

  /** @param {string | ArrayBuffer} frame */
  #deliver(frame) {
    try {
      if (typeof frame === "string") this.#dispatch(JSON.parse(frame));
      else this.#settings.onSnapshot(new Uint8Array(frame));
    } catch (error) {
      this.drop(asError(error, "protocol", "a message from the gateway"));
    }
  }

  /** @param {Message} message */
  #dispatch(message) {
    const { clock, stats, silence, onMessage } = this.#settings;
    if (message.type === "disconnect") {
      this.drop(new AreameshError(message.reason, message.message));
    } else if (message.type === "pong") {
      const sample = clock.now() - message.data;
      stats.rtt = stats.rtt ? (stats.rtt + sample) / 2 : sample;
    } else {
      if (message.type === "welcome") [this.#welcomed, this.#patience] = [true, silence];
      onMessage(message);
    }
  }

  #check() {
    const { clock, stats } = this.#settings;
    const now = clock.now();
    // It takes two checks in a row: at the first, this client may be the one that was held up, with frames waiting.
    if (this.#suspected) return this.#lose("the gateway fell silent");
    this.#suspected = now - this.#heardAt > this.#patience;
    if (this.#welcomed) this.send({ type: "ping", data: now });
    const seconds = (now - this.#meter.since) / 1000;
    if (seconds > 0.9) {
      stats.bytesUpPerSecond = this.#meter.up / seconds;
      stats.bytesDownPerSecond = this.#meter.down / seconds;
      this.#meter = { since: now, up: 0, down: 0 };
    }
    this.#timer = clock.timers.setTimeout(() => this.#check(), checkInterval);
  }

  /** @param {string} message */
  #lose(message) {
    // What is held back may say why.
    this.#down.release(0);
    this.drop(new AreameshError("connection_lost", message));
  }

  /**
   * Ends the connection, and leaves the player in the world.
   * @param {AreameshError} cause
   */
  drop(cause) {
    if (this.#over) return;
    this.#end(cause, resumeStatus);
    this.#terminate();
  }

  /** With "ws", a close that the peer never answers would keep the process alive for 30 s. */
  #terminate() {
    /** @type {{terminate?: () => void}} */ (this.#socket).terminate?.();
  }

  /**
   * @param {AreameshError} cause
   * @param {number} status
   */
  #end(cause, status) {
    const { clock, stats } = this.#settings;
    this.#over = true;
    clock.timers.clearTimeout(this.#timer);
    this.#up.clear();
    this.#down.clear();
    stats.bytesUpPerSecond = stats.bytesDownPerSecond = 0;
    this.#socket.close(status);
    this.#resolveEnded(cause);
  }
}
