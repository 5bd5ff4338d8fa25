// Geometry of schemas/link.proto, and LevelIndex of schemas/level.proto.
import { Fields } from "../wire/protobuf.js";

/** @import { GeometryMessage } from "../motion.js" */

/**
 * @typedef {GeometryMessage & {level?: string, digest?: string}} SentGeometry The two digests are in hex, and empty if unset.
 * @typedef {{originX: number, originZ: number, spacing: number, columns: number, rows: number}} TerrainPlan
 */

/**
 * @typedef {object} LevelIndex
 * @property {{x: number, z: number, digest: string, size: number}[]} tiles
 * @property {number} ground In metres.
 * @property {number} triangles
 * @property {TerrainPlan} [terrain]
 * @property {string[]} patches Their digests, in order of z and then of x.
 */

const FORMAT = 1;

/** @type {(bytes: Uint8Array) => string} */
const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {Fields} fields */
const vector = (fields) => ({ x: fields.double(1), y: fields.double(2), z: fields.double(3) });

/**
 * Gives a geometry's file the form that it would have had in a frame.
 * @param {Uint8Array} bytes
 * @returns {SentGeometry}
 */
export function readGeometry(bytes) {
  const fields = new Fields(bytes);
  const bounds = fields.message(1);
  const terrain = fields.message(3);
  return {
    bounds: { min: vector(bounds.message(1)), max: vector(bounds.message(2)) },
    obstacles: fields.signedList(2),
    terrain: fields.has(3)
      ? { originX: terrain.double(1), originZ: terrain.double(2), spacing: terrain.double(3), columns: terrain.unsigned(4), rises: terrain.signedList(5) }
      : undefined,
    blocks: fields.signedList(4),
    level: hex(fields.bytes(5)),
  };
}

/**
 * @param {Uint8Array} bytes
 * @returns {LevelIndex}
 */
export function readIndex(bytes) {
  const fields = new Fields(bytes);
  if (fields.unsigned(1) !== FORMAT) throw new Error(`the level has format ${fields.unsigned(1)}, and this client reads format ${FORMAT}`);
  const tiles = fields.list(2).map((tile) => new Fields(tile));
  const terrain = fields.message(4);
  return {
    tiles: tiles.map((tile) => ({ x: tile.signed(1), z: tile.signed(2), digest: hex(tile.bytes(3)), size: tile.unsigned(4) })),
    ground: fields.signed(3) / 1000,
    triangles: fields.unsigned(5),
    terrain: fields.has(4)
      ? { originX: terrain.double(1), originZ: terrain.double(2), spacing: terrain.double(3), columns: terrain.unsigned(4), rows: terrain.unsigned(5) }
      : undefined,
    patches: terrain.list(6).map(hex),
  };
}
