// Binary snapshots, as docs/protocol.md lays them out.
import { unpackAngle } from "./motion/angle.js";
import { MAX_COORDINATE, UNIT, vec } from "./motion/vec.js";
import { Reader, unzigzag } from "./wire/reader.js";

export { Tracks, readTrack, trackState } from "./wire/tracks.js";

/** @import { State } from "./motion.js" */
/** @typedef {import("./wire/tracks.js").Track} Track */

/**
 * @typedef {object} Snapshot
 * @property {number} visit
 * @property {number} arrivals Changes when the player moves to another area.
 * @property {number} queuedInputs
 * @property {number} tick
 * @property {number} lastInput The last sequence applied, or 0.
 * @property {State} state The player's, exactly.
 * @property {Uint8Array} entries For `Tracks.read`. They share the body's memory.
 */

const MOTION_FIELDS = 15;
const MAX_UNITS = MAX_COORDINATE / UNIT;

/**
 * Decodes a snapshot up to its entries. Throws if it is malformed.
 * @param {Uint8Array} body
 * @returns {Snapshot}
 */
export function readSnapshot(body) {
  const reader = new Reader(body);
  return {
    visit: reader.bits(8),
    arrivals: reader.bits(8),
    queuedInputs: reader.bits(8),
    tick: reader.varint(Number.MAX_SAFE_INTEGER),
    lastInput: reader.varint(Number.MAX_SAFE_INTEGER),
    state: readMotion(reader),
    entries: reader.rest(),
  };
}

/**
 * @param {Reader} reader
 * @returns {State}
 */
function readMotion(reader) {
  const mask = reader.varint(2 ** MOTION_FIELDS - 1);
  const [x, z, vx, vz, yaw, y, teleports, pitch, vy, stance, roll, ...predicted] = Array.from(
    { length: MOTION_FIELDS },
    (_, i) => (mask & (1 << i) ? unzigzag(reader.varint(2 * MAX_UNITS)) : 0),
  );
  return {
    position: vec(x * UNIT, y * UNIT, z * UNIT),
    velocity: vec(vx * UNIT, vy * UNIT, vz * UNIT),
    yaw: unpackAngle(yaw),
    pitch: unpackAngle(pitch),
    roll: unpackAngle(roll),
    stance: stance & 0xff,
    teleports: teleports & 0xff,
    predicted: predicted.map((units) => units * UNIT),
  };
}
