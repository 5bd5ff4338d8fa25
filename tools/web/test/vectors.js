import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

export function vectors(name) {
  const { cases } = JSON.parse(readFileSync(new URL(`../../../schemas/vectors/${name}.json`, import.meta.url), "utf8"));
  assert.ok(cases.length > 0, `${name}.json has no cases`);
  return cases;
}

export const fromHex = (hex) => Uint8Array.from(Buffer.from(hex, "hex"));
