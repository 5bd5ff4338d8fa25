import { unpackAngle } from "../motion/angle.js";
import { clamp, vec } from "../motion/vec.js";
import { Reader, malformed } from "./reader.js";

/**
 * Another entity's motion at one tick. It holds until it is replaced.
 * @typedef {object} Track
 * @property {number} tick
 * @property {number[]} position x, y and z, in centimetres.
 * @property {number[]} velocity x, y and z, in units of 4 cm a second.
 * @property {number[]} angles Yaw, pitch and roll, in 1/1024 turn.
 * @property {number} stance
 * @property {number} teleports
 */

const CENTIMETRE = 0.01;
const VELOCITY_UNIT = 4;
const ANGLE_MASK = 1023;
const STEPS_PER_TWO_RADIANS = 326;
const MAX_TRACK_AGE = 2 ** 24;
const MAX_SLOTS = 1 << 14;
const MAX_BASES = 32;
const [X, Y, Z] = [0, 1, 2];
const [YAW, PITCH, ROLL] = [0, 1, 2];

/** @type {Track} */
const ZERO_TRACK = { tick: 0, position: [0, 0, 0], velocity: [0, 0, 0], angles: [0, 0, 0], stance: 0, teleports: 0 };

/** @type {(a: number, b: number) => number} */
const divide = (a, b) => Math.floor(a / b + 0.5) | 0;

/**
 * @param {Reader} reader
 * @param {Track} base
 * @param {number} tick
 * @param {number} tickRate
 * @returns {Track}
 */
function readDelta(reader, base, tick, tickRate) {
  const [position, velocity, angles] = [[...base.position], [...base.velocity], [...base.angles]];
  let { stance, teleports } = base;
  const age = tick - base.tick;
  /** @type {(axis: number, error: number) => void} */
  const place = (axis, error) => {
    const travelled =
      age >= 0 && age <= tickRate / 2
        ? (base.velocity[axis] + velocity[axis]) * (VELOCITY_UNIT / 2) * age
        : base.velocity[axis] * VELOCITY_UNIT * clamp(age, 0, MAX_TRACK_AGE);
    position[axis] = (base.position[axis] + divide(travelled, tickRate) + error) | 0;
  };
  /** @type {(angle: number, steps: number) => void} */
  const turn = (angle, steps) => {
    angles[angle] = (angles[angle] + steps) & ANGLE_MASK;
  };

  if (reader.bit()) {
    // The shortest turn: the low 10 bits, signed.
    const steps = (reader.signed(4) << 22) >> 22;
    turn(YAW, steps);
    const k = STEPS_PER_TWO_RADIANS;
    const [cos, sin, length] = [k * k - steps * steps, 2 * k * steps, k * k + steps * steps];
    velocity[X] = (divide(base.velocity[X] * cos + base.velocity[Z] * sin, length) + reader.signed(0)) | 0;
    velocity[Z] = (divide(base.velocity[Z] * cos - base.velocity[X] * sin, length) + reader.signed(0)) | 0;
  }
  place(X, reader.signed(1));
  place(Z, reader.signed(1));
  place(Y, 0);
  if (reader.bit()) {
    if (reader.bit()) {
      velocity[Y] = (velocity[Y] + reader.signed(3)) | 0;
      place(Y, reader.signed(1));
    }
    if (reader.bit()) {
      turn(PITCH, reader.signed(2));
      turn(ROLL, reader.signed(0));
    }
    if (reader.bit()) [stance, teleports] = [reader.bits(8), reader.bits(8)];
  }
  return { tick, position, velocity, angles, stance, teleports };
}

/**
 * Decodes the `track` of `entity_enter`. Throws if it is malformed.
 * @param {Uint8Array} bytes
 */
export function readTrack(bytes) {
  const reader = new Reader(bytes);
  return readDelta(reader, ZERO_TRACK, reader.unsigned(20), 1);
}

/**
 * Returns the motion that a track gives for a tick, which need not be whole.
 * @param {Track} track
 * @param {number} tick
 * @param {number} tickRate
 * @returns {import("../motion.js").State}
 */
export function trackState(track, tick, tickRate) {
  const k = ((tick - track.tick) * VELOCITY_UNIT) / tickRate;
  const [x, y, z] = track.position.map((start, axis) => (start + track.velocity[axis] * k) * CENTIMETRE);
  const [vx, vy, vz] = track.velocity.map((units) => units * (CENTIMETRE * VELOCITY_UNIT));
  const [yaw, pitch, roll] = track.angles.map((steps) => unpackAngle(steps << 6));
  const { stance, teleports } = track;
  return { position: vec(x, y, z), velocity: vec(vx, vy, vz), yaw, pitch, roll, stance, teleports, predicted: [0, 0, 0, 0] };
}

/** The latest tracks of each slot, on one connection. */
export class Tracks {
  /** @type {Map<number, {packet: number, track: Track}[]>} */
  #slots = new Map();

  /**
   * Applies a snapshot's entries and passes each on. If it throws, end the connection.
   * @param {Uint8Array} entries
   * @param {number} packet The sequence of the packet that they came in.
   * @param {number} tick The snapshot's.
   * @param {number} tickRate
   * @param {(slot: number, track: Track) => void} each
   */
  read(entries, packet, tick, tickRate, each) {
    const reader = new Reader(entries);
    for (let slot = 0; !reader.exhausted(); slot++) {
      slot += reader.unsigned(0);
      if (slot >= MAX_SLOTS) throw malformed(`slot ${slot} is out of range`);
      const code = reader.unsigned(0);
      const baseAge = code <= 1 ? 1 - code : code;
      const trackTick = tick - reader.signed(0);
      const kept = this.#slots.get(slot) ?? [];
      let base = ZERO_TRACK;
      if (baseAge > 0) {
        const at = kept.findLastIndex((received) => received.packet === packet - baseAge);
        if (at < 0) throw malformed(`slot ${slot} has no track from packet ${packet - baseAge}`);
        base = kept[at].track;
        // The server never goes back to an older base.
        kept.splice(0, at);
      }
      const track = readDelta(reader, base, trackTick, tickRate);
      if (kept.push({ packet, track }) > MAX_BASES) kept.shift();
      this.#slots.set(slot, kept);
      each(slot, track);
    }
  }

  /**
   * Returns the slot's newest track, unless no snapshot has named it.
   * @param {number} slot
   */
  latest(slot) {
    return this.#slots.get(slot)?.at(-1)?.track;
  }

  /**
   * Empties a slot whose entity has left.
   * @param {number} slot
   */
  forget(slot) {
    this.#slots.delete(slot);
  }
}
