// Wrote world.backup, against `areamesh dev --bots 0 --world world.yaml` of release 0.1 (commit 0c0c1e8):
//
//   node --experimental-websocket write.mjs LOGIN_URL && areamesh backup world.backup
//
// Ada has two characters in the vault, and one that never got in. Bo has one in the vault, and he and Cy fill the area.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../../../../web/sdk/index.js";

const url = process.argv[2];

async function visit(name, character, x) {
  const client = await connect({ url, name, character });
  await client.place("spruce-tree", { x, z: 3 });
  await client.close();
  await sleep(500);
}

await visit("Ada", "", -4);
await visit("Ada", "Mage", 4);
await visit("Bo", "Rogue", 0);
await connect({ url, name: "Bo" });
await connect({ url, name: "Cy" });
await assert.rejects(connect({ url, name: "Ada", character: "Ghost" }), { code: "area_full" });
// Their clients fall silent, so they stay in the area for the grace.
process.exit(0);
