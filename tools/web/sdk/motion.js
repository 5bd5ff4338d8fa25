// The movement step of pkg/motion, bit for bit. The order of every operation matters: see docs/movement.md.
import { packAngle, sinCos, unpackAngle } from "./motion/angle.js";
import { Body } from "./motion/body.js";
import { LOAD_RADIUS } from "./motion/level.js";
import { add, clamp, dot, isZero, sameVec, scale, snapVec, sub, vec, within } from "./motion/vec.js";

export { LOAD_RADIUS, packAngle, sinCos, unpackAngle };
export { createGeometry } from "./motion/geometry.js";
export { Level } from "./motion/level.js";
export { PATCH_SIZE } from "./motion/patch.js";
export { Solids } from "./motion/solids.js";
export { TILE_SIZE, decodeTile } from "./motion/tile.js";

/** @typedef {import("./motion/vec.js").Vec} Vec */
/** @typedef {import("./motion/vec.js").Box} Box */
/** @typedef {import("./motion/geometry.js").Geometry} Geometry */
/** @typedef {import("./motion/geometry.js").GeometryMessage} GeometryMessage */
/** @typedef {import("./motion/level.js").LevelPlan} LevelPlan */
/** @typedef {import("./motion/level.js").TileId} TileId */
/** @typedef {import("./motion/patch.js").Patch} Patch */
/** @typedef {import("./motion/patch.js").TerrainPlan} TerrainPlan */
/** @typedef {import("./motion/solids.js").Block} Block */
/** @typedef {import("./motion/tile.js").Tile} Tile */

/**
 * All that the step reads and writes.
 * @typedef {object} State
 * @property {Vec} position
 * @property {Vec} velocity In metres a second.
 * @property {number} yaw In radians: 0 faces +z and π/2 faces +x.
 * @property {number} pitch Positive looks up.
 * @property {number} roll
 * @property {number} stance Bits of {@link Stance}.
 * @property {number} teleports Counts jumps of position, modulo 256.
 * @property {number[]} predicted Four numbers for a game's own step.
 */

/**
 * What a player does during one tick.
 * @typedef {object} Input
 * @property {number} forward From −1 to 1.
 * @property {number} right From −1 to 1. At yaw 0, right is +x.
 * @property {number} yaw
 * @property {number} pitch
 * @property {boolean} jump
 * @property {boolean} sprint
 * @property {boolean} crouch
 * @property {boolean} fire
 * @property {number} viewTick The tick that the player saw others at.
 * @property {number} buttons 32 bits for the game.
 * @property {Uint8Array} [data] Up to 64 bytes for the game.
 */

/** @typedef {(state: State, input: Input, tickRate: number, geometry: Geometry) => State} Step */

/** The bits of a stance that areamesh sets. The upper three are the game's. A solid entity that is OPEN stops nothing. */
export const Stance = Object.freeze({ AIRBORNE: 1, CROUCHED: 2, ATTACHED: 4, DRIVING: 8, OPEN: 8, LOADING: 16 });

const WALK_SPEED = 5;
const SPRINT_SPEED = 8;
const JUMP_SPEED = 7;
// Bounds the work of a step, whatever velocity a game has set.
const MAX_SPEED = 200;
const MAX_INPUT_DATA = 64;

/** @type {(x: number) => number} */
const normalAxis = (x) => Math.floor(clamp(x, -1, 1) * 1000 + 0.5) / 1000;
/** @type {(x: number) => number} */
const limitSpeed = (x) => clamp(x, -MAX_SPEED, MAX_SPEED);

/**
 * Fills in an input and rounds it to what the server gets. Throws a RangeError if it cannot be sent.
 * @param {Partial<Input>} [input]
 * @returns {Input}
 */
export function normalizeInput(input = {}) {
  const { forward = 0, right = 0, yaw = 0, pitch = 0, viewTick = 0, buttons = 0, data } = input;
  for (const [name, value] of Object.entries({ forward, right, yaw, pitch, viewTick, buttons })) {
    if (!Number.isFinite(value)) throw new RangeError(`the input's ${name} is not a finite number`);
  }
  if (data && data.length > MAX_INPUT_DATA) throw new RangeError(`the input's data is longer than ${MAX_INPUT_DATA} bytes`);
  return {
    forward: normalAxis(forward),
    right: normalAxis(right),
    yaw: unpackAngle(packAngle(yaw)),
    pitch: unpackAngle(packAngle(clamp(pitch, -Math.PI / 2, Math.PI / 2))),
    jump: Boolean(input.jump),
    sprint: Boolean(input.sprint),
    crouch: Boolean(input.crouch),
    fire: Boolean(input.fire),
    viewTick: Math.floor(clamp(viewTick, 0, 2 ** 44) * 256) / 256,
    buttons: buttons >>> 0,
    // A copy, since prediction runs an input again later.
    data: data?.length ? Uint8Array.from(data) : undefined,
  };
}

