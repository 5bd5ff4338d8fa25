import { Timeline } from "./interpolation.js";
import { EntitiesInView } from "./inview.js";
import { normalizeInput, packAngle, unpackAngle } from "./motion.js";
import { snapVec } from "./motion/vec.js";
import { Predictor } from "./prediction.js";
import { readSnapshot } from "./snapshot.js";
import { SolidsInView } from "./solids.js";
import { Whereabouts } from "./whereabouts.js";

/** @import { Input, State, Step } from "./motion.js" */
/** @import { Loader } from "./level/loader.js" */
/** @import { NextView } from "./nextview.js" */
/** @import { Snapshot } from "./snapshot.js" */
/** @import { Placements } from "./placements.js" */
/** @import { Emit, Entity, Manifest, Message, Pose, Scene, Stats } from "./types.js" */

/**
 * What outlives a connection.
 * @typedef {object} Shared
 * @property {Map<string, Entity>} entities
 * @property {Placements} placements
 * @property {Loader} loader
 * @property {Stats} stats
 * @property {Emit} emit
 * @property {() => number} now
 * @property {Step} step
 */

/** A copy of the world, from the welcome of a login or a resume on. It does no I/O. */
export class Replica {
  /** @type {Manifest | undefined} */
  manifest;
  /** @type {Predictor | undefined} Set once the player's state in the scene is known. */
  predictor;
  solids = new SolidsInView();
  #sequence = 0;
  // Set from a move until the new gateway's snapshots are ahead of the old one's.
  #catchingUp = false;
  #visit;
  #timeline;
  #inView;
  #shared;

  /**
   * @param {Message} welcome
   * @param {Shared} shared
   */
  constructor(welcome, shared) {
    this.#shared = shared;
    /** @type {string} */
    this.entityId = welcome.entityId;
    this.scene = readScene(welcome, shared.loader);
    this.#visit = welcome.visit;
    this.#timeline = new Timeline(this.scene);
    this.whereabouts = new Whereabouts(shared);
    this.#inView = new EntitiesInView(shared, this.solids, () => this.#timeline);
  }

  /** @param {Message} message */
  apply({ type, ...message }) {
    const { emit } = this.#shared;
    const { area, areaId, entityId } = message;
    switch (type) {
      case "scene_changed":
        return this.#changeScene(message);
      case "manifest":
        return this.#adoptManifest({ types: [], traits: [], records: [], ...message });
      case "area_map":
        return this.whereabouts.adoptMap(message.areas);
      case "area_changed":
        return this.whereabouts.changeArea(areaId, message.physics);
      case "area_offline":
        return emit("areaOffline", { area, areaId });
      case "held":
        return emit("held", { area, reason: message.reason, message: message.message });
      case "entity_enter":
      case "entity_leave":
      case "entity_trait_sync":
      case "entity_record_sync":
        return this.#inView.apply({ type, ...message });
      case "entity_placed":
        return emit("event", { name: type, data: message, entityId });
      case "event":
        return emit("event", { name: message.name, data: message.data, entityId, ...(message.key && { entityType: message.entityType, key: message.key }) });
      case "withheld":
        return emit("withheld", { entityType: message.entityType, key: message.key, reason: message.reason, message: message.message });
      case "broadcast":
        return emit("broadcast", { text: message.text });
    }
  }

