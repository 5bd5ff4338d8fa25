import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";

import { arenaStep } from "../sdk/arena.js";
import { createGeometry, normalizeInput, sameState } from "../sdk/motion.js";

const FAR = 2_000_000;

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
  const go = spawn("go", ["run", "./tools/internal/compat/steptrace"], {
    cwd: new URL("../../..", import.meta.url),
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => go.stdout.destroy());
  await once(go, "spawn");
  const closed = once(go, "close");

  const met = { obstacles: 0, terrain: 0, bounds: 0 };
  let count = 0;
  for await (const line of createInterface({ input: go.stdout })) {
    const { geometry: message, physics, tickRate, steps } = JSON.parse(line);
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

  assert.deepEqual(await closed, [0, null]);
  assert.equal(count, 100_000);
  t.diagnostic(`steps that met each part: ${JSON.stringify(met)}`);
  for (const [part, times] of Object.entries(met)) assert.ok(times > count / 10, `only ${times} steps met the ${part}`);
});
