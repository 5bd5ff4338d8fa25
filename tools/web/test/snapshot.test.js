import assert from "node:assert/strict";
import { test } from "node:test";

import { Tracks, readSnapshot, readTrack, trackState } from "../sdk/snapshot.js";
import { fromHex, vectors } from "./vectors.js";

const TICK_RATE = 60;

function readAll(tracks, entries, packet, tick) {
  const read = [];
  tracks.read(entries, packet, tick, TICK_RATE, (slot, track) => read.push({ slot, track }));
  return read;
}

// A WebSocket carries only a link packet's body.
function bodyOf(packet) {
  const flags = packet[0];
  let at = 5 + (flags >> 4 === 15 ? 1 : 0) + [0, 1, 2, 4][(flags >> 2) & 3];
  for (let more = flags & 1; more; ) {
    more = packet[at + 2] & 2;
    const length = packet[at + 2] >> 2;
    at += length ? 3 + length : 5 + packet[at + 3] + 256 * packet[at + 4];
  }
  return packet.subarray(at);
}

test("motion.json", () => {
  for (const { hex, state } of vectors("motion")) {
    const header = { visit: 1, arrivals: 2, queuedInputs: 3, tick: 2 ** 35, lastInput: 5 };
    assert.deepEqual(readSnapshot(fromHex(`01020380808080800105${hex}ab`)), { ...header, state, entries: fromHex("ab") });
  }
});

test("tracks.json", () => {
  for (const { hex, track } of vectors("tracks")) assert.deepEqual(readTrack(fromHex(hex)), track);
});

test("entries.json", () => {
  const tracks = new Tracks();
  for (const { hex, packet, tick, entries } of vectors("entries")) {
    assert.deepEqual(readAll(tracks, fromHex(hex), packet, tick), entries);
    for (const { slot, track } of entries) assert.deepEqual(tracks.latest(slot), track);
  }
});

test("the snapshots of session.json", () => {
  const tracks = new Tracks();
  const packets = vectors("session").filter((packet) => packet.snapshot);
  assert.ok(packets.length > 10);
  for (const { hex, sequence, snapshot } of packets) {
    const { state, entries, ...header } = readSnapshot(bodyOf(fromHex(hex)));
    assert.deepEqual({ ...header, motion: state, entries: readAll(tracks, entries, sequence, header.tick) }, snapshot);
  }
});

test("a track goes on at its velocity", () => {
  const track = { tick: 100, position: [100, 0, -200], velocity: [25, 0, -50], angles: [256, 768, 0], stance: 2, teleports: 7 };
  assert.deepEqual(trackState(track, 130, TICK_RATE), {
    position: { x: 1.5, y: 0, z: -3 },
    velocity: { x: 1, y: 0, z: -2 },
    yaw: Math.PI / 2,
    pitch: -Math.PI / 2,
    roll: 0,
    stance: 2,
    teleports: 7,
    predicted: [0, 0, 0, 0],
  });
});

test("a forgotten slot is no base", () => {
  const [first, second] = vectors("entries");
  const tracks = new Tracks();
  readAll(tracks, fromHex(first.hex), first.packet, first.tick);
  tracks.forget(2);
  assert.equal(tracks.latest(2), undefined);
  assert.throws(() => readAll(tracks, fromHex(second.hex), second.packet, second.tick), /slot 2 has no track from packet 1/);
});

test("a slot keeps its latest 32 tracks", () => {
  // Slot 0 at rest: from no base, and from the packet 32 or 33 before.
  const [fresh, from32, from33] = ["5501", "c15001", "415101"].map(fromHex);
  const tracks = new Tracks();
  for (let packet = 1; packet <= 33; packet++) readAll(tracks, fresh, packet, 0);
  assert.throws(() => readAll(tracks, from33, 34, 0), /no track from packet 1$/);
  assert.equal(readAll(tracks, from32, 34, 0).length, 1);
});

test("bytes that are cut short are refused", () => {
  const body = fromHex(`0102030405${vectors("motion").at(-1).hex}`);
  for (let length = 0; length < body.length; length++) assert.throws(() => readSnapshot(body.subarray(0, length)), /cut short/);
  const track = fromHex(vectors("tracks").at(-1).hex);
  for (let length = 0; length < track.length; length++) assert.throws(() => readTrack(track.subarray(0, length)), /cut short/);
  assert.throws(() => readAll(new Tracks(), fromHex(vectors("entries")[0].hex).subarray(0, -2), 1, 0), /cut short/);
});

test("numbers that are out of range are refused", () => {
  assert.throws(() => readSnapshot(fromHex("010203ffffffffffffffff7f0000")), /too large/);
  assert.throws(() => readSnapshot(fromHex("0102030405808002")), /too large/);
  assert.throws(() => readSnapshot(fromHex("010203040501ffffffffff7f")), /too large/);
  assert.throws(() => readTrack(fromHex("00".repeat(8) + "ff".repeat(20))), /too large/);
  assert.throws(() => readAll(new Tracks(), fromHex("00c0ffffff"), 1, 0), /slot \d+ is out of range/);
});
