import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { join as joinPath } from "node:path";
import { after, before, describe, test } from "node:test";
import { Stance } from "../sdk/index.js";
import { join, snapshots } from "./players.js";
import { startWorld, until } from "./world.js";

/** An OBJ file of twelve steps that rise along z, from z = 2, to a gallery of some height. That runs on to z = 200. */
function stairs(height) {
  const quads = [];
  const tread = (y, from, to) => quads.push([[-2, y, from], [2, y, from], [2, y, to], [-2, y, to]]);
  for (let i = 0; i < 12; i++) {
    const [low, high, z] = [(i * height) / 12, ((i + 1) * height) / 12, 2 + i / 2];
    quads.push([[-2, low, z], [2, low, z], [2, high, z], [-2, high, z]]);
    tread(high, z, z + 0.5);
  }
  tread(height, 8, 200);
  return quads.map((corners) => `${corners.map((corner) => `v ${corner.join(" ")}\n`).join("")}f -4 -3 -2 -1\n`).join("");
}

const rocks = Array.from({ length: 600 }, (_, i) => ({ min: [10 + (i % 30) * 3, 0, Math.floor(i / 30) * 3], max: [11 + (i % 30) * 3, 9, Math.floor(i / 30) * 3 + 1] }));
const heights = [[0, 1.5, 0], [-0.25, 2, 0]];
const worldFile = JSON.stringify({
  name: "tower",
  start: "yard",
  scenes: {
    yard: { spawn_points: [[0, 0, 0]] },
    tower: { level: "stairs.obj", view_distance: 50, spawn_points: [[0, 0, 0]] },
    quarry: { spawn_points: [[0, 0, 0.5]], obstacles: rocks, terrain: { origin: [-40, -8], spacing: 50, heights } },
  },
});

const at = (client) => client.serverPose(client.self)?.position ?? {};
const isFile = (url) => url.includes("/v1/levels/");

