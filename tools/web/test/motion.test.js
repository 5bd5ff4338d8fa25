import assert from "node:assert/strict";
import { test } from "node:test";

import { DEAD, arenaStep } from "../sdk/arena.js";
import { Level, Solids, Stance, createGeometry, decodeTile, normalizeInput, packAngle, sameState, sinCos, step, unpackAngle } from "../sdk/motion.js";
import { fromHex, loadLevel, vectors } from "./vectors.js";

const asInput = (input) => ({ ...input, data: input.data ? fromHex(input.data) : undefined });
const bounds = { min: { x: -9, y: -9, z: -9 }, max: { x: 9, y: 9, z: 9 } };
const resting = () => vectors("motion")[0].state;

test("sincos.json", () => {
  for (const { packed, radians, sin, cos } of vectors("sincos")) {
    assert.equal(unpackAngle(packed), radians);
    assert.equal(packAngle(radians), packed);
    assert.deepEqual(sinCos(radians), { sin, cos });
  }
});

test("movement.json", () => {
  for (const { bounds, tickRate, from, raw, input, to } of vectors("movement")) {
    const before = structuredClone(from);
    assert.deepEqual(normalizeInput(asInput(raw)), asInput(input));
    assert.deepEqual(step(from, asInput(input), tickRate, createGeometry({ bounds })), to);
    assert.deepEqual(from, before, "the step changed its argument");
  }
});

for (const { name, geometry: message, noPhysics, tickRate, from, steps } of vectors("collisions")) {
  test(`collisions.json: ${name}`, () => {
    const geometry = noPhysics ? createGeometry(message).withoutPhysics() : createGeometry(message);
    let state = from;
    for (const { input, ...expected } of steps) {
      state = step(state, asInput(input), tickRate, geometry);
      assert.deepEqual({ position: state.position, velocity: state.velocity, stance: state.stance }, expected);
    }
  });
}

for (const { name, geometry: message, level, solids: blocks, tickRate, from, steps } of vectors("levels")) {
  test(`levels.json: ${name}`, () => {
    const solids = new Solids();
    blocks.forEach((block, i) => solids.set(i, block));
    let geometry = createGeometry(message).withSolids(solids);
    if (level) geometry = geometry.withLevel(loadLevel(level));
    for (const { bytes, triangles } of level?.tiles ?? []) assert.deepEqual([...decodeTile(Buffer.from(bytes, "base64")).triangles()], triangles);
    if (level?.patches) assert.deepEqual([...geometry.mesh.addPatch(0, Buffer.from(level.patches[0], "base64")).heights()], level.heights);
    let state = from;
    for (const { input, ...expected } of steps) {
      state = step(state, asInput(input), tickRate, geometry);
      assert.deepEqual({ position: state.position, velocity: state.velocity, stance: state.stance }, expected);
    }
  });
}

test("a body waits for its tiles, and wrong ones are refused", () => {
  const { tiles } = vectors("levels")[0].level;
  const files = tiles.map((tile) => Buffer.from(tile.bytes, "base64"));
  const level = new Level({ tiles });
  const geometry = createGeometry({ bounds }).withLevel(level);
  const moves = () => step(resting(), normalizeInput({ forward: 1 }), 60, geometry).position.z > 0;
  assert.deepEqual(level.missing({ x: 5, y: 0, z: 5 }, 8).tiles, [{ x: 0, z: 0 }, { x: -1, z: 0 }]);
  assert.throws(() => level.addTile(tiles[0], files[1]), /was given the bytes of tile/);
  assert.throws(() => level.addTile(tiles[0], Uint8Array.of(2)), /has format 2/);
  assert.throws(() => level.addPatch(0, files[0]), /no patch 0/);
  for (let length = 1; length < files[0].length; length++) assert.throws(() => level.addTile(tiles[0], files[0].subarray(0, length)), /damaged/);
  assert.ok(!moves());
  tiles.forEach((tile, i) => level.addTile(tile, files[i]));
  assert.ok(moves());
  level.dropTile(tiles[0]);
  assert.ok(!moves());
});

