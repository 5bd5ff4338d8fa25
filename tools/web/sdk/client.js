import { Batcher } from "./batcher.js";
import { Controls } from "./controls.js";
import { Emitter } from "./emitter.js";
import { AreameshError } from "./errors.js";
import { Loader } from "./level/loader.js";
import { step } from "./motion.js";
import { Placements } from "./placements.js";
import { Replica } from "./replica.js";
import { Requests } from "./requests.js";
import { Session } from "./session.js";

/** @import { BatcherOptions } from "./batcher.js" */
/** @import { NextView } from "./nextview.js" */
/** @import { ConnectionState, Emit, Entity, Events, Input, Message, Options, Pose, Room, Solid, Stats, Timers } from "./types.js" */

const maxAddedDelay = 2000;
// Ticks are looked for at least this often, in ms, even while there are none.
const idleInterval = 50;

/** @type {Timers} */
const platformTimers = { setTimeout: (call, ms) => setTimeout(call, ms), clearTimeout: (timer) => clearTimeout(timer) };

/**
 * Logs in, and resolves once the player can move.
 * @param {Options} options
 */
export async function connect(options) {
  return new Client(options).connect();
}

/** A player in a world. */
export class Client {
  /** @type {Map<string, Entity>} */
  #entities = new Map();
  /** @type {Emitter<Events>} */
  #events = new Emitter();
  /** @type {ConnectionState} */
  #state = "connecting";
  /** @type {AreameshError | undefined} */
  #error;
  /** @type {Stats} */
  #stats = { rtt: 0, interpolationDelay: 0, bytesUpPerSecond: 0, bytesDownPerSecond: 0, snapshots: 0, inputs: 0, corrections: 0, handoffs: 0, resumes: 0, moves: 0 };
  /** @type {Replica | undefined} It outlasts its connection until the next one's welcome. */
  #replica;
  #online = false;
  #room = "";
  #addedDelay = 0;
  /** @type {Promise<this> | undefined} */
  #connecting;
  /** @type {unknown} */
  #timer;
  #options;
  #clock;
  #shared;
  #requests;
  #controls;
  #loader;
  #session;

