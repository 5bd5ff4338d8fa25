import { Timeline, Trail } from "./interpolation.js";
import { normalizeInput, packAngle, unpackAngle } from "./motion.js";
import { snapVec } from "./motion/vec.js";
import { changeRows, differences, trackOnEntering } from "./nextview.js";
import { createEntity } from "./placements.js";
import { Predictor } from "./prediction.js";
import { Tracks, readSnapshot } from "./snapshot.js";
import { SolidsInView } from "./solids.js";

/** @import { Input, State, Step } from "./motion.js" */
/** @import { Loader } from "./level/loader.js" */
/** @import { NextView } from "./nextview.js" */
/** @import { Snapshot, Track } from "./snapshot.js" */
/** @import { Placements } from "./placements.js" */
/** @import { Area, Emit, Entity, Manifest, Message, Pose, Scene, Stats } from "./types.js" */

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

/** @typedef {{entity: Entity, slot: number, track?: Track, trail?: Trail}} Seen An entity in view. `track` is its newest. */

// A change of area and its first snapshot belong together if they come within this many ms.
const handoffWindow = 1000;

/** A copy of the world, from the welcome of a login or a resume on. It does no I/O. */
export class Replica {
  /** @type {Area[]} */
  areas = [];
  /** @type {Area | undefined} */
  area;
  /** @type {Manifest | undefined} */
  manifest;
  /** @type {Predictor | undefined} Set once the player's state in the scene is known. */
  predictor;
  solids = new SolidsInView();
  /** @type {Map<string, Seen>} */
  #seen = new Map();
  /** @type {Map<number, Seen>} */
  #slots = new Map();
  #tracks = new Tracks();
  #packets = 0;
  #sequence = 0;
  // Set from a move until the new gateway's snapshots are ahead of the old one's.
  #catchingUp = false;
  #visit;
  #timeline;
  #areaId = "";
  #physics = true;
  /** @type {{at: number, arrivals: number} | undefined} */
  #lastSnapshot;
  /** @type {{from?: Area, arrival?: {at: number, gap: number}}} The halves of a handoff, which come in either order. */
  #handoff = {};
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
        emit("areas", (this.areas = message.areas));
        return this.#locate(false);
      case "area_changed":
        [this.#areaId, this.#physics] = [areaId, message.physics];
        return this.#locate(true);
      case "area_offline":
        return emit("areaOffline", { area, areaId });
      case "held":
        return emit("held", { area, reason: message.reason, message: message.message });
      case "entity_enter":
        return this.#enter({ type, ...message });
      case "entity_leave":
        return this.#leave(entityId);
      case "entity_trait_sync": {
        const { entity } = this.#inView(entityId);
        entity.traits[message.traitName] = message.traitData;
        return emit("trait", { entity, name: message.traitName, value: message.traitData });
      }
      case "entity_record_sync":
        return this.#syncRecord(message);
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
    this.#packets++;
    if (snapshot.visit !== this.#visit) return;
    // The old gateway has sent this tick already. Its entries count all the same, since later ones build on them.
    this.#catchingUp &&= snapshot.tick <= this.#timeline.tick;
    if (!this.#catchingUp) this.#timeline.observe(snapshot.tick, now);
    this.#tracks.read(snapshot.entries, this.#packets, snapshot.tick, this.scene.tickRate, (slot, track) => this.#follow(this.#slots.get(slot), track, now));
    if (!this.#catchingUp) this.#applyHeader(snapshot, now);
  }

  /**
   * Goes on from the view of the gateway that the player has moved to. Listeners hear only what differs.
   * @param {NextView} view
   * @param {(message: Message) => void} send
   */
  adopt(view, send) {
    for (const { sequence, input } of this.predictor?.pending ?? []) send(this.#inputFrame(sequence, input));
    for (const [id, { entity }] of [...this.#seen]) {
      const enter = view.entities.get(id)?.enter;
      if (!enter || (enter.ownerId ?? "") !== entity.ownerId) this.#leave(id);
    }
    this.#tracks = view.tracks;
    this.#packets = view.packets;
    this.#slots.clear();
    for (const [id, { enter }] of view.entities) this.#adoptEntity(this.#seen.get(id), enter);
    for (const [id, described] of view.entities) {
      for (const message of differences(this.#inView(id).entity, described)) this.apply(message);
    }
    this.#catchingUp = true;
    // The old gateway's snapshot of that tick will not be read any more.
    if (view.newest && view.newest.snapshot.tick > this.#timeline.tick) {
      this.#timeline.observe(view.newest.snapshot.tick, view.newest.at);
      this.#applyHeader(view.newest.snapshot, view.newest.at);
    }
  }

  /**
   * @param {Seen | undefined} seen
   * @param {Message} enter
   */
  #adoptEntity(seen, enter) {
    if (!seen) return this.#enter(enter);
    seen.slot = enter.slot ?? 0;
    this.#slots.set(seen.slot, seen);
    this.#follow(seen, this.#tracks.latest(seen.slot) ?? trackOnEntering(enter), this.#shared.now());
  }

  /**
   * @param {Seen | undefined} seen
   * @param {Track | undefined} track
   * @param {number} now
   */
  #follow(seen, track, now) {
    if (!seen || !track) return;
    seen.track = track;
    seen.trail ??= new Trail(track, this.#timeline);
    seen.trail.follow(track, now);
    this.solids.follow(seen.entity, track);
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
    if (this.#lastSnapshot && this.#lastSnapshot.arrivals !== arrivals) this.#handoff.arrival = { at: now, gap: now - this.#lastSnapshot.at };
    this.#lastSnapshot = { at: now, arrivals };
    stats.snapshots++;
    stats.corrections += Number(corrected);
    stats.interpolationDelay = this.#timeline.delay;
    this.#completeHandoff();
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
    predictor.runTicks(now, this.#timeline.jitter, makeInput, (state) => this.#shared.loader.follow(state, this.#physics));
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
    if (this.predictor) this.#shared.loader.follow(this.predictor.predicted, this.#physics);
  }

  /**
   * @param {string} id
   * @param {boolean} smooth Predicted or interpolated, rather than as of the newest snapshot.
   * @returns {Pose | undefined}
   */
  pose(id, smooth) {
    const now = this.#shared.now();
    if (id === this.entityId) return smooth ? this.predictor?.shown(now) : this.predictor?.confirmed;
    const trail = this.#seen.get(id)?.trail;
    return smooth ? trail?.shown(now) : trail?.latest();
  }

  /** Makes every entity leave, as the next connection takes over. */
  retire() {
    for (const id of [...this.#seen.keys()]) this.#leave(id);
  }

  /** @type {(state: State, input: Input) => State} */
  #step(state, input) {
    const { tickRate, geometry } = this.scene;
    return snapState(this.#shared.step(state, input, tickRate, this.#physics ? this.solids.addTo(geometry) : geometry.withoutPhysics()));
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
    for (const { entity, track } of this.#seen.values()) this.solids.follow(entity, track);
    this.#shared.emit("manifest", manifest);
  }

  /** @param {Record<string, any>} message */
  #changeScene(message) {
    this.scene = readScene(message, this.#shared.loader);
    this.#visit = message.visit;
    this.#timeline = new Timeline(this.scene);
    this.predictor = this.area = this.#lastSnapshot = undefined;
    [this.areas, this.#areaId, this.#physics, this.#handoff] = [[], "", true, {}];
  }

  /** @param {boolean} announced */
  #locate(announced) {
    const from = this.area;
    const area = this.areas.find(({ id }) => id === this.#areaId);
    if (!area) return;
    this.area = area;
    if (announced || from?.id !== area.id || from.host !== area.host) this.#shared.emit("area", area);
    if (from && (from.id !== area.id || from.host !== area.host)) this.#handoff.from = from;
    this.#completeHandoff();
  }

  #completeHandoff() {
    const { from, arrival } = this.#handoff;
    if (!from || !arrival || !this.area || this.#shared.now() - arrival.at > handoffWindow) return;
    this.#handoff = {};
    this.#shared.stats.handoffs++;
    this.#shared.emit("handoff", { from, to: this.area, gap: arrival.gap });
  }

  /** @param {Message} message */
  #enter(message) {
    const { entities, placements, emit } = this.#shared;
    const { entityId, entityType, ownerId = "", player = false, slot = 0, key = "" } = message;
    if (this.#seen.has(entityId) || this.#slots.has(slot)) throw new Error(`entity ${entityId} or slot ${slot} entered twice`);
    const track = this.#tracks.latest(slot) ?? trackOnEntering(message);
    const standIn = placements.claim(message);
    const entity = standIn ?? createEntity(entityId, entityType, ownerId, player, key);
    const seen = { entity, slot, track, trail: track ? new Trail(track, this.#timeline) : undefined };
    this.#seen.set(entityId, seen);
    this.#slots.set(slot, seen);
    this.solids.follow({ id: entityId, type: entityType }, seen.track);
    if (standIn) return placements.confirm(standIn, entityId);
    entities.set(entityId, entity);
    emit("enter", entity);
  }

  /** @param {string} id */
  #leave(id) {
    const { entity, slot } = this.#inView(id);
    this.#seen.delete(id);
    this.#slots.delete(slot);
    this.#tracks.forget(slot);
    this.solids.remove(id);
    this.#shared.entities.delete(id);
    this.#shared.emit("leave", entity);
  }

  /** @param {Record<string, any>} message */
  #syncRecord(message) {
    const { entityId, recordName } = message;
    const { entity } = this.#inView(entityId);
    const rows = changeRows((entity.records[recordName] ??= new Map()), message);
    this.#shared.emit("record", { entity, name: recordName, rows });
  }

  /** @param {string} id */
  #inView(id) {
    const seen = this.#seen.get(id);
    if (!seen) throw new Error(`entity ${id} is not in view`);
    return seen;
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
