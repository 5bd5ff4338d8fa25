import assert from "node:assert/strict";
import { test } from "node:test";
import { Timeline, Trail } from "../sdk/interpolation.js";

const rates = { tickRate: 60, sendRate: 20 };
const jumpTick = 60;
// So near that only the count of teleports tells it from a step.
const distance = 2;

const standing = (tick, x, teleports) => ({ tick, position: [x * 100, 0, 0], velocity: [0, 0, 0], angles: [0, 0, 0], stance: 0, teleports });

/** Returns each x at which an entity is drawn, every ms, that changes place once. The news comes `late` ms after its time. */
function drawn(before, after, late) {
  const timeline = new Timeline(rates);
  const trail = new Trail(standing(0, 0, before), timeline);
  const places = new Set();
  for (let now = 0, tick = 0; now < 3000; now++) {
    for (; (tick * 1000) / rates.tickRate + (tick === jumpTick ? late : 0) <= now; tick += timeline.period) {
      timeline.observe(tick, now);
      if (tick === jumpTick) trail.follow(standing(tick, distance, after), now);
    }
    places.add(trail.shown(now).position.x);
  }
  return [...places];
}

for (const late of [0, 30, 200]) {
  test(`a teleported entity is never drawn between the two ends, when the news is ${late} ms late`, () => {
    assert.deepEqual(drawn(0, 1, late), [0, distance]);
    assert.deepEqual(drawn(255, 0, late), [0, distance]);
    assert.ok(drawn(0, 0, late).some((x) => x > 0.5 && x < distance - 0.5), "the same move on foot is not smoothed");
  });
}