  /** @param {Options} options */
  constructor(options) {
    if (!/^https?:\/\//.test(options?.url)) throw new AreameshError("invalid", "url must be the session service's, such as http://127.0.0.1:27022");
    const { now = () => performance.now(), timers = platformTimers } = options;
    /** @type {Emit} */
    const emit = (name, argument) => this.#events.emit(name, argument);
    /** Whether the player's own pose runs ahead of the server. */
    this.prediction = options.prediction ?? true;
    /** Whether others' poses are blended between snapshots. */
    this.interpolation = options.interpolation ?? true;
    this.addedDelay = options.addedDelay ?? 0;
    this.#options = options;
    this.#clock = { now, timers };
    this.#requests = new Requests(this.#clock, options.requestTimeout ?? 10_000);
    this.#controls = new Controls(options.input, now);
    const placements = new Placements(this.#entities, this.#requests, emit, now);
    this.#loader = new Loader(options, this.#clock, {
      emit,
      onMessage: (message) => this.#onMessage(message),
      onSnapshot: (bytes, at) => this.#onSnapshot(bytes, at),
      onFile: () => this.#progress(),
      onFailure: (cause) => this.#stop(cause),
    });
    this.#shared = { entities: this.#entities, placements, loader: this.#loader, stats: this.#stats, emit, now, step: options.step ?? step };
    this.#session = new Session(options, {
      clock: this.#clock,
      stats: this.#stats,
      silence: options.reconnect?.silence ?? 3000,
      addedDelay: () => this.#addedDelay,
      onMessage: (message) => this.#loader.take(message),
      onSnapshot: (bytes) => this.#loader.takeSnapshot(bytes),
    });
    this.#session.onMove = (view) => this.#switchTo(view);
    this.#session.onQueue = (place) => {
      emit("queue", place);
      return this.#events.has("queue");
    };
  }

  get state() { return this.#state; }
  /** Why the client is reconnecting or closed. */
  get error() { return this.#error; }
  /** The login's place, while it waits in the world's queue. */
  get queue() { return this.#session.queue; }
  get playerId() { return this.#session.ticket?.playerId ?? ""; }
  get accountId() { return this.#session.ticket?.accountId ?? ""; }
  get entityId() { return this.#replica?.entityId ?? ""; }
  get guestKey() { return this.#session.guestKey; }
  get self() { return this.#entities.get(this.entityId); }
  /** @returns {ReadonlyMap<string, Entity>} */
  get entities() { return this.#entities; }
  get scene() { return this.#replica?.scene; }
  get areas() { return this.#replica?.whereabouts.areas ?? []; }
  get area() { return this.#replica?.whereabouts.area; }
  get manifest() { return this.#replica?.manifest; }
  /** How much of the scene's level has come. */
  get loading() { return this.#loader.progress; }
  /** @returns {Readonly<Stats>} */
  get stats() { return this.#stats; }
  /** Extra round trip in ms, to try a slow link. */
  get addedDelay() { return this.#addedDelay; }

  set addedDelay(ms) {
    if (typeof ms !== "number" || !(ms >= 0 && ms <= maxAddedDelay)) throw new AreameshError("invalid", `addedDelay is from 0 to ${maxAddedDelay} ms`);
    this.#addedDelay = ms;
  }

  /**
   * Adds a listener, and returns a function that removes it.
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {(argument: Events[Name]) => void} listener
   */
  on(name, listener) {
    return this.#events.on(name, listener);
  }

  /**
   * Logs in, and resolves once the player can move.
   * @returns {Promise<this>}
   */
  connect() {
    return (this.#connecting ??= new Promise((resolve, reject) => {
      this.on("state", ({ state }) => state === "connected" && resolve(this));
      this.#session.run((cause) => this.#goOffline("reconnecting", cause)).then((cause) => {
        this.#finish(cause);
        reject(cause);
      });
    }));
  }

  /** Logs the player out. While reconnecting it can only leave the entity to run out its grace. */
  async close() {
    await this.#stop(new AreameshError("closed", "the client was closed"));
  }

  /**
   * Sets what the player does on every tick. What it leaves out is zero.
   * @param {Input} input
   */
  setInput(input) {
    this.#controls.set(input);
  }

  /**
   * A keyed entity that the player watches, if it is in view. An empty one is not.
   * @param {string} entityType
   * @param {string} key
   * @returns {Entity | undefined}
   */
  watched(entityType, key) {
    return key ? [...this.#entities.values()].find((entity) => entity.key === key && entity.type === entityType) : undefined;
  }

  /**
   * Where to draw an entity now, if it has a place.
   * @param {Entity} entity
   * @returns {Pose | undefined}
   */
  pose(entity) {
    const smooth = entity.id === this.entityId ? this.prediction : this.interpolation;
    return this.#shared.placements.pose(entity) ?? this.#replica?.pose(entity.id, smooth);
  }

  /**
   * Where an entity is as of the newest snapshot.
   * @param {Entity} entity
   * @returns {Pose | undefined}
   */
  serverPose(entity) {
    return this.#replica?.pose(entity.id, false);
  }

  /**
   * The box with which an entity blocks walking, if its type is solid.
   * @param {Entity} entity
   * @returns {Solid | undefined}
   */
  solid(entity) {
    return this.#replica?.solids.get(entity.id);
  }

  /**
   * Sends the game a request by name.
   * @template [Answer=any]
   * @param {string} name
   * @param {unknown} [data]
   * @param {{entityId?: string, requestId?: string}} [options] The entity that handles it; the id of a request to repeat.
   * @returns {Promise<Answer>}
   */
  async rpc(name, data = {}, { entityId, requestId } = {}) {
    return (await this.#requests.send({ type: "rpc", name, data, entityId }, requestId)).data;
  }

  /**
   * Places an entity, which shows at once as pending.
   * @param {string} entityType
   * @param {{x: number, z: number, y?: number, yaw?: number}} place
   * @returns {Promise<string>} Its id.
   */
  async place(entityType, { x, y, z, yaw }) {
    if (![x, y ?? 0, z, yaw ?? 0].every(Number.isFinite)) throw new AreameshError("invalid", "a place is finite numbers x and z, and optionally y and yaw");
    if (!this.scene) throw this.#error ?? new AreameshError("invalid", "the client has not connected yet");
    // Among triangles the land may be far below, and the floor that the player is on is the better guess.
    const floor = this.scene.level?.triangles ? this.#replica?.predictor?.predicted.position.y : undefined;
    const shownAt = { x, y: y ?? floor ?? this.scene.geometry.groundHeight(x, z), z };
    return (await this.#shared.placements.place({ type: "entity_place", entityType, x, y, z, yaw }, this.playerId, shownAt)).entityId;
  }

  /** @param {string} entityId */
  async remove(entityId) {
    await this.#requests.send({ type: "entity_remove", entityId });
  }

  /**
   * Writes a trait of an entity that the player owns.
   * @param {string} entityId
   * @param {string} name
   * @param {unknown} value
   */
  async setTrait(entityId, name, value) {
    await this.#requests.send({ type: "entity_trait_update", entityId, traitName: name, traitData: value });
  }

  /** @param {BatcherOptions} [options] */
  batcher(options = {}) {
    return new Batcher(this, this.#clock.timers, options);
  }

  /**
   * A clone scene alone means a new room of it, or the player's own if it is a kept single_clone.
   * `key` names a room of a kept multi_clone scene, which is made if there is none.
   * @param {{scene?: string, room?: string, key?: string, anyRoom?: boolean, byInvitation?: boolean}} destination
   * @returns {Promise<string>} The room's id.
   */
  async enterRoom({ scene, room, key, anyRoom, byInvitation }) {
    return (await this.#requests.send({ type: "room_enter", scene, room, key, anyRoom, byInvitation })).room;
  }

  /** @returns {Promise<string>} The id of the room that the player is back in. */
  async leaveRoom() {
    return (await this.#requests.send({ type: "room_leave" })).room;
  }

  /**
   * @param {string} scene
   * @returns {Promise<Room[]>} Its open rooms, fullest first.
   */
  async listRooms(scene) {
    return (await this.#requests.send({ type: "room_list", scene })).data ?? [];
  }

  /**
   * Acts as the owner of the room that the player is in.
   * @param {"invite" | "expel" | "close"} action
   * @param {string} [playerId]
   */
  async roomAction(action, playerId) {
    await this.#requests.send({ type: "room_action", action, playerId });
  }

  /** Ends the time in which the player cannot be hit, as soon as the client has their surroundings. */
  async sceneLoaded() {
    const room = this.#room;
    if (!this.#loader.entered) await this.#loader.untilEntered();
    await this.#requests.send({ type: "scene_loaded", room });
  }

  /** @param {Message} message */
  #onMessage(message) {
    if (this.#session.mover?.take(message)) return;
    if (message.type === "welcome") this.#welcome(message);
    else if (message.type === "response") this.#requests.answer(message);
    else this.#replica?.apply(message);
    if (message.type === "scene_changed") this.#enterScene();
    this.#progress();
  }

  /**
   * @param {Uint8Array} bytes
   * @param {number} at
   */
  #onSnapshot(bytes, at) {
    if (!this.#online) throw new Error("a snapshot came before the welcome");
    this.#replica?.applySnapshot(bytes, at);
    this.#shared.placements.expire();
    this.#progress();
  }

  /** @param {Message} welcome */
  #welcome(welcome) {
    this.#online = true;
    this.#replica?.retire();
    this.#replica = new Replica(welcome, this.#shared);
    this.#enterScene();
    this.#requests.attach((text) => this.#session.connection?.send(text), welcome.requestRate, welcome.requestBurst);
    this.#tick();
  }

  /**
   * Goes on through another gateway, and sends it what the last one has not acknowledged.
   * @param {NextView} view
   */
  #switchTo(view) {
    this.#stats.moves++;
    this.#replica?.adopt(view, (message) => this.#session.connection?.send(message));
    this.#requests.sendAgain(view.welcome?.requestRate, view.welcome?.requestBurst);
  }

  #enterScene() {
    const { scene } = this;
    if (!scene) return;
    if (scene.room !== this.#room) this.#shared.placements.leaveRoom();
    this.#room = scene.room;
    this.#events.emit("scene", scene);
    if (!this.#options.loadsScenes) this.sceneLoaded().catch(() => {});
  }

  /** Runs on every frame rather than on a timer, which a hidden tab would hold up. */
  #progress() {
    this.#requests.pump();
    if (!this.#online) return;
    this.#replica?.followPlayer();
    if (this.#state === "connected" || !this.self || !this.#replica?.predictor || !this.#loader.entered) return;
    if (this.#state === "reconnecting") this.#stats.resumes++;
    this.#session.playing();
    this.#setState("connected");
  }

  #tick() {
    const { now, timers } = this.#clock;
    this.#replica?.runTicks((predicted) => this.#controls.next(predicted), this.interpolation, (message) => this.#session.connection?.send(message));
    const wait = (this.#replica?.predictor?.tickAt ?? Infinity) - now();
    timers.clearTimeout(this.#timer);
    if (this.#online) this.#timer = timers.setTimeout(() => this.#tick(), Math.ceil(Math.min(wait, idleInterval)));
  }

  /** @param {AreameshError} cause */
  async #stop(cause) {
    const stopping = this.#session.stop(cause);
    this.#finish(cause);
    await stopping;
  }

  /** @param {AreameshError} cause */
  #finish(cause) {
    if (this.#state === "closed") return;
    this.#goOffline("closed", cause);
    this.#requests.fail(cause);
    this.#loader.end();
  }

  /**
   * @param {ConnectionState} state
   * @param {AreameshError} cause
   */
  #goOffline(state, cause) {
    this.#online = false;
    this.#clock.timers.clearTimeout(this.#timer);
    this.#requests.detach();
    this.#loader.disconnect();
    this.#setState(state, cause);
  }

  /**
   * @param {ConnectionState} state
   * @param {AreameshError} [error]
   */
  #setState(state, error) {
    this.#error = error;
    if (state === this.#state) return;
    this.#state = state;
    this.#events.emit("state", { state, error });
  }
}
