import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { join } from "./players.js";
import { startWorld, until } from "./world.js";

const tree = "spruce-tree";
const isAnswer = ({ type }) => type === "response";
const trees = (client) => [...client.entities.values()].filter(({ type, ownerId }) => type === tree && ownerId === client.playerId);
const placings = (link) => link.sent.filter(({ type }) => type === "entity_place");
const ofTrees = (entities) => entities.filter(({ type }) => type === tree);
const wood = (client) => client.self?.records.inventory?.get("wood");
const reconnect = { base: 50, tries: 20 };

describe("optimistic placement", { timeout: 120_000 }, () => {
  let world;
  let spots = 0;
  const freeSpot = () => ({ x: -16 + 1.503 * spots++, z: 5.004 });
  before(async () => (world = await startWorld()));
  after(() => world.stop());

  const orders = {
    "the answer": ({ type, entityId }, ids) => type !== "response" && ids.includes(entityId),
    "the entity": isAnswer,
  };
  for (const [first, isLate] of Object.entries(orders)) {
    test(`one entity is shown throughout when ${first} comes first`, async (t) => {
      const { client, link, log } = await join(t, world);
      const ids = [];
      link.holdDown = (message) => {
        if (message.entityType === tree && message.ownerId === client.playerId) ids.push(message.entityId);
        return isLate(message, ids);
      };
      const spot = freeSpot();
      const placing = client.place(tree, spot);
      const [entity] = trees(client);
      const pendingId = entity.id;
      assert.equal(entity.pending, true);
      const views = [];
      for (const event of ["enter", "leave", "confirm", "snapshot"]) {
        client.on(event, () => views.push([trees(client), client.pose(entity)?.position]));
      }
      await until(() => !entity.pending && ids.length && link.received.some((message) => isAnswer(message) && message.entityId));
      link.heal();
      assert.equal(await placing, entity.id);
      await until(() => client.serverPose(entity) && entity.traits.position);
      for (const [shown, position] of views) {
        assert.ok(shown.length === 1 && shown[0] === entity);
        assert.ok(Math.hypot(position.x - spot.x, position.y, position.z - spot.z) < 0.02);
      }
      assert.deepEqual(log.confirm, [{ entity, pendingId }]);
      assert.equal(log.enter.filter((entered) => entered === entity).length, 1);
      assert.deepEqual(ofTrees(log.leave), []);
    });
  }

  test("a refusal withdraws it, and leaves the tree that it overlaps", async (t) => {
    const { client, log } = await join(t, world);
    const spot = freeSpot();
    const [first, second] = [client.place(tree, spot), client.place(tree, spot)];
    assert.equal(trees(client).length, 2);
    await assert.rejects(second, { code: "overlap" });
    const id = await first;
    assert.deepEqual(trees(client).map((entity) => entity.id), [id]);
    assert.deepEqual(log.withdraw.map(({ entity, error }) => [entity.pending, error.code]), [[true, "overlap"]]);
    await assert.rejects(client.place(tree, { x: NaN, z: 0 }), { code: "invalid" });
  });

  test("offline it stays local, and is sent on resume", async (t) => {
    const { client, link, log } = await join(t, world, { reconnect });
    const taken = freeSpot();
    await client.place(tree, taken);
    link.offline = true;
    link.cut();
    await until(() => client.error?.code === "unreachable");
    const placing = client.place(tree, freeSpot());
    const refused = assert.rejects(client.place(tree, taken), { code: "overlap" });
    const [, entity] = trees(client);
    link.heal();
    assert.equal(await placing, entity.id);
    await refused;
    assert.ok(!log.leave.includes(entity));
    assert.deepEqual([log.confirm.length, log.withdraw.length], [2, 1]);
    await until(() => wood(client) === 90 && trees(client).length === 2);
  });

  const losses = {
    request: (link) => (link.dropUp = ({ type }) => type === "entity_place"),
    answer: (link) => (link.dropDown = ({ type }) => type !== "snapshot"),
  };
  for (const [lost, lose] of Object.entries(losses)) {
    test(`after a lost ${lost} it outlasts the timeout, and is sent again under its id`, async (t) => {
      const { client, link, log } = await join(t, world, { requestTimeout: 500 });
      lose(link);
      await assert.rejects(client.place(tree, freeSpot()), { code: "timeout" });
      const [entity] = trees(client);
      assert.equal(entity.pending, true);
      link.cut();
      // At once, or a quick resume would lose its welcome too.
      link.heal();
      await until(() => client.stats.resumes);
      await until(() => client.serverPose(entity) && wood(client) === 95);
      const [first, again] = placings(link);
      assert.deepEqual(again, first);
      assert.deepEqual(trees(client), [entity]);
      assert.ok(!entity.pending && !log.leave.includes(entity));
    });
  }

  test("behind a change of room it is sent only if the change is refused", async (t) => {
    const { client, link } = await join(t, world);
    const refused = assert.rejects(client.enterRoom({ scene: "nowhere" }));
    await client.place(tree, freeSpot());
    await refused;
    await Promise.all([client.enterRoom({ scene: "home" }), assert.rejects(client.place(tree, { x: -3, z: 3 }), { code: "room_left" })]);
    await client.sceneLoaded();
    assert.equal(placings(link).length, 1);
    await until(() => wood(client) === 95);
    assert.deepEqual(trees(client), []);
  });

  test("few may wait, and none follows the player to another room", async (t) => {
    const { client, link, log } = await join(t, world);
    link.dropUp = ({ type }) => type === "entity_place";
    const placing = assert.rejects(client.place(tree, freeSpot()), { code: "room_left" });
    await client.enterRoom({ scene: "home" });
    await placing;
    assert.deepEqual([trees(client), log.withdraw.length], [[], 1]);
    link.cut();
    await until(() => client.stats.resumes);
    assert.equal(placings(link).length, 1);
    const waiting = Promise.allSettled(Array.from({ length: 64 }, () => client.place(tree, { x: 0, z: 0 })));
    await assert.rejects(client.place(tree, { x: 0, z: 0 }), { code: "busy" });
    await client.close();
    assert.ok((await waiting).every(({ reason }) => reason.code === "closed"));
    assert.deepEqual(trees(client), []);
  });
});
