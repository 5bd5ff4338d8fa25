import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "../sdk/index.js";
import { until } from "./world.js";

const bounds = { min: { x: -9, y: -9, z: -9 }, max: { x: 9, y: 9, z: 9 } };
const scene = { scene: "field", room: "field", visit: 1, tickRate: 60, sendRate: 20, viewDistance: 0, geometry: { bounds, obstacles: [] } };
// The first id that a keyed entity can have.
const guildId = String(2 ** 52 + 1);

/** Connects a client to a gateway that the test plays. The Go tests show that a real one sends these frames. */
async function connectToScript(t) {
  const gateway = { sent: [] };
  class Socket {
    constructor() {
      gateway.say = (...frames) => frames.forEach((frame) => this.onmessage({ data: JSON.stringify(frame) }));
      setImmediate(() => this.onopen());
    }
    send(text) { gateway.sent.push(JSON.parse(text)); }
    close() { setImmediate(() => this.onclose?.()); }
  }
  const fetch = async () => Response.json({ token: "AAAA", websocketUrl: "ws://127.0.0.1:0", playerId: "ada", resumeToken: "r" });
  const client = new Client({ url: "http://127.0.0.1:0", name: "Ada", fetch, WebSocket: Socket });
  t.after(() => client.close());
  // It would resolve at the first snapshot, and none comes.
  client.connect().catch(() => {});
  await until(() => gateway.sent.length > 0);
  gateway.say({ type: "welcome", playerId: "ada", entityId: "1", requestRate: 10, requestBurst: 10, ...scene });
  return { client, gateway };
}

test("a watched entity is found by its type and key, in any room", async (t) => {
  const { client, gateway } = await connectToScript(t);
  assert.equal(gateway.sent[0].keepWatched, true);
  gateway.say(
    { type: "entity_enter", entityId: "2", entityType: "guild", slot: 0 },
    { type: "entity_enter", entityId: guildId, entityType: "guild", key: "oaks", slot: 1 },
    { type: "scene_changed", ...scene, room: "hall", visit: 2 },
    { type: "entity_trait_sync", entityId: guildId, traitName: "coins", traitData: 5 },
  );
  const guild = await until(() => client.watched("guild", "oaks")?.traits.coins && client.watched("guild", "oaks"));
  assert.deepEqual([guild.id, guild.key, guild.traits.coins, client.pose(guild)], [guildId, "oaks", 5, undefined]);
  for (const [type, key] of [["guild", ""], ["guild", "Oaks"], ["party", "oaks"]]) assert.equal(client.watched(type, key), undefined);
  gateway.say({ type: "entity_leave", entityId: guildId });
  await until(() => !client.watched("guild", "oaks"));
});

test("a keyed entity's events name it, and so does its being withheld", async (t) => {
  const { client, gateway } = await connectToScript(t);
  const heard = [];
  for (const name of ["event", "withheld"]) client.on(name, (argument) => heard.push(argument));
  const event = { name: "said", data: "hello", entityId: guildId, entityType: "guild", key: "oaks" };
  const withheld = { entityType: "guild", key: "elms", reason: "too_large", message: "at most 512 KiB" };
  gateway.say({ type: "event", ...event }, { type: "withheld", ...withheld });
  await until(() => heard.length === 2);
  assert.deepEqual(heard, [event, withheld]);
});
