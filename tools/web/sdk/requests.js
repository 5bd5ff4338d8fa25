import { byteLength } from "./connection.js";
import { AreameshError, asError } from "./errors.js";

/** @import { Clock, Message } from "./types.js" */

const maxWaiting = 1024;
const maxIdBytes = 64;
const maxMessageBytes = 16 * 1024;
const rememberedIds = 128;
const roomChanges = ["room_enter", "room_leave"];

/**
 * @typedef {object} Request
 * @property {string} id
 * @property {string} type
 * @property {string} text
 * @property {boolean} sent On the present connection.
 * @property {number} sentAs The count of sendings at this id's first, or 0.
 * @property {unknown} timer
 * @property {(response: Message) => void} resolve
 * @property {(error: AreameshError) => void} reject
 * @property {(outcome: Message | AreameshError) => void} [onOutcome]
 */

/**
 * @param {unknown} message
 * @returns {string}
 */
export function encodeRequest(message) {
  let text;
  try {
    text = JSON.stringify(message);
  } catch (error) {
    throw asError(error, "invalid", "a request must be JSON");
  }
  if (byteLength(text) > maxMessageBytes) throw new AreameshError("too_large", `a request is at most ${maxMessageBytes} bytes`);
  return text;
}

/**
 * Keeps a little under a gateway's limits, since a bad link bunches messages up.
 * @type {(rate: number, burst: number) => {rate: number, burst: number}}
 */
const pacing = (rate, burst) => ({ rate: rate * 0.97, burst: Math.max(1, Math.min(burst, rememberedIds) / 2) });

/** Keeps each request until it is answered, across connections. */
export class Requests {
  /** @type {Map<string, Request>} In order of sending. */
  #waiting = new Map();
  /** @type {Map<string, Pick<Request, "sentAs" | "text">>} Requests that timed out, oldest first. */
  #timedOut = new Map();
  #prefix = Array.from(crypto.getRandomValues(new Uint32Array(2)), (n) => n.toString(36)).join("");
  #lastId = 0;
  #sendings = 0;
  #inFlight = 0;
  /** @type {{send: (text: string) => void, rate: number, burst: number, allowance: number, at: number} | undefined} */
  #link;
  /** @type {AreameshError | undefined} */
  #failure;
  #clock;
  #timeout;

  /**
   * @param {Clock} clock
   * @param {number} timeout
   */
  constructor(clock, timeout) {
    this.#clock = clock;
    this.#timeout = timeout;
  }

  nextId() {
    return `${this.#prefix}-${(++this.#lastId).toString(36)}`;
  }

  /**
   * Throws at once if the request cannot be made.
   * @param {Message} message
   * @param {string} [id]
   * @param {Request["onOutcome"]} [onOutcome] Keeps the request past its timeout, and hears how it ends.
   * @returns {Promise<Message>}
   */
  send(message, id = this.nextId(), onOutcome) {
    if (this.#failure) throw this.#failure;
    if (typeof id !== "string" || !id || byteLength(id) > maxIdBytes) throw new AreameshError("invalid", `a request's id is 1 to ${maxIdBytes} bytes`);
    if (this.#waiting.has(id)) throw new AreameshError("invalid", `request ${id} is waiting already`);
    if (this.#waiting.size === maxWaiting) throw new AreameshError("busy", `${maxWaiting} requests are waiting already`);
    const text = encodeRequest({ ...message, requestId: id });
    const earlier = this.#timedOut.get(id);
    // The earlier request's answer may still come, and would be taken for this one's.
    if (earlier && earlier.text !== text) throw new AreameshError("id_reused", `another request had the id ${id}, so this one was not sent`);
    return new Promise((resolve, reject) => {
      const timer = this.#clock.timers.setTimeout(() => this.#expire(id), this.#timeout);
      this.#waiting.set(id, { id, type: message.type, text, sent: false, sentAs: earlier?.sentAs ?? 0, timer, resolve, reject, onOutcome });
      this.pump();
    });
  }

  /**
   * Sends all that is unanswered on a new connection.
   * @param {(text: string) => void} send
   * @param {number} rate
   * @param {number} burst
   */
  attach(send, rate, burst) {
    this.#link = { send, ...pacing(rate, burst), allowance: burst, at: this.#clock.now() };
    this.pump();
  }

  /**
   * Sends all that is unanswered to the gateway that the player has moved to. That one has taken over what is left of the allowance.
   * @param {number} rate
   * @param {number} burst
   */
  sendAgain(rate, burst) {
    const link = this.#link;
    if (!link) return;
    this.detach();
    this.#link = { ...link, ...pacing(rate, burst) };
    this.pump();
  }

  detach() {
    this.#link = undefined;
    this.#inFlight = 0;
    for (const request of this.#waiting.values()) request.sent = false;
  }

  /** Sends as much as the limits allow by now. */
  pump() {
    const link = this.#link;
    if (!link || this.#inFlight === this.#waiting.size) return;
    const now = this.#clock.now();
    link.allowance = Math.min(link.burst, link.allowance + ((now - link.at) / 1000) * link.rate);
    link.at = now;
    let changingRoom = false;
    for (const request of this.#waiting.values()) {
      if (this.#inFlight >= link.burst || link.allowance < 1) return;
      changingRoom ||= roomChanges.includes(request.type);
      if (request.sent) continue;
      // Its place is in this room, and the server would apply it in the next.
      if (changingRoom && request.type === "entity_place") return;
      if (request.sentAs && this.#sendings - request.sentAs >= rememberedIds) {
        this.finish(request.id, new AreameshError("answer_expired", "the request may have taken effect, and is too old to repeat safely"));
        continue;
      }
      request.sent = true;
      request.sentAs ||= ++this.#sendings;
      this.#inFlight++;
      link.allowance--;
      link.send(request.text);
    }
  }

  /** @param {Message} response */
  answer(response) {
    const { requestId, success, error, message } = response;
    this.finish(requestId, success ? response : new AreameshError(error, message, { requestId }));
  }

  /**
   * @param {string} id
   * @param {Message | AreameshError} outcome
   */
  finish(id, outcome) {
    const request = this.#waiting.get(id);
    if (!request) return;
    this.#waiting.delete(id);
    this.#clock.timers.clearTimeout(request.timer);
    if (request.sent) this.#inFlight--;
    request.onOutcome?.(outcome);
    if (outcome instanceof AreameshError) request.reject(outcome);
    else request.resolve(outcome);
  }

  /** @param {AreameshError} cause */
  fail(cause) {
    this.#failure = cause;
    this.detach();
    for (const id of this.#waiting.keys()) this.finish(id, cause);
  }

  /** @param {string} id */
  #expire(id) {
    const request = this.#waiting.get(id);
    if (!request) return;
    const error = new AreameshError("timeout", `no answer within ${this.#timeout / 1000} s`, { requestId: id });
    if (request.onOutcome) return request.reject(error);
    if (request.sentAs) this.#timedOut.set(id, { sentAs: request.sentAs, text: request.text });
    if (this.#timedOut.size > 4 * maxWaiting) this.#timedOut.delete(this.#timedOut.keys().next().value ?? id);
    this.finish(id, error);
  }
}
