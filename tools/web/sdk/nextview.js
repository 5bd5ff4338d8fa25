import { Tracks, readSnapshot, readTrack } from "./snapshot.js";

/** @import { Snapshot, Track } from "./snapshot.js" */
/** @import { Message } from "./types.js" */

/**
 * An entity as the new gateway has described it.
 * @typedef {{enter: Message, traits: Map<string, any>, records: Map<string, Map<string, any>>}} Described
 */

/** @type {(enter: Message) => Track | undefined} */
export const trackOnEntering = ({ track }) => (track ? readTrack(Uint8Array.from(atob(track), (c) => c.charCodeAt(0))) : undefined);

/**
 * The view that a second connection gathers while the player moves to another gateway. Listeners hear nothing
 * of it until the switch, and then only what differs.
 */
export class NextView {
  /** @type {Message | undefined} */
  welcome;
  /** Set once the view is whole, and no older than the old gateway's. */
  takenOver = false;
  /** @type {Map<string, Described>} */
  entities = new Map();
  tracks = new Tracks();
  packets = 0;
  /** @type {{snapshot: Snapshot, at: number} | undefined} */
  newest;

  /** @param {Message} message */
  apply(message) {
    const { type, entityId } = message;
    if (type === "welcome") this.welcome = message;
    else if (type === "taken_over") this.takenOver = true;
    else if (type === "entity_enter") this.entities.set(entityId, { enter: message, traits: new Map(), records: new Map() });
    else if (type === "entity_leave") this.#leave(entityId);
    else if (type === "entity_trait_sync") this.#inView(entityId).traits.set(message.traitName, message.traitData);
    else if (type === "entity_record_sync") this.#syncRecord(message);
  }

  /**
   * @param {Uint8Array} bytes
   * @param {number} at
   */
  applySnapshot(bytes, at) {
    if (!this.welcome) throw new Error("a snapshot came before the welcome");
    const snapshot = readSnapshot(bytes);
    this.tracks.read(snapshot.entries, ++this.packets, snapshot.tick, this.welcome.tickRate, () => {});
    this.newest = { snapshot, at };
  }

  /** @param {string} id */
  #leave(id) {
    this.tracks.forget(this.#inView(id).enter.slot ?? 0);
    this.entities.delete(id);
  }

  /** @param {Message} message */
  #syncRecord(message) {
    const { records } = this.#inView(message.entityId);
    records.set(message.recordName, changeRows(records.get(message.recordName) ?? new Map(), message));
  }

  /** @param {string} id */
  #inView(id) {
    const described = this.entities.get(id);
    if (!described) throw new Error(`entity ${id} is not in view`);
    return described;
  }
}

/**
 * Applies an entity_record_sync to a record's rows, and returns them.
 * @param {Map<string, any>} rows
 * @param {Record<string, any>} message
 */
export function changeRows(rows, { whole, rows: changed, removed }) {
  if (whole) rows.clear();
  for (const key of removed ?? []) rows.delete(key);
  for (const [key, value] of Object.entries(changed ?? {})) rows.set(key, value);
  return rows;
}

/** Both gateways spell a value in the same way, so its text decides. @type {(a: unknown, b: unknown) => boolean} */
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * The frames that bring an entity's traits and records to what the new gateway has described.
 * @param {import("./types.js").Entity} entity
 * @param {Described} described
 * @returns {Generator<Message>}
 */
export function* differences(entity, { enter: { entityId }, traits, records }) {
  for (const [traitName, traitData] of traits) {
    if (!same(entity.traits[traitName], traitData)) yield { type: "entity_trait_sync", entityId, traitName, traitData };
  }
  for (const [recordName, after] of records) {
    const before = entity.records[recordName];
    const changed = [...after].filter(([key, value]) => !same(before?.get(key), value));
    const removed = [...(before?.keys() ?? [])].filter((key) => !after.has(key));
    if (!before || changed.length + removed.length > 0) yield { type: "entity_record_sync", entityId, recordName, rows: Object.fromEntries(changed), removed };
  }
}
