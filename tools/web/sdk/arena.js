import { normalizeInput, step } from "./motion.js";

/** The stance bit of a player of the stock game who waits to respawn. */
export const DEAD = 1 << 5;

const IDLE = normalizeInput();

/**
 * The stock game's step, in which the dead only look around.
 * @type {import("./motion.js").Step}
 */
export const arenaStep = (state, input, tickRate, geometry) =>
  step(state, state.stance & DEAD ? { ...IDLE, yaw: input.yaw, pitch: input.pitch } : input, tickRate, geometry);
