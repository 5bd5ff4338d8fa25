import { AreameshError } from "./errors.js";
import { zero } from "./smoothing.js";

/** @import { Requests } from "./requests.js" */
/** @import { Emit, Entity, Message, Pose, Vector } from "./types.js" */

const maxPlacements = 64;
// Tracks are in centimetres.
const samePlace = 0.02;
// How long an accepted placement is shown, in ms, if the server does not bring it into view.
const enterTimeout = 5000;

/** @type {(id: string, type: string, ownerId: string, player?: boolean, key?: string) => Entity} */
export const createEntity = (id, type, ownerId, player = false, key = "") => ({
  id, type, key, player, ownerId, pending: false, traits: Object.create(null), records: Object.create(null),
});

/** Stand-ins for what the player has placed, each shown until the server's own entity takes it over. */
export class Placements {
  /** @type {Map<Entity, {pose: Pose, older: Set<string>, acceptedAt?: number}>} `older` has the player's things that it cannot be. */
  #standIns = new Map();
  /** @type {Set<string>} */
  #unanswered = new Set();
  #entities;
  #requests;
  #emit;
  #now;

  /**
   * @param {Map<string, Entity>} entities
   * @param {Requests} requests
   * @param {Emit} emit
   * @param {() => number} now
   */
  constructor(entities, requests, emit, now) {
    this.#entities = entities;
    this.#requests = requests;
    this.#emit = emit;
    this.#now = now;
  }

  /**
   * @param {Message} request
   * @param {string} ownerId
   * @param {Vector} position Where to show it.
   * @returns {Promise<Message>}
   */
  place(request, ownerId, position) {
    if (this.#unanswered.size >= maxPlacements) throw new AreameshError("busy", `${maxPlacements} placements are waiting already`);
    const requestId = this.#requests.nextId();
    const entity = { ...createEntity(`pending:${requestId}`, request.entityType, ownerId), pending: true };
    const answer = this.#requests.send(request, requestId, (outcome) => {
      this.#unanswered.delete(requestId);
      this.#settle(entity, outcome);
    });
    this.#unanswered.add(requestId);
    const older = new Set([...this.#entities.values()].filter((other) => other.ownerId === ownerId).map(({ id }) => id));
    this.#standIns.set(entity, { older, pose: { position, velocity: zero, yaw: request.yaw ?? 0, pitch: 0, roll: 0, stance: 0, teleports: 0 } });
    this.#entities.set(entity.id, entity);
    this.#emit("enter", entity);
    return answer;
  }

  /** @param {Entity} entity */
  pose(entity) {
    return this.#standIns.get(entity)?.pose;
  }

  /**
   * Hands over the stand-in of an entity that enters, if it has one. Before the answer, only its type,
   * owner and place can tell. Call `confirm` once the entity is ready to be drawn.
   * @param {Message} enter
   */
  claim(enter) {
    let claimed = this.#entities.get(enter.entityId);
    for (const [entity, { pose, older }] of this.#standIns) {
      const near = Math.hypot(pose.position.x - enter.x, pose.position.z - enter.z) < samePlace;
      if (!near || !entity.pending || entity.type !== enter.entityType || entity.ownerId !== enter.ownerId || older.has(enter.entityId)) continue;
      claimed ??= entity;
      older.add(enter.entityId);
    }
    return claimed && this.#standIns.delete(claimed) ? claimed : undefined;
  }

  /**
   * @param {Entity} entity
   * @param {string} id
   */
  confirm(entity, id) {
    if (!entity.pending) return;
    const pendingId = entity.id;
    this.#entities.delete(pendingId);
    this.#entities.set(id, Object.assign(entity, { id, pending: false }));
    this.#emit("confirm", { entity, pendingId });
  }

  /** Removes accepted placements that never came into view. */
  expire() {
    for (const [entity, { acceptedAt = Infinity }] of this.#standIns) {
      if (this.#now() - acceptedAt > enterTimeout) this.#remove(entity);
    }
  }

  /** Forgets everything, since none of it may be sent to another room. */
  leaveRoom() {
    for (const requestId of [...this.#unanswered]) {
      this.#requests.finish(requestId, new AreameshError("room_left", "the player left the room before the placement was answered", { requestId }));
    }
    for (const entity of [...this.#standIns.keys()]) if (!entity.pending) this.#remove(entity);
  }

  /**
   * @param {Entity} entity
   * @param {Message | AreameshError} outcome
   */
  #settle(entity, outcome) {
    const standIn = this.#standIns.get(entity);
    if (!standIn) return;
    if (outcome instanceof AreameshError) {
      this.#remove(entity);
      this.#emit("withdraw", { entity, error: outcome });
    } else if (outcome.entityId && !this.#entities.has(outcome.entityId)) {
      standIn.acceptedAt = this.#now();
      this.confirm(entity, outcome.entityId);
    } else {
      // The game put it elsewhere and it has entered there, or the game gave no id.
      this.#remove(entity);
      const real = this.#entities.get(outcome.entityId);
      if (real) this.#emit("confirm", { entity: real, pendingId: entity.id });
    }
  }

  /** @param {Entity} entity */
  #remove(entity) {
    this.#standIns.delete(entity);
    this.#entities.delete(entity.id);
    this.#emit("leave", entity);
  }
}
