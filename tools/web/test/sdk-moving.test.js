import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { differences, NextView } from "../sdk/nextview.js";
import { createEntity } from "../sdk/placements.js";
import { join, snapshots } from "./players.js";
import { addGateway, startWorld, until } from "./world.js";

test("of a second gateway's view, only what differs is reported", () => {
  const entity = createEntity("7", "crate", "");
  Object.assign(entity.traits, { size: { x: 1 }, health: 9 });
  entity.records.bag = new Map([["kept", 1], ["changed", 2], ["removed", 3]]);
  entity.records.same = new Map([["a", [1]]]);
  const view = new NextView();
  for (const frame of [
    { type: "entity_enter", entityType: "crate", slot: 3 },
    { type: "entity_trait_sync", traitName: "size", traitData: { x: 1 } },
    { type: "entity_trait_sync", traitName: "health", traitData: 10 },
    { type: "entity_trait_sync", traitName: "health", traitData: 8 },
    { type: "entity_record_sync", recordName: "same", whole: true, rows: { a: [1] } },
    { type: "entity_record_sync", recordName: "bag", whole: true, rows: { kept: 1, changed: 2, removed: 3 } },
    { type: "entity_record_sync", recordName: "bag", rows: { changed: 4 }, removed: ["removed"] },
  ]) view.apply({ entityId: "7", ...frame });
  assert.deepEqual([...differences(entity, view.entities.get("7"))], [
    { type: "entity_trait_sync", entityId: "7", traitName: "health", traitData: 8 },
    { type: "entity_record_sync", entityId: "7", recordName: "bag", rows: { changed: 4 }, removed: ["removed"] },
  ]);
});

describe("the SDK while its gateway stops", { timeout: 180_000 }, () => {
  let world;
  before(async () => (world = await startWorld()));
  after(() => world.stop());

  /** Adds a gateway, and logs players in until one is on it. The others log out. */
  async function joinAtNewGateway(t, options) {
    const gateway = await addGateway(world);
    t.after(() => gateway.stop("SIGKILL"));
    const player = await until(async () => {
      const joined = await join(t, world, options);
      return new URL(joined.link.urls[0]).host === world.gateway ? joined.client.close() : joined;
    }, 60_000);
    return { gateway, ...player };
  }

  test("the player moves to another, and the game hears nothing of it", async (t) => {
    const { gateway, client, link, log } = await joinAtNewGateway(t, { addedDelay: 100 });
    const { client: other } = await join(t, world);
    const seen = await until(() => client.entities.get(other.entityId));
    const { self, scene } = client;
    await until(() => client.area);
    const heard = Object.fromEntries(Object.entries(log).map(([event, list]) => [event, list.length]));
    client.setInput({ forward: 0.1 });

    // Requests are in flight at every moment: one for the gateway itself, and one for the area.
    const stopped = gateway.stop();
    while (client.stats.moves === 0 && client.stats.resumes === 0) await Promise.all([client.listRooms("dungeon"), client.sceneLoaded()]);
    await stopped;
    await snapshots(client, 5);

    assert.deepEqual([client.stats.moves, client.stats.resumes, client.stats.corrections], [1, 0, 0]);
    assert.equal(new URL(link.urls[1]).host, world.gateway);
    assert.deepEqual([log.state.length, log.scene.length], [heard.state, heard.scene]);
    assert.deepEqual(log.leave.slice(heard.leave).filter((entity) => entity === self || entity === seen), []);
    assert.ok(client.self === self && client.scene === scene && client.entities.get(other.entityId) === seen);
    const count = (type) => link.received.filter((frame) => frame.type === type).length;
    assert.deepEqual([count("manifest"), count("area_map"), link.received.filter((frame) => frame.geometry).length], [1, 1, 1]);
    const answered = link.received.filter((frame) => frame.type === "response").map((frame) => frame.requestId);
    assert.ok(answered.length > 2 && new Set(answered).size === answered.length, "each request is answered once");

    // The other player's motion goes on, under the new gateway's slots.
    const start = client.serverPose(seen).position.z;
    other.setInput({ forward: 1 });
    await until(() => client.serverPose(seen).position.z > start + 1);
  });

  test("a client that cannot reach the other gateway resumes, as without moves", async (t) => {
    const { gateway, client, link } = await joinAtNewGateway(t);
    const { entityId } = client;
    link.dropUp = (frame) => frame.type === "hello" && client.state === "connected";
    await gateway.stop();
    await until(() => client.stats.resumes === 1);
    assert.deepEqual([client.entityId, client.stats.moves], [entityId, 0]);
  });
});
