import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";

import { arenaStep } from "../sdk/arena.js";
import { Solids, createGeometry, normalizeInput, sameState, step } from "../sdk/motion.js";
import { loadLevel } from "./vectors.js";

const FAR = 2_000_000;

async function* runsOf(t, program) {
  const go = spawn("go", ["run", `./tools/internal/compat/${program}`], {
    cwd: new URL("../../..", import.meta.url),
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => go.stdout.destroy());
  await once(go, "spawn");
  const closed = once(go, "close");
  for await (const line of createInterface({ input: go.stdout })) yield JSON.parse(line);
  assert.deepEqual(await closed, [0, null]);
}

// A step has met a part of the scene if it ends otherwise without that part.
function withoutEachPart(message) {
  const { min, max } = message.bounds;
  return {
    obstacles: createGeometry({ ...message, obstacles: [] }),
    terrain: createGeometry({ ...message, terrain: undefined }),
    bounds: createGeometry({ ...message, bounds: { min: { ...min, x: -FAR, z: -FAR }, max: { ...max, x: FAR, z: FAR } } }),
  };
}

test("the Go and JavaScript steps agree bit for bit over 100,000 random inputs", async (t) => {
  const met = { obstacles: 0, terrain: 0, bounds: 0 };
  let count = 0;
  for await (const { geometry: message, physics, tickRate, steps } of runsOf(t, "steptrace")) {
    const geometry = physics ? createGeometry(message) : createGeometry(message).withoutPhysics();
    const lacking = physics ? Object.entries(withoutEachPart(message)) : [];
    let state;
    for (const { from, raw, input: normalized, to } of steps) {
      const before = from ?? state;
      const input = normalizeInput(raw);
      state = arenaStep(before, input, tickRate, geometry);
      // Strict equality tells −0 from 0, and Go prints every double exactly.
      assert.deepEqual({ count, input, state }, { count, input: { ...normalized, data: undefined }, state: to });
      for (const [part, without] of lacking) {
        if (!sameState(state, arenaStep(before, input, tickRate, without))) met[part]++;
      }
      count++;
    }
  }

  assert.equal(count, 100_000);
  t.diagnostic(`steps that met each part: ${JSON.stringify(met)}`);
  for (const [part, times] of Object.entries(met)) assert.ok(times > count / 10, `only ${times} steps met the ${part}`);
});

test("they agree over 100,000 more among triangles, patches, blocks and solids", async (t) => {
  const met = { triangles: 0, patches: 0, blocks: 0, solids: 0 };
  let count = 0;
  for await (const { geometry: message, level, tickRate, steps } of runsOf(t, "leveltrace")) {
    const solids = new Solids();
    const build = (message, level) => (level ? createGeometry(message).withLevel(loadLevel(level)) : createGeometry(message)).withSolids(solids);
    const geometry = build(message, level);
    const lacking = Object.entries({
      triangles: build(message, level && { ...level, tiles: level.tiles.filter((tile) => !tile.bytes) }),
      patches: build(message, level && { ...level, terrain: undefined, patches: [] }),
      blocks: build({ ...message, blocks: [] }, level),
      solids: geometry.withoutSolids(),
    });
    let state;
    for (const { from, set, remove, input, to } of steps) {
      if (set) solids.set(set.id, set.block);
      if (remove !== undefined) solids.remove(remove);
      const before = from ? { pitch: 0, roll: 0, teleports: 0, predicted: [0, 0, 0, 0], ...from } : state;
      state = step(before, input, tickRate, geometry);
      const { position, velocity, yaw, stance } = state;
      assert.deepEqual({ count, position, velocity, yaw, stance }, { count, ...to });
      // One step in five is enough to show that the scenes are not empty.
      for (const [part, without] of count % 5 === 0 ? lacking : []) {
        if (!sameState(state, step(before, input, tickRate, without))) met[part]++;
      }
      count++;
    }
  }

  assert.equal(count, 100_000);
  t.diagnostic(`of 20,000 steps, those that met each part: ${JSON.stringify(met)}`);
  for (const [part, times] of Object.entries(met)) assert.ok(times > 1000, `only ${times} steps met the ${part}`);
});
