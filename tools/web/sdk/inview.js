import { Trail } from "./interpolation.js";
import { changeRows, differences, trackOnEntering } from "./nextview.js";
import { createEntity } from "./placements.js";
import { Tracks } from "./snapshot.js";

/** @import { Timeline } from "./interpolation.js" */
/** @import { NextView } from "./nextview.js" */
/** @import { Shared } from "./replica.js" */
/** @import { Snapshot, Track } from "./snapshot.js" */
/** @import { SolidsInView } from "./solids.js" */
/** @import { Entity, Message } from "./types.js" */

/** @typedef {{entity: Entity, slot: number, track?: Track, trail?: Trail}} Seen An entity in view. `track` is its newest. */

/** The entities that the gateway has told of, with their traits, records and motion. */
export class EntitiesInView {
  /** @type {Map<string, Seen>} */
  #seen = new Map();
  /** @type {Map<number, Seen>} */
  #slots = new Map();
  #tracks = new Tracks();
  #packets = 0;
  #shared;
  #solids;
  #timeline;

  /**
   * @param {Shared} shared
   * @param {SolidsInView} solids
   * @param {() => Timeline} timeline That of the present scene.
   */
  constructor(shared, solids, timeline) {
    this.#shared = shared;
    this.#solids = solids;
    this.#timeline = timeline;
  }

  /** @param {Message} message */
  apply(message) {
    switch (message.type) {
      case "entity_enter":
        return this.#enter(message);
      case "entity_leave":
        return this.#leave(message.entityId);
      case "entity_trait_sync":
        return this.#syncTrait(message);
      case "entity_record_sync":
        return this.#syncRecord(message);
    }
  }

  /** Is for every snapshot, also one that is not read, since entries refer to earlier ones by their number. */
  countSnapshot() {
    this.#packets++;
  }

  /**
   * @param {Snapshot} snapshot
   * @param {number} tickRate
   * @param {number} now When it came.
   */
  readMotion({ entries, tick }, tickRate, now) {
    this.#tracks.read(entries, this.#packets, tick, tickRate, (slot, track) => this.#follow(this.#slots.get(slot), track, now));
  }

  /**
   * Goes on from another gateway's view. Listeners hear only what differs.
   * @param {NextView} view
   */
  adopt(view) {
    for (const [id, { entity }] of [...this.#seen]) {
      const enter = view.entities.get(id)?.enter;
      if (!enter || (enter.ownerId ?? "") !== entity.ownerId) this.#leave(id);
    }
    this.#tracks = view.tracks;
    this.#packets = view.packets;
    this.#slots.clear();
    for (const [id, { enter }] of view.entities) this.#adoptEntity(this.#seen.get(id), enter);
    for (const [id, described] of view.entities) {
      for (const message of differences(this.#get(id).entity, described)) this.apply(message);
    }
  }

  /** @param {string} id */
  trailOf(id) {
    return this.#seen.get(id)?.trail;
  }

  /** Shows every entity to the solids again, as a new manifest needs. */
  placeSolids() {
    for (const { entity, track } of this.#seen.values()) this.#solids.follow(entity, track);
  }

  /** Makes every entity leave. */
  clear() {
    for (const id of [...this.#seen.keys()]) this.#leave(id);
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
    seen.trail ??= new Trail(track, this.#timeline());
    seen.trail.follow(track, now);
    this.#solids.follow(seen.entity, track);
  }

  /** @param {Message} message */
  #enter(message) {
    const { entities, placements, emit } = this.#shared;
    const { entityId, entityType, ownerId = "", player = false, slot = 0, key = "" } = message;
    if (this.#seen.has(entityId) || this.#slots.has(slot)) throw new Error(`entity ${entityId} or slot ${slot} entered twice`);
    const track = this.#tracks.latest(slot) ?? trackOnEntering(message);
    const standIn = placements.claim(message);
    const entity = standIn ?? createEntity(entityId, entityType, ownerId, player, key);
    const seen = { entity, slot, track, trail: track ? new Trail(track, this.#timeline()) : undefined };
    this.#seen.set(entityId, seen);
    this.#slots.set(slot, seen);
    this.#solids.follow({ id: entityId, type: entityType }, seen.track);
    if (standIn) return placements.confirm(standIn, entityId);
    entities.set(entityId, entity);
    emit("enter", entity);
  }

  /** @param {string} id */
  #leave(id) {
    const { entity, slot } = this.#get(id);
    this.#seen.delete(id);
    this.#slots.delete(slot);
    this.#tracks.forget(slot);
    this.#solids.remove(id);
    this.#shared.entities.delete(id);
    this.#shared.emit("leave", entity);
  }

  /** @param {Message} message */
  #syncTrait({ entityId, traitName, traitData }) {
    const { entity } = this.#get(entityId);
    entity.traits[traitName] = traitData;
    this.#shared.emit("trait", { entity, name: traitName, value: traitData });
  }

  /** @param {Message} message */
  #syncRecord(message) {
    const { entityId, recordName } = message;
    const { entity } = this.#get(entityId);
    entity.records[recordName] ??= new Map();
    const rows = changeRows(entity.records[recordName], message);
    this.#shared.emit("record", { entity, name: recordName, rows });
  }

  /** @param {string} id */
  #get(id) {
    const seen = this.#seen.get(id);
    if (!seen) throw new Error(`entity ${id} is not in view`);
    return seen;
  }
}
