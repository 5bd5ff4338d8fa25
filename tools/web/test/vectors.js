import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { Level } from "../sdk/motion.js";

export function vectors(name) {
  const { cases } = JSON.parse(readFileSync(new URL(`../../../schemas/vectors/${name}.json`, import.meta.url), "utf8"));
  assert.ok(cases.length > 0, `${name}.json has no cases`);
  return cases;
}

export const fromHex = (hex) => Uint8Array.from(Buffer.from(hex, "hex"));

/** Takes a level's plan with its files in base64. A tile without bytes stays missing. */
export function loadLevel({ tiles, ground, terrain, patches = [] }) {
  const level = new Level({ tiles, ground, terrain });
  for (const tile of tiles) {
    if (tile.bytes) level.addTile(tile, Buffer.from(tile.bytes, "base64"));
  }
  patches.forEach((bytes, index) => level.addPatch(index, Buffer.from(bytes, "base64")));
  return level;
}