test("an input that cannot be sent is refused", () => {
  assert.throws(() => normalizeInput({ yaw: NaN }), /yaw is not a finite number/);
  assert.throws(() => normalizeInput({ forward: Infinity }), /forward is not a finite number/);
  assert.throws(() => normalizeInput({ data: new Uint8Array(65) }), /longer than 64 bytes/);
  assert.equal(normalizeInput({ data: new Uint8Array(64) }).data.length, 64);
});

test("a geometry gives its obstacles and its ground in metres", () => {
  const geometry = createGeometry({
    bounds: { min: {}, max: bounds.max },
    obstacles: [1000, 0, 1500, 2000, 250, 3000],
    terrain: { spacing: 2, columns: 2, rises: [0, 1000, -1000, 1000] },
  });
  assert.deepEqual(geometry.bounds.min, { x: 0, y: 0, z: 0 });
  assert.deepEqual(geometry.obstacles, [{ min: { x: 1, y: 0, z: 1.5 }, max: { x: 2, y: 0.25, z: 3 } }]);
  assert.deepEqual([geometry.groundHeight(1, 1), geometry.groundHeight(8, 1)], [0.5, 1]);
});

test("obstacles a whole world apart both stop a walker", () => {
  const geometry = createGeometry({
    bounds: { min: { x: -1e6, y: -9, z: -1e6 }, max: { x: 1e6, y: 9, z: 1e6 } },
    obstacles: [-999_001_000, 0, -999_000_000, -998_999_000, 3000, -998_999_000, 998_999_000, 0, 999_000_000, 999_001_000, 3000, 999_001_000],
  });
  for (const at of [-999_000, 999_000]) {
    const { position } = step({ ...resting(), position: { x: at, y: 0, z: at - 2 } }, normalizeInput({ forward: 1 }), 1, geometry);
    assert.equal(position.z, at - 26215 / 65536);
  }
});

test("a malformed geometry is refused", () => {
  assert.throws(() => createGeometry({}), /bounds need min below max/);
  assert.throws(() => createGeometry({ bounds, obstacles: [1, 2, 3] }), /six numbers each/);
  assert.throws(() => createGeometry({ bounds, obstacles: [0, 0, 0, 1, 0, 1] }), /obstacle 0 needs min below max/);
  assert.throws(() => createGeometry({ bounds, blocks: [1, 2, 3] }), /seven numbers each/);
  assert.throws(() => createGeometry({ bounds, blocks: [0, 0, 0, 1, 0, 1, 0] }), /block 0 needs a size/);
  assert.throws(() => createGeometry({ bounds, terrain: { columns: 2, rises: [0, 0, 0, 0] } }), /positive spacing/);
  assert.throws(() => createGeometry({ bounds, terrain: { spacing: 1, columns: 2, rises: [0, 0, 0] } }), /2 whole rows/);
});

test("sameState notices every field", () => {
  assert.ok(sameState(resting(), resting()));
  const moved = { x: 0, y: 0, z: 1 };
  const changes = { position: moved, velocity: moved, yaw: 1, pitch: 1, roll: 1, stance: 1, teleports: 1, predicted: [0, 0, 0, 1] };
  for (const [field, value] of Object.entries(changes)) assert.ok(!sameState(resting(), { ...resting(), [field]: value }), field);
});

test("the dead only look around", () => {
  const geometry = createGeometry({ bounds });
  const input = normalizeInput({ forward: 1, jump: true, yaw: 1 });
  const dead = { ...resting(), stance: DEAD };
  assert.deepEqual(arenaStep(dead, input, 60, geometry), { ...dead, yaw: input.yaw });
  assert.equal(arenaStep(resting(), input, 60, geometry).stance, Stance.AIRBORNE);
});
