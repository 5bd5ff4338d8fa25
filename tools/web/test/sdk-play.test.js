import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { connect } from "../sdk/index.js";
import { createTab, join, snapshots } from "./players.js";
import { startWorld, until } from "./world.js";

const east = Math.PI / 2;
const x = (client, entity = client.self) => client.serverPose(entity).position.x;

describe("the SDK in a world", { timeout: 180_000 }, () => {
  let world;
  before(async () => (world = await startWorld()));
  after(() => world.stop());

  test("a walk from the forest into the town is one handoff and no correction", async (t) => {
    const { client, log } = await join(t, world);
    const { client: watcher } = await join(t, world);
    const walker = await until(() => watcher.entities.get(client.entityId));
    await until(() => client.area);
    client.setInput({ forward: 1, yaw: east });
    await until(() => x(client) > 3 && log.handoff.length);
    assert.ok(watcher.pose(walker).position.x < x(watcher, walker), "others are drawn in the past");
    watcher.interpolation = false;
    assert.deepEqual(watcher.pose(walker), watcher.serverPose(walker));
    client.setInput({});
    assert.deepEqual(log.handoff.map(({ from, to }) => [from.name, to.name]), [["forest", "town"]]);
    assert.equal(client.area.host, client.areas.find(({ name }) => name === "town").host);
    assert.notEqual(client.area.host, log.handoff[0].from.host);
    assert.equal(client.stats.corrections, 0);
    assert.equal(watcher.entities.get(client.entityId), walker);
    await until(() => client.stats.rtt > 0 && client.stats.bytesUpPerSecond > 0 && client.stats.bytesDownPerSecond > 0);
    t.diagnostic(JSON.stringify({ ...client.stats, gap: log.handoff[0].gap }));
  });

  test("prediction hides added delay, and can be switched off", async (t) => {
    const { client } = await join(t, world, { addedDelay: 400 });
    await until(() => client.stats.rtt >= 400);
    const start = x(client);
    client.setInput({ forward: 1, yaw: east });
    await until(() => x(client) > start);
    assert.ok(client.pose(client.self).position.x > x(client) + 1);
    client.prediction = false;
    assert.deepEqual(client.pose(client.self), client.serverPose(client.self));
    client.addedDelay = 0;
    await until(() => client.stats.rtt < 400);
    assert.equal(client.stats.corrections, 0);
    assert.throws(() => (client.addedDelay = NaN), { code: "invalid" });
  });

  test("a wrong step is corrected to the server's place", async (t) => {
    const { client } = await join(t, world, { step: (state) => state });
    const start = x(client);
    client.setInput({ forward: 1, yaw: east });
    await until(() => client.pose(client.self).position.x > start + 1);
    assert.ok(client.stats.corrections > 0);
  });

  test("the player moves on after all their inputs were lost", async (t) => {
    const { client, link } = await join(t, world);
    const start = x(client);
    link.dropUp = ({ type }) => type === "input";
    await until(() => client.stats.inputs > 130);
    link.heal();
    client.setInput({ forward: 1, yaw: east });
    await until(() => x(client) > start + 1);
  });

  test("a shot that is released before the next tick still fires", async (t) => {
    const { client, log } = await join(t, world);
    client.setInput({ fire: true, pitch: 1, data: Uint8Array.of(1, 255) });
    client.setInput({ pitch: 1, data: Uint8Array.of(1, 255) });
    await until(() => log.event.some(({ name, data }) => name === "shot" && data.shooter === client.entityId));
    assert.throws(() => client.setInput({ yaw: NaN }), { code: "invalid", message: /yaw/ });
  });

  test("requests are answered or refused with a code", async (t) => {
    const { client, name } = await join(t, world);
    await until(() => client.self.traits.name === name && client.self.records.inventory?.get("wood") === 100);
    assert.ok(client.manifest.types.some((type) => type.name === "spruce-tree"));
    await assert.rejects(client.rpc("trade_cancel"), { name: "AreameshError", code: "no_offer" });
    await assert.rejects(client.setTrait(client.entityId, "health", 1), { code: "forbidden" });
    await assert.rejects(client.remove("not an id"), { code: "invalid" });
    await assert.rejects(client.rpc("big", "x".repeat(20_000)), { code: "too_large" });
    await assert.rejects(client.rpc("big", 1n), { code: "invalid" });
    const burst = await Promise.allSettled(Array.from({ length: 140 }, () => client.rpc("trade_cancel")));
    assert.deepEqual(new Set(burst.map(({ reason }) => reason.code)), new Set(["no_offer"]));
  });

  test("a request that timed out can be repeated, and takes effect once", async (t) => {
    const { client, link } = await join(t, world, { requestTimeout: 1500 });
    const tree = { entityType: "spruce-tree", x: -12, z: 6 };
    link.dropDown = ({ type }) => type === "response";
    const error = await client.rpc("entity_place", tree).catch((failure) => failure);
    assert.equal(error.code, "timeout");
    link.heal();
    const { entityId } = await client.rpc("entity_place", tree, { requestId: error.requestId });
    await until(() => client.entities.has(entityId));
    assert.equal(client.self.records.inventory.get("wood"), 95);
    await client.remove(entityId);
    await until(() => !client.entities.has(entityId));
  });

  test("the batcher sends the latest value, and reports refusals", async (t) => {
    const { client, link } = await join(t, world);
    const id = await client.place("spruce-tree", { x: -12, z: -6 });
    const failures = [];
    const batcher = client.batcher({ onError: ({ name, error }) => failures.push([name, error.code]) });
    const updates = () => link.sent.filter(({ type }) => type === "entity_trait_update").map(({ traitData }) => traitData);
    link.holdDown = ({ type }) => type === "response";
    for (let i = 1; i <= 100; i++) batcher.set(id, "label", `label ${i}`);
    await until(() => client.entities.get(id).traits.label === "label 100");
    batcher.set(id, "label", "stale");
    await snapshots(client, 10);
    batcher.set(id, "label", "last");
    link.heal();
    await batcher.flush();
    assert.deepEqual(updates(), ["label 100", "last"]);
    batcher.set(id, "yaw", 99);
    await assert.rejects(batcher.close(), { code: "invalid" });
    assert.deepEqual(failures, [["yaw", "invalid"]]);
    assert.throws(() => batcher.set(id, "label", "late"), { code: "closed" });
  });

  test("players enter, list, share and leave rooms", async (t) => {
    const { client: owner, log } = await join(t, world);
    const { client: guest } = await join(t, world);
    const start = owner.scene.room;
    await assert.rejects(owner.enterRoom({ scene: "nowhere" }), { code: "unknown_scene" });
    await assert.rejects(owner.enterRoom({ scene: "dungeon", key: "oaks" }), { code: "invalid", message: /have no key/ });
    const room = await owner.enterRoom({ scene: "dungeon" });
    assert.deepEqual([owner.scene.scene, owner.scene.room], ["dungeon", room]);
    await until(async () => (await guest.listRooms("dungeon")).some(({ id }) => id === room));
    await guest.enterRoom({ scene: "dungeon", room });
    await until(() => owner.entities.has(guest.entityId) && owner.area && owner.pose(owner.self));
    await owner.roomAction("expel", guest.playerId);
    await until(() => guest.scene.room === start);
    await assert.rejects(guest.enterRoom({ scene: "dungeon", room }), { code: "room_private" });
    assert.equal(await owner.leaveRoom(), start);
    await until(() => owner.pose(owner.self));
    const from = x(owner);
    owner.setInput({ forward: 1, yaw: east });
    await until(() => x(owner) > from + 1);
    assert.deepEqual([log.scene.length, log.handoff.length], [3, 0]);
  });

  for (const [how, disturb] of Object.entries({ cut: (link) => link.cut(), silent: (link) => (link.dropDown = () => true) })) {
    test(`a ${how} connection resumes as the same entity, with its requests`, async (t) => {
      const { client, link, log } = await join(t, world, { reconnect: { silence: 1000, base: 100 } });
      const { entityId } = client;
      client.on("state", () => link.heal());
      disturb(link);
      await assert.rejects(client.rpc("trade_cancel"), { code: "no_offer" });
      await until(() => client.stats.resumes === 1);
      assert.deepEqual(log.state.map(({ state, error }) => error?.code ?? state), ["connected", "connection_lost", "connected"]);
      assert.equal(client.self.id, entityId);
      const [first, again] = link.sent.filter(({ type }) => type === "rpc");
      assert.deepEqual(again, first);
      assert.ok(!link.statuses.includes(1000));
    });
  }

  test("it gives up after its tries, and when another login replaces it", async (t) => {
    const lost = await join(t, world, { reconnect: { tries: 3, base: 10 } });
    lost.link.offline = true;
    lost.link.cut();
    await assert.rejects(lost.client.rpc("trade_cancel"), { code: "unreachable" });
    assert.equal(lost.client.state, "closed");
    const first = await join(t, world, { name: lost.name });
    await join(t, world, { name: lost.name });
    await until(() => first.client.state === "closed");
    assert.equal(first.client.error.code, "replaced");
    await assert.rejects(connect({ url: world.login, name: "x".repeat(100) }), { code: "invalid" });
  });

  test("close logs out", async (t) => {
    const { client, link } = await join(t, world);
    const { client: watcher } = await join(t, world);
    await until(() => watcher.entities.has(client.entityId));
    await client.close();
    assert.equal(link.statuses[0], 1000);
    await assert.rejects(client.rpc("trade_cancel"), { code: "closed" });
    await until(() => !watcher.entities.has(client.entityId));
  });

  test("a hidden tab whose timers run once a minute stays connected, and replays no movement", async (t) => {
    const tab = createTab();
    const { client, link, log } = await join(t, world, { now: tab.now, timers: tab.timers });
    tab.hidden = true;
    client.setInput({ forward: 1, yaw: east });
    const [start, inputs] = [x(client), client.stats.inputs];
    // Longer in real time than the gateway waits for an answer to its ping.
    for (let minute = 1; minute <= 4; minute++) {
      await snapshots(client, 4.5 * client.scene.sendRate);
      tab.minutePasses();
      assert.equal(client.stats.inputs, inputs + minute);
    }
    await assert.rejects(client.rpc("trade_cancel"), { code: "no_offer" });
    assert.equal(log.state.length, 1);
    link.cut();
    await until(() => client.stats.resumes === 1);
    await snapshots(client, client.scene.sendRate);
    assert.ok(x(client) < start + 1);
    tab.show();
    assert.equal(client.stats.inputs, inputs + 5);
    await until(() => x(client) > start + 2);
  });
});