  /**
   * @param {Uint8Array} bytes
   * @param {number} now When it came.
   */
  applySnapshot(bytes, now) {
    const snapshot = readSnapshot(bytes);
    this.#inView.countSnapshot();
    if (snapshot.visit !== this.#visit) return;
    // The old gateway has sent this tick already. Its entries count all the same, since later ones build on them.
    this.#catchingUp &&= snapshot.tick <= this.#timeline.tick;
    if (!this.#catchingUp) this.#timeline.observe(snapshot.tick, now);
    this.#inView.readMotion(snapshot, this.scene.tickRate, now);
    if (!this.#catchingUp) this.#applyHeader(snapshot, now);
  }

  /**
   * Goes on from the view of the gateway that the player has moved to. Listeners hear only what differs.
   * @param {NextView} view
   * @param {(message: Message) => void} send
   */
  adopt(view, send) {
    for (const { sequence, input } of this.predictor?.pending ?? []) send(this.#inputFrame(sequence, input));
    this.#inView.adopt(view);
    this.#catchingUp = true;
    // The old gateway's snapshot of that tick will not be read any more.
    if (view.newest && view.newest.snapshot.tick > this.#timeline.tick) {
      this.#timeline.observe(view.newest.snapshot.tick, view.newest.at);
      this.#applyHeader(view.newest.snapshot, view.newest.at);
    }
  }

  /**
   * @param {Snapshot} snapshot
   * @param {number} now
   */
  #applyHeader(snapshot, now) {
    const { emit, stats, loader } = this.#shared;
    const { tick, lastInput, state, arrivals } = snapshot;
    const corrected = this.predictor?.reconcile(snapshot, now) ?? false;
    this.predictor ??= new Predictor(state, this.#shared.now(), this.scene.tickRate, (from, input) => this.#step(from, input), !loader.entered);
    this.#predictWithNewSolids();
    stats.snapshots++;
    stats.corrections += Number(corrected);
    stats.interpolationDelay = this.#timeline.delay;
    this.whereabouts.noteSnapshot(arrivals, now);
    emit("snapshot", { tick, lastInput, state, corrected });
  }

  /**
   * Makes and sends the inputs that are due.
   * @param {(predicted: State) => Input} nextInput
   * @param {boolean} interpolating Whether the player sees others in the past.
   * @param {(message: Message) => void} send
   */
  runTicks(nextInput, interpolating, send) {
    const { predictor } = this;
    const now = this.#shared.now();
    if (!predictor) return;
    this.#predictWithNewSolids();
    const makeInput = () => {
      let input = nextInput(predictor.predicted);
      if (input.fire || input.buttons) input = normalizeInput({ ...input, viewTick: interpolating ? this.#timeline.viewTick(now) : this.#timeline.tick });
      send(this.#inputFrame(++this.#sequence, input));
      this.#shared.stats.inputs++;
      return { sequence: this.#sequence, input };
    };
    predictor.runTicks(now, this.#timeline.jitter, makeInput, (state) => this.#shared.loader.follow(state, this.whereabouts.physics));
  }

  /**
   * @param {number} sequence
   * @param {Input} input
   * @returns {Message}
   */
  #inputFrame(sequence, input) {
    const fields = Object.entries({ ...input, data: input.data && btoa(String.fromCharCode(...input.data)) }).filter(([, value]) => value);
    return { type: "input", sequence, visit: this.#visit, ...Object.fromEntries(fields) };
  }

  /** Has the files around the player fetched. */
  followPlayer() {
    if (this.predictor) this.#shared.loader.follow(this.predictor.predicted, this.whereabouts.physics);
  }

  /**
   * @param {string} id
   * @param {boolean} smooth Predicted or interpolated, rather than as of the newest snapshot.
   * @returns {Pose | undefined}
   */
  pose(id, smooth) {
    const now = this.#shared.now();
    if (id === this.entityId) return smooth ? this.predictor?.shown(now) : this.predictor?.confirmed;
    const trail = this.#inView.trailOf(id);
    return smooth ? trail?.shown(now) : trail?.latest();
  }

  /** Makes every entity leave, as the next connection takes over. */
  retire() {
    this.#inView.clear();
  }

  /** @type {(state: State, input: Input) => State} */
  #step(state, input) {
    const { tickRate, geometry } = this.scene;
    return snapState(this.#shared.step(state, input, tickRate, this.whereabouts.physics ? this.solids.addTo(geometry) : geometry.withoutPhysics()));
  }

  /** The server agrees so far, but it will run the pending inputs against the solids as they are now. */
  #predictWithNewSolids() {
    if (this.solids.changed) this.predictor?.predictAgain(this.#shared.now());
    this.solids.changed = false;
  }

  /** @param {Manifest} manifest */
  #adoptManifest(manifest) {
    this.manifest = manifest;
    this.solids.adopt(manifest);
    this.#inView.placeSolids();
    this.#shared.emit("manifest", manifest);
  }

  /** @param {Record<string, any>} message */
  #changeScene(message) {
    this.scene = readScene(message, this.#shared.loader);
    this.#visit = message.visit;
    this.#timeline = new Timeline(this.scene);
    this.predictor = undefined;
    this.whereabouts = new Whereabouts(this.#shared);
  }
}

/**
 * @param {Record<string, any>} message
 * @param {Loader} loader It has the scene's geometry by the time that it passes the message on.
 * @returns {Scene}
 */
function readScene({ scene, room, tickRate, sendRate, viewDistance }, { scenery }) {
  if (!scenery) throw new Error("the scene has no geometry");
  if (!(tickRate >= 1 && tickRate <= 1000 && sendRate >= 1)) throw new Error("the scene's rates are impossible");
  return { scene, room, tickRate, sendRate, viewDistance, ...scenery };
}

/**
 * Rounds the result of a game's own step as the server does.
 * @param {State} state
 * @returns {State}
 */
function snapState(state) {
  const [yaw, pitch, roll] = [state.yaw, state.pitch, state.roll].map((angle) => unpackAngle(packAngle(angle)));
  const predicted = state.predicted.map((x) => snapVec({ x, y: 0, z: 0 }).x);
  return { ...state, position: snapVec(state.position), velocity: snapVec(state.velocity), yaw, pitch, roll, predicted };
}