/**
 * Returns a character's state one tick later. The input must be normalized. Where the level is not loaded, it only turns.
 * @type {Step}
 */
export const step = (state, input, tickRate, geometry) => {
  const way = wishedWay(input, tickRate);
  const turned = { ...state, yaw: input.yaw, pitch: input.pitch, predicted: [...state.predicted] };
  if (geometry.mesh?.isLoaded(state.position, loadRadius(state, way, tickRate)) === false) return turned;
  const move = geometry.physics ? walk : glide;
  const { position, velocity, airborne, crouched } = move(state, input, way, tickRate, geometry);
  const kept = state.stance & ~(Stance.AIRBORNE | Stance.CROUCHED);
  const stance = kept | (airborne ? Stance.AIRBORNE : 0) | (crouched ? Stance.CROUCHED : 0);
  return { ...turned, position, velocity, stance };
};

/**
 * @param {State} a
 * @param {State} b
 */
export function sameState(a, b) {
  return (
    sameVec(a.position, b.position) &&
    sameVec(a.velocity, b.velocity) &&
    a.yaw === b.yaw &&
    a.pitch === b.pitch &&
    a.roll === b.roll &&
    a.stance === b.stance &&
    a.teleports === b.teleports &&
    a.predicted.every((value, i) => value === b.predicted[i])
  );
}

/**
 * @param {Input} input
 * @param {number} tickRate
 */
function wishedWay({ forward, right, yaw, sprint }, tickRate) {
  const square = forward * forward + right * right;
  if (square > 1) {
    forward /= Math.sqrt(square);
    right /= Math.sqrt(square);
  }
  const { sin, cos } = sinCos(yaw);
  const direction = vec(forward * sin + right * cos, 0, forward * cos - right * sin);
  return snapVec(scale(direction, (sprint ? SPRINT_SPEED : WALK_SPEED) / tickRate));
}

/**
 * Returns how far around it a step may look. That is more than LOAD_RADIUS only for a very long one.
 * @param {State} state
 * @param {Vec} way
 * @param {number} tickRate
 */
function loadRadius({ velocity }, way, tickRate) {
  const drift = Math.min(Math.max(Math.abs(velocity.x), Math.abs(velocity.z)), MAX_SPEED) / tickRate;
  return Math.max(LOAD_RADIUS, 6 + 3 * Math.max(Math.abs(way.x), Math.abs(way.z), drift));
}

/**
 * @typedef {(state: State, input: Input, way: Vec, tickRate: number, geometry: Geometry) =>
 *   {position: Vec, velocity: Vec, airborne: boolean, crouched: boolean}} Move
 */

/** @type {Move} */
const glide = (state, input, way, tickRate, { bounds }) => {
  const from = within(bounds, snapVec(state.position));
  const position = within(bounds, add(from, way));
  return { position, velocity: scale(sub(position, from), tickRate), airborne: false, crouched: input.crouch };
};

/** @type {Move} */
const walk = (state, input, way, tickRate, geometry) => {
  const body = new Body(geometry, state.position, input.crouch);
  const from = body.place.at;
  if (body.stuck) return { position: from, velocity: vec(0, 0, 0), airborne: false, crouched: true };
  const drift = vec(state.velocity.x, 0, state.velocity.z);
  let rise = limitSpeed(state.velocity.y);
  body.place.grounded &&= rise <= 0;
  if (body.place.grounded) {
    rise = 0;
  } else if (isZero(way) || dot(drift, drift) > SPRINT_SPEED * SPRINT_SPEED + 1) {
    way = snapVec(vec(limitSpeed(drift.x) / tickRate, 0, limitSpeed(drift.z) / tickRate));
  }
  if (!body.slip(tickRate)) {
    if (input.jump && body.place.grounded) [rise, body.place.grounded] = [JUMP_SPEED, false];
    body.travel(way);
  }
  if (!body.place.grounded) rise = body.fall(rise, tickRate);
  const { at, grounded } = body.place;
  const velocity = vec((at.x - from.x) * tickRate, rise, (at.z - from.z) * tickRate);
  return { position: at, velocity, airborne: !grounded, crouched: body.crouched };
};
