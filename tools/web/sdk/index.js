export { DEAD, arenaStep } from "./arena.js";
export { Client, connect } from "./client.js";
export { AreameshError } from "./errors.js";
export { deleteCharacter, listCharacters } from "./login.js";
export { Stance, createGeometry, normalizeInput, step } from "./motion.js";
export * from "./types.js";

/** @typedef {import("./batcher.js").Batcher} Batcher */
/** @typedef {import("./batcher.js").BatcherOptions} BatcherOptions */