describe("the SDK in scenes with files", { timeout: 180_000 }, () => {
  let world, folder;
  before(async () => {
    folder = await mkdtemp(joinPath(tmpdir(), "areamesh-level-"));
    await writeFile(joinPath(folder, "stairs.obj"), stairs(3));
    await writeFile(joinPath(folder, "world.yaml"), worldFile);
    world = await startWorld({ args: ["--world", joinPath(folder, "world.yaml")] });
  });
  after(async () => {
    await world.stop();
    await rm(folder, { recursive: true });
  });

  /** Joins through a line that serves only so many files. It sends later requests for them to `detour`, or fails them. */
  async function joinOnLine(t, quota, options = {}) {
    const line = { quota, served: [], detour: undefined };
    const fetchOnLine = async (url, init) => {
      if (!isFile(url)) return fetch(url, init);
      if (line.served.length < line.quota) return line.served.push(url) && fetch(url, init);
      if (line.detour) return fetch(line.detour, init);
      throw new TypeError("the line is down");
    };
    return { line, ...(await join(t, world, { fetch: fetchOnLine, ...options })) };
  }

  test("a player climbs stairs, waits at a missing tile and walks on, all without a correction", async (t) => {
    const { client, line } = await joinOnLine(t, Infinity);
    const drawn = new Map();
    client.on("tile", (tile) => drawn.set(tile.key, tile));
    client.on("tileDrop", (tile) => assert.ok(drawn.delete(tile.key)));
    await client.enterRoom({ scene: "tower" });
    await until(() => client.loading.ready && client.loading.loaded === client.loading.wanted);
    assert.deepEqual(drawn, client.scene.level.tiles);
    assert.equal(Math.max(...[...drawn.values()].flatMap((tile) => [...tile.triangles()].filter((_, i) => i % 3 === 1))), 3);

    line.quota = 0;
    client.setInput({ forward: 1, sprint: true });
    await until(() => !client.loading.ready);
    await snapshots(client, 15);
    assert.equal(at(client).y, 3);
    assert.ok(Math.abs(at(client).z - 56) < 0.5, `the player waits at ${at(client).z}, want 8 m before the tile from 64 m on`);
    assert.deepEqual(client.pose(client.self).position, at(client));
    assert.match(client.loading.error.message, /the line is down/);
    line.quota = Infinity;
    await until(() => at(client).z > 60);
    assert.equal(client.stats.corrections, 0);

    client.setInput({});
    await client.leaveRoom();
    assert.equal(drawn.size, 0);
    assert.equal(client.scene.level, undefined);
    await client.enterRoom({ scene: "tower" });
    await until(() => client.loading.ready);
    assert.equal(new Set(line.served).size, line.served.length, "a file was fetched twice");
  });

  test("a player is protected until the tiles are there, and hears why if they never match their digests", async (t) => {
    const impostor = createServer((_, response) => response.end("<html>")).listen(0, "127.0.0.1");
    t.after(() => impostor.close());
    await once(impostor, "listening");
    let skipped = 0;
    const onlyTheIndex = 1;
    const { client, line, link } = await joinOnLine(t, onlyTheIndex, { now: () => performance.now() + skipped, reconnect: { silence: 1e6 } });
    line.detour = `http://127.0.0.1:${impostor.address().port}`;
    await client.enterRoom({ scene: "tower" });
    client.setInput({ forward: 1 });
    await snapshots(client, 10);
    assert.ok(client.serverPose(client.self).stance & Stance.LOADING);
    assert.deepEqual(link.sent.filter(({ type }) => type === "scene_loaded").map(({ room }) => room), ["yard"]);
    skipped = 20_000;
    await until(() => client.state === "closed");
    assert.equal(client.error.code, "level_unavailable");
    assert.match(client.error.message, /\/v1\/levels\/[0-9a-f]{64}: .*does not match its digest/);
  });

  test("a large geometry is fetched, and its scene still comes whole and first", async (t) => {
    const { client, link, line } = await joinOnLine(t, 0);
    const heard = [];
    client.on("scene", ({ geometry }) => heard.push([geometry.obstacles.length, geometry.groundHeight(10, -8), geometry.groundHeight(-40, 42)]));
    client.on("area", () => heard.length > 0 && heard.push("area"));
    const entered = client.enterRoom({ scene: "quarry" });
    await until(() => link.received.some(({ type, room }) => type === "response" && room === "quarry"));
    assert.equal(client.scene.scene, "yard");
    line.quota = 1;
    await entered;
    assert.deepEqual(heard, [[rocks.length, 1.5, -0.25], "area"]);
    client.setInput({ forward: 1, sprint: true, yaw: Math.PI / 2 });
    await until(() => at(client).x > 9.5);
    await snapshots(client, 5);
    assert.ok(at(client).x < 10);
    assert.equal(client.stats.corrections, 0);
  });

  test("a shut door is predicted, and so is its opening", async (t) => {
    const { client } = await join(t, world, { addedDelay: 150 });
    const id = await client.place("door", { x: 2, z: 0, yaw: Math.PI / 2 });
    const solid = await until(() => client.entities.has(id) && client.solid(client.entities.get(id)));
    assert.deepEqual({ ...solid, size: undefined }, { base: { x: 2, y: 0, z: 0 }, size: undefined, yaw: Math.PI / 2, open: false });
    assert.equal(client.solid(client.self), undefined);
    client.setInput({ forward: 1, yaw: Math.PI / 2 });
    await until(() => at(client).x > 1.4);
    await snapshots(client, 10);
    assert.ok(at(client).x < 2);
    client.setInput({});
    await snapshots(client, 10);
    await client.rpc("toggle", {}, { entityId: id });
    await until(() => client.solid(client.entities.get(id)).open);
    client.setInput({ forward: 1, yaw: Math.PI / 2 });
    await until(() => at(client).x > 3);
    assert.equal(client.stats.corrections, 0);
  });

  test("a level that changes under a player comes as a new scene", async (t) => {
    const { client, log } = await join(t, world);
    await client.enterRoom({ scene: "tower" });
    const { digest } = client.scene.level;
    await writeFile(joinPath(folder, "stairs.obj"), stairs(1.5));
    await until(() => client.scene.level.digest !== digest && client.loading.ready);
    client.setInput({ forward: 1, sprint: true });
    await until(() => at(client).z > 10);
    assert.equal(at(client).y, 1.5);
    assert.deepEqual(log.scene.map(({ scene }) => scene), ["yard", "tower", "tower"]);
  });
});
